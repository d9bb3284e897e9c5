"""A model's result for one section, as the rows of a file."""

import numpy as np
import polars as pl

from imsdash.io.labels import label_frame
from imsdash.io.sheets import safe
from imsdash.pipeline import whole
from imsdash.pipeline.applied import Applied


def prediction_frame(applied: Applied, *, named: bool = False) -> pl.DataFrame:
    """Return the rows of ``labels.csv``, with class names and the distances to cancer."""
    found = applied.segmentation()
    names = pl.Series([None, *map(safe, found.names), "unknown"])
    more = {"name": names.gather(np.where(found.extras["unknown"], len(names) - 1, found.labels))}
    for distance in ("euclidean", "cosine"):
        if len(centroid := applied.model.heads[distance].cancer_centroid):
            values = whole.distances(applied.with_distance(distance), centroid)
            more[f"{distance}_to_cancer"] = pl.Series(values).fill_nan(None)
    return label_frame(applied.section, found.labels, named=named, **more)
