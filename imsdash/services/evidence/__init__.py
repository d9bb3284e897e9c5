"""The numbers behind the Markers, Quality and Methods pages, for every interface."""

from imsdash.services.evidence.calibrants import quality_report
from imsdash.services.evidence.clusterings import plain_recipe, standard_recipes
from imsdash.services.evidence.components import decomposition
from imsdash.services.evidence.markers import find_markers
from imsdash.services.evidence.tables import as_table
from imsdash.services.evidence.topics import topic_table

__all__ = [
    "as_table",
    "decomposition",
    "find_markers",
    "plain_recipe",
    "quality_report",
    "standard_recipes",
    "topic_table",
]
