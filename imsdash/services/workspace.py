"""Everything that one running dashboard has."""

import json
from pathlib import Path
from typing import Any

from imsdash.pipeline.cache import Cache
from imsdash.services.datasets import Dataset
from imsdash.services.import_queue import ImportQueue
from imsdash.services.jobs import Jobs
from imsdash.services.uploads import Uploads
from imsdash.store.library import Library
from imsdash.store.records import SectionRecord, now


class Workspace:
    """The library, the cache and the queues."""

    def __init__(
        self, data_dir: Path, cache: Cache | None = None, import_dir: Path | None = None
    ) -> None:
        self.library, self.cache, self.jobs = Library(data_dir), cache or Cache(), Jobs()
        self.uploads = Uploads(data_dir / "uploads")
        self.imports = ImportQueue(self.library, self.uploads, import_dir)
        self.preferred_section = ""
        """The section that an empty address opens, if it is still there."""

    def first_section(self) -> SectionRecord | None:
        """Return the section that an empty address opens; None if the library is empty."""
        sections = self.library.sections.all()
        preferred = [section for section in sections if section.id == self.preferred_section]
        return next(iter(preferred or sections), None)

    def open(self, dataset_id: str, saved_id: str = "") -> Dataset:
        """Return a section or a study, as it is now or as a saved analysis showed it."""
        return Dataset.open(self.library, self.cache, dataset_id, saved_id)

    def audit(self, user: str, action: str, **details: Any) -> None:
        """Record who did what, as one line of JSON."""
        entry = {"time": now(), "user": user, "action": action} | details
        path = self.library.folder / "audit.log"
        with path.open("a", encoding="utf-8", errors="replace") as log:
            log.write(json.dumps(entry, ensure_ascii=False) + "\n")

    def close(self) -> None:
        """Stop all background work."""
        self.jobs.close()
        self.imports.close()
        self.library.scratch.close()
