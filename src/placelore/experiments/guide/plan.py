"""What the user asks of ``evaluate guide``, checked before anything is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from placelore.errors import InputError
from placelore.guide import registry
from placelore.guide.data.clock import moment
from placelore.guide.methods.base import Recommender
from placelore.guide.registry import METHODS
from placelore.settings import checked

_NAMED_SPLITS = ("random", "time", "date", "next")
_LONGEST_LIST = 1000


@dataclass(frozen=True)
class Plan:
    """What to evaluate. ``placelore.evaluate_guide`` describes the fields."""

    methods: tuple[str, ...]
    split: str | None
    k: int
    full: bool
    dim: int | None
    seed: int
    everything: bool

    @classmethod
    def of(
        cls,
        methods: Sequence[str] | str | None,
        split: str | None,
        has_test_file: bool,
        k: int,
        full: bool,
        dim: int | None,
        seed: int,
        everything: bool,
        list_names: Sequence[str],
    ) -> Self:
        """Check the user's choices, and fill in the methods if none are named."""
        _check_split(split)
        if split == "next" and (full or list_names):
            raise InputError(
                "--split next tests forecasts of single visits. Leave out --full and --lists."
            )
        if split and has_test_file:
            raise InputError(
                "Give --test or --split, not both: with a test file, the visits are not split."
            )

        names = _named_methods(methods) or _usual_methods(split, full)
        for name in names:
            registry.chosen(name, {"dim": dim})  # This refuses a wrong name or dimension.
        for name in list_names:
            if name in names:
                raise InputError(
                    f"--lists {name}=... has the name of a method. Call it something else."
                )
        k = checked("k", k, 1, _LONGEST_LIST, whole=True)
        return cls(tuple(names), split, k, full, dim, seed, everything)

    def tunes(self, method: str) -> bool:
        """The strongest rivals are always tuned, and the slow ones in a full study."""
        return self.full or "tuned" in METHODS[method].studies


def _check_split(split: str | None) -> None:
    if split and split[0].isdigit():
        moment(split)  # This refuses what is not a date.
    elif split is not None and split not in _NAMED_SPLITS:
        raise InputError(
            f"--split is random, time, date, next, or a date such as 2026-03-01; not {split!r}."
        )


def _named_methods(methods: Sequence[str] | str | None) -> list[str]:
    if isinstance(methods, str):
        methods = methods.split(",")
    names = [name.strip() for name in methods or ()]
    return [name for name in dict.fromkeys(names) if name]


def _usual_methods(split: str | None, full: bool) -> list[str]:
    if split == "next":
        return [name for name, method in METHODS.items() if _has_own_forecast(method)]
    return [name for name, method in METHODS.items() if full or "quick" in method.studies]


def _has_own_forecast(method: type[Recommender]) -> bool:
    return method.next_places is not Recommender.next_places
