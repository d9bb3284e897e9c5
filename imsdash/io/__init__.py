"""Files in and out. Each format has one reader, and every reader gives a :class:`Scan`."""

from importlib import import_module
from pathlib import Path

from imsdash.core.errors import ImsdashError
from imsdash.io import stored
from imsdash.io.files import files_below, siblings
from imsdash.io.scan import Scan

# Modules are named here rather than imported, so that a run loads only the libraries it needs.
_READERS = {
    "imzml": (".imzml", ".ibd"),
    "analyze": (".hdr", ".img", ".t2m"),
    "h5ad": (".h5ad",),
    "bruker": (".zip",),
    "tables": (".csv", ".tsv", ".txt", ".tab", ".tabular", ".xlsx"),
}
_READER_OF = {suffix: module for module, suffixes in _READERS.items() for suffix in suffixes}
ANNOTATION_SUFFIXES = (".xml", ".geojson", ".json", ".gz")


def open_scan(path: Path) -> Scan:
    """Open a file or folder with the reader for its format."""
    if not path.exists():
        raise ImsdashError("There is no such file or folder.")
    if stored.is_stored(path):
        return stored.read(path)
    if path.is_dir() and (inside := discover(path)) and inside != [path]:
        if len(inside) > 1:
            raise ImsdashError(
                f"It holds {len(inside)} sections, such as {inside[0].name}. Name one of them."
            )
        return open_scan(inside[0])
    module = "bruker" if path.is_dir() else _READER_OF.get(path.suffix.lower())
    if module is None:
        raise ImsdashError(
            "imsdash does not read this kind of file. It reads imzML, Analyze 7.5, AnnData, Bruker "
            "peak lists in a folder or zip, and tables as CSV, TSV or xlsx."
        )
    scan: Scan = import_module(f"imsdash.io.{module}").read(path)
    return scan


def discover(folder: Path) -> list[Path]:
    """List the sections in a folder at any depth, with one path for each set of companion files."""
    from imsdash.io import bruker, pixel_names

    files = files_below(folder)
    whole = {
        path.parent for path in files if bruker.is_peak_list(path) or path.name == "section.json"
    }
    found: dict[object, Path] = {path: path for path in whole}
    for path in files:
        suffix = path.suffix.lower()
        module = _READER_OF.get(suffix)
        if (
            module is None
            or (path.parent in whole and module == "tables")
            or pixel_names.is_spots_file(path)
        ):
            continue
        key = path if module == "tables" else (module, str(path.with_suffix("")).lower())
        if key not in found or suffix == _READERS[module][0]:
            found[key] = path
    return sorted(found.values())


def files_of(path: Path) -> list[Path]:
    """List all the files that one of the sections of :func:`discover` is read from."""
    from imsdash.io import bruker, pixel_names

    if stored.is_stored(path):
        return files_below(path)
    if path.is_dir():
        return [file for file in files_below(path) if bruker.is_peak_list(file)]
    module = _READER_OF.get(path.suffix.lower())
    beside = [path.with_name(file.name) for file in siblings(path)]
    if module == "tables":
        return [path, *filter(pixel_names.is_spots_file, beside)]
    return [
        file
        for file in beside
        if file.stem.lower() == path.stem.lower() and _READER_OF.get(file.suffix.lower()) == module
    ]
