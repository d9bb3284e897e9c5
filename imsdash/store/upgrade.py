"""Bring a library of version 1 to version 2, so that its saved analyses show what they showed.

Version 1 chose bins by another rule, drew its samples in file order, and held only a sample of the
pixels of a large study. Saved analyses now spell out the first two, and the sets of pixels of a
large study are extended to all of its pixels.
"""

import json
import sqlite3
import zlib
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, urlencode

import numpy as np

from imsdash.analysis.binning import THESIS_WIDTH_DA
from imsdash.core import progress
from imsdash.core.errors import ImsdashError
from imsdash.core.options import as_text
from imsdash.core.section import Pixels, Section, Spectra
from imsdash.core.study import Study, is_sampled, nearest_sampled, sample_of
from imsdash.store.database import VERSION
from imsdash.store.library import Library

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


def upgrade(library: Library) -> None:
    """Upgrade in one transaction, unless that has been done."""
    database = library.database
    if database.version == VERSION:
        return
    # Sections are read before the transaction, so that another process never waits long for it.
    saved = {row[0] for row in database.rows("SELECT section FROM analyses")}
    studies = {row[0] for row in database.rows("SELECT section FROM annotations") if "." in row[0]}
    implied: dict[str, _Implied] = {}
    stand_ins: dict[str, tuple[int, np.ndarray]] = {}
    for done, section_id in enumerate(ids := sorted(saved | studies)):
        progress.report("Upgrading the library", done / len(ids))
        try:
            entries = [library.entry(member) for member in section_id.split(".")]
            section = library.join(entries) if len(entries) > 1 else library.open(entries[0])
        except ImsdashError:  # damaged; once it is restored, the usual bins are the best guess
            implied[section_id] = _Implied({"bin_width": as_text(THESIS_WIDTH_DA)}, {})
            continue
        implied[section_id] = _Implied(_bins(section), _order(section))
        if isinstance(section, Study) and is_sampled(section):
            stand_ins[section_id] = section.stride, _stand_ins(section)

    with database.transaction() as connection:
        if connection.execute("PRAGMA user_version").fetchone()[0] == VERSION:
            return
        for section_id in saved:
            _pin_analyses(connection, section_id, implied[section_id])
        for section_id, (stride, stand_in) in stand_ins.items():
            _extend_study(connection, section_id, stride, stand_in)
        # The import's sentence on bins describes a rule that no longer applies.
        connection.execute("UPDATE sections SET summary = json_set(summary, '$.bins', '')")
        # `imsdash demo` now makes other data, so a report's command names the stored section.
        connection.execute(
            "UPDATE sections SET source = json_object('name', 'sections/' || digest, 'reading', "
            "json('{}')) WHERE json_extract(source, '$.demo')"
        )
        connection.execute(f"PRAGMA user_version = {VERSION}")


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
