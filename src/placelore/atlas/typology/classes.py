"""The *class* of each region: the one phrase that says most of it, such as "industry".

Rules give it, from the best evidence that the region has: its built form, else how many live there,
else the uses of its places. So a class claims nothing that the data cannot know.
"""

from collections.abc import Mapping

import numpy as np

from placelore.atlas.typology.survey import COMMERCE, Measure, Survey, ratio
from placelore.streets import fabric

NONE = ""
_CENTRE = "commercial centre"

Rules = list[tuple[str | np.ndarray, np.ndarray]]  # Each is a class, and the regions that it fits.

# The class that goes with each sort of fabric, where that is the commonest.
_RESIDENTIAL_STREETS = "residential streets"
_COUNTRYSIDE = "countryside"
_NATURE = "woods and natural land"
_OUTSKIRTS = "villages and outskirts"
_HOUSING = {
    "dense housing": fabric.COMPACT,
    "apartment blocks": ("apartment blocks",),
    "houses and villas": ("houses", "scattered houses"),
    _RESIDENTIAL_STREETS: (fabric.UNMAPPED,),
}
_WORKPLACES = {
    "industry": ("industry",),
    "offices and retail": ("offices and retail",),
    "campuses and public buildings": ("institutions",),
    "large buildings": ("large buildings",),
    "railway land": ("railway land",),
}
_OPEN_GROUND = {
    "parks": ("parks",),
    _NATURE: ("wild land",),
    _COUNTRYSIDE: ("farmland", "open country", "scattered houses"),
    "open land": ("open land in town",),
    "military land": ("military land",),
    "airfield": ("airfield",),
}
# Classes that are akin, and so can share a type where there is no room for each.
FAMILIES = (
    (*_OPEN_GROUND, "water", _OUTSKIRTS),
    ("industry", "offices and retail", "large buildings", "railway land"),
)
_TOWN_SHARE = 0.3  # A region with less of its land built-up is open ground.
_VILLAGE_SHARE = 0.15  # Unless it has this share, and a village's worth of built-up ground.
_VILLAGE_KM2 = 0.15
_OUTLYING_SHARE = 0.3  # Of rural ground, among which streets are a village or an outskirt.
_PARK_SHARE = 0.5
_WATER_SHARE = 0.9

# The fewest residents to a square kilometre of each class.
_DENSITIES = {
    "very dense housing": 35_000,
    "dense housing": 12_000,
    "medium-density housing": 5_000,
    "thinly populated": 1_000,
    "few residents": 0,
}

# A centre has five times its town's businesses to a square kilometre of built-up ground, as maps
# differ in how many they hold. But the higher of two limits is always enough, and the lower needed.
_CENTRE_TIMES_TOWN = 5
_CENTRE_PER_KM2 = (100, 500)
_TIMES_CITY = 2.5  # Or so many times its city's, both for each resident and for its size.
_FEWEST_IN_A_CENTRE = 6
# A historic centre has so many historic sites, and so many of those and places of worship together.
_HISTORIC_PER_KM2 = 5
_FEWEST_HISTORIC = 2
_HERITAGE_PER_KM2 = 20
_FEWEST_HERITAGE = 4

# A use dominates a region if it has this share of the places, and this many times its share in the
# city. The region's class is then the use's name, or the one given here.
_DOMINANT_SHARE = 0.35
_DOMINANT_QUOTIENT = 2.5
_FEWEST_OF_A_USE = 5
_CLASS_OF_USE = {
    "shops": "shopping area",
    "colleges": "campuses",
    "workshops": "workshops and industry",
    "homes": "housing",
}
# At some hours one use fills much of a city's texts, and no region can have far more of it.
_MOST_TEXTS_SHARE = 0.6
_MOST_TEXTS_QUOTIENT = 1.5
# The density of places, against 1 for the city's.
_BUSY = 1.5
_QUIET = 0.5
_FEWEST_IN_A_BUSY_AREA = 3


def classes(survey: Survey) -> np.ndarray:
    """Return each region's class. It is ``NONE`` where only attributes or trips are known."""
    rules = [*_by_form(survey), *_by_residents(survey), *_by_uses(survey)]
    names = np.full(len(survey.cities), NONE, object)
    for name, fits in reversed(rules):
        names = np.where(fits, name, names)
    return names


def _by_form(survey: Survey) -> Rules:
    if survey.form.empty:
        return []
    built = survey.ground(*fabric.BUILT_UP) - survey.ground("scattered houses")
    lived_in = survey.ground(*fabric.HOUSING)
    open_ground = _commonest(survey, _OPEN_GROUND)
    is_park = survey.ground("parks") > _PARK_SHARE
    is_town = (built >= _TOWN_SHARE) & ~is_park
    is_work = survey.ground(*fabric.WORKPLACES) > lived_in
    is_centre = _is_centre(survey)

    housing = _commonest(survey, _HOUSING)
    is_rural = np.isin(open_ground, [_COUNTRYSIDE, _NATURE])
    has_village = (built >= _VILLAGE_SHARE) & (built * survey.land_km2 >= _VILLAGE_KM2)
    is_unmapped = housing == _RESIDENTIAL_STREETS
    is_outlying = is_unmapped & (survey.ground(*fabric.RURAL) >= _OUTLYING_SHARE)

    # Where the buildings are not mapped, the number of residents says more than the streets do.
    density = survey.residents / survey.built_km2
    is_crowded = is_unmapped & (density >= _DENSITIES["dense housing"])
    is_unpeopled = density < _DENSITIES["thinly populated"]
    # And no region is rural if it has a town's people on all its land, however bare its map is.
    is_peopled = survey.residents / survey.land_km2 >= _DENSITIES["medium-density housing"]
    is_open = ~is_town & ~np.isnan(built) & (is_park | ~is_peopled)
    return [
        ("water", (survey.form["water"].to_numpy() >= _WATER_SHARE) & ~is_centre),
        (_OUTSKIRTS, is_open & is_rural & has_village & ~is_work),
        (open_ground, is_open),
        ("historic centre", is_town & _is_historic(survey)),
        ("mixed-use centre", is_town & is_centre),
        (_commonest(survey, _WORKPLACES), is_town & is_work),
        (_OUTSKIRTS, is_town & is_outlying & ~is_peopled),
        ("high-rise housing", is_town & (survey.ground("towers") > lived_in / 2)),
        ("dense housing", is_town & is_crowded),
        (housing, is_town & ~is_unpeopled),
    ]


