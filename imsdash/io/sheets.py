"""Write CSV in which users' text cannot turn into a spreadsheet formula."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

Columns = Mapping[str, Sequence[Any] | Any]


def safe(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would evaluate."""
    if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")):
        return f"'{text}"
    return text


def as_csv(columns: Columns, *, synthetic: bool = False) -> str:
    """Write equally long columns under their names."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    header, label = [safe(name) for name in columns], []
    if synthetic:
        header.append("data")
        label.append("synthetic")
    writer.writerow(header)
    lists = (
        values.tolist() if hasattr(values, "tolist") else values for values in columns.values()
    )
    for row in zip(*lists, strict=True):
        writer.writerow([*map(_cell, row), *label])
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    return safe(value) if isinstance(value, str) else value
