"""Cluster several files together, with only a sample and one section in memory at a time."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from imsdash.analysis import compare
from imsdash.core import progress
from imsdash.core.arrays import Array
from imsdash.core.reading import Reading
from imsdash.core.section import Section
from imsdash.core.study import Study, join_within_memory
from imsdash.io import stored
from imsdash.io.files import naming
from imsdash.pipeline.file_reading import Import, read

_FOLLOWS_SECTIONS = 0.4


def with_distinct_name(section: Section, path: Path, paths: Sequence[Path]) -> Section:
    """Put its folder before a section's name, if another input has the same file name."""
    if sum(other.stem == path.stem for other in paths) < 2:
        return section
    return section.described(name=f"{path.resolve().parent.name}/{section.name}")


@contextmanager
def opened(paths: Sequence[Path], reading: Reading) -> Iterator[Study]:
    """Give the study of some files. Its members can be read again until the block ends."""
    with tempfile.TemporaryDirectory(prefix="imsdash-", ignore_cleanup_errors=True) as spool:
        folders = list(paths)
        for at, path in enumerate(paths):
            if not stored.is_stored(path):
                folders[at] = Path(spool, str(at))
                with naming(path):
                    Import(path, reading).section(folders[at])

        def open_member(at: int) -> Section:
            progress.report(f"Section {at + 1} of {len(folders)}", at / len(folders))
            return with_distinct_name(
                read(folders[at], pixel_size=reading.pixel_size), paths[at], paths
            )

        sections = map(open_member, range(len(paths)))
        pixels, peaks = np.sum([(len(section), len(section.mz)) for section in sections], axis=0)
        yield join_within_memory(open_member, len(paths), pixels, peaks)


def shares(
    title: str, labels: Array, names: Sequence[str], pixel_area_mm2: float | None
) -> list[dict[str, Any]]:
    """Return each cluster's share and area in one section."""
    sizes = np.bincount(labels, minlength=len(names) + 1)[1:].tolist()
    return [
        {
            "section": title,
            "cluster": number,
            "name": name,
            "pixels": size,
            "share": size / max(sum(sizes), 1),
            "area_mm2": pixel_area_mm2 and size * pixel_area_mm2,
        }
        for number, (name, size) in enumerate(zip(names, sizes, strict=True), 1)
    ]


def batch_effect(study: Study, labels: Array) -> str:
    """Warn if knowing a pixel's cluster tells much about its section, or the other way round."""
    if compare.dependence(labels, study.member_of + 1) < _FOLLOWS_SECTIONS:
        return ""
    return (
        "These clusters follow the sections rather than the tissue. Try a normalisation or the "
        "binary transform, and check that the sections were measured alike."
    )
