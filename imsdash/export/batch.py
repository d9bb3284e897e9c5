"""One section's part of a batch. It runs the same in a local process and on a Dask worker."""

from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from imsdash import __version__
from imsdash.core.reading import Reading
from imsdash.core.recipe import Recipe
from imsdash.export.report import BRIEF, report
from imsdash.figures.view import View
from imsdash.io import model_file
from imsdash.io.files import files_below
from imsdash.io.labels import label_frame
from imsdash.pipeline import study_files
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.cache import Cache
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.file_reading import read
from imsdash.pipeline.predictions import prediction_frame
from imsdash.services.jobs import explain
from imsdash.store.records import Source


class Order(NamedTuple):
    """What to do with one section, in plain values that can travel to another machine."""

    path: str
    title: str
    reading: dict[str, str]
    recipes: dict[str, dict[str, str]]
    model: bytes

    def stamp(self) -> str:
        """Hash the settings, and the sizes and dates of the section's files."""
        path = Path(self.path)
        files = (
            files_below(path)
            if path.is_dir()
            else sorted(
                file for file in path.parent.iterdir() if file.stem.lower() == path.stem.lower()
            )
        )
        state = [
            (file.name, file.stat().st_size, file.stat().st_mtime_ns)
            for file in files
            if file.is_file()
        ]
        return xxhash.xxh3_128_hexdigest(repr((__version__, self[1:], state)).encode())


class Done(NamedTuple):
    """The files to write, the rows for the summary, and what went wrong."""

    files: dict[str, bytes]
    rows: list[dict[str, Any]]
    problems: list[str]


def process(order: Order) -> Done:
    """Read a section once, and run each recipe and any model on it."""
    done, cache = Done({}, [], []), Cache(budget=10**9)
    try:
        section = read(order.path, **vars(Reading.parse(order.reading)))
    except Exception as error:  # noqa: BLE001 - one bad file must not end the batch
        return Done({}, [], [explain(error)])
    analyses = {
        name: Analysis(section, Recipe.parse(texts), cache) for name, texts in order.recipes.items()
    }
    if order.model:
        analyses["model"] = Applied(section, model_file.load(order.model), cache)
    path = Path(order.path).absolute()
    source = Source(path.name, order.reading, str(path))
    for name in list(analyses):
        analysis = analyses.pop(name)
        try:
            view = View(
                analysis,
                sources=[source],
                follows_tissue=False,
            )
            frame = (
                prediction_frame(analysis)
                if isinstance(analysis, Applied)
                else label_frame(section, view.labels)
            )
            done.files.update(
                {
                    f"{name}-labels.csv": frame.write_csv().encode(),
                    f"{name}-report.html": report(view, BRIEF).encode(),
                }
            )
            shares = study_files.shares(
                section.title,
                view.labels,
                [cluster.name for cluster in view.clusters],
                section.pixel_area_mm2,
            )
            done.rows.extend({"recipe": name} | row for row in shares)
        except Exception as error:  # noqa: BLE001
            done.problems.append(f"{name}: {explain(error)}")
    return done
