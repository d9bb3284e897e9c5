"""Commas in a list of m/z values separate them or are decimal commas."""

import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from imsdash import ImsdashError, Reading, Recipe
from imsdash.core.options import as_text


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1570,1296", (1296, 1570)),
        ("1296,1570", (1296, 1570)),
        ("1570,1296,2147", (1296, 1570, 2147)),
        ("1570,1296 2147", (1296, 1570, 2147)),
        ("885.5,788.5", (788.5, 885.5)),
        ("1296, 685", (685, 1296)),
        ("1296,1296", (1296,)),
        ("1406,7", (1406.7,)),
        (" 1406,75, ", (1406.75,)),
        ("1406,075", (1406.075,)),
        ("1296,7; 1570,7", (1296.7, 1570.7)),
        ("1296,7, 1570,7", (1296.7, 1570.7)),
        ("1296,7 1570.7 2147", (1296.7, 1570.7, 2147)),
        ("1296,685 1570,677", (1296.685, 1570.677)),
        ("741,5306; 772,5253", (741.5306, 772.5253)),
    ],
)
def test_lists_and_decimal_commas(text, values):
    assert Recipe.parse({"without_mz": text}).without_mz == values
    assert Reading.parse({"calibrants": text}).calibrants == values


@pytest.mark.parametrize("text", ["1296,685", "1296,685 2147"])
def test_two_readings_are_refused_with_a_spelling_for_each(text):
    with pytest.raises(ImsdashError, match="two ways") as error:
        Recipe(without_mz=text)
    spellings = re.findall('"(.*?)"', str(error.value))[1:]
    assert [Recipe(without_mz=spelling).without_mz for spelling in spellings] == [
        (1296.685,),
        (685, 1296),
    ]


@given(st.lists(st.integers(1, 3000) | st.floats(1, 1e6), max_size=4))
@example([500, 700])
@example([5, 7])
def test_what_is_written_reads_back(values):
    recipe = Recipe(without_mz=values)
    assert Recipe(without_mz=as_text(recipe.without_mz)) == recipe
