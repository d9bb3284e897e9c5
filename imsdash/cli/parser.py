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
        own = commands.add_parser(
            run.partition(".")[2], help=summary, description=summary, allow_abbrev=False
        )
        own.set_defaults(run=run)
        if json:
            own.add_argument("--json", action="store_true", help="Print JSON.")
        if recipe is not None:
            _add_settings(own, "analysis", Recipe, recipe)
        if reads:
            _add_settings(
                own,
                "reading",
                Reading,
                skip=["calibrants"] if (recipe or 0) >= Stage.FEATURES else [],
            )
        return own

    def out(own: Any, what: str, metavar: str = "FILE") -> None:
        own.add_argument("--out", type=Path, required=True, metavar=metavar, help=what)

    one: dict[str, Any] = {"type": Path, "metavar": "INPUT", "help": "A section's file or folder."}
    annotated = one | {"help": "Sections, each followed by any annotation files of its own."}

    own = command("serve.serve", "Start the dashboard.")
    own.add_argument("inputs", nargs="*", **annotated)
    own.add_argument("--open", action="store_true", help="Open it in the browser.")
    _add_settings(own, "server", Serving, skip=["password"])

    command("describe.info", "Describe a file as it is stored.", json=True).add_argument(
        "input", **one
    )
    command(
        "describe.qc", "Show how even the calibrants are.", recipe=Stage.FEATURES, json=True
    ).add_argument("input", **one)

    own = command(
        "analyse.cluster", "Cluster one section, or several together.", recipe=Stage.SPLITS
    )
    own.add_argument("inputs", nargs="+", **one)
    out(own, "The labels, as CSV.")
    own.add_argument(
        "--save-model", type=Path, metavar="FILE", help="Also keep the result as a model."
    )
    own.add_argument(
        "--cancer",
        type=Path,
        metavar="FILE",
        help="The pixels marked as cancer, for the model and the report.",
    )
    own.add_argument(
        "--summary",
        type=Path,
        metavar="FILE",
        help="Each cluster's share and area in each section, as CSV.",
    )
    own.add_argument("--report", type=Path, metavar="FILE", help="An HTML report.")

    own = command(
        "analyse.peaks",
        "List the columns of the matrix: one for each molecule.",
        recipe=Stage.PEAKS,
    )
    own.add_argument("inputs", nargs="+", **one)
    out(own, "Each column's m/z, its number of pixels and its mean height, as CSV.")

    own = command(
        "describe.compare",
        "Compare two label files, joined on coordinates.",
        reads=False,
        json=True,
    )
    own.add_argument("files", nargs=2, type=Path, metavar="LABELS")

    own = command(
        "analyse.markers", "Rank the peaks that set a cluster apart.", recipe=Stage.FEATURES
    )
    own.add_argument("input", **one)
    own.add_argument("--labels", type=Path, required=True, metavar="FILE")
    own.add_argument("--cluster", type=int, required=True, metavar="N")
    own.add_argument(
        "--against", type=int, metavar="N", help="Another cluster. Default: all the others."
    )
    own.add_argument(
        "--rank",
        choices=("dipps", "auc", "log2_fold_change"),
        default="dipps",
        help="The order of the rows. The dashboard uses auc. Default: dipps.",
    )
    out(own, "The ranking, as CSV.")

    own = command(
        "analyse.evidence",
        "Print the numbers of the Methods page as CSV.",
        recipe=Stage.SPLITS,
        json=True,
    )
    own.add_argument("input", **one)
    own.add_argument("--topic", choices=TOPICS, default="k")
    own.add_argument(
        "--cancer", type=Path, metavar="FILE", help="The pixels marked as cancer, for steadiness."
    )

    own = command(
        "predict.train", "Make a model from named regions.", recipe=Stage.SPACE, json=True
    )
    own.add_argument("inputs", nargs="+", **annotated)
    own.add_argument("--cancer", metavar="NAME", help="The region that is cancer.")
    out(own, "The model.")

    own = command("predict.apply", "Give new sections the classes of a model.")
    own.add_argument("model", type=Path, metavar="MODEL")
    own.add_argument("inputs", nargs="+", **one)
    out(own, "The labels and distances to cancer, as CSV.")

    own = command("batch.batch", "Run every section of a folder.", recipe=Stage.CLUSTERS)
    own.add_argument("folder", type=Path, metavar="FOLDER")
    out(own, "Where labels, reports and the summary go.", "DIR")
    own.add_argument(
        "--recipe",
        action="append",
        metavar="NAME=VALUE,...",
        help="Changes to the options below; once for each recipe.",
    )
    own.add_argument("--model", type=Path, metavar="FILE", help="Apply a model instead.")
    own.add_argument("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    own.add_argument(
        "--jobs",
        type=int,
        metavar="N",
        help="Sections at a time on this machine. Default: one for each core.",
    )

    own = command("store.convert", "Store a section as .imsdash or .h5ad.", recipe=Stage.BINS)
    own.add_argument("input", **one)
    out(own, "A name that ends in .imsdash or .h5ad.", "PATH")

    own = command("store.demo", "Write a synthetic section.", reads=False)
    own.add_argument("--pixels", type=int, default=14_000)
    own.add_argument("--seed", type=int, default=0)
    own.add_argument(
        "--kind", choices=KINDS, default="peptides", help="TOF peptides, or high-resolution lipids."
    )
    own.add_argument(
        "--truth", type=Path, metavar="FILE", help="Also write the true tissues as labels."
    )
    out(own, "A name that ends in .imsdash or .h5ad.", "PATH")
    return parser
