"""What an analyst would bring to the town: a census, trips, streets, and a chain of coffee shops.

The tables of ``blocks`` and ``places`` are those that ``town`` makes, with ``x`` and ``y`` in
kilometres east and north of the centre.
"""

import numpy as np
import pandas as pd
import shapely

from placelore.demo import plan

_POPULATION_NOISE = 0.2  # Each noise here is the deviation of a logarithm.
_INCOME_NOISE = 0.08
_SALES_NOISE = 0.15
_INCOME_IN_RENTS = 40

_TRIP_COUNT = 6000
_TRIP_DAYS = 28
_TRIP_HOURS_SPREAD = 1.5
_TRIP_DECAY_KM = 1.2

_SHOP_COUNT = 24
_SHOP_DECAY_KM = 0.25
_PULL_OF_STAYING_HOME = 1  # As much as that of a shop next door.
_SALES_A_RESIDENT = 300

_VACANT_COUNT = 30
_VACANT_OFFSET_KM = 0.01

# Streets run from west to east, and avenues from south to north. Each has a step, which counts
# from 0 at the centre.
_STEP_KM = 0.15
_LAST_STEP = 18
_MAIN_AVENUE_EVERY = 6
_BRIDGE_STEPS = (-6, 5)
_RIVER_X_KM = 0.675  # It runs from south to north, between two avenues.
_RIVER_HALF_WIDTH_KM = 0.012


def census(random: np.random.Generator, blocks: pd.DataFrame) -> pd.DataFrame:
    """Return each block's ``id, population, income``. Incomes follow the rents."""
    densities = np.array([character.residents_a_km2 for character in _characters(blocks)])
    population = densities * blocks["km2"] * random.lognormal(0, _POPULATION_NOISE, len(blocks))
    income = _INCOME_IN_RENTS * blocks["rent"] * random.lognormal(0, _INCOME_NOISE, len(blocks))
    return pd.DataFrame(
        {
            "id": blocks["id"],
            "population": population.astype(int),
            "income": income.round(-2).astype(int),
        }
    )


def trips(
    random: np.random.Generator, blocks: pd.DataFrame, population: np.ndarray
) -> pd.DataFrame:
    """Return trips from home to somewhere busy and not far, as ``origin, destination, time``.

    They follow a gravity model: chance ∝ the origin's population × pull × exp(−km / decay).
    """
    characters = _characters(blocks)
    pulls = np.array([character.trip_pull for character in characters])
    nearness = np.exp(-_km_between(blocks, blocks) / _TRIP_DECAY_KM)
    weights = population[:, None] * pulls * nearness
    pairs = random.choice(weights.size, _TRIP_COUNT, p=weights.ravel() / weights.sum())
    origins, destinations = np.divmod(pairs, len(blocks))

    hours = np.array([character.arrival_hour for character in characters])
    times = plan.times(random, hours[destinations], _TRIP_HOURS_SPREAD, _TRIP_DAYS)
    ids = blocks["id"].to_numpy()
    table = pd.DataFrame({"origin": ids[origins], "destination": ids[destinations], "time": times})
    return table.sort_values("time", kind="stable", ignore_index=True)


def shops(random: np.random.Generator, places: pd.DataFrame, residents: np.ndarray) -> pd.DataFrame:
    """Return some of the town's coffee shops, as ``id, name, lat, lon, sales``.

    Sales follow Huff's model: the ``residents`` at each place share their custom among all the
    coffee shops, by how near each is.
    """
    coffee_shops = places[places["category"] == "Coffee Shop"]
    pulls = np.exp(-_km_between(places, coffee_shops) / _SHOP_DECAY_KM)
    shares = pulls / (pulls.sum(axis=1, keepdims=True) + _PULL_OF_STAYING_HOME)
    sales = _SALES_A_RESIDENT * residents @ shares
    sales *= random.lognormal(0, _SALES_NOISE, len(coffee_shops))
    coffee_shops = coffee_shops.assign(sales=sales.round(-2).astype(int))

    rows = random.permutation(len(coffee_shops))[:_SHOP_COUNT]
    chain = coffee_shops.iloc[np.sort(rows)]
    chain = chain.assign(id=[f"shop-{row + 1}" for row in range(len(chain))])
    return chain[["id", "name", "lat", "lon", "sales"]].reset_index(drop=True)


