"""Bring a library to the current version. A new library goes through every step too.

A step is given a connection in a transaction, and the data directory. It writes its own SQL and
JSON, so that it keeps working when the stores and records move on.
"""

from filelock import FileLock

from imsdash.core.errors import ImsdashError
from imsdash.store.database import Database
from imsdash.store.migrations import to_version_1, to_version_2, to_version_3

_STEPS = (to_version_1.migrate, to_version_2.migrate, to_version_3.migrate)
VERSION = len(_STEPS)


def stored_version(database: Database) -> int:
    """Return the version of what is stored; 0 for an empty file."""
    return int(database.rows("PRAGMA user_version")[0][0])


def migrate(database: Database) -> None:
    """Run the missing steps in one transaction, so that a failure leaves the old version whole."""
    with FileLock(database.path.with_suffix(".lock")):
        version = stored_version(database)
        if version > VERSION:
            raise ImsdashError(f"A newer imsdash wrote {database.path}. Upgrade to open it.")
        if version == VERSION:
            return
        with database.transaction() as connection:
            for step in _STEPS[version:]:
                step(connection, database.path.parent)
            connection.execute(f"PRAGMA user_version = {VERSION}")
