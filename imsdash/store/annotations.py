"""Tissues, regions, the mark and the slide of each dataset, with their history.

Rows are only ever added. A change has a number that rises through the whole library, so one
number, the *revision*, fixes the annotations of a study and of all its members.
"""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from imsdash.core import limits
from imsdash.core.errors import ImsdashError
from imsdash.core.section import Region
from imsdash.store.blobs import insert_pixels
from imsdash.store.database import Database, from_json, to_json
from imsdash.store.datasets import require_dataset
from imsdash.store.records import (
    SLIDE_ID,
    Annotation,
    Author,
    Conflict,
    MarkRecord,
    RegionRecord,
    SlideRecord,
    TissueRecord,
    UndoStack,
    new_id,
    now,
)

Edits = Mapping[str, Annotation | None]
"""New records by id. None deletes one."""

_LATEST = 2**62
_KINDS: dict[str, type[Annotation]] = {
    "tissue": TissueRecord,
    "region": RegionRecord,
    "mark": MarkRecord,
    "slide": SlideRecord,
}
_KIND_OF = {record_type: kind for kind, record_type in _KINDS.items()}


class _State(StrEnum):
    DONE = "done"
    UNDONE = "undone"
    FINAL = "final"  # can be neither undone nor redone


@dataclass(frozen=True)
class Change:
    """One thing that a person does."""

    description: str
    """It completes the words "Undo" and "Redo", such as "drawing Region 2"."""
    author: Author
    stack: UndoStack = UndoStack.ANNOTATIONS


@dataclass(frozen=True)
class Steps:
    """What Undo and Redo would do next; empty for nothing."""

    undo: str
    redo: str


class AnnotationStore:
    """Reads any revision, and writes the next."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def revision(self, datasets: Sequence[str]) -> int:
        """Return the number of the last change to any of some datasets."""
        query = "SELECT max(id) FROM changes WHERE dataset IN (SELECT value FROM json_each(?))"
        return int(self._database.rows(query, json.dumps(list(datasets)))[0][0] or 0)

    def records(self, dataset: str, revision: int = _LATEST) -> dict[str, Annotation]:
        """Return the records by id, in the order in which they were first made."""
        query = """SELECT id, kind, record FROM annotations
            WHERE dataset = ? AND change <= ? ORDER BY change, rowid"""
        latest = {row[0]: row[1:] for row in self._database.rows(query, dataset, revision)}
        return {
            record_id: from_json(_KINDS[kind], text)
            for record_id, (kind, text) in latest.items()
            if text is not None
        }

    def slide_history(self, dataset: str, revision: int = _LATEST) -> list[SlideRecord]:
        """Return every state that the slide has had, oldest first."""
        query = """SELECT record FROM annotations
            WHERE dataset = ? AND id = ? AND change <= ? AND record NOT NULL ORDER BY change"""
        rows = self._database.rows(query, dataset, SLIDE_ID, revision)
        return [from_json(SlideRecord, text) for (text,) in rows]

    def slides(self, dataset: str, revision: int = _LATEST) -> dict[str, SlideRecord]:
        """Return each image that has been the slide, with the last alignment that it had."""
        return {slide.image: slide for slide in self.slide_history(dataset, revision)}

    def commit(self, dataset: str, change: Change, edits: Edits, seen_revision: int) -> None:
        """Store edits, unless someone else has touched the same records since that revision.

        Edits that add nothing are left out, so an action that arrives twice counts once.
        """
        with self._database.transaction() as connection:
            require_dataset(connection, dataset)
            current = self.records(dataset)
            edits = _news(edits, current)
            if not edits:
                return
            _refuse_conflicts(connection, dataset, edits, change.author, seen_revision)
            after = (current | edits).values()
            regions = sum(isinstance(record, RegionRecord) for record in after)
            limits.require(regions, limits.REGIONS, "regions")
            connection.execute(
                """UPDATE changes SET state = ?
                WHERE dataset = ? AND stack = ? AND made_by = ? AND state = ?""",
                (_State.FINAL, dataset, change.stack, change.author.user, _State.UNDONE),
            )
            _insert(connection, dataset, change, edits, _State.DONE)

    def remove_slide(self, dataset: str, author: Author) -> None:
        """Remove the slide and every image that it has had. This cannot be undone."""
        with self._database.transaction() as connection:
            require_dataset(connection, dataset)
            for image in self.slides(dataset):
                statement = "DELETE FROM blobs WHERE dataset = ? AND id = ?"
                connection.execute(statement, (dataset, image))
            change = Change("removing the stain", author, UndoStack.SLIDE)
            _insert(connection, dataset, change, {SLIDE_ID: None}, _State.FINAL)
            connection.execute(
                "UPDATE changes SET state = ? WHERE dataset = ? AND stack = ?",
                (_State.FINAL, dataset, UndoStack.SLIDE),
            )

    def steps(self, dataset: str, stack: UndoStack, user: str) -> Steps:
        """Say what a user can undo and redo."""
        undo = self._next(dataset, stack, user, _State.DONE)
        redo = self._next(dataset, stack, user, _State.UNDONE)
        return Steps(undo[1] if undo else "", redo[1] if redo else "")

    def undo(self, dataset: str, stack: UndoStack, author: Author) -> str:
        """Take back the user's last change, and return its description."""
        return self._step(dataset, stack, author, _State.DONE)

    def redo(self, dataset: str, stack: UndoStack, author: Author) -> str:
        """Make again the change that the user undid last, and return its description."""
        return self._step(dataset, stack, author, _State.UNDONE)

    def _next(
        self, dataset: str, stack: UndoStack, user: str, state: _State
    ) -> tuple[int, str] | None:
        order = "DESC" if state is _State.DONE else "ASC"
        query = f"""SELECT id, description FROM changes
            WHERE dataset = ? AND stack = ? AND made_by = ? AND state = ?
            ORDER BY id {order} LIMIT 1"""
        rows = self._database.rows(query, dataset, stack, user, state)
        return rows[0] if rows else None

    def _step(self, dataset: str, stack: UndoStack, author: Author, state: _State) -> str:
        is_undo = state is _State.DONE
        verb = "undo" if is_undo else "redo"
        with self._database.transaction() as connection:
            step = self._next(dataset, stack, author.user, state)
            if step is None:
                raise ImsdashError(f"There is nothing to {verb}.")
            number, description = step
            before, after = self.records(dataset, number - 1), self.records(dataset, number)
            expected, wanted = (after, before) if is_undo else (before, after)
            touched = [key for key in before | after if before.get(key) != after.get(key)]
            current = self.records(dataset)
            is_intact = all(current.get(key) == expected.get(key) for key in touched)
            new_state = _State.FINAL  # so that a step that is refused does not block earlier ones
            if is_intact:
                change = Change(f"{verb} of {description}", author, stack)
                edits = {key: wanted.get(key) for key in touched}
                _insert(connection, dataset, change, edits, _State.FINAL)
                new_state = _State.UNDONE if is_undo else _State.DONE
            connection.execute("UPDATE changes SET state = ? WHERE id = ?", (new_state, number))
        if not is_intact:
            raise Conflict(f"Someone has built on it since, so you cannot {verb} {description}.")
        return description


