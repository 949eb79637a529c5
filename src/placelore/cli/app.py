"""The ``placelore`` command. A subcommand is set up only when it is named, as each takes time."""

import sys
from importlib import import_module

import click

from placelore.cli import queries
from placelore.errors import did_you_mean

# Those that are more than a query, each with its module.
_MAKING = {
    "demo": "demo",
    **dict.fromkeys(("embed", "infer", "update", "apply", "fit"), "building"),
}
_USING = {
    "recommend": "guide",
    "export": "building",
    "evaluate": "building",
    "map": "map",
    "serve": "serve",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(dict.fromkeys([*_MAKING, *queries.names(), *_USING]))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if module := (_MAKING | _USING).get(cmd_name):
            return getattr(
                import_module(f"placelore.cli.{module}"), "draw" if module == "map" else cmd_name
            )
        if cmd_name in queries.names():
            return queries.command(cmd_name)
        return ctx.fail(
            f"No such command {cmd_name!r}.{did_you_mean(cmd_name, self.list_commands(ctx))}"
        )


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(
    package_name="placelore", message="placelore %(version)s", help="Print the version."
)
def app() -> None:
    """Learn what the parts of a city are like, and where people will want to go."""


def run(arguments: list[str]) -> None:
    """Run a command. Ctrl-C and a closed pipe are left to the caller, where click would give both status 1."""
    try:
        with app.make_context("placelore", list(arguments)) as context:
            app.invoke(context)
    except click.exceptions.Exit as end:
        sys.exit(end.exit_code)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
