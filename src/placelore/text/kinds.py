"""What the name of a category says of a place. Atlases and guides share these definitions.

The words are those of Foursquare, Gowalla, Yelp, Overture and OpenStreetMap. An English name ends with what the place
is: a "Wine Bar" is a bar, and an "Office Supplies Store" is no office.
"""

import re
import unicodedata
from functools import cache, lru_cache

HOME = "private homes"

_PATH = re.compile(r"\s*(?:>|=|::?)\s*")
_ALTERNATIVES = re.compile(r"[/()]")
_CATCH_ALL = re.compile(r"(other|general|miscellaneous|unknown|uncategori[sz]ed)\b", re.IGNORECASE)
_TOWN = re.compile(
    r"[^,\d]+, [A-Z]{2}|(City|Town|Township|Village|Borough) of [A-Z][^,]*"
)  # "Springfield, IL".
_PLURAL = re.compile(r"(?<=\w\w)ies$|(?:(?<=ch|sh|ss)|(?<=x)|(?<=bus))es$|(?<=\w\w[^su])s$")

# "Home Depot", "Funeral Home" and "Opera House" are not homes, so a name must be nothing but these words.
_HOME = re.compile(
    r"(building )?((my|our|own|private|single|multi|family|friend|parent|semi|detached|semidetached|terraced|mobile"
    r"|row|town) )*(home|house|residence|residential( building)?|apartment( building| complex)?|condo|condominium|flat"
    r"|dwelling|detached|townhouse|townhome|farmhouse|houseboat|bungalow|duplex|housing development|apartment or condo"
    r"|static caravan|casa|hogar|vivienda|residencia|maison|domicile|zuhause|wohnung|wohnhaus|自宅|住宅)"
    r"( (priv\w+|apartment|condo|home|house))*"
)
# Kinds that nobody wants recommended, as the phrases that their names end with. One with ^ is a whole name, and one
# with * may stand anywhere in it. The first kind that fits counts.
_MUNDANE = {
    "clinics": """*medical, *hospital, *clinic, *doctor, *physician, *dentist, *dental, *dentistry, *surgeon, *surgery,
        *urgent care, *emergency room, *healthcare, *health care, *mental health, *rehabilitation, *hospice, *dialysis?,
        *chiropractor, *veterinarian, *veterinary, *counseling, *counselling, *maternity, health center, health centre,
        health service, medicine, ^health, family practice, \\w*therapist, \\w*therapy, \\w+ologist, \\w+ology,
        \\w+iatrist, \\w+iatric, \\w+iatrician, \\w+odontist, optometrist, acupuncturist, acupuncture, midwife,
        laboratory, blood bank, blood donation, nursing home, assisted living, healer""",
    "schools": """school, preschool, kindergarten, daycare, day care, childcare, child care, *college, *university,
        *campus, academy, education, student center, lecture hall, classroom, fraternity house, sorority house""",
    "banks": "bank, banking, atm, credit union, currency exchange, *financial, *insurance, check cashing service",
    "housing": """housing, housing estate, housing complex, housing cooperative, dorm, dormitory, residence hall,
        trailer park, mobile home park, retirement home, residential area""",
    "roads": """road, street, highway, motorway, freeway, *expressway, *turnpike, intersection, bridge, tunnel,
        toll booth, toll plaza, rest area, rest stop, *parking, car park, border crossing, gas station, fuel station,
        petrol station, ^fuel, charging station, service station""",
    "workplaces": """office, *coworking, *co working, workplace, ^work, headquarter, company, firm, agency, startup,
        factory, warehouse, plant, manufacturer, *industrial, *corporate, distribution center, conference room,
        meeting room, building, skyscraper, commercial area, professional other place, professional service,
        real estate, lawyer, attorney, accountant, *government, city hall, town hall, townhall, courthouse, *embassy,
        *consulate, *military, *police, fire station, fire department, radio station, tv station, television station,
        prison, jail, voting booth, polling station, funeral home, funeral service, homeless shelter,
        social facility""",
    "transit": """*airport, aerodrome, heliport, airline, terminal, ^gate, ^plane, station, stop, halt, ^platform,
        subway, metro, railway, rail, ^train, tram, bus, bus line, ferry, taxi, taxi stand, taxi rank, transit,
        transport, transportation, transportation service, transport hub, ^travel, general travel, travel lounge,
        moving target, rental car location, car rental, bike share""",
    "districts": """neighborhood, neighbourhood, ^district, borough, suburb, ^quarter, ^city, ^town, ^village, county,
        ^state, ^country, ^region, municipality, locality""",
}
MUNDANE_KINDS = tuple(_MUNDANE)
# What people choose to go to. The first that fits counts.
_PASTIMES = {
    "eating and drinking": """*restaurant, *cafe, *coffee, tea room, tea house, bakery, bar, pub, gastropub, tavern,
        brewery, winery, *nightlife, nightclub, night club, speakeasy, beer garden, food, food truck, food court, joint,
        diner, deli, bistro, brasserie, steakhouse, *pizza, pizzeria, *noodle, *breakfast, *brunch, *dessert,
        (bagel|donut|cupcake|ice cream|sandwich|salad|soup|taco|burrito|snack|chip)( shop| place)?, burger""",
    "culture": """museum, gallery, theater, theatre, cinema, (jazz|comedy|rock) club, concert hall, (music|art) venue,
        *landmark, *historic, *historical, monument, attraction, zoo, aquarium, box office""",
    "outdoors and sport": "park, garden, beach, lake, trail, playground, gym, stadium, *fitness, *yoga",
    "shopping": "market, supermarket, mall, shop, store, bookstore, boutique",
    "other": "hotel, *aromatherapy, *massage, *astrology, *mixology",
}
_NO_PASTIME = re.compile(
    r"(car|trailer|home|industrial) park$|^(airport|college|corporate|medical) "
)
# Health, worship, sexuality, shelters, the law and politics.
_SENSITIVE = """*pharmacy, *drugstore, *chemist, *dispensary, *cannabis, *rehab, *addiction, *abortion, *fertility,
    *family planning, *planned parenthood, *hiv, *cancer, *weight loss, *hearing aid, *optician, *psych\\w+, *funeral,
    *church, *chapel, *cathedral, *basilica, *parish, *mosque, *masjid, *synagogue, *temple, *shrine, *monastery,
    *convent, *gurdwara, *kingdom hall, *worship, *prayer, *religious, *religion, *spiritual, *kosher, *halal,
    *christian, *catholic, *jewish, *muslim, *islamic, *buddhist, *hindu, *sikh, *gay, *lesbian, *lgbt\\w*, *queer,
    *adult, *erotic, *sex, *strip club, *stripclub, *brothel, *swinger\\w*, *love hotel, *shelter, *refuge, *refugee,
    *homeless, *food bank, *soup kitchen, *halfway house, *social facility, *social service, *welfare, *asylum, *law,
    *lawyer, *attorney, *legal, *solicitor, *courthouse, ^court, (family|criminal|supreme|district|county) court,
    *police, *prison, *jail, *correctional, *probation, *bail, *immigration, *political, *campaign, *labor union"""
