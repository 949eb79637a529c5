"""The layouts that are known by their headers. The first that fits applies.

``Layout`` explains the notation. Its first arguments are the layout's name, the kinds of table that
it may be, the headers that it is known by, its roles, and the marks of rows to leave out.
"""

import re

from placelore.inputs.formats.osm import CREDIT
from placelore.inputs.formats.sheets import NO_PLACE, UNUSABLE, to_text
from placelore.inputs.parsing import census
from placelore.inputs.parsing.roles import key
from placelore.inputs.publishers import openstreetmap
from placelore.inputs.publishers.layout import OWN_CATEGORY, Layout, Row
from placelore.inputs.publishers.osm_tags import FURNITURE, KEYS, READ
from placelore.spatial import china

# These match the headers that hold OpenStreetMap's tags, and those that tell its elements apart.
_TAGS = rf"(\w+\.)?({'|'.join(KEYS)})|(other_|all_)?tags"
_ELEMENT = r"(\w+\.)?@(id|osmid|type|lat)|full_id|element(_type)?|other_tags"
# A table with a column of categories is the user's own work, so some layouts rule it out.
_OWN = "!categor(y|ies)"
# Other layouts read such a column in preference to the publisher's.
_OWN_FIRST = " > ".join(OWN_CATEGORY)
_GEOFABRIK_FURNITURE = (
    f"^({'|'.join(FURNITURE)}|camera_surveillance|toilet|(recycling|vending)_.*)$"
)
_GOOGLE_VAGUE = "point of interest, establishment"
_NATIONAL_LEVELS = "|".join(census.NATIONAL_LEVELS).replace(" ", ".")
# Each pattern in a cell of the US Census is replaced by its value here.
_CENSUS_CELLS = {
    # A number loses its commas and a final sign: 2,500- is "at most", and 250,000+ is "at least".
    r"^(\d+)(?:,(\d{3}))?(?:,(\d{3}))?(\.\d+)?[+-]?$": r"\1\2\3\4",
    # These stand for no value, as do the usual marks.
    r"^median[+-]$": "",
}


def _google_place(row: Row) -> dict[str, str]:
    """A place's id and name. In the newer API, ``name`` holds no name, but ``places/ID``."""
    cells = {key(header): to_text(cell) or "" for header, cell in row.items()}
    name = cells.get("name", "")
    place_id = cells.get("placeid") or cells.get("id", "")
    if name.startswith("places/"):
        place_id = place_id or name.removeprefix("places/")
        name = ""
    return {"place_id": place_id, "name": cells.get("displaynametext") or name}


