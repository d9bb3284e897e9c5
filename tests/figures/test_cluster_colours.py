"""No two clusters share a colour, and a tissue keeps its own."""

import numpy as np
import pytest

from imsdash import Recipe
from imsdash.core.palette import BACKGROUND, CANCER, TISSUES
from imsdash.figures.cluster_colours import Guide, following, with_chosen
from imsdash.figures.view import View
from imsdash.pipeline.cache import Cache
from imsdash.pipeline.clustering import Analysis
from imsdash.services import tissue_edits
from tests.support.library import cluster_reference, columns, editor, view_of


def colours(view):
    return [cluster.colour for cluster in view.clusters]


def commonest_colour(view, pixels):
    return colours(view)[np.bincount(view.labels[pixels.mask])[1:].argmax()]


@pytest.fixture(scope="module")
def show(small):
    cache = Cache()
    return lambda **settings: View(Analysis(small.section, Recipe(**settings), cache))


def test_the_larger_part_of_a_tissue_keeps_its_colour_and_the_other_gets_a_new_one():
    guide = Guide(np.uint8([1, 1, 1, 1, 2, 2, 2, 3]), TISSUES[:3])
    found = following(np.uint8([0, 0, 0, 0, 1, 1, 3, 2]), 3, [guide])
    assert found == [TISSUES[1], TISSUES[2], TISSUES[3]]


def test_whatever_is_chosen_colours_differ_and_none_is_grey_unasked():
    rng, offered = np.random.default_rng(0), [*TISSUES[:4], BACKGROUND, CANCER]
    for _ in range(300):
        count = rng.integers(2, 21)
        labels, guide = rng.integers(0, [[count + 1], [5]], (2, 40)).astype(np.uint8)
        automatic = following(labels, count, [Guide(guide, TISSUES[:4])])
        chosen = [str(rng.choice(offered)) if rng.random() < 0.2 else "" for _ in range(count)]
        found = with_chosen(automatic, chosen, {*chosen, TISSUES[5]})
        assert len(set(automatic)) == len(set(found)) == count
        assert set(found) <= {*TISSUES, *chosen} - {""}
        assert all(found[chosen.index(colour)] == colour for colour in filter(None, chosen))


@pytest.mark.parametrize("k", [3, 5, 6, 8, 20])
def test_colours_follow_the_tissue_over_k(show, k):
    default, view = show(), show(k=k)
    assert len(set(colours(view))) == k
    assert set(colours(view)) <= set(TISSUES)
    kept = 0
    for cluster in default.clusters:
        ours = default.labels == cluster.number
        for other in view.clusters:
            theirs = view.labels == other.number
            if (ours & theirs).sum() > 0.5 * (ours | theirs).sum():
                assert other.colour == cluster.colour
                kept += 1
    assert kept >= 2 or k == 20


@pytest.mark.parametrize("k", [3, 4, 6])
def test_after_leave_out_the_rest_keep_their_colours_and_none_takes_the_free_one(show, k):
    default = show()
    gone, *rest = default.clusters
    view = show(k=k, leave_out=(default.pixels_of(gone),))
    assert gone.colour not in colours(view)
    for cluster in rest:
        assert commonest_colour(view, default.pixels_of(cluster)) == cluster.colour


def test_colours_depend_on_the_address_alone(show, small):
    for settings in ({"k": 7}, {"k": 2, "transform": "none"}, {"k": 12, "transform": "binary"}):
        assert show(**settings).clusters
    afresh = View(Analysis(small.section, Recipe(k=6, pca=5), Cache()))
    assert colours(show(k=6, pca=5)) == colours(afresh)


def test_after_a_recolour_and_a_split_all_colours_differ(workspace, section):
    before = view_of(workspace, section, k=3)
    taken = colours(before)[1]
    tissue_edits.name_pixels(editor(workspace, section), columns(0, 6), "", taken)
    recoloured = colours(view_of(workspace, section, k=3))
    assert (recoloured[0], recoloured[2], len(set(recoloured))) == (taken, colours(before)[2], 3)
    split = view_of(workspace, section, k=3, split=cluster_reference(before, 1))
    assert len(set(colours(split))) == 4
    assert commonest_colour(split, columns(0, 6)) == taken


def test_grey_goes_with_the_background_that_it_was_chosen_for(workspace, section):
    tissue_edits.name_pixels(editor(workspace, section), columns(0, 6), "Glass", BACKGROUND)
    view = view_of(workspace, section, k=3)
    assert colours(view)[0] == BACKGROUND
    rest = view_of(workspace, section, k=3, leave_out=cluster_reference(view, 1))
    assert set(colours(rest)) <= set(TISSUES)
