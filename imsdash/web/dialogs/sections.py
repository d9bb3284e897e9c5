"""The dialogs of the Sections page."""

from typing import Any
from urllib.parse import urlencode

from dash import html

from imsdash.core.options import Option
from imsdash.core.reading import Reading
from imsdash.core.recipe import Recipe
from imsdash.figures.findings import findings
from imsdash.figures.preview import preview
from imsdash.store.library import Entry
from imsdash.web import draw
from imsdash.web.visit import CLOSE, Visit, parsed, whole
from imsdash.web.widgets import action, field, form, link, note, row, submit

VIEW_SETTINGS = ("pixel_size", "calibrants", "bin_width", "bin_ppm")
"""Corrections that need no new reading of the file."""
_PICKING = ("smoother", "baseline", "snr", "align")


def entry_and_draft(visit: Visit) -> tuple[Entry, dict[str, str]]:
    """Return the section of a dialog, and its settings with any that are being previewed."""
    section, _, draft = visit.display.item.partition("?")
    entry = visit.workspace.library.entry(section)
    return entry, entry.source["reading"] | entry.settings | parsed(draft)


def details(visit: Visit) -> list[Any]:
    """Say what was found, and let the user correct it."""
    entry, draft = entry_and_draft(visit)
    reading, path = Reading.parse(draft), visit.workspace.imports.source_path(entry)
    names, charts = list(VIEW_SETTINGS), []
    if path:
        charts = (
            preview(path, reading)
            if entry.summary["profile"] or reading.signal == "profile"
            else []
        )
        names += ["signal", *(_PICKING if charts else ["missing"] * bool(entry.summary["missing"]))]
    specs, values = Recipe.options() | Reading.options(), reading.texts(everything=True) | draft
    fields = html.Div(
        [field(name, specs[name], values.get(name, "")) for name in names], className="fields"
    )
    previewer = html.Button(
        "Preview", type="submit", name="preview", value="yes", className="button"
    )
    size = entry.settings.get("pixel_size")
    summary = entry.summary | ({"pixel_size_um": [float(size)] * 2} if size else {})
    drawn = [draw.chart(each, f"preview-{at}") for at, each in enumerate(charts)]
    return [
        html.H2(entry.title),
        html.Ul([html.Li(each) for each in findings(summary)]),
        html.Div(drawn, className="parts preview", style={"--across": 2}) if drawn else None,
        form(
            "correct",
            fields,
            row(submit("Apply"), previewer if charts else None),
            section=entry.id,
            was=urlencode(entry.settings),
        ),
    ]


def rename(visit: Visit) -> list[Any]:
    """Ask for a section's new name."""
    entry = entry_and_draft(visit)[0]
    fields = row(field("name", "Name", entry.name), submit("Rename"))
    return [html.H2("Rename the section"), form("rename", fields, section=entry.id, was=entry.name)]


def _confirm(title: str, text: str, name: str, **which: Any) -> list[Any]:
    buttons = row(link("Keep it", CLOSE), action("Delete for good", name, "button danger", **which))
    return [html.H2(f"Delete {title}?"), note(text, ""), buttons]


def delete(visit: Visit) -> list[Any]:
    """Ask before a section is deleted."""
    entry = entry_and_draft(visit)[0]
    text = (
        "Its regions, stain and saved analyses go too, for everyone. Your own files are not "
        "touched."
    )
    return _confirm(entry.title, text, "delete-section", section=entry.id)


def delete_model(visit: Visit) -> list[Any]:
    """Ask before a model is deleted."""
    key = visit.display.item
    title = visit.workspace.library.models().get(key, "this model")
    return _confirm(
        title, "Saved analyses that use it will no longer open.", "delete-model", model=key
    )


def offered(visit: Visit) -> list[Any]:
    """List the sections in the administrator's folder."""
    names = visit.workspace.imports.offered()
    rows = [action(name, "import-offered", "text", path=name) for name in names]
    return [
        html.H2("Open from the server"),
        html.Div(rows or note("The folder holds no sections."), className="list"),
    ]


def train(visit: Visit) -> list[Any]:
    """Ask for the name of a model, and which of its classes is cancer."""
    workspace = visit.workspace
    names = {
        item["name"]: item["name"]
        for entry in workspace.entries(visit.display.chosen)
        for item in workspace.annotations(
            [entry], workspace.library.open(entry)
        ).region_items.values()
    }
    if len(names) < 2:
        text = (
            "Training needs regions with at least two different names. Open a section and draw "
            "them under Regions, or keep clusters as regions."
        )
        return [html.H2("Train a model"), note(text, "")]
    cancer = Option("Which is cancer?", "", {"": "None of them"} | names)
    return [
        html.H2("Train a model"),
        note(
            f"Its classes will be: {', '.join(names)}. It uses the settings now chosen on Explore.",
            "",
        ),
        form(
            "train",
            field("name", "Name of the model"),
            field("cancer", cancer),
            row(submit("Train")),
        ),
    ]


def apply(visit: Visit) -> list[Any]:
    """List the sections that a model can be applied to."""
    library, key = visit.workspace.library, visit.display.item
    model = library.model(key)
    rows = [
        link(entry.title, whole({"section": entry.id, "model": key}), "text")
        for entry in library.entries()
    ]
    return [
        html.H2(library.models()[key]),
        note(f"Made from {', '.join(model.trained_on)}. Classes: {', '.join(model.names)}.", ""),
        *(note(each, "") for each in model.accuracy),
        html.H3("Apply it to"),
        html.Div(rows, className="list"),
    ]
