"""``placelore map``."""

from pathlib import Path
from typing import Annotated, Any

from placelore import api
from placelore.cli import options as o
from placelore.cli.declared import Command
from placelore.cli.printing import note
from placelore.errors import InputError
from placelore.outputs import check_target
from placelore.query import Form, Param, Quiet

Text = str | None
Tiles = Annotated[
    Text, Param("Street tiles, with {z}, {x} and {y}. Default: OpenStreetMap's.", metavar="URL")
]


@Command
def draw(
    model: o.ModelFile,
    output: o.Target,
    layer: Annotated[
        list[str] | None, Param("Only this layer. The first opens.", Form.LIST)
    ] = None,
    periods: Annotated[Text, Param("Those to offer, such as weekday-weekend or late=22-4.")] = None,
    predictions: Annotated[
        list[str] | None, Param("A result of `predict` to colour by.", Form.LIST, metavar="FILE")
    ] = None,
    sites: Annotated[Path | None, Param("A result of `sites` to show.", metavar="FILE")] = None,
    categories: Annotated[
        Path | None, Param("Your own categories: a table of category,words.")
    ] = None,
    types: Annotated[int | None, Param("How many types of area, up to 9.")] = None,
    no_search: Annotated[bool, Param("Leave out the index of words: a smaller file.")] = False,
    region: Annotated[Text, Param("The region that is open at first.", metavar="ID")] = None,
    words: Annotated[Text, Param("The words that shade the map at first.")] = None,
    colour: Annotated[
        Text,
        Param(
            "At first: types, strongest, or a category, attribute and so on.",
            flags=(
                "--colour",
                "--color",
            ),
        ),
    ] = None,
    user: Annotated[
        Text, Param("For a guide: whose places and recommendations to show.", metavar="ID")
    ] = None,
    k: Annotated[
        int | None, Param("For a guide: how many recommendations. Default: 10.", flags=("-k",))
    ] = None,
    title: Annotated[Text, Param("Default: the atlas's file name.")] = None,
    credit: Annotated[Text, Param("A line that credits your data and tiles.")] = None,
    tiles: Tiles = None,
    quiet: Quiet = False,
) -> None:
    """Write a map: one HTML file that works offline."""
    target = check_target(
        output, [model, *(predictions or []), *filter(None, [categories, sites])], (".html", ".htm")
    )
    loaded = api.load(model)
    common: dict[str, Any] = {"title": title, "credit": credit, "tiles": tiles}
    own: dict[str, Any] = {
        "layer": layer or None, "periods": periods, "predictions": predictions or None, "categories": categories,
        "types": types, "sites": sites, "region": region, "words": words, "colour": colour,
    }  # fmt: skip
    if isinstance(loaded, api.Atlas):
        if user is not None or k is not None:
            raise InputError(f"--user and -k are for a guide, and {model} is an atlas.")
        page = loaded.map(search=not no_search, quiet=quiet, **own, **common)
    else:
        for name, value in (own | {"no-search": no_search or None}).items():
            if value is not None:
                raise InputError(f"--{name} is for an atlas, and {model} is a guide.")
        if user is None:
            raise InputError("The map of a guide shows one person. Name them with --user ID.")
        page = loaded.map(user, 10 if k is None else k, **common)
    page.save(target)
    if not quiet:
        note(f"Wrote {output} ({len(page.html.encode()) / 1e6:.1f} MB). Open it in a browser.")
