"""Charts and grids of shaded numbers, as plotly figures.

Names go through an escape, since plotly reads them as markup.
"""

from html import escape
from itertools import groupby
from typing import Any
from urllib.parse import urlencode

import numpy as np
from dash import MATCH, ClientsideFunction, Dash, Input, dcc, html

from imsdash.core.pictures import RAMPS
from imsdash.figures.parts import Chart, Heatmap, Series, number, signed_root
from imsdash.web.components.buttons import note
from imsdash.web.components.maps import legend

PlotlyFigure = dict[str, Any]

FONTS = '-apple-system, "Segoe UI", Roboto, "Liberation Sans", sans-serif'
_INK, _RULE, _FAINT = "#14181f", "#8a94a1", "#eef1f5"
_CLEAR = "rgba(0,0,0,0)"
_LAYOUT = {
    "paper_bgcolor": _CLEAR,
    "plot_bgcolor": _CLEAR,
    "showlegend": False,
    "font": {"color": _INK, "family": FONTS},
    "hoverlabel": {"namelength": 40},
}
# Plotly's toolbar has a button that sends the chart to an outside host.
_CONFIG: Any = {"displayModeBar": False, "displaylogo": False, "showSendToCloud": False}
_MODES = {"line": "lines+markers", "points": "markers", "nodes": "markers"}
_ROW_PX, _COLUMN_PX, _HEADINGS_PX, _LETTER_PX = 14, 31, 36, 5.6
_LONGEST_ROW_NAME = 30
_DARK = 0.72  # above this shade, white text has more contrast than black
_POINTS_ALONG_A_CUT = 40


def graph(graph_id: Any, figure: PlotlyFigure, **props: Any) -> dcc.Graph:
    """Return a graph that fills its box and contacts nobody."""
    return dcc.Graph(graph_id, figure=figure, config=_CONFIG, responsive=True, **props)


def linked_graph_id(name: str, x_sets: str = "") -> dict[str, str]:
    """Return the id of a graph where a click sets ``x_sets`` to x, or follows the point's link."""
    return {"type": "linked-graph", "name": name, "x_sets": x_sets}


def chart(part: Chart, name: str) -> html.Div:
    """Return a chart with its title and legend."""
    named = [series for series in part.series if series.name]
    children: list[Any] = [html.H3(part.title)] if part.title else []
    if part.detail:
        children.append(note(part.detail))
    figure = graph(linked_graph_id(name, part.x_sets), chart_figure(part))
    children.append(html.Div(figure, className="stage"))
    if len(named) > 1:
        key = legend([series.name for series in named], [series.colour for series in named])
        children.append(html.Div(key, className="key"))
    return html.Div(children, className="chart")


def chart_figure(part: Chart) -> PlotlyFigure:
    """Return the series on their axes."""
    axis = {"gridcolor": _FAINT, "zerolinecolor": _RULE, "automargin": True}
    across = axis | {"title": _axis_title(part.x_label), "visible": bool(part.x_label)}
    up = axis | {
        "title": _axis_title(part.y_label),
        "showticklabels": not part.mirrored,
    }
    if any(series.kind == "nodes" for series in part.series):
        across["dtick"] = up["dtick"] = 1
    if part.x_label == "k":
        across["dtick"] = 1
    line = {"type": "line", "layer": "below", "line": {"color": _RULE, "dash": "dash", "width": 1}}
    lines = []
    if part.mark_x is not None:
        lines.append(
            line | {"x0": part.mark_x, "x1": part.mark_x, "yref": "paper", "y0": 0, "y1": 1}
        )
    if part.mark_y is not None:
        lines.append(
            line | {"y0": part.mark_y, "y1": part.mark_y, "xref": "paper", "x0": 0, "x1": 1}
        )
    layout = _LAYOUT | {"margin": dict.fromkeys("lrtb", 8), "xaxis": across, "yaxis": up}
    layout |= {"shapes": lines, "uirevision": part.title}
    traces = [_trace(series, mirrored=part.mirrored) for series in part.series]
    if part.cuts:
        traces = [*(trace | {"hoverinfo": "skip", "hovertemplate": None} for trace in traces)]
        traces.append(_cuts(part))
        layout["hoverdistance"] = -1
    return {"data": traces, "layout": layout}


def _axis_title(text: str) -> dict[str, Any]:
    return {"text": text, "standoff": 4, "font": {"size": 12}}


def _trace(series: Series, *, mirrored: bool) -> dict[str, Any]:
    x, y = (np.asarray(values, float) for values in series.path())
    size = 4 if len(x) > 100 else 9
    trace = {
        "x": x.tolist(),
        "y": y.tolist(),
        "name": escape(series.name, quote=False),
        "mode": _MODES.get(series.kind, "lines"),
        "line": {"color": series.colour, "width": 1.2 if series.kind == "sticks" else 2},
        "marker": {"color": series.colour, "size": 48 if series.kind == "nodes" else size},
        "hovertemplate": "%{x:.7~g}, %{y:.4~g}",
    }
    if mirrored:
        trace |= {"y": signed_root(y).tolist(), "customdata": np.abs(y).tolist()}
        trace["hovertemplate"] = "%{x:.7~g}, %{customdata:.4~g}"
    return trace


