"""Small sections, and plain definitions to test against."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from imsdash import Recipe, Section
from imsdash.pipeline.clustering import Analysis

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT.parent / "shared" / "samples"


def from_matrix(values, mz=None, width=None, **fields):
    """Make a section whose pixels are the rows, laid out `width` to a line."""
    matrix = sparse.csr_array(np.asarray(values, float))
    mz = 100.1 + np.arange(matrix.shape[1]) if mz is None else np.asarray(mz, float)
    y, x = np.divmod(np.arange(matrix.shape[0]), width or int(np.ceil(matrix.shape[0] ** 0.5)))
    return Section(
        "made", x + 1.0, y + 1.0, matrix.indptr, mz[matrix.indices], matrix.data, **fields
    )


def random_section(seed):
    """A few pixels in any order, with gaps between them, on one list of peaks."""
    rng = np.random.default_rng(seed)
    count, peaks = rng.integers(3, 30), rng.integers(2, 9)
    values = rng.lognormal(4, 2, (count, peaks)) * (rng.random((count, peaks)) < 0.7)
    values[:, 0] += 1
    values[0] += 1
    section = from_matrix(values, np.sort(rng.choice(90_000, peaks, False)) / 32 + 100)
    cells = np.r_[0, 7, rng.permutation(np.arange(8, 60))][:count]
    y, x = np.divmod(cells, 6)
    return replace(section, x=x + 1.0, y=y + 1.0)


def shuffled(section, seed=0):
    """Return the same pixels in another order, and where each came from."""
    order = np.random.default_rng(seed).permutation(len(section))
    spectra = section.spectra.take(order)._asdict()
    return replace(section, x=section.x[order], y=section.y[order], regions=(), **spectra), order


def peak_table(section):
    """Return sorted rows of x, y, m/z and intensity."""
    counts = section.spectra.counts
    rows = np.c_[
        np.repeat(section.x, counts), np.repeat(section.y, counts), section.mz, section.intensity
    ]
    return rows[np.lexsort(rows.T[::-1])]


def features(section, **settings):
    """Return the matrix that a recipe gives."""
    return Analysis(section, Recipe(**settings)).features().matrix()


def thinned(section, share, seed=0):
    """Remove a share of the peaks at random."""
    kept = section.spectra.keep_points(np.random.default_rng(seed).random(len(section.mz)) >= share)
    return replace(section, **kept._asdict())


def with_rare_group(section, share=0.005, seed=0):
    """Return the log matrix with 60 tall peaks added to a few rows, and those rows."""
    rng, matrix = np.random.default_rng(seed), features(section)
    rare = np.sort(rng.choice(len(section), int(share * len(section)), replace=False))
    extra = sparse.lil_array((len(section), 60), dtype=np.float32)
    extra[rare] = rng.normal(25, 1, (len(rare), 60))
    return sparse.hstack([matrix, extra], format="csr"), rare


def euclidean_objective(matrix, labels):
    """Sum the squared distances to the means, in double precision."""
    matrix = sparse.csr_array(matrix, dtype=np.float64)
    sums = sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels))))) @ matrix
    return (matrix.data**2).sum() - (sums.multiply(sums).sum(axis=1) / np.bincount(labels)).sum()


def spherical_reference(matrix, k, seed=0, starts=10):
    """Return the best objective of plain spherical k-means from k-means++ starts."""
    from sklearn.cluster import kmeans_plusplus
    from sklearn.preprocessing import normalize

    unit, best = normalize(matrix.astype(np.float64)), np.inf
    for start in range(starts):
        centres, labels = kmeans_plusplus(unit, k, random_state=seed * starts + start)[0], None
        for _ in range(300):
            cosines = unit @ centres.T
            if np.array_equal(labels, labels := cosines.argmax(axis=1)):
                break
            centres = normalize((unit.T @ np.eye(k)[labels]).T)
        best = min(best, (1 - cosines.max(axis=1)).sum())
    return best
