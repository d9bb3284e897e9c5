"""The stages from a section's peak lists to its matrix and normalisation factors."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from imsdash.analysis import binning, matrix, normalise, transform
from imsdash.analysis.binning import Bins
from imsdash.analysis.columns.blanks import blank_rows
from imsdash.analysis.columns.errors import error_ppm, no_errors
from imsdash.analysis.columns.grouping import group_peaks
from imsdash.analysis.columns.sections import Recalibration, recalibrate
from imsdash.analysis.columns.wording import describe_columns
from imsdash.analysis.normalise import Factors
from imsdash.analysis.peaks import large_errors, window
from imsdash.analysis.rows import Rows
from imsdash.core import progress
from imsdash.core.arrays import F64, I64, Array, Mask
from imsdash.core.errors import ImsdashError, counted
from imsdash.core.recipe import Stage
from imsdash.core.section import Pixels, Spectra
from imsdash.pipeline.stages import Keep, Stages, stage

_LEFT_OUT_SLACK_PPM = 50  # a user types a molecule's true m/z, which a calibration may miss


class Peaks(NamedTuple):
    """The peak lists that are not left out or empty, in section order."""

    pixels: I64
    spectra: Spectra


class Binned(NamedTuple):
    """The matrix of pixels by m/z columns."""

    rows: Rows
    bins: Bins
    pixels: I64
    """The pixel of each row."""


class Preparation(Stages):
    """Which pixels and peaks take part, in which columns, and what they are divided by."""

    @property
    def recalibrates(self) -> bool:
        """Whether mass errors are taken off the peaks before they go into columns."""
        return not self.recipe.sets_bins and self.section.shared_mz is None

    @stage("recalibration", after=Stage.BINS, keep=Keep.MEMORY)
    def recalibration(self) -> Recalibration:
        """Return the mass errors that the section shows, whether or not they are taken off."""
        return recalibrate(self.section)

    def common_mz(self) -> F64:
        """Return the peaks on which other pixels must be recalibrated to fit these columns."""
        return self.recalibration().common_mz if self.recalibrates else np.empty(0)

    def mass_errors(self) -> F64:
        """Return each pixel's mass error, in the form that ``columns.errors`` describes."""
        return self.recalibration().errors if self.recalibrates else no_errors(len(self.section))

    @stage("columns", after=Stage.BINS, keep=Keep.MEMORY)
    def all_bins(self) -> Bins:
        """Return the columns of the whole section."""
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

    def columns_note(self, bins: Bins | None = None) -> str:
        """Say in one sentence how peaks became the matrix's columns, or some other ``bins``."""
        recalibration = self.recalibration() if self.recalibrates else None
        return describe_columns(bins or self.binned().bins, recalibration)

    def around(self, mz: float, slack_ppm: float = 0.0) -> tuple[float, float]:
        """Return the range that a typed m/z stands for, on any one section's calibration."""
        if self.recalibrates:
            shifts = np.array([part.shift for part in self.recalibration().parts])
            slack_ppm += float(np.abs(error_ppm(shifts, mz)).max())
        return self.all_bins().around(mz, slack_ppm)

    def window(self, low: float, high: float) -> F64:
        """Return each pixel's total height in a range of recalibrated m/z, noise included."""
        return window(self.section.spectra, low, high, self.mass_errors()).total

    def left_out_ranges(self) -> list[tuple[float, float]]:
        """Return the m/z range of each value that the recipe leaves out."""
        return [self.around(mz, _LEFT_OUT_SLACK_PPM) for mz in self.recipe.without_mz]

    def allowed(self) -> Mask:
        """Return the pixels that the recipe does not leave out."""
        allowed = np.ones(len(self.section), bool)
        if self.recipe.within:
            allowed &= Pixels.union(self.recipe.within).mask
        if self.recipe.leave_out:
            allowed &= ~Pixels.union(self.recipe.leave_out).mask
        return allowed

    @stage("peak lists", after=Stage.PEAKS, keep=Keep.MEMORY)
    def peaks(self) -> Peaks:
        """Return the peak lists that are not left out or empty."""
        spectra = self.section.spectra
        if ranges := self.left_out_ranges():
            spectra = spectra.keep_points(matrix.outside(spectra, self.mass_errors(), ranges))
        chosen = self.allowed() & (spectra.counts > 0)
        if not chosen.any():
            raise ImsdashError("No pixel with peaks is left to cluster.")
        return Peaks(np.flatnonzero(chosen), spectra.keep_spectra(chosen))

    def _in_columns(self) -> Binned:
        """Return a row for each peak list, in the recipe's order, over all the columns."""
        (pixels, spectra), bins = self.peaks(), self.all_bins()
        rows = matrix.bin_peaks(spectra, self.mass_errors()[pixels], bins)
        if self.recipe.pixel_order == "position":
            order = self.section.sampled_grid.only(pixels).raster_order()
            if (np.diff(order) < 0).any():
                rows, pixels = rows.take(order), pixels[order]
        return Binned(rows, bins, pixels)

    def _peak_list_of(self, pixels: I64) -> I64:
        """Return the index in :meth:`peaks` of each of some pixels."""
        return np.searchsorted(self.peaks().pixels, pixels)

    def _blank_rows(self, binned: Binned) -> Mask:
        """Tell which rows of a matrix hold only noise, or nothing."""
        peak_counts = self.peaks().spectra.counts[self._peak_list_of(binned.pixels)]
        return blank_rows(binned.rows, peak_counts, binned.bins.noise_caught)

    @stage("matrix", after=Stage.PEAKS, keep=Keep.MEMORY)
    def binned(self) -> Binned:
        """Return the matrix of raw heights, without blank rows or empty columns."""
        binned = self._in_columns()
        rows, bins, pixels = binned
        blank = self._blank_rows(binned)
        if blank.all():
            raise ImsdashError("The pixels that are left have only noise peaks.")
        if blank.any():
            rows, pixels = rows.take(np.flatnonzero(~blank)), pixels[~blank]
        return Binned(*matrix.drop_empty_columns(rows, bins), pixels)

    def blank(self) -> Mask:
        """Tell which rows of the matrix hold only noise. None do, as :meth:`binned` drops them."""
        return np.zeros(len(self.pixels()), bool)

    @stage("pixels of the rows", after=Stage.PEAKS, keep=Keep.MEMORY)
    def pixels(self) -> I64:
        """Return the pixel of each row of the matrix."""
        return self.binned().pixels

    def by_row(self, values: Array) -> Array:
        """Turn one value for each peak list into one for each row of the matrix."""
        return np.asarray(values[self._peak_list_of(self.pixels())])

    def calibrant_errors(self) -> F64:
        """Return the mass errors that the search for calibrants has to follow."""
        return large_errors(self.mass_errors(), self.recipe.calibrants)

    def calibrant_heights(self) -> F64:
        """Return heights of shape (peak lists, calibrants), even if left out of the matrix."""
        return self._calibrant_heights(self.recipe.calibrants)

    @stage("calibrant heights", after=Stage.PEAKS, keep=Keep.MEMORY)
    def _calibrant_heights(self, calibrants: tuple[float, ...]) -> F64:
        errors = large_errors(self.mass_errors(), calibrants)
        heights = normalise.calibrant_heights(self.section.spectra, calibrants, errors)
        return heights[self.peaks().pixels]

    def pic_problem(self) -> str:
        """Say why PIC cannot be used, if it cannot."""
        return self._pic_problem(self.recipe.calibrants)

    @stage("PIC problem", after=Stage.PEAKS, keep=Keep.BACKEND)
    def _pic_problem(self, calibrants: tuple[float, ...]) -> str:
        try:
            normalise.require_calibrants(self._calibrant_heights(calibrants))
        except ImsdashError as error:
            return str(error)
        return ""

    def reference(self) -> F64 | None:
        """Return the levels that get factor 1, if they are not to come from these pixels."""
        return None

    def factors(self) -> Factors:
        """Return the normalisation factor of each row."""
        kind = self.recipe.effective()["normalisation"]
        return self._factors(kind, self.recipe.calibrants, self.reference())

    @stage("normalisation factors", after=Stage.PEAKS, keep=Keep.MEMORY)
    def _factors(self, kind: str, calibrants: tuple[float, ...], reference: F64 | None) -> Factors:
        if kind != "pic":
            factors = normalise.by_summary(self.peaks().spectra, kind, reference)
        elif problem := self.pic_problem():
            raise ImsdashError(problem)
        else:
            factors = normalise.pic(self._calibrant_heights(calibrants), reference)
        return factors._replace(values=self.by_row(factors.values))

    @stage("log gain", after=Stage.PEAKS, keep=Keep.MEMORY)
    def log_gain(self) -> float:
        """Return the factor on all peaks before the log."""
        grouped = self.all_bins().unit == "grouped"  # then noise peaks have no say
        heights = self.binned().rows.data if grouped else self.peaks().spectra.intensity
        return transform.log_gain(heights)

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

    def placed(self, values: Array, empty: float = np.nan) -> Array:
        """Put one value for each row of the matrix at its pixel."""
        result = np.full(len(self.section), empty, values.dtype)
        result[self.pixels()] = values
        return result

    def per_pixel(self, values: Array, empty: float = np.nan) -> Array:
        """Make a map of one value for each row. In a large study, a row stands for a few pixels."""
        return self.section.filled_in(self.placed(values, empty))
