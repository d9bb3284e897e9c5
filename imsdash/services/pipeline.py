"""One section under one recipe: every stage from peak lists to distance maps, each cached."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from imsdash import progress
from imsdash.analysis import binning, compare, methods, normalise, transform
from imsdash.analysis.binning import Bins
from imsdash.analysis.methods.bisecting import split
from imsdash.analysis.normalise import Factors
from imsdash.analysis.pca import QUICK_STEPS, Components, principal_components
from imsdash.analysis.peaks import window
from imsdash.analysis.rows import Rows
from imsdash.analysis.smoothing import Neighbourhoods
from imsdash.analysis.space import Space, clearness, metric_rows
from imsdash.arrays import F32, F64, I32, I64, U8, Array
from imsdash.errors import ImsdashError
from imsdash.lazy import cached_property
from imsdash.recipe import ANGLES, Recipe, Stage
from imsdash.section import Pixels, Section, Spectra
from imsdash.services.cache import Cache, Result

_Value = TypeVar("_Value")
SMOOTHED_COMPONENTS = 20
_BYTES_PER_PEAK, _BYTES_PER_PIXEL = 16, 500


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A section's clusters."""

    labels: U8
    """One for each pixel: 1 for the largest cluster and so on, 0 for a pixel that was left out."""
    recipe: Recipe
    notes: tuple[str, ...] = ()
    """How the peaks were binned, and whatever else the methods have to say."""
    extras: dict[str, Array] = field(default_factory=dict, repr=False)
    """What only some methods give, such as ``membership`` (clusters by clustered pixels)."""
    names: tuple[str, ...] = ()
    """The clusters' names, if they come from a model."""

    @cached_property
    def sizes(self) -> I64:
        """The number of pixels in clusters 1, 2 and so on."""
        return np.bincount(self.labels, minlength=len(self.names) + 1)[1:]

    def pixels(self, cluster: int) -> Pixels:
        """Return the pixels of one cluster."""
        return Pixels(self.labels == cluster)


class Peaks(NamedTuple):
    """The peak lists that take part."""

    pixels: I64
    spectra: Spectra


class Binned(NamedTuple):
    """Their matrix."""

    rows: Rows
    bins: Bins


