"""Models: fitting, training on named regions, applying, measuring and storing them."""

from imsdash.pipeline.applied import apply
from imsdash.pipeline.models.accuracy import accuracy_sentences, held_out_accuracy
from imsdash.pipeline.models.files import load_model, save_model
from imsdash.pipeline.models.fitting import fit, make_model
from imsdash.pipeline.models.training import train

__all__ = [
    "accuracy_sentences",
    "apply",
    "fit",
    "held_out_accuracy",
    "load_model",
    "make_model",
    "save_model",
    "train",
]
