"""Seeded synthetic sections that resemble a peritoneal implant of ovarian cancer.

Intensities follow the model of Conway (2016, section 4.4), x = N · S · ε: N is the instrument's
gain at the pixel, S the tissue's signal and ε noise. All seeds share one tissue chemistry, and
differ as patients do in shape, gain and drift.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from imsdash import limits, progress
from imsdash.arrays import F32, F64, I64, U8, Array, Mask
from imsdash.errors import ImsdashError
from imsdash.recipe import CALIBRANTS
from imsdash.section import Pixels, Region, Section

TISSUES = ("Background", "Stroma", "Adipose", "Tumour")
DEFAULT_PIXELS = 14_000
_SMALLEST = 100
_PIXEL_SIZE_UM = 100.0
_BORDER = 0.008  # width of the change from one tissue to the next, as a share of the section
_DETECTION_LIMIT = 170.0
_STRAY_PEAKS = 24  # mean count in a pixel of peptides that are rare everywhere
_BATCH = 4096


@dataclass(frozen=True, eq=False)
class Demo:
    """A synthetic section with the answer that it was made from."""

    section: Section
    truth: U8
    """Each pixel's main tissue: 1 for the first of :data:`TISSUES`, and so on."""


@dataclass(frozen=True, eq=False)
class _Chemistry:
    mz: F64
    """All species, sorted."""
    common: I64
    """Indices of the species that have a tissue signal; the calibrants come first."""
    signal: F32
    """Mean height, tissues by common species."""
    stray: I64


