import pytest

import placelore


@pytest.fixture(scope="session")
def mapped(town_dir):
    """The town with its census and its streets."""
    regions, more = (
        town_dir / "blocks.geojson",
        {"attributes": "population.csv", "streets": "streets.osm"},
    )
    files = {name: town_dir / file for name, file in more.items()}
    return placelore.embed(regions, town_dir / "places.csv", **files, samples=0, quiet=True)
