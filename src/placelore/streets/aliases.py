"""The other names of streets and landmarks: official, alternative, and in other languages.

A table of aliases has the columns ``kind, name, alias``. The ``kind`` is that of a label, or
``LINE`` for a street or a river.
"""

import numpy as np
import pandas as pd
import shapely

from placelore.inputs.formats.osm_elements import Tags
from placelore.inputs.publishers import osm_tags
from placelore.text import TEXT, is_among

MAX_ALIASES = 50_000
LINE = "line"

# Each of OpenStreetMap's keys for a name may end in a language, as in name:sv or alt_name:zh-Hans.
_LANGUAGE = r":[a-z]{2,3}(?:[-_]\w+)*"
_VARIANT = "(?:alt|official|short|int|nat|reg|loc|old)_name"
_KEYS = f"name{_LANGUAGE}|{_VARIANT}(?:{_LANGUAGE})?"
_SEPARATOR = ";"  # Between the names of one tag, and between those of one object.


def tagged(tags: Tags, is_named: np.ndarray) -> pd.Series:
    """Return the other names of each element as one text. Only one that ``is_named`` has any."""
    set_of_row, sets = tags.take(is_named).distinct(_KEYS)
    texts = np.array([_SEPARATOR.join(_names_in(each)) for each in sets], object)
    aliases = np.full(len(tags), "", object)
    aliases[is_named] = texts[set_of_row]
    return pd.Series(aliases, dtype=TEXT)


def _names_in(tags: dict[str, str]) -> list[str]:
    names = (osm_tags.public(name) for value in tags.values() for name in value.split(_SEPARATOR))
    return sorted(set(names))


def listed(objects: pd.DataFrame) -> pd.DataFrame:
    """Make a table of aliases from ``kind, name, aliases``, with the last as ``tagged`` gave it."""
    table = objects.loc[objects["aliases"] != "", ["kind", "name", "aliases"]].drop_duplicates()
    table = table.assign(alias=[text.split(_SEPARATOR) for text in table["aliases"]])
    table = table[["kind", "name", "alias"]].explode("alias").astype(TEXT)
    return table[(table["alias"] != "") & (table["alias"] != table["name"])]


def kept(aliases: pd.DataFrame, labels: pd.DataFrame, shapes: pd.DataFrame) -> pd.DataFrame:
    """Return the aliases of what a street map holds. Past the budget, the least known lose theirs.

    Args:
        aliases: A table of aliases, which may have repeats.
        labels: The map's labels, the best known first.
        shapes: Its lines and areas.
    """
    named = shapes[is_among(shapes["name"], aliases["name"])]
    is_line = shapely.get_dimensions(shapely.from_wkb(named["wkb"].to_numpy(object))) == 1
    lines = named[is_line].sort_values("resolution", ascending=False, kind="stable")
    owners = pd.concat([labels, lines.assign(kind=LINE)])[["kind", "name"]].astype(TEXT)
    table = owners.drop_duplicates().merge(aliases.drop_duplicates(), on=["kind", "name"])
    return table.head(MAX_ALIASES)
