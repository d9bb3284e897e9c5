"""How right the default recipe is, with no setting touched, beside the thesis's 0.25 Da bins."""

from functools import partial

import imsdash
from benchmarks.measure import heading, row, seconds, timed
from imsdash import ImsdashError, Recipe
from imsdash.cli.parser import TOPICS
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.evidence import topic_table
from tests.support import accuracy
from tests.support.sections import SAMPLES

SEED = 52_000  # the tests use other seeds; develop on those, so that these stay unseen
TIMED_PIXELS = 3000
MOST_SLOWDOWN = 3
NOTHING = "–"
HEADINGS = (
    "Case",
    "ARI, truth",
    "Clean map's",
    "ARI, clean",
    "One column",
    "Close ions with one",
    "Columns",
    "For each ion",
    "Also",
    "Time",
    "0.25 Da: ARI, truth",
    "ARI, clean",
    "One column",
    "Columns",
    "Also",
    "Targets",
)


def run(folder):
    warm_up()
    cases = accuracy.synthetic_cases(accuracy.FULL, SEED)
    cases += accuracy.cases_without_targets(accuracy.FULL, SEED + 100)
    if SAMPLES.is_dir():
        cases += accuracy.sample_cases()
    else:
        print("\nThe public samples are not in ../shared/samples, so their rows are left out.")
    scoreboard(cases)
    cost_of_noise(imsdash.demo(TIMED_PIXELS, SEED + 200, conditions=accuracy.CENTROIDS_2000))


def warm_up():
    """Load the compiled loops, so that no row is charged for it."""
    imsdash.segment(imsdash.demo(500).section)


def scoreboard(cases):
    print(
        "\nSections are synthetic unless they are named as samples. The clean map is made from the"
        " same heights on their true columns. Ions count under *One column* if they are in"
        f" {accuracy.COMMON_SHARE:.0%} of the pixels, and under *Close ions* instead if another"
        f" such ion is within {accuracy.CLOSE_SCATTERS} SD of their scatter."
    )
    heading(*HEADINGS)
    for case in cases:
        trial = case.make()
        default = score_unless_refused(trial, Recipe())
        binned = score_unless_refused(trial, Recipe(bin_width=0.25))
        row(case.name, *default_cells(default), *binned_cells(binned), verdict(case, default))


def score_unless_refused(trial, recipe):
    """Return the scores, or None if a model refuses the section."""
    try:
        return accuracy.score(trial, recipe)
    except ImsdashError:
        if trial.training is None:
            raise
        return None


def number(value):
    return NOTHING if value is None else f"{value:.3f}"


def default_cells(scores):
    if scores is None:
        return ["refused", *[NOTHING] * 8]
    columns = scores.columns
    if columns is None:
        about_columns = [NOTHING] * 4
    else:
        close = f"{columns.close_with_one_column:,} of {columns.close_ions:,}"
        about_columns = [
            f"{columns.one_column:.1%}",
            close if columns.close_ions else NOTHING,
            f"{columns.count:,}",
            f"{columns.per_ion:.2f}",
        ]
    indices = (scores.against_truth, scores.clean_against_truth, scores.against_clean)
    return [*map(number, indices), *about_columns, also(scores), seconds(scores.seconds)]


def binned_cells(scores):
    if scores is None:
        return ["refused", *[NOTHING] * 4]
    if scores.columns is None:
        about_columns = [NOTHING] * 2
    else:
        about_columns = [f"{scores.columns.one_column:.1%}", f"{scores.columns.count:,}"]
    indices = (scores.against_truth, scores.against_clean)
    return [*map(number, indices), *about_columns, also(scores)]


def also(scores):
    """Return the score that only some cases have."""
    if scores.tumour_dice is not None:
        return f"Dice {scores.tumour_dice:.2f}"
    if scores.top_dipps is not None:
        return f"top DIPPS {scores.top_dipps:.2f}, clean {scores.clean_top_dipps:.2f}"
    return NOTHING


def verdict(case, scores):
    results = []
    for target in case.targets:
        is_met = scores is not None and target.is_met(scores)
        results.append(f"{target.text}: {'met' if is_met else '**missed**'}")
    return "; ".join(results) or NOTHING


def cost_of_noise(made):
    """Time each piece of work on a noisy section and on its true columns alone."""
    works = {
        "PCA": lambda analysis: analysis.using(Recipe(pca=10)).segmentation(),
        "Smoothing": lambda analysis: analysis.using(Recipe(smooth=2)).segmentation(),
    }
    for topic in TOPICS:
        works[f"Topic `{topic}`"] = partial(run_topic, topic)

    print(
        f"\n{len(made.section):,} synthetic pixels of"
        f" {len(made.section.mz) / len(made.section):,.0f} centroids,"
        f" {made.conditions.noise_share:.0%} of them noise. Columns are found once for a section,"
        " so that has its own row and is no part of the others."
    )
    heading("Work", "Noisy", "True columns", "Ratio", f"At most {MOST_SLOWDOWN}×")
    noisy, clean = (
        timed(Analysis(section, Recipe()).binned)[0] for section in (made.section, made.clean)
    )
    row("Finding the columns", seconds(noisy), seconds(clean), NOTHING, NOTHING)
    small = imsdash.demo(500, kind=made.conditions.kind).clean
    for name, work in works.items():
        time_after_columns(work, small)  # loads the compiled loops that this work needs
        noisy, clean = time_after_columns(work, made.section), time_after_columns(work, made.clean)
        met = "met" if noisy <= MOST_SLOWDOWN * clean else "**missed**"
        row(name, seconds(noisy), seconds(clean), f"{noisy / clean:.1f}×", met)


def run_topic(topic, analysis):
    """Do what ``imsdash.evidence`` does, with the tumour marked."""
    return topic_table(analysis, topic, analysis.section.regions[0].pixels)


def time_after_columns(work, section):
    analysis = Analysis(section, Recipe())
    analysis.binned()
    return timed(partial(work, analysis))[0]
