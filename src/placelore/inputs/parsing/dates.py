"""Dates and times as people and programs write them."""

import re
import statistics
import zoneinfo
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import cache, lru_cache

import dateutil.parser
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from placelore.errors import InputError
from placelore.inputs.parsing.cells import Rows, as_text
from placelore.inputs.parsing.numbers import BLANKS, floats
from placelore.inputs.parsing.roles import key
from placelore.inputs.parsing.times import FIRST_YEAR, LAST_YEAR

_UNIT = "datetime64[us]"
_NO_TIME = np.array("NaT", _UNIT)
_SECONDS_A_DAY = 86_400
_ENOUGH_TO_TELL = 3  # So many times at midnight are dates without a time of day.
_SAME_DAY = np.timedelta64(38, "h")  # A day, and the largest offset of a time zone.
_LAST_EPOCH = np.datetime64("2100-01-01", "us")  # No count of seconds since 1970 is read as later.
_SPREADSHEET_ZERO = np.datetime64("1899-12-30", "us")
_FIRST_SHORT_YEAR = "70"  # Years of two digits run from 1970 to 2069.
_TRIAL_ROWS = 100  # A form is tried on so many rows before it is tried on all.
_MAX_LETTERS = 80  # The date must lie within so many letters of the start of a cell.
_UNKNOWN = [*BLANKS, "0", "0000-00-00", "0000-00-00 00:00:00"]

# A date with its hour and perhaps its minute, in digits alone: 2024013118 or 202401311830.
_DIGITS = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:[01]\d|2[0-3])(?:[0-5]\d)?"
_DIGITS_WITH_SECONDS = r"(?:19|20)\d{12}"
# Seconds, or finer units, since 1970: 1706725800, or 1.7067258E+09 as a spreadsheet shows it.
_EPOCH = r"(?:\d{9,19}(?:\.\d+)?|\d\.\d+E\+\d\d)"
_SPREADSHEET_DAY = r"[345]\d{4}(?:[.,]\d+)?"  # Days 30,000 to 59,999 are from 1982 to 2064.
# 31/01/24 or 1.31.2024, perhaps after the day of the week.
_NUMERIC_DAY = (
    r"^(?:[A-Z]+\.?,? )?(?P<first>\d\d?)[-/.] ?(?P<second>\d\d?)[-/.] ?(?P<year>\d{4}|\d\d)\b"
)
# The start of a cell that has a time of day and no date: 18:30, 18.30, 18H30 or 6 PM.
_CLOCK_ALONE = r"\d\d?(?::\d|[.H]\d\d$| ?[AP]\.?M)"
# The time of day after a date. The rest is whatever follows it, such as PM or a zone.
_CLOCK = (
    r"[ T](?P<hour>\d\d?)[:.H](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?"
    r"(?P<rest>(?:[^\d.].*)?)$"
)


