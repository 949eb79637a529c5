"""The urban fabric: what sort of ground each square of a raster is, judged with those round it.

The classes follow the Local Climate Zones of Stewart and Oke (2012), which part built-up ground by
how much of it buildings cover and how high they are. Most buildings are mapped without a height or
a use, so their footprints and the land's use stand in for those. The limits are absolute, and a
class means the same in every city.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

UNMAPPED = "streets without mapped buildings"
HOUSING = (
    "towers",
    "dense blocks",
    "dense small buildings",
    "apartment blocks",
    "houses",
    "scattered houses",
    UNMAPPED,
)
WORKPLACES = ("industry", "offices and retail", "institutions", "large buildings", "railway land")
OPEN_GROUND = (
    "parks",
    "farmland",
    "wild land",
    "open country",
    "open land in town",
    "military land",
    "airfield",
    "water",
)
COMPACT = ("towers", "dense blocks", "dense small buildings")
RURAL = ("scattered houses", "farmland", "wild land", "open country")
BUILT_UP = (*HOUSING, *WORKPLACES)
FABRICS = (*BUILT_UP, *OPEN_GROUND)  # A saved raster holds positions in this list.

# The fabric that a kind of area stands for.
_OPEN_COVERS = {
    "park": "parks",
    "farm": "farmland",
    "wood": "wild land",
    "vacant": "open land in town",
}
_ZONED_COVERS = {
    "industrial": "industry",
    "commercial": "offices and retail",
    "civic": "institutions",
    "railyard": "railway land",
    "military": "military land",
    "airfield": "airfield",
    "water": "water",
}

# The values of OpenStreetMap's key "building" that tell a use. Any other may be a home.
_TAGS_OF_USE = {
    "houses": """
        house detached semidetached_house semi terrace villa bungalow cabin farm static_caravan
        """,
    "flats": "apartments dormitory",
    "industry": """
        industrial warehouse factory manufacture hangar storage_tank silo depot transportation
        """,
    "offices and retail": "commercial office retail supermarket hotel kiosk",
    "institutions": """
        school university college kindergarten hospital public civic government church cathedral
        chapel mosque synagogue temple monastery museum stadium grandstand sports_hall
        sports_centre train_station fire_station military
        """,
    "large buildings": "",
    "outbuildings": """
        garage garages carport parking shed hut roof service greenhouse barn stable cowshed
        farm_auxiliary allotment_house ruins construction
        """,
}
_USE_OF_TAG = {tag: use for use, tags in _TAGS_OF_USE.items() for tag in tags.split()}
USES = tuple(_TAGS_OF_USE)

_LARGEST_HOUSE_KM2 = 300e-6
_LARGEST_SHED_KM2 = 25e-6
_LARGEST_BLOCK_KM2 = 6000e-6  # A larger building is a hall, unless it is known to be high.
_MOST_HOUSE_STOREYS = 3
_BLOCK_STOREYS = 3.5  # A mean of so many is not that of houses.
_TOWER_STOREYS = 10
_MOST_STOREYS = 200  # More is a slip of the keyboard.
_USUAL_STOREYS = {"houses": 2, "flats": 4}  # For homes whose own are not mapped.

_BLOCK_KM = 0.07  # The standard deviation of the surroundings that a square is judged with.
_STREETS_KM = 0.12  # The same for the network of streets, which has a coarser grain.
_TOWN_KM = 0.4  # The same for telling town from country.
_TOWN_SHARE = 0.4  # Open ground is in town if so much of the land round it is built-up.
_YARD_KM = 0.04  # Ground this near to a building belongs to it.
# Shares of the ground that buildings cover.
_COMPACT_COVERAGE = 0.35
_SPARSE_COVERAGE = 0.08
_LEAST_URBAN_COVERAGE = 0.15  # With this much, ground is built-up whatever it is mapped as.
_UNMAPPED_COVERAGE = 0.05  # With less, a town's streets lack most of their buildings.
_URBAN_STREET_KM_PER_KM2 = 10
ENOUGH_MEASURED = 1 / 3  # The share of the footprint whose storeys must be known, to go by them.


class Ground(NamedTuple):
    """What is measured in the squares of a raster. Every array has its rows and columns.

    Attributes:
        side_km: The side of a square.
        cover: The kind of area at its centre.
        footprints: For each of ``USES``, the share of the square that such buildings cover.
        measured: The share that buildings with a known number of storeys cover.
        floors: The floor area of those, as a share of the square.
        streets: The kilometres of street to a square kilometre.
    """

    side_km: float
    cover: np.ndarray
    footprints: dict[str, np.ndarray]
    measured: np.ndarray
    floors: np.ndarray
    streets: np.ndarray

    def around(self, values: np.ndarray, sigma_km: float = _BLOCK_KM) -> np.ndarray:
        """Return the mean of some values round each square."""
        from scipy.ndimage import gaussian_filter

        return gaussian_filter(values.astype(np.float32), sigma_km / self.side_km)


def known_storeys(levels: np.ndarray) -> np.ndarray:
    """Return the numbers of storeys that can be believed, and NaN for the others."""
    return np.where((levels >= 1) & (levels <= _MOST_STOREYS), levels, np.nan)


def uses_of(tags: pd.Series, km2: np.ndarray, storeys: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """Return one of ``USES`` for each building: by its tag, else by its land, else by its size.

    Args:
        tags: The values of the key "building".
        km2: The footprints.
        storeys: The numbers of storeys, or NaN.
        cover: The kind of area that each stands in.
    """
    by_tag = tags.astype(object).map(_USE_OF_TAG)
    by_land = pd.Series(cover, tags.index, object).map(_ZONED_COVERS)
    is_home = tags == "residential"
    by_land = by_land.replace("railway land", "industry")
    by_land = by_land.where(by_land.isin(USES) | by_land.isna(), "outbuildings").mask(is_home)

    may_be_low = ~(storeys > _MOST_HOUSE_STOREYS)
    sizes = {
        "outbuildings": km2 < _LARGEST_SHED_KM2,
        "houses": may_be_low & (km2 < _LARGEST_HOUSE_KM2),
        "large buildings": may_be_low & (km2 > _LARGEST_BLOCK_KM2) & ~is_home.to_numpy(bool),
    }
    by_size = np.select(list(sizes.values()), list(sizes), "flats")
    stated = by_tag.where(by_tag.notna(), by_land)
    return np.where(stated.notna(), stated, by_size)


def home_storeys(uses: np.ndarray, storeys: np.ndarray) -> np.ndarray:
    """Return the storeys that are lived in: those mapped or else the usual ones, and 0 for work."""
    lived_in = np.zeros(len(uses))
    for use, usual in _USUAL_STOREYS.items():
        lived_in[uses == use] = np.nan_to_num(storeys[uses == use], nan=usual)
    return lived_in


def fabrics(ground: Ground) -> np.ndarray:
    """Return the position in ``FABRICS`` of each square's class."""
    footprint = np.sum(list(ground.footprints.values()), axis=0)
    gross_coverage = ground.around(footprint)
    is_urban = gross_coverage >= _LEAST_URBAN_COVERAGE
    is_open = np.isin(ground.cover, [*_OPEN_COVERS, "water"]) & ~(is_urban & (footprint > 0))
    has_building = footprint > ground.footprints["outbuildings"]
    is_built = (_widened(has_building, ground.side_km) | is_urban) & ~is_open

    has_streets = ground.around(ground.streets, _STREETS_KM) >= _URBAN_STREET_KM_PER_KM2
    is_settled = has_streets | ((ground.cover == "residential") & ~is_built)
    land_nearby = ground.around(~is_open, _STREETS_KM)
    built_nearby = ground.around(is_built, _STREETS_KM)
    is_bare = ground.around(footprint, _STREETS_KM) < _UNMAPPED_COVERAGE * land_nearby
    lacks_buildings = is_bare | (~is_built & (built_nearby < land_nearby / 2))
    town_around = ground.around(is_built | is_settled, _TOWN_KM)
    is_rural = town_around < _TOWN_SHARE * ground.around(ground.cover != "water", _TOWN_KM)

    # The first rule that holds for a square gives its class.
    rules = [(fabric, ground.cover == kind) for kind, fabric in _ZONED_COVERS.items()]
    rules += [(fabric, is_open & (ground.cover == kind)) for kind, fabric in _OPEN_COVERS.items()]
    rules.append((UNMAPPED, is_settled & lacks_buildings))
    rules.append(("open country", ~is_built & is_rural))
    rules.append(("open land in town", ~is_built))
    rules += _rules_of_buildings(ground, _ratio(gross_coverage, ground.around(is_built)))
    numbers = [FABRICS.index(fabric) for fabric, _ in rules]
    conditions = [holds for _, holds in rules]
    return np.select(conditions, numbers, FABRICS.index("apartment blocks"))


