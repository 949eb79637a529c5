"""Where is "live jazz"?"""

from typing import Annotated

import numpy as np
import pandas as pd

from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import lookups, matching, phrases
from placelore.atlas.queries.matching import Match
from placelore.atlas.queries.parameters import Kind, Layer, Period
from placelore.atlas.queries.ranking import best_rows, candidates, ranked
from placelore.atlas.view import View, per_view
from placelore.errors import InputError, did_you_mean
from placelore.query import Count, Form, Param

MEANING = 0.15  # The share of a score that comes from the vectors; the rest is from the documents that match.
GOOD = 0.2  # A match that is at least this share of the best one is counted and shown.
_NOTABILITY = 0.0015
_LEAST_PRIOR = 10.0
_LONGEST = 10_000
_WORDS, _PLACES = 5, 3
_EXPLAINING = 40  # The best documents of a region that its words are taken from.


def search(
    model: AtlasModel,
    text: Annotated[str, Param("What to look for.", Form.WORDS, argument=True, metavar="TEXT")],
    k: Count = 10,
    *,
    kind: Kind = "region",
    layer: Layer = None,
    period: Period = None,
) -> pd.DataFrame:
    """The regions, places or words that best match some words.

    Misspellings are corrected, and what follows "not" or "without" is subtracted. The default method ranks by how much
    of a region says these words; the others, as in the paper, by cosine.
    """
    view, text = model.view(period), " ".join(text[:_LONGEST].split())
    view.vectors(kind), view.vectors("word")  # Each refuses if the atlas has none.
    allowed = candidates(view, kind, layer)
    named = (
        np.asarray(_lower_names(view) == text.strip('"').lower())
        if kind == "place" and text
        else np.zeros(1, bool)
    )
    wanted, unwanted, notes = read(
        model, view, f'"{text}"' if named.any() and '"' not in text else text, kind
    )
    against = sum(_scores(view, one, kind, allowed) for one in unwanted)
    scores = _scores(view, wanted, kind, allowed, named) - against
    if kind == "place" and view.aggregated:  # Of equals, the best known comes first.
        scores = (1 - _NOTABILITY) * scores + _NOTABILITY * view.notability / (view.notability + 5)
    if kind == "region" and layer is None and view.aggregated and len(sizes(view)[1]) > 1:
        scores = _counted_once(view, wanted, scores, allowed, k)
    rows = best_rows(scores, allowed, k)
    more = _region_reasons(view, wanted, rows) if kind == "region" else {}
    if kind == "place" and view.aggregated:
        ways = [np.broadcast_to(named, len(scores)), wanted.whole, wanted.documents > 0]
        more["match"] = np.select([way[rows] for way in ways], ["name", "words", "related"], "none")
        if (
            len(rows)
            and more["match"][0] in ("related", "none")
            and wanted.phrase.terms
            and not wanted.topics
        ):
            notes.append(
                f"No place says “{wanted.phrase.text}” itself. These are only of a related kind."
            )
    table = ranked(view, kind, rows, scores, **more)
    table.attrs["notes"] = notes
    return table


def read(
    model: AtlasModel, view: View, text: str, kind: str
) -> tuple[Match, list[Match], list[str]]:
    """What a query asks for, what it does not want, and notes on how it was read. Nonsense is an error."""
    phrases.check_length(view, text)
    wanted, unwanted = phrases.clauses(text)
    found = [
        matching.match(model, view, one, kind)
        for one in [wanted, *list(dict.fromkeys(unwanted))[: phrases.MAX_QUERY_WORDS]]
    ]
    if unwanted and found[0].topics:  # "Dinner without meat" has a meaning of its own.
        whole = matching.match(model, view, text, kind)
        if whole.sure >= matching.SURE and not any(
            next(iter(whole.topics)) in one.topics for one in found[1:]
        ):
            found[0] = whole
    missing = (
        [model.topics.encoder] if model.topics and isinstance(model.topics.encoder, str) else []
    )
    known = [bool(one.phrase.terms or one.documents.any()) for one in found]
    if not known[0] and (found[0].phrase.unknown or not any(known)):
        unknown = [word for one in found for word in one.phrase.unknown]
        hint = did_you_mean(unknown[0], phrases.vocabulary(view).words) if unknown else ""
        hint = hint if unknown else " Very common words and long numbers are ignored."
        raise InputError(
            " ".join([f"No word of {wanted or text!r} is known to this atlas.{hint}", *missing])
        )
    notes = [
        f"Read “{word}” as “{meant}”."
        for one in found
        for word, meant in one.phrase.corrections.items()
    ]
    for one in (one for one in found if one.topics):
        doubt = " That is only a guess." if one.sure < matching.SENSE else ""
        notes.append(f"Read “{one.phrase.text}” as asking for {', '.join(one.topics)}.{doubt}")
    if unknown := [word for one in found if not one.topics for word in one.phrase.unknown]:
        notes.append(f"Not known to this atlas, and left out: {', '.join(unknown)}.")
    against = [one for one, usable in zip(found[1:], known[1:], strict=True) if usable]
    notes += [f"Subtracted: {', '.join(one.phrase.text for one in against)}."] if against else []
    return found[0], against, notes + missing


