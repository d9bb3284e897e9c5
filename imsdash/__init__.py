"""imsdash: from an imaging mass spectrometry scan to a map of tissue types.

The names below load on first use, so that ``imsdash --help`` needs no numerical library.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_HOMES = {
    "analysis.compare": ("compare",),
    "analysis.kmeans": ("Clustering", "kmeans"),
    "api": ("distance_map", "evidence", "markers", "peaks", "qc", "write_h5ad"),
    "core.errors": ("ImsdashError",),
    "core.model": ("Model",),
    "core.reading": ("Reading",),
    "core.recipe": ("Recipe",),
    "core.section": ("Pixels", "Region", "Section"),
    "pipeline.file_reading": ("read", "write"),
    "pipeline.models": (
        "apply",
        "held_out_accuracy",
        "load_model",
        "make_model",
        "save_model",
        "train",
    ),
    "pipeline.clustering": ("Segmentation", "segment"),
    "services.regions": ("read_regions",),
    "core.study": ("join",),
    "synthetic.spectra": ("demo",),
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'imsdash' has no attribute {name!r}")
    return getattr(import_module(f"imsdash.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
