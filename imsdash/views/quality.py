"""The figures of the Quality page (Conway 2016, chapter 4)."""

import numpy as np

from imsdash.analysis import normalise, peaks, quality
from imsdash.palette import TISSUES
from imsdash.pictures import usual_range
from imsdash.recipe import NORMALISATIONS
from imsdash.services import evidence
from imsdash.services.pipeline import Analysis
from imsdash.views.parts import Chart, Figure, Map, Series, Table, number
from imsdash.views.view import View

_NAMES = NORMALISATIONS | {"log": "Log", "log-pic": "Log-PIC"}
_LINE_COLOURS = (TISSUES[0], TISSUES[2], TISSUES[3], TISSUES[4], TISSUES[6], TISSUES[7])
_NONE_FOUND = (
    "None of the calibrants is in this section. If it was sprayed with others, enter their m/z."
)


def _with_calibrants(view: View) -> Analysis:
    return view.analysis.using(view.recipe.but(without_mz=()))


def _shown_normalisation(view: View) -> str:
    """Return the chosen normalisation or, with none chosen, the one that would serve best."""
    if view.recipe.normalisation != "none":
        return view.recipe.normalisation
    best = evidence.quality_report(view.analysis)["best"]
    return str(best) if best not in (None, "none") else "l1"


def signal(view: View) -> Figure:
    """Return the maps of total ion count, peaks per pixel and normalisation factor."""
    analysis, kind = _with_calibrants(view), _shown_normalisation(view)
    spectra = analysis.peaks().spectra
    factors = (
        normalise.pic(analysis.calibrant_heights())
        if kind == "pic"
        else normalise.by_summary(spectra, kind)
    ).values
    reach = max(np.abs(usual_range(np.log2(factors))).max(), 0.1)
    maps = [
        Map("Total ion count", analysis.per_pixel(peaks.summary(spectra, "l1"))),
        Map("Peaks per pixel", analysis.per_pixel(spectra.counts.astype(float))),
        Map(
            f"{_NAMES[kind]} factor (log₂)",
            analysis.per_pixel(np.log2(factors)),
            ramp="diverging",
            limits=(-reach, reach),
            ends=("boosted", "damped"),
        ),
    ]
    return Figure(
        "Signal across the section",
        "Stripes or a steady slope come from the instrument; the shapes of tissue should not "
        "appear in the factor.",
        maps,
    )


def verdict(view: View) -> str:
    """Say which normalisation evens the calibrants best, and which calibrant drifts."""
    report = evidence.quality_report(view.analysis)
    if (best := report["best"]) is None:
        return _NONE_FOUND
    spread = report["mean_cv"]
    if best == "none":
        text = (
            "No normalisation evens the calibrants more than none at all (mean CV "
            f"{spread['none']:.2f})."
        )
    else:
        text = (
            f"{_NAMES[best]} evens the calibrants best: their mean CV falls from "
            f"{spread['none']:.2f} to {spread[best]:.2f}."
        )
    for row in report["calibrants"]:
        if row["mz"] == report["drifting"]:
            text += (
                f" The calibrant at m/z {row['mz']} drifts: across the section it changes "
                f"{row['drift']:.1f} times more than the others."
            )
    return text


def calibrant_table(view: View) -> Figure:
    """Return each calibrant's mean, SD and CV under every normalisation."""
    report = evidence.quality_report(view.analysis)
    found = [row for row in report["calibrants"] if row["cv"]["none"] is not None]
    columns = {"Normalisation": list(_NAMES.values())} | {
        f"m/z {row['mz']} ({row['pixels']:,} px)": [
            "–"
            if row["cv"][kind] is None
            else (
                f"{number(row['mean'][kind])} ± {number(row['sd'][kind])}  CV {row['cv'][kind]:.2f}"
            )
            for kind in _NAMES
        ]
        for row in found
    }
    data = [
        {"mz": row["mz"], "pixels": row["pixels"], "normalisation": kind}
        | {name: row[name][kind] for name in ("mean", "sd", "cv")}
        for row in found
        for kind in _NAMES
    ]
    best = report["best"]
    usable = (
        best
        and best != view.recipe.normalisation
        and not (best == "pic" and view.analysis.pic_problem())
        and not view.display.model
    )
    return Figure(
        "Calibrants under each normalisation",
        "Calibrants are sprayed evenly, so a lower CV (SD ÷ mean) is better; PIC is fitted "
        "without the calibrant it is tested on, and the log rows have a scale of their own.",
        [Table("", columns, current=list(_NAMES).index(best))] if found else [],
        verdict(view),
        {f"Use {_NAMES[best]}": {"normalisation": best}} if usable else {},
        data=evidence.as_table(data),
    )


def calibrant_maps(view: View) -> Figure:
    """Return each calibrant's image before and after normalisation."""
    analysis, kind = _with_calibrants(view), _shown_normalisation(view)
    heights = analysis.calibrant_heights()
    versions = quality.corrected_heights(analysis.peaks().spectra, heights)
    found = np.flatnonzero(heights.any(axis=0))[:6]
    maps = [
        Map(
            f"m/z {view.recipe.calibrants[at]} {when}",
            analysis.per_pixel(versions[version][:, at]),
            limits=(0.0, usual_range(versions["none"][:, at])[1]),
        )
        for version, when in (("none", "as measured"), (kind, f"after {_NAMES[kind]}"))
        for at in found
        if version in versions
    ]
    return Figure(
        "Calibrants before and after",
        "After a good normalisation each image is one even colour.",
        maps,
        "" if maps else _NONE_FOUND,
        across=max(len(found), 2),
    )


def mass_error(view: View) -> Figure:
    """Return the distribution of each calibrant's mass error."""
    windows = peaks.calibrant_windows(
        _with_calibrants(view).peaks().spectra, view.recipe.calibrants
    )
    errors = {
        mz: (each.mz[each.highest > 0] / mz - 1) * 1e6
        for mz, each in zip(view.recipe.calibrants, windows, strict=True)
        if each.highest.any()
    }
    help_text = "Each curve should be narrow and centred on zero."
    if not errors:
        return Figure("Mass error", help_text, finding=_NONE_FOUND)
    reach = max(np.quantile(np.abs(np.concatenate(list(errors.values()))), 0.995), 1)
    edges = np.linspace(-reach, reach, 42)
    series = [
        Series(
            f"m/z {mz}: median {np.median(error):+.1f} ppm",
            (edges[1:] + edges[:-1]) / 2,
            np.histogram(error, edges)[0],
            "curve",
            _LINE_COLOURS[at % len(_LINE_COLOURS)],
        )
        for at, (mz, error) in enumerate(errors.items())
    ]
    return Figure("Mass error", help_text, [Chart("", "Error (ppm)", "Pixels", series, mark_x=0)])
