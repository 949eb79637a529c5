"""How a publisher's columns become our roles."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from placelore import taxonomy
from placelore.inputs.formats.nested import items
from placelore.inputs.formats.sheets import UNUSABLE, Batch, Sheet, is_text, joined_notes, to_text
from placelore.inputs.parsing.roles import find

# Users keep categories of their own beside a publisher's in these columns. The best comes first.
OWN_CATEGORY = ("category", "category_name", "primary_category", "main_category")

# These roles gather the items of several columns. Any other takes the first cell that is filled.
_POOLED_ROLES = ("category", "description")
_CACHED_LABELS = 2**14

Row: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Layout:
    """One publisher's table.

    ``tables`` names the kinds of table that it may be. ``known_by`` lists sets of patterns, any of
    which tells the layout: each pattern of the set must match a header, or if it starts with ``!``,
    match none.

    ``roles`` gives each role's columns, in ranks parted by ``>``. A row takes the first rank that
    it has filled. A word after ``=`` is a value, and no column. Categories and descriptions pool
    the items of a rank, and of a label ``A > B`` the category is ``B``, if that is the name of a
    kind of place. Otherwise it keeps ``A``, to say what the place is. A role with no
    columns is left empty.
    """

    name: str
    tables: str
    known_by: Sequence[str]
    roles: Mapping[str, str] = field(default_factory=dict)
    # For each reason to leave a row out, the pattern that marks it in each of some columns.
    marks: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # The columns, in ranks, that give the broader steps of a row's first category.
    hierarchy: str = ""
    # Categories that say nothing, parted by commas.
    vague: str = ""
    # Patterns to replace in all cells.
    rewrite: Mapping[str, str] = field(default_factory=dict)
    date_order: str | None = None
    crs: str | None = None  # That of its coordinates, unless the file declares one.
    step: str = " > "  # What parts the steps of a category's path.
    # ``convert`` takes a row's cells under the headers that match ``reads``, and gives the roles
    # that ``makes`` lists.
    reads: str = ""
    convert: Callable[[Row], Mapping[str, object]] | None = None
    makes: str = ""

    def fits(self, table: str, header: Sequence[str]) -> bool:
        """Whether a header, given as a kind of table, is of this layout."""

        def holds(pattern: str) -> bool:
            found = any(re.fullmatch(pattern.lstrip("!"), name, re.IGNORECASE) for name in header)
            return not found if pattern.startswith("!") else found

        if table not in self.tables.split():
            return False
        return any(all(map(holds, patterns.split())) for patterns in self.known_by)

    def applied(self, sheet: Sheet) -> Sheet:
        """The sheet with a column made for each role that this layout gives."""
        first_made = len(sheet.header)  # The made columns come after the sheet's own.
        sources = self._sources(sheet)
        made = self._made_roles(sources)

        def batches(wanted: Sequence[int]) -> Iterator[Batch]:
            unmade = [position for position in wanted if position < first_made]
            read = sorted({*sources.values(), *unmade})
            for numbers, arrays in sheet.batches(read):
                cells = dict(zip(read, arrays, strict=True))
                if sources:
                    table = pa.table({name: cells[position] for name, position in sources.items()})
                    rows = [self._row(row) for row in table.to_pylist()]
                    # A repeat of the header must look like one in the made columns too.
                    first = next(iter(sources.values()))
                    for row in _rows_equal_to(cells[first], sheet.header[first]):
                        rows[row] = {role: self._header_of(role) for role in made}
                else:
                    rows = [self._row({})] * len(numbers)
                cells = {position: self._rewritten(array) for position, array in cells.items()}
                for position, role in enumerate(made, first_made):
                    values = [to_text(row.get(role) or None) for row in rows]
                    cells[position] = pa.array(values, pa.large_string())
                yield numbers, [cells[position] for position in wanted]

        roles: dict[str, list[int]] = {role: [] for role, ranks in self.roles.items() if not ranks}
        roles |= {role: [position] for position, role in enumerate(made, first_made)}
        return replace(
            sheet,
            header=[*sheet.header, *map(self._header_of, made)],
            batches=batches,
            note=joined_notes(sheet.note, f"read as {self.name}"),
            roles=roles,
            date_order=self.date_order,
            crs=sheet.crs or self.crs,
            made=len(made),
            layout_columns=set(sources.values()),
        )

    def _header_of(self, role: str) -> str:
        return f"{role}, from {self.name}"

    def _sources(self, sheet: Sheet) -> dict[str, int]:
        """The position of each column that this layout reads, by the name that it uses."""
        names = " ".join([*self.roles.values(), self.hierarchy]).split()
        names += [name for patterns in self.marks.values() for name in patterns]
        sources = {}
        for name in names:
            positions = find(sheet.header, name)
            if positions and positions[0] not in sheet.objects:
                sources[name] = positions[0]
        for position, name in enumerate(sheet.header):
            if self.reads and re.fullmatch(self.reads, name, re.IGNORECASE):
                sources[name] = position
        return sources

    def _made_roles(self, sources: Mapping[str, int]) -> list[str]:
        """The roles that this layout can give from these columns."""
        made = [
            role
            for role, ranks in self.roles.items()
            if "=" in ranks or sources.keys() & ranks.split()
        ]
        made += self.makes.split()
        # Marks fill the role "closed" or UNUSABLE. The keys of a dict name each only once.
        made += dict.fromkeys("closed" if reason == "closed" else UNUSABLE for reason in self.marks)
        return made

    def _rewritten(self, cells: pa.Array) -> pa.Array:
        if is_text(cells):
            for pattern, replacement in self.rewrite.items():
                cells = pc.replace_substring_regex(cells, pattern, replacement)
        return cells

    def _row(self, row: Row) -> Row:
        """The value of each role in one of the publisher's rows."""
        made: Row = {role: _value(row, role, ranks) for role, ranks in self.roles.items()}
        if "category" in made:
            made |= self._category_and_description(made, _value(row, "category", self.hierarchy))
        for reason, patterns in self.marks.items():
            cells = {name: to_text(row.get(name)) or "" for name in patterns}
            if any(re.search(pattern, cells[name]) for name, pattern in patterns.items()):
                made |= {"closed": True} if reason == "closed" else {UNUSABLE: reason}
        if self.convert:
            made |= self.convert(row)
        return made

    def _category_and_description(self, made: Row, hierarchy: Sequence[str]) -> Row:
        """The last step of each label is a category, and the broader steps join the description."""
        vague = self.vague.split(", ")
        paths = [label.split(self.step) for label in made["category"] if label not in vague]
        # A first label that has no broader steps of its own takes those of the hierarchy.
        if paths and len(paths[0]) == 1:
            steps = [step for label in hierarchy for step in label.split(self.step)]
            above = [step for step in steps if step not in paths[0]]
            paths[0] = above + paths[0]
        categories = [_category(tuple(path)) for path in paths]
        broader = [step for path in paths for step in path[:-1]]
        said = (*(path[-1] for path in paths), made.get("name"))
        words = dict.fromkeys([*broader, *made.get("description", ())])
        description = ", ".join(word for word in words if word not in said)
        return {"category": categories, "description": description}


@lru_cache(maxsize=_CACHED_LABELS)
def _category(path: tuple[str, ...]) -> str:
    """A path's last step, after the nearest step that names a kind if the last names none."""
    for step in reversed(path):
        if taxonomy.kind_named(step, ["en"], homes=True):
            return step if step == path[-1] else f"{step} > {path[-1]}"
    return path[-1]


def _value(row: Row, role: str, ranks: str) -> str | list[str]:
    """A role's value from the first rank that a row has filled: a list if the role is pooled."""
    value: str | list[str] = ""
    for rank in ranks.split(">"):
        cells = [name[1:] if name.startswith("=") else row.get(name) for name in rank.split()]
        if role in _POOLED_ROLES:
            labels = [label for cell in cells if cell for label in items(cell, "|")]
            value = labels
            if rank.strip() not in OWN_CATEGORY:
                value = [label.replace("_", " ") for label in labels]
        else:
            value = next(filter(None, map(to_text, cells)), "")
        if value:
            break
    return value


def _rows_equal_to(cells: pa.Array, text: str) -> list[int]:
    """The indices of the cells that hold just this text."""
    if not is_text(cells):
        return []
    return np.flatnonzero(pc.equal(cells, text).fill_null(False)).tolist()
