"""Ions: the peaks that set a tissue apart, and the image of any m/z."""

from dash import Dash, Output, html

from imsdash.figures import markers
from imsdash.figures.groups import Group, cluster_keys, group_choices
from imsdash.figures.view import View
from imsdash.services.workspace import Workspace
from imsdash.web.components import controls, figures
from imsdash.web.components.buttons import row
from imsdash.web.components.controls import control_id, labelled
from imsdash.web.components.progress import Props, job_callback, progress_area
from imsdash.web.context import RequestContext

FIGURES = ("markers", "ion-image", "spectra", "marker-heatmap")
_THE_REST = "rest"
_GROUPS, _OTHERS = Output(control_id("group"), "data"), Output(control_id("versus"), "data")
_IN_FORCE = controls.in_force_output("ions")


def layout() -> html.Div:
    """Return the page."""
    toolbar = row(
        labelled(controls.select("group", searchable=True)),
        labelled(controls.select("versus", searchable=True)),
        labelled(controls.segments("rank")),
        labelled(controls.text_box("mz")),
        labelled(controls.text_box("tolerance")),
        labelled(controls.segments("unit")),
        controls.in_force_store("ions"),
        progress_area("ions"),
        kind="card toolbar",
    )
    return html.Div([toolbar, *map(figures.figure_card, FIGURES)], className="page ions")


def _listed_key(view: View, group: Group) -> str:
    """Any pixel of a cluster stands for it, but the list has one entry for each."""
    return cluster_keys(view)[group.cluster.number] if group.cluster else group.key


def _list_groups(context: RequestContext) -> Props:
    view = context.view
    ours, theirs = markers.chosen(view)
    group = _listed_key(view, ours)
    versus = _listed_key(view, theirs) if theirs else _THE_REST
    choices = group_choices(view)
    choices.setdefault(group, ours.name)
    if theirs:
        choices.setdefault(versus, theirs.name)
    others = {_THE_REST: "The rest"} | {key: name for key, name in choices.items() if key != group}
    return {
        _GROUPS: controls.choices_data(choices),
        _OTHERS: controls.choices_data(others),
        _IN_FORCE: controls.in_force(context, {"group": group, "versus": versus}),
    }


def register(app: Dash, workspace: Workspace) -> None:
    """Register the page's callbacks."""
    job_callback(app, workspace, "ions", [_GROUPS, _OTHERS, _IN_FORCE], takes_back=True)(
        _list_groups
    )
    for name in FIGURES:
        figures.register_card(app, workspace, name)
