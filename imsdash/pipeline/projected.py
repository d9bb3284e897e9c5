"""Pixels placed in a space that was fitted on other pixels."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from imsdash.analysis.binning import Bins
from imsdash.analysis.columns.sections import Recalibration
from imsdash.analysis.pca import Components
from imsdash.analysis.rows import Rows
from imsdash.core.arrays import F64, Mask
from imsdash.core.recipe import Recipe, Stage
from imsdash.core.section import Section
from imsdash.pipeline.cache import Cache, Result
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.preparation import Binned
from imsdash.pipeline.stages import Keep, stage


class Fitted(NamedTuple):
    """All that an analysis learns from its pixels."""

    key: Callable[[Stage], str]
    """Names all that was fitted up to a stage, for the cache."""
    bins: Bins
    common_mz: F64
    """The peaks on which other pixels are recalibrated; empty if they are taken as they are."""
    left_out: list[tuple[float, float]]
    reference: F64
    log_gain: float
    components: Components | None
    centroids: Callable[[], F64]
    """Called only if pixels are labelled, so that placing them takes no clustering."""

    @classmethod
    def of(cls, analysis: Analysis) -> "Fitted":
        """Collect what an analysis has fitted."""
        return cls(
            key=analysis.key,
            bins=analysis.binned().bins,
            common_mz=analysis.common_mz(),
            left_out=analysis.left_out_ranges(),
            reference=analysis.factors().reference,
            log_gain=analysis.log_gain(),
            components=analysis.space().components,
            centroids=analysis.centroids,
        )


class Projected(Analysis):
    """An analysis that fits nothing, and gives each pixel its nearest centroid."""

    def __init__(
        self, section: Section, recipe: Recipe, fitted: Fitted, cache: Cache | None = None
    ) -> None:
        super().__init__(section, recipe, cache)
        self.fitted = fitted

    def _settings(self, after: Stage) -> Any:
        # Which columns are used depends on the pixels, and the reference on the normalisation.
        return self.fitted.key(max(after, Stage.FEATURES)), super()._settings(after)

    @property
    def recalibrates(self) -> bool:
        """Whether there are peaks to recalibrate on."""
        return len(self.fitted.common_mz) > 0

    @stage("recalibration onto fitted columns", after=Stage.BINS, keep=Keep.MEMORY)
    def recalibration(self) -> Recalibration:
        """Return the section's own errors, plus its shift against the fitted columns."""
        own = Analysis(self.section, Recipe(), self.cache).recalibration()
        return own.onto(self.fitted.common_mz) if self.recalibrates else own

    def common_mz(self) -> F64:
        """Return the fitted common peaks."""
        return self.fitted.common_mz

    def all_bins(self) -> Bins:
        """Return the fitted columns."""
        return self.fitted.bins

    def left_out_ranges(self) -> list[tuple[float, float]]:
        """Return the ranges that were left out when fitting."""
        return self.fitted.left_out

    @stage("matrix over fitted columns", after=Stage.PEAKS, keep=Keep.MEMORY)
    def binned(self) -> Binned:
        """Return the matrix over the fitted columns, in which rows and columns may be empty."""
        return self._in_columns()

    def blank(self) -> Mask:
        """Tell which rows hold only noise, or nothing."""
        return self._blank_rows(self.binned())

    def pic_problem(self) -> str:
        """Always allow PIC: a pixel without a calibrant keeps factor 1, as it did in the fit."""
        return ""

    def reference(self) -> F64:
        """Return the fitted levels."""
        return self.fitted.reference

    def log_gain(self) -> float:
        """Return the fitted factor."""
        return self.fitted.log_gain

    def projection(self, rows: Rows) -> Components | None:
        """Return the fitted components."""
        return self.fitted.components

    def centroids(self) -> F64:
        """Return the fitted centroids."""
        return self.fitted.centroids()

    @stage("nearest centroids", after=Stage.SPLITS, keep=Keep.BACKEND)
    def _clusters(self) -> Result:
        nearest = self.space().distances(self.centroids()).argmin(axis=1)
        return {"labels": self.labels_of(np.where(self.blank(), -1, nearest)), "notes": []}
