"""The numbers behind the Ions and Evidence pages, for every interface."""

from imsdash.pipeline.evidence.calibrants import quality_report
from imsdash.pipeline.evidence.clusterings import plain_recipe, standard_recipes
from imsdash.pipeline.evidence.components import decomposition
from imsdash.pipeline.evidence.markers import find_markers
from imsdash.pipeline.evidence.tables import as_table
from imsdash.pipeline.evidence.topics import topic_table

__all__ = [
    "as_table",
    "decomposition",
    "find_markers",
    "plain_recipe",
    "quality_report",
    "standard_recipes",
    "topic_table",
]
