"""Files come into the library, also when bad things happen."""

import io
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from PIL import Image

import imsdash
from imsdash import ImsdashError, Reading
from imsdash.services import section_import, upkeep
from imsdash.store.records import ImportRequest, ImportState
from tests.support import imzml
from tests.support.library import files_in, import_upload, save, settled, upload, write_bands
from tests.support.sections import ROOT


@pytest.fixture
def table(tmp_path):
    return write_bands(tmp_path / "bands.csv")


def messages(workspace):
    return [status.message for status in settled(workspace)]


def unfinished(library):
    return [path for path in library.scratch.folder.iterdir() if path.is_dir()]


def test_an_upload_becomes_a_section_that_waits_for_review(workspace, library, table):
    record = import_upload(workspace, table)
    contents = record.contents
    assert (record.name, record.made_by, record.needs_review) == ("bands", "ann", True)
    assert (contents.pixels, contents.peaks, contents.image_size) == (96, 384, (12, 8))
    assert contents.mz_range == (500.1, 800.4)
    assert record.id != record.digest
    assert messages(workspace) == files_in(workspace.uploads.folder) == []
    library.sections.accept(record.id)
    assert not library.sections.get(record.id).needs_review
    upkeep.delete_dataset(workspace, record.id)
    assert files_in(library.data.folder) == files_in(library.originals.folder) == []
    assert workspace.first_section() is None


def test_a_section_of_600_by_1_pixels_imports(workspace, library, tmp_path):
    path = tmp_path / "thin.csv"
    path.write_text("x,y,100.5,200.5\n" + "".join(f"{x},1,{x},{x}\n" for x in range(1, 601)))
    record = import_upload(workspace, path)
    assert record.contents.image_size == (600, 1)
    assert Image.open(io.BytesIO(library.sections.thumbnail(record.id))).size == (320, 1)


def test_the_same_spectra_with_another_pixel_size_are_another_section(
    workspace, library, table, tmp_path
):
    for size in (20, 100):
        folder = tmp_path / f"at{size}.imsdash"
        imsdash.write(replace(imsdash.read(table, pixel_size=size), name=f"at{size}"), folder)
        sent = upload(workspace, *folder.iterdir(), root=tmp_path)
        workspace.imports.start_upload(sent, "ann")
    (message,) = messages(workspace)
    assert "same spectra as at20, with another pixel size" in message
    fine, coarse = library.sections.all()
    assert (fine.digest, fine.pixel_size_um, coarse.pixel_size_um) == (
        coarse.digest,
        (20, 20),
        (100, 100),
    )
    assert workspace.open(fine.id).section.pixel_size_um == (20, 20)
    with pytest.raises(ImsdashError, match="at20 and at100 hold the same spectra"):
        library.datasets.add_study("Both", [fine.id, coarse.id], "ann")
    upkeep.delete_dataset(workspace, fine.id)
    assert workspace.open(coarse.id).section.pixel_size_um == (100, 100)


def test_opening_a_file_again_with_a_stated_pixel_size_corrects_it(workspace, library, table):
    first = section_import.import_in_place(library, table, Reading(pixel_size=20), "ann")
    moved = table.rename(table.with_name("moved.csv"))
    again = section_import.import_in_place(library, moved, Reading(pixel_size=100), "ann")
    assert (again.id, again.pixel_size_um) == (first.id, (100, 100))
    assert workspace.open(first.id).section.pixel_size_um == (100, 100)
    assert section_import.source_path(library, again.source) == moved


