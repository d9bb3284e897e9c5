"""The default recipe meets its targets on data with drift, scatter and noise."""

import numpy as np
import pytest

from imsdash import Recipe
from tests.support import accuracy

SYNTHETIC = accuracy.synthetic_cases(accuracy.QUICK, seed=41_000)
FROM_SAMPLES = [case for case in accuracy.sample_cases() if case.targets]


def check(case):
    scores = accuracy.score(case.make(), Recipe())
    missed = [target.text for target in case.targets if not target.is_met(scores)]
    assert not missed, scores


@pytest.mark.parametrize("case", SYNTHETIC, ids=lambda case: case.name)
def test_defaults_meet_the_targets_on_synthetic_data(case):
    check(case)


@pytest.mark.usefixtures("samples")
@pytest.mark.parametrize("case", FROM_SAMPLES, ids=lambda case: case.name)
def test_defaults_meet_the_targets_on_the_samples(case):
    check(case)


@pytest.fixture(scope="module")
def trial():
    return accuracy.synthetic(accuracy.CENTROIDS_2000, 300, seed=1)


@pytest.fixture
def right_columns(trial):
    """The m/z and the number of pixels of each common ion."""
    ion = trial.columns.ion_of_peak
    filled = np.bincount(ion[ion >= 0], minlength=len(trial.columns.mz))
    common = filled >= accuracy.COMMON_SHARE * len(trial.section)
    return trial.columns.mz[common], filled[common]


def score_columns(trial, mz, filled):
    order = np.argsort(mz)
    return accuracy.score_columns(trial.section, trial.columns, mz[order], filled[order])


def test_right_columns_score_fully_under_a_smooth_offset(trial, right_columns):
    mz, filled = right_columns
    scores = score_columns(trial, mz * (1 + 1e-6 * (2 + mz / 400)), filled)
    assert (scores.one_column, scores.per_ion) == (1, 1)
    assert scores.close_with_one_column == scores.close_ions > 0


def test_split_ions_are_counted(trial, right_columns):
    mz, filled = right_columns
    split = mz[::4] * (1 + 3e-6)
    scores = score_columns(trial, np.r_[mz, split], np.r_[filled, filled[::4] / 10])
    assert scores.one_column == pytest.approx(0.75, abs=0.02)
    assert scores.per_ion == pytest.approx(1.25, abs=0.01)


def test_missing_and_half_empty_columns_are_counted(trial, right_columns):
    mz, filled = right_columns
    assert score_columns(trial, mz[::2], filled[::2]).one_column == pytest.approx(0.5, abs=0.02)
    assert score_columns(trial, mz, filled / 2).one_column == 0


def test_columns_of_noise_are_counted(trial, right_columns):
    mz, filled = right_columns
    noise = np.linspace(2000, 3000, len(mz))
    scores = score_columns(trial, np.r_[mz, noise], np.r_[filled, np.ones(len(mz))])
    assert (scores.one_column, scores.per_ion) == (1, 2)


def test_dice_is_that_of_the_best_cluster():
    labels = np.array([0, 0, 1, 1, 1, 2, 2, 2])
    chosen = np.array([1, 1, 1, 0, 0, 1, 1, 0], bool)
    assert accuracy.best_dice(labels, chosen) == 2 * 2 / (3 + 5)
