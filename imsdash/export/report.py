"""A report as one HTML file that needs nothing else and runs nothing."""

import base64
from typing import Any

import jinja2

from imsdash import __version__
from imsdash.core import progress
from imsdash.core.errors import ImsdashError, counted
from imsdash.core.options import as_text
from imsdash.core.recipe import Recipe
from imsdash.export import provenance
from imsdash.export.rerun import rerun
from imsdash.figures import catalogue, static
from imsdash.figures.parts import Table
from imsdash.figures.view import View
from imsdash.store.records import now

FULL = ("maps", "clusters", "by-section", "overlap", "marker-heatmap", "matrix", "calibrants")
BRIEF = ("maps", "clusters", "marker-heatmap")

_templates = jinja2.Environment(loader=jinja2.PackageLoader("imsdash.export", "."), autoescape=True)
_templates.filters["base64"] = lambda data: base64.b64encode(data).decode()


def report(view: View, figures: tuple[str, ...] = FULL) -> str:
    """Return the figures, the settings, a methods paragraph and the command for a view."""
    view.analysis.segmentation()
    blocks: list[dict[str, Any]] = []
    for done, name in enumerate(figures):
        progress.report("Drawing the report", done / len(figures))
        try:
            figure = catalogue.finished(name, view)
        except ImsdashError:  # such as markers, when one cluster holds everything
            continue
        if figure.parts:
            tables = [part for part in figure.parts if isinstance(part, Table)]
            blocks.append(
                {
                    "figure": figure,
                    "tables": tables,
                    "image": None if tables else static.render(figure, view, "png", dpi=130),
                }
            )
    settings = {
        spec.label: counted(len(value), "set of pixels", "sets of pixels")
        if spec.pixels
        else (spec.choices or {}).get(value) or as_text(value)
        for name, spec in Recipe.options().items()
        if name not in view.recipe.idle()
        and (value := getattr(view.recipe, name)) not in (None, ())
    }
    return _templates.get_template("report.html").render(
        section=view.section,
        blocks=blocks,
        settings=settings,
        methods=provenance.methods_paragraph(view, __version__),
        rerun=rerun(view),
        version=__version__,
        made=now(),
    )
