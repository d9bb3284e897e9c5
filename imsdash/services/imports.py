"""Bring files into the library, in the background and one at a time."""

import json
import secrets
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from imsdash.analysis import normalise
from imsdash.core.errors import ImsdashError
from imsdash.core.reading import Reading
from imsdash.core.recipe import Recipe
from imsdash.core.section import Section
from imsdash.io import discover, stored
from imsdash.io.files import naming
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.file_reading import Import
from imsdash.services.annotations import Annotations
from imsdash.services.jobs import Job
from imsdash.services.uploads import Uploads
from imsdash.store.library import Entry, Library
from imsdash.synthetic.spectra import demo
from imsdash.synthetic.stain import demo_stain

DEMO_FILE = "synthetic-demo.imsdash"
_INTERRUPTED = "The server stopped during this import. Nothing was lost; try again."


class Pending(NamedTuple):
    """An import that is not in the library yet."""

    id: str
    name: str
    problem: str
    step: str
    share: float | None


def summarise(section: Section, reading: Reading, **found: Any) -> dict[str, Any]:
    """Say what a section holds."""
    heights = normalise.calibrant_heights(section.spectra, reading.calibrants)
    try:
        analysis = Analysis(section, Recipe())
        columns = analysis.columns_note(analysis.all_bins())  # which needs no matrix
    except ImsdashError as error:  # a bin width can still be set
        columns = str(error)
    return found | {
        "pixels": len(section),
        "empty": int(np.count_nonzero(section.spectra.counts == 0)),
        "peaks": len(section.mz),
        "size": [section.grid.width, section.grid.height],
        "mz": section.spectra.mz_range(),
        "pixel_size_um": section.pixel_size_um,
        "bins": columns,
        "calibrants": dict(
            zip(map(str, reading.calibrants), (heights > 0).mean(axis=0).tolist(), strict=True)
        ),
        "synthetic": section.synthetic,
        "notes": section.notes,
    }


def import_file(
    library: Library, path: Path, reading: Reading, replacing: Entry | None = None, **source: Any
) -> Entry:
    """Read a file into the library."""
    path = path.absolute()
    source = {"name": path.name, "path": str(path), "reading": reading.texts()} | source

    def write(folder: Path) -> tuple[Section, dict[str, Any]]:
        reader = Import(path, reading)
        section = reader.section(folder)
        source["title"] = section.title
        found = {
            "format": reader.scan.format,
            "profile": reader.is_profile,
            "missing": reader.missing_cells,
        }
        return section, summarise(section, reading, **found)

    with naming(path):
        return library.add(write, source, replacing)


def add_demo(library: Library) -> Entry:
    """Put the synthetic section in the library, with its stain and its tumour marked."""
    made = demo()

    def write(folder: Path) -> tuple[Section, dict[str, Any]]:
        stored.write(folder, made.section)
        return made.section, summarise(
            made.section, Reading(), format="generated", profile=False, missing=0
        )

    entry = library.add(write, {"name": DEMO_FILE, "demo": True, "reading": {}})
    annotations = Annotations(
        library.database, entry.id, made.section, lambda: made.section.regions
    )
    if annotations.stain is None:
        image, matrix = demo_stain(made)
        annotations.set_stain(image, 1.0, matrix)
        library.update(
            entry, settings=entry.settings | {"cancer": made.section.regions[0].pixels.id}
        )
    return library.entry(entry.id)