def _cuts(part: Chart) -> dict[str, Any]:
    """Return unseen points along each cut of a tree, so that a click finds the nearest."""
    branches = np.asarray(part.series[0].x, float)
    across = np.linspace(np.nanmin(branches), np.nanmax(branches), _POINTS_ALONG_A_CUT).tolist()
    points = [(x, height, k) for height, k in part.cuts for x in across]
    return {
        "x": [x for x, _, _ in points],
        "y": [height for _, height, _ in points],
        "text": [f"Cut here for k = {k}" for _, _, k in points],
        "customdata": [f"k={k}" for _, _, k in points],
        "mode": "markers",
        "marker": {"color": _CLEAR},
        "hoverinfo": "text",
    }


def heatmap(part: Heatmap, graph_id: Any, *, titled: bool = False) -> html.Div:
    """Return a grid of shaded numbers, which scrolls rather than shrinks beyond reading."""
    box = html.Div(
        graph(graph_id, heatmap_figure(part), style=heatmap_size(part)), className="stage"
    )
    return html.Div([html.H3(part.title), box] if titled else [box], className="heatmap")


def _shortened(name: str) -> str:
    """Keep both ends of a long name. Pointing at a cell gives all of it."""
    half = _LONGEST_ROW_NAME // 2
    return name if len(name) <= _LONGEST_ROW_NAME else f"{name[: half - 1]}…{name[-half:]}"


def heatmap_size(part: Heatmap) -> dict[str, float]:
    """Return the least size at which every name and number can be read."""
    names = _LETTER_PX * max(map(len, map(_shortened, part.rows)), default=0)
    return {
        "minHeight": _HEADINGS_PX + _ROW_PX * len(part.rows),
        "minWidth": names + _COLUMN_PX * len(part.columns),
    }


def heatmap_figure(part: Heatmap) -> PlotlyFigure:
    """Return the grid as one trace. A cell's ``customdata`` is its link."""
    rows = [escape(name, quote=False) for name in part.rows]
    headings = [escape(name, quote=False) for name in part.headings()]
    short_rows = [escape(_shortened(name), quote=False) for name in part.rows]
    stops = RAMPS["blue"]
    trace = {
        "type": "heatmap",
        "z": np.nan_to_num(part.shade).clip(0, 1).round(3).tolist(),
        "text": [
            [
                _cell_text(number(value, part.digits), shade)
                for value, shade in zip(*row, strict=True)
            ]
            for row in zip(part.values, part.shade, strict=True)
        ],
        "hovertext": [[f"{row} and {heading}" for heading in headings] for row in rows],
        "customdata": [[urlencode(link or {}) for link in row] for row in part.links],
        "texttemplate": "%{text}",
        "textfont": {"size": 11, "color": "black"},
        "hovertemplate": "%{hovertext}<extra></extra>",
        "colorscale": [[at / (len(stops) - 1), colour] for at, colour in enumerate(stops)],
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
        "xgap": 1,
        "ygap": 1,
    }
    axis = {"tickmode": "array", "automargin": True, "fixedrange": True, "ticks": ""}
    axis |= {"showgrid": False, "zeroline": False, "tickfont": {"size": 11}}
    columns = [escape(name, quote=False) for name in part.columns]
    layout = _LAYOUT | {
        "margin": {"l": 4, "r": 2, "t": 34 if part.groups else 20, "b": 2},
        "xaxis": axis | {"side": "top", "tickvals": list(range(len(columns))), "ticktext": columns},
        "yaxis": axis
        | {"autorange": "reversed", "tickvals": list(range(len(rows))), "ticktext": short_rows},
        "annotations": _group_headings(part),
    }
    if part.groups:
        layout["xaxis"] |= {"tickangle": 0, "tickfont": {"size": 10}}  # type: ignore[operator]
    return {"data": [trace], "layout": layout}


def _cell_text(text: str, shade: float) -> str:
    return f'<span style="color:white">{text}</span>' if shade > _DARK else text


def _group_headings(part: Heatmap) -> list[dict[str, Any]]:
    headings, start = [], 0
    for group, members in groupby(part.groups):
        count = len(list(members))
        place = {"x": start + (count - 1) / 2, "y": 1, "yref": "paper", "yanchor": "bottom"}
        headings.append(place | {"yshift": 14, "text": f"<b>{group}</b>", "showarrow": False})
        start += count
    return headings


def register(app: Dash) -> None:
    """Make clicks on linked graphs change the address."""
    app.clientside_callback(
        ClientsideFunction("address", "followPoint"),
        Input({"type": "linked-graph", "name": MATCH, "x_sets": MATCH}, "clickData"),
        prevent_initial_call=True,
    )