@per_view
def _lower_names(view: View) -> pd.api.extensions.ExtensionArray:
    return view.corpus.places["name"].str.lower().array


@per_view
def sizes(view: View) -> tuple[np.ndarray, pd.Index, np.ndarray]:
    """What each region's matches are divided by; the layers; and each region's among them.

    That is its evidence, so that a score is a share; plus the median of its layer, so that a few chance matches in a
    small region do not win.
    """
    evidence, (codes, layers) = (
        view.regions["evidence"].to_numpy(),
        view.regions["layer"].factorize(),
    )
    medians = pd.Series(evidence).where(view.filled).groupby(codes).median().fillna(0).to_numpy()
    return evidence + np.maximum(medians, _LEAST_PRIOR)[codes], layers, codes


def _by_group(view: View, documents: np.ndarray) -> np.ndarray:
    group, members = lookups.membership(view)
    some = np.flatnonzero(documents > 0)
    return np.bincount(group[some], documents[some], members.shape[1])


def _scores(
    view: View, found: Match, kind: str, allowed: np.ndarray, named: np.ndarray | None = None
) -> np.ndarray:
    if kind == "word" or not view.aggregated:
        return lookups.directions(view, kind) @ found.direction
    if kind == "region":
        amounts = lookups.membership(view)[1] @ _by_group(view, found.documents) / sizes(view)[0]
        meaning = lookups.directions(view, kind) @ found.direction
    else:
        amounts = found.documents[: len(allowed)]
        amounts = amounts if named is None else amounts + max(amounts.max(), 1) * named
        meaning = matching.own_words(view) @ (lookups.directions(view, "word") @ found.direction)
    return (1 - MEANING) * amounts / max(amounts[allowed].max(initial=0), 1e-12) + MEANING * meaning


def _counted_once(
    view: View, found: Match, scores: np.ndarray, allowed: np.ndarray, k: int
) -> np.ndarray:
    """Scores across layers. A match counts for the best region that holds it, and not again in other layers."""
    members, (divisors, _, layer) = lookups.membership(view)[1], sizes(view)
    left = _by_group(view, found.documents)
    amounts = members @ left / divisors
    worth = (1 - MEANING) / max(amounts[allowed].max(initial=0), 1e-12)
    rest, scores, waiting = scores - worth * amounts, scores.copy(), allowed.copy()
    for _ in range(min(k, int(np.count_nonzero(allowed & (amounts > 0))))):
        row = np.where(waiting, scores, -np.inf).argmax()
        span = slice(members.indptr[row], members.indptr[row + 1])
        left[members.indices[span]] *= 1 - np.minimum(members.data[span], 1)
        waiting[row] = False
        np.copyto(
            scores,
            rest + worth * (members @ left) / divisors,
            where=waiting & (layer != layer[row]),
        )
    return scores


def _region_reasons(
    view: View, found: Match, rows: np.ndarray
) -> dict[str, np.ndarray | list[str]]:
    """For each region: how many documents match well, their words, and the best-known places among them."""
    (group, members), index, matches = (
        lookups.membership(view),
        lookups.postings(view),
        found.documents,
    )
    some = np.flatnonzero(matches > 0)
    good, places = (
        some[matches[some] >= GOOD * matches.max(initial=0)],
        some[some < len(view.notability)],
    )
    good = good[np.argsort(-matches[good], kind="stable")]
    places = places[
        (matches[places] >= GOOD * matches[places].max(initial=0.5)) & (view.notability[places] > 0)
    ]
    places = places[np.argsort(-(matches[places] ** 2) * view.notability[places], kind="stable")]
    boost = np.ones(len(index.presence) + 1, np.float32)
    boost[[word for term in found.phrase.terms for word in term]] = 10

    counts, good_groups, place_groups = np.zeros(len(rows), np.int64), group[good], group[places]
    words, names = np.full((len(rows), _WORDS), -1), np.full((len(rows), _PLACES), -1)
    for number, row in enumerate(rows.tolist()):
        inside, span = (
            np.zeros(members.shape[1], np.float32),
            slice(members.indptr[row], members.indptr[row + 1]),
        )
        inside[members.indices[span]] = members.data[span]
        shares = inside[good_groups]
        counts[number], best = round(float(shares.sum())), good[shares > 0][:_EXPLAINING]
        said, at = np.unique(index.words[best].ravel(), return_inverse=True)
        weights = (
            np.bincount(at, (index.word_weights[best] * matches[best, None]).ravel()) * boost[said]
        )
        said, named = (
            said[np.argsort(-weights, kind="stable")[:_WORDS]],
            places[inside[place_groups] > 0][:_PLACES],
        )
        words[number, : len(said)], names[number, : len(named)] = said, named
    return {"matches": counts} | lookups.explained(view, words, names)
