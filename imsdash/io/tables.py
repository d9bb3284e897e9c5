"""Sections from tables: long, wide, or with one column for each pixel."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from imsdash.core.arrays import F64
from imsdash.core.errors import ImsdashError
from imsdash.core.grid import Grid
from imsdash.io import pixel_names
from imsdash.io.cells import Table, find, plain, read_table
from imsdash.io.scan import Positions, Scan, matrix_reader, ragged_reader

MZ = "mz||mass|moverz|masstocharge(ratio)?|mzvalue|mzda||mznames?"
INTENSITY = "intensity||intens|int|intensities|(peak)?height|abundance|peakintensity||(peak)?area"
_UNIT = "(μm|um|microns?|mm|nm)"
_MICROMETRES = {"mm": 1e3, "nm": 1e-3}
_PIXEL_NAME = "spectrum|spot|spotname|pixel|pixelnames?"
_SECTION = "section||sample||slide||patient"
_MZ_NAME = re.compile(
    r"(?i)(?:m[/._ ]?z|mass|x(?=\d+\.|\d{3}))?[\s_:=.]*"
    r"(\d[\d\s']*(?:[.,]\d{3}(?=[.,]))?(?:[.,]\d+)?(?:e\+?\d+)?)\s*(?:m/?z|da)?"
    r"(?:\s*(?:±|\+/-)\s*[\d.,]+\s*(?:ppm|m?da)?)?"
)
_EXPECTED = "A table needs the columns x, y, mz and intensity, or x, y and one column for each m/z."


def coordinate(axis: str) -> str:
    """Return the pattern of the names that the column for x, y or z goes by."""
    named = f"{axis}(pos|position|coord|coordinate|index)?{_UNIT}?"
    return f"{axis}||{named}|(pos|position|pixel|coord){axis}"


def mz_in(name: str) -> float | None:
    """Return the m/z that a heading such as ``500.25`` or ``mz_500,25`` stands for."""
    match = _MZ_NAME.fullmatch(unicodedata.normalize("NFKC", name).strip())
    if not match:
        return None
    # The last mark is the decimal one: an m/z is far more often 500,125 than half a million.
    whole, _, decimals = re.sub(r"[\s']", "", match[1]).replace(",", ".").rpartition(".")
    return float(f"{whole.replace('.', '')}.{decimals}" if whole else decimals)


def positions(
    table: Table, values: Sequence[int] = (), required: Sequence[int] = ()
) -> tuple[Positions, F64]:
    """Return the rows' positions, and the numbers in the other columns asked for."""
    axes = {axis: at for axis in "xyz" if (at := find(table.header, coordinate(axis))) is not None}
    numbers = table.numbers([*axes.values(), *required], values)
    z = numbers[2] if "z" in axes and np.ptp(numbers[2]) != 0 else None
    name = unicodedata.normalize("NFKC", table.header[axes["x"]]).casefold()
    unit = re.search(rf"{_UNIT}\W*$", name)
    coordinate_um = _MICROMETRES.get(unit[1], 1.0) if unit else None
    return Positions(numbers[0], numbers[1], z, coordinate_um), numbers[len(axes) :]


def has_positions(header: list[str]) -> bool:
    """Tell whether there are columns for x and y."""
    return all(find(header, coordinate(axis)) is not None for axis in "xy")


def _is_long(header: list[str]) -> bool:
    return find(header, MZ) is not None and find(header, INTENSITY) is not None


def _has_pixel_columns(header: list[str]) -> bool:
    return len(header) > 1 and pixel_names.is_name(header[1])


def _is_header(header: list[str]) -> bool:
    named_rows = find(header, _PIXEL_NAME) is not None
    if _is_long(header):
        return has_positions(header) or named_rows
    if _has_pixel_columns(header):
        return True
    if has_positions(header):
        return any(map(mz_in, header))
    rows_have_names = named_rows or plain(header[0]) == "mz" or (not header[0] and len(header) > 2)
    return (
        rows_have_names
        and len(header) > 1
        and all(map(mz_in, filter(None, header[1:])))
        and any(header[1:])
    )


