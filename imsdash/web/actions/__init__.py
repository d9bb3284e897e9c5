"""Everything that stores something. An action returns what the browser should do next.

That is any of ``go`` (changes to the address), ``say`` (a message) and ``made`` (a new revision
of the annotations, which Undo can take back).
"""

import inspect
from collections.abc import Callable
from typing import Any

from imsdash.core.errors import ImsdashError
from imsdash.web.actions import clusters, keep, regions, sections, stain
from imsdash.web.visit import Visit

ACTIONS: dict[str, Callable[..., dict[str, Any]]] = {
    name.replace("_", "-"): function
    for module in (clusters, keep, regions, sections, stain)
    for name, function in vars(module).items()
    if inspect.isfunction(function) and function.__module__ == module.__name__ and name[0] != "_"
}


def run(visit: Visit, ask: dict[str, Any]) -> dict[str, Any]:
    """Run the action that the browser names. All its values arrive as text."""
    try:
        action = ACTIONS[ask["action"]]
        values = {name: str(value) for name, value in ask["values"].items()}
        inspect.signature(action).bind(visit, **values)
    except (LookupError, TypeError, AttributeError):
        raise ImsdashError("This page is out of date. Reload it.") from None
    return action(visit, **values)
