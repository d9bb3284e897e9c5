"""Read one file, or make the demo, into the library."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from imsdash.analysis import peaks
from imsdash.core.errors import ImsdashError
from imsdash.core.pictures import continuous, palette_image
from imsdash.core.reading import Reading
from imsdash.core.section import Section
from imsdash.io import stored
from imsdash.io.files import atomic, naming
from imsdash.pipeline.cache import Cache
from imsdash.pipeline.file_reading import Import
from imsdash.services import stains, tissue_edits
from imsdash.services.datasets import Dataset
from imsdash.services.editor import Editor
from imsdash.store.library import Library
from imsdash.store.records import (
    LONGEST_NAME,
    Author,
    Contents,
    Corrections,
    ImportRequest,
    SectionRecord,
    Source,
)
from imsdash.store.sections import ReadData
from imsdash.synthetic.spectra import demo
from imsdash.synthetic.stain import demo_stain

_DEMO_FILE = "synthetic-demo.imsdash"
_THUMBNAIL_SIDE = 320


def source_path(library: Library, source: Source) -> Path | None:
    """Return the file that a section came from, while it can still be read."""
    if source.path and Path(source.path).exists():
        return Path(source.path)
    return library.originals.path(source.original)


def has_source(library: Library, section: SectionRecord) -> bool:
    """Tell whether a section can be made again, from its file or as the demo."""
    return section.source.is_demo or source_path(library, section.source) is not None


def import_in_place(library: Library, path: Path, reading: Reading, user: str) -> SectionRecord:
    """Read a file that stays where it is. A stated pixel size or calibrants come into force."""
    stated = Corrections(
        pixel_size=reading.pixel_size,
        calibrants=reading.calibrants if "calibrants" in reading.texts() else None,
    )
    options = reading.but(pixel_size=None).texts()
    request = ImportRequest(Source(path.name, options, str(path.absolute())), corrections=stated)
    record, is_new = read_new(library, request, user, review=False)
    if not (is_new or has_source(library, record)):  # as when the file has been moved
        library.sections.set_source(record, replace(request.source, title=record.source.title))
    given = {name: value for name, value in vars(stated).items() if value}
    library.sections.correct(record, replace(record.corrections, **given), user)
    return library.sections.get(record.id)


def read_new(
    library: Library, request: ImportRequest, user: str, *, review: bool
) -> tuple[SectionRecord, bool]:
    """Return the section, and whether it is new to the library."""
    with _read(library, request.source) as (data, source):
        return library.sections.add(data, source, request.corrections, user, review=review)


def read_again(library: Library, request: ImportRequest, user: str) -> None:
    """Give a section a new version, unless it has been deleted meanwhile."""
    before = library.sections.get(request.correcting)
    with _read(library, request.source) as (data, source):
        if data.contents.pixels != before.contents.pixels:
            raise ImsdashError(f"{source.name} has changed, and has other pixels than before.")
        library.sections.add_reading(before.id, data, source, request.corrections, user)


def add_demo(library: Library, user: str) -> SectionRecord:
    """Put the synthetic section in the library, with its stain and its tumour marked."""
    made = demo()

    def write(folder: Path) -> tuple[Section, Contents]:
        stored.write(folder, made.section)
        return made.section, _contents(made.section, "generated")

    source = Source(_DEMO_FILE, is_demo=True)
    with _written(library, write) as data:
        record, is_new = library.sections.add(data, source, Corrections(), user, review=False)
    if is_new:
        # The demo is its own author, so that nobody's Undo takes these away.
        editor = Editor(Dataset.open(library, Cache(), record.id), Author("the demo"))
        image, matrix = demo_stain(made)
        stains.set_image(editor, image, 1.0, matrix)
        tissue_edits.mark_regions(editor, list(editor.dataset.annotations.regions)[:1])
    return record


@contextmanager
def _read(library: Library, source: Source) -> Iterator[tuple[ReadData, Source]]:
    path = source_path(library, source)
    if path is None:
        raise ImsdashError(f"{source.name}: There is no such file or folder.")

    def write(folder: Path) -> tuple[Section, Contents]:
        reader = Import(path, Reading.parse(source.reading))
        section = reader.section(folder)
        contents = _contents(section, reader.scan.format)
        return section, replace(
            contents, is_profile=reader.is_profile, missing_cells=reader.missing_cells
        )

    with naming(path), _written(library, write) as data:
        title = Section.titled(data.name, synthetic=data.contents.synthetic)
        yield data, replace(source, title=title)


@contextmanager
def _written(
    library: Library, write: Callable[[Path], tuple[Section, Contents]]
) -> Iterator[ReadData]:
    with library.scratch.new_folder() as scratch:
        with atomic(scratch / "section") as draft:
            section, contents = write(draft)
            data = ReadData(
                folder=scratch / "section",
                name=section.name[:LONGEST_NAME],
                digest=section.digest,
                contents=contents,
                regions=section.regions,
                thumbnail=_thumbnail(section),
            )
            del section  # Windows cannot move files that are mapped
        yield data


def _contents(section: Section, file_format: str) -> Contents:
    return Contents(
        format=file_format,
        is_profile=False,
        missing_cells=0,
        pixels=len(section),
        empty_pixels=int(np.count_nonzero(section.spectra.counts == 0)),
        peaks=len(section.mz),
        image_size=(section.grid.width, section.grid.height),
        mz_range=section.spectra.mz_range(),
        pixel_size_um=section.pixel_size_um,
        synthetic=section.synthetic,
        notes=section.notes,
    )


def _thumbnail(section: Section) -> bytes:
    total = peaks.summary(section.spectra, "l1")
    index, colours, _ = continuous(np.where(total > 0, total, np.nan), "viridis")
    image = palette_image(section.grid, index, colours)
    shrink = min(_THUMBNAIL_SIDE / max(image.size), 1)
    width, height = (max(round(side * shrink), 1) for side in image.size)
    data = io.BytesIO()
    image.resize((width, height), Image.Resampling.NEAREST).save(data, "PNG")
    return data.getvalue()
