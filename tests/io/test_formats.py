"""Random sections go through each format unchanged, and damaged copies get a message."""

import contextlib
import csv
import shutil
import struct
from pathlib import Path

import anndata
import numpy as np
import openpyxl
import pytest
from scipy import sparse

import imsdash
from imsdash import ImsdashError
from tests.support import imzml
from tests.support.sections import ROOT, from_matrix, peak_table, random_section


def dense(section):
    mz = np.unique(section.mz)
    values = np.zeros((len(section), len(mz)))
    values[
        np.repeat(np.arange(len(section)), section.spectra.counts), np.searchsorted(mz, section.mz)
    ] = section.intensity
    return mz.tolist(), values


def places(section):
    return np.c_[section.x, section.y].astype(int).tolist()


def table(path, rows, delimiter=","):
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


def wide_rows(section):
    mz, values = dense(section)
    return [["x", "y", *mz], *np.c_[section.x, section.y, values].tolist()]


def long(section, folder):
    return table(folder / "a.csv", [["x", "y", "mz", "intensity"], *peak_table(section).tolist()])


def wide(section, folder):
    return table(folder / "a.tsv", wide_rows(section), "\t")


def xlsx(section, folder):
    book = openpyxl.Workbook()
    for row in [["Slide 3"], [], *wide_rows(section)]:
        book.active.append(row)
    book.save(folder / "a.xlsx")
    return folder / "a.xlsx"


def galaxy(section, folder):
    mz, values = dense(section)
    header = ["mz", *(f"xy_{x}_{y}" for x, y in places(section))]
    return table(folder / "a.tabular", [header, *np.c_[mz, values.T].tolist()], "\t")


def scils(section, folder):
    mz, values = dense(section)
    spots = [[at, *place] for at, place in enumerate(places(section))]
    table(
        folder / "spots.csv",
        [["# Exported with SCiLS Lab"], ["Spot index", "x", "y"], *spots[::-1]],
        ";",
    )
    rows = [[f"Spot {at + 1}", *row] for at, row in enumerate(values.tolist())]
    return table(folder / "a.csv", [["# Exported with SCiLS Lab"], ["m/z", *mz], *rows], ";")


def bruker(section, folder):
    (folder / "lists").mkdir()
    for (x, y), mz, heights in imzml.spectra_of(section):
        rows = [["m/z", "SN", "intensity"], *np.c_[mz, mz * 0 + 9, heights].tolist()]
        table(folder / "lists" / f"0_R00X{x:03.0f}Y{y:03.0f}_1.txt", rows, "\t")
    return folder / "lists"


def bruker_zip(section, folder):
    archive = Path(shutil.make_archive(folder / "a", "zip", bruker(section, folder)))
    shutil.rmtree(folder / "lists")
    return archive


def analyze(section, folder):
    mz, values = dense(section)
    cube, header = np.zeros((int(section.y.max()), 6, len(mz)), "<f4"), bytearray(348)
    cube[section.y.astype(int) - 1, section.x.astype(int) - 1] = values
    struct.pack_into("<i36x4h22xh", header, 0, 348, 4, len(mz), 6, len(cube), 16)
    for suffix, data in (
        ("hdr", header),
        ("img", cube.tobytes()),
        ("t2m", np.float32(mz).tobytes()),
    ):
        (folder / f"a.{suffix}").write_bytes(data)
    return folder / "a.hdr"


def processed(section, folder):
    return imzml.write(folder / "a.imzML", imzml.spectra_of(section), compressed=True)


def continuous(section, folder):
    mz, values = dense(section)
    spectra = ((place, mz, row) for place, row in zip(places(section), values, strict=True))
    return imzml.write(folder / "a.imzML", spectra, continuous=True)


def h5ad(section, folder):
    imsdash.write_h5ad(section, folder / "a.h5ad", imsdash.Recipe(bin_width=1 / 64))
    return folder / "a.h5ad"


def stored(section, folder):
    imsdash.write(section, folder / "a.imsdash")
    return folder / "a.imsdash"


WRITERS = [
    long,
    wide,
    xlsx,
    galaxy,
    scils,
    bruker,
    bruker_zip,
    analyze,
    processed,
    continuous,
    h5ad,
    stored,
]


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("seed", range(5))
def test_round_trip(tmp_path, write, seed):
    section = random_section(seed)
    np.testing.assert_allclose(
        peak_table(imsdash.read(write(section, tmp_path))), peak_table(section), rtol=1e-7
    )


@pytest.mark.parametrize("write", WRITERS)
def test_damage_never_gives_a_traceback(tmp_path, write):
    path, rng, refused = write(random_section(7), tmp_path), np.random.default_rng(0), 0
    files = sorted(file for file in tmp_path.rglob("*") if file.is_file())
    for trial in range(60):
        file = files[trial % len(files)]
        whole = file.read_bytes()
        at, length = rng.integers(len(whole) + 1), rng.integers(1, 9)
        cuts = (
            whole[:at],
            whole[:at] + whole[at + length :],
            whole[:at] + rng.bytes(length) + whole[at + length :],
        )
        file.write_bytes(cuts[trial // len(files) % 3])
        refused += 1
        with contextlib.suppress(ImsdashError):
            assert imsdash.read(path).is_sound()
            refused -= 1
        file.write_bytes(whole)
    assert refused


def test_anndata_reads_what_is_written(tmp_path):
    section = from_matrix([[1, 2], [0, 0], [0, 5]], synthetic=True)
    imsdash.write_h5ad(section, tmp_path / "a.h5ad", labels=np.array([1, 0, 2]))
    data = anndata.read_h5ad(tmp_path / "a.h5ad")
    assert data.X.toarray().tolist() == [[1, 2], [0, 0], [0, 5]]
    assert data.obs["cluster"].tolist() == [1, 0, 2]
    assert imsdash.read(tmp_path / "a.h5ad").synthetic


def test_the_two_examples_hold_the_same_synthetic_section():
    first, second = (
        imsdash.read(ROOT / f"data/synthetic_{shape}.csv") for shape in ("long", "wide")
    )
    assert np.array_equal(peak_table(first), peak_table(second))
    assert first.synthetic


def test_anndata_from_other_tools(tmp_path):
    planted, spectra = imzml.profiles(4, 4000, peaks=9)
    _, axes, rows = zip(*spectra, strict=True)
    places = {"spatial": np.array([[0, 0, 1], [1, 0, 1], [0, 0, 2], [1, 0, 2]])}
    data = anndata.AnnData(sparse.csr_matrix(np.array(rows)), obsm=places)
    data.var_names = [str(at + 1) for at in range(4000)]
    data.write_h5ad(tmp_path / "a.h5ad")
    with pytest.raises(ImsdashError, match="not m/z values"):
        imsdash.read(tmp_path / "a.h5ad")
    data.var["m_z"] = axes[0]
    data.write_h5ad(tmp_path / "a.h5ad")
    section = imsdash.read(tmp_path / "a.h5ad")
    assert section.z.tolist() == [1, 1, 2, 2]
    assert min(imzml.recall_and_precision(section, planted, ppm=500)) > 0.85
