"""The callbacks. The browser writes to a store, and keeps asking until the jobs are done."""

import time
from functools import partial
from typing import Any

from dash import Dash, Input, Output
from dash.exceptions import PreventUpdate
from flask import g

from imsdash.services.jobs import Job
from imsdash.services.workspace import Workspace
from imsdash.web import actions, panels
from imsdash.web.controls import KIND_OF
from imsdash.web.visit import Visit, parsed

_WAIT_S = 0.25  # before a request returns with progress alone
_TELL_CONTROL = """() => {
    const detail = dash_clientside.callback_context.triggered;
    document.dispatchEvent(new CustomEvent("control", {detail}));
}"""
_TELL_ANSWERS = """var renderer = new DashRenderer({
    request_post: (_, detail) => document.dispatchEvent(new CustomEvent("answers", {detail})),
});"""


def register(app: Dash, workspace: Workspace) -> None:
    """Connect the controls and the server to the scripts in assets/."""
    inputs = [Input(f"set-{name}", "value") for name in KIND_OF]
    app.clientside_callback(_TELL_CONTROL, *inputs, prevent_initial_call=True)
    app.renderer = _TELL_ANSWERS

    @app.callback(
        Output("answer-view", "data"), Input("ask-view", "data"), prevent_initial_call=True
    )
    def show(ask: Any) -> dict[str, Any]:
        question = _Question(workspace, ask)
        asked = {name: question.visit() for name in panels.NAMES if name in question.panels}
        jobs = question.follow(
            {name: Job(partial(panels.stages, name, asked[name])) for name in asked}
        )
        answers = {}
        for name, job in jobs.items():
            answer = _status(job)
            shown = job.value or panels.Shown()
            answers[name] = answer = answer | shown.state
            if answer["done"]:
                workspace.jobs.forget(question.channel, question.ticket, name)
                shown = panels.problem(name, job.problem, asked[name]) if job.problem else shown
            if shown.children is not None:
                answer["have"] = shown.digest
                answer["html"] = None if shown.digest == question.panels[name] else shown.html
        return {"ticket": question.ticket, "panels": answers}

    @app.callback(
        Output("answer-action", "data"), Input("ask-action", "data"), prevent_initial_call=True
    )
    def act(ask: Any) -> dict[str, Any]:
        question = _Question(workspace, ask)
        question.channel += f" {question.ticket}"  # its own, so that moving on does not cancel it
        work = partial(actions.run, question.visit(), ask)
        job = question.follow({"action": Job(work, patient=True)})["action"]
        return {"ticket": question.ticket, "panels": {"action": _status(job) | (job.value or {})}}


class _Question:
    """What assets/asking.mjs sends, checked like any input."""

    def __init__(self, workspace: Workspace, ask: Any) -> None:
        try:
            self.ticket, self.panels = int(ask["ticket"]), dict(ask["panels"])
            self.channel = f"{g.user} {str(ask['tab'])[:40]}"
            self._seen = min(abs(int(ask.get("seen") or 0)), 2**53)
        except (LookupError, TypeError, ValueError, OverflowError):
            raise PreventUpdate from None
        self._workspace, self._ask = workspace, ask

    def visit(self) -> Visit:
        query, previous = (parsed(self._ask.get(name) or "") for name in ("address", "previous"))
        return Visit(self._workspace, query, g.user, previous or None, self._seen)

    def follow(self, new: dict[str, Job]) -> dict[str, Job]:
        """Start jobs or find them running, and wait a moment for them."""
        jobs, deadline = {}, time.monotonic() + _WAIT_S
        for name, each in new.items():
            if (job := self._workspace.jobs.follow(self.channel, self.ticket, name, each)) is None:
                raise PreventUpdate
            if self._ask.get("cancel") == name:
                job.cancel()
            jobs[name] = job
        for job in jobs.values():
            job.finished.wait(max(deadline - time.monotonic(), 0))
        return jobs


def _status(job: Job) -> dict[str, Any]:
    done = job.finished.is_set()
    return {"done": done, "step": job.step, "share": job.share, "problem": job.problem * done}
