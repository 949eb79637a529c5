"""The regions, places or words that match a text, such as "live jazz, not karaoke".

``phrases`` reads the text, and ``matching`` finds how well each document matches. This module makes
scores and reasons of that. The map page has a port of it for regions, in ``web/static/search.js``.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from scipy import sparse

from placelore import context
from placelore.atlas.index import Postings
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import explanations, lookups, matching, phrases
from placelore.atlas.queries.explanations import PADDING
from placelore.atlas.queries.matching import Match
from placelore.atlas.queries.ranking import Column, best_first, best_rows, candidates, ranked
from placelore.atlas.view import View, per_view
from placelore.errors import InputError, did_you_mean
from placelore.linalg import TINY

MEANING = 0.15  # The share of a score that comes from the vectors, and not from the matches.
GOOD = 0.2  # A match that is at least this share of the best one is counted and shown.

_MOST_CHARACTERS = 10_000  # The rest of a longer text is ignored.
_LEAST_PRIOR = 10.0  # The least that is added to a region's evidence.
_NOTABILITY_SHARE = 0.0015  # Of a place's score. It is only enough to break ties.
_MIDDLING_NOTABILITY = 5  # This earns half of that share.

_WORDS_SHOWN = 5
_PLACES_SHOWN = 3
_DOCUMENTS_READ = 40  # A region's words are taken from this many of its best matches.
_QUERY_WORD_BOOST = 10  # The words that were searched for are shown before others.
_LEAST_BEST_PLACE = 0.5  # A place's match is set against the best place's, or at least this.


class Reading(NamedTuple):
    """What a text asks for, what it does not want, and notes on how it was read."""

    wanted: Match
    unwanted: list[Match]
    notes: list[str]


class Sizes(NamedTuple):
    """What makes the matches of large and small regions comparable.

    Attributes:
        divisors: What each region's matches are divided by.
        layers: The names of the layers.
        layer_numbers: The position of each region's layer among those.
    """

    divisors: np.ndarray
    layers: pd.Index
    layer_numbers: np.ndarray


def search(
    model: AtlasModel,
    text: str,
    k: int = 10,
    *,
    kind: str = "region",
    layer: str | None = None,
    period: str | None = None,
) -> pd.DataFrame:
    """List the regions, places or words that best match a text.

    Misspellings are corrected, and what follows "not" or "without" is subtracted. The default
    method ranks by how much of a region says the words, and the others by cosine, as in their
    papers. :meth:`placelore.Atlas.search` describes the parameters.
    """
    view = model.view(period)
    text = " ".join(text[:_MOST_CHARACTERS].split())
    # These refuse an atlas that lacks such vectors.
    view.vectors(kind)
    view.vectors("word")
    allowed = candidates(view, kind, layer)

    # The name of a place is quoted, so that it is neither corrected nor read as a negation.
    is_named = np.zeros(len(allowed), bool)
    if kind == "place" and text:
        is_named = np.asarray(_lower_case_names(view) == text.strip('"').lower())
    if is_named.any() and '"' not in text:
        text = f'"{text}"'
    wanted, unwanted, notes = read(model, view, text, kind)

    if kind == "region" and layer is None:
        allowed &= _preferred(view, wanted)

    penalties = sum(_scores(view, match, kind, allowed) for match in unwanted)
    scores = _scores(view, wanted, kind, allowed, is_named) - penalties
    if view.aggregated and kind == "place":
        scores = _with_notability(view, scores)
    if view.aggregated and kind == "region" and layer is None:
        scores = _counted_once(view, wanted, scores, allowed, k)
    rows = best_rows(scores, allowed, k)

    more: dict[str, Column] = {}
    if kind == "region":
        more = _region_reasons(view, wanted, rows)
    if view.aggregated and kind == "place":
        ways = _ways_found(wanted, is_named, rows)
        more = {"match": ways}
        notes += _only_related_notes(wanted, ways)
    answer = ranked(view, kind, rows, scores, more)
    answer.attrs["notes"] = notes
    context.attach(answer, "search", subject=text.strip('"'))
    return answer


@per_view
def _lower_case_names(view: View) -> ExtensionArray:
    return view.corpus.places["name"].str.lower().array


def _preferred(view: View, match: Match) -> np.ndarray:
    """Mark the preferred regions, and any cells with a good match if none of those has one."""
    if view.preferred.all() or not view.aggregated:
        return view.preferred
    document_groups, region_groups = lookups.membership(view)
    good_documents = _good_documents(match, np.flatnonzero(match.strengths > 0))
    groups = np.unique(document_groups[good_documents])
    holds_match = region_groups[:, groups].sum(axis=1) > 0
    if (holds_match & view.preferred).any():
        return view.preferred
    return view.preferred | holds_match


def read(model: AtlasModel, view: View, text: str, kind: str) -> Reading:
    """Match each phrase of a text, or refuse it if nothing of what it asks for is understood.

    Args:
        model: The atlas.
        view: Its view of the period that is searched.
        text: The whole text, with any negations.
        kind: Whether regions, places or words are searched for.
    """
    phrases.check_length(view, text)
    wanted_text, unwanted_texts = phrases.clauses(text)
    unwanted_texts = list(dict.fromkeys(unwanted_texts))[: phrases.MAX_QUERY_WORDS]
    wanted = matching.match(model, view, wanted_text, kind)
    unwanted = [matching.match(model, view, phrase, kind) for phrase in unwanted_texts]

    # A text such as "dinner without meat" has a meaning of its own.
    if unwanted and wanted.topics:
        whole_text = matching.match(model, view, text, kind)
        if _has_wanted_topic(whole_text, unwanted):
            wanted = whole_text

    # A text may be a negation alone, but what it does ask for must not be wholly unknown.
    matches = [wanted, *unwanted]
    subtracted = [match for match in unwanted if _is_understood(match)]
    if not _is_understood(wanted) and (wanted.phrase.unknown or not subtracted):
        problem = f"No word of {wanted_text or text!r} is known to this atlas."
        problem += _hint(view, matches)
        raise InputError(" ".join([problem, *_missing_model_notes(model)]))

    notes = _reading_notes(matches)
    if subtracted:
        texts = ", ".join(match.phrase.text for match in subtracted)
        notes.append(f"Subtracted: {texts}.")
    notes += _missing_model_notes(model)
    return Reading(wanted, subtracted, notes)


def _has_wanted_topic(match: Match, unwanted: list[Match]) -> bool:
    """Whether a phrase's best topic is certain, and is no topic of what is not wanted."""
    if match.confidence < matching.CERTAIN:
        return False
    best_topic = next(iter(match.topics))
    return all(best_topic not in negated.topics for negated in unwanted)


