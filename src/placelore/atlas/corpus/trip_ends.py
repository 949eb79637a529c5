"""The regions in which trips start and end.

An id may be a region's, in any layer, or a place's. Which it is, is decided once for the whole
table, and never by a vote: small numbers fit several readings by chance.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.ids import bare_values, region_rows
from placelore.atlas.corpus.merge import remove_regions
from placelore.atlas.corpus.spellings import Spellings
from placelore.atlas.corpus.zones import finest_first
from placelore.errors import InputError
from placelore.inputs.parsing import census
from placelore.inputs.tables.trip_checks import ENDS, TOTAL
from placelore.inputs.tables.trips import IdColumn, IdKind, TripTable
from placelore.spatial.join import points_in
from placelore.text import TEXT

UNKNOWN = -1
_SMALL_NUMBER = r"\d{1,4}"
_ROUNDING = 0.002  # A published total may differ from the sum of its rows by this share.
_FEWEST_TOTALS = 3  # With fewer rows or ids, one id may have half of the trips by chance.
# With this many unknown numbers, the ids are from another list, and not a few codes for "unknown".
_FEWEST_STRAYS = 10
_NEARLY_ALL = 0.9
_CHANCE_FIT = 0.4  # If no more than this share of small numbers are regions', it may be chance.


class Claim(NamedTuple):
    """What is said of a column of ids."""

    kind: IdKind | None  # Whose ids it holds.
    by_user: bool  # Whether --map says so, and not only its header.


@dataclass(frozen=True)
class Survey:
    """The ids of a whole table.

    Attributes:
        ids: The distinct ids, apart by what is said of their columns.
        columns: Those columns.
        sums: The ids that have as many trips as all the other rows together, as a total would.
    """

    ids: dict[Claim, pd.Index]
    columns: dict[Claim, list[IdColumn]]
    sums: set[str]

    @classmethod
    def of(cls, tables: Iterable[TripTable]) -> "Survey":
        ids: dict[Claim, pd.Index] = {}
        columns: dict[Claim, list[IdColumn]] = {}
        sums: set[str] = set()
        for table in tables:
            margins = _margins(table)
            for end, column in table.id_columns.items():
                claim = Claim(column.kind, column.mapped)
                found = pd.Index(margins[end].index, dtype=TEXT)
                ids[claim] = found.union(ids.get(claim, found))
                columns.setdefault(claim, []).append(column)
            if "count" in table.table.columns:
                sums |= _sums(margins)
        return cls(ids, columns, sums)


def _margins(table: TripTable) -> dict[str, pd.DataFrame]:
    """For each end that has ids: each id's trips, its rows, and its rows to itself."""
    margins = {end: pd.DataFrame(columns=["trips", "rows", "loops"]) for end in table.id_columns}
    if not margins:
        return margins
    for batch in table.ids():
        loops = batch["origin"] == batch["destination"]
        amounts = pd.DataFrame({"trips": batch["count"], "rows": 1, "loops": loops})
        for end, earlier in margins.items():
            more = amounts.groupby(batch[end]).sum().drop("", errors="ignore")
            margins[end] = earlier.add(more, fill_value=0) if len(earlier) else more
    return margins


def _sums(margins: dict[str, pd.DataFrame]) -> set[str]:
    """The ids that have half of a table's trips at one end."""
    found: set[str] = set()
    for margin in margins.values():
        half = margin["trips"].sum() / 2
        is_half = (margin["trips"] - half).abs() <= _ROUNDING * half
        for name, row in margin[is_half].iterrows():
            # A hub that every trip leaves or enters has half of them too. But it has no row to
            # itself, whereas totals at both ends have one, which is the grand total.
            both_ends = sum(name in other.index for other in margins.values()) == len(ENDS)
            hub = both_ends and not row["loops"]
            if not hub and min(row["rows"], len(margin)) >= _FEWEST_TOTALS:
                found.add(str(name))
    return found


