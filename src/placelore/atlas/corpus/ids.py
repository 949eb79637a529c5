"""Finding regions, places and words by what the user calls them.

A region's id is ``layer/value``. A *bare* id is the value without its layer.
"""

from collections.abc import Callable, Iterable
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

_CHOICES = 12  # An error lists at most this many.
_CLEAR_LEAD = 0.8  # Ids are of one layer if no other has this share of as many.
_FEWEST_LETTERS = 4  # A shorter piece of a word would be in many names by chance.


def check_kind(kind: str) -> str:
    """Return the kind, if it is one of ``KINDS``."""
    if kind not in KINDS:
        raise InputError(f"The kind is {', '.join(KINDS)}; not {kind!r}.")
    return kind


def in_layer(regions: pd.DataFrame, layer: str | None) -> np.ndarray:
    """Return which regions are in the layer. All are, if it is None."""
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


def bare_values(regions: pd.DataFrame) -> pd.Series:
    """Return each region's id without its layer."""
    pairs = zip(regions["id"].tolist(), regions["layer"].tolist(), strict=True)
    return pd.Series([name[len(layer) + 1 :] for name, layer in pairs], dtype=TEXT)


def region_rows(regions: pd.DataFrame, ids: Iterable[str]) -> np.ndarray:
    """Return the row of each id, or −1. An id may lack its layer, and a number its leading zeros.

    Bare ids that several layers have are read in the one layer that they plainly belong to.
    """
    wanted = pd.Index(ids, dtype=TEXT)
    rows = pd.Index(regions["id"]).get_indexer(wanted)
    missing = rows < 0
    if not missing.any():
        return rows
    codes, distinct = pd.factorize(wanted[missing], use_na_sentinel=False)
    bare = pd.Series(distinct, dtype=TEXT).fillna("")
    values = bare_values(regions)
    layers = values.groupby(regions["layer"].to_numpy(), sort=False)
    matches = np.array([_rows_in_layer(layer, bare) for _, layer in layers], np.int64)
    matches = matches.reshape(layers.ngroups, len(bare))
    if _in_several_layers(matches).any():
        matches = matches[[_plain_layer(regions, values, bare, matches)]]
    rows[missing] = matches.max(axis=0, initial=-1)[codes]
    return rows


def _rows_in_layer(values: pd.Series, bare: pd.Series) -> np.ndarray:
    """For each bare id, the row of the value that it spells, exactly or else loosely; or −1."""
    exact = pd.Index(values).get_indexer(bare)
    rows = np.append(values.index, -1)[exact]
    if (exact >= 0).all():
        return rows
    codes = census.plain_codes(values).drop_duplicates(keep=False)
    loose = pd.Index(codes).get_indexer(census.plain_codes(bare))
    loose_rows = np.append(codes.index, -1)[loose]
    return np.where(exact >= 0, rows, loose_rows)


def _in_several_layers(matches: np.ndarray) -> np.ndarray:
    return (matches >= 0).sum(axis=0) > 1


def _plain_layer(
    regions: pd.DataFrame, values: pd.Series, bare: pd.Series, matches: np.ndarray
) -> int:
    """The one layer that bare ids are of. ``matches`` is layers × ids: the row there, or −1."""
    is_match = matches >= 0
    is_exact = is_match & (values.to_numpy()[matches] == bare.to_numpy())
    matched = is_match.sum(axis=1)
    exact = is_exact.sum(axis=1)
    second, best = np.lexsort((exact, matched))[-2:]

    if matched[best] == matched[second]:
        is_plain = exact[best] > exact[second]
    else:
        # Twelve districts and one stray row also fit the first thirteen of many blocks.
        layers = regions["layer"]
        is_complete = matched[best] == (layers == layers.unique()[best]).sum()
        is_ahead = matched[second] < _CLEAR_LEAD * matched[best]
        is_plain = is_complete or is_ahead
    has_all = matched[best] == is_match.any(axis=0).sum()
    if is_plain and has_all:
        return int(best)

    shared = np.flatnonzero(_in_several_layers(matches))[0]
    rows = matches[is_match[:, shared], shared]
    choices = regions["id"].iloc[rows[:_CHOICES]]
    raise InputError(
        f"{bare[shared]!r} is in several layers. Give the whole id: {', '.join(choices)}."
    )