class Analysis:
    """Gives each stage's result, computing only what no earlier request has."""

    def __init__(self, section: Section, recipe: Recipe, cache: Cache | None = None) -> None:
        for pixels in (*recipe.within, *recipe.leave_out, *recipe.split):
            if pixels.mask.shape != (len(section),):
                raise ImsdashError("These settings refer to the pixels of another section.")
        self.section, self.recipe, self.cache = section, recipe, cache or Cache()
        self._known: dict[str, Any] = {}  # so that one request never computes a stage twice

    def using(self, recipe: Recipe) -> "Analysis":
        """Return the same section under another recipe."""
        same = recipe == self.recipe and type(self) is Analysis
        return self if same else Analysis(self.section, recipe, self.cache)

    def with_distance(self, distance: str) -> "Analysis":
        """Return the same analysis under another distance."""
        return self.using(self.recipe.but(distance=distance))

    def key(self, stage: Stage, *extra: Any) -> str:
        """Name a result by the section's content and the settings that it depends on."""
        return f"{self.section.digest} {self._settings(stage)} {extra}"

    def _settings(self, stage: Stage) -> Any:
        settings = self.recipe.effective(stage)
        if stage >= Stage.SPACE and self._ignores_normalisation:
            settings |= {"normalisation": "none", "calibrants": Recipe().calibrants}
        return settings

    @property
    def _ignores_normalisation(self) -> bool:
        return self.recipe.transform == "none" and self.recipe.distance in ANGLES

    def _remember(
        self, store: Callable[..., _Value], key: str, compute: Callable[[], _Value]
    ) -> _Value:
        if key not in self._known:
            cost = _BYTES_PER_PEAK * len(self.section.mz) + _BYTES_PER_PIXEL * len(self.section)
            self._known[key] = store(key, compute, cost)
        value: _Value = self._known[key]
        return value

    def held(self, stage: Stage, compute: Callable[[], _Value], *extra: Any) -> _Value:
        """Cache a large value in memory, under the name of ``compute``."""
        store: Callable[..., _Value] = self.cache.held
        return self._remember(store, self.key(stage, compute.__qualname__, *extra), compute)

    def result(self, stage: Stage, compute: Callable[[], Result], *extra: Any) -> Result:
        """Cache a small result in the back end, under the name of ``compute``."""
        return self._remember(
            self.cache.result, self.key(stage, compute.__qualname__, *extra), compute
        )

    def all_bins(self) -> Bins:
        """Return the bins of the whole section."""

        def compute() -> Bins:
            progress.report("Binning the peaks")
            return binning.find_bins(self.section, self.recipe)

        return self.held(Stage.BINS, compute)

    def peaks(self) -> Peaks:
        """Return the peak lists that are not left out or empty."""

        def compute() -> Peaks:
            spectra, recipe = self.section.spectra, self.recipe
            if recipe.without_mz:
                keep = np.ones(len(spectra.mz), bool)
                for low, high in map(self.all_bins().around, recipe.without_mz):
                    keep &= (spectra.mz < low) | (spectra.mz > high)
                spectra = spectra.keep_points(keep)
            chosen = spectra.counts > 0
            if recipe.within:
                chosen &= Pixels.union(recipe.within).mask
            if recipe.leave_out:
                chosen &= ~Pixels.union(recipe.leave_out).mask
            if not chosen.any():
                raise ImsdashError("No pixel with peaks is left to cluster.")
            return Peaks(np.flatnonzero(chosen), spectra.keep_spectra(chosen))

        return self.held(Stage.PEAKS, compute)

    def binned(self) -> Binned:
        """Return the matrix of raw heights, without empty bins."""

        def compute() -> Binned:
            bins = self.all_bins()
            return Binned(*binning.drop_empty(*binning.bin_peaks(self.peaks().spectra, bins), bins))

        return self.held(Stage.PEAKS, compute)

    def calibrant_heights(self) -> F64:
        """Return clustered pixels by calibrants. These count even if left out of the matrix."""

        def compute() -> F64:
            return normalise.calibrant_heights(self.section.spectra, self.recipe.calibrants)[
                self.peaks().pixels
            ]

        return self.held(Stage.PEAKS, compute, self.recipe.calibrants)

    def pic_problem(self) -> str:
        """Say why PIC cannot be used, if it cannot."""

        def compute() -> Result:
            try:
                normalise.require_calibrants(self.calibrant_heights())
            except ImsdashError as error:
                return {"problem": str(error)}
            return {"problem": ""}

        return str(self.result(Stage.PEAKS, compute, self.recipe.calibrants)["problem"])

    def factors(self, reference: F64 | None = None) -> Factors:
        """Return the normalisation factors."""
        kind = self.recipe.effective()["normalisation"]

        def compute() -> Factors:
            if kind != "pic":
                return normalise.by_summary(self.peaks().spectra, kind, reference)
            normalise.require_calibrants(self.calibrant_heights())
            return normalise.pic(self.calibrant_heights(), reference)

        return self.held(Stage.PEAKS, compute, kind, self.recipe.calibrants)

    def log_gain(self) -> float:
        """Return the factor on all peaks before the log."""
        return self.held(Stage.PEAKS, lambda: transform.log_gain(self.peaks().spectra.intensity))

    def features(self) -> Rows:
        """Return the matrix, normalised and transformed."""

        def compute() -> Rows:
            progress.report("Normalising and transforming")
            gain = self.log_gain() if self.recipe.transform == "log" else 1
            return transform.transform(
                self.binned().rows, self.recipe.transform, self.factors().values / gain
            )

        return self.held(Stage.FEATURES, compute)

    def neighbourhoods(self, radius: int) -> Neighbourhoods:
        """Return which clustered pixels lie near each other."""
        return self.held(
            Stage.PEAKS,
            lambda: Neighbourhoods.of(self.section.grid, self.peaks().pixels, radius),
            radius,
        )

    def projection(self, rows: Rows) -> Components | None:
        """Return the components that PCA or smoothing calls for."""
        if not self.recipe.smooth:
            return principal_components(rows, self.recipe.pca) if self.recipe.pca else None
        # Smoothing the matrix would fill it up, so its scores are smoothed instead.
        average = self.neighbourhoods(self.recipe.smooth).average
        count = self.recipe.pca or SMOOTHED_COMPONENTS
        return principal_components(rows, count, smooth=average, steps=QUICK_STEPS - 1)

    def space(self) -> Space:
        """Return what is clustered."""

        def compute() -> Space:
            recipe = self.recipe
            features = self.binned().rows if self._ignores_normalisation else self.features()
            rows = metric_rows(features, recipe.distance)
            if (components := self.projection(rows)) is None:
                return Space.of(rows, recipe)
            scores = components.scores(rows)
            if recipe.smooth:
                scores = self.neighbourhoods(recipe.smooth).average(
                    scores, adaptive=recipe.smoothing == "adaptive"
                )
            return Space.of(Rows.of(scores), recipe, components)

        return self.held(Stage.SPACE, compute)

    def scores(self, count: int) -> F32:
        """Return the first principal component scores of the space."""

        def compute() -> F32:
            space = self.space()
            if space.components is not None and count <= space.rows.width:
                return np.asarray(space.rows.matrix()[:, :count])
            many = {"steps": QUICK_STEPS} if count > 16 else {}
            return principal_components(space.rows, count, **many).scores(space.rows)  # type: ignore[arg-type]

        return self.held(Stage.SPACE, compute, count)

    def _clusters(self) -> Result:
        def compute() -> Result:
            space, recipe = self.space(), self.recipe
            progress.report(f"Clustering: {recipe.describe()}")
            outcome = methods.cluster(methods.Task(space, recipe, self.scores))
            notes = [self.binned().bins.describe(), outcome.note]
            for mz in recipe.without_mz:
                if not window(self.section.spectra, *self.all_bins().around(mz)).total.any():
                    notes.append(f"There is no peak at m/z {mz:.12g} to leave out.")
            if recipe.smooth:
                notes.append(f"Smoothing works on {space.rows.width} principal components.")
            if not self._ignores_normalisation and (uncorrected := self.factors().uncorrected):
                notes.append(
                    f"PIC found no calibrant in {uncorrected:,} of the pixels, and left those as "
                    "they are."
                )
            labels = self.per_pixel((outcome.labels + 1).astype(np.uint8), 0)
            return {
                "labels": labels,
                "notes": [*filter(None, notes)],
                **outcome.per_cluster,
                **outcome.extras,
            }

        return self.result(Stage.CLUSTERS, compute)

    def segmentation(self) -> Segmentation:
        """Return the clusters."""

        def with_splits() -> Result:
            whole = self._clusters()
            labels = whole["labels"]
            for pixels in self.recipe.split:
                if cluster := compare.best_match(labels, pixels.mask)[0]:
                    groups = split(self.space(), self.groups(labels), cluster - 1, self.recipe.seed)
                    labels = self.per_pixel((groups + 1).astype(np.uint8), 0)
            return {"labels": labels, "notes": whole["notes"]}

        if "segmentation" not in self._known:
            if self.recipe.effective()["normalisation"] == "pic" and (
                problem := self.pic_problem()
            ):
                raise ImsdashError(problem)
            found = dict(
                self.result(Stage.SPLITS, with_splits) if self.recipe.split else self._clusters()
            )
            notes, names = tuple(found.pop("notes")), tuple(found.pop("names", ()))
            self._known["segmentation"] = Segmentation(
                found.pop("labels"), self.recipe, notes, found, names
            )
        segmentation: Segmentation = self._known["segmentation"]
        return segmentation

    def groups(self, labels: U8 | None = None) -> I32:
        """Return the label, from 0, of each row of the matrix; -1 where it has none."""
        labels = self.segmentation().labels if labels is None else labels
        return labels[self.peaks().pixels].astype(np.int32) - 1

    def per_pixel(self, values: Array, empty: float = np.nan) -> Array:
        """Spread one value for each row of the matrix over all the section's pixels."""
        result = np.full(len(self.section), empty, values.dtype)
        result[self.peaks().pixels] = values
        return result

    def centroids(self) -> F64:
        """Return the clusters' centroids, in the space that was clustered."""
        return self.held(
            Stage.SPLITS,
            lambda: self.space().centroids(self.groups(), len(self.segmentation().sizes)),
        )

    def distance_map(self, target: int | Pixels) -> F32:
        """Return each pixel's distance to a cluster's centroid, or to the mean of some pixels."""

        def compute() -> Result:
            if isinstance(target, Pixels):
                inside = target.mask[self.peaks().pixels]
                if not inside.any():
                    raise ImsdashError("None of the marked pixels takes part in this clustering.")
                centre = self.space().centroids(inside.astype(np.int32) - 1, 1)
            else:
                centre = self.centroids()[target - 1 : target]
            return {"map": self.per_pixel(self.space().distances(centre)[:, 0].astype(np.float32))}

        return np.asarray(self.result(Stage.SPLITS, compute, target)["map"])

    def clearness_map(self) -> F32:
        """Return how clear-cut each pixel's cluster is, from 0 to 1."""

        def compute() -> Result:
            groups = self.groups()
            clear = clearness(self.space().distances(self.centroids()), np.maximum(groups, 0))
            return {"map": self.per_pixel(np.where(groups < 0, np.nan, clear).astype(np.float32))}

        return np.asarray(self.result(Stage.SPLITS, compute)["map"])


def segment(section: Section, recipe: Recipe | None = None) -> Segmentation:
    """Cluster a section's pixels."""
    return Analysis(section, recipe or Recipe()).segmentation()
