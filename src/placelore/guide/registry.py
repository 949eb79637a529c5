"""The methods, by name."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from placelore.errors import InputError, did_you_mean
from placelore.guide.methods import bpr, geomf, irenmf, popular, rank_geofm, wrmf
from placelore.guide.methods.base import Recommender
from placelore.guide.two_stage.method import TwoStage
from placelore.settings import parse

METHODS: dict[str, type[Recommender]] = {}


def register(*methods: type[Recommender]) -> None:
    """Let ``fit`` and ``evaluate`` know these by their names."""
    METHODS.update({method.name: method for method in methods})


register(TwoStage, bpr.GeoSRank, bpr.SRank, bpr.Bpr, popular.Popular, wrmf.Wrmf)
register(geomf.GeoMf, rank_geofm.RankGeoFm, irenmf.IrenMf)


def chosen(name: str, given: Mapping[str, Any]) -> tuple[type[Recommender], Any]:
    """A method, and its checked settings. Any method may be given ``dim``."""
    if name not in METHODS:
        hint = did_you_mean(str(name), METHODS)
        raise InputError(
            f"There is no method {name!r}.{hint} The methods are {', '.join(METHODS)}."
        )
    method = METHODS[name]
    known = [one.name for one in fields(method.Settings)]
    wanted = {
        key: value
        for key, value in given.items()
        if value is not None and (key != "dim" or key in known)
    }
    return method, parse(method.Settings, wanted)
