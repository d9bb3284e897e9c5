"""Images of the stained slide."""

import warnings
from pathlib import Path

from PIL import Image

from imsdash.core import limits
from imsdash.core.errors import ImsdashError
from imsdash.io.files import foreign_parser

LONGEST_SIDE = 4096
_PLAIN = ("PNG", "JPEG", "TIFF")
# Formats such as MIRAX name further files to open, so only those in one file are taken.
_SLIDES = (".svs", ".ndpi", ".scn", ".bif", ".svslide", ".czi")
SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", *_SLIDES)


def read(path: Path) -> tuple[Image.Image, float]:
    """Return an RGB image of limited size, and how many slide pixels each of its own spans."""
    with foreign_parser("a PNG, JPEG, TIFF or whole-slide image"):
        image, width = _whole_slide(path) or _plain(path)
        if image.mode.startswith(("I", "F")):  # more than 8 bits of grey
            image = image.convert("F")
            scale = 255 / (float(image.getextrema()[1]) or 1)  # type: ignore[arg-type]
            image = image.point(lambda value: value * scale)
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        result = Image.new("RGB", image.size, "white")  # a fresh image carries no label or metadata
        result.paste(image, mask=image if image.mode == "RGBA" else None)
    return result, width / result.width


def _plain(path: Path) -> tuple[Image.Image, int]:
    too_large = (
        f"It is past the limit of {limits.STAIN_PIXELS:,} pixels. Export it smaller, or as a "
        "pyramid."
    )
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_PLAIN) as image:
            width = image.width
            if width * image.height > limits.STAIN_PIXELS:
                raise ImsdashError(too_large)
            image.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
            return image.copy(), width
    except Image.DecompressionBombError:
        raise ImsdashError(too_large) from None


def _whole_slide(path: Path) -> tuple[Image.Image, int] | None:
    try:
        import openslide
    except ImportError:
        if path.suffix.lower() in _SLIDES:
            raise ImsdashError(
                "Whole-slide formats need OpenSlide: install imsdash's `slides` extra."
            ) from None
        return None
    if path.suffix.lower() not in SUFFIXES or openslide.OpenSlide.detect_format(path) is None:
        return None
    with openslide.OpenSlide(path) as slide:
        # QuPath counts from the corner of the scanned area, so that is what is cut out.
        defaults = dict(zip(("x", "y", "width", "height"), (0, 0, *slide.dimensions), strict=True))
        x, y, width, height = (
            int(slide.properties.get(f"openslide.bounds-{name}", value))
            for name, value in defaults.items()
        )
        level = slide.get_best_level_for_downsample(max(width, height) / LONGEST_SIDE)
        size = tuple(int(side / slide.level_downsamples[level]) for side in (width, height))
        limits.require(
            size[0] * size[1], limits.STAIN_PIXELS, "pixels in the slide's smallest useful level"
        )
        return slide.read_region((x, y), level, (size[0], size[1])), width
