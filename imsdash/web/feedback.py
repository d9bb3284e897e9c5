"""What a callback can do to the page besides filling its outputs."""

import secrets
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from dash import Output, set_props

from imsdash.services.jobs import explain
from imsdash.store.records import Conflict
from imsdash.web import ids
from imsdash.web.context import RequestContext

SHOW_WORKING = [(Output(ids.WORKING, "hidden"), False, True)]
"""The ``running`` argument of a callback that can take a while."""

_PROBLEM_ID = "problem"
_PROBLEM_MS, _NOTICE_MS = 12_000, 4000


def _send(**message: Any) -> None:
    set_props(ids.NAVIGATE, {"data": message | {"nonce": secrets.token_hex(4)}})


def navigate(context: RequestContext, changes: Mapping[str, Any]) -> None:
    """Change parts of the address, unless the user has moved on to another section."""
    _send(changes=dict(changes), section=context.query.get("section", ""))


def open_address(query: Mapping[str, Any]) -> None:
    """Replace the whole address."""
    _send(address=urlencode(query))


def open_section(start: Mapping[str, str]) -> None:
    """Explore a section as this tab last had it, or else from its starting address."""
    _send(open=urlencode(start))


def refresh() -> None:
    """Have the page look again at the library."""
    _send(changes={})


def take_back(context: RequestContext, problem: str) -> None:
    """Put a control back to where it was, and say why."""
    notify(problem, is_problem=True)
    _send(take_back=context.address["serial"])


def notify(message: str, *, is_problem: bool = False) -> None:
    """Show a message for a while. A problem takes the place of the one before."""
    notification = {
        "id": _PROBLEM_ID if is_problem else secrets.token_hex(4),
        "message": message,
        "color": "red" if is_problem else "blue",
        "autoClose": _PROBLEM_MS if is_problem else _NOTICE_MS,
        "withBorder": True,
        "closeButtonProps": {"aria-label": "Close the message"},
    }
    steps = [notification | {"action": action} for action in ("update", "show")]
    set_props(ids.NOTIFICATIONS, {"sendNotifications": steps})


def hide_problem() -> None:
    """Take away a problem that has been dealt with."""
    set_props(ids.NOTIFICATIONS, {"hideNotifications": [_PROBLEM_ID]})


def show_error(error: Exception) -> None:
    """Tell the user why a callback failed."""
    notify(explain(error), is_problem=True)
    if isinstance(error, Conflict):  # so that they see what the colleague did
        refresh()
