"""Dates and times as people and programs write them."""

import numpy as np
import pandas as pd
import pyarrow as pa

from placelore.inputs.parsing.cells import Rows, as_text
from placelore.inputs.parsing.numbers import BLANKS
from placelore.inputs.parsing.roles import key

_UNIT = "datetime64[us]"
_SERIAL_ZERO = np.datetime64("1899-12-30", "us")  # Days 30,000 to 59,999 are from 1982 to 2064.
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = (
    r"(?P<H>\d{1,2})(?:[:.h](?P<M>\d\d)(?:[:.](?P<S>\d\d(?:[.,]\d+)?))?)?\s*(?P<half>[ap]\.?m\.?)?\s*"
    r"(?P<zone>z|utc|gmt)?\s*(?:(?P<sign>[+-])(?P<zH>\d\d?):?(?P<zM>\d\d)?)?(?:\s*\(.*\)|\s*\[.*\]|\s*utc)?"
)
_THEN_CLOCK = rf"(?:(?:t|,?\s+(?:at\s+)?){_CLOCK})?$"
_WEEKDAY = r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
_DAY, _NAMED = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?", rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_FORMS = (
    r"^(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)" + _THEN_CLOCK,
    r"^(?P<y>(?:19|20)\d\d)(?P<m>[01]\d)(?P<d>[0-3]\d)(?:[t ]?(?P<H>[0-2]\d)(?P<M>\d\d)(?P<S>\d\d)(?P<zone>z)?)?$",
    _WEEKDAY + r"(?P<a>\d\d?)(?P<mark>[-/.])\s?(?P<b>\d\d?)[-/.]\s?(?P<y>\d{4}|\d\d)" + _THEN_CLOCK,
    _WEEKDAY + rf"{_DAY}[ /-]{_NAMED},?[ /-](?P<y>\d{{4}}|\d\d)" + _THEN_CLOCK,
    _WEEKDAY + rf"{_NAMED}\s+{_DAY},?\s+(?P<y>\d{{4}})" + _THEN_CLOCK,
    _WEEKDAY + rf"{_NAMED}\s+{_DAY}\s+{_CLOCK}\s+(?P<y>\d{{4}})$",
)


