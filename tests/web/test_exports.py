import base64
import csv
import html
import io
import json
import re
import shlex

import pytest

from imsdash.export.downloads import WHOLE

HOSTILE = ["<b>x</b>", "=1+1", "../a", "$x^$ %{y}"]


@pytest.fixture
def named(tab):
    for cluster, name in enumerate(HOSTILE, 1):
        assert tab.act("name-cluster", cluster=cluster, name=name) == ""
    section = tab.query["section"]
    assert (
        tab.act("rename", section=section, was="Synthetic ovarian demo", name="../<b>x</b>") == ""
    )
    return tab


def test_names_stay_text_in_pages(named):
    for panel in ("frame", "markers", "spectra", "marker-heatmap", "scatter", "library"):
        assert "<b>x" not in named.ask(panel)["html"]
    assert all(name in named.text() for name in HOSTILE)
    plot = json.loads(
        html.unescape(re.findall('data-plot="([^"]*)"', named.ask("scatter")["html"])[1])
    )
    assert plot["data"][0]["name"] == "&lt;b&gt;x&lt;/b&gt;"


def test_names_stay_text_in_files(named):
    for what in ("labels.csv", "clusters.csv", "maps.csv", "marker-heatmap.csv"):
        cells = {
            cell
            for row in csv.reader(io.StringIO(named.get(f"export/{what}").text))
            for cell in row
        }
        assert "=1+1" not in cells
        assert {"'=1+1", "synthetic"} <= cells
    for what in ("maps.svg", "report.html"):
        text = named.get(f"export/{what}").text
        assert "<b>" not in text
        assert all(html.escape(name) in text for name in HOSTILE)
    for what in (*WHOLE, "maps.pdf"):
        reply = named.get(f"export/{what}")
        assert (
            reply.headers["Content-Disposition"] == f"attachment; filename=b-x-b-synthetic-{what}"
        )


def test_figures_have_a_legend_and_a_scale_bar(tab):
    text = tab.get("export/maps.svg").text
    assert all(each in text for each in (">2 mm<", ">Cancer<", "closer"))
    assert tab.get("export/maps.pdf").data.startswith(b"%PDF")


def test_the_reports_command_gives_the_same_labels(tab, tmp_path, cli, monkeypatch):
    tab.go(k=3, normalisation="pic", smooth=1, without_mz="1296.685", seed=4)
    tab.act("confine", how="leave_out", cluster=2)
    tab.act("confine", how="split", cluster=1)
    report = tab.get("export/report.html").text
    assert not re.search(r'(src|href)="(?!data:)', report)
    monkeypatch.chdir(tmp_path)
    for name, data in re.findall(r'download="(.*?)" href="data:.*?,(.*?)"', report):
        (tmp_path / name).write_bytes(base64.b64decode(data))
    for command in html.unescape(re.search('(?s)<pre id="command">(.*?)<', report)[1]).splitlines():
        cli(*shlex.split(command)[1:])
    shown = tab.get("export/labels.csv").data.decode("utf-8-sig")
    ours, again = (
        [line.split(",")[:3] for line in text.splitlines()]
        for text in (shown, (tmp_path / "labels.csv").read_text())
    )
    assert ours == again


def test_title_and_caption_lie_clear_of_a_long_legend(tab):
    tab.go(k=12, cancer="none")
    texts = re.findall(
        r'<text[^>]*?(?: y="|translate\([\d.]+ )([\d.]+)[^>]*>([^<]*)',
        tab.get("export/maps.svg").text,
    )
    downwards = [text for _, text in sorted((float(y), text) for y, text in texts)]
    assert downwards[0].startswith("Synthetic ovarian demo")
    assert downwards[-1].endswith("diagnosis.")
