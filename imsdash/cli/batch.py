"""``batch``: every section of a folder, on this machine's cores or on a Dask cluster."""

import json
import multiprocessing
import re
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from imsdash.cli import common
from imsdash.compute import jit, threads
from imsdash.core.errors import ImsdashError, counted
from imsdash.core.recipe import Recipe
from imsdash.core.study import distinct
from imsdash.export.batch import Done, Order, process
from imsdash.export.downloads import file_name
from imsdash.io import discover
from imsdash.io.files import atomic, naming
from imsdash.io.sheets import as_csv
from imsdash.pipeline import models
from imsdash.pipeline.evidence import as_table

_RECORD = "done.json"
_MARK = ".imsdash-batch"
_DIED = "The process that worked on it died, perhaps for want of memory."


@dataclass(frozen=True)
class _Record:
    """What was done for one section, as its ``done.json`` holds it."""

    stamp: str
    """Identifies the input files and the settings."""
    files: list[str]
    rows: list[dict[str, Any]]
    """The section's rows of ``summary.csv``."""
    problems: list[str]


def _recipes(arguments: Namespace) -> dict[str, dict[str, str]]:
    base, recipes = common.recipe_of(arguments, None).texts(), []
    if any(
        getattr(arguments, name, None) for name, spec in Recipe.options().items() if spec.pixels
    ):
        raise ImsdashError("Sets of pixels belong to one section, so a batch cannot use them.")
    for text in arguments.recipe or [""]:
        pairs = [
            item.partition("=") for item in re.split(r"[,\s]+(?=[\w-]+=)", text.strip()) if item
        ]
        changes = {name.replace("-", "_"): value for name, _, value in pairs}
        if unknown := [name for name in changes if name not in Recipe.options()]:
            raise ImsdashError(
                f"A recipe has no setting {unknown[0]!r}. Write it like k=6,distance=euclidean."
            )
        recipes.append(Recipe.parse(base | changes))
    recipes = list(dict.fromkeys(recipes))
    names = distinct([file_name(recipe.describe()) for recipe in recipes])
    return {file_name(name): recipe.texts() for name, recipe in zip(names, recipes, strict=True)}


def _orders(arguments: Namespace) -> dict[Path, Order]:
    """Return the work for each section, by the folder that its results go to."""
    folder, out = arguments.folder.absolute(), arguments.out.absolute()
    if not folder.is_dir():
        raise ImsdashError(f"{arguments.folder}: There is no such folder.")
    if folder.resolve().is_relative_to(out.resolve()):
        raise ImsdashError("The results need a folder that does not contain the sections.")
    paths = [
        path
        for path in discover(folder)
        if not any(
            (above / _MARK).exists() for above in path.parents if above.is_relative_to(folder)
        )
    ]
    if not paths:
        raise ImsdashError(f"{arguments.folder}: It holds no sections.")
    if arguments.model:
        models.load_model(arguments.model)
    model = arguments.model.read_bytes() if arguments.model else b""
    recipes = _recipes(arguments) if arguments.recipe or not model else {}
    titles = [
        path.relative_to(folder).as_posix() if path != folder else path.name for path in paths
    ]
    names = map(file_name, distinct([file_name(title) for title in titles]))
    reading = common.reading_of(arguments).texts()
    return {
        out / name: Order(str(path), title, reading, recipes, model)
        for name, path, title in zip(names, paths, titles, strict=True)
    }


def _locally(orders: dict[Path, Order], jobs: int) -> Iterator[tuple[Path, Done]]:
    """Work in other processes, so that even a crash costs only one section."""
    jit.load_all()  # once here, not in every worker
    died = {}
    with ProcessPoolExecutor(min(jobs, len(orders)), multiprocessing.get_context("spawn")) as pool:
        futures = {pool.submit(process, order): folder for folder, order in orders.items()}
        try:
            for future in as_completed(list(futures)):
                folder = futures.pop(future)
                if isinstance(future.exception(), BrokenProcessPool):
                    died[folder] = orders[folder]
                else:
                    yield folder, future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    for folder, order in died.items():  # alone, to see which one is to blame
        if len(orders) == 1:
            yield folder, Done({}, [], [_DIED])
        else:
            yield from _locally({folder: order}, 1)


def _on_dask(orders: dict[Path, Order], address: str) -> Iterator[tuple[Path, Done]]:
    try:
        import distributed
    except ImportError:
        raise ImsdashError("--scheduler needs Dask: install imsdash's `dask` extra.") from None
    try:
        client: Any = distributed.Client(address, timeout=10)
    except (OSError, ValueError):
        raise ImsdashError(f"No Dask scheduler answers at {address}.") from None
    with client:
        futures = {
            client.submit(process, order, pure=False): folder for folder, order in orders.items()
        }
        for future in distributed.as_completed(futures):
            try:
                yield futures.pop(future), future.result()
            except Exception as error:  # noqa: BLE001 - the cluster's errors are of many types
                raise ImsdashError(
                    f"The cluster failed ({type(error).__name__}). Run the command again to resume."
                ) from None


def _earlier_record(folder: Path, order: Order) -> _Record | None:
    """Return what an earlier run found, if it was given the same files and settings."""
    try:
        record = _Record(**json.loads((folder / _RECORD).read_bytes()))
        current = record.stamp == order.stamp() and all(
            (folder / name).is_file() for name in record.files
        )
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return record if current and not record.problems else None


def _save(folder: Path, done: Done, record: _Record) -> None:
    """Write a section's files. The record comes last, so that an interrupted run is redone."""
    folder.mkdir(exist_ok=True)
    (folder / _RECORD).unlink(missing_ok=True)
    files = done.files | {_RECORD: json.dumps(asdict(record)).encode()}
    for name, data in files.items():
        with atomic(folder / name) as draft:
            draft.write_bytes(data)


def batch(arguments: Namespace) -> int:
    """Write labels, reports and a summary. Go on past a bad file, and fail at the end."""
    orders = _orders(arguments)
    with naming(arguments.out):
        arguments.out.mkdir(parents=True, exist_ok=True)
        (arguments.out / _MARK).touch()  # so that results are never taken for sections
    stamps = {folder: order.stamp() for folder, order in orders.items()}
    records = {
        folder: record
        for folder, order in orders.items()
        if (record := _earlier_record(folder, order))
    }
    if records:
        common.say(f"{counted(len(records), 'section')} done earlier.")
    if waiting := {folder: order for folder, order in orders.items() if folder not in records}:
        jobs = max(arguments.jobs or threads.THREADS, 1)
        if arguments.scheduler:
            results = _on_dask(waiting, arguments.scheduler)
        else:
            results = _locally(waiting, jobs)
        for folder, done in results:
            records[folder] = _Record(stamps[folder], list(done.files), done.rows, done.problems)
            _save(folder, done, records[folder])
            common.say(
                f"[{len(records)}/{len(orders)}] {orders[folder].title}: "
                f"{' '.join(done.problems) or 'done'}"
            )

    blank = dict.fromkeys(
        ("file", "recipe", "section", "cluster", "name", "pixels", "share", "area_mm2", "problem")
    )
    rows = [
        blank | {"file": order.title} | row
        for folder, order in orders.items()
        for row in (
            *records[folder].rows,
            *({"problem": problem} for problem in records[folder].problems),
        )
    ]
    common.write_text(arguments.out / "summary.csv", as_csv(as_table(rows)))
    if failed := [order.title for folder, order in orders.items() if records[folder].problems]:
        raise ImsdashError(f"{len(failed)} of {len(orders)} sections failed: {', '.join(failed)}.")
    return 0
