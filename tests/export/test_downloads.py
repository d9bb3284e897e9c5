"""The files that a view gives."""

import csv
import html
import io
import re
import shlex

import polars as pl
import pytest

from imsdash.export.downloads import WHOLE, export
from imsdash.services import tissue_edits
from tests.support.library import (
    cluster_reference,
    editor,
    exported_table,
    exported_text,
    unpack_report,
    view_of,
)

AWKWARD = ["<b>x</b>", "=1+1", "../a", "$x^$ %{y}"]


@pytest.fixture
def named(demo_workspace):
    view = view_of(demo_workspace)
    for number, name in enumerate(AWKWARD, 1):
        pixels = view.segmentation.pixels(number)
        tissue_edits.name_pixels(editor(demo_workspace, view.dataset.id), pixels, name, "")
    demo_workspace.library.datasets.rename(view.dataset.id, "../<b>x</b>", view.section.name)
    return view_of(demo_workspace)


def test_names_stay_text_in_files(named):
    for what in ("labels.csv", "clusters.csv", "maps.csv", "marker-heatmap.csv"):
        rows = csv.reader(io.StringIO(exported_text(named, what)))
        cells = {cell for row in rows for cell in row}
        assert "=1+1" not in cells
        assert {"'=1+1", "synthetic"} <= cells
    for what in ("maps.svg", "report.html"):
        text = exported_text(named, what)
        assert "<b>" not in text
        assert all(html.escape(name) in text for name in AWKWARD)
    for what in (*WHOLE, "maps.pdf"):
        assert export(named, what).name == f"b-x-b-synthetic-{what}"


def test_figures_have_a_legend_and_a_scale_bar(demo_workspace):
    view = view_of(demo_workspace)
    text = exported_text(view, "maps.svg")
    assert all(label in text for label in (">2 mm<", ">Cancer<", "alike"))
    assert export(view, "maps.pdf").data.startswith(b"%PDF")


def test_the_reports_command_gives_the_same_labels(demo_workspace, tmp_path, cli, monkeypatch):
    address = {"k": 3, "normalisation": "pic", "smooth": 1, "without_mz": "1296.685", "seed": 4}
    address["leave_out"] = cluster_reference(view_of(demo_workspace, **address), 2)
    address["split"] = cluster_reference(view_of(demo_workspace, **address), 1)
    view = view_of(demo_workspace, **address)
    report = exported_text(view, "report.html")
    assert not re.search(r'(src|href)="(?!data:)', report)
    monkeypatch.chdir(tmp_path)
    for command in unpack_report(report, tmp_path).splitlines():
        cli(*shlex.split(command)[1:])
    shown, again = exported_table(view, "labels.csv"), pl.read_csv(tmp_path / "labels.csv")
    assert shown.select("x", "y", "cluster").equals(again.select("x", "y", "cluster"))


def test_title_and_caption_lie_clear_of_a_long_legend(demo_workspace):
    tissue_edits.clear_mark(editor(demo_workspace, demo_workspace.first_section().id))
    texts = re.findall(
        r'<text[^>]*?(?: y="|translate\([\d.]+ )([\d.]+)[^>]*>([^<]*)',
        exported_text(view_of(demo_workspace, k=12), "maps.svg"),
    )
    downwards = [text for _, text in sorted((float(y), text) for y, text in texts)]
    assert downwards[0].startswith("Synthetic ovarian demo")
    assert downwards[-1].endswith("diagnosis.")
