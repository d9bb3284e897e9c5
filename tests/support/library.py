"""Put small sections in a library, and act on them as a user does."""

import base64
import html
import io
import re
import time

import numpy as np
import polars as pl

from imsdash.core.reading import Reading
from imsdash.core.section import Pixels
from imsdash.export.downloads import export
from imsdash.figures.address import open_view
from imsdash.services import section_import
from imsdash.services.editor import Editor
from imsdash.store.records import Author, ImportState

WIDTH, HEIGHT = 12, 8
ANN, BOB = Author("ann", "tab 1"), Author("bob", "tab 2")


def write_bands(path, seed=0):
    """Write a table of 12 × 8 pixels, with three tissues in bands of 6, 4 and 2 columns."""
    rng, lines = np.random.default_rng(seed), ["x,y,500.1,600.2,700.3,800.4"]
    for y in range(HEIGHT):
        for x in range(WIDTH):
            heights = rng.integers(5, 12, 4)
            heights[np.searchsorted([6, 10], x, "right")] += 900
            lines.append(",".join(map(str, [x + 1, y + 1, *heights])))
    path.write_text("\n".join(lines))
    return path


def add_bands(workspace, path, seed=0):
    """Import such a table, and return the section's id."""
    write_bands(path, seed)
    return section_import.import_in_place(workspace.library, path, Reading(), "ann").id


def columns(start, stop):
    """Return some columns of such a section."""
    column = np.arange(WIDTH * HEIGHT) % WIDTH
    return Pixels((start <= column) & (column < stop))


def editor(workspace, dataset_id, author=ANN, seen_revision=None):
    return Editor(workspace.open(dataset_id), author, seen_revision)


def view_of(workspace, dataset_id="", **address):
    """Open an address. With no id, it shows the first section."""
    texts = {name: str(value) for name, value in address.items()}
    return open_view(workspace, texts | {"section": dataset_id})


def cluster_reference(view, number):
    """Return how an address refers to a cluster's pixels."""
    return view.dataset.store_pixels(view.segmentation.pixels(number))


def exported_text(view, what):
    return export(view, what).data.decode("utf-8-sig")


def exported_table(view, what):
    return pl.read_csv(export(view, what).data)


def unpack_report(report, folder):
    """Save the files that a report holds, and return its commands."""
    for name, data in re.findall(r'download="(.*?)" href="data:.*?,(.*?)"', report):
        (folder / name).write_bytes(base64.b64decode(data))
    return html.unescape(re.search('(?s)<pre id="command">(.*?)<', report)[1])


def save(workspace, dataset_id, name, address="k=3"):
    dataset = workspace.open(dataset_id)
    versions = tuple(member.version for member in dataset.members)
    return workspace.library.saved.add(
        dataset_id, name, address, revision=dataset.revision, versions=versions, user="ann"
    )


def upload(workspace, *paths, root=None):
    """Send whole files, under their names or their paths from ``root``."""
    names = [path.relative_to(root).as_posix() if root else path.name for path in paths]
    sizes = [path.stat().st_size for path in paths]
    upload_id = workspace.uploads.start(list(zip(names, sizes, strict=True)))
    data = b"".join(path.read_bytes() for path in paths)
    workspace.uploads.append(upload_id, 0, io.BytesIO(data))
    return upload_id


def settled(workspace):
    """Wait for the imports, and return what they have to say."""
    deadline = time.monotonic() + 120
    while True:
        statuses = workspace.imports.statuses()
        if all(status.state is not ImportState.PENDING for status in statuses):
            return statuses
        assert time.monotonic() < deadline, statuses
        time.sleep(0.01)


def import_upload(workspace, *paths):
    """Upload and import files, and return the library's newest section."""
    workspace.imports.start_upload(upload(workspace, *paths), "ann")
    settled(workspace)
    return workspace.library.sections.all()[-1]


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())
