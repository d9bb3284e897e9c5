"""scripts/run.py, which is the README's first command."""

import os
import runpy
import sys
import venv

import pytest

from scripts import run


@pytest.mark.parametrize("version", [(3, 10), (3, run.NEWEST_PYTHON[1] + 1)])
def test_an_unsupported_python_is_told_what_to_do(monkeypatch, version):
    monkeypatch.setattr(sys, "version_info", (*version, 0))
    with pytest.raises(SystemExit, match=rf"(?s)This is Python 3\.{version[1]},.*scripts/run\.py"):
        runpy.run_path(run.__file__)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = tmp_path / ".venv"
    monkeypatch.setattr(run, "PYTHON", folder / run.PYTHON.relative_to(run.VENV))
    monkeypatch.setattr(run, "VENV", folder)
    monkeypatch.setattr(venv.EnvBuilder, "_setup_pip", lambda *_: None)  # which is slow
    run.prepare_venv()
    (folder / "installed").touch()
    return folder


def test_a_venv_is_linked_and_kept(folder):
    assert run.PYTHON.is_symlink() == (os.name != "nt")
    run.prepare_venv()
    assert (folder / "installed").exists()


@pytest.mark.parametrize("fault", ["another version", "interpreter removed"])
def test_an_unfit_venv_is_made_anew(folder, fault, capsys):
    if fault == "another version":
        (packages,) = folder.glob("[Ll]ib/**/site-packages")
        (packages / "old.pth").write_text("import sys; sys.version_info = (3, 9, 0)\n")
    else:
        run.PYTHON.unlink()
    run.prepare_venv()
    assert "made anew" in capsys.readouterr().out
    assert not (folder / "installed").exists()
    assert run.runs_in_venv(f"import sys; assert sys.version_info[1] == {sys.version_info[1]}")
