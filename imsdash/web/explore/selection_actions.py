"""What the buttons of the Selection tab do. Each acts on what the tab showed."""

from collections.abc import Callable
from dataclasses import dataclass

from dash import Dash, Input, State

from imsdash.core.errors import ImsdashError
from imsdash.figures.address import parse_recipe, references
from imsdash.figures.groups import Group, Kind, find_group
from imsdash.services import region_edits, tissue_edits
from imsdash.services.editor import Editor
from imsdash.services.workspace import Workspace
from imsdash.web import feedback
from imsdash.web.context import RequestContext
from imsdash.web.explore.selection import COLOUR, NAME, TARGET, Target, button_id, own_tissue


@dataclass(frozen=True)
class Selection:
    """The selected group, in the view in which the user saw it."""

    context: RequestContext
    group: Group
    revision: int

    @classmethod
    def of(cls, workspace: Workspace, target: Target) -> "Selection":
        """Find the group again."""
        context = RequestContext.of(workspace, target["address"])
        if (group := find_group(context.view, context.display.selected)) is None:
            feedback.refresh()
            raise ImsdashError("What you selected is no longer there.")
        return cls(context, group, target["revision"])

    @property
    def editor(self) -> Editor:
        """The user's right to change it."""
        return self.context.editor(self.revision)

    def reference(self) -> str:
        """Return how an address refers to its pixels. A region's follow its edits."""
        if self.group.kind == Kind.REGION:
            return self.group.key
        return self.context.dataset.store_pixels(self.group.pixels)

    def show_own_annotations(self, **changes: str) -> None:
        """Show the change, which a model's own names would hide."""
        if self.context.display.model:
            changes["names_from"] = "section"
        feedback.navigate(self.context, changes)


def mark(selection: Selection) -> None:
    """Mark it as cancer."""
    group = selection.group
    if group.kind == Kind.REGION:
        tissue_edits.mark_regions(selection.editor, [group.id])
    else:
        tissue_edits.mark_pixels(selection.editor, group.pixels, group.name)
    selection.show_own_annotations(distances_to="")


def unmark(selection: Selection) -> None:
    """Take it out of the cancer mark."""
    if selection.group.kind == Kind.REGION:
        tissue_edits.unmark_region(selection.editor, selection.group.id)
    else:
        tissue_edits.clear_mark(selection.editor)
    feedback.refresh()


def show_distances(selection: Selection) -> None:
    """Measure the two distance maps to it."""
    changes = {"distances_to": selection.reference(), "middle": "", "right": ""}
    feedback.navigate(selection.context, changes)


def show_markers(selection: Selection) -> None:
    """Open the Ions page on it."""
    changes = {"page": "markers", "group": selection.group.key, "versus": "", "mz": ""}
    feedback.navigate(selection.context, changes)


def _confine(selection: Selection, setting: str) -> None:
    context = selection.context
    given = dict.fromkeys([*references(context.query, setting), selection.reference()])
    changes = {setting: ",".join(given)}
    parse_recipe(context.query | changes, context.dataset)  # refuses one split too many
    feedback.navigate(context, changes | {"tab": "clusters", "selected": ""})


def leave_out(selection: Selection) -> None:
    """Cluster the rest."""
    _confine(selection, "leave_out")
    feedback.notify(f"The rest is divided into {selection.context.view.recipe.k} clusters afresh.")


def cluster_within(selection: Selection) -> None:
    """Cluster it alone."""
    _confine(selection, "within")


def split(selection: Selection) -> None:
    """Divide it in two."""
    _confine(selection, "split")


def keep_as_region(selection: Selection) -> None:
    """Make a region of its pixels."""
    region_edits.add_region(selection.editor, selection.group.pixels, selection.group.name)
    feedback.navigate(selection.context, {"tab": "regions"})


def start_adding(selection: Selection) -> None:
    """Let the next outline add to the region."""
    feedback.navigate(selection.context, {"draw": "add"})


def start_cutting(selection: Selection) -> None:
    """Let the next outline cut from the region."""
    feedback.navigate(selection.context, {"draw": "cut"})


def delete(selection: Selection) -> None:
    """Delete a region, or forget a tissue's name."""
    group = selection.group
    if group.kind == Kind.REGION:
        region_edits.delete_region(selection.editor, group.id)
    else:
        tissue_edits.change_tissue(selection.editor, group.id, "", "")
    tab = "regions" if group.kind == Kind.REGION else "clusters"
    feedback.navigate(selection.context, {"tab": tab, "selected": "", "draw": ""})
    feedback.notify(f"Deleted {group.name}. Undo brings it back.")


def describe(selection: Selection, name: str | None = None, colour: str | None = None) -> None:
    """Give it a name or a colour, and leave the other as it is."""
    group, editor = selection.group, selection.editor
    tissue = own_tissue(selection.context.view, group)
    if group.kind == Kind.REGION:
        region_edits.rename_region(editor, group.id, name or "")
    elif tissue:
        name = tissue.name if name is None else name
        tissue_edits.change_tissue(editor, tissue.id, name, colour or tissue.colour)
    else:
        tissue_edits.name_pixels(editor, group.pixels, name or "", colour or "")
    selection.show_own_annotations()


_ACTIONS: dict[str, Callable[[Selection], None]] = {
    "mark": mark,
    "unmark": unmark,
    "distances": show_distances,
    "markers": show_markers,
    "leave-out": leave_out,
    "within": cluster_within,
    "split": split,
    "keep": keep_as_region,
    "add": start_adding,
    "cut": start_cutting,
    "delete": delete,
}


def register(app: Dash, workspace: Workspace) -> None:
    """Make the buttons, the name and the colours work."""
    shown = State(TARGET, "data")

    def register_button(name: str, action: Callable[[Selection], None]) -> None:
        @app.callback(Input(button_id(name), "n_clicks"), shown, prevent_initial_call=True)
        def act(_clicks: int, target: Target) -> None:
            action(Selection.of(workspace, target))

    for name, action in _ACTIONS.items():
        register_button(name, action)

    @app.callback(
        Input(NAME, "n_submit"),
        Input(NAME, "n_blur"),
        State(NAME, "value"),
        shown,
        prevent_initial_call=True,
    )
    def rename(_submits: int, _blurs: int, name: str, target: Target) -> None:
        if name.strip() != target["name"]:
            describe(Selection.of(workspace, target), name=name)

    @app.callback(Input(COLOUR, "value"), shown, prevent_initial_call=True)
    def recolour(colour: str, target: Target) -> None:
        if colour != target["colour"]:
            describe(Selection.of(workspace, target), colour=colour)
