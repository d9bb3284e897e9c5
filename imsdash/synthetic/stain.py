"""A synthetic H&E image to go with a synthetic section."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from imsdash.core.arrays import F64, Array
from imsdash.synthetic.spectra import Demo

_SIDE = 1100
_GLASS, _EOSIN, _FAT, _HAEMATOXYLIN = np.array(
    [(246, 244, 246), (226, 140, 178), (250, 238, 244), (84, 44, 128)], np.float32
)


def demo_stain(demo: Demo, seed: int = 0) -> tuple[Image.Image, F64]:
    """Return the image, and the true alignment from it to the section's picture."""
    rng, grid = np.random.default_rng(seed), demo.section.grid
    zoom = _SIDE / max(grid.width, grid.height)
    shape = (round(grid.height * zoom), round(grid.width * zoom))

    def grain(*sizes: float) -> Array:
        noise = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), sizes)
        return np.asarray(noise / noise.std())

    def share(tissue: int) -> Array:
        picture = ndimage.gaussian_filter(
            grid.picture((demo.truth == tissue).astype(np.float32)), 0.7
        )
        enlarged = Image.fromarray(picture).resize(shape[::-1], Image.Resampling.BICUBIC)
        return np.clip((np.asarray(enlarged) - 0.5) * 5 + 0.5, 0, 1)[..., None]

    def mixed(base: Array, other: Array, amount: Array) -> Array:
        return np.asarray(base + (other - base) * np.clip(amount, 0, 1)[..., None])

    nuclei, fibres = grain(1.1, 1.1), grain(1, 5) * 0.16 + grain(18, 18) * 0.1 + 0.2
    stroma = mixed(mixed(_EOSIN, _FAT, fibres), _HAEMATOXYLIN, nuclei - 2)
    tumour = mixed(_EOSIN, _HAEMATOXYLIN, 0.55 + 0.3 * nuclei + 0.12 * grain(7, 7))
    centres = rng.random(shape) < 1 / 220
    cell = np.ravel_multi_index(
        tuple(ndimage.distance_transform_edt(~centres, return_indices=True)[1]), shape
    )
    walls = (cell != np.roll(cell, 1, axis=0)) | (cell != np.roll(cell, 1, axis=1))
    fat = mixed(_FAT, _EOSIN, 0.18 + 1.1 * ndimage.gaussian_filter(walls.astype(np.float32), 0.6))

    colours = _GLASS + sum(
        share(tissue) * (look - _GLASS) for tissue, look in ((2, stroma), (3, fat), (4, tumour))
    )
    image = Image.fromarray(colours.clip(0, 255).astype(np.uint8))
    ImageDraw.Draw(image).text(
        (12, shape[0] - 34), "SYNTHETIC", fill=(150, 150, 158), font=ImageFont.load_default(22)
    )
    return image, np.array(
        [[grid.width / shape[1], 0, -0.5], [0, grid.height / shape[0], -0.5], [0, 0, 1]]
    )
