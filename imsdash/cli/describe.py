"""Commands that only print: ``info``, ``qc`` and ``compare``."""

from argparse import Namespace
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from imsdash.analysis.compare import compare as compare_labels
from imsdash.analysis.quality import VERSIONS
from imsdash.cli import common
from imsdash.figures.quality import verdict
from imsdash.io.files import naming
from imsdash.io.labels import read_pair
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.evidence import quality_report
from imsdash.pipeline.evidence.calibrants import calibrant_report
from imsdash.pipeline.file_reading import Import


def _show(values: dict[str, Any], arguments: Namespace) -> None:
    if arguments.json:
        common.print_json(values)
        return
    for name, value in values.items():
        print(f"{name.replace('_', ' '):26}{_as_text(value)}")


def _as_text(value: Any) -> str:
    if value is None:
        return "unknown"
    if isinstance(value, list | tuple):
        return " ".join(map(str, value))
    if isinstance(value, float):
        return f"{value:.10g}"
    return str(value)


def info(arguments: Namespace) -> None:
    """Describe a file."""
    reading = common.reading_of(arguments)
    with naming(arguments.input):
        found = Import(arguments.input, reading).info()
    _show(asdict(found), arguments)


def compare(arguments: Namespace) -> None:
    """Print the six measures."""
    _show(compare_labels(*read_pair(*arguments.files)), arguments)


def _cv_cells(cvs: Mapping[str, float | None]) -> str:
    cells = ("-" if cvs.get(kind) is None else f"{cvs[kind]:.3f}" for kind in VERSIONS)
    return "".join(f"{cell:>9}" for cell in cells)


def qc(arguments: Namespace) -> None:
    """Print each calibrant's coefficient of variation under each normalisation."""
    section = common.section_of(arguments.input, arguments)
    analysis = Analysis(section, common.recipe_of(arguments, section))
    if arguments.json:
        common.print_json(quality_report(analysis))
        return
    report = calibrant_report(analysis)
    print(f"{section.title}: coefficient of variation of each calibrant, left out of every factor")
    print(f"{'m/z':>10}{'pixels':>9}" + "".join(f"{kind:>9}" for kind in VERSIONS))
    for row in report["calibrants"]:
        print(f"{row['mz']:10.3f}{row['pixels']:9}{_cv_cells(row['cv'])}")
    print(f"{'mean':>10}{'':9}{_cv_cells(report['mean_cv'])}")
    print(verdict(report))