class Locator:
    """Finds the row of the region at each end of the trips of one surveyed table."""

    def __init__(self, corpus: Corpus, survey: Survey) -> None:
        self.corpus = corpus
        self.survey = survey
        self.meanings = {
            claim: _meanings(corpus, ids, survey.columns[claim])
            for claim, ids in survey.ids.items()
        }
        self.totals: set[str] = set()
        for meaning in self.meanings.values():
            strays = meaning.index[(meaning == UNKNOWN).all(axis="columns")]
            self.totals.update(strays[strays.str.fullmatch(TOTAL) | strays.isin(survey.sums)])

    def as_it_was(self, known: pd.Index) -> "Locator":
        """A locator for the atlas when it had only the regions and places of these ids."""
        earlier = remove_regions(self.corpus, ~self.corpus.regions["id"].isin(known).to_numpy())
        places = np.flatnonzero(earlier.places["place_id"].isin(known))
        earlier = earlier.changed(
            places=earlier.places.iloc[places], region_places=earlier.region_places[:, places]
        )
        return Locator(earlier, self.survey)

    def locate(self, batch: pd.DataFrame, end: str, column: IdColumn | None) -> pd.DataFrame:
        """``region, place``: the rows of each trip's end, or ``UNKNOWN``."""
        corpus = self.corpus
        region = np.full(len(batch), UNKNOWN)
        place = np.full(len(batch), UNKNOWN)
        if column is not None:
            meaning = self.meanings[Claim(column.kind, column.mapped)]
            codes, ids = batch[end].factorize()
            named = meaning.reindex(ids, fill_value=UNKNOWN)
            region = named["region"].to_numpy()[codes]
            place = named["place"].to_numpy()[codes]

        lat = batch[f"{end}_lat"].to_numpy()
        lon = batch[f"{end}_lon"].to_numpy()
        for members in _layers(corpus):
            waiting = np.flatnonzero((region == UNKNOWN) & np.isfinite(lat))
            if len(waiting):
                shapes = corpus.geometries[members]
                holds = points_in(lat[waiting], lon[waiting], shapes, np.zeros(len(members)))
                region[waiting] = _first(holds, members)
        return pd.DataFrame({"region": region, "place": place})


def _layers(corpus: Corpus) -> list[np.ndarray]:
    """The rows of the regions of each layer, finest first."""
    regions = corpus.regions
    return [np.flatnonzero(regions["layer"] == layer) for layer in finest_first(regions)]


def _first(holds: sparse.csr_array | sparse.csr_matrix, members: np.ndarray) -> np.ndarray:
    """For each row of points × members: the first member that holds it."""
    found = np.full(holds.shape[0], UNKNOWN)
    inside = np.diff(holds.indptr) > 0
    # In a CSR matrix, ``indptr`` has where each row's entries start, and ``indices`` their columns.
    first_entries = holds.indptr[:-1][inside]
    found[inside] = members[holds.indices[first_entries]]
    return found


def _holders(corpus: Corpus, places: np.ndarray) -> np.ndarray:
    """The region of each place, in the finest layer that holds it."""
    layers = _layers(corpus)
    if not layers or not len(places):
        return np.full(len(places), UNKNOWN)
    ordered = np.concatenate(layers)
    holds = sparse.csr_array(corpus.region_places[ordered].T)
    holds.sort_indices()
    return _first(holds, ordered)[places]


def _meanings(corpus: Corpus, ids: pd.Index, columns: list[IdColumn]) -> pd.DataFrame:
    """By id: ``region``, the row of the region that it names or lies in, and ``place``."""
    said = columns[0]
    small = _are_small(ids)
    # An id has three readings, each a row or UNKNOWN: a region's whole id (LAYER/VALUE), a place's
    # id, and a region's id without its layer. The first goes before the others.
    whole = pd.Index(corpus.regions["id"]).get_indexer(ids)
    stored = corpus.stored_ids(pd.Series(ids))
    place = pd.Index(corpus.places["place_id"]).get_indexer(stored)
    place[whole != UNKNOWN] = UNKNOWN

    region = _as_regions(corpus.regions, ids, said, whole, place)
    if said.kind == "region":
        place[(region != UNKNOWN) | small | said.mapped] = UNKNOWN

    at_place = place != UNKNOWN
    holder = np.full(len(ids), UNKNOWN)
    holder[at_place] = _holders(corpus, place[at_place])
    named = region != UNKNOWN
    if said.kind == "place" and not (at_place | named | (whole != UNKNOWN)).any() and len(ids):
        raise InputError(
            f"The trips' column {said.header!r} names places, such as {ids[0]!r}, and none of "
            "them is known. Give them, with their positions, as --places. If the ids are those "
            f"of regions, say so: {_flags(columns, 'region')}"
        )

    # With nothing said, some ids may fit both readings, or small numbers some the one and some
    # the other.
    conflicts = (named & at_place & (region != holder)).any()
    only_region = named & ~at_place
    only_place = at_place & ~named
    mixed = (only_region & small).any() and (only_place & small).any()
    if said.kind is None and (conflicts or mixed):
        # The numbers of a long list of places fit anything, so most of its places must be in use.
        if _outweighs(named, at_place):
            place[:] = UNKNOWN
        elif _outweighs(at_place, named) and 2 * at_place.sum() > len(corpus.places):
            region[:] = UNKNOWN
        else:
            raise InputError(
                f"The trips' ends could be regions or places: of their {len(ids):,} ids, "
                f"{named.sum():,} are regions' and {at_place.sum():,} are places'. For regions, "
                f"give {_flags(columns, 'region')}. For places, give {_flags(columns, 'place')}"
            )
    if said.kind is None and not at_place.any():
        _refuse_chance_fit(named[small], columns)
    region = np.where(region == UNKNOWN, whole, region)
    place[region != UNKNOWN] = UNKNOWN
    region = np.where(place == UNKNOWN, region, holder)
    return pd.DataFrame({"region": region, "place": place}, index=ids)


