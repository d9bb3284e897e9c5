"""Controls for the settings in the address.

A control writes its value to the address. The server answers with the values that are in force,
and those are what the controls then show.
"""

from collections.abc import Mapping
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, MATCH, ClientsideFunction, Dash, Input, Output, State, dcc

from imsdash.core.options import Option, as_text
from imsdash.core.recipe import Recipe
from imsdash.figures.display import Display
from imsdash.web.context import RequestContext

SPECS: dict[str, Option] = Recipe.options() | Display.options()
SLIDERS = ("k", "pca", "smooth", "stain")


def control_id(setting: str, place: str = "") -> dict[str, str]:
    """Return a control's id. ``place`` tells apart two controls for one setting."""
    return {"type": "setting", "name": setting, "place": place}


def box_id(setting: str, place: str = "") -> str:
    """Return the id of the component that has a control's label and its sentence of help."""
    return f"box-{setting}-{place}".rstrip("-")


def choices_data(choices: Mapping[str, str], refused: Mapping[str, str] | None = None) -> list[Any]:
    """Return the ``data`` of a list or a row of choices."""
    return [
        {"value": value, "label": label, "disabled": value in (refused or {})}
        for value, label in choices.items()
    ]


def labelled(control: Any, label: str = "", help_text: str = "") -> dmc.InputWrapper:
    """Put a label and a sentence of help around a control, by default those of its setting."""
    setting, place = control.id["name"], control.id["place"]
    return dmc.InputWrapper(
        control,
        id=box_id(setting, place),
        label=label or SPECS[setting].label,
        description=help_text or SPECS[setting].help,
        labelElement="div",
        inputWrapperOrder=["label", "input", "description"],
        className=f"control for-{setting}",
    )


def _named(setting: str, label: str) -> dict[str, Any]:
    return {"aria-label": label or SPECS[setting].label}


def segments(
    setting: str, place: str = "", choices: Mapping[str, str] | None = None, label: str = ""
) -> dmc.SegmentedControl:
    """Return a row of choices."""
    return dmc.SegmentedControl(
        id=control_id(setting, place),
        data=choices_data(choices or SPECS[setting].choices or {}),
        value="",
        size="xs",
        transitionDuration=0,
        withItemsBorders=False,
        **_named(setting, label),
    )


def select(setting: str, place: str = "", label: str = "", **props: Any) -> dmc.Select:
    """Return a list of choices."""
    spec = SPECS.get(setting)
    return dmc.Select(
        id=control_id(setting, place),
        data=choices_data(spec.choices) if spec and spec.choices else [],
        allowDeselect=False,
        size="xs",
        comboboxProps={"keepMounted": False, "width": "max-content", "position": "bottom-start"},
        **_named(setting, label),
        **props,
    )


def slider(setting: str, highest: float | None = None) -> dmc.Slider:
    """Return a slider that has its value on its thumb."""
    spec = SPECS[setting]
    return dmc.Slider(
        id=control_id(setting),
        min=spec.low,
        max=highest or spec.high,
        value=(Recipe.defaults() | Display.defaults())[setting],
        updatemode="drag",
        labelAlwaysOn=True,
        thumbLabel=spec.label,
        size="sm",
        thumbSize=24,
    )


def text_box(setting: str) -> dmc.TextInput:
    """Return a box whose text counts once Enter is pressed or it is left."""
    return dmc.TextInput(
        id=control_id(setting), debounce=True, size="xs", autoComplete="off", **_named(setting, "")
    )


def control_value(setting: str, value: Any) -> Any:
    """Return a setting's value in the form that its control has it."""
    if setting in SLIDERS:
        return value
    return ", ".join(map(as_text, value)) if isinstance(value, tuple) else as_text(value)


def in_force_store(source: str) -> dcc.Store:
    """Return a store through which one callback sets controls."""
    return dcc.Store({"type": "in-force", "source": source})


def in_force_output(source: str) -> Output:
    """Return the output for :func:`in_force`."""
    return Output({"type": "in-force", "source": source}, "data")


def in_force(context: RequestContext, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values that controls are to show, as long as the address stays the same."""
    return {"serial": context.address["serial"], "values": dict(values)}


def register(app: Dash) -> None:
    """Tie the controls to the address."""
    every_control = {"type": "setting", "name": ALL, "place": ALL}
    app.clientside_callback(
        ClientsideFunction("address", "controlChanged"),
        Input({"type": "setting", "name": MATCH, "place": MATCH}, "value"),
        prevent_initial_call=True,
    )
    app.clientside_callback(
        ClientsideFunction("address", "showValuesInForce"),
        Input({"type": "in-force", "source": ALL}, "data"),
        Input(every_control, "id"),
        State(every_control, "value"),
    )
