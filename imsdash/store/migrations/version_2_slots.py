"""Which cluster an address of version 2 meant by a *slot*, its place in the palette."""

import sqlite3
import zlib
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from imsdash.analysis.compare import contingency, jaccard
from imsdash.core.arrays import U8
from imsdash.core.errors import ImsdashError
from imsdash.core.recipe import MOST_CLUSTERS, Recipe, Stage
from imsdash.core.section import Pixels
from imsdash.io import model_file
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.clustering import Analysis
from imsdash.store.migrations.to_version_2 import open_data


def clusters_by_slot(
    connection: sqlite3.Connection, folder: Path, query: dict[str, str]
) -> dict[str, Pixels]:
    """Cluster as the address says. Return nothing if that can no longer be done."""
    try:
        section = open_data(connection, folder, query["section"])

        def find_pixels(pixels_id: str) -> Pixels:
            statement = "SELECT data FROM old_blobs WHERE section = ? AND id = ?"
            (data,) = connection.execute(statement, (query["section"], pixels_id)).fetchall()[0]
            return Pixels.unpacked(zlib.decompress(data), len(section))

        if model := query.get("model"):
            statement = "SELECT data FROM old_models WHERE id = ?"
            (data,) = connection.execute(statement, (model,)).fetchall()[0]
            labels = Applied(section, model_file.load(data)).segmentation().labels
            slots = list(range(1, labels.max() + 1))
        else:
            analysis = Analysis(section, Recipe.parse(query, find_pixels))
            labels = analysis.segmentation().labels
            given = [int(slot) for slot in query.get("colours", "").split(".")[1:]]
            named = [label.split(":") for label in query.get("labels", "").split("|") if label]
            slots = given or _followed(
                analysis, labels, {int(label[0]): find_pixels(label[1]) for label in named}
            )
    except (ImsdashError, IndexError):
        return {}
    return {str(slot): Pixels(labels == cluster) for cluster, slot in enumerate(slots, 1)}


def _followed(analysis: Analysis, labels: U8, named: dict[int, Pixels]) -> list[int]:
    """Slots went to the clusters that overlapped most with the default and the named ones."""
    recipe = analysis.recipe
    default = Recipe(**recipe.effective(Stage.BINS), pixel_order=recipe.pixel_order)
    overlap = jaccard(contingency(labels, analysis.using(default).segmentation().labels)[1:])[:, 1:]
    score = np.tile(np.linspace(1e-3, 0, MOST_CLUSTERS), (len(overlap), 1))
    score[:, : len(score)] += 0.05
    score[:, : overlap.shape[1]] += 1.01 * overlap
    for slot, pixels in named.items():
        own = jaccard(contingency(labels, pixels.mask.view(np.uint8))[1:])[:, 1:].sum(axis=1)
        score[:, slot - 1] += np.where(own >= 0.25, 4 * own, -0.02)
    return list(linear_sum_assignment(score, maximize=True)[1] + 1)
