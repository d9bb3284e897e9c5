"""Tables as dictionaries of equally long columns."""

from typing import Any

Table = dict[str, list[Any]]


def as_table(rows: list[dict[str, Any]]) -> Table:
    """Turn rows into columns."""
    return {name: [row[name] for row in rows] for name in rows[0]} if rows else {}
