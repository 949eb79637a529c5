"""All the kinds of input table, against which ``--map`` is checked."""

import pkgutil
from collections.abc import Mapping
from importlib import import_module

from placelore.errors import InputError


def _roles_by_table() -> dict[str, list[str]]:
    """Return the roles in the ``SCHEMA`` of each module in ``tables``, by the table's name."""
    from placelore.inputs import tables

    by_name = {}
    for listed in pkgutil.iter_modules(tables.__path__):
        module = import_module(f"{tables.__name__}.{listed.name}")
        if hasattr(module, "SCHEMA"):
            by_name[module.SCHEMA.name] = list(module.SCHEMA.roles)
    return by_name


def check_roles(columns: Mapping[str, str]) -> None:
    """Refuse a ``--map TABLE.ROLE=COLUMN`` whose table or role does not exist."""
    if not columns:
        return  # Importing every table's reader takes time.
    known = _roles_by_table()
    for name in columns:
        table, _, role = name.strip().lower().partition(".")
        if table not in known:
            raise InputError(
                f"--map {name}: write TABLE.ROLE=COLUMN, where TABLE is one of {', '.join(known)}."
            )
        if role not in known[table]:
            roles = ", ".join(known[table])
            raise InputError(f"--map {name}: the roles of {table} are {roles}.")
