"""From a file to a section: clean the spectra, pick peaks if need be, and say what was done."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from imsdash.analysis import profile
from imsdash.compute import threads
from imsdash.core import limits, progress
from imsdash.core.arrays import F64, I64, Mask
from imsdash.core.errors import ImsdashError, counted
from imsdash.core.grid import Grid
from imsdash.core.lazy import cached_property
from imsdash.core.reading import Reading
from imsdash.core.section import Section, Spectra
from imsdash.io import open_scan, stored
from imsdash.io.files import atomic, naming
from imsdash.io.scan import Batch, matrix_reader

_EXAMPLES = 12
_REPAIRS = {
    "missing": "missing or NaN, and {} as zero",
    "negative": "negative, and {} as zero",
    "unplaced": "without a valid m/z, and {} as absent",
}


def read(path: str | PathLike[str], **settings: Any) -> Section:
    """Read a section from any supported file or folder.

    The formats are imzML, Analyze 7.5, AnnData, Bruker peak lists, tables and imsdash's own.
    Profile spectra are turned into peak lists. The keywords are the fields of
    :class:`imsdash.Reading`, such as ``pixel_size=50`` in µm.
    """
    path, reading = Path(path), Reading(**settings)
    with naming(path):
        if stored.is_stored(path):
            section, size = stored.load(path), reading.pixel_size
            return section.described(pixel_size_um=(size, size)) if size else section
        return Import(path, reading).section()


def write(section: Section, path: str | PathLike[str]) -> None:
    """Store a section as a new folder, which :func:`read` opens at once whatever its size."""
    path = Path(path)
    with naming(path):
        if path.exists():
            raise ImsdashError("It exists already. Choose another name.")
        with atomic(path) as draft:
            stored.write(draft, section)


@dataclass(frozen=True, kw_only=True)
class FileInfo:
    """A file as it is stored, before any cleaning or peak picking."""

    format: str
    pixels: int
    points: int
    """The number of intensities that are finite and not zero."""
    total_intensity: float
    mz_min: float | None
    mz_max: float | None
    width: int
    height: int
    """The size of the section's picture, in pixels."""
    slices: int
    pixel_size_um: tuple[float, float] | None
    signal: str
    """``profile`` or ``centroid``."""
    missing_cells: int
    synthetic: bool
    notes: list[str]


