"""What OpenStreetMap's tags mean to a street map.

An object may be a line or an area of some kind, and may lend the map a label of some kind. Where it
is none of these, the kind is "".
"""

from collections.abc import Mapping

Tags = Mapping[str, str]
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

KEYS = sorted({*_LINES, *_AREAS, *_LABELS, "boundary"})  # An object without any is not read.
AREAS = {"building", "landmark", *(kind for kinds in _AREAS.values() for kind in kinds.values())}
STREETS = ("motorway", "primary", "tertiary", "minor", "pedestrian")
SETTLEMENTS = ("town", "district")  # The kinds of label that name no one spot.

# The values of admin_level within a town: a borough, and then two levels of neighbourhood.
BOROUGH_LEVEL = 9
_DISTRICT_LEVELS = ("9", "10", "11")


def line(tags: Tags) -> str:
    """Return the kind of line that an object is."""
    if tags.get("area") == "yes" or tags.get("type") == "multipolygon":
        return ""
    return _kind(_LINES, tags)


def area(tags: Tags) -> str:
    """Return the kind of area that an object is."""
    if tags.get("building", "no") not in ("no", "roof"):
        return "building"
    if line(tags):
        return ""
    return _kind(_AREAS, tags)


def home(tags: Tags) -> str:
    """Return "house" for a private home or its grounds, "flats" for a block of them, or ""."""
    if tags.get("tourism") == "museum":
        return ""
    is_garden_or_drive = tags.get("leisure") == "garden" or tags.get("highway") == "service"
    if is_garden_or_drive and tags.get("access") == "private":
        return "house"
    return _kind(_HOMES, tags)


def label(tags: Tags) -> str:
    """Return the kind of label that an object lends to a map.

    A "paving" may be a square, or only the surface of a street.
    """
    if "name" not in tags or home(tags):
        return ""
    kind = _kind(_LABELS, tags)
    if kind == "station" and tags.get("station") == "subway":
        return "metro"
    if not kind and tags.get("highway") == "pedestrian" and not line(tags):
        return "paving"
    return kind


def district_level(tags: Tags) -> int:
    """Return the administrative level of a border within a town, or 0 for anything else."""
    level = tags.get("admin_level", "")
    if tags.get("boundary") == "administrative" and level in _DISTRICT_LEVELS:
        return int(level)
    return 0


def in_sight(tags: Tags) -> bool:
    """Say whether a map of the ground should show an object."""
    if tags.get("tunnel", "no") not in ("no", "building_passage"):
        return False
    if tags.get("location") == "underground" or tags.get("indoor", "no") != "no":
        return False
    # A pavement would only double its street.
    return tags.get("footway") not in ("sidewalk", "crossing")


def walkable(tags: Tags) -> bool:
    """Say whether anyone may walk along an object."""
    if "highway" not in tags:
        return False
    if tags["highway"].startswith("motorway") or tags.get("motorroad") == "yes":
        return tags.get("foot") in ("yes", "designated")
    access = tags.get("foot", tags.get("access"))
    return access not in ("no", "private")


def _kind(table: Table, tags: Tags) -> str:
    for key in table:
        if key in tags and tags[key] in table[key]:
            return table[key][tags[key]]
    return ""
