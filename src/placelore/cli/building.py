"""The commands that make models, write their vectors, and compare methods."""

from pathlib import Path
from typing import Any

import click

from placelore import api
from placelore.api import Atlas, Guide
from placelore.cli.command import Function, command, input_files, method_of
from placelore.cli.options import (
    ATLAS,
    FORMAT,
    MODEL,
    OPTIONAL_OUTPUT,
    OUTPUT_FILE,
    OUTPUT_FOLDER,
    Format,
)
from placelore.cli.printing import check_output, note, show, show_report
from placelore.errors import InputError
from placelore.inputs.sources import paths
from placelore.interface import call, interface_of
from placelore.outputs import check_target

_CHANGES_SHOWN = 20


def _make(function: Function, values: dict[str, Any], output: Path, *first: Any) -> Atlas | Guide:
    """Make a model and save it, having checked first that it can be saved."""
    tables = paths(*input_files(function, values))
    texts = [value for value in values.values() if isinstance(value, str)]
    other_files = [text for text in texts if Path(text).is_file()]
    check_target(output, [*tables, *other_files])
    for name in values.get("settings", {}):
        if name != "dim" and name in interface_of(function).parameters:
            raise InputError(f"{name} is no hyper-parameter. Use its own flag, not --set.")

    model = call(function, values, *first)
    model.save(output)
    if not values.get("quiet"):
        note(f"Wrote {output}")
    return model


@command(OUTPUT_FILE, of=[api.download])
def download(**values: Any) -> None:
    """Fetch the OpenStreetMap extract of a city and its surroundings, by the city's name."""
    call(api.download, values)


@command(FORMAT, OPTIONAL_OUTPUT, of=[api.kinds])
def kinds(form: Format | None = None, output: Path | None = None, **values: Any) -> None:
    """Show what kind of place each of your categories is understood to be."""
    check_output(output, form, *input_files(api.kinds, values))
    show(call(api.kinds, values), form, output)


@command(OUTPUT_FILE, of=[api.embed])
def embed(output: Path, **values: Any) -> None:
    """Learn an atlas of a city. Any input may be a file, a folder or a quoted glob."""
    _make(api.embed, values, output)


@command(OUTPUT_FILE, of=[api.fit])
def fit(output: Path, **values: Any) -> None:
    """Learn from a log of visits where people will want to go."""
    _make(api.fit, values, output)


@command(ATLAS, OUTPUT_FILE, of=[Atlas.infer])
def infer(model: Path, output: Path, **values: Any) -> None:
    """Add polygons, circles or rectangles to an atlas, without training again."""
    check_target(output, [model])
    loaded = api.load(model)
    _make(method_of(loaded, "infer", values, Atlas), values, output, loaded)


@command(MODEL, OUTPUT_FILE, FORMAT, of=[Atlas.update, Guide.update])
def update(model: Path, output: Path, form: Format | None = None, **values: Any) -> None:
    """Add data to a model, or take some out. For an atlas, print the regions that changed most."""
    check_target(output, [model])
    loaded = api.load(model)
    updated = _make(method_of(loaded, "update", values, Atlas, Guide), values, output, loaded)
    if isinstance(updated, Atlas):
        show(updated.changes().head(_CHANGES_SHOWN), form)


@command(ATLAS, OUTPUT_FOLDER, of=[Atlas.apply])
def apply(model: Path, output: Path, **values: Any) -> None:
    """Describe any extent in an atlas's space, tile by tile, as GeoParquet."""
    loaded = api.load(model)
    method = method_of(loaded, "apply", values, Atlas)
    files = call(method, values | {"output": output}, loaded)
    if not values.get("quiet"):
        note(f"Wrote {files['cells'].sum():,} cells to {output}")


@command(MODEL, OUTPUT_FILE, of=[Atlas.export, Guide.export])
def export(model: Path, output: Path, **values: Any) -> None:
    """Write vectors: .csv, .parquet, .geojson, .gpkg, or .txt for word2vec text."""
    loaded = api.load(model)
    call(method_of(loaded, "export", values, Atlas, Guide), values, loaded, output)


@command(OUTPUT_FOLDER, FORMAT, of=[api.evaluate_atlas])
def evaluate_atlas(output: Path, form: Format | None = None, **values: Any) -> None:
    """Compare the atlas methods, by the experiments of the TNE paper."""
    report = call(api.evaluate_atlas, values | {"output": output})
    show_report(report, form)


@command(OUTPUT_FOLDER, FORMAT, of=[api.evaluate_guide])
def evaluate_guide(output: Path, form: Format | None = None, **values: Any) -> None:
    """Compare recommenders on visits that they did not see."""
    report = call(api.evaluate_guide, values | {"output": output})
    show_report(report, form)


evaluate = click.Group(
    commands={"atlas": evaluate_atlas, "guide": evaluate_guide},
    help="Compare the methods on your own data.",
)
