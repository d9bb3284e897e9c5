"""The dialog that corrects how a section is read and opened."""

from collections.abc import Mapping
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, Output, State, ctx, html, no_update

from imsdash.core.errors import ImsdashError
from imsdash.core.reading import Reading
from imsdash.core.recipe import Recipe
from imsdash.figures.findings import findings
from imsdash.figures.preview import preview
from imsdash.services import upkeep
from imsdash.services.section_import import source_path
from imsdash.services.workspace import Workspace
from imsdash.store.records import Conflict, Corrections, SectionRecord
from imsdash.web import feedback, ids
from imsdash.web.components import charts, controls, dialog
from imsdash.web.components.buttons import button, note, row
from imsdash.web.context import Address, RequestContext
from imsdash.web.library import details
from imsdash.web.library.details import Chosen

_ALWAYS = ("pixel_size", "calibrants", "bin_width", "bin_ppm")
"""These need no new reading of the file."""
_PEAK_PICKING = ("smoother", "baseline", "snr", "align")
_FIELDS = {"type": "correction", "name": ALL}
_APPLY, _PREVIEW = "apply-corrections", "corrections-preview"


def _field(name: str, text: str) -> Any:
    spec = (Recipe.options() | Reading.options())[name]
    props: dict[str, Any] = {"label": spec.label, "description": spec.help, "value": text}
    props |= {"id": {"type": "correction", "name": name}, "size": "xs"}
    props["inputWrapperOrder"] = ["label", "input", "description"]
    if spec.choices:
        return dialog.select(spec.choices, allowDeselect=False, **props)
    return dmc.TextInput(autoComplete="off", **props)


def _content(section: SectionRecord, *, has_file: bool) -> list[Any]:
    names, hint = list(_ALWAYS), "Saved analyses keep the data as they were."
    if has_file:
        names += ["signal", *_PEAK_PICKING] if section.contents.is_profile else ["signal"]
        if section.contents.missing_cells:
            names.append("missing")
    elif section.contents.is_profile:
        hint += " Its file is no longer here, so its peaks cannot be picked again."
    values = vars(Reading.parse(section.source.reading)) | {"bin_width": None, "bin_ppm": None}
    values |= {name: value for name, value in vars(section.corrections).items() if value}
    fields = [_field(name, controls.control_value(name, values[name])) for name in names]
    return [
        html.Ul([html.Li(sentence) for sentence in findings(section)]),
        html.Div(id=_PREVIEW, className="parts preview", style={"--across": 2}),
        html.Div(fields, className="fields"),
        row(note(hint), button("Apply", _APPLY, variant="filled", size="sm"), kind="end"),
    ]


def _typed(fields: list[dict[str, Any]]) -> dict[str, str]:
    return {field["id"]["name"]: (field.get("value") or "").strip() for field in fields}


def _reading(section: SectionRecord, typed: Mapping[str, str]) -> Reading:
    return Reading.parse({**section.source.reading, **typed})


def _corrections(reading: Reading, typed: Mapping[str, str]) -> Corrections:
    """An empty box means no correction."""
    recipe = Recipe.parse(typed)
    calibrants = recipe.calibrants if "calibrants" in recipe.texts() else None
    return Corrections(reading.pixel_size, calibrants, recipe.bin_width, recipe.bin_ppm)


def register(app: Dash, workspace: Workspace) -> None:
    """Open the dialog, preview peak picking, and apply the corrections."""
    library = workspace.library

    @app.callback(
        Input(details.CORRECT, "n_clicks"), State(details.CHOSEN, "data"), prevent_initial_call=True
    )
    def open_dialog(_clicks: int, chosen: Chosen) -> None:
        section = library.sections.get(chosen["ids"][0])
        content = _content(section, has_file=bool(source_path(library, section.source)))
        target = {"section": section.id, "version": section.version}
        dialog.open_dialog(f"Correct {section.title}", content, target, "64rem")

    @app.callback(Output(_PREVIEW, "children"), Input(_FIELDS, "value"), dialog.TARGET)
    def show_preview(_values: list[str], target: dict[str, Any]) -> Any:
        section = library.sections.get(target["section"])
        try:
            reading = _reading(section, _typed(ctx.inputs_list[0]))
        except ImsdashError:  # half typed; Apply says what is wrong
            return no_update
        path = source_path(library, section.source)
        if path is None or not (section.contents.is_profile or reading.signal == "profile"):
            return []
        return [
            charts.chart(part, f"preview-{at}") for at, part in enumerate(preview(path, reading))
        ]

    @app.callback(
        Input(_APPLY, "n_clicks"),
        State(_FIELDS, "value"),
        dialog.TARGET,
        State(ids.ADDRESS, "data"),
        prevent_initial_call=True,
    )
    def apply(_clicks: int, _values: list[str], target: dict[str, Any], address: Address) -> None:
        context, typed = RequestContext.of(workspace, address), _typed(ctx.states_list[0])
        section = library.sections.get(target["section"])
        if section.version != target["version"]:
            raise Conflict("This section has just been corrected. Open Correct… again first.")
        reading = _reading(section, typed)
        corrections = _corrections(reading, typed)
        if upkeep.correct_section(workspace, section, reading, corrections, context.user):
            context.audit("import", section=section.id, name=section.title)
        dialog.close_dialog()
        is_open = context.query.get("section") == section.id and not context.display.saved
        feedback.navigate(context, corrections.recipe_texts() if is_open else {})
