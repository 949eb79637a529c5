"""The endpoints of an atlas. Each function takes the public ``placelore.Atlas``."""

from typing import Any

import numpy as np
import pandas as pd
from fastapi import FastAPI, Response

from placelore.atlas import ids
from placelore.errors import InputError
from placelore.web import atlas_data
from placelore.web.packing import pack
from placelore.web.pages import shown_layers
from placelore.web.server import questions as q
from placelore.web.server.lanes import Lane, page_of, route
from placelore.web.server.polygons import polygon


def regions(atlas: Any, question: q.Regions) -> pd.DataFrame:
    """The regions, and how much is known of each."""
    table = atlas.view(question.period).regions
    return page_of(table[ids.in_layer(table, question.layer)], question)


def similar(atlas: Any, question: q.Similar) -> pd.DataFrame:
    """What is like a region, place or word, or like the circle at a position."""
    return atlas.similar(**question.keywords())


def profile(atlas: Any, question: q.Profile) -> pd.DataFrame:
    """What regions are like, by category."""
    return page_of(atlas.profile(*question.id, **question.keywords("id", "offset", "limit")), question)


def compare(atlas: Any, question: q.Compare) -> pd.DataFrame:
    """How two regions differ, or one region in two periods."""
    return atlas.compare(**question.keywords())


def search(atlas: Any, question: q.Search) -> pd.DataFrame:
    """The regions, places or words that best match some words."""
    return atlas.search(**question.keywords())


def vectors(atlas: Any, question: q.Vectors) -> pd.DataFrame:
    """The vectors of regions, places or words."""
    table = atlas.vectors(**question.keywords("id", "offset", "limit", *["layer"] * bool(question.id)))
    if question.id:
        table = table.iloc[[ids.find(atlas.view().city, name, [question.kind])[1] for name in question.id]]
    rows = page_of(table, question)
    listed = pd.DataFrame({"id": rows.index, "vector": rows.to_numpy(np.float64).round(7).tolist()})
    listed.attrs = rows.attrs
    return listed


def clusters(atlas: Any, question: q.Clusters) -> pd.DataFrame:
    """Each region's type of area."""
    return page_of(atlas.clusters(**question.keywords("offset", "limit")), question)


def changes(atlas: Any, question: q.Question) -> pd.DataFrame:
    """The regions that the last update changed most."""
    return atlas.changes()


def _with_site(atlas: Any, question: q.Site) -> tuple[Any, str]:
    grown, name = atlas.with_site(polygon(question.geometry))
    if not grown.view(question.period).filled[-1]:
        raise InputError(
            "This site holds no places or texts, so nothing is known of it. Is it in the atlas's city, "
            "and are its corners given as [LON, LAT]?"
        )
    return grown, name


def infer(atlas: Any, question: q.Infer) -> pd.DataFrame:
    """The regions that are like a polygon. Its size and features come as `site`, and its categories as `profile`."""
    grown, name = _with_site(atlas, question)
    table = grown.similar(name, **question.keywords("geometry", "categories"))
    scores = grown.profile(name, categories=question.categories, period=question.period)
    facts = grown.view(question.period).regions.drop(columns=["id", "layer", "name"]).tail(1).to_dict("records")[0]
    facts["features"] = grown.vectors(period=question.period).iloc[-1].astype(float).round(7).tolist()
    table.attrs = {
        "notes": scores.attrs["notes"],
        "site": facts,
        "profile": scores.drop(columns=["id", "name"]).to_dict("records"),
    }
    return table


def site(atlas: Any, question: q.Site) -> Response:
    """What the map page shows of a polygon, in the page's own format."""
    grown, _ = _with_site(atlas, question)
    row, shown = np.array([len(atlas.view().regions)]), np.concatenate(list(shown_layers(atlas.view(), None).values()))
    described = {
        "facts": atlas_data.region_facts(grown.view(), row, shown),
        "during": atlas_data.period_facts(grown, question.period, row, None),
        "texts": atlas_data.text_counts(grown.view(question.period), row),
    }
    return Response(pack(described), media_type="application/octet-stream")


def _with_tables(question: q.Question, *tables: str) -> dict[str, Any]:
    """As objects, so that a long whole number beside a blank does not become a rounded float."""
    given = question.keywords()
    frames = {name: _frame(given[name]) for name in tables if name in given}
    return {**given, **frames, "quiet": True}


def _frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    if len({name for row in rows for name in row}) > q.MAX_COLUMNS:
        raise InputError(f"A table can have {q.MAX_COLUMNS} columns.")
    return pd.DataFrame(rows, dtype=object)


def annotate(atlas: Any, question: q.Annotate) -> pd.DataFrame:
    """Your points, each with its region and the category scores of its surroundings."""
    return atlas.annotate(**_with_tables(question, "points"))


def sites(atlas: Any, question: q.Sites) -> pd.DataFrame:
    """Where to open a place of some category. Tables need POST."""
    return atlas.sites(**_with_tables(question, "candidates", "own", "success"))


def predict(atlas: Any, question: q.Predict) -> pd.DataFrame:
    """A value for every region or point, estimated from those that have it."""
    return atlas.predict(**_with_tables(question, "targets"))


def add_routes(app: FastAPI, quick: Lane, slow: Lane) -> None:
    """Look-ups go to one lane and work that takes seconds to the other, so that the first never wait for the second."""
    named = [None, *quick.model.store.manifest["periods"]]

    def suited(question: Any) -> Lane:
        given = question.keywords()
        learnt = given.get("period") in named and given.get("other_period") in named
        many = isinstance(question, q.Profile) and not question.id
        return quick if learnt and not many and not given.keys() & {"at", "categories"} else slow

    function: Any
    for function in (regions, similar, profile, compare, search, vectors, changes):
        route(app, f"/{function.__name__}", function, suited, tags=["atlas"])
    for function in (clusters, sites):
        route(app, f"/{function.__name__}", function, lambda _: slow, tags=["atlas"])
    for function in (infer, annotate, predict):
        route(app, f"/{function.__name__}", function, lambda _: slow, ("POST",), tags=["atlas"])
    route(app, "/map/site", site, lambda _: slow, ("POST",), include_in_schema=False)
