"""Checks a command's options against the limits that their type declares."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from botkit.errors import UsageError

T = TypeVar("T")


def settings_from(options: Mapping[str, Any], shape: type[T]) -> T:
    """Each field of `shape` is named as its option is."""
    try:
        return msgspec.convert(options, shape)
    except msgspec.ValidationError as error:
        cause, _, field = str(error).partition(" - at `$.")
        option = field.rstrip("`").replace("_", "-")
        raise UsageError(f"--{option} is out of range: {cause.lower()}" if option else cause) from None
