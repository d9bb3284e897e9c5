"""What users make for one section: pixel sets, regions, the stain and saved analyses.

Regions and the stain form one document, of which every revision is kept. A change names the
revision that its author saw, and is refused if someone has touched the same item since.
"""

import io
import json
import secrets
import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import shapely
import xxhash
from PIL import Image

from imsdash.analysis import shapes
from imsdash.core import limits
from imsdash.core.arrays import F64
from imsdash.core.errors import ImsdashError
from imsdash.core.lazy import cached_property
from imsdash.core.section import Pixels, Region, Section
from imsdash.store.database import Database
from imsdash.store.library import clean_name, now

STAIN = "stain"
Document = dict[str, dict[str, Any]]
"""Items by key: ``stain``, and the regions."""


class Saved(NamedTuple):
    """A named view."""

    name: str
    address: str
    saved: str


class Annotations:
    """One section's annotations, as they stand at one revision."""

    def __init__(
        self,
        database: Database,
        section_id: str,
        section: Section,
        initial: Callable[[], Iterable[Region]],
        revision: int | None = None,
    ) -> None:
        self.database, self.section_id, self.section = database, section_id, section
        self._initial, self._asked = initial, revision

    def put_blob(self, data: bytes, blob_id: str = "") -> str:
        """Keep bytes under their hash."""
        blob_id = blob_id or xxhash.xxh3_64_hexdigest(data)
        self.database.change(
            "INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)", self.section_id, blob_id, data
        )
        return blob_id

    def blob(self, blob_id: str) -> bytes:
        """Return stored bytes."""
        if rows := self.database.rows(
            "SELECT data FROM blobs WHERE section = ? AND id = ?", self.section_id, blob_id
        ):
            return bytes(rows[0][0])
        raise ImsdashError("This link refers to a marking that this section does not have.")

    def put_pixels(self, pixels: Pixels) -> str:
        """Keep a set of pixels, so that an address can refer to it."""
        return self.put_blob(zlib.compress(pixels.packed()), pixels.id)

    def pixels(self, pixels_id: str) -> Pixels:
        """Return a set of pixels."""
        try:
            pixels = Pixels.unpacked(zlib.decompress(self.blob(pixels_id)), len(self.section))
        except zlib.error:
            pixels = None
        if pixels is None or pixels.id != pixels_id:
            raise ImsdashError("This link refers to a marking that does not fit this section.")
        return pixels

    @cached_property
    def _state(self) -> tuple[int, Document]:
        query = (
            "SELECT revision, document FROM annotations WHERE section = ? AND revision <= ? "
            "ORDER BY revision DESC LIMIT 1"
        )
        if not (rows := self.database.rows(query, self.section_id, self._asked or 2**62)):
            first = json.dumps(
                {secrets.token_hex(4): self.region_item(region) for region in self._initial()}
            )
            self.database.change(
                "INSERT OR IGNORE INTO annotations VALUES (?, 1, ?)", self.section_id, first
            )
            rows = self.database.rows(query, self.section_id, 1)
        return rows[0][0], json.loads(rows[0][1])

    @property
    def revision(self) -> int:
        """The number of the revision that is seen."""
        return self._state[0]

    @property
    def stain(self) -> dict[str, Any] | None:
        """The stain's ``image``, ``scale`` to slide pixels, ``matrix`` and ``landmarks``."""
        return self._state[1].get(STAIN)

    @property
    def region_items(self) -> Document:
        """The regions' ``name``, ``pixels`` and, if drawn on the slide, ``shape``."""
        return {key: item for key, item in self._state[1].items() if key != STAIN}

    @cached_property
    def regions(self) -> dict[str, Region]:
        """The regions by key."""
        return {
            key: Region(item["name"], self.pixels(item["pixels"]))
            for key, item in self.region_items.items()
        }

    def region(self, key: str) -> Region:
        """Return one region."""
        if key not in self.regions:
            raise ImsdashError("This region no longer exists.")
        return self.regions[key]

    def region_item(self, region: Region, shape: Any = None) -> dict[str, Any]:
        """Store a region's parts, and return its item for the document."""
        item = {"name": region.name, "pixels": self.put_pixels(region.pixels)}
        return item if shape is None else item | {"shape": self.put_blob(shapely.to_wkb(shape))}

    def change(self, changes: Mapping[str, dict[str, Any] | None]) -> int:
        """Put in new items, or None to remove one. Return the new revision's number."""
        seen = self._state[1]
        with self.database.transaction() as connection:
            query = (
                "SELECT revision, document FROM annotations WHERE section = ? ORDER BY revision "
                "DESC LIMIT 1"
            )
            if (latest := connection.execute(query, (self.section_id,)).fetchone()) is None:
                raise ImsdashError("This section has been deleted.")
            document = json.loads(latest[1])
            for key in changes:
                if document.get(key) != seen.get(key):
                    name = (
                        "the stain"
                        if key == STAIN
                        else repr((seen.get(key) or document[key])["name"])
                    )
                    raise ImsdashError(
                        f"Someone has changed {name} since you saw it, so your change was not "
                        "made. You now see theirs."
                    )
            document = {
                key: item for key, item in (document | dict(changes)).items() if item is not None
            }
            limits.require(len(document), limits.REGIONS, "regions")
            connection.execute(
                "INSERT INTO annotations VALUES (?, ?, ?)",
                (self.section_id, latest[0] + 1, json.dumps(document)),
            )
        return int(latest[0]) + 1

    def at(self, revision: int | None) -> "Annotations":
        """Return another revision, or the latest."""
        return Annotations(self.database, self.section_id, self.section, self._initial, revision)

    def undo(self) -> int:
        """Take back the change that made this revision, leaving later changes to other items."""
        after, before = self._state[1], self.at(max(self.revision - 1, 1))._state[1]
        return self.change(
            {key: before.get(key) for key in before | after if before.get(key) != after.get(key)}
        )

    def required_stain(self) -> dict[str, Any]:
        """Return :attr:`stain`, for what cannot do without one."""
        if self.stain is None:
            raise ImsdashError("This section has no stain yet.")
        return self.stain

    def stain_image(self) -> Image.Image:
        """Return the stain as it is stored."""
        return Image.open(io.BytesIO(self.blob(self.required_stain()["image"])))

    def set_stain(self, image: Image.Image, scale: float, matrix: F64) -> int:
        """Add or replace the stain. Regions drawn on an earlier one stay where they are."""
        data = io.BytesIO()
        image.save(data, "JPEG", quality=92)
        item = {
            "image": self.put_blob(data.getvalue()),
            "size": image.size,
            "scale": scale,
            "matrix": matrix.tolist(),
            "landmarks": [],
        }
        fixed = {
            key: {"name": each["name"], "pixels": each["pixels"]}
            for key, each in self.region_items.items()
            if "shape" in each
        }
        return self.change({STAIN: item} | fixed)

    def align(self, matrix: F64, landmarks: list[list[float]]) -> int:
        """Change the alignment, and with it the regions that were drawn on the slide."""
        assert self.stain is not None
        stain = self.stain | {"matrix": matrix.tolist(), "landmarks": landmarks}
        changes = {STAIN: stain}
        for key, item in self.region_items.items():
            if "shape" in item:
                pixels = covered(
                    shapely.from_wkb(self.blob(item["shape"])),
                    self.section,
                    slide_to_section(stain),
                )
                changes[key] = item | {"pixels": self.put_pixels(pixels)}
        return self.change(changes)

    def analyses(self) -> list[Saved]:
        """List the saved analyses, oldest first."""
        query = "SELECT name, address, saved FROM analyses WHERE section = ? ORDER BY rowid"
        return [Saved(*row) for row in self.database.rows(query, self.section_id)]

    def save(self, name: str, address: str) -> None:
        """Keep a view under a name that is not taken."""
        values = (self.section_id, clean_name(name), address, now())
        if not self.database.change("INSERT OR IGNORE INTO analyses VALUES (?, ?, ?, ?)", *values):
            raise ImsdashError(
                f"An analysis named {values[1]!r} exists. Choose another name, or delete that one "
                "first."
            )

    def forget(self, name: str) -> None:
        """Delete a saved analysis."""
        self.database.change(
            "DELETE FROM analyses WHERE section = ? AND name = ?", self.section_id, name
        )


def slide_to_section(stain: dict[str, Any] | None) -> F64:
    """Return the matrix from slide pixels to the picture. With no stain, the two are one."""
    if stain is None:
        return np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
    return np.asarray(np.array(stain["matrix"]) * (1 / stain["scale"], 1 / stain["scale"], 1))


def covered(shape: Any, section: Section, matrix: F64) -> Pixels:
    """Return the pixels under a shape on the slide, or at an array of the file's own (x, y)."""
    if isinstance(shape, np.ndarray):
        return Pixels(np.isin(section.x + 1j * section.y, shape[:, 0] + 1j * shape[:, 1]))
    return Pixels(
        shapes.inside(
            shapely.transform(shape, lambda points: shapes.moved(points, matrix)), section.grid
        )
    )
