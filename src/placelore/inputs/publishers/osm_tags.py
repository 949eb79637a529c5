"""OpenStreetMap tags as plain words."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from placelore import taxonomy
from placelore.taxonomy.spelling import fold

if TYPE_CHECKING:
    from placelore.inputs.formats.osm_elements import Tags

# Under these keys every value is a kind of place, except street furniture and the like.
_ALL_BUT = {
    "amenity": """
        ashtray atm bbq bench bicycle_parking bicycle_repair_station binoculars charging_station
        clock compressed_air life_boat luggage_locker dog_toilet drinking_water fountain give_box
        grit_bin hunting_stand letter_box life_ring loading_dock lounger motorcycle_parking
        parcel_locker parking_entrance parking_space payment_terminal photo_booth post_box
        public_bookcase recycling sanitary_dump_station shelter shower smoking_area table telephone
        ticket_validator toilets trolley_bay vacuum_cleaner vending_machine waste_basket
        waste_disposal water_point watering_place
        """,
    "shop": "",
    "tourism": "information camp_pitch",
    "leisure": "bleachers firepit outdoor_seating picnic_table slipway",
    "office": "",
    "craft": "",
    "healthcare": "",
    "historic": "boundary_stone milestone wayside_cross",
    "club": "",
}
# Under these keys only the values listed are.
_ONLY = {
    "railway": "station halt tram_stop",
    "aeroway": "aerodrome terminal heliport",
    "aerialway": "station",
    "highway": "bus_stop",
    "public_transport": "station",
    "place": "square",
    "natural": "beach wood peak",
    "man_made": "lighthouse observatory works pier",
    "landuse": """
        allotments cemetery commercial farmland forest industrial military port recreation_ground
        residential retail vineyard
        """,
    "building": """
        apartments cathedral chapel church college commercial dormitory government hospital hotel
        industrial mosque museum office residential retail school stadium synagogue temple
        train_station university warehouse
        """,
}
# Without a name these are mostly private, or just a part of some other place.
_NEED_A_NAME = """
    amenity=parking leisure=garden leisure=swimming_pool leisure=track man_made=pier natural=wood
    building=apartments building=commercial building=industrial building=office
    building=residential building=retail building=warehouse
    """
_ENDED = "disused|abandoned|demolished|razed|destroyed|removed|closed|was"
_GONE = re.compile(rf"(no|none|vacant|unsigned|{_ENDED})(_|$)|(proposed|construction)$")
_FORMER = re.compile(
    rf"({_ENDED}|proposed|construction):({'|'.join([*_ALL_BUT, 'railway', 'aeroway', 'building'])})"
)
# A tag's category is its value, or the name of its kind. For these tags, neither would do.
_WORDING = {
    "aerialway=station": "cable car station",
    "aeroway=aerodrome": "airport",
    "amenity=artwork": "public art",
    "amenity=fuel": "fuel station",
    "building=commercial": "commercial building",
    "building=government": "government office",
    "building=industrial": "industrial building",
    "building=retail": "retail building",
    "building=train_station": "railway station",
    "landuse=commercial": "commercial area",
    "landuse=industrial": "industrial area",
    "landuse=military": "military area",
    "landuse=retail": "retail area",
    "public_transport=station": "transit station",
    "railway=halt": "railway station",
    "railway=station": "railway station",
    "station=light_rail": "light rail station",
    "station=subway": "subway station",
}
# These values are too terse or too odd to show, so their kinds' names are shown.
_TERSE = """
    amenity=biergarten amenity=bureau_de_change amenity=doctors amenity=fast_food
    amenity=grave_yard amenity=ice_cream amenity=police amenity=taxi amenity=townhall
    building=apartments leisure=fitness_centre leisure=pitch office=it shop=alcohol
    shop=convenience shop=doityourself shop=mall tourism=artwork tourism=attraction tourism=gallery
    """
# The words that people search for, where a category lacks them.
_EVERYDAY_WORDS = {
    "cafe": "coffee",
    "commercial area": "offices",
    "fuel station": "petrol gas",
    "gym": "fitness centre",
    "railway station": "train",
    "residential area": "housing",
    "retail area": "shops",
    "subway station": "metro",
    "supermarket": "grocery",
}
_NOUNS = ("shop", "office", "club")  # shop=books is a "books shop", but shop=bakery a "bakery".
_TELLING_KEYS = ("craft", "healthcare", "historic")  # Each is a kind, whatever its value.
_SAYS_ITSELF = """
    bakery butcher deli florist greengrocer hairdresser kiosk laundry newsagent optician
    supermarket tailor
    """
_DETAILS = (
    "cuisine",
    "sport",
    "religion",
    "denomination",
    "museum",
    "artwork_type",
    "healthcare:speciality",
    "clothes",
)
_CONTACT = re.compile(r"(?:https?://|www\.)\S+|\S+@\S+\.\w+|\+?\d(?:[ ().-]{0,2}\d){8,}")

KEYS = (*_ALL_BUT, *_ONLY)  # Those that can make a place.
_SIGHTS = """
    tourism=attraction tourism=museum tourism=zoo tourism=theme_park leisure=park leisure=stadium
    place=square amenity=university amenity=theatre amenity=townhall amenity=hospital
    amenity=place_of_worship railway=station aeroway=aerodrome shop=mall
    """

_EXCLUDED = {key: set(values.split()) for key, values in _ALL_BUT.items()}
FURNITURE = sorted(_EXCLUDED["amenity"])
# A pattern for every key that ``describe`` looks at.
READ = "|".join(
    [*KEYS, *_DETAILS, "name(:en)?|brand|station|disused|abandoned|opening_hours", _FORMER.pattern]
)
_INCLUDED = {key: set(values.split()) for key, values in _ONLY.items()}
_UNLESS_NAMED = set(_NEED_A_NAME.split())
_NO_NOUN = set(_SAYS_ITSELF.split())
_NAMED_BY_KIND = set(_TERSE.split())
_CACHED_TAGS = 2**12
_MAX_LETTERS = 300
_TRANSLATIONS_A_POINT = 5

Tag: TypeAlias = tuple[str, str]  # A key and its value.


def may_be_places(tags: "Tags") -> np.ndarray:
    """Say which of many elements have a tag that can make a place. ``describe`` judges those."""
    has_tag = tags.has(*_EXCLUDED)
    for key, values in _INCLUDED.items():
        has_tag |= tags[key].isin(values).to_numpy()
    return has_tag


def describe(tags: Mapping[str, str]) -> tuple[str, str, str] | None:
    """The name, categories and description of a place, or None for anything else."""
    kinds = _kinds(tags)
    if not kinds or "yes" in (tags.get("disused"), tags.get("abandoned")):
        return None
    name = public(tags.get("name") or tags.get("name:en") or tags.get("brand") or "")
    if not name:
        kinds = [kind for kind in kinds if "=".join(kind) not in _UNLESS_NAMED]
    if not kinds:
        return None

    categories = [_category(key, value) for key, value in kinds]
    everyday = [_everyday_words(key, _category(key, value)) for key, value in kinds]
    details = [value for key in _DETAILS for value in _values(tags, key)]
    details = [value.replace("_", " ") for value in details if value not in ("yes", "multi")]
    english_name = public(tags.get("name:en", ""))
    aliases = [] if english_name in name else [english_name]
    # A brand is found by the start of a name, so "Supermercado Spar" must list its own.
    brands = [brand.strip() for brand in public(tags.get("brand", "")).split(";")]
    aliases += [brand for brand in brands if not f"{fold(name)} ".startswith(f"{fold(brand)} ")]
    words = dict.fromkeys([*everyday, *details, *aliases])
    return name, "|".join(dict.fromkeys(categories)), ", ".join(word for word in words if word)


def _kinds(tags: Mapping[str, str]) -> list[Tag]:
    """The tags that say what kind of place an element is."""
    kinds = [
        (key, value)
        for key, unwanted in _EXCLUDED.items()
        for value in _values(tags, key)
        if value not in unwanted
    ]
    if not kinds:
        # These keys count only when no other does: a cafe in a former church is a cafe.
        key = next((key for key, wanted in _INCLUDED.items() if tags.get(key) in wanted), None)
        if key is None:
            return []
        # What was built as a hotel may be none now.
        if key != "landuse" and any(_FORMER.fullmatch(name) for name in tags):
            return []
        kinds = [(key, tags[key])]

    if tags.get("railway") == "station":
        station = ("railway", "station")
        if f"station={tags.get('station')}" in _WORDING:
            station = ("station", tags["station"])
        kinds = [station, *((key, value) for key, value in kinds if key != "railway")]
    return kinds


def prominence(tags: Mapping[str, str]) -> float:
    """How well known a place is likely to be: 0 for a minor business, up to 7 for a landmark."""
    points = 0.0
    if "wikipedia" in tags:
        points += 2
    if "wikidata" in tags:
        points += 1
    if points:
        # A name in many languages counts only for a place that someone has written about.
        translations = sum(key.startswith("name:") for key in tags)
        points += min(2, translations / _TRANSLATIONS_A_POINT)
    if any(f"{key}={tags[key]}" in _SIGHTS.split() for key in KEYS if key in tags):
        points += 1
    if "historic" in tags or "heritage" in tags:
        points += 1
    return points


def _values(tags: Mapping[str, str], key: str) -> list[str]:
    """The values of a key, in lower case, less those that say that the thing is gone."""
    if key not in tags:
        return []
    values = (value.strip().lower() for value in re.split("[;,|]", public(tags[key])))
    return [value for value in values if value and not _GONE.match(value)]


@lru_cache(maxsize=_CACHED_TAGS)
def _category(key: str, value: str) -> str:
    """A tag in words that the taxonomy reads as the tag's own kind."""
    tag = f"{key}={value}"
    if tag in _WORDING:
        return _WORDING[tag]
    words = key if value == "yes" else value.replace("_", " ")
    has_noun = value in _NO_NOUN or words.endswith((key, "store", "agent", "agency"))
    if key in _NOUNS and not has_noun:
        words = f"{words} {key}"

    kind_of_words = taxonomy.kind_named(words, ["en"], homes=True)
    kind = taxonomy.identified(tag)
    if kind and (kind != kind_of_words or tag in _NAMED_BY_KIND):
        return kind.lower()
    if kind or key not in _TELLING_KEYS:
        return words
    # The taxonomy lacks this tag, so its key has to say what the place is.
    kind_of_key = taxonomy.identified(f"{key}=*").lower()
    if value == "yes":
        return kind_of_key
    return words if kind_of_words else f"{kind_of_key} > {words}"


def _everyday_words(key: str, category: str) -> str:
    if category in _EVERYDAY_WORDS:
        return _EVERYDAY_WORDS[category]
    if key in ("shop", "historic") and key not in category:
        return key
    return ""


def public(text: str) -> str:
    """Text without web addresses, e-mail addresses and phone numbers."""
    return " ".join(_CONTACT.sub(" ", text[:_MAX_LETTERS]).split())
