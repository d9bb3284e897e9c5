"""Commands that only print: ``info``, ``qc`` and ``compare``."""

from argparse import Namespace
from typing import Any

from imsdash.analysis.compare import compare as compare_labels
from imsdash.cli import common
from imsdash.io.files import naming
from imsdash.io.labels import read_pair
from imsdash.services.evidence import quality_report
from imsdash.services.importing import Import
from imsdash.services.pipeline import Analysis


def _show(values: dict[str, Any], arguments: Namespace) -> None:
    if arguments.json:
        common.print_json(values)
        return
    for name, value in values.items():
        text = (
            " ".join(map(str, value))
            if isinstance(value, list | tuple)
            else f"{value:.10g}"
            if isinstance(value, float)
            else value
        )
        print(f"{name.replace('_', ' '):26}{'unknown' if value is None else text}")


def info(arguments: Namespace) -> None:
    """Describe a file."""
    reading = common.reading_of(arguments)
    with naming(arguments.input):
        found = Import(arguments.input, reading).info()
    _show(found, arguments)


def compare(arguments: Namespace) -> None:
    """Print the six measures."""
    _show(compare_labels(*read_pair(*arguments.files)), arguments)


def qc(arguments: Namespace) -> None:
    """Print each calibrant's coefficient of variation under each normalisation."""
    section = common.section_of(arguments.input, arguments)
    report = quality_report(Analysis(section, common.recipe_of(arguments, section)))
    if arguments.json:
        common.print_json(report)
        return
    print(f"{section.title}: coefficient of variation of each calibrant (PIC leaves it out)")
    print(
        f"{'m/z':>10}{'pixels':>9}",
        *(f"{kind:>8}" for kind in report["calibrants"][0]["cv"]) if report["calibrants"] else (),
    )
    for row in report["calibrants"]:
        print(
            f"{row['mz']:10.3f}{row['pixels']:9}",
            *(f"{'-' if cv is None else f'{cv:.3f}':>8}" for cv in row["cv"].values()),
        )
    print(
        f"Evens them best: {report['best'] or 'no calibrant was found'}. Drifts: "
        f"{report['drifting'] or 'none'}."
    )
