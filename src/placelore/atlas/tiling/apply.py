"""``apply``: sort the inputs, describe each tile, and go on from where an earlier run stopped."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from placelore import cluster, outputs, runtime
from placelore.atlas.corpus import privacy
from placelore.atlas.model import AtlasModel
from placelore.atlas.tiling import tiles
from placelore.atlas.tiling.space import Space
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import InputReport, describe
from placelore.inputs.sources import Item, Source, digest, expand
from placelore.inputs.tables.places import stream_places
from placelore.inputs.tables.texts import read_texts
from placelore.spatial import grid as grids
from placelore.text import TEXT

FINEST = 11
# Readers of a folder of Parquet pass over names that start with an underscore.
_JOB, _WORK = "_job.json", "_work"


@dataclass(frozen=True)
class _Run:
    """What every task shares."""

    space: Space
    resolution: int
    options: ReadOptions
    folder: Path


def apply(
    model: AtlasModel, places: Source | None, texts: Source | None, grid: str, output: outputs.PathLike,
    options: ReadOptions, dask: str | None,
) -> pd.DataFrame:  # fmt: skip
    """Write a GeoParquet file for each tile. Gives ``tile, cells, file``."""
    run = _Run(Space.of(model), grids.parse(grid), options, Path(output).expanduser().resolve())
    if not tiles.BLOCK <= run.resolution <= FINEST:
        raise InputError(f"`apply` takes a grid from h3:{tiles.BLOCK} to h3:{FINEST}, not {grid}.")
    given = {"places": places, "texts": texts}
    items = [
        (table, item)
        for table, source in given.items()
        if source is not None
        for item in expand(source)
    ]
    if not items:
        raise InputError("There is nothing to describe: give --places, --texts, or both.")
    marks = [f"{table}-{digest(item)[:24]}" for table, item in items]
    job: dict[str, object] = {
        "atlas": hashlib.sha256(model.embedding.regions.features.tobytes()).hexdigest(),
        "inputs": sorted(set(marks)),
        "options": [
            run.resolution,
            options.columns,
            options.timezone,
            options.date_order,
            options.crs,
        ],
    }
    if _claim(run.folder, job):
        sources = {
            mark: item.resolve() if isinstance(item, Path) else item
            for mark, (_, item) in zip(marks, items, strict=True)
        }
        with cluster.connect(dask) as spread:
            _describe_all(run, _sort_all(run, dict(sorted(sources.items())), spread), spread)
        outputs.write_text(json.dumps(job | {"done": True}), run.folder / _JOB)
    shutil.rmtree(run.folder / _WORK, ignore_errors=True)
    return _written(run.folder)


def _claim(folder: Path, job: dict[str, object]) -> bool:
    """Make the folder this job's, unless it is another's. Gives whether there is work left."""
    if not folder.parent.is_dir() or folder.is_file():
        raise InputError(f"{folder}: name a folder to write in, within one that exists.")
    folder.mkdir(exist_ok=True)
    earlier = (folder / _JOB).read_text("utf-8") if (folder / _JOB).is_file() else ""
    if earlier == json.dumps(job | {"done": True}):
        return False
    if earlier != json.dumps(job) and any(folder.iterdir()):
        held = "the tiles of another atlas, grid or input" if earlier else "other files"
        raise InputError(f"{folder} holds {held}. Name a new or empty folder.")
    outputs.write_text(json.dumps(job), folder / _JOB)
    (folder / _WORK).mkdir(0o700, exist_ok=True)  # It holds the texts as they were written.
    return True


def _sort_all(run: _Run, sources: dict[str, Item], spread: cluster.Spread) -> pd.DataFrame:
    runs: list[pd.DataFrame] = []
    reports: list[InputReport] = []
    with runtime.progress("Sorting into tiles", len(sources)) as advance:
        for own, read in spread(_sort, sources.items(), replace(run, space=None)):  # type: ignore[arg-type]
            runs, reports = [*runs, own], reports + read
            advance(1)
    if reports:
        runtime.say(describe(replace(run.options, reports=reports).summary()))
    if not len(everything := pd.concat(runs, ignore_index=True)):
        raise InputError("No row has a position. `apply` needs lat and lon, on texts too.")
    return everything


def _sort(run: _Run, source: tuple[str, Item]) -> tuple[pd.DataFrame, list[InputReport]]:
    (mark, item), options = source, replace(run.options, reports=[])
    stem = run.folder / _WORK / mark

    def places() -> Iterator[pd.DataFrame]:
        for number, batch in enumerate(stream_places(item, options)):
            made = f"{mark}-{number}-" + pd.Series(np.arange(len(batch)), batch.index).astype(TEXT)
            yield batch.assign(place_id=batch["place_id"].mask(batch["place_id"] == "", made))

    def texts() -> Iterator[pd.DataFrame]:
        for batch in read_texts(item, options):
            options.leave_out("texts", "no position of its own", int(batch["lat"].isna().sum()))
            yield batch[batch["lat"].notna()]

    if not (index := stem.with_suffix(".parquet")).exists():
        batches, resolution = (
            (places(), privacy.HOMES) if mark.startswith("places") else (texts(), privacy.FINEST)
        )
        outputs.write_table(tiles.sort_into_blocks(batches, resolution, stem), index)
    return pd.read_parquet(index), options.reports


def _describe_all(run: _Run, runs: pd.DataFrame, spread: cluster.Spread) -> None:
    planned = list(tiles.tiles(runs, run.space.reach_km))
    left = [tile for tile in planned if not (run.folder / _WORK / tile.name).exists()]
    if len(left) < len(planned):
        runtime.say(
            f"{len(planned) - len(left):,} of {len(planned):,} tiles were done by an earlier run."
        )
    with runtime.progress("Describing tiles", len(left)) as advance:
        for _ in spread(_describe, left, run):
            advance(1)
    for draft in run.folder.glob(".*.parquet"):  # Left by a worker that was killed.
        draft.unlink()


def _describe(run: _Run, tile: tiles.Tile) -> None:
    work, of_places = run.folder / _WORK, tile.runs["file"].str.startswith("places")
    places, texts = (
        tiles.rows_of(tile.runs[of_places], work),
        tiles.rows_of(tile.runs[~of_places], work),
    )
    corpus = run.space.corpus(list(places), texts, run.options.timezone)
    pieces = run.space.cells(
        corpus,
        run.resolution,
        lambda cells: np.isin(grids.parents(cells, tiles.BLOCK), tile.blocks),
    )
    for number, cells in enumerate(pieces):
        outputs.write_table(cells, run.folder / f"{tile.name}-{number}.parquet")
    (work / tile.name).touch()


def _written(folder: Path) -> pd.DataFrame:
    import pyarrow.parquet as pq

    rows = [
        (file.name.split("-")[0], pq.read_metadata(file).num_rows, file)
        for file in sorted(folder.glob("*.parquet"))
    ]
    return pd.DataFrame(rows, columns=["tile", "cells", "file"]).astype({"file": TEXT})
