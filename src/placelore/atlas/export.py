"""Vectors and tables as files for other tools."""

from pathlib import Path

import numpy as np
import pandas as pd

from placelore import outputs
from placelore.text import TEXT

SUFFIXES = (*outputs.SUFFIXES, ".txt")


def frame(ids: pd.Series, vectors: np.ndarray, names: list[str] | None = None) -> pd.DataFrame:
    """Vectors indexed by id. Columns without names are v0, v1, ..."""
    return pd.DataFrame(
        vectors,
        pd.Index(ids, name="id"),
        names or [f"v{i}" for i in range(vectors.shape[1])],
        copy=True,
    )


def write_vectors(
    vectors: pd.DataFrame, path: outputs.PathLike, geometries: np.ndarray | None = None
) -> None:
    """Write in the format that the name ends with.

    ``.txt`` is word2vec text, where a space in an id becomes ``%20``.
    """
    if outputs.check_target(path, suffixes=SUFFIXES).suffix.lower() != ".txt":
        table = vectors.rename_axis("id").reset_index()
        mapped = geometries is not None and Path(path).suffix.lower() in outputs.GDAL_DRIVERS
        outputs.write_table(outputs.with_geometry(table, geometries) if mapped else table, path)
        return
    from urllib.parse import quote

    ids = vectors.index.astype(TEXT).str.replace(
        r"[\s%]", lambda found: quote(found[0]), regex=True
    )
    form = " ".join(["%.7g"] * vectors.shape[1])
    with outputs.replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.write(f"{len(vectors)} {vectors.shape[1]}\n")
        file.writelines(
            f"{name} {form % tuple(row)}\n"
            for name, row in zip(ids, vectors.to_numpy(), strict=True)
        )
