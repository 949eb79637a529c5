"""From input files to a city: read, count, and join."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from placelore import cluster, runtime
from placelore.atlas import growth, tally
from placelore.atlas.city import City
from placelore.atlas.naming import GRID_LAYER
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.times import timezone_at
from placelore.inputs.report import InputReport
from placelore.inputs.sources import Item, Source, digest, expand
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.regions import read_regions
from placelore.inputs.tables.texts import read_texts
from placelore.spatial import grid as grids
from placelore.spatial.sphere import centre


@dataclass(frozen=True)
class Inputs:
    regions: Source | None = None
    places: Source | None = None
    texts: Source | None = None
    edges: Source | None = None
    visits: Source | None = None


def unseen(source: Source | None, table: str, city: City, reading: ReadOptions) -> list[Item]:
    """The files and frames whose content the city has not had yet."""
    seen = {entry["digest"] for entry in city.store.manifest["inputs"] if entry["table"] == table}
    items, fresh = [] if source is None else expand(source), []
    for item in items:
        mark = digest(item) if seen or len(items) > 1 else ""
        if mark in seen:
            name = "a DataFrame" if isinstance(item, pd.DataFrame) else item.name
            reading.reports.append(InputReport(table, name, mark, notes=["seen before, so it is not counted again"]))
        else:
            seen.add(mark)
            fresh.append(item)
    return fresh


def gather(city: City, inputs: Inputs, reading: ReadOptions, grid: str | None = None, dask: str | None = None) -> City:
    """The city with the regions, places and texts of the inputs. With no regions at all, it lays a grid."""
    resolution = grids.parse(grid) if grid else city.store.manifest.get("grid")
    with runtime.progress("Reading"):
        regions = None if inputs.regions is None else read_regions(inputs.regions, reading)
        new_places = unseen(inputs.places, "places", city, reading)
        places = growth.merged_places(city.places, read_places(new_places, reading) if new_places else None)
    if resolution is not None and len(places):
        # Refuses a grid that is too fine before texts are read.
        grids.covering(places["lat"], places["lon"], resolution)
    setting = tally.Setting(places.set_index("place_id")[["lat", "lon"]], reading.timezone)
    with cluster.connect(dask) as spread:
        counted = _count(setting, unseen(inputs.texts, "texts", city, reading), reading, spread if dask else None)
        points = pd.concat([places[["lat", "lon"]], counted.points[["lat", "lon"]]])
        if not len(points) and not len(city.cells):
            hint = " The texts name place ids: give the places too." if counted.left_out.iloc[0] else ""
            raise InputError(f"There is no place, and no text with both a word and a position.{hint}")
        if resolution is None and regions is None and not len(city.regions):
            basis = places if len(places) >= len(counted.points) / 10 else counted.points
            resolution = grids.choose_resolution(basis["lat"], basis["lon"])
        with runtime.progress("Joining"):
            if resolution is not None and len(points):
                regions = pd.concat([regions, _grid(points, resolution, city)], ignore_index=True)
            if regions is not None and len(regions):
                city = growth.add_regions(city, regions)
            if new_places:
                city = growth.set_places(city, places)
                _account_outside(
                    city,
                    "places",
                    len(places),
                    int((city.matrix("region_places").sum(axis=0) == 0).sum()),
                    places,
                    reading,
                )
            if len(counted.slots):
                city, outside = growth.add_texts(city, counted, spread)
                _account_outside(city, "texts", int(counted.slot_texts.sum()), outside, counted.points, reading)
    if not city.bags.nnz:
        raise InputError(
            f"There are no words to learn from. A word must be in {tally.MIN_TEXTS} different texts, or in a place's "
            "name, category or description. Name such a column with --map places.category=COLUMN."
        )
    zone = reading.timezone or city.store.manifest.get("timezone") or timezone_at(*_middle(city))
    return city.changed({}, grid=resolution, timezone=zone)


def _middle(city: City) -> tuple[float, float]:
    lat, lon = city.positions
    typical = np.argsort(lon)[len(lon) // 2]
    return lat[typical], lon[typical]


def _count(
    setting: tally.Setting, items: list[Item], reading: ReadOptions, spread: cluster.Spread | None
) -> tally.Tally:
    if not items:
        return tally.total(setting, [])
    with runtime.progress("Counting texts") as advance:
        if spread is None:
            counted = _count_here(setting, items, reading, advance)
        else:
            counted = tally.total(setting, _count_there(setting, items, reading, advance, spread))
    for reason, rows in counted.left_out.items():
        reading.leave_out("texts", str(reason), rows)
    return counted


def _count_here(
    setting: tally.Setting, items: list[Item], reading: ReadOptions, advance: runtime.Advance
) -> tally.Tally:
    batches = read_texts(items, reading)

    def tallies() -> Iterator[tally.Tally]:
        while group := list(islice(batches, min(runtime.threads(), 4))):
            yield from runtime.parallel(partial(tally.count, setting), group)
            advance(sum(map(len, group)))

    return tally.total(setting, tallies())


def _count_there(
    setting: tally.Setting, items: list[Item], reading: ReadOptions, advance: runtime.Advance, spread: cluster.Spread
) -> Iterator[tally.Tally]:
    shards = [item if isinstance(item, pd.DataFrame) else item.resolve() for item in items]
    for counted, accounts in spread(_count_shard, shards, (setting, replace(reading, reports=[]))):
        reading.reports += accounts
        advance(counted.slot_texts.sum())
        yield counted


def _count_shard(shared: tuple[tally.Setting, ReadOptions], item: Item) -> tuple[tally.Tally, list[InputReport]]:
    reading = replace(shared[1], reports=[])
    return _count_here(shared[0], [item], reading, lambda rows: None), reading.reports


def _grid(points: pd.DataFrame, resolution: int, city: City) -> pd.DataFrame:
    """The cells over the points that the city does not have yet."""
    cells = grids.cover(points["lat"], points["lon"], resolution)
    ids = pd.Series([f"{GRID_LAYER}/{cell:x}" for cell in cells["cell"].tolist()], dtype="str")
    table = pd.DataFrame({"id": ids, "layer": GRID_LAYER, "name": "", "geometry": cells["geometry"]})
    return table[~ids.isin(city.regions["id"])]


def _account_outside(
    city: City, table: str, rows: int, outside: int, points: pd.DataFrame, reading: ReadOptions
) -> None:
    """Rows outside every region stay, for their words and for regions that come later. None inside is a mistake."""
    if outside == rows:
        here, there = centre(points["lat"], points["lon"]), centre(city.regions["lat"], city.regions["lon"])
        sample = points.iloc[:: max(1, len(points) // 1000)].rename(columns={"lat": "lon", "lon": "lat"})
        swapped = growth.inside(sample[sample["lat"].abs() <= 90], city.geometries, city.regions["layer"]).nnz
        hint = (
            "With lat and lon swapped they would: swap those columns."
            if swapped
            else "Are they of the same city, and are lat and lon swapped in either?"
        )
        raise InputError(
            f"None of the {rows:,} {table} lies in any region. They are round {here[0]:.2f},{here[1]:.2f} and the "
            f"regions round {there[0]:.2f},{there[1]:.2f}. {hint}"
        )
    if outside:
        reading.note(table, f"{outside:,} lie outside every region, and count only as words and surroundings")
