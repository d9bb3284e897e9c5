"""Tables as people and spreadsheets save them: find the header, then read the numbers."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import numpy as np
import polars as pl
from python_calamine import CalamineWorkbook

from imsdash.core import limits
from imsdash.core.arrays import F64
from imsdash.core.errors import ImsdashError
from imsdash.io.files import foreign_parser, open_zip

_SEPARATORS = "\t;,| "
# Beside digits, only the µ of a unit matters, and a wider guess turns that into other letters.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "latin_1"]
_HEADER_LINES = 200
_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "?", "."]
_SUMMARY_ROW = r"(?i)^\s*(grand )?(totals?|sum|mean|average)\b"
_ERROR_CELL = r"^(#N/[A-Z]|#[\p{Lu}/0]+[!?]|#+\t)"  # such as #DIV/0!, which starts no comment
_COMMA_GROUPS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_POINT_GROUPS = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"
_LINE = "line"

IsHeader = Callable[[list[str]], bool]


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """Reduce a column name to lower-case letters and digits, less any part in brackets."""
    name = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[(\[].*?[)\]]|[\W_]", "", name)


def find(header: Sequence[str], pattern: str) -> int | None:
    """Return the column whose plain name matches, trying the pattern's ``||`` parts in turn."""
    for choice in pattern.split("||"):
        regex = re.compile(choice)
        found = [at for at, name in enumerate(header) if regex.fullmatch(plain(name))]
        found = [at for at in found if not re.search(r"[(\[]", header[at])] or found  # x, x (µm)
        if len(found) > 1:
            first, second = (header[at] for at in found[:2])
            raise ImsdashError(f"The columns {first!r} and {second!r} mean the same. Remove one.")
        if found:
            return found[0]
    return None


def text_of(data: bytes) -> str:
    """Decode a text file, with every line ending in a bare newline."""
    decoded = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=9).best()
    if decoded is None:
        raise ImsdashError("It is not a text file.")
    text = str(decoded)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


class Head(NamedTuple):
    """A table's header, and the text below it."""

    names: tuple[str, ...]
    separator: str
    line: int
    body: str


def find_head(text: str, is_header: IsHeader) -> Head | None:
    """Try each separator on each of the first lines, until one gives a header."""
    at = 0
    for number in range(1, _HEADER_LINES):
        end = text.find("\n", at) + 1 or len(text)
        line, at = text[at:end].lstrip("#\ufeff").strip("\n"), end
        for separator in (mark for mark in _SEPARATORS if mark in line):
            try:
                cells = next(
                    csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True)
                )
            except csv.Error:
                continue
            if is_header(names := [cell.strip() for cell in cells]):
                return Head(tuple(names), separator, number, text[end:])
    return None


def read_table(path: Path, is_header: IsHeader, expected: str) -> "Table":
    """Read a text table or a workbook. ``expected`` tells the user which columns are needed."""
    limits.require(path.stat().st_size, limits.TABLE_BYTES, "bytes in a table")
    texts = _sheets(path) if path.suffix.lower() == ".xlsx" else [text_of(path.read_bytes())]
    heads = [head for text in texts if (head := find_head(text, is_header))]
    if not heads:
        raise ImsdashError(f"No header row was found. {expected}")
    if len(heads) > 1:
        raise ImsdashError("Several sheets hold such a table. Save each as a file of its own.")
    table = Table.parse(heads[0], lambda line: f"line {heads[0].line + line + 1}")
    if not len(table):
        raise ImsdashError("It has a header but no rows.")
    return table


def _sheets(path: Path) -> Iterator[str]:
    with open_zip(path) as archive, foreign_parser("an xlsx workbook"):
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)', member.read(4096))
            if corner:  # a sheet is loaded as a full rectangle
                columns = sum(
                    26**place * (letter - 64) for place, letter in enumerate(corner[1][::-1])
                )
                limits.require(
                    columns * int(corner[2]), limits.TABLE_CELLS // 4, "cells in a sheet"
                )
        with CalamineWorkbook.from_path(path) as book:
            for name in book.sheet_names:
                text = io.StringIO()
                rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
                yield text.getvalue()


