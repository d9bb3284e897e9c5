"""The map component, which serves every page. assets/maps.js links the maps of one section.

One unit of a map is the width of a pixel. Leaflet counts upwards, so rows are negative.
"""

import base64
import html as markup
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlencode

import dash_leaflet as dl
import xxhash
from dash import Output, html

from imsdash.core.arrays import F64
from imsdash.core.pictures import RAMPS, png
from imsdash.core.section import Section
from imsdash.figures import overlays
from imsdash.figures.parts import Map, number
from imsdash.figures.stain_images import TILE_SIDE
from imsdash.figures.view import View
from imsdash.services.datasets import Dataset

_NO_PICTURE = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg'/%3E"
_INK = "#14181f"
_LEAST_ZOOM, _MOST_ZOOM = -12, 12


@dataclass(frozen=True)
class MapContent:
    """Everything on a map that can change."""

    picture: str = _NO_PICTURE
    bounds: Sequence[Sequence[float]] = ((-1, 0), (0, 1))
    opacity: float = 1
    extras: Sequence[Any] = ()
    """The stain, outlines and markers."""
    geometry: Mapping[str, Any] = field(default_factory=dict)
    """What the script needs: the size, the scale, and the group of maps that move together."""
    caption: str = ""
    legend: Sequence[Any] = ()
    scale: Mapping[str, str] = field(default_factory=dict)
    """The colour ramp and the texts at its ends, as variables for the style sheet."""


def map_id(name: str, click: str = "") -> dict[str, str]:
    """Return the id of a map. ``click`` says which callback gets its clicks."""
    return {"type": "map", "click": click, "name": name}


def map_component(
    name: str, heading: Any, content: MapContent, click: str = "", readout: str = ""
) -> html.Div:
    """Return a map with its heading, caption and key. ``readout`` is the route for its values."""
    picture = dl.ImageOverlay(
        id=f"{name}-picture",
        url=content.picture,
        bounds=content.bounds,
        opacity=content.opacity,
        className="picture",
        alt="",
        zIndex=0,
        disableDefaultEventHandlers=True,
    )
    leaflet = dl.MapContainer(
        [picture, dl.LayerGroup(content.extras, id=f"{name}-extras")],
        id=map_id(name, click),
        crs="Simple",
        minZoom=_LEAST_ZOOM,
        maxZoom=_MOST_ZOOM,
        zoomSnap=0,
        wheelPxPerZoomLevel=100,
        zoomAnimation=False,
        fadeAnimation=False,
        inertia=False,
        doubleClickZoom=False,
        attributionControl=False,
        trackResize=False,
        trackViewport=False,
    )
    data: dict[str, Any] = {"data-geometry": json.dumps(content.geometry), "data-readout": readout}
    return html.Div(
        [
            heading,
            html.P(content.caption, id=f"{name}-caption", className="note caption"),
            html.Div(leaflet, id=f"{name}-stage", className="stage", **data),
            html.Div(content.legend, id=f"{name}-key", className="key", style=content.scale),
        ],
        className=f"map {name}",
    )


def map_props(name: str, content: MapContent) -> dict[Output, Any]:
    """Return the outputs that change a map in place, with their values."""
    return {
        Output(f"{name}-picture", "url"): content.picture,
        Output(f"{name}-picture", "bounds"): content.bounds,
        Output(f"{name}-picture", "opacity"): content.opacity,
        Output(f"{name}-extras", "children"): content.extras,
        Output(f"{name}-stage", "data-geometry"): json.dumps(content.geometry),
        Output(f"{name}-caption", "children"): content.caption,
        Output(f"{name}-key", "children"): content.legend,
        Output(f"{name}-key", "style"): content.scale,
    }


def picture_address(part: Map, view: View) -> str:
    """Return a map as a palette PNG in an address."""
    if part.values is None:
        return _NO_PICTURE
    data = png(view.section.grid, *part.indexed())
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"


def map_content(part: Map, view: View, markers: Sequence[Any] = ()) -> MapContent:
    """Return a map of the section, over any stain and under any outlines."""
    section, stain = view.section, overlays.stain_share(view, part)
    aspect, size = overlays.pixel_aspect(section), section.pixel_size_um
    width, height = section.grid.width, section.grid.height * aspect
    bounds: list[list[float]] = [[-height, 0], [0, width]]
    extras = [stain_tiles(view.dataset, bounds)] if stain and view.dataset else []
    extras += [*_outlines(overlays.region_outlines(view), aspect), *_panel_names(section), *markers]
    geometry = {
        "width": width,
        "height": height,
        "aspect": aspect,
        "um": size and size[0],
        "group": view.dataset and view.dataset.id,
    }
    picture = picture_address(part, view)
    content = MapContent(picture, bounds, 1 - stain, extras, geometry, part.detail)
    if part.values is None or part.is_picture or not part.legend:
        return content
    if part.colours:
        return replace(content, legend=legend(part.names, part.colours))
    return replace(content, scale=_scale(part))