def test_duplicate_and_ignored_files_get_a_message(workspace, library, table, tmp_path):
    import_upload(workspace, table)
    extras = [tmp_path / "notes.docx", tmp_path / "slide.png"]
    for path in extras:
        path.write_text("other")
    import_upload(workspace, table.rename(tmp_path / "copy.csv"), *extras)
    assert messages(workspace) == [
        "copy.csv holds the same data as bands, so nothing was added.",
        "Not imported, as not part of a section: notes.docx, slide.png. Add an image with “Add a "
        "stain…” on Explore.",
    ]
    for status in workspace.imports.statuses():
        workspace.imports.dismiss(status.id)
    assert (messages(workspace), files_in(library.originals.folder)) == ([], ["bands.csv"])
    with pytest.raises(ImsdashError, match="None of these files is a section"):
        workspace.imports.start_upload(upload(workspace, *extras), "ann")
    assert files_in(workspace.uploads.folder) == []


def test_each_section_of_an_upload_has_its_own_original(workspace, library, table, profile_files):
    import_upload(workspace, table, *profile_files)
    upkeep.delete_dataset(workspace, library.sections.all()[1].id)
    assert files_in(library.originals.folder) == ["bands.csv"]


def test_an_upload_is_imported_once(workspace, library, table):
    sent = upload(workspace, table)
    assert workspace.imports.start_upload(sent, "ann") == ["bands.csv"]
    with pytest.raises(ImsdashError, match="no longer on the server"):
        workspace.imports.start_upload(sent, "ann")
    assert (messages(workspace), len(library.sections.all())) == ([], 1)


def test_a_bad_file_is_named_and_adds_nothing(workspace, library, tmp_path):
    path = imzml.write(tmp_path / "alone.imzML", [((1, 1), [100], [1])])
    workspace.imports.start_upload(upload(workspace, path), "ann")
    (status,) = settled(workspace)
    assert status.state is ImportState.FAILED
    assert status.message.startswith("alone.imzML: It needs alone.ibd")
    workspace.imports.retry(status.id)
    assert settled(workspace) == [status]
    workspace.imports.dismiss(status.id)
    assert library.sections.all() == messages(workspace) == files_in(library.originals.folder) == []


def test_cancelling_leaves_nothing_and_a_waiting_import_goes_at_once(
    workspace, library, table, profile_files, pause_imports
):
    pause = pause_imports()
    workspace.imports.start_upload(upload(workspace, table, *profile_files), "ann")
    pause.wait()
    running, waiting = workspace.imports.statuses()
    workspace.imports.dismiss(waiting.id)
    assert [status.name for status in workspace.imports.statuses()] == ["bands.csv"]
    workspace.imports.dismiss(running.id)
    pause.over.set()
    assert messages(workspace) == library.sections.all() == unfinished(library) == []
    assert files_in(library.originals.folder) == []


def test_only_the_named_folder_opens_in_place(start, table, tmp_path):
    (folder := tmp_path / "scans").mkdir()
    shutil.copy(table, folder / "inside.csv")
    (folder / "link.csv").symlink_to(table)
    workspace = start(import_dir=folder)
    for name in ("../bands.csv", str(table), "link.csv"):
        with pytest.raises(ImsdashError, match="not in the server's import folder"):
            workspace.imports.start_offered(name, "ann")
    workspace.imports.start_offered("inside.csv", "ann")
    assert (messages(workspace), workspace.first_section().name) == ([], "inside")
    upkeep.delete_dataset(workspace, workspace.first_section().id)
    assert (folder / "inside.csv").read_bytes() == table.read_bytes()


def test_scratch_folders_can_be_deleted_while_running(workspace, library, table):
    for name in ("work", "uploads", "originals"):
        shutil.rmtree(library.folder / name)
    assert import_upload(workspace, table).name == "bands"


def test_two_processes_share_a_data_directory(start, workspace, table, pause_imports):
    pause, other = pause_imports(), start()
    for each in (workspace, other):
        each.imports.start_upload(upload(each, table), "ann")
    theirs = other.imports.statuses()[0]
    assert (theirs.state, theirs.message) == (ImportState.PENDING, "Importing")
    with pytest.raises(ImsdashError, match="Another imsdash process"):
        other.imports.dismiss(theirs.id)
    pause.wait()
    start()  # which must leave their unfinished work alone
    pause.over.set()
    assert messages(other) == ["bands.csv holds the same data as bands, so nothing was added."]
    (record,) = other.library.sections.all()
    upkeep.delete_dataset(workspace, record.id)
    with pytest.raises(ImsdashError, match="may have been deleted"):
        other.open(record.id)


