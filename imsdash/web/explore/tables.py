"""The card under the maps: tissues, regions, the selection, and a study's sections."""

from typing import Any
from urllib.parse import urlencode

from dash import Dash, Output, html

from imsdash.core.palette import UNKNOWN
from imsdash.core.study import Study
from imsdash.figures import explore
from imsdash.figures.display import TABS
from imsdash.figures.groups import Kind, cluster_keys
from imsdash.figures.parts import Table, number
from imsdash.figures.view import Cluster, View
from imsdash.io import ANNOTATION_SUFFIXES
from imsdash.services.workspace import Workspace
from imsdash.web import ids
from imsdash.web.components import controls, figures
from imsdash.web.components.buttons import note, row, upload, when_opened
from imsdash.web.components.progress import Props, job_callback, progress_area
from imsdash.web.components.tables import (
    Row,
    cell,
    grid,
    linked_grid_id,
    number_column,
    table_columns,
    table_rows,
    text_column,
)
from imsdash.web.context import RequestContext
from imsdash.web.explore import selection

_IS_FILLED = Output("tables-body", "opened")
_TABS = Output(controls.control_id("tab"), "data")
_COLUMNS = Output(linked_grid_id("explore"), "columnDefs")
_ROWS = Output(linked_grid_id("explore"), "rowData")
_WARNING = Output("tables-warning", "children")
_NOTE = Output("tables-note", "children")
_NO_REGIONS = "Draw a region on a map, or import QuPath, Aperio or flexImaging annotations."
_LISTED_SHARE, _NEARLY_ALL = 0.05, 0.9

_NAME = text_column("name", "Name", 2.4) | {
    # The grid draws a cell again only if its value has changed, so the colour is part of that.
    "valueGetter": {"function": "params.data.name + params.data.colour"},
    "valueFormatter": {"function": "params.data.name"},
    "cellClass": "patch",
    "cellStyle": {"function": "({'--colour': params.data.colour})"},
}
_REMARK = text_column("remark", "", 1.7) | {"minWidth": 150}


def layout() -> html.Section:
    """Return the card. The style sheet shows the parts that belong to the open tab."""
    accepted = ",".join([*ANNOTATION_SUFFIXES, ".zip"])
    heading = row(
        controls.segments("tab", label="Table"),
        html.Span(className="spacer"),
        upload("Import regions…", ids.UPLOADED_REGIONS, accepted, className="edits for-regions"),
        html.Span(figures.export_button("clusters"), className="for-clusters"),
        html.Span(figures.export_button("overlap"), className="for-regions"),
        html.Span(figures.export_button("by-section"), className="for-sections"),
        kind="heading",
    )
    listing = [
        html.P(id="tables-warning", className="warning"),
        html.Div(
            grid(linked_grid_id("explore"), [], [], {"suppressNoRowsOverlay": True}),
            className="stage",
        ),
        note("", id="tables-note"),
    ]
    children = [heading, html.Div(listing, className="listing"), selection.layout()]
    body = when_opened("tables-body", children, className="result")  # after the first maps
    return html.Section([body, progress_area("tables")], className="card tables")


def _size_columns(view: View) -> list[dict[str, Any]]:
    area = [number_column("area", "mm²")] if view.section.pixel_area_mm2 else []
    return [number_column("pixels", "Pixels"), *area]


def _row(view: View, row_id: str, key: str, name: str, colour: str, pixels: int) -> Row:
    area = pixels * (view.section.pixel_area_mm2 or 0)
    link = urlencode({"selected": key, "tab": "selection", "draw": ""}) if key else ""
    return (
        {"id": row_id, "name": name, "colour": colour, "link": link}
        | cell("pixels", pixels, f"{pixels:,}")
        | cell("area", area, number(area))
    )


def _share(pixels: int, view: View) -> Row:
    return cell("share", pixels / view.pixel_count, f"{pixels / view.pixel_count:.1%}")


