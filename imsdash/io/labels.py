"""Tables with one row for each pixel: cluster labels, and sets of pixels."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from imsdash.core.arrays import Array
from imsdash.core.errors import ImsdashError
from imsdash.core.section import Pixels, Section
from imsdash.core.study import Study
from imsdash.io.cells import find, read_table
from imsdash.io.files import atomic, naming
from imsdash.io.sheets import safe
from imsdash.io.tables import has_positions, positions

_CLUSTER = "cluster||label|segment|class|clusters|clusterid|clusternumber"
_UNLABELLED = ["", "0", "na", "nan", "n/a"]


def position_frame(section: Section) -> pl.DataFrame:
    """Return the columns that identify each pixel."""
    frame = pl.DataFrame(section.coordinates())
    if isinstance(section, Study):
        titles = pl.Series([safe(member.title) for member in section.members])
        frame = frame.with_columns(section=titles.gather(section.member_of))
    return frame


def label_frame(
    section: Section, labels: Array, *, named: bool = False, **more: Any
) -> pl.DataFrame:
    """Return the rows of ``labels.csv``. ``named`` makes them fit to follow another section's."""
    frame = position_frame(section).with_columns(cluster=pl.Series(np.asarray(labels)), **more)
    if named:
        return frame.with_columns(section=pl.lit(safe(section.title)))
    return frame.with_columns(data=pl.lit("synthetic")) if section.synthetic else frame


def write_frames(path: Path, frames: Iterable[pl.DataFrame]) -> None:
    """Write tables one after another under one header, holding only one at a time."""
    columns: list[str] = []
    with atomic(path) as draft, draft.open("wb") as file:
        for frame in frames:
            if columns and frame.columns != columns:
                raise ImsdashError(
                    "Sections with several slices cannot share a labels file with flat ones."
                )
            frame.write_csv(file, include_header=not columns)
            columns = frame.columns


def _read(path: Path, *, clusters: bool) -> pl.DataFrame:
    """Return the position columns and, numbered from 1 with 0 for none, ``cluster``."""
    with naming(path):
        table = read_table(
            path,
            lambda row: has_positions(row) and (not clusters or find(row, _CLUSTER) is not None),
            "It needs the columns x, y and cluster."
            if clusters
            else "It needs the columns x and y.",
        )
        places, _ = positions(table)
        frame = pl.DataFrame(places.axes())
        if (column := find(table.header, "section")) is not None:
            frame = frame.with_columns(section=table.text(column))
        if not clusters:
            return frame.unique()
        if (repeated := ~frame.select(pl.struct(pl.all()).is_first_distinct()).to_series()).any():
            raise table.error(repeated.arg_true()[0], "repeats the position of an earlier row")
        names = (
            table.text(find(table.header, _CLUSTER) or 0)
            .str.to_lowercase()
            .str.replace(r"^(\d+)[.,]0*$", "$1")
        )
        # Numbers stay as they are, and negative ones mean none. Words are numbered after them.
        whole = names.cast(pl.Int32, strict=False)
        words = names.set(whole.is_not_null() | names.is_in(_UNLABELLED), None)
        whole = whole.fill_null(0).clip(0).cast(pl.Int64)
        numbers = whole + (words.rank("dense").cast(pl.Int64) + whole.max()).fill_null(0)
        return frame.with_columns(cluster=numbers)


def _join(left: pl.DataFrame, right: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Look up the rows of ``left`` in ``right`` by position."""
    keys = [key for key in ("x", "y", "z", "section") if key in left and key in right]
    for frame, name in zip((left, right), names, strict=True):
        if frame.select(keys).is_duplicated().any():
            raise ImsdashError(
                f"{name} holds several sections or slices, and the other input only one."
            )
    joined = left.join(right.with_columns(found=True), on=keys, how="left", maintain_order="left")
    if not joined["found"].any():
        raise ImsdashError(f"{names[0]} and {names[1]} have no pixel position in common.")
    return joined


def read_pair(first: Path, second: Path) -> tuple[Array, Array]:
    """Return the labels of two files, joined on position."""
    left, right = (_read(path, clusters=True) for path in (first, second))
    joined = _join(left, right, (first.name, second.name))
    return joined["cluster"].to_numpy(), joined["cluster_right"].fill_null(0).to_numpy()


def _for_section(path: Path, section: Section, folder: str = "", *, clusters: bool) -> pl.DataFrame:
    frame = _read(path, clusters=clusters)
    own = position_frame(section).cast(dict.fromkeys(section.coordinates(), pl.Float64))
    if "section" in frame and "section" not in own and frame["section"].n_unique() > 1:
        names = set(frame["section"])
        if f"{safe(section.title)} (2)" in names:
            raise ImsdashError(f"{path.name}: Several of its sections are named {section.title}.")
        name = f"{folder}/{section.title}"
        frame = frame.filter(
            pl.col("section") == safe(name if safe(name) in names else section.title)
        )
    return _join(own, frame, (section.title, path.name))


def read_labels(path: Path, section: Section, folder: str = "") -> Array:
    """Return a label for each of a section's pixels; 0 where the file has none.

    ``folder`` tells the section from others of the same name.
    """
    return _for_section(path, section, folder, clusters=True)["cluster"].fill_null(0).to_numpy()


def read_pixels(path: Path, section: Section) -> Pixels:
    """Return the pixels of a section that a table of x and y lists."""
    return Pixels(_for_section(path, section, clusters=False)["found"].is_not_null().to_numpy())
