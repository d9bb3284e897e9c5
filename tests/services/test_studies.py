"""Studies, saved analyses, models, and what deleting any of them costs."""

import shutil

import pytest

import imsdash
from imsdash import ImsdashError, Recipe
from imsdash.services import section_import, tissue_edits, training, upkeep
from imsdash.services.editor import Editor
from imsdash.services.region_edits import add_region, delete_region, rename_region, reshape_region
from imsdash.store.datasets import MOST_SECTIONS
from imsdash.store.records import Conflict, Corrections, NotFound, UndoStack
from tests.support.library import (
    ANN,
    add_bands,
    columns,
    editor,
    files_in,
    import_upload,
    save,
    write_bands,
)


def regions(dataset):
    annotations = dataset.annotations
    return {
        annotations.region_title(key): len(region.pixels)
        for key, region in annotations.regions.items()
    }


def across(*parts):
    return imsdash.Pixels([value for part in parts for value in part.mask])


def test_a_study_sees_its_members_regions_as_they_are_now(workspace, study, second):
    assert regions(workspace.open(study)) == {}
    region = add_region(editor(workspace, second), columns(0, 2), "Duct")
    tissue_edits.mark_regions(editor(workspace, study), [region])
    saved = save(workspace, study, "Before")
    reshape_region(editor(workspace, second), region, columns(2, 3), cut=False)
    assert regions(workspace.open(study)) == {"Duct in second": 24}
    assert workspace.open(study).annotations.cancer == across(columns(0, 0), columns(0, 3))
    with pytest.raises(ImsdashError, match="belongs to second"):
        rename_region(editor(workspace, study), region, "Gland")
    delete_region(editor(workspace, second), region)
    assert (regions(workspace.open(study)), workspace.open(study).annotations.cancer) == ({}, None)
    assert regions(workspace.open(study, saved.id)) == {"Duct in second": 16}


def test_a_study_survives_losing_a_member(workspace, library, section, second, tmp_path):
    third = add_bands(workspace, tmp_path / "third.csv", seed=2)
    study = library.datasets.add_study("Trial", [section, second, third], "ann")
    band = across(columns(0, 1), columns(0, 2), columns(0, 3))
    region = add_region(editor(workspace, study), band, "Band")
    tissue_edits.mark_regions(editor(workspace, study), [region])
    saved, stale = save(workspace, study, "Meeting"), editor(workspace, study)
    assert upkeep.losses(library, [second]) == [
        "The study Trial goes on with 2 sections. Its 1 saved analysis (Meeting) will show only "
        "those, so the clusters will change."
    ]

    upkeep.delete_dataset(workspace, second)
    for dataset in (workspace.open(study), workspace.open(study, saved.id)):
        assert [member.title for member in dataset.section.members] == ["first", "third"]
        assert regions(dataset) == {"Band": 32}
        assert dataset.annotations.cancer == across(columns(0, 1), columns(0, 3))
    assert library.saved.get(saved.id).section_count == 3
    with pytest.raises(NotFound, match="may have been deleted"):
        tissue_edits.mark_pixels(stale, band, "Band")

    upkeep.delete_dataset(workspace, third)
    assert len(workspace.open(study).section) == 96
    assert workspace.open(study).annotations.cancer == columns(0, 1)


def test_deleting_says_what_goes_too_and_leaves_nothing(workspace, library, study, section, second):
    tissue_edits.name_pixels(editor(workspace, section), columns(0, 6), "Stroma", "")
    ids = [add_region(editor(workspace, section), columns(at, at + 1)) for at in range(2)]
    tissue_edits.mark_regions(editor(workspace, section), ids)
    save(workspace, section, "Alone")
    save(workspace, study, "Together")
    assert upkeep.losses(library, [section, second]) == [
        "Deleted too, for everyone: 1 tissue name, 2 regions, 1 cancer mark, 1 saved analysis "
        "(Alone).",
        "The study Trial has no other sections, and is deleted too. Its 1 saved analysis "
        "(Together) will be lost.",
    ]
    for dataset_id in (section, second, study, section):
        upkeep.delete_dataset(workspace, dataset_id)
    tables = library.database.rows("SELECT name FROM sqlite_master WHERE type = 'table'")
    filled = [name for (name,) in tables if library.database.rows(f"SELECT 1 FROM {name}")]
    assert (filled, files_in(library.data.folder)) == (["sqlite_sequence"], [])


def test_deleting_a_study_leaves_its_sections(workspace, library, study):
    upkeep.delete_dataset(workspace, study)
    assert [record.name for record in library.sections.all()] == ["first", "second"]
    with pytest.raises(NotFound):
        workspace.open(study)


def test_making_a_study_twice_makes_one(library, study, section, second):
    assert library.datasets.add_study("Trial", [section, second, second], "bob") == study
    assert len(library.datasets.studies()) == 1


