"""Annotations in and out: flexImaging XML, Aperio XML and QuPath GeoJSON."""

import gzip
import json
import xml.etree.ElementTree as ET
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely import affinity, geometry

from imsdash.core import limits
from imsdash.core.arrays import F64
from imsdash.core.errors import ImsdashError
from imsdash.io.files import SPOT_NAME, foreign_parser, open_zip, parse_xml

_ELLIPSE, _OPEN_LINES = "2", ("3", "4")


def read(path: Path) -> dict[str, Any]:
    """Return each name's shape in pixels of the slide or, from flexImaging, its (x, y) spots."""
    data = _unpacked(path)
    if data.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<"):
        root = parse_xml(data)
        if root.tag == "ClinProtSpectraImport":
            return _checked(_spots(root))
        if root.tag != "Annotations":
            raise ImsdashError("It is neither a flexImaging spectra list nor Aperio annotations.")
        kind, shapes = "Aperio XML", _aperio(root)
    else:
        kind, shapes = "GeoJSON", _geojson(data)
    named = defaultdict(list)
    with foreign_parser(kind):
        for name, shape in shapes:
            if shape.area > 0:
                named[name].append(shape)
        return _checked({name: shapely.union_all(parts) for name, parts in named.items()})


def _checked(regions: dict[str, Any]) -> dict[str, Any]:
    if not regions:
        raise ImsdashError("It holds no areas.")
    limits.require(len(regions), limits.REGIONS, "region names")
    return regions


def _unpacked(path: Path) -> bytes:
    most = limits.ANNOTATION_BYTES
    if path.suffix.lower() == ".zip":
        with open_zip(path) as archive, foreign_parser("zipped GeoJSON"):
            name = next(name for name in archive.namelist() if name.lower().endswith("json"))
            with archive.open(name) as member:
                data = member.read(most + 1)
    else:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(most + 1)
    if len(data) > most:
        raise ImsdashError(f"It is past the limit of {most:,} bytes.")
    return data


def _spots(root: ET.Element) -> dict[str, F64]:
    spots = defaultdict(list)
    for group in root.iter("Class"):
        for element in group.iter("Element"):
            if found := SPOT_NAME.findall(element.get("Spot") or element.get("Path", "")):
                spots[group.get("Name", "Region").removeprefix("CLASS_")].append(found[-1])
    return {name: np.array(found, float) for name, found in spots.items()}


def _area(shape: Any) -> Any:
    """Repair a freehand outline that crosses itself."""
    return shapely.make_valid(shape, method="structure", keep_collapsed=False)


def _aperio(root: ET.Element) -> Iterator[tuple[str, Any]]:
    for layer in root.iter("Annotation"):
        drawn: dict[bool, list[tuple[str, Any]]] = {False: [], True: []}
        for region in layer.iter("Region"):
            points = np.array(
                [
                    [vertex.attrib[axis].replace(",", ".") for axis in "XY"]
                    for vertex in region.iter("Vertex")
                ],
                float,
            )
            if region.get("Type") == _ELLIPSE and len(points) == 2:
                shape = affinity.scale(
                    shapely.Point(points.mean(axis=0)).buffer(1), *np.ptp(points, axis=0) / 2
                )
            elif len(points) >= 3 and region.get("Type") not in _OPEN_LINES:
                shape = _area(shapely.Polygon(points))
            else:
                continue
            values = (
                attribute.get("Value")
                for attribute in (*region.iter("Attribute"), *layer.findall("Attributes/Attribute"))
            )
            name = (
                layer.get("Name")
                or region.get("Text")
                or next(filter(None, values), f"Layer {layer.get('Id', '')}")
            )
            drawn[region.get("NegativeROA") == "1"].append((name, shape))
        for name, shape in drawn[False]:  # an island drawn inside a hole stays
            holes = [hole for _, hole in drawn[True] if not hole.contains(shape)]
            yield name, shape.difference(shapely.union_all(holes)) if holes else shape


def _geojson(data: bytes) -> Iterator[tuple[str, Any]]:
    document = json.loads(data)
    for feature in document if isinstance(document, list) else document.get("features", [document]):
        properties = feature.get("properties") or {}
        kind = str(
            properties.get("objectType") or properties.get("object_type") or feature.get("id")
        ).lower()
        if not feature.get("geometry") or any(
            word in kind for word in ("detection", "cell", "tile")
        ):
            continue
        label = properties.get("classification")
        if isinstance(label, dict):
            label = label.get("name") or ": ".join(label.get("names", ()))
        yield (
            str(label or properties.get("name") or "Unclassified"),
            _area(geometry.shape(feature["geometry"])),
        )


def to_geojson(areas: Iterable[tuple[str, str, list[list[F64]]]]) -> str:
    """Write (name, ``#rrggbb``, polygons) as annotations for QuPath, which requires the colour."""
    features = [
        {
            "type": "Feature",
            "geometry": {
                "type": "MultiPolygon",
                "coordinates": [
                    [ring.round(2).tolist() for ring in polygon] for polygon in polygons
                ],
            },
            "properties": {
                "objectType": "annotation",
                "classification": {"name": name, "colorRGB": int(colour[1:], 16) - (1 << 24)},
            },
        }
        for name, colour, polygons in areas
        if polygons
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})
