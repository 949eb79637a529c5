"""What the user asks of ``sites``."""

from dataclasses import dataclass

from placelore.errors import InputError
from placelore.inputs.sources import Source

CUSTOM = "custom"
COVERAGE = "coverage"
GOALS = (CUSTOM, COVERAGE)


@dataclass(frozen=True)
class SiteRequest:
    """``Atlas.sites`` describes each field."""

    category: str
    goal: str
    candidates: Source | None
    together: bool
    own: Source | None
    demand: str | None
    walk_min: float | None
    success: Source | None
    column: str | None
    radius_m: float

    def __post_init__(self) -> None:
        lacks_column = self.column is None and self.success is not None
        lacks_table = self.column is not None and self.success is None and self.own is None
        if lacks_column or lacks_table:
            raise InputError(
                "A measure of success needs both a table (--success or --own) and its --column."
            )
        if self.goal == COVERAGE and self.column is not None:
            raise InputError(
                "A measure of success tests expected custom, which plays no part in coverage. "
                "Leave out --column, or change --goal."
            )

    @property
    def is_plan(self) -> bool:
        """Whether each site is chosen for what it adds to those above it, as cells always are."""
        return self.together or self.candidates is None
