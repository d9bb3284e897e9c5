"""Requests to import are stored, so that one cut short by a crash is reported and not lost."""

from collections.abc import Sequence

from imsdash.store.database import Database, from_json, to_json
from imsdash.store.records import ImportRecord, ImportRequest, ImportState, new_id, now


class ImportStore:
    """The imports of all processes. ``process`` is the token of this one."""

    def __init__(self, database: Database, process: str) -> None:
        self._database, self._process = database, process

    def all(self) -> list[ImportRecord]:
        """List them, oldest first."""
        query = "SELECT id, request, state, message, process, made_by FROM imports ORDER BY rowid"
        return [
            ImportRecord(import_id, from_json(ImportRequest, request), ImportState(state), *rest)
            for import_id, request, state, *rest in self._database.rows(query)
        ]

    def add(
        self,
        requests: Sequence[ImportRequest],
        user: str,
        state: ImportState = ImportState.PENDING,
        message: str = "",
    ) -> list[ImportRecord]:
        """Store requests for this process, all of them or none."""
        records = [
            ImportRecord(new_id(), request, state, message, self._process, user)
            for request in requests
        ]
        with self._database.transaction() as connection:
            for record in records:
                connection.execute(
                    """INSERT INTO imports (id, request, state, message, process, made_by, made_at)
                    VALUES (?, ?, ?, ?, ?, ?, ?)""",
                    (
                        record.id,
                        to_json(record.request),
                        state,
                        message,
                        self._process,
                        user,
                        now(),
                    ),
                )
        return records

    def finish(self, import_id: str, state: ImportState, message: str) -> None:
        """Record a failure or a remark."""
        statement = "UPDATE imports SET state = ?, message = ? WHERE id = ?"
        self._database.change(statement, state, message, import_id)

    def claim(self, record: ImportRecord) -> bool:
        """Take over a failed or interrupted import. Of several who try, one succeeds."""
        changed = self._database.change(
            """UPDATE imports SET state = ?, message = '', process = ?
            WHERE id = ? AND state = ? AND process = ?""",
            ImportState.PENDING,
            self._process,
            record.id,
            record.state,
            record.process,
        )
        return bool(changed)

    def delete(self, import_id: str) -> None:
        """Remove one."""
        self._database.change("DELETE FROM imports WHERE id = ?", import_id)
