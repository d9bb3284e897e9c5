"""Sections and their versions. A correction adds a version; saved analyses keep theirs."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from imsdash.core.section import Region, Section
from imsdash.core.study import Study, join_within_memory
from imsdash.io.files import naming
from imsdash.store.annotations import insert_first_regions
from imsdash.store.database import Database, from_json, to_json
from imsdash.store.datasets import GONE, insert_dataset, require_dataset
from imsdash.store.folders import SectionData
from imsdash.store.records import (
    Conflict,
    Contents,
    Corrections,
    NotFound,
    SectionRecord,
    Source,
    now,
)

_SELECT = """SELECT datasets.id, name, datasets.made_by, datasets.made_at, version, digest,
    contents, source, corrections, needs_review
    FROM datasets JOIN section_versions ON section_versions.section = datasets.id"""
_IS_LATEST = "version = (SELECT max(version) FROM section_versions WHERE section = datasets.id)"
_CORRECTED_MEANWHILE = "Someone else has just corrected this section. Look at it again first."


@dataclass(frozen=True)
class ReadData:
    """A section that has been written to a scratch folder, and is ready to be stored."""

    folder: Path
    name: str
    digest: str
    contents: Contents
    regions: tuple[Region, ...]
    thumbnail: bytes


class SectionStore:
    """The rows of sections, and the data folders that they refer to."""

    def __init__(self, database: Database, data: SectionData) -> None:
        self._database, self._data = database, data

    def all(self) -> list[SectionRecord]:
        """List the latest version of each section, oldest section first."""
        return self._select(f"WHERE {_IS_LATEST} ORDER BY datasets.rowid")

    def get(self, section: str) -> SectionRecord:
        """Return the latest version of one section."""
        if found := self._select(f"WHERE datasets.id = ? AND {_IS_LATEST}", section):
            return found[0]
        raise NotFound(GONE)

    def of_study(self, study: str) -> list[SectionRecord]:
        """Return the latest versions of a study's members."""
        return self._select(
            f"""JOIN study_members ON study_members.section = datasets.id
            WHERE study = ? AND {_IS_LATEST} ORDER BY position""",
            study,
        )

    def of_saved_analysis(self, analysis: str) -> list[SectionRecord]:
        """Return the versions that a saved analysis showed, less any deleted section."""
        return self._select(
            "JOIN saved_versions USING (version) WHERE analysis = ? ORDER BY position", analysis
        )

    def _select(self, clauses: str, *values: Any) -> list[SectionRecord]:
        return [_record(row) for row in self._database.rows(f"{_SELECT} {clauses}", *values)]

    def open(self, record: SectionRecord) -> Section:
        """Return a section's data under the name and pixel size that are in force."""
        with naming(record.title):
            section = self._data.load(record.digest)
        return section.described(
            name=record.name,
            pixel_size_um=record.pixel_size_um,
            synthetic=record.contents.synthetic,
            notes=record.contents.notes,
            regions=(),
        )

    def join(self, records: Sequence[SectionRecord]) -> Study:
        """Return the data of several sections side by side."""
        pixels = sum(record.contents.pixels for record in records)
        peaks = sum(record.contents.peaks for record in records)
        return join_within_memory(lambda at: self.open(records[at]), len(records), pixels, peaks)

    def thumbnail(self, section: str) -> bytes:
        """Return a small PNG of the total ion count."""
        query = "SELECT thumbnail FROM section_versions WHERE section = ? ORDER BY version DESC"
        if rows := self._database.rows(query, section):
            return bytes(rows[0][0])
        raise NotFound(GONE)

    def add(
        self, data: ReadData, source: Source, corrections: Corrections, user: str, *, review: bool
    ) -> tuple[SectionRecord, bool]:
        """Store a section, unless the library has it. Return it, and whether it is new.

        Equal spectra are the same section unless the file states another pixel size.
        """
        self._release(data.digest)
        with self._database.transaction() as connection:
            self._data.put(data.folder, data.digest)  # which also mends a damaged copy
            size = data.contents.pixel_size_um
            for twin in self._select(f"WHERE digest = ? AND {_IS_LATEST}", data.digest):
                if size in (None, twin.contents.pixel_size_um, twin.pixel_size_um):
                    return twin, False
            section = insert_dataset(connection, "section", data.name, user)
            _insert_version(connection, section, data, source, corrections, user, review=review)
            insert_first_regions(connection, section, data.regions, user)
        return self.get(section), True

    def add_reading(
        self, section: str, data: ReadData, source: Source, corrections: Corrections, user: str
    ) -> None:
        """Add a version whose file was read with other options."""
        self._release(data.digest)
        with self._database.transaction() as connection:
            require_dataset(connection, section)
            self._data.put(data.folder, data.digest)
            _insert_version(connection, section, data, source, corrections, user, review=True)
        self.prune()

    def correct(self, seen: SectionRecord, corrections: Corrections, user: str) -> None:
        """Add a version with the same data and other corrections."""
        with self._database.transaction() as connection:
            latest = self.get(seen.id)
            if latest.corrections == corrections:
                return
            if latest.version != seen.version:
                raise Conflict(_CORRECTED_MEANWHILE)
            connection.execute(
                """INSERT INTO section_versions
                SELECT NULL, section, digest, contents, source, ?, needs_review, thumbnail, ?, ?
                FROM section_versions WHERE version = ?""",
                (to_json(corrections), user, now(), seen.version),
            )
        self.prune()

    def require_latest(self, section: str, version: int) -> SectionRecord:
        """Return a section, unless it has been corrected since this version was seen."""
        record = self.get(section)
        if record.version != version:
            raise Conflict(_CORRECTED_MEANWHILE)
        return record

    def set_source(self, record: SectionRecord, source: Source) -> None:
        """Say where a version's file can be found again."""
        statement = "UPDATE section_versions SET source = ? WHERE version = ?"
        self._database.change(statement, to_json(source), record.version)

    def uses_original(self, original: str) -> bool:
        """Tell whether any section was read from a kept original."""
        query = "SELECT 1 FROM section_versions WHERE json_extract(source, '$.original') = ?"
        return bool(self._database.rows(query, original))

    def accept(self, section: str) -> None:
        """End the review of an import."""
        statement = "UPDATE section_versions SET needs_review = 0 WHERE section = ?"
        self._database.change(statement, section)

    def _release(self, digest: str) -> None:
        """List data before they are put in place, so that they are pruned if no row follows."""
        self._database.change("INSERT INTO released_data VALUES (?)", digest)

    def prune(self) -> None:
        """Remove the earlier versions that no saved analysis shows, and data that nothing uses."""
        with self._database.transaction() as connection:
            connection.execute(
                """DELETE FROM section_versions
                WHERE version NOT IN (SELECT version FROM saved_versions)
                AND version NOT IN (SELECT max(version) FROM section_versions GROUP BY section)"""
            )
        # Folders are put in place under this same lock, so none is caught without its row.
        with self._database.transaction() as connection:
            for (digest,) in connection.execute("SELECT digest FROM released_data").fetchall():
                in_use = "SELECT 1 FROM section_versions WHERE digest = ?"
                if not connection.execute(in_use, (digest,)).fetchone():
                    self._data.discard(digest)
            connection.execute("DELETE FROM released_data")


def _insert_version(
    connection: sqlite3.Connection,
    section: str,
    data: ReadData,
    source: Source,
    corrections: Corrections,
    user: str,
    *,
    review: bool,
) -> None:
    described = (to_json(data.contents), to_json(source), to_json(corrections))
    connection.execute(
        "INSERT INTO section_versions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (section, data.digest, *described, review, data.thumbnail, user, now()),
    )


def _record(row: Any) -> SectionRecord:
    section, name, made_by, made_at, version, digest, contents, source, corrections, review = row
    return SectionRecord(
        id=section,
        name=name,
        made_by=made_by,
        made_at=made_at,
        version=version,
        digest=digest,
        contents=from_json(Contents, contents),
        source=from_json(Source, source),
        corrections=from_json(Corrections, corrections),
        needs_review=bool(review),
    )
