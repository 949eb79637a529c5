"""Places: shops, stations, parks, anything with a position.

While they are read, rows have working columns whose names start with an underscore. ``_table`` is
the position of the row's table in a list of ``origins``, ``_row`` is its number in that table, and
``_rows`` is how many equal rows it stands for. ``_traits`` has its cuisines and brand.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore import taxonomy
from placelore.errors import InputError
from placelore.inputs.formats import nested, osm
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.cells import Rows
from placelore.inputs.parsing.locations import located
from placelore.inputs.parsing.roles import LOOSE_PLACE_IDS, NAME, PLACE_IDS, POSITION, USER, Schema
from placelore.inputs.reader import Table, items_of, open_tables, require_rows, tables_in
from placelore.inputs.report import InputReport
from placelore.inputs.sources import Source
from placelore.inputs.tables import visits
from placelore.inputs.tables.nearness import near_rows
from placelore.spatial.sphere import haversine_km
from placelore.text import TEXT, is_among

SCHEMA = Schema(
    "places",
    {
        "place_id": f"{PLACE_IDS} > id {LOOSE_PLACE_IDS} listing_id > osm_id > placekey > gmap_id"
        " > _id",
        **POSITION,
        "name": f"{NAME} > location_name item_name",
        "category": "category categories category_name venue_category place_category"
        " > venue_category_name primary_category main_category > category_title"
        " > type amenity fclass > types > property_type > room_type"
        " > venue_category_id",
        "description": "description desc > about summary",
        "cuisine": "cuisine > cuisines > cuisine_description",
        "brand": "brand > brands > brand_name > chains",
        "recommend": "recommend",
        "closed": "closed > is_closed permanently_closed > date_closed closed_on closed_at"
        " closed_date closure_date > business_status operating_status",
        "open": "is_open > is_active",
        "status": "status",  # It may be the place's, or that of a licence or a complaint.
        "opening_hours": "opening_hours",
        "user_id": USER,
    },
    "lat lon | geometry",
    lenient="closed open status opening_hours user_id",
)
SAME_PLACE_KM = 0.25  # Rows of one id that lie further apart than this are of different places.
MADE_ID = r"p-[0-9a-f]{14}(-[0-9]+)?"  # The id that a place without one gets.
_FIELDS = ["lat", "lon", "name", "category", "description"]
_FOURSQUARE_ID = re.compile("[0-9a-f]{24}")
# Yelp parts its categories by commas, though these hold some. So do Foursquare's.
_WITH_COMMAS = (
    "Beer, Wine & Spirits",
    "Books, Mags, Music & Video",
    "Books, Mags, Music and Video",
    "Used, Vintage & Consignment",
    "Wills, Trusts, & Probates",
    "Cafe, Coffee, and Tea House",
)
# Such a name, or whatever is in brackets, is never parted.
_UNPARTED = re.compile("|".join([*map(re.escape, _WITH_COMMAS), r"\([^()]*\)"]), re.IGNORECASE)
_KEPT_COMMA = "\ue000"  # A character for private use, which stands for a comma that parts nothing.
# Besides "true", a status says that a place is not open, and so does a date: one with a year from
# 1970 to 2099, one such as 31/12/19, or a Unix time.
_CLOSED_STATUS = r"(?:closed(?:.permanently)?|permanently.closed|out of business|ceased|dissolved)"
_CLOSED = (
    rf"{_CLOSED_STATUS}|inactive|future.opening"
    r"|(.*\D)?(19[7-9]\d|20\d\d)(\d{4})?(\D.*)?|\d\d?[-/.]\d\d?[-/.]\d\d(\D.*)?|\d{9,13}"
)
# These statuses say that a place has not closed, and so do the dates that databases write for
# "never", such as 1900-01-01 and 9999-12-31.
_NOT_CLOSED = (
    r"open|active|operational|operating|closed.temporarily|temporarily.closed"
    r"|business.status.unspecified|unknown|nat"
    r"|(.*\D)?(000[01]|1753|1899|1900|2099|2[1-9]\d\d|9999)[-/.].*"
    r"|.*[-/.](1900|2099|2999|9999)(\D.*)?"
)


@dataclass(frozen=True)
class Origin:
    """A table that rows of places came from."""

    label: str
    unit: str  # What its rows are called.
    visited: bool  # Whether its rows are check-ins, which repeat their place.
    report: InputReport
    is_extract: bool  # Whether it is an extract of OpenStreetMap.


class PlaceNews(NamedTuple):
    """The open and the closed places of a source."""

    open: pd.DataFrame  # Their ``closed`` is 0 where a row says that they are open, or else NaN.
    closed: pd.DataFrame  # They may lack a position.
    extracted: pd.Series  # The ids that only extracts have.


def read_places(
    source: Source,
    options: ReadOptions,
    extra: Sequence[str] = (),
    need_coordinates: bool = True,
    details: bool = False,
) -> pd.DataFrame:
    """``place_id, lat, lon, name, category, description``, then the ``extra`` columns as text.

    Without ``need_coordinates``, a place that has none stays, with NaN. With ``details``, closed
    places stay too, and there are ``recommend`` and ``closed`` (each 1, 0 or NaN), and
    ``opening_hours``.
    """
    schema = SCHEMA.with_columns({f"extra {name}": name for name in extra})
    if not need_coordinates:
        schema = replace(schema, needs=f"{schema.needs} | place_id")
    return _read(open_tables(source, schema, options), extra, need_coordinates, details)


def stream_places(
    source: Source, options: ReadOptions, origins: list[Origin]
) -> Iterator[pd.DataFrame]:
    """Batches of rows for :func:`merge_places`. The tables that they name join ``origins``."""
    return _batches(open_tables(source, SCHEMA, options), origins, (), True, details=False)


def read_place_news(source: Source, options: ReadOptions, some_open: bool) -> PlaceNews:
    """The places as :func:`read_places` gives them, but with ``closed``, and the closed ones too.

    Unless there must be ``some_open``, a table of only ids and ``closed`` will do.
    """
    schema = SCHEMA
    if not some_open:
        schema = replace(schema, needs=f"{schema.needs} | place_id closed | place_id open")
    origins: list[Origin] = []
    batches = _batches(open_tables(source, schema, options), origins, (), True, details=False)
    news = _parted(pd.concat(list(batches), ignore_index=True), origins)
    if some_open:
        require_rows([origin.report for origin in origins], origins[0].label)
    return news


def merge_places(rows: pd.DataFrame, origins: list[Origin]) -> pd.DataFrame:
    """One row for each open place.

    All the rows of an id must be given, and of places without one, all the rows at a position.
    """
    return _parted(rows, origins).open.drop(columns="closed")


def _parted(rows: pd.DataFrame, origins: list[Origin]) -> PlaceNews:
    """A place is closed if a table has only closed rows of it, and none says that it is open."""
    rows = _completed(rows, origins)
    closed = rows["closed"] == 1
    closing = rows[:0]
    if closed.any():
        wholly = closed.groupby([rows["_table"], rows["place_id"]]).transform("all")
        said_open = rows["place_id"][rows["closed"] == 0]
        closing = rows[wholly & ~rows["place_id"].isin(said_open)]
        closed |= rows["place_id"].isin(closing["place_id"])
        for number, count in rows[closed].groupby("_table")["_rows"].sum().items():
            origins[number].report.leave_out("closed", count)
    still_open = _one_for_each(rows[~closed].reset_index(drop=True), origins)
    closing = closing.drop_duplicates("place_id")[still_open.columns]
    in_extract = np.array([origin.is_extract for origin in origins])[rows["_table"]]
    extracted = rows["place_id"][in_extract]
    if len(extracted):
        extracted = extracted[~is_among(extracted, rows["place_id"][~in_extract])]
    return PlaceNews(still_open, closing, extracted)


def _one_for_each(rows: pd.DataFrame, origins: list[Origin]) -> pd.DataFrame:
    """One row for each place, without the working columns."""
    visited = np.array([origin.visited for origin in origins])[rows["_table"]]
    if visited.any():
        rows = pd.concat([rows[~visited], _by_majority(rows[visited], origins)], ignore_index=True)
    return _distinct(rows, origins).drop(columns=["_table", "_row", "_rows"])


def read_venues(source: Source, options: ReadOptions) -> pd.DataFrame | None:
    """The places that the rows of a table of visits describe, with details, or else None."""
    items = items_of(source, "visits")
    tables = [
        table
        for item in items
        for table in tables_in(item, visits.SCHEMA, options, len(items) == 1)
    ]
    describing = {"lat", "geometry", "category", "name"}
    tables = [table for table in tables if describing & set(table.columns)]
    for table in tables:
        table.report.table = "places"
        options.reports.append(table.report)
    return _read(tables, (), need_coordinates=False, details=True) if tables else None


def _read(
    opened: Iterable[Table], extra: Sequence[str], need_coordinates: bool, details: bool
) -> pd.DataFrame:
    origins: list[Origin] = []
    batches = list(_batches(opened, origins, extra, need_coordinates, details))
    rows = pd.concat(batches, ignore_index=True)
    if details:
        return _one_for_each(_completed(rows, origins), origins)
    places = merge_places(rows, origins)
    require_rows([origin.report for origin in origins], origins[0].label)
    return places


def _batches(
    opened: Iterable[Table],
    origins: list[Origin],
    extra: Sequence[str],
    need_coordinates: bool,
    details: bool,
) -> Iterator[pd.DataFrame]:
    """The tables' rows as written. Each table is added to ``origins`` as it is reached."""
    for table in opened:
        visited = {"user_id", "place_id"} <= set(table.columns)
        is_extract = table.sheet.note == osm.CREDIT
        origins.append(Origin(table.label, table.sheet.unit, visited, table.report, is_extract))
        for rows in near_rows(table):
            batch = _batch(rows, extra, need_coordinates, details)
            batch = batch.assign(_table=len(origins) - 1, _rows=1)
            yield _counted(batch) if visited else batch


