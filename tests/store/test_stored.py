"""What version 1 of each format stored must always open. Never rewrite tests/fixtures/v1."""

import json
import shutil

import pytest

import imsdash
from tests.support.sections import ROOT, peak_table

V1 = ROOT / "tests/fixtures/v1"
EXAMPLE = ROOT / "data/synthetic_long.csv"


def test_section():
    section = imsdash.read(V1 / "section.imsdash")
    assert peak_table(section).tolist() == peak_table(imsdash.read(EXAMPLE)).tolist()
    assert (section.pixel_size_um, section.synthetic) == ((50, 50), True)
    assert [(each.name, len(each.pixels)) for each in section.regions] == [("Nodule", 4)]


def test_model():
    found = imsdash.apply(imsdash.load_model(V1 / "model.imsmodel"), imsdash.read(EXAMPLE))
    assert found.sizes.tolist() == [16, 10, 6, 4]


def test_a_newer_version_is_refused(tmp_path):
    header = shutil.copytree(V1 / "section.imsdash", tmp_path / "a.imsdash") / "section.json"
    header.write_text(json.dumps(json.loads(header.read_text()) | {"version": 99}))
    with pytest.raises(imsdash.ImsdashError, match="newer imsdash"):
        imsdash.read(header.parent)
