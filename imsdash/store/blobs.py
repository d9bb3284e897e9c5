"""Sets of pixels, outlines and images, each under the hash of its content."""

import sqlite3
import zlib
from collections.abc import Mapping

import numpy as np
import xxhash

from imsdash.core.section import Pixels
from imsdash.store.database import Database
from imsdash.store.datasets import GONE, require_dataset
from imsdash.store.records import NotFound

PixelCounts = Mapping[str, int]
"""The number of pixels of each section of a dataset, in their order."""


def insert_pixels(
    connection: sqlite3.Connection, dataset: str, counts: PixelCounts, pixels: Pixels
) -> None:
    """Store a set section by section, so that a study's sets outlast the loss of a member."""
    parts = np.split(pixels.mask, np.cumsum(list(counts.values()))[:-1])
    for section, part in zip(counts, parts, strict=True):
        connection.execute(
            "INSERT OR IGNORE INTO pixel_sets VALUES (?, ?, ?, ?)",
            (dataset, pixels.id, section, zlib.compress(np.packbits(part).tobytes())),
        )


class BlobStore:
    """The large parts of a dataset's annotations."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def put_pixels(self, dataset: str, counts: PixelCounts, pixels: Pixels) -> str:
        """Keep a set of pixels, and return its id."""
        with self._database.transaction() as connection:
            for required in (dataset, *counts):
                require_dataset(connection, required)
            insert_pixels(connection, dataset, counts, pixels)
        return pixels.id

    def pixels(self, dataset: str, counts: PixelCounts, pixels_id: str) -> Pixels:
        """Return a set of pixels over the sections that the dataset has now."""
        query = "SELECT section, bits FROM pixel_sets WHERE dataset = ? AND id = ?"
        bits = dict(self._database.rows(query, dataset, pixels_id))
        if not bits:
            raise NotFound("This link refers to a marking that this section does not have.")
        if not bits.keys() >= counts.keys():
            raise NotFound(GONE)
        parts = []
        for section, count in counts.items():
            packed = np.frombuffer(zlib.decompress(bits[section]), np.uint8)
            parts.append(np.unpackbits(packed, count=count))
        return Pixels(np.concatenate(parts).view(bool))

    def put(self, dataset: str, data: bytes) -> str:
        """Keep bytes, and return their id."""
        blob_id = xxhash.xxh3_64_hexdigest(data)
        with self._database.transaction() as connection:
            require_dataset(connection, dataset)
            statement = "INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)"
            connection.execute(statement, (dataset, blob_id, data))
        return blob_id

    def get(self, dataset: str, blob_id: str) -> bytes:
        """Return stored bytes."""
        query = "SELECT data FROM blobs WHERE dataset = ? AND id = ?"
        if rows := self._database.rows(query, dataset, blob_id):
            return bytes(rows[0][0])
        raise NotFound("This image has been removed.")

    def discard_unused_image(self, dataset: str, blob_id: str) -> None:
        """Remove an image, unless it has been the dataset's slide."""
        self._database.change(
            """DELETE FROM blobs WHERE dataset = ? AND id = ? AND NOT EXISTS (
                SELECT 1 FROM annotations WHERE annotations.dataset = blobs.dataset
                AND kind = 'slide' AND json_extract(record, '$.image') = blobs.id)""",
            dataset,
            blob_id,
        )

    def has(self, dataset: str, blob_id: str) -> bool:
        """Tell whether a blob is still there."""
        query = "SELECT 1 FROM blobs WHERE dataset = ? AND id = ?"
        return bool(self._database.rows(query, dataset, blob_id))
