"""``placelore map``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from placelore import api
from placelore.cli import options as o
from placelore.cli.printing import note
from placelore.errors import InputError
from placelore.outputs import check_target

Text = str | None
Tiles = Annotated[Text, Option(metavar="URL", help="Street tiles, with {z}, {x} and {y}. Default: OpenStreetMap's.")]


def draw(
    model: o.ModelFile,
    output: o.Target,
    layer: Annotated[list[str] | None, Option(help="Only this layer. Repeatable; the first opens.")] = None,
    periods: Annotated[Text, Option(help="Those to offer, such as weekday-weekend or late=22-4.")] = None,
    predictions: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A result of `predict` to colour by. Repeatable.")
    ] = None,
    sites: Annotated[Path | None, Option(metavar="FILE", help="A result of `sites` to show.")] = None,
    categories: Annotated[Path | None, Option(help="Your own categories: a table of category,words.")] = None,
    types: Annotated[int | None, Option(help="How many types of area, up to 9.")] = None,
    no_search: Annotated[bool, Option("--no-search", help="Leave out the index of words: a smaller file.")] = False,
    region: Annotated[Text, Option(metavar="ID", help="The region that is open at first.")] = None,
    words: Annotated[Text, Option(help="The words that shade the map at first.")] = None,
    colour: Annotated[
        Text, Option("--colour", "--color", help="At first: types, strongest, or a category, attribute and so on.")
    ] = None,
    user: Annotated[Text, Option(metavar="ID", help="For a guide: whose places and recommendations to show.")] = None,
    k: Annotated[int | None, Option("-k", help="For a guide: how many recommendations. Default: 10.")] = None,
    title: Annotated[Text, Option(help="Default: the atlas's file name.")] = None,
    credit: Annotated[Text, Option(help="A line that credits your data and tiles.")] = None,
    tiles: Tiles = None,
    quiet: o.Quiet = False,
) -> None:
    """Write a map: one HTML file that works offline."""
    target = check_target(output, [model, *(predictions or []), *filter(None, [categories, sites])], (".html", ".htm"))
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
