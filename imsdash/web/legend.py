"""The card under the maps: clusters, regions, and a study's sections."""

from typing import Any

from dash import html

from imsdash.core.palette import UNKNOWN
from imsdash.core.study import Study
from imsdash.figures import explore
from imsdash.figures.parts import Link, number
from imsdash.figures.tissues import Tissue
from imsdash.figures.view import View
from imsdash.io import ANNOTATION_SUFFIXES
from imsdash.web import draw
from imsdash.web.widgets import action, chooser, command, link, note, row, swatch


def legend(view: View) -> html.Div:
    """Return the card."""
    tabs = {"clusters": "Clusters", "regions": f"Regions ({len(view.regions)})"}
    study = explore.by_section(view)
    tabs |= {"sections": "By section"} if isinstance(view.section, Study) else {}
    tab = view.display.tab if view.display.tab in tabs else "clusters"
    buttons = [
        link(label, {"tab": key, "draw": ""}, "page-tab", pressed=key == tab)
        for key, label in tabs.items()
    ]
    clear = view.display.beside == "clear"
    buttons.append(
        link(
            "How clear-cut?",
            {"beside": "" if clear else "clear"},
            "button push",
            "Map how sure each pixel's cluster is",
            clear,
        )
    )
    if tab == "sections":
        body, figure = [draw.parts("by-section", study, view)], "by-section"
    else:
        body, figure = (
            (_regions(view), "overlap") if tab == "regions" else (_clusters(view), "clusters")
        )
    warning = note(study.finding, "warning") if study.finding else None
    children = [row(*buttons, draw.exporter(figure), kind="heading"), warning, _chips(view), *body]
    return html.Div(children, className="card legend")


def _size(pixels: int, view: View) -> list[html.Td]:
    area = view.section.pixel_area_mm2
    return [html.Td(f"{pixels:,} px"), html.Td(f"{number(pixels * area)} mm²" if area else "")]


def _star(name: str, *, marked: bool, **which: Any) -> html.Td:
    tip = f"{name} is marked as cancer; click to unmark" if marked else f"Mark {name} as cancer"
    return html.Td(action("★" if marked else "☆", "mark", "icon star", tip, marked, **which))


def _links(name: str, group: str, edit: Link) -> html.Td:
    markers = {"page": "markers", "group": group, "versus": "", "mz": ""}
    return html.Td(
        row(
            link("Markers", markers, "text", f"Markers of {name}"),
            link("Edit", edit, "text", f"Edit {name}"),
        )
    )


def _number(tissue: Tissue) -> html.Small | None:
    """Return a cluster's number in the exports, unless its name is that already."""
    if tissue.name == f"Cluster {tissue.cluster}":
        return None
    return html.Small(f"cluster {tissue.cluster}")


def _table(rows: list[html.Tr]) -> html.Div:
    return html.Div(html.Table(html.Tbody(rows)), className="scroller")


def _clusters(view: View) -> list[Any]:
    found, rows = view.segmentation, []
    unknown = int(found.extras["unknown"].sum()) if "unknown" in found.extras else 0
    total = view.pixel_count
    for each in view.tissues:
        edit = {"dialog": "cluster", "item": each.cluster}
        rows.append(
            html.Tr(
                [
                    _star(each.name, marked=each.cancer, cluster=each.cluster),
                    html.Th(
                        link(
                            [swatch(each.colour), each.name, _number(each)],
                            edit,
                            "name",
                            "Rename, recolour, split or leave out",
                        ),
                        scope="row",
                    ),
                    *_size(each.pixels, view),
                    html.Td(f"{each.pixels / total:.1%}"),
                    _links(each.name, f"c{each.slot}", edit),
                ]
            )
        )
    if unknown:
        name = html.Th([swatch(UNKNOWN), "Unknown"], scope="row")
        rows.append(
            html.Tr(
                [
                    html.Td(),
                    name,
                    *_size(unknown, view),
                    html.Td(f"{unknown / total:.1%}"),
                    html.Td(),
                ]
            )
        )
    study = view.section.notes if isinstance(view.section, Study) else ()
    return [_table(rows), note(" ".join([*study, *found.notes]))]


def _chips(view: View) -> html.Div | None:
    """Return a button that takes back each confinement, split or special reference."""
    names = {each.pixels: each.name for each in view.regions.values()}
    names |= {each.pixels: each.name for each in view.named}
    chips = []
    for name, text in (("leave_out", "Left out"), ("within", "Only within"), ("split", "Split")):
        sets = getattr(view.recipe, name)
        for pixels in sets:
            rest = ",".join(each.id for each in sets if each != pixels)
            changes: dict[str, Any] = {name: rest}
            what = names.get(pixels) or f"{len(pixels):,} px"
            chips.append(link(f"{text}: {what} ×", changes, "chip", "Take this back"))
    if view.cancer and not any(tissue.cancer for tissue in view.tissues):
        what = names.get(view.cancer) or f"{len(view.cancer):,} px"
        tip = "No cluster matches these pixels; click to unmark them"
        chips.append(link(f"Marked as cancer: {what} ×", {"cancer": "none"}, "chip", tip))
    if view.display.target:
        chips.append(
            link("Distances to another cluster ×", {"target": ""}, "chip", "Back to cancer")
        )
    return row(*chips) if chips else None


def _regions(view: View) -> list[Any]:
    drawing = view.display.draw
    tools = row(
        link(
            "Stop drawing" if drawing else "Draw",
            {"draw": "" if drawing else "new"},
            pressed=bool(drawing),
        ),
        chooser("Import…", "import-regions", ",".join([*ANNOTATION_SUFFIXES, ".zip"])),
        command("Undo", "undo"),
    )
    rows = []
    for key, each in view.regions.items():
        edit = {"dialog": "region", "item": key}
        rows.append(
            html.Tr(
                [
                    _star(each.name, marked=key in view.marked_regions, region=key),
                    html.Th(link(each.name, edit, "name"), scope="row"),
                    *_size(len(each.pixels), view),
                    _links(each.name, f"r{key}", edit),
                ]
            )
        )
    overlap = explore.overlap(view)
    hint = (
        overlap.help
        if rows
        else "Draw on a map, or import QuPath, Aperio or flexImaging annotations."
    )
    table = html.Div(
        [html.Table(html.Tbody(rows)), draw.parts("overlap", overlap, view)], className="scroller"
    )
    return [
        tools,
        table,
        note("Drag around the area on any map.", "warning") if drawing else note(hint),
    ]
