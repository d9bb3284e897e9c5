"""The summary of a section, the preview of peak picking, and how numbers are written."""

import numpy as np
import pytest

from imsdash import Reading
from imsdash.figures.findings import findings, findings_in_data
from imsdash.figures.parts import Table, number
from imsdash.figures.preview import preview
from imsdash.services import upkeep
from imsdash.services.section_import import import_in_place
from imsdash.store.records import Corrections


def summary(workspace, section):
    dataset = workspace.open(section)
    return " ".join([*findings(dataset.members[0]), *findings_in_data(dataset)])


def test_the_summary_says_what_is_in_force(workspace, section):
    def corrected(**corrections):
        record = workspace.library.sections.get(section)
        upkeep.correct_section(workspace, record, Reading(), Corrections(**corrections), "ann")
        return summary(workspace, section)

    before = summary(workspace, section)
    for part in ("96 pixels in an image of 12 × 8.", "no pixel size", "384 peaks from m/z 500.1"):
        assert part in before
    assert "own list of 4 peaks" in before
    assert "None of the calibrants was found" in before

    after = corrected(pixel_size=12.5, calibrants=(600.2, 999.0), bin_width=2.0)
    assert "A pixel is 12.5 × 12.5 µm, as you entered it." in after
    assert "Calibrants found: m/z 600.2 in 100% of the pixels." in after
    assert "2 Da" in after
    assert "own list" not in after
    assert "50 ppm" in corrected(bin_ppm=50.0)
    assert corrected() == before


def test_one_pixel_and_one_peak_are_singular(workspace, tmp_path):
    (tmp_path / "one.csv").write_text("x,y,500\n1,1,2\n")
    record = import_in_place(workspace.library, tmp_path / "one.csv", Reading(), "ann")
    text = summary(workspace, record.id)
    assert "1 pixel in an image of 1 × 1." in text
    assert "1 peak from m/z 500.0" in text
    assert not any(plural in text for plural in ("1 peaks", "1 pixels", "1 columns", "1 bins"))


def test_the_preview_keeps_fewer_peaks_at_a_higher_signal_to_noise(profile_files):
    counts = []
    for snr in (5, 80):
        before, after = preview(profile_files[0], Reading(snr=snr))
        assert [series.name for series in before.series] == ["As measured", "Baseline", "Threshold"]
        counts.append(len(after.series[0].x))
        assert after.title.startswith(f"After: {counts[-1]} peak")
    assert counts[0] > counts[1] > 0


def test_peak_lists_have_no_preview(section, tmp_path):
    assert preview(tmp_path / "first.csv", Reading()) == []


@pytest.mark.parametrize(
    ("value", "spec", "text"),
    [
        (-0.001, ".2f", "0.00"),
        (np.float32(-1e-4), ".0%", "0%"),
        (-0.006, ".2f", "-0.01"),
        (-0.0, "", "0"),
        (99.96, "", "100"),
        (1234.5678, "", "1,235"),
        (0.5, "", "0.500"),
        (np.nan, ".2f", "–"),
        (None, "", "–"),
    ],
)
def test_numbers_are_written_plainly_and_no_zero_has_a_minus(value, spec, text):
    assert number(value, spec) == text
    assert Table("", {"a": [value]}, formats={"a": spec}).rows() == [[text]]
