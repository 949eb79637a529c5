"""A command for each query that ``Atlas`` or ``Guide`` declares."""

import inspect
from pathlib import Path
from typing import Any

from placelore import api, outputs
from placelore.cli import options as o
from placelore.cli.declared import Command, files, method_of, taking
from placelore.cli.printing import check_output, show
from placelore.query import call, queries

_FILES = {(api.Atlas,): o.AtlasFile, (api.Guide,): o.GuideFile, (api.Atlas, api.Guide): o.ModelFile}


def names() -> list[str]:
    """The queries that have a command."""
    return [
        name
        for owner in (api.Atlas, api.Guide)
        for name, one in queries(owner).items()
        if one.offer.command
    ]


def command(name: str) -> Command:
    """The command of a query. Where both kinds of model have one of that name, it takes either."""
    owners = tuple(owner for owner in (api.Atlas, api.Guide) if name in queries(owner))
    methods = [getattr(owner, name) for owner in owners]

    def run(
        model: Path, form: o.OutputFormat = None, output: o.Output = None, **values: Any
    ) -> None:
        check_output(
            output, form, model, *(file for method in methods for file in files(method, values))
        )
        loaded = api.load(model)
        method = method_of(loaded, name, values, *owners)
        if output and form is None and output.suffix.lower() in outputs.MAP_SUFFIXES:
            values["geometry"] = True
        show(call(method, values, loaded), form, output, quiet=values.get("quiet", False))

    run.__annotations__["model"] = _FILES[owners]
    run.__doc__ = "\n\nOn a guide: ".join(
        dict.fromkeys((inspect.getdoc(one) or "").split("\n\n")[0] for one in methods)
    )
    return taking(*methods)(run)
