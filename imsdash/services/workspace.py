"""Everything that one running dashboard has."""

import json
from pathlib import Path
from typing import Any

from imsdash.core.errors import ImsdashError
from imsdash.core.section import Region, Section
from imsdash.core.study import MOST_PEAKS, Study
from imsdash.pipeline.cache import Cache
from imsdash.services.annotations import Annotations
from imsdash.services.imports import Imports
from imsdash.services.jobs import Jobs
from imsdash.services.uploads import Uploads
from imsdash.store.library import Entry, Library, now
from imsdash.store.upgrade import upgrade

MOST_SECTIONS = 200


class Workspace:
    """The library, the cache and the queues."""

    def __init__(
        self, data_dir: Path, cache: Cache | None = None, import_dir: Path | None = None
    ) -> None:
        self.library, self.cache, self.jobs = Library(data_dir), cache or Cache(), Jobs()
        upgrade(self.library)
        self.uploads = Uploads(data_dir / "uploads")
        self.imports = Imports(self.library, self.uploads, import_dir)
        self.first_section = ""
        """The section that an empty address opens, if it is still there."""

    def entries(self, section_id: str) -> list[Entry]:
        """Return the sections that an id stands for. A study's is its members' joined by dots."""
        known = {entry.id: entry for entry in self.library.entries()}
        if not section_id:
            if not known:
                raise ImsdashError("The library is empty. Add a section on the Sections page.")
            return [known.get(self.first_section) or next(iter(known.values()))]
        ids = list(dict.fromkeys(section_id.split(".")))
        if len(ids) > MOST_SECTIONS:
            raise ImsdashError(f"The dashboard shows up to {MOST_SECTIONS} sections together.")
        return [known.get(each) or self.library.entry(each) for each in ids]

    def section(self, entries: list[Entry]) -> Section:
        """Return one section, or the study of several."""
        if len(entries) == 1:
            return self.library.open(entries[0])
        pixels, peaks = (
            sum(entry.summary[name] for entry in entries) for name in ("pixels", "peaks")
        )
        key = (
            "study "
            f"{[(entry.digest, entry.name, entry.settings.get('pixel_size')) for entry in entries]}"
        )
        return self.cache.cached_in_memory(
            key,
            lambda: self.library.join(entries),
            24 * min(peaks, MOST_PEAKS) + 100 * pixels,
        )

    def annotations(
        self, entries: list[Entry], section: Section, revision: int | None = None
    ) -> Annotations:
        """Return a section's annotations. A study starts with the regions of its members."""

        def initial() -> tuple[Region, ...]:
            if not isinstance(section, Study):
                return section.regions
            own = (self.annotations([entry], self.library.open(entry)) for entry in entries)
            return section.lifted(each.regions.values() for each in own)

        return Annotations(
            self.library.database,
            ".".join(entry.id for entry in entries),
            section,
            initial,
            revision,
        )

    def audit(self, user: str, action: str, **details: Any) -> None:
        """Record who did what, as one line of JSON."""
        line = json.dumps(
            {"time": now(), "user": user, "action": action} | details, ensure_ascii=False
        )
        with (self.library.folder / "audit.log").open(
            "a", encoding="utf-8", errors="replace"
        ) as log:
            log.write(line + "\n")

    def close(self) -> None:
        """Stop all background work."""
        self.jobs.close()
        self.imports.close()
