"""Commands whose flags and help are derived from the library's own functions."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import click

from placelore.errors import InputError
from placelore.interface import REQUIRED, Form, Parameter, interface_of

_REPEATED_FORMS = (Form.LIST, Form.WORDS, Form.TABLE, Form.PAIRS)
_LISTED_LAST = ("form", "output")

Function = Callable[..., Any]


def parameters(function: Function) -> dict[str, Parameter]:
    """Return those parameters of a public function that its command takes."""
    declared = interface_of(function).parameters
    return {name: one for name, one in declared.items() if one.rule.on_command_line}


def flag(parameter: Parameter) -> str:
    """Return what the command line calls a parameter."""
    if parameter.rule.flags:
        return parameter.rule.flags[0]
    return "--" + parameter.name.replace("_", "-")


class Command(click.Command):
    """A command that takes some parameters of its own, and those of some public functions.

    Args:
        run: What the command does. It gets each value that was given, as a keyword. Its name and
            docstring are the command's.
        own: The parameters that only the command line has, such as the model's file.
        functions: The public functions. With several, such as the methods of an atlas and of a
            guide, the command takes the parameters of all.
    """

    def __init__(
        self, run: Callable[..., None], own: Sequence[Parameter], functions: Sequence[Function]
    ) -> None:
        self.run = run
        self.declared = {parameter.name: parameter for parameter in own} | _merged(functions)
        in_order = sorted(self.declared.values(), key=lambda one: one.name in _LISTED_LAST)
        text = inspect.cleandoc(run.__doc__ or "").replace("``", "`")
        # Without a short help, click would cut the text at the edge of the screen.
        first_sentence = re.split(r"(?<=[.?])\s", text, maxsplit=1)[0]
        super().__init__(
            run.__name__,
            params=[_click_parameter(parameter) for parameter in in_order],
            help=text,
            short_help=first_sentence,
        )

    def invoke(self, ctx: click.Context) -> None:
        """Run the command with the values that were given, as the library expects them."""
        values = {}
        for name, given in ctx.params.items():
            if given is not None and given != ():
                values[name] = _library_value(self.declared[name], given)
        self.run(**values)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Describe the positional arguments too, which click does not."""
        arguments = [one for one in self.declared.values() if one.rule.argument]
        if arguments:
            with formatter.section("Arguments"):
                formatter.write_dl([(_metavar(one) or "", one.help) for one in arguments])
        super().format_options(ctx, formatter)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Read ``--texts a b`` as ``--texts a --texts b``, so that a shell's glob works.

        That holds only if every positional argument comes before the first flag. Otherwise one of
        them would be taken for a file.
        """
        flag_positions = [at for at, word in enumerate(args) if word.startswith("-")]
        positional = [one for one in self.params if isinstance(one, click.Argument)]
        if not flag_positions or flag_positions[0] < len(positional):
            return super().parse_args(ctx, args)

        table_flags = {flag(one) for one in self.declared.values() if one.rule.form is Form.TABLE}
        spelt_out: list[str] = []
        latest_flag = None
        for word in args:
            if word.startswith("-"):
                latest_flag = word
            elif latest_flag in table_flags and spelt_out[-1] != latest_flag:
                spelt_out.append(latest_flag)
            spelt_out.append(word)
        return super().parse_args(ctx, spelt_out)


def command(
    *own: Parameter, of: Sequence[Function] = ()
) -> Callable[[Callable[..., None]], Command]:
    """Make a decorator that turns a function into a :class:`Command`."""
    return lambda run: Command(run, own, of)


def input_files(function: Function, values: Mapping[str, Any]) -> list[Any]:
    """Return the values that name input files, which no output may replace."""
    files = []
    for name, parameter in parameters(function).items():
        if name in values and parameter.rule.form in (Form.TABLE, Form.CATEGORIES):
            files.append(values[name])
    return files


def method_of(model: object, name: str, values: Mapping[str, Any], *owners: type) -> Function:
    """Return a model's method for a command, after checking that the two suit each other.

    Args:
        model: The atlas or guide that was loaded.
        name: The name of the command, and of the method.
        values: What the command was given.
        *owners: The classes that have such a method.
    """
    kind = _with_article(type(model))
    if not isinstance(model, owners):
        wanted = _with_article(owners[0])
        maker = "embed" if wanted == "an atlas" else "fit"
        raise InputError(
            f"This model is {kind}, and `{name}` needs {wanted}. `placelore {maker}` makes one."
        )
    method = getattr(type(model), name)
    taken = parameters(method)
    for owner in owners:
        for parameter in parameters(getattr(owner, name)).values():
            if parameter.name in values and parameter.name not in taken:
                raise InputError(
                    f"{flag(parameter)} is for {_with_article(owner)}, and this model is {kind}."
                )
    for parameter in taken.values():
        if parameter.default is REQUIRED and parameter.name not in values:
            missing = parameter.rule.metavar if parameter.rule.argument else flag(parameter)
            raise InputError(f"`{name}` on {kind} needs {missing}.")
    return method


def _with_article(owner: type) -> str:
    return "an atlas" if owner.__name__ == "Atlas" else "a guide"


def _merged(functions: Sequence[Function]) -> dict[str, Parameter]:
    """Join the parameters of several functions. The first to have a name gives its rule."""
    merged: dict[str, Parameter] = {}
    owners: dict[str, str] = {}
    for function in functions:
        owner = function.__qualname__.partition(".")[0]
        for name, parameter in parameters(function).items():
            first = merged.setdefault(name, parameter)
            first_owner = owners.setdefault(name, owner)
            if owner != first_owner and parameter.help != first.help:
                both = f"{first.help} On a guide: {parameter.help}"
                merged[name] = replace(first, help=both)

    # The command itself demands only what every one of the functions demands.
    for name, parameter in merged.items():
        if parameter.default is REQUIRED and not all(_needs(one, name) for one in functions):
            merged[name] = replace(parameter, default=None)
    return merged


def _needs(function: Function, name: str) -> bool:
    taken = parameters(function)
    return name in taken and taken[name].default is REQUIRED


def _metavar(parameter: Parameter) -> str | None:
    """Return what stands for a value in the help, or None to leave that to click."""
    rule = parameter.rule
    if rule.form is Form.POSITION:
        return "LAT,LON"
    return rule.metavar or "|".join(rule.choices) or None


def _click_parameter(parameter: Parameter) -> click.Parameter:
    """Make the argument or option for a parameter. What is not given comes as None or ()."""
    rule = parameter.rule
    repeated = rule.form in _REPEATED_FORMS
    common: dict[str, Any] = {
        "required": parameter.default is REQUIRED,
        "metavar": _metavar(parameter),
        "type": click.Choice(rule.choices) if rule.choices else parameter.value_type,
    }
    if rule.argument:
        takes_many = repeated and rule.form is not Form.TABLE
        return click.Argument([parameter.name], nargs=-1 if takes_many else 1, **common)

    flags = list(rule.flags or [flag(parameter)])
    text = parameter.help
    if parameter.value_type is bool:
        if parameter.default is True and not rule.flags:
            flags[0] += "/--no-" + flags[0].removeprefix("--")
        return click.Option([*flags, parameter.name], is_flag=True, default=None, help=text)
    if parameter.default not in (None, (), REQUIRED):
        text += f" Default: {parameter.default}."
    if repeated:
        text += " Repeatable."
    return click.Option([*flags, parameter.name], multiple=repeated, help=text, **common)


def _library_value(parameter: Parameter, given: Any) -> Any:
    """Turn what click has read into what the function takes."""
    if not isinstance(given, tuple):
        return given
    form = parameter.rule.form
    if form is Form.WORDS:
        return " ".join(given)
    if form is Form.PAIRS:
        return dict(_pair(parameter, item) for item in given)
    if form is Form.TABLE and len(given) == 1:
        return given[0]
    return list(given)


def _pair(parameter: Parameter, item: str) -> tuple[str, str]:
    name, equals, value = item.partition("=")
    if not equals:
        raise InputError(f"{flag(parameter)} takes {parameter.rule.metavar}, not {item!r}.")
    return name.strip(), value
