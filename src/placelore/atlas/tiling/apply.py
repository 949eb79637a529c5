"""``apply``: sort the inputs, describe each tile, and go on from where an earlier run stopped."""

import hashlib
from dataclasses import dataclass, fields
from pathlib import Path

import pandas as pd

from placelore import cluster, outputs, runtime
from placelore.atlas.corpus import grid as grid_layer
from placelore.atlas.corpus.inputs import Inputs
from placelore.atlas.corpus.privacy import MIN_PEOPLE
from placelore.atlas.model import AtlasModel
from placelore.atlas.tiling import sorting, tiles
from placelore.atlas.tiling.folder import Done, File, Folder, claimed
from placelore.atlas.tiling.space import Space
from placelore.classification import Classification, categories_in
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source, digest
from placelore.inputs.tables.kinds import read_corrections
from placelore.spatial import grid as grids

FINEST = 11  # This is the finest H3 resolution that a grid may have.


@dataclass(frozen=True)
class _Run:
    """What every tile's task shares."""

    space: Space
    resolution: int
    timezone: str | None
    output: Path
    work: Path


def apply(
    model: AtlasModel,
    places: Source | None,
    texts: Source | None,
    grid: str,
    output: outputs.PathLike,
    options: ReadOptions,
    dask: str | None,
) -> pd.DataFrame:
    """Write GeoParquet files for each tile. Gives ``tile, cells, file``."""
    space = Space.of(model)
    resolution = grids.parse(grid)
    if not tiles.BLOCK <= resolution <= FINEST:
        raise InputError(f"`apply` takes a grid from h3:{tiles.BLOCK} to h3:{FINEST}, not {grid}.")
    inputs = Inputs(places=places, texts=texts)
    if not inputs.sources():
        raise InputError("There is nothing to describe: give --places, --texts, or both.")

    own_cells = model.corpus.places["category"].unique().tolist()
    classification = model.corpus.classification.updated(own_cells, read_corrections(options))
    job = _fingerprint(model, inputs, resolution, options, classification)
    with claimed(Path(output).expanduser().resolve(), job) as folder:
        if not folder.whole:
            with cluster.connect(dask) as spread:
                runs = _sorted(inputs, options, folder, spread, classification)
                cells = sorting.categories(runs, folder.work)
                space = space.classified_by(_for_all_tiles(model, classification, cells))
                run = _Run(space, resolution, options.timezone, folder.path, folder.work)
                _describe_all(run, runs, folder, spread)
            folder.finish()
        files = folder.files()
    if not len(files):
        raise grid_layer.too_fine(resolution)
    return files


def _for_all_tiles(model: AtlasModel, known: Classification, cells: pd.Series) -> Classification:
    """Match the new categories together, so that each is of one kind in every tile."""
    encoder = model.topics.found_encoder if model.topics else None
    own_cells = known.table["category"].tolist()
    classification = known.updated([*own_cells, *cells.index], encoder=encoder)

    unknown = 0
    for cell, count in cells.items():
        kinds = [classification[category].kind for category in categories_in(cell)]
        if kinds and not any(kinds):
            unknown += count
    if unknown and not model.scores.of_labels:
        runtime.say(
            f"{unknown:,} places have a category that is not understood. "
            "`placelore kinds` lists them, and --kinds corrects them."
        )
    return classification


def _fingerprint(
    model: AtlasModel,
    inputs: Inputs,
    resolution: int,
    options: ReadOptions,
    classification: Classification,
) -> str:
    """A hash of all that the tiles depend on."""
    files = sorted((table, digest(item)) for table, item in sorting.files_of(inputs))
    reading = {field.name: getattr(options, field.name) for field in fields(options) if field.init}
    # What a run gathers as it reads must not count, nor must the order of the --map flags.
    reading |= {"reports": None, "tally_for": None, "columns": sorted(options.columns.items())}
    reading["kinds"] = classification.corrections
    total = hashlib.sha256(model.embedding.regions.features.tobytes())
    total.update(repr((files, resolution, reading, tiles.MAX_ROWS)).encode())
    return total.hexdigest()


def _sorted(
    inputs: Inputs,
    options: ReadOptions,
    folder: Folder,
    spread: cluster.Spread,
    classification: Classification,
) -> pd.DataFrame:
    """The runs of rows by block. If the job was begun before, its sorted files are used again."""
    index = folder.work / "runs.parquet"
    if index.is_file():
        runs = pd.read_parquet(index)
        if all((folder.work / name).is_file() for name in runs["file"].unique()):
            return runs
    folder.finished = False
    folder.save()
    folder.clear_work()
    runs = sorting.sort(inputs, options, folder.work, spread, classification)
    outputs.write_table(runs, index)
    return runs


def _describe_all(run: _Run, runs: pd.DataFrame, folder: Folder, spread: cluster.Spread) -> None:
    """Write each tile that the folder lacks, and say how many texts are in no cell."""
    planned = list(tiles.tiles(runs, run.space.reach_km))
    left = [tile for tile in planned if not folder.has(tile.name)]
    if len(left) < len(planned):
        earlier = len(planned) - len(left)
        runtime.say(f"{earlier:,} of {len(planned):,} tiles were done by an earlier run.")
    with runtime.progress("Describing tiles", len(left)) as advance:
        for tile, done in zip(left, spread(_describe, left, run), strict=True):
            folder.add(tile.name, done)
            advance(1)

    given = runs["rows"][runs["table"] == "texts"].sum()
    lost = given - sum(done["texts"] for done in folder.tiles.values())
    if lost:
        runtime.say(
            f"{lost:,} texts are in no cell, as fewer than {MIN_PEOPLE} people wrote near them "
            "in words that the atlas knows."
        )


def _describe(run: _Run, tile: tiles.Tile) -> Done:
    """Write the cells of one tile. Its margin is read too, but gives no cells of its own."""
    places = list(sorting.rows_of(tile.runs, "places", run.work))
    texts = sorting.rows_of(tile.runs, "texts", run.work)
    corpus = run.space.corpus(places, texts, run.timezone)
    held = grid_layer.contents(corpus, run.resolution)

    files = []
    for number, cells in enumerate(run.space.cells(corpus, held, tile.owns(held.cells))):
        file = run.output / f"{tile.name}-{number}.parquet"
        outputs.write_table(cells, file)
        files.append(File(name=file.name, cells=len(cells), bytes=file.stat().st_size))
    in_some_cell = held.texts.sum(axis=0) > 0
    counted = tile.owns(corpus.cells["h3"].to_numpy()) & in_some_cell
    return Done(files=files, texts=int(corpus.cells["texts"][counted].sum()))
