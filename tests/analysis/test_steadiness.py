"""Doubt about the margin can be neither hidden nor outvoted by repeats."""

import numpy as np
import pytest

import imsdash
from imsdash import Pixels, Recipe
from imsdash.figures import catalogue
from imsdash.figures.display import Display
from imsdash.figures.view import View
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.evidence import steadiness
from tests.support.sections import from_matrix


def figure(analysis, mark, **display):
    return catalogue.finished("steadiness", View(analysis, Display(**display), marked=mark))


def test_renumbered_clusterings_are_one_but_leaving_pixels_out_is_another():
    labellings = {
        "first": np.uint8([1, 1, 2, 3]),
        "renumbered": np.uint8([3, 3, 1, 2]),
        "left out": np.uint8([0, 0, 1, 2]),
        "other": np.uint8([1, 2, 2, 3]),
    }
    assert list(steadiness.without_repeats(labellings)) == ["first", "left out", "other"]


def test_a_clustering_that_misses_the_mark_dissents():
    values = np.random.default_rng(0).lognormal(5, 1, (9, 3))
    values[8] = 0
    labellings = {
        "exact": np.uint8([1, 1, 2, 2, 2, 2, 2, 2, 0]),
        "wider": np.uint8([2, 2, 2, 1, 1, 1, 1, 1, 0]),
        "misses": np.uint8([1, 1, 1, 1, 1, 2, 2, 2, 0]),
    }
    analysis = Analysis(from_matrix(values), Recipe(k=2))
    tally = steadiness.tally(analysis, labellings, Pixels(np.arange(9) < 2))
    np.testing.assert_allclose(tally.shares, [2 / 3, 2 / 3, 1 / 3, 0, 0, 0, 0, 0, np.nan])
    assert (tally.voters, tally.matching) == (3, 2)
    assert (tally.called_by_some_of(3), tally.called_by_some_of(2)) == (3, 1)


def test_hiding_rows_and_pinning_repeats_change_nothing(small):
    analysis, mark = Analysis(small.section, Recipe()), small.section.regions[0].pixels
    table = imsdash.evidence(small.section, "steadiness", cancer=mark)
    hidden = "raw, Euclidean|raw, cosine|PIC, Euclidean|PIC, cosine"
    for display in ({}, {"hidden": hidden}, {"pins": "k=4|k=4&transform=binary"}):
        shown = figure(analysis, mark, **display)
        assert not shown.offers
        np.testing.assert_array_equal(shown.maps[1].values, table["across_clusterings"])
        np.testing.assert_array_equal(shown.maps[2].values, table["under_noise"])
    voters = table["clusterings"][0]
    assert voters <= 9  # the current one is a standard one, and raw cosine is PIC cosine
    assert f"In {voters - table['matching_clusterings'][0]} of the {voters} " in shown.finding
    assert figure(analysis, mark, pins="k=7").maps[1].title == f"Across {voters + 1} clusterings"


def assert_no_margin_is_claimed(section, mark):
    shown = figure(Analysis(section, Recipe()), mark)
    assert shown.finding.startswith("No clustering")
    assert [image.title for image in shown.maps if image.values is not None] == [
        "Clusters",
        "Your mark",
    ]
    assert not any("doubt" in image.detail for image in shown.maps)


def test_a_mark_that_nothing_matches_is_not_shown_as_sure(small):
    mark = Pixels(np.arange(len(small.section)) % 50 == 0)
    assert_no_margin_is_claimed(small.section, mark)
    assert not imsdash.evidence(small.section, "steadiness", cancer=mark)[
        "matching_clusterings"
    ].any()


def test_one_of_the_four_ovarian_tumours(samples):
    section = imsdash.read(samples / "ovarian/presence.csv")
    regions = imsdash.read_regions(samples / "ovarian/annotations.xml", section)
    assert_no_margin_is_claimed(section, regions[0].pixels)


def test_a_model_votes_with_its_own_result(small):
    mark = small.section.regions[0].pixels
    applied = Applied(small.section, imsdash.make_model(small.section, Recipe(), cancer=mark))
    labels = applied.segmentation().labels
    called = labels == applied.head.cancer
    overlap = (called & mark.mask).sum() / (called | mark.mask).sum()
    tally = steadiness.across_clusterings(applied, mark)
    assert tally.matches["Current"] == (applied.head.cancer, pytest.approx(overlap))
    # The model leaves some pixels unknown, so plain k-means with its settings is another voter.
    assert "log, cosine" in tally.matches
