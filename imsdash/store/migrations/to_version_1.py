"""The first tables."""

import sqlite3
from pathlib import Path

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


def migrate(connection: sqlite3.Connection, folder: Path) -> None:
    """Create them."""
    for statement in _SCHEMA:
        connection.execute(statement)
