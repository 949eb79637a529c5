"""The methods, and the settings that each takes."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from placelore.errors import InputError, did_you_mean
from placelore.settings import MAX_DIM, number, parse


@dataclass(frozen=True)
class Default:
    dim: int = number(32, 1, MAX_DIM)
    lessons: int = number(12_000, 100, 200_000)


@dataclass(frozen=True)
class Popular:
    """It has nothing to set."""


@dataclass(frozen=True)
class Wrmf:
    dim: int = number(64, 1, MAX_DIM)
    alpha: float = number(10.0, 0.001, 1000)
    penalty: float | None = number(None, 0.001, 1e6)  # Unless given, it follows the size of the log.
    iterations: int = number(15, 1, 1000)


@dataclass(frozen=True)
class GeoMf(Wrmf):
    cell_km: float = number(2.0, 0.01, 100)
    sparsity: float = number(1.0, 0, 1e6)
    geo_penalty: float = number(200.0, 0, 1e6)


@dataclass(frozen=True)
class IrenMf(Wrmf):
    neighbours: int = number(30, 1, 300)
    sigma_km: float = number(3.0, 0.01, 1000)
    geo_share: float = number(0.3, 0, 0.95)
    regions: int = number(64, 1, 4096)
    group_penalty: float = number(0.05, 0, 1e6)


@dataclass(frozen=True)
class RankGeoFm:
    dim: int = number(64, 1, MAX_DIM)
    rate: float = number(0.01, 1e-6, 1)
    epochs: int = number(60, 1, 10_000)
    margin: float = number(0.3, 0, 2)
    geo_share: float = number(0.2, 0, 1)
    neighbours: int = number(50, 1, 300)
    tries: int = number(100, 1, 2000)


@dataclass(frozen=True)
class Bpr:
    dim: int = number(64, 1, MAX_DIM)
    rate: float = number(0.05, 1e-6, 0.5)
    epochs: int = number(200, 1, 10_000)
    user_penalty: float = number(0.02, 0.00001, 1)
    place_penalty: float = number(0.0005, 0.00001, 1)


@dataclass(frozen=True)
class SRank(Bpr):
    ridge: float = number(8.0, 0, 1e9)
    node_dim: int = number(32, 1, MAX_DIM)
    p: float = number(1.0, 1 / 64, 64)
    q: float = number(1.0, 1 / 64, 64)
    walks: int = number(6, 1, 1000)
    length: int = number(20, 2, 1000)
    window: int = number(5, 1, 20)


@dataclass(frozen=True)
class GeoSRank(SRank):
    within_km: float = number(0.2, 0.001, 1000)


METHODS: dict[str, type] = {
    "default": Default, "geo-srank": GeoSRank, "srank": SRank, "bpr": Bpr, "popular": Popular, "wrmf": Wrmf,
    "geomf": GeoMf, "rank-geofm": RankGeoFm, "irenmf": IrenMf,
}  # fmt: skip
SOCIAL = ("default", "geo-srank", "srank")
SPATIAL = ("default", "geo-srank", "geomf", "rank-geofm", "irenmf")


def settings_for(method: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting of a method, checked."""
    if method not in METHODS:
        hint = did_you_mean(str(method), METHODS)
        raise InputError(f"There is no method {method!r}.{hint} The methods are {', '.join(METHODS)}.")
    wanted = {name: value for name, value in given.items() if value is not None}
    if method == "popular":
        if extra := sorted(wanted.keys() - {"dim"}):
            raise InputError(f"There is no setting {extra[0]!r}: the method popular has none.")
        return {}
    return asdict(parse(METHODS[method], wanted))
