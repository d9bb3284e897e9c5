"""How many clusters there are: the criteria for each k, and what can be read from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median_low
from typing import NamedTuple

import numpy as np

from imsdash.analysis import validity
from imsdash.core import progress
from imsdash.core.errors import ImsdashError
from imsdash.core.recipe import Recipe, Stage
from imsdash.pipeline.cache import Result
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.evidence.goodness import silhouettes
from imsdash.pipeline.evidence.tables import Table
from imsdash.pipeline.stages import Keep, stage

LARGEST_K = 10
_VOTERS = ("within", "silhouette", "prediction_strength")


class Curve(NamedTuple):
    """The points of one criterion. The same points are drawn and read."""

    k: list[int]
    values: list[float]


class Reading(NamedTuple):
    """What one criterion's curve shows."""

    k: int | None
    """The number of clusters that it points to, if it points to one."""
    sentence: str
    warning: bool = False
    """Whether it casts doubt on any k that the other criteria point to."""


@dataclass(frozen=True)
class Advice:
    """What all the curves show."""

    readings: dict[str, Reading]
    """By the criterion's column in the table."""

    @property
    def votes(self) -> dict[str, int]:
        """The votes cast. BIC and AIC have none: with thousands of pixels they keep falling."""
        return {name: k for name in _VOTERS if (k := self.readings[name].k) is not None}

    @property
    def suggested(self) -> int | None:
        """The middle vote, or the smaller of two. None without votes."""
        return median_low(self.votes.values()) if self.votes else None


def scan_k(analysis: Analysis) -> Iterator[Result]:
    """Yield the criteria for k = 2 to 10, as far as the data and the method allow."""
    for k in range(2, LARGEST_K + 1):
        progress.report(f"Trying k = {k}", (k - 2) / (LARGEST_K - 1))
        try:
            yield _criteria(analysis.using(analysis.recipe.but(k=k, split=())))
        except ImsdashError:
            if k == 2:
                raise
            return


@stage("criteria for k", after=Stage.CLUSTERS, keep=Keep.BACKEND)
def _criteria(analysis: Analysis) -> Result:
    space, k = analysis.space(), analysis.recipe.k
    # The pixels that a method puts in no cluster count as one more group.
    groups = np.unique(analysis.groups(), return_inverse=True)[1].astype(np.int32)
    within = validity.within_squares(space, groups)
    bic, aic = validity.information_criteria(within, groups, space.rows.width)
    return {
        "k": k,
        "within": within,
        "total": float(space.spread.sum()),
        "silhouette": silhouettes(analysis)(groups),
        "bic": bic,
        "aic": aic,
        "prediction_strength": validity.prediction_strength(space, k, analysis.recipe.seed),
    }


def curve(table: Table, criterion: str) -> Curve:
    """Return a criterion's points. The scatter starts at k = 1, so that it can bend at 2."""
    if criterion == "within":
        return Curve([1, *table["k"]], [table["total"][0], *table["within"]])
    return Curve(table["k"], table[criterion])


def advise(table: Table, recipe: Recipe) -> Advice:
    """Read the rows of :func:`scan_k`, which were computed under ``recipe``."""
    return Advice(
        {
            "within": _read_elbow(curve(table, "within")),
            "silhouette": _read_silhouette(curve(table, "silhouette")),
            "prediction_strength": _read_strength(curve(table, "prediction_strength"), recipe),
            "bic": _read_lowest("BIC", curve(table, "bic")),
            "aic": _read_lowest("AIC", curve(table, "aic")),
        }
    )


def _read_elbow(scatter: Curve) -> Reading:
    k = validity.elbow(np.array(scatter.k), np.array(scatter.values))
    if k is None:
        return Reading(None, "The scatter has no clear elbow.")
    return Reading(k, f"The elbow is at {k}.")


def _read_silhouette(widths: Curve) -> Reading:
    best = max(widths.values)
    if best < validity.WEAK_SILHOUETTE:
        return Reading(
            None,
            f"The silhouette stays under {validity.WEAK_SILHOUETTE}, so no k separates well.",
            warning=True,
        )
    for end in (0, -1):
        if widths.values[end] == best:
            return Reading(
                None, f"The silhouette is highest at {widths.k[end]}, where the range tried ends."
            )
    k = widths.k[widths.values.index(best)]
    return Reading(k, f"The silhouette peaks at {k}.")


def _read_strength(strengths: Curve, recipe: Recipe) -> Reading:
    line = validity.STRONG
    if recipe.method != "kmeans":
        return Reading(None, "Prediction strength tests k-means, which is not your method.")
    strong = [k for k, value in zip(strengths.k, strengths.values, strict=True) if value >= line]
    if not strong:
        return Reading(
            None,
            f"Prediction strength never reaches {line}, so the clusters may be arbitrary.",
            warning=True,
        )
    if recipe.smooth:
        # The test needs two independent halves, and smoothing mixes each into the other.
        return Reading(None, "Prediction strength is flattered by smoothing.")
    if strong[-1] == strengths.k[-1]:
        return Reading(
            None, f"Prediction strength is still high at {strong[-1]}, where the range tried ends."
        )
    return Reading(strong[-1], f"Prediction strength last reaches {line} at {strong[-1]}.")


def _read_lowest(name: str, scores: Curve) -> Reading:
    k = scores.k[int(np.argmin(scores.values))]
    if k in (scores.k[0], scores.k[-1]):
        return Reading(None, f"{name} is lowest at {k}, where the range tried ends.")
    return Reading(k, f"{name} is lowest at {k}.")
