"""``evaluate atlas``: read the inputs once, then try each method on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from placelore import cluster, runtime
from placelore.atlas.categories import lexicon
from placelore.atlas.corpus.corpus import Corpus, CorpusSettings, empty_corpus
from placelore.atlas.corpus.edges import read_extra_edges
from placelore.atlas.corpus.ingest import ingest
from placelore.atlas.corpus.inputs import Inputs
from placelore.atlas.methods import registry
from placelore.errors import InputError
from placelore.experiments.atlas import amounts, popularity, sections, trials, truth
from placelore.experiments.atlas.neighbours import FEWEST_PLACES
from placelore.experiments.report import Report
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.ratings import read_ratings
from placelore.inputs.tables.texts import read_texts
from placelore.metrics.profiles import MIN_PLACES
from placelore.text import TEXT

QUICK = ("default", "untrained", "tne", "tfidf", "counts", "lookup", "density")
_SEEDS = 3
_SUBDIVIDED = "Travel & Transport"


@dataclass(frozen=True)
class Plan:
    methods: Sequence[str] | None
    label: str | None
    popularity: Source | None
    popularity_column: str | None
    ratings: Source | None
    landmarks: list[str]
    full: bool
    grid: str | None
    dim: int | None
    seed: int
    dask: str | None


def evaluate(inputs: Inputs, options: ReadOptions, plan: Plan) -> Report:
    """Every experiment that the inputs allow."""
    names = list(dict.fromkeys(plan.methods or (registry.METHODS if plan.full else QUICK)))
    for name in names:
        trials.recipe(name, plan.dim, plan.seed)
    remarks: list[str] = []
    study = _study(inputs, options, plan, remarks)
    remarks += [
        f"{name} is left out: it lacks its inputs."
        for name in names
        if not trials.can_learn(name, study.corpus)
    ]
    tasks = _tasks(study, names, plan)
    outcomes = []
    with (
        cluster.connect(plan.dask) as spread,
        runtime.progress("Trying the methods", len(tasks)) as advance,
    ):
        for outcome in spread(_quiet_trial, tasks, study):
            outcomes.append(outcome)
            advance(1)

    result, results = Report("Atlas methods compared"), sections.collected(outcomes)
    sections.summary(result, results, remarks)
    source = (
        "Levels are your ratings."
        if plan.ratings is not None
        else f"Levels are derived from the labels of the places, in regions that have {MIN_PLACES} or more."
    )
    sections.by_column(
        result, results, "profile", "Profile NDCG", f"How well a region's categories rank. {source}"
    )
    text = f"How well the differences between two overlapping regions rank. {source}"
    sections.by_column(result, results, "difference", "Difference NDCG", text)
    text = "The share of held-out places (30%) whose nearest places vote for their label. A category gives it away."
    sections.by_column(result, results, "category", "Place category", text)
    text = f"The same for the categories within one label: {_SUBDIVIDED} if there is such a label, else the largest."
    sections.by_column(result, results, "subcategory", "Place subcategory", text)
    sections.affinity(result, results)
    sections.popularity(result, results)
    sections.drawings(result, outcomes, "category", "t-SNE by category")
    sections.drawings(result, outcomes, "subcategory", "t-SNE by subcategory")
    if inputs.texts is not None:
        landmarks = plan.landmarks or amounts.best_known(study.corpus)
        if landmarks:
            batches = read_texts(inputs.texts, replace(options, reports=[]))
            sections.amounts(result, amounts.by_amount(study.corpus, batches, landmarks))
    return result


def _quiet_trial(study: trials.Study, task: tuple[str, str, int]) -> trials.Outcome:
    with runtime.job(runtime.threads()):
        return trials.trial(study, task)


def _study(inputs: Inputs, options: ReadOptions, plan: Plan, remarks: list[str]) -> trials.Study:
    if inputs.places is None and (inputs.texts is None or plan.label):
        raise InputError(
            "--label is a column of the places: give --places."
            if plan.label
            else "Give --places or --texts."
        )
    ratings = None if plan.ratings is None else read_ratings(plan.ratings, options)
    labelled = None
    if plan.label and inputs.places is not None:
        table = read_places(inputs.places, replace(options, reports=[]), [plan.label])
        labelled = pd.Series(table[plan.label].array, table["place_id"])
    inputs = inputs.unseen(options)
    corpus = ingest(empty_corpus(CorpusSettings()), inputs, options, plan.grid, plan.dask)
    labels = pd.Series("", corpus.places.index, dtype=TEXT)
    if labelled is not None:
        labelled = labelled.set_axis(corpus.stored_ids(labelled.index.to_series()))
        labels = labelled.reindex(corpus.places["place_id"], fill_value="").reset_index(drop=True)
        if (_letters(labels) == _letters(corpus.places["category"])).all():
            corpus = trials.reduced(corpus, trials.NO_CATEGORY)
            remarks.append("The label is the places' category, so no method is given the category.")
    else:
        remarks.append("With no --label, there is no k-NN test and no derived truth for profiles.")
    graded = (
        truth.derived(corpus, labels) if ratings is None else truth.rated(corpus, ratings, options)
    )
    if labelled is not None and not graded:
        remarks.append(
            f"No region has {MIN_PLACES} places whose label names a built-in category: no profile test."
        )
    counts = (
        None
        if plan.popularity is None
        else popularity.read(corpus, plan.popularity, plan.popularity_column, options)
    )
    edges = read_extra_edges(corpus, inputs, options)
    return trials.Study(
        corpus, edges, _place_tests(corpus, labels), graded, counts, plan.dim, plan.seed
    )


def _letters(cells: pd.Series) -> pd.Series:
    return cells.str.replace(r"\W+", "", regex=True)


def _place_tests(corpus: Corpus, labels: pd.Series) -> dict[str, pd.Series]:
    labels = labels.where(
        corpus.public, ""
    )  # Homes have no position of their own, which would give them away.
    sizes = labels[labels != ""].value_counts()
    if not len(sizes):
        return {}
    wanted = truth.built_in_category(
        sizes.index.to_series()
    ) == lexicon.built_in().categories.index(_SUBDIVIDED)
    tests = {
        "category": labels,
        "subcategory": corpus.places["category"].where(labels == sizes.index[wanted.argmax()], ""),
    }
    return {
        name: own
        for name, own in tests.items()
        if (own != "").sum() >= FEWEST_PLACES and own[own != ""].nunique() > 1
    }


def _tasks(study: trials.Study, names: list[str], plan: Plan) -> list[tuple[str, str, int]]:
    """Method, setting and seed. Only the first setting is repeated with further seeds."""
    corpus, settings = study.corpus, []
    has_categories = bool(len(corpus.place_categories[0]))
    if study.labels and has_categories:
        settings.append(trials.NO_CATEGORY)
    if study.truth and plan.full:
        settings += [trials.HALF_CATEGORIES] * has_categories
        settings += [trials.TEXTS_ALONE] * bool(len(corpus.cells) and len(corpus.places))
    seeds = [(plan.seed + number) % 2**32 for number in range(_SEEDS if plan.full else 1)]
    tasks = [(name, trials.ALL_INPUTS, seed) for name in names for seed in seeds]
    return tasks + [(name, setting, plan.seed) for setting in settings for name in names]
