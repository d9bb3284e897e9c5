"""The peaks that set some pixels apart."""

from imsdash.analysis import markers
from imsdash.analysis.rows import Rows
from imsdash.analysis.transform import transform
from imsdash.core.recipe import Stage
from imsdash.core.section import Pixels
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.stages import Keep, stage


def normalised(analysis: Analysis) -> Rows:
    """Return the binned heights after normalisation alone, from which markers are computed."""
    return transform(analysis.binned().rows, "none", analysis.factors().values)


@stage("markers", after=Stage.FEATURES, keep=Keep.BACKEND)
def find_markers(
    analysis: Analysis, inside: Pixels, outside: Pixels | None = None
) -> markers.Markers:
    """Compare some pixels with others or, by default, with all the rest that take part."""
    pixels = analysis.pixels()
    ours = inside.mask[pixels]
    theirs = ~ours if outside is None else outside.mask[pixels] & ~ours
    return markers.markers(normalised(analysis), analysis.binned().bins.mz, ours, theirs)
