"""Bring a library of version 1 to version 2, so that its saved analyses show what they showed.

Version 1 chose bins by another rule, drew its samples in file order, and held only a sample of the
pixels of a large study. Saved analyses now spell out the first two, and the sets of pixels of a
large study are extended to all of its pixels.
"""

import json
import sqlite3
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import numpy as np

from imsdash.analysis.binning import THESIS_WIDTH_DA
from imsdash.core import progress
from imsdash.core.errors import ImsdashError
from imsdash.core.options import as_text
from imsdash.core.section import Pixels, Section, Spectra
from imsdash.core.study import Study, is_sampled, join_within_memory, nearest_sampled, sample_of
from imsdash.io import stored
from imsdash.io.files import naming

_BIN_SETTINGS = ("bin_width", "bin_ppm", "kernel")
_MOST_MERGED = 0.01
_PPM_RANGE = (2, 50)
_GAP_SAMPLE = 2_000_000


@dataclass(frozen=True)
class _Implied:
    """What version 1 did for one section or study without saying so."""

    bins: dict[str, str]
    order: dict[str, str]

    def spelled_out(self, query: dict[str, str]) -> dict[str, str]:
        """Add it to a recipe's settings."""
        has_bins = any(query.get(name) for name in _BIN_SETTINGS)
        return query | self.order | ({} if has_bins else self.bins)


def migrate(connection: sqlite3.Connection, folder: Path) -> None:
    """Rewrite the saved analyses and the large studies."""
    saved = {row[0] for row in connection.execute("SELECT section FROM analyses")}
    annotated = {row[0] for row in connection.execute("SELECT section FROM annotations")}
    section_ids = sorted(saved | {section_id for section_id in annotated if "." in section_id})
    for done, section_id in enumerate(section_ids):
        progress.report("Upgrading the library", done / len(section_ids))
        try:
            section = open_data(connection, folder, section_id)
        except ImsdashError:  # damaged; once it is restored, the usual bins are the best guess
            usual = _Implied({"bin_width": as_text(THESIS_WIDTH_DA)}, {})
            _pin_analyses(connection, section_id, usual)
            continue
        _pin_analyses(connection, section_id, _Implied(_bins(section), _order(section)))
        if isinstance(section, Study) and is_sampled(section):
            _extend_study(connection, section_id, section.stride, _stand_ins(section))
    # `imsdash demo` makes other data than it did, so a report's command names the stored section.
    connection.execute(
        "UPDATE sections SET source = json_object('name', 'sections/' || digest, 'reading', "
        "json('{}')) WHERE json_extract(source, '$.demo')"
    )


def open_data(connection: sqlite3.Connection, folder: Path, section_id: str) -> Section:
    """Return a section, or the study whose id is its members' ids joined by dots."""
    digests = dict(connection.execute("SELECT id, digest FROM sections"))
    members = []
    for member in section_id.split("."):
        with naming(member):
            members.append(stored.load(folder / "sections" / digests.get(member, member)))
    if len(members) == 1:
        return members[0]
    pixels, peaks = sum(map(len, members)), sum(len(member.mz) for member in members)
    return join_within_memory(members.__getitem__, len(members), pixels, peaks)


