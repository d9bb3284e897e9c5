"""Callbacks whose work may take long. They show progress and partial results, and can be stopped.

Dash's own background callbacks start a process for each call, which would lose the cached
matrices. These run on the workspace's threads instead.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import dash_mantine_components as dmc
import xxhash
from dash import MATCH, Dash, Input, Output, State, ctx, dcc, html, no_update
from dash.exceptions import PreventUpdate
from plotly.io.json import to_json_plotly

from imsdash.services.jobs import Job
from imsdash.services.workspace import Workspace
from imsdash.web import feedback, ids
from imsdash.web.components.buttons import button, link, row
from imsdash.web.context import Address, RequestContext

Props = Mapping[Output, Any]
"""New values for some of a callback's outputs."""
Work = Callable[..., Props | Iterator[Props]]

_WAIT_S = 0.25
_POLL_MS = 50


def progress_area(name: str) -> html.Div:
    """Return what must be on the page for the job callback of that name."""
    return html.Div(
        [
            html.Div(id=f"{name}-status", className="status"),
            dcc.Interval(id=f"{name}-poll", interval=_POLL_MS, max_intervals=0),
            dcc.Store(sent_id(name)),
        ],
        className="progress-area",
    )


def sent_id(name: str) -> str:
    """Return the id of a store with a hash of each output, so that no value is sent twice."""
    return f"{name}-sent"


def job_callback(
    app: Dash,
    workspace: Workspace,
    name: str,
    outputs: Sequence[Output],
    inputs: Sequence[Input] = (),
    *,
    is_main: bool = False,
    takes_back: bool = False,
) -> Callable[[Work], Work]:
    """Register a function of a request's context, and of ``inputs``, that fills ``outputs``.

    It returns their values, or yields ever fuller ones. The one callback that ``is_main`` starts
    before all others. If one that ``takes_back`` fails, the control that caused it is put back.
    """
    status, poll = Output(f"{name}-status", "children"), Output(f"{name}-poll", "max_intervals")

    def register(work: Work) -> Work:
        @app.callback(
            output=[Output(sent_id(name), "data"), status, poll, *outputs],
            inputs=[
                Input(ids.ADDRESS if is_main else ids.SETTLED, "data"),
                Input(f"{name}-poll", "n_intervals"),
                *inputs,
                State(sent_id(name), "data"),
            ],
        )
        def follow(address: Address | None, polls: int | None, *rest: Any) -> list[Any]:
            context, (*values, sent) = RequestContext.of(workspace, address), rest
            job_name = f"{name} {_hash(values)}"
            job = Job(partial(work, context, *values))
            job, is_finished = _wait_for(context, job_name, job)
            if job.problem and takes_back and context.address["from_control"]:
                feedback.take_back(context, job.problem)
                return [no_update] * (3 + len(outputs))
            props = dict(job.value or {})
            props[status] = _status(job, job_name, is_finished=is_finished, is_main=is_main)
            props[poll] = 0 if is_finished else (polls or 0) + 1
            hashes = dict(sent or {})
            changed = [_if_changed(output, props, hashes) for output in (status, poll, *outputs)]
            if is_main:
                hashes |= {"serial": context.address["serial"], "failed": bool(job.problem)}
            return [no_update if hashes == sent else hashes, *changed]

        return work

    return register


def _hash(value: Any) -> str:
    text = repr(value) if isinstance(value, int | float) else value
    text = text if isinstance(text, str) else to_json_plotly(text)
    return xxhash.xxh3_64_hexdigest(text.encode(errors="replace"))


def _if_changed(output: Output, props: Props, hashes: dict[str, Any]) -> Any:
    """Return an output's value, unless the browser has it. Drawing it again would cost time."""
    if output not in props:
        return no_update
    before, hashes[str(output)] = hashes.get(str(output)), _hash(props[output])
    return no_update if before == hashes[str(output)] else props[output]


def _channel(context: RequestContext) -> str:
    return f"{context.user} {context.address['tab']}"


def _wait_for(context: RequestContext, name: str, new_job: Job) -> tuple[Job, bool]:
    """Start the job or find it running, and give it a moment to finish."""
    jobs, serial = context.workspace.jobs, context.address["serial"]
    job = jobs.follow(_channel(context), serial, name, new_job)
    if job is None:  # the user has moved on
        raise PreventUpdate
    is_finished = job.finished.wait(_WAIT_S)
    if is_finished:
        if jobs.is_superseded(_channel(context), serial) and job.is_cancelled:
            raise PreventUpdate
        jobs.forget(_channel(context), serial, name)
    return job, is_finished


def _status(job: Job, job_name: str, *, is_finished: bool, is_main: bool) -> Any:
    if not is_finished:
        bar = dmc.Loader(size="xs")
        share = "" if job.share is None else f" ({job.share:.0%})"
        cancel = button("Cancel", {"type": "cancel", "job": job_name}, size="compact-xs")
        kind = "working" if job.value is None else "working partly"
        return row(bar, html.Span(job.step + share), cancel, kind=kind, role="status")
    if job.is_cancelled:
        return row(html.Span("Stopped."), link("Start again", {}, job_name), kind="problem")
    if not job.problem:
        return None
    ways_out = []
    if is_main:
        ways_out = [
            button("Go back", "go-back", variant="filled"),
            button("Start this section afresh", "start-afresh"),
            link("Choose a section", {"page": "sections"}, job_name),
        ]
    return row(html.Span(job.problem), *ways_out, kind="problem", role="alert")


def register(app: Dash, workspace: Workspace) -> None:
    """Make the Cancel buttons work."""

    @app.callback(
        Input({"type": "cancel", "job": MATCH}, "n_clicks"),
        State(ids.ADDRESS, "data"),
        prevent_initial_call=True,
    )
    def cancel(_clicks: int, address: Address) -> None:
        workspace.jobs.cancel(_channel(RequestContext.of(workspace, address)), ctx.triggered_id.job)
