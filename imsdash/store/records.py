"""The records of the library. All are immutable values."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum

from imsdash.core.errors import ImsdashError
from imsdash.core.options import as_text
from imsdash.core.section import Section

LONGEST_NAME = 120


class NotFound(ImsdashError):
    """The record is not in the library, or no longer."""


class Conflict(ImsdashError):
    """Someone else has changed the record since the user saw it."""


def new_id() -> str:
    """Return an id that says nothing about the record's content."""
    return secrets.token_hex(8)


def now() -> str:
    """Return the time as it is stored."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def clean_name(name: str | None) -> str:
    """Return a user's name for something on one line, or refuse it."""
    printable = "".join(letter if letter.isprintable() else " " for letter in str(name or ""))
    name = " ".join(printable.split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise ImsdashError(f"A name has from 1 to {LONGEST_NAME} characters.")
    return name


@dataclass(frozen=True)
class Author:
    """Who makes a change."""

    user: str
    tab: str = ""
    """The browser tab. Its own earlier changes never count as someone else's."""


@dataclass(frozen=True)
class Contents:
    """What reading a section's file gave."""

    format: str
    is_profile: bool
    missing_cells: int
    pixels: int
    empty_pixels: int
    peaks: int
    image_size: tuple[int, int]
    mz_range: tuple[float, float]
    pixel_size_um: tuple[float, float] | None
    synthetic: bool
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Source:
    """The file that a section was read from."""

    name: str
    reading: Mapping[str, str] = field(default_factory=dict)
    """The options of :class:`imsdash.Reading`, as text."""
    path: str = ""
    """Where the file lies, if it was opened in place."""
    original: str = ""
    """Its path among the kept originals, if it was uploaded."""
    title: str = ""
    """The title that reading it gave, before any renaming."""
    is_demo: bool = False


@dataclass(frozen=True)
class Corrections:
    """What a user has said about a section, beyond how to read its file."""

    pixel_size: float | None = None
    calibrants: tuple[float, ...] | None = None
    bin_width: float | None = None
    bin_ppm: float | None = None

    def recipe_texts(self) -> dict[str, str]:
        """Return the settings with which the section opens; empty text is the default."""
        return {
            "calibrants": as_text(self.calibrants),
            "bin_width": as_text(self.bin_width),
            "bin_ppm": as_text(self.bin_ppm),
        }


@dataclass(frozen=True)
class SectionRecord:
    """One version of a section."""

    id: str
    name: str
    made_by: str
    made_at: str
    version: int
    digest: str
    contents: Contents
    source: Source
    corrections: Corrections
    needs_review: bool

    @property
    def title(self) -> str:
        """The name to show."""
        return Section.titled(self.name, synthetic=self.contents.synthetic)

    @property
    def pixel_size_um(self) -> tuple[float, float] | None:
        """The size that is in force."""
        if size := self.corrections.pixel_size:
            return size, size
        return self.contents.pixel_size_um


@dataclass(frozen=True)
class StudyRecord:
    """Sections that are analysed together."""

    id: str
    name: str
    made_by: str
    made_at: str
    members: tuple[str, ...]


@dataclass(frozen=True)
class TissueRecord:
    """A name or a colour, and the pixels that it was given to."""

    pixels: str
    name: str = ""
    colour: str = ""


@dataclass(frozen=True)
class RegionRecord:
    """A named area."""

    name: str
    pixels: str
    outline: str = ""
    """The blob of its shape on a slide. If it has one, its pixels follow the slide's alignment."""
    slide_image: str = ""
    """The image of that slide."""


@dataclass(frozen=True)
class MarkRecord:
    """What a person has marked as cancer."""

    regions: tuple[str, ...] = ()
    pixel_sets: tuple[str, ...] = ()


@dataclass(frozen=True)
class SlideRecord:
    """An image of the stained section, and how it lies on the scan."""

    image: str
    """The blob of the JPEG that is shown."""
    size: tuple[int, int]
    scale: float
    """How many pixels of the original each pixel of the image spans."""
    matrix: tuple[tuple[float, ...], ...]
    """The 3 × 3 affine matrix from the image to the section's picture."""
    landmarks: tuple[tuple[float, ...], ...] = ()
    """Rows of image x, image y, section x and section y."""
    original: str = ""
    """The uploaded file's path among the kept originals."""


Annotation = TissueRecord | RegionRecord | MarkRecord | SlideRecord
MARK_ID, SLIDE_ID = "mark", "slide"


class UndoStack(StrEnum):
    """Changes are undone within their own stack, so aligning never touches the regions."""

    ANNOTATIONS = "annotations"
    SLIDE = "slide"


@dataclass(frozen=True)
class SavedAnalysis:
    """A view, and the state of the library that it showed. It never changes."""

    id: str
    dataset: str
    name: str
    address: str
    revision: int
    section_count: int
    made_by: str
    made_at: str


@dataclass(frozen=True)
class ModelRecord:
    """A model's entry. Its file holds what it was trained on, and its validation."""

    id: str
    name: str
    made_by: str
    made_at: str


class ImportState(StrEnum):
    """How far an import has come. One that succeeds without remark is no longer listed."""

    PENDING = "pending"
    FAILED = "failed"
    REMARK = "remark"


@dataclass(frozen=True)
class ImportRequest:
    """What to read."""

    source: Source
    correcting: str = ""
    """The section that is read again, if it is not a new one."""
    corrections: Corrections = Corrections()


@dataclass(frozen=True)
class ImportRecord:
    """An import that is under way, or has something to say."""

    id: str
    request: ImportRequest
    state: ImportState
    message: str
    process: str
    made_by: str
