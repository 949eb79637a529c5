"""Reading a public function's parameters, for the command line and the server.

A public function is ordinary Python. Its signature gives each parameter's name, type and default,
and the ``Args`` section of its docstring gives the help. What Python cannot say, such as a flag's
spelling or a limit, is in a table of :class:`Rule`. The library's own is in ``api/table.py``.
"""

import difflib
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import pandas as pd

from placelore.errors import InputError, UnknownKeywordError, did_you_mean
from placelore.inputs.sources import held
from placelore.query import position
from placelore.settings import checked

Function = TypeVar("Function", bound=Callable[..., Any])

REQUIRED = inspect.Parameter.empty  # The default of a parameter that has none.
_MODEL_PARAMETERS = ("self", "served")  # They hold the model, which no flag or request gives.
_MISSPELT = 0.7  # From this likeness on, an unknown setting is taken for a misspelt parameter.
_PLAIN_TYPES = {"int": int, "float": float, "bool": bool}


class Form(Enum):
    """How a value is written on the command line, and in a request to the server."""

    VALUE = auto()  # A number, a switch or a text, as its type says.
    ID = auto()  # A text, for which a number will do.
    LIST = auto()  # A repeated flag, or a list in a request.
    WORDS = auto()  # The rest of a command's arguments, joined into one text.
    POSITION = auto()  # LAT,LON.
    SPOT = auto()  # An id, or LAT,LON.
    TABLE = auto()  # Files, or a list of rows in a request.
    CATEGORIES = auto()  # A file, or names with their words in a request.
    PAIRS = auto()  # A repeated NAME=VALUE.
    POLYGON = auto()  # GeoJSON in a request.


@dataclass(frozen=True)
class Rule:
    """What the signature does not say of a parameter.

    Attributes:
        form: How the value is written.
        low: The least number that is allowed. Without it, ``high`` is not checked.
        high: The greatest number that is allowed.
        served: The server's own ceiling, on a number or on the length of a list.
        choices: The only values that are allowed.
        check: A further check of the value, which raises an error if it is wrong.
        flags: The flag's spellings, where it is not the parameter's name with dashes.
        argument: Whether a command takes the value by position.
        metavar: What stands for the value in a command's help.
        on_command_line: Whether a command takes the parameter.
        on_server: Whether an endpoint takes the parameter.
    """

    form: Form = Form.VALUE
    low: float | None = None
    high: float = 2**62
    served: float | None = None
    choices: tuple[str, ...] = ()
    check: Callable[[Any], None] | None = None
    flags: tuple[str, ...] = ()
    argument: bool = False
    metavar: str | None = None
    on_command_line: bool = True
    on_server: bool = True


@dataclass(frozen=True)
class Parameter:
    """One parameter, with all that the three interfaces know of it.

    Attributes:
        stars: ``"*"`` if it gathers positional arguments, and ``"**"`` if it gathers keywords.
    """

    name: str
    help: str
    rule: Rule = field(default_factory=Rule)
    value_type: type[str | int | float | bool | Path] = str
    default: Any = None
    stars: str = ""

    def checked(self, value: Any) -> Any:
        """Return the value as the function expects it, or refuse one that breaks the rule."""
        rule = self.rule
        if value is None:
            return None
        if rule.check is not None:
            rule.check(value)
        if rule.low is not None:
            return checked(self.name, value, rule.low, rule.high, whole=self.value_type is int)
        if rule.choices and value not in rule.choices:
            choices = ", ".join(rule.choices)
            raise InputError(f"The {self.name} is one of {choices}; not {value!r}.")
        if rule.form is Form.POSITION:
            return position(self.name, value)
        if rule.form is Form.TABLE:
            return held(value)
        return value


@dataclass(frozen=True)
class Endpoint:
    """Where and how the server offers a function.

    Attributes:
        path: The path of its address.
        methods: The HTTP methods that reach it.
        slow: Whether it can take seconds, so that the server keeps it apart from look-ups.
        paged: Whether its answer can be long, so that the server gives it by the page.
        shapes: The switch that makes the function give its rows' shapes. If it has that
            parameter, the server also offers the answer as GeoJSON.
    """

    path: str
    methods: tuple[str, ...] = ("GET", "POST")
    slow: bool = False
    paged: bool = False
    shapes: str = "geometry"


