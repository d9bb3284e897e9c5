"""Positions from the names that Galaxy, Bruker and SCiLS Lab give to pixels."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from imsdash.core.arrays import F64
from imsdash.core.errors import ImsdashError
from imsdash.io.cells import find, read_table
from imsdash.io.files import SPOT_NAME, siblings
from imsdash.io.scan import Positions

_PLACED = (r"(?i)^xy_(-?\d+)_(-?\d+)$", f"(?i){SPOT_NAME.pattern}")
_NUMBERED = r"(?i)^spot\s*(\d+)$"
_SPOT_COLUMNS = ("spotindex", "x", "y")
_ANY = re.compile(
    "|".join(pattern.removeprefix("(?i)") for pattern in (*_PLACED, _NUMBERED)), re.IGNORECASE
)


def is_name(text: str) -> bool:
    """Tell whether a heading names a pixel."""
    return bool(_ANY.search(text))


def is_spots_file(path: Path) -> bool:
    """Tell whether a file is the list of positions that goes with a SCiLS Lab export."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return False
    with path.open("rb") as file:
        return bool(re.search(rb"(?i)spot ?index\W+x\W+y", file.read(1 << 14).replace(b"\0", b"")))


def locate(names: Sequence[str] | pl.Series, path: Path) -> Positions:
    """Return the named pixels' positions. ``path`` is the table that holds the names."""
    texts = pl.Series(names)
    pattern = next((regex for regex in _PLACED if re.search(regex, texts[0])), _NUMBERED)
    parts = texts.str.extract_groups(pattern).struct.unnest().cast(pl.Float64).to_numpy().T
    if len(strange := np.flatnonzero(np.isnan(parts[0]))):
        raise ImsdashError(
            f"{texts[int(strange[0])][:40]!r} gives no position. Pixels need x and y columns, or "
            "names such as xy_3_7, R00X003Y007 or Spot 21."
        )
    if pattern == _NUMBERED:
        x, y = _from_spots_file(parts[0], path)
        return Positions(x, y, coordinate_um=1.0)
    return Positions(parts[0], parts[1])


def _from_spots_file(spots: F64, path: Path) -> F64:
    """Join on the spot numbers, never on row order. The spots file may count from one lower."""
    candidates, matches = [file for file in siblings(path) if is_spots_file(file)], {}
    for candidate in candidates:
        table = read_table(
            candidate, lambda row: all(find(row, name) is not None for name in _SPOT_COLUMNS), ""
        )
        numbers = table.numbers([find(table.header, name) or 0 for name in _SPOT_COLUMNS])
        numbers = numbers[:, np.argsort(numbers[0])]
        for shift in (1, 0):
            if np.array_equal(numbers[0] + shift, np.unique(spots)):
                found = numbers[1:, np.searchsorted(numbers[0] + shift, spots)]
                matches[found.tobytes()] = (candidate.name, found)
    if not candidates:
        raise ImsdashError("It needs its SCiLS Lab spots file (Spot index;x;y) in the same folder.")
    if not matches:
        raise ImsdashError(
            f"Its spot numbers do not match those in {', '.join(file.name for file in candidates)}."
        )
    if len(matches) > 1:
        names = " and ".join(name for name, _ in matches.values())
        raise ImsdashError(
            f"Both {names} could be its spots file. Put each export in a folder of its own."
        )
    return next(iter(matches.values()))[1]