@dataclass
class Table:
    """Cells as text, under a header."""

    header: list[str]
    cells: pl.DataFrame
    lines: pl.Series
    """Each row's line below the header, from 0."""
    separator: str
    where: Callable[[int], str]

    @classmethod
    def parse(cls, head: Head, where: Callable[[int], str]) -> "Table":
        """Split the text below a header, less blank rows, comments, units and totals."""
        header, separator, body = list(head.names), head.separator, head.body
        if separator == " ":
            body = re.sub(r"(?m)^ +| +$| +(?= )", "", body)
        elif f'{separator} "' in body:
            body = body.replace(f'{separator} "', f'{separator}"')
        limits.require((body.count("\n") + 1) * len(header), limits.TABLE_CELLS, "cells")
        names = [str(at) for at in range(len(header) + 1)]  # one spare, to notice rows too long
        with foreign_parser("a table with matching quotation marks"):
            cells = pl.read_csv(
                f"{separator.join(names)}\n{body}".encode(),
                separator=separator,
                infer_schema=False,
                truncate_ragged_lines=True,
                row_index_name=_LINE,
            )
        # Data rows start with a number, so only the few that do not need a closer look.
        odd = cells.filter(pl.col("0").cast(pl.Float64, strict=False).is_null())
        joined = odd.select(
            pl.concat_str(names[:40], separator="\t", ignore_nulls=True)
        ).to_series()
        blank = joined.str.strip_chars().is_in(["", "\x1a"])
        skipped = blank | joined.str.starts_with("#") & ~joined.str.contains(_ERROR_CELL)
        skipped |= joined.str.contains(_SUMMARY_ROW)
        skipped |= joined.str.strip_chars() == "\t".join(filter(None, header[:40]))
        if len(odd) and odd[_LINE][0] == 0 and not skipped[0] and not re.search(r"\d", joined[0]):
            units = (cell or "" for cell in odd.row(0)[1:])
            header = [
                f"{name} ({unit})" if re.search("[µμun]?m", unit) and len(name) < 2 else name
                for name, unit in zip(header, units, strict=False)
            ]
            skipped[0] = True
        kept = (
            cells.filter(~pl.col(_LINE).is_in(odd[_LINE].filter(skipped).implode()))
            if skipped.any()
            else cells
        )
        table = cls(header, kept.drop(_LINE), kept[_LINE], separator, where)
        table._check_lengths(
            body if len(cells) == body.count("\n") + (not body.endswith("\n")) else ""
        )
        return table

    def _check_lengths(self, body: str) -> None:
        """Refuse rows with too many or too few cells, whose values would slip sideways."""
        spare = self.text(len(self.header)) != ""
        if len(self) and spare.all() and self.separator != ",":
            self.header.insert(0, "")  # R writes no heading over its row names
        elif spare.any():
            raise self.error(
                spare.arg_true()[0],
                "has more cells than the header. Decimal commas need another separator, such as "
                "a semicolon",
            )
        last = max(at for at, name in enumerate(self.header) if name)
        doubtful = self.cells.to_series(last).is_null().arg_true()
        lines = body.split("\n") if len(doubtful) and body else []
        for row, line in zip(doubtful, self.lines.gather(doubtful), strict=True):
            if lines and lines[line].count(self.separator) < last:
                raise self.error(row, "has fewer cells than the header")

    def __len__(self) -> int:
        return len(self.cells)

    def error(self, row: int, problem: str) -> ImsdashError:
        """Make an error that names the place of a row."""
        return ImsdashError(f"The row at {self.where(self.lines[int(row)])} {problem}.")

    def text(self, column: int) -> pl.Series:
        """Return a column's cells without surrounding space."""
        return self.cells.to_series(column).fill_null("").str.strip_chars()

    def numbers(self, required: Sequence[int], optional: Sequence[int] = ()) -> F64:
        """Return the required and then the optional columns, one in each row of the result.

        Only optional columns may have cells marked as missing, which become NaN.
        """
        columns = [*required, *optional]
        cells = pl.concat([self.cells.to_series(column) for column in columns], rechunk=False)
        values = cells.cast(pl.Float64, strict=False)

        def error(cell: int, problem: str) -> ImsdashError:
            name = self.header[columns[cell // len(self)]]
            shown = (cells[int(cell)] or "")[:40]
            return self.error(cell % len(self), f"has {shown!r} under {name!r}, {problem}")

        header_commas = any(re.fullmatch(r"\D*\d+,\d+", name) for name in self.header)
        if values.null_count() > cells.null_count() or header_commas:
            tidy = cells.str.replace_all(r"(\d)[\s'’](\d{3})\b", "$1$2").str.replace_all(
                r"(\d)[\s'’](\d{3})\b", "$1$2"
            )
            tidy = tidy.str.strip_chars().str.replace("−", "-", literal=True)
            values = self._with_points(tidy, error, header_commas=header_commas).cast(
                pl.Float64, strict=False
            )
            unread = values.is_null().arg_true()
            wrong = unread.filter(
                ~tidy.gather(unread).fill_null("").str.to_lowercase().is_in(_MISSING)
            )
            if len(wrong):
                raise error(wrong[0], "which is not a number")
        result = values.to_numpy().reshape(len(columns), len(self))
        if len(lacking := np.flatnonzero(~np.isfinite(result[: len(required)]))):
            raise error(int(lacking[0]), "where a number is needed")
        return result

    def _with_points(
        self, cells: pl.Series, error: Callable[[int, str], ImsdashError], *, header_commas: bool
    ) -> pl.Series:
        """Rewrite numbers with a decimal point, by the one convention that fits every cell."""
        numeric = cells.str.contains(r"^[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?$")
        commas, points = (numeric & cells.str.contains(mark, literal=True) for mark in ",.")
        decimal_commas = commas & ~cells.str.contains(_COMMA_GROUPS)
        decimal_points = points & ~cells.str.contains(_POINT_GROUPS)
        if decimal_commas.any() and decimal_points.any():
            rarer = min(decimal_commas, decimal_points, key=lambda found: found.sum())
            raise error(rarer.arg_true()[0], "but other cells use another decimal mark")
        # Spreadsheets separate cells with semicolons where the comma is the decimal mark.
        hinted = header_commas or (self.separator == ";" and commas.any())
        if decimal_commas.any() or (hinted and not decimal_points.any()):
            return cells.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
        if (
            commas.any()
            and not decimal_points.any()
            and not any(re.search(r"\d\.\d", name) for name in self.header)
        ):
            raise error(
                commas.arg_true()[0],
                "where the comma may mark decimals or thousands. Save the table with decimal "
                "points and no thousands marks",
            )
        return cells.str.replace_all(",", "", literal=True)
