import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from imsdash import ImsdashError, compare, kmeans
from imsdash.analysis.compare import best_match, differing

A = [1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3]
B = [1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3]


def test_worked_example():
    expected = [0.288889, 0.801411, 0.772727, 0.470588, 0.333333, 0.208333]
    assert list(compare(A, B).values()) == pytest.approx(expected, abs=1e-6)
    assert compare(B, A)["prediction_strength"] == pytest.approx(0.4)


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(1, 5)), min_size=3, max_size=40))
def test_against_pairs_and_scikit_learn(pairs):
    a, b = np.array(pairs).T
    found, same_a, same_b = compare(a, b), a[:, None] == a, b[:, None] == b
    shared = metrics.mutual_info_score
    assert found["rand"] == pytest.approx(metrics.rand_score(a, b))
    assert found["adjusted_rand"] == pytest.approx(metrics.adjusted_rand_score(a, b))
    assert found["prediction_error_loss"] == pytest.approx((same_a != same_b).mean())
    assert found["variation_of_information"] == pytest.approx(
        shared(a, a) + shared(b, b) - 2 * shared(a, b), abs=1e-9
    )
    sizes = {label: (a == label).sum() for label in set(a)}
    kept = [
        (same_b[a == label][:, a == label].sum() - n) / (n * n - n)
        for label, n in sizes.items()
        if n > 1
    ]
    assert found["prediction_strength"] == pytest.approx(min(kept, default=1))
    few, many = sorted(([side == label for label in set(side)] for side in (a, b)), key=len)
    best = max(
        sum((x & y).sum() / (x | y).sum() for x, y in zip(few, order, strict=False))
        for order in itertools.permutations(many)
    )
    assert found["jaccard"] == pytest.approx(1 - best / len(many))


def test_variation_adds_up_for_nested_clusterings():
    fine = np.random.default_rng(0).integers(1, 5, 500)
    middle, coarse = np.minimum(fine, 3), np.minimum(fine, 2)
    steps = [
        compare(*pair)["variation_of_information"] for pair in ((fine, middle), (middle, coarse))
    ]
    assert compare(fine, coarse)["variation_of_information"] == pytest.approx(sum(steps))


def test_left_out_pixels_do_not_count():
    assert compare([*A, 0, 2], [*B, 1, 0]) == compare(A, B)
    with pytest.raises(ImsdashError, match="No pixel"):
        compare([0, 1], [1, 0])


@pytest.mark.parametrize("kind", [list, np.int8, np.uint8, np.int32, np.uint64, float, object])
def test_label_zero_is_judged_by_its_value_alone(kind):
    first, second = np.array(A) - 1, np.array(B) - 1
    both = (first > 0) & (second > 0)
    given = [side.tolist() if kind is list else side.astype(kind) for side in (first, second)]
    assert compare(*given)["rand"] == pytest.approx(metrics.rand_score(first[both], second[both]))
    assert compare(*given, left_out=None) == compare(A, B)


def test_labels_of_kmeans_are_an_ordinary_array():
    labels, other = kmeans([[0], [1], [2], [50], [51]], 2).labels, [1, 1, 2, 2, 2]
    assert type(labels) is np.ndarray
    assert compare(labels, other) == compare(np.array(labels), other)
    assert compare(labels, other, left_out=None)["rand"] == pytest.approx(6 / 10)


def test_other_marks_for_no_cluster():
    assert compare([*A, np.nan], [*B, 1], left_out=None) == compare(A, B)
    assert compare([*(np.array(A) - 1), -1], [*B, 1], left_out=-1) == compare(A, B)
    highest = np.array([255, 255, 0, 0], np.uint8)
    assert compare(highest, [1, 1, 1, 2], left_out=None)["rand"] == pytest.approx(3 / 6)


def test_words_and_truth_values_name_clusters():
    assert compare(list("aabb"), [True, True, True, False])["rand"] == pytest.approx(3 / 6)


def test_matching():
    assert np.flatnonzero(differing(np.array(A), np.array(B))).tolist() == [4, 9]
    assert best_match(np.array(A), np.array(B) == 2) == (2, pytest.approx(4 / 6))
