"""Lay a stained image over a section.

An alignment is a 3 × 3 affine matrix from positions in the stain, measured from its top left
corner, to positions in the section's picture.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import ndimage, optimize

from imsdash.analysis.shapes import moved
from imsdash.core import progress
from imsdash.core.arrays import F64, U8, Mask
from imsdash.core.errors import ImsdashError
from imsdash.core.grid import Grid

_WORKING_SIDE = 400
_PROBES = 4000
_SHADES = 6
_TURNS = 24
_UPRIGHT_BONUS = 1.05  # slides are usually scanned the same way up


class _ShadedSlide(NamedTuple):
    step: int
    """How many of the image's pixels one of these stands for."""
    tissue: Mask
    shade: U8


def _slide(image: U8) -> _ShadedSlide:
    """Shrink an RGB image of shape (height, width, 3), find its tissue and grade its shades."""
    step = max(max(image.shape[:2]) // _WORKING_SIDE, 1)
    small = ndimage.uniform_filter(image.astype(np.float32), (step + 2, step + 2, 1))[
        step // 2 :: step, step // 2 :: step
    ]
    glass = np.median(np.vstack([small[0], small[-1], small[:, 0], small[:, -1]]), axis=0)
    contrast = np.linalg.norm(small - glass, axis=2)
    solid = ndimage.binary_closing(
        np.pad(contrast > 0.25 * np.quantile(contrast, 0.95), 4), iterations=3
    )
    pieces, _ = ndimage.label(ndimage.binary_fill_holes(solid)[4:-4, 4:-4])
    sizes = np.bincount(pieces.ravel(), minlength=2)
    tissue = (sizes > 0.05 * sizes[1:].max())[pieces] & (pieces > 0)  # without dust and lettering
    if tissue.sum() < 10:
        raise ImsdashError("No tissue stands out from the glass in this image.")
    edges = np.quantile(contrast[tissue], np.arange(1, _SHADES) / _SHADES)
    return _ShadedSlide(
        step, tissue, np.where(tissue, 1 + np.searchsorted(edges, contrast), 0).astype(np.uint8)
    )


def _sampled(slide: _ShadedSlide, points: F64) -> U8:
    """Return the shade at positions in the stain, with glass beyond its edges."""
    column, row = np.floor(points / slide.step).astype(int).T
    height, width = slide.shade.shape
    within = (column >= 0) & (column < width) & (row >= 0) & (row < height)
    return np.asarray(slide.shade[row.clip(0, height - 1), column.clip(0, width - 1)] * within)


def _outline_guesses(grid: Grid, labels: U8) -> list[Mask]:
    """Return what may be tissue: all pixels with peaks, or those less the clusters at the rim."""
    picture = grid.picture(labels)
    rim = ndimage.binary_fill_holes(picture > 0)
    rim &= ~ndimage.binary_erosion(rim)
    share = np.bincount(picture[rim], minlength=2)[1:] / rim.sum()
    guesses = [picture > 0]
    for cluster in np.argsort(-share)[: np.count_nonzero(share > 0.1)]:
        guesses.append(guesses[-1] & (picture != cluster + 1))
    solid = (
        ndimage.binary_fill_holes(ndimage.binary_opening(guess, iterations=2)) for guess in guesses
    )
    return [guess for guess in solid if guess.sum() >= 10]


def _whitening(mask: Mask, offset: float, step: int) -> F64:
    """Return the matrix that takes a shape to mean 0 and unit covariance."""
    points = (np.argwhere(mask)[:, ::-1] + offset) * step
    sizes, axes = np.linalg.eigh(np.cov(points.T) + 1e-6 * np.eye(2))
    linear = axes / np.sqrt(sizes) @ axes.T
    return np.vstack([np.c_[linear, -linear @ points.mean(axis=0)], [0, 0, 1]])


def turning(degrees: float, *, flip: bool = False, about: tuple[float, float] = (0, 0)) -> F64:
    """Return a clockwise rotation around a point, after a left-right flip if wanted."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    linear = np.array([[cos, -sin], [sin, cos]]) * (-1 if flip else 1, 1)
    return np.vstack([np.c_[linear, about - linear @ about], [0, 0, 1]])


def automatic(image: U8, grid: Grid, labels: U8) -> F64:
    """Match the outlines of the tissue, then refine so that clusters and shades agree most.

    Outlines alone cannot tell which way round an oval lies; the mutual information can.
    """
    slide, guesses = _slide(image), _outline_guesses(grid, labels)
    if not guesses:
        raise ImsdashError("The section is too small to align by its outline.")
    picture = np.pad(grid.picture(labels), margin := max(grid.width, grid.height) // 12)
    row, column = np.random.default_rng(0).integers(picture.shape, size=(_PROBES, 2)).T
    probes, classes = (
        np.c_[column, row] - float(margin),
        picture[row, column].astype(int) * (_SHADES + 1),
    )
    to_stain = np.linalg.inv(_whitening(slide.tissue, 0.5, slide.step))

    def mutual_information(between: F64, whiten: F64) -> float:
        shades = _sampled(slide, moved(probes, to_stain @ between @ whiten))
        counts = np.bincount(classes + shades, minlength=classes.max() + _SHADES + 1)
        joint = counts.reshape(-1, _SHADES + 1) / _PROBES
        independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
        return float((joint * np.log((joint + 1e-12) / (independent + 1e-12))).sum())

    def refined(between: F64, whiten: F64) -> tuple[float, F64]:
        progress.report("Aligning the stain")
        change = np.zeros(6)
        for reach in (0.12, 0.04):
            options = {
                "initial_simplex": change + np.vstack([np.zeros(6), reach * np.eye(6)]),
                "xatol": 3e-3,
                "maxfev": 400,
            }
            found = optimize.minimize(
                lambda step: (
                    -mutual_information(between + np.r_[step, 0, 0, 0].reshape(3, 3), whiten)
                ),
                change,
                method="Nelder-Mead",
                options=options,
            )
            change = found.x
        return -found.fun, np.linalg.inv(
            to_stain @ (between + np.r_[change, 0, 0, 0].reshape(3, 3)) @ whiten
        )

    frames = [_whitening(guess, 0, 1) for guess in guesses]
    poses = [
        turning(360 * turn / _TURNS, flip=flip) for flip in (False, True) for turn in range(_TURNS)
    ]
    starts = sorted(
        itertools.product(poses, frames), key=lambda start: -mutual_information(*start)
    )[:4]
    score, upright = refined(
        np.eye(3), max(frames, key=lambda frame: mutual_information(np.eye(3), frame))
    )
    return max(
        [(score * _UPRIGHT_BONUS, upright), *(refined(*start) for start in starts)],
        key=lambda candidate: candidate[0],
    )[1]


def outline_overlap(image: U8, grid: Grid, labels: U8, matrix: F64) -> float:
    """Return intersection over union of the tissue in the stain and in the section."""
    slide = _slide(image)
    points = np.indices((grid.width, grid.height), float).T.reshape(-1, 2)
    stained = (
        _sampled(slide, moved(points, np.linalg.inv(matrix))).reshape(grid.height, grid.width) > 0
    )
    return max(
        (
            float((guess & stained).sum() / (guess | stained).sum())
            for guess in _outline_guesses(grid, labels)
        ),
        default=0.0,
    )


def from_landmarks(pairs: F64) -> F64:
    """Fit rows of (stain x, stain y, section x, section y) by least squares."""
    for points in (pairs[:, :2], pairs[:, 2:]):
        spread = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
        if len(pairs) < 3 or spread[1] <= 0.02 * spread[0]:
            raise ImsdashError("The landmarks lie along one line. Add one well away from it.")
    solution = np.linalg.lstsq(np.c_[pairs[:, :2], np.ones(len(pairs))], pairs[:, 2:])[0]
    return np.vstack([solution.T, [0, 0, 1]])


def landmark_error(pairs: F64, matrix: F64) -> float:
    """Return the root mean square error of the landmarks, in pixels of the section."""
    return float(np.sqrt(((moved(pairs[:, :2], matrix) - pairs[:, 2:]) ** 2).sum(axis=1).mean()))
