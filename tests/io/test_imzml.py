"""imzML, with the faults that users of other readers have reported."""

import json
import re

import numpy as np
import pytest
from pyimzml.ImzMLWriter import ImzMLWriter

import imsdash
from imsdash import ImsdashError
from imsdash.analysis.peaks import window
from imsdash.core.recipe import CALIBRANTS
from tests.support import imzml
from tests.support.imzml import CENTROID, PROFILE, term
from tests.support.sections import peak_table, random_section

SPECTRA = [
    ((1, 1), [100.5, 200.25], [3, 4]),
    ((2, 1), [150.0, 300.5], [5, 6]),
    ((1, 2), [120.0, 130.0], [7, 8]),
]
PEAKS = sorted([*place, *peak] for place, *arrays in SPECTRA for peak in zip(*arrays, strict=True))


@pytest.fixture
def made(tmp_path):
    def make(*edits, spectra=SPECTRA, **options):
        path = imzml.write(tmp_path / "slide.imzML", spectra, **options)
        text = path.read_text()
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            text, count = re.subn(old, new, text)
            assert count
        path.write_bytes(text.encode("latin-1"))
        return path

    return make


@pytest.mark.parametrize("code", imzml.TYPES)
@pytest.mark.parametrize("compressed", [False, True])
def test_every_number_type(made, code, compressed):
    assert (
        peak_table(imsdash.read(made(types=("f4", code), compressed=compressed))).tolist() == PEAKS
    )


HARMLESS = {
    "marked continuous but processed": (
        ('1000031" name="processed', '1000030" name="continuous'),
        {},
    ),
    "accession contradicts the name": (("MS:1000523", "MS:1000521"), {}),
    "64 bits labelled as 32": (('1000523" name="64', '1000521" name="32'), {"types": ("f8", "f8")}),
    "exponent notation": (('(offset" value=")16"', r'\g<1>1.6e+01"'), {}),
    "no namespace": ((' xmlns="[^"]*"', ""), {}),
    "a namespace prefix": ((r"<(/?)(?=[a-z])", r"<\1ms:", "xmlns=", "xmlns:ms="), {}),
    "CRLF": (("\n", "\r\n"), {}),
    "one line": (("\n", ""), {}),
    "single quotes": (('"', "'"), {}),
    "misspelt scan pattern": ((), {"settings": term("IMS:1000410", "meanndering")}),
    "terms without an accession": (
        (),
        {"each": '<userParam name="µ" value="1"/><cvParam name="x"/>'},
    ),
    "no signal type": ((), {"content": ""}),
    "signal type on each spectrum": ((), {"content": "", "each": CENTROID}),
    "profile accession for polarity": ((), {"each": term("MS:1000128", "positive scan")}),
    "no UUID": (("<cvParam[^>]*IMS:1000080[^>]*>", ""), {}),
    "UUID in braces and capitals": (
        ('value="(01234567-[^"]*)"', lambda m: f'value="{{{m[1].upper()}}}"'),
        {},
    ),
    "no encoded length": (("<cvParam[^>]*IMS:1000104[^>]*>", ""), {}),
    "a spectrum in a comment": (
        ("<spectrumList>", "<spectrumList><!-- <spectrum id='x'></spectrum> -->"),
        {},
    ),
    "ion mobility": ((), {"extra_array": True}),
    "zeros": (
        (),
        {"spectra": [(place, [90, *mz], [0, *heights]) for place, mz, heights in SPECTRA]},
    ),
    "unsorted m/z": (
        (),
        {"spectra": [(place, mz[::-1], heights[::-1]) for place, mz, heights in SPECTRA]},
    ),
    "random raster": ((), {"spectra": SPECTRA[::-1]}),
}


