"""The likeliest kind for a category that names none outright.

A category is compared as several *readings*: its whole text, each name that it lists, their main
nouns, and the broader steps of its path. The names that these resemble vote. The group with most
votes wins, and then the narrowest variety in it that the category is really like.
"""

from collections import Counter, defaultdict
from functools import cache
from typing import NamedTuple

from placelore.taxonomy import spelling
from placelore.taxonomy.hierarchy import all_kinds, lineage, word_list
from placelore.taxonomy.likeness import Likeness, NameIndex, SentenceModel, by_meaning
from placelore.taxonomy.naming import main_noun

# What a reading counts for, beside the category's whole last step.
_BROADER_STEP_WEIGHT = 0.3  # For each step up a path.
_LATER_NAME_WEIGHT = 0.5  # For a name after the first in a list.
_MAIN_NOUN_WEIGHT = 0.5
_MOST_PARTS = 4  # No more steps of a path are read, nor names of a list.

# The least scores, from 0 to 1, that a category's likest name must have.
_SCORE_IN_ANY_FILE = 0.65
_SCORE_AMONG_KINDS = 0.22  # Enough where the file's other categories are plainly kinds of place.
_CLEAR_SCORE = 0.4  # With this, a category counts as plainly a kind of place.
_CLEAR_SHARE = 0.2  # The share of a file's categories that must be so.
_LEAST_COSINE = 0.7  # For a sentence model.

# The least score of a name of a kind, for that kind to be given and not just its parent.
_SCORE_FOR_BROAD_KIND = 0.3
_SCORE_FOR_NARROW_KIND = 0.55
_VARIETIES_OF_BROAD_KIND = 10  # A kind with so many, such as Shop, is broad.

# The least shares of the votes.
_SHARE_FOR_GROUP = 0.4
_SHARE_FOR_VARIETY = 0.25  # Of the votes for its group.
_SHARE_FOR_SENSITIVE = 0.25


class Guess(NamedTuple):
    """A kind, which is empty if none is likely enough, and whether the place may be sensitive."""

    kind: str = ""
    sensitive: bool = False


class _Ballot(NamedTuple):
    """What a reading is like, and what that reading counts for."""

    likeness: Likeness
    weight: float


def guess_by_letters(
    categories: list[str], languages: list[str], file_size: int
) -> dict[str, Guess]:
    """Return a guess for each category, from the names that are spelt like it.

    Args:
        categories: Those of a file that are still unknown.
        languages: The file's languages, the main one first.
        file_size: The number of all its categories, known or not.
    """
    readings = {category: _readings(category, languages[0]) for category in categories}
    texts = list(dict.fromkeys(text for weights in readings.values() for text in weights))
    likenesses = dict(zip(texts, NameIndex(languages).compare(texts), strict=True))
    ballots = {
        category: [_Ballot(likenesses[text], weight) for text, weight in weights.items()]
        for category, weights in readings.items()
    }

    unclear = [
        category
        for category in categories
        if _best_score(ballots[category]) < _CLEAR_SCORE or spelling.is_stray(category)
    ]
    clear_share = 1 - len(unclear) / file_size
    least_score = _SCORE_IN_ANY_FILE
    # English has the most names, so what is only faintly like one of them is something else.
    if languages[0] != "en" and clear_share >= _CLEAR_SHARE:
        least_score = _SCORE_AMONG_KINDS
    return {category: _elect(ballots[category], least_score) for category in categories}


def guess_by_meaning(categories: list[str], model: SentenceModel) -> dict[str, Guess]:
    """Return a guess for each category, from the kinds that a sentence model finds like it."""
    likenesses = by_meaning(categories, model)
    guesses = [_elect([_Ballot(likeness, 1.0)], _LEAST_COSINE) for likeness in likenesses]
    return dict(zip(categories, guesses, strict=True))


def _readings(category: str, language: str) -> dict[str, float]:
    """Return the texts that a category is compared as, and what each counts for."""
    readings: dict[str, float] = defaultdict(float)
    for depth, step in enumerate(spelling.steps(category)[:_MOST_PARTS]):
        step_weight = _BROADER_STEP_WEIGHT**depth
        readings[spelling.spelt(_without_empty_words(step), language)] += step_weight
        weight = step_weight
        for name in spelling.alternatives(step)[:_MOST_PARTS]:
            head = spelling.head(_without_empty_words(name))
            readings[spelling.spelt(head, language)] += weight
            noun = main_noun(head, language)
            if noun:
                readings[noun] += weight * _MAIN_NOUN_WEIGHT
            weight = step_weight * _LATER_NAME_WEIGHT
    return readings


def _without_empty_words(name: str) -> str:
    """Return a folded name without such words as "other", unless it has no more."""
    folded = spelling.fold(name)
    empty_words = word_list("empty")
    kept = " ".join(word for word in folded.split() if word not in empty_words)
    if spelling.DENSE.search(kept):
        kept = spelling.any_of(empty_words).sub("", kept)
    return kept.strip() or folded


def _best_score(ballots: list[_Ballot]) -> float:
    """Return the score of the likest name. A later name in a list, or a noun, counts for less."""
    return max(likeness.best * min(weight, 1) for likeness, weight in ballots)


def _elect(ballots: list[_Ballot], least_score: float) -> Guess:
    """Count the votes. A vote for a variety is one for each of its parents too."""
    if _best_score(ballots) < least_score:
        return Guess()
    kinds = all_kinds()
    support: dict[str, float] = defaultdict(float)
    scores: dict[str, float] = defaultdict(float)
    all_votes = 0.0
    sensitive_votes = 0.0
    for likeness, weight in ballots:
        for kind, vote in likeness.votes.items():
            # A name that stands whole in a longer text is as sure as one that is all of it.
            score = 1.0 if kind in likeness.named else likeness.scores[kind]
            all_votes += weight * vote
            if kinds[kind].sensitive:
                sensitive_votes += weight * vote
            for broader in lineage(kind):
                support[broader] += weight * vote
                scores[broader] = max(scores[broader], score)

    sensitive = sensitive_votes >= _SHARE_FOR_SENSITIVE * all_votes
    group = kinds[max(support, key=support.__getitem__)].group
    if support[group] < _SHARE_FOR_GROUP * all_votes:
        return Guess(sensitive=sensitive)
    return Guess(_narrowest_sure_kind(group, support, scores), sensitive)


def _narrowest_sure_kind(group: str, support: dict[str, float], scores: dict[str, float]) -> str:
    """Go down from a group while one variety has most of the votes, and a name like the text."""
    kinds = all_kinds()
    least_votes = _SHARE_FOR_VARIETY * support[group]
    kind = group
    while True:
        votes = {name: vote for name, vote in support.items() if kinds[name].parent == kind}
        if not votes:
            return kind
        variety = max(votes, key=votes.__getitem__)
        has_majority = votes[variety] > max(least_votes, sum(votes.values()) / 2)
        is_broad = variety in _broad_kinds()
        least_score = _SCORE_FOR_BROAD_KIND if is_broad else _SCORE_FOR_NARROW_KIND
        if not has_majority or scores[variety] < least_score:
            return kind
        kind = variety


@cache
def _broad_kinds() -> frozenset[str]:
    varieties = Counter(broader for kind in all_kinds() for broader in lineage(kind)[1:])
    return frozenset(kind for kind in varieties if varieties[kind] >= _VARIETIES_OF_BROAD_KIND)
