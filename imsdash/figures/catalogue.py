"""Every figure by name. One entry here gives it a panel, a readout and all the exports."""

from collections import deque
from collections.abc import Callable, Iterator

from imsdash.core.errors import ImsdashError
from imsdash.figures import (
    comparison,
    explore,
    markers,
    mass_error,
    method_details,
    quality,
    thesis,
    validation,
)
from imsdash.figures.parts import Figure, Map
from imsdash.figures.view import View

FIGURES: dict[str, Callable[[View], Figure | Iterator[Figure]]] = {
    "maps": explore.maps,
    "panes": explore.panes,
    "clusters": explore.clusters,
    "overlap": explore.overlap,
    "by-section": explore.by_section,
    "matrix": comparison.matrix,
    "pair": comparison.pair,
    "markers": markers.ranking,
    "ion-image": markers.ion_image,
    "spectra": markers.spectra,
    "marker-heatmap": markers.heatmap,
    "calibrants": quality.calibrant_table,
    "signal": quality.signal,
    "calibrant-maps": quality.calibrant_maps,
    "mass-error": mass_error.mass_error,
    "k": validation.criteria,
    "k-maps": validation.thumbnails,
    "goodness": validation.goodness,
    "steadiness": validation.steadiness,
    "method": method_details.method,
    "components": method_details.components,
    "scatter": method_details.scatter,
    "binary": thesis.against_binary,
    "signs": thesis.signs,
    "pcs": thesis.components_needed,
    "four-way": thesis.four_way,
}


def stages(name: str, view: View) -> Iterator[Figure]:
    """Yield a figure as it fills in."""
    if name not in FIGURES:
        raise ImsdashError("There is no such figure.")
    made = FIGURES[name](view)
    return iter([made]) if isinstance(made, Figure) else made


def finished(name: str, view: View) -> Figure:
    """Return a figure when it is complete."""
    if last := deque(stages(name, view), maxlen=1):
        return last[0]
    raise ImsdashError("There is nothing to show with these settings.")


def readout(name: str, at: int, view: View, pixel: int | None) -> list[str]:
    """Say what a figure's maps show at a pixel: all of them if they are few, else the one."""
    if pixel is None:
        return []
    figure, section = finished(name, view), view.section
    shown = figure.parts if len(figure.maps) <= 3 else figure.parts[at : at + 1]
    maps = [part for part in shown if isinstance(part, Map) and part.text_at(pixel)]
    place = f"x = {section.x[pixel]:.12g}, y = {section.y[pixel]:.12g}"
    lines = [f"{part.title}: {part.text_at(pixel)}" for part in maps if part.title != "Clusters"]
    return [place, view.cluster_map("Clusters").text_at(pixel), *dict.fromkeys(lines)]
