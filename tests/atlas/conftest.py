import geopandas
import pytest

import placelore


@pytest.fixture(scope="session")
def embed(town):
    """Embeds the town's districts, with any input or option replaced."""

    def run(**changes):
        districts = {"districts": geopandas.GeoDataFrame(town.districts, crs=4326)}
        inputs = {"regions": districts, "places": town.places, "texts": town.posts}
        return placelore.embed(**inputs | changes, quiet=True)

    return run
