"""What an address shows, as the records that it refers to change."""

import json
from contextlib import suppress

import pytest

import imsdash
from imsdash import Pixels, Recipe
from imsdash.core.errors import ImsdashError
from imsdash.export.downloads import export
from imsdash.figures import catalogue, comparison, explore, layers
from imsdash.figures.groups import cluster_keys, find_group, group_choices
from imsdash.services import region_edits, tissue_edits
from imsdash.store.records import RegionRecord, TissueRecord
from tests.support.library import (
    cluster_reference,
    columns,
    editor,
    exported_table,
    exported_text,
    view_of,
)


def test_two_clusters_of_one_name_keep_their_own_columns(workspace, section, study):
    first = view_of(workspace, study, k=3)
    for number in (1, 3):
        tissue_edits.name_pixels(
            editor(workspace, study), first.segmentation.pixels(number), "Normal", ""
        )
    region_edits.add_region(editor(workspace, section), columns(4, 12), "Right")
    view, labels = view_of(workspace, study, k=3), ["Normal (cluster 1)", "Cluster 2"]
    labels.append("Normal (cluster 3)")

    table = explore.by_section(view).parts[0]
    assert list(table.columns) == ["Section", *(f"{label}, share" for label in labels)]
    assert table.rows() == [[name, "50.0%", "33.3%", "16.7%"] for name in ("first", "second")]
    by_section = exported_table(view, "by-section.csv")
    assert by_section["name"].to_list() == ["Normal", "Cluster 2", "Normal"] * 2
    assert by_section["share"].to_list() == pytest.approx([1 / 2, 1 / 3, 1 / 6] * 2)
    regions = exported_table(view, "overlap.csv")
    assert regions.columns == ["Region", *labels]
    assert regions.rows() == [("Right in first", 0.25, 0.5, 0.25)]
    assert exported_table(view, "clusters.csv")["Share (%)"].sum() == pytest.approx(100)


def test_a_mask_follows_its_region_and_is_dropped_with_it(workspace, section):
    region = region_edits.add_region(editor(workspace, section), columns(4, 8))

    def clustered(setting):
        return Pixels(view_of(workspace, section, k=2, **{setting: f"r{region}"}).labels > 0)

    assert clustered("within") == columns(4, 8)
    region_edits.reshape_region(editor(workspace, section), region, columns(8, 12), cut=False)
    assert (clustered("within"), clustered("leave_out")) == (columns(4, 12), columns(0, 4))
    region_edits.delete_region(editor(workspace, section), region)
    assert clustered("within") == clustered("leave_out") == columns(0, 12)


def test_the_colour_overview_follows_a_mask(workspace, section):
    for shown in (columns(0, 8), columns(4, 12)):
        region = region_edits.add_region(editor(workspace, section), shown)
        overview = layers.overview(view_of(workspace, section, within=f"r{region}"))
        assert Pixels(overview.values > 0) == shown


def test_distances_follow_the_pixels_and_not_a_clusters_number(workspace, section):
    first = view_of(workspace, section, k=3)
    address = {"distances_to": cluster_reference(first, 2)}
    tissue_edits.name_pixels(editor(workspace, section), columns(6, 10), "Stroma", "")
    for settings in ({"k": 3}, {"k": 2, "leave_out": cluster_reference(first, 1)}):
        _, *maps = layers.pane_maps(view_of(workspace, section, **address, **settings))
        assert [part.title for part in maps] == [
            "Unlike Stroma, Euclidean",
            "Unlike Stroma, cosine",
        ]
        for part in maps:
            assert part.detail == "From the cluster that matches Stroma (100%)"
            assert part.values[columns(6, 10).mask].max() < part.values[columns(10, 12).mask].min()


def test_a_region_that_is_named_cancer_is_not_called_the_mark(workspace, section):
    region = region_edits.add_region(editor(workspace, section), columns(10, 12), "cancer")
    part = layers.distances(view_of(workspace, section, k=3, distances_to=f"r{region}"), "cosine")
    assert part.detail == "From the cluster that matches cancer (100%)"