@dataclass(frozen=True)
class Interface:
    """A function with the table of rules for its parameters, and its endpoint if it has one.

    A rule under ``"Atlas.similar.kind"`` is for that function alone, and comes before one under
    ``"kind"``.
    """

    function: Callable[..., Any]
    rules: Mapping[str, Rule]
    endpoint: Endpoint | None

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """The parameters by name, in the order of the signature, without the model."""
        helps = described_names(self.function, "Args")
        found = {}
        for name, declared in self.signature.parameters.items():
            if name in _MODEL_PARAMETERS:
                continue
            general_rule = self.rules.get(name, Rule())
            rule = self.rules.get(f"{self.function.__qualname__}.{name}", general_rule)
            stars = _stars(declared)
            default = None if stars else declared.default
            plain_type = _plain_type(declared.annotation)
            found[name] = Parameter(name, helps.get(name, ""), rule, plain_type, default, stars)
        return found

    @cached_property
    def signature(self) -> inspect.Signature:
        """The function's signature, which is slow to work out for each call."""
        return inspect.signature(self.function)

    @cached_property
    def takes_settings(self) -> bool:
        """Whether the function gathers further keywords, as hyper-parameters."""
        return any(parameter.stars == "**" for parameter in self.parameters.values())

    def run(self, arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> Any:
        """Call the function with checked values, and see that a table has its list of notes."""
        unknown = [name for name in keywords if name not in self.parameters]
        if unknown and not self.takes_settings:
            raise self._unknown_keyword(unknown[0])

        bound = self.signature.bind(*arguments, **keywords)
        for name, value in bound.arguments.items():
            if name in self.parameters:
                bound.arguments[name] = self.parameters[name].checked(value)
        try:
            answer = self.function(*bound.args, **bound.kwargs)
        except UnknownKeywordError as error:
            # The method knows its settings, but not that a parameter may have been meant.
            near = difflib.get_close_matches(error.keyword, self.parameters, cutoff=_MISSPELT)
            if near and error.keyword in unknown:
                raise self._unknown_keyword(error.keyword, error.known) from None
            raise
        if isinstance(answer, pd.DataFrame):
            answer.attrs.setdefault("notes", [])
        return answer

    def _unknown_keyword(self, keyword: str, settings: tuple[str, ...] = ()) -> UnknownKeywordError:
        names = [name for name, parameter in self.parameters.items() if not parameter.stars]
        known = (*names, *settings)
        hint = did_you_mean(keyword, known) or f" It takes {', '.join(names) or 'none'}."
        message = f"{self.function.__qualname__} has no keyword or setting {keyword!r}.{hint}"
        return UnknownKeywordError(message, keyword, known)


def offered_by(
    rules: Mapping[str, Rule], endpoints: Mapping[str, Endpoint]
) -> Callable[[Function], Function]:
    """Make a decorator that binds a function to these tables. The function keeps its type.

    Args:
        rules: The rules, by parameter.
        endpoints: The endpoints, by the functions' qualified names.
    """

    def decorate(function: Function) -> Function:
        interface = Interface(function, rules, endpoints.get(function.__qualname__))

        @wraps(function)
        def checking(*arguments: Any, **keywords: Any) -> Any:
            return interface.run(arguments, keywords)

        vars(checking)["interface"] = interface
        return cast(Function, checking)

    return decorate


def interface_of(function: Callable[..., Any]) -> Interface:
    """Return the interface that a decorator from :func:`offered_by` gave to a function."""
    return vars(function)["interface"]


def offered_methods(owner: type) -> dict[str, Callable[..., Any]]:
    """Return those methods of a class that have an interface, by name."""
    return {name: method for name, method in vars(owner).items() if hasattr(method, "interface")}


def call(function: Callable[..., Any], values: Mapping[str, Any], *first: Any) -> Any:
    """Call an offered function with the values that a command or a request gave.

    Args:
        function: The function, or a method that is not bound.
        values: The values by parameter. None stands for the default.
        *first: Positional arguments that come before those, such as the model.
    """
    parameters = interface_of(function).parameters
    arguments = list(first)
    keywords = {}
    for name, value in values.items():
        if value is None:
            continue
        if parameters[name].stars == "*":
            arguments.extend(value)
        elif parameters[name].stars == "**":
            keywords.update(value)
        else:
            keywords[name] = value
    return function(*arguments, **keywords)


def summary(function: Callable[..., Any]) -> str:
    """Return the first paragraph of a function's docstring, on one line."""
    first_paragraph = (inspect.getdoc(function) or "").split("\n\n")[0]
    return _as_plain_text(first_paragraph)


def described_names(documented: object, heading: str) -> dict[str, str]:
    """Return what a section of a docstring, such as "Args", says of each name in it."""
    docstring = inspect.getdoc(documented) or ""
    section = docstring.partition(f"{heading}:\n")[2].split("\n\n")[0]
    # An entry starts at the section's own indent, and its further lines are indented more.
    entries = re.findall(r"^ {4}\**(\w+): (.*(?:\n {8}.*)*)", section, re.MULTILINE)
    return {name: _as_plain_text(text) for name, text in entries}


def _as_plain_text(paragraph: str) -> str:
    return " ".join(paragraph.replace("``", "`").split())


def _stars(declared: inspect.Parameter) -> str:
    if declared.kind is declared.VAR_POSITIONAL:
        return "*"
    if declared.kind is declared.VAR_KEYWORD:
        return "**"
    return ""


def _plain_type(annotation: object) -> type[str | int | float | bool]:
    """Tell numbers and switches by their annotations. Anything else is written as text."""
    spelt = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    return _PLAIN_TYPES.get(spelt.removesuffix(" | None"), str)
