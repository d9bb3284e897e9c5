-- A section or a study. `project` is null until the library has projects.
CREATE TABLE datasets (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    project TEXT,
    made_by TEXT NOT NULL,
    made_at TEXT NOT NULL
);

CREATE TABLE section_versions (
    version INTEGER PRIMARY KEY AUTOINCREMENT,
    section TEXT NOT NULL REFERENCES datasets ON DELETE CASCADE,
    digest TEXT NOT NULL,
    contents TEXT NOT NULL,
    source TEXT NOT NULL,
    corrections TEXT NOT NULL,
    needs_review INTEGER NOT NULL,
    thumbnail BLOB NOT NULL,
    made_by TEXT NOT NULL,
    made_at TEXT NOT NULL
);

CREATE INDEX versions_by_section ON section_versions (section);

-- Data folders that may no longer be needed. They are listed, and never guessed from the disk.
CREATE TABLE released_data (digest TEXT NOT NULL);

CREATE TRIGGER release_data AFTER DELETE ON section_versions
BEGIN INSERT INTO released_data VALUES (old.digest); END;

CREATE TABLE study_members (
    study TEXT NOT NULL REFERENCES datasets ON DELETE CASCADE,
    position INTEGER NOT NULL,
    section TEXT NOT NULL REFERENCES datasets ON DELETE CASCADE,
    PRIMARY KEY (study, position)
);

CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    dataset TEXT NOT NULL REFERENCES datasets ON DELETE CASCADE,
    stack TEXT NOT NULL,
    description TEXT NOT NULL,
    state TEXT NOT NULL,
    tab TEXT NOT NULL,
    made_by TEXT NOT NULL,
    made_at TEXT NOT NULL
);

CREATE INDEX changes_by_dataset ON changes (dataset);

-- A null record is a deletion.
CREATE TABLE annotations (
    dataset TEXT NOT NULL REFERENCES datasets ON DELETE CASCADE,
    id TEXT NOT NULL,
    change INTEGER NOT NULL,
    kind TEXT,
    record TEXT,
    PRIMARY KEY (dataset, id, change)
);

CREATE TABLE pixel_sets (
    dataset TEXT NOT NULL REFERENCES datasets ON DELETE CASCADE,
    id TEXT NOT NULL,
    section TEXT NOT NULL REFERENCES datasets ON DELETE CASCADE,
    bits BLOB NOT NULL,
    PRIMARY KEY (dataset, id, section)
);

CREATE TABLE blobs (
    dataset TEXT NOT NULL REFERENCES datasets ON DELETE CASCADE,
    id TEXT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (dataset, id)
);

CREATE TABLE saved_analyses (
    id TEXT PRIMARY KEY,
    dataset TEXT NOT NULL REFERENCES datasets ON DELETE CASCADE,
    name TEXT NOT NULL,
    address TEXT NOT NULL,
    revision INTEGER NOT NULL,
    section_count INTEGER NOT NULL,
    made_by TEXT NOT NULL,
    made_at TEXT NOT NULL
);

CREATE TABLE saved_versions (
    analysis TEXT NOT NULL REFERENCES saved_analyses ON DELETE CASCADE,
    position INTEGER NOT NULL,
    version INTEGER NOT NULL REFERENCES section_versions ON DELETE CASCADE,
    PRIMARY KEY (analysis, position)
);

CREATE TABLE models (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    project TEXT,
    made_by TEXT NOT NULL,
    made_at TEXT NOT NULL,
    digest TEXT NOT NULL,
    data BLOB NOT NULL
);

CREATE TABLE imports (
    id TEXT PRIMARY KEY,
    request TEXT NOT NULL,
    state TEXT NOT NULL,
    message TEXT NOT NULL,
    process TEXT NOT NULL,
    project TEXT,
    made_by TEXT NOT NULL,
    made_at TEXT NOT NULL
);
