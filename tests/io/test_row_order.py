"""The order of a table's rows changes the order of the pixels, and nothing else."""

import numpy as np
import pytest

import imsdash
from imsdash.analysis import impute
from tests.support.sections import peak_table


def read_in_two_orders(folder, mz, values, **reading):
    y, x = np.divmod(np.arange(len(values)), 10)
    rows, header = np.c_[x, y, values], ",".join(["x", "y", *map(str, mz)])
    sections = []
    for table in (rows, np.random.default_rng(1).permutation(rows)):
        np.savetxt(folder / "table.csv", table, "%.6g", ",", header=header, comments="")
        sections.append(imsdash.read(folder / "table.csv", **reading))
        assert np.array_equal(np.c_[sections[-1].x, sections[-1].y], table[:, :2])
    return sections


@pytest.mark.parametrize("missing", ["mean", "knn", "svd"])
def test_filled_cells(tmp_path, monkeypatch, missing):
    monkeypatch.setattr(impute, "DONORS", 30)
    rng = np.random.default_rng(0)
    values = rng.lognormal(4, 1, (120, 40))
    values[rng.random(values.shape) < 0.1] = np.nan
    first, second = read_in_two_orders(tmp_path, 500 + 7 * np.arange(40), values, missing=missing)
    assert any("filled by" in note for note in first.notes)
    assert np.array_equal(peak_table(first), peak_table(second))


def test_picked_peaks(tmp_path):
    rng, mz = np.random.default_rng(0), 1000 + np.arange(800) / 8
    widths = rng.uniform(0.3, 1.5, (60, 1))  # so that the choice of example spectra matters
    values = rng.normal(50, 3, (60, len(mz)))
    for centre in (1020, 1050, 1080):
        values += 900 * np.exp(-(((mz - centre) / widths) ** 2) / 2)
    first, second = read_in_two_orders(tmp_path, mz, values, signal="profile")
    assert len(first.mz) >= 3 * 60
    assert np.array_equal(peak_table(first), peak_table(second))
