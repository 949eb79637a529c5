"""How much text it takes to put a landmark in the right region (table 4 of the paper)."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from placelore.atlas.categories import lexicon
from placelore.atlas.categories.scores import CategorySettings, score
from placelore.atlas.corpus import merge
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.regions import reasons
from placelore.errors import InputError
from placelore.text.bags import bags
from placelore.text.tokens import tokens

_LANDMARKS = 8
_MONTH_DAYS = 30


def best_known(corpus: Corpus) -> list[str]:
    """The names of the places that are most written about."""
    scores = score(corpus, lexicon.built_in(), CategorySettings())
    names = corpus.places["name"].iloc[
        np.argsort(-reasons.notability(corpus, scores), kind="stable")[: 10 * _LANDMARKS]
    ]
    return [name for name in dict.fromkeys(names) if tokens(name)][:_LANDMARKS]


def _mentions(
    corpus: Corpus, batches: Iterable[pd.DataFrame], landmarks: list[str]
) -> pd.DataFrame:
    """By position and day: the count of words, then that of the texts that name each landmark."""
    places, counted = corpus.places.set_index("place_id")[["lat", "lon"]], []
    for texts in batches:
        bag = bags(texts["text"])
        columns = [np.diff(bag.matrix.indptr)]
        for words in (set(tokens(landmark)) for landmark in landmarks):
            columns.append(bag.matrix @ bag.words.isin(words).astype(np.int32) == len(words))
        where = texts[["lat", "lon"]].fillna(
            places.reindex(texts["place_id"]).set_axis(texts.index)
        )
        table = pd.DataFrame(np.column_stack(columns)[bag.rows], texts.index).join(where)
        table["day"] = texts["time"].dt.floor("D")
        counted.append(
            table.dropna(subset="lat").groupby(["lat", "lon", "day"], dropna=False).sum()
        )
    return pd.concat(counted)


def by_amount(
    corpus: Corpus, batches: Iterable[pd.DataFrame], landmarks: list[str]
) -> pd.DataFrame:
    """For each landmark, layer and amount of text, the region with the highest tf-idf. Empty if texts have no dates."""
    for landmark in landmarks:
        if not tokens(landmark):
            raise InputError(f"The landmark {landmark!r} has no word to look for.")
    counted = _mentions(corpus, batches, landmarks)
    keys = counted.index.to_frame(index=False)
    if keys["day"].isna().all():
        return pd.DataFrame()
    days = (keys["day"] - keys["day"].min()).dt.days.to_numpy(np.float64)
    point, spots = pd.factorize(keys["lat"].to_numpy() + 1j * keys["lon"].to_numpy())
    holds = merge.inside(
        pd.DataFrame({"lat": spots.real, "lon": spots.imag}),
        corpus.geometries,
        corpus.regions["layer"],
    )
    amounts = {
        "one month": days < _MONTH_DAYS,
        "six months": days < 6 * _MONTH_DAYS,
        "all": np.ones(len(days), bool),
    }
    found = []
    for amount, kept in amounts.items():
        totals = holds @ (counted * kept[:, None]).groupby(point).sum().to_numpy(np.float64)
        for layer, rows in corpus.regions.groupby("layer", sort=False).indices.items():
            words, mentions = totals[rows, :1], totals[rows, 1:]
            scores = (
                mentions
                / np.maximum(words, 1)
                * np.log((1 + len(rows)) / np.maximum((mentions > 0).sum(0), 1))
            )
            for column, best in enumerate(scores.argmax(axis=0)):
                region = corpus.regions["id"][rows[best]] if mentions[best, column] else ""
                found.append(
                    (
                        landmarks[column],
                        layer,
                        amount,
                        region,
                        scores[best, column],
                        mentions[best, column],
                    )
                )
    table = pd.DataFrame(
        found, columns=["landmark", "layer", "text", "best_region", "tf_idf", "mentions"]
    )
    final = table.groupby(["landmark", "layer"])["best_region"].transform("last")
    table = table.assign(as_with_all=table["best_region"] == final)[final != ""]
    return table.sort_values(["landmark", "layer"], kind="stable", ignore_index=True)