def test_impossible_studies_are_refused(library, study, section):
    for members, message in [
        ([section, section], "at least two sections"),
        ([section, study], "not in the library"),
        (list(map(str, range(MOST_SECTIONS + 1))), "at most 200 sections, and 201 are chosen"),
    ]:
        with pytest.raises(ImsdashError, match=message):
            library.datasets.add_study("Other", members, "ann")
    assert len(library.datasets.studies()) == 1


def test_a_name_that_someone_has_just_changed_is_kept(workspace, library, section):
    library.datasets.rename(section, "One", "first")
    library.datasets.rename(section, "One", "first")
    with pytest.raises(Conflict, match="Someone else"):
        library.datasets.rename(section, "Two", "first")
    assert workspace.open(section).section.name == "One"


def test_a_saved_analysis_keeps_its_annotations_and_cannot_be_edited(workspace, section):
    add_region(editor(workspace, section), columns(0, 2))
    saved = save(workspace, section, "Meeting")
    assert save(workspace, section, "Meeting") == saved
    editor(workspace, section).undo(UndoStack.ANNOTATIONS)
    assert regions(workspace.open(section, saved.id)) == {"Region 1": 16}
    with pytest.raises(ImsdashError, match="named 'Meeting' exists"):
        save(workspace, section, "Meeting")
    with pytest.raises(ImsdashError, match="never changes"):
        Editor(workspace.open(section, saved.id), ANN)


def test_saving_a_version_that_has_just_been_corrected_is_refused(library, section):
    seen = library.sections.get(section)
    library.sections.correct(seen, Corrections(pixel_size=10), "bob")
    with pytest.raises(Conflict, match="just been corrected"):
        library.saved.add(section, "Late", "", revision=0, versions=[seen.version], user="ann")


def test_a_model_keeps_its_validation_and_can_be_renamed(workspace, library, section, second):
    for member in (section, second):
        add_region(editor(workspace, member), columns(0, 6), "Stroma")
        add_region(editor(workspace, member), columns(10, 12), "Tumour")
    datasets = [workspace.open(section), workspace.open(second)]
    assert training.class_names(datasets) == ["Stroma", "Tumour"]
    model = training.train(datasets, Recipe(), "Tumour")
    record = library.models.add("Draft", model, "ann")
    assert library.models.add("Draft", model, "ann") == record

    library.models.rename(record.id, "Two patients")
    assert [(found.id, found.name) for found in library.models.all()] == [
        (record.id, "Two patients")
    ]
    assert " ".join(library.models.load(record.id).accuracy).count("left out of training") == 2
    save(workspace, section, "Applied", f"model={record.id}")
    assert upkeep.model_losses(library, [record.id]) == [
        "1 saved analysis (Applied) will no longer open."
    ]
    library.models.delete(record.id)
    with pytest.raises(NotFound):
        library.models.rename(record.id, "Late")


def test_the_demo_comes_with_a_stain_and_a_mark_that_nobody_can_undo(start, data_dir):
    workspace = start(data_dir)
    dataset = workspace.open(workspace.first_section().id)
    assert dataset.title == "Synthetic ovarian demo"
    assert dataset.annotations.cancer == next(iter(dataset.annotations.regions.values())).pixels
    assert dataset.slide_image().size == dataset.slide.size
    assert workspace.library.annotations.steps(dataset.id, UndoStack.ANNOTATIONS, "ann").undo == ""
    assert section_import.add_demo(workspace.library, "bob").id == dataset.id


def test_a_damaged_section_is_never_shown_and_importing_it_again_mends_it(
    start, library, section, tmp_path
):
    with next(library.data.folder.glob("*/intensity.bin")).open("r+b") as file:
        file.write(b"oops")
    restarted = start()
    with pytest.raises(ImsdashError, match="first: The stored section is damaged"):
        _ = restarted.open(section).section
    assert add_bands(restarted, tmp_path / "first.csv") == section
    assert len(restarted.open(section).section) == 96


def test_a_copy_of_the_data_directory_is_a_backup(start, workspace, library, tmp_path):
    uploaded = import_upload(workspace, write_bands(tmp_path / "uploaded.csv"))
    add_region(editor(workspace, uploaded.id), columns(0, 2))
    saved = save(workspace, uploaded.id, "Meeting")
    workspace.close()
    shutil.copytree(library.folder, tmp_path / "restored")
    shutil.rmtree(library.folder)

    restored = start(tmp_path / "restored")
    dataset = restored.open(uploaded.id, saved.id)
    assert (len(dataset.section), regions(dataset)) == (96, {"Region 1": 16})
    original = section_import.source_path(restored.library, dataset.members[0].source)
    assert original.read_bytes() == (tmp_path / "uploaded.csv").read_bytes()
