"""A result in a form that can be carried to another section."""

from dataclasses import dataclass
from typing import NamedTuple

from imsdash.core.arrays import F64
from imsdash.core.recipe import Recipe


class Head(NamedTuple):
    """The classes under one distance."""

    centroids: F64
    """Shape (classes, columns) or, after PCA, (classes, components)."""
    reach: F64
    """For each class, the distance beyond which a pixel is unknown."""
    cancer: int
    """The class, from 1, that matches what a person marked as cancer; 0 if none does."""
    cancer_centroid: F64
    """One row: that class's centroid or else the mark's own mean. Empty if nothing was marked."""
    mean: F64
    loadings: F64
    """The PCA that leads to the centroids' space; empty if there is none."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """Everything that was fitted on the way from peak lists to classes."""

    recipe: Recipe
    bin_low: F64
    bin_high: F64
    bin_mz: F64
    bin_unit: str
    bin_width: float
    common_mz: F64
    """The peaks on which a section is recalibrated; empty if it is taken as it is."""
    left_out: F64
    """The two ends of each m/z range that the recipe leaves out."""
    prevalence: F64
    """The share of the training pixels that have each bin's peak."""
    reference: F64
    """The log levels that normalisation maps to factor 1."""
    log_gain: float
    heads: dict[str, Head]
    """The recipe's own distance, and those of the two distance maps."""
    names: tuple[str, ...]
    colours: tuple[str, ...]
    trained_on: tuple[str, ...]
    synthetic: bool
    accuracy: tuple[str, ...] = ()
    """Sentences on how it did on sections that were left out of training."""
