"""Finding regions, places and words by what the user calls them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

from placelore.atlas.corpus.corpus import Corpus
from placelore.errors import InputError, UnknownIdError, did_you_mean
from placelore.inputs.parsing import census
from placelore.text import TEXT
from placelore.text.tokens import fold, is_unspaced

KINDS = ("region", "place", "word")
_ID = {"region": "id", "place": "place_id", "word": "word"}
_CHOICES = 12
_CLEAR_LEAD = 0.8  # Ids are of one layer if no other has this share of as many.


def check_kind(kind: str) -> str:
    if kind not in KINDS:
        raise InputError(f"The kind is {', '.join(KINDS)}; not {kind!r}.")
    return kind


def bare_values(regions: pd.DataFrame) -> pd.Series:
    """Each region's id without its layer."""
    pairs = zip(regions["id"].tolist(), regions["layer"].tolist(), strict=True)
    return pd.Series([name[len(layer) + 1 :] for name, layer in pairs], dtype=TEXT)


def region_rows(regions: pd.DataFrame, ids: Iterable[str]) -> np.ndarray:
    """The row of each id, or −1. An id may lack its layer, and a number its leading zeros.

    Bare values that several layers have are read in the one layer that they plainly belong to.
    """
    wanted = pd.Index(ids, dtype=TEXT)
    rows = pd.Index(regions["id"]).get_indexer(wanted)
    if (rows >= 0).all():
        return rows
    positions, bare = pd.factorize(wanted[rows < 0], use_na_sentinel=False)
    bare = pd.Series(bare, dtype=TEXT).fillna("")
    values = bare_values(regions)
    layers = values.groupby(regions["layer"].to_numpy(), sort=False)
    found = np.array([_rows_in_layer(own, bare) for _, own in layers], np.int64)
    found = found.reshape(layers.ngroups, len(bare))
    if ((found >= 0).sum(axis=0) > 1).any():
        found = found[[_plain_layer(regions, values, bare, found)]]
    rows[rows < 0] = found.max(axis=0, initial=-1)[positions]
    return rows


def _rows_in_layer(values: pd.Series, bare: pd.Series) -> np.ndarray:
    """For each bare id, the label of the value that it spells, exactly or else loosely; or −1."""
    exact = pd.Index(values).get_indexer(bare)
    rows = np.append(values.index, -1)[exact]
    if (exact < 0).any():
        codes = census.plain_codes(values).drop_duplicates(keep=False)
        loose = pd.Index(codes).get_indexer(census.plain_codes(bare))
        rows = np.where(exact < 0, np.append(codes.index, -1)[loose], rows)
    return rows


def _plain_layer(
    regions: pd.DataFrame, values: pd.Series, bare: pd.Series, found: np.ndarray
) -> int:
    """The one layer that bare ids are of. ``found`` is layers × ids: the row there, or −1."""
    matched = (found >= 0).sum(axis=1)
    exact = ((found >= 0) & (values.to_numpy()[found] == bare.to_numpy())).sum(axis=1)
    second, best = np.lexsort((exact, matched))[-2:]
    sizes = regions["layer"].value_counts(sort=False)[regions["layer"].unique()].to_numpy()

    # A table of twelve districts and one stray row also fits the first thirteen of many blocks.
    is_complete = matched[best] == sizes[best]
    is_ahead = matched[second] < _CLEAR_LEAD * matched[best]
    is_closer = exact[best] > exact[second]
    is_plain = is_closer if matched[best] == matched[second] else is_complete or is_ahead
    if is_plain and matched[best] == (found >= 0).any(axis=0).sum():
        return int(best)
    shared = np.flatnonzero((found >= 0).sum(axis=0) > 1)[0]
    choices = regions["id"].iloc[[row for row in found[:, shared] if row >= 0][:_CHOICES]]
    raise InputError(
        f"{bare[shared]!r} is in several layers. Give the whole id: {', '.join(choices)}."
    )


class Found(NamedTuple):
    kind: str
    row: int
    notes: list[str]  # What was taken, where that is not plain.


