"""From a city to an atlas: learn the vectors, then describe the regions."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from placelore import runtime
from placelore.atlas import lexicon, methods, naming, periods, pooling, pretrained, surroundings, votes
from placelore.atlas.changes import changes
from placelore.atlas.city import City, empty_city
from placelore.atlas.describe import describe
from placelore.atlas.gathering import Inputs, gather
from placelore.atlas.links import read_links
from placelore.atlas.methods.job import Job, Link
from placelore.errors import InputError, UnsupportedError
from placelore.inputs import sources
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe as describe_inputs
from placelore.settings import checked
from placelore.storage import Part, Store
from placelore.text import tokens


@dataclass(frozen=True)
class Recipe:
    """How to learn an atlas."""

    method: str = "default"
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    periods: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        methods.named(self.method).parse(self.settings)
        checked("seed", self.seed, 0, 2**32 - 1, whole=True)


def embed(
    inputs: Inputs,
    reading: ReadOptions,
    recipe: Recipe,
    grid: str | None = None,
    word_vectors: str | None = None,
    dask: str | None = None,
) -> Store:
    """A new atlas."""
    if inputs.places is None and inputs.texts is None:
        raise InputError("An atlas needs places, texts, or both: give --places or --texts.")
    sources.paths(*vars(inputs).values())  # A missing file is named before any is read.
    table = pretrained.read(word_vectors) if word_vectors else None
    city = gather(empty_city(), inputs, reading, grid, dask)
    links = read_links(city, inputs, reading)
    return _finish(learn(city, recipe, links=links, word_table=table), reading)


def update(
    atlas: Store, inputs: Inputs, reading: ReadOptions, seed: int | None = None, dask: str | None = None
) -> Store:
    """The atlas with more data, trained on from where it was."""
    if all(source is None for source in vars(inputs).values()):
        raise InputError("There is nothing to update with: give --regions, --places, --texts, --edges or --visits.")
    manifest, previous = atlas.manifest, City(atlas)
    if manifest["method"] in ("counts", "tfidf"):
        raise UnsupportedError(f"The method {manifest['method']} has no vectors to train on from. Run `embed` again.")
    if manifest["timezone_given"] and reading.timezone is None:
        reading.timezone = manifest["timezone"]
    city = gather(previous, inputs, reading, dask=dask)
    links = read_links(city, inputs, reading)
    if links or any(city.store[name] is not atlas[name] for name in ("regions", "places", "cells")):
        recipe = Recipe(
            manifest["method"], manifest["settings"], manifest["seed"] if seed is None else seed, manifest["periods"]
        )
        city = learn(city, recipe, previous, links)
    return _finish(city.changed({"changes": changes(previous, city)}), reading)


def _finish(city: City, reading: ReadOptions) -> Store:
    summary, counts = reading.summary(), city.store["region_counts"]
    runtime.say(describe_inputs(summary))
    sizes = ", ".join(f"{len(city.names(kind)):,} {kind}s" for kind in ("region", "place", "word"))
    empty = int((counts["evidence"] == 0).sum())
    runtime.say(f"Atlas: {sizes}. {counts['thin'].sum() - empty:,} regions are thin and {empty:,} are empty.")
    inputs = [*city.store.manifest["inputs"], *summary]
    return city.store.replace(inputs=inputs, timezone_given=reading.timezone is not None)


def learn(
    city: City,
    recipe: Recipe,
    previous: City | None = None,
    links: list[Link] | None = None,
    word_table: pretrained.Table | None = None,
) -> City:
    """The city with all that a method learns of it."""
    method = methods.named(recipe.method)
    if method.needs and not len(city.places if method.needs == "places" else city.cells):
        raise InputError(f"The method {recipe.method} needs {method.needs}: give --{method.needs}.")
    if recipe.periods and not (city.store["slots"]["hour"] >= 0).any():
        raise InputError("Periods need texts with a time of day. Name that column with --map texts.time=COLUMN.")
    if (links or word_table) and recipe.method in ("counts", "tfidf"):
        raise InputError(f"The method {recipe.method} does not train, so it can use no edges, visits or word vectors.")
    settings = method.parse(recipe.settings)
    centres = surroundings.in_km(city.regions["lat"], city.regions["lon"])[np.diff(city.members.indptr) > 0]
    city = city.changed(
        {"coverage": pooling.coverage(city), "city_centres": surroundings.find_cities(centres, pooling.MIN_REGIONS)},
        method=recipe.method,
        settings=asdict(settings),
        seed=recipe.seed,
        periods=dict(recipe.periods),
        tokeniser=tokens.SETTINGS,
    )
    city = city.changed(dict(votes.vote(city, lexicon.built_in())))
    job = Job(city, settings, recipe.seed, previous, links or [])
    if word_table is not None:
        job = replace(job, pretrained=pretrained.start(word_table, city, settings.dim))
        city = city.changed({"synonyms": pretrained.synonyms(word_table, city)})
    city = city.changed(dict(method.learn(job)), notes=job.notes)
    with runtime.progress("Describing regions"):
        city = city.changed(dict(_regions(city)))
        city = city.changed({"regions": naming.named_cells(city)}) if city.store.manifest["grid"] is not None else city
    for name, spelling in recipe.periods.items():
        during = city.during(periods.hours(spelling))
        parts = {} if recipe.method == "default" else method.learn(Job(during, settings, recipe.seed, city))
        parts = {part: value for part, value in parts.items() if part.endswith("_vectors")} | _regions(during)
        city = city.changed(
            {periods.part(list(recipe.periods).index(name), part): value for part, value in parts.items()}
        )
    return city


def _regions(city: City) -> dict[str, Part]:
    pool = pooling.Pool(city)
    return {"region_counts": pool.counts(), **(describe(pool) if city.store.manifest["method"] == "default" else {})}
