"""The data directory, which several processes may share."""

from pathlib import Path

from imsdash.core.section import Section
from imsdash.core.study import distinct
from imsdash.io.files import naming
from imsdash.store.annotations import AnnotationStore
from imsdash.store.blobs import BlobStore
from imsdash.store.database import Database
from imsdash.store.datasets import DatasetStore
from imsdash.store.folders import Originals, Scratch, SectionData
from imsdash.store.imports import ImportStore
from imsdash.store.migrations import migrate
from imsdash.store.models import ModelStore
from imsdash.store.saved_analyses import SavedAnalysisStore
from imsdash.store.sections import SectionStore


class Library:
    """One store for each kind of record. Opening it brings an older library up to date."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with naming(folder):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            self.database = Database(folder / "library.sqlite")
            migrate(self.database)  # first, so that a newer library is left untouched
            self.data = SectionData(folder / "sections")
            self.originals = Originals(folder / "originals")
            self.scratch = Scratch(folder / "work")
        self.datasets = DatasetStore(self.database)
        self.sections = SectionStore(self.database, self.data)
        self.annotations = AnnotationStore(self.database)
        self.blobs = BlobStore(self.database)
        self.saved = SavedAnalysisStore(self.database)
        self.models = ModelStore(self.database)
        self.imports = ImportStore(self.database, self.scratch.process)

    def dataset_titles(self) -> dict[str, str]:
        """Return the title of every section and study by its id. Equal ones get a number."""
        sections = self.sections.all()
        synthetic = {section.id for section in sections if section.contents.synthetic}
        titles = {section.id: section.title for section in sections}
        for study in self.datasets.studies():
            is_synthetic = not synthetic.isdisjoint(study.members)
            titles[study.id] = Section.titled(study.name, synthetic=is_synthetic)
        return dict(zip(titles, distinct(list(titles.values())), strict=True))
