"""Seeded synthetic sections that resemble a peritoneal implant of ovarian cancer.

Intensities follow the model of Conway (2016, section 4.4), x = N · S · ε: N is the instrument's
gain at the pixel, S the tissue's signal and ε noise. All seeds share one list of ions, and differ
as patients and slides do: in shape, levels, gain and mass errors.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from imsdash.core import limits, progress
from imsdash.core.arrays import F64, I64, U8, frozen
from imsdash.core.errors import ImsdashError
from imsdash.core.lazy import cached_property
from imsdash.core.section import Pixels, Region, Section, Spectra
from imsdash.synthetic import heights, instrument
from imsdash.synthetic.anatomy import TISSUES, Anatomy, make_anatomy
from imsdash.synthetic.chemistry import Chemistry, Ions, make_chemistry
from imsdash.synthetic.conditions import Conditions, preset
from imsdash.synthetic.heights import Peaks
from imsdash.synthetic.instrument import NOISE

__all__ = ["DEFAULT_PIXELS", "NOISE", "TISSUES", "Demo", "demo"]

DEFAULT_PIXELS = 14_000
_SMALLEST = 100
_PIXEL_SIZE_UM = 100.0
_NAMES = {"peptides": "Synthetic ovarian demo", "lipids": "Synthetic ovarian lipid demo"}
_BATCH_PIXELS = 1024
_BATCH_CELLS = 500_000  # pixels times ions


@dataclass(frozen=True, eq=False)
class Demo:
    """A synthetic section with the answers that it was made from."""

    section: Section
    truth: U8
    """Each pixel's main tissue: 1 for the first of :data:`TISSUES`, and so on."""
    ions: Ions
    """The real ions, with their exact m/z. A rare one may be in no pixel."""
    ion_of_peak: NDArray[np.int16]
    """For each of the section's peaks, its place in :attr:`ions`, or -1 for noise."""
    conditions: Conditions

    @cached_property
    def clean(self) -> Section:
        """The same pixels and heights, without noise peaks, on one shared list of exact m/z."""
        real = self.ion_of_peak != NOISE
        spectra = self.section.spectra.keep_points(real)
        matrix = sparse.csr_array((spectra.intensity, self.ion_of_peak[real], spectra.offsets))
        matrix = matrix.sorted_indices()  # scatter may have swapped two close ions
        return replace(
            self.section,
            offsets=matrix.indptr,
            mz=self.ions.mz[matrix.indices],
            intensity=matrix.data,
            shared_mz=self.ions.mz,
        )


