"""Opening a guide of any format. In format 1, its parts were named arrays and tables."""

from typing import Any

import numpy as np

from placelore import storage
from placelore.guide.data import records as marks
from placelore.guide.data.atlas_features import Regions
from placelore.guide.data.events import Events
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.places import Places
from placelore.guide.data.ragged import Rows
from placelore.guide.data.records import Records
from placelore.guide.data.worth import PAST, judged
from placelore.guide.methods.base import Recommender
from placelore.guide.methods.bpr import Bpr
from placelore.guide.methods.geomf import GeoMf
from placelore.guide.model import GuideModel
from placelore.guide.registry import METHODS
from placelore.guide.two_stage.index import Sources
from placelore.guide.two_stage.method import TwoStage
from placelore.guide.two_stage.ranker import Ranker
from placelore.storage import Archive, replace

# What the release of format 1 held as constants. Today's defaults may differ.
_TWO_STAGE = {
    "links": 100,
    "user_damping": 0.5,
    "source_damping": 0.6,
    "target_damping": 0.3,
    "nearby": 20,
    "nearby_km": 0.2,
    "alpha": 10.0,
    "iterations": 6,
    "candidates": 200,
    "small_choice": 1000,
    "history": 300,
    "most_visitors": 300,
    "peers": 60,
    "most_friends": 200,
    "few_places": 10,
    "peers_weight": 0.5,
    "friends_weight": 0.15,
    "near_weight": 0.15,
    "taste_weight": 0.5,
    "friends_taste_weight": 0.3,
    "links_back": 32,
    "same_name": 0.0,
    "same_category": 0.0,
}


def opened(file: Archive) -> GuideModel:
    """The guide in a file, as the current format would hold it."""
    if file.version == 1:
        with file.reading():
            return _from_format_1(file)
    model: GuideModel = storage.load(file)
    if file.version == 2:
        with file.reading():
            return _guarded(_from_format_2(model, file))
    return model


def _guarded(model: GuideModel) -> GuideModel:
    """Keep a guide of format 2 from following homes and clinics that it did not recognise."""
    recommender = model.recommender
    if not isinstance(recommender, TwoStage):
        return model
    places = model.data.places
    sources = recommender.sources.guarding(places.homes, places.sensitive)
    return replace(model, recommender=replace(recommender, sources=sources))


def _from_format_2(model: GuideModel, file: Archive) -> GuideModel:
    """The format knew kinds only in English, guessed a scale, and lost an atlas's homes."""
    data = model.data
    fields = file.manifest["model"]["fields"]["recommender"]["fields"]["data"]["fields"]
    best = float(fields["best_rating"])
    scale = (1.0, best) if best == 5 else (0.0, best)
    # The top was 1 without any rating too.
    has_ratings = best > 1 or len(data.disliked.values) > 0
    records = Records(scale if has_ratings else None, digests=_digests(model.inputs))
    places = data.places.classified()

    # The atlas is not at hand, so any place that nothing describes may be one of its homes.
    if model.regions is not None:
        unknown = ~places.details["listed"].to_numpy() & places.uncategorised & ~places.homes
        if unknown.any():
            records = records.with_mark(marks.HOME, marks.hidden(places.ids[unknown]))
            places = replace(places, homes=places.homes | unknown)

    # The past events are as they were, so the visits need not be read one by one.
    past = data.places.left_out_as(PAST)
    data = judged(replace(data, places=places, records=records), past)
    return replace(model, recommender=replace(model.recommender, data=data))


def _digests(inputs: list[dict[str, Any]]) -> list[str]:
    """The digests of the files of visits in a guide's account."""
    of_visits = [entry for entry in inputs if entry["table"] == "visits"]
    return [entry["digest"] for entry in of_visits if entry.get("digest")]


def _from_format_1(file: Archive) -> GuideModel:
    regions = None
    if "regions" in file:
        regions = Regions(file["regions"], file["region_vectors"], _rows(file, "place_regions"))
    recommender = _recommender(file, _data(file))
    return GuideModel(recommender, regions, file.manifest["seed"], file.manifest["inputs"])


def _rows(file: Archive, name: str) -> Rows:
    return Rows(file[f"{name}_offsets"], file[name])


def _optional(file: Archive, *names: str) -> list[Any]:
    """These members of the file, with None for one that it lacks."""
    return [file[name] if name in file else None for name in names]  # noqa: SIM401


def _data(file: Archive) -> Interactions:
    """The format kept only the age of each pair's latest visit, so the days have no known date."""
    visits = _rows(file, "visits")
    counts = file["visit_counts"]
    vectors, ages = _optional(file, "atlas_place_vectors", "visit_ages")
    days = None if ages is None else -ages.astype(np.float64)
    table = file["places"]
    described = (table[["name", "category"]] != "").any(axis=1) | table["lat"].notna()
    data = Interactions(
        users=file["users"],
        places=replace(Places.of(table.assign(listed=described)), vectors=vectors),
        friends=_rows(file, "friends"),
        events=Events(visits.owners(), visits.values, counts, days),
        visits=visits,
        counts=counts,
        ages=ages,
        disliked=Rows(np.zeros_like(visits.offsets), visits.values[:0]),
        dated=False,
        records=Records(digests=_digests(file.manifest["inputs"])),
    )
    return judged(data)


def _recommender(file: Archive, data: Interactions) -> Recommender:
    method: Any = METHODS[file.manifest["method"]]
    if method is TwoStage:
        return _two_stage(file, data)

    # The other methods hold their factors, and after them what is their own.
    parts = [file["user_factors"], file["place_factors"]]
    if method is GeoMf:
        parts += [
            file["place_cells"],
            file["place_influence"],
            _rows(file, "activity"),
            file["activity_weights"],
        ]
    elif issubclass(method, Bpr):
        parts += _optional(file, "user_priors", "place_priors")
    return method(data, method.Settings(**file.manifest["settings"]), *parts)


def _two_stage(file: Archive, data: Interactions) -> TwoStage:
    nearby, nearby_weights = _optional(file, "nearby", "nearby_weights")
    sources = Sources(
        alike=_rows(file, "alike"),
        alike_weights=file["alike_weights"],
        nearby=nearby,
        nearby_weights=nearby_weights,
        place_features=file["place_signals"],
        users=file["user_factors"],
        places=file["place_factors"],
        gram=file["place_gram"],
        # Its ranker learnt from histories in which every place led to others.
        followable=np.ones(data.n_places, bool),
        shared=np.ones(data.n_places, bool),
    )
    names = ("first", "first_bias", "second", "second_bias", "last")
    layers = tuple(file[f"ranker_{name}"] for name in names)
    tuning = file.manifest["tuning"]
    return TwoStage(
        data=data,
        settings=TwoStage.Settings(**_TWO_STAGE | file.manifest["settings"]),
        sources=sources,
        ranker=Ranker(file["ranker_inputs"], layers),
        examples=tuning["lessons learnt from"],
        epochs=tuning["ranker epochs"],
        pairs=len(data.counts),
    )
