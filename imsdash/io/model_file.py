"""The model file: a zip of one JSON document and .npy arrays. docs/storage.md specifies it."""

import io
import json
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from imsdash.core.arrays import F64
from imsdash.core.errors import ImsdashError
from imsdash.core.limits import MZ
from imsdash.core.model import Head, Model
from imsdash.core.recipe import MOST_CLUSTERS, Recipe
from imsdash.io.files import foreign_parser, open_zip

VERSION = 2
_ARRAYS = ("bin_low", "bin_high", "bin_mz", "prevalence", "reference", "common_mz", "left_out")
_HEAD_ARRAYS = ("centroids", "reach", "mean", "loadings", "cancer_centroid")


def to_bytes(model: Model) -> bytes:
    """Write a model. The same model always gives the same bytes."""
    header = {
        "format": "imsdash model",
        "version": VERSION,
        "recipe": model.recipe.texts(everything=True),
        "cancer": {distance: head.cancer for distance, head in model.heads.items()},
    }
    header |= {
        name: getattr(model, name)
        for name in (
            "bin_unit",
            "bin_width",
            "log_gain",
            "names",
            "colours",
            "trained_on",
            "synthetic",
            "accuracy",
        )
    }
    arrays = {name: getattr(model, name) for name in _ARRAYS}
    arrays |= {
        f"{distance}/{name}": getattr(head, name)
        for distance, head in model.heads.items()
        for name in _HEAD_ARRAYS
    }
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(header, indent=1))
        for name, values in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, np.asarray(values, "<f8"), allow_pickle=False)
    return data.getvalue()


def load(source: Path | bytes) -> Model:
    """Read a model, and check its shapes, as compiled loops do not check bounds."""
    with (
        foreign_parser("an imsdash model"),
        open_zip(io.BytesIO(source) if isinstance(source, bytes) else source) as archive,
    ):
        header = json.loads(archive.read("model.json"))
        if header["version"] > VERSION:
            raise ImsdashError("A newer imsdash made this model. Upgrade to use it.")

        arrays = {
            name.removesuffix(".npy"): np.array(
                np.load(io.BytesIO(archive.read(name)), allow_pickle=False), np.float64
            )
            for name in archive.namelist()
            if name.endswith(".npy")
        }
        if header["version"] == 1:
            _upgrade_from_1(header, arrays)
        model = Model(
            recipe=Recipe.parse(header["recipe"]),
            heads={
                distance: Head(
                    cancer=int(cancer),
                    **{name: arrays[f"{distance}/{name}"] for name in _HEAD_ARRAYS},
                )
                for distance, cancer in header["cancer"].items()
            },
            bin_unit=str(header["bin_unit"]),
            bin_width=float(header["bin_width"]),
            log_gain=float(header["log_gain"]),
            names=tuple(map(str, header["names"])),
            colours=tuple(map(str, header["colours"])),
            trained_on=tuple(map(str, header["trained_on"])),
            synthetic=bool(header["synthetic"]),
            accuracy=tuple(map(str, header["accuracy"])),
            **{name: arrays[name] for name in _ARRAYS},
        )
        if not _is_sound(model):
            raise ImsdashError("It is damaged: its parts do not fit together.")
    return model


def _upgrade_from_1(header: dict[str, Any], arrays: dict[str, F64]) -> None:
    """Spell out what version 1 implied, so that such a model gives the labels that it gave."""
    unit, width, mz = header["bin_unit"], header["bin_width"], arrays["bin_mz"]
    if unit != "shared":
        header["recipe"]["bin_ppm" if unit == "ppm" else "bin_width"] = width
    ranges = []
    for left_out in Recipe.parse(header["recipe"]).without_mz:
        reach = 2e-6 * width * left_out if unit == "ppm" else min(width or np.inf, 0.2)
        nearest = mz[np.abs(mz - left_out).argmin()]
        if unit == "shared" and abs(nearest - left_out) <= reach:
            left_out, reach = nearest, 0
        ranges.append((left_out - reach, left_out + reach))
    arrays["common_mz"], arrays["left_out"] = np.empty(0), np.reshape(ranges, (-1, 2))
    for distance, cancer in header["cancer"].items():
        centroids = arrays[f"{distance}/centroids"]
        arrays[f"{distance}/cancer_centroid"] = centroids[max(cancer - 1, 0) : cancer]


def _is_sound(model: Model) -> bool:
    width, recipe = len(model.bin_mz), model.recipe
    edges = np.c_[model.bin_low, model.bin_high].ravel()
    levels = len(recipe.calibrants) if recipe.effective()["normalisation"] == "pic" else 1
    by_column = (model.bin_low, model.bin_high, model.bin_mz, model.prevalence)
    checks = [
        width > 0,
        all(values.shape == (width,) for values in by_column),
        np.isfinite(edges).all() and (np.diff(edges) >= 0).all(),
        model.common_mz.ndim == 1 and (np.diff(np.r_[0, model.common_mz, MZ]) >= 0).all(),
        model.left_out.shape == (len(recipe.without_mz), 2) and np.isfinite(model.left_out).all(),
        model.reference.shape == (levels,) and 0 < model.log_gain < np.inf,
        {recipe.distance, "euclidean", "cosine"} <= set(model.heads),
        len(model.heads[recipe.distance].centroids) == len(model.names) == len(model.colours),
        all(re.fullmatch("#[0-9a-fA-F]{6}", colour) for colour in model.colours),
    ]
    for head in model.heads.values():
        classes, components = len(head.reach), len(head.loadings)
        checks += [
            0 <= head.cancer <= classes <= MOST_CLUSTERS and classes > 0,
            head.centroids.shape == (classes, components or width)
            and np.isfinite(head.centroids).all(),
            head.cancer_centroid.shape in ((0, components or width), (1, components or width)),
            bool(components) == bool(recipe.pca or recipe.smooth),
            not components
            or (head.loadings.shape == (components, width) and head.mean.shape == (width,)),
        ]
    return all(checks)
