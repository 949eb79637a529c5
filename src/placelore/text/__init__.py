"""Tokens, bags of words, and kinds of place."""

import numpy as np
import pandas as pd

# TEXT is the type of every column of text. It is what pandas 3 calls "str". On pandas 2 that name
# means another type, which turns a blank into "nan".
if pd.__version__.startswith("2.2"):
    TEXT = pd.StringDtype("pyarrow_numpy")
else:
    TEXT = pd.StringDtype("pyarrow", np.nan)


def is_among(texts: pd.Series, others: pd.Series) -> np.ndarray:
    """Say which texts are among some others. Unlike ``isin``, it is quick when those are many."""
    return pd.Index(others.unique()).get_indexer(texts) >= 0


def capitalised(text: str) -> str:
    """Start a text with a capital. Unlike ``str.capitalize``, it leaves the rest as it is."""
    return text[:1].upper() + text[1:]
