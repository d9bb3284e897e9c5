"""One request from a browser: its address, and who is asking."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from imsdash.core.lazy import cached_property
from imsdash.figures.display import Display
from imsdash.figures.view import View, open_view
from imsdash.services.annotations import Annotations
from imsdash.services.workspace import Workspace
from imsdash.store.library import Entry

CLOSE = {"dialog": "", "item": ""}


def parsed(address: Any) -> dict[str, str]:
    """Split a query string."""
    return dict(parse_qsl(str(address)))


def starting(entry: Entry) -> dict[str, str]:
    """Return the address with which a section opens."""
    settings = {name: text for name, text in entry.settings.items() if name != "pixel_size"}
    return {"section": entry.id} | settings


def resuming(entry: Entry) -> dict[str, Any]:
    """Return the link that opens a section as this tab last had it, or else as it starts."""
    return whole(starting(entry)) | {"resume": True}


def whole(query: Mapping[str, Any]) -> dict[str, Any]:
    """Return a link that replaces the address, rather than changing parts of it."""
    return {"whole": True, **query}


@dataclass(eq=False)
class Visit:
    """Opens the view only when it is needed, as some pages work without a section."""

    workspace: Workspace
    query: dict[str, str]
    user: str
    previous: dict[str, str] | None = None
    seen: int | None = None
    """The revision of the annotations that is on the user's screen."""

    @cached_property
    def display(self) -> Display:
        """What the address asks to see."""
        return Display.parse(self.query)

    @cached_property
    def view(self) -> View:
        """The section, its analysis and its annotations."""
        return open_view(self.workspace, self.query, self.previous)

    @cached_property
    def notes(self) -> Annotations:
        """The annotations as the user saw them, which a change must start from."""
        return self.view.notes.at(self.seen or self.display.revision)

    def audit(self, action: str, **details: Any) -> None:
        """Log what the user did."""
        self.workspace.audit(self.user, action, **details)
