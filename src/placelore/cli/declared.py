"""Flags and arguments, made from the parameters that the library declares."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

from placelore.errors import InputError
from placelore.query import Declared, Form, parameters

Command = Callable[..., None]

_REPEATED = (Form.LIST, Form.WORDS, Form.TABLE, Form.PAIRS)


def flag(one: Declared) -> str:
    """What the command line calls a parameter."""
    return one.param.flags[0] if one.param.flags else f"--{one.name.replace('_', '-')}"


def taking(*functions: Callable[..., Any], without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Give a command the declared parameters of these functions too. Those that were given arrive as ``**values``."""

    def extend(run: Command) -> Command:
        own = {name: one for name, one in inspect.signature(run).parameters.items() if one.kind != one.VAR_KEYWORD}
        declared: dict[str, Declared] = {}
        for function in functions:
            for one in parameters(function).values():
                if one.name not in (*own, *without):
                    declared.setdefault(one.name, one)

        def command(**given: Any) -> None:
            values = {name: _value(one, given.pop(name)) for name, one in declared.items()}
            run(**given, **{name: value for name, value in values.items() if value is not None})

        listed = [*own.values(), *(_parameter(one, functions) for one in declared.values())]
        listed.sort(key=lambda one: one.name in ("form", "output"))
        vars(command)["__signature__"] = inspect.Signature([one.replace(kind=one.KEYWORD_ONLY) for one in listed])
        last = any(one.param.argument for one in declared.values())
        vars(command)["file_flags"] = [
            flag(one) for one in declared.values() if one.param.form is Form.TABLE and not last
        ]
        command.__doc__ = run.__doc__
        return command

    return extend


def _parameter(one: Declared, functions: tuple[Callable[..., Any], ...]) -> inspect.Parameter:
    param, empty = one.param, inspect.Parameter.empty
    required = all(getattr(parameters(function).get(one.name), "default", None) is empty for function in functions)
    repeated = param.form in _REPEATED and not (param.argument and param.form is Form.TABLE)
    kind: Any = list[str] if repeated else one.type if one.type in (int, float, bool) else str
    metavar = param.metavar or "|".join(param.choices) or ("LAT,LON" if param.form is Form.POSITION else None)
    text = param.help + (f" Default: {one.default}." if one.default not in (None, False, True, (), empty) else "")
    if param.argument:
        marks = typer.Argument(metavar=(metavar or one.name.upper()).strip("[]."), help=text)
    else:
        flags = [f"{flag(one)}/--no-{flag(one)[2:]}"] if one.default is True else param.flags or [flag(one)]
        marks = typer.Option(
            *flags, metavar=metavar or ("TEXT" if repeated else None), help=text + " Repeatable." * repeated
        )
    annotation = Annotated[kind if required else kind | None, marks]  # type: ignore[valid-type]
    default = empty if required else None
    return inspect.Parameter(one.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _value(one: Declared, given: Any) -> Any:
    if given is None or given == []:
        return None
    if one.param.form is Form.WORDS:
        return " ".join(given)
    if one.param.form is Form.PAIRS:
        for item in given:
            if "=" not in item:
                raise InputError(f"{flag(one)} takes {one.param.metavar}, not {item!r}.")
        return {name.strip(): value for name, value in (item.split("=", 1) for item in given)}
    return given[0] if one.param.form is Form.TABLE and isinstance(given, list) and len(given) == 1 else given


def files(function: Callable[..., Any], values: Mapping[str, Any]) -> list[Any]:
    """The values that name input files, which no output may replace."""
    forms = {name: one.param.form for name, one in parameters(function).items()}
    return [value for name, value in values.items() if forms.get(name) in (Form.TABLE, Form.CATEGORIES)]


def method_of(model: object, name: str, values: Mapping[str, Any], *owners: type) -> Callable[..., Any]:
    """A model's method for a command that serves several kinds of model, if it takes all that was given."""
    kind = type(model).__name__.lower()
    if not isinstance(model, owners):
        wanted, maker = ("an atlas", "embed") if kind == "guide" else ("a guide", "fit")
        raise InputError(f"This model is {_a(kind)}, and `{name}` needs {wanted}. `placelore {maker}` makes one.")
    method = getattr(type(model), name)
    for owner in owners:
        for one in parameters(getattr(owner, name)).values():
            if one.name in values and one.name not in parameters(method):
                raise InputError(f"{flag(one)} is for {_a(owner.__name__.lower())}, and this model is {_a(kind)}.")
    for one in parameters(method).values():
        if one.default is inspect.Parameter.empty and one.name not in values:
            raise InputError(f"`{name}` on {_a(kind)} needs {one.param.metavar if one.param.argument else flag(one)}.")
    return method


def _a(kind: str) -> str:
    return "an atlas" if kind == "atlas" else "a guide"
