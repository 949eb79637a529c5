"""Vectors as tables, and as files for other tools."""

from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd

from placelore import outputs
from placelore.text import TEXT

_WORD2VEC_SUFFIX = ".txt"
SUFFIXES = (*outputs.SUFFIXES, _WORD2VEC_SUFFIX)


def frame(ids: pd.Series, vectors: np.ndarray, names: list[str] | None = None) -> pd.DataFrame:
    """Copy vectors into a table indexed by id. Columns without names are v0, v1 and so on."""
    if not names:
        names = [f"v{column}" for column in range(vectors.shape[1])]
    return pd.DataFrame(vectors, index=pd.Index(ids, name="id"), columns=names, copy=True)


def write_vectors(
    vectors: pd.DataFrame, path: outputs.PathLike, geometries: np.ndarray | None = None
) -> None:
    """Write vectors to a file.

    Args:
        vectors: A table indexed by id.
        path: The file, whose suffix chooses the format. ``.txt`` is word2vec's text format.
        geometries: The shape of each row, which is written if the format is that of a map layer.
    """
    target = outputs.check_target(path, suffixes=SUFFIXES)
    if target.suffix.lower() == _WORD2VEC_SUFFIX:
        _write_word2vec(vectors, path)
        return
    table = vectors.rename_axis("id").reset_index()
    is_map_layer = Path(path).suffix.lower() in outputs.GDAL_DRIVERS
    if geometries is not None and is_map_layer:
        table = outputs.with_geometry(table, geometries)
    outputs.write_table(table, path)


def _write_word2vec(vectors: pd.DataFrame, path: outputs.PathLike) -> None:
    """Write a line with the table's size, and then one with each id and its numbers."""
    # Spaces part the fields, so one within an id is escaped as in a URL, and so is the % sign.
    ids = vectors.index.astype(TEXT)
    ids = ids.str.replace(r"[\s%]", lambda match: quote(match[0]), regex=True)
    row_count, dim = vectors.shape
    row_format = " ".join(["%.7g"] * dim)
    with outputs.replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.write(f"{row_count} {dim}\n")
        for name, row in zip(ids, vectors.to_numpy(), strict=True):
            file.write(f"{name} {row_format % tuple(row)}\n")
