"""Safe access to files, archives and XML, for all the readers."""

import os
import re
import shutil
import tempfile
import xml.etree.ElementTree as ET
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from xml.parsers import expat

from imsdash.core import limits
from imsdash.core.errors import ImsdashError

SPOT_NAME = re.compile(r"R\d+X(\d{1,9})Y(\d{1,9})", re.IGNORECASE)
"""Bruker's name for a pixel: measurement region, raster column and raster row."""


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Turn whatever goes wrong with a file into one message that starts with its name."""
    name = Path(path).name or str(path)
    try:
        yield
    except ImsdashError as error:
        raise ImsdashError(f"{name}: {error}") from None
    except OSError as error:
        raise ImsdashError(f"{name}: {error.strerror or 'It cannot be read'}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise ImsdashError(f"{name}: It is damaged or cut short.") from None


@contextmanager
def foreign_parser(kind: str) -> Iterator[None]:
    """Report a library's failure, of whatever type, as a file that is damaged."""
    try:
        yield
    except (ImsdashError, MemoryError, FileNotFoundError, PermissionError):
        raise
    except Exception:  # noqa: BLE001
        raise ImsdashError(f"It is damaged, or is not {kind}.") from None


def siblings(path: Path) -> list[Path]:
    """Return the files beside ``path``, less links that lead out of its folder."""
    folder = path.parent.resolve()
    beside = sorted(file for file in folder.iterdir() if file.is_file())
    if path.is_symlink():  # whoever linked this file has linked its companions too
        return beside
    return [file for file in beside if file.resolve().parent == folder]


def companion(path: Path, suffix: str) -> Path:
    """Find the file with the same stem and another suffix, in any letter case."""
    wanted = path.with_suffix(suffix).name
    found = [file for file in siblings(path) if file.name.lower() == wanted.lower()]
    if not found:
        raise ImsdashError(
            f"It needs {wanted} in the same folder, and that file is missing. Open both at once."
        )
    return min(found, key=lambda file: file.stem != path.stem)


def files_below(folder: Path) -> list[Path]:
    """List a folder's files at any depth, less hidden ones and links that lead out of it."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$")))
        found += (
            path
            for path in paths
            if not path.is_symlink() or path.resolve().is_relative_to(folder.resolve())
        )
        limits.require(len(found), limits.FILES, "files")
    return found


def open_zip(path: Path | BinaryIO) -> zipfile.ZipFile:
    """Open an archive that unpacks to a limited size. Reading never passes the stated sizes."""
    with foreign_parser("a zip archive"):
        archive = zipfile.ZipFile(path)
    try:
        size = sum(member.file_size for member in archive.infolist())
        limits.require(size, limits.UNPACKED_BYTES, "bytes when unpacked")
        limits.require(len(archive.infolist()), limits.FILES, "files")
    except ImsdashError:
        archive.close()
        raise
    return archive


def parse_xml(data: bytes) -> ET.Element:
    """Parse XML into a tree without namespaces, refusing entities and absurd nesting."""
    builder, parser, depth = ET.TreeBuilder(), expat.ParserCreate(), 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        limits.require(depth, limits.XML_DEPTH, "levels of XML nesting")
        builder.start(tag.rpartition(":")[2], attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag.rpartition(":")[2])

    def refuse_entity(*_: object) -> None:
        raise ImsdashError("Its XML declares entities, which imsdash does not read.")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(data, True)
    except ImsdashError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise ImsdashError(f"Its XML is damaged ({error}).") from None
    return builder.close()


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Give a path to write a file or folder to. It becomes ``target`` whole, or not at all."""
    if target.exists() and not target.is_file() and not target.is_dir():
        yield target  # a pipe or device, which cannot be replaced
        return
    scratch = Path(tempfile.mkdtemp(prefix=".imsdash-", dir=target.parent))
    try:
        draft = scratch / target.name
        yield draft
        for path in draft.iterdir() if draft.is_dir() else [draft]:
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        draft.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