def _is_understood(match: Match) -> bool:
    return bool(match.phrase.terms or match.strengths.any())


def _hint(view: View, matches: list[Match]) -> str:
    """Suggest why no word of a text was understood."""
    for match in matches:
        if match.phrase.unknown:
            return did_you_mean(match.phrase.unknown[0], phrases.vocabulary(view).words)
    return " Very common words and long numbers are ignored."


def _missing_model_notes(model: AtlasModel) -> list[str]:
    """Say how to get the atlas's sentence model, if it cannot be loaded."""
    if model.topics and isinstance(model.topics.encoder, str):
        return [model.topics.encoder]
    return []


def _reading_notes(matches: list[Match]) -> list[str]:
    """Say what was corrected, what was taken for a topic, and what was left out."""
    notes = []
    for match in matches:
        for word, meant in match.phrase.corrections.items():
            notes.append(f"Read “{word}” as “{meant}”.")

    unknown = []
    for match in matches:
        if match.topics:
            note = f"Read “{match.phrase.text}” as asking for {', '.join(match.topics)}."
            if match.confidence < matching.PLAUSIBLE:
                note += " That is only a guess."
            notes.append(note)
        else:
            unknown += match.phrase.unknown
    if unknown:
        notes.append(f"Not known to this atlas, and left out: {', '.join(unknown)}.")
    return notes


