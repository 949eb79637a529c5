"""The methods by name: what each needs, what it can do, and which settings it has."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import partial
from typing import Any, NamedTuple

from placelore.atlas.categories.scores import CategorySettings
from placelore.atlas.corpus.corpus import Corpus, CorpusSettings
from placelore.atlas.corpus.inputs import Inputs
from placelore.atlas.embedding import Embedding
from placelore.atlas.methods import default, simple, tne
from placelore.atlas.methods.job import Job
from placelore.atlas.model import Recipe, SettingValue
from placelore.atlas.regions.aggregation import AggregationSettings
from placelore.errors import InputError, did_you_mean
from placelore.settings import checked, parse, unknown_setting

SHARED_SETTINGS = (CorpusSettings, CategorySettings, AggregationSettings)
_MOST_SEED = 2**32 - 1


class Need(NamedTuple):
    """Something that a method cannot do without, and how the user is asked for it."""

    is_met: Callable[[Corpus], bool]
    request: str


def _has_categories(corpus: Corpus) -> bool:
    labels, _ = corpus.place_categories
    return len(labels) > 0


_PLACES = Need(lambda corpus: len(corpus.places) > 0, "places: give --places")
_TEXTS = Need(lambda corpus: len(corpus.cells) > 0, "texts: give --texts")
_WORDS = Need(lambda corpus: len(corpus.words) > 0, "words: give --places or --texts")
_WORDS_OR_ZONES = Need(
    lambda corpus: len(corpus.words) > 0 or corpus.zones is not None,
    "words, attributes, or three trips that start or end in one region",
)
_CATEGORIES = Need(
    _has_categories, "places with a category. Name that column with --map places.category=COLUMN"
)


@dataclass(frozen=True)
class Method:
    """One way to learn an atlas's vectors.

    Attributes:
        learn: The function that learns them. Its job's ``settings`` are of the first class below.
        settings: The method's classes of settings. They share one set of names under ``--set``.
        defaults: The settings whose default is another for this method than their class has.
        needs: What the corpus must have, beside words.
        trains: Whether it can start from earlier or pretrained vectors, and use extra edges.
        zones: Whether it can use attributes and trips, and so do without words.
    """

    learn: Callable[[Job[Any]], Embedding]
    settings: tuple[type, ...]
    defaults: Mapping[str, float] = field(default_factory=dict)
    needs: tuple[Need, ...] = ()
    trains: bool = True
    zones: bool = False

    @property
    def groups(self) -> dict[str, type]:
        """The class of each setting that the user can set."""
        groups = {}
        for group in (*self.settings, *SHARED_SETTINGS):
            for setting in fields(group):
                # Only a field that `number` made has limits. The others are saved, but fixed.
                if setting.metadata:
                    groups[setting.name] = group
        return groups

    def own_settings(self, recipe: Recipe) -> Any:
        """Return what a recipe says for the first class of settings, which the job is given."""
        return recipe.group(self.settings[0])

    def check(self, inputs: Inputs) -> None:
        """Refuse inputs that the method would ignore."""
        has_zones = inputs.trips is not None or inputs.attributes is not None
        if has_zones and not self.zones:
            raise InputError(
                "Only the default method takes --trips and --attributes. "
                "Give others trips as --edges."
            )

    def lacks(self, corpus: Corpus) -> str:
        """Say what the method needs and the corpus does not have. It is empty if nothing is."""
        basic_need = _WORDS_OR_ZONES if self.zones else _WORDS
        for need in (*self.needs, basic_need):
            if not need.is_met(corpus):
                return need.request
        return ""


METHODS = {
    "default": Method(default.learn, default.SETTINGS, zones=True),
    "untrained": Method(default.learn, default.SETTINGS, {"samples": 0}, zones=True),
    "tne": Method(tne.learn, (tne.Settings,)),
    "tne-wcr": Method(tne.learn, (tne.Settings,), {"alpha": 0}),
    "tne-nw": Method(partial(tne.learn, weigh_place_words=False), (tne.Settings,)),
    "ge-poi": Method(tne.learn_ge_poi, (tne.DirectSettings,), needs=(_PLACES,)),
    "crossmap": Method(tne.learn_crossmap, (tne.DirectSettings,), needs=(_TEXTS,)),
    "bine": Method(tne.learn_bine, (tne.WalkSettings,)),
    "counts": Method(
        simple.learn_counts, (simple.NoSettings,), needs=(_PLACES, _CATEGORIES), trains=False
    ),
    "lookup": Method(simple.learn_lookup, (simple.NoSettings,), trains=False),
    "density": Method(simple.learn_density, (simple.NoSettings,), trains=False),
    "tfidf": Method(simple.learn_tfidf, (simple.TfidfSettings,), trains=False),
}


def named(name: str) -> Method:
    """Return the method of this name, or refuse the name."""
    if name not in METHODS:
        hint = did_you_mean(name, METHODS)
        raise InputError(f"There is no method {name!r}.{hint} Choose from {', '.join(METHODS)}.")
    return METHODS[name]


def recipe(
    method: str = "default",
    settings: Mapping[str, object] = {},
    seed: int = 0,
    periods: Mapping[str, str] = {},
) -> Recipe:
    """Check the user's choices, and return a recipe that spells out every setting.

    Args:
        method: The method's name.
        settings: The settings that the user gave. A value may be text, and None is the default.
        seed: The seed of every random draw.
        periods: The hours of each named period.
    """
    chosen = named(method)
    group_of = chosen.groups
    spelt = {**chosen.defaults, **settings}
    given = {name.replace("-", "_"): value for name, value in spelt.items()}
    unknown = given.keys() - group_of.keys()
    if unknown:
        raise unknown_setting(min(unknown), group_of)

    values: dict[str, SettingValue] = {}
    for group in (*chosen.settings, *SHARED_SETTINGS):
        given_in_group = {name: value for name, value in given.items() if group_of[name] is group}
        values |= asdict(parse(group, given_in_group))
    seed = checked("seed", seed, 0, _MOST_SEED, whole=True)
    return Recipe(method, values, seed, dict(periods))
