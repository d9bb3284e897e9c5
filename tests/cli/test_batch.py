import contextlib
import subprocess
import sys

import pytest

import imsdash
from tests.support.sections import ROOT
from tests.support.server import IMSDASH, free_port, listening, wait_for

RECIPES = ("--recipe", "k=3", "--recipe", "k=4,transform=binary")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    for seed in range(4):
        imsdash.write(imsdash.demo(600, seed).section, tmp_path / f"in/p{seed}.imsdash")
    return tmp_path / "in"


def tables(out):
    return {path.relative_to(out): path.read_bytes() for path in out.rglob("*.csv")}


def test_goes_past_a_bad_file_and_resumes(cli, folder, tmp_path):
    (folder / "bad.csv").write_text("x,y,500\n1,1,oops\n")
    out = tmp_path / "out"
    assert "1 of 5 sections failed: bad.csv" in cli(
        "batch", folder, "--out", out, "--k", 3, status=1
    )
    assert (out / "summary.csv").read_text().count("\n") == 1 + 4 * 3 + 1
    cli(
        "cluster",
        folder / "p2.imsdash",
        "--k",
        3,
        "--out",
        tmp_path / "l.csv",
        "--save-model",
        tmp_path / "m",
    )
    assert next(out.glob("p2*/*labels.csv")).read_bytes() == (tmp_path / "l.csv").read_bytes()
    times = {path: path.stat().st_mtime_ns for path in out.glob("p*/*")}
    (folder / "bad.csv").write_bytes((ROOT / "data/synthetic_wide.csv").read_bytes())
    cli("batch", folder, "--out", out, "--k", 3)
    assert {path: path.stat().st_mtime_ns for path in times} == times
    assert len(list(out.glob("*/*report.html"))) == 5
    assert "does not fit the model" in cli(
        "batch", folder, "--out", out, "--model", tmp_path / "m", status=1
    )
    assert len(list(out.glob("*/model-labels.csv"))) == 4


def test_dask_equals_local_though_a_worker_is_killed(cli, folder, tmp_path):
    from distributed import Client

    cli("batch", folder, "--out", tmp_path / "local", *RECIPES)
    port = free_port()
    address, quiet = (
        f"tcp://127.0.0.1:{port}",
        ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
    )
    with contextlib.ExitStack() as stack:

        def start(*command):
            process = stack.enter_context(
                subprocess.Popen(map(str, command), cwd=ROOT, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        dask = (sys.executable, "-m", "dask")
        start(*dask, "scheduler", "--port", port, *quiet)
        wait_for(lambda: listening(port))
        workers = [
            start(*dask, "worker", address, "--nthreads", 1, "--no-nanny", "--name", name, *quiet)
            for name in "ab"
        ]
        with Client(address) as client:
            client.wait_for_workers(2)
            names = {
                worker["name"]: key for key, worker in client.scheduler_info()["workers"].items()
            }
            batch = start(
                *IMSDASH,
                "batch",
                folder,
                "--out",
                tmp_path / "dask",
                "--scheduler",
                address,
                *RECIPES,
            )
            wait_for(lambda: client.processing()[names["a"]])
        workers[0].kill()
        assert batch.wait(240) == 0
    assert len(tables(tmp_path / "dask")) == 4 * 2 + 1
    assert tables(tmp_path / "dask") == tables(tmp_path / "local")
