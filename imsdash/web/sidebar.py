"""The controls of the recipe. A choice that cannot apply is disabled, with the reason."""

from collections.abc import Iterator, Mapping
from typing import Any

from dash import Dash, Input, Output, html

from imsdash.core.errors import ImsdashError
from imsdash.core.recipe import DISTANCES, METHODS, NORMALISATIONS, Recipe
from imsdash.services.workspace import Workspace
from imsdash.web.components import controls
from imsdash.web.components.buttons import button, link, note, shown_if, when_opened
from imsdash.web.components.controls import SPECS, box_id, control_id, labelled
from imsdash.web.components.progress import Props, job_callback, progress_area
from imsdash.web.context import RequestContext

OPEN_STAIN = "open-stain"

_MORE, _MORE_CONTROLS = "more", "more-controls"
_FOLDED: dict[str, Any] = {"aria-expanded": "false"}
_NORMALISATIONS = NORMALISATIONS | {"l1": "TIC (ℓ1)", "l2": "RMS (ℓ2)"}
_NORMALISATION_HELP = {
    "none": SPECS["normalisation"].help,
    "l1": "Divides by the sum of the pixel's peaks, its total ion count.",
    "l2": "Divides by the root of the summed squares of the pixel's peaks.",
    "max": "Divides by the pixel's tallest peak.",
    "median": "Divides by the pixel's middle peak.",
    "pic": "Divides by the height of the sprayed calibrants.",
}
_SIGN_METHODS = {"pc-signs": "Signs", "pc-signs-kmeans": "Signs as start"}
_PCA_HELP = "Clusters on this many main patterns; 0 uses all the peaks."
_SIGNS_HELP = {
    "pc-signs": "Groups pixels by whether each pattern is above or below zero; 0 takes the fewest.",
    "pc-signs-kmeans": "Runs k-means from the groups that the patterns' signs give.",
}
_MOST_ON_SLIDER = 50
_SOMETIMES_IDLE = ("linkage", "som_radius", "fuzziness", "p", "smoothing")
_TEXT_BOXES = ("p", "without_mz", "calibrants", "bin_width", "bin_ppm", "kernel", "seed")
_EXPLAINED = {
    ("distance", "all"): "Pearson ignores a spectrum's level too.",
    ("method", ""): SPECS["method"].help,
    ("linkage", ""): SPECS["linkage"].help,
}
"""The lists whose help gives way to the reason why a choice is disabled."""


def layout() -> html.Aside:
    """Return the sidebar."""
    pca = labelled(controls.slider("pca", _MOST_ON_SLIDER), "PCA", _PCA_HELP)
    pca.children = [
        pca.children,
        controls.segments("method", "pca", _pca_uses(Recipe()), "PCA use"),
    ]
    more = [
        labelled(controls.segments("smoothing")),
        labelled(controls.select("method")),
        labelled(controls.select("linkage")),
        labelled(controls.text_box("som_radius")),
        labelled(controls.text_box("fuzziness")),
        labelled(
            controls.select("distance", "all", "All distances"),
            "All distances",
            _EXPLAINED["distance", "all"],
        ),
        *(labelled(controls.text_box(setting)) for setting in _TEXT_BOXES),
    ]
    recipe = [
        labelled(controls.segments("normalisation", choices=_NORMALISATIONS)),
        labelled(controls.segments("transform")),
        labelled(controls.segments("distance", choices=_main_distances(Recipe()))),
        labelled(controls.slider("k")),
        pca,
        labelled(controls.slider("smooth")),
        html.Button("More", id=_MORE, className="disclosure", **_FOLDED),
        when_opened(_MORE_CONTROLS, more),
    ]
    stain = [
        labelled(controls.slider("stain")),
        button("Add a stain…", OPEN_STAIN, className="edits"),
    ]
    named: dict[str, Any] = {"aria-label": "Settings"}
    return html.Aside(
        [
            html.Div(recipe, id="recipe"),
            html.Div(id="by-model", className="stack"),
            html.Div(stain, className="stain-tools"),
            progress_area("sidebar"),
        ],
        **named,
    )


def _main_distances(recipe: Recipe) -> dict[str, str]:
    return {name: DISTANCES[name] for name in ("euclidean", "cosine", recipe.distance)}


