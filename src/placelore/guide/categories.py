"""Categories of places: reading them from text, finding them by name, and knowing a private home."""

import re

import numpy as np
import pandas as pd

from placelore.guide.ragged import Rows

# Whole category names, as Foursquare, Gowalla, OpenStreetMap and Overture spell them. "Home Depot", "Funeral Home" and
# "Opera House" are not homes, so a name must be nothing but these words.
_HOME = re.compile(
    r"(building )?((my|our|own|private|family|friends?|friend s|parents|parent s|detached|semidetached|terraced) )*"
    r"(homes?|houses?|residences?|residential( building)?|apartments?( buildings?| complex)?|condos?|condominiums?"
    r"|flats?|dwellings?|detached|townhouses?|bungalows?|duplex|housing development|apartment or condo)"
    r"( (private|apartment|condo|home|house))*"
)
_PATH = re.compile(r"\s*(?:>|=|::?)\s*")


def fold(name: str) -> str:
    """A category's name without its case, punctuation or spacing."""
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def is_home(name: str) -> bool:
    """Whether a category, or the last step of a path such as "Community > Home (private)", is somebody's home."""
    return bool(_HOME.fullmatch(fold(_PATH.split(name)[-1])))


def matching(wanted: str, names: list[str]) -> list[int]:
    """The categories of this name; failing that, those that hold it as whole words, as "Wine Bar" holds "wine"."""
    words = fold(wanted)
    if not words:
        return [code for code, name in enumerate(names) if name == wanted]
    folded = list(enumerate(map(fold, names)))
    exact = [code for code, name in folded if name == words]
    return exact or [code for code, name in folded if f" {words} " in f" {name} "]


def category_parts(texts: pd.Series) -> dict[str, np.ndarray | pd.DataFrame]:
    """The table of categories, and each place's rows of it, from texts such as "Bar|Jazz Club"."""
    single = texts.reset_index(drop=True).str.split("|").explode().astype("str").str.strip()
    single = single[single.notna() & (single != "")]
    codes, names = pd.factorize(single, sort=True)
    width = max(len(names), 1)
    pairs = np.unique(single.index.to_numpy(np.int64) * width + codes)
    rows = Rows.of(pairs // width, pairs % width, len(texts))
    return {"categories": pd.DataFrame({"category": pd.Series(names, dtype="str")}), **rows.parts("place_categories")}
