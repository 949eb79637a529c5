"""The ``placelore`` command, assembled from its groups of subcommands."""

from collections.abc import Callable
from typing import Annotated

import typer

from placelore.cli import analysis, building, demo, guide, queries, web
from placelore.cli.options import FILE_FLAGS

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)  # fmt: skip


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("placelore", version("placelore"))
        raise typer.Exit


@app.callback()
def _placelore(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Learn what the parts of a city are like, and where people will want to go."""


_COMMANDS: list[Callable[..., None]] = [
    demo.demo, building.embed, queries.info, queries.similar, queries.profile, queries.compare, queries.search,
    queries.export, building.infer, building.update, analysis.annotate, analysis.sites, analysis.predict,
    analysis.clusters, guide.fit, guide.recommend,
]  # fmt: skip
for _command in _COMMANDS:
    app.command()(_command)
app.command("map")(web.draw)
app.command()(web.serve)
_evaluate = typer.Typer(no_args_is_help=True, help="Compare the methods on your own data.", rich_markup_mode=None)
_evaluate.command("atlas")(building.evaluate)
_evaluate.command("guide")(guide.evaluate)
app.add_typer(_evaluate, name="evaluate")


def with_repeated_flags(arguments: list[str]) -> list[str]:
    """``--texts a b`` as ``--texts a --texts b``, so that a glob that the shell has expanded works too."""
    if arguments[:1] in (["infer"], ["update"]) and arguments[1:2] and arguments[1].startswith("-"):
        return arguments  # The atlas comes after the flags, and must not be taken for one of their files.
    result, flag = [], ""
    for before, argument in zip(["", *arguments], arguments, strict=False):
        if argument.startswith("-"):
            flag = argument if argument in FILE_FLAGS else ""
        elif flag and before != flag:
            result.append(flag)
        result.append(argument)
    return result
