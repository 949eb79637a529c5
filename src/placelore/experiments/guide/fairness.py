"""Who may have seen the hidden visits, and so gets no verdict.

A method learns only from the visits that are not hidden. But other people's lists, and an atlas
that learnt from visits, were made beforehand. Their maker can have kept the hidden visits from them
only by choosing those, as a test file.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from placelore.experiments.verdicts import Verdict, in_words
from placelore.guide.registry import METHODS

if TYPE_CHECKING:
    from placelore.atlas.model import AtlasModel

_QUESTION = "Was the test fair to all?"


class Fairness(NamedTuple):
    """The methods and lists that are not judged, and what the report says of fairness."""

    barred: list[str]
    verdicts: list[Verdict]


def check(
    methods: Sequence[str], lists: Sequence[str], atlas: "AtlasModel | None", has_test_file: bool
) -> Fairness:
    """Say which of the methods and the lists may have seen the answers."""
    atlas_readers = []
    if atlas is not None and _learnt_from_visits(atlas):
        atlas_readers = [name for name in methods if METHODS[name].reads_atlas]

    if has_test_file:
        made_outside = [f"the lists {name}" for name in lists]
        if atlas_readers:
            made_outside.append("the atlas")
        return Fairness([], [_on_trust(made_outside)] if made_outside else [])

    verdicts = []
    if lists:
        verdicts.append(_against_lists(lists))
    if atlas_readers:
        verdicts.append(_against_atlas(atlas_readers))
    return Fairness([*lists, *atlas_readers], verdicts)


def _learnt_from_visits(atlas: "AtlasModel") -> bool:
    """Edges count too, since they may join people to the places that they went to."""
    return any(entry["table"] in ("visits", "edges") for entry in atlas.inputs)


def _on_trust(made_outside: list[str]) -> Verdict:
    return Verdict(
        _QUESTION,
        "One thing is taken on trust.",
        f"The verdict holds only if the visits of --test had no part in making "
        f"{in_words(made_outside)}.",
    )


def _against_lists(lists: Sequence[str]) -> Verdict:
    return Verdict(
        _QUESTION,
        f"No verdict on {in_words(lists)}.",
        "These lists may have seen the answers, since the hidden visits were taken out of the log "
        "only in this run. Their figures may be far too high or too low. To get a verdict, split "
        "the log into two files, such as before and after a date. Make the lists from the first "
        "alone, and give that as --visits and the second as --test.",
    )


def _against_atlas(methods: Sequence[str]) -> Verdict:
    return Verdict(
        _QUESTION,
        f"No verdict on {in_words(methods)}.",
        "The atlas learnt from visits or edges, so its vectors may have seen the answers. To get a "
        "verdict, give an atlas that was built without --visits and --edges, or none.",
    )
