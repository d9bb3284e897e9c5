"""The largest inputs that imsdash accepts. docs/formats.md states them for users."""

from imsdash.core.errors import ImsdashError

GB = 10**9

PIXELS = 20_000_000
PEAKS = 2_000_000_000  # sparse matrices are indexed with 32 bits
POINTS_PER_SPECTRUM = 20_000_000
IMAGE_SIDE = 30_000
IMAGE_AREA = 64_000_000
MZ = 1_000_000
INTENSITY = 10**15  # so that sums of squares fit in float32
TABLE_BYTES = 2 * GB
TABLE_CELLS = 400_000_000
IMPUTED_CELLS = 100_000_000
UNPACKED_BYTES = 2 * GB
UPLOAD_BYTES = 1000 * GB
FILES = 2_000_000
XML_DEPTH = 100
ANNOTATION_BYTES = 200_000_000  # also for the header of an imzML file
STAIN_PIXELS = 175_000_000  # Pillow itself refuses little more
REGIONS = 500


def require(amount: float, limit: int, what: str) -> None:
    """Refuse an amount that is past its limit."""
    if amount > limit:
        raise ImsdashError(f"{amount:,.0f} {what} is past the limit of {limit:,}.")
