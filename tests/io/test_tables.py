import numpy as np
import pytest

import imsdash
from imsdash import ImsdashError
from tests.support.sections import peak_table

CLEAN = "x,y,500.25,600.5\n1,1,1.5,0\n2,1,1200.75,3\n1,2,4,5\n"
SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "  "),
    "capitals and padding": CLEAN.replace("x,y", " X , Y "),
    "a title and empty rows": "Slide 3, 2026\n\n" + CLEAN.replace("\n", "\n,,,\n"),
    "a separator line": "sep=,\n" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "quoted thousands": CLEAN.replace("1200.75", '"1,200.75"'),
    "a trailing separator": CLEAN.replace("\n", ",\n"),
    "a totals row": CLEAN + "Total,,1206.25,8\n",
    "tolerances in headings": CLEAN.replace(
        "500.25,600.5", "500.25 m/z ± 10 ppm,600.5 m/z ± 2 mDa"
    ),
    "prefixed headings": CLEAN.replace("500.25,600.5", "m/z 500.25,mz_600.5"),
}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **settings):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return imsdash.read(tmp_path / "t.csv", **settings)

    return read


@pytest.mark.parametrize("case", SAVED)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_as_people_save_it(read, case, encoding):
    assert np.array_equal(peak_table(read(SAVED[case], encoding)), peak_table(read(CLEAN)))


def test_coordinates_in_micrometres(read):
    section = read("x (µm),y (µm),500\n1012.5,40,1\n1025.1,40,2\n1049.9,52.5,3\n")
    assert section.grid.column.tolist() == [0, 1, 3]
    assert section.pixel_size_um == pytest.approx((12.5, 12.5), abs=0.1)


@pytest.mark.parametrize(("how", "value"), [("zero", 0), ("mean", 3), ("knn", 3)])
def test_missing_cells(read, how, value):
    section = read("x,y,500,600\n1,1,NA,1\n2,1,2,1\n3,1,4,1\n", missing=how)
    assert section.spectrum(0)[1].sum() == 1 + value
    assert section.notes[0].startswith("1 ")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "No header"),
        ("a,b\n1,2\n", "needs the columns"),
        ("x,y,500\n", "no rows"),
        ("x,y,500\n1,1,0\n2,1,0\n", "zero or missing"),
        ("x,y,500\n1,1,abc\n", "line 2 has 'abc'"),
        ("x,y,500\n1,1,2\n2,1,2,5\n", "line 3 has more cells"),
        ("x,y,500,600\n1,1,2,3\n2,1,2\n", "line 3 has fewer cells"),
        ("x,y,500\n1,1,2\n1,1,3\n", "repeats an earlier position"),
        ("x,y,500,500.0\n1,1,2,3\n", "twice"),
        ('x,y,500\n1,1,"1,234"\n', "decimals or thousands"),
        ("x,y,500\n1,1,2\n#DIV/0!,1,2\n", "line 3 has '#DIV/0!'"),
        ("x,y,500,,600\n1,1,2,3,4\n", "Column 4 has the heading ''"),
        ("x,y,500,about 550.5\n1,1,2,3\n", "not a plain m/z"),
        ("x,y,600.2,600.2.1\n1,1,2,3\n", "not a plain m/z"),
        ("x,y,500\n1,1,inf\n", "no instrument"),
        ("x,y,500\n1,1,1\n2,1,1\n1000000000,1,1\n", "past the limit"),
    ],
)
def test_bad_tables_name_file_and_cause(read, text, message):
    with pytest.raises(ImsdashError, match=rf"^t\.csv: .*{message}"):
        read(text)


LINES = np.arange(12)


@pytest.mark.parametrize(
    ("places", "jitter", "step", "last"),
    [
        (50 * LINES, 1, 50, 11),
        (np.round(12.5 * np.r_[LINES, 30 + LINES]), 0, 12.5, 41),
        (np.r_[50 * LINES, 1022 + 50 * LINES], 0, 50, 31),
        (np.add.outer([0, 1500, 3000, 4500], 50 * LINES).ravel() + 0.25, 0, 50, 101),
    ],
    ids=["jitter", "rounded with a gap", "two origins", "microarray"],
)
def test_stage_positions_give_the_raster(read, places, jitter, step, last):
    points = np.array([(x, y) for x in places for y in places[:12]])
    points += np.random.default_rng(0).integers(-jitter, jitter + 1, points.shape)
    text = "x (µm),y (µm),500\n" + "".join(f"{x},{y},1\n" for x, y in points)
    section = read(text, "cp1252")
    assert section.pixel_size_um == pytest.approx((step, step), rel=0.01)
    assert (section.grid.width, section.grid.height) == (last + 1, 12)


def test_scattered_indices_stay_where_they_are(read):
    points = np.unique(np.random.default_rng(0).integers(0, 300, (40, 2)), axis=0)
    grid = read("x,y,500\n" + "".join(f"{x},{y},1\n" for x, y in points)).grid
    assert np.array_equal(np.c_[grid.column, grid.row], points - points.min(axis=0))