def _batch(rows: Rows, extra: Sequence[str], need_coordinates: bool, details: bool) -> pd.DataFrame:
    """One batch of rows as places, with each row's number in ``_row``."""
    _check_status(rows)
    said_closed = rows.flags("closed", _CLOSED, _NOT_CLOSED)
    said_open = rows.flags("open")
    closed = (said_closed == 1) | (said_open == 0)
    # An id is enough to say that a place has closed.
    place_id = rows.ids("place_id")
    no_id = (place_id == "").to_numpy()
    lat, lon = located(rows, need_coordinates & (no_id | ~closed))
    if rows.table.schema.name == "visits":
        rows.leave_out(no_id, "no place_id")
    columns = {
        "place_id": place_id,
        "lat": lat,
        "lon": lon,
        "name": rows.words("name"),
        "category": _categories(rows.words("category")),
        "description": rows.words("description"),
    }
    if rows.has("cuisine") or rows.has("brand"):
        columns["_traits"] = _traits(rows)
    if details:
        columns["recommend"] = rows.flags("recommend")
    # This is 1 if either column says closed, NaN if both are blank, and otherwise 0.
    columns["closed"] = np.fmax(said_closed, 1 - said_open)
    if details:
        columns["opening_hours"] = rows.words("opening_hours")
    more = {name: rows.words(f"extra {name}") for name in extra if name not in columns}
    return rows.frame(**columns, **more, _row=rows.row_numbers)


