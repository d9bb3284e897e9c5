"""Any figure of the catalogue, as a card that fills in while it is computed."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from dash import MATCH, Dash, Input, Output, State, html

from imsdash.figures import catalogue
from imsdash.figures.parts import Chart, Figure, Heatmap, Map, Part
from imsdash.figures.view import View
from imsdash.services.workspace import Workspace
from imsdash.web import feedback, ids
from imsdash.web.components import charts, maps, tables
from imsdash.web.components.buttons import icon_button, link, link_id, note, row
from imsdash.web.components.progress import Props, job_callback, progress_area
from imsdash.web.context import Address, RequestContext

_PIXEL_CLICK = "pixel"


def export_id(figure: str) -> dict[str, str]:
    """Return the id of the button that offers a figure's files."""
    return {"type": "export-figure", "figure": figure}


def export_button(figure: str) -> html.Button:
    """Return that button."""
    return icon_button("download", "Export this figure", export_id(figure))


def figure_card(name: str) -> html.Section:
    """Return the empty card of a figure."""
    body = html.Div(id=f"figure-{name}", className="result")
    return html.Section([body, progress_area(f"figure-{name}")], className=f"card figure {name}")


def figure_children(name: str, figure: Figure, view: View) -> list[Any]:
    """Return a figure with its title, its finding and the sentence on how to read it."""
    offers = [
        link(label, changes, name, variant="light") for label, changes in figure.offers.items()
    ]
    return [
        row(html.H2(figure.title), export_button(name) if figure.parts else None, kind="heading"),
        row(html.P(figure.finding), *offers, kind="finding") if figure.finding else None,
        figure_parts(name, figure, view),
        note(figure.help) if figure.parts else None,
    ]


def figure_parts(name: str, figure: Figure, view: View) -> html.Div:
    """Return a figure's parts in their grid."""
    drawn = [_part(part, name, at, figure, view) for at, part in enumerate(figure.parts)]
    return html.Div(drawn, className="parts", style={"--across": figure.across or len(drawn)})


def _part(part: Part, name: str, at: int, figure: Figure, view: View) -> Any:
    own_name = f"{name}-{at}"
    if isinstance(part, Chart):
        return charts.chart(part, own_name)
    if isinstance(part, Heatmap):
        return charts.heatmap(part, charts.linked_graph_id(own_name), titled=len(figure.parts) > 1)
    if not isinstance(part, Map):
        return tables.table(part, own_name)
    if part.link is not None:
        return _thumbnail(part, view, own_name)
    if part.values is None:
        return html.Div([html.H3(part.title), note(part.detail)], className="map absent")
    pixel, markers = view.display.pixel, []
    if part.selects_pixel and pixel is not None and pixel < len(view.section):
        markers = [maps.pixel_marker(view.section, pixel)]
    return maps.map_component(
        own_name,
        html.H3(part.title, title=part.title),
        maps.map_content(part, view, markers),
        click=_PIXEL_CLICK if part.selects_pixel else "",
        readout=f"readout/{name}/{at}/{{pixel}}?{urlencode({'pair': view.display.pair})}",
    )


def _thumbnail(part: Map, view: View, name: str) -> html.Button:
    title = f"{part.title} ({part.detail})" if part.detail else part.title
    return html.Button(
        [
            html.B(title),
            html.Img(src=maps.picture_address(part, view), alt="", className="picture"),
        ],
        id=link_id(name, part.link or {}),
        className="thumbnail current" if part.detail else "thumbnail",
    )


def register_card(app: Dash, workspace: Workspace, name: str) -> None:
    """Fill a figure's card whenever the address changes."""
    body = Output(f"figure-{name}", "children")

    @job_callback(app, workspace, f"figure-{name}", [body])
    def fill(context: RequestContext) -> Iterator[Props]:
        for figure in catalogue.stages(name, context.view):
            yield {body: figure_children(name, figure, context.view)}


def register(app: Dash, workspace: Workspace) -> None:
    """Make a click on an ion image ask for that pixel's spectrum."""

    @app.callback(
        Input({"type": "map", "click": _PIXEL_CLICK, "name": MATCH}, "clickData"),
        State(ids.ADDRESS, "data"),
        prevent_initial_call=True,
    )
    def show_spectrum(click: dict[str, Any], address: Address) -> None:
        context = RequestContext.of(workspace, address)
        if (pixel := maps.clicked_pixel(click, context.dataset.section)) is not None:
            feedback.navigate(context, {"pixel": pixel})
