"""The values that queries take: ids, lists and positions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Any, SupportsInt, TypeAlias

import numpy as np

from placelore.errors import InputError

Id: TypeAlias = str | SupportsInt
"""The id of a region, place or user. Ids are text, so the number 7 is the id ``"7"``."""

Ids: TypeAlias = Id | Iterable[Id]
"""One id, or several in a list, a Series or a text with commas."""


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


def position(name: str, value: Any) -> tuple[float, float]:
    """``(40.7, -74)`` or ``"40.7,-74"`` as a checked (lat, lon)."""
    from placelore.spatial.sphere import check_coordinate

    try:
        lat, lon = map(float, value.split(",") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        raise InputError(f"{name} takes LAT,LON, such as 40.73,-73.99, not {value!r}.") from None
    check_coordinate(lat, lon)
    return lat, lon


def as_ids(values: object) -> list[str]:
    """Return one id, several or none as a list of texts. The number 7 is the id "7"."""
    if values is None:
        return []
    if isinstance(values, Iterable) and not isinstance(values, str | bytes):
        return [_as_id(value) for value in values]
    return [_as_id(values)]


def _as_id(value: object) -> str:
    # A column of whole numbers with a blank in it comes as floats.
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value).strip()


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