def _check_status(rows: Rows) -> None:
    """Stop at a bare status that says "closed", unless something else says which places are."""
    is_answered = "places.closed" in rows.table.options.columns
    if is_answered or not rows.has("status") or rows.has("closed") or rows.has("open"):
        return
    rows.refuse(
        rows.words("status").str.lower().str.fullmatch(_CLOSED_STATUS),
        "status",
        "may say that the place has closed. If so, give --map "
        f"places.closed={rows.header('status')}; if not, --map places.closed=",
    )


def _categories(cells: pd.Series) -> pd.Series:
    """Each cell's categories, joined by ``|``, however they were parted or listed."""
    codes, distinct = cells.factorize()
    joined = ["|".join(_categories_in(cell)) for cell in distinct.tolist()]
    return pd.Series(pd.array(joined, dtype=TEXT).take(codes))


def _categories_in(cell: str) -> list[str]:
    """The categories of one cell. Foursquare's id of a category becomes the name of its kind."""
    listed = nested.parse(cell)
    if isinstance(listed, str):
        listed = _UNPARTED.sub(lambda name: name[0].replace(",", _KEPT_COMMA), listed)
    categories = []
    for item in nested.items(listed):
        kind = taxonomy.identified(item) if _FOURSQUARE_ID.fullmatch(item) else ""
        categories.append(kind or item.replace(_KEPT_COMMA, ","))
    return list(dict.fromkeys(categories))


def _traits(rows: Rows) -> pd.Series:
    """Each row's cuisines and brand, with commas between them."""
    traits = []
    for cuisine, brand in zip(rows.words("cuisine"), rows.words("brand"), strict=True):
        cuisines = [name.replace("_", " ") for name in nested.items(cuisine)]
        traits.append(", ".join([*cuisines, *nested.items(brand, "|;")]))
    return pd.Series(traits, dtype=TEXT)


def _completed(places: pd.DataFrame, origins: list[Origin]) -> pd.DataFrame:
    """The places, each with an id, and with its cuisines and brand in its description.

    Those join the description last, so that a made id does not depend on them.
    """
    places = _with_ids(places, origins)
    if "_traits" not in places:
        return places
    descriptions = []
    all_traits = places["_traits"].fillna("")
    for description, traits in zip(places["description"], all_traits, strict=True):
        said = description.split(", ")
        unsaid = [trait for trait in traits.split(", ") if trait not in said]
        descriptions.append(", ".join(filter(None, [description, *unsaid])))
    return places.drop(columns="_traits").assign(description=pd.array(descriptions, dtype=TEXT))


