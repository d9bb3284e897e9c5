"""``cluster``, ``peaks``, ``markers`` and ``evidence``."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
import polars as pl

from imsdash.cli import common
from imsdash.core.errors import ImsdashError
from imsdash.core.section import Pixels, Section
from imsdash.core.study import Study
from imsdash.io.labels import label_frame, read_labels, write_frames
from imsdash.io.sheets import as_csv, safe
from imsdash.pipeline import cancer as cancer_rule
from imsdash.pipeline import evidence as numbers
from imsdash.pipeline import models, study_files, whole
from imsdash.pipeline.clustering import Analysis, Segmentation


def _opened(arguments: Namespace, stack: ExitStack) -> Section:
    """Read the one input, or the study of several."""
    if len(arguments.inputs) == 1:
        return common.section_of(arguments.inputs[0], arguments)
    return stack.enter_context(study_files.opened(arguments.inputs, common.reading_of(arguments)))


def cluster(arguments: Namespace) -> None:
    """Write the labels, and whatever else was asked for."""
    common.recipe_of(arguments, None)
    outputs = (arguments.out, arguments.save_model, arguments.summary, arguments.report)
    common.check_outputs(outputs, [*arguments.inputs, arguments.cancer])
    with ExitStack() as stack:
        section = _opened(arguments, stack)
        analysis = Analysis(section, common.recipe_of(arguments, section))
        cancer = common.pixels_of(arguments.cancer, section) if arguments.cancer else None
        found = whole.segmentation(analysis)
        write_frames(arguments.out, _label_frames(section, found))
        if arguments.summary:
            common.write_text(arguments.summary, as_csv(numbers.as_table(_shares(section, found))))

        said = [f"{section.title}: {len(found.sizes)} clusters.", *section.notes, *found.notes]
        if isinstance(section, Study):
            said.append(study_files.batch_effect(section, found.labels))
        if cancer is not None:
            centroid = cancer_rule.centroid(analysis, cancer)
            said.append(cancer_rule.describe(centroid, "this clustering"))
        common.say(" ".join(filter(None, said)))
        if arguments.save_model:
            models.save_model(models.fit(analysis, cancer=cancer), arguments.save_model)
        if arguments.report:
            _write_report(analysis, cancer, arguments)


def _label_frames(section: Section, found: Segmentation) -> Iterator[pl.DataFrame]:
    """Yield the rows of the labels file, a section at a time."""
    if not isinstance(section, Study):
        yield label_frame(section, found.labels)
        return
    axes = section.coordinates()
    for member, span in zip(section.members, section.spans, strict=True):
        frame = pl.DataFrame({name: values[span] for name, values in axes.items()})
        yield frame.with_columns(cluster=found.labels[span], section=pl.lit(safe(member.title)))


def _shares(section: Section, found: Segmentation) -> list[dict[str, object]]:
    names = [f"Cluster {number}" for number in range(1, len(found.sizes) + 1)]
    if not isinstance(section, Study):
        return study_files.shares(section.title, found.labels, names, section.pixel_area_mm2)
    return [
        row
        for member, labels in section.parts(found.labels)
        for row in study_files.shares(member.title, labels, names, member.pixel_area_mm2)
    ]


def _write_report(analysis: Analysis, cancer: Pixels | None, arguments: Namespace) -> None:
    from imsdash.export.report import report
    from imsdash.figures.view import View
    from imsdash.store.records import Source

    reading = common.reading_of(arguments).texts()
    paths = [path.resolve() for path in arguments.inputs]
    sources = [Source(path.name, reading, str(path)) for path in paths]
    view = View(analysis, sources=sources, marked=cancer, follows_tissue=False)
    common.write_text(arguments.report, report(view))


def peaks(arguments: Namespace) -> None:
    """Write a row for each column of the matrix."""
    common.recipe_of(arguments, None)
    common.check_outputs([arguments.out], arguments.inputs)
    with ExitStack() as stack:
        section = _opened(arguments, stack)
        analysis = Analysis(section, common.recipe_of(arguments, section))
        table = whole.column_table(analysis)
    common.write_text(arguments.out, as_csv(table, synthetic=section.synthetic))
    common.say(" ".join([f"{section.title}:", analysis.columns_note(), *analysis.remarks()]))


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
    common.write_text(
        arguments.out, as_csv(found.ranked(arguments.rank), synthetic=section.synthetic)
    )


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