def _pca_uses(recipe: Recipe) -> dict[str, str]:
    """The thesis's three uses of components are choices of method."""
    plain = "kmeans" if recipe.method in _SIGN_METHODS else recipe.method
    return {plain: "Scores"} | _SIGN_METHODS


def _refusals(recipe: Recipe, setting: str, choices: Mapping[str, str]) -> dict[str, str]:
    """Return why each choice that does not go with the other settings does not."""
    reasons = {}
    for choice in choices:
        try:
            recipe.but(**{setting: choice})
        except ImsdashError as error:
            reasons[choice] = str(error)
    return reasons


def _recipe_props(recipe: Recipe, pic_problem: str) -> dict[Output, Any]:
    props: dict[Output, Any] = {}
    lists = {
        ("distance", ""): _main_distances(recipe),
        ("distance", "all"): DISTANCES,
        ("method", "pca"): _pca_uses(recipe),
        ("method", ""): {name: method.label for name, method in METHODS.items()},
        ("linkage", ""): SPECS["linkage"].choices or {},
    }
    for (setting, place), choices in lists.items():
        refused = _refusals(recipe, setting, choices)
        props[Output(control_id(setting, place), "data")] = controls.choices_data(choices, refused)
        if (setting, place) in _EXPLAINED:
            reason = next(iter(refused.values()), _EXPLAINED[setting, place])
            props[Output(box_id(setting, place), "description")] = reason

    refused, help_text = {}, _NORMALISATION_HELP[recipe.normalisation]
    if "normalisation" in recipe.idle():
        help_text = "Binary data have no peak heights to normalise."
        refused = dict.fromkeys(_NORMALISATIONS, help_text)
    elif pic_problem:
        refused, help_text = {"pic": pic_problem}, f"{help_text} PIC needs calibrants (see More)."
    for setting in _SOMETIMES_IDLE:
        props[Output(box_id(setting), "style")] = shown_if(setting not in recipe.idle())
    return props | {
        Output(control_id("normalisation"), "data"): controls.choices_data(
            _NORMALISATIONS, refused
        ),
        Output(box_id("normalisation"), "description"): help_text,
        Output(box_id("pca"), "description"): _SIGNS_HELP.get(recipe.method, _PCA_HELP),
        Output(control_id("pca"), "max"): max(_MOST_ON_SLIDER, recipe.pca),
    }


def _model_note(context: RequestContext) -> list[Any]:
    """Say which model is applied, and offer the ways out."""
    display = context.display
    if not display.model:
        return []
    stop = link("Stop using it", {"model": "", "names_from": ""}, "sidebar")
    try:
        record = context.workspace.library.models.get(display.model)
    except ImsdashError as error:
        return [html.P(str(error)), stop]
    children = [html.H2("Model"), html.B(record.name), note("It sets the analysis."), stop]
    if display.names_from == "section":
        children.append(link("Show the model's own names", {"names_from": ""}, "sidebar"))
    return children


def _stain_props(*, has_stain: bool) -> dict[Output, Any]:
    return {
        Output(box_id("stain"), "style"): shown_if(has_stain),
        Output(OPEN_STAIN, "children"): "Align the stain…" if has_stain else "Add a stain…",
    }


def _fill(context: RequestContext) -> Iterator[Props]:
    if context.display.page == "sections":
        return
    by_model = {
        Output("recipe", "hidden"): bool(context.display.model),
        Output("by-model", "children"): _model_note(context),
    }
    yield by_model
    recipe = Recipe.parse_without_pixels(context.query)
    props = by_model | _stain_props(has_stain=bool(context.dataset.slide))
    yield props | _recipe_props(recipe, "")
    yield props | _recipe_props(recipe, context.view.analysis.pic_problem())


def register(app: Dash, workspace: Workspace) -> None:
    """Keep the choices in step with the address."""
    outputs = [
        Output("recipe", "hidden"),
        Output("by-model", "children"),
        *_stain_props(has_stain=False),
        *_recipe_props(Recipe(), ""),
    ]
    job_callback(app, workspace, "sidebar", outputs)(_fill)
    app.clientside_callback(
        "(clicks) => [clicks % 2 === 1, String(clicks % 2 === 1)]",
        Output(_MORE_CONTROLS, "opened"),
        Output(_MORE, "aria-expanded"),
        Input(_MORE, "n_clicks"),
        prevent_initial_call=True,
    )
