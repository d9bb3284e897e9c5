"""Make a model from a result or from named regions, and apply it to another section."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import xxhash

from imsdash.analysis import binning, compare
from imsdash.analysis.binning import Bins
from imsdash.analysis.normalise import Factors
from imsdash.analysis.pca import Components
from imsdash.analysis.rows import Rows
from imsdash.arrays import F64, U8
from imsdash.errors import ImsdashError
from imsdash.io import model_file
from imsdash.io.files import atomic, naming
from imsdash.io.labels import label_frame
from imsdash.io.sheets import safe
from imsdash.model import Head, Model
from imsdash.palette import tissue_colour
from imsdash.recipe import MOST_CLUSTERS, Recipe, Stage
from imsdash.section import Pixels, Region, Section
from imsdash.services.cache import Cache, Result
from imsdash.services.pipeline import Analysis, Binned, Segmentation
from imsdash.study import Study, join, stride_for

_LIST_PPM = 100  # how far another file's list of peaks may differ from the one trained on
_LEAST_IN_RANGE = 0.8
_LEAST_SHARED = 0.35
_COMMON = 0.05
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
    recipe, (rows, bins) = analysis.recipe, analysis.binned()
    heads = {}
    for distance in dict.fromkeys((recipe.distance, "euclidean", "cosine")):
        own = analysis.with_distance(distance)
        heads[distance] = _head(
            own, own.segmentation().labels if labels is None else labels, cancer
        )
    low, high = bins.low, bins.high
    if bins.unit == "shared":
        everything = analysis.all_bins().mz
        middles = np.r_[0, (everything[1:] + everything[:-1]) / 2, np.inf]
        at = np.searchsorted(everything, bins.mz)
        low = np.maximum(middles[at], bins.mz * (1 - _LIST_PPM * 1e-6))
        high = np.minimum(middles[at + 1], bins.mz * (1 + _LIST_PPM * 1e-6))
    section, numbers = analysis.section, range(1, len(heads[recipe.distance].reach) + 1)
    return Model(
        recipe=recipe.but(within=(), leave_out=(), split=()),
        bin_low=low,
        bin_high=high,
        bin_mz=bins.mz,
        bin_unit=bins.unit,
        bin_width=bins.width,
        prevalence=_prevalence(rows),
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


def _prevalence(rows: Rows) -> F64:
    return np.bincount(rows.indices, minlength=rows.width) / rows.size


def _head(analysis: Analysis, labels: U8, cancer: Pixels | None) -> Head:
    space, groups, count = analysis.space(), analysis.groups(labels), int(labels.max())
    centroids = space.centroids(groups, count)
    distances = space.distances(centroids)
    reach = np.zeros(count)
    for group in np.unique(groups[groups >= 0]):
        own = distances[groups == group, group]
        reach[group] = np.quantile(own, _KNOWN, method="higher") + 1e-3 * distances.mean()
    components = space.components or Components(np.empty(0), np.empty((0, 0)), np.empty(0))
    marked = compare.best_match(labels, cancer.mask)[0] if cancer else 0
    return Head(centroids, reach, marked, components.mean, components.loadings)


def without_unknown(model: Model) -> Model:
    """Return a model that gives every pixel a class, as the clustering it came from would."""
    heads = {
        name: head._replace(reach=np.full_like(head.reach, np.inf))
        for name, head in model.heads.items()
    }
    return replace(model, heads=heads, prevalence=np.zeros_like(model.prevalence))


class Applied(Analysis):
    """An analysis in which everything that is normally fitted comes from a model."""

    def __init__(
        self, section: Section, model: Model, cache: Cache | None = None, distance: str = ""
    ) -> None:
        super().__init__(
            section, model.recipe.but(distance=distance or model.recipe.distance), cache
        )
        self.model, self.head = model, model.heads[self.recipe.distance]
        self._model_digest = xxhash.xxh3_64_hexdigest(model_file.to_bytes(model))

    def with_distance(self, distance: str) -> "Applied":
        """Return the model's classes under another distance."""
        return (
            self
            if distance == self.recipe.distance
            else Applied(self.section, self.model, self.cache, distance)
        )

    def _settings(self, stage: Stage) -> Any:
        return self._model_digest, super()._settings(stage)

    def all_bins(self) -> Bins:
        """Return the model's bins."""
        model = self.model
        return Bins(
            model.bin_low,
            model.bin_high,
            model.bin_mz,
            model.bin_unit,
            model.bin_width,
            self.recipe.kernel or 0.0,
        )

    def binned(self) -> Binned:
        """Return the matrix over the model's bins, unless the section does not fit them."""

        def compute() -> Binned:
            spectra, bins = self.peaks().spectra, self.all_bins()
            rows = binning.bin_peaks(spectra, bins)[0]
            self._check_fit(_prevalence(rows), float(spectra.mz.min()), float(spectra.mz.max()))
            return Binned(rows, bins)

        return self.held(Stage.PEAKS, compute)

    def _check_fit(self, found: F64, lowest: float, highest: float) -> None:
        model, title = self.model, self.section.title
        expected = np.where(
            model.prevalence >= min(_COMMON, model.prevalence.max()), model.prevalence, 0
        )
        in_range = (model.bin_high >= lowest) & (model.bin_low <= highest)
        if expected[in_range].sum() < _LEAST_IN_RANGE * expected.sum():
            first, last = model.bin_mz[expected > 0][[0, -1]]
            raise ImsdashError(
                f"{title} does not fit the model: its m/z range is {lowest:.0f} to {highest:.0f}, "
                f"and the model relies on peaks from {first:.0f} to {last:.0f}."
            )
        if (shared := np.minimum(expected, found).sum()) < _LEAST_SHARED * expected.sum():
            raise ImsdashError(
                f"{title} does not fit the model: it has only {shared / expected.sum():.0%} of the "
                "model's common peaks. Its tissue, preparation or mass calibration differs."
            )

    def factors(self, reference: F64 | None = None) -> Factors:
        """Normalise to the model's reference."""
        return super().factors(self.model.reference if reference is None else reference)

    def log_gain(self) -> float:
        """Return the model's factor."""
        return self.model.log_gain

    def projection(self, rows: Rows) -> Components | None:
        """Return the model's components."""
        return (
            Components(self.head.mean, self.head.loadings, np.empty(0))
            if len(self.head.loadings)
            else None
        )

    def centroids(self) -> F64:
        """Return the model's centroids."""
        return self.head.centroids

    def _clusters(self) -> Result:
        def compute() -> Result:
            distances = self.space().distances(self.head.centroids)
            nearest = distances.argmin(axis=1)
            unknown = distances.min(axis=1) > self.head.reach[nearest]
            if np.isfinite(self.head.reach).all():  # peaks that the model never saw add no distance
                unknown |= 2 * np.diff(self.binned().rows.indptr) < self._bins_occupied()
            own = self.recipe.distance == self.model.recipe.distance
            return {
                "labels": self.per_pixel(np.where(unknown, 0, nearest + 1).astype(np.uint8), 0),
                "unknown": self.per_pixel(unknown, 0),
                "names": list(self.model.names) if own else [""] * len(self.head.reach),
                "notes": [f"The model was made from {', '.join(self.model.trained_on)}."],
            }

        return self.result(Stage.CLUSTERS, compute)

    def frame(self, *, named: bool = False) -> pl.DataFrame:
        """Return the rows of ``labels.csv``, with class names and the distances to cancer."""
        found = self.segmentation()
        names = pl.Series([None, *map(safe, found.names), "unknown"])
        more = {
            "name": names.gather(np.where(found.extras["unknown"], len(names) - 1, found.labels))
        }
        for distance in ("euclidean", "cosine"):
            if cancer := self.model.heads[distance].cancer:
                more[f"{distance}_to_cancer"] = pl.Series(
                    self.with_distance(distance).distance_map(cancer)
                ).fill_nan(None)
        return label_frame(self.section, found.labels, named=named, **more)

    def _bins_occupied(self) -> np.ndarray:
        """Return how many bins each pixel would fill if the model had all of them."""
        if self.model.bin_unit == "shared":
            return np.ones(self.binned().rows.size)  # the list may be a selection
        return np.diff(Analysis(self.section, self.recipe, self.cache).binned().rows.indptr)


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
    stride = stride_for(sum(map(len, sections)), sum(len(each.mz) for each in sections))
    whole = sections[0] if len(sections) == 1 else join(sections, stride)
    analysis = Analysis(whole, recipe or Recipe())
    used = Pixels(analysis.per_pixel(np.ones(len(analysis.peaks().pixels), bool), 0))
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
