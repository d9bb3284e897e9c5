"""The shape of a synthetic section: a peritoneal implant of ovarian cancer on a glass slide."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from imsdash.core.arrays import F32, F64, I64, U8

TISSUES = ("Background", "Stroma", "Adipose", "Tumour")
USUAL_SHARES = (0.24, 0.46, 0.21, 0.09)
"""About how much of a section each tissue takes up, unless the tumour's size is changed."""

_BORDER = 0.008  # width of the change from one tissue to the next, as a share of the section
# Each nodule's direction in radians, its distance from the middle, and its radius.
_NODULES = ((0, 0.34, 0.16), (1.25, 0.4, 0.115), (-1.2, 0.39, 0.1), (3, 0.06, 0.07))


@dataclass(frozen=True, eq=False)
class Anatomy:
    """The measured pixels, in the order of the raster."""

    row: I64
    column: I64
    shares: F32
    """How much of each pixel is each tissue: pixels by tissues."""

    def __len__(self) -> int:
        return len(self.row)

    def main_tissue(self) -> U8:
        """Return each pixel's largest tissue, counting from 1."""
        return (self.shares.argmax(axis=1) + 1).astype(np.uint8)

    def ramp(self, rng: np.random.Generator) -> F64:
        """Return a plane that rises from -0.5 to 0.5 across the pixels, in a random direction."""
        angle = rng.uniform(0, 2 * np.pi)
        along = self.column * np.cos(angle) + self.row * np.sin(angle)
        return np.asarray((along - along.min()) / np.ptp(along) - 0.5)

    def smooth_field(self, rng: np.random.Generator) -> F64:
        """Return a tilted and gently warped surface over the pixels, with mean 0 and SD 1."""
        side = int(max(self.row.max(), self.column.max())) + 1
        field = 5 * self.ramp(rng) + _waves(4, side, rng)[self.row, self.column]
        return np.asarray((field - field.mean()) / field.std())


def _waves(count: int, side: int, rng: np.random.Generator) -> F64:
    """Return a square of smooth noise with SD 1, and about ``count`` bumps along a side."""
    field = ndimage.zoom(rng.normal(size=(count, count)), side / count, mode="nearest")
    return np.asarray(field / field.std())


def make_anatomy(pixels: int, tumour_share: float, rng: np.random.Generator) -> Anatomy:
    """Lay out ``pixels`` pixels, of which about ``tumour_share`` are tumour."""
    side = int(np.sqrt(pixels) * 1.6)
    v, u = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]

    def waves(count: int) -> F64:
        return _waves(count, side, rng)

    # Every shape below is a field that is positive inside, in units of distance.
    u, v = u + 0.035 * waves(5), v + 0.035 * waves(5)
    angle, radius = np.arctan2(v, u / 1.12), np.hypot(u / 1.12, v)
    lobes = sum(0.09 / n * np.cos(n * angle + rng.uniform(0, 7)) for n in (2, 3, 4))
    edge = np.partition((radius - lobes).ravel(), pixels)[pixels]
    measured = radius - lobes < edge
    tissue = edge * 0.88 - radius + lobes + 0.022 * waves(9) + 0.009 * waves(28)

    facing = rng.uniform(0, 2 * np.pi)
    fat = u * np.cos(facing) + v * np.sin(facing) - 0.12 + 0.09 * waves(7) + 0.035 * waves(24)
    between_septa = 0.06 * np.abs(waves(10) + 0.2 * waves(30)) - 0.008
    fat = np.minimum(fat, between_septa)

    tumour = np.full_like(u, -1)
    for turn, reach, size in _NODULES:
        towards = facing + np.pi + turn + rng.normal(0, 0.12)
        away = np.hypot(u - reach * np.cos(towards), v - reach * np.sin(towards))
        tumour = np.maximum(tumour, size * rng.uniform(0.9, 1.15) - away)
    tumour += 0.016 * waves(20) + 0.005 * waves(50)
    # All nodules grow or shrink by the same distance, so a small tumour has fewer of them.
    in_reach = tumour[measured & (tissue > 0)]
    tumour -= np.quantile(in_reach, 1 - tumour_share * pixels / len(in_reach))

    in_tissue, in_fat, in_tumour = (
        special.expit(field[measured] / _BORDER) for field in (tissue, fat, tumour)
    )
    host = in_tissue * (1 - in_tumour)
    shares = np.c_[1 - in_tissue, host * (1 - in_fat), host * in_fat, in_tissue * in_tumour]
    row, column = np.nonzero(measured)
    return Anatomy(row - row.min(), column - column.min(), shares.astype(np.float32))
