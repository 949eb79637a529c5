"""What an endpoint takes, as a pydantic model that is made from its declared parameters.

Tables come as rows, so a request can never name a file.
"""

from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, create_model

from placelore.errors import InputError
from placelore.interface import REQUIRED, Form, Parameter
from placelore.web.server.routes import Route
from placelore.web.server.wording import without_flags

MAX_IDS = 1000
MAX_ROWS = 10_000
MAX_COLUMNS = 100
MAX_PAGE = 10_000
MAX_CATEGORIES = 50
_MAX_CATEGORY_WORDS = 100
_MAX_TEXT_LENGTH = 1000
_DEFAULT_PAGE = 1000
_OFFSET_LIMIT = 2**31


def _split_position(value: object) -> object:
    """Accept "LAT,LON", alone or as the only item of a list, for a list of two numbers."""
    match value:
        case str(text) | [str(text)]:
            return text.split(",")
    return value


def _as_id(value: object) -> object:
    """Accept a whole number as an id. A truth value is not one."""
    if type(value) is int:
        return str(value)
    if type(value) is float and value.is_integer():
        return str(int(value))
    return value


def _as_list(value: object) -> list[object]:
    """Accept one value for a list of one, and an object for a list of NAME=VALUE."""
    if isinstance(value, dict):
        return [f"{name}={item}" for name, item in value.items()]
    return value if isinstance(value, list) else [value]


def _as_table(rows: list[dict[str, object]]) -> pd.DataFrame:
    columns = {name for row in rows for name in row}
    if len(columns) > MAX_COLUMNS:
        raise InputError(f"A table can have {MAX_COLUMNS} columns.")
    # Cells stay objects, so that a long whole number beside a blank is not rounded to a float.
    return pd.DataFrame(rows, dtype=object)


Text = Annotated[str, Field(max_length=_MAX_TEXT_LENGTH)]
Id = Annotated[Text, BeforeValidator(_as_id)]
_Position = Annotated[
    list[float],
    Field(min_length=2, max_length=2),
    BeforeValidator(_split_position),
]
_Row = dict[Text, Text | bool | int | float | None]
_Table = Annotated[
    list[_Row],
    Field(max_length=MAX_ROWS),
    AfterValidator(_as_table),
]
_Words = Annotated[list[Text], Field(min_length=1, max_length=_MAX_CATEGORY_WORDS)]
_Categories = Annotated[dict[Text, _Words], Field(min_length=1, max_length=MAX_CATEGORIES)]

_TYPE_OF_FORM: dict[Form, Any] = {
    Form.ID: Id,
    Form.POSITION: _Position,
    Form.SPOT: Id | _Position,
    Form.TABLE: _Table,
    Form.CATEGORIES: _Categories,
    Form.POLYGON: dict[str, Any],
}
_PAGING_FIELDS = {
    "offset": (int, Field(0, ge=0, lt=_OFFSET_LIMIT, description="How many rows to skip.")),
    "limit": (int, Field(_DEFAULT_PAGE, ge=1, le=MAX_PAGE, description="How many rows to give.")),
}
_FORMAT_FIELD = (
    Literal["json", "geojson"],
    Field("json", description="With geojson, each row is a feature of a FeatureCollection."),
)
# How a request writes the forms whose types do not show it.
_HOW_WRITTEN = {
    Form.POSITION: "Write it as LAT,LON or [LAT, LON].",
    Form.SPOT: "Write a position as LAT,LON or [LAT, LON].",
    Form.TABLE: "Send it in a POST, as a list of rows.",
    Form.CATEGORIES: "Send them in a POST, as an object with a list of words under each name.",
}


def _value_type(parameter: Parameter) -> Any:
    """Return the type that pydantic checks a parameter's value against."""
    rule = parameter.rule
    if rule.form is Form.LIST:
        longest = int(rule.served or MAX_IDS)
        return Annotated[list[Id], Field(max_length=longest), BeforeValidator(_as_list)]
    if rule.form in _TYPE_OF_FORM:
        return _TYPE_OF_FORM[rule.form]
    if rule.choices:
        return Literal[rule.choices]
    if rule.low is not None:
        highest = rule.served or rule.high
        return Annotated[parameter.value_type, Field(ge=rule.low, le=highest)]
    return Text if parameter.value_type is str else parameter.value_type


def _field(parameter: Parameter) -> tuple[Any, Any]:
    """Return a parameter as pydantic's pair of a type and a field."""
    value_type = _value_type(parameter)
    how_written = _HOW_WRITTEN.get(parameter.rule.form, "")
    description = f"{without_flags(parameter.help)} {how_written}".strip()
    if parameter.default is REQUIRED:
        return value_type, Field(description=description)
    if parameter.default in (None, ()):
        return value_type | None, Field(None, description=description)
    return value_type, Field(parameter.default, description=description)


def given_values(request: BaseModel) -> dict[str, Any]:
    """Return the values of a checked request, as a worker takes them."""
    return {name: value for name, value in vars(request).items() if value is not None}


def schema(route: Route) -> type[BaseModel]:
    """Make the model of a request. A misspelt name is an error, and is never ignored."""
    fields: dict[str, Any] = {name: _field(one) for name, one in route.parameters.items()}
    if route.gives_shapes:
        fields["format"] = _FORMAT_FIELD
    if route.endpoint.paged:
        fields |= _PAGING_FIELDS
    name = route.endpoint.path.title().replace("/", "")
    config = ConfigDict(extra="forbid", allow_inf_nan=False)
    return create_model(name, __config__=config, **fields)
