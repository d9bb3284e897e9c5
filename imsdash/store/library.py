"""The data directory: stored sections and models, which several processes may share."""

import contextlib
import io
import json
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from filelock import FileLock, Timeout
from PIL import Image

from imsdash.analysis import peaks
from imsdash.core.errors import ImsdashError
from imsdash.core.model import Model
from imsdash.core.pictures import continuous, png
from imsdash.core.section import Section
from imsdash.core.study import Study, join_within_memory
from imsdash.io import model_file, stored
from imsdash.io.files import atomic, naming
from imsdash.store.database import Database

_THUMBNAIL_SIDE = 320
LONGEST_NAME = 120


def now() -> str:
    """Return the time as it is stored."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def clean_name(name: str) -> str:
    """Return a user's name for something on one line, or refuse it."""
    name = " ".join(
        "".join(letter if letter.isprintable() else " " for letter in str(name)).split()
    )
    if not 0 < len(name) <= LONGEST_NAME:
        raise ImsdashError(f"A name has from 1 to {LONGEST_NAME} characters.")
    return name


@dataclass(frozen=True)
class Entry:
    """One section in the library."""

    id: str
    digest: str
    name: str
    added: str
    summary: dict[str, Any]
    """What the import found."""
    settings: dict[str, str]
    """Where the view starts, and the pixel size if a user has set it."""
    source: dict[str, Any]
    """The file's ``name``, the ``reading`` settings and, while it can be read, its ``path``."""

    @property
    def title(self) -> str:
        """The name to show."""
        return Section.titled(self.name, synthetic=self.summary["synthetic"])


