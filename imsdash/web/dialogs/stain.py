"""The dialog in which the stain is added and aligned."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dash import MATCH, Dash, Input, Output, State, ctx, dcc, html, set_props

from imsdash.figures.overlays import pixel_aspect
from imsdash.figures.view import View
from imsdash.io.stain import SUFFIXES
from imsdash.services import stains, upkeep
from imsdash.services.datasets import Dataset
from imsdash.services.workspace import Workspace
from imsdash.store.records import UndoStack
from imsdash.web import feedback, ids, sidebar
from imsdash.web.components import dialog, maps, undo
from imsdash.web.components.buttons import button, row, upload
from imsdash.web.components.progress import Props, job_callback, progress_area
from imsdash.web.context import Address, RequestContext

_ACCEPT = ",".join(SUFFIXES)
_TURNS = {"Turn left 90°": -90, "Left 2°": -2, "Right 2°": 2, "Turn right 90°": 90}
_MAPS = {"stain-alone": "Stain", "stain-section": "Section", "stain-both": "Together"}
_STAIN_SHARE_TOGETHER, _STAIN_SHARE_AFTERWARDS = 0.6, 50
_PENDING = "pending-landmark"
_FLIP, _ALIGN, _DONE = "flip-stain", "align-stain", "stain-done"
_ASK_TO_REMOVE, _REMOVE = "ask-to-remove-stain", "remove-stain"
_WITHOUT = Output("without-stain", "hidden")
_WITH = Output("with-stain", "hidden")
_FIT = Output("stain-fit", "children")


def _content(*, has_stain: bool) -> list[Any]:
    introduction = [
        html.P(
            "Choose an image of the stained section: PNG, JPEG, TIFF or a whole slide. It is "
            "aligned by the tissue's outline, and you can then correct that."
        ),
        row(upload("Choose an image…", ids.UPLOADED_STAIN, _ACCEPT, variant="filled", size="sm")),
    ]
    repeatable: dict[str, Any] = {"data-repeatable": True}
    tools = row(
        *(
            button(label, {"type": "turn-stain", "degrees": degrees}, **repeatable)
            for label, degrees in _TURNS.items()
        ),
        button("Flip", _FLIP),
        button("Align by outline", _ALIGN),
        *undo.buttons(UndoStack.SLIDE),
        html.Span(className="spacer"),
        upload("Replace…", ids.UPLOADED_STAIN, _ACCEPT),
        button("Remove…", _ASK_TO_REMOVE),
        button("Done", _DONE, variant="filled"),
    )
    three = [
        maps.map_component(name, html.H3(title), maps.MapContent(), click=name)
        for name, title in _MAPS.items()
    ]
    aligning = [
        html.P(id="stain-fit"),
        html.Div(three, className="parts", style={"--across": len(three)}),
        tools,
    ]
    return [
        html.Div(introduction, id="without-stain", className="stack", hidden=has_stain),
        html.Div(aligning, id="with-stain", className="figure aligning", hidden=not has_stain),
        dcc.Store(_PENDING),
        progress_area("stain"),
    ]


def _numbered(places: Sequence[Sequence[float]]) -> list[Any]:
    return [maps.marker(place, str(number)) for number, place in enumerate(places, 1)]


def _stain_alone(dataset: Dataset, pending: list[float] | None) -> maps.MapContent:
    """Return the stain in its own frame, where one unit is one of its pixels."""
    slide = dataset.required_slide()
    width, height = slide.size
    bounds = [[-height, 0], [0, width]]
    points = [landmark[:2] for landmark in slide.landmarks] + ([tuple(pending)] if pending else [])
    markers = _numbered([[-y, x] for x, y in points])
    return maps.MapContent(
        bounds=bounds,
        extras=[maps.stain_tiles(dataset, bounds, aligned=False), *markers],
        geometry={"width": width, "height": height, "aspect": 1, "hasScale": False},
        caption="" if pending else "To correct it, click a landmark here…",
    )


def _section_maps(view: View, *, is_pending: bool) -> list[maps.MapContent]:
    aspect, slide = pixel_aspect(view.section), view.slide
    assert slide is not None
    markers = _numbered([maps.place_of(x, y, aspect) for _, _, x, y in slide.landmarks])
    hint = "…and now the same place here." if is_pending else ""
    clusters = view.cluster_map("", detail=hint, stain=0, legend=False)
    together = replace(clusters, detail="", stain=_STAIN_SHARE_TOGETHER)
    return [maps.map_content(clusters, view, markers), maps.map_content(together, view)]


def _fill(context: RequestContext, pending: list[float] | None) -> Props:
    dataset = context.dataset
    if dataset.slide is None:
        return {_WITHOUT: False, _WITH: True}
    view = context.but(tab="clusters").view
    contents = [_stain_alone(dataset, pending), *_section_maps(view, is_pending=bool(pending))]
    props = {_WITHOUT: True, _WITH: False, _FIT: stains.error_sentence(dataset)}
    for name, content in zip(_MAPS, contents, strict=True):
        props |= maps.map_props(name, content)
    return {**props, **undo.props(context, UndoStack.SLIDE)}


def register(app: Dash, workspace: Workspace) -> None:
    """Open the dialog, and keep it in step with the stored stain."""
    outputs = [_WITHOUT, _WITH, _FIT, *undo.outputs(UndoStack.SLIDE)]
    outputs += [output for name in _MAPS for output in maps.map_props(name, maps.MapContent())]
    job_callback(app, workspace, "stain", outputs, [Input(_PENDING, "data")])(_fill)
    undo.register(app, workspace, UndoStack.SLIDE)
    _register_aligning(app, workspace)

    @app.callback(
        Input(sidebar.OPEN_STAIN, "n_clicks"), State(ids.ADDRESS, "data"), prevent_initial_call=True
    )
    def open_dialog(_clicks: int, address: Address) -> None:
        dataset = RequestContext.of(workspace, address).dataset
        content = _content(has_stain=bool(dataset.slide))
        dialog.open_dialog(f"The stain of {dataset.title}", content, address, dialog.WIDE)

    @app.callback(
        Input(ids.UPLOADED_STAIN, "data"), running=feedback.SHOW_WORKING, prevent_initial_call=True
    )
    def add_stain(uploaded: dict[str, Any]) -> None:
        context = RequestContext.of(workspace, uploaded["address"])
        with workspace.uploads.single(uploaded["upload"]) as path:
            stains.add_upload(context.editor(), path)
        context.audit("import", section=context.dataset.id, file=path.name)
        feedback.notify(f"{path.name} is now the stain of {context.dataset.title}.")
        feedback.refresh()

    @app.callback(Input(_DONE, "n_clicks"), dialog.TARGET, prevent_initial_call=True)
    def finish(_clicks: int, address: Address) -> None:
        context = RequestContext.of(workspace, address)
        dialog.close_dialog()
        feedback.navigate(context, {"stain": context.display.stain or _STAIN_SHARE_AFTERWARDS})

    @app.callback(Input(_ASK_TO_REMOVE, "n_clicks"), dialog.TARGET, prevent_initial_call=True)
    def ask_to_remove(_clicks: int, address: Address) -> None:
        dataset = RequestContext.of(workspace, address).dataset
        losses = upkeep.stain_losses(workspace.library, dataset.id)
        title = f"Remove the stain of {dataset.title}?"
        dialog.confirm(title, losses, "Remove for good", _REMOVE, address)

    @app.callback(Input(_REMOVE, "n_clicks"), dialog.TARGET, prevent_initial_call=True)
    def remove(_clicks: int, address: Address) -> None:
        context = RequestContext.of(workspace, address)
        stains.remove(context.editor())
        context.audit("delete", section=context.dataset.id, stain=True)
        dialog.close_dialog()
        feedback.navigate(context, {"stain": ""})


def _register_aligning(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Input({"type": "turn-stain", "degrees": MATCH}, "n_clicks"),
        dialog.TARGET,
        prevent_initial_call=True,
    )
    def turn(_clicks: int, address: Address) -> None:
        stains.turn(RequestContext.of(workspace, address).editor(), ctx.triggered_id.degrees)
        feedback.refresh()

    @app.callback(Input(_FLIP, "n_clicks"), dialog.TARGET, prevent_initial_call=True)
    def flip(_clicks: int, address: Address) -> None:
        stains.turn(RequestContext.of(workspace, address).editor(), 0, flip=True)
        feedback.refresh()

    @app.callback(
        Input(_ALIGN, "n_clicks"),
        dialog.TARGET,
        running=feedback.SHOW_WORKING,
        prevent_initial_call=True,
    )
    def align(_clicks: int, address: Address) -> None:
        stains.align_by_outline(RequestContext.of(workspace, address).editor())
        feedback.refresh()

    @app.callback(
        Input(maps.map_id("stain-alone", "stain-alone"), "clickData"), prevent_initial_call=True
    )
    def start_landmark(click: dict[str, Any]) -> None:
        set_props(_PENDING, {"data": [click["latlng"]["lng"], -click["latlng"]["lat"]]})

    @app.callback(
        Input(maps.map_id("stain-section", "stain-section"), "clickData"),
        State(_PENDING, "data"),
        dialog.TARGET,
        prevent_initial_call=True,
    )
    def finish_landmark(
        click: dict[str, Any], pending: list[float] | None, address: Address
    ) -> None:
        if not pending:
            feedback.notify("Click the landmark in the stain first.")
            return
        context = RequestContext.of(workspace, address)
        in_section = maps.clicked_point(click, pixel_aspect(context.dataset.section))
        set_props(_PENDING, {"data": None})
        stains.add_landmark(context.editor(), pending, in_section)
        feedback.refresh()
