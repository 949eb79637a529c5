"""The parameters that only the command line has: where the model is, and where the result goes."""

from enum import StrEnum
from pathlib import Path

from placelore.interface import REQUIRED, Parameter, Rule


class Format(StrEnum):
    """The ways to print a table."""

    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def _model(text: str, metavar: str) -> Parameter:
    return Parameter("model", text, Rule(argument=True, metavar=metavar), Path, REQUIRED)


def _output(text: str, metavar: str, default: object = REQUIRED) -> Parameter:
    return Parameter("output", text, Rule(flags=("--output", "-o"), metavar=metavar), Path, default)


MODEL = _model("An atlas or a guide.", "MODEL")
ATLAS = _model("An atlas, made by `embed`.", "ATLAS")
GUIDE = _model("A guide, made by `fit`.", "GUIDE")

OUTPUT_FILE = _output("The file to write.", "FILE")
OUTPUT_FOLDER = _output("The folder to write in.", "DIR")
OPTIONAL_OUTPUT = _output(
    "Write to this file: .csv, .json, .parquet, .geojson or .gpkg.", "FILE", default=None
)
FORMAT = Parameter(
    "form",
    "How to print the answer. Default: a table on a terminal, and otherwise csv.",
    Rule(choices=tuple(map(str, Format)), flags=("--format",)),
)
