"""Generating the town, and writing it as the files that an analyst would have.

It has twelve districts, two of each of the six characters in ``plan``, and each district has nine
blocks. All is drawn from one stream of random numbers, so the order of the draws matters.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from placelore import outputs
from placelore.demo import business, people, plan
from placelore.demo.plan import CHARACTERS, DISTRICTS, slug
from placelore.errors import InputError

# Each of these files holds the field of a Town that has its name.
FILES = (
    "districts.geojson",
    "blocks.geojson",
    "places.csv",
    "posts.csv",
    "visits.csv",
    "friends.csv",
    "rents.csv",
    "signed_posts.csv",
    "population.csv",
    "trips.csv",
    "shops.csv",
    "vacant.csv",
    "streets.osm",
)
_MODEL_FILES = ("town.atlas", "town.guide", "town.html")  # The demo goes on to write these.
_NOTICE = "`placelore demo` generated these. No place, post or person in them is real."

# The blocks lie on a jittered lattice, and a district is a square of them.
_COLUMNS = 12
_ROWS = 9
_BLOCKS_A_SIDE = 3  # Of a district.
_BLOCK_KM = 0.4
_JITTER = 0.3  # In blocks.

# The town's outline is a superellipse with ripples.
_HALF_WIDTH_KM = 2.55
_HALF_HEIGHT_KM = 1.95
_SQUARENESS = 6
_RIPPLES = 7
_RIPPLE_SIZE = 0.03
_OUTLINE_CORNERS = 60

_PLACES_A_BLOCK = (14, 30)  # From the first, to just under the second.
_POINTS_TRIED = 200  # In a block's bounding box.
_SETBACK_KM = 0.01  # From the block's border.
_CHARACTER_CHANCES = (0.55, 0.3, 0.15)  # A place has its district's, none, or any at random.
_APPEAL_SPREAD = 0.9  # The deviation of its logarithm.
_ADJECTIVES = "Amber Blue Copper Golden Little Silver Velvet Wild Crooked Merry Scarlet Misty"
_NOUNS = "Anchor Badger Crown Fox Kettle Lark Moon Otter Quill Thistle Walnut Wren"
_PUBLIC_COLUMNS = ["place_id", "lat", "lon", "name", "category", "top_category"]

# Rents rise with the share of busy places, and fall with the distance from the centre.
_BASE_RENT = 900
_BUSY_PREMIUM = 500
_BUSY_CHARACTERS = ["Nightlife", "Professional"]
_DISCOUNT_A_KM = 90
_RENT_NOISE = 40
_SHARE_OF_RENTS_KNOWN = 0.8


@dataclass(frozen=True)
class Town:
    """The town's input files, as tables."""

    districts: pd.DataFrame
    blocks: pd.DataFrame
    places: pd.DataFrame
    posts: pd.DataFrame
    visits: pd.DataFrame
    friends: pd.DataFrame
    rents: pd.DataFrame
    signed_posts: pd.DataFrame  # The posts, with their authors.
    population: pd.DataFrame
    trips: pd.DataFrame
    shops: pd.DataFrame
    vacant: pd.DataFrame
    streets: str  # OpenStreetMap XML.

    def write(self, folder: Path) -> None:
        """Write the files. One of the same name that the demo did not write is never replaced."""
        texts = {name: _as_text(getattr(self, Path(name).stem)) for name in FILES}
        marker = folder / "GENERATED.txt"
        _refuse_others_files(folder, marker, texts)
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: cannot make this folder ({error.strerror}).") from error
        listing = "\n".join([_NOTICE, *FILES, *_MODEL_FILES])
        outputs.write_text(listing + "\n", marker)
        for name, text in texts.items():
            outputs.write_text(text, folder / name)