def _bins(section: Section) -> dict[str, str]:
    """Return 0.25 Da bins or, if those merge over 1% of the peaks, a tolerance that does not."""
    if section.shared_mz is not None:
        return {}
    if _merged_share(section.spectra) <= _MOST_MERGED:
        return {"bin_width": as_text(THESIS_WIDTH_DA)}
    spectra = section.spectra
    if isinstance(section, Study):
        spectra = spectra.keep_spectra(section.sampled)
    some = np.arange(spectra.size) % max(len(spectra.mz) // _GAP_SAMPLE, 1) == 0
    gaps = np.diff(np.log(spectra.keep_spectra(some).mz)) * 1e6
    gaps = gaps[gaps > 0]
    widest = np.quantile(gaps, _MOST_MERGED) / 2 if len(gaps) else np.inf
    return {"bin_ppm": as_text(float(np.floor(np.clip(widest, *_PPM_RANGE))))}


def _merged_share(spectra: Spectra) -> float:
    """Return the share of peaks that lie in the same 0.25 Da bin as the one before them."""
    merged, step = 0, max(_GAP_SAMPLE * spectra.size // len(spectra.mz), 1)
    for start in range(0, spectra.size, step):
        part = spectra.part(slice(start, min(start + step, spectra.size)))
        same_bin = np.diff(np.floor(part.mz / THESIS_WIDTH_DA + 1e-9)) == 0
        same_pixel = np.diff(np.repeat(np.arange(part.size), part.counts)) == 0
        merged += int(np.count_nonzero(same_bin & same_pixel))
    return merged / len(spectra.mz)


def _order(section: Section) -> dict[str, str]:
    order = section.sampled_grid.only(section.spectra.counts > 0).raster_order()
    return {"pixel_order": "file"} if (np.diff(order) < 0).any() else {}


def _pin_analyses(connection: sqlite3.Connection, section_id: str, implied: _Implied) -> None:
    query = "SELECT rowid, address FROM analyses WHERE section = ?"
    for row, address in connection.execute(query, (section_id,)).fetchall():
        settings = {"rank": "dipps"} | dict(parse_qsl(address))
        if not settings.get("model"):
            settings = implied.spelled_out(settings)
        if pins := settings.get("pins"):
            settings["pins"] = "|".join(
                urlencode(implied.spelled_out(dict(parse_qsl(pin)))) if "=" in pin else pin
                for pin in pins.split("|")
            )
        connection.execute(
            "UPDATE analyses SET address = ? WHERE rowid = ?", (urlencode(settings), row)
        )


def _stand_ins(study: Study) -> np.ndarray:
    """Return for each pixel the place, in version 1's sample, of the nearest sampled pixel."""
    own = replace(study.sampled_grid, column=study.own_column, row=study.own_row)
    sampled = np.concatenate([sample_of(own.only(span), study.stride, 0) for span in study.spans])
    return np.asarray((np.cumsum(sampled) - 1)[nearest_sampled(study.sampled_grid, sampled)])


def _extend_study(
    connection: sqlite3.Connection, section_id: str, stride: int, stand_ins: np.ndarray
) -> None:
    """Replace each set of sampled pixels by one of all pixels, wherever it is referred to."""
    blobs = connection.execute("SELECT id, data FROM blobs WHERE section = ?", (section_id,))
    for old_id, data in blobs.fetchall():
        try:
            old = Pixels.unpacked(zlib.decompress(data), int(stand_ins.max()) + 1)
        except zlib.error:  # a stain or an outline
            continue
        new = Pixels(old.mask[stand_ins])
        connection.execute(
            "UPDATE OR REPLACE blobs SET id = ?, data = ? WHERE section = ? AND id = ?",
            (new.id, zlib.compress(new.packed()), section_id, old_id),
        )
        for table, column in (("analyses", "address"), ("annotations", "document")):
            connection.execute(
                f"UPDATE {table} SET {column} = replace({column}, ?, ?) WHERE section = ?",
                (old_id, new.id, section_id),
            )
    query = "SELECT rowid, document FROM annotations WHERE section = ?"
    for row, text in connection.execute(query, (section_id,)).fetchall():
        document = json.loads(text)
        if stain := document.get("stain"):  # the picture has grown by the stride
            stain["matrix"] = (np.diag([stride, stride, 1]) @ stain["matrix"]).tolist()
            stain["landmarks"] = [
                [stain_x, stain_y, stride * x, stride * y]
                for stain_x, stain_y, x, y in stain["landmarks"]
            ]
            connection.execute(
                "UPDATE annotations SET document = ? WHERE rowid = ?", (json.dumps(document), row)
            )
