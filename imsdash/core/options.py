"""Settings that describe themselves, so that one declaration serves every interface.

A frozen dataclass built on :class:`Settings` validates its values, and turns them to and from the
text of an address or a command line. This module loads nothing numerical.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any, Self

from imsdash.core.errors import ImsdashError

_MOST_ITEMS = 200
_LONGEST_TEXT = 20_000


@dataclass(frozen=True)
class Option:
    """What one setting is called, what it does and which values it takes; by default any text."""

    label: str
    help: str
    choices: Mapping[str, str] | None = None
    """Allowed values and their labels."""
    number: type[int] | type[float] | None = None
    low: float = 0
    high: float = math.inf
    many: bool = False
    """Whether the value is a tuple."""
    pixels: bool = False
    """Whether the value is a set of pixels, which text can only refer to."""
    stage: int = 0
    metavar: str | None = None

    def checked(self, value: Any) -> Any:
        """Return ``value`` in its one canonical form, or say what is wrong with it."""
        if not self.many:
            return self._one(value)
        if isinstance(value, str):
            if self.number is not None:
                value = _with_decimal_points(value, self.label)
            value = re.findall(r"[^,;\s]+", value)
        items = tuple(
            self._one(item) for item in (value if isinstance(value, Iterable) else [value])
        )
        if len(items) > _MOST_ITEMS:
            raise ImsdashError(f"{self.label} takes at most {_MOST_ITEMS} values.")
        return items if self.pixels else tuple(sorted(set(items)))

    def _one(self, value: Any) -> Any:
        if self.pixels:
            if not hasattr(value, "mask"):
                raise ImsdashError(f"{self.label} takes imsdash.Pixels, such as a region's pixels.")
            return value
        shown = repr(str(value)[:40])
        if self.choices:
            if (choice := str(value).strip().lower()) not in self.choices:
                raise ImsdashError(
                    f"{self.label} must be one of {', '.join(self.choices)}, not {shown}."
                )
            return choice
        if self.number is None:
            if len(str(value)) > _LONGEST_TEXT:
                raise ImsdashError(f"{self.label} is too long.")
            return str(value)
        try:
            number = float(value.replace(",", ".") if isinstance(value, str) else value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not self.low <= number <= self.high or self.number(number) != number:
            kind = "a whole number" if self.number is int else "a number"
            raise ImsdashError(
                f"{self.label} must be {kind} from {self.low:,.12g} to {self.high:,.12g}, not "
                f"{shown}."
            )
        return self.number(number)


def _with_decimal_points(text: str, label: str) -> str:
    """Turn the decimal commas in a list of numbers into points, and leave those that separate.

    Only a comma in a pair, which is two whole numbers with nothing else joined to them, can be
    decimal: it is so in a list of several pairs ("1296,685 1570,677"), and otherwise the digits
    after it decide.
    """
    words = re.findall(r"[^,;\s]+(?:,[^,;\s]+)*", text)
    pairs = [word for word in words if re.fullmatch(r"\d+,\d+", word)]
    only_pairs = len(words) > 1 and pairs == words
    return " ".join(
        word.replace(",", ".")
        if word in pairs and (only_pairs or _is_one_number(word, label))
        else word
        for word in words
    )


def _is_one_number(pair: str, label: str) -> bool:
    """Tell "1406,7" from "1570,1296": up to two digits are decimals, and four or more a number.

    Three could be either, and are refused. A rising pair is how :func:`as_text` writes two numbers.
    """
    before, after = pair.split(",")
    if after.startswith("0"):
        return True
    if len(after) >= 4 or float(after) >= float(before):
        return False
    if len(after) <= 2:
        return True
    raise ImsdashError(
        f'{label}: "{pair}" can be read in two ways. Write "{before}.{after}" for one value, or '
        f'"{before}, {after}" for two.'
    )


def option(default: Any, label: str, help: str, **details: Any) -> Any:
    """Declare a field of a :class:`Settings` class."""
    return field(default=default, metadata={"option": Option(label, help, **details)})


def flag(name: str) -> str:
    """Return a setting's command-line option."""
    return "--" + name.replace("_", "-")


def as_text(value: Any) -> str:
    """Write a value so that it reads back the same."""
    if isinstance(value, tuple):
        return ",".join(map(as_text, value))
    return "" if value is None else str(value).removesuffix(".0")


@dataclass(frozen=True)
class Settings:
    """Base of frozen dataclasses whose fields are all declared with :func:`option`."""

    def __post_init__(self) -> None:
        defaults = self.defaults()
        for name, spec in self.options().items():
            if (value := getattr(self, name)) is not defaults[name]:
                object.__setattr__(self, name, spec.checked(value))

    @classmethod
    @cache
    def options(cls) -> dict[str, Option]:
        """Return the description of each setting."""
        return {setting.name: setting.metadata["option"] for setting in fields(cls)}

    @classmethod
    @cache
    def defaults(cls) -> dict[str, Any]:
        """Return the default of each setting."""
        return {setting.name: setting.default for setting in fields(cls)}

    @classmethod
    def parse(
        cls, texts: Mapping[str, Any], find_pixels: Callable[[str], Any] | None = None
    ) -> Self:
        """Read settings from text. Other names are ignored, and empty text means the default."""
        values: dict[str, Any] = {}
        for name, spec in cls.options().items():
            if (text := texts.get(name)) in (None, ""):
                continue
            if spec.pixels and find_pixels:
                references = text.split(",") if isinstance(text, str) else text
                text = [find_pixels(reference) for reference in references[: _MOST_ITEMS + 1]]
            values[name] = text
        return cls(**values)

    @classmethod
    def parse_without_pixels(cls, texts: Mapping[str, Any]) -> Self:
        """Read only the settings that hold for any section."""
        plain = (name for name, spec in cls.options().items() if not spec.pixels)
        return cls.parse({name: texts.get(name) for name in plain})

    def texts(self, *, everything: bool = False) -> dict[str, str]:
        """Return as text the settings that differ from their defaults, or all of them."""
        values = ((name, getattr(self, name), default) for name, default in self.defaults().items())
        return {
            name: as_text(value)
            for name, value, default in values
            if everything or value != default
        }

    def but(self, **changes: Any) -> Self:
        """Return a copy with some settings changed."""
        return replace(self, **changes)
