"""Bring files into the library, in the background and one at a time."""

import shutil
import threading
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from imsdash.core.errors import ImsdashError
from imsdash.io import ANNOTATION_SUFFIXES, discover, files_of
from imsdash.io.files import files_below
from imsdash.io.stain import SUFFIXES as STAIN_SUFFIXES
from imsdash.services import section_import
from imsdash.services.jobs import Job
from imsdash.services.uploads import Uploads
from imsdash.store.library import Library
from imsdash.store.records import ImportRecord, ImportRequest, ImportState, Source

_INTERRUPTED = "The server stopped during this import. Nothing was lost; try again."
_UNRECORDED = "The library could not be written to. Check the disk's free space, and try again."
_NAMED_FILES = 5


@dataclass(frozen=True)
class ImportStatus:
    """What the Library page says of one import."""

    id: str
    name: str
    state: ImportState
    message: str
    """The current step, the problem or the remark."""
    share: float | None = None


class ImportQueue:
    """Starts, lists, cancels and repeats imports."""

    def __init__(self, library: Library, uploads: Uploads, import_dir: Path | None) -> None:
        self.library, self.uploads, self.import_dir = library, uploads, import_dir
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="imsdash-import")
        self._jobs: dict[str, tuple[Job, Future[None]]] = {}
        self._guard = threading.Lock()
        """Held while a request's row and its job change together."""
        self._closing = False

    def offered(self) -> dict[str, Path]:
        """List the sections in the administrator's folder. Nothing else can be opened in place."""
        folder = self.import_dir
        if folder is None:
            return {}
        return {path.relative_to(folder).as_posix(): path for path in discover(folder)}

    def start_offered(self, name: str, user: str) -> None:
        """Import one of :meth:`offered`."""
        if (path := self.offered().get(name)) is None:
            raise ImsdashError("That file is not in the server's import folder.")
        self.start([ImportRequest(Source(path.name, path=str(path)))], user)

    def start_upload(self, upload: str, user: str) -> list[str]:
        """Import every section in a complete upload, and return their names."""
        with self.uploads.taken(upload) as folder:
            parts = {path: files_of(path) for path in discover(folder)}
            uses = Counter(file for files in parts.values() for file in files)
            ignored = [file for file in files_below(folder) if file not in uses]
            if not parts:
                raise ImsdashError(
                    "None of these files is a section. imsdash reads imzML with its ibd, Analyze "
                    "7.5, AnnData, Bruker peak lists in a folder or zip, and tables as CSV, TSV or "
                    "xlsx." + _where_they_belong(ignored)
                )

            # Each section gets its own original, so that deleting it leaves none of its files.
            originals, requests = self.library.originals, []
            try:
                for path, files in parts.items():
                    original = originals.name_for(path.relative_to(folder.parent).as_posix())
                    requests.append(ImportRequest(Source(path.name, original=original)))
                    _hand_over(files, folder.parent, originals.folder_of(original), uses)
                self.start(requests, user)
            except (ImsdashError, OSError):
                for request in requests:
                    originals.discard(request.source.original)
                raise
        if ignored:
            request = ImportRequest(Source(ignored[0].name))
            self.library.imports.add([request], user, ImportState.REMARK, _ignored_remark(ignored))
        return [path.name for path in parts]

    def start(self, requests: list[ImportRequest], user: str) -> None:
        """Queue requests."""
        with self._guard:
            for record in self.library.imports.add(requests, user):
                self._submit(record)

    def _submit(self, record: ImportRecord) -> None:
        job = Job(partial(self._read, record), patient=True)
        self._jobs[record.id] = job, self._worker.submit(self._run, record, job)

    def _read(self, record: ImportRecord) -> str:
        """Do the import, and return any remark on it."""
        library, request, source = self.library, record.request, record.request.source
        if request.correcting:
            section_import.read_again(library, request, record.made_by)
            return ""
        section, is_new = section_import.read_new(library, request, record.made_by, review=True)
        if is_new:
            twins = [other for other in library.sections.all() if other.digest == section.digest]
            if len(twins) == 1:
                return ""
            return (
                f"{source.name} holds the same spectra as {twins[0].title}, with another pixel "
                "size. It was added as a section of its own."
            )
        remark = f"{source.name} holds the same data as {section.title}, so nothing was added."
        if section_import.has_source(library, section):
            self._discard_unused(source.original)
            return remark
        library.sections.set_source(section, replace(source, title=section.source.title))
        return f"{remark} It is kept as that section's original file."

    def _run(self, record: ImportRecord, job: Job) -> None:
        job.run()
        imports = self.library.imports
        with self._guard:
            del self._jobs[record.id]
            if job.is_cancelled:
                if not self._closing:  # else the request stays, and is reported at the next start
                    self._remove(record)
            elif job.problem:
                imports.finish(record.id, ImportState.FAILED, job.problem)
            elif job.value:
                imports.finish(record.id, ImportState.REMARK, job.value)
            else:
                imports.delete(record.id)

    def _remove(self, record: ImportRecord) -> None:
        self.library.imports.delete(record.id)
        self._discard_unused(record.request.source.original)

    def _discard_unused(self, original: str) -> None:
        if not self.library.sections.uses_original(original):
            self.library.originals.discard(original)

    def _find(self, import_id: str) -> ImportRecord | None:
        return next((found for found in self.library.imports.all() if found.id == import_id), None)

    def _is_running(self, record: ImportRecord) -> bool:
        if record.state is not ImportState.PENDING:
            return False
        if record.process == self.library.scratch.process:
            return record.id in self._jobs
        return self.library.scratch.is_running(record.process)

    def _cancel(self, record: ImportRecord) -> None:
        job, future = self._jobs[record.id]
        job.cancel()
        if future.cancel():  # it was still waiting for its turn
            del self._jobs[record.id]
            self._remove(record)

    def dismiss(self, import_id: str) -> None:
        """Cancel an import, or clear away a failure or a remark."""
        with self._guard:
            if (record := self._find(import_id)) is None:
                return
            if import_id in self._jobs:
                self._cancel(record)
            elif self._is_running(record):
                raise ImsdashError("Another imsdash process is importing this. Let it finish.")
            else:
                self._remove(record)

    def _corrections(self, section_id: str) -> list[ImportRecord]:
        records = self.library.imports.all()
        return [record for record in records if record.request.correcting == section_id]

    def is_correcting(self, section_id: str) -> bool:
        """Tell whether a section is being read again, or is waiting for that."""
        with self._guard:
            return any(map(self._is_running, self._corrections(section_id)))

    def cancel_corrections(self, section_id: str) -> None:
        """Stop reading a section again, and clear away failures to do so."""
        with self._guard:
            for record in self._corrections(section_id):
                if record.id in self._jobs:
                    self._cancel(record)
                self.library.imports.delete(record.id)

    def retry(self, import_id: str) -> None:
        """Start a failed or interrupted import again."""
        with self._guard:
            record = self._find(import_id)
            if record is None or record.state is ImportState.REMARK or self._is_running(record):
                return
            if self.library.imports.claim(record):
                self._submit(record)

    def statuses(self) -> list[ImportStatus]:
        """List the imports that are waiting, running, or have something to say."""
        with self._guard:
            return [self._status(record) for record in self.library.imports.all()]

    def _status(self, record: ImportRecord) -> ImportStatus:
        status = ImportStatus(record.id, record.request.source.name, record.state, record.message)
        if record.state is not ImportState.PENDING:
            return status
        if record.id in self._jobs:
            job, _ = self._jobs[record.id]
            return replace(status, message=job.step, share=job.share)
        if self._is_running(record):
            return replace(status, message="Importing")
        is_own = record.process == self.library.scratch.process
        message = _UNRECORDED if is_own else _INTERRUPTED
        return replace(status, state=ImportState.FAILED, message=message)

    def close(self) -> None:
        """Stop, leaving unfinished requests to be reported at the next start."""
        self._closing = True
        self._worker.shutdown(wait=False, cancel_futures=True)
        for job, _ in list(self._jobs.values()):
            job.cancel()


def _hand_over(files: list[Path], root: Path, new_root: Path, uses: Counter[Path]) -> None:
    """Move files to the same places under another folder. Those that others need are copied."""
    for file in files:
        target = new_root / file.relative_to(root)
        target.parent.mkdir(parents=True, exist_ok=True)
        if uses[file] > 1:
            shutil.copy(file, target)
        else:
            shutil.move(file, target)


def _ignored_remark(files: list[Path]) -> str:
    names = ", ".join(file.name for file in files[:_NAMED_FILES])
    if len(files) > _NAMED_FILES:
        names += f" and {len(files) - _NAMED_FILES:,} more"
    return f"Not imported, as not part of a section: {names}.{_where_they_belong(files)}"


def _where_they_belong(files: list[Path]) -> str:
    suffixes, hints = {file.suffix.lower() for file in files}, ""
    if suffixes & set(STAIN_SUFFIXES):
        hints += " Add an image with “Add a stain…” on Explore."
    if suffixes & set(ANNOTATION_SUFFIXES):
        hints += " Import annotations under Regions on Explore."
    if ".imsmodel" in suffixes:
        hints += " Add a model under Models."
    return hints
