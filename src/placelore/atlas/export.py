"""Vectors and tables as files for other tools."""

from pathlib import Path

import numpy as np
import pandas as pd

from placelore import outputs
from placelore.errors import InputError

MAP_SUFFIXES = {".geojson": "GeoJSON", ".gpkg": "GPKG"}
SUFFIXES = (*outputs.TABLE_SUFFIXES, *MAP_SUFFIXES, ".txt")


def frame(ids: pd.Series, vectors: np.ndarray) -> pd.DataFrame:
    """Vectors as columns v0, v1, ..., indexed by id."""
    return pd.DataFrame(vectors, pd.Index(ids, name="id"), [f"v{i}" for i in range(vectors.shape[1])], copy=True)


def write_vectors(vectors: pd.DataFrame, path: outputs.PathLike, geometries: np.ndarray | None = None) -> None:
    """Write in the format that the name ends with.

    ``.txt`` is word2vec text, where a space in an id becomes ``%20``.
    """
    if outputs.check_target(path, suffixes=SUFFIXES).suffix.lower() != ".txt":
        write_features(vectors.rename_axis("id").reset_index(), path, geometries)
        return
    from urllib.parse import quote

    ids = vectors.index.astype("str").str.replace(r"[\s%]", lambda found: quote(found[0]), regex=True)
    form = " ".join(["%.7g"] * vectors.shape[1])
    with outputs.replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.write(f"{len(vectors)} {vectors.shape[1]}\n")
        file.writelines(f"{name} {form % tuple(row)}\n" for name, row in zip(ids, vectors.to_numpy(), strict=True))


def write_features(table: pd.DataFrame, path: outputs.PathLike, geometries: np.ndarray | None) -> None:
    """Write a table; with its geometries, if the name is that of a map file."""
    driver = MAP_SUFFIXES.get(Path(path).suffix.lower())
    if driver is None:
        outputs.write_table(table, path)
        return
    if geometries is None:
        raise InputError(f"{path}: these rows have no position, so they cannot go in a map file. Use .csv or .parquet.")
    import geopandas
    from pyogrio.errors import DataLayerError, DataSourceError

    features = geopandas.GeoDataFrame(
        table.drop(columns="geometry", errors="ignore"), geometry=geometries, crs="EPSG:4326"
    )
    with outputs.replacing(path) as draft:
        try:
            features.to_file(draft, driver=driver, layer=Path(path).stem)
        except (DataSourceError, DataLayerError) as error:
            raise OSError(str(error)) from error