class Library:
    """Sections are folders named by their digest; everything else is in one database."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.owner = folder, secrets.token_hex(8)
        self._sections, self._work = folder / "sections", folder / "work"
        with naming(folder):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            for each in (self._sections, self._work):
                each.mkdir(exist_ok=True)
            self.database = Database(folder / "library.sqlite")
            # A process's unfinished work can be cleared away once its lock is free.
            self._alive = FileLock(self._work / f"{self.owner}.lock", thread_local=False)
            self._alive.acquire()
            for path in list(self._work.iterdir()):
                if path.is_dir() and not self.is_running(path.name.partition("-")[0]):
                    shutil.rmtree(path, ignore_errors=True)
        self._load = lru_cache(maxsize=32)(stored.load)

    def is_running(self, owner: str) -> bool:
        """Tell whether the process with this token still has the library open."""
        path = self._work / f"{owner}.lock"
        try:
            with FileLock(path, timeout=0):
                pass
        except Timeout:
            return True
        with contextlib.suppress(OSError):
            path.unlink()
        return False

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        folder = self._work / f"{self.owner}-{secrets.token_hex(4)}"
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def entries(self) -> list[Entry]:
        """List the sections, oldest first."""
        rows = self.database.rows(
            "SELECT id, digest, name, added, summary, settings, source FROM sections ORDER BY rowid"
        )
        return [Entry(*row[:4], *map(json.loads, row[4:])) for row in rows]

    def entry(self, section_id: str) -> Entry:
        """Return one section's entry."""
        if found := [entry for entry in self.entries() if entry.id == section_id]:
            return found[0]
        raise ImsdashError("This section is not in the library. It may have been deleted.")

    def path(self, entry: Entry) -> Path:
        """Return the folder of a stored section."""
        return self._sections / entry.digest

    def open(self, entry: Entry) -> Section:
        """Return a section, mapped from disk, with the name and pixel size that users gave it."""
        with naming(entry.title):
            section = self._load(self.path(entry))
        size = float(entry.settings.get("pixel_size") or 0)
        return section.described(
            name=entry.name, pixel_size_um=(size, size) if size else section.pixel_size_um
        )

    def join(self, entries: list[Entry]) -> Study:
        """Return the study of several sections."""
        pixels = sum(entry.summary["pixels"] for entry in entries)
        peaks = sum(entry.summary["peaks"] for entry in entries)
        return join_within_memory(lambda at: self.open(entries[at]), len(entries), pixels, peaks)

    def add(
        self,
        write: Callable[[Path], tuple[Section, dict[str, Any]]],
        source: dict[str, Any],
        replacing: Entry | None = None,
    ) -> Entry:
        """Store the section that ``write`` puts in a new folder and returns with its summary.

        Data that the library holds already keep their entry, and with it their annotations.
        """
        with self._scratch() as scratch:
            with atomic(scratch / "section") as draft:
                section, summary = write(draft)
                digest, name, thumbnail = (
                    section.digest,
                    section.name[:LONGEST_NAME],
                    _thumbnail(section),
                )
                del section  # Windows cannot move files that are mapped
            with self.database.transaction() as connection:
                known = dict(connection.execute("SELECT digest, id FROM sections").fetchall())
                section_id = (
                    replacing.id
                    if replacing
                    else known.get(
                        digest, secrets.token_hex(8) if digest in known.values() else digest
                    )
                )
                if known.get(digest, section_id) != section_id:
                    raise ImsdashError("The library already has a section with exactly these data.")
                self._put(scratch / "section", digest)
                connection.execute(
                    """INSERT INTO sections VALUES (?, ?, ?, ?, ?, '{}', ?, ?)
                    ON CONFLICT (id) DO UPDATE SET digest = excluded.digest,
                    summary = excluded.summary, source = excluded.source,
                    thumbnail = excluded.thumbnail""",
                    (
                        section_id,
                        digest,
                        name,
                        now(),
                        json.dumps(summary),
                        json.dumps(source),
                        thumbnail,
                    ),
                )
        if replacing and replacing.digest != digest:
            self._discard(replacing.digest)
        return self.entry(section_id)

    def _put(self, folder: Path, digest: str) -> None:
        """Move a section into place, unless a sound copy is there."""
        try:
            stored.load(self._sections / digest)
        except (ImsdashError, OSError):
            self._discard(digest)
            folder.rename(self._sections / digest)

    def _discard(self, digest: str) -> None:
        self._load.cache_clear()
        shutil.rmtree(self._sections / digest, ignore_errors=True)

    def update(self, entry: Entry, **changes: Any) -> None:
        """Change ``name``, ``settings`` or ``source``, unless it differs from ``entry`` by now."""
        with self.database.transaction() as connection:
            for column, value in changes.items():
                old, new = (
                    each if column == "name" else json.dumps(each)
                    for each in (getattr(entry, column), value)
                )
                statement = f"UPDATE sections SET {column} = ? WHERE id = ? AND {column} IN (?, ?)"
                if not connection.execute(statement, (new, entry.id, old, new)).rowcount:
                    raise ImsdashError(
                        "Someone else has just changed this section. Look again, then repeat "
                        "your change."
                    )

    def delete(self, entry: Entry) -> None:
        """Remove a section with all that was made from it, also in studies."""
        with self.database.transaction() as connection:
            connection.execute("DELETE FROM sections WHERE id = ?", (entry.id,))
            for table in ("blobs", "annotations", "analyses"):
                connection.execute(f"DELETE FROM {table} WHERE instr(section, ?)", (entry.id,))
        self._discard(entry.digest)

    def thumbnail(self, entry: Entry) -> bytes:
        """Return a small PNG of the total ion count."""
        return bytes(
            self.database.rows("SELECT thumbnail FROM sections WHERE id = ?", entry.id)[0][0]
        )

    def models(self) -> dict[str, str]:
        """Return the models' names by id."""
        return dict(self.database.rows("SELECT id, name FROM models ORDER BY rowid"))

    def add_model(self, name: str, model: Model) -> str:
        """Keep a model, and return its id."""
        data = model_file.to_bytes(model)
        model_id = xxhash.xxh3_64_hexdigest(data)
        name = Section.titled(clean_name(name), synthetic=model.synthetic)
        self.database.change("INSERT OR IGNORE INTO models VALUES (?, ?, ?)", model_id, name, data)
        return model_id

    def model(self, model_id: str) -> Model:
        """Return a model."""
        if rows := self.database.rows("SELECT data FROM models WHERE id = ?", model_id):
            return model_file.load(rows[0][0])
        raise ImsdashError("This model is not in the library. It may have been deleted.")

    def delete_model(self, model_id: str) -> None:
        """Remove a model."""
        self.database.change("DELETE FROM models WHERE id = ?", model_id)


def _thumbnail(section: Section) -> bytes:
    total = peaks.summary(section.spectra, "l1")
    index, colours, _ = continuous(np.where(total > 0, total, np.nan), "viridis")
    with Image.open(io.BytesIO(png(section.grid, index, colours))) as image:
        image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
        data = io.BytesIO()
        image.save(data, "PNG")
    return data.getvalue()
