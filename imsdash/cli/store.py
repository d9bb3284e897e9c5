"""``convert`` and ``demo``."""

from argparse import Namespace
from pathlib import Path

from imsdash.cli import common
from imsdash.core.errors import ImsdashError
from imsdash.core.recipe import Recipe
from imsdash.core.section import Section
from imsdash.io import stored
from imsdash.io.files import atomic, naming
from imsdash.io.labels import label_frame, write_frames
from imsdash.pipeline import file_reading
from imsdash.pipeline.clustering import Analysis
from imsdash.synthetic import spectra


def _is_stored(path: Path) -> bool:
    """Tell which of the two formats is wanted, and check that the name is free."""
    if path.suffix.lower() not in (stored.SUFFIX, ".h5ad"):
        raise ImsdashError(f"{path.name}: The name must end in {stored.SUFFIX} or .h5ad.")
    if path.exists():
        raise ImsdashError(f"{path.name}: It exists already. Choose another name.")
    return path.suffix.lower() == stored.SUFFIX


def _write_h5ad(path: Path, section: Section, recipe: Recipe) -> str:
    """Write the matrix, and return the sentence on how peaks became its columns."""
    from imsdash.export.downloads import write_anndata

    analysis = Analysis(section, recipe)
    write_anndata(path, analysis)
    return analysis.columns_note()


def convert(arguments: Namespace) -> None:
    """Store a file. The .imsdash format is written a batch at a time, whatever the size."""
    if _is_stored(arguments.out):
        with atomic(arguments.out) as draft, naming(arguments.input):
            notes = (
                file_reading.Import(arguments.input, common.reading_of(arguments))
                .section(draft)
                .notes
            )
    else:
        section = common.section_of(arguments.input, arguments)
        columns = _write_h5ad(arguments.out, section, common.recipe_of(arguments, section))
        notes = (*section.notes, columns)
    common.say(" ".join([f"Wrote {arguments.out}.", *notes]))


def demo(arguments: Namespace) -> None:
    """Write a synthetic section."""
    as_folder = _is_stored(arguments.out)
    common.check_outputs([arguments.out, arguments.truth], [])
    made = spectra.demo(arguments.pixels, arguments.seed, kind=arguments.kind)
    if as_folder:
        file_reading.write(made.section, arguments.out)
    else:
        _write_h5ad(arguments.out, made.section, Recipe())
    if arguments.truth:
        write_frames(arguments.truth, [label_frame(made.section, made.truth)])
