"""Uploads arrive in slices, and can be resumed."""

import io
import os

import pytest

from imsdash import ImsdashError
from imsdash.services.uploads import Uploads


@pytest.fixture
def uploads(tmp_path):
    return Uploads(tmp_path / "uploads")


def test_an_upload_resumes_and_takes_each_slice_once(uploads):
    data = bytes(range(250))
    upload = uploads.start([["scans/a.csv", 150], ["empty", 0], ["b.csv", 100]])
    for offset, expected in ((0, 100), (0, 100), (200, 100), (100, 200)):
        assert uploads.append(upload, offset, io.BytesIO(data[offset : offset + 100])) == expected
    with pytest.raises(ImsdashError, match="not complete"), uploads.taken(upload):
        pass

    restarted = Uploads(uploads.folder)
    restarted.append(upload, restarted.offset(upload), io.BytesIO(data[200:] + b"more"))
    folder = restarted.files(upload)
    contents = [(folder / name).read_bytes() for name in ("scans/a.csv", "empty", "b.csv")]
    assert contents == [data[:150], b"", data[150:]]


@pytest.mark.parametrize(
    "files", [[["../a", 1]], [["/a", 1]], [["a", -1]], [["a", 10**13]], [["a", 1], ["A", 1]], 3, []]
)
def test_bad_uploads_are_refused(uploads, files):
    with pytest.raises(ImsdashError):
        uploads.start(files)
    assert not list(uploads.folder.iterdir())


def test_an_upload_goes_to_one_caller_and_is_then_removed(uploads):
    upload = uploads.start([["a.png", 0]])
    with uploads.single(upload) as path:
        with pytest.raises(ImsdashError, match="no longer on the server"), uploads.single(upload):
            pass
        assert (path.name, path.exists()) == ("a.png", True)
    assert not list(uploads.folder.iterdir())


def test_an_abandoned_upload_expires(uploads):
    old, recent = uploads.start([["a", 1]]), uploads.start([["b", 1]])
    os.utime(uploads.folder / old, (0, 0))
    assert [path.name for path in Uploads(uploads.folder).folder.iterdir()] == [recent]