DYING = """
import os, sys, time
from pathlib import Path
from imsdash.services import section_import
from imsdash.services.workspace import Workspace

section_import._thumbnail = lambda section: os._exit(9)
Workspace(Path(sys.argv[1])).imports.start_upload(sys.argv[2], "ann")
time.sleep(60)
"""


def test_an_import_that_a_crash_cut_short_is_reported_and_can_be_repeated(
    start, workspace, library, table
):
    command = [sys.executable, "-c", DYING, library.folder, upload(workspace, table)]
    workspace.close()
    assert subprocess.run(command, cwd=ROOT, check=False).returncode == 9
    assert len(unfinished(library)) == 1

    restarted = start()
    (status,) = restarted.imports.statuses()
    assert "server stopped during this import" in status.message
    assert library.sections.all() == unfinished(library) == []
    assert len(files_in(library.scratch.folder)) == 1  # the lock of the one that is running
    restarted.imports.retry(status.id)
    restarted.imports.retry(status.id)
    assert (messages(restarted), restarted.first_section().contents.pixels) == ([], 96)


@pytest.mark.parametrize("action", ["retry", "dismiss"])
def test_a_crash_just_after_an_import_never_costs_its_original(workspace, library, table, action):
    record = import_upload(workspace, table)
    (left_over,) = library.imports.add([ImportRequest(record.source)], "ann")
    getattr(workspace.imports, action)(left_over.id)
    settled(workspace)
    assert files_in(library.originals.folder) == ["bands.csv"]


FILLING = """
import resource, sys
from pathlib import Path
from imsdash import ImsdashError
from imsdash.services.workspace import Workspace
from tests.support.library import save, settled

def allow(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, -1))

workspace = Workspace(Path(sys.argv[1]))
allow(400_000)
workspace.imports.start_upload(sys.argv[2], "ann")
print(settled(workspace)[0].message)
allow(1)
try:
    save(workspace, workspace.first_section().id, "Lost")
except ImsdashError as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Needs a limit on the size of files.")
def test_a_full_disk_changes_nothing(workspace, library, section, small, tmp_path):
    """A limit on the size of files makes writes fail as a full disk does."""
    imsdash.write(small.section, folder := tmp_path / "new.imsdash")
    sent = upload(workspace, *folder.iterdir(), root=tmp_path)
    save(workspace, section, "Before")
    command = [sys.executable, "-c", FILLING, library.folder, sent]
    said = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    importing, saving = said.splitlines()
    assert importing == "new.imsdash: File too large."
    assert saving.endswith("Nothing was changed.")

    assert (len(library.sections.all()), unfinished(library)) == (1, [])
    save(workspace, section, "After")
    assert [saved.name for saved in library.saved.all()] == ["Before", "After"]
    workspace.imports.retry(workspace.imports.statuses()[0].id)
    assert (messages(workspace), len(library.sections.all())) == ([], 2)


def test_an_import_whose_end_cannot_be_recorded_is_not_shown_as_running(
    workspace, library, table, monkeypatch
):
    def fail(*_):
        raise ImsdashError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr("imsdash.store.sections.insert_first_regions", fail)
        patch.setattr(library.imports, "finish", fail)
        workspace.imports.start_upload(upload(workspace, table), "ann")
        (status,) = settled(workspace)
    assert "could not be written to" in status.message
    library.sections.prune()
    assert library.sections.all() == files_in(library.data.folder) == []
    workspace.imports.retry(status.id)
    assert (messages(workspace), workspace.first_section().name) == ([], "bands")