@per_view
def sizes(view: View) -> Sizes:
    """Return what each region's matches are divided by, and its layer.

    The divisor is the region's evidence, which makes a score a share. The median of its layer is
    added as a prior, so that a few chance matches in a small region do not win.
    """
    evidence = view.regions["evidence"].to_numpy()
    layer_numbers, layers = view.regions["layer"].factorize()
    of_filled = pd.Series(evidence).where(view.filled)
    medians = of_filled.groupby(layer_numbers).median().fillna(0)
    priors = np.maximum(medians.to_numpy(), _LEAST_PRIOR)
    return Sizes(evidence + priors[layer_numbers], layers, layer_numbers)


def _scores(
    view: View, match: Match, kind: str, allowed: np.ndarray, is_named: np.ndarray | None = None
) -> np.ndarray:
    """Score every region, place or word for one phrase.

        score = (1 − MEANING) × amount / the best allowed amount + MEANING × cosine

    A place's amount is its match, and a region's is the sum of its matches over its divisor. Words,
    and the methods that do not aggregate, have the cosine alone.

    Args:
        view: The atlas.
        match: What the phrase matches.
        kind: What is scored.
        allowed: Which of those may be in the answer.
        is_named: Which places have the phrase as their name. They come before all others.
    """
    if kind == "word" or not view.aggregated:
        return lookups.directions(view, kind) @ match.direction
    if kind == "region":
        region_groups = lookups.membership(view).region_groups
        amounts = region_groups @ _group_sums(view, match) / sizes(view).divisors
        cosines = lookups.directions(view, "region") @ match.direction
    else:
        amounts = match.strengths[: len(allowed)]
        if is_named is not None:
            name_bonus = max(amounts.max(), 1)
            amounts = amounts + name_bonus * is_named
        word_cosines = lookups.directions(view, "word") @ match.direction
        cosines = matching.place_words(view) @ word_cosines
    return (1 - MEANING) * amounts / _best_amount(amounts, allowed) + MEANING * cosines


def _best_amount(amounts: np.ndarray, allowed: np.ndarray) -> float:
    return max(amounts[allowed].max(initial=0), TINY)


def _group_sums(view: View, match: Match) -> np.ndarray:
    """Sum the matches of each group of documents that lie in the same regions."""
    document_groups, region_groups = lookups.membership(view)
    documents = np.flatnonzero(match.strengths > 0)
    group_count = region_groups.shape[1]
    return np.bincount(document_groups[documents], match.strengths[documents], group_count)


def _with_notability(view: View, scores: np.ndarray) -> np.ndarray:
    """Adjust the places' scores so that, of equals, the most notable comes first."""
    notability = view.notability
    bonus = _NOTABILITY_SHARE * notability / (notability + _MIDDLING_NOTABILITY)
    return (1 - _NOTABILITY_SHARE) * scores + bonus


def _counted_once(
    view: View, match: Match, scores: np.ndarray, allowed: np.ndarray, k: int
) -> np.ndarray:
    """Adjust the regions' scores so that a match does not count again in another layer.

    The best ``k`` regions are taken one by one. Each uses up the matches that it holds, and the
    regions of the other layers are scored again on those that remain.
    """
    divisors, layers, layer_numbers = sizes(view)
    if len(layers) <= 1:
        return scores
    region_groups = lookups.membership(view).region_groups
    remaining = _group_sums(view, match)
    amounts = region_groups @ remaining / divisors
    score_per_amount = (1 - MEANING) / _best_amount(amounts, allowed)
    without_matches = scores - score_per_amount * amounts

    scores = scores.copy()
    is_waiting = allowed.copy()
    matching_count = int(np.count_nonzero(allowed & (amounts > 0)))
    for _ in range(min(k, matching_count)):
        best = int(np.where(is_waiting, scores, -np.inf).argmax())
        is_waiting[best] = False
        groups, shares = _groups_in(region_groups, best)
        remaining[groups] *= 1 - np.minimum(shares, 1)

        from_matches = score_per_amount * (region_groups @ remaining) / divisors
        in_other_layer = layer_numbers != layer_numbers[best]
        np.copyto(scores, without_matches + from_matches, where=is_waiting & in_other_layer)
    return scores