LAYOUTS = (
    Layout(
        "Overture Maps places",
        "places",
        ["(categories|taxonomy).(primary|main)", "basic_category", "id names categories|taxonomy"],
        {
            "name": "names.primary > names > name > primary_name",
            "category": f"{_OWN_FIRST} > taxonomy.primary taxonomy.alternates"
            " > categories.primary categories.main categories.alternate"
            " > categories taxonomy > basic_category",
            "description": "taxonomy.hierarchy basic_category brand.names.primary",
        },
        {"does not exist": {"confidence": r"^0(\.0*)?$"}},
        hierarchy="taxonomy.hierarchy > basic_category",
    ),
    Layout(
        "Foursquare Open Source Places",
        "places",
        ["fsq_category_(labels|ids)"],
        {
            "category": f"{_OWN_FIRST} > fsq_category_labels > fsq_category_ids",
            "description": "description > =",
        },
        {
            "closed": {"date_closed": r"\d", "unresolved_flags": "closed"},
            "flagged as a duplicate, private or not there": {
                "unresolved_flags": "duplicate|doesnt_exist|delete|privatevenue|inappropriate"
            },
        },
        hierarchy="fsq_category_labels",
    ),
    Layout(
        "SafeGraph places",
        "places",
        ["location_name (sub|top)_category"],
        {
            "place_id": "placekey > safegraph_place_id",
            "name": "location_name",
            "category": "sub_category > top_category",
            "description": "top_category category_tags brands",
        },
    ),
    Layout(
        "Google Places",
        "places",
        [
            # An answer has only the fields that were asked for.
            r"location.latitude (primaryType)?displayName.text|googleMapsUri|primaryType",
            r"location.latitude places\[\] id|name types|formattedAddress|businessStatus",
        ],
        {
            "category": f"{_OWN_FIRST} > primaryType types > primaryTypeDisplayName.text",
            "description": "editorialSummary.text > description",
            "opening_hours": "",
        },
        vague=_GOOGLE_VAGUE,
        reads=r"(place_)?id|name|displayName\.text",
        convert=_google_place,
        makes="place_id name",
    ),
    Layout(
        "Google Places",
        "places",
        [
            "types|primaryType geometry.location.lat|displayName.text|business_?status|vicinity"
            f" {_OWN}"
        ],
        {
            "name": "displayName.text > displayName > name",
            "category": "primaryType types",
            "description": "editorialSummary.text > editorial_summary.overview > description",
            "opening_hours": "",
        },
        vague=_GOOGLE_VAGUE,
    ),
    Layout(
        "Amap's places",
        "places",
        [r"pois\[\]|typecode id name type location !lat(itude)?"],
        {"category": f"{_OWN_FIRST} > type", "geometry": "location", "recommend": ""},
        crs=china.GCJ02,
        step=";",
    ),
    Layout(
        "Baidu's places",
        "places",
        [r"uid name location.lat location.lng results\[\]|street_id|detail|detail_info.tag"],
        {
            "place_id": "uid",
            "category": f"{_OWN_FIRST} > detail_info.classified_poi_tag > detail_info.tag",
            "user_id": "",
        },
        crs=china.BD09,
        step=";",
    ),
    Layout(
        "GTFS stops",
        "places",
        ["stop_lat stop_lon"],
        {
            "place_id": "stop_id",
            "lat": "stop_lat",
            "lon": "stop_lon",
            "name": "stop_name",
            "category": "=transit_stop",
            "description": "stop_desc",
        },
        {"an entrance, or a point within a station": {"location_type": "^[234]"}},
    ),
    Layout(
        f"Geofabrik's points of interest, {CREDIT}",
        "places",
        ["osm_id code fclass"],
        {"category": "fclass"},
        {NO_PLACE: {"fclass": _GEOFABRIK_FURNITURE}},
    ),
    Layout(
        f"OpenStreetMap tags, {CREDIT}",
        "places",
        [
            f"{_ELEMENT} {_TAGS}",
            f"osm_?(id|type) {_TAGS} {_OWN}",
            f"feature_id amenity|shop|tourism|leisure|tags {_OWN}",
            rf"type id tags\.({'|'.join(KEYS)})",
            f"amenity shop|tourism|leisure {_OWN}",
        ],
        {
            "lat": "lat > center.lat",
            "lon": "lon > center.lon",
            "brand": "",
            "cuisine": "",
            "closed": "",
            "open": "",
            "recommend": "",
            "user_id": "",
        },
        reads=rf"(tags\.|properties\.)?({READ}|{openstreetmap.ID_COLUMNS}|(other_|all_)?tags)",
        convert=openstreetmap.from_row,
        makes=f"place_id name category description opening_hours {UNUSABLE}",
    ),
    Layout(
        f"OpenStreetMap elements, {CREDIT}",
        "places",
        [f"@type @lat {_OWN}", f"type id tags.name {_OWN}"],
        {
            "name": "name > tags.name",
            "lat": "lat > center.lat",
            "lon": "lon > center.lon",
            "category": "",
        },
        reads=openstreetmap.ID_COLUMNS,
        convert=lambda row: {"place_id": openstreetmap.from_row(row)["place_id"]},
        makes="place_id",
    ),
    Layout(
        "tweets",
        "texts",
        ["extended_tweet.full_text"],
        {"text": "extended_tweet.full_text > full_text > text"},
    ),
    Layout(
        "a US Census table",
        "targets attributes",
        ["geo[._]id name|geo.display-label", f"geo.?id {census.VARIABLE}"],
        marks={"describes the columns": {"GEO_ID": "^(Geography|[Ii]d)$"}},
        rewrite=_CENSUS_CELLS,
    ),
    Layout(
        "an answer of the US Census API",
        "targets attributes",
        [
            f"{levels} !geo.?id|(region.?)?id"
            for levels in ("state county tract", f"state|{_NATIONAL_LEVELS} {census.VARIABLE}")
        ],
        rewrite=_CENSUS_CELLS,
        reads="|".join(map(re.escape, census.LEVELS)),
        convert=lambda row: census.geoid({name: to_text(row[name]) or "" for name in row}),
        makes="id",
    ),
    Layout("US trips", "trips", ["trip.start.timestamp", "bike.?id user.?type"], date_order="mdy"),
    Layout("London's cycle hires", "trips", ["rental.id startstation.id"], date_order="dmy"),
)