def _as_regions(
    regions: pd.DataFrame, ids: pd.Index, said: IdColumn, whole: np.ndarray, place: np.ndarray
) -> np.ndarray:
    """The row of the region that each id names without its layer, or ``UNKNOWN``.

    ``whole`` and ``place`` have the rows that the ids name as whole ids of regions, and as places.
    If the user says that the ids are places', none is read as a region's. If only the header says
    so, an id that is no known place's may be, unless it is a small number, which could fit by
    chance. Even that is believed in a layer of stations.
    """
    wanted = whole == UNKNOWN
    if said.kind != "place":
        spelt = ids if (place != UNKNOWN).any() and said.kind is None else _by_name(regions, ids)
        return _one_layer(regions, ids, _by_layer(regions, spelt, wanted))
    wanted &= (place == UNKNOWN) & (not said.mapped)
    layers = _by_layer(regions, ids, wanted)
    small = _are_small(ids)
    for layer, rows in layers.items():
        is_of_stations = any(word in layer.lower() for word in ("station", "dock"))
        if not is_of_stations:
            rows[small] = UNKNOWN
    return _one_layer(regions, ids, layers)


def _by_name(regions: pd.DataFrame, ids: pd.Index) -> pd.Index:
    """Ids in place of ends that are regions' names.

    A few stations are called after their districts, so most of the ends must fit, or of a layer.
    """
    if not len(regions):
        return ids
    spellings = Spellings(regions)
    ends = pd.Series(ids, dtype=TEXT)
    fitting = spellings.known(ends).sum()
    smallest_layer = max(regions["layer"].value_counts().min(), _FEWEST_STRAYS)
    if 2 * fitting <= len(ids) and fitting < _NEARLY_ALL * smallest_layer:
        return ids
    return pd.Index(spellings.as_ids(ends, "The table of trips"))


def _are_small(ids: pd.Index) -> np.ndarray:
    """Which ids are numbers so small that they may be those of anything."""
    return np.asarray(ids.str.fullmatch(_SMALL_NUMBER), bool)


def _refuse_chance_fit(named: np.ndarray, columns: list[IdColumn]) -> None:
    """Stop where few of the ends' small numbers are regions' ids, as few of stations' would be."""
    if (~named).sum() >= _FEWEST_STRAYS and 0 < named.mean() <= _CHANCE_FIT:
        raise InputError(
            f"Of the {len(named):,} numbers that name the trips' ends, only {named.sum():,} are "
            "regions' ids. If they are stations or other places, give those, with their "
            "positions, as --places. If they are regions, of which the atlas has only some, say "
            f"so: {_flags(columns, 'region')}"
        )


def _flags(columns: list[IdColumn], kind: IdKind) -> str:
    """The --map flags that would say that these columns hold ids of this kind."""
    flags = {column.end: f"--map trips.{column.end}_{kind}={column.header}" for column in columns}
    return " ".join(flags.values())


def _outweighs(fits: np.ndarray, other: np.ndarray) -> bool:
    """Whether one reading fits all the ids that another does, and as many again."""
    return not (other & ~fits).any() and fits.sum() > 2 * other.sum()


def _by_layer(regions: pd.DataFrame, ids: pd.Index, wanted: np.ndarray) -> dict[str, np.ndarray]:
    """For each layer, the row of each wanted id in it. A census block counts for what holds it."""
    codes = census.enclosing(ids[wanted].to_series(), set(bare_values(regions)))
    found = {}
    for layer, members in regions.groupby("layer").indices.items():
        in_layer = region_rows(regions.iloc[members].reset_index(drop=True), codes)
        rows = np.full(len(ids), UNKNOWN)
        rows[wanted] = np.where(in_layer == UNKNOWN, UNKNOWN, members[in_layer])
        found[str(layer)] = rows
    return found


def _one_layer(regions: pd.DataFrame, ids: pd.Index, layers: dict[str, np.ndarray]) -> np.ndarray:
    """The row of each id. Where two layers have an id, one of them must outweigh the other."""
    region = np.full(len(ids), UNKNOWN)
    best_first = sorted(layers.values(), key=lambda rows: -np.count_nonzero(rows != UNKNOWN))
    for rows in best_first:
        fits = rows != UNKNOWN
        taken = region != UNKNOWN
        both = np.flatnonzero(fits & taken)
        if len(both) and not _outweighs(taken, fits):
            first = both[0]
            raise InputError(
                f"The trips' end {ids[first]!r} is in several layers: "
                f"{regions['id'][region[first]]} "
                f"and {regions['id'][rows[first]]}. Write the whole ids, or count the trips with "
                "their own layer alone, and add the others with `update`."
            )
        region = np.where(taken, region, rows)
    return region
