"""The dialogs that save and export."""

from typing import Any

from dash import html

from imsdash.export import downloads
from imsdash.figures import catalogue
from imsdash.web.visit import Visit, parsed, whole
from imsdash.web.widgets import action, command, download, field, form, link, note, row, submit


def save(visit: Visit) -> list[Any]:
    """Save the view or a model of it, and list what is saved."""
    view = visit.view
    saved = [
        row(
            link(each.name, whole(parsed(each.address)), "text"),
            note(each.saved[:10]),
            command("Copy link", "copy", "text push", data_address=each.address),
            action("Delete", "forget", "text", saved=each.name),
        )
        for each in view.notes.analyses()
    ]
    model = [
        html.H3("Save as a model"),
        note("A model gives a new section these clusters, with their names and the cancer mark."),
        form("save-model", row(field("name", "Name of the model"), submit("Save model"))),
    ]
    return [
        html.H2("Save this analysis"),
        note("It keeps the settings, names, regions and alignment as they are now."),
        form("save", row(field("name", "Name", view.recipe.describe()), submit("Save"))),
        html.Div(saved, className="list"),
        *([] if view.display.model else model),
    ]


def export(visit: Visit) -> list[Any]:
    """Offer one figure in each format or, with none named, the main maps and the whole files."""
    name = visit.display.figure if visit.display.figure in catalogue.FIGURES else "maps"
    formats = [
        download(kind.upper(), f"export/{name}.{kind}") for kind in ("png", "svg", "pdf", "csv")
    ]
    if visit.display.figure:
        return [html.H2("Export this figure"), note("CSV holds its numbers."), row(*formats)]
    files = [
        row(download(what, f"export/{what}"), note(text), kind="choice")
        for what, (text, _, _) in downloads.WHOLE.items()
    ]
    hint = note("Every other figure has its own ⤓ button.")
    return [
        html.H2("Export"),
        html.H3("The three maps"),
        row(*formats),
        hint,
        html.H3("The whole analysis"),
        *files,
    ]
