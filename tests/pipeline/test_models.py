"""Studies, and carrying a result to a new section."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import imsdash
from imsdash import ImsdashError, Pixels, Recipe, Region
from imsdash.analysis import normalise
from imsdash.pipeline import study_files
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.clustering import Analysis
from imsdash.synthetic.spectra import TISSUES
from tests.support.sections import ROOT


@pytest.fixture(scope="module")
def patients():
    return [imsdash.demo(5000, seed) for seed in (11, 12, 13)]


def annotated(made):
    regions = (Region(name, Pixels(made.truth == at)) for at, name in enumerate(TISSUES, 1))
    return made.section.described(regions=tuple(regions))


@pytest.mark.parametrize(
    "settings", [{}, {"normalisation": "pic", "distance": "euclidean"}, {"pca": 8}]
)
def test_a_model_from_two_patients_serves_the_third(patients, tmp_path, settings):
    both = imsdash.join(patient.section for patient in patients[:2])
    imsdash.save_model(imsdash.make_model(both, Recipe(**settings)), tmp_path / "m")
    model = imsdash.load_model(tmp_path / "m")
    assert (
        adjusted_rand_score(patients[2].truth, imsdash.apply(model, patients[2].section).labels)
        >= 0.88
    )
    assert (
        np.mean(
            imsdash.apply(model, both).labels == imsdash.segment(both, Recipe(**settings)).labels
        )
        > 0.99
    )


def test_sections_lie_apart_and_are_normalised_together(patients):
    first = patients[0].section
    both = imsdash.join([first, replace(first, intensity=first.intensity * 4)])
    assert len(set(both.grid.cell)) == 2 * len(first)
    factors = Analysis(both, Recipe(normalisation="l1")).factors().values
    alone = normalise.by_summary(first.spectra, "l1").values
    np.testing.assert_allclose(factors, np.r_[alone / 2, alone * 2])


def test_says_when_clusters_follow_the_sections(patients):
    first, second = (patient.section for patient in patients[:2])
    for shift, expected in ((0, False), (7.5, True)):
        both = imsdash.join([first, replace(second, mz=second.mz + shift)])
        assert bool(study_files.batch_effect(both, imsdash.segment(both).labels)) == expected


def test_unseen_tissue_is_unknown(patients):
    made, new = patients[0], patients[1]
    model = imsdash.make_model(made.section, Recipe(k=3, leave_out=[Pixels(made.truth == 3)]))
    unknown = imsdash.apply(model, new.section).extras["unknown"]
    assert unknown[new.truth == 3].mean() > 0.8
    assert unknown[new.truth != 3].mean() < 0.03


@pytest.mark.parametrize(("factor", "message"), [(0.2, "m/z range"), (1.002, "common peaks")])
def test_a_section_that_does_not_fit_is_refused(patients, factor, message):
    section = patients[1].section
    with pytest.raises(ImsdashError, match=message):
        imsdash.apply(
            imsdash.make_model(patients[0].section), replace(section, mz=section.mz * factor)
        )


@pytest.mark.parametrize("ppm", [-300, 40])
def test_a_section_is_recalibrated_onto_its_model(patients, ppm):
    model, section = imsdash.make_model(patients[0].section), patients[1].section
    found = imsdash.apply(model, replace(section, mz=section.mz * (1 + ppm * 1e-6)))
    assert np.mean(found.labels == imsdash.apply(model, section).labels) > 0.995
    assert ("above" if ppm > 0 else "below") in found.notes[0]


def test_a_model_of_a_peak_list_serves_drifting_peaks(patients):
    model = imsdash.make_model(patients[0].clean)
    found, clean = (imsdash.apply(model, one) for one in (patients[1].section, patients[1].clean))
    assert np.mean(found.labels == clean.labels) > 0.97


def test_accuracy_is_only_for_sections_left_out(patients):
    sections = [annotated(patient) for patient in patients]
    assert imsdash.held_out_accuracy(sections[:1]) == []
    found = imsdash.apply(imsdash.train(sections[1:], cancer="Tumour"), sections[0])
    assert found.names == TISSUES
    score = imsdash.held_out_accuracy(sections)[0]["accuracy"]
    assert score == pytest.approx(np.mean(found.labels == patients[0].truth))
    assert score > 0.93


def test_damaged_models_are_refused(patients, tmp_path):
    imsdash.save_model(imsdash.make_model(patients[0].section), tmp_path / "m")
    whole = (tmp_path / "m").read_bytes()
    for data in (b"", whole[:-30], whole[:5000] + b"x" + whole[5001:]):
        (tmp_path / "m").write_bytes(data)
        with pytest.raises(ImsdashError, match="damaged"):
            imsdash.load_model(tmp_path / "m")


def test_a_model_with_a_kernel_knows_its_own_section():
    section, recipe = (
        imsdash.read(ROOT / "data/synthetic_wide.csv"),
        Recipe(kernel=0.1, transform="none"),
    )
    applied = Applied(section, imsdash.make_model(section, recipe))
    theirs = Analysis(section, recipe).binned().rows.matrix().toarray()
    np.testing.assert_allclose(applied.binned().rows.matrix().toarray(), theirs, rtol=1e-5)


def test_lists_that_differ_by_calibration_are_one_list():
    first = imsdash.read(ROOT / "data/synthetic_wide.csv")
    second = replace(first, mz=first.mz * 1.00006, shared_mz=first.shared_mz * 1.00006)
    labels = imsdash.segment(imsdash.join([first, second])).labels
    assert labels[:36].tolist() == labels[36:].tolist()
