"""How much text it takes to put a landmark in the right region (table 4 of the TNE paper).

A *landmark* is a name to look for. A text *mentions* it if it has every word of that name.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from placelore.atlas.categories.scores import CategorySettings, lexicon_for, score
from placelore.atlas.corpus import locating
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.regions import reasons
from placelore.errors import InputError
from placelore.text.bags import bags
from placelore.text.tokens import tokens

_LANDMARKS = 8
_CANDIDATES = 80  # Some of the most notable places have no name, or share one.
_DAYS_OF_AMOUNT = {"one month": 30, "six months": 180, "all": None}


class _Finding(NamedTuple):
    """A row of the result. ``text`` names the amount of text that was used."""

    landmark: str
    layer: str
    text: str
    best_region: str
    tf_idf: float
    mentions: float


def best_known(corpus: Corpus) -> list[str]:
    """Return the names of the places that are most written about."""
    scores = score(corpus, lexicon_for(corpus), CategorySettings())
    most_notable_first = np.argsort(-reasons.notability(corpus, scores), kind="stable")
    names = corpus.places["name"].iloc[most_notable_first[:_CANDIDATES]]
    usable_names = [name for name in names.unique() if tokens(name)]
    return usable_names[:_LANDMARKS]


def by_amount(
    corpus: Corpus, batches: Iterable[pd.DataFrame], landmarks: list[str]
) -> pd.DataFrame:
    """Find the region with the highest tf-idf, for each landmark, layer and amount of text.

    The column ``as_with_all`` says whether that is the region which all the texts give. The table
    is empty if the texts, which come in ``batches``, have no dates.
    """
    for landmark in landmarks:
        if not tokens(landmark):
            raise InputError(f"The landmark {landmark!r} has no word to look for.")
    counts = pd.concat([_counts(corpus, texts, landmarks) for texts in batches])
    keys = counts.index.to_frame(index=False)
    if keys["day"].isna().all():
        return pd.DataFrame()
    days_from_start = (keys["day"] - keys["day"].min()).dt.days.to_numpy(np.float64)

    # Each distinct position is looked up among the regions only once.
    point_of_row = keys.groupby(["lat", "lon"], sort=False, dropna=False).ngroup().to_numpy()
    points = keys[["lat", "lon"]].drop_duplicates(ignore_index=True)
    region_points = locating.inside(points, corpus.geometries, corpus.regions["layer"])

    findings: list[_Finding] = []
    for amount, days in _DAYS_OF_AMOUNT.items():
        used = slice(None) if days is None else days_from_start < days
        by_point = counts[used].groupby(point_of_row[used]).sum()
        by_point = by_point.reindex(points.index, fill_value=0)
        words = region_points @ by_point["words"].to_numpy(np.float64)
        mentions = region_points @ by_point.drop(columns="words").to_numpy(np.float64)
        findings += _findings(corpus.regions, landmarks, amount, words, mentions)

    table = pd.DataFrame(findings)
    region_with_all = table.groupby(["landmark", "layer"])["best_region"].transform("last")
    table["as_with_all"] = table["best_region"] == region_with_all
    table = table[region_with_all != ""]
    return table.sort_values(["landmark", "layer"], kind="stable", ignore_index=True)


def _counts(corpus: Corpus, texts: pd.DataFrame, landmarks: list[str]) -> pd.DataFrame:
    """Count the ``words`` and each landmark's mentions, a column each, by position and day."""
    bag = bags(texts["text"])
    table = pd.DataFrame(index=texts.index)
    table["words"] = np.diff(bag.matrix.indptr)[bag.rows].astype(np.int64)
    for number, landmark in enumerate(landmarks):
        name_words = set(tokens(landmark))
        words_found = bag.matrix @ bag.words.isin(name_words).astype(np.int32)
        table[f"landmark {number}"] = words_found[bag.rows] == len(name_words)

    # A text without a position of its own has that of its place.
    place_positions = corpus.places.set_index("place_id")[["lat", "lon"]]
    place_positions = place_positions.reindex(texts["place_id"]).set_axis(texts.index)
    table = table.join(texts[["lat", "lon"]].fillna(place_positions))
    table["day"] = texts["time"].dt.floor("D")
    located = table.dropna(subset="lat")
    return located.groupby(["lat", "lon", "day"], dropna=False).sum()


def _findings(
    regions: pd.DataFrame,
    landmarks: list[str],
    amount: str,
    words: np.ndarray,
    mentions: np.ndarray,
) -> Iterator[_Finding]:
    """Yield each layer's best region for each landmark. ``mentions`` is regions × landmarks."""
    for layer, rows in regions.groupby("layer", sort=False).indices.items():
        scores = _tf_idf(words[rows], mentions[rows])
        for column, landmark in enumerate(landmarks):
            best = scores[:, column].argmax()
            count = mentions[rows[best], column]
            region = regions["id"][rows[best]] if count else ""
            yield _Finding(landmark, layer, amount, region, scores[best, column], count)


def _tf_idf(words: np.ndarray, mentions: np.ndarray) -> np.ndarray:
    """Return mentions / words × log((1 + regions) / regions with a mention), within one layer."""
    frequencies = mentions / np.maximum(words[:, None], 1)
    regions_with_mention = (mentions > 0).sum(axis=0)
    rarities = np.log((1 + len(words)) / np.maximum(regions_with_mention, 1))
    return frequencies * rarities
