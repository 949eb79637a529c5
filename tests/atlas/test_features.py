"""The exported features: their kernels, their scales, and what extreme regions do to them."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import placelore
from placelore.atlas.regions.blocks import Block, Description
from placelore.atlas.regions.projection import Projection, ProjectionSettings

SETTINGS = ProjectionSettings(features=48, landmarks=64)
AREAS = 400


def described(points, sizes, held):
    return Description(
        views={"position": Block(points, 1.0)},
        holdings={"held": Block(held, 1.0)},
        amounts={"size": Block(sizes, 1.0)},
    )


def fitted(areas, settings=SETTINGS):
    return Projection.fit(areas, areas.area_count, settings, seed=0)


def linear_r2(features, target):
    features = np.column_stack([features, np.ones(len(features))])
    errors = features @ np.linalg.lstsq(features, target)[0] - target
    return 1 - errors.var() / target.var()


@pytest.fixture(scope="module")
def numbers():
    """Points in a square, each with a size and a holding."""
    random = np.random.default_rng(0)
    points = random.uniform(-1, 1, (AREAS, 2))
    return points, random.uniform(1, 10, (AREAS, 1)), random.normal(size=(AREAS, 1))


def test_the_features_factorise_the_sum_of_the_kernels(numbers):
    points, sizes, held = numbers
    areas = described(*numbers)
    features = fitted(areas).apply(areas)

    def at_length(kernel, length):
        centred = kernel - kernel.mean(axis=0) - kernel.mean(axis=1)[:, None] + kernel.mean()
        return length**2 * centred / centred.diagonal().mean()

    views = points / np.sqrt(points.var(axis=0).sum())
    for_rates = np.exp(-0.5 * np.square(views[:, None] - views).sum(axis=2))
    for_counts = (for_rates + 0.3) * (sizes @ sizes.T)
    wanted = (
        at_length(for_rates, 0.75) + at_length(held @ held.T, 0.45) + at_length(for_counts, 1.6)
    )
    assert np.corrcoef((features @ features.T).ravel(), wanted.ravel())[0, 1] > 0.995
    assert np.square(features).sum(axis=1).mean() == pytest.approx(wanted.diagonal().mean(), 0.2)


def test_a_linear_model_follows_a_rate_a_holding_and_a_count(numbers):
    points, sizes, held = numbers
    areas = described(*numbers)
    features = fitted(areas).apply(areas)
    rate = np.square(points).sum(axis=1)
    assert linear_r2(features, rate) > 0.95
    assert linear_r2(features, held[:, 0]) > 0.99
    assert linear_r2(features, sizes[:, 0] * rate) > 0.97


def test_a_few_extreme_areas_leave_the_others_features_as_they_were(numbers):
    points, sizes, held = numbers

    def features_with(factor):
        factors = np.where(np.arange(AREAS) < 2, factor, 1)[:, None]
        areas = described(points, sizes * factors, held)
        areas = areas._replace(views={"levels": Block(points * factors, 1.0, own_units=True)})
        return fitted(areas).apply(areas)

    usual = features_with(1)[2:]
    features = features_with(10_000)
    products = [(rows @ rows.T).ravel() for rows in (usual, features[2:])]
    assert np.corrcoef(products)[0, 1] > 0.99
    assert features[2:].var(axis=0).sum() > 0.6 * usual.var(axis=0).sum()
    assert np.linalg.norm(features[:2], axis=1).max() < 10 * np.linalg.norm(usual, axis=1).mean()


def test_sizes_that_hardly_differ_do_not_tell_areas_apart(numbers):
    _, sizes, _ = numbers
    log_sizes = Block(sizes / 1000, 1.0, own_units=True, least_range=0.2)
    areas = described(*numbers)._replace(views={"size": log_sizes})
    assert fitted(areas).scaled_view("size", log_sizes).std() < 0.1


def test_rounding_does_not_move_the_rank_of_a_number_that_is_nearly_always_zero(numbers):
    rare = Block((np.arange(AREAS) < 3)[:, None] * 100.0, 1.0, own_units=True)
    projection = fitted(described(*numbers)._replace(views={"rare": rare}))
    ranks = projection.scaled_view("rare", Block(np.array([[0], [1e-6], [100]]), 1.0))
    assert ranks[1] == pytest.approx(ranks[0], abs=1e-3)
    assert ranks[2] > ranks[0] + 1


def test_an_imitation_gives_new_areas_the_features_that_they_would_have_had(numbers):
    points, sizes, _ = numbers
    features = np.column_stack([np.sin(2 * points), sizes])
    areas = described(*numbers)
    known = slice(AREAS // 2)
    imitation = Projection.imitating(areas.take(known), features[known], SETTINGS, {})
    errors = np.abs(imitation.apply(areas) - features)
    assert (errors.mean(axis=0) < 0.02 * features.std(axis=0)).all()


def scale_shares(patch_km):
    """Embed a town of square patches, in each of which one of eight categories prevails."""
    random = np.random.default_rng(0)
    km = random.uniform(0, 12, (4000, 2))
    column, row = (km // patch_km).astype(int).T
    prevailing = random.integers(8, size=(30, 30))[column, row]
    category = np.where(random.random(len(km)) < 0.5, prevailing, random.integers(8, size=len(km)))
    lon, lat = km.T / 111
    names = np.array([f"zq{letter}" for letter in "bcdfghkl"])
    places = pd.DataFrame({"lat": lat + 1, "lon": lon + 20, "category": names[category]})
    west, south = np.mgrid[0:12:0.5, 0:12:0.5].reshape(2, -1) / 111 + [[20], [1]]
    shapes = shapely.box(west, south, west + 0.5 / 111, south + 0.5 / 111)
    regions = geopandas.GeoDataFrame(geometry=shapes, crs=4326)
    atlas = placelore.embed(regions, places, samples=0, dim=4, landmarks=16, threads=1, quiet=True)
    return atlas.model.embedding.encoder.scale_shares


def test_a_city_chooses_the_scale_at_which_its_places_differ():
    assert np.argmax(scale_shares(patch_km=1)) == 0
    assert np.argmax(scale_shares(patch_km=6)) > 0
