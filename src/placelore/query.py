"""Declaring a query once: its parameters and their limits serve the library, the command line and the server.

A query is a function of a model whose other parameters are ``Annotated`` with a :class:`Param`. ``name = query(f)`` in
the class ``Atlas`` or ``Guide`` makes it a method, a command and an endpoint.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, wraps
from itertools import chain, repeat
from types import NoneType
from typing import Annotated, Any, Concatenate, ParamSpec, TypeVar, get_args

from placelore.errors import InputError
from placelore.settings import checked

P = ParamSpec("P")
R = TypeVar("R")


class Form(Enum):
    """How a value is written, on the command line and in a request."""

    VALUE = auto()  # By its type: int, float, bool or str.
    ID = auto()  # Text, for which a number will do.
    LIST = (
        auto()
    )  # A repeated flag; a list. Each item is passed whole, and ``listed`` parts it at its commas.
    WORDS = auto()  # The rest of the arguments as one text.
    POSITION = auto()  # LAT,LON
    TABLE = auto()  # Files; a list of rows.
    CATEGORIES = auto()  # A file; names with their words.
    PAIRS = auto()  # NAME=VALUE, repeated. On ``**keywords`` each pair is a keyword.
    READ_OPTIONS = auto()  # On ``**keywords``: the keywords of ``ReadOptions``.
    POLYGON = auto()  # GeoJSON, in a request.


@dataclass(frozen=True)
class Param:
    """What all three interfaces know of a parameter. One without a ``Param`` is the library's alone."""

    help: str = ""
    form: Form = Form.VALUE
    low: float | None = None
    high: float = 2**62
    served: float | None = (
        None  # The server's lower ceiling: on a number, or on the length of a list.
    )
    choices: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()  # Unless given, --name.
    argument: bool = False  # Positional on the command line.
    metavar: str | None = None
    local: bool = False  # The server does not take it.


@dataclass(frozen=True)
class Declared:
    """One parameter of a function."""

    name: str
    type: Any  # Without None.
    default: Any  # ``inspect.Parameter.empty`` if it is required.
    param: Param
    spread: str = ""  # "*" or "**"

    def check(self, value: Any) -> Any:
        """The value as the function expects it, if it is within the limits."""
        if value is None:
            return None
        if self.param.low is not None:
            return checked(
                self.name, value, self.param.low, self.param.high, whole=self.type is int
            )
        if self.param.choices and value not in self.param.choices:
            raise InputError(
                f"The {self.name} is one of {', '.join(self.param.choices)}; not {value!r}."
            )
        return position(self.name, value) if self.param.form is Form.POSITION else value


@cache
def parameters(function: Callable[..., Any]) -> dict[str, Declared]:
    """The declared parameters of a function or method."""
    found: dict[str, Declared] = {}
    for name, one in inspect.signature(function).parameters.items():
        kind, *marks = get_args(one.annotation) or (None,)
        params = [mark for mark in marks if isinstance(mark, Param)]
        spread = {one.VAR_POSITIONAL: "*", one.VAR_KEYWORD: "**"}.get(one.kind, "")  # type: ignore[call-overload]
        if params and params[-1].form is Form.READ_OPTIONS:
            found |= parameters(_read_options)
        elif params:
            plain = next((part for part in get_args(kind) if part is not NoneType), kind)
            found[name] = Declared(name, plain, None if spread else one.default, params[-1], spread)
    return found


def call(function: Callable[..., R], values: Mapping[str, Any], *first: Any) -> R:
    """Call a function with values for its declared parameters, by name. None stands for the default."""
    declared, keywords = (
        parameters(function),
        {name: value for name, value in values.items() if value is not None},
    )
    for name in [name for name in keywords if name in declared and declared[name].spread]:
        value = keywords.pop(name)
        first, keywords = (
            ((*first, *value), keywords)
            if declared[name].spread == "*"
            else (first, keywords | value)
        )
    return function(*first, **keywords)


@dataclass(frozen=True)
class Offer:
    """Where a query is offered besides the library."""

    command: bool  # Named as the method is.
    methods: tuple[str, ...]  # Of HTTP; none for no endpoint.
    path: str | None
    slow: bool  # It can take seconds, so the server keeps it apart from look-ups.
    paged: bool  # Its answer can be long, so the server gives it by the page.


