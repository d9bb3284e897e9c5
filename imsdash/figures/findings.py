"""What an import found and assumed, in plain words."""

from collections.abc import Mapping
from typing import Any

from imsdash.core.errors import counted


def findings(summary: Mapping[str, Any]) -> list[str]:
    """Turn a library entry's summary into sentences."""
    (width, height), (low, high) = summary["size"], summary["mz"]
    empty = f", of which {summary['empty']:,} have no peaks" if summary["empty"] else ""
    size = summary["pixel_size_um"]
    present = [f"{mz} in {share:.0%}" for mz, share in summary["calibrants"].items() if share]
    return [
        f"{counted(summary['pixels'], 'pixel')} in an image of {width} × {height}{empty}.",
        f"A pixel is {size[0]:g} × {size[1]:g} µm."
        if size
        else "The file gives no pixel size, so maps are measured in pixels until you enter one.",
        f"{counted(summary['peaks'], 'peak')} from m/z {low:.1f} to {high:.1f}, "
        + ("picked from profile spectra." if summary["profile"] else "stored as peak lists."),
        *filter(None, [summary["bins"]]),
        f"Calibrants found: m/z {', '.join(present)} of the pixels."
        if present
        else "None of the usual calibrants was found, so PIC is not available.",
        *summary["notes"],
    ]
