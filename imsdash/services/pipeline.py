"""One section under one recipe: every stage from peak lists to clusters, each cached."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from imsdash import progress
from imsdash.analysis import binning, compare, matrix, methods, normalise, transform
from imsdash.analysis.binning import Bins
from imsdash.analysis.columns.errors import no_errors
from imsdash.analysis.columns.grouping import group_peaks
from imsdash.analysis.columns.sections import Recalibration, recalibrate
from imsdash.analysis.columns.wording import describe_columns
from imsdash.analysis.methods.bisecting import split
from imsdash.analysis.normalise import Factors
from imsdash.analysis.pca import QUICK_STEPS, Components, principal_components
from imsdash.analysis.peaks import errors_that_hide, window
from imsdash.analysis.rows import Rows
from imsdash.analysis.smoothing import Neighbourhoods
from imsdash.analysis.space import Space, clearness, metric_rows
from imsdash.arrays import F32, F64, I32, I64, U8, Array, Mask
from imsdash.errors import ImsdashError, counted
from imsdash.lazy import cached_property
from imsdash.recipe import ANGLES, Recipe, Stage
from imsdash.section import Pixels, Section, Spectra
from imsdash.services.cache import Cache, Result

_Value = TypeVar("_Value")
SMOOTHED_COMPONENTS = 20
_BYTES_PER_PEAK, _BYTES_PER_PIXEL = 20, 500
_LEFT_OUT_SLACK_PPM = 50  # a user types a molecule's true m/z, which a calibration may miss

# A script's calls share no cache, but need find a section's columns only once.
_columns_by_section: WeakKeyDictionary[Section, Cache] = WeakKeyDictionary()
_COLUMNS_BYTES = 10**9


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
    count: int = 0
    """The number of clusters, where the last of them may have no pixels."""

    @cached_property
    def sizes(self) -> I64:
        """The number of pixels in clusters 1, 2 and so on."""
        return np.bincount(self.labels, minlength=self.count + 1)[1:]

    def pixels(self, cluster: int) -> Pixels:
        """Return the pixels of one cluster."""
        return Pixels(self.labels == cluster)


class Peaks(NamedTuple):
    """The peak lists that are not left out or empty, in section order."""

    pixels: I64
    spectra: Spectra


class Binned(NamedTuple):
    """Their matrix."""

    rows: Rows
    bins: Bins
    pixels: I64
    """The pixel of each row."""


class Heights(NamedTuple):
    """What is transformed: the matrix, and what each of its rows is divided by."""

    rows: Rows
    factors: F64


class Analysis:
    """Gives each stage's result, computing only what no earlier request has."""

    def __init__(self, section: Section, recipe: Recipe, cache: Cache | None = None) -> None:
        for pixels in (*recipe.within, *recipe.leave_out, *recipe.split):
            if pixels.mask.shape != (len(section),):
                raise ImsdashError("These settings refer to the pixels of another section.")
        self.section, self.recipe, self.cache = section, recipe, cache or Cache()
        self._known: dict[str, Any] = {}  # so that one request never computes a stage twice
        self._other_heights: Heights | None = None

    def with_heights(self, heights: Heights) -> "Analysis":
        """Return the same analysis of other heights, such as noisy ones. Those are not cached."""
        other = copy.copy(self)
        other._other_heights = heights
        other._known = {key: value for key, value in self._known.items() if _is_early(key)}
        return other

    def using(self, recipe: Recipe) -> "Analysis":
        """Return the same section under another recipe."""
        same = recipe == self.recipe and type(self) is Analysis
        return self if same else Analysis(self.section, recipe, self.cache)

    def with_distance(self, distance: str) -> "Analysis":
        """Return the same analysis under another distance."""
        return self.using(self.recipe.but(distance=distance))

    def key(self, stage: Stage, *extra: Any) -> str:
        """Name a result by the section's content and the settings that it depends on."""
        return f"{stage.name} {self.section.digest} {self._settings(stage)} {extra}"

    def _settings(self, stage: Stage) -> Any:
        settings = self.recipe.effective(stage)
        if stage >= Stage.SPACE and self._ignores_normalisation:
            settings |= {"normalisation": "none", "calibrants": Recipe().calibrants}
        return settings

    @property
    def _ignores_normalisation(self) -> bool:
        return self.recipe.transform == "none" and self.recipe.distance in ANGLES

    @cached_property
    def _memory_needed(self) -> int:
        pixels = np.count_nonzero(self.section.spectra.counts)
        return int(_BYTES_PER_PEAK * len(self.section.mz) + _BYTES_PER_PIXEL * pixels)

    def _remember(
        self, store: Callable[..., _Value], key: str, compute: Callable[[], _Value]
    ) -> _Value:
        if key not in self._known:
            if self._other_heights is None or _is_early(key):
                self._known[key] = store(key, compute, self._memory_needed)
            else:
                self._known[key] = compute()
        value: _Value = self._known[key]
        return value

    def held(self, stage: Stage, compute: Callable[[], _Value], *extra: Any) -> _Value:
        """Cache a large value in memory, under the name of ``compute``."""
        cache = self.cache
        if stage == Stage.BINS and not cache.is_bounded:
            cache = _columns_by_section.setdefault(self.section, Cache(budget=_COLUMNS_BYTES))
        store: Callable[..., _Value] = cache.held
        return self._remember(store, self.key(stage, compute.__qualname__, *extra), compute)

    def result(self, stage: Stage, compute: Callable[[], Result], *extra: Any) -> Result:
        """Cache a small result in the back end, under the name of ``compute``."""
        return self._remember(
            self.cache.result, self.key(stage, compute.__qualname__, *extra), compute
        )

    @property
    def recalibrates(self) -> bool:
        """Whether mass errors are taken off the peaks before they go into columns."""
        return not self.recipe.sets_bins and self.section.shared_mz is None

    def recalibration(self) -> Recalibration:
        """Return the mass errors that the section shows, whether or not they are taken off."""

        def compute() -> Recalibration:
            return recalibrate(self.section)

        return self.held(Stage.BINS, compute)

    def common_mz(self) -> F64:
        """Return the peaks on which other pixels must be recalibrated to fit these columns."""
        return self.recalibration().common_mz if self.recalibrates else np.empty(0)

    def mass_errors(self) -> F64:
        """Return what is taken off each pixel's m/z values."""
        return self.recalibration().errors if self.recalibrates else no_errors(len(self.section))

    def all_bins(self) -> Bins:
        """Return the columns of the whole section."""

        def compute() -> Bins:
            section, recipe = self.section, self.recipe
            if not len(section.mz):
                raise ImsdashError(f"{section.title} has no peaks.")
            progress.report("Binning the peaks")
            if recipe.bin_ppm:
                return binning.bins_by_ppm(section.spectra, recipe.bin_ppm)
            if recipe.sets_bins:
                width = recipe.bin_width or binning.THESIS_WIDTH_DA
                return binning.bins_by_width(section.spectra, width, recipe.kernel or 0.0)
            if section.shared_mz is not None:
                return Bins.of_list(section.shared_mz)
            return group_peaks(section, self.recalibration())

        return self.held(Stage.BINS, compute)

    def columns_note(self) -> str:
        """Say in one sentence how peaks became columns."""
        bins = self.all_bins()
        return describe_columns(bins, self.recalibration() if self.recalibrates else None)

    def window(self, low: float, high: float) -> F64:
        """Return each pixel's total height in a range of recalibrated m/z, noise included."""
        return window(self.section.spectra, low, high, self.mass_errors()).total

    def left_out_ranges(self) -> list[tuple[float, float]]:
        """Return the m/z range of each value that the recipe leaves out."""
        return [self.all_bins().around(mz, _LEFT_OUT_SLACK_PPM) for mz in self.recipe.without_mz]

    def allowed(self) -> Mask:
        """Return the pixels that the recipe does not leave out."""
        allowed = np.ones(len(self.section), bool)
        if self.recipe.within:
            allowed &= Pixels.union(self.recipe.within).mask
        if self.recipe.leave_out:
            allowed &= ~Pixels.union(self.recipe.leave_out).mask
        return allowed

    def peaks(self) -> Peaks:
        """Return the peak lists that are not left out or empty."""

        def compute() -> Peaks:
            spectra = self.section.spectra
            if ranges := self.left_out_ranges():
                spectra = spectra.keep_points(matrix.outside(spectra, self.mass_errors(), ranges))
            chosen = self.allowed() & (spectra.counts > 0)
            if not chosen.any():
                raise ImsdashError("No pixel with peaks is left to cluster.")
            return Peaks(np.flatnonzero(chosen), spectra.keep_spectra(chosen))

        return self.held(Stage.PEAKS, compute)

    def _in_columns(self) -> Binned:
        """Return a row for each peak list, in the recipe's order, over all the columns."""
        (pixels, spectra), bins = self.peaks(), self.all_bins()
        rows = matrix.bin_peaks(spectra, self.mass_errors()[pixels], bins)
        if self.recipe.pixel_order == "position":
            order = self.section.sampled_grid.only(pixels).raster_order()
            if (np.diff(order) < 0).any():
                rows, pixels = rows.take(order), pixels[order]
        return Binned(rows, bins, pixels)

    def binned(self) -> Binned:
        """Return the matrix of raw heights, without empty rows or columns."""

        def compute() -> Binned:
            rows, bins, pixels = self._in_columns()
            if not len(rows.data):
                raise ImsdashError("The pixels that are left have only noise peaks.")
            rows, filled = matrix.drop_empty_rows(rows)
            return Binned(*matrix.drop_empty_columns(rows, bins), pixels[filled])

        return self.held(Stage.PEAKS, compute)

    def pixels(self) -> I64:
        """Return the pixel of each row of the matrix."""
        return self.held(Stage.PEAKS, lambda: self.binned().pixels)

    def by_row(self, values: Array) -> Array:
        """Turn one value for each peak list into one for each row of the matrix."""
        return np.asarray(values[np.searchsorted(self.peaks().pixels, self.pixels())])

    def calibrant_errors(self) -> F64:
        """Return the mass errors that the search for calibrants has to follow."""
        return errors_that_hide(self.mass_errors(), self.recipe.calibrants)

    def calibrant_heights(self) -> F64:
        """Return peak lists by calibrants. These count even if left out of the matrix."""

        def compute() -> F64:
            spectra, calibrants = self.section.spectra, self.recipe.calibrants
            heights = normalise.calibrant_heights(spectra, calibrants, self.calibrant_errors())
            return heights[self.peaks().pixels]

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

    def reference(self) -> F64 | None:
        """Return the levels that get factor 1, if they are not to come from these pixels."""
        return None

    def factors(self) -> Factors:
        """Return the normalisation factor of each row."""
        kind = self.recipe.effective()["normalisation"]

        def compute() -> Factors:
            if kind != "pic":
                factors = normalise.by_summary(self.peaks().spectra, kind, self.reference())
            elif problem := self.pic_problem():
                raise ImsdashError(problem)
            else:
                factors = normalise.pic(self.calibrant_heights(), self.reference())
            return factors._replace(values=self.by_row(factors.values))

        return self.held(Stage.PEAKS, compute, kind, self.recipe.calibrants)

    def heights(self) -> Heights:
        """Return the matrix with its factors."""
        return self._other_heights or Heights(self.binned().rows, self.factors().values)

    def log_gain(self) -> float:
        """Return the factor on all peaks before the log."""

        def compute() -> float:
            grouped = self.all_bins().unit == "grouped"  # then noise peaks have no say
            heights = self.binned().rows.data if grouped else self.peaks().spectra.intensity
            return transform.log_gain(heights)

        return self.held(Stage.PEAKS, compute)

    def features(self) -> Rows:
        """Return the matrix, normalised and transformed."""

        def compute() -> Rows:
            progress.report("Normalising and transforming")
            gain = self.log_gain() if self.recipe.transform == "log" else 1
            rows, factors = self.heights()
            return transform.transform(rows, self.recipe.transform, factors / gain)

        return self.held(Stage.FEATURES, compute)

    def neighbourhoods(self, radius: int) -> Neighbourhoods:
        """Return which clustered pixels lie near each other."""
        return self.held(
            Stage.PEAKS,
            lambda: Neighbourhoods.of(self.section.sampled_grid, self.pixels(), radius),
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
            features = self.heights().rows if self._ignores_normalisation else self.features()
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
            notes = [self.columns_note(), outcome.note, *self.remarks(), *self._space_remarks()]
            return {
                "labels": self.labels_of(outcome.labels),
                "notes": [*filter(None, notes)],
                **outcome.per_cluster,
                **outcome.extras,
            }

        return self.result(Stage.CLUSTERS, compute)

    def remarks(self) -> Iterator[str]:
        """Yield what a reader should know about the peaks and pixels that are not in the matrix."""
        recipe = self.recipe
        for mz, (low, high) in zip(recipe.without_mz, self.left_out_ranges(), strict=True):
            columns = self.all_bins().mz
            is_column = ((low <= columns) & (columns <= high)).any()
            if not is_column and (self.recalibrates or not self.window(low, high).any()):
                yield f"There is no peak at m/z {mz:.12g} to leave out."
        if only_noise := len(self.peaks().pixels) - len(self.pixels()):
            yield f"{counted(only_noise, 'pixel has', 'pixels have')} only noise, and no cluster."

    def _space_remarks(self) -> Iterator[str]:
        if self.recipe.smooth:
            yield f"Smoothing works on {self.space().rows.width} principal components."
        if not self._ignores_normalisation and (uncorrected := self.factors().uncorrected):
            yield (
                f"PIC found no calibrant in {uncorrected:,} of the pixels, and left those as they "
                "are."
            )

    def segmentation(self) -> Segmentation:
        """Return the clusters."""

        def with_splits() -> Result:
            whole = self._clusters()
            labels = whole["labels"]
            for pixels in self.recipe.split:
                if cluster := compare.best_match(labels, pixels.mask)[0]:
                    groups = split(self.space(), self.groups(labels), cluster - 1, self.recipe.seed)
                    labels = self.labels_of(groups)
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
                found.pop("labels"), self.recipe, notes, found, names, len(names)
            )
        segmentation: Segmentation = self._known["segmentation"]
        return segmentation

    def groups(self, labels: U8 | None = None) -> I32:
        """Return the label, from 0, of each row of the matrix; -1 where it has none."""
        labels = self.segmentation().labels if labels is None else labels
        return labels[self.pixels()].astype(np.int32) - 1

    def labels_of(self, groups: Array) -> U8:
        """Undo :meth:`groups`. A pixel without a row gets 0."""
        return self.placed((groups + 1).astype(np.uint8), 0)

    def placed(self, values: Array, empty: float = np.nan) -> Array:
        """Put one value for each row of the matrix at its pixel."""
        result = np.full(len(self.section), empty, values.dtype)
        result[self.pixels()] = values
        return result

    def per_pixel(self, values: Array, empty: float = np.nan) -> Array:
        """Make a map of one value for each row. In a large study, a row stands for a few pixels."""
        return self.section.filled_in(self.placed(values, empty))

    def centroids(self) -> F64:
        """Return the clusters' centroids, in the space that was clustered."""
        return self.held(
            Stage.SPLITS,
            lambda: self.space().centroids(self.groups(), len(self.segmentation().sizes)),
        )

    def clearness_map(self) -> F32:
        """Return how clear-cut each pixel's cluster is, from 0 to 1."""

        def compute() -> Result:
            groups = self.groups()
            clear = clearness(self.space().distances(self.centroids()), np.maximum(groups, 0))
            return {"map": self.per_pixel(np.where(groups < 0, np.nan, clear).astype(np.float32))}

        return np.asarray(self.result(Stage.SPLITS, compute)["map"])


def _is_early(key: str) -> bool:
    """Tell whether a key is of a stage that comes before the heights are used."""
    return key.startswith((Stage.BINS.name, Stage.PEAKS.name))


def segment(section: Section, recipe: Recipe | None = None) -> Segmentation:
    """Cluster a section's pixels."""
    return Analysis(section, recipe or Recipe()).segmentation()