def query(
    function: Callable[Concatenate[Any, P], R], *, command: bool = True, methods: tuple[str, ...] = ("GET", "POST"),
    path: str | None = None, slow: bool = False, paged: bool = False,
) -> Callable[..., R]:  # fmt: skip
    """A method that checks the limits, and asks ``function`` with the owner's ``model``.

    It also takes ``geometry=True``, which gives a GeoDataFrame through the owner's ``_shapes(table)``. A function with
    shapes of its own declares that keyword itself.
    """
    signature, declared = inspect.signature(function), parameters(function)
    own_shapes = "geometry" in signature.parameters
    positional = [
        name for name, one in signature.parameters.items() if one.kind is one.POSITIONAL_OR_KEYWORD
    ][1:]

    def check(name: str, value: Any) -> Any:
        return declared[name].check(value) if name in declared else value

    @wraps(function)
    def method(owner: Any, *arguments: Any, **keywords: Any) -> Any:
        shaped = not own_shapes and keywords.pop("geometry", False)
        table = function(
            owner.model,
            *map(check, chain(positional, repeat("")), arguments),
            **{name: check(name, value) for name, value in keywords.items()},
        )
        if not shaped:
            return table
        from placelore.outputs import with_geometry

        return with_geometry(table, owner._shapes(table))

    method.offer = Offer(command, methods, path, slow, paged)  # type: ignore[attr-defined]
    return method


def queries(owner: type) -> dict[str, Any]:
    """The queries of ``Atlas`` or ``Guide``, by name."""
    return {name: one for name, one in vars(owner).items() if hasattr(one, "offer")}


def position(name: str, value: Any) -> tuple[float, float]:
    """``(40.7, -74)`` or ``"40.7,-74"`` as a checked (lat, lon)."""
    from placelore.spatial.sphere import check_coordinate

    try:
        lat, lon = map(float, value.split(",") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        raise InputError(f"{name} takes LAT,LON, such as 40.73,-73.99, not {value!r}.") from None
    check_coordinate(lat, lon)
    return lat, lon


def listed(items: Sequence[str], known: Callable[[str], bool] = lambda item: False) -> list[str]:
    """Items parted at their commas, but for those that are ``known`` as they stand."""
    return [
        part.strip()
        for item in items
        for part in ([item] if known(item) else item.split(","))
        if part.strip()
    ]


def table(help: str, **more: Any) -> Param:
    """A parameter that takes a file, a DataFrame or a list of those."""
    return Param(help, Form.TABLE, metavar="FILE", **more)


Count = Annotated[int, Param("How many results.", low=1, served=1000, flags=("-k",))]
Seed = Annotated[
    int,
    Param("The same seed gives the same result, on any number of threads.", low=0, high=2**32 - 1),
]
Quiet = Annotated[
    bool, Param("Print no progress and no summary.", flags=("--quiet", "-q"), local=True)
]
Threads = Annotated[
    int | None, Param("Threads to use. Default: every core.", low=1, high=1024, local=True)
]
Dask = Annotated[
    str | None, Param("Spread the work over Dask workers.", metavar="local|ADDRESS", local=True)
]
Dim = Annotated[int | None, Param("The length of the vectors.")]
Settings = Annotated[
    Any, Param("Set a hyper-parameter.", Form.PAIRS, flags=("--set",), metavar="NAME=VALUE")
]

Columns = Annotated[
    Mapping[str, str] | None,
    Param(
        "Name a column's role.",
        Form.PAIRS,
        flags=("--map",),
        metavar="TABLE.ROLE=COLUMN",
        local=True,
    ),
]
RegionId = Annotated[
    str | Sequence[str], Param("The column of region ids.", Form.LIST, metavar="COLUMN", local=True)
]
Timezone = Annotated[
    str | None, Param("Such as Europe/Helsinki. Default: that of the coordinates.", local=True)
]
DateOrder = Annotated[
    str | None, Param("How to read a date such as 01/02/2024.", metavar="dmy|mdy", local=True)
]
Crs = Annotated[
    str | None, Param("The CRS of inputs that declare none, such as EPSG:2263.", local=True)
]
Counts = Annotated[
    str | Sequence[str], Param("Attributes that add up, such as people.", Form.LIST, metavar="A,B")
]
Rates = Annotated[
    str | Sequence[str],
    Param("Attributes that are averaged, such as incomes.", Form.LIST, metavar="A,B"),
]
RatingScale = Annotated[
    str | tuple[float, float] | None, Param("The worst rating and the best.", metavar="LOW,HIGH")
]
ReadKeywords = Annotated[Any, Param(form=Form.READ_OPTIONS)]


def _read_options(
    columns: Columns = None, region_id: RegionId = (), timezone: Timezone = None, date_order: DateOrder = None,
    crs: Crs = None,
) -> None:  # fmt: skip
    """The parameters that ``**options: ReadKeywords`` stands for."""
