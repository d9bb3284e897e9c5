"""The commands and their options. Settings classes supply most of the options."""

import argparse
from collections.abc import Collection
from pathlib import Path
from typing import Any, NoReturn

from imsdash import __version__
from imsdash.core.errors import ImsdashError
from imsdash.core.options import Settings, as_text, flag
from imsdash.core.reading import Reading
from imsdash.core.recipe import Recipe, Stage
from imsdash.core.serving import Serving
from imsdash.synthetic.conditions import KINDS

TOPICS = ("k", "goodness", "steadiness", "binary", "signs", "pcs", "four-way", "pca", "ica", "nmf")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ImsdashError(f"{message[:1].upper()}{message[1:]}. See `{self.prog} --help`.")


def _add_settings(
    parser: argparse.ArgumentParser,
    title: str,
    settings: type[Settings],
    last: int = 99,
    skip: Collection[str] = (),
) -> None:
    group = parser.add_argument_group(title)
    for name, spec in settings.options().items():
        if spec.stage <= last and name not in skip:
            default = as_text(settings.defaults()[name])
            group.add_argument(
                flag(name),
                action="append" if spec.pixels else "store",
                metavar="|".join(spec.choices) if spec.choices else spec.metavar,
                help=spec.help + (f" Default: {default}." if default else ""),
            )


def build_parser() -> argparse.ArgumentParser:
    """Describe every command."""
    parser = _Parser(
        prog="imsdash",
        description="Maps of tissue types from imaging mass spectrometry, for research.",
    )
    parser.add_argument("--version", action="version", version=f"imsdash {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        run: str,
        summary: str,
        *,
        reads: bool = True,
        recipe: Stage | None = None,
        json: bool = False,
    ) -> Any:
        subparser = commands.add_parser(
            run.partition(".")[2], help=summary, description=summary, allow_abbrev=False
        )
        subparser.set_defaults(run=run)
        if json:
            subparser.add_argument("--json", action="store_true", help="Print JSON.")
        if recipe is not None:
            _add_settings(subparser, "analysis", Recipe, recipe)
        if reads:
            _add_settings(
                subparser,
                "reading",
                Reading,
                skip=["calibrants"] if (recipe or 0) >= Stage.FEATURES else [],
            )
        return subparser

    def add_output(subparser: Any, what: str, metavar: str = "FILE") -> None:
        subparser.add_argument("--out", type=Path, required=True, metavar=metavar, help=what)

    section_input: dict[str, Any] = {
        "type": Path,
        "metavar": "INPUT",
        "help": "A section's file or folder.",
    }
    annotated_input = section_input | {
        "help": "Sections, each followed by any annotation files of its own."
    }

    subparser = command("serve.serve", "Start the dashboard.")
    subparser.add_argument("inputs", nargs="*", **annotated_input)
    subparser.add_argument("--open", action="store_true", help="Open it in the browser.")
    _add_settings(subparser, "server", Serving, skip=["password"])

    command("describe.info", "Describe a file as it is stored.", json=True).add_argument(
        "input", **section_input
    )
    command(
        "describe.qc", "Show how even the calibrants are.", recipe=Stage.FEATURES, json=True
    ).add_argument("input", **section_input)

    subparser = command(
        "analyse.cluster", "Cluster one section, or several together.", recipe=Stage.SPLITS
    )
    subparser.add_argument("inputs", nargs="+", **section_input)
    add_output(subparser, "The labels, as CSV.")
    subparser.add_argument(
        "--save-model", type=Path, metavar="FILE", help="Also keep the result as a model."
    )
    subparser.add_argument(
        "--cancer",
        type=Path,
        metavar="FILE",
        help="The pixels marked as cancer, for the model and the report.",
    )
    subparser.add_argument(
        "--summary",
        type=Path,
        metavar="FILE",
        help="Each cluster's share and area in each section, as CSV.",
    )
    subparser.add_argument("--report", type=Path, metavar="FILE", help="An HTML report.")

    subparser = command(
        "analyse.peaks",
        "List the columns of the matrix: one for each molecule.",
        recipe=Stage.PEAKS,
    )
    subparser.add_argument("inputs", nargs="+", **section_input)
    add_output(subparser, "Each column's m/z, its number of pixels and its mean height, as CSV.")

    subparser = command(
        "describe.compare",
        "Compare two label files, joined on coordinates.",
        reads=False,
        json=True,
    )
    subparser.add_argument("files", nargs=2, type=Path, metavar="LABELS")

    subparser = command(
        "analyse.markers", "Rank the peaks that set a cluster apart.", recipe=Stage.FEATURES
    )
    subparser.add_argument("input", **section_input)
    subparser.add_argument("--labels", type=Path, required=True, metavar="FILE")
    subparser.add_argument("--cluster", type=int, required=True, metavar="N")
    subparser.add_argument(
        "--against", type=int, metavar="N", help="Another cluster. Default: all the others."
    )
    subparser.add_argument(
        "--rank",
        choices=("dipps", "auc", "log2_fold_change"),
        default="dipps",
        help="The order of the rows. The dashboard uses auc. Default: dipps.",
    )
    add_output(subparser, "The ranking, as CSV.")

    subparser = command(
        "analyse.evidence",
        "Print the numbers of the Evidence page as CSV.",
        recipe=Stage.SPLITS,
        json=True,
    )
    subparser.add_argument("input", **section_input)
    subparser.add_argument("--topic", choices=TOPICS, default="k")
    subparser.add_argument(
        "--cancer", type=Path, metavar="FILE", help="The pixels marked as cancer, for steadiness."
    )

    subparser = command(
        "predict.train", "Make a model from named regions.", recipe=Stage.SPACE, json=True
    )
    subparser.add_argument("inputs", nargs="+", **annotated_input)
    subparser.add_argument("--cancer", metavar="NAME", help="The region that is cancer.")
    add_output(subparser, "The model.")

    subparser = command("predict.apply", "Give new sections the classes of a model.")
    subparser.add_argument("model", type=Path, metavar="MODEL")
    subparser.add_argument("inputs", nargs="+", **section_input)
    add_output(subparser, "The labels and distances to cancer, as CSV.")

    subparser = command("batch.batch", "Run every section of a folder.", recipe=Stage.CLUSTERS)
    subparser.add_argument("folder", type=Path, metavar="FOLDER")
    add_output(subparser, "Where labels, reports and the summary go.", "DIR")
    subparser.add_argument(
        "--recipe",
        action="append",
        metavar="NAME=VALUE,...",
        help="Changes to the options below; once for each recipe.",
    )
    subparser.add_argument("--model", type=Path, metavar="FILE", help="Apply a model instead.")
    subparser.add_argument("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    subparser.add_argument(
        "--jobs",
        type=int,
        metavar="N",
        help="Sections at a time on this machine. Default: one for each core.",
    )

    subparser = command("store.convert", "Store a section as .imsdash or .h5ad.", recipe=Stage.BINS)
    subparser.add_argument("input", **section_input)
    add_output(subparser, "A name that ends in .imsdash or .h5ad.", "PATH")

    subparser = command("store.demo", "Write a synthetic section.", reads=False)
    subparser.add_argument("--pixels", type=int, default=14_000)
    subparser.add_argument("--seed", type=int, default=0)
    subparser.add_argument(
        "--kind", choices=KINDS, default="peptides", help="TOF peptides, or high-resolution lipids."
    )
    subparser.add_argument(
        "--truth", type=Path, metavar="FILE", help="Also write the true tissues as labels."
    )
    add_output(subparser, "A name that ends in .imsdash or .h5ad.", "PATH")
    return parser
