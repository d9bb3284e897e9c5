"""The bar at the top, and all else that follows from the address without any analysis."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlencode

from dash import ClientsideFunction, Dash, Input, Output, State, html

from imsdash.core.errors import ImsdashError, counted
from imsdash.core.options import Settings
from imsdash.core.recipe import Recipe
from imsdash.figures.address import PIXEL_SETTINGS, dataset_id, saved_query, starting_query
from imsdash.figures.display import PANES, Display
from imsdash.services.workspace import Workspace
from imsdash.store.library import Library
from imsdash.store.records import SectionRecord, StudyRecord
from imsdash.web import feedback, ids, presenting
from imsdash.web.components import controls
from imsdash.web.components.buttons import button, link_id, row
from imsdash.web.components.progress import Props, job_callback, progress_area
from imsdash.web.context import Address, RequestContext, library_stamp

WINDOW = "window"
SAVE, EXPORT = "open-save", "open-export"
_BACK = "back-to-the-present"
DISCLAIMER = "For research use; not a diagnosis."

_NAVIGATION = {
    "Explore": ("explore",),
    "Ions": ("markers",),
    "Evidence": ("quality", "methods"),
    "Library": ("sections",),
}
_CHOSEN_FROM_THE_DATA = (*PANES, "group", "versus")
_Settings = TypeVar("_Settings", bound=Settings)

_CLASSES = Output(WINDOW, "className")
_SECTIONS = Output(controls.control_id("section"), "data")
_IN_FORCE = controls.in_force_output("header")
_BANNER = Output("banner", "children")
_STAMP = Output(ids.STAMP, "data")
_SLIDES = Output(presenting.SLIDES, "children")


def _tab_id(label: str) -> dict[str, Any]:
    return link_id("navigation", {"page": _NAVIGATION[label][0], "draw": ""})


def layout(*, can_sign_out: bool) -> list[Any]:
    """Return the bar, and the banner under it."""
    tabs = [html.Button(label, id=_tab_id(label), className="page-link") for label in _NAVIGATION]
    tools = row(
        button("Save", SAVE, "Keeps this view under a name"),
        button("Export", EXPORT),
        presenting.start_button(),
        kind="tools",
    )
    bar = [
        html.H1("imsdash"),
        html.Div(
            controls.select("section", label="Section", searchable=True), className="sections"
        ),
        html.Span("Synthetic data", className="badge"),
        html.Nav(tabs),
        presenting.layout(),
        html.Small(DISCLAIMER, className="disclaimer"),
        tools,
        button("Sign out", "sign-out", variant="subtle") if can_sign_out else None,
        controls.in_force_store("header"),
        progress_area("header"),
    ]
    return [html.Header(bar), html.Div(id="banner", role="status")]


def _section_choices(library: Library) -> dict[str, dict[str, str]]:
    """Return the list's entries by id. An entry's value is the address with which it opens."""
    titles = library.dataset_titles()
    records: list[SectionRecord | StudyRecord] = [
        *library.sections.all(),
        *library.datasets.studies(),
    ]
    return {
        record.id: {"value": urlencode(starting_query(record)), "label": titles[record.id]}
        for record in records
        if record.id in titles
    }


def _values_in_force(display: Display, recipe: Recipe) -> dict[str, Any]:
    return {
        name: controls.control_value(name, value)
        for name, value in (vars(display) | vars(recipe)).items()
        if name not in (*PIXEL_SETTINGS, *_CHOSEN_FROM_THE_DATA)
    }


def _classes(context: RequestContext, display: Display) -> str:
    """Name the states that the style sheets lay the window out by."""
    classes = [
        f"page-{display.page}",
        f"tab-{display.tab}",
        f"expanded-{display.expanded}",
        f"strip-{display.strip}",
    ]
    states = {"presenting": display.is_presenting, "drawing": display.draw, "saved": display.saved}
    with suppress(ImsdashError):  # the page says what is missing
        states["synthetic"] = context.dataset.is_synthetic
    return " ".join([*classes, *(name for name, applies in states.items() if applies)])


def _banner(context: RequestContext) -> Any:
    """Say that a saved state is on show."""
    back = button("Back to the present", _BACK, variant="filled")
    try:
        dataset = context.dataset
    except ImsdashError as error:
        return row(html.Span(str(error)), back)
    assert dataset.saved is not None
    text = (
        f"Saved analysis “{dataset.saved.name}”: the data, names and regions are as they were on "
        f"{dataset.saved.made_at[:10]}, and cannot be edited here."
    )
    if lost := dataset.saved.section_count - len(dataset.members):
        text += f" It has lost {counted(lost, 'deleted section')}, so its clusters differ."
    saved = saved_query(dataset.saved)
    if _settings(saved) != _settings(context.query):
        text += " You have changed its settings, so this is not the map that was saved."
    return row(html.Span(text), back)


def _settings(query: Mapping[str, str]) -> list[Any]:
    references = [query.get(name, "") for name in ("model", *PIXEL_SETTINGS)]
    return [_valid_part(Recipe, query), *references]


def _valid_part(settings: type[_Settings], query: Mapping[str, str]) -> _Settings:
    """Return as much of an address as is valid, so that the controls can repair the rest."""
    with suppress(ImsdashError):
        return settings.parse_without_pixels(query)
    valid: dict[str, str] = {}
    for name, text in query.items():
        with suppress(ImsdashError):
            settings.parse_without_pixels(valid | {name: text})
            valid[name] = text
    return settings.parse_without_pixels(valid)


def _fill(context: RequestContext) -> Props:
    if context.address["from_control"]:  # a value that is refused here is taken back
        Display.parse(context.query)
        Recipe.parse_without_pixels(context.query)
    choices = _section_choices(context.workspace.library)
    section = dataset_id(context.workspace, context.query)
    props: dict[Output, Any] = {
        _SECTIONS: list(choices.values()),
        _STAMP: library_stamp(context.workspace, section),
    }
    display = _valid_part(Display, context.query)
    values = _values_in_force(display, _valid_part(Recipe, context.query))
    values["section"] = choices[section]["value"] if section in choices else None
    for label, pages in _NAVIGATION.items():
        props[Output(_tab_id(label), "aria-current")] = "page" if display.page in pages else "false"
    return props | {
        _CLASSES: _classes(context, display),
        _IN_FORCE: controls.in_force(context, values),
        _BANNER: _banner(context) if display.saved else None,
        _SLIDES: presenting.slides(context) if display.is_presenting else None,
    }


def register(app: Dash, workspace: Workspace) -> None:
    """Keep the bar and the controls in step with the address."""
    tabs = [Output(_tab_id(label), "aria-current") for label in _NAVIGATION]
    outputs = [_CLASSES, _SECTIONS, _IN_FORCE, _BANNER, _STAMP, _SLIDES, *tabs]
    job_callback(app, workspace, "header", outputs, takes_back=True)(_fill)

    @app.callback(
        Input("start-afresh", "n_clicks"), State(ids.ADDRESS, "data"), prevent_initial_call=True
    )
    def start_afresh(_clicks: int, address: Address) -> None:
        dataset = workspace.open(RequestContext.of(workspace, address).query.get("section", ""))
        feedback.open_address(starting_query(dataset.study or dataset.members[0]))

    app.clientside_callback(
        "() => history.back()", Input("go-back", "n_clicks"), prevent_initial_call=True
    )
    app.clientside_callback(
        ClientsideFunction("connection", "signOut"),
        Input("sign-out", "n_clicks"),
        prevent_initial_call=True,
    )
    app.clientside_callback(
        ClientsideFunction("address", "backToThePresent"),
        Input(_BACK, "n_clicks"),
        prevent_initial_call=True,
    )
    app.clientside_callback(ClientsideFunction("connection", "noteStamp"), Input(ids.STAMP, "data"))