class Imports:
    """The queue. Requests are stored, so that one cut short by a crash is reported, not lost."""

    def __init__(self, library: Library, uploads: Uploads, import_dir: Path | None) -> None:
        self.library, self.uploads, self.import_dir = library, uploads, import_dir
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="imsdash-import")
        self._jobs: dict[str, Job] = {}
        self._closing = False

    def offered(self) -> dict[str, Path]:
        """List the sections in the administrator's folder. Nothing else can be opened in place."""
        folder = self.import_dir
        return (
            {path.relative_to(folder).as_posix(): path for path in discover(folder)}
            if folder
            else {}
        )

    def start_offered(self, name: str) -> None:
        """Import one of :meth:`offered`."""
        if (path := self.offered().get(name)) is None:
            raise ImsdashError("That file is not in the server's import folder.")
        self._start({"path": str(path), "reading": {}})

    def start_upload(self, upload: str) -> list[str]:
        """Import every section in a complete upload, and return their names."""
        folder = self.uploads.files(upload)
        if not (paths := discover(folder)):
            self.uploads.discard(upload)
            raise ImsdashError(
                "None of these files is a section. imsdash reads imzML with its ibd, Analyze "
                "7.5, AnnData, "
                "Bruker peak lists in a folder or zip, and tables as CSV, TSV or xlsx."
            )
        self._start(*({"path": str(path), "upload": upload, "reading": {}} for path in paths))
        return [path.name for path in paths]

    def source_path(self, entry: Entry) -> Path | None:
        """Return the file that a section came from, while it can still be read."""
        path = entry.source.get("path")
        return Path(path) if path and Path(path).exists() else None

    def start_again(self, entry: Entry, reading: Reading) -> None:
        """Read a section's file again with other settings."""
        if self.source_path(entry) is None:
            raise ImsdashError(
                "The original file is no longer on the server. Drop it on this page again."
            )
        self._start(entry.source | {"reading": reading.texts(), "replacing": entry.id})

    def accept(self, entry: Entry) -> None:
        """End the review of an import. An uploaded original is then no longer kept."""
        source: dict[str, Any] = entry.source | {"review": False}
        if upload := source.pop("upload", ""):
            del source["path"]
        self.library.update(entry, source=source)
        self.release(upload)

    def release(self, upload: str) -> None:
        """Delete an upload unless a section under review or a pending import still needs it."""
        query = (
            "SELECT 1 FROM sections WHERE instr(source, ?) UNION SELECT 1 FROM imports WHERE "
            "instr(request, ?)"
        )
        if upload and not self.library.database.rows(query, upload, upload):
            self.uploads.discard(upload)

    def _start(self, *requests: dict[str, Any]) -> None:
        numbered = {secrets.token_hex(8): request for request in requests}
        with self.library.database.transaction() as connection:
            for import_id, request in numbered.items():
                row = (
                    import_id,
                    Path(request["path"]).name,
                    self.library.owner,
                    json.dumps(request),
                )
                connection.execute("INSERT INTO imports VALUES (?, ?, ?, ?, NULL)", row)
        for import_id, request in numbered.items():
            self._jobs[import_id] = Job(lambda request=request: self._import(request), patient=True)  # type: ignore[misc]
            self._worker.submit(self._run, import_id)

    def _import(self, request: dict[str, Any]) -> None:
        replacing = self.library.entry(request["replacing"]) if "replacing" in request else None
        kept = {"upload": request["upload"]} if "upload" in request else {}
        import_file(
            self.library,
            Path(request["path"]),
            Reading.parse(request["reading"]),
            replacing,
            review=True,
            **kept,
        )

    def _run(self, import_id: str) -> None:
        job = self._jobs[import_id]
        job.run()
        if job.problem and not job.cancelled:
            self.library.database.change(
                "UPDATE imports SET problem = ? WHERE id = ?", job.problem, import_id
            )
        elif not (job.cancelled and self._closing):
            self._remove(import_id)

    def _request(self, import_id: str) -> dict[str, Any]:
        rows = self.library.database.rows("SELECT request FROM imports WHERE id = ?", import_id)
        return dict(json.loads(rows[0][0])) if rows else {}

    def _remove(self, import_id: str) -> None:
        upload = self._request(import_id).get("upload", "")
        self.library.database.change("DELETE FROM imports WHERE id = ?", import_id)
        self._jobs.pop(import_id, None)
        self.release(upload)

    def dismiss(self, import_id: str) -> None:
        """Cancel an import, or clear away one that failed."""
        if (job := self._jobs.get(import_id)) and not job.finished.is_set():
            job.cancel()
        else:
            self._remove(import_id)

    def retry(self, import_id: str) -> None:
        """Start a failed or interrupted import again."""
        if request := self._request(import_id):
            self._start(request)
            self._remove(import_id)

    def pending(self) -> list[Pending]:
        """List the imports that are waiting, running or have failed."""
        found = []
        for import_id, name, owner, problem in self.library.database.rows(
            "SELECT id, name, owner, problem FROM imports ORDER BY rowid"
        ):
            if job := self._jobs.get(import_id):
                found.append(
                    Pending(
                        import_id, name, "" if job.cancelled else job.problem, job.step, job.share
                    )
                )
            else:
                stopped = "" if self.library.is_running(owner) else _INTERRUPTED
                found.append(Pending(import_id, name, problem or stopped, "Importing", None))
        return found

    def close(self) -> None:
        """Stop, leaving unfinished requests to be reported at the next start."""
        self._closing = True
        self._worker.shutdown(wait=False, cancel_futures=True)
        for job in list(self._jobs.values()):
            job.cancel()
