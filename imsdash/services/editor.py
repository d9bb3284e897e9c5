"""One person's right to change one dataset's annotations."""

from dataclasses import dataclass

from imsdash.core.errors import ImsdashError
from imsdash.services.datasets import Dataset
from imsdash.store.annotations import Change, Edits
from imsdash.store.records import Author, UndoStack


@dataclass(frozen=True)
class Editor:
    """Names the target, the author, and the revision that was on their screen."""

    dataset: Dataset
    author: Author
    seen_revision: int | None = None
    """None where the change does not depend on anything that they saw."""

    def __post_init__(self) -> None:
        if self.dataset.saved:
            raise ImsdashError("A saved analysis never changes. Go back to the present to edit.")

    def commit(
        self, description: str, edits: Edits, stack: UndoStack = UndoStack.ANNOTATIONS
    ) -> None:
        """Store edits as one step that Undo can take back."""
        dataset = self.dataset
        seen = dataset.revision if self.seen_revision is None else self.seen_revision
        change = Change(description, self.author, stack)
        dataset.library.annotations.commit(dataset.id, change, edits, seen)

    def undo(self, stack: UndoStack) -> str:
        """Take back the author's last change, and say what it was."""
        return self.dataset.library.annotations.undo(self.dataset.id, stack, self.author)

    def redo(self, stack: UndoStack) -> str:
        """Make the last undone change again, and say what it was."""
        return self.dataset.library.annotations.redo(self.dataset.id, stack, self.author)
