"""Measure a trained model by leave-one-section-out cross-validation."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from imsdash.core.errors import ImsdashError
from imsdash.core.recipe import Recipe
from imsdash.core.section import Section
from imsdash.pipeline.applied import apply
from imsdash.pipeline.models.training import region_labels, train


class SectionScore(TypedDict):
    """How a model did on the annotated pixels of a section that it was not trained on."""

    section: str
    accuracy: float | None
    """The share, from 0 to 1, that got their region's class. None if there is no score."""
    unknown: float | None
    """The share that are unlike every class."""
    problem: str
    """Why there is no score, if an error prevented it."""


def held_out_accuracy(
    sections: Sequence[Section], recipe: Recipe | None = None
) -> list[SectionScore]:
    """Score each section's regions with a model trained on all the other sections.

    Neighbouring pixels are alike, so holding out less than a whole section would overstate the
    accuracy. A single section gives an empty list.
    """
    if len(sections) < 2:
        return []
    scores = []
    for section in sections:
        score = SectionScore(section=section.title, accuracy=None, unknown=None, problem="")
        others = [other for other in sections if other is not section]
        try:
            score["accuracy"], score["unknown"] = _score(section, others, recipe)
        except ImsdashError as error:
            score["problem"] = str(error)
        scores.append(score)
    return scores


def _score(
    section: Section, training: Sequence[Section], recipe: Recipe | None
) -> tuple[float | None, float | None]:
    """Return the shares of the annotated pixels that are right, and that are unknown."""
    names = list(dict.fromkeys(region.name for region in section.regions))
    if not names:
        raise ImsdashError("It has no regions.")
    predicted = apply(train(training, recipe), section)
    truth = region_labels(section.regions, names, len(section))
    annotated = (truth > 0) & (section.spectra.counts > 0)
    if not annotated.any():
        return None, None
    right = np.array(["", *predicted.names])[predicted.labels] == np.array(["", *names])[truth]
    return float(right[annotated].mean()), float(predicted.extras["unknown"][annotated].mean())


def accuracy_sentences(scores: Sequence[SectionScore]) -> list[str]:
    """Put :func:`held_out_accuracy` into words."""
    if not scores:
        return ["No accuracy is given: measuring it takes a second annotated section."]
    return [_sentence(score) for score in scores]


def _sentence(score: SectionScore) -> str:
    if score["accuracy"] is None:
        return f"{score['section']} could not be scored. {score['problem']}"
    return (
        f"{score['section']}, left out of training: {score['accuracy']:.1%} of its annotated "
        f"pixels right, {score['unknown']:.1%} unknown."
    )
