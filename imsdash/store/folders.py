"""The files of the data directory: sections' data, uploaded originals and scratch space."""

import contextlib
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout

from imsdash.core.errors import ImsdashError
from imsdash.core.section import Section
from imsdash.io import stored
from imsdash.io.files import files_below


class SectionData:
    """One folder for each digest, which several sections or versions may share."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self._load = lru_cache(maxsize=32)(stored.load)

    def load(self, digest: str) -> Section:
        """Return the data, mapped from disk."""
        return self._load(self.folder / digest)

    def put(self, written: Path, digest: str) -> None:
        """Move a folder into place, unless a sound copy is there."""
        try:
            stored.load(self.folder / digest)
        except (ImsdashError, OSError):
            self.discard(digest)
            written.rename(self.folder / digest)

    def discard(self, digest: str) -> None:
        """Remove the data."""
        self._load.cache_clear()
        shutil.rmtree(self.folder / digest, ignore_errors=True)


class Originals:
    """Uploaded files. An original is ``FOLDER/PATH``, and its companions share that folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(exist_ok=True)

    @staticmethod
    def name_for(relative_path: str) -> str:
        """Return where a new original is to go."""
        return f"{secrets.token_hex(8)}/{relative_path}"

    def folder_of(self, original: str) -> Path:
        """Return the folder of an original and its companions."""
        return self.folder / PurePosixPath(original).parts[0]

    def path(self, original: str) -> Path | None:
        """Return the file, while it is kept."""
        path = self.folder / original
        return path if original and path.exists() else None

    def keep(self, path: Path) -> str:
        """Move one file here."""
        original = self.name_for(path.name)
        self.folder_of(original).mkdir(parents=True)
        shutil.move(path, self.folder / original)
        return original

    def size(self, original: str) -> int:
        """Return the bytes that an original and its companions take."""
        if not original:
            return 0
        return sum(path.stat().st_size for path in files_below(self.folder_of(original)))

    def discard(self, original: str) -> None:
        """Remove an original and its companions."""
        if original:
            shutil.rmtree(self.folder_of(original), ignore_errors=True)


class Scratch:
    """Unfinished work. A process's share is cleared away once its lock is free."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.process = folder, secrets.token_hex(8)
        folder.mkdir(exist_ok=True)
        self._alive = FileLock(folder / f"{self.process}.lock", thread_local=False)
        self._alive.acquire()
        for path in list(folder.iterdir()):
            if not (path.is_dir() or path.suffix == ".lock"):
                continue
            if not self.is_running(path.stem.partition("-")[0]):  # which removes a free lock
                shutil.rmtree(path, ignore_errors=True)

    def close(self) -> None:
        """Tell other processes that this one's work has stopped."""
        self._alive.release()

    def is_running(self, process: str) -> bool:
        """Tell whether the process with this token still has the library open."""
        path = self.folder / f"{process}.lock"
        try:
            with FileLock(path, timeout=0):
                pass
        except Timeout:
            return True
        with contextlib.suppress(OSError):
            path.unlink()
        return False

    @contextmanager
    def new_folder(self) -> Iterator[Path]:
        """Give an empty folder, and remove it afterwards."""
        folder = self.folder / f"{self.process}-{secrets.token_hex(4)}"
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
