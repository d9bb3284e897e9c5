"""What a stage's key covers, and what comes back from the back end."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

from imsdash import Pixels, Recipe
from imsdash.core.recipe import Stage
from imsdash.pipeline.cache import Cache
from imsdash.pipeline.stages import Keep, Stages, stage
from tests.support.sections import from_matrix

SECTION = from_matrix(np.ones((4, 2)))


class DictBackend(dict):
    set = dict.__setitem__


class Pair(NamedTuple):
    values: np.ndarray
    note: str


@dataclass
class Record:
    values: np.ndarray
    note: str


@stage("test: new object", after=Stage.PEAKS, keep=Keep.MEMORY)
def new_object(analysis, argument=0):
    return object()


@stage("test: array", after=Stage.PEAKS, keep=Keep.BACKEND)
def array(analysis) -> np.ndarray:
    return np.arange(3)


@stage("test: named tuple", after=Stage.PEAKS, keep=Keep.BACKEND)
def pair(analysis) -> Pair:
    return Pair(np.arange(3), "a")


@stage("test: dataclass", after=Stage.PEAKS, keep=Keep.BACKEND)
def record(analysis) -> Record:
    return Record(np.arange(3), "a")


def test_the_key_has_the_settings_up_to_the_stage():
    cache = Cache()
    first = new_object(Stages(SECTION, Recipe(), cache))
    assert new_object(Stages(SECTION, Recipe(k=7), cache)) is first
    assert new_object(Stages(SECTION, Recipe(bin_width=1), cache)) is not first


def test_the_key_has_all_of_every_argument():
    analysis, long = Stages(SECTION, Recipe()), np.zeros(5000)
    changed = long.copy()
    changed[2500] = 1
    arguments = [
        *(0, "0", None, (0, 1), (1, 0), long, changed, long.reshape(2, -1)),
        *(Pixels([1, 0, 0, 0]), Pixels([0, 1, 0, 0]), analysis, Stages(SECTION, Recipe(k=3))),
    ]
    assert len({new_object(analysis, argument) for argument in arguments}) == len(arguments)


def test_the_spelling_of_a_call_is_not_in_the_key():
    analysis = Stages(SECTION, Recipe())
    assert new_object(analysis) is new_object(analysis, np.int64(0))
    assert new_object(analysis) is new_object(argument=0, analysis=analysis)


def test_an_argument_without_a_key_is_refused():
    with pytest.raises(TypeError, match="cannot take a set"):
        new_object(Stages(SECTION, Recipe()), {1})


def test_two_stages_cannot_share_a_name():
    with pytest.raises(ValueError, match="already"):
        stage("test: array", after=Stage.PEAKS, keep=Keep.MEMORY)(lambda analysis: 0)


@pytest.mark.parametrize("function", [array, pair, record])
def test_the_back_end_returns_the_type_that_was_computed(function):
    cache = Cache(DictBackend())
    computed, fetched = (function(Stages(SECTION, Recipe(), cache)) for _ in range(2))
    assert cache.computed == 1
    assert repr(computed) == repr(fetched) == repr(function.__wrapped__(None))
