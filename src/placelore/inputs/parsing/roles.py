"""The roles of a table's columns, and how headers are matched to them."""

import pkgutil
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TypeAlias

from placelore.errors import InputError, did_you_mean
from placelore.inputs.formats.sheets import Sheet

Found: TypeAlias = dict[str, list[int]]
# Open data portals and MongoDB add this column to every table. It is not the publisher's `id`.
DATABASE_ID = "_id"


def key(header: str) -> str:
    """A header without its case, spaces, punctuation and bracketed unit: ``Latitude (deg)`` is ``latitude``.

    The wrapper that an API puts round a row's fields goes too, and so does a type as RecBole writes it.
    """
    plain = unicodedata.normalize("NFKC", header[:1000]).casefold()
    plain = re.sub(
        r"^(?:properties|fields|attributes|_source)\.|:(?:token|float)(?:_seq)?$", "", plain
    )
    if plain.strip() == DATABASE_ID:
        return DATABASE_ID
    return re.sub(
        r"[\W_]+",
        "",
        re.sub(r"(?<=\w)[\s,]*[(\[]?(?:\b(?:deg|degrees|wgs ?84)|°)[)\]]?\s*$", "", plain),
    )


@dataclass(frozen=True)
class Schema:
    """One kind of table.

    ``roles`` gives each role's headers, in ranks parted by ``>``. A lower rank holds looser words (``id``, ``type``,
    ``x``), which count only when no header of a higher rank is there. Two headers of one rank must hold the same,
    unless one is less deeply nested. A word that starts with a dot is the end of a header.
    ``needs`` lists the sets of roles that make a usable table, parted by ``|``; the first that is whole applies.
    """

    name: str
    roles: Mapping[str, str]
    needs: str
    lenient: str = ""  # Roles for which two columns agree if they group the rows alike.
    named: Mapping[str, str] = field(
        default_factory=dict
    )  # Further roles, each with the one column that has it.

    def with_columns(self, named: Mapping[str, str]) -> "Schema":
        return replace(self, named=named)

    def candidates(
        self, header: Sequence[str], mapped: Mapping[str, str], sheet: Sheet | None = None
    ) -> Found:
        """The positions of the columns that could have each role: by the user's word, a known layout, or the header."""
        chosen, preset = self.chosen(mapped), sheet.roles if sheet else {}
        found = {
            role: find(header, column, positions=bool(sheet)) for role, column in chosen.items()
        }
        taken = {i for role in chosen if role not in self.named for i in found[role]}.union(
            sheet.objects if sheet else ()
        )
        reserved = taken.union(*found.values())  # A target called y is no latitude.
        found |= {role: columns for role, columns in preset.items() if role not in chosen}
        places: dict[str, list[int]] = {}
        for i, name in enumerate(header):
            for word in (key(name), *re.findall(r"\.\w+$", name.lower())):
                places.setdefault(word, []).append(i)
        for role, ranks in self.roles.items():
            if (
                chosen.get(role) != ""
                and not found.get(role)
                and (role in chosen or role not in preset)
            ):
                for rank, words in enumerate(re.sub(r"(?<=\w)_", "", ranks).split(">")):
                    columns = {i for word in words.split() for i in places.get(word, ())} - (
                        reserved if rank else taken
                    )
                    depth = min((header[i].count(".") for i in columns), default=0)
                    found[role] = found.get(role) or sorted(
                        i for i in columns if header[i].count(".") == depth
                    )
        return {role: columns for role, columns in found.items() if columns}

    def chosen(self, mapped: Mapping[str, str]) -> dict[str, str]:
        """The columns that the user named, by role."""
        own = {
            role: mapped[f"{self.name}.{role}"]
            for role in self.roles
            if f"{self.name}.{role}" in mapped
        }
        return {**own, **self.named}

    def form(self, roles: Mapping[str, object]) -> list[str] | None:
        """The first set of needed roles that is whole."""
        return next(
            (need.split() for need in self.needs.split("|") if set(need.split()) <= set(roles)),
            None,
        )

    def match(self, sheet: Sheet, mapped: Mapping[str, str], label: str, alone: bool) -> Found:
        """Each role's columns. Among several files, one that lacks a mapped column may use the usual header."""
        header, found = sheet.header, self.candidates(sheet.header, mapped, sheet)
        shown = ", ".join(repr(name[:40]) for name in header[:25]) + (
            ", ..." if len(header) > 25 else ""
        )
        for role, column in self.chosen(mapped).items():
            if column and not find(header, column, positions=True) and (alone or role not in found):
                raise InputError(
                    f"{label} has no column {column!r}.{did_you_mean(column, header)} It has {shown}."
                )
        if self.form(found) is None:
            forms = [need.split() for need in self.needs.split("|")]
            role = next(
                r
                for r in min(forms, key=lambda f: sum(r not in found for r in f) / len(f))
                if r not in found
            )
            example = " ".join(
                f"--map {self.name}.{each}={n}" for n, each in enumerate(forms[0], 1)
            )
            raise InputError(
                f"{label}: found no column for {role}. A table of {self.name} needs "
                f"{'; or '.join(', '.join(form) for form in forms)}. Its header is {shown or 'empty'}. "
                f"Name the column with --map {self.name}.{role}=COLUMN. Add a header row if there is none, or give "
                f"each column's position, counted from 1, as in {example}."
            )
        return found


def find(header: Sequence[str], column: str, positions: bool = False) -> list[int]:
    """The columns with a name: exactly that, or that but for case and spacing, or else that position from 1."""
    exact = [i for i, name in enumerate(header) if name == column and column]
    numbered = [i for i in range(len(header)) if positions and column == str(i + 1)]
    return (
        exact or numbered or [i for i, name in enumerate(header) if key(name) == key(column) != ""]
    )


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
    "time": "time timestamp datetime created_at utc_time utc_timestamp checkin_time visited_at posted_at local_time"
    " time_utc timestamp_utc datetime_utc created_utc",
    "date": "date",
}
PLACE_IDS = "place_id venue_id business_id poi_id fsq_place_id fsq_id"
LOOSE_PLACE_IDS = "location_id loc_id item_id spot_id"
PLACE = f"{PLACE_IDS} > {LOOSE_PLACE_IDS}"
PUBLISHED_PLACE = "placekey > listing_id > gmap_id"
NAME = "name > place_name venue_name business_name poi_name > title"
REGION = "id region_id > region area_id zone_id geoid"
USER = "user_id > user uid customer_id visitor_id member_id > username"


def schemas() -> dict[str, Schema]:
    """Every table's schema, by name: the ``SCHEMA`` of each module in ``tables``."""
    from placelore.inputs import tables

    modules = (
        import_module(f"{tables.__name__}.{found.name}")
        for found in pkgutil.iter_modules(tables.__path__)
    )
    return {module.SCHEMA.name: module.SCHEMA for module in modules if hasattr(module, "SCHEMA")}
