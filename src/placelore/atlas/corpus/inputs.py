"""The tables given to an atlas, and which of them it has counted before."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from placelore.atlas.corpus import word_counts
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import InputReport
from placelore.inputs.sources import Source, digest, expand

UNKNOWN_ID = "an id that is not in the atlas"
UNKNOWN = {UNKNOWN_ID, word_counts.UNKNOWN_PLACE}
_COUNTED = ("texts", "edges", "visits", "trips")  # Tables whose rows add up.


@dataclass(frozen=True)
class Inputs:
    regions: Source | None = None
    places: Source | None = None
    texts: Source | None = None
    edges: Source | None = None
    visits: Source | None = None
    streets: Source | None = None
    trips: Source | None = None
    attributes: Source | None = None
    # Files that were counted before, by table, each with the ids that the atlas then had.
    repeats: dict[str, list[word_counts.Task]] = field(default_factory=dict)

    def sources(self) -> list[Source]:
        """Those that are given."""
        return [one for name, one in vars(self).items() if name != "repeats" and one is not None]

    def tasks(self, table: str) -> list[word_counts.Task]:
        """A table's new files, then its repeats."""
        source = getattr(self, table)
        return [
            *((item, None) for item in ([] if source is None else expand(source))),
            *self.repeats.get(table, []),
        ]

    def unseen(
        self,
        seen: list[dict[str, Any]],
        options: ReadOptions,
        known: Callable[[int], pd.Index] | None = None,
    ) -> "Inputs":
        """The inputs less the files whose rows have been counted: those in ``seen``, and any given twice.

        Rows that named an unknown id get another chance: ``known`` has the ids at the time of an entry of ``seen``.
        """
        fresh: dict[str, Any] = {"repeats": {}}
        for table in ("places", *_COUNTED):
            # Places replace those of the same id, so they are never skipped, and the last word is the last file's.
            last = {
                one["digest"]: at
                for at, one in enumerate(seen)
                if one["table"] == table and table in _COUNTED
            }
            waiting = table != "trips" and any(
                one["table"] == table and one["left_out"].keys() & UNKNOWN for one in seen
            )
            items = [] if getattr(self, table) is None else expand(getattr(self, table))
            marks, kept = [digest(item) if last or len(items) > 1 else "" for item in items], []
            for at, (item, mark) in enumerate(zip(items, marks, strict=True)):
                if mark not in marks[at + 1 :] and mark not in last:
                    kept.append(item)
                elif mark not in marks[at + 1 :] and known and waiting:
                    fresh["repeats"].setdefault(table, []).append((item, known(last[mark])))
                else:
                    name = "a DataFrame" if isinstance(item, pd.DataFrame) else item.name
                    options.reports.append(InputReport(table, name, notes=[word_counts.SEEN]))
            fresh[table] = kept or None
        return replace(self, **fresh)
