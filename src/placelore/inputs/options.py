"""How to read the inputs of one run."""

import math
import zoneinfo
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from placelore.errors import InputError, did_you_mean
from placelore.inputs.fingerprints import Tally
from placelore.inputs.parsing.extents import Extents
from placelore.inputs.parsing.times import timezone_at
from placelore.inputs.report import InputReport, summarise
from placelore.inputs.sources import Item, Source
from placelore.spatial import china
from placelore.spatial.sphere import wrapped

if TYPE_CHECKING:
    import shapely


def _checked_scale(scale: Any) -> tuple[float, float]:
    """``(1, 5)`` or ``"1,5"`` as the worst rating and the best."""
    advice = f"--rating-scale takes the worst rating and the best, such as 1,5; not {scale!r}."
    parts = scale.split(",") if isinstance(scale, str) else scale
    try:
        worst, best = map(float, parts)
    except (TypeError, ValueError):
        raise InputError(advice) from None
    if not -math.inf < worst < best < math.inf:
        raise InputError(advice)
    return worst, best


def _as_tuple(names: str | Sequence[str] | None) -> tuple[str, ...]:
    """One name, several or none, as a tuple."""
    return (names,) if isinstance(names, str) else tuple(names or ())


def _check_timezone(name: str) -> None:
    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(name, zoneinfo.available_timezones())
        raise InputError(
            f"--timezone {name!r} is not a zone such as Europe/Helsinki.{hint}"
        ) from None


def _checked_crs(crs: str) -> str:
    import pyproj

    try:
        pyproj.CRS(crs)
    except pyproj.exceptions.CRSError:
        raise InputError(
            f"--crs {crs!r} is not a known CRS. Give a code such as EPSG:2263, GCJ-02 or BD-09."
        ) from None
    return crs


def _check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {name!r} is not a known encoding. Give one such as cp1250, cp932 or gbk."
        ) from None


class _LastExtract(dict[object, Any]):
    """Holds the extract that was opened last, so that one reading gives places and streets."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """It is empty when it reaches Dask's workers."""
        return _LastExtract, ()


@dataclass
class ReadOptions:
    """How to read the inputs of one run, and the report of each."""

    columns: Mapping[str, str] = field(default_factory=dict)
    region_id: Sequence[str] = ()
    timezone: str | None = None
    date_order: str | None = None
    crs: str | None = None
    counts: Sequence[str] = ()  # Attributes that add up, as typed: an item may be "A,B".
    rates: Sequence[str] = ()  # Attributes that are averaged.
    rating_scale: Any = None  # The worst rating and the best, as two floats once checked.
    kinds: Source | None = None  # The table of ``--kinds``, or a mapping from categories to kinds.
    encoding: str | None = None  # That of the text files that are not in Unicode.
    reports: list[InputReport] = field(default_factory=list)
    # Gives the tally for a table's name, a file or frame, and the part of it. An atlas sets it.
    tally_for: Callable[[str, Item, str], Tally | None] | None = None
    # Places and texts that lie off this ground are left out. An atlas sets it.
    ground: "shapely.Geometry | None" = None
    last_extract: _LastExtract = field(default_factory=_LastExtract, repr=False, compare=False)
    extents: Extents = field(default_factory=Extents, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        given = self.columns or {}
        self.columns = {name.strip().lower(): column for name, column in given.items()}
        self.region_id = _as_tuple(self.region_id)
        self.counts = _as_tuple(self.counts)
        self.rates = _as_tuple(self.rates)
        if self.rating_scale is not None:
            self.rating_scale = _checked_scale(self.rating_scale)
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"--date-order is dmy or mdy, not {self.date_order!r}.")
        if self.timezone is not None:
            _check_timezone(self.timezone)
        if self.crs is not None:
            self.crs = china.system_named(str(self.crs)) or _checked_crs(self.crs)
        if self.encoding is not None:
            _check_encoding(self.encoding)

    def local_zone(self) -> str | None:
        """The time zone that was given, or else that of the first input with positions, if any."""
        if self.timezone or not self.extents.known:
            return self.timezone
        lat, lon = next(iter(self.extents.known.values())).middle
        return timezone_at(lat, wrapped(lon))

    def _whole(self, table: str) -> InputReport:
        """The report of a table's only source, or else one for all of its sources together."""
        own = [report for report in self.reports if report.table == table]
        together = [report for report in own if not report.source]
        if together:
            return together[0]
        if len(own) == 1:
            return own[0]
        self.reports.append(InputReport(table, ""))
        return self.reports[-1]

    def leave_out(self, table: str, reason: str, rows: int) -> None:
        """Record rows that a later stage could not use."""
        if rows:
            self._whole(table).leave_out(reason, rows)

    def note(self, table: str, text: str) -> None:
        """Record a remark about a table."""
        self._whole(table).note(text)

    def summary(self) -> list[dict[str, Any]]:
        """The reports, ready for JSON."""
        return summarise(self.reports)
