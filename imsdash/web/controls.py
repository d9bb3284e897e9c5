"""The controls, and what each shows for an address. A control's id is ``set-`` and its name."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from dash import dcc, html

from imsdash.core.errors import ImsdashError
from imsdash.core.options import Option, as_text
from imsdash.core.recipe import MOST_SIGN_COMPONENTS, Recipe
from imsdash.figures import markers
from imsdash.figures.display import Display
from imsdash.figures.parts import Link
from imsdash.figures.view import View
from imsdash.web.visit import Visit, starting, whole

_PCA_USES = {"off": "Off", "scores": "Components", "signs": "Signs", "start": "Signs as start"}
_SIGN_METHODS = {"signs": "pc-signs", "start": "pc-signs-kmeans"}
_TIPS = {
    "l1": "Divides by the sum of the pixel's peaks, its total ion count",
    "l2": "Divides by the root of the summed squares of the pixel's peaks",
    "max": "Divides by the pixel's tallest peak",
    "median": "Divides by the pixel's middle peak",
    "pic": "Peak intensity correction: divides by the height of the sprayed calibrants",
    "scores": "Clusters on the first principal components",
    "signs": "Groups pixels by whether each main component is above or below zero",
    "start": "Runs k-means from those groups",
    "dipps": "How much more often the peak is present inside than outside",
    "auc": "The chance that the peak is taller inside than outside",
}
_MAIN_DISTANCES = ("euclidean", "cosine")
_MOST_ON_SLIDER = 50

SPECS: dict[str, Option] = Recipe.options() | Display.options()
SPECS |= {
    "section": Option("Section", ""),
    "pca_use": Option("PCA", "Clusters on a few main patterns, or just on their signs.", _PCA_USES),
    "any_distance": Option(
        "All distances", "Pearson ignores level too.", SPECS["distance"].choices
    ),
}
KINDS = {
    "radio": (
        "normalisation",
        "transform",
        "distance",
        "pca_use",
        "smoothing",
        "rank",
        "unit",
        "topic",
        "factors",
    ),
    "slider": ("k", "pca", "smooth", "stain"),
    "list": ("section", "method", "linkage", "any_distance", "measure", "group", "versus"),
    "text": (
        "som_radius",
        "fuzziness",
        "p",
        "seed",
        "bin_width",
        "bin_ppm",
        "kernel",
        "calibrants",
        "without_mz",
        "mz",
        "tolerance",
        "count",
        "first",
        "second",
    ),
}
KIND_OF = {name: kind for kind, names in KINDS.items() for name in names}


def control(name: str) -> Any:
    """Return a control with its label and its sentence of help."""
    spec, kind, own = SPECS[name], KIND_OF[name], f"set-{name}"
    if kind == "radio":
        box: Any = dcc.RadioItems(id=own, options=[], className="choices")
    elif kind == "slider":
        box = dcc.Slider(spec.low, spec.high, 1, id=own, marks=None, updatemode="drag")
    elif kind == "list":
        box = dcc.Dropdown(id=own, options=[], clearable=False, searchable=name == "section")
    else:
        box = dcc.Input(id=own, debounce=True, autoComplete="off", placeholder="")
    label = html.Label(spec.label, htmlFor=own, id=f"label-{name}")
    return html.Div(
        [label, box, html.Small(spec.help, id=f"help-{name}")],
        id=f"box-{name}",
        className=f"control as-{kind}",
        role="group",
        **{"aria-labelledby": f"label-{name}"},  # type: ignore[arg-type]
    )


class Controls:
    """Collects the properties of components by id, and the links that stand for choices."""

    def __init__(self, visit: Visit) -> None:
        self.visit, self.recipe = visit, _valid_part(visit.query)
        self.props: dict[str, dict[str, Any]] = {}
        self.links: dict[str, Mapping[str, Link]] = {}
        self._sections()
        self._settings()

    def _put(self, name: str, value: Any, choices: Mapping[str, str] | None = None) -> None:
        choices = choices or SPECS[name].choices
        self.props[f"set-{name}"] = {"value": value}
        self.props[f"help-{name}"] = {"children": SPECS[name].help}
        if choices:
            options = [
                {"label": label, "value": key, "title": _TIPS.get(key, "")}
                for key, label in choices.items()
            ]
            self.props[f"set-{name}"]["options"] = options

    def _show(self, name: str, *, shown: bool) -> None:
        self.props[f"box-{name}"] = {"hidden": not shown}

    def _refuse(self, name: str, reasons: Mapping[str, str]) -> None:
        """Disable choices, and put a reason in the place of the help."""
        for option in self.props[f"set-{name}"]["options"]:
            if reason := reasons.get(option["value"]):
                option |= {"disabled": True, "title": reason}
                self.props[f"help-{name}"] = {"children": reason}

    def _sections(self) -> None:
        entries, current = (
            self.visit.workspace.library.entries(),
            self.visit.query.get("section", ""),
        )
        titles = {entry.id: entry.title for entry in entries}
        if "." in current:
            titles[current] = f"{current.count('.') + 1} sections together"
        self._put("section", current, titles)
        page, model = (self.visit.query.get(name, "") for name in ("page", "model"))
        kept = {"page": "" if page == "sections" else page, "model": model, "resume": not model}
        self.links["section"] = {entry.id: whole(starting(entry) | kept) for entry in entries}

    def _settings(self) -> None:
        recipe, query = self.recipe, self.visit.query
        values = vars(self.visit.display) | vars(recipe)
        for name, kind in KIND_OF.items():
            if name in values:
                typed = query.get(name, as_text(values[name]).replace(",", ", "))
                self._put(name, typed if kind == "text" else values[name])
        for name in ("linkage", "som_radius", "fuzziness", "p", "smoothing"):
            self._show(name, shown=name not in recipe.idle())
        distances = SPECS["distance"].choices or {}
        self._put("any_distance", recipe.distance)
        self._put(
            "distance",
            recipe.distance,
            {key: distances[key] for key in (*_MAIN_DISTANCES, recipe.distance)},
        )
        self.links["any_distance"] = {key: {"distance": key} for key in distances}
        self._pca()
        for name in ("method", "linkage", "any_distance", "pca_use"):
            self._refuse(name, dict(self._conflicts(name)))
        if "normalisation" in recipe.idle():
            reason = "Binary data have no peak heights to normalise."
            self._refuse(
                "normalisation", dict.fromkeys(SPECS["normalisation"].choices or {}, reason)
            )

    def _pca(self) -> None:
        recipe = self.recipe
        signs = next((use for use, name in _SIGN_METHODS.items() if name == recipe.method), None)
        method = "kmeans" if signs else recipe.method
        self._put("pca_use", signs or ("scores" if recipe.pca else "off"))
        self.links["pca_use"] = {
            "off": {"method": method, "pca": 0},
            "scores": {"method": method, "pca": 10},
        } | {use: {"method": name, "pca": 0} for use, name in _SIGN_METHODS.items()}
        self._show("pca", shown=bool(signs or recipe.pca))
        most = MOST_SIGN_COMPONENTS if signs == "signs" else max(_MOST_ON_SLIDER, recipe.pca)
        self.props["set-pca"] |= {"min": int(not signs), "max": most}
        if signs == "signs":
            self.props["help-pca"]["children"] = "With 0, as few as give k clusters are used."

    def _conflicts(self, name: str) -> Iterator[tuple[str, str]]:
        for choice in SPECS[name].choices or {}:
            try:
                self.recipe.but(**self.links.get(name, {}).get(choice, {name: choice}))
            except ImsdashError as error:
                yield choice, str(error)

    def suit(self, view: View) -> None:
        """Add what depends on the section's data."""
        if (problem := view.analysis.pic_problem()) and "normalisation" not in self.recipe.idle():
            self._refuse("normalisation", {"pic": problem})
        self._show("stain", shown=bool(view.notes.stain))
        label = "Align the stain…" if view.notes.stain else "Add a stain…"
        self.props["stain-button"] = {"children": label}
        self.props["recipe"] = {"hidden": bool(view.display.model)}
        self.props["by-model"] = {"hidden": not view.display.model}

    def list_groups(self, view: View) -> None:
        """Fill the two lists of the Markers page."""
        choices, (group, versus) = markers.choices(view), markers.chosen(view)
        others = {key: name for key, name in choices.items() if key != group}
        self._put("group", group, choices)
        self._put("versus", versus or "rest", {"rest": "The rest"} | others)
        self.links["group"] = {key: {"group": key, "mz": ""} for key in choices}


def _valid_part(query: Mapping[str, str]) -> Recipe:
    """Return as much of an address's recipe as is valid, so that the controls can repair it."""
    texts = {name: text for name, text in query.items() if name in KIND_OF}
    with contextlib.suppress(ImsdashError):
        return Recipe.parse(texts)
    recipe = Recipe()
    for name, text in texts.items():
        with contextlib.suppress(ImsdashError):
            recipe = Recipe.parse(recipe.texts() | {name: text})
    return recipe
