"""Draw figures with matplotlib, for files and reports."""

import io
import math
import re
import textwrap
import threading
import warnings
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import colors, patches, patheffects, ticker
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure as Canvas
from matplotlib.transforms import Bbox

from imsdash.core.pictures import palette_image, ramp
from imsdash.figures import overlays
from imsdash.figures.parts import Chart, Figure, Heatmap, Map, Part, Table, number, signed_root
from imsdash.figures.stain_images import stain_under
from imsdash.figures.view import View

FORMATS = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}
_INK = "#14181f"
_STYLE: Any = {
    "text.parse_math": False,  # a name such as $x$ stays text
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}
_drawing = threading.Lock()  # matplotlib's settings and fonts are shared by all threads


def render(figure: Figure, view: View, file_format: str, dpi: int = 300) -> bytes:
    """Return a figure as PNG, SVG or PDF."""
    parts = [part for part in figure.parts if not isinstance(part, Map) or part.values is not None]
    across = max(min(figure.across or len(parts), len(parts)), 1)
    down = max(math.ceil(len(parts) / across), 1)
    width, height = np.max([_inches(part, view) for part in parts] or [(6, 1)], axis=0)
    with (
        _drawing,
        mpl.rc_context(_STYLE),
        warnings.catch_warnings(action="ignore"),
    ):  # of missing glyphs
        canvas = Canvas((max(width * across, 6), height * down), layout="constrained")
        for at, part in enumerate(parts, 1):
            axes = canvas.add_subplot(down, across, at)
            if isinstance(part, Map):
                _map(axes, part, view)
            elif isinstance(part, Chart):
                _chart(axes, part)
            elif isinstance(part, Heatmap):
                _heatmap(axes, part)
            else:
                _table(axes, part)
        _captions(canvas, f"{view.section.title}: {figure.title}", figure)
        data = io.BytesIO()
        canvas.savefig(data, format=file_format, dpi=dpi, bbox_inches="tight", pad_inches=0.15)
    return data.getvalue()


def _captions(canvas: Canvas, title: str, figure: Figure) -> None:
    """Write above and below all that is drawn, however far its legends reach."""
    canvas.draw_without_rendering()
    canvas.set_layout_engine("none")
    box, (width, height) = canvas.get_tightbbox(), canvas.get_size_inches()
    middle, letters = (box.x0 + box.x1) / 2 / width, int(max(box.width, 5) * 15)
    above, below = (box.y1 + 0.15) / height, (box.y0 - 0.15) / height
    title = textwrap.fill(title, letters * 2 // 3)
    canvas.text(middle, above, title, ha="center", va="bottom", size=12, weight="bold")
    caption = f"{figure.finding} {figure.help} For research use; not a diagnosis.".strip()
    caption = textwrap.fill(re.sub(r"(Click|Drag) [^.]*\. ", "", caption), letters)  # not on paper
    canvas.text(middle, below, caption, ha="center", va="top", size=8, color="#59626e")


def _inches(part: Part, view: View) -> tuple[float, float]:
    if isinstance(part, Map):
        return 4.2, float(
            np.clip(4 * view.section.grid.height / view.section.grid.width, 1.5, 6)
        ) + 1.1
    if isinstance(part, Heatmap):
        return 2.4 + 0.62 * len(part.columns), 1.2 + 0.34 * len(part.rows)
    if isinstance(part, Table):
        longest = sum(
            max(map(len, column)) + 3 for column in zip(part.columns, *part.rows(), strict=True)
        )
        return 0.085 * longest, 0.6 + 0.26 * len(part.rows())
    return 5, 3.4


def _title(axes: Axes, part: Map | Chart) -> None:
    axes.set_title("\n".join(textwrap.fill(line, 52) for line in (part.title, part.detail) if line))


def _legend(axes: Axes, handles: list[Any], names: list[str], **where: Any) -> None:
    legend = axes.legend(handles, ["-"] * len(names), frameon=False, **where)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)  # given directly, a name that starts with "_" would be hidden


