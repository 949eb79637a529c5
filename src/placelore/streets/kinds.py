"""What OpenStreetMap's tags mean to a street map."""

import re
from collections.abc import Mapping

Tags = Mapping[str, str]
Table = dict[str, dict[str, str]]


def _table(**kinds: str) -> Table:
    """From "key=value|value key=value" for each kind, to the kind of each key's values."""
    table: Table = {}
    for kind, text in kinds.items():
        for key, values in (pair.split("=") for pair in text.split()):
            table.setdefault(key, {}).update(dict.fromkeys(values.split("|"), kind))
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
    park="""leisure=park|garden|pitch|playground|golf_course|common|dog_park|stadium
        landuse=grass|recreation_ground|village_green|cemetery|allotments amenity=grave_yard natural=beach""",
    wood="natural=wood|scrub|heath|wetland|grassland landuse=forest|meadow",
    square="place=square highway=pedestrian amenity=marketplace",
    pier="man_made=pier|breakwater",
    airfield="aeroway=aerodrome|apron",
    civic="amenity=school|university|college|hospital landuse=education|institutional|civil",
    farm="landuse=farmland|orchard|vineyard",
    residential="landuse=residential",
    commercial="landuse=commercial|retail",
    industrial="landuse=industrial|port|railway|quarry|military|construction|brownfield",
)
_LABELS = _table(
    town="place=city|town",
    district="place=borough|suburb|quarter|neighbourhood|village",
    station="railway=station building=train_station",
    port="amenity=ferry_terminal landuse=port industrial=port leisure=marina harbour=yes",
    airport="aeroway=aerodrome",
    square="place=square amenity=marketplace",
    water="natural=water|bay|strait waterway=dock",
    park="leisure=park|garden|nature_reserve landuse=cemetery|forest natural=wood|beach place=island",
    landmark="""tourism=attraction|museum|zoo|theme_park|aquarium historic=castle|monument|palace|fort|city_gate
        amenity=place_of_worship|theatre|university|townhall|hospital|library|arts_centre|concert_hall|courthouse
        shop=mall|department_store leisure=stadium building=cathedral|government office=government
        man_made=lighthouse|bridge amenity=bus_station""",
)
_HOMES = _table(
    house="""building=house|detached|semidetached_house|terrace|villa|bungalow|cabin|farm|hut|houseboat|static_caravan
        building=garage|shed|ger|stilt_house|allotment_house place=isolated_dwelling|farm
        service=driveway garden:type=residential|private leisure=swimming_pool""",
    flats="building=apartments|residential|dormitory",
)

KEYS = sorted({*_LINES, *_AREAS, *_LABELS, "boundary"})
AREAS = {"building", "landmark", *(kind for kinds in _AREAS.values() for kind in kinds.values())}
STREETS = ("motorway", "primary", "tertiary", "minor", "pedestrian")

_CLOSED = ("no", "private")
_DISTRICT_LEVEL = re.compile("9|1[01]")


def _kind(table: Table, tags: Tags) -> str:
    for key in table:
        if key in tags and tags[key] in table[key]:
            return table[key][tags[key]]
    return ""


def line(tags: Tags) -> str:
    """The kind of line, if it is one."""
    return (
        ""
        if tags.get("area") == "yes" or tags.get("type") == "multipolygon"
        else _kind(_LINES, tags)
    )


def area(tags: Tags) -> str:
    """The kind of area, if it is one."""
    if tags.get("building", "no") not in ("no", "roof"):
        return "building"
    return "" if line(tags) else _kind(_AREAS, tags)


def home(tags: Tags) -> str:
    """What it is if people live in it: "house" for a private home or its grounds, or "flats"."""
    if tags.get("tourism") == "museum":
        return ""
    private = tags.get("access") == "private" and (
        tags.get("leisure") == "garden" or tags.get("highway") == "service"
    )
    return "house" if private else _kind(_HOMES, tags)


def label(tags: Tags) -> str:
    """The kind of name that it lends to a map, if any. A "paving" may be a square, or the surface of a street."""
    if "name" not in tags or home(tags):
        return ""
    if tags.get("station") == "subway" and _kind(_LABELS, tags) == "station":
        return "metro"
    return _kind(_LABELS, tags) or (
        "paving" if tags.get("highway") == "pedestrian" and not line(tags) else ""
    )


def district_level(tags: Tags) -> int:
    """The administrative level of a border within a town, or 0."""
    level = tags.get("admin_level", "")
    return (
        int(level)
        if tags.get("boundary") == "administrative" and _DISTRICT_LEVEL.fullmatch(level)
        else 0
    )


def in_sight(tags: Tags) -> bool:
    """Whether a map of the ground should show it. A pavement would only double its street."""
    below = (
        tags.get("tunnel", "no") not in ("no", "building_passage")
        or tags.get("location") == "underground"
    )
    return not (
        below or tags.get("indoor", "no") != "no" or tags.get("footway") in ("sidewalk", "crossing")
    )


def walkable(tags: Tags) -> bool:
    """Whether anyone may walk along it."""
    if (
        "highway" not in tags
        or tags["highway"].startswith("motorway")
        or tags.get("motorroad") == "yes"
    ):
        return tags.get("foot") in ("yes", "designated") and "highway" in tags
    return tags.get("foot", tags.get("access")) not in _CLOSED
