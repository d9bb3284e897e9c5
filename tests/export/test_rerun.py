"""The report's commands are run as printed, and must give the labels that were shown."""

import base64
import html
import io
import re
import shlex
import shutil

import numpy as np
import polars as pl
import pytest
from imsdash.services.imports import import_file

import imsdash
from imsdash import Reading


def write_profiles(path, seed):
    """Write a table of profile spectra, with peaks so low that the signal to noise decides."""
    rng, mz = np.random.default_rng(seed), 1280 + np.arange(800) / 10
    values = rng.normal(50, 3, (36, len(mz)))
    for centre in (1290, 1305, 1320, 1335, 1350):
        values += rng.uniform(0, 60, (36, 1)) * np.exp(-(((mz - centre) / 0.4) ** 2) / 2)
    drift = rng.uniform(-0.1, 0.1, (36, 1))
    values += rng.uniform(300, 900, (36, 1)) * np.exp(-(((mz - 1312 - drift) / 0.4) ** 2) / 2)
    y, x = np.divmod(np.arange(36), 6)
    path.parent.mkdir(parents=True, exist_ok=True)
    header = ",".join(["x", "y", *(f"{value:.1f}" for value in mz)])
    np.savetxt(path, np.c_[x, y, values], "%.6g", ",", header=header, comments="")
    return path


def write_peak_lists(folder, seed):
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    for x, y in np.ndindex(4, 4):
        peaks = [f"{900.1 + 50 * peak}\t{rng.uniform(100, 900):.1f}\n" for peak in range(6)]
        (folder / f"0_R00X{x:03}Y{y:03}.txt").write_text("m/z\tIntens.\n" + "".join(peaks))
    return sorted(folder.iterdir())


@pytest.fixture
def originals(tmp_path, monkeypatch):
    (tmp_path / "originals").mkdir()
    monkeypatch.chdir(tmp_path / "originals")
    return tmp_path / "originals"


@pytest.fixture
def add(site, originals):
    """Put a new table in the library, read with some settings."""
    library = site.workspace.library

    def add(name, seed, **reading):
        path = write_profiles(originals / name, seed)
        return import_file(library, path, Reading(signal="profile", **reading))

    return add


@pytest.fixture
def repeat(tab, cli, originals):
    """Run the commands of the present view's report, compare the labels, and return them."""

    def repeat():
        report = tab.get("export/report.html").text
        for name, data in re.findall(r'download="(.*?)" href="data:.*?,(.*?)"', report):
            (originals / name).write_bytes(base64.b64decode(data))
        commands = html.unescape(re.search('(?s)<pre id="command">(.*?)<', report)[1])
        for command in commands.splitlines():
            cli(*shlex.split(command)[1:])
        shown = pl.read_csv(io.BytesIO(tab.get("export/labels.csv").data))
        again = pl.read_csv(originals / "labels.csv")
        assert shown["cluster"].n_unique() > 1
        assert shown.select("x", "y", "cluster").equals(again.select("x", "y", "cluster"))
        return commands

    return repeat


def show(tab, *entries, **settings):
    tab.go(whole=True, section=".".join(entry.id for entry in entries), **settings)


def upload(site, tab, *paths):
    assert tab.act("import-upload", upload=tab.upload(*paths)) == ""
    tab.imported()
    entry = site.workspace.library.entries()[-1]
    assert tab.act("accept-import", section=entry.id) == ""
    return entry


def rename(tab, entry, name):
    assert tab.act("rename", section=entry.id, was=entry.name, name=name) == ""


def leave_out_a_cluster(tab):
    assert tab.act("confine", how="leave_out", cluster=2) == ""


def test_each_file_keeps_its_reading_options(tab, add, repeat):
    show(tab, add("a.csv", 1, snr=25), add("b.csv", 2))
    assert repeat().count("--snr") == 1


def test_files_read_alike_need_one_command(tab, add, repeat):
    show(tab, add("a.csv", 1, snr=25), add("-b.csv", 2, snr=25), without_mz="1290,1305")
    assert len(repeat().splitlines()) == 1


def test_calibrants_of_pic_do_not_align_the_spectra(tab, add, repeat):
    show(tab, add("a.csv", 1), normalisation="pic", calibrants="1312.1", bin_width=0.02)
    assert "--calibrants" not in repeat().splitlines()[0]


@pytest.mark.parametrize("with_pixels", [False, True])
def test_two_files_of_one_name(tab, add, repeat, with_pixels):
    show(tab, add("left/scan.csv", 1), add("right/scan.csv", 2))
    if with_pixels:
        leave_out_a_cluster(tab)
    assert "right/scan.csv" in repeat()


def test_renamed_sections_with_a_pixel_file(site, tab, add, repeat, originals):
    imsdash.write(imsdash.read(write_profiles(originals / "c.csv", 3)), "kept.imsdash")
    entries = [add("a.csv", 1), add("b.csv", 2)]
    entries.append(import_file(site.workspace.library, originals / "kept.imsdash", Reading()))
    for entry, name in zip(entries, ["b", "a", "Patient 3"], strict=True):
        rename(tab, entry, name)
    show(tab, *entries)
    leave_out_a_cluster(tab)
    assert "--leave-out" in repeat()


def test_pixel_size_set_in_the_dashboard(tab, add, repeat):
    entry = add("a.csv", 1, pixel_size=50)
    assert tab.act("correct", section=entry.id, was="", pixel_size="12,5") == ""
    show(tab, entry)
    assert "--pixel-size 12.5 " in repeat()


def test_loose_peak_lists(site, tab, repeat, originals):
    show(tab, upload(site, tab, *write_peak_lists(originals, 1)))
    leave_out_a_cluster(tab)
    assert repeat().startswith("imsdash cluster . ")


def test_uploads_of_one_name_are_told_where_to_go(site, tab, repeat, originals, tmp_path):
    folders = {"Left": tmp_path / "left", "Right": tmp_path / "right"}
    entries = []
    for seed, (name, folder) in enumerate(folders.items()):
        entries.append(upload(site, tab, *write_peak_lists(folder, seed)))
        rename(tab, entries[-1], name)
    show(tab, *entries)
    leave_out_a_cluster(tab)
    report = tab.get("export/report.html").text
    for name, place in re.findall(r"Put the peak lists of (\w+) in the folder (\S+)\.", report):
        shutil.copytree(folders[name], originals / place)
    assert "2/files" in repeat()