# These end like a category that they are not.
_FALSE_FRIENDS = """(internet|gaming|cyber) cafe,
    (salad|juice|snack|sushi|oyster|nail|milk|coffee|espresso|smoothie) bar,
    (car|trailer|rv|home|business|industrial|office) park, (food|blood) bank, (funeral|nursing) home,
    (post|box|doctor|dentist) office, beer garden"""


def fold(name: str) -> str:
    """A name without its case, accents, punctuation or spacing."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.casefold()))
    return " ".join(
        re.findall(
            r"[^\s!-/:-@\[-`{-~\u2000-\u206f\u3001\u3002]+", unicodedata.normalize("NFC", plain)
        )
    )


@lru_cache(maxsize=2**14)
def words(name: str) -> str:
    """A folded name in the singular, so that "Doctor's Offices" is "doctor office"."""
    singular = (
        _PLURAL.sub(lambda end: "y" * (end[0] == "ies"), word)
        for word in fold(name).split()
        if word != "s"
    )
    return " ".join(
        re.sub("ie$", "y", word) for word in singular
    )  # "Movie", like "Movies", becomes "movy".


@cache
def _pattern(phrases: str) -> re.Pattern[str]:
    listed = [" ".join(phrase.split()) for phrase in phrases.split(",")]
    whole, anywhere = (
        "|".join(one[1:] for one in listed if one[0] == mark) or "(?!)" for mark in "^*"
    )
    ends = "|".join(one for one in listed if one[0] not in "^*") or "(?!)"
    return re.compile(rf"^({whole})$|\b({anywhere})\b|\b({ends})$")


def _parts(steps: list[str]) -> list[str]:
    """Each name that these steps of a path give: "Deli / Bodega" gives two."""
    return [part for step in steps for one in _ALTERNATIVES.split(step) if (part := words(one))]


def is_home(name: str) -> bool:
    """Whether a category, or the last step of a path such as "Community > Home (private)", is somebody's home."""
    return bool(_HOME.fullmatch(words(_PATH.split(name)[-1])))


