"""The table of sections, studies, saved analyses or models."""

from typing import Any

from dash import Dash, Output

from imsdash.figures.display import SHELVES
from imsdash.services.workspace import Workspace
from imsdash.store.library import Library
from imsdash.web.components import controls
from imsdash.web.components.progress import Props, job_callback
from imsdash.web.components.tables import Row, cell, grid, number_column, text_column
from imsdash.web.context import RequestContext

GRID = "library-grid"
_COLUMNS, _ROWS = Output(GRID, "columnDefs"), Output(GRID, "rowData")
_COUNTS = Output(controls.control_id("shelf"), "data")
_NAME = text_column("name", "Name", 3)
_MADE = [text_column("made_at", "Added"), text_column("made_by", "By")]
_SHELF_COLUMNS = {
    "sections": [
        _NAME,
        text_column("status", ""),
        number_column("pixels", "Pixels"),
        number_column("pixel_size", "Pixel (µm)"),
        text_column("format", "Format"),
        *_MADE,
    ],
    "studies": [
        _NAME,
        number_column("count", "Sections"),
        text_column("members", "Members", 3),
        *_MADE,
    ],
    "saved": [_NAME, text_column("of", "Of", 3), *_MADE],
    "models": [_NAME, *_MADE],
}


def layout() -> Any:
    """Return the grid, still empty."""
    selection = {"mode": "multiRow", "enableClickSelection": True, "selectAll": "filtered"}
    options = {
        "rowSelection": selection,
        "rowHeight": 32,
        "localeText": {"noRowsToShow": "None yet"},
    }
    return grid(GRID, [], [], options)


def _row(record: Any, name: str, **cells: Any) -> Row:
    made = {"made_at": record.made_at[:10], "made_by": record.made_by}
    return {"id": record.id, "name": name} | made | cells


def _rows(library: Library) -> dict[str, list[Row]]:
    titles, sections = library.dataset_titles(), []
    for section in library.sections.all():
        pixels, size = section.contents.pixels, section.pixel_size_um
        status = "New: check it" if section.needs_review else ""
        sections.append(
            _row(section, titles[section.id], format=section.contents.format, status=status)
            | cell("pixels", pixels, f"{pixels:,}")
            | cell("pixel_size", size and size[0], f"{size[0]:g}" if size else "–")
        )
    studies = [
        _row(study, titles[study.id], members=", ".join(titles[member] for member in study.members))
        | cell("count", len(study.members), str(len(study.members)))
        for study in library.datasets.studies()
    ]
    return {
        "sections": sections,
        "studies": studies,
        "saved": [
            _row(saved, saved.name, of=titles[saved.dataset]) for saved in library.saved.all()
        ],
        "models": [_row(model, model.name) for model in library.models.all()],
    }


def _fill(context: RequestContext) -> Props:
    shelf, rows = context.display.shelf, _rows(context.workspace.library)
    counts = {key: f"{label} ({len(rows[key])})" for key, label in SHELVES.items()}
    return {
        _COLUMNS: _SHELF_COLUMNS[shelf],
        _ROWS: rows[shelf],
        _COUNTS: controls.choices_data(counts),
    }


def register(app: Dash, workspace: Workspace) -> None:
    """Keep the table in step with the library."""
    job_callback(app, workspace, "shelves", [_COLUMNS, _ROWS, _COUNTS])(_fill)