def _rules_of_buildings(ground: Ground, coverage: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """Class built-up ground by the use, height and spacing of the buildings round it.

    Args:
        ground: The squares.
        coverage: The share of the built-up ground round each that buildings cover.
    """
    near = {use: ground.around(share) for use, share in ground.footprints.items()}
    del near["outbuildings"]
    total = np.sum(list(near.values()), axis=0)
    measured = ground.around(ground.measured)
    storeys = _ratio(ground.around(ground.floors), measured)
    storeys[measured < ENOUGH_MEASURED * total] = np.nan

    is_low = (near["houses"] > near["flats"]) | (storeys < _MOST_HOUSE_STOREYS)
    is_low &= ~(storeys >= _BLOCK_STOREYS)
    is_compact = coverage >= _COMPACT_COVERAGE
    return [
        *[(use, near[use] > total / 2) for use in WORKPLACES if use in near],
        ("towers", storeys >= _TOWER_STOREYS),
        ("dense small buildings", is_compact & is_low),
        ("dense blocks", is_compact),
        ("scattered houses", coverage < _SPARSE_COVERAGE),
        ("houses", is_low),
    ]


def _widened(mask: np.ndarray, side_km: float) -> np.ndarray:
    """Mark also the squares that lie within a yard's width of the marked ones."""
    from scipy.ndimage import binary_dilation

    return binary_dilation(mask) if round(_YARD_KM / side_km) else mask


def _ratio(amounts: np.ndarray, divisors: np.ndarray) -> np.ndarray:
    return np.divide(amounts, divisors, out=np.zeros_like(amounts), where=divisors > 0)
