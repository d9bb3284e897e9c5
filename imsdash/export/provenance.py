"""How a result was made, in the words of a paper's methods section."""

from contextlib import suppress

import numpy as np

from imsdash.core.errors import ImsdashError, counted
from imsdash.core.options import as_text
from imsdash.core.recipe import ANGLES, METHODS, Recipe, distance_name
from imsdash.core.section import Pixels
from imsdash.core.study import is_sampled
from imsdash.figures.layers import model_name
from imsdash.figures.view import View
from imsdash.pipeline import cancer
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.clustering import Analysis

_DIVISORS = {
    "l1": "sum (total ion count)",
    "l2": "ℓ2 norm",
    "max": "maximum",
    "median": "median",
}


def methods_paragraph(view: View, version: str) -> str:
    """Describe the analysis as a paper would."""
    analysis, section = view.analysis, view.section
    found = analysis.segmentation()
    data = "Synthetic imaging" if section.synthetic else "Imaging"
    sentences = [
        f"{data} mass spectrometry data of {len(section):,} pixels were analysed with imsdash "
        f"{version}.",
        *section.notes,
        found.notes[0],
        *_left_out(view),
        *_normalisation(analysis),
        _transform(analysis),
        *_space(analysis),
        *_clustering(view),
        *found.notes[1:],
    ]
    if view.uses_mark_of_model:
        sentences.append("The cancer centroid is the one stored in the model.")
    elif view.cancer:
        sentences += _cancer_centroids(analysis, view.cancer)
    return " ".join(sentences)


def _cancer_centroids(analysis: Analysis, mark: Pixels) -> list[str]:
    """Say where each of the two distance maps is measured from."""
    sentences = []
    for distance in ("euclidean", "cosine"):
        with suppress(ImsdashError):  # the map is then missing too
            found = cancer.centroid(analysis.with_distance(distance), mark)
            clustering = "this clustering"
            if distance != analysis.recipe.distance:
                clustering = f"a further clustering by {distance_name(distance)} distance"
            sentences.append(cancer.describe(found, clustering))
    return sentences


def _left_out(view: View) -> list[str]:
    analysis, recipe, sentences = view.analysis, view.recipe, []
    if recipe.without_mz:
        sentences.append(f"Peaks at m/z {_listed(recipe.without_mz)} were left out.")
    used = view.pixel_count if is_sampled(view.section) else len(analysis.peaks().pixels)
    if recipe.within or recipe.leave_out:
        sentences.append(
            f"The analysis was confined to {counted(used, 'pixel')} chosen by the user."
        )
    elif empty := len(analysis.section) - used:
        sentences.append(f"{counted(empty, 'pixel')} without peaks took no part.")
    return sentences


def _normalisation(analysis: Analysis) -> list[str]:
    recipe = analysis.recipe
    kind = recipe.effective()["normalisation"]
    if kind == "none":
        return []
    if recipe.transform == "none" and recipe.distance in ANGLES:
        return [
            "No normalisation was applied, as it has no effect on the "
            f"{distance_name(recipe.distance)} distance between untransformed spectra."
        ]
    if isinstance(analysis, Applied):
        level = "relative to the data that the model was made from"
    else:
        level = "with the factors scaled to a geometric mean of 1"
    if kind == "pic":
        return [
            "Intensities were normalised by peak intensity correction on the calibrants at m/z "
            f"{_listed(recipe.calibrants)}, {level}."
        ]
    return [f"Each pixel was normalised by the {_DIVISORS[kind]} of its peak list, {level}."]


def _transform(analysis: Analysis) -> str:
    if analysis.recipe.transform == "none":
        return "No transform was applied."
    if analysis.recipe.transform == "binary":
        return "Peaks were reduced to present or absent."
    gain = analysis.log_gain()
    if gain == 1:
        return "Intensities were transformed by log(1 + x)."
    if isinstance(analysis, Applied):
        reason = "as in the model"
    else:
        reason = "the factor that brings the median measured peak to 100"
    return (
        f"Intensities were multiplied by {gain:.4g}, {reason}, and then transformed by log(1 + x)."
    )


def _space(analysis: Analysis) -> list[str]:
    """Describe the steps from transformed spectra to the points that were clustered."""
    recipe, sentences = analysis.recipe, []
    if recipe.distance == "cosine":
        sentences.append("Each spectrum was scaled to unit length.")
    elif recipe.distance == "pearson":
        sentences.append("Each spectrum was centred on its own mean and scaled to unit length.")
    if recipe.pca or recipe.smooth:
        # A small section has fewer components than were asked for.
        components = counted(analysis.space().rows.width, "principal component")
        if isinstance(analysis, Applied):
            components = f"the model's {components}"
        elif recipe.smooth:
            components = f"{components} of the spatially smoothed data"
        sentences.append(f"The spectra were reduced to their scores on {components}.")
    if recipe.smooth:
        weights = "edge-preserving" if recipe.smoothing == "adaptive" else "Gaussian"
        sentences.append(
            f"Each pixel's scores were averaged with those of its neighbours ({weights} weights, "
            f"radius {recipe.smooth})."
        )
    return sentences


def _distance(recipe: Recipe) -> str:
    """Name the distance that the method works with, which is not always the one chosen."""
    name = f"{distance_name(recipe.distance)} distance"
    if recipe.distance == "minkowski":
        return f"{name} with p = {as_text(recipe.p)}"
    if recipe.distance not in ANGLES:
        return name
    is_ward = recipe.method == "hierarchical" and recipe.linkage == "ward"
    if recipe.pca or recipe.smooth:
        # Between unit-length spectra, 1 − cos is half the squared Euclidean distance. The methods
        # that take distances as they come keep that square.
        squared = not METHODS[recipe.method].needs_means and not is_ward
        euclidean = "squared Euclidean" if squared else "Euclidean"
        return f"{euclidean} distance between the scores, which stands in for {name}"
    if is_ward or recipe.method == "pc-signs":
        return f"Euclidean distance between the unit-length spectra, which stands in for {name}"
    return name


def _clustering(view: View) -> list[str]:
    analysis, recipe = view.analysis, view.recipe
    if isinstance(analysis, Applied):
        return [
            f"Each pixel was given the nearest class of {model_name(view)} ({_distance(recipe)}), "
            "or none if it lay beyond that class or most of its peaks were new to the model."
        ]
    method = METHODS[recipe.method]
    details = [f"method: {method.label}"]
    for name in method.settings:
        if (value := getattr(recipe, name)) is not None:
            details.append(f"{Recipe.options()[name].label.lower()} {as_text(value)}")
    if not recipe.method.startswith("bicluster"):  # these compare no pixel with another
        details.append(_distance(recipe))
    details.append(f"seed {recipe.seed}")

    # Some methods find fewer than k clusters, and a split that matches no cluster does nothing.
    unsplit = np.count_nonzero(analysis.using(recipe.but(split=())).segmentation().sizes)
    final = np.count_nonzero(analysis.segmentation().sizes)
    clusters = counted(unsplit, "cluster")
    if unsplit < recipe.k:
        clusters += f", of {recipe.k} asked for"
    sentences = [f"Pixels were grouped into {clusters} ({'; '.join(details)})."]
    if final > unsplit:
        sentences.append(f"Splitting chosen clusters in two by k-means then gave {final} clusters.")
    return sentences


def _listed(mz: tuple[float, ...]) -> str:
    return ", ".join(map(as_text, mz))
