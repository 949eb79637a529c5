"""The ``placelore`` command, assembled from its groups of subcommands."""

from collections.abc import Callable
from typing import Annotated

import typer

from placelore.cli import analysis, building, demo, guide, queries, web
from placelore.cli.options import FILE_FLAGS

_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": demo.demo, "embed": building.embed, "info": queries.info, "similar": queries.similar,
    "profile": queries.profile, "compare": queries.compare, "search": queries.search, "export": queries.export,
    "infer": building.infer, "update": building.update, "annotate": analysis.annotate, "sites": analysis.sites,
    "predict": analysis.predict, "clusters": analysis.clusters, "fit": guide.fit, "recommend": guide.recommend,
    "map": web.draw, "serve": web.serve,
}  # fmt: skip


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("placelore", version("placelore"))
        raise typer.Exit


def _placelore(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Learn what the parts of a city are like, and where people will want to go."""


def run(arguments: list[str]) -> None:
    """Run a command. Only the one that is named is set up, as each takes time."""
    app = typer.Typer(
        callback=_placelore, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False,
        rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]},
    )  # fmt: skip
    named = (_COMMANDS.keys() - {"demo"}) & set(arguments[:1])  # The demo runs the others.
    for name in named or _COMMANDS:
        app.command(name)(_COMMANDS[name])
    if not named:
        group = typer.Typer(no_args_is_help=True, help="Compare the methods on your own data.", rich_markup_mode=None)
        group.command("atlas")(building.evaluate)
        group.command("guide")(guide.evaluate)
        app.add_typer(group, name="evaluate")
    app(args=_with_repeated_flags(arguments), prog_name="placelore")


def _with_repeated_flags(arguments: list[str]) -> list[str]:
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
