"""A dot in the stain lands where the alignment says."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

import imsdash
from imsdash.figures.stain_images import TILE_SIDE, stain_under, tile
from imsdash.services import stains
from imsdash.services.section_import import import_in_place
from tests.support.library import editor, write_bands

DOT = (300, 200)
# A quarter turn at a fortieth of the size, which puts the dot on the centre of pixel (7, 5).
MATRIX = np.array([[0, -1 / 40, 12], [1 / 40, 0, -2.5], [0, 0, 1]])


@pytest.fixture(params=[1, 1.5], ids=["square pixels", "tall pixels"])
def aspect(request):
    return request.param


@pytest.fixture
def dataset(workspace, tmp_path, aspect):
    section = imsdash.read(write_bands(tmp_path / "bands.csv"))
    path = tmp_path / "bands.imsdash"
    imsdash.write(replace(section, pixel_size_um=(20.0, 20.0 * aspect)), path)
    record = import_in_place(workspace.library, path, imsdash.Reading(), "ann")
    image, (x, y) = Image.new("RGB", (640, 512), "white"), DOT
    ImageDraw.Draw(image).ellipse((x - 30, y - 30, x + 29, y + 29), "red")
    stains.set_image(editor(workspace, record.id), image, 1, MATRIX)
    return workspace.open(record.id)


def red_centre(pixels):
    """Return (x, y), measured from the top left corner."""
    pixels = np.asarray(pixels, float)
    redness = (pixels[..., 0] - pixels[..., 1]).clip(0)
    rows, columns = np.indices(redness.shape) + 0.5
    return np.average(columns, weights=redness), np.average(rows, weights=redness)


def mosaic(dataset, zoom, **options):
    places = range(-1, 2)
    rows = [np.hstack([tile(dataset, zoom, x, y, **options) for x in places]) for y in places]
    return np.vstack(rows)


@pytest.mark.parametrize("zoom", [1, 4, 6])
def test_aligned_tiles_agree_with_the_matrix(dataset, aspect, zoom):
    centre = np.subtract(red_centre(mosaic(dataset, zoom, aligned=True)), TILE_SIDE) / 2**zoom
    assert centre == pytest.approx((7.5, 5.5 * aspect), abs=0.05)


@pytest.mark.parametrize("zoom", [-3, 1])
def test_unaligned_tiles_show_the_image_as_it_is(dataset, zoom):
    centre = np.subtract(red_centre(mosaic(dataset, zoom, aligned=False)), TILE_SIDE) / 2.0**zoom
    assert centre == pytest.approx(DOT, abs=0.5)


def test_the_stain_under_an_exported_map_agrees_with_the_matrix(dataset):
    image = stain_under(dataset)
    assert image.size == (480, 320)
    assert red_centre(image) == pytest.approx((7.5 * 40, 5.5 * 40), abs=0.5)
