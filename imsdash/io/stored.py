"""imsdash's own folder format, which opens without parsing. docs/storage.md specifies it."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from imsdash.core.arrays import Array
from imsdash.core.errors import ImsdashError
from imsdash.core.section import Pixels, Region, Section, Spectra
from imsdash.io.scan import Scan, ragged_reader

SUFFIX = ".imsdash"
VERSION = 1
_HEADER = "section.json"
_PEAK_ARRAYS = {"mz": "<f8", "intensity": "<f4"}
_ARRAYS = {"x": "<f8", "y": "<f8", "z": "<f8", "offsets": "<i8", "shared_mz": "<f8"} | _PEAK_ARRAYS


def is_stored(path: Path) -> bool:
    """Tell whether a folder is a stored section."""
    return (path / _HEADER).is_file()


def write_peaks(folder: Path, batches: Iterable[Spectra]) -> Spectra:
    """Start a new folder with the peaks, a batch at a time, and return them mapped from it."""
    folder.mkdir()
    counts = []
    with (folder / "mz.bin").open("wb") as mz, (folder / "intensity.bin").open("wb") as intensity:
        for batch in batches:
            mz.write(batch.mz.data)
            intensity.write(batch.intensity.data)
            counts.append(batch.counts)
    return Spectra.counted(
        np.concatenate(counts), *(_mapped(folder, name) for name in _PEAK_ARRAYS)
    )


def write_rest(folder: Path, section: Section) -> None:
    """Complete a folder that holds the section's peaks."""
    present = [name for name in _ARRAYS if getattr(section, name) is not None]
    for name in set(present) - set(_PEAK_ARRAYS):
        (folder / f"{name}.bin").write_bytes(getattr(section, name).data)
    (folder / "regions.bin").write_bytes(
        b"".join(region.pixels.packed() for region in section.regions)
    )
    header = {
        "format": "imsdash section",
        "version": VERSION,
        "name": section.name,
        "digest": section.digest,
        "arrays": present,
        "pixel_size_um": section.pixel_size_um,
        "synthetic": section.synthetic,
        "regions": [region.name for region in section.regions],
        "notes": section.notes,
    }
    (folder / _HEADER).write_text(json.dumps(header, indent=1), encoding="utf-8")


def write(folder: Path, section: Section) -> None:
    """Store a section in a new folder."""
    write_peaks(folder, [section.spectra])
    write_rest(folder, section)


def _mapped(folder: Path, name: str) -> Array:
    path = folder / f"{name}.bin"
    return (
        np.memmap(path, _ARRAYS[name], "r") if path.stat().st_size else np.empty(0, _ARRAYS[name])
    )


def load(folder: Path) -> Section:
    """Map a stored section into memory, and check it against its digest."""
    try:
        header: dict[str, Any] = json.loads((folder / _HEADER).read_bytes())
        if header["version"] > VERSION:
            raise ImsdashError("A newer imsdash stored it. Upgrade to open it.")
        arrays = {name: _mapped(folder, name) for name in _ARRAYS if name in header["arrays"]}
        count, size = len(arrays["x"]), header["pixel_size_um"]
        masks = np.fromfile(folder / "regions.bin", np.uint8).reshape(
            len(header["regions"]), -(-count // 8)
        )
        section = Section(
            name=str(header["name"]),
            pixel_size_um=size and (float(size[0]), float(size[1])),
            synthetic=bool(header["synthetic"]),
            regions=tuple(
                Region(str(name), Pixels.unpacked(mask.tobytes(), count))
                for name, mask in zip(header["regions"], masks, strict=True)
            ),
            notes=tuple(map(str, header["notes"])),
            **arrays,
        )
        if section.digest == header["digest"] and section.is_sound():
            return section
    except ImsdashError:
        raise
    except (LookupError, TypeError, ValueError, FileNotFoundError):
        pass
    raise ImsdashError(
        "The stored section is damaged. Restore it from a backup, or import it again."
    )


def read(path: Path) -> Scan:
    """Open a stored section as any other file."""
    section = load(path)
    counts = section.spectra.counts
    return Scan(
        format="imsdash section",
        name=section.name,
        x=section.x,
        y=section.y,
        z=section.z,
        counts=counts,
        read=ragged_reader(counts, section.mz, section.intensity),
        shared_mz=section.shared_mz,
        profile=False,
        pixel_size_um=section.pixel_size_um,
        synthetic=section.synthetic,
        regions=section.regions,
        notes=list(section.notes),
    )