def read(path: Path) -> Scan:
    """Read a table of any of the known shapes."""
    table = read_table(path, _is_header, _EXPECTED)
    if (column := find(table.header, _SECTION)) is not None and table.text(column).n_unique() > 1:
        raise ImsdashError(
            f"Its column {table.header[column]!r} names several sections. Save each in a file of "
            "its own."
        )
    if _is_long(table.header):
        scan = _long(table, path)
    elif _has_pixel_columns(table.header):
        scan = _pixel_columns(table, path)
    else:
        scan = _wide(table, path)
    scan.synthetic = "synthetic" in path.name.lower()
    return scan


def _long(table: Table, path: Path) -> Scan:
    mz_column, height_column = ([find(table.header, name) or 0] for name in (MZ, INTENSITY))
    if has_positions(table.header):
        places, (mz, intensity) = positions(table, height_column, mz_column)
    else:
        places = pixel_names.locate(table.text(find(table.header, _PIXEL_NAME) or 0), path)
        mz, intensity = table.numbers(mz_column, height_column)
    cell = Grid.of(places.x, places.y, places.z).cell
    _, first, pixel = np.unique(cell, return_index=True, return_inverse=True)
    pixel = np.argsort(np.argsort(first))[pixel]  # pixels keep the order of the file
    in_order = ((np.diff(pixel) > 0) | (np.diff(pixel) == 0) & (np.diff(mz) > 0)).all()
    order = np.arange(len(mz)) if in_order else np.lexsort((mz, pixel))
    if len(repeats := np.flatnonzero((np.diff(pixel[order]) == 0) & (np.diff(mz[order]) == 0))):
        raise table.error(order[repeats[0] + 1], "repeats the position and m/z of an earlier row")
    places = places.take(np.sort(first))
    counts = np.bincount(pixel)
    reader = ragged_reader(counts, mz[order], intensity[order])
    return Scan(format="long table", counts=counts, read=reader, profile=False, **places._asdict())


def _wide(table: Table, path: Path) -> Scan:
    mz = {column: value for column, name in enumerate(table.header) if (value := mz_in(name))}
    if has_positions(table.header):
        places, values = positions(table, list(mz))
        used = {find(table.header, coordinate(axis)) for axis in "xyz"}
    else:
        places = pixel_names.locate(table.text(0), path)
        values, used = table.numbers((), list(mz)), {0}
    scan = _matrix("wide table", np.array(list(mz.values())), values.T, places)
    others = {at: name for at, name in enumerate(table.header) if at not in mz and at not in used}
    for at, name in others.items():  # leaving out what may be a peak would change the result
        if re.search(r"\d\d[.,]\d", name) or (at > min(mz) and not name and any(table.text(at))):
            raise ImsdashError(
                f"Column {at + 1} has the heading {name[:40]!r}, which is not a plain m/z. "
                "Correct it, or remove the column."
            )
    if unused := [*filter(None, others.values())]:
        names = ", ".join(repr(name[:30]) for name in unused[:5])
        if len(unused) > 5:
            names += ", …"
        scan.notes.append(f"Columns whose heading is not an m/z were left out: {names}.")
    return scan


def _pixel_columns(table: Table, path: Path) -> Scan:
    columns = [at for at, name in enumerate(table.header) if at and name]
    places = pixel_names.locate([table.header[at] for at in columns], path)
    mz = [mz_in(name) for name in table.text(0)]
    if None in mz:
        raise table.error(mz.index(None), "does not start with an m/z")
    return _matrix("table of pixel columns", np.array(mz), table.numbers((), columns), places)


def _matrix(kind: str, mz: F64, values: F64, places: Positions) -> Scan:
    ordered = np.sort(mz)
    if len(repeated := ordered[1:][np.diff(ordered) == 0]):
        raise ImsdashError(
            f"It lists m/z {repeated[0]:.12g} twice. Remove one, or export more decimals."
        )
    return Scan(
        format=kind,
        counts=np.full(len(values), len(mz)),
        read=matrix_reader(mz, values),
        **places._asdict(),
    )
