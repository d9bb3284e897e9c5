"""k-means against scikit-learn's with ten starts, and against scikit-learn-intelex if present."""

import statistics
from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import imsdash
from benchmarks.measure import heading, ratio, row, seconds, timed
from imsdash.pipeline.clustering import Analysis
from tests.support import sections
from tests.support.sections import SAMPLES, euclidean_objective, features

SEEDS = range(10)


def inputs():
    """Yield a name, a matrix and the number of seeds on which the slow peers run."""
    usual, large = imsdash.demo(14_000, 701).section, imsdash.demo(100_000, 702).section
    for transform in ("none", "log", "binary"):
        yield f"14,000, {transform}", features(usual, transform=transform), 10
    yield (
        "31,000, log, 60% of peaks lost",
        features(sections.thinned(imsdash.demo(31_000, 703).section, 0.6)),
        3,
    )
    for transform in ("none", "log", "binary"):
        yield f"100,000, {transform}", features(large, transform=transform), 1
    yield (
        "14,000, 10 PCs (dense)",
        Analysis(usual, imsdash.Recipe(distance="euclidean")).scores(10),
        10,
    )
    if SAMPLES.is_dir():
        bladder = imsdash.read(SAMPLES / "bladder/intensities.csv")
        yield "bladder, none (dense)", features(bladder, transform="none").toarray(), 10
        yield "bladder, log (dense)", features(bladder).toarray(), 10
        yield (
            "ovarian, binary",
            features(imsdash.read(SAMPLES / "ovarian/presence.csv"), transform="binary"),
            10,
        )


def excess(ours, theirs):
    """Return the worst seed's excess over the peer's objective with the same seed."""
    return f"{max(each / theirs[seed % len(theirs)] for seed, each in enumerate(ours)) - 1:+.3%}"


def compare(name, matrix, k, runs, intel):
    imsdash.kmeans(matrix, k)
    ours = [timed(partial(imsdash.kmeans, matrix, k, seed=seed)) for seed in SEEDS]
    theirs = [
        timed(partial(KMeans(k, n_init=10, random_state=seed).fit, matrix)) for seed in range(runs)
    ]
    fast, slow = (statistics.median(time for time, _ in each) for each in (ours, theirs))
    other = (
        intel and timed(partial(intel(k, n_init=10, random_state=0).fit, matrix), min(runs, 3))[0]
    )
    euclidean = excess(
        [euclidean_objective(matrix, found.labels) for _, found in ours],
        [euclidean_objective(matrix, found.labels_) for _, found in theirs],
    )
    cosine = excess(
        [imsdash.kmeans(matrix, k, "cosine", seed).objective for seed in SEEDS],
        [sections.spherical_reference(matrix, k, seed) for seed in range(min(runs, 2))],
    )
    peers = seconds(slow), seconds(other) if other else "–"
    row(name, k, seconds(fast), *peers, ratio(min(slow, other or slow), fast), euclidean, cosine)


def run(_):
    try:
        from sklearnex.cluster import KMeans as Intel
    except ImportError:
        Intel = None
    heading(
        "Input", "k", "imsdash", "scikit-learn", "intelex", "Ratio", "Excess J", "Cosine excess"
    )
    for name, matrix, runs in inputs():
        for k in (4, 8):
            compare(name, matrix, k, runs, Intel)
    heading("Group of 0.5%, k = 5", "imsdash finds it", "scikit-learn finds it")
    section, found = imsdash.demo(14_000, 704).section, []
    for seed in SEEDS:
        matrix, rare = sections.with_rare_group(section, seed=seed)
        fits = (
            imsdash.kmeans(matrix, 5, seed=seed).labels,
            KMeans(5, n_init=10, random_state=seed).fit_predict(matrix),
        )
        truth = np.isin(np.arange(len(section)), rare)
        found.append([adjusted_rand_score(truth, each == each[rare[0]]) > 0.9 for each in fits])
    row("14,000, log", *(f"{count} of 10" for count in np.sum(found, axis=0)))
