"""One section under one recipe: the stages from the matrix to clusters, each cached."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from imsdash.analysis import compare, methods, transform
from imsdash.analysis.methods.bisecting import split
from imsdash.analysis.pca import QUICK_STEPS, Components, principal_components
from imsdash.analysis.rows import Rows
from imsdash.analysis.smoothing import Neighbourhoods
from imsdash.analysis.space import Space, clearness, metric_rows
from imsdash.core import progress
from imsdash.core.arrays import F32, F64, I32, I64, U8, Array
from imsdash.core.errors import ImsdashError
from imsdash.core.lazy import cached_property
from imsdash.core.recipe import ANGLES, Recipe, Stage
from imsdash.core.section import Pixels, Section
from imsdash.pipeline.cache import Result
from imsdash.pipeline.preparation import Preparation
from imsdash.pipeline.stages import Keep, stage

SMOOTHED_COMPONENTS = 20
_MOST_EXACT_COMPONENTS = 16  # more are found with fewer iterations
_EXTRAS_BY_ROW = ("membership", "branch")


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A section's clusters."""

    labels: U8
    """One for each pixel: 1 for the largest cluster and so on, 0 for a pixel that was left out."""
    recipe: Recipe
    notes: tuple[str, ...] = ()
    """How the peaks were binned, and whatever else the methods have to say."""
    extras: dict[str, Array] = field(default_factory=dict, repr=False)
    """What only some methods give, such as ``membership`` (clusters by clustered pixels)."""
    names: tuple[str, ...] = ()
    """The clusters' names, if they come from a model."""
    count: int = 0
    """The number of clusters, where the last of them may have no pixels."""

    @cached_property
    def sizes(self) -> I64:
        """The number of pixels in clusters 1, 2 and so on."""
        return np.bincount(self.labels, minlength=self.count + 1)[1:]

    def pixels(self, cluster: int) -> Pixels:
        """Return the pixels of one cluster."""
        return Pixels(self.labels == cluster)


class Heights(NamedTuple):
    """What is transformed: the matrix, and what each of its rows is divided by."""

    rows: Rows
    factors: F64


