"""Any weighted edge table, such as trips between regions."""

import re

import pandas as pd

from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.cells import Rows
from placelore.inputs.parsing.numbers import BLANKS
from placelore.inputs.parsing.region_ids import flat_texts, is_code
from placelore.inputs.parsing.roles import Schema, key
from placelore.inputs.reader import Table, open_tables, title_of
from placelore.inputs.sources import Source

ENDS = ("source", "target")
NODE_KINDS = ("region", "place", "word", "user", "other")
SCHEMA = Schema(
    "edges",
    {
        "source": "source source_id from from_id origin origin_id src > user_id",
        "target": "target target_id to to_id destination destination_id dest dst"
        " > place_id friend_id",
        "weight": "weight > count trips flow",
        # Only --map gives these roles. Each names an end's column, and says what its ids are.
        **{f"{end}_{kind}": "" for end in ENDS for kind in NODE_KINDS},
    },
    "source target",
)
_KIND_OF_HEADER = {
    "regionid": "region",
    "placeid": "place",
    "word": "word",
    "userid": "user",
    "friendid": "user",
}
_WHEN_OR_WHERE = re.compile(
    r"(year|month|week|weekday|day|hour|date|time|timestamp|lat|latitude|lon|lng|longitude)$"
    r"|^[xy]$"
)


def read_edges(source: Source, options: ReadOptions) -> pd.DataFrame:
    """Read tables of edges.

    The result has ``source, target, weight, kind, source_kind, target_kind``. ``kind`` is the
    file's stem, or ``edges`` for a DataFrame. The last two are among ``NODE_KINDS`` where the user
    or the header says what the ids are, and otherwise empty.
    """
    columns, said = _named_ends(options)
    frames = []
    for table in open_tables(source, SCHEMA.with_columns(columns), options):
        rows = table.whole()
        _check_source(table)
        if not rows.has("weight") and "edges.weight" not in options.columns:
            _check_no_weight(rows)
        kinds = {
            f"{end}_kind": said.get(end) or _KIND_OF_HEADER.get(key(rows.header(end)), "")
            for end in ENDS
        }
        ends = {end: rows.required_ids(end) for end in ENDS}
        name = title_of(table.item) or "edges"
        frames.append(rows.frame(**ends, weight=rows.weights("weight"), kind=name, **kinds))
    return pd.concat(frames, ignore_index=True)


def _named_ends(options: ReadOptions) -> tuple[dict[str, str], dict[str, str]]:
    """The column and the kind of each end that ``--map edges.source_place=`` or the like gives."""
    columns = {}
    kinds = {}
    for end in ENDS:
        given = [kind for kind in NODE_KINDS if options.columns.get(f"edges.{end}_{kind}")]
        if len(given) > 1:
            raise InputError(f"Give --map edges.{end}_{given[0]} or {end}_{given[1]}, not both.")
        if given:
            kinds[end] = given[0]
            columns[end] = options.columns[f"edges.{end}_{given[0]}"]
    return columns, kinds


def _check_source(table: Table) -> None:
    """Beside ``user_id`` and ``place_id``, a ``source`` may just tell where a row came from."""
    header = table.sheet.header
    source = header[table.columns["source"]]
    target = header[table.columns["target"]]
    users = [name for name in header if key(name) == "userid" and name != source]
    chosen = table.schema.chosen(table.options.columns)
    if users and key(target) in ("placeid", "friendid") and "source" not in chosen:
        raise InputError(
            f"{table.label}: columns {source!r} and {users[0]!r} could each be source. "
            "Choose with --map edges.source=COLUMN."
        )


def _check_no_weight(rows: Rows) -> None:
    """Stop at a column of amounts that has no role, since it may be the weight."""
    for name, cells in flat_texts(rows, set(rows.table.columns.values())).items():
        if is_code(name) or _WHEN_OR_WHERE.search(key(name)):
            continue
        filled = cells[~cells.str.lower().isin(BLANKS)]
        amounts = filled.str.fullmatch(r"(?:[$€£]?\d[\d.,' ]*(?:[eE][+-]?\d+)?%?|\.\d+)")
        if amounts.all() and filled.nunique() > 1:
            raise InputError(
                f"{rows.table.label}: column {name!r} could be the edges' weight, or each row "
                f"could count once. Give --map edges.weight={name} or --map edges.weight="
            )