def demo(
    pixels: int = DEFAULT_PIXELS,
    seed: int = 0,
    *,
    kind: str | None = None,
    conditions: Conditions | None = None,
) -> Demo:
    """Make a synthetic section, with its tumour as a region.

    Parameters
    ----------
    pixels
        About how many pixels it has.
    seed
        Each seed is another patient on another slide.
    kind
        ``"peptides"`` (TOF) or ``"lipids"`` (high resolution). By default it is the kind of the
        conditions, or peptides if there are none.
    conditions
        Drift, noise, tumour size and so on. By default, the kind's preset.
    """
    if conditions is None:
        conditions = preset("peptides" if kind is None else kind)
    elif kind not in (None, conditions.kind):
        raise ImsdashError(f"These conditions are for {conditions.kind}, not {kind}.")
    if pixels < _SMALLEST or seed < 0:
        raise ImsdashError(f"A demo needs at least {_SMALLEST} pixels and a seed of 0 or more.")
    limits.require(pixels, limits.PIXELS // 2, "pixels")
    limits.require(pixels * _peaks_per_pixel(conditions), limits.PEAKS, "peaks")

    rng = np.random.default_rng([seed, pixels])
    anatomy = make_anatomy(pixels, conditions.tumour_share, rng)
    chemistry = make_chemistry(conditions)
    spectra, ion_of_peak = _acquire(anatomy, chemistry, conditions, rng)

    truth, name = anatomy.main_tissue(), _NAMES[conditions.kind]
    section = Section(
        name=f"{name} {seed}" if seed else name,
        x=(anatomy.column + 1).astype(float),
        y=(anatomy.row + 1).astype(float),
        offsets=spectra.offsets,
        mz=spectra.mz,
        intensity=spectra.intensity,
        pixel_size_um=(_PIXEL_SIZE_UM, _PIXEL_SIZE_UM),
        synthetic=True,
        regions=(Region("Tumour (synthetic)", Pixels(truth == len(TISSUES))),),
    )
    return Demo(section, truth, chemistry.ions, ion_of_peak, conditions)


def _peaks_per_pixel(conditions: Conditions) -> float:
    """Return the expected number, noise included."""
    real = conditions.ions * conditions.detected_share
    real += conditions.rare_ions * conditions.rare_share
    return real / (1 - conditions.noise_share)


def _acquire(
    anatomy: Anatomy, chemistry: Chemistry, conditions: Conditions, rng: np.random.Generator
) -> tuple[Spectra, NDArray[np.int16]]:
    """Return every pixel's spectrum, and the ion of each peak."""
    # Each part has its own random numbers, so that changing one leaves the others as they were.
    signal_rng, rare_rng, mass_rng, noise_rng = rng.spawn(4)
    gain = instrument.make_gain(anatomy, rng)
    signal = heights.make_signal(anatomy, chemistry, conditions, signal_rng)
    errors = instrument.make_mass_errors(
        anatomy, chemistry.ions.mz, chemistry.mz_range, signal.median_height, conditions, mass_rng
    )
    rare_ions = np.flatnonzero(chemistry.ions.rare)
    noise_per_pixel = conditions.noise_share * _peaks_per_pixel(conditions)

    # These grow in place. Joining a list of batches would hold a large section in memory twice.
    mz, intensity, ion = bytearray(), bytearray(), bytearray()
    counts = np.zeros(len(anatomy), np.int64)
    step = min(_BATCH_PIXELS, _BATCH_CELLS // conditions.ions)
    for start in range(0, len(anatomy), step):
        progress.report("Making the synthetic section", start / len(anatomy))
        batch = slice(start, start + step)
        size = len(gain[batch])
        real = _joined(
            signal.draw(batch, gain[batch], signal_rng),
            heights.rare_peaks(size, rare_ions, conditions.rare_share, rare_rng),
        )
        noise, noise_mz = instrument.noise_peaks(
            size, noise_per_pixel, chemistry.mz_range, noise_rng
        )
        peaks = _joined(real, noise)
        measured = np.concatenate([errors.measure(batch, real, mass_rng), noise_mz])

        order = _by_pixel_and_mz(peaks.pixel, measured)
        recorded = peaks.height * gain[batch][peaks.pixel]
        counts[batch] = np.bincount(peaks.pixel, minlength=size)
        mz += measured[order].tobytes()
        intensity += recorded[order].astype(np.float32).tobytes()
        ion += peaks.ion[order].astype(np.int16).tobytes()
    spectra = Spectra.counted(
        counts, np.frombuffer(mz, np.float64), np.frombuffer(intensity, np.float32)
    )
    return spectra, frozen(np.frombuffer(ion, np.int16), np.int16)


def _joined(first: Peaks, second: Peaks) -> Peaks:
    return Peaks(
        pixel=np.concatenate([first.pixel, second.pixel]),
        ion=np.concatenate([first.ion, second.ion]),
        height=np.concatenate([first.height, second.height]),
    )


def _by_pixel_and_mz(pixel: I64, mz: F64) -> I64:
    """Return the order of a batch's peaks. One integer key sorts much faster than two keys."""
    # The m/z, which is under 2¹³, fills the lower 52 bits, and the pixel the 10 above them.
    return np.argsort((pixel << 52) + (mz * 2.0**39).astype(np.int64), kind="stable")
