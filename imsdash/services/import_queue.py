"""Bring files into the library, in the background and one at a time."""

import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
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
        self._jobs: dict[str, Job] = {}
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
        folder = self.uploads.files(upload)
        parts = {path: files_of(path) for path in discover(folder)}
        uses = Counter(file for files in parts.values() for file in files)
        ignored = [file for file in files_below(folder) if file not in uses]
        if not parts:
            self.uploads.discard(upload)
            raise ImsdashError(
                "None of these files is a section. imsdash reads imzML with its ibd, Analyze 7.5, "
                "AnnData, Bruker peak lists in a folder or zip, and tables as CSV, TSV or xlsx."
                + _where_they_belong(ignored)
            )

        # Each section gets its own original, so that deleting it leaves none of its files.
        originals, requests = self.library.originals, []
        for path, files in parts.items():
            original = originals.name_for(path.relative_to(folder.parent).as_posix())
            for file in files:
                target = originals.folder_of(original) / file.relative_to(folder.parent)
                target.parent.mkdir(parents=True, exist_ok=True)
                if uses[file] > 1:
                    shutil.copy(file, target)
                else:
                    file.rename(target)
            requests.append(ImportRequest(Source(path.name, original=original)))
        self.start(requests, user)
        if ignored:
            request = ImportRequest(Source(ignored[0].name))
            self.library.imports.add([request], user, ImportState.REMARK, _ignored_remark(ignored))
        self.uploads.discard(upload)
        return [path.name for path in parts]

    def start(self, requests: list[ImportRequest], user: str) -> None:
        """Queue requests."""
        for record in self.library.imports.add(requests, user):
            self._submit(record)

    def _submit(self, record: ImportRecord) -> None:
        job = self._jobs[record.id] = Job(partial(self._read, record), patient=True)
        self._worker.submit(self._run, record, job)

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
        if section.source.is_demo or section_import.source_path(library, section.source):
            library.originals.discard(source.original)
            return remark
        library.sections.set_source(section, source)
        return f"{remark} It is kept as that section's original file."

    def _run(self, record: ImportRecord, job: Job) -> None:
        job.run()
        imports = self.library.imports
        if job.is_cancelled:
            if not self._closing:  # if it is, the request stays and is reported at the next start
                self._remove(record)
        elif job.problem:
            imports.finish(record.id, ImportState.FAILED, job.problem)
        elif job.value:
            imports.finish(record.id, ImportState.REMARK, job.value)
        else:
            imports.delete(record.id)
        del self._jobs[record.id]

    def _remove(self, record: ImportRecord) -> None:
        self.library.imports.delete(record.id)
        if not record.request.correcting and record.state is not ImportState.REMARK:
            self.library.originals.discard(record.request.source.original)

    def _find(self, import_id: str) -> ImportRecord | None:
        return next((found for found in self.library.imports.all() if found.id == import_id), None)

    def _is_running_elsewhere(self, record: ImportRecord) -> bool:
        is_pending = record.state is ImportState.PENDING
        return is_pending and self.library.scratch.is_running(record.process)

    def dismiss(self, import_id: str) -> None:
        """Cancel an import, or clear away a failure or a remark."""
        if job := self._jobs.get(import_id):
            job.cancel()
        elif record := self._find(import_id):
            if self._is_running_elsewhere(record):
                raise ImsdashError("Another imsdash process is importing this. Let it finish.")
            self._remove(record)

    def cancel_corrections(self, section_id: str) -> None:
        """Stop reading a section again, and clear away failures to do so."""
        for record in self.library.imports.all():
            if record.request.correcting != section_id:
                continue
            if job := self._jobs.get(record.id):
                job.cancel()
            self.library.imports.delete(record.id)

    def retry(self, import_id: str) -> None:
        """Start a failed or interrupted import again."""
        record = self._find(import_id)
        if record and not self._is_running_elsewhere(record) and self.library.imports.claim(record):
            self._submit(replace(record, state=ImportState.PENDING))

    def statuses(self) -> list[ImportStatus]:
        """List the imports that are waiting, running, or have something to say."""
        statuses = []
        for record in self.library.imports.all():
            status = ImportStatus(
                record.id, record.request.source.name, record.state, record.message
            )
            if record.state is ImportState.PENDING:
                if job := self._jobs.get(record.id):
                    status = replace(status, message=job.step, share=job.share)
                elif self._is_running_elsewhere(record):
                    status = replace(status, message="Importing")
                else:
                    status = replace(status, state=ImportState.FAILED, message=_INTERRUPTED)
            statuses.append(status)
        return statuses

    def close(self) -> None:
        """Stop, leaving unfinished requests to be reported at the next start."""
        self._closing = True
        self._worker.shutdown(wait=False, cancel_futures=True)
        for job in list(self._jobs.values()):
            job.cancel()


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
