"""The glossary at the end of a report."""

import re
from typing import NamedTuple


class Term(NamedTuple):
    """An entry of the glossary. A report that matches the ``pattern`` uses the term."""

    name: str
    pattern: str
    meaning: str


_TERMS = (
    Term(
        "95% interval",
        r"interval|\blow\b",
        "The range in which a figure falls in 95 of 100 redraws of the test's users, regions or "
        "places (a bootstrap). Two methods are compared on the same redraws.",
    ),
    Term(
        "Precision@k",
        r"(?i)precision",
        "The share of a list's first k places that the person went to in the test.",
    ),
    Term(
        "Recall@k",
        r"(?i)recall",
        "The share of the person's test places that are among a list's first k.",
    ),
    Term(
        "Hit rate, acc@k",
        r"(?i)hit ?(rate|@)|acc@",
        "How often the place that came next is among a list's first k.",
    ),
    Term(
        "MRR",
        r"(?i)\bmrr\b",
        "Mean reciprocal rank: 1 if the right place comes first, ½ if second, and so on.",
    ),
    Term(
        "NDCG",
        r"(?i)ndcg",
        "How near a ranking is to the best one, with the top counting most. 1 is perfect.",
    ),
    Term(
        "MAP",
        r"map@|\bmap,|\bMAP\b",
        "Mean average precision: that at each right place in a ranking, averaged.",
    ),
    Term(
        "Coverage",
        r"(?i)coverage",
        "Of lists, the share of places in any. Of intervals, the share that hold the truth.",
    ),
    Term(
        "Novelty",
        r"(?i)novelty",
        "How little visited the listed places are, in bits. One more means half as visited.",
    ),
    Term(
        "k-NN",
        r"k-NN",
        "The share of held-out places whose k nearest places in the atlas vote for their own "
        "label.",
    ),
    Term(
        "MAE",
        r"(?i)\bmae\b",
        "Mean absolute error: how far off a prediction is on average. Lower is better.",
    ),
    Term(
        "RMSE",
        r"(?i)\brmse\b",
        "Root mean squared error: as MAE, with large errors counting more. Lower is better.",
    ),
    Term(
        "R²",
        r"R²|(?i:\br2\b)",
        "The share of the variance that is explained. 1 is perfect, and 0 as good as the mean.",
    ),
    Term(
        "Spatial folds",
        r"spatial",
        "Whole parts of town are held out in turn, so neighbours cannot give a value away.",
    ),
    Term(
        "Affinity",
        r"(?i)affinity",
        "How far the regions that are alike are simply those next door. No mark of quality.",
    ),
    Term(
        "Seed",
        r"(?i)\bseed",
        "What fixes a method's random choices. The spread over seeds is how much luck matters.",
    ),
)


def terms_in(text: str) -> list[Term]:
    """Return the terms that a text uses, also within the names of columns."""
    words = text.replace("_", " ")
    return [term for term in _TERMS if re.search(term.pattern, words)]
