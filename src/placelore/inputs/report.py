"""The input report: what became of the rows of each file."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class InputReport:
    """What became of the rows of one file or frame."""

    table: str
    source: str
    digest: str = ""
    read: int = 0
    left_out: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def used(self) -> int:
        return self.read - sum(self.left_out.values())

    def leave_out(self, reason: str, rows: int) -> None:
        if rows:
            self.left_out[reason] = self.left_out.get(reason, 0) + int(rows)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def describe(summary: list[dict[str, Any]]) -> str:
    """The report of the input, as printed at the end of a run."""
    lines = []
    for entry in summary:
        name = f"{entry['table']}, {entry['source'] or 'all together'}"
        lines.append(f"{name}: {entry['read']:,} read, {entry['used']:,} used")
        if len(entry["notes"]) == 1 and not entry["left_out"]:
            lines[-1] += f"; {entry['notes'][0]}"
            continue
        lines += [f"  {count:,} left out: {reason}" for reason, count in entry["left_out"].items()]
        lines += [f"  {note}" for note in entry["notes"]]
    return "\n".join(lines)
