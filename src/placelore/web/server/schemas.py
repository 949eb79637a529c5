"""What an endpoint takes, from its declared parameters. Tables come as rows, so a request can never name a file."""

from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, create_model

from placelore.errors import InputError
from placelore.interface import REQUIRED, Form, Parameter, interface_of
from placelore.web.server.routes import Route

MAX_IDS = 1000
MAX_ROWS = 10_000
MAX_COLUMNS = 100
MAX_PAGE = 10_000
MAX_CATEGORIES = 50


def _pair(value: Any) -> Any:
    value = (
        value[0]
        if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str)
        else value
    )
    return value.split(",") if isinstance(value, str) else value


def _as_id(value: Any) -> Any:
    return (
        str(int(value))
        if type(value) is int or (type(value) is float and value.is_integer())
        else value
    )


def _as_list(value: Any) -> Any:
    if isinstance(value, dict):
        return [f"{name}={one}" for name, one in value.items()]
    return value if isinstance(value, list) else [value]


def _named(items: list[str]) -> dict[str, str]:
    if any("=" not in item for item in items):
        raise ValueError("write each as NAME=VALUE")
    return dict(item.split("=", 1) for item in items)


def _frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """As objects, so that a long whole number beside a blank does not become a rounded float."""
    if len({name for row in rows for name in row}) > MAX_COLUMNS:
        raise InputError(f"A table can have {MAX_COLUMNS} columns.")
    return pd.DataFrame(rows, dtype=object)


Text = Annotated[str, Field(max_length=1000)]
Id = Annotated[Text, BeforeValidator(_as_id)]
_Words = Annotated[list[Text], Field(min_length=1, max_length=100)]
_Row = dict[Text, Text | bool | int | float | None]
_BY_FORM: dict[Form, Any] = {
    Form.ID: Id,
    Form.PAIRS: Annotated[
        list[Text], Field(max_length=MAX_COLUMNS), BeforeValidator(_as_list), AfterValidator(_named)
    ],
    Form.POSITION: Annotated[
        list[float], Field(min_length=2, max_length=2), BeforeValidator(_pair)
    ],
    Form.TABLE: Annotated[
        list[_Row], Field(min_length=1, max_length=MAX_ROWS), AfterValidator(_frame)
    ],
    Form.CATEGORIES: Annotated[dict[Text, _Words], Field(min_length=1, max_length=MAX_CATEGORIES)],
    Form.POLYGON: dict[str, Any],
}
_PAGE: dict[str, Any] = {
    "offset": (int, Field(0, ge=0, lt=2**31)),
    "limit": (int, Field(1000, ge=1, le=MAX_PAGE)),
}


def _value_type(parameter: Parameter) -> Any:
    """Return the type that pydantic checks a parameter's value against."""
    rule = parameter.rule
    if rule.form is Form.LIST:
        longest = int(rule.served or MAX_IDS)
        return Annotated[list[Id], Field(max_length=longest), BeforeValidator(_as_list)]
    if rule.form in _BY_FORM:
        return _BY_FORM[rule.form]
    if rule.choices:
        return Literal[rule.choices]
    if rule.low is not None:
        return Annotated[parameter.value_type, Field(ge=rule.low, le=rule.served or rule.high)]
    return Text if parameter.value_type is str else parameter.value_type


def _field(parameter: Parameter) -> tuple[Any, Any]:
    """Return a parameter as pydantic's pair of a type and a field."""
    value_type = _value_type(parameter)
    if parameter.default is REQUIRED:
        return value_type, Field(description=parameter.help)
    if parameter.default in (None, ()):
        return value_type | None, Field(None, description=parameter.help)
    return value_type, Field(parameter.default, description=parameter.help)


def schema(route: Route) -> type[BaseModel]:
    """Make the model of a request. A misspelt name is an error, and is never ignored."""
    parameters = interface_of(route.function).parameters.values()
    fields: dict[str, Any] = {one.name: _field(one) for one in parameters if one.rule.on_server}
    if route.endpoint.paged:
        fields |= _PAGE
    name = route.endpoint.path.title().replace("/", "")
    return create_model(name, __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields)
