"""From inputs to an atlas: read them into a corpus, learn its vectors, and report on both."""

import pandas as pd

from placelore import runtime
from placelore.atlas.categories.topics import Topics
from placelore.atlas.corpus import bounds, periods
from placelore.atlas.corpus.corpus import Corpus, CorpusSettings, empty_corpus
from placelore.atlas.corpus.edges import Edges, read_extra_edges
from placelore.atlas.corpus.ingest import ingest
from placelore.atlas.corpus.inputs import History, Inputs, fingerprints_of
from placelore.atlas.embedding import Embedding
from placelore.atlas.methods import pretrained, registry
from placelore.atlas.methods.job import KINDS, Job
from placelore.atlas.methods.pretrained import Pretrained
from placelore.atlas.methods.registry import Method
from placelore.atlas.model import AtlasModel, Recipe
from placelore.atlas.regions.aggregation import Aggregation, AggregationSettings, Reference
from placelore.atlas.regions.names import named_cells
from placelore.errors import InputError
from placelore.inputs import sources
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.storage import replace
from placelore.text.pretrained.encoders import SentenceEncoder


def embed(
    inputs: Inputs,
    options: ReadOptions,
    recipe: Recipe,
    grid: str | None = None,
    word_vectors: str | None = None,
    dask: str | None = None,
) -> AtlasModel:
    """Build a new atlas.

    Args:
        inputs: The user's files and tables.
        options: How to read them. It also collects the report of each.
        recipe: The method and its settings.
        grid: The grid to lay as a layer of regions, such as "h3:9".
        word_vectors: A file or a model of pretrained vectors.
        dask: The Dask cluster to count texts on.
    """
    has_rows = any(table is not None for table in (inputs.places, inputs.texts, inputs.trips))
    has_attributes = inputs.attributes is not None and inputs.regions is not None
    if not has_rows and not has_attributes:
        raise InputError(
            "An atlas needs --places, --texts or --trips, or else --regions with --attributes."
        )
    word_table = pretrained.read(word_vectors) if word_vectors else None
    empty = empty_corpus(recipe.group(CorpusSettings), recipe.periods.values())
    method = registry.named(recipe.method)
    encoder = word_table.encoder if word_table else None
    corpus, edges = read(empty, inputs, options, method, History(), grid, dask, encoder)
    model = learn(corpus, recipe, edges=edges, word_table=word_table)
    return reported(model, options)


def read(
    corpus: Corpus,
    inputs: Inputs,
    options: ReadOptions,
    method: Method,
    history: History,
    grid: str | None = None,
    dask: str | None = None,
    encoder: SentenceEncoder | None = None,
) -> tuple[Corpus, list[Edges]]:
    """Add to a corpus what is new in some inputs. A first build and an update both come this way.

    Args:
        corpus: An empty corpus, or that of the atlas to update.
        inputs: The user's files and tables.
        options: How to read them. It also collects the report of each.
        method: The method, which may refuse an input that it cannot use.
        history: What the atlas has read before, which is not counted again.
        grid: The grid to lay as a layer of regions.
        dask: The Dask cluster to count texts on.
        encoder: A sentence model, which reads the categories that are otherwise unknown.

    Returns:
        The grown corpus, and the edges of the visits and of any extra tables.
    """
    method.check(inputs)
    sources.paths(*inputs.sources())  # A missing file is named before any is read.
    inputs = inputs.unseen(options, history)
    corpus = ingest(corpus, inputs, options, grid, dask, encoder)
    return corpus, read_extra_edges(corpus, inputs, options)


