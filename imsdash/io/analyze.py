"""Analyze 7.5: a .hdr header, an .img cube and a .t2m mass axis."""

import struct
from pathlib import Path

import numpy as np

from imsdash.core import limits
from imsdash.core.errors import ImsdashError
from imsdash.io.files import companion
from imsdash.io.scan import Batch, Scan

_HEADER_SIZES = (348, 384)
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8"}


def read(path: Path) -> Scan:
    """Open the three files, given any one."""
    hdr, img, t2m = (companion(path, suffix) for suffix in (".hdr", ".img", ".t2m"))
    with hdr.open("rb") as file:
        header = file.read(min(_HEADER_SIZES))
    sizes = {"<": int.from_bytes(header[:4], "little"), ">": int.from_bytes(header[:4], "big")}
    order = next((sign for sign, size in sizes.items() if size in _HEADER_SIZES), None)
    if order is None or len(header) < min(_HEADER_SIZES):
        raise ImsdashError(f"{hdr.name} is not an Analyze 7.5 header.")
    width, height = struct.unpack_from(f"{order}2H", header, 44)
    (code,) = struct.unpack_from(f"{order}h", header, 70)
    if code not in _TYPES:
        raise ImsdashError(f"{hdr.name} names a number type ({code}) that imsdash does not read.")
    dtype = np.dtype(order + _TYPES[code])

    points = t2m.stat().st_size // 4  # the header's own count is often wrong
    limits.require(points, limits.POINTS_PER_SPECTRUM, "points in one spectrum")
    limits.require(width * height, limits.PIXELS, "pixels")
    needed, present = width * height * points * dtype.itemsize, img.stat().st_size
    if needed != present:
        raise ImsdashError(
            f"{img.name} has {present:,} bytes, but {width} × {height} spectra of {points:,} "
            "points "
            f"take {needed:,}. It is cut short or belongs to another run."
        )
    with np.errstate(invalid="ignore"):
        mz = np.fromfile(t2m, order + "f4", points).astype(np.float64)

    def read_batch(start: int, stop: int) -> Batch:
        values = np.fromfile(
            img, dtype, (stop - start) * points, offset=start * points * dtype.itemsize
        )
        return Batch.of_matrix(mz, values.reshape(stop - start, points))

    row, column = np.divmod(np.arange(width * height), max(width, 1))
    counts = np.full(len(row), points)
    return Scan(format="Analyze 7.5", x=column + 1.0, y=row + 1.0, counts=counts, read=read_batch)
