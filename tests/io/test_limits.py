"""Input past a limit is refused before it is loaded: these run under a cap on memory."""

import os
import subprocess
import sys
import zipfile

import pytest

from tests.support import imzml
from tests.support.sections import ROOT

CAPPED = """
import resource, sys
from imsdash.cli import describe, main
import imsdash.io.tables, psutil
room = psutil.Process().memory_info().data + 500_000_000
resource.setrlimit(resource.RLIMIT_DATA, (room, room))
sys.exit(main(["info", sys.argv[1]]))
"""
ONE = [((1, 1), [100], [1])]


def far_apart(folder):
    return imzml.write(
        folder / "a.imzML", [*ONE, ((2, 2), [100], [1]), ((10**9, 10**9), [100], [1])]
    )


def wide_image(folder):
    return imzml.write(
        folder / "a.imzML", [*ONE, ((2, 2), [100], [1]), ((25_000, 25_000), [100], [1])]
    )


def deep_xml(folder):
    return imzml.write(folder / "a.imzML", ONE, settings="<a>" * 100_000 + "</a>" * 100_000)


def long_array(folder):
    path = imzml.write(folder / "a.imzML", ONE)
    path.write_text(
        path.read_text().replace('array length" value="1', 'array length" value="9999999999')
    )
    return path


def zip_bomb(folder):
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        for number in range(3):
            archive.writestr(f"0_R00X00{number}Y001.txt", "m/z intensity\n")
            archive.infolist()[-1].file_size = 10**9
    return folder / "a.zip"


def huge_table(folder):
    (folder / "a.csv").touch()
    os.truncate(folder / "a.csv", 3 * 10**9)
    return folder / "a.csv"


def many_pixels(folder):
    header = bytearray(348)
    header[:2], header[44:48], header[70] = (92, 1), (255,) * 4, 2
    for suffix, data in (("hdr", header), ("img", b""), ("t2m", bytes(4))):
        (folder / f"a.{suffix}").write_bytes(data)
    return folder / "a.hdr"


@pytest.mark.skipif(sys.platform != "linux", reason="The cap is Linux's.")
@pytest.mark.parametrize(
    "make", [far_apart, wide_image, deep_xml, long_array, zip_bomb, huge_table, many_pixels]
)
def test_refused_under_a_memory_cap(tmp_path, make):
    command = [sys.executable, "-c", CAPPED, make(tmp_path)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, timeout=120)
    assert done.returncode == 1
    assert done.stderr.startswith("imsdash: a.")
    assert "past the limit" in done.stderr
