import zipfile

import geopandas
import pandas as pd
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


@pytest.fixture
def saved_text(tmp_path):
    """All the text in an atlas's file, in lower case."""

    def run(atlas):
        atlas.save(tmp_path / "held.atlas")
        with zipfile.ZipFile(tmp_path / "held.atlas") as file:
            tables = [
                pd.read_parquet(file.open(name))
                for name in file.namelist()
                if name.endswith(".parquet")
            ]
            cells = [
                table.select_dtypes(exclude="number")
                .drop(columns="wkb", errors="ignore")
                .to_csv(index=False)
                for table in tables
            ]
            return " ".join([file.read("manifest.json").decode(), *cells]).lower()

    return run