def read_times(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Each row's time without a zone, and whether that is UTC. If it is not, it is local."""
    role = "time" if rows.has("time") else "date"
    if not rows.has(role):
        return _no_times(len(rows))
    time, utc = _times_under(rows, role)
    too_early = time < np.datetime64(str(FIRST_YEAR))
    too_late = time >= np.datetime64(str(LAST_YEAR + 1))
    problem = f"is not in the years {FIRST_YEAR} to {LAST_YEAR}. Correct it, or delete the row."
    rows.refuse(too_early | too_late, role, problem)
    if role == "time" and rows.has("date") and not rows.is_mapped("time"):
        _check_same_days(rows, time)
    return time, utc


def read_times_of_day(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Read times as ``read_times`` does, but none from dates alone, which would seem midnight."""
    time, utc = read_times(rows)
    known = time[~np.isnat(time)]
    after_midnight = known != known.astype("datetime64[D]")
    if not len(known) or after_midnight.any():
        return time, utc
    if rows.has("time"):
        # A table of one hour's counts may well have midnight in UTC in every row. So in UTC only
        # different midnights are evidence that these are dates.
        midnights = len(np.unique(known)) if utc.any() else len(known)
        if midnights < _ENOUGH_TO_TELL:
            return time, utc
    table = rows.table.schema.name
    rows.table.report.note(f"dates have no time of day, so these {table} belong to no period")
    return _no_times(len(rows))


def _no_times(count: int) -> tuple[np.ndarray, np.ndarray]:
    return np.full(count, _NO_TIME), np.zeros(count, bool)


def _check_same_days(rows: Rows, time: np.ndarray) -> None:
    """Stop if ``created_at`` or the like is on other days than ``date``.

    Such a column may tell when the row was entered, and not when the thing happened.
    """
    if not key(rows.header("time")).startswith(("created", "timestamp")):
        return
    try:
        date, _ = _times_under(rows, "date")
    except InputError:
        return  # A column that holds no dates is no second reading.
    flag = f"--map {rows.table.schema.name}.time="
    rows.refuse(
        np.abs(time - date) > _SAME_DAY,
        "time",
        f"is not on the day in column {rows.header('date')!r}, so either could be the time. "
        f"Choose with {flag}{rows.header('time')} or {flag}{rows.header('date')}.",
    )


def _times_under(rows: Rows, role: str) -> tuple[np.ndarray, np.ndarray]:
    """The times in a role's column, and whether each is UTC."""
    cells = rows.cells(role)
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        time = _without_zone(cells)
        utc = np.full(len(rows), getattr(cells.type, "tz", None) is not None)
    else:
        time, utc = _from_text(rows, role, as_text(cells).str.strip())
    named_utc = bool(re.search("utc|gmt", key(rows.header(role))))
    return time, (utc | named_utc) & ~np.isnat(time)


def _without_zone(cells: pa.Array) -> np.ndarray:
    """Arrow's dates or timestamps. Those with a zone come in UTC."""
    return np.array(cells.cast(pa.timestamp("us"), safe=False), dtype=_UNIT)


def _from_text(rows: Rows, role: str, text: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Times from text. The two forms that large files have are tried first, as they are quick."""
    for zone in ("UTC", None):
        with suppress(pa.ArrowInvalid):
            return _from_iso(text, zone), np.full(len(rows), zone is not None)

    # Digits such as 2024013118 are read as a date and an hour. As seconds or milliseconds since
    # 1970 they would be in the 2030s or in 1976, and fewer than one in a hundred of those times
    # has the digits of a date.
    digits = text.str.fullmatch(_DIGITS)
    if digits.any() and (digits | text.str.lower().isin(BLANKS)).all():
        text = text.mask(digits, text.str.pad(len("YYYYMMDDhhmmss"), "right", "0"))
    elif text.str.fullmatch(r"[0-9]{9,13}").all():
        time = _from_epoch(floats(text))
        if not np.isnat(time).any():
            return time, np.ones(len(rows), bool)
    return _from_any_form(rows, role, text)


def _from_iso(text: pd.Series, zone: str | None) -> np.ndarray:
    """Times that are all in ISO 8601, and all have a zone if ``zone`` is given, or else none."""
    cells = pa.array(text.mask(text == ""), pa.large_string())
    cells[:_TRIAL_ROWS].cast(pa.timestamp("us", zone))  # To fail on every row is slow.
    return _without_zone(cells.cast(pa.timestamp("us", zone)))


def _from_any_form(rows: Rows, role: str, text: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Times from cells that may each have a form of their own."""
    # NFKC turns wide digits and unusual spaces into plain ones.
    text = as_text(pc.utf8_upper(pc.utf8_normalize(pa.array(text), "NFKC")))
    text = text.mask(text.str.lower().isin(_UNKNOWN), "")
    two_columns = role == "time" and rows.has("date")
    if two_columns:
        text = _with_dates(rows, text)
    filled = text != ""
    time, utc = _no_times(len(rows))

    epoch = text.str.fullmatch(_EPOCH) & ~text.str.fullmatch(_DIGITS_WITH_SECONDS)
    time[epoch] = _from_epoch(floats(text[epoch]))
    utc[epoch] = True

    if not two_columns and _are_spreadsheet_days(text, role):
        seconds = np.round(floats(text[filled].str.replace(",", ".")) * _SECONDS_A_DAY)
        time[filled] = _SPREADSHEET_ZERO + seconds.astype("timedelta64[s]")
        rows.table.report.note("times read as a spreadsheet's days since 1900")

    written = filled & np.isnat(time) & ~epoch
    if written.any():
        unambiguous = _year_first(rows, role, text[written])
        time[written], utc[written] = _from_words(rows, unambiguous)
    rows.refuse(
        np.isnat(time) & filled,
        role,
        "is not a date and time. Write it as 2024-01-31 18:30, with any zone as +02:00, "
        + rows.or_ignore(role),
    )
    return time, utc


def _with_dates(rows: Rows, text: pd.Series) -> pd.Series:
    """Each time of day after its row's date. One whose date is blank is blank."""
    day = as_text(rows.cells("date")).str.strip().str.upper()
    day = day.str.replace("[T ]00:00:00$", "", regex=True)
    joined = (day + " " + text).mask(day == "", "")
    return text.mask(text.str.match(_CLOCK_ALONE), joined)


def _are_spreadsheet_days(text: pd.Series, role: str) -> bool:
    """Whether every filled cell is a number of days since 1900."""
    filled = text[text != ""]
    if filled.empty or not filled.str.fullmatch(_SPREADSHEET_DAY).all():
        return False
    # Whole numbers under "time" could as well be seconds since midnight.
    return role != "time" or bool(filled.str.contains("[.,]").any())


def _from_epoch(values: np.ndarray) -> np.ndarray:
    """Times from seconds since 1970, or from milli-, micro- or nanoseconds.

    Only one unit gives a year from 1973 to 2099. Where none does, there is no time.
    """
    to_microseconds = np.select(
        [values < 1e11, values < 1e14, values < 1e17], [1e6, 1e3, 1.0], default=1e-3
    )
    microseconds = np.round(values * to_microseconds)
    plausible = microseconds < _LAST_EPOCH.astype(np.int64)
    time = np.where(plausible, microseconds, 0).astype(np.int64).view(_UNIT)
    return np.where(plausible, time, _NO_TIME)


def _groups(text: pd.Series, pattern: str) -> list[pd.Series]:
    """What each group of a pattern matches in each cell, which is empty where it does not."""
    found = pc.extract_regex(pa.array(text, pa.large_string()), pattern)
    groups = pa.chunked_array(found).combine_chunks().flatten()
    return [as_text(group).set_axis(text.index) for group in groups]


def _number(text: pd.Series) -> np.ndarray:
    """A part of a date or time as a number, 0 where it is empty."""
    return floats(text.mask(text == "", "0").str.replace(",", "."))


def _year_first(rows: Rows, role: str, text: pd.Series) -> pd.Series:
    """Cells in which dates such as 01/02/24 are rewritten as year, month and day."""
    first, second, year = _groups(text, _NUMERIC_DAY)
    if rows.table.date_order is None:
        _find_order(rows, role, first, second, year)
    order = rows.table.date_order
    month = first if order == "mdy" else second
    day = second if order == "mdy" else first
    wrong = text.index[_number(month) > 12]
    if len(wrong):
        problem = f"is not a date in the order {order}. Correct it, or check --date-order."
        rows.fail(wrong[0], role, problem)

    with_century = ("19" + year).mask(year < _FIRST_SHORT_YEAR, "20" + year)
    year = year.mask(year.str.len() == 2, with_century)
    rest = text.str.replace(_NUMERIC_DAY, "", regex=True)
    return text.mask(year != "", year + "-" + month + "-" + day + rest)


def _find_order(
    rows: Rows, role: str, first: pd.Series, second: pd.Series, last: pd.Series
) -> None:
    """Set the order of dates for the rest of the file, as a number above 12 shows it.

    If none does, and the order matters, that is an error.
    """
    if _may_start_with_year(first, second, last):
        rows.fail(
            last.index[last != ""][0],
            role,
            "could have the day or the year first. Write years with four digits, or if the day is "
            "first, give --date-order dmy.",
        )
    first_number = _number(first)
    second_number = _number(second)
    telling = np.flatnonzero((first_number > 12) | (second_number > 12))
    if len(telling):
        rows.table.date_order = "dmy" if first_number[telling[0]] > 12 else "mdy"
        rows.table.report.note(f"dates read as {rows.table.date_order}")
        return
    doubtful = first.index[first_number != second_number]
    if len(doubtful):
        problem = "could have the day or the month first. Say which with --date-order dmy or mdy."
        rows.fail(doubtful[0], role, problem)


def _may_start_with_year(first: pd.Series, second: pd.Series, last: pd.Series) -> bool:
    """Whether dates such as 24/01/31 all fit year, month, day, and vary as if they were that."""
    dated = last != ""
    if not dated.any() or (last.str.len() > 2).any():
        return False
    fits = (_number(second) <= 12).all() and (_number(last) <= 31).all()
    # A file has more different days than years, so the part that varies more is likely the day.
    return bool(fits) and last[dated].nunique() > first[dated].nunique() + 1


def _from_words(rows: Rows, text: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Times as dateutil reads them, and whether each is UTC.

    It is slow, so the time of day is taken out, and it reads each distinct day and zone once.
    """
    # dateutil would take GMT+2 for two hours behind UTC, and knows no "(Eastern Time)" or "P.M.".
    text = text.str.replace(r"(?:GMT|UTC)([+-])| *[(\[].*[)\]]$", r"\1", regex=True)
    text = text.str.replace(r"([AP])\.M\.?", r"\1M", regex=True)

    hours, minutes, seconds, rest = _groups(text, _CLOCK)
    hour = _number(hours)
    minute = _number(minutes)
    second = _number(seconds)
    twelve_hour = rest.str.match(r" ?[AP]M\b")
    last_minute = np.where(twelve_hour, 12 * 60 + 59, 24 * 60)
    # A second may be 60, as a leap second is.
    valid = (hour * 60 + minute <= last_minute) & (minute < 60) & (second < 61)

    # The time of day is replaced by 00:00, and added back to what dateutil reads. A PM stays in the
    # text, and dateutil reads 00:00 PM as noon, which supplies the twelve hours.
    hour = np.where(twelve_hour, hour % 12, hour)
    total_seconds = (hour * 60 + minute) * 60 + second
    clock = np.round(total_seconds * 1e6).astype("timedelta64[us]")
    without_clock = text.str.replace(_CLOCK, r" 00:00\4", regex=True)  # Group 4 is the rest.
    codes, days = without_clock.factorize()
    city_zone = rows.table.options.local_zone()
    starts, utc = zip(*(_parse(day, city_zone) for day in days.tolist()), strict=True)
    time = np.array(starts, _UNIT)[codes] + clock
    return np.where(valid, time, _NO_TIME), np.array(utc)[codes]


@lru_cache(2**16)
def _parse(text: str, city_zone: str | None) -> tuple[datetime | None, bool]:
    """A time, and whether it is UTC.

    The time is None unless the text gives a year, a month and a day, and any zone is a known one.
    """
    try:
        # dateutil fills in what is missing from a default, so two defaults show if anything is.
        start = text[:_MAX_LETTERS]
        local = dateutil.parser.parse(start, default=datetime(1, 1, 1), ignoretz=True)
        if local != dateutil.parser.parse(start, default=datetime(3, 3, 3), ignoretz=True):
            return None, False

        def zone(name: str | None, seconds: int | None) -> timezone | None:
            if seconds is not None:
                return timezone(timedelta(seconds=seconds))
            offset = _offset(name, local.year, city_zone) if name else None
            return None if offset is None else timezone(offset)

        time = dateutil.parser.parse(text, tzinfos=zone)
        if time.tzinfo is None:
            return (time if time == local else None), False
        return time.astimezone(UTC).replace(tzinfo=None), True
    except (ValueError, ArithmeticError):
        return None, False


@cache
def _offset(name: str, year: int, city_zone: str | None) -> timedelta | None:
    """The offset from UTC that a name such as EDT stands for. An unknown name is a ValueError.

    One that several countries use, such as CST, is read as it is in or near the city. If the city
    is unknown, the result is None, and the time counts as local.
    """
    offsets = {}
    for zone in sorted(zoneinfo.available_timezones()):
        for month in (1, 7):  # Winter and summer.
            time = datetime(year, month, 1, tzinfo=zoneinfo.ZoneInfo(zone))
            if time.tzname() == name:
                offsets[zone] = time.utcoffset()
    if len(set(offsets.values())) > 1:
        if not city_zone:
            return None
        if city_zone in offsets:
            return offsets[city_zone]
        continent = city_zone.split("/")[0]
        offsets = {zone: offsets[zone] for zone in offsets if zone.split("/")[0] == continent}
    return statistics.mode(offsets.values())
