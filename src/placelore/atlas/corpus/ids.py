"""Finding regions, places and words by what the user calls them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from placelore.atlas.corpus.corpus import Corpus
from placelore.errors import InputError, UnknownIdError, did_you_mean
from placelore.text.tokens import fold

KINDS = ("region", "place", "word")


def check_kind(kind: str) -> str:
    if kind not in KINDS:
        raise InputError(f"The kind is {', '.join(KINDS)}; not {kind!r}.")
    return kind


def _values(regions: pd.DataFrame) -> pd.Series:
    return pd.Series(
        [name[len(layer) + 1 :] for name, layer in zip(regions["id"].tolist(), regions["layer"].tolist(), strict=True)],
        dtype="str",
    )


def region_rows(regions: pd.DataFrame, ids: Iterable[str]) -> np.ndarray:
    """The row of each id, or −1.

    Bare values that several layers have are read in the one layer that has most of them.
    """
    wanted = pd.Index(ids, dtype="str")
    rows = pd.Index(regions["id"]).get_indexer(wanted)
    values, bare = _values(regions), wanted[rows < 0]
    matches = np.flatnonzero(values.isin(bare))
    if values[matches].duplicated().any():
        layers = regions["layer"].iloc[matches].value_counts()
        if layers.iloc[0] == layers.iloc[1] or layers.iloc[0] < values[matches].nunique():
            value = values[matches][values[matches].duplicated()].iloc[0]
            both = ", ".join(regions["id"][(values == value).to_numpy()][:12])
            raise InputError(f"{value!r} is in several layers. Give the whole id: {both}.")
        matches = matches[regions["layer"].iloc[matches] == layers.index[0]]
    rows[rows < 0] = np.append(matches, -1)[pd.Index(values[matches]).get_indexer(bare)]
    return rows


def find(corpus: Corpus, name: object, kinds: Iterable[str] = ("region",)) -> tuple[str, int]:
    """The first of the kinds that has this id, and its row. ``place:ID`` picks a kind; a region's name will do too."""
    text, kinds = str(name), tuple(kinds)
    prefix, _, rest = text.partition(":")
    attempts = [(kind, text) for kind in kinds] + ([(prefix, rest)] if prefix in kinds else [])
    for kind, spelling in attempts:
        rows = np.flatnonzero(corpus.names(kind) == (fold(spelling) if kind == "word" else spelling))
        if kind == "region" and not len(rows):
            rows = region_rows(corpus.regions, [spelling])
            if rows[0] < 0:
                rows = np.flatnonzero((corpus.regions["name"].str.lower() == spelling.lower()) & bool(spelling))
            if len(rows) > 1:
                choices = ", ".join(corpus.regions["id"].iloc[rows[:12]])
                raise InputError(f"Several regions are named {text!r}. Give the id: {choices}.")
        if len(rows) and rows[0] >= 0:
            return kind, int(rows[0])
    known = [*corpus.regions["id"], *corpus.regions["name"][corpus.regions["name"] != ""]] if "region" in kinds else []
    known += [one for kind in kinds if kind != "region" for one in corpus.names(kind).tolist()]
    hint = did_you_mean(text, known) or (f" Ids look like {known[0]!r}." if known else "")
    raise UnknownIdError(f"This atlas has no {' or '.join(kinds)} {text!r}.{hint}")


def in_layer(regions: pd.DataFrame, layer: str | None) -> np.ndarray:
    """Which regions are in the layer; all, if it is None."""
    if layer is None:
        return np.ones(len(regions), bool)
    chosen = (regions["layer"] == layer).to_numpy(copy=True)
    if not chosen.any():
        layers = regions["layer"].unique().tolist()
        raise UnknownIdError(
            f"This atlas has no layer {layer!r}.{did_you_mean(layer, layers)} It has {', '.join(layers)}."
        )
    return chosen
