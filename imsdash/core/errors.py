"""The one error that users are meant to read."""

from typing import SupportsInt


class ImsdashError(ValueError):
    """Bad input or an impossible request. The message is complete and fit to show as it is."""


def counted(number: SupportsInt, noun: str, plural: str | None = None) -> str:
    """Write ``1 pixel`` or ``2,000 pixels`` for a message."""
    return f"{int(number):,} {noun if number == 1 else plural or noun + 's'}"