def _is_centre(survey: Survey) -> np.ndarray:
    """Mark the regions that are thick with businesses, leaving their industrial land aside."""
    businesses = survey.count(*COMMERCE)
    works_km2 = np.nan_to_num(survey.ground("industry", "railway land")) * survey.land_km2
    km2 = np.maximum(survey.built_km2 - works_km2, survey.built_km2 / 2)
    in_city = Measure("", "", businesses, km2).pooled(survey.cities)[survey.cities]
    least_per_km2 = np.clip(_CENTRE_TIMES_TOWN * in_city, *_CENTRE_PER_KM2)
    return businesses >= np.maximum(least_per_km2 * km2, _FEWEST_IN_A_CENTRE)


def _is_historic(survey: Survey) -> np.ndarray:
    """Mark the compact regions that are thick with historic sites and places of worship.

    Museums and monuments are no evidence, as a new quarter may have as many as an old one.
    """
    km2 = survey.built_km2
    has_sites = survey.historic >= np.maximum(_HISTORIC_PER_KM2 * km2, _FEWEST_HISTORIC)
    heritage = survey.historic + survey.worship
    has_heritage = heritage >= np.maximum(_HERITAGE_PER_KM2 * km2, _FEWEST_HERITAGE)
    compact = survey.ground(*fabric.COMPACT)
    core = compact + survey.ground("offices and retail", "institutions")
    is_compact = (core > survey.ground(*fabric.BUILT_UP) / 2) & (compact > 0)
    return has_sites & has_heritage & is_compact


def _commonest(survey: Survey, fabrics_of: Mapping[str, tuple[str, ...]]) -> np.ndarray:
    """Return, for each region, the one of some classes whose fabrics cover most of it."""
    shares = np.column_stack([survey.ground(*fabrics) for fabrics in fabrics_of.values()])
    return np.array(list(fabrics_of), object)[np.nan_to_num(shares).argmax(axis=1)]


def _by_residents(survey: Survey) -> Rules:
    density = survey.residents / survey.built_km2
    use, is_dominant = _dominant_use(survey)
    is_dense = density >= _DENSITIES["dense housing"]
    return [
        (use, is_dominant & (use != _CLASS_OF_USE["homes"]) & ~is_dense),
        (_CENTRE, _is_commercial(survey, _TIMES_CITY) & _serves_others(survey)),
        *[(name, density >= least) for name, least in _DENSITIES.items()],
    ]


def _serves_others(survey: Survey) -> np.ndarray:
    """Mark the regions that have far more businesses than their own residents would keep."""
    residents = np.maximum(survey.residents, 1)
    return survey.against_city(survey.count(*COMMERCE), residents) >= _TIMES_CITY


def _is_commercial(survey: Survey, times_city: float) -> np.ndarray:
    """Mark the regions whose places are mostly businesses, so many times as dense as the city's."""
    businesses = survey.count(*COMMERCE)
    is_dense = survey.against_city(businesses, survey.built_km2) >= times_city
    return is_dense & (businesses > survey.places / 2) & (businesses >= _FEWEST_IN_A_CENTRE)


def _by_uses(survey: Survey) -> Rules:
    density = survey.against_city(survey.places, survey.built_km2)
    is_slight = (density > 0) & (survey.places < _FEWEST_IN_A_BUSY_AREA)
    return [
        _dominant_use(survey),
        (_CENTRE, _is_commercial(survey, _CENTRE_TIMES_TOWN)),
        ("quiet area", (density < _QUIET) | is_slight),
        ("busy area", density >= _BUSY),
        ("moderately busy area", density >= _QUIET),
    ]


def _dominant_use(survey: Survey) -> tuple[np.ndarray, np.ndarray]:
    """Return the class of the use that sets each region apart most, and whether one dominates."""
    counts = survey.uses.to_numpy()
    if not counts.size:
        return np.full(len(counts), NONE, object), np.zeros(len(counts), bool)
    shares = ratio(counts, survey.places[:, None])
    quotients = np.column_stack([survey.against_city(count, survey.places) for count in counts.T])
    dominates = (shares >= _DOMINANT_SHARE) & (quotients >= _DOMINANT_QUOTIENT)
    if survey.of_texts:
        dominates |= (shares >= _MOST_TEXTS_SHARE) & (quotients >= _MOST_TEXTS_QUOTIENT)
    dominates &= counts >= _FEWEST_OF_A_USE
    names = np.array([_CLASS_OF_USE.get(use, use) for use in survey.uses], object)
    dominant_shares = np.where(dominates, shares, 0)
    return names[dominant_shares.argmax(axis=1)], dominant_shares.max(axis=1) > 0
