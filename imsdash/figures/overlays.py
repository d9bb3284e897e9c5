"""What lies under and over a map: the stain, outlines of regions, and section names."""

import math

import numpy as np
from PIL import Image

from imsdash.analysis import shapes
from imsdash.core.grid import Grid
from imsdash.core.section import Section
from imsdash.core.study import Study
from imsdash.figures.view import View
from imsdash.io.regions import to_geojson
from imsdash.services.annotations import slide_to_section

_STAIN_SIDE = 2400


def stain_under(view: View) -> Image.Image:
    """Return the stain in the frame of the section's picture, at a finer resolution."""
    image, grid = view.notes.stain_image(), view.section.grid
    assert view.notes.stain is not None
    to_stain = np.linalg.inv(view.notes.stain["matrix"])
    native = math.sqrt(abs(np.linalg.det(to_stain)))
    zoom = min(max(native, 1), _STAIN_SIDE / max(grid.width, grid.height))
    size = (round(grid.width * zoom), round(grid.height * zoom))
    frame = np.array([[grid.width / size[0], 0, -0.5], [0, grid.height / size[1], -0.5], [0, 0, 1]])
    return image.transform(
        size,
        Image.Transform.AFFINE,
        (to_stain @ frame)[:2].ravel().tolist(),
        Image.Resampling.BILINEAR,
        fillcolor="white",
    )


def region_outlines(view: View) -> list[np.ndarray]:
    """Return the rings around all regions, while the Regions table is open."""
    if view.display.tab != "regions" or view.display.page != "explore":
        return []
    return [
        ring
        for region in view.regions.values()
        for polygon in shapes.outlines(region.pixels.mask, view.section.grid)
        for ring in polygon
    ]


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
    stain = view.annotations.stain if view.annotations else None
    to_slide, section = np.linalg.inv(slide_to_section(stain)), view.section
    areas = [(each.name, each.colour, view.pixels_of(each)) for each in view.tissues]
    areas += [(each.name, "#14181f", each.pixels) for each in view.regions.values()]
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
