"""The details of what is chosen in the Library, and the buttons that act on it."""

from collections.abc import Iterator
from typing import Any, TypedDict

from dash import Dash, Input, Output, dcc, html

from imsdash.core.errors import counted
from imsdash.figures.address import saved_query
from imsdash.figures.findings import findings, findings_in_data
from imsdash.services.upkeep import originals_of
from imsdash.services.workspace import Workspace
from imsdash.store.library import Library
from imsdash.store.records import SectionRecord
from imsdash.web.components.buttons import button, download, link, note, row
from imsdash.web.components.progress import Props, job_callback, progress_area
from imsdash.web.components.tables import Row
from imsdash.web.context import RequestContext
from imsdash.web.dialogs.save import saved_list
from imsdash.web.library.shelves import GRID

CHOSEN = "library-chosen"
OPEN, RENAME, DELETE = "library-open", "library-rename", "library-delete"
CORRECT, DISCARD, ACCEPT_ALL = "library-correct", "library-discard", "library-accept-all"
MAKE_STUDY, TRAIN, APPLY = "library-make-study", "library-train", "library-apply"

_BODY, _CHOSEN = Output("details-body", "children"), Output(CHOSEN, "data")
_HINTS = {
    "sections": "Choose a section, or tick several to make a study or to train a model.",
    "studies": "A study clusters several sections together. To make one, tick them under Sections.",
    "saved": "Save, at the top of the other pages, keeps a view as it is.",
    "models": "A model carries clusters to a new section. Make one under Save, or tick sections "
    "and train one from their regions.",
}


class Chosen(TypedDict):
    """What the details show, which is what their buttons act on."""

    shelf: str
    ids: list[str]


def layout() -> html.Section:
    """Return the card, still empty."""
    body = html.Div(id="details-body", className="stack")
    return html.Section(
        [body, dcc.Store(CHOSEN), progress_area("details")], className="card details"
    )


def names_on(library: Library, shelf: str) -> dict[str, str]:
    """Return the name of each record on a shelf, by its id."""
    records: dict[str, Any] = {
        "sections": library.sections.all,
        "studies": library.datasets.studies,
        "saved": library.saved.all,
        "models": library.models.all,
    }
    return {record.id: record.name for record in records[shelf]()}


def titles_on(library: Library, shelf: str) -> dict[str, str]:
    """Return the same names as the table shows them, where equal ones are told apart."""
    titles = library.dataset_titles()
    return {key: titles.get(key, name) for key, name in names_on(library, shelf).items()}


def _saved_analyses(library: Library, dataset_id: str) -> list[Any]:
    saved = library.saved.of(dataset_id)
    return [html.H3("Saved analyses"), saved_list(saved, "details")] if saved else []


def _section(library: Library, section: SectionRecord, found_in_data: list[str]) -> list[Any]:
    buttons = row(
        button("Looks right: open it" if section.needs_review else "Open", OPEN, variant="filled"),
        button("Correct…", CORRECT, "Pixel size, calibrants, bins and peak picking"),
        button("Rename…", RENAME),
        button("Delete…", DELETE),
    )
    title = library.dataset_titles().get(section.id)
    image = f"thumbnail/{section.id}.png?{section.digest}"
    children = [
        html.H2(f"Just imported: {title}" if section.needs_review else title),
        buttons,
        html.Img(src=image, alt="Its total ion count", className="picture"),
        html.Ul([html.Li(sentence) for sentence in (*findings(section), *found_in_data)]),
        *_saved_analyses(library, section.id),
    ]
    if originals := originals_of(library, section.id):
        megabytes = sum(map(library.originals.size, originals)) / 1e6
        kept = note(f"Its uploaded files are kept, and take {megabytes:,.1f} MB.")
        children.append(row(kept, button("Discard them…", DISCARD, variant="subtle")))
    return children


