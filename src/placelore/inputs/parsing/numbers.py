"""Numbers as people write them: decimal commas, grouped thousands, currency signs, degrees."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

# What stands for a missing number, in lower case.
BLANKS = [
    *("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "nil", "<na>", "\\n"),
    *("-", "--", "–", "—", ".", "?"),
]
# What statistical offices write for a value that they withhold or lack, in lower case: signs, a
# letter or two, an abbreviation, anything in brackets, a bound such as <5, or a word.
MARK = (
    r"[-–—−－_.:*/#!?~·•†‡+=%…‥]{1,5}|\([-. ]?\)"
    r"|\.*[a-zхｘ×]{1,2}|(?:[a-z]{1,2}[./] ?){1,3}[a-z]?|[(\[][a-z. ]{1,12}[)\]]"
    r"|: ?[a-z]{1,3}|[<≤]=? ?[0-9]{1,3}|#[a-z/0]+[!?]?|nan|null|none|nil|n/a|<na>|\\n|suppressed"
    r"|withheld|unknown|missing|not (?:available|applicable)|no data|unbekannt|onbekend|sin datos?"
    r"|(?:confiden|secret|segreto|sigilo|geheim|vertraulich)[^0-9]*|нет данных|秘匿|不詳"
)
# A flag after a value says that it is provisional, estimated or the like: 13.3 e, 410E or 12*.
# So may a footnote, as in 12¹, 12 (p) or 12 [note 1].
_FLAG = (
    r"(?: [bcdefnprsuz]{1,3}|[Erp]| ?[*†‡]+| ?\[[\w ]{1,8}\]| ?\([a-z]\)| \(?[1-9]\)"
    r"| ?[¹²³⁰⁴-⁹]+[⁾)]?)$"
)
# The US Census API's codes for no value.
SENTINELS = [-111111111.0 * digit for digit in (2, 3, 5, 6, 8, 9)]

_EXPONENT = r"(?:e[+-]?[0-9]+)?"
# 1234.5, 1,234.5, or as in India 1,23,456.5.
_WITH_POINT = (
    r"[+-]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3})(?:\.[0-9]*)?|\.[0-9]+)"
    + _EXPONENT
)
# 1234,5 or 1.234,5.
_WITH_COMMA = r"[+-]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]*)?|,[0-9]+)" + _EXPONENT
# 1.234 or 1,234, which are a little over one, or over a thousand.
_EITHER = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
# 40°42'46"n, or w 74.006.
_ANGLE = (
    r"^(?P<before>[nsew+-]?)\s*(?P<degrees>[0-9]+(?:\.[0-9]+)?)\s*°?\s*"
    r"(?:(?P<minutes>[0-9]+(?:\.[0-9]+)?)\s*['′’]\s*)?"
    r"""(?:(?P<seconds>[0-9]+(?:\.[0-9]+)?)\s*(?:["”]|'')\s*)?(?P<after>[nsew]?)$"""
)


class Unreadable(Exception):
    """A cell that is not a number, or that could be two. ``row`` is its index in the column."""

    def __init__(self, row: int, problem: str) -> None:
        self.row = row
        self.problem = problem


def parse(text: pd.Series, degrees: bool = False, local: bool = False) -> np.ndarray:
    """A column of text as floats, NaN where blank.

    The whole column decides whether its decimal mark is a point or a comma. ``degrees`` says that
    the values are coordinates. ``local`` says that ``1.234`` may mean over a thousand.
    """
    if degrees or not local:
        with suppress(pa.ArrowInvalid):
            return floats(text)

    text = _tidied(text)
    if degrees and text.str.contains(r"[°nsw]|^e|e$").any():
        return _angles(text.str.replace(",", "."))
    percent = text.str.endswith("%").to_numpy()
    point_currency = text.str.contains("[$£¥]").any()  # These are written with a decimal point.
    text = _without_signs(text)

    with_point = text.str.fullmatch(_WITH_POINT) | (text == "")
    with_comma = text.str.fullmatch(_WITH_COMMA) | (text == "")
    _refuse(~with_point & ~with_comma, "is not a number. Correct it, or leave the cell blank.")

    # Degrees never reach a thousand, so a single mark is a decimal one.
    if degrees and not text.str.contains(r"[.,].*[.,]").any():
        return floats(text.str.replace(",", "."))
    if with_point.all() and with_comma.all() and not point_currency:
        _refuse(
            text.str.fullmatch(_EITHER) & (text.str.contains(",", regex=False) | local),
            "could have a decimal mark or a thousands mark. "
            "Save the column without thousands marks, or as Parquet.",
        )
    if not with_point.all() and not with_comma.all():
        usual = with_point if with_point.sum() >= with_comma.sum() else with_comma
        _refuse(
            ~usual, "has another decimal mark than the rest of its column. Use one mark throughout."
        )

    if with_point.all():
        values = floats(text.str.replace(",", ""))
    else:
        values = floats(text.str.replace(".", "").str.replace(",", "."))
    if percent.any():
        _refuse(
            pd.Series(~percent & (np.abs(values) > 1)),
            "could be a percentage or not, as others in its column have a %. "
            "Give all a %, or none.",
        )
    return np.where(percent, values / 100, values)


def without_marks(text: pd.Series) -> pd.Series:
    """Published figures without their flags, and blank where a mark stands for the value."""
    special = ~text.str.fullmatch("(?:-?[0-9][0-9.,]*)?")
    if not special.any():
        return text
    text = text.mask(special & text.str.lower().str.fullmatch(f"(?:{MARK})"), "")
    flagged = text.str.contains(f"[0-9]{_FLAG}")
    return text.mask(flagged, text[flagged].str.replace(_FLAG, "", regex=True))


def decimal_marks(text: pd.Series) -> str:
    """The decimal marks with which all of a column are numbers: ".", ",", both or neither."""
    text = _without_signs(_tidied(text[text != ""]))
    forms = {".": _WITH_POINT, ",": _WITH_COMMA}
    return "".join(mark for mark, form in forms.items() if text.str.fullmatch(form).all())


def floats(text: pd.Series) -> np.ndarray:
    """Plain numbers as floats, NaN where blank. Anything else raises ``pyarrow.ArrowInvalid``."""
    cells = pa.array(text.mask(text == ""), pa.large_string(), from_pandas=True)
    return np.array(cells.cast(pa.float64()), dtype=np.float64)


def _tidied(text: pd.Series) -> pd.Series:
    """Cells in lower case, with one form of each digit and sign, and empty where missing."""
    # NFKC would turn these into a letter, a pair of minutes, and further digits.
    text = text.str.replace("º", "°").str.replace("″", '"')
    text = text.str.replace("[¹²³⁰⁴-⁹]", "^", regex=True)
    text = text.str.normalize("NFKC").str.lower().str.replace("−", "-")
    text = text.str.removeprefix("'")
    return text.mask(text.isin(BLANKS), "")


def _without_signs(text: pd.Series) -> pd.Series:
    """Cells with any minus in front, and no currency, percent sign or space between thousands."""
    text = text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    text = text.str.replace(r"^[-–△▲] ?([0-9])", r"-\1", regex=True)  # Japan's minus is a triangle.
    text = text.str.replace(r"^(.*[0-9])-$", r"-\1", regex=True)
    text = text.str.replace("[$€£¥₹]|%$", "", regex=True).str.strip()
    return text.str.replace("[ '’]([0-9]{3})", r"\1", regex=True)


def _angles(text: pd.Series) -> np.ndarray:
    """Degrees, minutes and seconds as degrees, which are negative to the south and west."""
    parts = text.str.extract(_ANGLE)
    _refuse(
        parts["degrees"].isna() & (text != ""),
        "is not a coordinate. Write degrees, such as 40.7128, or leave it blank.",
    )
    minutes = np.nan_to_num(floats(parts["minutes"]))
    seconds = np.nan_to_num(floats(parts["seconds"]))
    size = floats(parts["degrees"]) + minutes / 60 + seconds / 3600
    negative = (parts["before"] + parts["after"]).str.contains("[sw-]", na=False)
    return np.where(negative, -size, size)


def _refuse(rows: pd.Series, problem: str) -> None:
    """Stop at the first of the marked rows, if there is any."""
    if rows.any():
        raise Unreadable(int(rows.to_numpy().argmax()), problem)