def is_vague(name: str) -> bool:
    """Whether a category is a mere number, or a catch-all such as "Other Great Outdoors"."""
    return name.isdecimal() or bool(_CATCH_ALL.match(_PATH.split(name)[-1]))


def pastime(name: str) -> str:
    """Such as "eating and drinking", for a category that people plainly choose to go to. Otherwise it is empty."""
    parts = [part for part in _parts(_PATH.split(name)[-1:]) if not _NO_PASTIME.search(part)]
    return next(
        (kind for kind in _PASTIMES if any(map(_pattern(_PASTIMES[kind]).search, parts))), ""
    )


def mundane_kind(name: str) -> str:
    """Such as "transit" or "clinics", for a category that people go to because they must. Otherwise it is empty."""
    if is_home(name):
        return HOME
    steps = _PATH.split(name)
    # The first step of a path is too broad, as "Travel and Transportation" holds the hotels.
    for part in [] if pastime(name) else _parts(steps[:0:-1] or steps):
        for kind, phrases in _MUNDANE.items():
            if _pattern(phrases).search(part):
                return kind
    return "districts" if _TOWN.fullmatch(name) and not pastime(name) else ""


def is_sensitive(name: str) -> bool:
    """Whether a visit to a place of this category, or of this name, tells of someone's health, faith or the like."""
    patterns = _pattern(_SENSITIVE), _pattern(_MUNDANE["clinics"])
    return any(pattern.search(part) for part in _parts(_PATH.split(name)) for pattern in patterns)


def matching(wanted: str, names: list[str]) -> list[int]:
    """The category of this name and its varieties, as "Thai Restaurant" is of "restaurants".

    Where there is none of the name, those that hold it as whole words, as "Wine Bar" holds "wine".
    """
    phrase = words(wanted)
    if not phrase:
        return [code for code, name in enumerate(names) if name == wanted]
    parts = [[words(name), *_parts(_PATH.split(name))] for name in names]
    sought = f" {phrase} $" if any(phrase in own for own in parts) else f" {phrase} "
    found = [
        (code, part) for code, own in enumerate(parts) for part in own if sought in f" {part} $"
    ]

    def misnamed(part: str) -> bool:
        return (
            " " not in phrase
            and part.endswith(f" {phrase}")
            and bool(_pattern(_FALSE_FRIENDS).search(part))
        )

    return sorted(
        {code for code, part in found if not misnamed(part)} or {code for code, _ in found}
    )
