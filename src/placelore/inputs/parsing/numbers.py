"""Numbers as people write them: decimal commas, grouped thousands, currency signs, degrees."""

import numpy as np
import pandas as pd
import pyarrow as pa

BLANKS = [
    "",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "nat",
    "null",
    "none",
    "nil",
    "<na>",
    "\\n",
    "-",
    "--",
    "–",
    "—",
    ".",
    "?",
]
SENTINELS = [
    -111111111.0 * digit for digit in (2, 3, 5, 6, 8, 9)
]  # The US Census API's codes for no value.

_POINT = r"[+-]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3})(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?"
_COMMA = r"[+-]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]*)?|,[0-9]+)(?:e[+-]?[0-9]+)?"
_EITHER = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_ANGLE = (
    r"^(?P<before>[nsew+-]?)\s*(?P<d>[0-9]+(?:\.[0-9]+)?)\s*°?\s*(?:(?P<m>[0-9]+(?:\.[0-9]+)?)\s*['′’]\s*)?"
    r"""(?:(?P<s>[0-9]+(?:\.[0-9]+)?)\s*(?:["”]|'')\s*)?(?P<after>[nsew]?)$"""
)


class Unreadable(Exception):
    """A cell that is not a number, or that could be two."""

    def __init__(self, row: int, problem: str) -> None:
        self.row, self.problem = row, problem


def parse(text: pd.Series, degrees: bool = False, local: bool = False) -> np.ndarray:
    """A column of text as floats. The whole column decides whether its decimal mark is a point or a comma.

    ``degrees`` says that the values are coordinates. ``local`` says that ``1.234`` may mean over a thousand.
    """
    if degrees or not local:
        try:
            return floats(text)
        except pa.ArrowInvalid:
            pass
    text = (
        text.str.replace("º", "°")
        .str.replace("″", '"')
        .str.normalize("NFKC")
        .str.lower()
        .str.replace("−", "-")
    )
    text = text.str.removeprefix("'")
    text = text.mask(text.isin(BLANKS), "")
    if degrees and text.str.contains(r"[°nsw]|^e|e$").any():
        return _angles(text.str.replace(",", "."))
    percent, dollars = text.str.endswith("%").to_numpy(), text.str.contains("[$£¥]").any()
    text = text.str.replace(r"^\((.*)\)$", r"-\1", regex=True).str.replace(
        r"^(.*[0-9])-$", r"-\1", regex=True
    )
    text = text.str.replace("[$€£¥₹]|%$", "", regex=True).str.strip()
    text = text.str.replace("[ '’]([0-9]{3})", r"\1", regex=True)
    point, comma = (
        text.str.fullmatch(_POINT) | (text == ""),
        text.str.fullmatch(_COMMA) | (text == ""),
    )
    _refuse(~point & ~comma, "is not a number. Correct it, or leave the cell blank.")
    unsure = text.str.fullmatch(_EITHER)
    has_comma = text.str.contains(",", regex=False)
    if degrees and not (text.str.contains(r"[.,].*[.,]")).any():
        return floats(text.str.replace(",", "."))
    if point.all() and comma.all() and not dollars:
        problem = "could have a decimal mark or a thousands mark. Save the column without thousands marks, or as Parquet."
        _refuse(unsure & (has_comma | local), problem)
    if not point.all() and not comma.all():
        odd = ~point if point.sum() >= comma.sum() else ~comma
        _refuse(
            odd, "has another decimal mark than the rest of its column. Use one mark throughout."
        )
    plain = (
        text.str.replace(",", "")
        if point.all()
        else text.str.replace(".", "").str.replace(",", ".")
    )
    values = floats(plain)
    if percent.any():
        _refuse(
            pd.Series(~percent & (np.abs(values) > 1)),
            "could be a percentage or not, as others in its column have a %. Give all a %, or none.",
        )
    return values / np.where(percent, 100, 1)


def floats(text: pd.Series) -> np.ndarray:
    """Plain numbers, NaN where blank."""
    return np.array(
        pa.array(text.mask(text == ""), pa.large_string(), from_pandas=True).cast(pa.float64()),
        dtype=np.float64,
    )


def _angles(text: pd.Series) -> np.ndarray:
    parts = text.str.extract(_ANGLE)
    _refuse(
        parts["d"].isna() & (text != ""),
        "is not a coordinate. Write degrees, such as 40.7128, or leave it blank.",
    )
    size = (
        floats(parts["d"])
        + np.nan_to_num(floats(parts["m"])) / 60
        + np.nan_to_num(floats(parts["s"])) / 3600
    )
    return np.where((parts["before"] + parts["after"]).str.contains("[sw-]", na=False), -size, size)


def _refuse(rows: pd.Series, problem: str) -> None:
    if rows.any():
        raise Unreadable(int(rows.to_numpy().argmax()), problem)