def generate(seed: int = 0) -> Town:
    """Generate a town. The same seed gives the same town."""
    random = np.random.default_rng(seed)
    outline = _outline()
    blocks = _blocks(random, outline)
    places = _places(random, blocks)
    blocks["rent"] = _rents(random, blocks, places)

    posts = people.posts(random, places)
    visits, friends = people.visits_and_friends(random, places)
    signed_posts = people.signed(random, posts)

    census = business.census(random, blocks)
    population = census["population"].to_numpy()
    trips = business.trips(random, blocks, population)
    residents_a_place = population / np.bincount(places["block"])
    shops = business.shops(random, places, residents_a_place[places["block"]])
    vacant = business.vacant(random, places)

    rents = blocks[["id", "rent"]].round().astype({"rent": int})
    known_rents = rents.sample(frac=_SHARE_OF_RENTS_KNOWN, random_state=seed).sort_index()
    return Town(
        districts=_district_layer(blocks),
        blocks=_layer(blocks["id_in_layer"], blocks["name"], blocks["shape"].to_numpy()),
        places=places[_PUBLIC_COLUMNS],
        posts=posts,
        visits=visits,
        friends=friends,
        rents=known_rents,
        signed_posts=signed_posts,
        population=census,
        trips=trips,
        shops=shops,
        vacant=vacant,
        streets=business.streets(outline),
    )


class _Place(NamedTuple):
    """A place. The fields after ``top_category`` are the hidden truth, and are not written."""

    place_id: str
    lat: float
    lon: float
    name: str
    category: str
    top_category: str
    character: str  # It is "" for an everyday place.
    block: int
    district: str
    appeal: float


def _outline() -> shapely.Polygon:
    """Return the town's outline, in kilometres."""
    angles = np.linspace(0, 2 * np.pi, _OUTLINE_CORNERS, endpoint=False)
    east = np.cos(angles)
    north = np.sin(angles)
    east_term = np.abs(east / _HALF_WIDTH_KM) ** _SQUARENESS
    north_term = np.abs(north / _HALF_HEIGHT_KM) ** _SQUARENESS
    radii = (east_term + north_term) ** (-1 / _SQUARENESS)
    radii *= 1 + _RIPPLE_SIZE * np.sin(_RIPPLES * angles)
    return shapely.Polygon(np.column_stack([radii * east, radii * north]))


