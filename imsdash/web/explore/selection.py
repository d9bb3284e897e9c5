"""The Selection tab: what was clicked, its size, its top ions, and what can be done with it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypedDict

import dash_mantine_components as dmc
from dash import ClientsideFunction, Dash, Input, Output, dcc, html

from imsdash.core.errors import ImsdashError, counted
from imsdash.core.palette import BACKGROUND, TISSUES
from imsdash.figures.groups import Group, Kind, find_group
from imsdash.figures.parts import number
from imsdash.figures.view import View
from imsdash.pipeline import evidence
from imsdash.services.annotations import Tissue
from imsdash.services.tissue_edits import tissue_like
from imsdash.services.workspace import Workspace
from imsdash.store.records import LONGEST_NAME
from imsdash.web.components.buttons import button, link, note, row, shown_if, when_opened
from imsdash.web.components.progress import Props, job_callback, progress_area
from imsdash.web.context import Address, RequestContext

TARGET, NAME, COLOUR = "selection-target", "selection-name", "selection-colour"
_TOP_IONS = 5
_NOTHING = "Click a tissue on a map, or a row under Tissues or Regions."
_BUTTONS = {
    "mark": ("Mark as cancer", "Makes this the reference of the two distance maps"),
    "unmark": ("Unmark as cancer", "Takes it out of the cancer reference"),
    "distances": ("Show distances", "Maps how alike every pixel is to this"),
    "markers": ("Markers", "Ranks the peaks that set it apart"),
    "leave-out": ("Leave out", "Clusters the rest without it; good for background"),
    "within": ("Cluster only this", "Uses it as a mask"),
    "split": ("Split in two", "A small tumour may hide inside a large cluster"),
    "keep": ("Keep as a region", "Fixes its pixels, to compare with or to train on"),
    "add": ("Add to it", "Draw an area to join to it"),
    "cut": ("Cut from it", "Draw an area to take away"),
    "delete": ("Delete", "Undo brings it back"),
}
_EDITING = ("mark", "unmark", "keep", "add", "cut", "delete")

_IS_SHOWN = Output("selection-body", "opened")
_HINT = Output("selection-hint", "children")
_TITLE = Output("selection-title", "children")
_IONS = Output("selection-ions", "children")


class Target(TypedDict):
    """What the tab shows, which is what its buttons act on."""

    address: Address
    revision: int
    name: str
    colour: str


def button_id(action: str) -> str:
    """Return the id of one of the tab's buttons."""
    return f"selection-{action}"


def layout() -> html.Div:
    """Return the tab. Its components stay in place, so that no click or typed name is lost."""
    name = dmc.TextInput(
        id=NAME,
        label="Name",
        placeholder="Type a name",
        size="xs",
        debounce=True,  # so that Enter never overtakes the last letters
        autoComplete="off",
        inputProps={"maxLength": LONGEST_NAME},
    )
    colours = dmc.ColorPicker(
        id=COLOUR,
        withPicker=False,
        format="hex",
        swatches=[*TISSUES, BACKGROUND],
        swatchesPerRow=len(TISSUES) + 1,
        fullWidth=True,
    )
    buttons = [
        button(label, button_id(action), tip, variant="filled" if action == "mark" else "default")
        for action, (label, tip) in _BUTTONS.items()
    ]
    body = [
        html.Div(id="selection-title", className="row"),
        row(name, colours, kind="form", id="selection-naming"),
        row(*buttons),
        html.Div(id="selection-ions", className="row"),
    ]
    return html.Div(
        [
            note("", id="selection-hint"),
            when_opened("selection-body", html.Div(body, className="stack"), className="result"),
            dcc.Store(TARGET),
            progress_area("selection"),
        ],
        className="selection",
    )


def own_tissue(view: View, group: Group) -> Tissue | None:
    """Return the tissue that naming a group would change, rather than make."""
    if group.kind == Kind.TISSUE:
        return view.annotations.tissues[group.id]
    return tissue_like(view.annotations, group.pixels) if group.cluster else None


def _is_marked(view: View, group: Group) -> bool:
    if view.uses_mark_of_model:
        return False
    if group.kind == Kind.REGION:
        return group.id in view.annotations.mark.regions
    return group.cluster.is_cancer if group.cluster else group.pixels == view.cancer


def _is_read_only(view: View) -> bool:
    return bool(view.display.saved) or view.display.is_presenting


