"""The endpoints of a guide."""

import pandas as pd
from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse

from placelore.guide.model import Guide
from placelore.guide.request import as_ids
from placelore.web.pages import guide_page
from placelore.web.server import questions as q
from placelore.web.server.lanes import Lane, page_of, route


def _known_exclusions(guide: Guide, question: q.Recommend) -> tuple[list[str], list[str]]:
    """Those that are places of the guide, and a note on the rest, where the library would warn on the server's log."""
    given = as_ids(question.exclude)
    known = [name for name in given if name in guide.log.place_rows]
    unknown = len(given) - len(known)
    return known, [f"{unknown:,} of the places to exclude are not in this guide."] if unknown else []


def recommend(guide: Guide, question: q.Recommend) -> pd.DataFrame:
    """The best places for some users, or for a newcomer described by visits, friends or a position."""
    exclude, notes = _known_exclusions(guide, question)
    table = guide.recommend(**question.keywords("exclude"), exclude=exclude or None)
    table.attrs["notes"] = [*table.attrs.get("notes", []), *notes]
    return table


def recommend_regions(guide: Guide, question: q.RecommendRegions) -> pd.DataFrame:
    """The regions that a person would like."""
    return guide.recommend_regions(**question.keywords())


def history(guide: Guide, question: q.History) -> pd.DataFrame:
    """A user's places, most visited first."""
    return page_of(guide.history(question.user), question)


def add_routes(app: FastAPI, lane: Lane, tiles: str | None) -> None:
    def recommend_map(guide: Guide, question: q.Recommend) -> Response:
        """A page that shows one person's places and recommendations."""
        exclude = _known_exclusions(guide, question)[0]
        page = guide_page(guide, tiles=tiles, exclude=exclude, **question.keywords("exclude", "explain"))
        return HTMLResponse(page.html)

    route(app, "/recommend", recommend, lambda _: lane, tags=["guide"])
    route(app, "/recommend/regions", recommend_regions, lambda _: lane, tags=["guide"])
    route(app, "/history", history, lambda _: lane, tags=["guide"])
    as_page = {"response_model": None, "response_class": HTMLResponse, "tags": ["guide"]}
    route(app, "/recommend/map", recommend_map, lambda _: lane, ("GET",), **as_page)
