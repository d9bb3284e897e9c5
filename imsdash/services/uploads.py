"""Resumable uploads. The files of one drop arrive as a single stream, in slices.

One stream serves a multi-GB pair and a folder of 20,000 peak lists equally well.
"""

import contextlib
import json
import os
import re
import secrets
import shutil
import time
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import IO, Any

from filelock import FileLock
from werkzeug.security import safe_join

from imsdash.core import limits
from imsdash.core.errors import ImsdashError
from imsdash.io.files import atomic, files_below

KEPT_DAYS = 7
_SPARE_BYTES = 200_000_000
_BUFFER = 1 << 20
_GONE = "This upload is no longer on the server. Drop the files again."


class Uploads:
    """Each upload is a folder: its list of files, how far it has come, and the files."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._clear_old()

    def _clear_old(self) -> None:
        self.folder.mkdir(exist_ok=True)
        for old in self.folder.iterdir():
            with contextlib.suppress(OSError):
                if time.time() - old.stat().st_mtime > KEPT_DAYS * 86400:
                    shutil.rmtree(old)

    def start(self, files: Any) -> str:
        """Announce a list of [relative path, size], and return the upload's id."""
        try:
            names, sizes = zip(
                *((str(PurePosixPath(name)), int(size)) for name, size in files), strict=True
            )
        except (TypeError, ValueError, OverflowError):
            raise ImsdashError("No files were chosen.") from None
        limits.require(len(names), limits.FILES, "files")
        limits.require(sum(sizes), limits.UPLOAD_BYTES, "bytes in one upload")
        unsafe = any(
            safe_join("files", name) is None or re.search(r"^\.$|[\\\0]|[^/]{250}", name)
            for name in names
        )
        if unsafe or min(sizes) < 0 or len({name.casefold() for name in names}) < len(names):
            raise ImsdashError("A file's name cannot be used, or is there twice.")
        self._clear_old()
        if (free := shutil.disk_usage(self.folder).free) < sum(sizes) + _SPARE_BYTES:
            raise ImsdashError(
                f"The upload has {sum(sizes) / 1e9:.1f} GB, and the server's disk only "
                f"{free / 1e9:.1f} GB free."
            )
        upload = secrets.token_hex(16)
        with atomic(self.folder / upload) as draft:
            draft.mkdir()
            (draft / "list.json").write_text(json.dumps([names, [0, *accumulate(sizes)]]))
            (draft / "offset").write_text("0")
        return upload

    def _place(self, upload: str) -> Path:
        if not re.fullmatch("[0-9a-f]{32}", upload) or not (self.folder / upload).is_dir():
            raise ImsdashError(_GONE)
        return self.folder / upload

    def offset(self, upload: str) -> int:
        """Return how many bytes have safely arrived."""
        return int((self._place(upload) / "offset").read_text())

    def append(self, upload: str, offset: int, stream: IO[bytes]) -> int:
        """Take a slice if it is the next one. Return the offset from which to go on."""
        place = self._place(upload)
        with FileLock(place / "lock"):
            if offset != (expected := self.offset(upload)):
                return expected
            names, starts = json.loads((place / "list.json").read_bytes())
            while offset < starts[-1] and (data := stream.read(min(_BUFFER, starts[-1] - offset))):
                view = memoryview(data)
                while view:
                    number = bisect_right(starts, offset) - 1
                    piece = view[: starts[number + 1] - offset]
                    with _opened(place / "files" / names[number]) as file:
                        file.seek(offset - starts[number])
                        file.write(piece)
                    offset, view = offset + len(piece), view[len(piece) :]
            with atomic(place / "offset") as draft:
                draft.write_text(str(offset))
        return offset

    def files(self, upload: str) -> Path:
        """Return the folder of a complete upload's files."""
        place = self._place(upload)
        names, starts = json.loads((place / "list.json").read_bytes())
        if self.offset(upload) < starts[-1]:
            raise ImsdashError("The upload is not complete. Drop the files again to resume it.")
        for name, start, stop in zip(names, starts, starts[1:], strict=False):
            if start == stop:
                _opened(place / "files" / name).close()
        return place / "files"

    @contextmanager
    def taken(self, upload: str) -> Iterator[Path]:
        """Give a complete upload's folder to one caller alone, and remove it afterwards."""
        new_id = secrets.token_hex(16)
        try:
            self.files(upload).parent.rename(self.folder / new_id)
        except FileNotFoundError:
            raise ImsdashError(_GONE) from None
        try:
            yield self.folder / new_id / "files"
        finally:
            self.discard(new_id)

    @contextmanager
    def single(self, upload: str) -> Iterator[Path]:
        """Give the one file of an upload, and remove it afterwards."""
        with self.taken(upload) as folder:
            if len(paths := files_below(folder)) != 1:
                raise ImsdashError("Choose one file.")
            yield paths[0]

    def discard(self, upload: str) -> None:
        """Remove an upload, if it is there."""
        if re.fullmatch("[0-9a-f]{32}", upload):
            shutil.rmtree(self.folder / upload, ignore_errors=True)


def _opened(path: Path) -> IO[bytes]:
    """Open for writing at any position, without emptying the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return open(path, "wb", opener=lambda name, flags: os.open(name, flags & ~os.O_TRUNC, 0o600))
