"""``train`` and ``apply``."""

from argparse import Namespace
from collections.abc import Iterator

import polars as pl

from imsdash.cli import common
from imsdash.core.study import distinct
from imsdash.io.labels import write_frames
from imsdash.pipeline import models, study_files
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.predictions import prediction_frame
from imsdash.services.regions import read_regions


def train(arguments: Namespace) -> None:
    """Save a model, and report its accuracy on sections that it has not seen."""
    common.check_outputs([arguments.out], arguments.inputs)
    sections = []
    for path, annotations in common.with_annotations(arguments.inputs):
        section = common.section_of(path, arguments)
        added = tuple(region for file in annotations for region in read_regions(file, section))
        sections.append(section.described(regions=added or section.regions))
    recipe = common.recipe_of(arguments, None)
    model = models.train(sections, recipe, cancer=arguments.cancer)
    models.save_model(model, arguments.out)
    scores = models.held_out_accuracy(sections, recipe)
    if arguments.json:
        common.print_json({"classes": model.names, "held_out": scores})
    else:
        print(f"Classes: {', '.join(model.names)}.", *models.accuracy_sentences(scores), sep="\n")


def apply(arguments: Namespace) -> None:
    """Write each pixel's class and its distances to cancer."""
    common.check_outputs([arguments.out], [arguments.model, *arguments.inputs])
    model, titles = models.load_model(arguments.model), list[str]()

    def frames() -> Iterator[pl.DataFrame]:
        for path in arguments.inputs:
            section = study_files.with_distinct_name(
                common.section_of(path, arguments), path, arguments.inputs
            )
            titles.append(section.title)
            applied = Applied(section.described(name=distinct(titles)[-1]), model)
            yield prediction_frame(applied, named=len(arguments.inputs) > 1)
            unknown = applied.segmentation().extras["unknown"]
            common.say(
                f"{section.title}: {unknown.mean():.1%} of the pixels are unlike anything in the "
                "model."
            )

    write_frames(arguments.out, frames())
