"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from placelore.errors import InputError


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


AtlasFile = Annotated[Path, typer.Argument(metavar="ATLAS", help="An atlas, made by `embed`.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same model, on any number of threads.", min=0)]
Threads = Annotated[int | None, typer.Option(help="Threads to use. Default: every core.", min=1)]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print no progress and no summary.")]
Count = Annotated[int, typer.Option("-k", help="How many results.", min=1)]
Target = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file (.csv, .json, .parquet).")]
OutputFormat = Annotated[Format | None, typer.Option("--format", help="Default: a table on a terminal, else csv.")]
Columns = Annotated[
    list[str] | None, typer.Option("--map", metavar="TABLE.ROLE=COLUMN", help="Name a column's role. Repeatable.")
]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Set a hyper-parameter. Repeatable.")
]
Timezone = Annotated[str | None, typer.Option(help="Such as Europe/Helsinki. Default: that of the coordinates.")]
DateOrder = Annotated[str | None, typer.Option(metavar="dmy|mdy", help="How to read a date such as 01/02/2024.")]
Crs = Annotated[str | None, typer.Option(help="The CRS of inputs that declare none, such as EPSG:2263.")]
Period = Annotated[
    str | None, typer.Option(help="Only the texts of a period: day, night, weekend, 22-4, or a named one.")
]
Layer = Annotated[str | None, typer.Option(help="Only the regions of this layer.")]
Kind = Annotated[str, typer.Option(metavar="region|place|word")]
Categories = Annotated[Path | None, typer.Option(help="Your own categories: a table of category,words.")]
RadiusM = Annotated[float, typer.Option(help="How far the surroundings reach, in metres.")]
RegionId = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="The column of region ids. Repeatable.")]
DaskAddress = Annotated[str | None, typer.Option("--dask", metavar="local|ADDRESS", help="Spread the work with Dask.")]


def _files(flag: str, text: str) -> Any:
    return typer.Option(flag, metavar="FILE", help=f"{text} A file, folder or quoted glob. Repeatable.")


Regions = Annotated[list[str] | None, _files("--regions", "Polygons; each file is a layer.")]
Places = Annotated[list[str] | None, _files("--places", "Places, or an .osm.pbf extract.")]
Texts = Annotated[list[str] | None, _files("--texts", "Texts, with coordinates or place ids.")]
Edges = Annotated[list[str] | None, _files("--edges", "Weighted edges, such as trips between regions.")]
Visits = Annotated[list[str] | None, _files("--visits", "People and the places that they visit.")]
FILE_FLAGS = ("--regions", "--places", "--texts", "--edges", "--visits")


def reading(columns: list[str] | None, region_id: list[str] | None = None, **options: str | None) -> dict[str, Any]:
    """The flags that say how to read files, as keywords of the library."""
    return {"columns": pairs("--map", columns), "region_id": region_id or (), **options}


def pairs(flag: str, values: list[str] | None) -> dict[str, str]:
    """``["a=b"]`` as ``{"a": "b"}``."""
    for value in values or []:
        if "=" not in value:
            raise InputError(f"{flag} takes NAME=VALUE, not {value!r}.")
    return {name.strip(): value for name, value in (item.split("=", 1) for item in values or [])}


def coordinate(flag: str, value: str | None) -> tuple[float, float] | None:
    """``"40.7,-74"`` as ``(40.7, -74.0)``."""
    if value is None:
        return None
    try:
        lat, lon = map(float, value.split(","))
    except ValueError:
        raise InputError(f"{flag} takes LAT,LON, such as 40.73,-73.99, not {value!r}.") from None
    return lat, lon
