"""The ``placelore`` command, assembled from its groups of subcommands."""

from typing import Annotated

import typer

from placelore.cli import building, demo, guide, map, queries, serve
from placelore.cli.declared import Command

_MAKING: dict[str, Command] = {
    "demo": demo.demo, "embed": building.embed, "infer": building.infer, "update": building.update,
    "fit": building.fit,
}  # fmt: skip
_USING: dict[str, Command] = {
    "recommend": guide.recommend, "export": queries.export, "map": map.draw, "serve": serve.serve,
}  # fmt: skip
_EVALUATING: dict[str, Command] = {"atlas": building.evaluate_atlas, "guide": building.evaluate_guide}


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
    names = list(dict.fromkeys([*_MAKING, *queries.names(), *_USING]))
    named = [name for name in names if [name] == arguments[:1] != ["demo"]]  # The demo runs the others.
    commands = {name: _MAKING.get(name) or _USING.get(name) or queries.command(name) for name in named or names}
    for name, command in commands.items():
        app.command(name)(command)
    if not named:
        group = typer.Typer(no_args_is_help=True, help="Compare the methods on your own data.", rich_markup_mode=None)
        for name, command in _EVALUATING.items():
            group.command(name)(command)
        app.add_typer(group, name="evaluate")
    flags = {flag for one in (commands if named else _EVALUATING).values() for flag in getattr(one, "file_flags", ())}
    app(args=_with_repeated_flags(arguments, flags), prog_name="placelore")


def _with_repeated_flags(arguments: list[str], flags: set[str]) -> list[str]:
    """``--texts a b`` as ``--texts a --texts b``, so that a glob that the shell has expanded works too."""
    if arguments[1:2] and arguments[1].startswith("-") and arguments[0] not in ("embed", "fit"):
        return arguments  # The model comes after the flags, and must not be taken for one of their files.
    result, flag = [], ""
    for before, argument in zip(["", *arguments], arguments, strict=False):
        if argument.startswith("-"):
            flag = argument if argument in flags else ""
        elif flag and before != flag:
            result.append(flag)
        result.append(argument)
    return result
