"""The user's own word on what kind of place a category is."""

from collections.abc import Mapping

from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.roles import Schema
from placelore.inputs.reader import open_tables

SCHEMA = Schema("kinds", {"category": "category", "kind": "kind"}, "category kind")


def read_corrections(options: ReadOptions) -> dict[str, str]:
    """Return the kind that ``--kinds`` gives for each category. A blank kind corrects nothing."""
    if options.kinds is None:
        return {}
    if isinstance(options.kinds, Mapping):
        return {str(category): str(kind) for category, kind in options.kinds.items()}

    corrections: dict[str, str] = {}
    for table in open_tables(options.kinds, SCHEMA, options):
        for rows in table:
            categories = rows.required_ids("category")
            kinds = rows.words("kind")
            rows.leave_out(kinds == "", "no kind")
            for category, kind in zip(categories[rows.kept], kinds[rows.kept], strict=True):
                if corrections.setdefault(category, kind) != kind:
                    raise InputError(
                        f"{table.label} makes {category!r} both {corrections[category]!r} and "
                        f"{kind!r}. Keep one of those rows."
                    )
    return corrections
