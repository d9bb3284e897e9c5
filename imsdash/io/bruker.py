"""Bruker peak lists: one small table for each pixel, in a folder or a zip archive."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np

from imsdash.core import limits, progress
from imsdash.core.arrays import F64, I64
from imsdash.core.errors import ImsdashError
from imsdash.io.cells import Head, Table, find, find_head, text_of
from imsdash.io.files import SPOT_NAME, files_below, foreign_parser, naming, open_zip
from imsdash.io.scan import Scan, ragged_reader
from imsdash.io.tables import INTENSITY, MZ


def is_peak_list(path: PurePosixPath | Path) -> bool:
    """Tell by its name whether a file is one pixel's peak list."""
    text = path.suffix.lower() in (".txt", ".csv", ".tsv") and not path.name.startswith(".")
    return text and bool(SPOT_NAME.search(path.name))


def _files(path: Path) -> Iterator[tuple[str, bytes, float]]:
    """Yield each peak list's name and content, and how far along it is."""
    if path.is_dir():
        paths = [file for file in files_below(path) if is_peak_list(file)]
        limits.require(
            sum(file.stat().st_size for file in paths), limits.TABLE_BYTES, "bytes of peak lists"
        )
        yield from (
            (file.name, file.read_bytes(), at / len(paths)) for at, file in enumerate(paths)
        )
        return
    with open_zip(path) as archive, foreign_parser("a zip archive without a password"):
        names = sorted(name for name in archive.namelist() if is_peak_list(PurePosixPath(name)))
        for at, name in enumerate(names):
            yield PurePosixPath(name).name, archive.read(name), at / len(names)


def read(path: Path) -> Scan:
    """Read all the peak lists. Files with the same header are parsed as one table."""
    names: list[str] = []
    alike: dict[Head, dict[int, str]] = defaultdict(dict)
    head, preamble = None, "\0"
    for name, data, share in _files(path):
        progress.report(f"Reading {path.name}", share)
        with naming(name):
            text = text_of(data)
            if text.strip() and not text.startswith(preamble):
                head = find_head(
                    text, lambda row: None not in (find(row, MZ), find(row, INTENSITY))
                )
                if head is None:
                    raise ImsdashError("It has no header with m/z and intensity columns.")
                preamble = text.removesuffix(head.body).removesuffix("\n") + "\n"
                head = head._replace(body="")
        if head and (body := text[len(preamble) :]):
            alike[head][len(names)] = body.removesuffix("\n") + "\n"
        names.append(name)
    if not names:
        raise ImsdashError(
            "It holds no Bruker peak lists, which have names such as 0_R00X060Y170.txt."
        )

    parts = [_parse(head, bodies, names) for head, bodies in alike.items()]
    pixel, mz, intensity = np.hstack([np.empty((3, 0)), *parts])
    order = np.argsort(pixel, kind="stable")
    counts = np.bincount(pixel.astype(int), minlength=len(names))
    x, y = np.array([SPOT_NAME.findall(name)[0] for name in names], float).T
    reader = ragged_reader(counts, mz[order], intensity[order])
    return Scan(format="Bruker peak lists", x=x, y=y, counts=counts, read=reader, profile=False)


def _parse(head: Head, bodies: dict[int, str], names: list[str]) -> F64:
    """Return the pixel, m/z and intensity of every peak."""
    pixels = np.array(list(bodies))
    starts: I64 = np.cumsum([0, *(body.count("\n") for body in bodies.values())])

    def where(line: int) -> str:
        file = np.searchsorted(starts, line, side="right") - 1
        return f"line {head.line + line - starts[file] + 1} of {names[pixels[file]]}"

    table = Table.parse(head._replace(body="".join(bodies.values())), where)
    numbers = table.numbers([find(table.header, MZ) or 0], [find(table.header, INTENSITY) or 0])
    return np.vstack(
        [pixels[np.searchsorted(starts, table.lines.to_numpy(), side="right") - 1], numbers]
    )
