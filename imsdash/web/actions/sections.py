"""Import, correct, rename and delete sections."""

from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from imsdash.core.reading import Reading
from imsdash.core.recipe import Recipe
from imsdash.services import imports
from imsdash.store.library import clean_name
from imsdash.web.dialogs.sections import VIEW_SETTINGS
from imsdash.web.visit import CLOSE, Visit, parsed, starting, whole


def import_upload(visit: Visit, upload: str) -> dict[str, Any]:
    """Import every section of an upload."""
    for name in visit.workspace.imports.start_upload(upload):
        visit.audit("import", file=name)
    return {"go": {"page": "sections"} | CLOSE}


def import_offered(visit: Visit, path: str) -> dict[str, Any]:
    """Import a file from the administrator's folder."""
    visit.workspace.imports.start_offered(path)
    visit.audit("import", file=path)
    return {"go": CLOSE}


def add_demo(visit: Visit) -> dict[str, Any]:
    """Add the synthetic section."""
    imports.add_demo(visit.workspace.library)
    return {}


def retry_import(visit: Visit, id: str) -> dict[str, Any]:
    """Start an import again."""
    visit.workspace.imports.retry(id)
    return {}


def dismiss_import(visit: Visit, id: str) -> dict[str, Any]:
    """Cancel an import, or clear one that failed."""
    visit.workspace.imports.dismiss(id)
    return {}


def accept_import(visit: Visit, section: str) -> dict[str, Any]:
    """End the review, and open the section."""
    entry = visit.workspace.library.entry(section)
    visit.workspace.imports.accept(entry)
    return {"go": whole(starting(entry))}


def correct(
    visit: Visit, section: str, was: str, preview: str = "", **texts: str
) -> dict[str, Any]:
    """Change how a section is read and opened, or only preview that."""
    workspace = visit.workspace
    entry = replace(workspace.library.entry(section), settings=parsed(was))
    before = Reading.parse(entry.source["reading"])
    reading = Reading.parse(before.texts() | texts)
    valid = (
        Recipe.parse({name: texts.get(name) for name in VIEW_SETTINGS}).texts() | reading.texts()
    )
    if preview:
        return {"go": {"item": f"{section}?{urlencode(reading.texts(everything=True) | valid)}"}}
    kept = {name: text for name, text in entry.settings.items() if name not in VIEW_SETTINGS}
    settings = {name: valid[name] for name in VIEW_SETTINGS if name in valid}
    workspace.library.update(entry, settings=kept | settings)
    idle = {"pixel_size": before.pixel_size}
    idle |= {} if entry.summary["profile"] else {"calibrants": before.calibrants}  # type: ignore[dict-item]
    if reading.but(**idle) != before and workspace.imports.source_path(entry):
        workspace.imports.start_again(entry, reading)
        visit.audit("import", section=section, name=entry.title)
    current = {name: settings.get(name, "") for name in VIEW_SETTINGS if name != "pixel_size"}
    return {"go": CLOSE | (current if visit.query.get("section") == section else {})}


def rename(visit: Visit, section: str, was: str, name: str) -> dict[str, Any]:
    """Rename a section."""
    library = visit.workspace.library
    library.update(replace(library.entry(section), name=was), name=clean_name(name))
    return {"go": CLOSE}


def delete_section(visit: Visit, section: str) -> dict[str, Any]:
    """Delete a section, and any upload that it came from."""
    workspace = visit.workspace
    entry = workspace.library.entry(section)
    workspace.library.delete(entry)
    workspace.imports.release(entry.source.get("upload", ""))
    visit.audit("delete", section=entry.id, name=entry.title)
    return {"go": whole({"page": "sections"})}
