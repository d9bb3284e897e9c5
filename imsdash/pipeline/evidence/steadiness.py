"""How often each pixel falls in the cluster that matches a person's cancer mark."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from imsdash.core import progress
from imsdash.core.arrays import F32, I64, U8, Mask
from imsdash.core.recipe import Recipe
from imsdash.core.section import Pixels, digest_of
from imsdash.pipeline import cancer, noise
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.evidence.clusterings import clustered_with, standard_recipes


@dataclass(frozen=True, eq=False)
class Tally:
    """The votes of several clusterings. One in which no cluster matches calls no pixel cancer."""

    matches: dict[str, cancer.Match]
    """How well each voter, by name, found the mark."""
    calls: I64
    """For each pixel, how many voters put it in their matching cluster."""
    taking_part: Mask
    """The pixels that take part in the current analysis."""

    @property
    def voters(self) -> int:
        """How many clusterings voted."""
        return len(self.matches)

    @property
    def matching(self) -> int:
        """How many of them have a cluster that matches the mark."""
        return sum(match.cluster > 0 for match in self.matches.values())

    @property
    def shares(self) -> F32:
        """For each pixel, the share of voters that call it cancer; NaN if it takes no part."""
        return np.where(self.taking_part, self.calls / self.voters, np.nan).astype(np.float32)

    def called_by_some_of(self, count: int) -> int:
        """Count the pixels that at least one voter calls cancer, but fewer than ``count``."""
        return int(np.count_nonzero(self.taking_part & (self.calls > 0) & (self.calls < count)))


def tally(analysis: Analysis, labellings: Mapping[str, U8], mark: Pixels) -> Tally:
    """Give each labelling of the analysis's section one vote."""
    matches = {}
    calls = np.zeros(len(analysis.section), np.int64)
    for name, labels in labellings.items():
        matches[name] = cancer.match(analysis.section, labels, mark)
        if matches[name].cluster:
            calls += labels == matches[name].cluster
    taking_part = analysis.per_pixel(np.ones(len(analysis.groups()), bool), 0)
    return Tally(matches, analysis.section.filled_in(calls), taking_part)


def without_repeats(labellings: Mapping[str, U8]) -> dict[str, U8]:
    """Keep the first of the labellings that group the pixels alike, whatever their numbering."""
    first_names: dict[str, str] = {}
    for name, labels in labellings.items():
        first_names.setdefault(digest_of(_numbered_by_first_pixel(labels)), name)
    return {name: labellings[name] for name in first_names.values()}


def _numbered_by_first_pixel(labels: U8) -> U8:
    """Renumber the clusters in the order in which they appear. 0 is no cluster, and stays."""
    clusters, first_pixels = np.unique(labels[labels > 0], return_index=True)
    numbers = np.zeros(int(labels.max()) + 1, np.uint8)
    numbers[clusters[np.argsort(first_pixels)]] = np.arange(1, len(clusters) + 1)
    return numbers[labels]


def across_clusterings(
    analysis: Analysis, mark: Pixels, pinned: Mapping[str, Recipe] | None = None
) -> Tally:
    """Let the current clustering, the standard ones and the pinned vote; identical ones once."""
    labellings = {"Current": analysis.segmentation().labels}
    for name, other in clustered_with(analysis, {**standard_recipes(analysis), **(pinned or {})}):
        labellings[name] = other.segmentation().labels
    return tally(analysis, without_repeats(labellings), mark)


def under_noise(analysis: Analysis, mark: Pixels) -> Tally:
    """Let noisy copies of the section vote. All count, as here a repeat is itself the evidence."""
    labellings = {}
    for number in range(noise.ROUNDS):
        progress.report("Clustering with added noise", number / noise.ROUNDS)
        labellings[f"Copy {number + 1}"] = noise.perturbed(analysis, number)
    return tally(analysis, labellings, mark)
