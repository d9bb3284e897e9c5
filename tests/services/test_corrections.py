"""A correction makes a new version of a section."""

import pytest

from imsdash import ImsdashError, Reading
from imsdash.services import upkeep
from imsdash.services.region_edits import add_region
from imsdash.store.records import Conflict, Corrections, ImportState
from tests.support.library import columns, editor, files_in, import_upload, save, settled


@pytest.fixture
def profile(workspace, profile_files):
    return import_upload(workspace, *profile_files)


def correct(workspace, seen, corrections=None, **reading):
    corrections = corrections or Corrections()
    return upkeep.correct_section(workspace, seen, Reading(**reading), corrections, "ann")


def test_a_saved_analysis_keeps_its_pixel_size(workspace, library, section, study):
    correct(workspace, library.sections.get(section), Corrections(pixel_size=20))
    add_region(editor(workspace, section), columns(0, 2))
    alone, together = save(workspace, section, "Alone"), save(workspace, study, "Together")
    assert not correct(workspace, library.sections.get(section), Corrections(pixel_size=100))

    now = workspace.open(section)
    assert now.section.pixel_size_um == now.members[0].pixel_size_um == (100, 100)
    assert len(now.annotations.regions) == 1
    assert workspace.open(study).section.members[0].pixel_area_mm2 == 0.01
    assert workspace.open(section, alone.id).section.pixel_size_um == (20, 20)
    assert workspace.open(study, together.id).section.members[0].pixel_area_mm2 == 0.0004


def test_a_cleared_correction_is_no_longer_in_force(workspace, library, section):
    correct(workspace, library.sections.get(section), Corrections(10, (500.1,), bin_width=0.5))
    texts = library.sections.get(section).corrections.recipe_texts()
    assert texts == {"calibrants": "500.1", "bin_width": "0.5", "bin_ppm": ""}
    correct(workspace, library.sections.get(section))
    record = library.sections.get(section)
    assert (record.corrections, record.pixel_size_um) == (Corrections(), None)


def test_a_saved_analysis_keeps_its_peaks(workspace, library, profile):
    library.sections.accept(profile.id)
    saved = save(workspace, profile.id, "Meeting")
    assert correct(workspace, profile, snr=80)
    assert settled(workspace) == []

    now, then = workspace.open(profile.id), workspace.open(profile.id, saved.id)
    assert 0 < len(now.section.mz) == now.members[0].contents.peaks < profile.contents.peaks
    assert (then.section.digest, len(then.section.mz)) == (profile.digest, profile.contents.peaks)
    assert now.members[0].source.reading == {"snr": "80"}
    assert not correct(workspace, profile, snr=80)  # as after a double click

    upkeep.delete_saved_analysis(library, saved.id)
    assert [path.name for path in library.data.folder.iterdir()] == [now.section.digest]


@pytest.mark.parametrize("reading", [{}, {"snr": 80}])
def test_a_correction_never_replaces_one_that_was_not_seen(workspace, profile, reading):
    correct(workspace, profile, Corrections(pixel_size=20))
    with pytest.raises(Conflict, match="just corrected"):
        correct(workspace, profile, Corrections(pixel_size=30), **reading)


def test_a_section_that_is_being_read_again_keeps_its_file_and_corrections(
    workspace, profile, pause_imports
):
    pause = pause_imports()
    correct(workspace, profile, snr=80)
    with pytest.raises(ImsdashError, match="being read again"):
        correct(workspace, profile, Corrections(pixel_size=20))
    with pytest.raises(ImsdashError, match="still needs its file"):
        upkeep.discard_originals(workspace, profile.id)
    pause.over.set()
    assert settled(workspace) == []


def test_a_section_deleted_during_a_correction_does_not_come_back(
    start, workspace, library, profile, pause_imports
):
    pause = pause_imports()
    correct(workspace, profile, snr=80)
    pause.wait()
    upkeep.delete_dataset(start(), profile.id)  # from a process that cannot cancel the job
    pause.over.set()
    workspace.imports._worker.shutdown()
    assert (library.sections.all(), workspace.imports.statuses()) == ([], [])
    assert files_in(library.data.folder) == files_in(library.originals.folder) == []


def test_a_failed_correction_leaves_the_section_and_its_original(workspace, library, profile):
    library.originals.path(profile.source.original).write_text("damaged")
    correct(workspace, profile, snr=80)
    (status,) = settled(workspace)
    assert (status.name, status.state) == ("p.imzML", ImportState.FAILED)
    workspace.imports.dismiss(status.id)
    assert library.sections.get(profile.id) == profile
    assert files_in(library.originals.folder) == ["p.ibd", "p.imzML"]


def test_originals_are_kept_until_they_are_discarded(workspace, library, profile, profile_files):
    library.sections.accept(profile.id)
    (original,) = upkeep.originals_of(library, profile.id)
    assert library.originals.size(original) == sum(path.stat().st_size for path in profile_files)

    upkeep.discard_originals(workspace, profile.id)
    assert upkeep.originals_of(library, profile.id) == files_in(library.originals.folder) == []
    assert len(workspace.open(profile.id).section) == 6
    with pytest.raises(ImsdashError, match="no longer on the server"):
        correct(workspace, profile, snr=80)
    assert not correct(workspace, profile, Corrections(calibrants=(1500.0,)), calibrants=(1500,))

    again = import_upload(workspace, *profile_files)
    (remark,) = workspace.imports.statuses()
    assert remark.message.endswith("It is kept as that section's original file.")
    workspace.imports.dismiss(remark.id)
    assert again.id == profile.id
    assert files_in(library.originals.folder) == ["p.ibd", "p.imzML"]
