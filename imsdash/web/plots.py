"""Maps and charts as plotly figures. assets/plots.mjs draws them, and reads ``meta``."""

import base64
import html
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

import numpy as np
import xxhash

from imsdash.core.pictures import png
from imsdash.figures import overlays
from imsdash.figures.parts import Chart, Map, signed_root
from imsdash.figures.view import View

Plot = dict[str, Any]
_INK, _RULE, _FAINT = "#14181f", "#8a94a1", "#eef1f5"
_CLEAR = {"paper_bgcolor": "rgba(0,0,0,0)", "plot_bgcolor": "rgba(0,0,0,0)", "showlegend": False}


def picture(part: Map, view: View) -> str:
    """Return a map as a palette PNG in an address."""
    data = png(view.section.grid, *part.indexed())
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"


def stain_address(view: View, *, aligned: bool = True) -> str:
    """Return where the stain is served. The address changes whenever the image does."""
    stain = view.notes.stain or {}
    version = xxhash.xxh3_64_hexdigest(
        f"{stain.get('image')} {aligned and stain.get('matrix')}".encode()
    )
    query = {
        "section": view.notes.section_id,
        "revision": view.display.revision or "",
        "v": version,
    }
    return f"{'stain-aligned' if aligned else 'stain'}.jpg?{urlencode(query)}"


def image_plot(
    layers: Sequence[tuple[str, float]], box: Sequence[float], aspect: float = 1, **meta: Any
) -> Plot:
    """Lay images, each with an opacity, over each other in ``box``: left, right, top, bottom."""
    left, right, top, bottom = box
    place = {"xref": "x", "yref": "y", "x": left, "y": top, "sizing": "stretch", "layer": "below"}
    place |= {"sizex": right - left, "sizey": bottom - top}
    layout = _CLEAR | {
        "margin": dict.fromkeys("lrtb", 0),
        "xaxis": {"visible": False, "range": [left, right]},
        "yaxis": {
            "visible": False,
            "range": [bottom, top],
            "scaleanchor": "x",
            "scaleratio": aspect,
        },
        "images": [  # of images at exactly one place, plotly draws only the first
            place | {"source": source, "opacity": opacity, "x": left + at * 1e-6}
            for at, (source, opacity) in enumerate(layers)
        ],
        "dragmode": "pan",
        "hoveranywhere": True,
        "clickanywhere": True,
        "newshape": {"line": {"color": _INK, "width": 2}, "fillcolor": "rgba(255,255,255,0.35)"},
    }
    return {"data": [], "layout": layout, "meta": {"box": list(box), **meta}}


def map_plot(part: Map, view: View, stain: float | None = None) -> Plot:
    """Return a map, over any stain and under any outlines."""
    grid, size = view.section.grid, view.section.pixel_size_um
    stain = view.display.stain / 100 if stain is None else stain
    layers = [(picture(part, view), 1.0)]
    if stain and view.notes.stain:
        layers = [(stain_address(view), 1.0), (layers[0][0], 1 - stain)]
    box = (-0.5, grid.width - 0.5, -0.5, grid.height - 0.5)
    aspect = size[1] / size[0] if size else 1
    plot = image_plot(layers, box, aspect, shared=True, um=size and size[0], click=part.click)
    if rings := overlays.region_outlines(view):
        x, y = np.vstack([np.vstack([ring, (np.nan, np.nan)]) for ring in rings]).round(1).T
        outline = {"x": x.tolist(), "y": y.tolist(), "mode": "lines", "hoverinfo": "skip"}
        for colour, width in (("white", 3.5), (_INK, 1.5)):
            plot["data"].append(outline | {"line": {"color": colour, "width": width}})
    label = {"showarrow": False, "xanchor": "left", "yanchor": "top", "bgcolor": "#ffffffcc"}
    plot["layout"]["annotations"] = [
        label | {"x": x - 0.5, "y": y - 0.5, "text": html.escape(name, quote=False)}
        for x, y, name in overlays.panel_names(view.section)
    ]
    if view.display.draw and view.display.page == "explore" and not view.display.dialog:
        plot["layout"]["dragmode"], plot["meta"]["click"] = "drawclosedpath", ""
    return plot


def with_landmarks(plot: Plot, points: Sequence[Sequence[float]]) -> Plot:
    """Add numbered dots."""
    dots = {
        "x": [each[0] for each in points],
        "y": [each[1] for each in points],
        "text": list(range(1, len(points) + 1)),
        "mode": "markers+text",
        "marker": {"size": 18, "color": _INK, "line": {"color": "white", "width": 1.5}},
        "textfont": {"color": "white"},
        "hoverinfo": "skip",
    }
    return plot | {"data": [*plot["data"], dots]}


def chart_plot(part: Chart) -> Plot:
    """Return a chart. Names go through an escape, since plotly reads them as markup."""
    modes, traces = {"line": "lines+markers", "points": "markers", "nodes": "markers"}, []
    for each in part.series:
        x, y = (np.asarray(values, float) for values in each.path())
        size = 48 if each.kind == "nodes" else 4 if len(x) > 100 else 9
        traces.append({
            "x": x.tolist(),
            "y": (signed_root(y) if part.mirrored else y).tolist(),
            "customdata": np.abs(y).tolist() if part.mirrored else None,
            "name": html.escape(each.name, quote=False),
            "mode": modes.get(each.kind, "lines"),
            "line": {"color": each.colour, "width": 1.2 if each.kind == "sticks" else 2},
            "marker": {"color": each.colour, "size": size},
            "hovertemplate": f"%{{x:.7~g}}, %{{{'customdata' if part.mirrored else 'y'}:.4~g}}",
        })  # fmt: skip
    axis = {"gridcolor": _FAINT, "zerolinecolor": _RULE, "automargin": True}
    across = axis | {"title": {"text": part.x_label, "standoff": 4}, "visible": bool(part.x_label)}
    up = axis | {
        "title": {"text": part.y_label, "standoff": 4},
        "showticklabels": not part.mirrored,
    }
    grid = any(each.kind == "nodes" for each in part.series)
    rule = {"type": "line", "layer": "below", "line": {"color": _RULE, "dash": "dash", "width": 1}}
    rules = [
        rule
        | {f"{own}0": at, f"{own}1": at, f"{other}ref": "paper", f"{other}0": 0, f"{other}1": 1}
        for own, other, at in (("x", "y", part.mark_x), ("y", "x", part.mark_y))
        if at is not None
    ]
    layout = _CLEAR | {
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "font": {"color": _INK},
        "xaxis": across | ({"dtick": 1} if part.click == "k" or grid else {}),
        "yaxis": up | ({"dtick": 1} if grid else {}),
        "shapes": rules,
        "clickanywhere": part.click == "cut",
        "hoverlabel": {"namelength": 40},
    }
    return {"data": traces, "layout": layout, "meta": {"click": part.click, "cuts": part.cuts}}
