"""Regions and stains from files."""

import gzip
import json

import numpy as np
import pytest
from PIL import Image
from shapely import geometry

import imsdash
from imsdash.figures import overlays
from imsdash.figures.view import View
from imsdash.io import stain
from imsdash.pipeline.clustering import Analysis
from tests.support.sections import from_matrix

SECTION = from_matrix(np.ones((100, 1)))
OUTER, HOLE = [[1, 1], [7, 1], [7, 7], [1, 7], [1, 1]], [[3, 3], [5, 3], [5, 5], [3, 5], [3, 3]]
RING = np.pad(np.pad(np.zeros((2, 2), bool), 2, constant_values=True), (1, 3)).ravel()
FEATURE = {
    "type": "Feature",
    "geometry": {"type": "Polygon", "coordinates": [OUTER, HOLE]},
    "properties": {"objectType": "annotation", "classification": {"name": "Tumour"}},
}


def aperio():
    def region(ring, negative):
        vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in ring)
        return f'<Region Type="0" NegativeROA="{negative}"><Vertices>{vertices}</Vertices></Region>'

    regions = region(OUTER, 0) + region(HOLE, 1)
    return (
        "<Annotations><Annotation "
        f'Name="Tumour"><Regions>{regions}</Regions></Annotation></Annotations>'
    )


def flex():
    spots = "".join(
        f'<Element Spot="0_R00X{x:03.0f}Y{y:03.0f}"/>' for x, y in np.c_[SECTION.x, SECTION.y][RING]
    )
    return f'<ClinProtSpectraImport><Class Name="Tumour">{spots}</Class></ClinProtSpectraImport>'


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.geojson", json.dumps({"type": "FeatureCollection", "features": [FEATURE]}).encode()),
        ("a.json.gz", gzip.compress(json.dumps([FEATURE]).encode())),
        ("a.xml", aperio().encode()),
        ("a.xml", flex().encode("utf-16")),
    ],
    ids=["QuPath", "QuPath list", "Aperio", "flexImaging"],
)
def test_regions_keep_their_holes(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert imsdash.read_regions(tmp_path / name, SECTION) == (
        imsdash.Region("Tumour", imsdash.Pixels(RING)),
    )


@pytest.mark.parametrize(
    "text", ["", "{", "[1]", "<a/>", '{"features": [{"geometry": {"type": "X"}}]}']
)
def test_bad_annotations(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(imsdash.ImsdashError, match=r"^a\.json: "):
        imsdash.read_regions(tmp_path / "a.json", SECTION)


def test_exported_outlines_are_valid_and_read_back(small, tmp_path):
    view = View(Analysis(small.section, imsdash.Recipe(k=7)))
    (tmp_path / "a.geojson").write_text(text := overlays.geojson(view))
    assert all(
        geometry.shape(feature["geometry"]).is_valid for feature in json.loads(text)["features"]
    )
    regions = imsdash.read_regions(tmp_path / "a.geojson", small.section)
    assert [region.pixels for region in regions[:7]] == [
        view.pixels_of(cluster) for cluster in view.clusters
    ]


@pytest.mark.parametrize(("name", "mode"), [("a.png", "RGBA"), ("a.jpg", "RGB"), ("a.tif", "I;16")])
def test_large_stains_are_reduced(tmp_path, name, mode):
    Image.new(mode, (8192, 40), 200 if mode == "I;16" else "white").save(tmp_path / name)
    image, scale = stain.read(tmp_path / name)
    assert (image.size, scale, image.getpixel((5, 5))) == ((4096, 20), 2, (255, 255, 255))


def test_whole_slide_through_openslide(tmp_path):
    import openslide
    import tifffile

    pixels = np.full((512, 8192, 3), (200, 90, 160), np.uint8)
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for level in range(3):
            file.write(
                pixels[:: 2**level, :: 2**level], tile=(128, 128), subfiletype=int(level > 0)
            )
    assert openslide.OpenSlide.detect_format(tmp_path / "a.tif")
    image, scale = stain.read(tmp_path / "a.tif")
    assert (image.size, scale, image.getpixel((5, 5))) == ((4096, 256), 2, (200, 90, 160))
