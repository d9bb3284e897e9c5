import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import imsdash
from imsdash import ImsdashError, Pixels, Recipe
from imsdash.core.lazy import cached_property
from imsdash.pipeline import cancer, evidence, noise, whole
from imsdash.pipeline.cache import Cache
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.memory import Gate
from imsdash.web.cache_backend import BudgetCache
from tests.support.sections import from_matrix, shuffled


def test_only_the_changed_stage_is_computed(small):
    cache = Cache(BudgetCache(1e7), budget=1e9)

    def cost(**settings):
        before = cache.computed
        Analysis(small.section, Recipe(**settings), cache).segmentation()
        return cache.computed - before

    assert cost() > 3
    assert cost(k=5) == 1
    assert cost(distance="euclidean") == 2
    assert cost() == cost(k="5") == cost(k=np.int64(5)) == cost(k=5.0, linkage="single") == 0


def everything_shown(analysis, mark):
    """Return the results of every cached stage that a user can see."""
    found = analysis.segmentation()
    return {
        "labels": found.labels,
        "notes": found.notes,
        "distances": cancer.distance_map(analysis, mark),
        "clearness": analysis.clearness_map(),
        "columns": whole.column_table(analysis),
        "markers": evidence.find_markers(analysis, mark).ranked(),
        "quality": evidence.quality_report(analysis),
        "noisy": noise.perturbed(analysis, 0),
        **found.extras,
    }


@pytest.fixture(scope="module")
def unsorted():
    return shuffled(imsdash.demo(600, seed=5).section)[0]


# For each setting: the others under which it has an effect, and a value that is not the default.
CHANGES = {
    "normalisation": ({"distance": "euclidean"}, "l1"),
    "transform": ({}, "binary"),
    "distance": ({}, "pearson"),
    "k": ({}, 5),
    "pca": ({}, 3),
    "method": ({}, "fuzzy"),
    "linkage": ({"method": "hierarchical"}, "complete"),
    "som_radius": ({"method": "som"}, 0),
    "fuzziness": ({"method": "fuzzy"}, 1.05),
    "p": ({"method": "pam", "distance": "minkowski"}, 1.5),
    "smooth": ({}, 1),
    "smoothing": ({"smooth": 1}, "adaptive"),
    "seed": ({"k": 9}, 1),
    "bin_width": ({}, 0.5),
    "bin_ppm": ({}, 80),
    "kernel": ({"bin_width": 0.5}, 0.3),
    "calibrants": ({"normalisation": "pic"}, (1296.685, 2147.199)),
    "without_mz": ({}, (1296.685,)),
    "within": ({}, "upper half"),
    "leave_out": ({}, "upper half"),
    "pixel_order": ({"k": 9}, "file"),
    "split": ({}, "upper half"),
}


@pytest.mark.parametrize("name", Recipe.options())
def test_a_warm_cache_equals_a_cold_one(unsorted, name):
    others, value = CHANGES[name]
    if value == "upper half":
        value = [Pixels(unsorted.y < unsorted.y.mean())]
    recipes = Recipe(**others), Recipe(**others, **{name: value})
    mark = Pixels(unsorted.x < unsorted.x.mean())

    def shown(recipe, cache):
        return everything_shown(Analysis(unsorted, recipe, cache), mark)

    cold = [shown(recipe, Cache(budget=1e9)) for recipe in recipes]
    with pytest.raises(AssertionError):  # or a stale result would go unseen
        np.testing.assert_equal(*cold)
    for order in ((0, 1), (1, 0)):
        cache = Cache(BudgetCache(1e8), budget=1e9)
        for which in (*order, *order):
            np.testing.assert_equal(shown(recipes[which], cache), cold[which])


def test_a_script_finds_a_sections_columns_once():
    section = imsdash.demo(300, seed=6).section
    assert Analysis(section, Recipe()).all_bins() is Analysis(section, Recipe(k=3)).all_bins()


def test_sections_that_differ_in_the_middle_share_nothing():
    values, cache = np.ones((3000, 2)), Cache(BudgetCache(1e7))
    for at in (1500, 1501):
        section = from_matrix(values + 99 * (np.arange(3000) == at)[:, None])
        labels = Analysis(section, Recipe(k=2, distance="euclidean"), cache).segmentation().labels
        assert np.flatnonzero(labels == 2).tolist() == [at]


def test_equal_requests_compute_once():
    cache = Cache(BudgetCache(1e6))
    with ThreadPoolExecutor(8) as pool:
        found = list(
            pool.map(
                lambda _: cache.cached_result("a", lambda: time.sleep(0.05) or {"n": 1}), range(8)
            )
        )
    assert (cache.computed, found) == (1, [{"n": 1}] * 8)


def test_budgets_hold_and_the_least_used_goes():
    cache = Cache(BudgetCache(50_000), 50_000)
    for key in (name for number in range(30) for name in ("kept", str(number))):
        cache.cached_in_memory(key, lambda: np.zeros(1000))
        cache.cached_result(key, lambda: {"a": np.zeros(1000)})
        assert max(cache.memory_bytes, cache.backend.entries.currsize) <= 50_000
    assert cache.computed == 2 * 31


def test_work_waits_for_memory_or_is_refused():
    gate, order = Gate(100), []

    def second():
        with gate.admitting(60):
            order.append("second")

    with gate.admitting(60):
        (thread := threading.Thread(target=second)).start()
        time.sleep(0.1)
        order.append("first")
    thread.join()
    assert order == ["first", "second"]
    with pytest.raises(ImsdashError, match="GB of memory"), gate.admitting(101):
        pass


def test_lazy_properties_of_two_objects_run_together():
    both = threading.Barrier(2, timeout=20)

    class Slow:
        @cached_property
        def value(self):
            return both.wait()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(lambda slow: slow.value, [Slow(), Slow()])) == [0, 1]