def demo(pixels: int = DEFAULT_PIXELS, seed: int = 0) -> Demo:
    """Make a section of about ``pixels`` pixels, with its tumour as a region."""
    if pixels < _SMALLEST or seed < 0:
        raise ImsdashError(f"A demo needs at least {_SMALLEST} pixels and a seed of 0 or more.")
    limits.require(pixels, limits.PIXELS // 2, "pixels")
    rng = np.random.default_rng([seed, pixels])
    measured, shares = _anatomy(pixels, rng)
    row, column = np.nonzero(measured)
    gain = _gain(row, column, rng)
    drift = np.exp(rng.uniform(0.9, 1.3) * (0.5 - column / column.max()))
    chemistry = _chemistry()

    counts, mz, intensity = [], [], []
    for start in range(0, len(row), _BATCH):
        progress.report("Making the synthetic section", start / len(row))
        part = slice(start, start + _BATCH)
        count, species, height = _spectra(chemistry, shares[part], gain[part], drift[part], rng)
        mass_error = np.repeat(rng.normal(0, 7e-6, len(count)), count)
        mz.append(chemistry.mz[species] * (1 + mass_error + rng.normal(0, 7e-6, len(species))))
        counts.append(count)
        intensity.append(height)

    truth = (shares.argmax(axis=1) + 1).astype(np.uint8)
    section = Section(
        name="Synthetic ovarian demo" + (f" {seed}" if seed else ""),
        x=(column + 1).astype(float),
        y=(row + 1).astype(float),
        offsets=np.r_[0, np.cumsum(np.concatenate(counts))],
        mz=np.concatenate(mz),
        intensity=np.concatenate(intensity),
        pixel_size_um=(_PIXEL_SIZE_UM, _PIXEL_SIZE_UM),
        synthetic=True,
        regions=(Region("Tumour (synthetic)", Pixels(truth == len(TISSUES))),),
    )
    return Demo(section, truth)


def _chemistry() -> _Chemistry:
    rng = np.random.default_rng(2016)
    # Peptide masses bunch near whole multiples of 1.000495 Da; take at most one from each bunch.
    nominal = np.setdiff1d(np.arange(900, 4500), np.round(np.array(CALIBRANTS) / 1.000495))
    peptides = nominal * 1.000495 + rng.normal(0, 0.05, len(nominal))
    mz = np.sort(np.r_[peptides, CALIBRANTS])
    calibrants = np.searchsorted(mz, CALIBRANTS)
    others = np.setdiff1d(np.arange(len(mz)), calibrants)

    # How many species, and their mean height in each tissue relative to the detection limit.
    families = [
        (34, (2.6, 1.6, 1.9, 1.3)),  # matrix and trypsin
        (34, (2.0, 0.3, 0.5, 0.2)),  # suppressed by tissue
        (50, (0.1, 1.8, 1.3, 1.8)),  # any tissue
        (44, (0.1, 2.0, 0.3, 0.8)),  # connective tissue
        (36, (0.1, 0.3, 2.1, 0.2)),
        (48, (0.1, 0.3, 0.2, 2.1)),
    ]
    signal = np.hstack([np.repeat(np.array(levels)[:, None], n, 1) for n, levels in families])
    signal *= rng.lognormal(0, 0.45, signal.shape[1]) * rng.lognormal(0, 0.15, signal.shape)
    sprayed = np.outer((1.2, 1.0, 1.1, 0.9), (60, 14, 34, 42))
    likelihood = np.exp(-mz[others] / 900)
    chosen = rng.choice(others, signal.shape[1], replace=False, p=likelihood / likelihood.sum())
    return _Chemistry(
        mz=mz,
        common=np.r_[calibrants, chosen],
        signal=(np.hstack([sprayed, signal]) * _DETECTION_LIMIT).astype(np.float32),
        stray=np.setdiff1d(others, chosen),
    )


def _spectra(
    chemistry: _Chemistry, shares: F32, gain: F64, drift: F64, rng: np.random.Generator
) -> tuple[I64, I64, F32]:
    """Return the peak count of each pixel, and every peak's species and height."""
    signal = np.einsum("pt,ts->ps", shares, chemistry.signal)
    signal[:, 0] *= drift
    signal *= np.exp(0.45 * rng.standard_normal(signal.shape, np.float32))
    # Gain lifts the noise floor along with the peaks, so it hardly changes which are detected.
    found = signal * gain[:, None] ** 0.08 > _DETECTION_LIMIT
    found[:, : len(CALIBRANTS)] &= rng.random((len(gain), 4)) > (0.02, 0.18, 0.04, 0.015)

    heights = np.zeros((len(gain), len(chemistry.mz)), np.float32)
    heights[:, chemistry.common] = signal * found
    owner = np.repeat(np.arange(len(gain)), rng.poisson(_STRAY_PEAKS, len(gain)))
    stray = chemistry.stray[(rng.random(len(owner)) ** 1.6 * len(chemistry.stray)).astype(int)]
    heights[owner, stray] = _DETECTION_LIMIT * (1 + rng.exponential(0.3, len(owner)))

    pixel, species = np.divmod(np.flatnonzero(heights > 0), heights.shape[1])
    height = (heights[pixel, species] * gain[pixel]).astype(np.float32)
    return np.bincount(pixel, minlength=len(gain)), species, height


def _gain(row: I64, column: I64, rng: np.random.Generator) -> F64:
    """The source fouls as the raster moves down, and each line differs a little."""
    elapsed = np.linspace(0.5, -0.5, len(row))
    lines = rng.normal(0, 0.12, row.max() + 1)[row]
    spray = 0.15 * np.sin(2 * np.pi * (column / column.max() * 2.5 + rng.random()))
    level = rng.normal(0, 0.2) + rng.uniform(1.6, 2.0) * elapsed
    gain: F64 = np.exp(level + lines + spray + rng.normal(0, 0.2, len(row)))
    return gain


def _anatomy(pixels: int, rng: np.random.Generator) -> tuple[Mask, F32]:
    """Return the measured area, and the share of each tissue in each of its pixels."""
    side = int(np.sqrt(pixels) * 1.6)
    v, u = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]

    def waves(count: int) -> Array:
        field = ndimage.zoom(rng.normal(size=(count, count)), side / count, mode="nearest")
        return np.asarray(field / field.std())

    # Every shape below is a field that is positive inside, in units of distance.
    u, v = u + 0.035 * waves(5), v + 0.035 * waves(5)
    angle, radius = np.arctan2(v, u / 1.12), np.hypot(u / 1.12, v)
    lobes = sum(0.09 / n * np.cos(n * angle + rng.uniform(0, 7)) for n in (2, 3, 4))
    edge = np.partition((radius - lobes).ravel(), pixels)[pixels]
    measured = radius - lobes < edge
    tissue = edge * 0.88 - radius + lobes + 0.022 * waves(9) + 0.009 * waves(28)

    facing = rng.uniform(0, 2 * np.pi)
    fat = u * np.cos(facing) + v * np.sin(facing) - 0.12 + 0.09 * waves(7) + 0.035 * waves(24)
    fat = np.minimum(
        fat, 0.06 * np.abs(waves(10) + 0.2 * waves(30)) - 0.008
    )  # fibrous septa between the lobules
    tumour = np.full_like(u, -1)
    for turn, reach, size in (
        (0, 0.34, 0.16),
        (1.25, 0.4, 0.115),
        (-1.2, 0.39, 0.1),
        (3, 0.06, 0.07),
    ):
        towards = facing + np.pi + turn + rng.normal(0, 0.12)
        away = np.hypot(u - reach * np.cos(towards), v - reach * np.sin(towards))
        tumour = np.maximum(tumour, size * rng.uniform(0.9, 1.15) - away)
    tumour += 0.016 * waves(20) + 0.005 * waves(50)

    in_tissue, in_fat, in_tumour = (
        special.expit(field[measured] / _BORDER) for field in (tissue, fat, tumour)
    )
    host = in_tissue * (1 - in_tumour)
    shares = np.c_[1 - in_tissue, host * (1 - in_fat), host * in_fat, in_tissue * in_tumour]
    box = np.ix_(measured.any(axis=1), measured.any(axis=0))
    return measured[box], shares.astype(np.float32)
