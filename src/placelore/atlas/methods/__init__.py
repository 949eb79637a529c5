"""The ways to learn an atlas's vectors. Each takes a :class:`~placelore.atlas.methods.job.Job` and gives parts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from placelore import settings
from placelore.atlas.methods import default, simple, tne
from placelore.atlas.methods.job import Job
from placelore.errors import InputError, did_you_mean
from placelore.storage import Part


@dataclass(frozen=True)
class Method:
    learn: Callable[[Job], dict[str, Part]]
    settings: type
    defaults: Mapping[str, Any] = field(default_factory=dict)
    needs: str = ""  # "places" or "texts"

    def parse(self, values: Mapping[str, Any]) -> Any:
        """The method's settings, with the user's values."""
        return settings.parse(self.settings, {**self.defaults, **values})


METHODS = {
    "default": Method(default.learn, default.Settings),
    "tne": Method(tne.learn, tne.Settings),
    "tne-wcr": Method(tne.learn, tne.Settings, {"alpha": 0}),
    "tne-nw": Method(partial(tne.learn, weigh_place_words=False), tne.Settings),
    "ge-poi": Method(tne.learn_ge_poi, tne.DirectSettings, needs="places"),
    "crossmap": Method(tne.learn_crossmap, tne.DirectSettings, needs="texts"),
    "bine": Method(tne.learn_bine, tne.WalkSettings),
    "counts": Method(simple.learn_counts, simple.NoSettings, needs="places"),
    "tfidf": Method(simple.learn_tfidf, simple.TfidfSettings),
}


def named(name: str) -> Method:
    """The method of this name."""
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}.{did_you_mean(name, METHODS)} Choose from {', '.join(METHODS)}.")
    return METHODS[name]
