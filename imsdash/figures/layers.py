"""What a pane of the main screen can show. A new layer is one function and one entry here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from PIL import Image

from imsdash.analysis import peaks
from imsdash.core.arrays import F64, U8
from imsdash.core.errors import ImsdashError
from imsdash.core.pictures import usual_range
from imsdash.core.recipe import DISTANCES, Recipe, Stage, distance_name
from imsdash.core.section import Pixels
from imsdash.figures import markers
from imsdash.figures.display import PANES
from imsdash.figures.groups import pixels_name
from imsdash.figures.parts import Map
from imsdash.figures.view import View
from imsdash.pipeline import cancer, whole
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.clustering import Analysis

INVITATION = "Is one tissue cancer? Select it, then press Mark as cancer."
_PALETTE_SIZE = 255


@dataclass(frozen=True)
class Layer:
    """One entry of a pane's list."""

    label: str
    draw: Callable[[View], Map]


@dataclass(frozen=True)
class Reference:
    """The pixels that distances are measured to."""

    name: str
    pixels: Pixels | None
    """None for the cancer centroid that a model brings."""
    is_mark: bool = False


def distance_reference(view: View) -> Reference | None:
    """Return what the user chose to see distances to, or else the cancer mark."""
    chosen = view.display.distances_to
    if chosen and view.dataset and (pixels := view.dataset.referenced_pixels(chosen)):
        return Reference(pixels_name(view, chosen), pixels)
    if view.uses_mark_of_model:
        return Reference("cancer", None, is_mark=True)
    return Reference("cancer", view.cancer, is_mark=True) if view.cancer else None


def clusters(view: View) -> Map:
    """Return the current clusters."""
    detail = view.recipe.caption()
    if isinstance(view.analysis, Applied):
        detail = f"The classes of {model_name(view)}"
    return view.cluster_map("Clusters", detail=detail)


def model_name(view: View) -> str:
    """Return the name of the model that is applied."""
    if view.dataset and view.display.model:
        return f"the model {view.dataset.library.models.get(view.display.model).name}"
    return "a saved model"


def distances(view: View, distance: str) -> Map:
    """Each distance has its own clustering, in which the reference is sought again."""
    reference = distance_reference(view)
    title = _distance_title(reference, distance)
    if reference is None:
        return Map(title, None, INVITATION)
    try:
        analysis = view.analysis.with_distance(distance)
        point, detail = _centroid(analysis, reference)
        values = whole.distances(analysis, point)
    except ImsdashError as error:
        return Map(title, None, str(error))
    return Map(title, values, detail, ramp="near", ends=("alike", "unlike"))


def _distance_title(reference: Reference | None, distance: str) -> str:
    return f"Unlike {reference.name if reference else 'cancer'}, {distance_name(distance)}"


def _centroid(analysis: Analysis, reference: Reference) -> tuple[F64, str]:
    """Return the point that distances are measured from, and say where it comes from."""
    if reference.pixels is None:
        assert isinstance(analysis, Applied)
        if analysis.head.cancer:
            return analysis.head.cancer_centroid, "From the model's cancer class"
        return analysis.head.cancer_centroid, "From the mean of the model's cancer mark"
    centroid = cancer.centroid(analysis, reference.pixels)
    name = "your mark" if reference.is_mark else reference.name
    if centroid.cluster:
        return centroid.point, f"From the cluster that matches {name} ({centroid.percent})"
    return centroid.point, f"From the mean of {name}; no cluster matches"


def clearness(view: View) -> Map:
    """Return how sure each pixel's cluster is."""
    return Map(
        "How clear-cut?",
        view.analysis.clearness_map(),
        "Pale pixels lie midway between two clusters",
        ramp="blue",
        ends=("in doubt", "clear"),
    )


def stain(view: View) -> Map:
    """Return the stain alone."""
    nothing = np.zeros(len(view.section), np.uint8)
    return Map("Stain", nothing, "As it is aligned", colours=["#ffffff"], stain=1, is_picture=True)


def total_signal(view: View) -> Map:
    """Return the total ion count."""
    section = view.section

    def totals() -> F64:
        total = section.filled_in(peaks.summary(section.spectra, "l1"))
        return np.where(total > 0, total, np.nan)

    values = view.analysis.cache.cached_in_memory(f"total ion count {section.digest}", totals)
    return Map(
        "Total signal (TIC)", values, "The sum of each pixel's peaks", ends=("weak", "strong")
    )


def overview(view: View) -> Map:
    """Return the first three principal components as red, green and blue."""
    analysis = view.analysis.using(Recipe(**view.recipe.effective(Stage.PEAKS)))
    key = f"overview {view.section.digest} {analysis.recipe.texts()}"
    index, colours = analysis.cache.cached_in_memory(key, lambda: _as_colours(analysis))
    detail = "Like colours are like spectra; no clustering is involved"
    return Map("Colour overview", index, detail, colours=colours, is_picture=True)


def _as_colours(analysis: Analysis) -> tuple[U8, list[str]]:
    """Return each pixel's place, from 1, in a palette, and that palette."""
    scores = analysis.scores(3)
    channels = np.full((1, len(scores), 3), 128, np.uint8)
    for channel, values in enumerate(scores.T):
        channels[0, :, channel] = np.interp(values, usual_range(values), (20, 245))
    image = Image.fromarray(channels).quantize(_PALETTE_SIZE, Image.Quantize.FASTOCTREE)
    palette = np.array(image.getpalette(), np.uint8).reshape(-1, 3)[:_PALETTE_SIZE]
    index = analysis.section.filled_in(analysis.placed(np.asarray(image)[0] + np.uint8(1), 0))
    return index, [f"#{colour.tobytes().hex()}" for colour in palette]


def available_layers(view: View) -> dict[str, Layer]:
    """Return by key the layers that have something to show."""
    layers = {"clusters": Layer("Clusters", clusters)}
    if reference := distance_reference(view):
        for distance in DISTANCES:
            if distance in ("euclidean", "cosine", view.recipe.distance):
                draw = partial(distances, distance=distance)
                layers[distance] = Layer(_distance_title(reference, distance), draw)
    layers["clear"] = Layer("How clear-cut?", clearness)
    if view.slide:
        layers["stain"] = Layer("Stain", stain)
    return layers | {
        "signal": Layer("Total signal (TIC)", total_signal),
        "overview": Layer("Colour overview", overview),
        "ion": Layer("Ion image", _ion),
    }


def _ion(view: View) -> Map:
    image = markers.ion_map(view)
    return replace(image, detail=f"{image.title}. {image.detail}")


def pane_layers(view: View) -> dict[str, str]:
    """Return the key of each pane's layer. Until there is a reference, no pane shows distances."""
    available = available_layers(view)
    defaults = ("clusters", "euclidean", "cosine")
    if "cosine" not in available:
        defaults = ("clusters", "stain" if view.slide else "signal", "overview")
    chosen = {pane: getattr(view.display, pane) for pane in PANES}
    return {
        pane: chosen[pane] if chosen[pane] in available else default
        for pane, default in zip(PANES, defaults, strict=True)
    }


def pane_maps(view: View) -> list[Map]:
    """Return what the three panes show."""
    view.analysis.segmentation()  # if there are no clusters, that is not one pane's problem
    available, maps = available_layers(view), []
    for key in pane_layers(view).values():
        try:
            maps.append(available[key].draw(view))
        except ImsdashError as error:
            maps.append(Map(available[key].label, None, str(error)))
    return maps
