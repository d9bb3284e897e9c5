"""imzML 1.1 with its ibd file."""

import math
import re
import uuid
import xml.etree.ElementTree as ET
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from imsdash.core import limits
from imsdash.core.arrays import F64, I64, Array
from imsdash.core.errors import ImsdashError, counted
from imsdash.io.files import companion
from imsdash.io.imzml_xml import Index, Terms, param_groups, read_index, terms
from imsdash.io.scan import Batch, Scan

_TYPES = {
    "MS:1000521": "<f4",
    "MS:1000523": "<f8",
    "MS:1000520": "<f2",
    "MS:1000519": "<i4",
    "IMS:1000141": "<i4",
    "MS:1000522": "<i8",
    "IMS:1000142": "<i8",
    "IMS:1100000": "<i1",
    "IMS:1100001": "<i2",
}
_ZLIB = "MS:1000574"
_OTHER_CODECS = {"IMS:1005001": "xz", "IMS:1005002": "lz4", "IMS:1005003": "zstd"} | dict.fromkeys(
    ("MS:1002312", "MS:1002313", "MS:1002314", "MS:1002746", "MS:1002747", "MS:1002748"),
    "MS-Numpress",
)
_MICROMETRES = {"UO:0000015": 1e4, "UO:0000016": 1e3, "UO:0000017": 1.0, "UO:0000018": 1e-3}
_UUID_BYTES = 16


@dataclass
class _Arrays:
    """Where one kind of array lies in the ibd, for every spectrum."""

    offset: I64
    count: I64
    size: I64
    kind: Array
    """``f`` or ``i``."""
    compressed: Array

    def read(self, file: BinaryIO, start: int, stop: int) -> Array:
        columns = (self.offset, self.count, self.size, self.kind, self.compressed)
        parts = []
        for offset, count, size, kind, compressed in zip(
            *(column[start:stop].tolist() for column in columns), strict=True
        ):
            if count:
                file.seek(offset)
                data = file.read(size)
                if compressed:
                    inflater = zlib.decompressobj()
                    data = inflater.decompress(data, 8 * count + 1)
                    data = data if inflater.eof else b""
                # The bytes per value settle the width, which some writers state wrongly.
                width, spare = divmod(len(data), count)
                if spare or width not in ((2, 4, 8) if kind == "f" else (1, 2, 4, 8)):
                    raise ImsdashError("An array in its ibd does not have the stated length.")
                parts.append(np.frombuffer(data, f"<{kind}{width}"))
        return np.concatenate(parts) if parts else np.empty(0)


def read(path: Path) -> Scan:
    """Open a pair of files, given either one."""
    if path.suffix.lower() == ".ibd":
        path = companion(path, ".imzML")
    ibd, index, notes = companion(path, ".ibd"), read_index(path), list[str]()
    groups = param_groups(index.header)
    content = terms(next(index.header.iter("fileContent"), index.header), groups)
    _check_uuid(content, ibd)
    mz, intensity = (_locate(index, which, ibd, notes) for which in (0, 1))
    if (mz.count != intensity.count).any():
        raise ImsdashError("A spectrum has different numbers of m/z values and intensities.")

    def read_batch(start: int, stop: int) -> Batch:
        counts = mz.count[start:stop]
        even = bool((counts == counts[0]).all())
        shared = even and bool((mz.offset[start:stop] == mz.offset[start]).all())
        with ibd.open("rb") as file, np.errstate(invalid="ignore"):
            values = mz.read(file, start, start + 1 if shared else stop).astype(np.float64)
            if even and not shared:  # processed storage may still repeat one list
                shared = bool((values.reshape(len(counts), -1) == values[: counts[0]]).all())
            heights = intensity.read(file, start, stop)
        return Batch(counts, values[: counts[0]] if shared else values, heights, shared)

    if any(layout.extra_arrays for layout in index.layouts):
        notes.append("Ion mobility and other extra arrays are not used; peaks at one m/z add up.")
    if software := _software(index.header):
        caveat = ", whose exports may be normalised already" if "scils" in software.lower() else ""
        notes.append(f"Written by {software}{caveat}.")
    x, y = index.numbers[:, 0].copy(), index.numbers[:, 1].copy()
    return Scan(
        format="imzML",
        x=x,
        y=y,
        z=_slices(index.numbers),
        counts=mz.count,
        read=read_batch,
        profile=_is_profile([layout.spectrum for layout in index.layouts], content, groups),
        pixel_size_um=_pixel_size(index.header, groups),
        repeats_allowed=True,
        notes=notes,
    )


def _check_uuid(content: Terms, ibd: Path) -> None:
    with ibd.open("rb") as file:
        stored = file.read(_UUID_BYTES)
    try:
        stated = uuid.UUID(content["IMS:1000080"]["value"].strip())
    except (KeyError, ValueError):
        return  # many writers leave it out or garble it
    if len(stored) == _UUID_BYTES and stored not in (stated.bytes, stated.bytes_le):
        raise ImsdashError(f"{ibd.name} belongs to another run: the two files' UUIDs differ.")


