"""Fills in the generated parts of the manual. MkDocs runs it, as `mkdocs.yml` says.

The commands come from the command line itself, and the settings from the classes that declare them.
"""

import html
import logging
from collections.abc import Iterable, Iterator
from dataclasses import Field, fields
from pathlib import Path
from typing import Any

import click

from placelore.atlas.methods import registry as atlas_registry
from placelore.cli.app import app
from placelore.cli.command import Command
from placelore.guide import registry as guide_registry
from placelore.interface import described_names

ROOT = Path(__file__).parents[1]

_log = logging.getLogger("mkdocs.reference")  # With --strict, a warning here stops the build.


def on_page_markdown(markdown: str, **_context: Any) -> str:
    """Replace a page's marks by what they stand for."""
    generators = {"commands": commands, "settings": settings, "changelog": changelog}
    for name, generate in generators.items():
        mark = f"<!-- generated: {name} -->"
        if mark in markdown:
            markdown = markdown.replace(mark, generate())
    return markdown


def changelog() -> str:
    """Return the changelog without its title, and with its links made relative to the manual."""
    _title, _, text = (ROOT / "CHANGELOG.md").read_text("utf-8").partition("\n")
    return text.replace("](docs/", "](")


def commands() -> str:
    """Return a section for each command, with its usage and a table of its flags."""
    root = click.Context(app, info_name="placelore")
    return "\n".join(_command_section(context) for context in _command_contexts(root))


def _command_contexts(parent: click.Context) -> Iterator[click.Context]:
    """Give a context for each command of a group, and for those of the groups within it."""
    group = parent.command
    for name in group.list_commands(parent):
        context = click.Context(group.get_command(parent, name), parent, info_name=name)
        if isinstance(context.command, click.Group):
            yield from _command_contexts(context)
        else:
            yield context


def _command_section(context: click.Context) -> str:
    command: Command = context.command
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    rows = []
    for parameter in command.params:
        if isinstance(parameter, click.Argument):
            spelling = parameter.metavar
            text = command.declared[parameter.name].help
        else:
            spelling, text = parameter.get_help_record(context)
        rows.append([_code(spelling), text.replace("[required]", "Required.")])
    return "\n\n".join(
        [
            f"## {context.command_path.removeprefix('placelore ')}",
            command.help,
            f"```text\n{usage}\n```",
            _table(["Argument or flag", "Meaning"], rows),
        ]
    )


def settings() -> str:
    """Return a table for each group of settings, under the methods that take it."""
    # Methods that take the same classes of settings share a table.
    takers: dict[type, list[str]] = {}
    for name, method in atlas_registry.METHODS.items():
        for settings_class in dict.fromkeys(method.groups.values()):
            takers.setdefault(settings_class, []).append(name)
    classes_by_takers: dict[tuple[str, ...], list[type]] = {}
    for settings_class, names in takers.items():
        classes_by_takers.setdefault(tuple(names), []).append(settings_class)

    sections = ["## Settings of embed"]
    for names, classes in classes_by_takers.items():
        is_for_all = len(names) == len(atlas_registry.METHODS)
        sections.append("### Every method" if is_for_all else f"### {', '.join(names)}")
        sections.append(_settings_table(classes))
    sections.append("## Settings of fit")
    for name, recommender in guide_registry.METHODS.items():
        if fields(recommender.Settings):
            sections += [f"### {name}", _settings_table([recommender.Settings])]
    return "\n\n".join(sections)


def _settings_table(classes: Iterable[type]) -> str:
    rows = []
    for settings_class in classes:
        meanings = {}
        for ancestor in reversed(settings_class.__mro__):
            meanings |= described_names(ancestor, "Attributes")
        for field in fields(settings_class):
            if not field.metadata:
                continue  # The user cannot set it.
            if field.name not in meanings:
                _log.warning("%s does not describe its setting %s.", settings_class, field.name)
            rows.append(_setting_row(field, meanings.get(field.name, "")))
    return _table(["Setting", "Default", "Range", "Meaning"], rows)


def _setting_row(field: Field[Any], meaning: str) -> list[str]:
    default = "Automatic" if field.default is None else _number(field.default)
    limits = f"{_number(field.metadata['low'])} to {_number(field.metadata['high'])}"
    return [_code(field.name), default, limits, meaning]


def _number(value: float) -> str:
    return f"{value:,.0f}" if float(value).is_integer() else f"{value:g}"


def _code(text: str) -> str:
    return f"<code>{html.escape(text)}</code>"


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = []
    for row in [header, ["---"] * len(header), *rows]:
        cells = [cell.replace("|", "&#124;") for cell in row]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"
