"""Saved analyses: an address, with the revision and the section versions that it showed."""

from collections.abc import Sequence

from imsdash.core.errors import ImsdashError
from imsdash.store.database import Database
from imsdash.store.datasets import require_dataset
from imsdash.store.records import Conflict, NotFound, SavedAnalysis, clean_name, new_id, now

_SELECT = "SELECT * FROM saved_analyses"


class SavedAnalysisStore:
    """They can be added and deleted, but never changed."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[SavedAnalysis]:
        """List them, oldest first."""
        return [SavedAnalysis(*row) for row in self._database.rows(f"{_SELECT} ORDER BY rowid")]

    def of(self, dataset: str) -> list[SavedAnalysis]:
        """List those of one dataset, oldest first."""
        rows = self._database.rows(f"{_SELECT} WHERE dataset = ? ORDER BY rowid", dataset)
        return [SavedAnalysis(*row) for row in rows]

    def get(self, analysis: str) -> SavedAnalysis:
        """Return one."""
        if rows := self._database.rows(f"{_SELECT} WHERE id = ?", analysis):
            return SavedAnalysis(*rows[0])
        raise NotFound("This saved analysis has been deleted.")

    def add(
        self,
        dataset: str,
        name: str,
        address: str,
        *,
        revision: int,
        versions: Sequence[int],
        user: str,
    ) -> SavedAnalysis:
        """Save under a name that is free. Saving the very same again returns the first."""
        name, versions = clean_name(name), list(versions)
        saved = SavedAnalysis(
            new_id(), dataset, name, address, revision, len(versions), user, now()
        )
        with self._database.transaction() as connection:
            require_dataset(connection, dataset)
            for other in self.of(dataset):
                if other.name != name:
                    continue
                query = "SELECT version FROM saved_versions WHERE analysis = ? ORDER BY position"
                its_versions = [row[0] for row in connection.execute(query, (other.id,))]
                if (other.address, other.revision, its_versions) == (address, revision, versions):
                    return other
                raise ImsdashError(
                    f"An analysis named {name!r} exists. Choose another name, or delete that one "
                    "first."
                )
            for version in versions:
                query = "SELECT 1 FROM section_versions WHERE version = ?"
                if not connection.execute(query, (version,)).fetchone():
                    raise Conflict(
                        "A section has just been corrected or deleted. Look again first."
                    )
            connection.execute(
                "INSERT INTO saved_analyses VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                tuple(vars(saved).values()),
            )
            connection.executemany(
                "INSERT INTO saved_versions VALUES (?, ?, ?)",
                [(saved.id, position, version) for position, version in enumerate(versions)],
            )
        return saved

    def delete(self, analysis: str) -> None:
        """Remove one."""
        self._database.change("DELETE FROM saved_analyses WHERE id = ?", analysis)
