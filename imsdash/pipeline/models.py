"""Make a model from a result or from named regions, and measure how it does on other sections."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from imsdash.analysis.binning import Bins
from imsdash.analysis.matrix import pixels_by_column
from imsdash.analysis.pca import Components
from imsdash.core.arrays import F64, U8
from imsdash.core.errors import ImsdashError
from imsdash.core.model import Head, Model
from imsdash.core.palette import tissue_colour
from imsdash.core.recipe import MOST_CLUSTERS, Recipe
from imsdash.core.section import Pixels, Region, Section
from imsdash.core.study import Study, join_within_memory
from imsdash.io import model_file
from imsdash.io.files import atomic, naming
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.cancer import centroid_among
from imsdash.pipeline.clustering import Analysis, Segmentation

_LIST_PPM = 100  # how far another file's list of peaks may differ from the one trained on
# In many dimensions another tissue lies only a little farther out than a class's own rim, so a
# wider margin than this share of the class lets unseen tissue pass.
_KNOWN = 0.995


def fit(
    analysis: Analysis,
    *,
    names: Sequence[str] = (),
    colours: Sequence[str] = (),
    cancer: Pixels | None = None,
    labels: U8 | None = None,
) -> Model:
    """Make a model of the analysis's clusters, or of the classes given as ``labels``."""
    recipe, (rows, bins, _) = analysis.recipe, analysis.binned()
    heads = {}
    for distance in dict.fromkeys((recipe.distance, "euclidean", "cosine")):
        own = analysis.with_distance(distance)
        heads[distance] = _head(
            own, own.segmentation().labels if labels is None else labels, cancer
        )
    low, high = bins.low, bins.high
    left_out = np.reshape(analysis.left_out_ranges(), (-1, 2))
    if bins.unit == "shared":
        low, high = _with_room(analysis.all_bins(), bins.mz)
        exact = left_out[:, 0] == left_out[:, 1]
        left_out[exact] = np.transpose(_with_room(analysis.all_bins(), left_out[exact, 0]))
    section, numbers = analysis.section, range(1, len(heads[recipe.distance].reach) + 1)
    return Model(
        recipe=recipe.but(within=(), leave_out=(), split=()),
        bin_low=low,
        bin_high=high,
        bin_mz=bins.mz,
        bin_unit=bins.unit,
        bin_width=bins.width,
        common_mz=np.empty(0) if recipe.sets_bins else analysis.recalibration().common_mz,
        left_out=left_out,
        prevalence=pixels_by_column(rows) / rows.size,
        reference=analysis.factors().reference,
        log_gain=analysis.log_gain(),
        heads=heads,
        names=tuple(names) or tuple(f"Cluster {number}" for number in numbers),
        colours=tuple(colours) or tuple(map(tissue_colour, numbers)),
        trained_on=tuple(member.title for member in section.members)
        if isinstance(section, Study)
        else (section.title,),
        synthetic=section.synthetic,
    )


def _with_room(shared: Bins, mz: F64) -> tuple[F64, F64]:
    """Return the ends of the ranges in which other files' peaks count as some of a shared list."""
    middles = np.r_[0, (shared.mz[1:] + shared.mz[:-1]) / 2, np.inf]
    at = np.searchsorted(shared.mz, mz)
    low = np.maximum(middles[at], mz * (1 - _LIST_PPM * 1e-6))
    return low, np.minimum(middles[at + 1], mz * (1 + _LIST_PPM * 1e-6))


def _head(analysis: Analysis, labels: U8, mark: Pixels | None) -> Head:
    space, groups, count = analysis.space(), analysis.groups(labels), int(labels.max())
    centroids = space.centroids(groups, count)
    distances = space.distances(centroids)
    reach = np.zeros(count)
    for group in np.unique(groups[groups >= 0]):
        own = distances[groups == group, group]
        reach[group] = np.quantile(own, _KNOWN, method="higher") + 1e-3 * distances.mean()
    components = space.components or Components(np.empty(0), np.empty((0, 0)), np.empty(0))
    marked_class, cancer_centroid = 0, centroids[:0]
    if mark is not None:
        found = centroid_among(analysis, labels, centroids, mark)
        marked_class, cancer_centroid = found.cluster, found.point
    return Head(
        centroids, reach, marked_class, cancer_centroid, components.mean, components.loadings
    )


