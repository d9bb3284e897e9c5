"""Which ions each pixel shows, and how tall they are before the instrument's gain."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from imsdash.core.arrays import F32, F64, I64
from imsdash.synthetic.anatomy import USUAL_SHARES, Anatomy
from imsdash.synthetic.chemistry import Chemistry
from imsdash.synthetic.conditions import Conditions
from imsdash.synthetic.molecules import Origin

DETECTION_LIMIT = 170.0
_MOLECULE_NOISE = 0.43  # log SD between pixels, which a molecule's adducts and isotopes share
_ION_NOISE = 0.12  # log SD of each ion on top of that
_CALIBRANT_LOSS = (0.02, 0.18, 0.04, 0.015)  # the share of pixels that lack each calibrant
_CRYSTAL_SHARE = 0.06  # of the pixels
_TRIAL_PIXELS = 200


class Peaks(NamedTuple):
    """The peaks of a batch of pixels, in any order."""

    pixel: I64
    """Counted from the start of the batch."""
    ion: I64
    height: F32


@dataclass(frozen=True, eq=False)
class Signal:
    """The expected heights in one section. "Ions" here are those with a pattern."""

    shares: F32
    """Pixels by tissues."""
    levels: F32
    """Tissues by molecules, in this patient."""
    patterns: F32
    """Pixels by the patterns that follow no tissue."""
    responses: F32
    """Patterns by molecules: the change in log height for one unit of the pattern."""
    ions: I64
    """Each ion's place among all ions."""
    molecule: I64
    """Each ion's molecule."""
    ion_factor: F32
    """Each ion's height for one unit of its molecule, on this slide."""
    calibrants: I64
    """Which of the ions are calibrants."""
    median_height: float
    """Of the peaks that are detected."""

    def draw(self, batch: slice, gain: F64, rng: np.random.Generator) -> Peaks:
        """Return the peaks that some pixels show, given those pixels' gain."""
        amount = np.einsum("pt,tm->pm", self.shares[batch], self.levels)
        log_factor = np.einsum("pk,km->pm", self.patterns[batch], self.responses)
        log_factor += _MOLECULE_NOISE * rng.standard_normal(amount.shape, np.float32)
        amount *= np.exp(log_factor)
        heights = np.take(amount, self.molecule, axis=1) * self.ion_factor
        heights *= np.exp(_ION_NOISE * rng.standard_normal(heights.shape, np.float32))

        # Gain lifts the noise floor along with the peaks, so it hardly changes which are detected.
        found = heights > (DETECTION_LIMIT / gain[:, None] ** 0.08).astype(np.float32)
        for calibrant, loss in zip(self.calibrants, _CALIBRANT_LOSS, strict=False):
            found[:, calibrant] &= rng.random(len(found)) > loss
        cells = np.flatnonzero(found)
        pixel, column = np.divmod(cells, found.shape[1])
        return Peaks(pixel, self.ions[column], heights.ravel()[cells])


def make_signal(
    anatomy: Anatomy, chemistry: Chemistry, conditions: Conditions, rng: np.random.Generator
) -> Signal:
    """Draw a patient, a slide, and the patterns on it that follow no tissue."""
    ions = np.flatnonzero(~chemistry.ions.rare)
    molecule, abundance = chemistry.ions.molecule[ions], chemistry.ions.abundance[ions]
    is_calibrant = chemistry.comes_from(Origin.CALIBRANT)

    levels = np.array([source.levels for source in chemistry.molecules]).T
    limit, median = _limit_and_median(levels[:, molecule] * abundance, conditions.detected_share)
    patient = np.exp(conditions.patient_sd * rng.standard_normal(levels.shape))
    levels *= DETECTION_LIMIT * np.where(is_calibrant, 1, patient / limit)

    # Isotopes have the name of their monoisotopic ion, and so get its factor.
    names, name_of_ion = np.unique(np.array(chemistry.ions.names)[ions], return_inverse=True)
    slide = np.exp(conditions.slide_sd * rng.standard_normal(len(names)))[name_of_ion]

    patterns, responses = _patterns(anatomy, chemistry, conditions, rng)
    return Signal(
        shares=anatomy.shares,
        levels=levels.astype(np.float32),
        patterns=patterns,
        responses=responses,
        ions=ions,
        molecule=molecule,
        ion_factor=(abundance * slide).astype(np.float32),
        calibrants=np.flatnonzero(is_calibrant[molecule]),
        median_height=DETECTION_LIMIT * median / limit,
    )


def _limit_and_median(levels: F64, detected_share: float) -> tuple[float, float]:
    """Return the level that a share of a usual section's ions pass, and the median of those."""
    rng = np.random.default_rng(15)
    trial = np.repeat(levels, np.round(_TRIAL_PIXELS * np.array(USUAL_SHARES)).astype(int), axis=0)
    trial *= rng.lognormal(0, np.hypot(_MOLECULE_NOISE, _ION_NOISE), trial.shape)
    limit, median = np.quantile(trial, [1 - detected_share, 1 - detected_share / 2])
    return float(limit), float(median)


def _patterns(
    anatomy: Anatomy, chemistry: Chemistry, conditions: Conditions, rng: np.random.Generator
) -> tuple[F32, F32]:
    """Return crystals, a gradient and the first calibrant's slope, and how molecules respond."""
    count = len(chemistry.molecules)
    is_calibrant = chemistry.comes_from(Origin.CALIBRANT)

    # A crystal covers a square of up to four pixels.
    blocks = rng.random((anatomy.row.max() // 2 + 1, anatomy.column.max() // 2 + 1))
    in_crystal = blocks[anatomy.row // 2, anatomy.column // 2] < _CRYSTAL_SHARE
    crystals = in_crystal * rng.uniform(0.5, 1.5, len(anatomy))
    to_crystals = conditions.crystals * np.where(chemistry.comes_from(Origin.MATRIX), 1, -0.5)

    gradient = anatomy.ramp(rng)
    to_gradient = np.where(is_calibrant, 0, conditions.gradient * rng.standard_normal(count))

    left_to_right = anatomy.column / anatomy.column.max() - 0.5
    to_position = np.zeros(count)
    if is_calibrant.any():
        to_position[0] = -rng.uniform(0.9, 1.3)

    patterns = np.column_stack([crystals, gradient, left_to_right])
    responses = np.vstack([to_crystals, to_gradient, to_position])
    return patterns.astype(np.float32), responses.astype(np.float32)


def rare_peaks(pixels: int, rare_ions: I64, share: float, rng: np.random.Generator) -> Peaks:
    """Return faint peaks of the rare ions, of which the light ones are the more frequent."""
    count = len(rare_ions)
    pixel = np.repeat(np.arange(pixels), rng.poisson(share * count, pixels))
    choice = (rng.random(len(pixel)) ** 1.6 * count).astype(np.int64)
    # An ion that was drawn twice for one pixel shows once.
    cells = np.sort(pixel * count + choice)
    pixel, choice = np.divmod(cells[np.diff(cells, prepend=-1) > 0], count)
    return Peaks(pixel, rare_ions[choice], faint_heights(len(pixel), rng))


def faint_heights(count: int, rng: np.random.Generator) -> F32:
    """Return heights just above the detection limit."""
    return (DETECTION_LIMIT * (1 + rng.exponential(0.3, count))).astype(np.float32)
