"""Generates the town: twelve districts, two of each of six characters, with places, posts, people and rents."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from placelore import outputs
from placelore.demo import business
from placelore.errors import InputError

CENTRE = (45.0, 7.0)
_KM = np.array(
    [1 / (111.2 * np.cos(np.radians(CENTRE[0]))), 1 / 111.2]
)  # Degrees of longitude and latitude.

# For each character: its categories of place, what people post there, and the hour round which they do.
CHARACTERS = {
    "Nightlife": (
        "Bar, Jazz Club, Cocktail Bar, Pub, Nightclub, Bar",
        "live jazz, cocktails, dancing, beer, saxophone solo, late party",
        23,
    ),
    "College & Education": (
        "University Building, College Library, Student Center, Lecture Hall",
        "exam week, lecture notes, thesis, campus, seminar, professor",
        12,
    ),
    "Professional": (
        "Office, Coworking Space, Law Firm, Clinic, Town Hall",
        "meeting, office, deadline, conference, spreadsheet, client",
        11,
    ),
    "Outdoors & Recreation": (
        "Park, Playground, Garden, Lake, Tennis Court",
        "picnic, sunset, morning run, ducks, rowing, blossom",
        15,
    ),
    "Shops & Services": (
        "Clothing Store, Shoe Store, Bookstore, Market, Salon",
        "shopping, sale, new shoes, bargain, gift, vintage",
        15,
    ),
    "Residence": (
        "Apartment Building, Residential Building, Housing Estate",
        "home, neighbours, balcony, quiet evening, apartment, cooking",
        20,
    ),
}
_ANYWHERE = {
    "Cafe": "coffee, espresso",
    "Coffee Shop": "coffee, latte",
    "Bakery": "bread, croissant",
    "Pizzeria": "pizza, dinner",
    "Restaurant": "dinner, lunch",
    "Bus Stop": "bus, commute",
    "Pharmacy": "pharmacy, errands",
    "Museum": "exhibition, paintings",
}
# West to east, in three rows from the south. The two districts of a character do not touch.
DISTRICTS = {
    "Old Docks": "Nightlife",
    "Ledger Row": "Professional",
    "Willow Green": "Outdoors & Recreation",
    "Scholars Hill": "College & Education",
    "Elm Terraces": "Residence",
    "Market Cross": "Shops & Services",
    "Lantern Quarter": "Nightlife",
    "Exchange": "Professional",
    "College Fields": "College & Education",
    "Heron Lake": "Outdoors & Recreation",
    "Orchard Rise": "Residence",
    "The Arcades": "Shops & Services",
}
_NAMES = (
    [
        "Amber",
        "Blue",
        "Copper",
        "Golden",
        "Little",
        "Silver",
        "Velvet",
        "Wild",
        "Crooked",
        "Merry",
        "Scarlet",
        "Misty",
    ],
    [
        "Anchor",
        "Badger",
        "Crown",
        "Fox",
        "Kettle",
        "Lark",
        "Moon",
        "Otter",
        "Quill",
        "Thistle",
        "Walnut",
        "Wren",
    ],
)
FILES = (
    "districts.geojson", "blocks.geojson", "places.csv", "posts.csv", "visits.csv", "friends.csv", "rents.csv",
    "signed_posts.csv", "population.csv", "trips.csv", "shops.csv", "vacant.csv", "streets.osm",
)  # fmt: skip


def slug(name: str) -> str:
    return name.lower().replace(" ", "-")


@dataclass(frozen=True)
class Town:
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
    streets: str

    def write(self, folder: Path) -> None:
        """Write the input files. A file of the same name that the demo did not write is never replaced."""
        texts = {folder / name: _text(getattr(self, name.split(".")[0])) for name in FILES}
        marker = folder / "GENERATED.txt"
        listed = marker.read_text("utf-8").split() if marker.is_file() else []
        made = [*FILES, "town.atlas", "town.guide", "town.html"]
        for file in (folder / name for name in made):
            edited = file in texts and file.is_file() and file.read_bytes() != texts[file].encode()
            if file.exists() and (file.name not in listed or edited):
                raise InputError(
                    f"{file} exists and is not as the demo writes it. Give the demo a folder of its own."
                )
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: cannot make this folder ({error.strerror}).") from error
        outputs.write_text(
            "`placelore demo` generated these. No place, post or person in them is real.\n"
            + "\n".join(made)
            + "\n",
            marker,
        )
        for file, text in texts.items():
            outputs.write_text(text, file)


def _text(table: pd.DataFrame | str) -> str:
    if isinstance(table, str):
        return table
    if "geometry" not in table:
        return outputs.to_csv(table)
    features = [
        {"type": "Feature", "geometry": row.pop("geometry").__geo_interface__, "properties": row}
        for row in table.to_dict("records")
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})


def _degrees(km: np.ndarray) -> np.ndarray:
    return (km * _KM + CENTRE[::-1]).round(6)


def generate(seed: int = 0) -> Town:
    """The same town for the same seed."""
    random = np.random.default_rng(seed)
    column, row = (axis.ravel() for axis in np.meshgrid(np.arange(12), np.arange(9)))
    middles = (
        np.column_stack([column - 5.5, row - 4]) + random.uniform(-0.3, 0.3, (len(row), 2))
    ) * 0.4
    angle = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    reach = (np.abs(np.cos(angle) / 2.55) ** 6 + np.abs(np.sin(angle) / 1.95) ** 6) ** (-1 / 6) * (
        1 + 0.03 * np.sin(7 * angle)
    )
    outline = shapely.Polygon(np.column_stack([reach * np.cos(angle), reach * np.sin(angle)]))
    cells = shapely.voronoi_polygons(shapely.multipoints(middles), extend_to=outline, ordered=True)
    shapes, district = (
        shapely.intersection(shapely.get_parts(cells), outline),
        row // 3 * 4 + column // 3,
    )
    names = np.array(list(DISTRICTS))
    united = [shapely.union_all(shapes[district == number]) for number in range(len(names))]
    districts = pd.DataFrame(
        {"id": [*map(slug, names)], "name": names, "geometry": shapely.transform(united, _degrees)}
    )
    block_names = [
        f"{names[d]} {number + 1}"
        for d, number in zip(district, row % 3 * 3 + column % 3, strict=True)
    ]
    blocks = pd.DataFrame(
        {
            "id": [f"b{i}" for i in range(len(row))],
            "name": block_names,
            "geometry": shapely.transform(shapes, _degrees),
        }
    )

    places = _places(random, shapes, district)
    share = (
        places.assign(busy=places["character"].isin(["Nightlife", "Professional"]))
        .groupby("block")["busy"]
        .mean()
    )
    rent = 900 + 500 * share.to_numpy() - 90 * np.hypot(*middles.T) + random.normal(0, 40, len(row))
    rents = (
        pd.DataFrame({"id": "blocks/" + blocks["id"], "rent": rent.round().astype(int)})
        .sample(frac=0.8, random_state=seed)
        .sort_index()
    )
    public = places[["place_id", "lat", "lon", "name", "category", "top_category"]]
    posts, (visits, friends) = _posts(random, places), _people(random, places)
    signed = posts.assign(user_id=[f"a{author}" for author in random.integers(0, 1500, len(posts))])

    places[["x", "y"]] = (places[["lon", "lat"]] - np.array(CENTRE[::-1])) / _KM
    facts = pd.DataFrame(middles, columns=["x", "y"]).assign(
        id="blocks/" + blocks["id"],
        character=[*map(DISTRICTS.get, names[district])],
        km2=shapely.area(shapes),
        rent=rent,
    )
    census = business.census(random, facts)
    residents = census["population"].to_numpy()
    return Town(
        districts, blocks, public, posts, visits, friends, rents, signed, census,
        business.trips(random, facts, residents),
        business.shops(random, places, (residents / np.bincount(places["block"]))[places["block"]]),
        business.vacant(random, places, _degrees),
        business.streets(outline, _degrees),
    )  # fmt: skip


def _places(random: np.random.Generator, shapes: np.ndarray, district: np.ndarray) -> pd.DataFrame:
    tops = {
        "Bus Stop": "Travel & Transport",
        "Pharmacy": "Shops & Services",
        "Museum": "Arts & Entertainment",
    }
    rows: list[tuple[object, ...]] = []
    for block, shape in enumerate(shapes):
        west, south, east, north = shape.bounds
        spots = random.uniform((west, south), (east, north), (200, 2))
        spots = spots[shapely.contains_xy(shape.buffer(-0.01), *spots.T)][: random.integers(14, 30)]
        for lon, lat in _degrees(spots):
            character = random.choice(
                [list(DISTRICTS.values())[district[block]], "", random.choice(list(CHARACTERS))],
                p=[0.55, 0.3, 0.15],
            )
            category = random.choice(
                CHARACTERS[character][0].split(", ") if character else list(_ANYWHERE)
            )
            top = (
                "Arts & Entertainment"
                if category == "Jazz Club"
                else character or tops.get(category, "Food")
            )
            name = f"{random.choice(_NAMES[0])} {random.choice(_NAMES[1])} {category}"
            rows.append(
                (
                    f"p{len(rows)}",
                    lat,
                    lon,
                    name,
                    category,
                    top,
                    character,
                    block,
                    district[block],
                    random.lognormal(0, 0.9),
                )
            )
    return pd.DataFrame(
        rows,
        columns=[
            "place_id",
            "lat",
            "lon",
            "name",
            "category",
            "top_category",
            "character",
            "block",
            "district",
            "appeal",
        ],
    )


def _times(random: np.random.Generator, hours: np.ndarray) -> pd.Series:
    minutes = (
        random.integers(0, 180, len(hours)) * 1440
        + (random.normal(hours, 2.5) * 60).astype(int) % 1440
    )
    return pd.Series(pd.Timestamp("2025-01-06") + pd.to_timedelta(minutes, "min")).dt.strftime(
        "%Y-%m-%d %H:%M"
    )


def _posts(random: np.random.Generator, places: pd.DataFrame, count: int = 12_000) -> pd.DataFrame:
    at = places.iloc[
        random.choice(len(places), count, p=places["appeal"] / places["appeal"].sum())
    ].reset_index(drop=True)
    forms = [
        "{0} and {1}",
        "{0} in {2}",
        "Love the {0} here",
        "{0}, then {1}!",
        "I'm at {3}",
        "Great {0} today",
        "More {0} with friends",
    ]
    texts, names = [], list(DISTRICTS)
    for place, form, picks in zip(
        at.itertuples(), random.choice(forms, count), random.integers(0, 6, (count, 2)), strict=True
    ):
        topics = (
            CHARACTERS[place.character][1] if place.character else _ANYWHERE[place.category]
        ).split(", ")
        texts.append(
            form.format(
                *(topics[pick % len(topics)] for pick in picks), names[place.district], place.name
            )
        )
    hours = np.array(
        [CHARACTERS[character][2] if character else 13 for character in at["character"]]
    )
    return (
        at[["lat", "lon"]]
        .assign(time=_times(random, hours), text=texts)
        .sort_values("time", kind="stable", ignore_index=True)
    )


def _people(
    random: np.random.Generator, places: pd.DataFrame, count: int = 400
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """People go to popular places near home that suit their taste, and befriend those like them."""
    spots, taste = (
        places[["lon", "lat"]].to_numpy() / _KM,
        random.choice(list(CHARACTERS)[:5], count),
    )
    homes = spots[random.integers(0, len(spots), count)]
    visits, friends = [], set()
    for user in range(count):
        weight = places["appeal"].to_numpy() ** 1.5 * np.exp(
            -np.hypot(*(spots - homes[user]).T) / 0.6
        )
        weight *= np.select(
            [places["character"] == taste[user], places["character"] == "Residence"], [8, 0], 1
        )
        visits += [
            (f"u{user}", f"p{place}")
            for place in random.choice(
                len(places), random.integers(10, 50), p=weight / weight.sum()
            )
        ]
        closest = np.argsort(
            np.hypot(*(homes - homes[user]).T) + 2 * (taste != taste[user]), kind="stable"
        )[1:12]
        friends |= {
            (min(user, other), max(user, other)) for other in random.choice(closest, 3).tolist()
        }
    log = pd.DataFrame(visits, columns=["user_id", "place_id"]).assign(
        time=_times(random, np.full(len(visits), 17))
    )
    ties = pd.DataFrame(
        [(f"u{one}", f"u{other}") for one, other in sorted(friends)],
        columns=["user_id", "friend_id"],
    )
    return log.sort_values("time", kind="stable", ignore_index=True), ties