def stain_tiles(dataset: Dataset, bounds: Any, *, aligned: bool = True) -> dl.TileLayer:
    """Return the stain as tiles. Their address changes whenever their content does."""
    slide = dataset.required_slide()
    version = f"{slide.image} {aligned and (slide.matrix, dataset.section.pixel_size_um)}"
    query = {"section": dataset.id, "v": xxhash.xxh3_64_hexdigest(version.encode())}
    if dataset.saved:
        query["saved"] = dataset.saved.id
    if not aligned:
        query["unaligned"] = "yes"
    return dl.TileLayer(
        id=f"stain-{query['v']}",
        url=f"stain/{{z}}/{{x}}/{{y}}.jpg?{urlencode(query)}",
        bounds=bounds,
        tileSize=TILE_SIDE,
        minZoom=_LEAST_ZOOM,
        maxZoom=_MOST_ZOOM,
        noWrap=True,
        disableDefaultEventHandlers=True,
    )


def place_of(x: float, y: float, aspect: float) -> list[float]:
    """Return where a point of the picture lies on the map. Pixel centres are whole numbers."""
    return [-(y + 0.5) * aspect, x + 0.5]


def clicked_point(click: Mapping[str, Any], aspect: float) -> tuple[float, float]:
    """Undo :func:`place_of` for a map's ``clickData``."""
    return click["latlng"]["lng"] - 0.5, -click["latlng"]["lat"] / aspect - 0.5


def clicked_pixel(click: Mapping[str, Any], section: Section) -> int | None:
    """Return the index of the pixel that was clicked, if one was measured there."""
    x, y = clicked_point(click, overlays.pixel_aspect(section))
    return section.grid.pixel_at(math.floor(x + 0.5), math.floor(y + 0.5))


def marker(place: Sequence[float], text: str = "", kind: str = "dot") -> dl.DivMarker:
    """Return a dot or a label. Leaflet reads its text as markup, so that is escaped."""
    icon = {"html": f"<span>{markup.escape(text)}</span>", "className": kind, "iconSize": [0, 0]}
    name = xxhash.xxh3_64_hexdigest(f"{place} {text}".encode())
    return dl.DivMarker(
        id=f"marker-{name}", position=place, iconOptions=icon, interactive=False, keyboard=False
    )


def pixel_marker(section: Section, pixel: int) -> dl.DivMarker:
    """Return a ring around one pixel."""
    x, y = int(section.grid.column[pixel]), int(section.grid.row[pixel])
    return marker(place_of(x, y, overlays.pixel_aspect(section)), kind="ring")


def _outlines(rings: Sequence[F64], aspect: float) -> list[dl.Polyline]:
    if not rings:
        return []
    lines = [((ring[:, ::-1] + 0.5) * (-aspect, 1)).round(2).tolist() for ring in rings]
    return [
        dl.Polyline(positions=lines, color=colour, weight=weight, interactive=False)
        for colour, weight in (("white", 3.5), (_INK, 1.5))
    ]


def _panel_names(section: Section) -> list[dl.DivMarker]:
    aspect = overlays.pixel_aspect(section)
    return [
        marker(place_of(x - 0.5, y - 0.5, aspect), name, "panel-name")
        for x, y, name in overlays.panel_names(section)
    ]


def legend(names: Sequence[str], colours: Sequence[str]) -> list[html.Span]:
    """Return names, each after a patch of its colour."""
    return [
        html.Span(name, className="patch", style={"--colour": colour})
        for name, colour in zip(names, colours, strict=True)
    ]


def _scale(part: Map) -> dict[str, str]:
    low, high = map(number, part.range)
    return {
        "--ramp": f"linear-gradient(to right, {', '.join(RAMPS[part.ramp])})",
        "--low": json.dumps(f"{part.ends[0]} {low}", ensure_ascii=False),
        "--high": json.dumps(f"{high} {part.ends[1]}", ensure_ascii=False),
    }