def _locate(index: Index, which: int, ibd: Path, notes: list[str]) -> _Arrays:
    """Check where the m/z (0) or intensity (1) arrays lie, before anything is read."""
    numbers = index.numbers[:, 4 + 3 * which : 7 + 3 * which]
    if (
        not (np.abs(numbers) < 2**53).all()
        or (numbers[:, :2] == -1).any()
        or (numbers[:, 1] < 0).any()
    ):
        raise ImsdashError("Some of its ibd offsets or lengths are missing or NA. Export it again.")
    offset, count, size = numbers.astype(np.int64).T
    limits.require(count.max(), limits.POINTS_PER_SPECTRUM, "points in one spectrum")
    if (offset < 0).any():  # a writer's signed 32-bit offset has wrapped round
        offset = offset + 2**32 * np.cumsum(np.diff(offset, prepend=0) < -(2**31))

    described = [(layout.mz, layout.intensity)[which] for layout in index.layouts]
    types = [_numeric_type(array) for array in described]
    kind = np.array([dtype.kind for dtype in types])[index.layout_of]
    width = np.array([dtype.itemsize for dtype in types])[index.layout_of]
    compressed = np.array([_ZLIB in array for array in described])[index.layout_of]
    size = np.where(size > 0, size, count * width) * (count > 0)
    if wrong := np.count_nonzero(~compressed & (size != count * width)):
        notes.append(
            f"{counted(wrong, 'array')} had a mislabelled number type; the stored size decided."
        )
    if (size > 9 * count + 1024).any() or (offset[count > 0] < 0).any():
        raise ImsdashError("Some of its ibd offsets or lengths are impossible. Export it again.")
    needed, present = int((offset + size)[count > 0].max(initial=0)), ibd.stat().st_size
    if needed > present:
        raise ImsdashError(
            f"{ibd.name} is cut short: it has {present:,} of {needed:,} bytes. Copy it again."
        )
    return _Arrays(offset, count, size, kind, compressed)


def _numeric_type(array: Terms) -> np.dtype:
    for accession, codec in _OTHER_CODECS.items():
        if accession in array:
            raise ImsdashError(f"It is compressed with {codec}. Export it plain or with zlib.")
    for accession, code in _TYPES.items():
        if accession in array:
            named = re.fullmatch(r"(32|64)-bit (f|i)\w+", array[accession].get("name", ""))
            return np.dtype(f"<{named[2]}{int(named[1]) // 8}" if named else code)
    raise ImsdashError("It does not say what type of numbers its arrays hold.")


def _is_profile(spectra: list[Terms], content: Terms, groups: dict[str, Terms]) -> bool | None:
    for places in (spectra, [content], groups.values()):
        found = {
            accession == "MS:1000128"
            for place in places
            for accession in ("MS:1000127", "MS:1000128")
            if accession in place and place[accession].get("name") != "positive scan"
        }
        if found:
            return found.pop() if len(found) == 1 else None
    return None


def _slices(numbers: F64) -> F64 | None:
    x, y, z, scils_z = numbers[:, :4].T
    if np.ptp(z) > 0:
        return np.array(z)
    # SCiLS's z is a physical height, which matters only where it tells spectra apart.
    if np.ptp(scils_z) > 0 and len(np.unique(x + 1j * y)) < len(x):
        return np.array(scils_z)
    return None


def _software(header: ET.Element) -> str:
    names = (
        term.get("value") or term.get("name") or software.get("id", "")
        for software in header.iter("software")
        for term in software.iter("cvParam")
        if term.get("value") or term.get("accession") != "MS:1000799"  # "custom software"
    )
    return ", ".join(dict.fromkeys(filter(None, names)))[:100]


def _pixel_size(header: ET.Element, groups: dict[str, Terms]) -> tuple[float, float] | None:
    """Return the pixel size if all the scan settings that state one agree."""
    sizes = {_stated_size(terms(element, groups)) for element in header.iter("scanSettings")}
    sizes.discard(None)
    return sizes.pop() if len(sizes) == 1 else None


def _stated_size(settings: Terms) -> tuple[float, float] | None:
    def value(accession: str) -> float | None:
        term = settings.get(accession, {})
        try:
            number = float(term.get("value", "").replace(",", "."))
        except ValueError:
            return None
        mislabelled = term.get("unitName", "").lower().startswith("micro")
        unit = 1 if mislabelled else _MICROMETRES.get(term.get("unitAccession", ""), 1)
        return number * unit if 0 < number < math.inf else None

    across, down = value("IMS:1000046"), value("IMS:1000047")
    if across == 1 and "unitAccession" not in settings["IMS:1000046"]:
        return None  # what Cardinal writes when it does not know
    if across and down:
        return across, down
    extent, count = value("IMS:1000044"), value("IMS:1000042")
    if not (extent and count):
        if across and "x" in settings["IMS:1000046"].get("name", "").replace("pixel", ""):
            return across, across
        return None
    # A single value meant an area until 2017; the extent tells which it is.
    for size in (across, math.sqrt(across)) if across else ():
        if math.isclose(size * count, extent, rel_tol=0.02):
            return size, size
    return None
