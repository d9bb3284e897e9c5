"""Apply a model to a section."""

import numpy as np
import xxhash

from imsdash.analysis.binning import Bins
from imsdash.analysis.columns.errors import error_ppm
from imsdash.analysis.columns.grouping import widened
from imsdash.analysis.matrix import pixels_by_column
from imsdash.analysis.pca import Components
from imsdash.core.arrays import F64, I64, Mask
from imsdash.core.errors import ImsdashError
from imsdash.core.model import Model
from imsdash.core.recipe import Stage
from imsdash.core.section import Section
from imsdash.io import model_file
from imsdash.pipeline.cache import Cache, Result
from imsdash.pipeline.clustering import Analysis, Segmentation
from imsdash.pipeline.preparation import Binned
from imsdash.pipeline.projected import Fitted, Projected
from imsdash.pipeline.stages import Keep, stage

_LEAST_IN_RANGE = 0.8  # share of the model's common peaks that a section's m/z range must cover
_LEAST_SHARED = 0.35  # share of them that the section must have
_COMMON = 0.05  # share of the training pixels from which a peak is common
_WIDER = 1.25  # scatter, against the model's, from which its columns are too narrow
_LEAST_REPORTED_PPM = 1


class Applied(Projected):
    """An analysis in which everything that is normally fitted comes from a model."""

    def __init__(
        self, section: Section, model: Model, cache: Cache | None = None, distance: str = ""
    ) -> None:
        recipe = model.recipe.but(distance=distance or model.recipe.distance)
        self.model, self.head = model, model.heads[recipe.distance]
        edges = (model.bin_low, model.bin_high, model.bin_mz)
        components = Components(self.head.mean, self.head.loadings, np.empty(0))
        digest = xxhash.xxh3_64_hexdigest(model_file.to_bytes(model))
        fitted = Fitted(
            key=lambda _: digest,
            bins=Bins(*edges, model.bin_unit, model.bin_width, recipe.kernel or 0.0),
            common_mz=model.common_mz,
            left_out=[(low, high) for low, high in model.left_out.tolist()],
            reference=model.reference,
            log_gain=model.log_gain,
            components=components if len(components.loadings) else None,
            centroids=lambda: self.head.centroids,
        )
        super().__init__(section, recipe, fitted, cache)

    def with_distance(self, distance: str) -> "Applied":
        """Return the model's classes under another distance."""
        if distance == self.recipe.distance:
            return self
        return Applied(self.section, self.model, self.cache, distance)

    def all_bins(self) -> Bins:
        """Return the model's columns, with more room if this section scatters more."""
        bins = self.fitted.bins
        if self.recalibrates:
            found = self.recalibration()
            if found.scatter.ppm(float(np.median(self.model.common_mz))) > _WIDER * bins.width:
                return widened(bins, found.scatter)
        return bins

    def columns_note(self, bins: Bins | None = None) -> str:
        """Say which columns are used, and how far the section had to be moved to fit them."""
        note = f"The model's {len(self.model.bin_mz):,} columns are used"
        if not self.recalibrates:
            return f"{note}."
        found = self.recalibration()
        shift = float(np.median(error_ppm(found.errors[self.pixels()], found.middle_mz)))
        if abs(shift) < _LEAST_REPORTED_PPM:
            return f"{note}, after recalibration on its common peaks."
        side = "above" if shift > 0 else "below"
        return f"{note}, after recalibrating masses that lay {abs(shift):.0f} ppm {side} its own."

    def pic_problem(self) -> str:
        """Refuse, as for any section, to normalise on calibrants that most pixels lack."""
        return Analysis.pic_problem(self)

    @stage("matrix over a model's columns", after=Stage.PEAKS, keep=Keep.MEMORY)
    def binned(self) -> Binned:
        """Return the matrix over the model's columns, unless the section does not fit them."""
        binned = self._in_columns()
        found = pixels_by_column(binned.rows) / binned.rows.size
        self._check_fit(found, *self.peaks().spectra.mz_range())
        return binned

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

    @stage("a model's classes", after=Stage.CLUSTERS, keep=Keep.BACKEND)
    def _clusters(self) -> Result:
        distances = self.space().distances(self.head.centroids)
        nearest, unknown = distances.argmin(axis=1), self._unknown(distances)
        own = self.recipe.distance == self.model.recipe.distance
        origin = f"The model was made from {', '.join(self.model.trained_on)}."
        return {
            "labels": self.labels_of(np.where(unknown, -1, nearest)),
            "unknown": self.placed(unknown, 0),
            "names": list(self.model.names) if own else [""] * len(self.head.reach),
            "notes": [self.columns_note(), origin],
        }

    def _unknown(self, distances: F64) -> Mask:
        """Tell which rows are unlike every class."""
        if self._other_heights is not None:  # noisy copies always get their nearest class
            return np.zeros(len(distances), bool)
        far = distances.min(axis=1) > self.head.reach[distances.argmin(axis=1)]
        # Peaks that the model never saw add no distance, so they are counted apart.
        return np.asarray(far | (2 * np.diff(self.binned().rows.indptr) < self._molecules()))

    def _molecules(self) -> I64:
        """Return how many columns each row would fill if the model had all of them."""
        if self.model.bin_unit == "shared":  # the list may be a selection
            return np.ones(len(self.pixels()), np.int64)
        own = self.using(self.recipe)
        return np.maximum(own.placed(np.diff(own.binned().rows.indptr), 0)[self.pixels()], 1)


def apply(model: Model, section: Section) -> Segmentation:
    """Give each pixel the model's nearest class.

    The ``labels`` have shape (pixels,) and count from 1, in the order of ``names``. A pixel that is
    near no class gets 0, and is true in ``extras["unknown"]``. A section that lacks the model's
    m/z range or its common peaks raises :class:`imsdash.ImsdashError`.
    """
    return Applied(section, model).segmentation()