def region_labels(regions: Sequence[Region], names: Sequence[str], count: int) -> U8:
    """Number pixels by their region's place in ``names``; 0 if in none, or in two that differ."""
    inside = np.zeros((len(names), count), bool)
    for region in regions:
        inside[names.index(region.name)] |= region.pixels.mask
    return np.where(inside.sum(axis=0) == 1, inside.argmax(axis=0) + 1, 0).astype(np.uint8)


def train(
    sections: Sequence[Section], recipe: Recipe | None = None, *, cancer: str | None = None
) -> Model:
    """Make a model whose classes are the sections' named regions.

    ``cancer`` names the class that the distance maps refer to.
    """
    whole = sections[0]
    if len(sections) > 1:
        pixels, peaks = sum(map(len, sections)), sum(len(section.mz) for section in sections)
        whole = join_within_memory(sections.__getitem__, len(sections), pixels, peaks)
    analysis = Analysis(whole, recipe or Recipe())
    used = Pixels(analysis.placed(np.ones(len(analysis.pixels()), bool), 0))
    regions = [Region(each.name, Pixels(each.pixels.mask & used.mask)) for each in whole.regions]
    names = list(dict.fromkeys(region.name for region in regions))
    if not 2 <= len(names) <= MOST_CLUSTERS:
        raise ImsdashError(
            f"Training needs regions with 2 to {MOST_CLUSTERS} different names, not {len(names)}."
        )
    labels = region_labels(regions, names, len(whole))
    if not (sizes := np.bincount(labels, minlength=len(names) + 1)[1:]).all():
        raise ImsdashError(
            f"The region {names[sizes.argmin()]!r} has no pixels with peaks of its own."
        )
    if cancer is not None and cancer not in names:
        raise ImsdashError(f"No region is named {cancer!r}. There are: {', '.join(names)}.")
    marked = None if cancer is None else Pixels(labels == names.index(cancer) + 1)
    return fit(analysis, names=names, labels=labels, cancer=marked)


def held_out_accuracy(
    sections: Sequence[Section], recipe: Recipe | None = None
) -> list[dict[str, Any]]:
    """Score each section's regions with a model trained on all the other sections.

    Neighbouring pixels are alike, so holding out anything less than a section would flatter.
    """
    scores = []
    for section in sections if len(sections) > 1 else ():
        score: dict[str, Any] = {
            "section": section.title,
            "accuracy": None,
            "unknown": None,
            "problem": "",
        }
        names = list(dict.fromkeys(region.name for region in section.regions))
        try:
            if not names:
                raise ImsdashError("It has no regions.")
            found = apply(
                train([other for other in sections if other is not section], recipe), section
            )
            truth = region_labels(section.regions, names, len(section)) * (
                section.spectra.counts > 0
            )
            right = np.array(["", *found.names])[found.labels] == np.array(["", *names])[truth]
            if truth.any():
                score |= {
                    "accuracy": float(right[truth > 0].mean()),
                    "unknown": float(found.extras["unknown"][truth > 0].mean()),
                }
        except ImsdashError as error:
            score["problem"] = str(error)
        scores.append(score)
    return scores


def accuracy_sentences(scores: Sequence[dict[str, Any]]) -> list[str]:
    """Put :func:`held_out_accuracy` into words."""
    return [
        f"{each['section']} could not be scored. {each['problem']}"
        if each["accuracy"] is None
        else (
            f"{each['section']}, left out of training: {each['accuracy']:.1%} of its annotated "
            f"pixels right, {each['unknown']:.1%} unknown."
        )
        for each in scores
    ] or ["No accuracy is given: measuring it takes a second annotated section."]


def apply(model: Model, section: Section) -> Segmentation:
    """Give each pixel the model's nearest class, or 0 and ``extras["unknown"]`` if none is near."""
    return Applied(section, model).segmentation()


def make_model(
    section: Section, recipe: Recipe | None = None, *, cancer: Pixels | None = None
) -> Model:
    """Cluster a section or a study, and keep the result as a model."""
    return fit(Analysis(section, recipe or Recipe()), cancer=cancer)


def save_model(model: Model, path: str | PathLike[str]) -> None:
    """Write a model file."""
    with naming(Path(path)), atomic(Path(path)) as draft:
        draft.write_bytes(model_file.to_bytes(model))


def load_model(path: str | PathLike[str]) -> Model:
    """Read a model file."""
    with naming(Path(path)):
        return model_file.load(Path(path))
