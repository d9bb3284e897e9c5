"""Figures as Dash components."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import orjson
from dash import html

from imsdash.core.pictures import RAMPS, ramp
from imsdash.figures.parts import Chart, Figure, Heatmap, Map, Table, number
from imsdash.figures.view import View
from imsdash.web import plots
from imsdash.web.widgets import attributes, command, link, note, row, swatch

_DARK = 0.72  # above this shade, white text has more contrast than black


def figure(name: str, shown: Figure, view: View) -> list[Any]:
    """Return a figure with its title, its finding and the sentence on how to read it."""
    heading = row(html.H2(shown.title), exporter(name) if shown.parts else None, kind="heading")
    buttons = [link(label, changes, "button primary") for label, changes in shown.offers.items()]
    finding = row(note(shown.finding, ""), *buttons, kind="finding") if shown.finding else None
    return [heading, finding, parts(name, shown, view), note(shown.help)]


def exporter(name: str) -> Any:
    """Return the button that offers a figure's files."""
    return link("⤓", {"dialog": "export", "figure": name}, "icon", f"Export this figure ({name})")


def parts(name: str, shown: Figure, view: View) -> html.Div:
    """Return a figure's parts in their grid."""
    drawn = []
    for at, part in enumerate(shown.parts):
        if isinstance(part, Map):
            drawn.append(_thumbnail(part, view) if part.link else _map(part, view, name, at))
        else:
            drawn.append(
                chart(part, f"{name}-{at}") if isinstance(part, Chart)
                else heatmap(part, titled=len(shown.parts) > 1) if isinstance(part, Heatmap)
                else table(part)
            )  # fmt: skip
    return html.Div(drawn, className="parts", style={"--across": shown.across or len(drawn)})


def plot_box(plot: plots.Plot, key: str, label: str) -> html.Div:
    """Return the place in which the browser draws a plot."""
    text = orjson.dumps(plot, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    details = attributes(data_plot=text, data_key=key, aria_label=label or "Chart")
    return html.Div(className="plot", role="img", **details)


def map_card(plot: plots.Plot, key: str, title: str, detail: Any = "", below: Any = None) -> Any:
    """Return an image with its title and zoom buttons."""
    steps = (("+", "Zoom in", 0.5), ("−", "Zoom out", 2), ("⟲", "Show all", 0))
    zoom = [command(sign, "zoom", "icon", tip, data_factor=factor) for sign, tip, factor in steps]
    stage = html.Div([plot_box(plot, key, title), row(*zoom, kind="zoom")], className="stage")
    return html.Div([html.H3(title, title=title), detail, stage, below], className="part map")


def _map(part: Map, view: View, name: str, at: int) -> html.Div:
    if part.values is None:
        empty = html.Div(note(part.detail, "invitation"), className="stage empty")
        return html.Div(
            [html.H3(part.title), note(""), empty, row(kind="key")], className="part map"
        )
    plot = plots.map_plot(part, view)
    plot["meta"] |= {"figure": name, "part": at}
    if part.colours:
        key = _legend(part.names, part.colours) if part.legend else row(kind="key")
    else:
        low, high = map(number, part.range)
        key = _scale(part.ramp, f"{part.ends[0]} {low}", f"{high} {part.ends[1]}")
    detail = note(part.detail)
    return map_card(plot, f"{name}-{at}", part.title, detail, key)


def _thumbnail(part: Map, view: View) -> Any:
    image = html.Img(src=plots.picture(part, view), alt="")
    assert part.link is not None
    title = html.B(f"{part.title} {part.detail and f'({part.detail})'}")
    return link([title, image], part.link, "part thumbnail", pressed=bool(part.detail))


def _legend(names: Sequence[str], colours: Sequence[str]) -> html.Div:
    pairs = zip(names, colours, strict=True)
    return row(*(html.Span([swatch(colour), name]) for name, colour in pairs), kind="key")


def _scale(name: str, low: str, high: str) -> html.Div:
    gradient = {"background": f"linear-gradient(to right, {', '.join(RAMPS[name])})"}
    return row(
        html.Span(low), html.Span(className="ramp", style=gradient), html.Span(high), kind="key"
    )


def chart(part: Chart, key: str) -> html.Div:
    """Return a chart with its title and legend."""
    named = [each for each in part.series if each.name]
    legend = _legend([each.name for each in named], [each.colour for each in named])
    children = [
        html.H3(part.title) if part.title else None,
        note(part.detail) if part.detail else None,
        html.Div(plot_box(plots.chart_plot(part), key, part.title), className="stage"),
        legend if len(named) > 1 else None,
    ]
    return html.Div(children, className="part chart")


def heatmap(part: Heatmap, *, titled: bool = False) -> html.Div:
    """Return a grid of shaded numbers."""
    cells: list[Any] = []
    if any(part.groups):
        cells.append(html.Span())
        for group, members in groupby(part.groups):
            style = {"gridColumn": f"span {len(list(members))}"}
            cells.append(html.Span(group, className="group" if group else "", style=style))
    cells += [html.Span(), *(html.Span(name, className="top", title=name) for name in part.columns)]
    for at, name in enumerate(part.rows):
        remover = part.removers and part.removers[at]
        button = link("×", remover, "icon", f"Remove {name}") if remover else None
        cells.append(html.Span([button, html.Span(name, title=name)], className="side"))
        cells += (_cell(part, at, column) for column in range(len(part.columns)))
    sizes = {
        "--columns": len(part.columns),
        "--rows": len(part.rows),
        "--tops": 1 + any(part.groups),
    }
    grid = html.Div(cells, className="grid", style=sizes)
    return html.Div([html.H3(part.title) if titled else None, grid], className="part heatmap")


def _cell(part: Heatmap, at: int, column: int) -> Any:
    if np.isnan(value := part.values[at, column]):
        return html.Span("·", className="cell")
    shade, text = float(np.clip(part.shade[at, column], 0, 1)), format(value, part.digits)
    style = {
        "background": ramp("blue")[int(shade * 254)],
        "color": "white" if shade > _DARK else "black",
    }
    if not (changes := part.links and part.links[at][column]):
        return html.Span(text, className="cell", style=style)
    other = part.rows[column] if part.groups else part.columns[column]
    return link(text, changes, "cell", f"{part.rows[at]} and {other}", style=style)


def table(part: Table) -> html.Div:
    """Return a table whose first cells may be links."""
    rows = []
    for at, (first, *rest) in enumerate(part.rows()):
        lead = link(first, part.links[at], "text") if part.links else first
        cells = [html.Th(lead, scope="row"), *map(html.Td, rest)]
        rows.append(html.Tr(cells, className="current" if at == part.current else ""))
    head = html.Thead(html.Tr([html.Th(name, scope="col") for name in part.columns]))
    scroller = html.Div(html.Table([head, html.Tbody(rows)]), className="scroller", tabIndex=0)
    return html.Div([html.H3(part.title) if part.title else None, scroller], className="part table")
