"""Tokens, bags of words, and kinds of place."""

import numpy as np
import pandas as pd

# The type of every column of text. It is pandas 3's "str", which on pandas 2 would turn a blank into "nan".
TEXT = (
    pd.StringDtype("pyarrow_numpy")
    if pd.__version__.startswith("2.2")
    else pd.StringDtype("pyarrow", np.nan)
)