def find(corpus: Corpus, name: object, kinds: Iterable[str] = ("region",)) -> Found:
    """What the user means by an id or a name. ``place:ID`` picks a kind.

    A whole id or name comes before some words of a region's name, and those come before a word of
    the atlas, unless ``kinds`` starts with words. Of equals, the earlier kind is taken.
    """
    text, kinds = str(name), tuple(kinds)
    prefix, _, rest = text.partition(":")
    if picked := prefix in kinds and not any(len(_by_id(corpus, kind, text)) for kind in kinds):
        text, kinds = rest, (prefix,)
    exact = [(kind, way) for kind in kinds for way in _EXACT[kind]]
    loose = [(kind, way) for kind, way in _LOOSE if kind in kinds]
    for kind, way in exact + sorted(loose, key=lambda one: not one[0] == kinds[0] == "word"):
        if len(rows := way(corpus, kind, text)) > 1:
            choices = ", ".join(_described(corpus, kind, row) for row in rows[:_CHOICES])
            choices += f", and {len(rows) - _CHOICES:,} more" if len(rows) > _CHOICES else ""
            word = (
                f" For the word, give word:{text}."
                if "word" in kinds and len(_as_word(corpus, "", text))
                else ""
            )
            raise InputError(f"Several {kind}s are named {text!r}. Give the id: {choices}.{word}")
        if len(rows):
            plain = (kind, way) in exact or (picked and kind == "word")
            notes = (
                []
                if plain
                else [f"{text!r} is taken as the {kind} {_described(corpus, kind, rows[0])}."]
            )
            return Found(kind, int(rows[0]), notes)
    raise UnknownIdError(
        f"This atlas has no {' or '.join(kinds)} {text!r}.{_hint(corpus, text, kinds)}"
    )


def _hint(corpus: Corpus, text: str, kinds: tuple[str, ...]) -> str:
    """Near names of regions, or else of places and words."""
    regions = corpus.regions["id"].tolist() if "region" in kinds else []
    names = corpus.regions["name"].tolist() if "region" in kinds else []
    others = corpus.names("place")[corpus.public].tolist() if "place" in kinds else []
    others += corpus.names("word").tolist() if "word" in kinds and " " not in text else []
    parts = [part.strip() for name in names for part in regex.split("[-,/]", name)]
    example = f" Ids look like {(regions or others)[0]!r}." if regions or others else ""
    return did_you_mean(text, [*regions, *names, *parts]) or did_you_mean(text, others) or example


def _described(corpus: Corpus, kind: str, row: int) -> str:
    table = corpus.table(kind)
    if kind == "word":
        return repr(table["label"][row])
    id, name = table.iloc[row, 0], table["name"][row]
    return f"{id} ({name})" if name and not id.endswith(name) else id


def _by_id(corpus: Corpus, kind: str, text: str) -> np.ndarray:
    rows = np.flatnonzero(corpus.table(kind)[_ID[kind]].array == text)
    return rows[corpus.public[rows]] if kind == "place" else rows


def _by_value(corpus: Corpus, kind: str, text: str) -> np.ndarray:
    rows = region_rows(corpus.regions, [text])
    return rows[rows >= 0]


def _by_name(corpus: Corpus, kind: str, text: str) -> np.ndarray:
    return np.flatnonzero((corpus.table(kind)["name"].str.lower() == text.lower()) & bool(text))


def _as_word(corpus: Corpus, kind: str, text: str) -> np.ndarray:
    return np.flatnonzero(corpus.words["word"].isin([fold(text), text.lower()]))[:1]


def _spaced(text: str) -> str:
    return (
        " "
        + " ".join(map(fold, regex.findall(r"[\p{L}\p{M}\p{N}']+", text.replace("’", "'"))))
        + " "
    )


def _holding(regions: pd.DataFrame, part: str) -> np.ndarray:
    """The regions whose name, or else id, holds the part. One that it spells whole is alone."""
    names = [
        _spaced(name or value)
        for name, value in zip(regions["name"].tolist(), bare_values(regions), strict=True)
    ]
    whole = [row for row, name in enumerate(names) if name == part]
    return np.array(
        (whole or [row for row, name in enumerate(names) if part in name]) if part.strip() else [],
        int,
    )


def _by_words(corpus: Corpus, kind: str, text: str) -> np.ndarray:
    return _holding(corpus.regions, _spaced(text))


def _by_letters(corpus: Corpus, kind: str, text: str) -> np.ndarray:
    part = _spaced(text).strip()
    enough = (len(part) >= 4 or is_unspaced(part)) and not any(map(str.isdigit, part))
    return _holding(corpus.regions, part if enough else "")


_EXACT = {"region": (_by_id, _by_value, _by_name), "place": (_by_id,), "word": ()}
_LOOSE = (("region", _by_words), ("word", _as_word), ("place", _by_name), ("region", _by_letters))


def in_layer(regions: pd.DataFrame, layer: str | None) -> np.ndarray:
    """Which regions are in the layer; all, if it is None."""
    if layer is None:
        return np.ones(len(regions), bool)
    chosen = (regions["layer"] == layer).to_numpy(copy=True)
    if not chosen.any():
        layers = regions["layer"].unique().tolist()
        raise UnknownIdError(
            f"This atlas has no layer {layer!r}.{did_you_mean(layer, layers)} "
            f"It has {', '.join(layers)}."
        )
    return chosen