def test_until_cancer_is_marked_no_pane_is_empty(workspace, section):
    def titles():
        maps = layers.pane_maps(view_of(workspace, section, k=3))
        assert all(len(part.values) == 96 for part in maps)
        return [part.title for part in maps]

    assert titles() == ["Clusters", "Total signal (TIC)", "Colour overview"]
    tissue_edits.mark_pixels(editor(workspace, section), columns(10, 12), "Cluster 3")
    assert titles() == ["Clusters", "Unlike cancer, Euclidean", "Unlike cancer, cosine"]


def test_a_clusters_key_means_the_same_tissue_under_other_settings(workspace, section):
    first = view_of(workspace, section, k=3)
    keys = cluster_keys(first)
    rest = view_of(workspace, section, k=2, leave_out=cluster_reference(first, 1))
    assert find_group(rest, keys[1]) is None
    group = find_group(rest, keys[3])
    assert (group.cluster.number, group.pixels) == (2, columns(10, 12))
    for key in ("", "p", "p96", "p-1", "p" + "9" * 30, "rgone", "ngone", "tgone", "x1"):
        assert find_group(first, key) is None


def test_pins_that_differ_only_in_k_or_in_their_mask_have_different_names(workspace, section):
    left = region_edits.add_region(editor(workspace, section), columns(0, 8), "Left")
    right = region_edits.add_region(editor(workspace, section), columns(4, 12), "Right")
    pinned = [{}, {"k": 3}, {"within": f"r{left}"}, {"within": f"r{right}"}]
    pinned.append({"leave_out": cluster_reference(view_of(workspace, section, k=3), 3)})
    pins = "|".join(comparison.pin_text(view_of(workspace, section, **pin)) for pin in pinned)
    for k in (3, 4):
        matrix = catalogue.finished("matrix", view_of(workspace, section, k=k, pins=pins)).parts[0]
        assert matrix.rows[1:6] == (
            "A: log, cosine, k = 4",
            "B: log, cosine, k = 3",
            "C: log, cosine, k = 4, within Left",
            "D: log, cosine, k = 4, within Right",
            "E: log, cosine, k = 4, without 16 chosen pixels",
        )
        assert matrix.values[0, 1 if k == 4 else 2] == 1


def test_a_model_is_named_on_the_screen_and_in_exports(workspace, section, second):
    model = imsdash.make_model(workspace.open(section).section, Recipe(k=3))
    record = workspace.library.models.add("Bands", model, "ann")
    workspace.library.models.rename(record.id, "Three bands")
    view = view_of(workspace, second, model=record.id)
    assert layers.clusters(view).detail == "The classes of the model Three bands"
    for what in ("panes.svg", "report.html"):
        assert "the model Three bands" in exported_text(view, what), what


def test_regions_and_tissues_without_pixels_crash_nothing(workspace, section):
    nothing = workspace.open(section).store_pixels(columns(0, 0))
    records = {"a": RegionRecord("Off the slide", nothing), "b": TissueRecord(nothing, "Lost")}
    editor(workspace, section).commit("emptying", records)
    tissue_edits.mark_regions(editor(workspace, section), ["a"])
    address = {"k": 3, "pins": "regions|within=ra", "pair": "current|regions", "tab": "regions"}
    view = view_of(workspace, section, **address, distances_to="ra", within="ra")
    assert (view.cancer, [cluster.size for cluster in view.clusters]) == (None, [48, 32, 16])
    assert group_choices(view)["ra"] == "Region: Off the slide"
    assert len(find_group(view, "tb").pixels) == 0
    assert exported_table(view, "overlap.csv").rows() == [("Off the slide", 0, 0, 0)]
    assert len(json.loads(exported_text(view, "outlines.geojson"))["features"]) == 3
    for what in ("panes.png", "matrix.csv", "pair.csv", "report.html"):
        assert export(view, what).data
    for group in ("ra", "tb"):
        with pytest.raises(ImsdashError):
            catalogue.finished("markers", view_of(workspace, section, k=3, group=group))
        for name in ("ion-image", "spectra"):
            with suppress(ImsdashError):  # a message is no crash
                catalogue.finished(name, view_of(workspace, section, k=3, group=group))
