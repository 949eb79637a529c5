"""What OpenStreetMap's tags mean to a street map.

An object may be a line or an area of some kind, and may lend the map a label of some kind. Where it
is none of these, the kind is "". Each function answers for many objects at once.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from placelore.inputs.formats.osm_elements import Tags

Table = dict[str, dict[str, str]]  # For each key of a tag, the kind of each of its values.


def _table(**tags_of_kind: str) -> Table:
    """Make a table from each kind's tags, written as "key=value|value key=value".

    If an object has several of the keys, the one that is written first decides.
    """
    table: Table = {}
    for kind, tags in tags_of_kind.items():
        for tag in tags.split():
            key, values = tag.split("=")
            kind_of_value = table.setdefault(key, {})
            for value in values.split("|"):
                kind_of_value[value] = kind
    return table


_LINES = _table(
    motorway="highway=motorway|trunk",
    primary="highway=primary|secondary",
    tertiary="highway=tertiary|motorway_link|trunk_link|primary_link|secondary_link",
    minor="highway=residential|unclassified|living_street|road|tertiary_link",
    pedestrian="highway=pedestrian",
    service="highway=service|track",
    path="highway=footway|path|steps|cycleway|bridleway",
    railway="railway=rail|light_rail|subway|narrow_gauge|monorail",
    tram="railway=tram",
    river="waterway=river|canal",
    stream="waterway=stream",
    runway="aeroway=runway",
    coast="natural=coastline",
)
_AREAS = _table(
    water="natural=water waterway=riverbank|dock landuse=reservoir|basin",
    park="""
        leisure=park|garden|pitch|playground|golf_course|common|dog_park|stadium
        landuse=grass|recreation_ground|village_green|cemetery|allotments
        amenity=grave_yard natural=beach
    """,
    wood="natural=wood|scrub|heath|wetland|grassland landuse=forest|meadow",
    square="place=square highway=pedestrian amenity=marketplace",
    pier="man_made=pier|breakwater",
    airfield="aeroway=aerodrome|apron",
    civic="amenity=school|university|college|hospital landuse=education|institutional|civil",
    farm="landuse=farmland|orchard|vineyard|farmyard|greenhouse_horticulture|plant_nursery",
    residential="landuse=residential",
    commercial="landuse=commercial|retail",
    industrial="landuse=industrial|port|quarry|landfill",
    railyard="landuse=railway",
    military="landuse=military",
    vacant="landuse=construction|brownfield",
)
_LABELS = _table(
    town="place=city|town",
    district="place=borough|suburb|quarter|neighbourhood|village",
    station="railway=station building=train_station",
    port="amenity=ferry_terminal landuse=port industrial=port leisure=marina harbour=yes",
    airport="aeroway=aerodrome",
    square="place=square amenity=marketplace",
    water="natural=water|bay|strait waterway=dock",
    park="""
        leisure=park|garden|nature_reserve landuse=cemetery|forest natural=wood|beach place=island
    """,
    landmark="""
        tourism=attraction|museum|zoo|theme_park|aquarium
        historic=castle|monument|palace|fort|city_gate
        amenity=place_of_worship|theatre|university|townhall|hospital|library|arts_centre
        amenity=concert_hall|courthouse|bus_station
        shop=mall|department_store leisure=stadium building=cathedral|government office=government
        man_made=lighthouse|bridge
    """,
)
_HOMES = _table(
    house="""
        building=house|detached|semidetached_house|terrace|villa|bungalow|cabin|farm|hut|houseboat
        building=static_caravan|garage|shed|ger|stilt_house|allotment_house
        place=isolated_dwelling|farm service=driveway garden:type=residential|private
        leisure=swimming_pool
    """,
    flats="building=apartments|residential|dormitory",
)

KEYS = sorted({*_LINES, *_AREAS, *_LABELS, "boundary"})  # Any other object is passed over.
AREAS = {"building", "landmark", *(kind for kinds in _AREAS.values() for kind in kinds.values())}
STREETS = ("motorway", "primary", "tertiary", "minor", "pedestrian")
SETTLEMENTS = ("town", "district")  # The kinds of label that name no one spot.

# The values of admin_level within a town: a borough, and then two levels of neighbourhood.
BOROUGH_LEVEL = 9
_DISTRICT_LEVELS = ("9", "10", "11")
_METRES_A_STOREY = 3


def line(tags: Tags) -> pd.Series:
    """Return the kind of line that each object is."""
    is_area = (tags["area"] == "yes") | (tags["type"] == "multipolygon")
    return _kinds(_LINES, tags).mask(is_area, "")


def area(tags: Tags) -> pd.Series:
    """Return the kind of area that each object is."""
    is_building = ~tags["building"].isin(["", "no", "roof"])
    kinds = _kinds(_AREAS, tags, "building").mask(line(tags) != "", "")
    return kinds.mask(is_building, "building")


def home(tags: Tags) -> pd.Series:
    """Return "house" for a private home or its grounds, "flats" for a block of them, or ""."""
    is_garden_or_drive = (tags["leisure"] == "garden") | (tags["highway"] == "service")
    kinds = _kinds(_HOMES, tags).mask(is_garden_or_drive & (tags["access"] == "private"), "house")
    return kinds.mask(tags["tourism"] == "museum", "")


def label(tags: Tags) -> pd.Series:
    """Return the kind of label that each object lends to a map.

    A "paving" may be a square, or only the surface of a street.
    """
    kinds = _kinds(_LABELS, tags, "metro", "paving")
    kinds = kinds.mask((kinds == "station") & (tags["station"] == "subway"), "metro")
    is_paving = (kinds == "") & (tags["highway"] == "pedestrian") & (line(tags) == "")
    kinds = kinds.mask(is_paving, "paving")
    return kinds.where(tags.has("name") & (home(tags) == ""), "")


def district_level(tags: Tags) -> np.ndarray:
    """Return the administrative level of each border within a town, and 0 for anything else."""
    levels = np.zeros(len(tags), int)
    written = tags["admin_level"]
    is_district = (tags["boundary"] == "administrative") & written.isin(_DISTRICT_LEVELS)
    levels[is_district] = written[is_district].to_numpy(object).astype(int)
    return levels


def storeys(tags: Tags) -> np.ndarray:
    """Return how many storeys each building has, by its levels or else its height, or NaN."""
    levels = _numbers(tags["building:levels"], r"(\d+(?:[.,]\d+)?)")
    metres = _numbers(tags["height"], r"(\d+(?:[.,]\d+)?) ?m?")
    return np.where(np.isnan(levels), metres / _METRES_A_STOREY, levels)


def in_sight(tags: Tags) -> pd.Series:
    """Say whether a map of the ground should show each object."""
    is_in_open = tags["tunnel"].isin(["", "no", "building_passage"])
    is_in_open &= (tags["location"] != "underground") & tags["indoor"].isin(["", "no"])
    # A pavement would only double its street.
    return is_in_open & ~tags["footway"].isin(["sidewalk", "crossing"])


def _kinds(table: Table, tags: Tags, *further_kinds: str) -> pd.Series:
    """Return each object's kind by a table, in a column that has room for some further kinds."""
    listed = sorted({kind for kinds in table.values() for kind in kinds.values()})
    names = ["", *listed, *further_kinds]
    codes = np.zeros(len(tags), np.int8)
    for key, kind_of_value in table.items():
        values = tags[key].cat
        code_of_value = [names.index(kind_of_value.get(value, "")) for value in values.categories]
        codes = np.where(codes == 0, np.array(code_of_value, np.int8)[values.codes], codes)
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(names)))


def _numbers(column: pd.Series, pattern: str) -> np.ndarray:
    """Return the number in each value that fits a pattern, and NaN for any other."""
    digits = column.cat.categories.str.extract(f"^{pattern}$", expand=False).str.replace(",", ".")
    return pd.to_numeric(digits, errors="coerce").to_numpy(float)[column.cat.codes]
