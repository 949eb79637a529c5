"""The methods of a guide, by the names that ``--method`` takes."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from placelore.errors import InputError, did_you_mean
from placelore.guide.methods.base import Recommender
from placelore.guide.methods.bpr import Bpr, GeoSRank, SRank
from placelore.guide.methods.geomf import GeoMf
from placelore.guide.methods.irenmf import IrenMf
from placelore.guide.methods.popular import Popular
from placelore.guide.methods.rank_geofm import RankGeoFm
from placelore.guide.methods.wrmf import Wrmf
from placelore.guide.two_stage.method import TwoStage
from placelore.settings import parse

METHODS: dict[str, type[Recommender]] = {}


def register(*methods: type[Recommender]) -> None:
    """Let ``fit`` and ``evaluate`` know these methods by their names."""
    for method in methods:
        METHODS[method.name] = method


register(TwoStage, GeoSRank, SRank, Bpr, Popular, Wrmf, GeoMf, RankGeoFm, IrenMf)


def chosen(name: str, given: Mapping[str, object]) -> tuple[type[Recommender], Any]:
    """Return the method of this name, and an instance of its ``Settings``.

    Args:
        name: The method's name.
        given: The values of some settings, which are checked. None stands for the default.
    """
    if name not in METHODS:
        hint = did_you_mean(str(name), METHODS)
        known = ", ".join(METHODS)
        raise InputError(f"There is no method {name!r}.{hint} The methods are {known}.")
    method = METHODS[name]

    values = {setting: value for setting, value in given.items() if value is not None}
    # An experiment gives one ``dim`` to all of its methods, also to those without factors.
    has_dim = any(field.name == "dim" for field in fields(method.Settings))
    if not has_dim:
        values.pop("dim", None)
    return method, parse(method.Settings, values)
