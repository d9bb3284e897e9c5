"""Tables, as sortable grids."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import dash_ag_grid as dag
import numpy as np
from dash import MATCH, ClientsideFunction, Dash, Input, html

from imsdash.figures.parts import Table

Row = dict[str, Any]
"""A row has an ``id``, and may have a ``link``, a ``colour`` and ``current``."""

_ROW_PX = 28
_WRAPPED_HEADINGS = {"wrapHeaderText": True, "autoHeaderHeight": True}
_OPTIONS = {
    "rowHeight": _ROW_PX,
    "headerHeight": _ROW_PX,
    "animateRows": False,
    "suppressMovableColumns": True,
    "rowSelection": {"mode": "singleRow", "checkboxes": False, "enableClickSelection": True},
}


def grid(
    grid_id: Any,
    columns: Sequence[Mapping[str, Any]],
    rows: Sequence[Row],
    options: Mapping[str, Any] | None = None,
    **props: Any,
) -> dag.AgGrid:
    """Return a grid that fills its box. Its cells are text, never markup."""
    return dag.AgGrid(
        id=grid_id,
        columnDefs=list(columns),
        rowData=list(rows),
        getRowId="params.data.id",
        defaultColDef={"flex": 1, "minWidth": 64, "cellDataType": False} | _WRAPPED_HEADINGS,
        rowClassRules={"current": "params.data.current", "linked": "params.data.link"},
        dashGridOptions=_OPTIONS | dict(options or {}),
        style={"height": "100%"},
        **props,
    )


def linked_grid_id(name: str) -> dict[str, str]:
    """Return the id of a grid where choosing a row follows its link."""
    return {"type": "linked-grid", "name": name}


def text_column(field: str, heading: str, width: float = 1) -> dict[str, Any]:
    """Return a column of text. ``width`` is its share of the grid."""
    return {"field": field, "headerName": heading, "flex": width, "tooltipField": field}


def number_column(field: str, heading: str) -> dict[str, Any]:
    """Return a column that is sorted by ``field`` and shows the text of :func:`cell`."""
    shown = {"function": f"params.data.{field}_text"}
    return {
        "field": field,
        "headerName": heading,
        "headerTooltip": heading,
        "type": "rightAligned",
        "valueFormatter": shown,
    }


def cell(field: str, value: Any, text: str) -> Row:
    """Return one row's entries for a :func:`number_column`."""
    return {field: value.item() if isinstance(value, np.generic) else value, f"{field}_text": text}


def table(part: Table, name: str) -> html.Div:
    """Return a figure's table."""
    columns, rows = table_columns(part), table_rows(part)
    height = {"--rows-height": f"{_ROW_PX * (len(rows) + 2)}px"}
    box = html.Div(grid(linked_grid_id(name), columns, rows), className="stage")
    children = [html.H3(part.title), box] if part.title else [box]
    return html.Div(children, className="table", style=height)


def table_columns(part: Table) -> list[dict[str, Any]]:
    """Return the definitions of a table's columns, each as wide as its text needs."""
    columns = []
    for at, texts in enumerate(zip(part.columns, *part.rows(), strict=True)):
        heading, *cells = texts
        letters = max(map(len, [*heading.split(", "), *cells]))  # a heading can take two lines
        column = number_column(f"column{at}", heading)
        if any(isinstance(value, str) for value in part.columns[heading]):
            del column["type"]
        columns.append(column | {"flex": letters + 4, "minWidth": 22 + 6 * min(letters, 40)})
    return columns


def table_rows(part: Table) -> list[Row]:
    """Return a table's rows."""
    rows = []
    values = zip(*part.columns.values(), strict=True)
    for at, (row_values, texts) in enumerate(zip(values, part.rows(), strict=True)):
        row: Row = {"id": str(at), "current": at == part.current}
        if part.links:
            row["link"] = urlencode(part.links[at])
        for column, (value, text) in enumerate(zip(row_values, texts, strict=True)):
            row |= cell(f"column{column}", value, text)
        rows.append(row)
    return rows


def register(app: Dash) -> None:
    """Make the rows of linked grids change the address."""
    app.clientside_callback(
        ClientsideFunction("address", "followRow"),
        Input({"type": "linked-grid", "name": MATCH}, "selectedRows"),
        prevent_initial_call=True,
    )
