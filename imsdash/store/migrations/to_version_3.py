"""Give sections versions, and make records of studies, names and marks.

Ids stay as they were, so that links keep working. A study's id is its members' joined by dots.
"""

import json
import os
import shutil
import sqlite3
from importlib.resources import files
from pathlib import Path
from typing import Any

from imsdash.core.recipe import Recipe
from imsdash.io import files_of
from imsdash.store.migrations.version_2_annotations import OldAnnotations
from imsdash.store.records import now

_REPLACED = ("blobs", "annotations", "models", "imports")
_DROPPED = ("sections", "analyses", *(f"old_{table}" for table in _REPLACED))


def migrate(connection: sqlite3.Connection, folder: Path) -> None:
    """Create the tables, and move everything into them."""
    for table in _REPLACED:
        connection.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    # `executescript` would end the transaction.
    for statement in (files(__package__) / "to_version_3.sql").read_text().split(";\n\n"):
        connection.execute(statement)

    sections = _move_sections(connection, folder)
    # Studies come first, so that their saved analyses see none of the members' own regions.
    for dataset in [*_make_studies(connection, sections), *sections]:
        OldAnnotations(connection, folder, dataset).move()
    connection.execute(
        "INSERT INTO models SELECT id, name, NULL, '', ?, id, data FROM old_models ORDER BY rowid",
        (now(),),
    )
    _move_imports(connection, folder)
    for table in _DROPPED:
        connection.execute(f"DROP TABLE {table}")


def _move_sections(connection: sqlite3.Connection, folder: Path) -> dict[str, str]:
    """Return the sections' names by id."""
    names = {}
    for row in connection.execute("SELECT * FROM sections ORDER BY rowid").fetchall():
        section, digest, name, added = row[:4]
        summary, settings, source = map(json.loads, row[4:7])
        described = (_contents(summary), _source(source, folder, section), _corrections(settings))
        needs_review = bool(source.get("review"))
        connection.execute(
            "INSERT INTO datasets VALUES (?, 'section', ?, NULL, '', ?)", (section, name, added)
        )
        connection.execute(
            "INSERT INTO section_versions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, '', ?)",
            (section, digest, *map(json.dumps, described), needs_review, row[7], added),
        )
        names[section] = name
    return names


def _contents(summary: dict[str, Any]) -> dict[str, Any]:
    unchanged = ("format", "pixels", "peaks", "pixel_size_um", "synthetic", "notes")
    return {name: summary[name] for name in unchanged} | {
        "is_profile": summary["profile"],
        "missing_cells": summary["missing"],
        "empty_pixels": summary["empty"],
        "image_size": summary["size"],
        "mz_range": summary["mz"],
    }


def _corrections(settings: dict[str, str]) -> dict[str, Any]:
    numbers = ("pixel_size", "bin_width", "bin_ppm")
    corrections: dict[str, Any] = {
        name: float(settings[name]) for name in numbers if settings.get(name)
    }
    if calibrants := settings.get("calibrants"):
        corrections["calibrants"] = Recipe.parse({"calibrants": calibrants}).calibrants
    return corrections


def _source(old: dict[str, Any], folder: Path, record_id: str) -> dict[str, Any]:
    path = old.get("path", "")
    source = {
        "name": old.get("name") or Path(path).name,
        "reading": old["reading"],
        "title": old.get("title", ""),
        "is_demo": bool(old.get("demo")),
    }
    if "upload" not in old:
        return source | {"path": path}
    # An upload that was still under review becomes an original. It is copied, since the old
    # version needs it if this transaction fails, and the upload expires by itself. Its folder is
    # named after the record, so that a second attempt leaves no second copy.
    relative = Path(path).as_posix().partition(f"/{old['upload']}/")[2]
    uploaded = folder / "uploads" / old["upload"]
    if not (relative and (uploaded / relative).exists()):
        return source
    original = f"{record_id}/{relative}"
    _copy_with_companions(uploaded / relative, folder / "originals" / original)
    return source | {"original": original}


def _copy_with_companions(path: Path, target: Path) -> None:
    for file in files_of(path):
        copy = target.parent / file.relative_to(path.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.unlink(missing_ok=True)
        try:
            os.link(file, copy)  # which takes no space
        except OSError:
            shutil.copy(file, copy)


def _make_studies(connection: sqlite3.Connection, sections: dict[str, str]) -> list[str]:
    """Make a study of each set of sections that was opened together."""
    query = "SELECT section FROM old_annotations UNION SELECT section FROM analyses"
    studies = []
    for (study,) in connection.execute(query).fetchall():
        members = study.split(".")
        if len(members) < 2 or not sections.keys() >= set(members):
            continue
        name = f"{sections[members[0]][:100]} and {len(members) - 1} more"
        connection.execute(
            "INSERT INTO datasets VALUES (?, 'study', ?, NULL, '', ?)", (study, name, now())
        )
        connection.executemany(
            "INSERT INTO study_members VALUES (?, ?, ?)",
            [(study, position, member) for position, member in enumerate(members)],
        )
        studies.append(study)
    return studies


def _move_imports(connection: sqlite3.Connection, folder: Path) -> None:
    query = "SELECT id, owner, request, problem FROM old_imports ORDER BY rowid"
    for import_id, process, text, problem in connection.execute(query).fetchall():
        old = json.loads(text)
        if section := old.get("replacing"):
            query = "SELECT source, corrections FROM section_versions WHERE section = ?"
            if (row := connection.execute(query, (section,)).fetchone()) is None:
                continue  # the section has been deleted
            source, corrections = map(json.loads, row)
            source["reading"] = old["reading"]
            request = {"source": source, "correcting": section, "corrections": corrections}
        else:
            request = {"source": _source(old, folder, import_id)}
        state = "failed" if problem else "pending"
        connection.execute(
            "INSERT INTO imports VALUES (?, ?, ?, ?, ?, NULL, '', ?)",
            (import_id, json.dumps(request), state, problem or "", process, now()),
        )
