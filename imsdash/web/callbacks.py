"""The callbacks. The browser asks a panel's store, and keeps asking until the job is done."""

from functools import partial
from typing import Any

from dash import MATCH, Dash, Input, Output, ctx, no_update
from dash.exceptions import PreventUpdate
from flask import g

from imsdash.services.jobs import Job
from imsdash.services.workspace import Workspace
from imsdash.web import actions, panels
from imsdash.web.controls import KIND_OF
from imsdash.web.layout import part_id
from imsdash.web.visit import Visit, parsed

_WAIT_S = 0.3  # before a request returns with progress alone
_TELL = "(...values) => {{ document.dispatchEvent(new CustomEvent('{}', {{detail: {}}})); }}"


def register(app: Dash, workspace: Workspace) -> None:
    """Connect the controls and panels to assets/main.mjs and to the server."""
    inputs = [Input(f"set-{name}", "value") for name in KIND_OF]
    changed = _TELL.format("control", "dash_clientside.callback_context.triggered")
    app.clientside_callback(changed, *inputs, prevent_initial_call=True)
    answers = Input(part_id("answer", MATCH), "data")  # type: ignore[arg-type]
    app.clientside_callback(_TELL.format("answer", "values[0]"), answers, prevent_initial_call=True)

    @app.callback(
        Output(part_id("content", MATCH), "children"),  # type: ignore[arg-type]
        Output(part_id("answer", MATCH), "data"),  # type: ignore[arg-type]
        Input(part_id("ask", MATCH), "data"),  # type: ignore[arg-type]
        prevent_initial_call=True,
    )
    def answer(ask: Any) -> tuple[Any, dict[str, Any]]:
        try:
            name, ticket = str(ctx.inputs_list[0]["id"]["panel"]), int(ask["ticket"])
            channel, seen = f"{g.user} {str(ask['tab'])[:40]}", int(ask.get("seen") or 0)
        except (LookupError, TypeError, ValueError, OverflowError):
            raise PreventUpdate from None
        previous = parsed(ask["previous"]) if ask.get("previous") else None
        visit = Visit(workspace, parsed(ask.get("address", "")), g.user, previous, min(seen, 2**53))
        return _follow(name, channel, ticket, visit, ask)


def _follow(
    name: str, channel: str, ticket: int, visit: Visit, ask: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    jobs, acting = visit.workspace.jobs, name == "action"
    if acting:  # on a channel of its own, so that moving on does not cancel it
        channel, work = f"{channel} {ticket}", partial(actions.run, visit, ask)
    else:
        work = partial(panels.stages, name, visit)  # type: ignore[assignment]
    if (job := jobs.follow(channel, ticket, name, Job(work, patient=acting))) is None:
        raise PreventUpdate
    if ask.get("cancel"):
        job.cancel()
    done = job.finished.wait(_WAIT_S)
    reply = {"panel": name, "ticket": ticket, "done": done, "step": job.step, "share": job.share}
    reply["problem"] = job.problem if done else ""
    if acting:
        return no_update, reply | (job.value or {})
    shown = job.value or panels.Shown()
    reply |= shown.state
    if done:
        jobs.forget(channel, ticket, name)
        shown = panels.problem(name, job.problem, visit) if job.problem else shown
    if shown.children is None:
        return no_update, reply
    unchanged = shown.digest == ask.get("have")
    return no_update if unchanged else shown.plain(), reply | {"have": shown.digest}
