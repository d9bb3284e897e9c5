"""What several commands do alike: turn arguments into inputs, and write results."""

import json
import math
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from imsdash.core.errors import ImsdashError
from imsdash.core.reading import Reading
from imsdash.core.recipe import Recipe
from imsdash.core.section import Pixels, Section
from imsdash.io import ANNOTATION_SUFFIXES
from imsdash.io.files import atomic, naming
from imsdash.io.labels import read_pixels
from imsdash.pipeline.file_reading import read


def reading_of(arguments: Namespace) -> Reading:
    """Return the settings for reading."""
    return Reading.parse(vars(arguments))


def section_of(path: Path, arguments: Namespace) -> Section:
    """Read one input."""
    return read(path, **vars(reading_of(arguments)))


def pixels_of(path: Path | str, section: Section) -> Pixels:
    """Read a table of x and y, or take all the regions of an annotation file."""
    if Path(path).suffix.lower() not in ANNOTATION_SUFFIXES:
        return read_pixels(Path(path), section)
    from imsdash.services.regions import read_regions

    return Pixels.union(region.pixels for region in read_regions(path, section))


def recipe_of(arguments: Namespace, section: Section | None) -> Recipe:
    """Return the recipe. Without a section, this only checks the options, before any reading."""
    if section is None:
        return Recipe.parse_without_pixels(vars(arguments))
    return Recipe.parse(vars(arguments), lambda path: pixels_of(path, section))


def with_annotations(paths: Sequence[Path]) -> list[tuple[Path, list[Path]]]:
    """Give each annotation file to the section before it."""
    found: list[tuple[Path, list[Path]]] = []
    for path in paths:
        if path.suffix.lower() not in ANNOTATION_SUFFIXES:
            found.append((path, []))
        elif found:
            found[-1][1].append(path)
        else:
            raise ImsdashError(f"{path.name}: Name a section before its annotations.")
    return found


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, to write over an input or where nothing can be written."""
    taken = [path for path in inputs if path]
    for path in filter(None, outputs):
        if any(path.resolve() == other.resolve() for other in taken):
            raise ImsdashError(
                f"{path.name}: This run also reads or writes that file. Choose another name."
            )
        if path.is_dir() or not path.absolute().parent.is_dir():
            raise ImsdashError(
                f"{path}: {'It is a folder' if path.is_dir() else 'Its folder does not exist'}."
            )
        taken.append(path)


def write_text(path: Path, text: str) -> None:
    """Write a file whole, or not at all."""
    with naming(path), atomic(path) as draft:
        draft.write_bytes(text.encode())


def say(text: str) -> None:
    """Tell the user something that is not the result."""
    print(text, file=sys.stderr, flush=True)


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(value: Any) -> None:
    """Print strict JSON, with null for NaN."""
    print(json.dumps(_plain(value), indent=1))
