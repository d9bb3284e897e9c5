"""Each other method against the usual library call, on 14,000 pixels, and alone on 200,000."""

import numpy as np
from scipy import stats
from scipy.cluster import hierarchy
from sklearn import cluster, decomposition, metrics

import imsdash
from benchmarks.measure import heading, process, ratio, row, seconds, timed
from imsdash import Recipe
from imsdash.analysis.markers import markers
from imsdash.analysis.rows import Rows
from imsdash.core.recipe import METHODS
from imsdash.pipeline import evidence
from imsdash.pipeline.clustering import Analysis
from tests.support.sections import features, thinned
from tests.support.server import IMSDASH


def peers(matrix):
    """Yield settings, the peer's name and its call. Dense-only peers get 50 components."""
    import kmedoids
    from minisom import MiniSom
    from skfuzzy import cmeans

    def scores(count=50):
        return decomposition.PCA(count, random_state=0).fit_transform(matrix).astype(float)

    def som():
        model = MiniSom(2, 2, 50, sigma=0.5, random_seed=0)
        model.train(points := scores(), len(points), random_order=True)
        return [2 * x + y for x, y in map(model.winner, points)]

    def from_signs():
        groups = (scores(2) > 0) @ [1, 2]
        start = np.array([matrix[groups == each].mean(axis=0) for each in range(4)])
        return cluster.KMeans(4, init=start, n_init=1).fit_predict(matrix)

    for rule in ("ward", "average", "complete", "single"):
        yield (
            {"method": "hierarchical", "linkage": rule},
            "scipy",
            lambda rule=rule: hierarchy.fcluster(hierarchy.linkage(scores(), rule), 4, "maxclust"),
        )
    yield (
        {"method": "bisecting"},
        "scikit-learn",
        lambda: cluster.BisectingKMeans(4, random_state=0).fit_predict(matrix),
    )
    yield (
        {"method": "pam"},
        "kmedoids",
        lambda: kmedoids.fasterpam(metrics.pairwise_distances(scores()), 4, random_state=0).labels,
    )
    yield {"method": "som"}, "MiniSom", som
    yield (
        {"method": "fuzzy"},
        "scikit-fuzzy",
        lambda: cmeans(scores().T, 4, 1.3, 1e-3, 200, seed=0)[1].argmax(axis=0),
    )
    yield (
        {"method": "bicluster-spectral"},
        "scikit-learn",
        lambda: cluster.SpectralCoclustering(4, random_state=0).fit(matrix).row_labels_,
    )
    yield {"method": "pc-signs"}, "scikit-learn", lambda: (scores(2) > 0) @ [1, 2]
    yield {"method": "pc-signs-kmeans"}, "scikit-learn", from_signs
    yield {"method": "bicluster-isa"}, "", None


def prepared(section, **settings):
    """Return the median time of some work on the log matrix, which is made beforehand."""

    def measure(work):
        times = []
        for _ in range(3):
            analysis = Analysis(section, Recipe(distance="euclidean", **settings))
            analysis.features()
            times.append(timed(lambda analysis=analysis: work(analysis)))
        return sorted(times, key=lambda each: each[0])[1]

    return measure


def run(folder):
    made = imsdash.demo(14_000, 711)
    section, matrix = made.section, features(made.section)
    heading("Method", "imsdash", "ARI", "Peer", "Its time", "Its ARI", "Ratio")
    for settings, name, call in peers(matrix):
        ours, found = prepared(section, **settings)(Analysis.segmentation)
        cells = [
            " ".join(settings.values()),
            seconds(ours),
            f"{metrics.adjusted_rand_score(made.truth, found.labels):.2f}",
        ]
        if call:
            theirs, labels = timed(call, 1 if name in ("scipy", "kmedoids") else 3)
            cells += [
                name,
                seconds(theirs),
                f"{metrics.adjusted_rand_score(made.truth, labels):.2f}",
                ratio(theirs, ours),
            ]
        row(*cells, *["–"] * (7 - len(cells)))

    heading("Work", "imsdash", "Peer", "Its time", "Ratio")
    dense, inside = matrix.toarray(), made.truth == 4
    a, b = np.random.default_rng(0).integers(1, 9, (2, 1_000_000))

    def components(kind):
        return prepared(section)(lambda analysis: evidence.decomposition(analysis, kind, 6))[0]

    for name, ours, peer, call in (
        (
            "PCA, 6 components",
            components("pca"),
            "`PCA`",
            lambda: decomposition.PCA(6).fit_transform(matrix),
        ),
        (
            "ICA",
            components("ica"),
            "`PCA`, `FastICA`",
            lambda: decomposition.FastICA(random_state=0).fit_transform(
                decomposition.PCA(6).fit_transform(matrix)
            ),
        ),
        (
            "NMF",
            components("nmf"),
            "`NMF`",
            lambda: decomposition.NMF(6, max_iter=1000).fit_transform(matrix),
        ),
        (
            "Ranking all peaks",
            timed(lambda: markers(Rows.of(matrix), dense[0], inside, ~inside), 5)[0],
            "`mannwhitneyu`",
            lambda: stats.mannwhitneyu(dense[inside], dense[~inside]),
        ),
        (
            "Six measures, 1,000,000 pixels",
            timed(lambda: imsdash.compare(a, b), 5)[0],
            "`adjusted_rand_score`",
            lambda: metrics.adjusted_rand_score(a, b),
        ),
    ):
        theirs = timed(call, 3)[0]
        row(name, seconds(ours), peer, seconds(theirs), ratio(theirs, ours))

    heading("Smoothing, radius 2", "Time", "Against none", "ARI")
    for name, data in (("whole", section), ("88% of peaks lost", thinned(section, 0.88))):
        for settings in ({}, {"smooth": 2}, {"smooth": 2, "smoothing": "adaptive"}):
            time, found = timed(
                lambda data=data, settings=settings: imsdash.segment(data, Recipe(**settings)), 7
            )
            if not settings:
                plain = time
            kind = settings.get("smoothing", "plain") if settings else "none"
            row(
                f"{name}, {kind}",
                seconds(time),
                ratio(time, plain),
                f"{metrics.adjusted_rand_score(made.truth, found.labels):.2f}",
            )

    heading("`imsdash cluster`, 200,000 pixels", "Time", "Peak memory")
    imsdash.write(imsdash.demo(200_000, 712).section, path := folder / "large.imsdash")
    for method in (
        *METHODS,
        "pam --distance manhattan",
        "hierarchical --linkage average --distance chebyshev",
    ):
        time, peak = process(
            *IMSDASH, "cluster", path, "--out", folder / "l.csv", "--method", *method.split()
        )
        row(method, seconds(time), f"{peak:.1f} GB")
