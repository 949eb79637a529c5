"""The commands that make models, write their vectors, and compare methods."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from placelore import api
from placelore.cli import options as o
from placelore.cli.declared import files, method_of, taking
from placelore.cli.printing import note, show
from placelore.errors import InputError
from placelore.inputs.sources import paths
from placelore.outputs import check_target
from placelore.query import call, parameters


def _make(function: Callable[..., Any], values: dict[str, Any], output: Path, *first: Any) -> Any:
    """Make a model and save it, having checked first that it can be saved."""
    others = [
        value for value in values.values() if isinstance(value, str) and Path(value).is_file()
    ]
    check_target(output, [*paths(*files(function, values)), *others])
    own = {*parameters(function), *inspect.signature(function).parameters} - {"dim"}
    for name in own & values.get("settings", {}).keys():
        raise InputError(f"{name} is no hyper-parameter. Use its own flag, not --set.")
    model = call(function, values, *first)
    model.save(output)
    if not values.get("quiet"):
        note(f"Wrote {output}")
    return model


@taking(api.embed)
def embed(output: o.Target, **values: Any) -> None:
    """Learn an atlas of a city."""
    _make(api.embed, values, output)


@taking(api.fit)
def fit(output: o.Target, **values: Any) -> None:
    """Learn from a log of visits where people will want to go."""
    _make(api.fit, values, output)


@taking(api.Atlas.infer)
def infer(atlas: o.AtlasFile, output: o.Target, **values: Any) -> None:
    """Add polygons, circles or rectangles to an atlas, without training again."""
    check_target(output, [atlas])
    loaded = api.load(atlas)
    _make(method_of(loaded, "infer", values, api.Atlas), values, output, loaded)


@taking(api.Atlas.update, api.Guide.update)
def update(
    model: o.ModelFile, output: o.Target, form: o.OutputFormat = None, **values: Any
) -> None:
    """Add data to a model, or take some out. For an atlas, print the regions that changed most."""
    check_target(output, [model])
    loaded = api.load(model)
    updated = _make(
        method_of(loaded, "update", values, api.Atlas, api.Guide), values, output, loaded
    )
    if isinstance(updated, api.Atlas):
        show(updated.changes(), form)


@taking(api.Atlas.apply)
def apply(atlas: o.AtlasFile, output: o.Folder, **values: Any) -> None:
    """Describe any extent in an atlas's space, tile by tile, as GeoParquet."""
    loaded = api.load(atlas)
    files = call(method_of(loaded, "apply", values, api.Atlas), values | {"output": output}, loaded)
    if not values.get("quiet"):
        note(f"Wrote {files['cells'].sum():,} cells to {output}")


@taking(api.Atlas.export, api.Guide.export)
def export(model: o.ModelFile, output: o.Target, **values: Any) -> None:
    """Write vectors: .csv, .parquet, .geojson, .gpkg, or .txt for word2vec text."""
    loaded = api.load(model)
    call(method_of(loaded, "export", values, api.Atlas, api.Guide), values, loaded, output)


@taking(api.evaluate_atlas)
def evaluate_atlas(output: o.Folder, form: o.OutputFormat = None, **values: Any) -> None:
    """Compare the atlas methods, by the experiments of the TNE paper."""
    show(call(api.evaluate_atlas, values | {"output": output}).summary, form)


@taking(api.evaluate_guide)
def evaluate_guide(output: o.Folder, form: o.OutputFormat = None, **values: Any) -> None:
    """Compare recommenders on visits that they did not see."""
    show(call(api.evaluate_guide, values | {"output": output}).summary, form)


evaluate = click.Group(
    commands={"atlas": evaluate_atlas, "guide": evaluate_guide},
    help="Compare the methods on your own data.",
)
