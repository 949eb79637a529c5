"""The ways to learn an atlas's vectors. Each takes a :class:`~placelore.atlas.methods.job.Job`."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import partial
from typing import Any

from placelore.atlas.categories.scores import CategorySettings
from placelore.atlas.corpus.corpus import Corpus, CorpusSettings
from placelore.atlas.corpus.inputs import Inputs
from placelore.atlas.embedding import Embedding
from placelore.atlas.methods import default, simple, tne
from placelore.atlas.methods.job import Job
from placelore.atlas.model import Recipe
from placelore.atlas.regions.aggregation import AggregationSettings
from placelore.atlas.regions.encoder import EncoderSettings
from placelore.atlas.regions.features import ViewSettings
from placelore.atlas.regions.projection import ProjectionSettings
from placelore.errors import InputError, did_you_mean
from placelore.settings import checked, parse, unknown_setting

SHARED_SETTINGS = (CorpusSettings, CategorySettings, AggregationSettings)

_NEEDS: dict[str, tuple[Callable[[Corpus], int], str]] = {
    "places": (lambda corpus: len(corpus.places), "places: give --places"),
    "anything": (
        lambda corpus: len(corpus.words) or corpus.zones is not None,
        "words, attributes, or three trips that start or end in one region",
    ),
    "words": (lambda corpus: len(corpus.words), "words: give --places or --texts"),
    "texts": (lambda corpus: len(corpus.cells), "texts: give --texts"),
    "categories": (
        lambda corpus: len(corpus.place_categories[0]),
        "places with a category. Name that column with --map places.category=COLUMN",
    ),
}


@dataclass(frozen=True)
class Method:
    learn: Callable[[Job], Embedding]
    settings: tuple[
        type, ...
    ]  # The first is the job's ``settings``. All share one set of names under --set.
    defaults: Mapping[str, Any] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    trains: bool = True  # So it can start from earlier or pretrained vectors, and use extra edges.
    zones: bool = False  # Whether it can use attributes and trips, and do without words.

    @property
    def groups(self) -> dict[str, type]:
        """The class of each setting that the user can set."""
        return {
            one.name: kind
            for kind in (*self.settings, *SHARED_SETTINGS)
            for one in fields(kind)
            if one.metadata
        }

    def check(self, inputs: Inputs) -> None:
        """Refuse inputs that the method would ignore."""
        if not self.zones and (inputs.trips is not None or inputs.attributes is not None):
            raise InputError(
                "Only the default method takes --trips and --attributes. Give others trips as --edges."
            )

    def lacks(self, corpus: Corpus) -> str:
        """What the method needs and the corpus does not have, if anything."""
        needs = (*self.needs, "anything" if self.zones else "words")
        return next((_NEEDS[need][1] for need in needs if not _NEEDS[need][0](corpus)), "")


_DEFAULT = (
    default.Settings,
    default.PlaceSettings,
    EncoderSettings,
    ViewSettings,
    ProjectionSettings,
)
METHODS = {
    "default": Method(default.learn, _DEFAULT, zones=True),
    "untrained": Method(default.learn, _DEFAULT, {"samples": 0}, zones=True),
    "tne": Method(tne.learn, (tne.Settings,)),
    "tne-wcr": Method(tne.learn, (tne.Settings,), {"alpha": 0}),
    "tne-nw": Method(partial(tne.learn, weigh_place_words=False), (tne.Settings,)),
    "ge-poi": Method(tne.learn_ge_poi, (tne.DirectSettings,), needs=("places",)),
    "crossmap": Method(tne.learn_crossmap, (tne.DirectSettings,), needs=("texts",)),
    "bine": Method(tne.learn_bine, (tne.WalkSettings,)),
    "counts": Method(
        simple.learn_counts, (simple.NoSettings,), needs=("places", "categories"), trains=False
    ),
    "lookup": Method(simple.learn_lookup, (simple.NoSettings,), trains=False),
    "density": Method(simple.learn_density, (simple.NoSettings,), trains=False),
    "tfidf": Method(simple.learn_tfidf, (simple.TfidfSettings,), trains=False),
}


def named(name: str) -> Method:
    """The method of this name."""
    if name not in METHODS:
        raise InputError(
            f"There is no method {name!r}.{did_you_mean(name, METHODS)} Choose from {', '.join(METHODS)}."
        )
    return METHODS[name]


def recipe(
    method: str = "default",
    settings: Mapping[str, Any] = {},
    seed: int = 0,
    periods: Mapping[str, str] = {},
) -> Recipe:
    """A checked recipe. The settings may be text, and None stands for the default."""
    chosen = named(method)
    groups, given = (
        chosen.groups,
        {name.replace("-", "_"): one for name, one in {**chosen.defaults, **settings}.items()},
    )
    unknown = given.keys() - groups.keys()
    if unknown:
        raise unknown_setting(min(unknown), groups)
    values: dict[str, Any] = {}
    for kind in (*chosen.settings, *SHARED_SETTINGS):
        values |= asdict(
            parse(kind, {name: one for name, one in given.items() if groups[name] is kind})
        )
    return Recipe(method, values, checked("seed", seed, 0, 2**32 - 1, whole=True), dict(periods))
