"""The Sections page: imports, the library and its models."""

from typing import Any

from dash import html

from imsdash.core.errors import counted
from imsdash.figures.findings import findings
from imsdash.services.imports import Pending
from imsdash.store.library import Entry
from imsdash.web.visit import Visit, resuming, whole
from imsdash.web.widgets import action, attributes, chooser, command, download, link, note, row

_FORMATS = (
    "imzML with its ibd · Bruker peak lists · Analyze 7.5 · SCiLS Lab CSV with its spots file · "
    "AnnData · tables as CSV, TSV or xlsx"
)


def is_changing(visit: Visit) -> bool:
    """Tell whether an import is under way, so that the page should look again."""
    return any(not each.problem for each in visit.workspace.imports.pending())


def page(visit: Visit) -> list[Any]:
    """Return the page."""
    workspace = visit.workspace
    pending, entries = workspace.imports.pending(), workspace.library.entries()
    chosen = [entry.id for entry in entries if entry.id in visit.display.chosen.split(".")]
    buttons = row(
        chooser("Choose files…", "import-upload", kind="button primary"),
        command("Choose a folder…", "choose", data_upload="import-upload", data_folder="yes"),
        workspace.imports.import_dir and link("From the server…", {"dialog": "offered"}),
        not any(entry.source.get("demo") for entry in entries)
        and action("Add the synthetic demo", "add-demo"),
    )
    return [
        html.Div(
            [html.H2("Drop files or a folder here"), note(_FORMATS), buttons], className="drop"
        ),
        html.Div(
            [
                *map(_pending, pending),
                *(_review(each) for each in entries if each.source.get("review")),
            ],
            className="imports",
        ),
        row(
            html.H2(f"Library: {counted(len(entries), 'section')}"),
            *_together(chosen),
            kind="heading",
        ),
        html.Div([_card(entry, chosen) for entry in entries], className="cards"),
        *_models(visit),
    ]


def _pending(each: Pending) -> html.Div:
    if each.problem:
        buttons = (
            action("Try again", "retry-import", id=each.id),
            action("Dismiss", "dismiss-import", id=each.id),
        )
        text = (
            each.problem if each.problem.startswith(each.name) else f"{each.name}: {each.problem}"
        )
        return row(html.P(text, role="alert"), *buttons, kind="card failed")
    share = None if each.share is None else f"{each.share:.2f}"
    bar = html.Progress(max="1", **attributes(value=share, aria_label=each.name))
    cancel = action("Cancel", "dismiss-import", id=each.id)
    return row(html.B(each.name), html.Span(each.step), bar, cancel, kind="card")


def _review(entry: Entry) -> html.Div:
    buttons = row(
        action("Looks right: open it", "accept-import", "button primary", section=entry.id),
        link("Correct…", {"dialog": "section", "item": entry.id}),
    )
    found = html.Ul([html.Li(each) for each in findings(entry.summary)])
    return html.Div([html.H3(f"{entry.title} is imported"), found, buttons], className="card")


def _together(chosen: list[str]) -> list[Any]:
    if not chosen:
        return [note("Choose sections to cluster them together or to train a model.")]
    study = whole({"section": ".".join(chosen), "tab": "sections"})
    return [
        len(chosen) > 1 and link(f"Cluster these {len(chosen)} together", study, "button primary"),
        link("Train a model from their regions…", {"dialog": "train"}),
    ]


def _card(entry: Entry, chosen: list[str]) -> html.Div:
    picked = entry.id in chosen
    toggled = [each for each in chosen if each != entry.id] if picked else [*chosen, entry.id]
    image = html.Img(src=f"thumbnail/{entry.id}.png?{entry.digest}", alt="")
    about = (
        f"{counted(entry.summary['pixels'], 'pixel')} · {entry.summary['format']} · "
        f"{entry.added[:10]}"
    )
    buttons = row(
        link("✓ Chosen" if picked else "Choose", {"chosen": ".".join(toggled)}, pressed=picked),
        link("Rename", {"dialog": "rename", "item": entry.id}, "text"),
        link("Details", {"dialog": "section", "item": entry.id}, "text"),
        link("Delete", {"dialog": "delete", "item": entry.id}, "text"),
    )
    opener = link([image, html.B(entry.title)], resuming(entry), "thumbnail", f"Open {entry.title}")
    return html.Div([opener, note(about), buttons], className="card")


def _models(visit: Visit) -> list[Any]:
    rows = [
        row(
            html.B(name),
            link("Apply to a section…", {"dialog": "apply", "item": key}, "button push"),
            download("Download", f"model/{key}", "text"),
            link("Delete", {"dialog": "delete-model", "item": key}, "text"),
            kind="card",
        )
        for key, name in visit.workspace.library.models().items()
    ]
    hint = note(
        "A model carries clusters to a new section. Make one under Save, or train one from regions."
    )
    heading = row(
        html.H2("Models"),
        hint,
        chooser("Add a model file…", "add-model", ".imsmodel"),
        kind="heading",
    )
    return [heading, html.Div(rows, className="imports")]
