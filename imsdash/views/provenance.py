"""How a result was made: in words, and as the command that gives the same labels again."""

import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from imsdash.io import model_file
from imsdash.io.labels import position_frame
from imsdash.options import as_text, flag
from imsdash.recipe import MAIN, METHODS, NORMALISATIONS, Recipe, distance_name
from imsdash.section import Pixels, Section
from imsdash.services.models import Applied
from imsdash.views.view import View

MODEL_FILE = "model.imsmodel"


class Rerun(NamedTuple):
    """A command, and the small files that it refers to."""

    command: str
    files: dict[str, bytes]


def rerun(view: View) -> Rerun:
    """Return the command for the view's labels, to be run beside the original files."""
    files: dict[str, bytes] = {}
    inputs = [
        f"./{each['name']}" if each["name"].startswith("-") else each["name"]
        for each in view.sources
    ]
    reading: Mapping[str, Any] = next(
        (each["reading"] for each in view.sources if each["reading"]), {}
    )
    options = {name: [text] for name, text in reading.items()}
    if isinstance(view.analysis, Applied):
        words = ["imsdash", "apply", MODEL_FILE, *inputs]
        files[MODEL_FILE] = model_file.to_bytes(view.analysis.model)
    else:
        words = ["imsdash", "cluster", *inputs]
        for name, value in view.recipe.effective().items():
            if Recipe.options()[name].pixels:
                options[name] = [_pixel_file(each, view.section, files) for each in value]
            elif name in (*MAIN, "seed") or value != Recipe.defaults()[name]:
                options[name] = [as_text(value)]
    words += [
        word for name, texts in options.items() for text in texts for word in (flag(name), text)
    ]
    before = [
        shlex.join(["imsdash", "demo", "--out", each["name"]])
        for each in view.sources
        if each.get("demo")
    ]
    return Rerun("\n".join([*before, shlex.join([*words, "--out", "labels.csv"])]), files)


def _pixel_file(pixels: Pixels, section: Section, files: dict[str, bytes]) -> str:
    name = f"pixels-{pixels.id[:8]}.csv"
    files[name] = position_frame(section).filter(pl.Series(pixels.mask)).write_csv().encode()
    return name


def methods_paragraph(view: View, version: str) -> str:
    """Describe the analysis as a paper would."""
    recipe, found, section = view.recipe, view.analysis.segmentation(), view.section
    used = recipe.effective()
    data = "Synthetic imaging" if section.synthetic else "Imaging"
    sentences = [
        f"{data} mass spectrometry data of {len(section):,} pixels were analysed with imsdash "
        f"{version}.",
        *section.notes,
        found.notes[0],
    ]
    if recipe.without_mz:
        sentences.append(
            f"Peaks at m/z {', '.join(map(as_text, recipe.without_mz))} were left out."
        )
    if recipe.within or recipe.leave_out:
        sentences.append(
            f"The analysis was confined to {int(found.sizes.sum()):,} pixels chosen by the user."
        )
    if used["normalisation"] == "pic":
        sentences.append(
            "Intensities were normalised by peak intensity correction on the calibrants at m/z "
            f"{', '.join(map(as_text, recipe.calibrants))}."
        )
    elif used["normalisation"] != "none":
        sentences.append(
            f"Each pixel was normalised by the {NORMALISATIONS[recipe.normalisation].lower()} of "
            "its peak list."
        )
    sentences.append(
        {
            "none": "No transform was applied.",
            "binary": "Peaks were reduced to present or absent.",
            "log": "Intensities were transformed by log(1 + x).",
        }[recipe.transform]
    )
    if recipe.smooth:
        sentences.append(
            f"Pixels were smoothed spatially ({recipe.smoothing}, radius {recipe.smooth})."
        )
    if recipe.pca:
        sentences.append(f"The first {recipe.pca} principal components were kept.")
    distance = distance_name(recipe.distance)
    if isinstance(view.analysis, Applied):
        sentences.append(
            f"Each pixel was given the nearest class of a saved model, by {distance} distance, or "
            "none if all were far."
        )
    else:
        own = "".join(
            f", {Recipe.options()[name].label.lower()} {as_text(used[name])}"
            for name in METHODS[recipe.method].settings
            if used[name] is not None
        )
        sentences.append(
            f"Pixels were grouped into {recipe.k} clusters (method: "
            f"{METHODS[recipe.method].label}{own}; {distance} distance; seed {recipe.seed})."
        )
    if recipe.split:
        sentences.append(f"{len(recipe.split)} of the clusters were then split in two by k-means.")
    sentences += found.notes[1:]
    if view.cancer:
        sentences.append(
            "The cancer cluster is the one that overlaps most with the pixels that a person marked."
        )
    return " ".join(sentences)
