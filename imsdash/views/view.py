"""One view: a section, an analysis of it, and what the user has marked and named."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from imsdash.analysis.compare import best_match
from imsdash.arrays import U8
from imsdash.errors import ImsdashError
from imsdash.lazy import cached_property
from imsdash.palette import CANCER, UNKNOWN, tissue_colour
from imsdash.recipe import MOST_CLUSTERS, Recipe, Stage
from imsdash.section import Pixels, Region, Section, digest_of
from imsdash.services.annotations import Annotations
from imsdash.services.models import Applied
from imsdash.services.pipeline import Analysis
from imsdash.services.workspace import Workspace
from imsdash.views import tissues
from imsdash.views.display import Display
from imsdash.views.parts import Map
from imsdash.views.tissues import Label, Tissue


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
    renumbered: bool = True
    """Whether numbers follow the tissue. If not, they are the labels themselves."""

    @property
    def section(self) -> Section:
        """The section or study."""
        return self.analysis.section

    @property
    def recipe(self) -> Recipe:
        """The current settings."""
        return self.analysis.recipe

    @property
    def labels(self) -> U8:
        """The current clustering."""
        return self.analysis.segmentation().labels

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
            return self.analysis.segmentation().pixels(self.analysis.head.cancer) or None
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
        try:
            default = (
                self.analysis.using(Recipe(**self.recipe.effective(Stage.BINS)))
                .segmentation()
                .labels
            )
        except ImsdashError:  # too few spectra for the default k
            return []
        return [(default, range(1, int(default.max()) + 1))]

    @cached_property
    def _stamp(self) -> str:
        return digest_of(self.labels)[:4]

    @cached_property
    def _plain_numbers(self) -> list[int]:
        return tissues.follow(self.labels, self._guides, self.named)

    @cached_property
    def numbers(self) -> list[int]:
        """Each cluster's number: from the address if it has them, else following earlier views."""
        count = len(self.analysis.segmentation().sizes)
        if isinstance(self.analysis, Applied) or not self.renumbered:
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
                if np.array_equal(before.labels, self.labels):
                    return before.numbers
                return tissues.follow(
                    self.labels, [*self._guides, (before.labels, before.numbers)], self.named
                )
        except ImsdashError:  # the earlier view is gone
            pass
        return self._plain_numbers

    def colours_text(self) -> str:
        """Return what the address needs in order to give these numbers again."""
        plain = isinstance(self.analysis, Applied) or self.numbers == self._plain_numbers
        return "" if plain else ".".join(map(str, [self._stamp, *self.numbers]))

    @cached_property
    def tissues(self) -> list[Tissue]:
        """The current clusters, in the order of their labels."""
        return self._dressed(self.analysis, self.numbers)

    def tissues_of(self, other: Analysis) -> list[Tissue]:
        """Return another clustering's clusters, named and coloured like the current ones."""
        if other is self.analysis:
            return self.tissues
        labels = other.segmentation().labels
        return self._dressed(
            other, tissues.follow(labels, [(self.labels, self.numbers)], self.named)
        )

    def _dressed(self, analysis: Analysis, numbers: list[int]) -> list[Tissue]:
        found = analysis.segmentation()
        marked, overlap = best_match(found.labels, self.cancer.mask) if self.cancer else (0, 0)
        given = {label.number: label for label in self.named}
        result = []
        for cluster, (number, size) in enumerate(
            zip(numbers, found.sizes.tolist(), strict=True), 1
        ):
            name, colour = f"Cluster {number}", tissue_colour(number)
            if cluster == marked:  # a poor match is never called cancer
                poor = overlap < tissues.WEAK_MATCH
                name, colour = (f"{name} (best match)", colour) if poor else ("Cancer", CANCER)
            if isinstance(analysis, Applied) and not (cluster == marked != analysis.head.cancer):
                name, colour = found.names[cluster - 1], analysis.model.colours[cluster - 1]
            label = given.get(number)
            if (
                label
                and size
                and tissues.overlap_with(found.labels, label.pixels)[cluster - 1]
                >= tissues.WEAK_MATCH
            ):
                name, colour = label.name or name, label.colour or colour
            result.append(Tissue(cluster, number, name, colour, size, cluster == marked))
        return result

    def tissue(self, number: Any) -> Tissue:
        """Return the current cluster with a number."""
        if found := [each for each in self.tissues if str(each.number) == str(number)]:
            return found[0]
        raise ImsdashError("The current settings do not give this cluster.")

    def pixels_of(self, tissue: Tissue) -> Pixels:
        """Return a current cluster's pixels."""
        return self.analysis.segmentation().pixels(tissue.cluster)

    def cluster_map(self, title: str, analysis: Analysis | None = None, **details: Any) -> Map:
        """Return the map of the current clustering, or of another in the same colours."""
        analysis = analysis or self.analysis
        found = analysis.segmentation()
        shown = sorted(self.tissues_of(analysis), key=lambda each: each.number)  # as in the legend
        names, colours = [each.name for each in shown], [each.colour for each in shown]
        labels = np.argsort([0, *(each.cluster for each in shown)]).astype(np.uint8)[found.labels]
        if "unknown" in found.extras and found.extras["unknown"].any():
            names, colours = [*names, "Unknown"], [*colours, UNKNOWN]
            labels = np.where(found.extras["unknown"], np.uint8(len(names)), labels)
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
