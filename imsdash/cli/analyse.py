"""``cluster``, ``markers`` and ``evidence``."""

from argparse import Namespace
from collections.abc import Iterable
from contextlib import ExitStack

import numpy as np
import polars as pl

from imsdash.arrays import U8
from imsdash.cli import common
from imsdash.errors import ImsdashError
from imsdash.io.labels import label_frame, read_labels, write_frames
from imsdash.io.sheets import as_csv
from imsdash.section import Pixels, Section
from imsdash.services import evidence as numbers
from imsdash.services import models, studies
from imsdash.services.pipeline import Analysis
from imsdash.study import Study


def cluster(arguments: Namespace) -> None:
    """Write the labels, and whatever else was asked for."""
    common.recipe_of(arguments, None)
    outputs = (arguments.out, arguments.save_model, arguments.summary, arguments.report)
    common.check_outputs(outputs, [*arguments.inputs, arguments.cancer])
    with ExitStack() as stack:
        if several := len(arguments.inputs) > 1:
            section, members = stack.enter_context(
                studies.opened(arguments.inputs, common.reading_of(arguments))
            )
        else:
            section = common.section_of(arguments.inputs[0], arguments)  # type: ignore[assignment]
        analysis = Analysis(section, common.recipe_of(arguments, section))
        cancer = common.pixels_of(arguments.cancer, section) if arguments.cancer else None
        found = analysis.segmentation()
        parts = studies.labelled(analysis, members()) if several else [(section, found.labels)]
        _write_labels(parts, len(found.sizes), arguments, named=several)

    warning = studies.batch_effect(section, found.labels) if isinstance(section, Study) else ""
    thinned = several and section.stride > 1
    notes = (
        [f"The clusters were fitted on one pixel in {section.stride**2}, then carried to all."]
        if thinned
        else section.notes
    )
    common.say(
        " ".join(
            [f"{section.title}: {len(found.sizes)} clusters.", *notes, *found.notes, warning]
        ).strip()
    )
    if arguments.save_model:
        models.save_model(models.fit(analysis, cancer=cancer), arguments.save_model)
    if arguments.report:
        from imsdash.views.report import report
        from imsdash.views.view import View

        sources = [
            {"name": path.name, "reading": common.reading_of(arguments).texts()}
            for path in arguments.inputs
        ]
        common.write_text(
            arguments.report,
            report(View(analysis, sources=sources, marked=cancer, renumbered=False)),
        )


def _write_labels(
    parts: Iterable[tuple[Section, U8]], count: int, arguments: Namespace, *, named: bool
) -> None:
    shares, names = [], [f"Cluster {number}" for number in range(1, count + 1)]

    def frames() -> Iterable[pl.DataFrame]:
        for section, labels in parts:
            shares.extend(studies.shares(section.title, labels, names, section.pixel_area_mm2))
            yield label_frame(section, labels, named=named)

    write_frames(arguments.out, frames())
    if arguments.summary:
        common.write_text(arguments.summary, as_csv(numbers.as_table(shares)))


def markers(arguments: Namespace) -> None:
    """Write every peak's scores, best first."""
    common.check_outputs([arguments.out], [arguments.input, arguments.labels])
    section = common.section_of(arguments.input, arguments)
    labels = read_labels(arguments.labels, section, arguments.input.resolve().parent.name)
    for number in (arguments.cluster, arguments.against):
        if number is not None and (number < 1 or not (labels == number).any()):
            present = ", ".join(map(str, np.unique(labels[labels > 0])[:30]))
            raise ImsdashError(
                f"{arguments.labels.name}: It has no cluster {number}, only {present}."
            )
    outside = labels > 0 if arguments.against is None else labels == arguments.against
    analysis = Analysis(section, common.recipe_of(arguments, section))
    found = numbers.find_markers(analysis, Pixels(labels == arguments.cluster), Pixels(outside))
    common.write_text(arguments.out, as_csv(found.ranked(), synthetic=section.synthetic))


def evidence(arguments: Namespace) -> None:
    """Print one topic's table."""
    section = common.section_of(arguments.input, arguments)
    cancer = common.pixels_of(arguments.cancer, section) if arguments.cancer else None
    table = numbers.topic_table(
        Analysis(section, common.recipe_of(arguments, section)), arguments.topic, cancer
    )
    if arguments.json:
        common.print_json({**table, "synthetic": section.synthetic})
    else:
        print(as_csv(table, synthetic=section.synthetic), end="")
