"""Correct and delete what is in the library, and say first what depends on it."""

from contextlib import suppress
from dataclasses import replace
from urllib.parse import parse_qsl

from imsdash.core.errors import ImsdashError, counted
from imsdash.core.reading import Reading
from imsdash.services.section_import import source_path
from imsdash.services.workspace import Workspace
from imsdash.store.library import Library
from imsdash.store.records import (
    SLIDE_ID,
    Corrections,
    ImportRequest,
    MarkRecord,
    NotFound,
    RegionRecord,
    SavedAnalysis,
    SectionRecord,
    SlideRecord,
    TissueRecord,
)


def correct_section(
    workspace: Workspace, seen: SectionRecord, reading: Reading, corrections: Corrections, user: str
) -> bool:
    """Make a new version of a section. Return whether its file is being read again for that."""
    before = Reading.parse(seen.source.reading)
    # The pixel size changes no peak, and the calibrants only those that are picked from profiles.
    reading = reading.but(pixel_size=before.pixel_size)
    if not (seen.contents.is_profile or reading.signal == "profile"):
        reading = reading.but(calibrants=before.calibrants)
    if source_path(workspace.library, seen.source) is None:
        if reading.but(calibrants=before.calibrants) != before:
            raise ImsdashError(
                "The original file is no longer on the server, so it cannot be read with other "
                "options. Add it to the library again."
            )
        reading = before
    if reading == before:
        # The version that is being made has its own corrections, which would replace these.
        if workspace.imports.is_correcting(seen.id):
            raise ImsdashError("This section is being read again. Let that finish, or cancel it.")
        workspace.library.sections.correct(seen, corrections, user)
        workspace.imports.cancel_corrections(seen.id)
        return False
    latest = workspace.library.sections.get(seen.id)
    if (Reading.parse(latest.source.reading), latest.corrections) == (reading, corrections):
        return False
    workspace.library.sections.require_latest(seen.id, seen.version)
    workspace.imports.cancel_corrections(seen.id)
    source = replace(seen.source, reading=reading.texts())
    workspace.imports.start([ImportRequest(source, seen.id, corrections)], user)
    return True


def originals_of(library: Library, dataset_id: str) -> list[str]:
    """Return the uploaded files of a section and of every stain that it has had."""
    originals = [slide.original for slide in library.annotations.slide_history(dataset_id)]
    with suppress(NotFound):  # a study has no file, and nor has what is deleted already
        originals.append(library.sections.get(dataset_id).source.original)
    return [original for original in dict.fromkeys(originals) if library.originals.path(original)]


def discard_originals(workspace: Workspace, section_id: str) -> None:
    """Free the space of a section's uploaded files."""
    if any(found.request.correcting == section_id for found in workspace.library.imports.all()):
        raise ImsdashError("A correction of this section still needs its file.")
    for original in originals_of(workspace.library, section_id):
        workspace.library.originals.discard(original)


def delete_dataset(workspace: Workspace, dataset_id: str) -> None:
    """Delete a section or a study, with its data and originals. Other studies live on."""
    library = workspace.library
    emptied = [study.id for study in library.datasets.studies() if study.members == (dataset_id,)]
    originals = [found for gone in (dataset_id, *emptied) for found in originals_of(library, gone)]
    workspace.imports.cancel_corrections(dataset_id)
    library.datasets.delete(dataset_id)
    library.sections.prune()
    for original in originals:
        library.originals.discard(original)


def delete_saved_analysis(library: Library, analysis_id: str) -> None:
    """Delete a saved analysis, and the earlier versions of sections that only it showed."""
    library.saved.delete(analysis_id)
    library.sections.prune()


def losses(library: Library, dataset_ids: list[str]) -> list[str]:
    """Say what else goes or changes if some sections or studies are deleted."""
    records = [
        record
        for dataset_id in dataset_ids
        for record in library.annotations.records(dataset_id).values()
    ]
    nouns = {
        TissueRecord: "tissue name",
        RegionRecord: "region",
        MarkRecord: "cancer mark",
        SlideRecord: "stain",
    }
    made = [
        counted(number, noun)
        for kind, noun in nouns.items()
        if (number := sum(isinstance(record, kind) for record in records))
    ]
    if saved := [found for dataset_id in dataset_ids for found in library.saved.of(dataset_id)]:
        made.append(_listed(saved))
    sentences = [f"Deleted too, for everyone: {', '.join(made)}."] if made else []

    for study in library.datasets.studies():
        left = [member for member in study.members if member not in dataset_ids]
        if study.id in dataset_ids or len(left) == len(study.members):
            continue
        saved = library.saved.of(study.id)
        if left:
            sentence = f"The study {study.name} goes on with {counted(len(left), 'section')}."
            outcome = "will show only those, so the clusters will change"
        else:
            sentence = f"The study {study.name} has no other sections, and is deleted too."
            outcome = "will be lost"
        sentences.append(f"{sentence} Its {_listed(saved)} {outcome}." if saved else sentence)
    return sentences


def model_losses(library: Library, model_ids: list[str]) -> list[str]:
    """Say which saved analyses depend on some models."""
    saved = [
        analysis
        for analysis in library.saved.all()
        if dict(parse_qsl(analysis.address)).get("model") in model_ids
    ]
    return [f"{_listed(saved)} will no longer open."] if saved else []


def stain_losses(library: Library, dataset_id: str) -> list[str]:
    """Say what removing a stain does."""
    saved = []
    for analysis in library.saved.of(dataset_id):
        slide = library.annotations.records(dataset_id, analysis.revision).get(SLIDE_ID)
        if isinstance(slide, SlideRecord) and library.blobs.has(dataset_id, slide.image):
            saved.append(analysis)
    sentences = ["Its image and alignment are removed for everyone. Regions stay where they are."]
    if saved:
        sentences.append(f"{_listed(saved)} will open without it.")
    return sentences


def _listed(saved: list[SavedAnalysis]) -> str:
    names = ", ".join(analysis.name for analysis in saved)
    return f"{counted(len(saved), 'saved analysis', 'saved analyses')} ({names})"