class Analysis(Preparation):
    """Gives each stage's result, computing only what no earlier request has."""

    _other_heights: Heights | None = None

    def with_heights(self, heights: Heights) -> "Analysis":
        """Return the same analysis of other heights, such as noisy ones. Those are not cached."""
        other = copy.copy(self)
        other._other_heights, other._last_shared_stage = heights, Stage.PEAKS
        other._results = {
            (after, key): value
            for (after, key), value in self._results.items()
            if after <= Stage.PEAKS
        }
        return other

    def using(self, recipe: Recipe) -> "Analysis":
        """Return the same section under another recipe."""
        same = recipe == self.recipe and type(self) is Analysis
        return self if same else Analysis(self.section, recipe, self.cache)

    def with_distance(self, distance: str) -> "Analysis":
        """Return the same analysis under another distance."""
        return self.using(self.recipe.but(distance=distance))

    def _settings(self, after: Stage) -> Any:
        settings = super()._settings(after)
        if after >= Stage.SPACE and self._ignores_normalisation:
            settings |= {"normalisation": "none", "calibrants": Recipe().calibrants}
        return settings

    @property
    def _ignores_normalisation(self) -> bool:
        return self.recipe.transform == "none" and self.recipe.distance in ANGLES

    def heights(self) -> Heights:
        """Return the matrix with its factors."""
        return self._other_heights or Heights(self.binned().rows, self.factors().values)

    @stage("features", after=Stage.FEATURES, keep=Keep.MEMORY)
    def features(self) -> Rows:
        """Return the matrix, normalised and transformed."""
        progress.report("Normalising and transforming")
        gain = self.log_gain() if self.recipe.transform == "log" else 1
        rows, factors = self.heights()
        return transform.transform(rows, self.recipe.transform, factors / gain)

    @stage("neighbourhoods", after=Stage.PEAKS, keep=Keep.MEMORY)
    def neighbourhoods(self, radius: int) -> Neighbourhoods:
        """Return which clustered pixels lie within ``radius`` pixels of each other."""
        return Neighbourhoods.of(self.section.sampled_grid, self.pixels(), radius)

    def projection(self, rows: Rows) -> Components | None:
        """Return the components that PCA or smoothing calls for."""
        if not self.recipe.smooth:
            return principal_components(rows, self.recipe.pca) if self.recipe.pca else None
        # Smoothing the matrix would fill it up, so its scores are smoothed instead.
        average = self.neighbourhoods(self.recipe.smooth).average
        count = self.recipe.pca or SMOOTHED_COMPONENTS
        return principal_components(rows, count, smooth=average, steps=QUICK_STEPS - 1)

    @stage("space", after=Stage.SPACE, keep=Keep.MEMORY)
    def space(self) -> Space:
        """Return what is clustered."""
        recipe = self.recipe
        features = self.heights().rows if self._ignores_normalisation else self.features()
        rows = metric_rows(features, recipe.distance)
        if (components := self.projection(rows)) is None:
            return Space.of(rows, recipe)
        scores = components.scores(rows)
        if recipe.smooth:
            scores = self.neighbourhoods(recipe.smooth).average(
                scores, adaptive=recipe.smoothing == "adaptive"
            )
        return Space.of(Rows.of(scores), recipe, components)

    @stage("component scores", after=Stage.SPACE, keep=Keep.MEMORY)
    def scores(self, count: int) -> F32:
        """Return the space's first principal component scores, of shape (rows, count)."""
        space = self.space()
        if space.components is not None and count <= space.rows.width:
            return np.asarray(space.rows.matrix()[:, :count])
        if count > _MOST_EXACT_COMPONENTS:
            components = principal_components(space.rows, count, steps=QUICK_STEPS)
        else:
            components = principal_components(space.rows, count)
        return components.scores(space.rows)

    @stage("clusters", after=Stage.CLUSTERS, keep=Keep.BACKEND)
    def _clusters(self) -> Result:
        """Return ``labels``, ``notes`` and the method's own arrays, before any split."""
        space, recipe = self.space(), self.recipe
        progress.report(f"Clustering: {recipe.describe()}")
        outcome = methods.cluster(methods.Task(space, recipe, self.scores))
        notes = [self.columns_note(), outcome.note, *self.remarks(), *self._space_remarks()]
        return {
            "labels": self.labels_of(outcome.labels),
            "notes": [*filter(None, notes)],
            **outcome.per_cluster,
            **outcome.extras,
        }

    def _space_remarks(self) -> Iterator[str]:
        if self.recipe.smooth:
            yield f"Smoothing works on {self.space().rows.width} principal components."
        if not self._ignores_normalisation and (uncorrected := self.factors().uncorrected):
            yield (
                f"PIC found no calibrant in {uncorrected:,} of the pixels, and left those as they "
                "are."
            )

    @stage("split clusters", after=Stage.SPLITS, keep=Keep.BACKEND)
    def _split_clusters(self) -> Result:
        unsplit = self._clusters()
        labels = unsplit["labels"]
        for pixels in self.recipe.split:
            if cluster := compare.best_match(labels, pixels.mask)[0]:
                groups = split(self.space(), self.groups(labels), cluster - 1, self.recipe.seed)
                labels = self.labels_of(groups)
        return {"labels": labels, "notes": unsplit["notes"]}

    @stage("segmentation", after=Stage.SPLITS, keep=Keep.INSTANCE)
    def segmentation(self) -> Segmentation:
        """Return the clusters."""
        if self.recipe.effective()["normalisation"] == "pic" and (problem := self.pic_problem()):
            raise ImsdashError(problem)
        extras = dict(self._split_clusters() if self.recipe.split else self._clusters())
        labels, notes = extras.pop("labels"), tuple(extras.pop("notes"))
        names = tuple(extras.pop("names", ()))
        return Segmentation(labels, self.recipe, notes, extras, names, len(names))

    def groups(self, labels: U8 | None = None) -> I32:
        """Return the label, from 0, of each row of the matrix; -1 where it has none."""
        labels = self.segmentation().labels if labels is None else labels
        return labels[self.pixels()].astype(np.int32) - 1

    def labels_of(self, groups: Array) -> U8:
        """Undo :meth:`groups`. A pixel without a row gets 0."""
        return self.placed((groups + 1).astype(np.uint8), 0)

    @stage("centroids", after=Stage.SPLITS, keep=Keep.MEMORY)
    def centroids(self) -> F64:
        """Return the centroids, of shape (clusters, dimensions of the space that was clustered)."""
        return self.space().centroids(self.groups(), len(self.segmentation().sizes))

    @stage("clearness map", after=Stage.SPLITS, keep=Keep.BACKEND)
    def clearness_map(self) -> F32:
        """Return how clear-cut each pixel's cluster is, from 0 to 1."""
        groups = self.groups()
        clear = clearness(self.space().distances(self.centroids()), np.maximum(groups, 0))
        return self.per_pixel(np.where(groups < 0, np.nan, clear).astype(np.float32))


def segment(section: Section, recipe: Recipe | None = None) -> Segmentation:
    """Cluster a section's pixels.

    Parameters
    ----------
    section
        One section, or several from :func:`imsdash.join`.
    recipe
        The settings. By default, k-means with k = 4 on log heights under cosine distance.

    Returns
    -------
    Segmentation
        Its ``labels`` have shape (pixels,), in the section's order. The same section and recipe
        always give the same labels.
    """
    analysis = Analysis(section, recipe or Recipe())
    found, in_section_order = analysis.segmentation(), np.argsort(analysis.pixels())
    extras = {
        name: values[..., in_section_order] if name in _EXTRAS_BY_ROW else values
        for name, values in found.extras.items()
    }
    return replace(found, extras=extras)
