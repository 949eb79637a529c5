"""The ways in which a column may spell regions: by id, by name, or as in ``28079 Madrid``."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from placelore.atlas.corpus import ids
from placelore.errors import InputError
from placelore.inputs.parsing import census
from placelore.inputs.parsing.cells import as_text

SMALL_NUMBER = r"(?:[1-9]\d{0,3}|0)"  # From 0 to 9999, without leading zeros.
AREA_WORD = (
    r"district|ward|tract|zone|region|neighbou?rhood|(?:stadt)?bezirk|stadtteil|quartier"
    r"|arrondissement|barrio|bairro|distrito|zona|wijk|buurt"
)

# Each pattern takes from a cell the code that stands before or after a name.
_CODE_BESIDE_NAME = (r"^([^\s,:;]+)[\s,:;].*$", r"^.*[\s,:;(\[]([^\s,:;()\[\]]+)[)\]]?$")
# These take a code from "Ward 3", and from what guards its zeros in a spreadsheet: ="01" or '01.
_PLAINLY_A_CODE = (rf"(?i)^(?:{AREA_WORD}) ([0-9]+)$", r"""^(?:="|')([^"]+)"?$""")
# A name may have a code before it. After it may come a footnote, or a code, a province or a title,
# in brackets or behind a comma.
_ROUND_A_NAME = r"^\S*\d\S*[\s:.-]+|\s*[(\[][^(\[]*[)\]]$|[¹²³⁰-⁹]+$| \d[)/]$|, [^,]*$"


class Spellings:
    """Reads whole columns as the regions of an atlas. One reading holds for all of a column."""

    def __init__(self, regions: pd.DataFrame) -> None:
        regions = regions.reset_index(drop=True)
        bare = ids.bare_values(regions)
        self._ids = pd.Index(pd.concat([regions["id"], census.plain_codes(bare)]).unique())
        # An id such as Alder is a name too, where the region has no other.
        wordy = bare.where(~bare.str.contains(r"\d"), "")
        names = _folded(regions["name"].where(regions["name"] != "", wordy))
        self._names = regions[["id", "layer"]].assign(name=names)[names != ""]

    def are_ids(self, cells: pd.Series) -> np.ndarray:
        """Which cells are a region's id, in any layer."""
        return self._ids.get_indexer(census.plain_codes(cells)) >= 0

    def known(self, cells: pd.Series) -> np.ndarray:
        """Which cells spell a region in any way."""
        return self.are_ids(self.as_ids(cells))

    def as_ids(self, cells: pd.Series, label: str | None = None) -> pd.Series:
        """The cells, with ids in place of those that spell a region otherwise.

        With the ``label`` of their file, a name that several regions have is an error.
        """
        best = cells
        most = self.are_ids(cells).sum()
        if most == len(cells) or not cells.str.contains(r"[^\d\s.,%+-]").any():
            return cells
        for pattern in (*_CODE_BESIDE_NAME, *_PLAINLY_A_CODE):
            codes = cells.str.replace(pattern, r"\1", regex=True)
            fitting = codes[self.are_ids(codes)]
            # The 3 of "Type 3" or "3 rooms" may be any number.
            is_sure = pattern in _PLAINLY_A_CODE or not fitting.str.fullmatch(SMALL_NUMBER).all()
            if len(fitting) > most and is_sure:
                best = codes
                most = len(fitting)

        names = _folded(cells)
        is_name = names.isin(self._names["name"])
        shorter = _folded(cells.str.replace(_ROUND_A_NAME, "", regex=True))
        # Beside "Alder", the row "Alder, North" is of some other place.
        names = names.where(is_name | shorter.isin(names[is_name]), shorter)
        if names.isin(self._names["name"]).sum() <= most:
            return best
        return names.map(self._id_by_name(names, label)).fillna(cells).astype(cells.dtype)

    def _id_by_name(self, names: pd.Series, label: str | None) -> pd.Series:
        """A name that two layers have is read in the one that has more of the column's names."""
        named = self._names[self._names["name"].isin(names)]
        fit = named.groupby("layer")["name"].transform("nunique")
        named = named[fit == fit.groupby(named["name"]).transform("max")]
        shared = named[named["name"].duplicated(keep=False)].sort_values("name", kind="stable")
        if label is not None and len(shared):
            first, second = shared["id"][:2]
            raise InputError(
                f"{label} gives regions by name, but {first} and {second} are both called "
                f"{shared['name'].iloc[0]!r}. Give their ids instead."
            )
        return named.drop_duplicates("name").set_index("name")["id"]


def _folded(names: pd.Series) -> pd.Series:
    """Names without their case, accents and punctuation."""
    text = pc.utf8_normalize(pa.array(names.to_numpy(object), pa.large_string()), "NFKD")
    text = pc.replace_substring_regex(pc.utf8_lower(text), r"[\x{300}-\x{36f}]", "")
    text = pc.replace_substring_regex(text, r"[^\pL\pN\pM]+", " ")
    return as_text(text).str.replace("ß", "ss").str.strip().set_axis(names.index)