def _with_ids(places: pd.DataFrame, origins: list[Origin]) -> pd.DataFrame:
    """The places, each with an id. One that had none gets one made from its position and words."""
    missing = places["place_id"] == ""
    if not missing.any():
        return places
    columns = [places.loc[missing, name].tolist() for name in _FIELDS]
    ids = pd.Series([_made_id(*fields) for fields in zip(*columns, strict=True)], dtype=TEXT)

    # Equal rows of one table are different places, so the second gets -2, and so on.
    table = places.loc[missing, "_table"].to_numpy()
    earlier = ids.groupby([table, ids]).cumcount()
    ids = ids.mask(earlier > 0, ids + "-" + (earlier + 1).astype(TEXT))
    places = places.copy()
    places.loc[missing, "place_id"] = ids.array
    for number in np.unique(table):
        origins[number].report.note(
            "places that have no id got one made from their position and name"
        )
    return places


def _made_id(lat: float, lon: float, name: str, category: str, description: str) -> str:
    """An id that the same place always gets, whatever its file and row."""
    text = f"{lat:.6f}\t{lon:.6f}\t{name}\t{category}\t{description}"
    return f"p-{hashlib.sha256(text.encode()).hexdigest()[:14]}"


def _counted(places: pd.DataFrame) -> pd.DataFrame:
    """Each way of describing a place once, so that a long file of check-ins takes little memory."""
    alike = places.groupby(["place_id", *_FIELDS, "closed"], dropna=False, sort=False)
    is_first = alike.cumcount() == 0
    return places.assign(_rows=alike["_rows"].transform("sum"))[is_first]


def _by_majority(rows: pd.DataFrame, origins: list[Origin]) -> pd.DataFrame:
    """One row for each place of some check-ins, which repeat their venue and may disagree.

    Each field is what most rows say. Of equals, that of the most central row is taken.
    """
    places = rows.drop_duplicates("place_id").set_index("place_id")
    middle = rows.groupby("place_id")[["lat", "lon"]].transform("median")
    rows = rows.assign(_km=haversine_km(rows["lat"], rows["lon"], middle["lat"], middle["lon"]))
    for fields in (["lat", "lon"], ["name"], ["category"], ["description"]):
        cells = rows[fields[0]]
        filled = rows[cells.notna() & (cells != "")]
        votes = filled.groupby(["place_id", *fields]).agg({"_rows": "sum", "_km": "min"})
        votes = votes.reset_index()
        votes = votes.sort_values(["_rows", "_km"], ascending=[False, True], kind="stable")
        winners = votes.drop_duplicates("place_id").set_index("place_id")
        places.update(winners[fields])
    for number, count in rows.groupby("_table")["_rows"].sum().items():
        kept = (places["_table"] == number).sum()
        origins[number].report.leave_out("repeats a place", count - kept)
    return places.reset_index()


def _distinct(places: pd.DataFrame, origins: list[Origin]) -> pd.DataFrame:
    """One row for each id. The rows of one place pool their categories, and fill its blanks."""
    repeated = places["place_id"].duplicated(keep=False)
    if not repeated.any():
        return places
    rows = places[repeated].sort_values(["place_id", *_FIELDS])
    _check_one_position(rows, origins)
    groups = rows.groupby("place_id", sort=False)
    merged = rows.replace("", np.nan).groupby("place_id").first()
    merged["category"] = groups["category"].agg(_pooled)
    if "closed" in merged:
        merged["closed"] = groups["closed"].max()

    later = places["place_id"].duplicated()
    for number, count in places.loc[later, "_table"].value_counts().items():
        origins[number].report.leave_out("repeats a place", count)
    places = places[~later].set_index("place_id")
    places.update(merged)
    return places.reset_index()


def _pooled(cells: pd.Series) -> str:
    """The distinct categories of several cells, as one cell."""
    categories = set("|".join(cells).split("|")) - {""}
    return "|".join(sorted(categories))


def _check_one_position(rows: pd.DataFrame, origins: list[Origin]) -> None:
    """Stop at two rows that share an id and lie far apart."""
    groups = rows.groupby("place_id", sort=False)
    first = groups[["lat", "lon"]].transform("first")
    km = haversine_km(rows["lat"], rows["lon"], first["lat"], first["lon"])
    far = rows[km > SAME_PLACE_KM]
    if far.empty:
        return
    stray = far.iloc[0]
    place_id = stray["place_id"]
    other = groups.get_group(place_id).iloc[0]
    both = sorted((row["_table"], row["_row"]) for row in (stray, other))
    earlier, later = (f"{origins[table].label}, {origins[table].unit} {row}" for table, row in both)
    raise InputError(
        f"{later}: the id {place_id!r} is also that of a place elsewhere ({earlier}). "
        "Give each its own id, or name another column with --map places.place_id=COLUMN "
        "(leave COLUMN empty to have ids made)."
    )
