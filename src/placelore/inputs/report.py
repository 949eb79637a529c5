"""The input report: what became of the rows and columns of each file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from placelore.inputs.fingerprints import Tally
from placelore.inputs.parsing.usage import ColumnUsage

MAX_NAMES = 12
MAX_NAME_LENGTH = 40


@dataclass
class InputReport:
    """What became of the rows and columns of one file or frame."""

    table: str
    source: str
    origin: str = ""  # Tells two sources of one name apart within a run. It is not saved.
    read: int = 0
    left_out: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    usage: ColumnUsage | None = field(default=None, compare=False)
    tally: Tally | None = None  # Of a table whose rows must not be counted twice. It is not saved.
    ground: bytes | None = None  # As WKB, if only the rows on some ground were taken.

    @property
    def used(self) -> int:
        return self.read - sum(self.left_out.values())

    @property
    def unused(self) -> list[str]:
        """The names of the columns that nothing has read."""
        return self.usage.unused() if self.usage else []

    def leave_out(self, reason: str, rows: int) -> None:
        if rows:
            self.left_out[reason] = self.left_out.get(reason, 0) + int(rows)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def listed(names: Sequence[str]) -> str:
    """The first few of some names, on one line that is safe to print."""
    shown = []
    for name in names[:MAX_NAMES]:
        letters = [letter if letter.isprintable() else " " for letter in name[:MAX_NAME_LENGTH]]
        shown.append("".join(letters))
    text = ", ".join(shown)
    if len(names) > MAX_NAMES:
        text += f" and {len(names) - MAX_NAMES:,} more"
    return text


def summarise(reports: Sequence[InputReport]) -> list[dict[str, Any]]:
    """The reports, ready for JSON.

    One with an empty ``source`` takes up the rows that its table's files gave.
    """
    # One file may serve as two tables. A column is then unused only if neither table read it.
    unused_in: dict[tuple[str, str], set[str]] = {}
    for report in reports:
        if report.read:
            names = unused_in.setdefault((report.source, report.origin), set(report.unused))
            names.intersection_update(report.unused)

    entries = []
    for report in reports:
        read = report.read
        if not report.source:
            read = sum(file.used for file in reports if file.table == report.table and file.source)
        notes = list(report.notes)
        names = unused_in.get((report.source, report.origin), set())
        unused = [name for name in report.unused if name in names]
        if unused:
            notes.append(f"columns not used: {listed(unused)}")
        entries.append(
            {
                "table": report.table,
                "source": report.source,
                "read": read,
                "left_out": dict(report.left_out),
                "notes": notes,
                "used": max(0, read - sum(report.left_out.values())),
            }
        )
    return entries


def describe(summary: list[dict[str, Any]]) -> str:
    """The report of the input, as printed at the end of a run."""
    lines = []
    for entry in summary:
        if not (entry["source"] or entry["read"] or entry["left_out"]):
            # No row of this table came, so there is nothing to count.
            lines += [f"{entry['table']}: {note}" for note in entry["notes"]]
            continue
        name = f"{entry['table']}, {entry['source'] or 'all together'}"
        lines.append(f"{name}: {entry['read']:,} read, {entry['used']:,} used")
        if len(entry["notes"]) == 1 and not entry["left_out"]:
            lines[-1] += f"; {entry['notes'][0]}"
            continue
        lines += [f"  {count:,} left out: {reason}" for reason, count in entry["left_out"].items()]
        lines += [f"  {note}" for note in entry["notes"]]
    return "\n".join(lines)