@pytest.mark.parametrize("case", HARMLESS)
def test_vendor_differences_change_nothing(made, case):
    edits, options = HARMLESS[case]
    assert peak_table(imsdash.read(made(*edits, **options))).tolist() == PEAKS


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        (('MS:1000576" name="no', 'IMS:1005001" name="xz'), "compressed with xz"),
        (('(offset" value=")16', r"\1NA"), "offsets or lengths are missing or NA"),
        (('(offset" value=")16', r"\g<1>-2147483000"), "offsets"),
        (('(offset" value=")16', r"\g<1>9000"), r"slide\.ibd is cut short"),
        (("01234567-", "76543210-"), r"slide\.ibd belongs to another run"),
        (("(?s)</scan>.*", ""), "stops in the middle"),
        (("<cvParam[^>]*IMS:1000050[^>]*>", ""), "no position"),
        (("<mzML", '<!DOCTYPE a [<!ENTITY b "c">]><mzML'), "entities"),
    ],
)
def test_faults_are_named(made, edits, message):
    with pytest.raises(ImsdashError, match=rf"^slide\.imzML: .*{message}"):
        imsdash.read(made(*edits))


def test_ibd_in_any_case_or_missing(made):
    path = made()
    path = path.rename(path.with_suffix(".imzml"))
    ibd = path.with_suffix(".ibd").rename(path.with_suffix(".IBD"))
    assert (
        peak_table(imsdash.read(path)).tolist() == peak_table(imsdash.read(ibd)).tolist() == PEAKS
    )
    ibd.unlink()
    with pytest.raises(ImsdashError, match=r"needs slide\.ibd"):
        imsdash.read(path)


def test_positions_from_zero_and_unmeasured_pixels(made):
    section = imsdash.read(made(spectra=[((x - 1, y - 1), *rest) for (x, y), *rest in SPECTRA]))
    assert section.x.tolist() == [0, 1, 0]
    assert section.grid.picture(np.ones(3, int)).tolist() == [[1, 1], [1, 0]]


def test_repeats_give_one_note_with_a_count(made):
    section = imsdash.read(made(spectra=[*SPECTRA, *[((1, 1), [1.0], [9])] * 500]))
    assert peak_table(section).tolist() == PEAKS
    assert ["500 spectra repeat" in note for note in section.notes] == [True]


def test_slices_lie_side_by_side(made):
    section = imsdash.read(
        made(spectra=[((*place, z), *rest) for z in (1, 2) for place, *rest in SPECTRA])
    )
    assert len(set(section.grid.cell)) == 6


def test_nan_and_negative_values_are_counted(made):
    section = imsdash.read(made(spectra=[*SPECTRA, ((2, 2), [1, 2, 3], [np.nan, -1, -2])]))
    assert peak_table(section).tolist() == PEAKS
    assert [note[:8] for note in section.notes] == ["1 value ", "2 values"]


def test_mobility_and_writer_are_mentioned(made):
    software = f'<software id="s">{term("MS:1000799", "custom", "SCiLS Lab")}</software><run'
    notes = " ".join(imsdash.read(made("<run", software, extra_array=True)).notes)
    assert "mobility" in notes
    assert "SCiLS Lab" in notes


@pytest.mark.parametrize(
    ("settings", "size"),
    [
        (
            term("IMS:1000046", "pixel size (x)", 50) + term("IMS:1000047", "pixel size y", 25),
            (50, 25),
        ),
        (
            "".join(
                term(f"IMS:100004{at}", "size", 500, ' unitAccession="UO:0000018"') for at in (6, 7)
            ),
            (0.5, 0.5),
        ),
        (
            term("IMS:1000046", "pixel size", 2500)
            + term("IMS:1000042", "n", 2)
            + term("IMS:1000044", "x", 100),
            (50, 50),
        ),
        ("", None),
    ],
)
def test_pixel_size(made, settings, size):
    assert imsdash.read(made(settings=settings)).pixel_size_um == size


