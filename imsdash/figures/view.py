"""One view: a section, an analysis of it, and what users have marked and named."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from imsdash.core.arrays import U8
from imsdash.core.lazy import cached_property
from imsdash.core.palette import CANCER, UNKNOWN, tissue_colour
from imsdash.core.recipe import Recipe
from imsdash.core.section import Pixels, Region, Section
from imsdash.core.study import is_sampled
from imsdash.figures import cluster_colours
from imsdash.figures.cluster_names import name_clusters
from imsdash.figures.display import Display
from imsdash.figures.parts import Map
from imsdash.pipeline import cancer, whole
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.clustering import Analysis, Segmentation
from imsdash.services.annotations import Annotations, Tissue
from imsdash.services.datasets import Dataset
from imsdash.store.records import SlideRecord, Source


@dataclass(frozen=True)
class Cluster:
    """One cluster as it is shown."""

    number: int
    """It goes by size, and is the same on the screen and in every export."""
    name: str
    label: str
    """The name, with the number added if another cluster has the same."""
    colour: str
    size: int
    is_cancer: bool
    """Whether it matches what a person marked."""
    tissue: Tissue | None
    """The named tissue that it matches."""


@dataclass(eq=False)
class View:
    """Works out lazily what figures need. Without a library, only ``analysis`` is required."""

    analysis: Analysis
    display: Display = field(default_factory=Display)
    dataset: Dataset | None = None
    query: Mapping[str, str] = field(default_factory=dict)
    """The address, which says what the recipe's sets of pixels refer to."""
    sources: Sequence[Source] = ()
    """The files behind the section, for the command that repeats the analysis."""
    marked: Pixels | None = None
    """The cancer mark, where there is no library to hold it."""
    follows_tissue: bool = True
    """Whether colours follow the tissue. If not, they go by the clusters' numbers."""

    @property
    def section(self) -> Section:
        """The section or study."""
        return self.analysis.section

    @property
    def recipe(self) -> Recipe:
        """The current settings."""
        return self.analysis.recipe

    @cached_property
    def segmentation(self) -> Segmentation:
        """The current clusters, of every pixel."""
        return whole.segmentation(self.analysis)

    @property
    def labels(self) -> U8:
        """Each pixel's current cluster."""
        return self.segmentation.labels

    @property
    def unknown_count(self) -> int:
        """How many pixels are unlike every class of the model."""
        return int(np.count_nonzero(self.segmentation.extras.get("unknown", False)))

    @property
    def pixel_count(self) -> int:
        """How many pixels take part, with those that a method or model leaves without a cluster."""
        if is_sampled(self.section):
            return int(np.count_nonzero(self.labels)) + self.unknown_count
        return len(self.analysis.pixels())

    @cached_property
    def annotations(self) -> Annotations:
        """What users have made or, without a library, the regions that came with the file."""
        if self.dataset:
            return self.dataset.annotations
        regions = {str(at): region for at, region in enumerate(self.section.regions)}
        return Annotations(regions=regions, cancer=self.marked)

    @property
    def regions(self) -> Mapping[str, Region]:
        """The regions by id."""
        return self.annotations.regions

    @property
    def slide(self) -> SlideRecord | None:
        """The stain, if there is one."""
        return self.dataset.slide if self.dataset else None

    @property
    def uses_mark_of_model(self) -> bool:
        """Whether cancer is what was marked when the model was made."""
        if not isinstance(self.analysis, Applied) or not len(self.analysis.head.cancer_centroid):
            return False
        return not (self.display.names_from == "section" and self.annotations.cancer)

    @cached_property
    def cancer(self) -> Pixels | None:
        """The pixels that a person marked as cancer, here or when making the model."""
        if isinstance(self.analysis, Applied) and self.uses_mark_of_model:
            cancer_class = self.analysis.head.cancer
            return (self.segmentation.pixels(cancer_class) or None) if cancer_class else None
        return self.annotations.cancer

    @cached_property
    def tissues(self) -> list[Tissue]:
        """The tissues that name the clusters. A model brings its own names."""
        if isinstance(self.analysis, Applied) and self.display.names_from == "model":
            return []
        return list(self.annotations.tissues.values())

    @cached_property
    def _automatic_colours(self) -> Sequence[str]:
        if isinstance(self.analysis, Applied):
            return self.analysis.model.colours
        if self.follows_tissue:
            return cluster_colours.automatic_colours(self.analysis)
        return [tissue_colour(at + 1) for at in range(len(self.segmentation.sizes))]

    @cached_property
    def clusters(self) -> list[Cluster]:
        """The current clusters, in the order of their numbers."""
        return self._described(self.analysis, self.segmentation, self._automatic_colours)

    def clusters_of(self, other: Analysis) -> list[Cluster]:
        """Return another clustering's clusters, named and coloured like the current ones."""
        if other is self.analysis:
            return self.clusters
        found = other.segmentation()
        guide = cluster_colours.Guide(self.analysis.segmentation().labels, self._automatic_colours)
        colours = cluster_colours.following(found.labels, len(found.sizes), [guide])
        return self._described(other, found, colours)

    def _described(
        self, analysis: Analysis, found: Segmentation, automatic: Sequence[str]
    ) -> list[Cluster]:
        numbers = range(1, len(found.sizes) + 1)
        marked, mark = 0, None
        if self.cancer:
            marked = cancer.match(self.section, analysis.segmentation().labels, self.cancer).cluster
            mark = Tissue("", "Cancer", CANCER, self.cancer)
        if isinstance(analysis, Applied) and marked == analysis.head.cancer:
            mark = None  # the model has a name and a colour for it
        labels = found.labels if analysis is self.analysis else self.section.filled_in(found.labels)
        namings = name_clusters(labels, len(numbers), self.tissues, mark, marked)

        plain_names = found.names or [f"Cluster {number}" for number in numbers]
        names = [naming.name or plain for naming, plain in zip(namings, plain_names, strict=True)]
        chosen = [naming.tissue.colour if naming.tissue else "" for naming in namings]
        if mark and marked and not chosen[marked - 1]:
            chosen[marked - 1] = CANCER
        reserved = {tissue.colour for tissue in self.tissues} | ({CANCER} if mark else set())
        colours = cluster_colours.with_chosen(automatic, chosen, reserved)

        uses = Counter(names)
        return [
            Cluster(
                number=number,
                name=name,
                label=name if uses[name] == 1 else f"{name} (cluster {number})",
                colour=colours[number - 1],
                size=int(found.sizes[number - 1]),
                is_cancer=number == marked,
                tissue=namings[number - 1].tissue,
            )
            for number, name in zip(numbers, names, strict=True)
        ]

    def pixels_of(self, cluster: Cluster) -> Pixels:
        """Return a current cluster's pixels."""
        return self.segmentation.pixels(cluster.number)

    def cluster_map(self, title: str, analysis: Analysis | None = None, **details: Any) -> Map:
        """Return the map of the current clustering, or of another in the same colours."""
        analysis = analysis or self.analysis
        found = self.segmentation if analysis is self.analysis else analysis.segmentation()
        clusters, labels = self.clusters_of(analysis), found.labels
        names = [cluster.label for cluster in clusters]
        colours = [cluster.colour for cluster in clusters]
        if "unknown" in found.extras and found.extras["unknown"].any():
            names, colours = [*names, "Unknown"], [*colours, UNKNOWN]
            labels = np.where(found.extras["unknown"], np.uint8(len(names)), labels)
        if analysis is not self.analysis:
            labels = self.section.filled_in(labels)
        return Map(title, labels, names=names, colours=colours, **details)
