"""Checking on its first rows that a table of visits means what its headers seem to say.

A check stops where two readings give different guides. Naming the role with ``--map`` answers it.

A *pair* is a user and a place. An *owner* is either of the two, when a column may describe it and
not the visit.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import NoReturn

import pandas as pd

from placelore.errors import InputError
from placelore.inputs.parsing import numbers
from placelore.inputs.parsing.cells import Rows, as_text

_SAMPLE = 50_000  # The checks look at this many rows.
_ENOUGH_REPEATS = 20  # With fewer rows that repeat a user or a place, they may agree by chance.

# A header that has no role may well mean a count or a rating if it has one of these words.
_COUNT_WORDS = """n num count counts cnt visits checkins times frequency
    anzahl besuche visites visitas visite veces aantal bezoeken"""
_RATING_WORDS = """rating ratings rate score star stars overall like liked grade vote satisfaction
    bewertung sterne note etoiles evaluation nota puntuacion valoracion calificacion estrellas
    avaliacao estrelas voto valutazione stelle beoordeling sterren ocena betyg puan
    оценка 評価 评分"""
_HINTS = {"count": set(_COUNT_WORDS.split()), "rating": set(_RATING_WORDS.split())}
# A header with one of these words names or numbers the rows, and measures nothing.
_NO_AMOUNT = {"id", "index", "unnamed", "row"}


def check_columns(rows: Rows, users: pd.Series, places: pd.Series, uses_ratings: bool) -> None:
    """Stop if the count or the rating is something else, or lies in a column that has no role."""
    chosen = rows.table.schema.chosen(rows.table.options.columns)
    roles = ["count", "rating"] if uses_ratings else ["count"]
    unanswered = [role for role in roles if role not in chosen]
    sample = pd.DataFrame({"user": users.array, "place": places.array}, rows.row_numbers)
    sample = sample[rows.kept][:_SAMPLE]

    def values_of(role: str) -> pd.Series:
        return pd.Series(rows.numbers(role), rows.row_numbers).reindex(sample.index)

    if "count" in unanswered and rows.has("count"):
        _check_count(rows, sample, values_of("count"))
    if "rating" in unanswered and rows.has("rating"):
        _check_rating(rows, sample, values_of("rating"))

    # Without times, counts or ratings, a table that has each pair once has been summed up already.
    is_bare = not any(rows.has(role) for role in ("count", "rating", "time", "date"))
    is_summary = is_bare and unanswered == roles and not sample.duplicated().any()
    lacking = [role for role in unanswered if not rows.has(role)]
    hints = set[str]().union(*(_HINTS[role] for role in lacking))
    for header, values in _unused_numbers(rows, None if is_summary else hints):
        values = values.reindex(sample.index)
        if _may_be_of_the_pair(sample, values):
            readings = ", ".join(f'--map "visits.{role}={header}"' for role in lacking)
            ignoring = ["count"] if is_summary else _hinted(header, lacking)
            refusals = " ".join(f"--map visits.{role}=" for role in ignoring)
            raise InputError(
                f"{rows.table.label}: the column {header!r} has numbers, and may be the "
                f"{' or the '.join(lacking)} of each visit. Say what it is with {readings}; or "
                f"that there is none with {refusals}"
            )


def _check_count(rows: Rows, sample: pd.DataFrame, counts: pd.Series) -> None:
    """A count adds up over a pair's rows, which a total that was joined on does not."""
    if counts.nunique() < 2:
        return
    # Small counts are mostly ones, and agree by chance.
    several = counts > 1
    for owner in ("place", "user"):
        if _is_attribute(sample[owner], counts) and _repeats(sample[owner][several]):
            _ask(rows, "count", f"is the same in all rows of a {owner}, as the {owner}'s total is")

    pairs = counts.groupby([sample["user"], sample["place"]])
    sizes = pairs.transform("size")
    if (sizes > 1).sum() >= _ENOUGH_REPEATS:
        if (counts == sizes).all():
            _ask(rows, "count", "is the number of rows that its user and place have")
        if (counts == pairs.rank(method="first")).all():
            _ask(rows, "count", "runs 1, 2, 3 over the rows of a user and a place")


def _check_rating(rows: Rows, sample: pd.DataFrame, ratings: pd.Series) -> None:
    """A place's mean rating says nothing of what one visitor thought."""
    has_fractions = (ratings % 1 > 0).any()
    if has_fractions and ratings.nunique() > 1 and _is_attribute(sample["place"], ratings):
        _ask(rows, "rating", "is the same in all rows of a place, as the place's mean is")


def _ask(rows: Rows, role: str, evidence: str) -> NoReturn:
    """Stop, and ask whether a column has its role, given some evidence that it has not."""
    header = rows.header(role)
    raise InputError(
        f"{rows.table.label}: the column {header!r} {evidence}. If it is the {role} of each "
        f'row, say so with --map "visits.{role}={header}"; {rows.or_ignore(role)}'
    )


def _repeats(owners: pd.Series) -> bool:
    """Whether users or places recur so often that their rows cannot agree by chance."""
    return owners.duplicated().sum() >= _ENOUGH_REPEATS


def _is_attribute(owners: pd.Series, values: pd.Series) -> bool:
    """Whether each owner has one value, in enough rows to be sure."""
    known = values.notna()
    if not _repeats(owners[known]):
        return False
    values_per_owner = values[known].groupby(owners[known]).nunique()
    return bool((values_per_owner == 1).all())


def _may_be_of_the_pair(sample: pd.DataFrame, values: pd.Series) -> bool:
    """Whether numbers differ from row to row, and neither count the rows nor follow an id."""
    if values.nunique() < 2:
        return False
    if len(values) >= _ENOUGH_REPEATS and (values.diff()[1:] == 1).all():
        return False
    return not any(_is_attribute(sample[owner], values) for owner in ("user", "place"))


def _words(header: str) -> set[str]:
    """The words of a header such as ``num_visits`` or ``reviewScore``, without accents."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", header)
    letters = unicodedata.normalize("NFKD", spaced.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return set(re.findall(r"[^\W\d_]+", plain))


def _hinted(header: str, roles: list[str]) -> list[str]:
    """Those of the roles that a word of the header suggests."""
    return [role for role in roles if _words(header) & _HINTS[role]]


def _unused_numbers(rows: Rows, hints: set[str] | None) -> Iterator[tuple[str, pd.Series]]:
    """The header and first values, by row number, of each column of numbers that has no role.

    If there are ``hints``, a column is given only if its header has one of these words.
    """
    sheet = rows.table.sheet
    taken = {*rows.table.columns.values(), *sheet.objects}
    positions = []
    for position, header in enumerate(sheet.header):
        words = _words(header)
        is_named = bool(header) and not words & _NO_AMOUNT
        if position not in taken and is_named and (hints is None or words & hints):
            positions.append(position)
    if not positions:
        return

    row_numbers, arrays = next(iter(sheet.batches(positions)))
    batch = Rows(rows.table, row_numbers, dict(zip(positions, arrays, strict=True)))
    for position, cells in batch.arrays.items():
        try:
            values = numbers.parse(as_text(cells[:_SAMPLE]).str.strip())
        except numbers.Unreadable:
            continue
        yield sheet.header[position], pd.Series(values, row_numbers[:_SAMPLE])
