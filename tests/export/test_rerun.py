"""The report's commands are run as printed, and must give the labels that were shown."""

import re
import shlex
import shutil

import numpy as np
import polars as pl
import pytest

import imsdash
from imsdash import Reading
from imsdash.services import upkeep
from imsdash.services.section_import import import_in_place
from imsdash.store.records import Corrections
from tests.support.library import (
    cluster_reference,
    exported_table,
    exported_text,
    import_upload,
    unpack_report,
    view_of,
)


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
def add(library, originals):
    """Put a new table in the library, read with some settings."""

    def add(name, seed, **reading):
        path = write_profiles(originals / name, seed)
        return import_in_place(library, path, Reading(signal="profile", **reading), "ann")

    return add


@pytest.fixture
def show(workspace):
    """Open a section, or a study of several."""

    def show(*records, without_a_cluster=False, **settings):
        ids = [record.id for record in records]
        dataset = workspace.library.datasets.add_study("Trial", ids, "ann") if ids[1:] else ids[0]
        if without_a_cluster:
            settings["leave_out"] = cluster_reference(view_of(workspace, dataset), 2)
        return view_of(workspace, dataset, **settings)

    return show


@pytest.fixture
def repeat(cli, originals):
    """Run the commands of a view's report, compare the labels, and return the commands."""

    def repeat(view):
        commands = unpack_report(exported_text(view, "report.html"), originals)
        for command in commands.splitlines():
            cli(*shlex.split(command)[1:])
        shown, again = exported_table(view, "labels.csv"), pl.read_csv(originals / "labels.csv")
        assert shown["cluster"].n_unique() > 1
        assert shown.select("x", "y", "cluster").equals(again.select("x", "y", "cluster"))
        return commands

    return repeat


def test_each_file_keeps_its_reading_options(show, add, repeat):
    assert repeat(show(add("a.csv", 1, snr=25), add("b.csv", 2))).count("--snr") == 1


def test_files_read_alike_need_one_command(show, add, repeat):
    view = show(add("a.csv", 1, snr=25), add("-b.csv", 2, snr=25), without_mz="1290,1305")
    assert len(repeat(view).splitlines()) == 1


def test_calibrants_of_pic_do_not_align_the_spectra(show, add, repeat):
    view = show(add("a.csv", 1), normalisation="pic", calibrants="1312.1", bin_width=0.02)
    assert "--calibrants" not in repeat(view).splitlines()[0]


@pytest.mark.parametrize("with_pixels", [False, True])
def test_two_files_of_one_name(show, add, repeat, with_pixels):
    view = show(add("left/scan.csv", 1), add("right/scan.csv", 2), without_a_cluster=with_pixels)
    assert "right/scan.csv" in repeat(view)


def test_renamed_sections_with_a_pixel_file(library, show, add, repeat, originals):
    imsdash.write(imsdash.read(write_profiles(originals / "c.csv", 3)), "kept.imsdash")
    records = [add("a.csv", 1), add("b.csv", 2)]
    records.append(import_in_place(library, originals / "kept.imsdash", Reading(), "ann"))
    for record, name in zip(records, ["b", "a", "Patient 3"], strict=True):
        library.datasets.rename(record.id, name, record.name)
    assert "--leave-out" in repeat(show(*records, without_a_cluster=True))


def test_pixel_size_set_in_the_dashboard(workspace, show, add, repeat):
    record = add("a.csv", 1, pixel_size=50)
    reading = Reading.parse(record.source.reading)
    upkeep.correct_section(workspace, record, reading, Corrections(pixel_size=12.5), "ann")
    assert "--pixel-size 12.5 " in repeat(show(record))


def test_loose_peak_lists(workspace, show, repeat, originals):
    record = import_upload(workspace, *write_peak_lists(originals, 1))
    assert repeat(show(record, without_a_cluster=True)).startswith("imsdash cluster . ")


def test_uploads_of_one_name_are_told_where_to_go(workspace, show, repeat, originals, tmp_path):
    folders = {"Left": tmp_path / "left", "Right": tmp_path / "right"}
    records = []
    for seed, (name, folder) in enumerate(folders.items()):
        records.append(import_upload(workspace, *write_peak_lists(folder, seed)))
        workspace.library.datasets.rename(records[-1].id, name, records[-1].name)
    view = show(*records, without_a_cluster=True)
    report = exported_text(view, "report.html")
    for name, place in re.findall(r"Put the peak lists of (\w+) in the folder (\S+)\.", report):
        shutil.copytree(folders[name], originals / place)
    assert "2/files" in repeat(view)
