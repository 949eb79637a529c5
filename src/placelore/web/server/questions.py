"""What each endpoint takes, and its limits. Tables come as rows, so a request can never name a file."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

MAX_K = 1000
MAX_IDS = 1000
MAX_USERS = 100
MAX_ROWS = 10_000
MAX_COLUMNS = 100
MAX_PAGE = 10_000
MAX_RADIUS_M = 20_000
MAX_CATEGORIES = 50


def _pair(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else value


def _pair_in_query(value: Any) -> Any:
    return _pair(value[0] if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str) else value)


def _as_id(value: Any) -> Any:
    return str(int(value)) if type(value) is int or (type(value) is float and value.is_integer()) else value


Text = Annotated[str, Field(max_length=1000)]
Id = Annotated[Text, BeforeValidator(_as_id)]


def _ids(most: int) -> Any:
    """A list of ids, for which a single one will do."""
    return Annotated[list[Id], Field(max_length=most), BeforeValidator(lambda v: v if isinstance(v, list) else [v])]


Ids: Any = _ids(MAX_IDS)
Users: Any = _ids(MAX_USERS)
K = Annotated[int, Field(ge=1, le=MAX_K, description="How many results.")]
Radius = Annotated[float, Field(ge=1, le=MAX_RADIUS_M, description="In metres.")]
Position = Annotated[
    list[float], Field(min_length=2, max_length=2, description="LAT,LON"), BeforeValidator(_pair_in_query)
]
Kind = Literal["region", "place", "word"]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Rows = Annotated[list[dict[Text, Text | bool | int | float | None]], Field(min_length=1, max_length=MAX_ROWS)]
Categories = Annotated[
    dict[Text, Annotated[list[Text], Field(min_length=1, max_length=100)]],
    Field(min_length=1, max_length=MAX_CATEGORIES, description="Your own: each name with its words. POST only."),
]


class Question(BaseModel):
    """A misspelt name is an error, not a filter that is silently ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    def keywords(self, *without: str) -> dict[str, Any]:
        """Those that have a value, for the library's method of the same name."""
        return {name: value for name, value in self if value is not None and name not in without}


class Paged(Question):
    offset: Annotated[int, Field(ge=0, lt=2**31)] = 0
    limit: Annotated[int, Field(ge=1, le=MAX_PAGE)] = 1000


class InPeriod(Question):
    period: Annotated[Text | None, Field(description="A named one, day, night, weekend, or such as 22-4.")] = None


class InLayer(InPeriod):
    layer: Text | None = None


class Regions(InLayer, Paged):
    pass


class Similar(InLayer):
    id: Annotated[Id | None, Field(description="A region, place or word.")] = None
    at: Position | None = None
    radius_m: Radius = 500
    k: K = 10
    kind: Kind | None = None
    elsewhere: bool = False
    other_cities: bool = False


class Profile(InLayer, Paged):
    id: Ids = Field([], description="Default: every region.")
    categories: Categories | None = None
    explain: bool = True


class Compare(InPeriod):
    first: Id
    second: Id | None = None
    other_period: Text | None = None
    categories: Categories | None = None


class Search(InLayer):
    text: Text
    k: K = 10
    kind: Kind = "region"


class Vectors(InLayer, Paged):
    id: Ids = Field([], description="Default: all of the kind.")
    kind: Kind = "region"
    space: Literal["features", "shared"] = "features"


class Clusters(InLayer, Paged):
    k: K | None = None
    seed: Seed = 0


class Site(InPeriod):
    geometry: dict[str, Any] = Field(description="A GeoJSON Polygon or MultiPolygon, or a Feature of one, in degrees.")


class Infer(Site, InLayer):
    k: K = 10
    elsewhere: bool = False
    categories: Categories | None = None


class Annotate(InLayer):
    points: Rows = Field(description="Each with lat and lon.")
    radius_m: Radius = 400
    categories: Categories | None = None


class Sites(InPeriod):
    category: Text
    k: K = 10
    radius_m: Radius = 400
    candidates: Rows | None = None
    own: Rows | None = None
    success: Rows | None = None
    column: Text | None = None


class Predict(InLayer):
    targets: Rows = Field(description="Each with the column, and an id or lat and lon.")
    column: Text
    covariates: Annotated[list[Text], Field(max_length=50)] = []
    seed: Seed = 0


class Person(Question):
    user: Users | None = Field(None, description="Leave it out for a newcomer.")
    visited: Ids | None = None
    friends: Ids | None = None
    k: K = 10


class Recommend(Person):
    near: Position | None = None
    within_km: float | None = None
    category: Users | None = None
    exclude: Ids | None = None
    revisits: bool = False
    homes: bool = False
    unvisited: bool = False
    diversity: Annotated[float, Field(ge=0, le=1)] = 0
    explain: bool = False


class RecommendRegions(Person):
    layer: Text | None = None
    elsewhere: bool = False


class History(Paged):
    user: Id
