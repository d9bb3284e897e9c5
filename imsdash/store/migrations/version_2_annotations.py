"""Move one dataset's regions, stain and saved analyses from version 2 to version 3.

Version 2 kept names and the cancer mark in the address of each saved analysis. Each of those
becomes a revision with tissues and a mark. The present gets the names and the mark saved last.
"""

import json
import sqlite3
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode

import numpy as np

from imsdash.core.arrays import Mask
from imsdash.core.errors import ImsdashError
from imsdash.core.section import Pixels
from imsdash.store.migrations.to_version_2 import open_data
from imsdash.store.migrations.version_2_slots import clusters_by_slot
from imsdash.store.records import new_id, now

_Records = dict[str, tuple[str, dict[str, Any]]]
"""The kind and the fields of each record, by id."""

_NO_LONGER_IN_ADDRESSES = ("cancer", "labels", "colours", "revision", "target", "beside")


class OldAnnotations:
    """What version 2 held for one section or study."""

    def __init__(self, connection: sqlite3.Connection, folder: Path, dataset: str) -> None:
        self._connection, self._folder, self._dataset = connection, folder, dataset
        self._members = dataset.split(".")
        query = "SELECT json_extract(summary, '$.pixels') FROM sections WHERE id = ?"
        self._counts = [self._rows(query, member)[0][0] for member in self._members]
        self._documents = self._documents_of(dataset)
        self._pixel_sets: dict[str, bytes] = {}
        """Packed and compressed, by id."""
        self._written: _Records = {}

    def move(self) -> None:
        """Write a revision for each saved analysis, and then one for the present."""
        self._move_pixel_sets()
        settings = self._rows("SELECT settings FROM sections WHERE id = ?", self._dataset)
        latest_query = json.loads(settings[0][0]) if settings else {}
        present = self._present_document()
        names, mark = self._names(latest_query), self._mark(latest_query, present)

        query = "SELECT name, address, saved FROM analyses WHERE section = ? ORDER BY rowid"
        for name, address, saved_at in self._rows(query, self._dataset):
            old = dict(parse_qsl(address)) | {"section": self._dataset}
            earlier = [number for number in self._documents if number <= int(old["revision"])]
            document = self._documents[max(earlier)] if earlier else {}
            revision = self._write(
                self._items(document) | self._names(old) | self._mark(old, document)
            )
            self._save(name, self._new_address(old), revision, saved_at)
            names, mark = self._names(old) or names, self._mark(old, present) or mark
        self._write(self._items(present) | names | mark)

    def _rows(self, query: str, *values: Any) -> list[Any]:
        return self._connection.execute(query, values).fetchall()

    def _documents_of(self, dataset: str) -> dict[int, dict[str, Any]]:
        query = "SELECT revision, document FROM old_annotations WHERE section = ?"
        return {revision: json.loads(text) for revision, text in self._rows(query, dataset)}

    def _move_pixel_sets(self) -> None:
        query = "SELECT id, data FROM old_blobs WHERE section = ?"
        for blob_id, data in self._connection.execute(query, (self._dataset,)):
            with suppress(zlib.error):  # a stain or an outline
                self._put_pixels(blob_id, Pixels.unpacked(zlib.decompress(data), sum(self._counts)))

    def _move_blob(self, blob_id: str) -> None:
        """Keep an image or an outline. Those that nothing shows any more are left behind."""
        self._connection.execute(
            "INSERT OR IGNORE INTO blobs SELECT * FROM old_blobs WHERE section = ? AND id = ?",
            (self._dataset, blob_id),
        )

    def _put_pixels(self, pixels_id: str, pixels: Pixels) -> str:
        parts = np.split(pixels.mask, np.cumsum(self._counts)[:-1])
        for member, part in zip(self._members, parts, strict=True):
            self._connection.execute(
                "INSERT OR IGNORE INTO pixel_sets VALUES (?, ?, ?, ?)",
                (self._dataset, pixels_id, member, zlib.compress(np.packbits(part).tobytes())),
            )
        self._pixel_sets[pixels_id] = zlib.compress(pixels.packed())
        return pixels_id

    def _mask(self, pixels_id: str) -> Mask:
        packed = zlib.decompress(self._pixel_sets[pixels_id])
        return Pixels.unpacked(packed, sum(self._counts)).mask

    def _present_document(self) -> dict[str, Any]:
        if not self._documents:  # never opened, so its regions are still only in its own folder
            return self._regions_of_the_data() if len(self._members) == 1 else {}
        latest = self._documents[max(self._documents)]
        if len(self._members) == 1:
            return latest
        # A study began with copies of its members' regions. It now sees the members' own.
        live_names = {
            item.get("name")
            for documents in map(self._documents_of, self._members)
            for item in (documents[max(documents)].values() if documents else ())
        }
        copies = self._documents[min(self._documents)]
        return {
            key: item
            for key, item in latest.items()
            if not (item == copies.get(key) and item["name"] in live_names)
        }

    def _regions_of_the_data(self) -> dict[str, Any]:
        document = {}
        with suppress(ImsdashError):  # a damaged section must not keep the library shut
            for region in open_data(self._connection, self._folder, self._dataset).regions:
                pixels_id = self._put_pixels(region.pixels.id, region.pixels)
                document[new_id()] = {"name": region.name, "pixels": pixels_id}
        return document

    def _items(self, document: dict[str, Any]) -> _Records:
        """Return the records of the regions and the stain."""
        records: _Records = {}
        stain = document.get("stain")
        for key, item in document.items():
            if key == "stain":
                records["slide"] = "slide", item
                self._move_blob(item["image"])
                continue
            region = {"name": item["name"], "pixels": item["pixels"]}
            if stain and "shape" in item and len(self._members) == 1:
                region |= {"outline": item["shape"], "slide_image": stain["image"]}
                self._move_blob(item["shape"])
            records[key] = "region", region
        return records

    def _names(self, query: dict[str, str]) -> _Records:
        records: _Records = {}
        for label in filter(None, query.get("labels", "").split("|")):
            slot, pixels_id, colour, name = label.split(":", 3)
            if (name or colour) and pixels_id in self._pixel_sets:
                tissue = {"pixels": pixels_id, "name": unquote(name)}
                records[f"tissue{slot}"] = "tissue", tissue | {"colour": colour and f"#{colour}"}
        return records

    def _mark(self, query: dict[str, str], document: dict[str, Any]) -> _Records:
        marked = query.get("cancer", "")
        if marked not in self._pixel_sets:
            return {}
        regions = self._regions_making_up(self._mask(marked), document)
        return {"mark": ("mark", {"regions": regions} if regions else {"pixel_sets": [marked]})}

    def _regions_making_up(self, marked: Mask, document: dict[str, Any]) -> list[str]:
        """Return the regions that together are just these pixels, less any nested in those."""
        inside = {}
        for key, item in document.items():
            if item.get("pixels") in self._pixel_sets:
                mask = self._mask(item["pixels"])
                if marked[mask].all():
                    inside[key] = mask
        regions, remaining = [], marked
        for key in sorted(inside, key=lambda key: -np.count_nonzero(inside[key])):
            if remaining[inside[key]].any():
                regions.append(key)
                remaining = remaining & ~inside[key]
        return [] if remaining.any() else regions

    def _new_address(self, old: dict[str, str]) -> str:
        new = {name: text for name, text in old.items() if name not in _NO_LONGER_IN_ADDRESSES}
        if old.get("beside") == "clear":
            new |= {"middle": old.get("distance", "cosine"), "right": "clear"}
        if old.get("model") and (old.get("cancer") or old.get("labels")):
            new["names_from"] = "section"

        # Clusters were referred to by their place in the palette, and now by their pixels.
        sides = [side for side in ("group", "versus") if old.get(side, "").startswith("c")]
        if sides or old.get("target"):
            clusters = clusters_by_slot(self._connection, self._folder, old)
            if pixels := clusters.get(old.get("target", "")):
                new["distances_to"] = self._put_pixels(pixels.id, pixels)
            for side in sides:
                if pixels := clusters.get(old[side][1:]):
                    new[side] = f"p{pixels.mask.argmax()}"
        return urlencode(new)

    def _write(self, records: _Records) -> int:
        """Add the revision in which these are all the records."""
        revision = self._connection.execute(
            "INSERT INTO changes VALUES (NULL, ?, 'annotations', 'upgrading', 'final', '', '', ?)",
            (self._dataset, now()),
        ).lastrowid
        for record_id in self._written | records:
            if records.get(record_id) != self._written.get(record_id):
                kind, fields = records.get(record_id, (None, None))
                self._connection.execute(
                    "INSERT INTO annotations VALUES (?, ?, ?, ?, ?)",
                    (self._dataset, record_id, revision, kind, fields and json.dumps(fields)),
                )
        self._written = records
        assert revision is not None
        return revision

    def _save(self, name: str, address: str, revision: int, saved_at: str) -> None:
        analysis = new_id()
        self._connection.execute(
            "INSERT INTO saved_analyses VALUES (?, ?, ?, ?, ?, ?, '', ?)",
            (analysis, self._dataset, name, address, revision, len(self._members), saved_at),
        )
        for position, member in enumerate(self._members):
            self._connection.execute(
                """INSERT INTO saved_versions
                SELECT ?, ?, version FROM section_versions WHERE section = ?""",
                (analysis, position, member),
            )
