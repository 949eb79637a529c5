"""What an analyst would bring to the town: a census, trips, a street map, and a chain of coffee shops.

Positions are in kilometres east and north of the town's centre.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
import shapely

ToDegrees = Callable[[np.ndarray], np.ndarray]

# For each character: residents to the square kilometre, and the hour round which people arrive.
_LIFE = {
    "Nightlife": (3000, 21),
    "College & Education": (4500, 9),
    "Professional": (1500, 8),
    "Outdoors & Recreation": (600, 14),
    "Shops & Services": (3500, 13),
    "Residence": (11000, 18),
}
_STREET_KM = 0.15
_RIVER_KM = 0.675  # It runs from south to north, between two avenues.
_BRIDGES = (-6, 5)  # The numbers of the streets that cross it.


def census(random: np.random.Generator, blocks: pd.DataFrame) -> pd.DataFrame:
    """id, population, income. ``blocks`` has id, character, km2 and rent."""
    density = np.array([_LIFE[character][0] for character in blocks["character"]])
    population = density * blocks["km2"] * random.lognormal(0, 0.2, len(blocks))
    income = (40 * blocks["rent"] * random.lognormal(0, 0.08, len(blocks))).round(-2)
    return pd.DataFrame(
        {"id": blocks["id"], "population": population.astype(int), "income": income.astype(int)}
    )


def trips(
    random: np.random.Generator, blocks: pd.DataFrame, population: np.ndarray, count: int = 6000
) -> pd.DataFrame:
    """origin, destination, time. People set out from home, for somewhere that is busy and not far."""
    spots = blocks[["x", "y"]].to_numpy()
    pull = np.where(
        blocks["character"].isin(["Professional", "Nightlife", "Shops & Services"]), 3, 1
    )
    chance = (
        population[:, None] * pull * np.exp(-np.linalg.norm(spots[:, None] - spots, axis=2) / 1.2)
    )
    origin, destination = np.divmod(
        random.choice(chance.size, count, p=chance.ravel() / chance.sum()), len(spots)
    )
    hours = np.array([_LIFE[character][1] for character in blocks["character"]])[destination]
    minutes = (
        random.integers(0, 28, count) * 1440 + (random.normal(hours, 1.5) * 60).astype(int) % 1440
    )
    time = pd.Series(pd.Timestamp("2025-01-06") + pd.to_timedelta(minutes, "min")).dt.strftime(
        "%Y-%m-%d %H:%M"
    )
    ids = blocks["id"].to_numpy()
    table = pd.DataFrame({"origin": ids[origin], "destination": ids[destination], "time": time})
    return table.sort_values("time", kind="stable", ignore_index=True)


def shops(
    random: np.random.Generator, places: pd.DataFrame, people: np.ndarray, count: int = 24
) -> pd.DataFrame:
    """Some of the town's coffee shops, whose sales follow the residents that they share with the others.

    ``places`` has x and y, and ``people`` are the residents at each of them.
    """
    coffee = places[places["category"] == "Coffee Shop"]
    km = np.linalg.norm(
        places[["x", "y"]].to_numpy()[:, None] - coffee[["x", "y"]].to_numpy(), axis=2
    )
    pull = np.exp(-km / 0.25)
    sales = (
        300
        * people
        @ (pull / (pull.sum(axis=1, keepdims=True) + 1))
        * random.lognormal(0, 0.15, len(coffee))
    )
    own = coffee.assign(sales=sales.round(-2).astype(int)).iloc[
        np.sort(random.permutation(len(coffee))[:count])
    ]
    own = own.assign(id=[f"shop-{number + 1}" for number in range(len(own))])
    return own[["id", "name", "lat", "lon", "sales"]].reset_index(drop=True)


def vacant(
    random: np.random.Generator, places: pd.DataFrame, to_degrees: ToDegrees, count: int = 30
) -> pd.DataFrame:
    """id, lat, lon: premises to let, each beside some place."""
    spots = places[["x", "y"]].to_numpy()[random.permutation(len(places))[:count]] + random.normal(
        0, 0.01, (count, 2)
    )
    lon, lat = to_degrees(spots).T
    return pd.DataFrame(
        {"id": [f"unit-{number + 1}" for number in range(count)], "lat": lat, "lon": lon}
    )


def streets(outline: shapely.Polygon, to_degrees: ToDegrees) -> str:
    """OpenStreetMap XML: a grid of streets, and a river that two of them cross."""
    numbers: dict[tuple[float, float], int] = {}
    ways: list[str] = []

    def way(spots: np.ndarray, **tags: str) -> None:
        if len(spots) > 1:
            nodes = [
                numbers.setdefault((lon, lat), len(numbers) + 1)
                for lon, lat in to_degrees(spots).tolist()
            ]
            parts = [f'<nd ref="{node}"/>' for node in nodes] + [
                f'<tag k="{k}" v="{v}"/>' for k, v in tags.items()
            ]
            ways.append(f'<way id="{len(ways) + 1}">{"".join(parts)}</way>')

    steps = np.arange(-18, 19)
    for step in steps.tolist():
        street = np.column_stack([steps, np.full(len(steps), step)]) * _STREET_KM
        avenue = street[:, ::-1][shapely.contains_xy(outline, *street.T[::-1])]
        street = street[shapely.contains_xy(outline, *street.T)]
        way(avenue, highway="residential" if step % 6 else "secondary", name=f"Avenue {step + 19}")
        banks = (
            [street]
            if step in _BRIDGES
            else np.split(street, [np.searchsorted(street[:, 0], _RIVER_KM)])
        )
        for bank in banks:
            way(
                bank,
                highway="primary" if step in _BRIDGES else "residential",
                name=f"Street {step + 19}",
            )
    river = shapely.box(_RIVER_KM - 0.012, outline.bounds[1], _RIVER_KM + 0.012, outline.bounds[3])
    way(shapely.get_coordinates(river), natural="water", water="river", name="Otter River")
    nodes = [f'<node id="{node}" lat="{lat}" lon="{lon}"/>' for (lon, lat), node in numbers.items()]
    return "\n".join(
        ['<?xml version="1.0" encoding="UTF-8"?>', '<osm version="0.6">', *nodes, *ways, "</osm>\n"]
    )
