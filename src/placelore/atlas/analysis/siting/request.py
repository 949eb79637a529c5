"""What the user asks of ``sites``."""

from dataclasses import dataclass

from placelore.errors import InputError
from placelore.inputs.sources import Source


@dataclass(frozen=True)
class SiteRequest:
    """``Atlas.sites`` describes each field."""

    category: str
    candidates: Source | None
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
