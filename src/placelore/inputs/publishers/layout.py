"""How a publisher's columns become our roles."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from placelore.inputs.formats.nested import items
from placelore.inputs.formats.sheets import UNUSABLE, Batch, Sheet, is_text, to_text
from placelore.inputs.parsing.roles import find


@dataclass(frozen=True)
class Layout:
    """One publisher's table.

    ``known_by`` lists sets of patterns. Each of a set must match a header, or none if it starts with ``!``.
    ``roles`` gives each role's columns in ranks parted by ``>``, and a row takes the first rank that it has filled. A
    word after ``=`` is a value. Categories and descriptions pool the items of a rank, and of a label ``A > B`` the
    category is ``B``. With no columns, a role is left empty.
    """

    name: str
    tables: str
    known_by: Sequence[str]
    roles: Mapping[str, str] = field(default_factory=dict)
    marks: Mapping[str, Mapping[str, str]] = field(
        default_factory=dict
    )  # By reason, a pattern for each column.
    vague: str = ""  # Categories that say nothing.
    rewrite: Mapping[str, str] = field(default_factory=dict)  # Patterns to replace in all cells.
    date_order: str | None = None
    reads: str = ""  # A pattern for the headers that ``convert`` is given.
    convert: Callable[[dict[str, Any]], Mapping[str, object]] | None = None
    makes: str = ""  # The roles that it gives.

    def fits(self, table: str, header: Sequence[str]) -> bool:
        def holds(pattern: str) -> bool:
            return any(
                re.fullmatch(pattern.lstrip("!"), name, re.I) for name in header
            ) != pattern.startswith("!")

        return table in self.tables.split() and any(
            all(map(holds, known.split())) for known in self.known_by
        )

    def applied(self, sheet: Sheet) -> Sheet:
        """The sheet with a made column for each role that this layout gives."""
        header, own = sheet.header, len(sheet.header)
        named = {
            *" ".join(self.roles.values()).split(),
            *(name for marks in self.marks.values() for name in marks),
        }
        source = {
            name: at[0]
            for name in named
            if (at := find(header, name)) and at[0] not in sheet.objects
        }
        source |= {
            name: i
            for i, name in enumerate(header)
            if self.reads and re.fullmatch(self.reads, name, re.I)
        }
        made = [
            role
            for role, ranks in self.roles.items()
            if "=" in ranks or source.keys() & ranks.split()
        ]
        made += [
            *self.makes.split(),
            *{"closed" if reason == "closed" else UNUSABLE: 0 for reason in self.marks},
        ]

        def batches(wanted: Sequence[int]) -> Iterator[Batch]:
            read = sorted({*source.values(), *(i for i in wanted if i < own)})
            for numbers, arrays in sheet.batches(read):
                cells = dict(zip(read, arrays, strict=True))
                table = pa.table({name: cells[i] for name, i in source.items()})
                rows = [
                    self._row(row)
                    for row in (
                        table.to_pylist() if source else [{}] * len(numbers) if made else ()
                    )
                ]
                for i in list(source.values())[:1]:
                    for row in (
                        np.flatnonzero(pc.equal(cells[i], header[i]).fill_null(False))
                        if is_text(cells[i])
                        else ()
                    ):
                        rows[row] = {
                            role: f"{role}, from {self.name}" for role in made
                        }  # It repeats the header.
                for pattern, replacement in self.rewrite.items():
                    cells |= {
                        i: pc.replace_substring_regex(c, pattern, replacement)
                        for i, c in cells.items()
                        if is_text(c)
                    }
                for n, role in enumerate(made):
                    cells[own + n] = pa.array(
                        [to_text(row.get(role) or None) for row in rows], pa.large_string()
                    )
                yield numbers, [cells[i] for i in wanted]

        return replace(
            sheet,
            header=[*header, *(f"{role}, from {self.name}" for role in made)],
            batches=batches,
            note="; ".join(filter(None, [sheet.note, f"read as {self.name}"])),
            roles={role: [] for role, ranks in self.roles.items() if not ranks}
            | {role: [own + n] for n, role in enumerate(made)},
            date_order=self.date_order,
            made=len(made),
            layout_columns=set(source.values()),
        )

    def _row(self, row: dict[str, Any]) -> dict[str, Any]:
        made: dict[str, Any] = {}
        for role, ranks in self.roles.items():
            for rank in ranks.split(">"):
                cells = [
                    row.get(name, name[1:] if name[0] == "=" else None) for name in rank.split()
                ]
                if role in ("category", "description"):
                    made[role] = [
                        label.replace("_", " ")
                        for cell in cells
                        if cell
                        for label in items(cell, "|")
                    ]
                else:
                    made[role] = next(filter(None, map(to_text, cells)), "")
                if made[role]:
                    break
        if "category" in made:
            paths = [
                label.split(" > ")
                for label in made["category"]
                if label not in self.vague.split(", ")
            ]
            made["category"] = [path[-1] for path in paths]
            broader = dict.fromkeys(
                [*(step for path in paths for step in path[:-1]), *made.get("description", ())]
            )
            made["description"] = ", ".join(
                w for w in broader if w not in (*made["category"], made.get("name"))
            )
        for reason, marks in self.marks.items():
            if any(
                re.search(pattern, to_text(row.get(name)) or "") for name, pattern in marks.items()
            ):
                made |= {"closed": True} if reason == "closed" else {UNUSABLE: reason}
        return {**made, **self.convert(row)} if self.convert else made