def _can_edit(view: View, group: Group) -> bool:
    """A study shows its members' regions, but only the member can change them."""
    is_members = group.kind == Kind.REGION and group.id in view.annotations.region_owners
    return not _is_read_only(view) and not is_members and group.kind != Kind.NAMESAKES


def _offered(view: View, group: Group) -> set[str]:
    offered = {"distances", "markers", "unmark" if _is_marked(view, group) else "mark"}
    if not view.display.model:
        offered |= {"leave-out", "split" if group.cluster else "within"}
    if group.kind != Kind.REGION:
        offered.add("keep")
    if _can_edit(view, group) and not group.cluster:
        offered |= {"add", "cut", "delete"} if group.kind == Kind.REGION else {"delete"}
    return offered.difference(_EDITING) if _is_read_only(view) else offered


def _title(view: View, group: Group) -> list[Any]:
    pixels, area = len(group.pixels), view.section.pixel_area_mm2
    facts = [counted(pixels, "pixel")]
    if area:
        facts.append(f"{number(pixels * area)} mm²")
    if group.cluster:
        facts = [f"cluster {group.cluster.number}", *facts, f"{pixels / view.pixel_count:.1%}"]
    else:
        facts.insert(0, "named tissue" if group.kind == Kind.TISSUE else "region")
    if owner := view.annotations.region_owners.get(group.id):
        facts.append(f"open {owner} to change it")
    if _is_marked(view, group):
        facts.append("★ matches the cancer mark" if group.cluster else "★ marked as cancer")
    name = html.H2(group.name, className="patch", style={"--colour": group.colour})
    return [name, note(" · ".join(facts))]


def _top_ions(view: View, group: Group) -> list[Any]:
    ions: list[float] = []
    with suppress(ImsdashError):  # such as a group that holds every pixel, or none that counts
        ranked = evidence.find_markers(view.analysis, group.pixels).ranked("auc")
        ions = ranked["mz"][:_TOP_IONS].tolist()
    links = [
        link(
            f"{mz:.3f}",
            {
                "page": "markers",
                "group": group.key,
                "versus": "",
                "mz": f"{mz:.4f}",
                "tolerance": "",
            },
            "top-ion",
            variant="subtle",
            size="compact-xs",
        )
        for mz in ions
    ]
    return [note("Top ions (m/z):"), *links] if links else []


def _fill(context: RequestContext) -> Iterator[Props]:
    if context.display.tab != "selection":
        yield {_IS_SHOWN: False}
        return
    view = context.view
    if (group := find_group(view, context.display.selected)) is None:
        is_pixel = context.display.selected.startswith(Kind.CLUSTER)
        yield {
            _IS_SHOWN: False,
            _HINT: f"That pixel is in no cluster. {_NOTHING}" if is_pixel else _NOTHING,
        }
        return
    tissue = own_tissue(view, group)
    name = tissue.name if tissue else ""
    if group.kind == Kind.REGION:
        name = view.regions[group.id].name
    revision = context.dataset.revision
    target = Target(address=context.address, revision=revision, name=name, colour=group.colour)
    offered = _offered(view, group)
    props: dict[Output, Any] = {
        _IS_SHOWN: True,
        _HINT: "",
        _TITLE: _title(view, group),
        Output(TARGET, "data"): target,
        Output("selection-naming", "style"): shown_if(_can_edit(view, group)),
        Output(COLOUR, "style"): shown_if(group.kind != Kind.REGION),
        **{Output(button_id(action), "style"): shown_if(action in offered) for action in _BUTTONS},
    }
    yield props | {_IONS: []}
    yield props | {_IONS: _top_ions(view, group)}


def register(app: Dash, workspace: Workspace) -> None:
    """Keep the tab in step with the address."""
    styled = ["selection-naming", COLOUR, *map(button_id, _BUTTONS)]
    outputs = [_IS_SHOWN, _HINT, _TITLE, _IONS, Output(TARGET, "data")]
    outputs += [Output(component, "style") for component in styled]
    job_callback(app, workspace, "selection", outputs)(_fill)
    app.clientside_callback(
        ClientsideFunction("selection", "showTarget"),
        Output(NAME, "value"),
        Output(COLOUR, "value"),
        Input(TARGET, "data"),
        prevent_initial_call=True,
    )