def _blocks(random: np.random.Generator, outline: shapely.Polygon) -> pd.DataFrame:
    """Return the blocks, in kilometres. Each is the Voronoi cell of its point, ``x`` and ``y``."""
    rows, columns = np.divmod(np.arange(_ROWS * _COLUMNS), _COLUMNS)
    lattice = np.column_stack([columns - (_COLUMNS - 1) / 2, rows - (_ROWS - 1) / 2])
    points = (lattice + random.uniform(-_JITTER, _JITTER, lattice.shape)) * _BLOCK_KM
    cells = shapely.voronoi_polygons(shapely.multipoints(points), extend_to=outline, ordered=True)
    shapes = shapely.intersection(shapely.get_parts(cells), outline)

    district_rows, rows_in_district = np.divmod(rows, _BLOCKS_A_SIDE)
    district_columns, columns_in_district = np.divmod(columns, _BLOCKS_A_SIDE)
    district_names = np.reshape(list(DISTRICTS), (_ROWS // _BLOCKS_A_SIDE, -1))
    numbers_in_district = rows_in_district * _BLOCKS_A_SIDE + columns_in_district + 1

    blocks = pd.DataFrame(points, columns=["x", "y"])
    blocks["id_in_layer"] = [f"b{block}" for block in blocks.index]
    blocks["id"] = "blocks/" + blocks["id_in_layer"]
    blocks["district"] = district_names[district_rows, district_columns]
    blocks["name"] = blocks["district"] + [f" {number}" for number in numbers_in_district]
    blocks["character"] = blocks["district"].map(DISTRICTS)
    blocks["shape"] = shapes
    blocks["km2"] = shapely.area(shapes)
    return blocks


def _district_layer(blocks: pd.DataFrame) -> pd.DataFrame:
    shapes = []
    for name in DISTRICTS:
        members = blocks[blocks["district"] == name]
        shapes.append(shapely.union_all(members["shape"].to_numpy()))
    names = pd.Series(list(DISTRICTS))
    return _layer(names.map(slug), names, np.array(shapes))


def _layer(ids: pd.Series, names: pd.Series, shapes_in_km: np.ndarray) -> pd.DataFrame:
    geometries = shapely.transform(shapes_in_km, plan.to_degrees)
    return pd.DataFrame({"id": ids, "name": names, "geometry": geometries})


def _places(random: np.random.Generator, blocks: pd.DataFrame) -> pd.DataFrame:
    """Return the places, with the fields of ``_Place``, and ``x`` and ``y`` in kilometres."""
    adjectives = _ADJECTIVES.split()
    nouns = _NOUNS.split()
    places: list[_Place] = []
    for block in blocks.itertuples():
        for lon, lat in plan.to_degrees(_points_in(random, block.shape)):
            any_character = random.choice(list(CHARACTERS))
            character = random.choice([block.character, "", any_character], p=_CHARACTER_CHANCES)
            category, top_category = _categories(random, character)
            place = _Place(
                place_id=f"p{len(places)}",
                lat=lat,
                lon=lon,
                name=f"{random.choice(adjectives)} {random.choice(nouns)} {category}",
                category=category,
                top_category=top_category,
                character=character,
                block=block.Index,
                district=block.district,
                appeal=random.lognormal(0, _APPEAL_SPREAD),
            )
            places.append(place)
    table = pd.DataFrame(places)
    table[["x", "y"]] = plan.to_km(table[["lon", "lat"]].to_numpy())
    return table


def _points_in(random: np.random.Generator, block: shapely.Polygon) -> np.ndarray:
    west, south, east, north = block.bounds
    points = random.uniform((west, south), (east, north), (_POINTS_TRIED, 2))
    is_inside = shapely.contains_xy(block.buffer(-_SETBACK_KM), *points.T)
    count = random.integers(*_PLACES_A_BLOCK)
    return points[is_inside][:count]


def _categories(random: np.random.Generator, character: str) -> tuple[str, str]:
    """Draw the category of a place of some character, and return it with its top category."""
    if not character:
        category = random.choice(list(plan.EVERYDAY))
        return category, plan.EVERYDAY[category].top_category
    category = random.choice(CHARACTERS[character].categories)
    if category == "Jazz Club":
        return category, "Arts & Entertainment"
    return category, character


def _rents(random: np.random.Generator, blocks: pd.DataFrame, places: pd.DataFrame) -> np.ndarray:
    is_busy = places["character"].isin(_BUSY_CHARACTERS)
    busy_shares = is_busy.groupby(places["block"]).mean().to_numpy()
    km_from_centre = np.hypot(blocks["x"], blocks["y"]).to_numpy()
    rents = _BASE_RENT + _BUSY_PREMIUM * busy_shares - _DISCOUNT_A_KM * km_from_centre
    return rents + random.normal(0, _RENT_NOISE, len(blocks))


def _as_text(table: pd.DataFrame | str) -> str:
    """Return a file's text: GeoJSON for a table with a geometry, and CSV for any other."""
    if isinstance(table, str):
        return table
    if "geometry" not in table:
        return outputs.to_csv(table)
    features = []
    for properties in table.to_dict("records"):
        geometry = properties.pop("geometry").__geo_interface__
        features.append({"type": "Feature", "geometry": geometry, "properties": properties})
    return json.dumps({"type": "FeatureCollection", "features": features})


def _refuse_others_files(folder: Path, marker: Path, texts: dict[str, str]) -> None:
    """Refuse to replace a file that the marker does not list, or that has been edited since."""
    listed = marker.read_text("utf-8").split() if marker.is_file() else []
    for name in (*FILES, *_MODEL_FILES):
        file = folder / name
        if not file.exists():
            continue
        is_edited = False
        if name in texts and file.is_file():
            is_edited = file.read_bytes() != texts[name].encode()
        if is_edited or name not in listed:
            raise InputError(
                f"{file} exists and is not as the demo writes it. Give the demo a folder of its "
                "own."
            )