def read_times(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Each row's time without a zone, and whether that is UTC. If it is not, it is local."""
    role = "time" if rows.has("time") else "date"
    if not rows.has(role):
        return np.full(len(rows), "NaT", _UNIT), np.zeros(len(rows), bool)
    cells = rows.cells(role)
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        time, utc = _naive(cells), np.full(len(rows), getattr(cells.type, "tz", None) is not None)
    else:
        time, utc = _from_text(rows, role, as_text(cells).str.strip())
    if "utc" in key(rows.table.sheet.header[rows.table.columns[role]]):
        utc[:] = True
    return time, utc & ~np.isnat(time)


def _naive(cells: pa.Array) -> np.ndarray:
    return np.array(cells.cast(pa.timestamp("us"), safe=False), dtype=_UNIT)


def _from_text(rows: Rows, role: str, text: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    for zone in ("UTC", None):  # ISO 8601 throughout, with zones or without.
        try:
            cells = pa.array(text.mask(text == ""), pa.large_string())
            cells[:100].cast(pa.timestamp("us", zone))
            return _naive(cells.cast(pa.timestamp("us", zone))), np.full(len(rows), zone is not None)
        except pa.ArrowInvalid:
            pass
    if text.str.fullmatch(r"[0-9]{9,13}").all():
        return _from_epoch(_floats(text)), np.ones(len(rows), bool)
    text = (text if text.str.isascii().all() else text.str.normalize("NFKC")).str.lower()
    text = text.mask(text.isin([*BLANKS, "0", "0000-00-00", "0000-00-00 00:00:00"]), "")
    if role == "time" and rows.has("date"):
        day = as_text(rows.cells("date")).str.strip().str.lower().str.replace("[t ]00:00:00$", "", regex=True)
        clock = text.str.fullmatch(_CLOCK) & text.str.contains("[:m]")
        text = text.mask(clock, (day + " " + text).mask(day == "", ""))
    time, utc = np.full(len(rows), "NaT", _UNIT), np.zeros(len(rows), bool)
    written, text = text != "", text.where(text.str.isascii(), "")
    epoch = text.str.fullmatch(r"\d{9,19}(?:\.\d+)?|\d\.\d+e\+\d\d") & ~text.str.fullmatch(r"(?:19|20)\d{12}")
    time[epoch], utc[epoch] = _from_epoch(_floats(text[epoch])), True
    if (serial := text.str.fullmatch(r"[345]\d{4}(?:[.,]\d+)?")).equals(written) and _are_serials(rows, role, text):
        time[serial] = _SERIAL_ZERO + np.round(_floats(text[serial]) * 86400).astype("timedelta64[s]")
        rows.table.report.note("times read as a spreadsheet's days since 1900")
    for form in _FORMS:
        if not (np.isnat(time) & written).any():
            break
        if (matching := text.str.match(form) & np.isnat(time)).any():
            time[matching], utc[matching] = _from_parts(rows, role, _parts(text[matching], form))
    ignore = f"--map {rows.table.schema.name}.{role}="
    problem = f"is not a date and time. Write it as 2024-01-31 18:30, with any zone as +02:00, or ignore it: {ignore}"
    rows.refuse(np.isnat(time) & written, role, problem)
    return time, utc


def _floats(text: pd.Series) -> np.ndarray:
    return np.array(pa.array(text.str.replace(",", "."), pa.large_string()).cast(pa.float64()))


def _are_serials(rows: Rows, role: str, text: pd.Series) -> bool:
    """Whole numbers under "time" could as well be seconds since midnight."""
    return bool(text.str.contains("[.,]" if role == "time" else ".").any()) and not (
        role == "time" and rows.has("date")
    )


def _from_epoch(values: np.ndarray) -> np.ndarray:
    """Seconds since 1970, or milli-, micro- or nanoseconds: whichever gives a year from 1973 to 5138."""
    scale = np.select([values < 1e11, values < 1e14, values < 1e17], [1e6, 1e3, 1.0], 1e-3)
    return np.where(
        values < 1e19,
        np.round(np.minimum(values, 1e19) * scale).astype(np.int64).view(_UNIT),
        np.datetime64("NaT", "us"),
    )


def _parts(text: pd.Series, form: str) -> pd.DataFrame:
    import pyarrow.compute as pc

    found = pa.chunked_array(pc.extract_regex(pa.array(text, pa.large_string()), form)).combine_chunks()
    parts = pa.Table.from_struct_array(found).to_pandas().set_axis(text.index)
    return parts.mask(parts == "")


def _from_parts(rows: Rows, role: str, parts: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    def number(name: str) -> np.ndarray:
        return _floats(parts[name].fillna("0")) if name in parts else np.zeros(len(parts))

    def word(name: str) -> pd.Series:
        return parts[name].fillna("") if name in parts else pd.Series("", index=parts.index, dtype="str")

    year, month, day = number("y"), number("m"), number("d")
    if "month" in parts:
        month = pd.Index(_MONTHS).get_indexer(parts["month"]) + 1
    if "a" in parts:
        a, b = number("a"), number("b")
        day, month = (a, b) if _order(rows, role, parts, a, b) == "dmy" else (b, a)
    year = np.where(year < 100, year + np.where(year < 70, 2000, 1900), year)
    hour, minute, second, half = number("H"), number("M"), number("S"), word("half")
    hour = np.where(half == "", hour, np.where(hour > 12, 99, hour % 12 + 12 * half.str.startswith("p")))
    offset = (number("zH") * 60 + number("zM")) * np.where(word("sign") == "-", -1, 1)
    first = ((year - 1970) * 12 + month - 1).astype(np.int64).view("datetime64[M]")
    date = first.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    real = (month >= 1) & (month <= 12) & (date.astype("datetime64[M]") == first) & (np.abs(offset) <= 14 * 60)
    real &= (hour * 60 + minute <= 24 * 60) & (minute < 60) & (second < 61)
    time = date + np.round(((hour * 60 + minute - offset) * 60 + second) * 1e6).astype("timedelta64[us]")
    return np.where(real, time, np.datetime64("NaT", "us")), ((word("zone") != "") | (word("sign") != "")).to_numpy()


def _order(rows: Rows, role: str, parts: pd.DataFrame, a: np.ndarray, b: np.ndarray) -> str:
    """Whether the day or the month comes first: as the user said, or as a number above 12 shows."""
    table = rows.table
    if table.date_order is None and (telling := np.flatnonzero((a > 12) | (b > 12))).size:
        table.date_order = "dmy" if a[telling[0]] > 12 else "mdy"
        table.report.note(f"dates read as {table.date_order}")
    if table.date_order is None:
        for row in parts.index[a != b][:1]:
            rows.fail(row, role, "could have the day or the month first. Say which with --date-order dmy or mdy.")
        return "dmy"
    for row in parts.index[(b if table.date_order == "dmy" else a) > 12][:1]:
        rows.fail(row, role, f"is not a date in the order {table.date_order}. Correct it, or check --date-order.")
    return table.date_order
