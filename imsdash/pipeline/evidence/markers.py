"""The peaks that set some pixels apart."""

from imsdash.analysis import markers
from imsdash.analysis.rows import Rows
from imsdash.analysis.transform import transform
from imsdash.core.recipe import Stage
from imsdash.core.section import Pixels
from imsdash.pipeline.cache import Result
from imsdash.pipeline.clustering import Analysis


def normalised(analysis: Analysis) -> Rows:
    """Return the binned heights after normalisation alone, on which markers are judged."""
    return transform(analysis.binned().rows, "none", analysis.factors().values)


def find_markers(
    analysis: Analysis, inside: Pixels, outside: Pixels | None = None
) -> markers.Markers:
    """Compare some pixels with others or, by default, with all the rest that take part."""

    def compute() -> Result:
        pixels = analysis.pixels()
        ours = inside.mask[pixels]
        theirs = ~ours if outside is None else outside.mask[pixels] & ~ours
        return dict(
            vars(markers.markers(normalised(analysis), analysis.binned().bins.mz, ours, theirs))
        )

    return markers.Markers(**analysis.cached_result(Stage.FEATURES, compute, inside, outside))
