"""The SQLite file that holds what users make. docs/storage.md specifies it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from imsdash.core.errors import ImsdashError

VERSION = 2
_SCHEMA = (
    """CREATE TABLE sections (
        id TEXT PRIMARY KEY, digest TEXT UNIQUE NOT NULL, name TEXT NOT NULL, added TEXT NOT NULL,
        summary TEXT NOT NULL, settings TEXT NOT NULL, source TEXT NOT NULL,
        thumbnail BLOB NOT NULL)""",
    "CREATE TABLE blobs (section TEXT, id TEXT, data BLOB NOT NULL, PRIMARY KEY (section, id))",
    """CREATE TABLE annotations (
        section TEXT, revision INTEGER, document TEXT NOT NULL, PRIMARY KEY (section, revision))""",
    """CREATE TABLE analyses (
        section TEXT, name TEXT, address TEXT NOT NULL, saved TEXT NOT NULL,
        PRIMARY KEY (section, name))""",
    "CREATE TABLE models (id TEXT PRIMARY KEY, name TEXT NOT NULL, data BLOB NOT NULL)",
    """CREATE TABLE imports (
        id TEXT PRIMARY KEY, name TEXT NOT NULL, owner TEXT NOT NULL, request TEXT NOT NULL,
        problem TEXT)""",
)


class Database:
    """Short connections to one file, which threads and processes can share."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self.transaction() as connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > VERSION:
                raise ImsdashError(f"A newer imsdash wrote {path}. Upgrade to open it.")
            if version == 0:
                for statement in _SCHEMA:
                    connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {VERSION}")

    @property
    def version(self) -> int:
        """The version of what is stored, which is behind until it has been upgraded."""
        return int(self.rows("PRAGMA user_version")[0][0])

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(
                sqlite3.connect(self.path, timeout=20, isolation_level=None)
            ) as connection:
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
            connection.execute("PRAGMA secure_delete = ON")  # deleted patient data is overwritten
            connection.execute("BEGIN IMMEDIATE")
            yield connection
            connection.execute("COMMIT")

    def change(self, statement: str, *values: Any) -> int:
        """Run one statement, and return how many rows it changed."""
        with self.transaction() as connection:
            return connection.execute(statement, values).rowcount