class Import:
    """Reads one file into a section, and collects notes on what was assumed or repaired."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self.reading, self.scan = path, reading, open_scan(path)
        self.grid = Grid.of(self.scan.x, self.scan.y, self.scan.z)
        self.notes = list(self.scan.notes)
        self.repairs: Counter[str] = Counter()
        self.missing_cells = 0
        self._axes: list[F64 | None] = []

    @cached_property
    def _raster_order(self) -> I64:
        """The spectra line by line from the top left, in whatever order the file lists them."""
        return np.argsort(self.grid.cell, kind="stable")

    @cached_property
    def examples(self) -> list[Spectra]:
        """A few whole spectra from across the section."""
        filled = self._raster_order[self.scan.counts[self._raster_order] > 0]
        if not len(filled):
            return []
        chosen = filled[np.unique(np.linspace(0, len(filled) - 1, _EXAMPLES).astype(int))]
        return [_curves(self.scan.read(pixel, pixel + 1)) for pixel in chosen.tolist()]

    @cached_property
    def is_profile(self) -> bool:
        """Whether peaks have to be picked."""
        if self.reading.signal != "auto":
            return self.reading.signal == "profile"
        if self.scan.profile is None:
            votes = [
                profile.looks_like_profile(example.mz, example.intensity)
                for example in self.examples
                if example.intensity.any()
            ]
            guess = 2 * sum(votes) > len(votes)
            if guess or "table" not in self.scan.format:
                self.notes.append(
                    "The file does not say so, but its spectra look like "
                    f"{'profiles' if guess else 'peak lists'}."
                )
            return guess
        if self.scan.profile and self.scan.counts.max() < profile.SHORTEST:
            self.notes.append(
                "Its spectra are marked as profiles, but are so short that they count as peak "
                "lists."
            )
            return False
        return self.scan.profile

    @cached_property
    def picker(self) -> profile.Picker:
        """The peak picking that suits this file."""
        return profile.picker([example.intensity for example in self.examples], self.reading)

    @cached_property
    def calibrants(self) -> tuple[float, ...]:
        """The calibrants to align on."""
        if self.reading.align == "none" or not self.examples:
            return ()
        picked = [self.peaks_of(example) for example in self.examples]
        return profile.present_calibrants(Spectra.joined(picked), self.reading.calibrants)

    @property
    def pixel_size_um(self) -> tuple[float, float] | None:
        """The size given by the user, else by the file, else by the spacing of the coordinates."""
        if size := self.reading.pixel_size:
            return size, size
        across, down = self.grid.step
        across, down = (
            (across if np.ptp(self.scan.x) else down),
            (down if np.ptp(self.scan.y) else across),
        )
        unit = self.scan.coordinate_um if len(self.scan.x) > 1 else None
        if stated := self.scan.pixel_size_um:
            thinned = self.scan.format == "imzML"  # its positions count pixels, which may skip
            return (stated[0] * across, stated[1] * down) if thinned and across == down else stated
        return (across * unit, down * unit) if unit else None

    def denoised(self, curves: Spectra) -> Spectra:
        """Apply the wavelet filter, if it was chosen; the others are part of the picker."""
        if self.reading.smoother != "wavelet":
            return curves
        parts = np.split(curves.intensity, curves.offsets[1:-1])
        parts = threads.parallel_map(
            partial(profile.wavelet_denoised, width=self.picker.width), parts
        )
        return Spectra.of(curves.offsets, curves.mz, np.concatenate(parts))

    def peaks_of(self, curves: Spectra) -> Spectra:
        """Pick the peaks of profile spectra."""
        shared = len(curves.mz) != len(curves.intensity)
        picked = profile.pick(self.denoised(curves), self.picker, shared=shared)
        return picked.keep_points(picked.intensity > 0)

    def info(self) -> FileInfo:
        """Describe the file as it is stored, before any cleaning or peak picking."""
        points, total, low, high = 0, 0.0, np.inf, -np.inf
        for _, batch in self._batches():
            present = np.flatnonzero(np.isfinite(batch.intensity) & (batch.intensity != 0))
            mz = batch.mz_at(present)
            mz = mz[np.isfinite(mz)]
            points += len(present)
            total += float(batch.intensity[present].sum(dtype=np.float64))
            self.missing_cells += int(np.isnan(batch.intensity).sum())
            low, high = min(low, mz.min(initial=np.inf)), max(high, mz.max(initial=-np.inf))
        return FileInfo(
            format=self.scan.format,
            pixels=len(self.scan.x),
            points=points,
            total_intensity=total,
            mz_min=float(low) if low <= high else None,
            mz_max=float(high) if low <= high else None,
            width=self.grid.width,
            height=self.grid.height,
            slices=int(self.grid.panel.max()) + 1,
            pixel_size_um=self.pixel_size_um,
            signal="profile" if self.is_profile else "centroid",
            missing_cells=self.missing_cells,
            synthetic=self.scan.synthetic,
            notes=self.notes,
        )

    def section(self, folder: Path | None = None) -> Section:
        """Read everything, into memory or, a batch at a time, into a new stored ``folder``."""
        scan, kept = self.scan, self._first_at_each_position()
        if not self.is_profile:
            self._impute()
        batches = self._peak_lists(kept)
        spectra = stored.write_peaks(folder, batches) if folder else Spectra.joined(list(batches))
        if not len(spectra.mz):
            raise ImsdashError(
                "No peaks were found in it."
                if self.is_profile
                else "All its intensities are zero or missing."
            )
        if self.is_profile:
            aligned = (
                f" and aligned on {counted(len(self.calibrants), 'calibrant')}"
                if self.calibrants
                else ""
            )
            self.notes.append(
                f"Peaks were picked at a signal to noise of {self.reading.snr:g}{aligned}."
            )
        self.missing_cells += self.repairs["missing"]
        for kind, count in self.repairs.items():
            if count:
                were, verb = ("was", "counts") if count == 1 else ("were", "count")
                self.notes.append(
                    f"{counted(count, 'value')} {were} {_REPAIRS[kind].format(verb)}."
                )
        section = Section(
            name=scan.name or (self.path.resolve().name if self.path.is_dir() else self.path.stem),
            x=scan.x[kept],
            y=scan.y[kept],
            z=None if scan.z is None else scan.z[kept],
            shared_mz=self._shared_mz(),
            pixel_size_um=self.pixel_size_um,
            synthetic=scan.synthetic,
            regions=scan.regions,
            notes=tuple(self.notes),
            **spectra._asdict(),
        )
        if folder:
            stored.write_rest(folder, section)
        return section

    def _batches(self) -> Iterator[tuple[slice, Batch]]:
        for start, stop in self.scan.spans():
            progress.report(f"Reading the spectra of {self.path.name}", start / len(self.scan.x))
            yield slice(start, stop), self.scan.read(start, stop)

    def _first_at_each_position(self) -> Mask:
        kept = np.zeros(len(self.scan.x), bool)
        kept[np.unique(self.grid.cell, return_index=True)[1]] = True
        if repeats := np.count_nonzero(~kept):
            first = kept.argmin()
            found = (
                f"{counted(repeats, 'spectrum repeats', 'spectra repeat')} an earlier position, "
                f"first at x = {self.scan.x[first]:.12g}, y = {self.scan.y[first]:.12g}"
            )
            if not self.scan.repeats_allowed:
                raise ImsdashError(f"{found}. Keep one section in each file or folder.")
            self.notes.append(f"{found}; the first at each position is used.")
        return kept

    def _impute(self) -> None:
        first = self.scan.read(0, 1)
        if self.reading.missing == "zero" or not first.shared or np.ptp(self.scan.counts):
            return
        limits.require(self.scan.counts.sum(), limits.IMPUTED_CELLS, "cells to fill from")
        whole = self.scan.read(0, len(self.scan.x))
        _check_heights(whole)
        values = whole.intensity.astype(np.float32).reshape(len(self.scan.x), -1)
        if whole.shared and (count := int(np.isnan(values).sum())):
            from imsdash.analysis.impute import impute

            self.missing_cells = count
            # The donors, ties between them and the random start of the SVD all go by row.
            order = self._raster_order
            values[order] = impute(values[order], self.reading.missing)
            self.scan.read = matrix_reader(whole.mz, values)
            method = (Reading.options()["missing"].choices or {})[self.reading.missing]
            self.notes.append(f"{counted(count, 'missing cell')} filled by: {method}.")

    def _peak_lists(self, kept: Mask) -> Iterator[Spectra]:
        total = 0
        for pixels, batch in self._batches():
            if self.is_profile:
                spectra = self.peaks_of(_curves(batch))
                spectra = profile.aligned(spectra, self.calibrants) if self.calibrants else spectra
            else:
                spectra = self._cleaned(batch)
                axis = batch.mz if batch.shared else None
                if not (self._axes and np.array_equal(axis, self._axes[0])):  # type: ignore[arg-type]
                    self._axes = [*self._axes[:1], axis]
            total += len(spectra.mz)
            limits.require(total, limits.PEAKS, "peaks")
            yield spectra.keep_spectra(kept[pixels])

    def _cleaned(self, batch: Batch) -> Spectra:
        _check_heights(batch)
        heights = batch.intensity.astype(np.float32, copy=False)
        present = heights > 0
        if present.all() and not batch.shared:
            spectra = Spectra.counted(batch.counts, batch.mz, heights)
        else:
            self.repairs["missing"] += int(np.count_nonzero(np.isnan(heights)))
            self.repairs["negative"] += int(np.count_nonzero(heights < 0))
            points = np.flatnonzero(present)
            offsets = np.asarray(np.searchsorted(points, np.r_[0, np.cumsum(batch.counts)]))
            spectra = Spectra.of(offsets, batch.mz_at(points), heights[points])
        placed = _valid(spectra.mz)
        self.repairs["unplaced"] += len(placed) - int(np.count_nonzero(placed))
        if not placed.any() and len(placed):
            raise ImsdashError(f"Its m/z values do not lie between 0 and {limits.MZ:,}.")
        return _in_order(spectra.keep_points(placed))

    def _shared_mz(self) -> F64 | None:
        axis = self.scan.shared_mz
        if axis is None and len(self._axes) == 1:
            axis = self._axes[0]
        return None if axis is None or self.is_profile else np.unique(axis[_valid(axis)])


def _valid(mz: F64) -> Mask:
    return (mz > 0) & (mz <= limits.MZ)


def _check_heights(batch: Batch) -> None:
    if (
        len(batch.intensity)
        and (top := float(np.fmax.reduce(np.abs(batch.intensity)))) > limits.INTENSITY
    ):
        raise ImsdashError(
            f"It holds an intensity of {top:.3g}, which no instrument measures. The file is "
            "damaged."
        )


def _in_order(spectra: Spectra) -> Spectra:
    """Sort each spectrum by m/z, if any is not."""
    falls = np.flatnonzero(np.diff(spectra.mz) < 0) + 1
    if np.isin(falls, spectra.offsets).all():
        return spectra
    order = np.lexsort((spectra.mz, np.repeat(np.arange(spectra.size), spectra.counts)))
    return Spectra.of(spectra.offsets, spectra.mz[order], spectra.intensity[order])


def _curves(batch: Batch) -> Spectra:
    """Return profile spectra, finite and in order. A shared axis stays a single list."""
    heights = batch.intensity
    lowest, highest = heights.min(initial=0).item(), heights.max(initial=0).item()
    if not (lowest >= -limits.INTENSITY and highest <= limits.INTENSITY):  # or one is NaN
        _check_heights(batch)
        heights = np.nan_to_num(heights)
    if batch.shared and _valid(batch.mz).all() and (np.diff(batch.mz) >= 0).all():
        return Spectra.counted(batch.counts, batch.mz, heights)
    curves = Spectra.counted(
        batch.counts, np.tile(batch.mz, len(batch.counts)) if batch.shared else batch.mz, heights
    )
    return _in_order(curves.keep_points(_valid(curves.mz)))
