"""The colours of clusters, shared by the screen, exports and models."""

CANCER = "#c81e3c"
UNKNOWN = "#6b727c"
BACKGROUND = "#cfd6de"
"""Grey is never given out. A user can choose it for what is not tissue."""

# The first six differ from each other and from CANCER in lightness as well as hue, so they
# survive the three kinds of colour blindness. No set of twenty can.
TISSUES = (
    "#2f6fb0", "#f0b323", "#57c4b4", "#2b1f5c", "#f5ee9e",
    "#a98be0", "#9ad5f5", "#1c4a2a", "#f59b88", "#8fbf4d",
    "#5c3317", "#d95fb4", "#0e8a7d", "#e3701f", "#5a5fe8",
    "#b59a6b", "#f9c9e4", "#8a1f7a", "#6f7012", "#c4f0c8",
)  # fmt: skip


def tissue_colour(number: int) -> str:
    """Return the colour of cluster 1, 2 and so on."""
    return TISSUES[(number - 1) % len(TISSUES)]
