"""A result in a form that can be carried to another section."""

from dataclasses import dataclass
from typing import NamedTuple

from imsdash.arrays import F64
from imsdash.recipe import Recipe


class Head(NamedTuple):
    """The classes under one distance."""

    centroids: F64
    reach: F64
    """For each class, the distance beyond which a pixel is unknown."""
    cancer: int
    """The class, from 1, that a person marked as cancer; 0 if none."""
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