class Found(NamedTuple):
    """What a name was taken to mean."""

    kind: str
    row: int
    notes: list[str]  # What was taken, where that is not plain.


class _Lookup(NamedTuple):
    """One way to read a name."""

    kind: str
    # From the corpus, the kind, the name, and ``of_cells``.
    rows: Callable[[Corpus, str, str, bool], np.ndarray]
    is_exact: bool = False
    of_cells: bool = False  # Whether it reads the names of the grid's cells, or of the others.


def find(
    corpus: Corpus, name: object, kinds: Iterable[str] = ("region",), layer: str | None = None
) -> Found:
    """Find what the user means by an id or a name. A prefix, as in ``place:ID``, picks a kind.

    A whole id or name comes before some words of a region's name, and those come before a word of
    the atlas, unless ``kinds`` starts with words. Of equals, the earlier kind is taken. A named
    region comes before any cell of the grid, and one in ``layer`` before its namesakes.
    """
    text = str(name)
    kinds = tuple(kinds)
    prefix, _, rest = text.partition(":")
    has_prefix = prefix in kinds and not any(
        len(_by_id(corpus, kind, text, False)) for kind in kinds
    )
    if has_prefix:
        text = rest
        kinds = (prefix,)

    among_cells = None
    for kind, search, is_exact, of_cells in _lookups(kinds):
        rows = search(corpus, kind, text, of_cells)
        if kind == "region":
            rows = _likeliest(corpus, rows, layer)
        if len(rows) > 1:
            several = _several(corpus, text, kind, rows, "word" in kinds)
            if not of_cells:
                raise among_cells or several
            # Many cells are named after one landmark, which may itself be meant.
            among_cells = among_cells or several
        if len(rows) != 1:
            continue
        row = int(rows[0])
        if is_exact or (has_prefix and kind == "word"):
            return Found(kind, row, [])
        note = f"{text!r} is taken as the {kind} {_described(corpus, kind, row)}."
        return Found(kind, row, [note])
    if among_cells:
        raise among_cells
    hint = _hint(corpus, text, kinds)
    raise UnknownIdError(f"This atlas has no {' or '.join(kinds)} {text!r}.{hint}")


def _lookups(kinds: tuple[str, ...]) -> list[_Lookup]:
    """The ways to read a name, in the order in which they are tried."""
    exact = [_Lookup(kind, search, True) for kind in kinds for search in _EXACT[kind]]
    loose = [lookup for lookup in _LOOSE if lookup.kind in kinds]
    if kinds[:1] == ("word",):
        loose.sort(key=lambda lookup: lookup.kind != "word")
    return exact + loose


def _likeliest(corpus: Corpus, rows: np.ndarray, layer: str | None) -> np.ndarray:
    """Of several regions, keep those in the layer that is asked for, and then the user's own."""
    if len(rows) <= 1:
        return rows
    for is_likely in (corpus.regions["layer"].to_numpy() == layer, ~corpus.is_drawn):
        if is_likely[rows].any():
            rows = rows[is_likely[rows]]
    return rows


def _several(corpus: Corpus, text: str, kind: str, rows: np.ndarray, words: bool) -> InputError:
    """The error for a name that fits several rows. ``words`` says if it could mean a word."""
    choices = ", ".join(_described(corpus, kind, row) for row in rows[:_CHOICES])
    if len(rows) > _CHOICES:
        choices += f", and {len(rows) - _CHOICES:,} more"
    message = f"Several {kind}s are named {text!r}. Give the id: {choices}."
    if words and len(_as_word(corpus, "word", text, False)):
        message += f" For the word, give word:{text}."
    return InputError(message)


def _hint(corpus: Corpus, text: str, kinds: tuple[str, ...]) -> str:
    """Near names of regions, or else of places and words, or else an example of an id."""
    region_ids: list[str] = []
    names: list[str] = []
    others: list[str] = []
    if "region" in kinds:
        regions = corpus.regions if corpus.on_grid.all() else corpus.regions[~corpus.on_grid]
        region_ids = regions["id"].tolist()
        names = regions["name"].tolist()
    if "place" in kinds:
        others += corpus.names("place")[corpus.public].tolist()
    if "word" in kinds and " " not in text:
        others += corpus.names("word").tolist()

    parts = [part.strip() for name in names for part in regex.split("[-,/]", name)]
    near = did_you_mean(text, [*region_ids, *names, *parts]) or did_you_mean(text, others)
    examples = region_ids or others
    if near or not examples:
        return near
    return f" Ids look like {examples[0]!r}."