def _study(library: Library, study_id: str) -> list[Any]:
    titles = library.dataset_titles()
    members = [html.Li(section.title) for section in library.sections.of_study(study_id)]
    buttons = row(
        button("Open", OPEN, variant="filled"), button("Rename…", RENAME), button("Delete…", DELETE)
    )
    return [
        html.H2(titles[study_id]),
        buttons,
        html.Ul(members),
        *_saved_analyses(library, study_id),
    ]


def _saved(library: Library, saved_id: str) -> list[Any]:
    saved = library.saved.get(saved_id)
    opener = link("Open", saved_query(saved), "details", whole=True, variant="filled")
    about = f"Of {library.dataset_titles()[saved.dataset]}, as it was on {saved.made_at[:10]}."
    return [html.H2(saved.name), row(opener, button("Delete…", DELETE)), html.P(about)]


def _model(library: Library, model_id: str) -> list[Any]:
    model = library.models.load(model_id)
    buttons = row(
        button("Apply to a section…", APPLY, variant="filled"),
        download("Download", f"model/{model_id}"),
        button("Rename…", RENAME),
        button("Delete…", DELETE),
    )
    facts = [
        f"Made from {', '.join(model.trained_on)}.",
        f"Classes: {', '.join(model.names)}.",
        f"Settings: {model.recipe.describe()}.",
        *model.accuracy,
    ]
    return [html.H2(library.models.get(model_id).name), buttons, html.Ul(list(map(html.Li, facts)))]


def _several(library: Library, chosen: Chosen) -> list[Any]:
    buttons = [button("Delete…", DELETE)]
    if chosen["shelf"] == "sections":
        buttons[:0] = [
            button("Make a study…", MAKE_STUDY, "Clusters them together", variant="filled"),
            button("Train a model…", TRAIN, "Learns from their regions"),
        ]
        if any(library.sections.get(section).needs_review for section in chosen["ids"]):
            buttons.append(button("All look right", ACCEPT_ALL))
    names = titles_on(library, chosen["shelf"])
    listed = html.Ul([html.Li(names[record_id]) for record_id in chosen["ids"]])
    return [html.H2(f"{counted(len(chosen['ids']), 'item')} chosen"), row(*buttons), listed]


def _unasked(context: RequestContext) -> list[str]:
    """With nothing chosen, show the newest section that awaits a look, or else the open one."""
    sections = context.workspace.library.sections.all()
    new = [section.id for section in sections if section.needs_review]
    return new[-1:] or [context.query.get("section", "")]


def _fill(context: RequestContext, rows: list[Row] | None) -> Iterator[Props]:
    library, shelf = context.workspace.library, context.display.shelf
    names = names_on(library, shelf)
    wanted = [row["id"] for row in rows or ()] or _unasked(context)
    chosen = Chosen(shelf=shelf, ids=[record_id for record_id in names if record_id in wanted])
    hint = note(_HINTS[shelf])
    if len(chosen["ids"]) != 1:
        yield {_CHOSEN: chosen, _BODY: _several(library, chosen) if chosen["ids"] else hint}
    elif shelf == "sections":
        dataset = context.workspace.open(chosen["ids"][0])
        train = row(hint, button("Train a model…", TRAIN, variant="subtle"))
        yield {_CHOSEN: chosen, _BODY: [*_section(library, dataset.members[0], []), train]}
        complete = _section(library, dataset.members[0], findings_in_data(dataset))
        yield {_CHOSEN: chosen, _BODY: [*complete, train]}
    else:
        describe = {"studies": _study, "saved": _saved, "models": _model}[shelf]
        yield {_CHOSEN: chosen, _BODY: describe(library, chosen["ids"][0])}


def register(app: Dash, workspace: Workspace) -> None:
    """Keep the details in step with the choice and with the library."""
    job_callback(app, workspace, "details", [_BODY, _CHOSEN], [Input(GRID, "selectedRows")])(_fill)