def learn(
    corpus: Corpus,
    recipe: Recipe,
    previous: AtlasModel | None = None,
    edges: list[Edges] | None = None,
    word_table: Pretrained | None = None,
) -> AtlasModel:
    """Learn all that a recipe's method can of a corpus, over all hours and in each named period.

    Args:
        corpus: What to learn from.
        recipe: The method and its settings.
        previous: The atlas to go on from, in an update.
        edges: The edges of visits and of extra tables.
        word_table: Pretrained vectors to start the words from.
    """
    method = registry.named(recipe.method)
    _check(corpus, recipe, must_train=bool(edges or word_table))
    reference = Reference.of(corpus, recipe.group(AggregationSettings))
    settings = method.own_settings(recipe)

    synonyms = previous.synonyms if previous else None
    word_starts = None
    if word_table is not None:
        word_starts = pretrained.start(word_table.words, corpus, settings.dim)
        synonyms = pretrained.synonyms(word_table.words, corpus)
    topics = _topics(corpus, previous, word_table)

    job = Job(corpus, reference, recipe, settings, previous, edges or [], word_starts)
    embedding = method.learn(job)
    model = AtlasModel(
        recipe, corpus, job.scores, reference, embedding, synonyms=synonyms, topics=topics
    )
    by_period = {name: _learn_period(model, hours) for name, hours in recipe.periods.items()}
    model = replace(model, periods=by_period)

    if corpus.grid is not None:
        named_regions = named_cells(corpus, job.scores)
        model = replace(model, corpus=corpus.changed(regions=named_regions))
    if previous is not None:
        model = replace(model, inputs=previous.inputs, fingerprints=previous.fingerprints)
        model = replace(model, grounds=previous.grounds)
    return model


def reported(model: AtlasModel, options: ReadOptions) -> AtlasModel:
    """Tell the user what was read and made, and return the atlas with that report in it."""
    new_fingerprints = fingerprints_of(options, len(model.inputs))
    fingerprints = pd.concat([model.fingerprints, new_fingerprints])
    fingerprints = fingerprints.drop_duplicates(["table", "fingerprint"], keep="last")
    fingerprints = fingerprints.reset_index(drop=True)

    summary = options.summary()
    runtime.say(describe(summary))
    sizes = [f"{len(model.corpus.table(kind)):,} {kind}s" for kind in KINDS]
    cells = int(model.corpus.on_grid.sum())
    if 0 < cells < len(model.corpus.regions):
        sizes[KINDS.index("region")] += f" ({cells:,} of them the grid's cells)"
    counts = model.embedding.regions.counts
    empty = int((counts["evidence"] == 0).sum())
    thin = counts["thin"].sum() - empty
    runtime.say(f"Atlas: {', '.join(sizes)}. {thin:,} regions are thin and {empty:,} are empty.")
    grounds = bounds.with_grounds(model.grounds, options, len(model.inputs))
    inputs = [*model.inputs, *summary]
    return replace(model, inputs=inputs, fingerprints=fingerprints, grounds=grounds)


def _check(corpus: Corpus, recipe: Recipe, must_train: bool) -> None:
    """Refuse a recipe that cannot be followed with this corpus, or that would ignore an input."""
    method = registry.named(recipe.method)
    lacking = method.lacks(corpus)
    if lacking:
        raise InputError(f"The method {recipe.method} needs {lacking}.")
    if recipe.periods and not corpus.timed and not corpus.timed_trips:
        raise InputError(
            "Periods need texts with a time of day. Name that column with --map texts.time=COLUMN."
        )
    if must_train and not method.trains:
        raise InputError(
            f"The method {recipe.method} does not train, "
            "so it can use no edges, visits or word vectors."
        )


def _topics(
    corpus: Corpus, previous: AtlasModel | None, word_table: Pretrained | None
) -> Topics | None:
    """Return the corpus's topics, by the sentence model given now or else by the previous one."""
    if word_table is not None:
        if word_table.encoder is None:
            return None
        return pretrained.topics(corpus, word_table.source, word_table.encoder)
    if previous is None or previous.topics is None:
        return None
    return pretrained.refreshed(previous.topics, corpus)


def _learn_period(model: AtlasModel, spelling: str) -> Embedding:
    """Return an atlas's vectors for some hours, without the state that only an update needs."""
    recipe = model.recipe
    corpus = model.corpus.during(periods.hours(spelling))
    encoder = model.embedding.encoder
    if encoder is not None:
        regions = encoder.encode(Aggregation(corpus, model.reference), model.scores)
        return replace(model.embedding, regions=regions, state={})

    # A method that trains its regions goes on from the vectors of all hours.
    method = registry.named(recipe.method)
    settings = method.own_settings(recipe)
    job = Job(corpus, model.reference, recipe, settings, previous=model)
    return replace(method.learn(job), state={})
