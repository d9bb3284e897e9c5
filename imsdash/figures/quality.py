"""The figures of the Quality topic (Conway 2016, chapter 4)."""

import numpy as np

from imsdash.analysis import normalise, peaks, quality
from imsdash.analysis.columns.errors import recalibrated
from imsdash.core.arrays import F64
from imsdash.core.pictures import usual_range
from imsdash.core.recipe import NORMALISATIONS
from imsdash.core.section import Spectra
from imsdash.figures.parts import Figure, Map, Table, number
from imsdash.figures.view import View
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.evidence import as_table
from imsdash.pipeline.evidence.calibrants import calibrant_report

_NAMES = NORMALISATIONS | {"log": "Log", "log-pic": "Log-PIC"}
_MOST_MAPPED = 6
_NONE_FOUND = (
    "None of the calibrants is in this section. If it was sprayed with others, enter their m/z."
)


def _with_calibrants(view: View) -> Analysis:
    return view.analysis.using(view.recipe.but(without_mz=()))


def _on_section(analysis: Analysis, values: F64) -> F64:
    """Spread one value for each of the analysis's peak lists over the section's pixels."""
    spread = np.full(len(analysis.section), np.nan)
    spread[analysis.peaks().pixels] = values
    return analysis.section.filled_in(spread)


def _shown_normalisation(view: View) -> str:
    """Return the chosen normalisation or, with none chosen, the one that would serve best."""
    if view.recipe.normalisation != "none":
        return view.recipe.normalisation
    best = calibrant_report(view.analysis)["best"]
    return "l1" if best is None or best == "none" else best


def signal(view: View) -> Figure:
    """Return the maps of total ion count, peaks per pixel and normalisation factor."""
    analysis, kind = _with_calibrants(view), _shown_normalisation(view)
    spectra = analysis.peaks().spectra
    if kind == "pic":
        factors = normalise.pic(analysis.calibrant_heights()).values
    else:
        factors = normalise.by_summary(spectra, kind).values
    reach = max(np.abs(usual_range(np.log2(factors))).max(), 0.1)
    maps = [
        Map("Total ion count", _on_section(analysis, peaks.summary(spectra, "l1"))),
        Map("Peaks per pixel", _on_section(analysis, spectra.counts.astype(float))),
        Map(
            f"{_NAMES[kind]} factor (log₂)",
            _on_section(analysis, np.log2(factors)),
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


def verdict(report: quality.Report) -> str:
    """Say which normalisation evens the calibrants best, and which calibrant drifts."""
    best, mean_cv = report["best"], report["mean_cv"]
    if best is None:
        if any(row["pixels"] for row in report["calibrants"]):
            return "The calibrants are in too few pixels to judge a normalisation by."
        return _NONE_FOUND
    if best == "none":
        sentences = [
            "No usable normalisation evens the calibrants clearly more than none at all (mean CV "
            f"{mean_cv['none']:.2f})."
        ]
    else:
        sentences = [
            f"{_NAMES[best]} evens the calibrants best: their mean CV falls from "
            f"{mean_cv['none']:.2f} to {mean_cv[best]:.2f}."
        ]
    if report["pic_problem"]:
        sentences.append(report["pic_problem"])
    for row in report["calibrants"]:
        if row["pixels"] and not row["counted"]:
            sentences.append(f"m/z {row['mz']} is in too few pixels to count.")
        if row["mz"] == report["drifting"]:
            sentences.append(
                f"The calibrant at m/z {row['mz']} drifts: across the section it changes "
                f"{row['drift']:.1f} times more than the others."
            )
    return " ".join(sentences)


def _cell(row: quality.Calibrant, kind: str) -> str:
    if row["cv"][kind] is None:
        return "–"
    return f"{number(row['mean'][kind])} ± {number(row['sd'][kind])}  CV {row['cv'][kind]:.2f}"


def calibrant_table(view: View) -> Figure:
    """Return each calibrant's mean, SD and CV under every normalisation."""
    report = calibrant_report(view.analysis)
    best, mean_cv = report["best"], report["mean_cv"]
    found = [row for row in report["calibrants"] if row["cv"]["none"] is not None]
    columns = {
        "Normalisation": list(_NAMES.values()),
        "Mean CV": [f"{mean_cv[kind]:.2f}" if kind in mean_cv else "–" for kind in _NAMES],
    }
    for row in found:
        columns[f"m/z {row['mz']} ({row['pixels']:,} px)"] = [_cell(row, kind) for kind in _NAMES]
    data = [
        {
            "mz": row["mz"],
            "pixels": row["pixels"],
            "normalisation": kind,
            "mean": row["mean"][kind],
            "sd": row["sd"][kind],
            "cv": row["cv"][kind],
        }
        for row in found
        for kind in _NAMES
    ]
    offers = {}
    can_change = not view.display.model and "normalisation" not in view.recipe.idle()
    if best and best != view.recipe.normalisation and can_change:
        offers[f"Use {_NAMES[best]}"] = {"normalisation": best}
    table = Table("", columns, current=list(_NAMES).index(best) if best else None)
    return Figure(
        "Calibrants under each normalisation",
        "Calibrants are sprayed evenly, so a lower CV (SD ÷ mean) is better. Every factor is "
        "computed without the calibrant it is tested on. The log rows have a scale of their own.",
        [table] if found else [],
        verdict(report),
        offers,
        data=as_table(data),
    )


def _before_and_after(
    analysis: Analysis, spectra: Spectra, mz: float, kind: str
) -> tuple[Map, Map]:
    """Return a calibrant's two images, on scales that end at the same multiple of their means.

    On one absolute scale, an image would look more even just for being lower.
    """
    versions = quality.held_out_heights(spectra, analysis.recipe.calibrants, mz, ("none", kind))
    reach = max(usual_range(heights)[1] / np.nanmean(heights) for heights in versions.values())

    def image(version: str, title: str) -> Map:
        if version not in versions:
            return Map(title, None, "There is no other calibrant to correct it by.")
        heights = versions[version]
        mean = float(np.nanmean(heights))
        return Map(
            title,
            _on_section(analysis, heights),
            f"CV {np.nanstd(heights, ddof=1) / mean:.2f}",
            limits=(0.0, float(reach * mean)),
        )

    return image("none", f"m/z {mz} as measured"), image(kind, f"m/z {mz} after {_NAMES[kind]}")


def calibrant_maps(view: View) -> Figure:
    """Return each calibrant's image before and after a normalisation by the other peaks."""
    analysis, kind = _with_calibrants(view), _shown_normalisation(view)
    report = calibrant_report(view.analysis)
    found = [row["mz"] for row in report["calibrants"] if row["cv"]["none"] is not None]
    pixels, measured = analysis.peaks()
    spectra = recalibrated(measured, analysis.calibrant_errors()[pixels])
    pairs = [_before_and_after(analysis, spectra, mz, kind) for mz in found[:_MOST_MAPPED]]
    return Figure(
        "Calibrants before and after",
        "After a good normalisation each image is one even colour. No calibrant has a part in its "
        "own factor, and its mean has the same colour before and after.",
        [before for before, _ in pairs] + [after for _, after in pairs],
        "" if pairs else verdict(report),
        across=max(len(pairs), 2),
    )
