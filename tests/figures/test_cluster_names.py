"""A cluster's name promises no more than its pixels bear out."""

import numpy as np
import pytest

from imsdash import Pixels
from imsdash.figures.cluster_names import name_clusters
from imsdash.services import tissue_edits
from imsdash.services.annotations import Tissue
from tests.support.library import cluster_reference, columns, editor, view_of


def tissue(name, drawn):
    return Tissue(f"{name} {drawn}", name, "", Pixels(np.array(list(drawn)) == "x"))


def names(labels, *tissues, mark=None, marked=0):
    labels = np.uint8(list(labels))
    return [naming.name for naming in name_clusters(labels, labels.max(), tissues, mark, marked)]


def shown(workspace, section, **address):
    return [cluster.name for cluster in view_of(workspace, section, **address).clusters]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("1111222222", ["Muscle", ""]),
        ("1111111122", ["Muscle", ""]),
        ("1111111112", ["Muscle and more", ""]),
        ("1112333333", ["Muscle", "part of Muscle", ""]),
        ("1122333333", ["Muscle", "part of Muscle", ""]),
        ("0001222222", ["part of Muscle", ""]),
        ("0000111122", ["", ""]),
    ],
)
def test_a_name_is_worn_from_a_jaccard_index_of_a_half(labels, expected):
    assert names(labels, tissue("Muscle", "xxxx......")) == expected


def test_a_cluster_of_several_tissues_has_all_their_names():
    muscle, stroma = tissue("Muscle", "xxxx......"), tissue("Stroma", "....xxx...")
    fat = tissue("Fat", ".......xx.")
    assert names("1111111222", muscle, stroma, fat) == ["Muscle and Stroma", "Fat"]
    assert names("1111111112", muscle, stroma, fat) == ["Muscle, Stroma and Fat", ""]


def test_a_tissue_inside_another_does_not_lengthen_its_name():
    muscle, inner = tissue("Muscle", "xxxxxx.."), tissue("Inner", "xx......")
    assert names("11111122", muscle, inner) == ["Muscle", ""]
    assert names("33111122", muscle, inner) == ["Muscle", "", "Inner"]


def test_tissues_of_one_name_that_make_up_a_cluster_give_it_that_name():
    thirds = [tissue("Normal", drawn) for drawn in ("xx......", "..xx....", "....xx..")]
    assert names("11111122", *thirds) == ["Normal", ""]


def test_the_mark_is_named_beside_another_tissue_but_not_beside_its_own_name():
    mark = tissue("Cancer", "xxxx....")
    assert names("11112222", tissue("Tumour", "xxxx...."), mark=mark, marked=1) == ["Tumour", ""]
    both = names("11111122", tissue("Fat", "....xx.."), mark=mark, marked=1)
    assert both == ["Cancer and Fat", ""]


def test_in_random_clusterings_only_a_match_wears_a_name_and_only_once():
    rng, worn = np.random.default_rng(0), 0
    for _ in range(300):
        labels = np.sort(rng.integers(0, 5, 16)).astype(np.uint8)
        spans = np.sort(rng.integers(0, 17, (3, 2)))
        tissues = {
            name: tissue(name, ("." * start + "x" * (stop - start)).ljust(16, "."))
            for name, (start, stop) in zip("ABC", spans, strict=True)
        }
        namings = name_clusters(labels, 4, list(tissues.values()), None, 0)
        plain = [(at, naming.name) for at, naming in enumerate(namings, 1) if len(naming.name) == 1]
        for number, name in plain:
            ours, theirs = labels == number, tissues[name].pixels.mask
            assert (ours & theirs).sum() / (ours | theirs).sum() >= 0.5
        assert len({name for _, name in plain}) == len(plain)
        worn += len(plain)
    assert worn > 100


def test_naming_a_cluster_after_leaving_one_out_touches_no_other(workspace, section):
    tissue_edits.name_pixels(editor(workspace, section), columns(6, 10), "Background", "")
    rest = {"k": 2, "leave_out": cluster_reference(view_of(workspace, section, k=3), 2)}
    second = view_of(workspace, section, **rest).segmentation.pixels(2)
    tissue_edits.name_pixels(editor(workspace, section), second, "Muscle", "")
    assert shown(workspace, section, **rest) == ["Cluster 1", "Muscle"]
    assert shown(workspace, section, k=3) == ["Cluster 1", "Background", "Muscle"]


def test_a_cluster_that_matches_the_mark_poorly_is_never_called_cancer(workspace, section):
    tissue_edits.mark_pixels(editor(workspace, section), columns(10, 12), "Cluster 3")
    assert shown(workspace, section, k=3) == ["Cluster 1", "Cluster 2", "Cancer"]
    merged = view_of(workspace, section, k=2)
    assert [cluster.size for cluster in merged.clusters] == [48, 48]
    assert [(cluster.name, cluster.is_cancer) for cluster in merged.clusters] == [
        ("Cluster 1", False),
        ("Cluster 2", False),
    ]


def test_the_mark_names_and_chosen_colours_follow_the_tissue(demo_workspace, demo):
    first = view_of(demo_workspace)
    fat = first.segmentation.pixels(3)
    tissue_edits.name_pixels(editor(demo_workspace, first.dataset.id), fat, "Fat", "#0e8a7d")
    view = view_of(demo_workspace, transform="binary", k=5, distance="euclidean", pca=5)
    named = {cluster.name: cluster for cluster in view.clusters}
    for name, truth in (("Fat", 3), ("Cancer", 4)):
        assert np.mean(demo.truth[view.labels == named[name].number] == truth) > 0.85
    assert named["Fat"].colour == "#0e8a7d"
    assert not any("ancer" in name for name in shown(demo_workspace, "", k=2))
