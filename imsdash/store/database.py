"""The SQLite file that holds what users make. docs/storage.md specifies it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from imsdash.core.errors import ImsdashError

_Record = TypeVar("_Record")


class Database:
    """Short connections to one file, which threads and processes can share."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            connection = sqlite3.connect(self.path, timeout=20, isolation_level=None)
            with closing(connection):
                yield connection
        except sqlite3.DatabaseError as error:
            raise ImsdashError(
                f"The library could not be used ({error}). Nothing was changed."
            ) from error

    def rows(self, query: str, *values: Any) -> list[Any]:
        """Return the rows of a query."""
        with self._connection() as connection:
            return connection.execute(query, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Make changes as the only writer, all of them or none."""
        with self._connection() as connection:
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA secure_delete = ON")  # deleted patient data is overwritten
            connection.execute("BEGIN IMMEDIATE")
            yield connection
            connection.execute("COMMIT")

    def change(self, statement: str, *values: Any) -> int:
        """Run one statement, and return how many rows it changed."""
        with self.transaction() as connection:
            return connection.execute(statement, values).rowcount


def to_json(record: object) -> str:
    """Write a record for a column."""
    kind: type = type(record)
    return _adapter(kind).dump_json(record).decode()


def from_json(kind: type[_Record], text: str) -> _Record:
    """Read a record from a column."""
    record: _Record = _adapter(kind).validate_json(text)  # type: ignore[arg-type]
    return record


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
