"""The commands that give a view's labels again from the original files."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import polars as pl

from imsdash.core.options import as_text, flag
from imsdash.core.reading import Reading
from imsdash.core.recipe import MAIN, Recipe
from imsdash.core.section import Section
from imsdash.core.study import Study, distinct
from imsdash.figures.view import View
from imsdash.io import model_file, stored
from imsdash.io.labels import position_frame
from imsdash.pipeline.applied import Applied
from imsdash.store.records import Source
from imsdash.synthetic.spectra import demo

MODEL_FILE = "model.imsmodel"
_UPLOAD_FOLDER = "files"  # what peak lists are named after when they are dropped without a folder


class Rerun(NamedTuple):
    """Commands, one to a line, and what they need."""

    command: str
    files: dict[str, bytes]
    """Small files to save beside the data."""
    preparations: list[str]
    """Sentences that say where data must be put, if their own names do not tell them apart."""


@dataclass(frozen=True)
class _Source:
    """Where one section came from."""

    name: str
    path: Path | None
    """Where it lay. That is not known of an upload."""
    reading: Reading | None
    """None for a stored section, which is opened as it is."""
    is_demo: bool
    shown_title: str
    """The section's title in the view, where a user may have changed it."""
    read_title: str
    """The title that reading the file gave, if that was recorded."""

    @classmethod
    def of(cls, source: Source, shown_title: str) -> "_Source":
        is_stored = source.name.lower().endswith(stored.SUFFIX)
        return cls(
            name=source.name,
            path=Path(source.path) if source.path else None,
            # The pixel size changes no peak, and is taken from the section as it is now.
            reading=None if is_stored else Reading.parse(source.reading).but(pixel_size=None),
            is_demo=source.is_demo,
            shown_title=shown_title,
            read_title=source.title,
        )

    @property
    def is_loose(self) -> bool:
        """Whether these are peak lists that were uploaded without a folder."""
        return self.name == _UPLOAD_FOLDER and self.path is None


def rerun(view: View) -> Rerun:
    """Return the commands for the view's labels, to be run in the folder of the original files."""
    section = view.section
    titles = [section.title]
    if isinstance(section, Study):
        titles = [member.title for member in section.members]
    sources = [_Source.of(*pair) for pair in zip(view.sources, titles, strict=False)]
    inputs, preparations = _input_paths(sources)
    commands = [["demo", "--out", source.name] for source in sources if source.is_demo]

    reading = _shared_reading(view, sources, inputs)
    if reading is None:
        reading = Reading()
        for at, source in enumerate(sources):
            converted = f"section-{at + 1}{stored.SUFFIX}"
            own_options = _options(source.reading.texts()) if source.reading else []
            commands.append(["convert", inputs[at], *own_options, "--out", converted])
            inputs[at] = converted
    settings = reading.but(pixel_size=_pixel_size(section)).texts()

    if isinstance(view.analysis, Applied):
        files = {MODEL_FILE: model_file.to_bytes(view.analysis.model)}
        words = ["apply", MODEL_FILE, *inputs, *_options(settings)]
    else:
        pixel_options, files = _pixel_files(view, sources)
        settings |= _recipe_texts(view.recipe)
        words = ["cluster", *inputs, *_options(settings), *pixel_options]
    commands.append([*words, "--out", "clusters.csv" if "labels.csv" in inputs else "labels.csv"])
    lines = [shlex.join(["imsdash", *command]) for command in commands]
    return Rerun("\n".join(lines), files, preparations)


def _input_paths(sources: Sequence[_Source]) -> tuple[list[str], list[str]]:
    """Return a path for each source, and what the user must do for those paths to be right."""
    if len(sources) == 1 and sources[0].is_loose:
        return ["."], ["The peak lists must be the only section in that folder."]
    top = _common_folder(sources)
    names = [source.name.casefold() for source in sources]
    paths, preparations = [], []
    for number, source in enumerate(sources, 1):
        path = source.name
        if top and source.path:
            path = source.path.relative_to(top).as_posix()
        elif source.is_loose:
            path = f"{number}/{source.name}"
            preparations.append(f"Put the peak lists of {source.shown_title} in the folder {path}.")
        elif names.count(source.name.casefold()) > 1 and not source.is_demo:
            path = f"{number}/{source.name}"
            preparations.append(
                f"Put the data of {source.shown_title}, with any companion files, at {path}."
            )
        paths.append(f"./{path}" if path.startswith("-") else path)
    return paths, preparations


