"""Everything that can be downloaded from a view."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from imsdash.core.arrays import Array
from imsdash.core.errors import ImsdashError
from imsdash.core.study import Study
from imsdash.figures import catalogue, overlays
from imsdash.figures.view import View
from imsdash.io.files import atomic, naming
from imsdash.io.labels import label_frame
from imsdash.io.sheets import as_csv, safe
from imsdash.pipeline import whole
from imsdash.pipeline.clustering import Analysis

FIGURE_FORMATS = ("png", "svg", "pdf", "csv")
_BYTES_PER_PEAK = 24  # while the matrix of an .h5ad file is put together


class Download(NamedTuple):
    """A file for the user."""

    name: str
    media_type: str
    data: bytes


def file_name(title: str, *parts: str) -> str:
    """Make a name that is safe on any system from users' text."""
    stem = re.sub(r"[^\w.]+", "-", title).strip("-.")
    stem = stem if len(stem) <= 80 else f"{stem[:50]}-{stem[-29:]}"  # the end may say "synthetic"
    return "-".join([re.sub(r"\.{2,}", ".", stem) or "section", *parts])


def labels_csv(view: View) -> str:
    """Return ``labels.csv`` with each cluster's name."""
    shown = view.cluster_map("")
    names = [None, *(safe(cluster.name) for cluster in view.clusters), "Unknown"]
    column = pl.Series(names).gather(np.asarray(shown.values))
    return label_frame(view.section, view.labels, name=column).write_csv()


def write_anndata(path: Path, analysis: Analysis, labels: Array | None = None) -> None:
    """Write the binned heights as measured, with an empty row for a pixel that takes no part."""
    from imsdash.io import h5ad

    with naming(path), atomic(path) as draft:
        section, mz = analysis.section, analysis.binned().bins.mz
        members = section.members if isinstance(section, Study) else ()
        peaks = sum(member.peaks for member in members) or len(section.mz)
        with analysis.cache.gate.admitting(_BYTES_PER_PEAK * peaks):
            h5ad.write(draft, section, whole.raw_heights(analysis), mz, labels)


def _anndata(view: View) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        write_anndata(path := Path(folder, "section.h5ad"), view.analysis, view.labels)
        return path.read_bytes()


def _report(view: View) -> bytes:
    from imsdash.export.report import report

    return report(view).encode()


# A byte order mark tells spreadsheets that names are in UTF-8.
WHOLE: dict[str, tuple[str, str, Callable[[View], bytes]]] = {
    "report.html": ("Report with figures and methods", "text/html", _report),
    "labels.csv": (
        "Cluster of every pixel",
        "text/csv",
        lambda view: labels_csv(view).encode("utf-8-sig"),
    ),
    "outlines.geojson": (
        "Clusters and regions for QuPath",
        "application/geo+json",
        lambda view: overlays.geojson(view).encode(),
    ),
    "peaks.h5ad": ("Peaks and clusters as AnnData", "application/x-hdf5", _anndata),
}


def export(view: View, what: str) -> Download:
    """Return one of :data:`WHOLE`, or a figure such as ``maps.pdf`` or ``markers.csv``."""
    from imsdash.figures import static

    name, (figure_name, _, suffix) = file_name(view.section.title, what), what.partition(".")
    if what in WHOLE:
        return Download(name, WHOLE[what][1], WHOLE[what][2](view))
    if suffix not in FIGURE_FORMATS:
        raise ImsdashError("Figures can be exported as PNG, SVG, PDF or CSV.")
    figure = catalogue.finished(figure_name, view)
    if suffix == "csv":
        return Download(
            name,
            "text/csv",
            as_csv(figure.columns(view.section), synthetic=view.section.synthetic).encode(
                "utf-8-sig"
            ),
        )
    return Download(name, static.FORMATS[suffix], static.render(figure, view, suffix))
