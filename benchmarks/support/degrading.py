"""Cities whose inputs are made worse, in the ways that a user's own often are."""

from dataclasses import replace

import geopandas
import numpy as np
import pandas as pd
import shapely
from sklearn.cluster import KMeans

from support import cities
from support.cities import City

FEW_REGIONS = 60
FEW_PLACES = 1200
EXTREME_REGIONS = 3
EXTREME_FACTOR = 30
FEW_TRIPS = 350_000
HIDDEN_COUNTS = 8
FEWEST_HIDDEN = 250  # A category with fewer places than this is too rare to predict.
SQUARE_DEGREES = 0.01


def _changed(city: City, tasks=None, **inputs) -> City:
    """Return the city with other inputs, and with the same tasks unless others are given."""
    tasks = tasks or city.tasks
    return replace(city, inputs=city.inputs | inputs, make_tasks=lambda _: tasks)


def as_table(name: str) -> City:
    """Return a city with its places as a plain table, and so without streets."""
    places = cities.atlas(name).places[["place_id", "lat", "lon", "name", "category"]]
    return _changed(cities.CITIES[name], places=places)


def few_regions(city: City) -> City:
    """Merge neighbouring regions, and take the means of their values."""
    values = pd.DataFrame({name: task.values for name, task in city.tasks.items()})
    regions = city.regions[values.index]
    centres = regions.centroid.get_coordinates()
    groups = KMeans(FEW_REGIONS, n_init=1, random_state=0).fit_predict(centres)
    merged = geopandas.GeoDataFrame({"id": groups}, geometry=regions.array).dissolve("id")
    ids = "regions/" + merged.index.astype(str)
    means = values.groupby(groups).mean().set_axis(ids)
    tasks = cities.spatial_tasks(means, cities.districts_of(merged.geometry.set_axis(ids)))
    return _changed(city, tasks, regions=merged.to_crs(4326).reset_index(), region_id="id")


def extreme_regions(city: City) -> City:
    """Multiply the places of the fullest regions, as a mall or a block of offices does."""
    places = city.inputs["places"]
    positions = geopandas.points_from_xy(places["lon"], places["lat"], crs=4326)
    points = geopandas.GeoSeries(positions).to_crs(city.regions.crs)
    region_rows, place_rows = points.sindex.query(city.regions, "contains")
    fullest = np.argsort(-np.bincount(region_rows))[:EXTREME_REGIONS]
    repeated = np.repeat(place_rows[np.isin(region_rows, fullest)], EXTREME_FACTOR - 1)
    copies = places.iloc[repeated].assign(place_id=[f"copy{row}" for row in range(len(repeated))])
    return _changed(city, places=pd.concat([places, copies], ignore_index=True))


def few_places(city: City) -> City:
    return _changed(city, places=city.inputs["places"].sample(FEW_PLACES, random_state=0))


def unknown_categories(city: City) -> City:
    """Replace each category by a made-up word, and drop the names."""
    places = city.inputs["places"]
    numbers = places["category"].factorize()[0]
    letters = str.maketrans("0123456789", "bcdfghjklm")
    words = [f"zq{number}".translate(letters) for number in numbers]
    return _changed(city, places=places.assign(name="", category=words))


def shuffled_categories(city: City) -> City:
    """Give each place the category of another, so that only its position tells anything."""
    places = city.inputs["places"]
    shuffled = np.random.default_rng(0).permutation(places["category"].to_numpy())
    return _changed(city, places=places.assign(name="", category=shuffled))


def dummy_squares(city: City) -> City:
    """Replace the regions by equal squares, in the order of their file."""
    ids = geopandas.read_file(city.inputs["regions"])[city.id_column]
    rows, columns = np.divmod(np.arange(len(ids)), int(np.sqrt(len(ids))))
    west = 10 + SQUARE_DEGREES * columns
    south = 45 + SQUARE_DEGREES * rows
    squares = shapely.box(west, south, west + SQUARE_DEGREES, south + SQUARE_DEGREES)
    regions = geopandas.GeoDataFrame({city.id_column: ids}, geometry=squares, crs=4326)
    return _changed(city, regions=regions, region_id=city.id_column)


def few_trips(city: City) -> City:
    """Dummy squares, with a small sample of the trips."""
    trips = pd.read_csv(city.inputs["trips"])
    kept = np.random.default_rng(0).binomial(trips["count"], FEW_TRIPS / trips["count"].sum())
    return _changed(dummy_squares(city), trips=trips.assign(count=kept)[kept > 0])


def hidden_counts(city: City) -> City:
    """The same, and the tasks are some categories' counts, which a few regions often dominate."""
    places_file, land_use = city.inputs["attributes"]
    places = pd.read_csv(places_file)
    counts = places.set_axis("regions/" + places["region_id"].astype(str)).drop(columns="region_id")
    hidden = counts.columns[counts.sum() > FEWEST_HIDDEN][::2][:HIDDEN_COUNTS]
    task = city.tasks["crimes"]
    values = counts.loc[task.values.index].astype(float)
    tasks = {name: task._replace(values=values[name]) for name in hidden}
    return _changed(few_trips(city), tasks, attributes=[places.drop(columns=hidden), land_use])


OF_PLACES = {
    "60 regions": few_regions,
    "three extreme regions": extreme_regions,
    "1,200 places": few_places,
    "unknown categories": unknown_categories,
    "shuffled categories": shuffled_categories,
}
OF_TRIPS = {
    "dummy squares": dummy_squares,
    "dummy squares, few trips": few_trips,
    "the same, for hidden counts": hidden_counts,
}
