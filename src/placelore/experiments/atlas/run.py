"""``evaluate atlas``: read the inputs once, then try each method on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from placelore import cluster, runtime
from placelore.atlas.categories import lexicon
from placelore.atlas.corpus.corpus import Corpus, CorpusSettings, empty_corpus
from placelore.atlas.corpus.edges import USER, read_extra_edges
from placelore.atlas.corpus.ingest import ingest
from placelore.atlas.corpus.inputs import Inputs
from placelore.atlas.methods import registry
from placelore.errors import InputError
from placelore.experiments.atlas import amounts, popularity, sections, trials, truth
from placelore.experiments.atlas.descriptions import DESCRIPTIONS
from placelore.experiments.atlas.neighbours import FEWEST_PLACES
from placelore.experiments.atlas.trials import Outcome, Study, Trial
from placelore.experiments.report import Report
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.ratings import read_ratings
from placelore.inputs.tables.texts import read_texts
from placelore.metrics.profiles import MIN_PLACES
from placelore.text import TEXT

QUICK = ("default", "untrained", "tne", "tfidf", "counts", "lookup", "density")
_SEEDS = 3  # A full study tries each method with so many.
_SEED_LIMIT = 2**32
_SUBDIVIDED = "Travel & Transport"  # The test of subcategories is within this label, if it occurs.


@dataclass(frozen=True)
class Plan:
    """What to evaluate. ``placelore.evaluate_atlas`` describes the fields."""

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
    """Run every experiment that the inputs allow, and return the report."""
    methods = _checked_methods(plan)
    study, remarks = _read_study(inputs, options, plan)
    tried = [method for method in methods if trials.can_learn(method, study.corpus)]
    for method in methods:
        if method not in tried:
            need = registry.named(method).lacks(study.corpus) or "words: give --places or --texts"
            remarks.append(f"{method} is left out. It needs {need}.")

    planned = _planned_trials(study, methods, plan)
    outcomes = []
    with (
        cluster.connect(plan.dask) as spread,
        runtime.progress("Trying the methods", len(planned)) as advance,
    ):
        for outcome in spread(trials.run, planned, study):
            outcomes.append(outcome)
            advance(1)

    report = _report(study, tried, outcomes, remarks, has_ratings=plan.ratings is not None)
    if inputs.texts is not None:
        landmarks = plan.landmarks or amounts.best_known(study.corpus)
        if landmarks:
            batches = read_texts(inputs.texts, replace(options, reports=[]))
            sections.amounts(report, amounts.by_amount(study.corpus, batches, landmarks))
    return report


def _checked_methods(plan: Plan) -> list[str]:
    """Return the methods to try. A wrong name or dimension is refused before anything is read."""
    usual = registry.METHODS if plan.full else QUICK
    methods = list(dict.fromkeys(plan.methods or usual))
    for method in methods:
        trials.recipe(method, plan.dim, plan.seed)
    return methods


def _read_study(inputs: Inputs, options: ReadOptions, plan: Plan) -> tuple[Study, list[str]]:
    """Read all the inputs. Return the study, and remarks on the tests that it cannot have."""
    if inputs.places is None and plan.label:
        raise InputError("--label is a column of the places: give --places.")
    if inputs.places is None and inputs.texts is None:
        raise InputError("Give --places or --texts.")
    ratings = None
    if plan.ratings is not None:
        ratings = read_ratings(plan.ratings, options)
    labels_by_id = None
    if plan.label and inputs.places is not None:
        places = read_places(inputs.places, replace(options, reports=[]), [plan.label])
        labels_by_id = pd.Series(places[plan.label].array, places["place_id"])
    inputs = inputs.unseen(options)
    corpus = ingest(empty_corpus(CorpusSettings()), inputs, options, plan.grid, plan.dask)

    remarks = []
    labels = _place_labels(corpus, labels_by_id)
    if labels_by_id is None:
        remarks.append("With no --label, places are not tested, and profiles only by --ratings.")
    elif (_letters(labels) == _letters(corpus.places["category"])).all():
        corpus = trials.reduced(corpus, trials.NO_CATEGORY)
        remarks.append("The label is the places' category, so no method is given the category.")

    if ratings is None:
        graded = truth.derived(corpus, labels)
    else:
        graded = truth.rated(corpus, ratings, options)
    if labels_by_id is not None and not graded:
        remarks.append(
            f"No region has {MIN_PLACES} places whose label names a built-in group, "
            "so profiles are not tested."
        )

    check_ins = None
    if plan.popularity is not None:
        check_ins = popularity.read(corpus, plan.popularity, plan.popularity_column, options)
    study = Study(
        corpus=corpus,
        edges=read_extra_edges(corpus, inputs, options),
        labels=_place_tests(corpus, labels),
        truth=graded,
        popularity=check_ins,
        dim=plan.dim,
        first_seed=plan.seed,
    )
    return study, remarks


def _place_labels(corpus: Corpus, labels_by_id: pd.Series | None) -> pd.Series:
    """Return the label of each place of the corpus, which is empty where it has none."""
    if labels_by_id is None:
        return pd.Series("", corpus.places.index, dtype=TEXT)
    stored_ids = corpus.stored_ids(labels_by_id.index.to_series())
    labels = labels_by_id.set_axis(stored_ids).reindex(corpus.places["place_id"], fill_value="")
    return labels.reset_index(drop=True)


def _letters(cells: pd.Series) -> pd.Series:
    return cells.str.replace(r"\W+", "", regex=True)


def _place_tests(corpus: Corpus, labels: pd.Series) -> dict[str, pd.Series]:
    """Return the labels of each test of places that has enough of them."""
    # Homes have no position of their own, which would give them away.
    labels = labels.where(corpus.public, "")
    commonest_first = labels[labels != ""].value_counts().index
    if not len(commonest_first):
        return {}

    # If no label names the preferred category, argmax picks the commonest label.
    preferred = lexicon.built_in().categories.index(_SUBDIVIDED)
    is_preferred = truth.built_in_category(commonest_first.to_series()) == preferred
    subdivided = commonest_first[is_preferred.argmax()]
    subcategories = corpus.places["category"].where(labels == subdivided, "")
    tests = {"category": labels, "subcategory": subcategories}
    return {name: tests[name] for name in tests if _can_be_tested(tests[name])}


def _can_be_tested(labels: pd.Series) -> bool:
    given = labels[labels != ""]
    return len(given) >= FEWEST_PLACES and given.nunique() > 1


def _planned_trials(study: Study, methods: list[str], plan: Plan) -> list[Trial]:
    """List the trials. Only those with all inputs are repeated with further seeds."""
    seed_count = _SEEDS if plan.full else 1
    seeds = [(plan.seed + number) % _SEED_LIMIT for number in range(seed_count)]
    planned = [Trial(method, trials.ALL_INPUTS, seed) for method in methods for seed in seeds]
    for setting in _reduced_settings(study, plan.full):
        planned += [Trial(method, setting, plan.seed) for method in methods]
    return planned


def _reduced_settings(study: Study, full: bool) -> list[str]:
    """List the settings that withhold something which the study has, and can test without."""
    corpus = study.corpus
    category_names, _ = corpus.place_categories
    has_categories = len(category_names) > 0
    settings = []
    if study.labels and has_categories:
        settings.append(trials.NO_CATEGORY)
    if study.truth and full:
        if has_categories:
            settings.append(trials.HALF_CATEGORIES)
        if len(corpus.cells) and len(corpus.places):
            settings.append(trials.TEXTS_ALONE)
    return settings


def _saw_visits(study: Study, methods: list[str]) -> list[str]:
    """List the methods that learn from where people went, and so may know the check-ins."""
    ends = [kind for edges in study.edges for kind in (edges.source, edges.target)]
    if not any(kind.endswith(USER) for kind in ends):
        return []
    return [method for method in methods if registry.named(method).trains]


def _report(
    study: Study, methods: list[str], outcomes: list[Outcome], remarks: list[str], has_ratings: bool
) -> Report:
    descriptions = {method: DESCRIPTIONS[method] for method in methods}
    report = Report("How well atlases describe a city", descriptions)
    results = sections.collected(outcomes)
    sections.summary(report, results, remarks, _saw_visits(study, methods))
    sections.profiles(report, results, has_ratings)
    sections.place_labels(report, results, _SUBDIVIDED)
    sections.affinity(report, results)
    sections.popularity(report, results)
    sections.layouts(report, outcomes, "category")
    sections.layouts(report, outcomes, "subcategory")
    return report
