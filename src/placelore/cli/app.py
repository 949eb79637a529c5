"""The ``placelore`` command. A subcommand is set up only when it is named, as each takes time."""

import io
import sys
from importlib import import_module

import click

from placelore.api.table import QUERY_COMMANDS
from placelore.cli.queries import query_command
from placelore.errors import did_you_mean, without_passwords

# The commands that do more than ask a query, each with its module and function.
_MAKING = {
    "demo": ("demo", "demo"),
    "download": ("building", "download"),
    "kinds": ("building", "kinds"),
    "embed": ("building", "embed"),
    "infer": ("building", "infer"),
    "update": ("building", "update"),
    "apply": ("building", "apply"),
    "fit": ("building", "fit"),
}
_USING = {
    "recommend": ("guide", "recommend"),
    "export": ("building", "export"),
    "evaluate": ("building", "evaluate"),
    "map": ("map", "draw"),
    "serve": ("serve", "serve"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_MAKING, *QUERY_COMMANDS, *_USING]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in QUERY_COMMANDS:
            return query_command(cmd_name)
        written_out = _MAKING | _USING
        if cmd_name in written_out:
            module, function = written_out[cmd_name]
            return getattr(import_module(f"placelore.cli.{module}"), function)
        hint = did_you_mean(cmd_name, self.list_commands(ctx))
        return ctx.fail(f"No such command {cmd_name!r}.{hint}")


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
    """Run a command. The caller handles Ctrl-C and a closed pipe, which click takes for errors."""
    try:
        with app.make_context("placelore", list(arguments)) as context:
            app.invoke(context)
    except click.exceptions.Exit as end:
        sys.exit(end.exit_code)
    except click.ClickException as error:
        shown = io.StringIO()
        error.show(shown)
        sys.stderr.write(without_passwords(shown.getvalue()))
        sys.exit(error.exit_code)
