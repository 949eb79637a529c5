"""The arguments that only the command line has: where the model is, and where the result goes."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="An atlas or a guide.")]
AtlasFile = Annotated[Path, typer.Argument(metavar="ATLAS", help="An atlas, made by `embed`.")]
GuideFile = Annotated[Path, typer.Argument(metavar="GUIDE", help="A guide, made by `fit`.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print no progress and no summary.")]
Target = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
Folder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write in.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write to this file: .csv, .json, .parquet, .geojson or .gpkg.")
]
OutputFormat = Annotated[Format | None, typer.Option("--format", help="Default: a table on a terminal, else csv.")]
