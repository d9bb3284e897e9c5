"""Write CSV in which users' text cannot turn into a spreadsheet formula."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

Columns = Mapping[str, Sequence[Any] | Any]


def safe(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would evaluate."""
    return (
        f"'{text}"
        if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
        else text
    )


def as_csv(columns: Columns, *, synthetic: bool = False) -> str:
    """Write equally long columns under their names."""
    text = io.StringIO()
    writer, label = csv.writer(text, lineterminator="\n"), ["synthetic"] * synthetic
    writer.writerow([*map(safe, columns), *["data"] * synthetic])
    lists = (
        values.tolist() if hasattr(values, "tolist") else values for values in columns.values()
    )
    for row in zip(*lists, strict=True):
        writer.writerow([*map(_cell, row), *label])
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.10g}" if value == value else ""
    return safe(value) if isinstance(value, str) else value