def _described(corpus: Corpus, kind: str, row: int) -> str:
    """A word as it is spelt, or an id with its name where that says more."""
    if kind == "word":
        return repr(corpus.words["label"][row])
    identifier = corpus.names(kind).iloc[row]
    name = corpus.table(kind)["name"][row]
    if not name or identifier.endswith(name):
        return identifier
    return f"{identifier} ({name})"


def _by_id(corpus: Corpus, kind: str, text: str, of_cells: bool) -> np.ndarray:
    rows = np.flatnonzero(corpus.names(kind).array == text)
    return rows[corpus.public[rows]] if kind == "place" else rows


def _by_bare_id(corpus: Corpus, kind: str, text: str, of_cells: bool) -> np.ndarray:
    rows = region_rows(corpus.regions, [text])
    return rows[rows >= 0]


def _by_name(corpus: Corpus, kind: str, text: str, of_cells: bool) -> np.ndarray:
    if not text:
        return np.zeros(0, int)
    names = corpus.table(kind)["name"].str.lower()
    rows = np.flatnonzero(names == text.lower())
    return rows[corpus.on_grid[rows] == of_cells] if kind == "region" else rows


def _as_word(corpus: Corpus, kind: str, text: str, of_cells: bool) -> np.ndarray:
    spellings = [fold(text), text.lower()]
    return np.flatnonzero(corpus.words["word"].isin(spellings))[:1]


def _by_words(corpus: Corpus, kind: str, text: str, of_cells: bool) -> np.ndarray:
    return _holding(corpus.regions[corpus.on_grid == of_cells], _spaced(text))


def _by_letters(corpus: Corpus, kind: str, text: str, of_cells: bool) -> np.ndarray:
    part = _spaced(text).strip()
    is_long_enough = len(part) >= _FEWEST_LETTERS or is_unspaced(part)
    if not is_long_enough or any(map(str.isdigit, part)):
        return np.zeros(0, int)
    return _holding(corpus.regions[corpus.on_grid == of_cells], part)


def _spaced(text: str) -> str:
    """The text's words, folded, with a space on both sides of each."""
    words = regex.findall(r"[\p{L}\p{M}\p{N}']+", text.replace("’", "'"))
    return f" {' '.join(map(fold, words))} "


def _holding(regions: pd.DataFrame, part: str) -> np.ndarray:
    """The regions whose name, or else id, holds the part. Any that it spells whole go before."""
    if not part.strip():
        return np.zeros(0, int)
    pairs = zip(regions["name"].tolist(), bare_values(regions), strict=True)
    names = [_spaced(name or value) for name, value in pairs]
    rows = [row for row, name in enumerate(names) if name == part]
    if not rows:
        rows = [row for row, name in enumerate(names) if part in name]
    return regions.index.to_numpy()[rows]


def _by_quarter(corpus: Corpus, kind: str, text: str, of_cells: bool) -> np.ndarray:
    """The smallest region that holds a district of the street map, which has none of its own."""
    if corpus.streets is None:
        return np.zeros(0, int)
    import shapely

    labels = corpus.streets.labels
    labels = labels[labels["kind"] == "district"]
    wanted = _spaced(text)
    is_meant = (labels["name"].map(_spaced) == wanted) | (labels["english"].map(_spaced) == wanted)
    if not wanted.strip() or not is_meant.any():
        return np.zeros(0, int)
    regions = corpus.regions[~corpus.on_grid].sort_values("area_km2", kind="stable")
    points = shapely.points(labels.loc[is_meant, ["lon", "lat"]].to_numpy())
    held, holders = shapely.STRtree(corpus.geometries[regions.index]).query(points, "intersects")
    smallest = pd.Series(holders).groupby(held).min()
    return np.unique(regions.index[smallest])


_EXACT = {"region": (_by_id, _by_bare_id, _by_name), "place": (_by_id,), "word": ()}
_LOOSE = (
    _Lookup("region", _by_words),
    _Lookup("region", _by_quarter),
    _Lookup("region", _by_name, is_exact=True, of_cells=True),
    _Lookup("region", _by_words, of_cells=True),
    _Lookup("word", _as_word),
    _Lookup("place", _by_name),
    _Lookup("region", _by_letters),
    _Lookup("region", _by_letters, of_cells=True),
)
