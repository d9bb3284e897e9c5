"""One view: a section, an analysis of it, and what the user has marked and named."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from imsdash.core.arrays import U8
from imsdash.core.errors import ImsdashError
from imsdash.core.lazy import cached_property
from imsdash.core.palette import CANCER, UNKNOWN, tissue_colour
from imsdash.core.recipe import MOST_CLUSTERS, Recipe, Stage
from imsdash.core.section import Pixels, Region, Section, digest_of
from imsdash.core.study import is_sampled
from imsdash.figures import tissues
from imsdash.figures.display import Display
from imsdash.figures.parts import Map
from imsdash.figures.tissues import Label, Tissue
from imsdash.pipeline import cancer, whole
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.clustering import Analysis, Segmentation
from imsdash.services.annotations import Annotations
from imsdash.services.workspace import Workspace


@dataclass(eq=False)
class View:
    """Works out lazily what figures need. Without a library, only ``analysis`` is required."""

    analysis: Analysis
    display: Display = field(default_factory=Display)
    annotations: Annotations | None = None
    sources: Sequence[Mapping[str, Any]] = ()
    """The files behind the section, for the command that repeats the analysis."""
    previous: "Callable[[], View] | None" = None
    """The view that was on the screen before this one."""
    marked: Pixels | None = None
    """The cancer mark, where there is no address to hold it."""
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
    def _fitted_labels(self) -> U8:
        """The labels to compare with other clusterings. In a large study they are a sample's."""
        return self.analysis.segmentation().labels

    @property
    def pixel_count(self) -> int:
        """How many pixels take part, with those that a method or model leaves without a cluster."""
        if is_sampled(self.section):
            unknown = self.segmentation.extras.get("unknown", False)
            return int(np.count_nonzero((self.labels > 0) | unknown))
        return len(self.analysis.pixels())

    @property
    def notes(self) -> Annotations:
        """The annotations, for what cannot do without the library."""
        if self.annotations is None:
            raise ImsdashError("This needs a section from the library.")
        return self.annotations

    @property
    def regions(self) -> dict[str, Region]:
        """The regions by key."""
        return (
            self.annotations.regions
            if self.annotations
            else {str(at): each for at, each in enumerate(self.section.regions)}
        )

    @cached_property
    def cancer(self) -> Pixels | None:
        """The pixels that a person marked as cancer, here or when making the model."""
        if self.display.cancer not in ("", "none"):
            return self.notes.pixels(self.display.cancer)
        if (
            isinstance(self.analysis, Applied)
            and self.analysis.head.cancer
            and not self.display.cancer
        ):
            return self.segmentation.pixels(self.analysis.head.cancer) or None
        return self.marked

    @cached_property
    def marked_regions(self) -> set[str]:
        """The keys of the regions that together are the cancer mark, if any are."""
        if (mark := self.cancer) is None:
            return set()
        inside = {
            key: each.pixels
            for key, each in self.regions.items()
            if mark.mask[each.pixels.mask].all()
        }
        return set(inside) if inside and Pixels.union(inside.values()) == mark else set()

    @cached_property
    def named(self) -> list[Label]:
        """The names and colours that the user has given."""
        return tissues.parse_labels(self.display.labels, lambda each: self.notes.pixels(each))

    @cached_property
    def _guides(self) -> list[tuple[U8, Sequence[int]]]:
        plain = Recipe(**self.recipe.effective(Stage.BINS), pixel_order=self.recipe.pixel_order)
        try:
            default = self.analysis.using(plain).segmentation().labels
        except ImsdashError:  # too few spectra for the default k
            return []
        return [(default, range(1, int(default.max()) + 1))]

    @cached_property
    def _stamp(self) -> str:
        return digest_of(self._fitted_labels)[:4]

    @cached_property
    def _plain_slots(self) -> list[int]:
        return tissues.follow(self._fitted_labels, self._guides, self.named)

    @cached_property
    def slots(self) -> list[int]:
        """Each cluster's place in the palette: from the address, else following earlier views."""
        labels, count = self._fitted_labels, len(self.analysis.segmentation().sizes)
        if isinstance(self.analysis, Applied) or not self.follows_tissue:
            return list(range(1, count + 1))
        stamp, *given = self.display.colours.split(".")
        if (
            stamp == self._stamp
            and len(given) == len(set(given) & set(map(str, range(1, MOST_CLUSTERS + 1)))) == count
        ):
            return [int(each) for each in given]
        try:
            before = self.previous() if self.previous else None
            if before and before.section.digest == self.section.digest:
                if np.array_equal(before._fitted_labels, labels):
                    return before.slots
                guides = [*self._guides, (before._fitted_labels, before.slots)]
                return tissues.follow(labels, guides, self.named)
        except ImsdashError:  # the earlier view is gone
            pass
        return self._plain_slots

    def colours_text(self) -> str:
        """Return what the address needs in order to give these colours again."""
        plain = isinstance(self.analysis, Applied) or self.slots == self._plain_slots
        return "" if plain else ".".join(map(str, [self._stamp, *self.slots]))

    @cached_property
    def tissues(self) -> list[Tissue]:
        """The current clusters, in the order of their numbers."""
        return self._dressed(self.analysis, self.segmentation, self.slots)

    def tissues_of(self, other: Analysis) -> list[Tissue]:
        """Return another clustering's clusters, named and coloured like the current ones."""
        if other is self.analysis:
            return self.tissues
        found = other.segmentation()
        slots = tissues.follow(found.labels, [(self._fitted_labels, self.slots)], self.named)
        return self._dressed(other, found, slots)

    def _dressed(self, analysis: Analysis, found: Segmentation, slots: list[int]) -> list[Tissue]:
        marked = 0
        if self.cancer:
            marked = cancer.match(self.section, analysis.segmentation().labels, self.cancer).cluster
        given = {label.slot: label for label in self.named}
        result = []
        for cluster, (slot, size) in enumerate(zip(slots, found.sizes.tolist(), strict=True), 1):
            name, colour = f"Cluster {cluster}", tissue_colour(slot)
            if cluster == marked:
                name, colour = "Cancer", CANCER
            if isinstance(analysis, Applied) and not (cluster == marked != analysis.head.cancer):
                name, colour = found.names[cluster - 1], analysis.model.colours[cluster - 1]
            label = given.get(slot)
            if (
                label
                and size
                and tissues.overlap_with(found.labels, label.pixels)[cluster - 1]
                >= tissues.WEAK_MATCH
            ):
                name, colour = label.name or name, label.colour or colour
            result.append(Tissue(cluster, slot, name, colour, size, cluster == marked))
        return result

    def tissue(self, number: Any) -> Tissue:
        """Return the current cluster with a number."""
        if found := [tissue for tissue in self.tissues if str(tissue.cluster) == str(number)]:
            return found[0]
        raise ImsdashError("The current settings do not give this cluster.")

    def tissue_in(self, slot: int) -> Tissue | None:
        """Return the current cluster that has a place in the palette, if one has."""
        return next((tissue for tissue in self.tissues if tissue.slot == slot), None)

    def pixels_of(self, tissue: Tissue) -> Pixels:
        """Return a current cluster's pixels."""
        return self.segmentation.pixels(tissue.cluster)

    def cluster_map(self, title: str, analysis: Analysis | None = None, **details: Any) -> Map:
        """Return the map of the current clustering, or of another in the same colours."""
        analysis = analysis or self.analysis
        found = self.segmentation if analysis is self.analysis else analysis.segmentation()
        shown, labels = self.tissues_of(analysis), found.labels
        names, colours = [tissue.name for tissue in shown], [tissue.colour for tissue in shown]
        if "unknown" in found.extras and found.extras["unknown"].any():
            names, colours = [*names, "Unknown"], [*colours, UNKNOWN]
            labels = np.where(found.extras["unknown"], np.uint8(len(names)), labels)
        if analysis is not self.analysis:
            labels = self.section.filled_in(labels)
        return Map(title, labels, names=names, colours=colours, **details)


def open_view(
    workspace: Workspace, query: Mapping[str, str], previous: Mapping[str, str] | None = None
) -> View:
    """Return the view that an address stands for, or say what is wrong with the address."""
    entries = workspace.entries(query.get("section", ""))
    display, section = Display.parse(query), workspace.section(entries)
    annotations = workspace.annotations(entries, section, display.revision)
    if display.model:
        analysis: Analysis = Applied(
            section, workspace.library.model(display.model), workspace.cache
        )
    else:
        analysis = Analysis(section, Recipe.parse(query, annotations.pixels), workspace.cache)
    before = None if previous is None else lambda: open_view(workspace, previous)
    return View(analysis, display, annotations, [entry.source for entry in entries], before)
