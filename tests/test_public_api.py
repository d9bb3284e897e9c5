"""The names of ``import imsdash`` load lazily."""

import subprocess
import sys

import pytest

import imsdash
from tests.support.sections import ROOT


@pytest.mark.parametrize("name", imsdash.__all__)
def test_every_public_name_loads_and_is_documented(name):
    value = getattr(imsdash, name)
    assert callable(value)
    assert value.__doc__


def test_importing_loads_no_numerical_library():
    program = "import sys, imsdash; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)
