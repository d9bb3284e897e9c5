"""Models, each as its whole file."""

import xxhash

from imsdash.core.model import Model
from imsdash.core.section import Section
from imsdash.io import model_file
from imsdash.store.database import Database
from imsdash.store.records import ModelRecord, NotFound, clean_name, new_id, now

_SELECT = "SELECT id, name, made_by, made_at FROM models"
_GONE = "This model is not in the library. It may have been deleted."


class ModelStore:
    """A model's name can change; its content cannot."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[ModelRecord]:
        """List the models, oldest first."""
        return [ModelRecord(*row) for row in self._database.rows(f"{_SELECT} ORDER BY rowid")]

    def get(self, model_id: str) -> ModelRecord:
        """Return one model's entry."""
        if rows := self._database.rows(f"{_SELECT} WHERE id = ?", model_id):
            return ModelRecord(*rows[0])
        raise NotFound(_GONE)

    def load(self, model_id: str) -> Model:
        """Return the model itself."""
        if rows := self._database.rows("SELECT data FROM models WHERE id = ?", model_id):
            return model_file.load(rows[0][0])
        raise NotFound(_GONE)

    def add(self, name: str, model: Model, user: str) -> ModelRecord:
        """Keep a model. The same one under the same name is kept once."""
        data = model_file.to_bytes(model)
        digest = xxhash.xxh3_64_hexdigest(data)
        record = ModelRecord(new_id(), _title(name, model), user, now())
        with self._database.transaction() as connection:
            query = f"{_SELECT} WHERE digest = ? AND name = ?"
            if known := connection.execute(query, (digest, record.name)).fetchone():
                return ModelRecord(*known)
            connection.execute(
                """INSERT INTO models (id, name, made_by, made_at, digest, data)
                VALUES (?, ?, ?, ?, ?, ?)""",
                (*vars(record).values(), digest, data),
            )
        return record

    def rename(self, model_id: str, name: str) -> None:
        """Give a model another name."""
        title = _title(name, self.load(model_id))
        self._database.change("UPDATE models SET name = ? WHERE id = ?", title, model_id)

    def delete(self, model_id: str) -> None:
        """Remove a model."""
        self._database.change("DELETE FROM models WHERE id = ?", model_id)


def _title(name: str, model: Model) -> str:
    return Section.titled(clean_name(name), synthetic=model.synthetic)
