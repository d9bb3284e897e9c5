"""How many peaks noise alone puts in a cell, and which modes stand out from that."""

import numpy as np
from scipy import special

from imsdash.analysis.columns.histogram import CLOSE, CORE, Histogram
from imsdash.compute.jit import inline, kernel
from imsdash.core.arrays import F64, I32, I64

BLOCK = 512
"""The number of cells that share one level of noise."""

_FALSE_DISCOVERY_RATE = 0.01
_NOISE_ROUNDS = 4
_FLANKS = 3  # on either side of a mode, each as wide as CLOSE
_RAISED = 1.5  # the factor by which flanks must exceed their block's level to replace it


def no_noise(histogram: Histogram) -> F64:
    """Return the level of each block, for peaks of which none is to be dropped."""
    return np.zeros(len(histogram.counts) // BLOCK + 1)


def noise_at(counts: I32, cells: I64, noise: F64) -> F64:
    """Return the noise at some cells: their block's level, adjusted by the cells nearby.

    Chemical noise bunches near whole masses, which raises the flanks. Crowded
    molecules raise them too, but they have deep valleys between them.
    """
    return _levels(noise[cells // BLOCK], *_surroundings(counts, cells))


def _levels(of_block: F64, beside: F64, ceilings: F64) -> F64:
    raised = (of_block > 0) & (beside > _RAISED * of_block)
    return np.asarray(np.minimum(np.where(raised, beside, of_block), ceilings))


def above_noise(histogram: Histogram, modes: I64) -> tuple[I64, F64]:
    """Return the modes that are significant, and each block's noise in peaks per cell.

    The noise is measured away from the modes that have passed, and so falls with each round.
    """
    peaks = histogram.between(modes - CORE, modes + CORE + 1)
    modes, peaks = modes[peaks > 1], peaks[peaks > 1]
    tests = len(histogram.counts) / (CORE + 1)
    kept, blocks, surroundings = modes[:0], modes // BLOCK, _surroundings(histogram.counts, modes)
    for _ in range(_NOISE_ROUNDS):
        noise = _noise_beside(histogram, kept)
        expected = (2 * CORE + 1) * _levels(noise[blocks], *surroundings)
        high = peaks > expected + 3.5 * np.sqrt(expected)  # the others cannot pass
        p_values = special.pdtrc(peaks[high] - 1, expected[high])
        before, kept = len(kept), modes[high][p_values <= _p_value_threshold(p_values, tests)]
        if len(kept) == before:
            break
    return kept, noise


def _p_value_threshold(p_values: F64, tests: float) -> float:
    """Return the p-value that bounds the share of false groups (Benjamini and Hochberg 1995)."""
    ordered = np.sort(p_values)
    passing = ordered <= _FALSE_DISCOVERY_RATE * np.arange(1, len(ordered) + 1) / tests
    return float(ordered[passing].max(initial=-1))


def _noise_beside(histogram: Histogram, modes: I64) -> F64:
    """Return each block's mean count in the cells that are not near a mode."""
    blocks = len(no_noise(histogram))
    free = _free_by_block(histogram.counts, histogram.occupied, modes, blocks)
    peaks, cells = (np.convolve(by_block, np.ones(3))[1:-1] for by_block in free)
    # A block with few free cells or no stray peak leans on the level of the whole axis.
    overall = (peaks.sum() + 1) / cells.sum()
    return np.asarray((peaks + overall * BLOCK / 8) / (cells + BLOCK / 8))


@kernel
def _free_by_block(counts: I32, occupied: I64, modes: I64, blocks: int) -> tuple[F64, F64]:
    """Return each block's peaks and cells, less those near a mode."""
    peaks, cells, reached = np.zeros(blocks), np.full(blocks, float(BLOCK)), 0
    for cell in occupied:
        peaks[np.uint64(cell) // np.uint64(BLOCK)] += counts[np.uint64(cell)]
    for mode in modes:
        for cell in range(max(mode - CLOSE, reached), mode + CLOSE):
            peaks[cell // BLOCK] -= counts[cell]
            cells[cell // BLOCK] -= 1
        reached = mode + CLOSE
    return peaks, cells


@kernel
def _surroundings(counts: I32, cells: I64) -> tuple[F64, F64]:
    """Return for some cells their flanks' median level, and the most that their valleys allow."""
    beside, ceilings, flanks = np.empty(len(cells)), np.empty(len(cells)), np.empty(2 * _FLANKS)
    for at, cell in enumerate(cells):
        for flank in range(2 * _FLANKS):
            start = cell + CLOSE * (flank - _FLANKS + (1 if flank >= _FLANKS else -1))
            total = 0
            for step in range(CLOSE):
                total += counts[np.uint64(start + step)]
            flanks[flank] = total
            for place in range(flank, 0, -1):  # keep them sorted
                pair = flanks[place - 1], flanks[place]
                flanks[place - 1], flanks[place] = min(pair), max(pair)
        beside[at] = (flanks[_FLANKS - 1] + flanks[_FLANKS]) / (2 * CLOSE)
        left = right = np.inf
        for step in range(CORE, CLOSE):
            left = min(left, _sum_of_three(counts, cell - step))
            right = min(right, _sum_of_three(counts, cell + step))
        valley = max(left, right)
        ceilings[at] = (valley + 4 * np.sqrt(valley + 4)) / 3
    return beside, ceilings


@inline
def _sum_of_three(counts: I32, cell: int) -> float:
    first = np.uint64(cell - 1)
    return float(counts[first] + counts[first + np.uint64(1)] + counts[first + np.uint64(2)])
