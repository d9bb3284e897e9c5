"""Get each spectrum's position and array locations out of the XML of an imzML file.

A file repeats one block of XML for each pixel, with only the numbers changed. So a real XML
parser reads the first block, and the block itself then serves as a pattern that lifts the numbers
from those that follow. A block that differs in any other way is parsed in turn.
"""

import re
import xml.etree.ElementTree as ET
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from imsdash.core import limits, progress
from imsdash.core.arrays import F64, I32
from imsdash.core.errors import ImsdashError
from imsdash.io.files import parse_xml

_CHUNK = 4_000_000
_LONGEST_BLOCK = 1_000_000
_MOST_LAYOUTS = 2000
_PREFIX = rb"(?:[\w.-]+:)?"
_FIRST = re.compile(rb"<!--.*?-->|(<" + _PREFIX + rb"spectrum[\s>])", re.DOTALL)
_END = re.compile(rb"<!--.*?(?:-->|\Z)|</" + _PREFIX + rb"(spectrum|spectrumList)\s*>", re.DOTALL)
_TAG = re.compile(
    rb"<!--.*?-->|<\?.*?\?>|<(/?)([\w.:-]+)(?:[^<>\"']|\"[^\"]*\"|'[^']*')*+>", re.DOTALL
)
_ATTRIBUTE = re.compile(rb"""\s([\w.:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_FIXED = (b"accession", b"ref", b"name", b"cvRef", b"unitAccession", b"unitName", b"unitCvRef")
_ARRAYS = {"MS:1000514": "m/z", "MS:1000515": "intensity"}
_LOCATION = ("IMS:1000102", "IMS:1000103", "IMS:1000104")

Terms = dict[str, dict[str, str]]
"""The attributes of each cvParam by accession, and of each userParam by name."""


class Layout(NamedTuple):
    """What the spectra with one pattern of XML have in common."""

    spectrum: Terms
    mz: Terms
    intensity: Terms
    extra_arrays: bool


class Index(NamedTuple):
    """The XML's content."""

    header: ET.Element
    layouts: list[Layout]
    layout_of: I32
    numbers: F64
    """For each spectrum: x, y, z, SCiLS's z, then offset, count and bytes of each array, or -1."""


@dataclass
class _Pattern:
    regex: re.Pattern[bytes]
    layout: int
    columns: list[int]
    """The column of ``Index.numbers`` that each group of ``regex`` fills."""
    constants: list[float]
    found: list[tuple[bytes, ...]] = field(default_factory=list)


def terms(element: ET.Element, groups: dict[str, Terms]) -> Terms:
    """Collect the terms below an element, with its references to groups resolved."""
    found: Terms = {}
    for child in element.iter():
        if child.tag == "referenceableParamGroupRef":
            found = groups.get(child.get("ref", ""), {}) | found
        elif child.tag in ("cvParam", "userParam"):
            found[child.get("accession") or child.get("name", "")] = child.attrib
    return found


def param_groups(header: ET.Element) -> dict[str, Terms]:
    """Return the header's named groups of terms."""
    return {
        group.get("id", ""): terms(group, {}) for group in header.iter("referenceableParamGroup")
    }


def read_index(path: Path) -> Index:
    """Read the XML in one pass, with memory that grows only with the number of pixels."""
    with path.open("rb") as file:
        head, rest = _split_header(file)
        header = parse_xml(head)
        declaration = re.match(rb"(?:\xef\xbb\xbf)?<\?xml.*?\?>|", head, re.DOTALL)
        reader = _Blocks(declaration[0] if declaration else b"", param_groups(header))
        parts, size = [], max(path.stat().st_size, 1)
        for part in reader.read(file, rest):
            parts.append(part)
            limits.require(sum(len(layouts) for layouts, _ in parts), limits.PIXELS, "pixels")
            progress.report(f"Reading {path.name}", file.tell() / size)
    layout_of, numbers = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return Index(header, reader.layouts, layout_of, numbers)


def _split_header(file: BinaryIO) -> tuple[bytes, bytes]:
    """Return all that precedes the first spectrum, closed off as a document, and what follows."""
    data = b""
    while True:
        more = file.read(max(len(data), 1 << 16))
        data += more
        if not data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
            raise ImsdashError("It is not an imzML file, which starts with XML.")
        first = next((match.start() for match in _FIRST.finditer(data) if match[1]), None)
        opened: list[bytes] = []
        for tag in _TAG.finditer(data, 0, len(data) if first is None else first):
            if tag[2] and not tag[0].endswith(b"/>"):
                opened = opened[:-1] if tag[1] else [*opened, tag[2]]
                limits.require(len(opened), limits.XML_DEPTH, "levels of XML nesting")
        if first is not None:
            return data[:first] + b"".join(b"</%s>" % tag for tag in reversed(opened)), data[first:]
        if not more:
            raise ImsdashError("It holds no spectra.")
        limits.require(len(data), limits.ANNOTATION_BYTES, "bytes before the first spectrum")


class _Blocks:
    def __init__(self, declaration: bytes, groups: dict[str, Terms]) -> None:
        self.declaration, self.groups = declaration, groups
        self.layouts: list[Layout] = []
        self.patterns: dict[bytes, _Pattern] = {}

    def read(self, file: BinaryIO, data: bytes) -> Iterator[tuple[I32, F64]]:
        pattern, at = None, 0
        while True:
            order = array("i")
            while True:
                if not (pattern and (match := pattern.regex.match(data, at))):
                    end = next((tag for tag in _END.finditer(data, at) if tag[1]), None)
                    if end is None or end[1] == b"spectrumList":
                        break
                    pattern = self._pattern(data[at : end.end()])
                    match = pattern.regex.match(data, at)
                    assert match
                pattern.found.append(match.groups())
                order.append(pattern.layout)
                at = match.end()
            yield self._numbers(np.array(order, np.int32))
            if end:
                return
            limits.require(len(data) - at, _LONGEST_BLOCK, "bytes of XML for one spectrum")
            if not (more := file.read(_CHUNK)):
                raise ImsdashError("Its XML stops in the middle. Copy the file again.")
            data, at = data[at:] + more, 0

    def _numbers(self, order: I32) -> tuple[I32, F64]:
        numbers = np.empty((len(order), 10))
        for pattern in self.patterns.values():
            if pattern.found:
                block = np.tile(pattern.constants, (len(pattern.found), 1))
                block[:, pattern.columns] = [[*map(_number, row)] for row in pattern.found]
                numbers[order == pattern.layout] = block
                pattern.found.clear()
        return order, numbers

    def _pattern(self, block: bytes) -> _Pattern:
        limits.require(len(block), _LONGEST_BLOCK, "bytes of XML for one spectrum")
        literals, at = [], 0
        for attribute in _ATTRIBUTE.finditer(block):
            if attribute[1] not in _FIXED:
                start, stop = attribute.span(attribute.lastindex or 0)
                literals.append(block[at:start])
                at = stop
        literals.append(block[at:])
        # Each varying value gives way to its own number, which the parsed tree then shows.
        numbered = b"".join(b"%s#%d" % (text, slot) for slot, text in enumerate(literals[:-1]))
        numbered += literals[-1]
        if numbered not in self.patterns:
            limits.require(len(self.layouts) + 1, _MOST_LAYOUTS, "kinds of spectrum entry")
            self.patterns[numbered] = self._learn(numbered, literals)
        return self.patterns[numbered]

    def _learn(self, numbered: bytes, literals: list[bytes]) -> _Pattern:
        root = parse_xml(self.declaration + b"<block>" + numbered + b"</block>")
        arrays = [terms(element, self.groups) for element in root.iter("binaryDataArray")]
        chosen = []
        for accession, name in _ARRAYS.items():
            if not (found := [array_terms for array_terms in arrays if accession in array_terms]):
                raise ImsdashError(f"A spectrum has no {name} array.")
            chosen.append(found[0])
        own = terms(root, self.groups)
        wanted = [
            own.get(name) for name in ("IMS:1000050", "IMS:1000051", "IMS:1000052", "3DPositionZ")
        ]
        if not (wanted[0] and wanted[1]):
            raise ImsdashError("A spectrum has no position, so this is not an imaging file.")
        wanted += [array_terms.get(name) for array_terms in chosen for name in _LOCATION]

        constants, column_of = [-1.0] * len(wanted), {}
        for column, term in enumerate(wanted):
            value = term.get("value", "") if term else "-1"
            if re.fullmatch(r"#\d+", value):
                column_of[int(value[1:])] = column
            else:
                constants[column] = _number(value.encode())
        source = b"".join(
            re.escape(text) + (b"([^%c]*+)" if slot in column_of else b"[^%c]*+") % text[-1]
            for slot, text in enumerate(literals[:-1])
        )
        self.layouts.append(Layout(own, chosen[0], chosen[1], len(arrays) > len(chosen)))
        columns = [column_of[slot] for slot in sorted(column_of)]
        regex = re.compile(source + re.escape(literals[-1]))
        return _Pattern(regex, len(self.layouts) - 1, columns, constants)


def _number(text: bytes) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