def insert_first_regions(
    connection: sqlite3.Connection, section: str, regions: Sequence[Region], user: str
) -> None:
    """Store the regions that came with a new section's file."""
    edits = {}
    for region in regions:
        insert_pixels(connection, section, {section: len(region.pixels.mask)}, region.pixels)
        edits[new_id()] = RegionRecord(region.name, region.pixels.id)
    _insert(connection, section, Change("importing", Author(user)), edits, _State.FINAL)


def _news(edits: Edits, current: dict[str, Annotation]) -> dict[str, Annotation | None]:
    """Drop the edits that change nothing, and new records that repeat one that is there."""
    existing = set(current.values())
    return {
        key: record
        for key, record in edits.items()
        if record != current.get(key) and (key in current or record not in existing)
    }


def _refuse_conflicts(
    connection: sqlite3.Connection, dataset: str, edits: Edits, author: Author, seen_revision: int
) -> None:
    later = connection.execute(
        """SELECT annotations.id, description FROM annotations JOIN changes ON changes.id = change
        WHERE annotations.dataset = ? AND change > ? AND NOT (made_by = ? AND tab = ?)""",
        (dataset, seen_revision, author.user, author.tab),
    )
    for record_id, description in later:
        if record_id in edits:
            raise Conflict(
                f"Someone has changed this since you saw it ({description}), so your change was "
                "not made. You now see theirs."
            )


def _insert(
    connection: sqlite3.Connection, dataset: str, change: Change, edits: Edits, state: _State
) -> None:
    author = change.author
    number = connection.execute(
        "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        (dataset, change.stack, change.description, state, author.tab, author.user, now()),
    ).lastrowid
    for record_id, record in edits.items():
        kind, text = (_KIND_OF[type(record)], to_json(record)) if record else (None, None)
        connection.execute(
            "INSERT INTO annotations VALUES (?, ?, ?, ?, ?)",
            (dataset, record_id, number, kind, text),
        )
