"""The dialogs, by the name that an address gives them. ``item`` says what one is about."""

from collections.abc import Callable
from typing import Any

from imsdash.core.errors import ImsdashError
from imsdash.web.dialogs import explore, keep, sections, stain
from imsdash.web.visit import Visit

_DIALOGS: dict[str, Callable[[Visit], list[Any]]] = {
    "pair": explore.pair,
    "cluster": explore.cluster,
    "region": explore.region,
    "stain": stain.stain,
    "save": keep.save,
    "export": keep.export,
    "section": sections.details,
    "rename": sections.rename,
    "delete": sections.delete,
    "offered": sections.offered,
    "train": sections.train,
    "apply": sections.apply,
    "delete-model": sections.delete_model,
}


def dialog(visit: Visit) -> list[Any]:
    """Return the content of the open dialog."""
    if visit.display.dialog not in _DIALOGS:
        raise ImsdashError("There is no such dialog.")
    return _DIALOGS[visit.display.dialog](visit)