def _groups_in(region_groups: sparse.csr_array, row: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the groups of documents in one region, and the share of each that lies there."""
    entries = slice(region_groups.indptr[row], region_groups.indptr[row + 1])
    return region_groups.indices[entries], region_groups.data[entries]


def _ways_found(match: Match, is_named: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Make the column ``match``, which says how each of these places was found."""
    ways = {
        "name": is_named[rows],
        "words": match.has_every_word[rows],
        "related": match.strengths[rows] > 0,
    }
    return np.select(list(ways.values()), list(ways), "none")


def _only_related_notes(match: Match, ways: np.ndarray) -> list[str]:
    """Warn if a search by words found no place that says them."""
    is_by_words = match.phrase.terms and not match.topics
    if is_by_words and len(ways) and ways[0] in ("related", "none"):
        return [f"No place says “{match.phrase.text}” itself. These are only of a related kind."]
    return []


def _region_reasons(view: View, match: Match, rows: np.ndarray) -> dict[str, Column]:
    """Make the columns ``matches``, ``words`` and ``places`` for the regions in these rows."""
    document_groups, region_groups = lookups.membership(view)
    postings = lookups.postings(view)
    matched = np.flatnonzero(match.strengths > 0)
    documents = _good_documents(match, matched)
    places = _good_places(view, match, matched)
    groups_of_documents = document_groups[documents]
    groups_of_places = document_groups[places]
    word_boosts = _word_boosts(postings, match)

    counts = np.zeros(len(rows), np.int64)
    shown_words = np.full((len(rows), _WORDS_SHOWN), PADDING)
    shown_places = np.full((len(rows), _PLACES_SHOWN), PADDING)
    for rank, row in enumerate(rows.tolist()):
        groups, shares = _groups_in(region_groups, row)
        share_inside = np.zeros(region_groups.shape[1], np.float32)
        share_inside[groups] = shares
        document_shares = share_inside[groups_of_documents]
        counts[rank] = round(float(document_shares.sum()))

        best_documents = documents[document_shares > 0][:_DOCUMENTS_READ]
        words = _main_words(postings, match, best_documents, word_boosts)
        shown_words[rank, : len(words)] = words

        is_inside = share_inside[groups_of_places] > 0
        best_places = places[is_inside][:_PLACES_SHOWN]
        shown_places[rank, : len(best_places)] = best_places
    return {"matches": counts, **explanations.as_columns(view, shown_words, shown_places)}


def _good_documents(match: Match, matched: np.ndarray) -> np.ndarray:
    """Return those of the ``matched`` documents that match well, best first."""
    least = GOOD * match.strengths.max(initial=0)
    documents = matched[match.strengths[matched] >= least]
    return documents[best_first(match.strengths[documents])]


def _good_places(view: View, match: Match, matched: np.ndarray) -> np.ndarray:
    """Return the places among them that match well and may be shown, by match and notability."""
    notability = view.notability
    places = matched[matched < len(notability)]
    strengths = match.strengths[places]
    least = GOOD * strengths.max(initial=_LEAST_BEST_PLACE)
    places = places[(strengths >= least) & (notability[places] > 0)]
    merits = match.strengths[places] ** 2 * notability[places]
    return places[best_first(merits)]


def _word_boosts(postings: Postings, match: Match) -> np.ndarray:
    """Return a factor for each word, and a spare one at the end, which the padding points to."""
    boosts = np.ones(len(postings.presence) + 1, np.float32)
    for term in match.phrase.terms:
        boosts[list(term)] = _QUERY_WORD_BOOST
    return boosts


def _main_words(
    postings: Postings, match: Match, documents: np.ndarray, boosts: np.ndarray
) -> np.ndarray:
    """Return the words that stand for some documents, each of which counts by its match."""
    keywords = postings.words[documents].ravel()
    weights = postings.word_weights[documents] * match.strengths[documents, None]
    words, word_numbers = np.unique(keywords, return_inverse=True)
    totals = np.bincount(word_numbers, weights.ravel()) * boosts[words]
    return words[best_first(totals)[:_WORDS_SHOWN]]
