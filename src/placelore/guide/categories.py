"""Categories of places, read from text."""

import numpy as np
import pandas as pd

from placelore.guide.ragged import Rows


def category_parts(texts: pd.Series) -> dict[str, np.ndarray | pd.DataFrame]:
    """The table of categories, and each place's rows of it, from texts such as "Bar|Jazz Club"."""
    single = texts.reset_index(drop=True).str.split("|").explode().astype("str").str.strip()
    single = single[single.notna() & (single != "")]
    codes, names = pd.factorize(single, sort=True)
    width = max(len(names), 1)
    pairs = np.unique(single.index.to_numpy(np.int64) * width + codes)
    rows = Rows.of(pairs // width, pairs % width, len(texts))
    return {"categories": pd.DataFrame({"category": pd.Series(names, dtype="str")}), **rows.parts("place_categories")}