def _map(axes: Axes, part: Map, view: View) -> None:
    section, grid = view.section, view.section.grid
    extent, size = (-0.5, grid.width - 0.5, grid.height - 0.5, -0.5), section.pixel_size_um
    stain = overlays.stain_share(view, part)
    if stain and view.dataset:
        axes.imshow(np.asarray(stain_under(view.dataset)), extent=extent)
    index, colours = part.indexed()
    axes.imshow(
        np.asarray(palette_image(grid, index, colours).convert("RGBA")),
        extent=extent,
        interpolation="none",
        alpha=1 - stain,
    )
    halo = [patheffects.withStroke(linewidth=2, foreground="white")]
    for ring in overlays.region_outlines(view):
        axes.plot(*ring.T, color=_INK, linewidth=0.8, path_effects=halo)
    for x, y, name in overlays.panel_names(section):
        axes.text(x, y - 0.5, name, fontsize=6, va="bottom")
    length, label = overlays.scale_bar(grid, size and size[0])
    below = grid.height - 0.5 + 0.04 * max(grid.width, grid.height)
    axes.plot(
        [0, length], [below, below], color=_INK, linewidth=2.5, solid_capstyle="butt", clip_on=False
    )
    axes.annotate(
        label,
        (length, below),
        (4, 0),
        textcoords="offset points",
        va="center",
        annotation_clip=False,
    )
    axes.set(
        xlim=extent[:2],
        ylim=(below + 0.02 * grid.height, -0.5),
        aspect=overlays.pixel_aspect(section),
    )
    axes.set_axis_off()
    _title(axes, part)
    if part.is_picture:
        return
    if part.colours:
        _legend(
            axes,
            [patches.Patch(color=colour) for colour in colours],
            list(part.names),
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            ncols=max(min(56 // (max(map(len, part.names)) + 6), 4), 1),
        )
        return
    scale = ScalarMappable(colors.Normalize(*part.range), colors.ListedColormap(list(colours)))
    bar = axes.figure.colorbar(
        scale, cax=axes.inset_axes((0.2, -0.07, 0.6, 0.035)), orientation="horizontal"
    )
    bar.set_ticks(
        part.range,
        labels=[
            f"{number(value)} {end}".strip()
            for value, end in zip(part.range, part.ends, strict=True)
        ],
    )


def _chart(axes: Axes, part: Chart) -> None:
    styles: dict[str, dict[str, Any]] = {
        "line": {"marker": "o", "markersize": 4},
        "points": {"marker": ".", "linestyle": ""},
        "nodes": {"marker": "o", "markersize": 14, "linestyle": ""},
        "sticks": {"linewidth": 0.8},
    }
    lines = [
        axes.plot(*series.path(), color=series.colour, **styles.get(series.kind, {}))[0]
        for series in part.series
    ]
    for mark, draw in ((part.mark_x, axes.axvline), (part.mark_y, axes.axhline)):
        if mark is not None:
            draw(mark, color="#8a94a1", linestyle="--", linewidth=0.8)
    axes.set(xlabel=part.x_label, ylabel=part.y_label)
    if not part.x_label:
        axes.set_xticks([])
    if part.mirrored:
        axes.set_yscale("function", functions=(signed_root, lambda root: root * np.abs(root)))
        axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: number(abs(value))))
    if len(lines) > 1:
        _legend(axes, lines, [series.name for series in part.series], fontsize=8)
    _title(axes, part)


def _heatmap(axes: Axes, part: Heatmap) -> None:
    axes.imshow(
        part.shade,
        cmap=colors.ListedColormap(list(ramp("blue"))),
        vmin=0,
        vmax=1,
        aspect="auto",
        interpolation="none",
    )
    headings = part.headings()
    axes.set_xticks(range(len(headings)), headings, rotation=40, ha="right")
    axes.set_yticks(range(len(part.rows)), part.rows)
    for (row, column), value in np.ndenumerate(part.values):
        if not np.isnan(value):
            colour = "white" if part.shade[row, column] > 0.7 else _INK
            axes.text(
                column,
                row,
                number(value, part.digits),
                ha="center",
                va="center",
                color=colour,
                fontsize=8,
            )
    axes.set_title(f"{part.title} (pale: {part.ends[0]}; dark: {part.ends[1]})")


def _table(axes: Axes, part: Table) -> None:
    axes.set_axis_off()
    axes.set_title(part.title)
    if rows := part.rows():
        table = axes.table(rows, colLabels=list(part.columns), bbox=Bbox.unit(), edges="horizontal")
        table.auto_set_font_size(False)
        table.auto_set_column_width(range(len(part.columns)))
