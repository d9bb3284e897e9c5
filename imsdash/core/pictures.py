"""Per-pixel values as 8-bit palette pictures. Index 0 is a pixel with nothing to show."""

import io
from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image

from imsdash.core.arrays import U8, Array
from imsdash.core.grid import Grid

# Each ramp changes steadily in lightness, so it reads in grey and for colour-blind readers.
RAMPS = {
    "near": ("#12072e", "#4a1470", "#932a72", "#d6505a", "#f5955f", "#fbd59a", "#fdf3d8"),
    "viridis": ("#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#fde725"),
    "blue": ("#f1f5fa", "#c3d8ec", "#7fb0d8", "#3b7cb8", "#123c73"),
    "red": ("#e9edf2", "#fbd59a", "#f5955f", "#c81e3c", "#5e0a1e"),
    "diverging": ("#1b4f94", "#7fb0d8", "#f2f2f0", "#f0a15c", "#9c3d0c"),
}
_LEVELS = 255
_QUANTILE_SAMPLE = 100_000


@cache
def ramp(name: str) -> tuple[str, ...]:
    """Return the 255 colours of a ramp."""
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in RAMPS[name]])
    at = np.linspace(0, len(stops) - 1, _LEVELS)
    channels = [np.interp(at, np.arange(len(stops)), channel) for channel in stops.T]
    return tuple("#" + colour.tobytes().hex() for colour in np.round(channels).astype(np.uint8).T)


def usual_range(values: Array) -> tuple[float, float]:
    """Return the 1st and 99th percentiles, so that a few extreme pixels do not flatten the rest."""
    some = values[:: len(values) // _QUANTILE_SAMPLE | 1]
    some = np.sort(some[np.isfinite(some)])
    if not len(some):
        return 0.0, 1.0
    low, high = some[len(some) // 100], some[-1 - len(some) // 100]
    return (float(low), float(high)) if high > low else (float(some[0]), float(some[-1]))


def continuous(
    values: Array, name: str, limits: tuple[float, float] | None = None
) -> tuple[U8, tuple[str, ...], tuple[float, float]]:
    """Return each value's index, the colours of indices 1 onwards, and the values at their ends."""
    low, high = limits or usual_range(values)
    scaled = np.clip((values - low) * ((_LEVELS - 1) / (high - low or 1)) + 1.5, 1, _LEVELS)
    return np.where(np.isnan(scaled), 0, scaled).astype(np.uint8), ramp(name), (low, high)


def palette_image(grid: Grid, index: U8, colours: Sequence[str]) -> Image.Image:
    """Return the picture, clear where the index is 0."""
    image = Image.fromarray(grid.picture(index))
    image.putpalette(bytes.fromhex("ffffff" + "".join(colours).replace("#", "")))
    image.info["transparency"] = 0
    return image


def png(grid: Grid, index: U8, colours: Sequence[str]) -> bytes:
    """Encode the picture quickly rather than small."""
    data = io.BytesIO()
    palette_image(grid, index, colours).save(data, "PNG", compress_level=1)
    return data.getvalue()
