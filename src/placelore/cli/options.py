"""The arguments that only the command line has: where the model is, and where the result goes."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from placelore.query import Param


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


_OUTPUT = ("--output", "-o")

ModelFile = Annotated[Path, Param("An atlas or a guide.", argument=True, metavar="MODEL")]
AtlasFile = Annotated[Path, Param("An atlas, made by `embed`.", argument=True, metavar="ATLAS")]
GuideFile = Annotated[Path, Param("A guide, made by `fit`.", argument=True, metavar="GUIDE")]
Target = Annotated[Path, Param("The file to write.", flags=_OUTPUT, metavar="FILE")]
Folder = Annotated[Path, Param("The folder to write in.", flags=_OUTPUT, metavar="DIR")]
Output = Annotated[
    Path | None,
    Param(
        "Write to this file: .csv, .json, .parquet, .geojson or .gpkg.",
        flags=_OUTPUT,
        metavar="FILE",
    ),
]
OutputFormat = Annotated[
    Format | None,
    Param(
        "Default: a table on a terminal, else csv.",
        choices=tuple(map(str, Format)),
        flags=("--format",),
    ),
]
