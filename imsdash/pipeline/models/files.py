"""Save and load model files, with errors that name the file."""

from os import PathLike
from pathlib import Path

from imsdash.core.model import Model
from imsdash.io import model_file
from imsdash.io.files import atomic, naming


def save_model(model: Model, path: str | PathLike[str]) -> None:
    """Write a model to an .imsmodel file. A failed write leaves an existing file as it was."""
    with naming(Path(path)), atomic(Path(path)) as draft:
        draft.write_bytes(model_file.to_bytes(model))


def load_model(path: str | PathLike[str]) -> Model:
    """Read an .imsmodel file. A damaged one raises :class:`imsdash.ImsdashError`."""
    with naming(Path(path)):
        return model_file.load(Path(path))
