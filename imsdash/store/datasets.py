"""A dataset is a section or a study. All that users make belongs to one, and goes with it."""

import sqlite3
from collections.abc import Sequence

from imsdash.core.errors import ImsdashError
from imsdash.store.database import Database
from imsdash.store.records import Conflict, NotFound, StudyRecord, clean_name, new_id, now

GONE = "This section or study is not in the library. It may have been deleted."
MOST_SECTIONS = 200
"""In one study."""


def require_dataset(connection: sqlite3.Connection, dataset: str) -> None:
    """Refuse to write for a dataset that has been deleted meanwhile."""
    if not connection.execute("SELECT 1 FROM datasets WHERE id = ?", (dataset,)).fetchone():
        raise NotFound(GONE)


def insert_dataset(connection: sqlite3.Connection, kind: str, name: str, user: str) -> str:
    """Add a row, and return its id."""
    dataset = new_id()
    connection.execute(
        "INSERT INTO datasets (id, kind, name, made_by, made_at) VALUES (?, ?, ?, ?, ?)",
        (dataset, kind, name, user, now()),
    )
    return dataset


def _require_different_sections(connection: sqlite3.Connection, members: Sequence[str]) -> None:
    query = """SELECT digest, name FROM section_versions JOIN datasets ON datasets.id = section
        WHERE section = ? ORDER BY version DESC LIMIT 1"""
    names: dict[str, str] = {}
    for section in members:
        if (row := connection.execute(query, (section,)).fetchone()) is None:
            raise NotFound(GONE)
        digest, name = row
        if digest in names:
            raise ImsdashError(
                f"{names[digest]} and {name} hold the same spectra. Choose only one of them."
            )
        names[digest] = name


class DatasetStore:
    """Names, deletion, and the members of studies."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def studies(self) -> list[StudyRecord]:
        """List the studies, oldest first."""
        return self._studies("1")

    def study(self, dataset: str) -> StudyRecord | None:
        """Return a study, or None if the id is not a study's."""
        found = self._studies("datasets.id = ?", dataset)
        return found[0] if found else None

    def _studies(self, condition: str, *values: str) -> list[StudyRecord]:
        rows = self._database.rows(
            f"""SELECT id, name, made_by, made_at, section
            FROM datasets JOIN study_members ON study = id
            WHERE {condition} ORDER BY datasets.rowid, position""",
            *values,
        )
        members: dict[tuple[str, str, str, str], list[str]] = {}
        for row in rows:
            members.setdefault(row[:4], []).append(row[4])
        return [StudyRecord(*study, tuple(sections)) for study, sections in members.items()]

    def add_study(self, name: str, members: Sequence[str], user: str) -> str:
        """Make a study, and return its id. Making the same one again returns the first."""
        name, members = clean_name(name), list(dict.fromkeys(members))
        if len(members) < 2:
            raise ImsdashError("A study needs at least two sections.")
        if len(members) > MOST_SECTIONS:
            raise ImsdashError(
                f"A study has at most {MOST_SECTIONS} sections, and {len(members):,} are chosen."
            )
        with self._database.transaction() as connection:
            _require_different_sections(connection, members)
            for study in self.studies():
                if (study.name, study.members) == (name, tuple(members)):
                    return study.id
            study_id = insert_dataset(connection, "study", name, user)
            for position, section in enumerate(members):
                connection.execute(
                    "INSERT INTO study_members VALUES (?, ?, ?)", (study_id, position, section)
                )
        return study_id

    def rename(self, dataset: str, name: str, seen_name: str) -> None:
        """Change a name, unless someone else has changed it since it was seen."""
        name = clean_name(name)
        with self._database.transaction() as connection:
            require_dataset(connection, dataset)
            changed = connection.execute(
                "UPDATE datasets SET name = ? WHERE id = ? AND name IN (?, ?)",
                (name, dataset, seen_name, name),
            )
            if not changed.rowcount:
                raise Conflict("Someone else has just renamed it, so your name was not stored.")

    def delete(self, dataset: str) -> None:
        """Remove a dataset with all that belongs to it. A study lasts while it has a member."""
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM datasets WHERE id = ?", (dataset,))
            connection.execute(
                """DELETE FROM datasets
                WHERE kind = 'study' AND id NOT IN (SELECT study FROM study_members)"""
            )
