"""The terms that a report explains where it first uses them."""

import re
from typing import NamedTuple


class Term(NamedTuple):
    """A term and its meaning. A text that matches the ``pattern`` uses the term."""

    name: str
    pattern: str
    meaning: str


AFFINITY = Term(
    "Affinity",
    r"affinity",
    "The share of regions whose four most alike regions all overlap or touch them. It says how "
    "far a method merely repeats the map. It is no mark of quality, so it has no winner.",
)

_TERMS = (
    Term(
        "Precision@k",
        r"precision",
        "The share of a list's first k places that are hidden places of that user. So 0.1 is one "
        "right place in ten.",
    ),
    Term(
        "Recall@k",
        r"recall",
        "The share of a user's hidden places that are among a list's first k.",
    ),
    Term(
        "Acc@k",
        r"acc@",
        "Accuracy: how often the place that came next is among a list's first k.",
    ),
    Term(
        "MRR",
        r"\bmrr\b",
        "Mean reciprocal rank: 1 if the right place comes first, ½ if second, and so on.",
    ),
    Term(
        "NDCG",
        r"ndcg",
        "Normalised discounted cumulative gain: how near a ranking is to the best one, with the "
        "top counting most. 1 is perfect. NDCG@k looks at the first k of the ranking.",
    ),
    Term(
        "Profile NDCG",
        r"profile ndcg",
        "A region's profile ranks groups of places, such as Food and Nightlife, by how typical "
        "of it they are. This says how well that ranking agrees with the truth.",
    ),
    Term(
        "Difference NDCG",
        r"difference ndcg",
        "The same for two neighbouring regions, with the groups ranked by how much they "
        "differ in them.",
    ),
    Term(
        "MAP",
        r"map@",
        "Mean average precision: the precision at each right place in a list, averaged. 1 is "
        "perfect. MAP@k looks at the first k places, and plain MAP at a ranking of them all.",
    ),
    Term("Coverage", r"coverage", "The share of all places that are in someone's list."),
    Term(
        "Novelty",
        r"novelty",
        "How little visited the listed places are, in bits. One more means half as visited.",
    ),
    Term(
        "Top ten share",
        r"top ten share",
        "The share of all entries in the lists that the ten commonest places take. Near 1, "
        "everyone is given the same places.",
    ),
    Term(
        "Place k-NN",
        r"k-nn",
        "The share of places whose label is guessed rightly by a vote of their k nearest "
        "neighbours: the places that the method finds most alike. A place's category gives its "
        "label away, so the test is harder with the category withheld.",
    ),
    Term(
        "MAE",
        r"\bmae\b",
        "Mean absolute error: by how many check-ins the prediction of a region's popularity is "
        "off, on average. Lower is better.",
    ),
    Term(
        "RMSE",
        r"\brmse\b",
        "Root mean squared error: as MAE, with large errors counting more. Lower is better.",
    ),
    Term(
        "Folds",
        r"\bfolds\b",
        "The regions are split into five folds, and each is predicted from the other four. "
        "Spatial folds are whole parts of town, so that neighbours cannot give a value away. They "
        "are a harder test than random ones.",
    ),
    AFFINITY,
    Term(
        "Vector",
        r"vector",
        "The list of numbers by which a method describes a region or a place. Things that are "
        "alike should get vectors that are alike.",
    ),
    Term(
        "Tf-idf",
        r"tf.idf",
        "How much of a region's text is about something, weighed by how few regions mention it.",
    ),
    Term(
        "Similarity",
        r"similarity",
        "How far two sets overlap, from 0 to 1. What few others share counts for more.",
    ),
    Term(
        "Low, high",
        r"\blow\b",
        "The 95% interval of the figure before them: the range in which it falls in 95 of 100 "
        "random redraws of what was tested (a bootstrap).",
    ),
    Term(
        "Standing",
        r"standing",
        "A method has won if it is clearly ahead of every other, on the same redraws. So it can "
        "win although two intervals overlap. Those that cannot be told from the best are tied "
        "with it. Where there is no contest, or one is not judged, the verdict says why.",
    ),
    Term(
        "Seed",
        r"\bseed",
        "What fixes a method's random choices. The standard deviation (sd) over several seeds "
        "shows how much luck matters.",
    ),
)


def terms_in(text: str) -> list[Term]:
    """Return the terms that a text uses, also within the names of columns."""
    words = text.replace("_", " ").lower()
    return [term for term in _TERMS if re.search(term.pattern, words)]
