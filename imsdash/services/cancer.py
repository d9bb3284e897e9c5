"""The one rule that turns a person's cancer mark into a centroid."""

from typing import NamedTuple

import numpy as np

from imsdash.arrays import U8
from imsdash.section import Pixels, Section

LEAST_OVERLAP = 0.5
"""The Jaccard index from which a cluster counts as the marked tissue."""


class Match(NamedTuple):
    """How well a clustering found the marked pixels."""

    cluster: int
    """The cluster that is the marked tissue; 0 if none is."""
    overlap: float
    """The highest Jaccard index of any cluster with the mark."""


def match(section: Section, labels: U8, mark: Pixels) -> Match:
    """Return the cluster that matches a mark, if one does.

    Every marked pixel with peaks counts, clustered or not. So what remains of a mark that is
    mostly left out matches nothing.
    """
    measured = section.spectra.counts > 0
    sizes = np.bincount(labels[measured], minlength=2)
    marked = np.bincount(labels[measured & mark.mask], minlength=len(sizes))
    overlaps = (marked / np.maximum(sizes + marked.sum() - marked, 1))[1:]
    best = int(overlaps.argmax())
    return Match(best + 1 if overlaps[best] >= LEAST_OVERLAP else 0, float(overlaps[best]))
