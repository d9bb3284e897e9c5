"""One profile spectrum before and after peak picking."""

from pathlib import Path

import numpy as np

from imsdash.analysis import profile
from imsdash.core.errors import counted
from imsdash.core.reading import Reading
from imsdash.figures.parts import Chart, Series
from imsdash.io.files import naming
from imsdash.pipeline.file_reading import Import

_POINTS = 6000


def preview(path: Path, reading: Reading) -> list[Chart]:
    """Return the charts, or none if the file is read as peak lists."""
    with naming(path):
        reader = Import(path, reading)
        if not (reader.examples and reader.is_profile):
            return []
        curve = reader.examples[len(reader.examples) // 2]
        trace = profile.trace(curve.mz, reader.denoised(curve).intensity, reader.picker)
        peaks = reader.peaks_of(curve)

    def line(name: str, values: np.ndarray, colour: str) -> Series:
        """Keep the highest point of each stretch, so that no peak is lost in thinning."""
        step = -(-len(values) // _POINTS)
        stretches = np.pad(values, (0, -len(values) % step), "minimum").reshape(-1, step)
        kept = np.arange(0, len(values), step) + stretches.argmax(axis=1)
        return Series(name, curve.mz[kept], values[kept], "curve", colour)

    before = [
        line("As measured", curve.intensity, "#8a94a1"),
        line("Baseline", trace.baseline, "#2f6fb0"),
        line("Threshold", trace.threshold, "#e3701f"),
    ]
    after = [Series("Peaks", peaks.mz, peaks.intensity, "sticks")]
    return [
        Chart("One spectrum before", "m/z", "Intensity", before),
        Chart(f"After: {counted(len(peaks.mz), 'peak')}", "m/z", "Height", after),
    ]
