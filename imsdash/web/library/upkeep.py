"""Open, rename and delete what is chosen, and make a study of it."""

from typing import Any

from dash import Dash, Input, State

from imsdash.core.errors import counted
from imsdash.figures.address import starting_query
from imsdash.services import upkeep
from imsdash.services.workspace import Workspace
from imsdash.store.library import Library
from imsdash.store.records import NotFound
from imsdash.web import feedback, ids
from imsdash.web.components import dialog
from imsdash.web.components.buttons import note
from imsdash.web.context import Address, RequestContext
from imsdash.web.library import details
from imsdash.web.library.details import Chosen, names_on, titles_on

_RENAME, _DELETE, _DISCARD, _MAKE_STUDY = "rename", "delete", "discard-originals", "make-study"
_CHOSEN, _HERE = State(details.CHOSEN, "data"), State(ids.ADDRESS, "data")


def _titles(library: Library, chosen: Chosen) -> list[str]:
    names = titles_on(library, chosen["shelf"])
    if not all(record_id in names for record_id in chosen["ids"]):
        feedback.refresh()
        raise NotFound("Some of what you chose is no longer in the library.")
    return [names[record_id] for record_id in chosen["ids"]]


def _consequences(library: Library, chosen: Chosen) -> list[str]:
    if chosen["shelf"] == "models":
        return [*upkeep.model_losses(library, chosen["ids"]), "This is for everyone, and for good."]
    if chosen["shelf"] == "saved":
        return ["Its links will no longer open. The section, its names and its regions stay."]
    spared = (
        "Its sections stay." if chosen["shelf"] == "studies" else "Your own files are not touched."
    )
    return [*upkeep.losses(library, chosen["ids"]), spared]


def _delete(context: RequestContext, chosen: Chosen) -> None:
    workspace, shelf = context.workspace, chosen["shelf"]
    names = names_on(workspace.library, shelf)
    for record_id in filter(names.__contains__, chosen["ids"]):
        if shelf == "models":
            workspace.library.models.delete(record_id)
        elif shelf == "saved":
            upkeep.delete_saved_analysis(workspace.library, record_id)
        else:
            upkeep.delete_dataset(workspace, record_id)
        context.audit("delete", shelf=shelf, id=record_id, name=names[record_id])


def _leave_deleted(context: RequestContext, chosen: Chosen) -> None:
    """Take what was deleted out of the address."""
    try:
        context.workspace.open(context.query.get("section", ""))
    except NotFound:
        first = context.workspace.first_section()
        here = {"page": "sections", "shelf": chosen["shelf"]}
        feedback.open_address((starting_query(first) if first else {}) | here)
    else:
        gone = [name for name in ("model", "saved") if context.query.get(name) in chosen["ids"]]
        feedback.navigate(context, dict.fromkeys(gone, ""))


def register(app: Dash, workspace: Workspace) -> None:
    """Make the buttons of the details work."""
    library = workspace.library
    _register_deleting(app, workspace)

    @app.callback(Input(details.OPEN, "n_clicks"), _CHOSEN, prevent_initial_call=True)
    def open_dataset(_clicks: int, chosen: Chosen) -> None:
        dataset = workspace.open(chosen["ids"][0])
        if dataset.study is None:
            library.sections.accept(dataset.id)
        feedback.open_section(starting_query(dataset.study or dataset.members[0]))

    @app.callback(Input(details.ACCEPT_ALL, "n_clicks"), _CHOSEN, prevent_initial_call=True)
    def accept_all(_clicks: int, chosen: Chosen) -> None:
        for section in chosen["ids"]:
            library.sections.accept(section)
        feedback.refresh()

    @app.callback(Input(details.RENAME, "n_clicks"), _CHOSEN, prevent_initial_call=True)
    def ask_for_name(_clicks: int, chosen: Chosen) -> None:
        title = _titles(library, chosen)[0]
        name = names_on(library, chosen["shelf"])[chosen["ids"][0]]
        form = dialog.name_form(_RENAME, "Name", "Rename", name)
        dialog.open_dialog(f"Rename {title}", [form], {"chosen": chosen, "name": name})

    @app.callback(*dialog.name_submitted(_RENAME), dialog.TARGET, prevent_initial_call=True)
    def rename(_clicks: int, _submits: int, name: str, target: dict[str, Any]) -> None:
        record_id = target["chosen"]["ids"][0]
        if target["chosen"]["shelf"] == "models":
            library.models.rename(record_id, name)
        else:
            library.datasets.rename(record_id, name, target["name"])
        dialog.close_dialog()
        feedback.refresh()

    @app.callback(Input(details.MAKE_STUDY, "n_clicks"), _CHOSEN, prevent_initial_call=True)
    def ask_for_study(_clicks: int, chosen: Chosen) -> None:
        suggestion = f"Study of {counted(len(chosen['ids']), 'section')}"
        about = note(f"It clusters these together: {', '.join(_titles(library, chosen))}.")
        form = dialog.name_form(_MAKE_STUDY, "Name of the study", "Make and open", suggestion)
        dialog.open_dialog("Make a study", [about, form], chosen)

    @app.callback(
        *dialog.name_submitted(_MAKE_STUDY), dialog.TARGET, _HERE, prevent_initial_call=True
    )
    def make_study(
        _clicks: int, _submits: int, name: str, chosen: Chosen, address: Address
    ) -> None:
        user = RequestContext.of(workspace, address).user
        study = workspace.open(library.datasets.add_study(name, chosen["ids"], user)).study
        assert study is not None
        feedback.open_section(starting_query(study))


def _register_deleting(app: Dash, workspace: Workspace) -> None:
    library = workspace.library

    @app.callback(Input(details.DELETE, "n_clicks"), _CHOSEN, prevent_initial_call=True)
    def ask_to_delete(_clicks: int, chosen: Chosen) -> None:
        names = _titles(library, chosen)
        title = f"Delete {names[0] if len(names) == 1 else counted(len(names), 'item')}?"
        listed = [f"{', '.join(names)}."] if len(names) > 1 else []
        sentences = [*listed, *_consequences(library, chosen)]
        dialog.confirm(title, sentences, "Delete for good", _DELETE, chosen)

    @app.callback(Input(_DELETE, "n_clicks"), dialog.TARGET, _HERE, prevent_initial_call=True)
    def delete(_clicks: int, chosen: Chosen, address: Address) -> None:
        context = RequestContext.of(workspace, address)
        _delete(context, chosen)
        dialog.close_dialog()
        _leave_deleted(context, chosen)

    @app.callback(Input(details.DISCARD, "n_clicks"), _CHOSEN, prevent_initial_call=True)
    def ask_to_discard(_clicks: int, chosen: Chosen) -> None:
        title = f"Discard the uploaded files of {_titles(library, chosen)[0]}?"
        sentence = (
            "The section and all that you made stay. Its peak picking can then no longer be "
            "corrected, unless you upload the files again."
        )
        dialog.confirm(title, [sentence], "Discard for good", _DISCARD, chosen)

    @app.callback(Input(_DISCARD, "n_clicks"), dialog.TARGET, _HERE, prevent_initial_call=True)
    def discard(_clicks: int, chosen: Chosen, address: Address) -> None:
        upkeep.discard_originals(workspace, chosen["ids"][0])
        RequestContext.of(workspace, address).audit("delete", originals=chosen["ids"][0])
        dialog.close_dialog()
        feedback.refresh()