def _remark(view: View, cluster: Cluster) -> str:
    """Say what a cluster has to do with the mark, or that it is less than its name suggests."""
    if cluster.is_cancer:
        return "★ The model's cancer" if view.uses_mark_of_model else "★ Matches your mark"
    if cluster.tissue and cluster.tissue.name:
        share = (view.labels[cluster.tissue.pixels.mask] == cluster.number).mean()
        if share < _NEARLY_ALL:
            return f"{share:.0%} of what you named"
    return ""


def _tissues(view: View) -> Props:
    keys, rows = cluster_keys(view), []
    for cluster in view.clusters:
        key = keys.get(cluster.number, "")
        rows.append(
            _row(view, f"c{cluster.number}", key, cluster.name, cluster.colour, cluster.size)
            | cell("number", cluster.number, str(cluster.number))
            | _share(cluster.size, view)
            | {"remark": _remark(view, cluster)}
        )
    if unknown := view.unknown_count:
        rows.append(_row(view, "unknown", "", "Unknown", UNKNOWN, unknown) | _share(unknown, view))
    worn = {cluster.tissue.id for cluster in view.clusters if cluster.tissue}
    for tissue in view.tissues:
        if tissue.name and tissue.id not in worn:
            key, colour = Kind.TISSUE + tissue.id, tissue.colour or "transparent"
            is_left_out = not view.analysis.allowed()[tissue.pixels.mask].any()
            unmatched = _row(view, key, key, tissue.name, colour, len(tissue.pixels))
            rows.append(unmatched | {"remark": "Left out" if is_left_out else "No cluster matches"})
    sizes = [*_size_columns(view), number_column("share", "Share")]
    study_notes = view.section.notes if isinstance(view.section, Study) else ()
    return {
        _COLUMNS: [_NAME, number_column("number", "Cluster"), *sizes, _REMARK],
        _ROWS: rows,
        _NOTE: " ".join([*study_notes, *view.segmentation.notes]),
    }


def _regions(view: View) -> Props:
    rows = []
    overlap = explore.overlap(view)
    for at, (region_id, region) in enumerate(view.regions.items()):
        shares = overlap.parts[0].values[at]  # type: ignore[union-attr,index]
        largest = sorted(zip(shares, view.clusters, strict=True), key=lambda pair: -pair[0])
        lies_in = [
            f"{cluster.label} {share:.0%}" for share, cluster in largest if share >= _LISTED_SHARE
        ]
        key, name = Kind.REGION + region_id, view.annotations.region_title(region_id)
        remark = "★ Cancer mark" if region_id in view.annotations.mark.regions else ""
        rows.append(
            _row(view, key, key, name, "transparent", len(region.pixels))
            | {"lies_in": ", ".join(lies_in), "remark": remark}
        )
    name_column, lies_in_column = (
        text_column("name", "Name", 2),
        text_column("lies_in", "Lies in", 3),
    )
    return {
        _COLUMNS: [name_column, *_size_columns(view), lies_in_column, _REMARK],
        _ROWS: rows,
        _NOTE: "Click a region for what can be done with it." if rows else _NO_REGIONS,
    }


def _fill(context: RequestContext) -> Props:
    view, tab = context.view, context.display.tab
    tabs = TABS | {"regions": f"Regions ({len(view.regions)})"}
    if not isinstance(view.section, Study) and tab != "sections":
        del tabs["sections"]
    by_section = explore.by_section(view)
    props = {_IS_FILLED: True, _TABS: controls.choices_data(tabs), _WARNING: by_section.finding}
    if tab == "regions":
        return {**props, **_regions(view)}
    if tab != "sections":
        return {**props, **_tissues(view)}
    table = by_section.parts[0] if by_section.parts else Table("", {})
    assert isinstance(table, Table)
    return props | {
        _COLUMNS: table_columns(table),
        _ROWS: table_rows(table),
        _NOTE: by_section.help,
    }


def register(app: Dash, workspace: Workspace) -> None:
    """Keep the open table in step with the address."""
    job_callback(app, workspace, "tables", [_IS_FILLED, _TABS, _COLUMNS, _ROWS, _WARNING, _NOTE])(
        _fill
    )
