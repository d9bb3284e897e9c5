"""What lies under and over a map: the stain, outlines of regions, and section names."""

import math

import numpy as np

from imsdash.analysis import shapes
from imsdash.core.arrays import F64
from imsdash.core.grid import Grid
from imsdash.core.section import Pixels, Section
from imsdash.core.study import Study
from imsdash.figures.groups import Kind, find_group
from imsdash.figures.parts import Map
from imsdash.figures.view import View
from imsdash.io.regions import to_geojson
from imsdash.services.regions import slide_to_section


def pixel_aspect(section: Section) -> float:
    """Return how many times as high as wide a pixel is."""
    size = section.pixel_size_um
    return size[1] / size[0] if size else 1.0


def stain_share(view: View, part: Map) -> float:
    """Return how much of the stain shows through a map, from 0 to 1."""
    if view.slide is None:
        return 0
    return view.display.stain / 100 if part.stain is None else part.stain


def outlines(view: View, pixels: Pixels) -> list[F64]:
    """Return the rings around some pixels, each as rows of (x, y) in the picture."""

    def trace() -> list[F64]:
        polygons = shapes.outlines(pixels.mask, view.section.grid)
        return [ring for polygon in polygons for ring in polygon]

    return view.analysis.cache.cached_in_memory(f"rings {view.section.digest} {pixels}", trace)


def region_outlines(view: View) -> list[F64]:
    """Return the rings around all regions while they are worked on, or around a selected one."""
    display = view.display
    if display.page != "explore":
        return []
    if display.tab == "selection" and not display.selected.startswith(Kind.CLUSTER):
        group = find_group(view, display.selected)
        return outlines(view, group.pixels) if group else []
    if display.tab != "regions":
        return []
    return [ring for region in view.regions.values() for ring in outlines(view, region.pixels)]


def panel_names(section: Section) -> list[tuple[float, float, str]]:
    """Return where to write the name of each section of a study, or of each slice."""
    grid = section.grid
    if isinstance(section, Study):
        panel, names = section.member_of, [member.title for member in section.members]
    elif section.z is not None:
        panel, names = grid.panel, [f"z = {z:g}" for z in np.unique(section.z)]
    else:
        return []
    left, top = np.full(len(names), grid.width), np.full(len(names), grid.height)
    np.minimum.at(left, panel, grid.column)
    np.minimum.at(top, panel, grid.row)
    return list(zip(left.tolist(), top.tolist(), names, strict=True))


def scale_bar(grid: Grid, pixel_um: float | None) -> tuple[float, str]:
    """Return a round length in pixels, about a fifth of the picture's width, and its label."""
    rough = grid.width / 5 * (pixel_um or 1)
    power = 10.0 ** math.floor(math.log10(rough))
    length = max(step * power for step in (1, 2, 5) if step * power <= rough * 1.0001)
    if not pixel_um:
        return length, f"{length:g} px"
    return length / pixel_um, f"{length / 1000:g} mm" if length >= 1000 else f"{length:g} µm"


def geojson(view: View) -> str:
    """Return clusters and regions in pixels of the slide or, with no stain, of the picture."""
    to_slide, section = np.linalg.inv(slide_to_section(view.annotations.slide)), view.section
    areas = [(cluster.name, cluster.colour, view.pixels_of(cluster)) for cluster in view.clusters]
    areas += [(region.name, "#14181f", region.pixels) for region in view.regions.values()]
    return to_geojson(
        (
            Section.titled(name, synthetic=section.synthetic),
            colour,
            [
                [shapes.moved(ring, to_slide) for ring in polygon]
                for polygon in shapes.outlines(pixels.mask, section.grid)
            ],
        )
        for name, colour, pixels in areas
    )