def vacant(random: np.random.Generator, places: pd.DataFrame) -> pd.DataFrame:
    """Return premises to let, each beside some place, as ``id, lat, lon``."""
    rows = random.permutation(len(places))[:_VACANT_COUNT]
    beside = places[["x", "y"]].to_numpy()[rows]
    offsets = random.normal(0, _VACANT_OFFSET_KM, beside.shape)
    lon, lat = plan.to_degrees(beside + offsets).T
    ids = [f"unit-{row + 1}" for row in range(_VACANT_COUNT)]
    return pd.DataFrame({"id": ids, "lat": lat, "lon": lon})


def streets(outline: shapely.Polygon) -> str:
    """Return OpenStreetMap XML of a grid of streets, and a river that two of them cross."""
    extract = _Extract()
    steps = np.arange(-_LAST_STEP, _LAST_STEP + 1)
    along = steps * _STEP_KM
    for number, step in enumerate(steps.tolist(), start=1):
        across = np.full(len(steps), step * _STEP_KM)

        avenue = _points_within(outline, across, along)
        highway = "secondary" if step % _MAIN_AVENUE_EVERY == 0 else "residential"
        extract.add_way(avenue, highway=highway, name=f"Avenue {number}")

        street = _points_within(outline, along, across)
        name = f"Street {number}"
        if step in _BRIDGE_STEPS:
            extract.add_way(street, highway="primary", name=name)
        else:
            x, _ = street.T
            extract.add_way(street[x < _RIVER_X_KM], highway="residential", name=name)
            extract.add_way(street[x > _RIVER_X_KM], highway="residential", name=name)

    _, south, _, north = outline.bounds
    west_bank = _RIVER_X_KM - _RIVER_HALF_WIDTH_KM
    east_bank = _RIVER_X_KM + _RIVER_HALF_WIDTH_KM
    river = shapely.get_coordinates(shapely.box(west_bank, south, east_bank, north))
    extract.add_way(river, natural="water", water="river", name="Otter River")
    return extract.to_xml()


class _Extract:
    """An OpenStreetMap file in the making. Ways that share a position share its node."""

    def __init__(self) -> None:
        self.node_ids: dict[tuple[float, float], int] = {}
        self.ways: list[str] = []

    def add_way(self, points: np.ndarray, **tags: str) -> None:
        """Add a way through some points, which are in kilometres, if there are two or more."""
        if len(points) < 2:
            return
        children = ""
        for lon, lat in plan.to_degrees(points).tolist():
            node_id = self.node_ids.setdefault((lon, lat), len(self.node_ids) + 1)
            children += f'<nd ref="{node_id}"/>'
        for key, value in tags.items():
            children += f'<tag k="{key}" v="{value}"/>'
        way_id = len(self.ways) + 1
        self.ways.append(f'<way id="{way_id}">{children}</way>')

    def to_xml(self) -> str:
        lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<osm version="0.6">']
        for (lon, lat), node_id in self.node_ids.items():
            lines.append(f'<node id="{node_id}" lat="{lat}" lon="{lon}"/>')
        return "\n".join([*lines, *self.ways, "</osm>\n"])


def _characters(blocks: pd.DataFrame) -> list[plan.Character]:
    return [plan.CHARACTERS[name] for name in blocks["character"]]


def _km_between(origins: pd.DataFrame, destinations: pd.DataFrame) -> np.ndarray:
    starts = origins[["x", "y"]].to_numpy()
    ends = destinations[["x", "y"]].to_numpy()
    return np.linalg.norm(starts[:, None] - ends, axis=2)


def _points_within(outline: shapely.Polygon, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.column_stack([x, y])[shapely.contains_xy(outline, x, y)]
