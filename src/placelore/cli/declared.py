"""Flags and arguments, made from the parameters that the library declares."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from placelore.errors import InputError
from placelore.query import Declared, Form, parameters

_REPEATED = (Form.LIST, Form.WORDS, Form.TABLE, Form.PAIRS)
_REQUIRED = inspect.Parameter.empty


def flag(one: Declared) -> str:
    """What the command line calls a parameter."""
    return one.param.flags[0] if one.param.flags else f"--{one.name.replace('_', '-')}"


class Command(click.Command):
    """A function's declared parameters, then those of the ``taken`` functions, which it gets as ``**values``."""

    def __init__(self, run: Callable[..., None], taken: Sequence[Callable[..., Any]] = ()) -> None:
        self.declared = dict(parameters(run))
        required = {name for name, one in self.declared.items() if one.default is _REQUIRED}
        for name, one in [item for function in taken for item in parameters(function).items()]:
            if self.declared.setdefault(name, one) is one and all(
                _needs(function, name) for function in taken
            ):
                required.add(name)

        def callback(**given: Any) -> None:
            values = {name: _value(self.declared[name], value) for name, value in given.items()}
            run(**{name: value for name, value in values.items() if value is not None})

        listed = sorted(self.declared.values(), key=lambda one: one.name in ("form", "output"))
        params = [_parameter(one, one.name in required) for one in listed]
        text = inspect.cleandoc(run.__doc__ or "").replace("``", "`")
        summary = re.split(r"(?<=[.?])\s", text, maxsplit=1)[
            0
        ]  # Given none, click cuts it at the edge of the screen.
        super().__init__(
            run.__name__, callback=callback, params=params, help=text, short_help=summary
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if arguments := [one for one in self.declared.values() if one.param.argument]:
            with formatter.section("Arguments"):
                formatter.write_dl([(_metavar(one) or "", one.param.help) for one in arguments])
        super().format_options(ctx, formatter)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """``--texts a b`` as ``--texts a --texts b``, so that a glob that the shell has expanded works too.

        That holds only once every positional argument has been given, or one would be taken for a file.
        """
        positional = [one for one in self.params if isinstance(one, click.Argument)]
        given = next((at for at, word in enumerate(args) if word.startswith("-")), len(args))
        flags = {flag(one) for one in self.declared.values() if one.param.form is Form.TABLE}
        result, last = [], ""
        for before, word in zip(["", *args], args, strict=False):
            if word.startswith("-"):
                last = word if word in flags and given >= len(positional) else ""
            elif last and before != last:
                result.append(last)
            result.append(word)
        return super().parse_args(ctx, result)


def taking(*functions: Callable[..., Any]) -> Callable[[Callable[..., None]], Command]:
    """Make a function a command that also takes the parameters of these."""
    return lambda run: Command(run, functions)


def _needs(function: Callable[..., Any], name: str) -> bool:
    return name in parameters(function) and parameters(function)[name].default is _REQUIRED


def _metavar(one: Declared) -> str | None:
    return (
        one.param.metavar
        or "|".join(one.param.choices)
        or ("LAT,LON" if one.param.form is Form.POSITION else None)
    )


def _parameter(one: Declared, required: bool) -> click.Parameter:
    param = one.param
    repeated = param.form in _REPEATED and not (param.argument and param.form is Form.TABLE)
    common: dict[str, Any] = {"required": required, "metavar": _metavar(one)}
    common["type"] = (
        click.Choice(param.choices)
        if param.choices
        else one.type
        if one.type in (int, float, Path)
        else str
    )
    if param.argument:
        return click.Argument([one.name], nargs=-1 if repeated else 1, **common)
    flags, text = [*(param.flags or [flag(one)]), one.name], param.help
    if one.type is bool:
        flags[0] += f"/--no-{flags[0][2:]}" if one.default is True else ""
        return click.Option(flags, is_flag=True, default=None, help=text)
    text += "" if one.default in (None, (), _REQUIRED) else f" Default: {one.default}."
    return click.Option(flags, multiple=repeated, help=text + " Repeatable." * repeated, **common)


def _value(one: Declared, given: Any) -> Any:
    if given is None or given == ():
        return None
    given = list(given) if isinstance(given, tuple) else given
    if one.param.form is Form.WORDS:
        return " ".join(given)
    if one.param.form is Form.PAIRS:
        for item in given:
            if "=" not in item:
                raise InputError(f"{flag(one)} takes {one.param.metavar}, not {item!r}.")
        return {name.strip(): value for name, value in (item.split("=", 1) for item in given)}
    return (
        given[0]
        if one.param.form is Form.TABLE and isinstance(given, list) and len(given) == 1
        else given
    )


def files(function: Callable[..., Any], values: Mapping[str, Any]) -> list[Any]:
    """The values that name input files, which no output may replace."""
    forms = {name: one.param.form for name, one in parameters(function).items()}
    return [
        value for name, value in values.items() if forms.get(name) in (Form.TABLE, Form.CATEGORIES)
    ]


def method_of(
    model: object, name: str, values: Mapping[str, Any], *owners: type
) -> Callable[..., Any]:
    """A model's method for a command that serves several kinds of model, if it takes all that was given."""
    kind = type(model).__name__.lower()
    if not isinstance(model, owners):
        wanted, maker = ("an atlas", "embed") if kind == "guide" else ("a guide", "fit")
        raise InputError(
            f"This model is {_a(kind)}, and `{name}` needs {wanted}. `placelore {maker}` makes one."
        )
    method = getattr(type(model), name)
    for owner in owners:
        for one in parameters(getattr(owner, name)).values():
            if one.name in values and one.name not in parameters(method):
                raise InputError(
                    f"{flag(one)} is for {_a(owner.__name__.lower())}, and this model is {_a(kind)}."
                )
    for one in parameters(method).values():
        if one.default is inspect.Parameter.empty and one.name not in values:
            raise InputError(
                f"`{name}` on {_a(kind)} needs {one.param.metavar if one.param.argument else flag(one)}."
            )
    return method


def _a(kind: str) -> str:
    return "an atlas" if kind == "atlas" else "a guide"
