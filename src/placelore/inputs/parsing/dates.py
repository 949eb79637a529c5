"""Dates and times as people and programs write them."""

import re
import statistics
import zoneinfo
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

_UNIT = "datetime64[us]"
_ENOUGH_TO_TELL = 3
_SAME_DAY = np.timedelta64(38, "h")  # A day, and the largest offset of a time zone.
_LAST_EPOCH = np.datetime64("2100-01-01", "us")
# A date with its hour and perhaps its minute, in digits alone: 2024013118 or 202401311830.
_DIGITS = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])([0-5]\d)?$"
_SERIAL_ZERO = np.datetime64("1899-12-30", "us")  # Days 30,000 to 59,999 are from 1982 to 2064.
_NUMERIC_DAY = r"^(?:[A-Z]+\.?,? )?(?P<a>\d\d?)[-/.] ?(?P<b>\d\d?)[-/.] ?(?P<year>\d{4}|\d\d)\b"
_CLOCK = r"[ T](?P<hour>\d\d?)[:.H](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?(?P<rest>(?:[^\d.].*)?)$"


def read_times(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Each row's time without a zone, and whether that is UTC. If it is not, it is local."""
    role = "time" if rows.has("time") else "date"
    if not rows.has(role):
        return np.full(len(rows), "NaT", _UNIT), np.zeros(len(rows), bool)
    time, utc = _times_under(rows, role)
    if role == "time" and rows.has("date") and not rows.is_mapped("time"):
        _check_same_days(rows, time)
    return time, utc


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
    cells = rows.cells(role)
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        time, utc = _naive(cells), np.full(len(rows), getattr(cells.type, "tz", None) is not None)
    else:
        time, utc = _from_text(rows, role, as_text(cells).str.strip())
    named_utc = bool(re.search("utc|gmt", key(rows.header(role))))
    return time, (utc | named_utc) & ~np.isnat(time)


def read_times_of_day(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The same, but with no times where there are only dates, which would all seem to be at midnight."""
    time, utc = read_times(rows)
    known = time[~np.isnat(time)]
    at_midnight = len(known) > 0 and (known == known.astype("datetime64[D]")).all()
    if not rows.has("time"):
        enough = True
    elif utc.any():
        # Hourly counts may all be of one midnight in UTC, but hardly of several.
        enough = at_midnight and len(np.unique(known)) >= _ENOUGH_TO_TELL
    else:
        enough = len(known) >= _ENOUGH_TO_TELL
    if at_midnight and enough:
        rows.table.report.note(
            f"dates have no time of day, so these {rows.table.schema.name} belong to no period"
        )
        return np.full_like(time, "NaT"), np.zeros_like(utc)
    return time, utc


def _naive(cells: pa.Array) -> np.ndarray:
    return np.array(cells.cast(pa.timestamp("us"), safe=False), dtype=_UNIT)


def _from_text(rows: Rows, role: str, text: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    for zone in ("UTC", None):  # ISO 8601 throughout, with zones or without.
        try:
            cells = pa.array(text.mask(text == ""), pa.large_string())
            cells[:100].cast(pa.timestamp("us", zone))
            return _naive(cells.cast(pa.timestamp("us", zone))), np.full(
                len(rows), zone is not None
            )
        except pa.ArrowInvalid:
            pass
    # As seconds or milliseconds since 1970 these would be in the 2030s or in 1976, and fewer than
    # one in a hundred of those has the digits of a date.
    digits = text.str.fullmatch(_DIGITS)
    if digits.any() and (digits | text.str.lower().isin(BLANKS)).all():
        text = text.mask(digits, text.str.pad(14, "right", "0"))
    elif text.str.fullmatch(r"[0-9]{9,13}").all():
        time = _from_epoch(floats(text))
        if not np.isnat(time).any():
            return time, np.ones(len(rows), bool)
    text = as_text(pc.utf8_upper(pc.utf8_normalize(pa.array(text), "NFKC")))
    text = text.mask(text.str.lower().isin([*BLANKS, "0", "0000-00-00", "0000-00-00 00:00:00"]), "")
    if apart := role == "time" and rows.has("date"):
        day = (
            as_text(rows.cells("date"))
            .str.strip()
            .str.upper()
            .str.replace("[T ]00:00:00$", "", regex=True)
        )
        text = text.mask(
            text.str.match(r"\d\d?(?::\d|[.H]\d\d$| ?[AP]\.?M)"),
            (day + " " + text).mask(day == "", ""),
        )
    time, utc, filled = np.full(len(rows), "NaT", _UNIT), np.zeros(len(rows), bool), text != ""
    epoch = text.str.fullmatch(r"(?:\d{9,19}(?:\.\d+)?|\d\.\d+E\+\d\d)") & ~text.str.fullmatch(
        r"(?:19|20)\d{12}"
    )
    time[epoch], utc[epoch] = _from_epoch(floats(text[epoch])), True
    serial = text.str.fullmatch(r"[345]\d{4}(?:[.,]\d+)?")
    # Whole numbers under "time" could as well be seconds since midnight.
    if (
        serial.equals(filled)
        and not apart
        and text.str.contains("[.,]" if role == "time" else ".").any()
    ):
        time[serial] = _SERIAL_ZERO + np.round(
            floats(text[serial].str.replace(",", ".")) * 86400
        ).astype("m8[s]")
        rows.table.report.note("times read as a spreadsheet's days since 1900")
    if (written := filled & np.isnat(time) & ~epoch).any():
        time[written], utc[written] = _from_words(rows, _year_first(rows, role, text[written]))
    problem = f"is not a date and time. Write it as 2024-01-31 18:30, with any zone as +02:00, {rows.or_ignore(role)}"
    rows.refuse(np.isnat(time) & filled, role, problem)
    return time, utc


def _from_epoch(values: np.ndarray) -> np.ndarray:
    """Seconds since 1970, or milli-, micro- or nanoseconds: whichever gives a year from 1973 to 2099."""
    scale = np.select([values < 1e11, values < 1e14, values < 1e17], [1e6, 1e3, 1.0], 1e-3)
    microseconds = np.round(values * scale)
    plausible = microseconds < _LAST_EPOCH.astype(np.int64)
    time = np.where(plausible, microseconds, 0).astype(np.int64).view(_UNIT)
    return np.where(plausible, time, np.array("NaT", _UNIT))


def _parts(text: pd.Series, pattern: str) -> list[pd.Series]:
    found = pa.chunked_array(
        pc.extract_regex(pa.array(text, pa.large_string()), pattern)
    ).combine_chunks()
    return [as_text(part).set_axis(text.index) for part in found.flatten()]


def _number(text: pd.Series) -> np.ndarray:
    return floats(text.mask(text == "", "0").str.replace(",", "."))


def _year_first(rows: Rows, role: str, text: pd.Series) -> pd.Series:
    """Dates such as 01/02/24 rewritten, in the order that the user gave or that a number above 12 shows."""
    first, second, year = _parts(text, _NUMERIC_DAY)
    a, b, table = _number(first), _number(second), rows.table
    if table.date_order is None and _may_start_with_year(first, second, year):
        rows.fail(
            text.index[year != ""][0],
            role,
            "could have the day or the year first. Write years with four digits, or if the day is "
            "first, give --date-order dmy.",
        )
    if table.date_order is None and (telling := np.flatnonzero((a > 12) | (b > 12))).size:
        table.date_order = "dmy" if a[telling[0]] > 12 else "mdy"
        table.report.note(f"dates read as {table.date_order}")
    for row in text.index[a != b][: table.date_order is None]:
        rows.fail(
            row,
            role,
            "could have the day or the month first. Say which with --date-order dmy or mdy.",
        )
    day, month = (second, first) if table.date_order == "mdy" else (first, second)
    for row in text.index[_number(month) > 12][:1]:
        rows.fail(
            row,
            role,
            f"is not a date in the order {table.date_order}. Correct it, or check --date-order.",
        )
    year = year.mask(year.str.len() == 2, ("19" + year).mask(year < "70", "20" + year))
    return text.mask(
        year != "", year + "-" + month + "-" + day + text.str.replace(_NUMERIC_DAY, "", regex=True)
    )


def _may_start_with_year(first: pd.Series, second: pd.Series, last: pd.Series) -> bool:
    """Whether dates such as 24/01/31 all fit year, month, day, and vary as if they were that."""
    dated = last != ""
    if not dated.any() or (last.str.len() > 2).any():
        return False
    fits = (_number(second) <= 12).all() and (_number(last) <= 31).all()
    return bool(fits) and last[dated].nunique() > first[dated].nunique() + 1


def _from_words(rows: Rows, text: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """dateutil is slow, so the time of day is taken out, and it reads each distinct day and zone once."""
    text = text.str.replace(
        r"(?:GMT|UTC)([+-])| *[(\[].*[)\]]$", r"\1", regex=True
    )  # It would turn GMT+2 round.
    text = text.str.replace(r"([AP])\.M\.?", r"\1M", regex=True)
    hours, minutes, seconds, rest = _parts(text, _CLOCK)
    hour, minute, second, half = (
        _number(hours),
        _number(minutes),
        _number(seconds),
        rest.str.match(r" ?[AP]M\b"),
    )
    real = (
        (hour * 60 + minute <= np.where(half, 12 * 60 + 59, 24 * 60))
        & (minute < 60)
        & (second < 61)
    )
    clock = np.round(((np.where(half, hour % 12, hour) * 60 + minute) * 60 + second) * 1e6).astype(
        "m8[us]"
    )
    codes, days = text.str.replace(_CLOCK, r" 00:00\4", regex=True).factorize()
    city = rows.table.options.local_zone()
    start, utc = zip(*(_parse(day, city) for day in days.tolist()), strict=True)
    return np.where(real, np.array(start, _UNIT)[codes] + clock, np.array("NaT", _UNIT)), np.array(
        utc
    )[codes]


@lru_cache(2**16)
def _parse(text: str, city: str | None) -> tuple[datetime | None, bool]:
    """A time and whether it is UTC. None unless the text gives a year, a month and a day, and a zone that is clear."""
    try:
        time, other = (
            dateutil.parser.parse(text[:80], default=datetime(n, n, n), ignoretz=True)
            for n in (1, 3)
        )

        def zone(name: str | None, offset: int | None) -> timezone | None:
            shift = (
                timedelta(seconds=offset)
                if offset is not None
                else name and _offset(name, time.year, city)
            )
            return timezone(shift) if isinstance(shift, timedelta) else None

        if time != other or (time := dateutil.parser.parse(text, tzinfos=zone)).tzinfo is None:
            return time if time == other else None, False
        return time.astimezone(UTC).replace(tzinfo=None), True
    except (ValueError, ArithmeticError):
        return None, False


@cache
def _offset(name: str, year: int, city: str | None) -> timedelta | None:
    """What a name such as EDT stands for. One such as CST is read as near the city, or as local if that is unknown."""
    zones = map(zoneinfo.ZoneInfo, sorted(zoneinfo.available_timezones()))
    seasons = (datetime(year, month, 1, tzinfo=zone) for zone in zones for month in (1, 7))
    found = {str(time.tzinfo): time.utcoffset() for time in seasons if time.tzname() == name}
    if len(set(found.values())) > 1:
        if not city:
            return None
        near = (
            [city]
            if city in found
            else [zone for zone in found if zone.split("/")[0] == city.split("/")[0]]
        )
        found = {zone: found[zone] for zone in near}
    return statistics.mode(found.values())  # Of no zone, a ValueError.