def _common_folder(sources: Sequence[_Source]) -> Path | None:
    """Return the folder above all the files, if it is known where each of them lay."""
    if not all(source.path or source.is_demo for source in sources):
        return None
    try:
        return Path(os.path.commonpath([source.path.parent for source in sources if source.path]))
    except ValueError:  # there are no files, or they lie on several drives
        return None


def _shared_reading(view: View, sources: Sequence[_Source], inputs: list[str]) -> Reading | None:
    """Return how one command can read all the inputs, or None if they must be converted first."""
    readings = {source.reading for source in sources if source.reading}
    if len(readings) > 1:
        return None
    if not isinstance(view.analysis, Applied):
        recipe = view.recipe
        # One option, --calibrants, serves both the alignment of profiles and the recipe.
        uses_calibrants = "calibrants" not in recipe.idle()
        if uses_calibrants and any(own.calibrants != recipe.calibrants for own in readings):
            return None
        # Inputs of one stem would be named after their folders, which pixel files cannot foresee.
        stems = {PurePosixPath(path).stem for path in inputs}
        if len(stems) < len(inputs) and (recipe.within or recipe.leave_out or recipe.split):
            return None
    return readings.pop() if readings else Reading()


def _pixel_size(section: Section) -> float | None:
    """Return the side of a measured pixel in µm, if it is known and square."""
    size = section.pixel_size_um
    if size is None or size[0] != size[1]:
        return None
    allowed = Reading.options()["pixel_size"]
    return size[0] if allowed.low <= size[0] <= allowed.high else None


def _options(texts: Mapping[str, str]) -> list[str]:
    return [word for name, text in texts.items() for word in (flag(name), text)]


def _recipe_texts(recipe: Recipe) -> dict[str, str]:
    """Return the main settings and those that were changed, apart from sets of pixels."""
    return {
        name: as_text(value)
        for name, value in recipe.effective().items()
        if not Recipe.options()[name].pixels
        and (name in (*MAIN, "seed") or value != Recipe.defaults()[name])
    }


def _pixel_files(view: View, sources: Sequence[_Source]) -> tuple[list[str], dict[str, bytes]]:
    """Return the options for the recipe's sets of pixels, and the tables that they refer to."""
    chosen = [
        (name, pixels)
        for name, spec in Recipe.options().items()
        if spec.pixels
        for pixels in getattr(view.recipe, name)
    ]
    if not chosen:
        return [], {}
    positions = position_frame(_named_as_read(view.section, sources))
    options, files = [], {}
    for name, pixels in chosen:
        file_name = f"pixels-{pixels.id[:8]}.csv"
        files[file_name] = positions.filter(pl.Series(pixels.mask)).write_csv().encode()
        options += [flag(name), file_name]
    return options, files


def _named_as_read(section: Section, sources: Sequence[_Source]) -> Section:
    """Give a study's members the titles that the command line will know them by."""
    if not isinstance(section, Study) or not sources:
        return section
    titles = distinct([_title_as_read(source, section) for source in sources])
    members = zip(section.members, titles, strict=True)
    return section.described(
        members=tuple(member._replace(title=title) for member, title in members)
    )


def _title_as_read(source: _Source, study: Study) -> str:
    if source.read_title:
        return source.read_title
    if source.is_demo:
        return demo().section.title
    if source.path and stored.is_stored(source.path):
        return stored.load(source.path).title
    if source.reading is None:  # the name is inside a stored section that is out of reach
        return source.shown_title
    is_folder = source.path is not None and source.path.is_dir()
    return Section.titled(
        source.name if is_folder else PurePosixPath(source.name).stem,
        synthetic=study.synthetic and "synthetic" in source.shown_title.lower(),
    )
