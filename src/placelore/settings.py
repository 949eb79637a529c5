"""Hyper-parameters, which are checked alike whether they come from Python or from ``--set``.

A method's settings are a frozen dataclass whose fields are made by :func:`number`. The
``Attributes`` section of its docstring describes each, and the reference is generated from that.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import field, fields
from typing import Any, TypeVar

from placelore.errors import InputError, UnknownKeywordError, did_you_mean

T = TypeVar("T")

MAX_DIM = 1024


def number(default: float | None, low: float, high: float, whole: bool = False) -> Any:
    """Declare a field that holds a number from ``low`` to ``high``.

    It takes only whole numbers if its default is an ``int``, or if ``whole`` says so.
    """
    is_whole = whole or isinstance(default, int)
    return field(default=default, metadata={"low": low, "high": high, "whole": is_whole})


def parse(kind: type[T], values: Mapping[str, Any]) -> T:
    """Make an instance of a settings class. A value may be text, and None is the default."""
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
    """Return a value as a number, or refuse it if it is no number from ``low`` to ``high``."""
    try:
        result = float(value)
    except (TypeError, ValueError):
        result = math.nan
    if not low <= result <= high or (whole and not result.is_integer()):
        wanted = "a whole number" if whole else "a number"
        raise InputError(f"{name} must be {wanted} from {low:,} to {high:,}, not {value!r}.")
    return int(result) if whole else result