@pytest.mark.parametrize("seed", range(3))
def test_reads_what_pyimzml_writes(tmp_path, seed):
    section = random_section(seed)
    with ImzMLWriter(str(tmp_path / "theirs.imzML"), mode="processed") as writer:
        for (x, y), mz, heights in imzml.spectra_of(section):
            writer.addSpectrum(mz, heights, (int(x), int(y)))
    assert np.array_equal(peak_table(imsdash.read(tmp_path / "theirs.imzML")), peak_table(section))


@pytest.mark.parametrize("smoother", ["gaussian", "spline", "wavelet"])
@pytest.mark.parametrize("content", [PROFILE, ""], ids=["stated", "guessed"])
def test_planted_peaks_are_recovered(made, smoother, content):
    planted, spectra = imzml.profiles(12, seed=1)
    section = imsdash.read(
        made(spectra=spectra, continuous=True, content=content), smoother=smoother
    )
    assert min(imzml.recall_and_precision(section, planted)) > 0.93


def test_profiles_are_aligned_on_calibrants(made):
    path = made(spectra=imzml.profiles(12, shift_ppm=150, also=CALIBRANTS)[1], content=PROFILE)
    for align, error in (("calibrants", 0), ("none", 150)):
        found = window(imsdash.read(path, align=align).spectra, 2146.5, 2148).mz
        assert (found / 2147.199 - 1) * 1e6 == pytest.approx(error, abs=10)


def test_signal_type_can_be_overridden(made):
    path = made(spectra=imzml.profiles(2, 2000, peaks=5)[1], content=PROFILE)
    assert len(imsdash.read(path, signal="centroid").mz) == 4000


@pytest.mark.parametrize(
    ("names", "pixels", "points", "total"),
    [
        ("Example_Continuous Example_Processed", 9, 23370, 1450.299),
        ("./peak_detection3.imzml", 9, 122, 74.88065),
        ("spatial_DGMM_input", 400, 3170, 6742.432),
        ("scils_export", 4, 3004, 280818),
        ("Untreated_3_434_tiny", 8, 8199, 5.474305e10),
        ("simple_imzml", 5, 16, 5767938),
        ("tiny_continuous tiny_processed", 2, 10, 80),
        ("iontof_sparse", 6, 30, 3150),
        ("two_precision_terms two_scansettings unit_nanometre", 4, 20, 1500),
        ("../analyze/Analyze75.hdr", 9, 400842, 3275196),
        ("../ovarian/peaklists/.", 263, 13766, 9964727.9),
    ],
)
def test_public_files(samples, cli, names, pixels, points, total):
    for name in names.split():
        path = samples / "imzml" / (name if "/" in name else f"{name}.imzML")
        found = json.loads(cli("info", path, "--json"))
        assert (found["pixels"], found["points"]) == (pixels, points)
        assert found["total_intensity"] == pytest.approx(total, rel=2e-6)
        assert len(imsdash.read(path)) == pixels


@pytest.mark.parametrize("case", ["lone counts", "thresholded", "zeros dropped"])
def test_profiles_that_are_mostly_zero(made, case):
    rng, axis, planted = (
        np.random.default_rng(0),
        np.linspace(500, 700, 20_000),
        np.arange(510, 700, 10),
    )
    clean = 80 * np.exp(-(((axis[:, None] - planted) / 0.04) ** 2) / 2).sum(axis=1)
    spectra = []
    for x in range(1, 5):
        values = rng.poisson(clean + (0.05 if case == "lone counts" else 0)).astype(float)
        if case == "thresholded":
            values = (noisy := clean + rng.normal(0, 1, len(axis))) * (noisy > 2)
        kept = np.convolve(values > 0, [1, 1, 1], "same") >= (case == "zeros dropped")
        spectra.append(((x, 1), axis[kept], values[kept]))
    section = imsdash.read(made(spectra=spectra, content=PROFILE))
    assert imzml.recall_and_precision(section, planted) == (1, 1)
    assert len(section.mz) <= 4 * 20
