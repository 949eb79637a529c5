"""Hyper-parameters: frozen dataclasses whose fields are checked, whether they come from Python or from ``--set``."""

import math
from collections.abc import Collection, Mapping
from dataclasses import field, fields
from typing import Any, TypeVar

from placelore.errors import InputError, UnknownKeywordError, did_you_mean

T = TypeVar("T")

MAX_DIM = 1024


def number(default: float | None, low: float, high: float, whole: bool = False) -> Any:
    """A field that holds a number from ``low`` to ``high``. It is whole if its default is."""
    return field(
        default=default,
        metadata={"low": low, "high": high, "whole": whole or isinstance(default, int)},
    )


def parse(kind: type[T], values: Mapping[str, Any]) -> T:
    """An instance of a settings class. Values may be text."""
    known = {one.name: one for one in fields(kind)}  # type: ignore[arg-type]
    parsed = {}
    for spelt, value in values.items():
        name = spelt.replace("-", "_")
        if name not in known:
            raise unknown_setting(spelt, known)
        if value is not None:
            parsed[name] = checked(name, value, **known[name].metadata)
    return kind(**parsed)


def unknown_setting(name: str, known: Collection[str]) -> UnknownKeywordError:
    """Make the error for a setting that a method does not have."""
    hint = did_you_mean(name, known)
    message = f"There is no setting {name!r}.{hint} This method has: {', '.join(known) or 'none'}."
    return UnknownKeywordError(message, name, known)


def checked(name: str, value: Any, low: float, high: float, whole: bool = False) -> Any:
    """The value as a number, if it is one and is in range."""
    try:
        result = float(value)
    except (TypeError, ValueError):
        result = math.nan
    if not low <= result <= high or (whole and not result.is_integer()):
        raise InputError(
            f"{name} must be a {'whole ' if whole else ''}number from {low:,} to {high:,}, not {value!r}."
        )
    return int(result) if whole else result
