"""Open a section or a study, as it is now or as a saved analysis showed it."""

import io
from dataclasses import dataclass

import numpy as np
import shapely
from PIL import Image

from imsdash.core.errors import ImsdashError
from imsdash.core.lazy import cached_property
from imsdash.core.section import Pixels, Region, Section
from imsdash.core.study import MOST_PEAKS, distinct
from imsdash.pipeline.cache import Cache
from imsdash.services.annotations import Annotations, Tissue
from imsdash.services.regions import covered, slide_to_section
from imsdash.store.library import Library
from imsdash.store.records import (
    MARK_ID,
    SLIDE_ID,
    MarkRecord,
    NotFound,
    RegionRecord,
    SavedAnalysis,
    SectionRecord,
    SlideRecord,
    StudyRecord,
    TissueRecord,
)

REGION_PREFIX = "r"
"""In an address, this and a region's id stand for the region's pixels, whatever they become."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """The records are read at once, and the data only when they are needed."""

    id: str
    members: tuple[SectionRecord, ...]
    study: StudyRecord | None
    revision: int
    saved: SavedAnalysis | None
    library: Library
    cache: Cache

    @classmethod
    def open(cls, library: Library, cache: Cache, dataset_id: str, saved_id: str = "") -> "Dataset":
        """Return the present state or, with ``saved_id``, that of a saved analysis."""
        study = library.datasets.study(dataset_id)
        members = library.sections.of_study(study.id) if study else []
        members = members or [library.sections.get(dataset_id)]
        if not saved_id:
            revision = library.annotations.revision([dataset_id, *(part.id for part in members)])
            return cls(dataset_id, tuple(members), study, revision, None, library, cache)
        saved = library.saved.get(saved_id)
        if saved.dataset != dataset_id:
            raise NotFound("This saved analysis belongs to another section.")
        members = library.sections.of_saved_analysis(saved_id)
        return cls(dataset_id, tuple(members), study, saved.revision, saved, library, cache)

    @property
    def is_synthetic(self) -> bool:
        """Whether any of its data are."""
        return any(member.contents.synthetic for member in self.members)

    @property
    def title(self) -> str:
        """The name to show."""
        if self.study:
            return Section.titled(self.study.name, synthetic=self.is_synthetic)
        return self.members[0].title

    @property
    def stamp(self) -> str:
        """A text that changes whenever anything changes that a view of it shows."""
        members = [(member.version, member.name) for member in self.members]
        return f"{self.id} {self.title} {members} {self.revision}"

    @cached_property
    def section(self) -> Section:
        """The data."""
        if self.study is None:
            return self.library.sections.open(self.members[0])
        pixels = sum(member.contents.pixels for member in self.members)
        peaks = sum(member.contents.peaks for member in self.members)
        joined = self.cache.cached_in_memory(
            f"study {[(member.id, member.version, member.name) for member in self.members]}",
            lambda: self.library.sections.join(self.members),
            24 * min(peaks, MOST_PEAKS) + 100 * pixels,
        )
        return joined.described(name=self.study.name)

    @property
    def _pixel_counts(self) -> dict[str, int]:
        return {member.id: member.contents.pixels for member in self.members}

    def stored_pixels(self, pixels_id: str) -> Pixels:
        """Return a stored set of pixels."""
        return self.cache.cached_in_memory(
            f"pixels {self.id} {list(self._pixel_counts)} {pixels_id}",
            lambda: self.library.blobs.pixels(self.id, self._pixel_counts, pixels_id),
        )

    def store_pixels(self, pixels: Pixels) -> str:
        """Keep a set of pixels, so that a record or an address can refer to it."""
        return self.library.blobs.put_pixels(self.id, self._pixel_counts, pixels)

    def referenced_pixels(self, reference: str) -> Pixels | None:
        """Return the pixels that an address refers to; None for a region that is deleted."""
        if not reference.startswith(REGION_PREFIX):
            return self.stored_pixels(reference)
        region = self.annotations.regions.get(reference.removeprefix(REGION_PREFIX))
        return region.pixels if region else None

    @cached_property
    def annotations(self) -> Annotations:
        """Its tissues, regions, mark and slide. A study also has its members' regions."""
        return self.cache.cached_in_memory(f"annotations {self.stamp}", self._read_annotations)

    def _read_annotations(self) -> Annotations:
        records = self.library.annotations.records(self.id, self.revision)
        slides = self.library.annotations.slides(self.id, self.revision)
        regions, owners = self._members_regions()
        tissues = {}
        for key, record in records.items():
            if isinstance(record, RegionRecord):
                regions[key] = Region(record.name, self._region_pixels(record, slides))
            elif isinstance(record, TissueRecord):
                pixels = self.stored_pixels(record.pixels)
                tissues[key] = Tissue(key, record.name, record.colour, pixels)

        mark = records.get(MARK_ID)
        mark = mark if isinstance(mark, MarkRecord) else MarkRecord()
        marked = [regions[key].pixels for key in mark.regions if key in regions]
        marked += [self.stored_pixels(pixels_id) for pixels_id in mark.pixel_sets]
        cancer = Pixels.union(marked) if any(marked) else None

        slide = records.get(SLIDE_ID)
        slide = slide if isinstance(slide, SlideRecord) else None
        return Annotations(tissues, regions, owners, mark, cancer, slide)

    def _region_pixels(self, record: RegionRecord, slides: dict[str, SlideRecord]) -> Pixels:
        if record.slide_image not in slides:
            return self.stored_pixels(record.pixels)
        matrix = slide_to_section(slides[record.slide_image])

        def place() -> Pixels:
            outline = shapely.from_wkb(self.library.blobs.get(self.id, record.outline))
            return covered(outline, self.section, matrix)

        key = f"outline {self.section.digest} {record.outline} {matrix.tolist()}"
        return self.cache.cached_in_memory(key, place)

    def _members_regions(self) -> tuple[dict[str, Region], dict[str, str]]:
        regions: dict[str, Region] = {}
        owners: dict[str, str] = {}
        if self.study is None:
            return regions, owners
        titles = distinct([member.title for member in self.members])
        start, total = 0, sum(self._pixel_counts.values())
        for record, title in zip(self.members, titles, strict=True):
            span = slice(start, start + record.contents.pixels)
            start = span.stop
            own = Dataset(record.id, (record,), None, self.revision, None, self.library, self.cache)
            for key, region in own._read_annotations().regions.items():
                mask = np.zeros(total, bool)
                mask[span] = region.pixels.mask
                regions[key], owners[key] = Region(region.name, Pixels(mask)), title
        return regions, owners

    @cached_property
    def slide(self) -> SlideRecord | None:
        """The slide. A saved analysis loses it too when its image is removed."""
        slide = self.annotations.slide
        if slide and self.saved and not self.library.blobs.has(self.id, slide.image):
            return None
        return slide

    def required_slide(self) -> SlideRecord:
        """Return :attr:`slide`, for what cannot do without one."""
        if self.slide is None:
            raise ImsdashError("This section has no stain yet.")
        return self.slide

    def slide_image(self, reduction: int = 1) -> Image.Image:
        """Return the slide's image, or a copy that is smaller by a whole factor."""
        image_id = self.required_slide().image

        def decode() -> Image.Image:
            if reduction > 1:
                return self.slide_image().reduce(reduction)
            image = Image.open(io.BytesIO(self.library.blobs.get(self.id, image_id)))
            return image.convert("RGB")

        return self.cache.cached_in_memory(f"slide {self.id} {image_id} {reduction}", decode)
