"""The roles of a table's columns, and how headers are matched to them."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from placelore.errors import InputError, did_you_mean
from placelore.inputs.formats.sheets import Sheet

# For each role, the positions of the columns that could have it.
Found: TypeAlias = dict[str, list[int]]

# Open data portals and MongoDB add this column to every table. It is not the publisher's `id`.
DATABASE_ID = "_id"

_MAX_HEADER_LETTERS = 1000
_SHOWN_COLUMNS = 25
_SHOWN_LETTERS = 40
# The wrapper that an API puts round a row's fields, and a column's type as RecBole writes it.
_WRAPPING = r"^(?:properties|fields|attributes|_source)\.|:(?:token|float)(?:_seq)?$"
_DEGREES = r"(?<=\w)[\s,]*[(\[]?(?:\b(?:deg|degrees|wgs ?84)|°)[)\]]?\s*$"


def key(header: str) -> str:
    """A header without its case, spaces, punctuation, wrapping and unit of degrees.

    So ``Latitude (deg)`` and ``properties.latitude`` are both ``latitude``.
    """
    plain = unicodedata.normalize("NFKC", header[:_MAX_HEADER_LETTERS]).casefold()
    plain = re.sub(_WRAPPING, "", plain)
    if plain.strip() == DATABASE_ID:
        return DATABASE_ID
    plain = re.sub(_DEGREES, "", plain)
    return re.sub(r"[\W_]+", "", plain)


@dataclass(frozen=True)
class Schema:
    """One kind of table.

    ``roles`` gives each role's usual headers, in ranks parted by ``>``. A lower rank holds looser
    words (``id``, ``type``, ``x``), which count only when no header of a higher rank is there. Two
    columns of one rank must hold the same, unless one is less deeply nested. A word that starts
    with a dot is the end of a header.

    ``needs`` lists the sets of roles that make a usable table, parted by ``|``. The first set that
    is whole applies.

    ``lenient`` lists the roles for which two columns agree if they group the rows alike, as a
    user's number and name do.

    ``named`` has further roles, each with the one column that has it.

    ``known`` tells which cells name regions. A table of figures by region is found by those, and
    needs no particular header.
    """

    name: str
    roles: Mapping[str, str]
    needs: str
    lenient: str = ""
    named: Mapping[str, str] = field(default_factory=dict)
    known: Callable[[pd.Series], np.ndarray] | None = None

    def with_columns(self, named: Mapping[str, str]) -> "Schema":
        """This schema with further roles, each with the name of its column."""
        return replace(self, named=named)

    def chosen(self, mapped: Mapping[str, str]) -> dict[str, str]:
        """The columns that the user named, by role. ``mapped`` has all of ``--map``."""
        flags = {role: f"{self.name}.{role}" for role in self.roles}
        own = {role: mapped[flag] for role, flag in flags.items() if flag in mapped}
        return {**own, **self.named}

    def forms(self) -> list[list[str]]:
        """The sets of roles that make a usable table."""
        return [need.split() for need in self.needs.split("|")]

    def form(self, roles: Mapping[str, object]) -> list[str] | None:
        """The first set of needed roles that is whole, if any is."""
        return next((form for form in self.forms() if set(form) <= set(roles)), None)

    def candidates(
        self, header: Sequence[str], mapped: Mapping[str, str], sheet: Sheet | None = None
    ) -> Found:
        """The columns that could have each role: by the user's word, a known layout, or the header.

        Without a ``sheet``, the header is only being tried, and a number names no position.
        """
        chosen = self.chosen(mapped)
        found = {role: find(header, name, sheet is not None) for role, name in chosen.items()}

        # A column that --map names has no other role. One in ``named`` has none by a loose word,
        # so a target that is called y is no latitude.
        taken = set(sheet.objects if sheet else ())
        for role in chosen.keys() - self.named.keys():
            taken.update(found[role])
        reserved = taken.union(*found.values())

        by_layout = sheet.roles if sheet else {}
        by_layout = {role: columns for role, columns in by_layout.items() if role not in chosen}
        found |= by_layout

        positions = _positions_by_word(header)
        for role, ranks in self.roles.items():
            left_empty = chosen.get(role) == ""
            if not (left_empty or found.get(role) or role in by_layout):
                found[role] = _best_columns(header, positions, ranks, taken, reserved)
        return {role: columns for role, columns in found.items() if columns}

    def match(self, sheet: Sheet, mapped: Mapping[str, str], label: str, alone: bool) -> Found:
        """Each role's columns. It is an error if a needed or a named column is missing.

        ``label`` names the file in messages. Unless the file is ``alone`` in its table, it may lack
        a column that the user named, and use the usual header.
        """
        header = sheet.header
        found = self.candidates(header, mapped, sheet)
        shown = ", ".join(repr(name[:_SHOWN_LETTERS]) for name in header[:_SHOWN_COLUMNS])
        if len(header) > _SHOWN_COLUMNS:
            shown += ", ..."

        for role, name in self.chosen(mapped).items():
            missing = name and not find(header, name, positions=True)
            if missing and (alone or role not in found):
                hint = did_you_mean(name, header)
                raise InputError(f"{label} has no column {name!r}.{hint} It has {shown}.")
        if self.form(found) is None:
            raise InputError(f"{label}: {self._what_is_missing(found, shown or 'empty')}")
        return found

    def _what_is_missing(self, found: Found, shown: str) -> str:
        """A message that names a role which the most nearly whole set of roles lacks."""
        forms = self.forms()
        nearest = min(forms, key=lambda form: len(set(form) - set(found)) / len(form))
        missing = next(role for role in nearest if role not in found)
        needs = "; or ".join(", ".join(form) for form in forms)
        flags = [f"--map {self.name}.{role}={n}" for n, role in enumerate(forms[0], 1)]
        return (
            f"found no column for {missing}. A table of {self.name} needs {needs}. Its header is "
            f"{shown}. Name the column with --map {self.name}.{missing}=COLUMN. Add a header row "
            "if there is none, or give each column's position, counted from 1, as in "
            f"{' '.join(flags)}."
        )


def _positions_by_word(header: Sequence[str]) -> dict[str, list[int]]:
    """The columns that each word matches: a header's key, and a field's end, such as ``.lat``."""
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(header):
        if name.endswith("[]"):  # This is the name of a list of rows, and no column.
            continue
        for word in (key(name), *re.findall(r"\.\w+$", name.lower())):
            positions.setdefault(word, []).append(position)
    return positions


def _best_columns(
    header: Sequence[str],
    positions: dict[str, list[int]],
    ranks: str,
    taken: Set[int],
    reserved: Set[int],
) -> list[int]:
    """The least nested columns of the highest rank that has any.

    The columns in ``taken`` count for no rank, and those in ``reserved`` only for the first.
    """
    # The words become keys. An underscore that starts one, as in _id, stays.
    ranks = re.sub(r"(?<=\w)_", "", ranks)
    for rank, words in enumerate(ranks.split(">")):
        columns = {position for word in words.split() for position in positions.get(word, ())}
        columns -= taken if rank == 0 else reserved
        if columns:
            depths = {position: header[position].count(".") for position in columns}
            least = min(depths.values())
            return sorted(position for position in columns if depths[position] == least)
    return []


def find(header: Sequence[str], column: str, positions: bool = False) -> list[int]:
    """The positions of the columns with a name: exactly that, or else but for case and spacing.

    With ``positions``, a number that is no column's exact name is a position, counted from 1.
    """
    if not column:
        return []
    exact = [position for position, name in enumerate(header) if name == column]
    if exact:
        return exact
    if positions:
        numbered = [position for position in range(len(header)) if column == str(position + 1)]
        if numbered:
            return numbered
    wanted = key(column)
    return [position for position, name in enumerate(header) if wanted and key(name) == wanted]


# Headers that several tables share.
POSITION = {
    "lat": "lat latitude > y ycoord ycoordinate point_y northing"
    " > geocodes_main_latitude > .lat .latitude > geometry_y",
    "lon": "lon lng long longitude > x xcoord xcoordinate point_x easting"
    " > geocodes_main_longitude > .lon .lng .long .longitude > geometry_x",
    "geometry": "geometry > geom the_geom wkt wkb wkb_geometry geometry_wkt"
    " > lat_lon lat_lng lat_long lon_lat lng_lat long_lat"
    " > coordinates_coordinates geometry_coordinates > coordinates > geo_coordinates_coordinates",
}
TIME = {
    "time": "time timestamp datetime created_at utc_time utc_timestamp checkin_time visited_at"
    " posted_at local_time time_utc timestamp_utc datetime_utc created_utc",
    "date": "date",
}
PLACE_IDS = "place_id venue_id business_id poi_id fsq_place_id fsq_id"
LOOSE_PLACE_IDS = "location_id loc_id item_id spot_id"
PLACE = f"{PLACE_IDS} > {LOOSE_PLACE_IDS}"
PUBLISHED_PLACE = "placekey > listing_id > gmap_id"
NAME = "name > place_name venue_name business_name poi_name > title"
REGION = "id region_id > region area_id zone_id geoid"
USER = "user_id > user uid customer_id visitor_id member_id > username"
