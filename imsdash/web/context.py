"""One request from a browser: its address, and who is asking."""

from dataclasses import dataclass
from typing import Any, TypedDict
from urllib.parse import parse_qsl, urlencode

import xxhash
from dash.exceptions import PreventUpdate
from flask import g

from imsdash.core.lazy import cached_property
from imsdash.figures.address import open_dataset, open_view
from imsdash.figures.display import Display
from imsdash.figures.view import View
from imsdash.services.datasets import Dataset
from imsdash.services.editor import Editor
from imsdash.services.workspace import Workspace
from imsdash.store.records import Author


class Address(TypedDict):
    """What the browser keeps in its address stores."""

    query: str
    tab: str
    """A random name for the browser tab."""
    serial: int
    """It rises with every change, so that an older answer can be told from a newer one."""
    from_control: bool
    """Whether a control made the change, which can then be taken back if it is impossible."""


@dataclass(eq=False)
class RequestContext:
    """Opens the data only when they are needed, as some pages work without a section."""

    workspace: Workspace
    address: Address
    user: str

    @classmethod
    def of(cls, workspace: Workspace, address: Address | None) -> "RequestContext":
        """Return the context of a callback. Until the browser has an address, it does nothing."""
        if not address:
            raise PreventUpdate
        return cls(workspace, address, g.user)

    def but(self, **changes: str) -> "RequestContext":
        """Return the context of an address with some parts changed."""
        address = self.address.copy()
        address["query"] = urlencode(self.query | changes)
        return RequestContext(self.workspace, address, self.user)

    @cached_property
    def query(self) -> dict[str, str]:
        """The parts of the address."""
        return dict(parse_qsl(self.address["query"]))

    @cached_property
    def display(self) -> Display:
        """What the address asks to see."""
        return Display.parse(self.query)

    @cached_property
    def dataset(self) -> Dataset:
        """The records of the section or study."""
        return open_dataset(self.workspace, self.query)

    @cached_property
    def view(self) -> View:
        """The section, its analysis and its annotations."""
        return open_view(self.workspace, self.query, self.dataset)

    def editor(self, seen_revision: int | None = None) -> Editor:
        """Return the user's right to change the annotations that they had on their screen."""
        return Editor(self.dataset, Author(self.user, self.address["tab"]), seen_revision)

    def audit(self, action: str, **details: Any) -> None:
        """Log what the user did."""
        self.workspace.audit(self.user, action, **details)


def library_stamp(workspace: Workspace, shown_id: str) -> str:
    """Return a text that changes when a colleague changes anything that a page shows."""
    library = workspace.library
    sections, studies = library.sections.all(), library.datasets.studies()
    members = [study.members for study in studies if study.id == shown_id]
    revision = library.annotations.revision([shown_id, *(members[0] if members else ())])
    state = (sections, studies, library.saved.all(), library.models.all(), revision)
    return xxhash.xxh3_64_hexdigest(repr(state).encode(errors="replace"))
