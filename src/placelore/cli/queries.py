"""The commands that open a model, ask it one thing, and print the answer."""

from pathlib import Path
from typing import Any

from placelore import outputs
from placelore.api import Atlas, Guide, load
from placelore.cli import options
from placelore.cli.command import Command, input_files, method_of
from placelore.cli.options import Format
from placelore.cli.printing import check_output, show
from placelore.interface import call, interface_of, summary

_MODEL_ARGUMENTS = {(Atlas,): options.ATLAS, (Guide,): options.GUIDE, (Atlas, Guide): options.MODEL}


def query_command(name: str) -> Command:
    """Make the command of a method. Where both kinds of model have the method, it takes either."""
    owners = tuple(owner for owner in (Atlas, Guide) if hasattr(owner, name))
    methods = [getattr(owner, name) for owner in owners]

    def run(
        model: Path, form: Format | None = None, output: Path | None = None, **values: Any
    ) -> None:
        files = [file for method in methods for file in input_files(method, values)]
        check_output(output, form, model, *files)
        loaded = load(model)
        method = method_of(loaded, name, values, *owners)
        is_map_file = output and form is None and output.suffix.lower() in outputs.MAP_SUFFIXES
        if is_map_file and "geometry" in interface_of(method).parameters:
            values["geometry"] = True
        answer = call(method, values, loaded)
        # The other map files cannot be written without shapes, and their error says so.
        is_parquet = is_map_file and output and output.suffix.lower() == ".parquet"
        if is_parquet and len(answer) and not outputs.has_shapes(answer):
            answer.attrs["notes"].append("These rows have no position, and so no geometry.")
        show(answer, form, output, quiet=values.get("quiet", False))

    run.__name__ = name
    run.__doc__ = "\n\nOn a guide: ".join(summary(method) for method in methods)
    own = [_MODEL_ARGUMENTS[owners], options.FORMAT, options.OPTIONAL_OUTPUT]
    return Command(run, own, methods)
