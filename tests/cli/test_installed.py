"""The wheel, outside the checkout, and the examples in the docs."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import requests

from tests.support import imzml
from tests.support.sections import ROOT
from tests.support.server import Server, Tab, pictures


def test_wheel_serves_and_compiles_only_once(tmp_path):
    site = tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, ROOT],
        check=True,
    )
    package, assets = site / "imsdash", sorted(path.name for path in (ROOT / "assets").iterdir())
    assert sorted(path.name for path in (package / "assets").iterdir()) == assets
    for name in ("store/migrations/to_version_3.sql", "__init__.pyi", "py.typed"):
        assert (package / name).read_bytes() == (ROOT / "imsdash" / name).read_bytes()
    for folder in list(site.rglob("__pycache__")):  # as good as read-only, even for root
        shutil.rmtree(folder)
        folder.touch()
    env = {
        "PYTHONPATH": str(site),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "NUMBA_DEBUG_CACHE": "1",
    }
    command = [site / "bin/imsdash"]
    with Server(tmp_path / "data", command=command, env=env, cwd=tmp_path) as server:
        assert len(pictures(Tab(root=server.url).go())) == 3
        loaded = re.findall(r'(?:src|href)="/(.*?)"', requests.get(server.url).text)
        assert {f"assets/{name}" for name in assets} <= {path.split("?")[0] for path in loaded}
        for path in (*loaded, "export/report.html"):
            reply = requests.get(server.url + path)
            assert reply.status_code == 200
            assert not reply.text.startswith("<!DOCTYPE")
    cluster = [
        *command,
        "cluster",
        ROOT / "data/synthetic_long.csv",
        "--smooth",
        "1",
        "--out",
        "l.csv",
    ]
    done = subprocess.run(
        cluster, env=os.environ | env, cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert f"data loaded from '{tmp_path}" in done.stdout
    assert "saved" not in done.stdout


def test_examples_in_the_docs_run(cli, tmp_path, monkeypatch, small):
    monkeypatch.chdir(tmp_path)
    imzml.write(tmp_path / "slide.imzML", imzml.spectra_of(small.section))
    text, names = (ROOT / "docs/reference.md").read_text(), {}
    blocks = re.findall(r"(?s)```(sh|python)\n(.*?)```", text)
    for language, block in blocks:
        if language == "python":
            exec(block, names)
        for line in block.replace("\\\n", "").splitlines() if language == "sh" else ():
            program, *words = shlex.split(line, comments=True)
            cli(*words) if program == "imsdash" else subprocess.run([program, *words], check=True)
    assert names["result"].sizes.sum() == len(small.section)
    assert (tmp_path / "results/summary.csv").exists()
