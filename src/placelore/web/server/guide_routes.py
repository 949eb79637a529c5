"""The endpoints of a guide that are not simply its queries. Each function takes the public ``placelore.Guide``."""

from typing import Any

import pandas as pd
from fastapi import Response
from fastapi.responses import HTMLResponse

from placelore.guide.request import as_ids
from placelore.web.pages import guide_page
from placelore.web.server.routes import Route


def _known_exclusions(guide: Any, exclude: Any) -> tuple[list[str], list[str]]:
    """Those that are places of the guide, and a note on the rest, where the library would warn on the server's log."""
    given = as_ids(exclude)
    known = [name for name in given if name in guide.log.place_rows]
    unknown = len(given) - len(known)
    return known, [f"{unknown:,} of the places to exclude are not in this guide."] if unknown else []


def recommend(guide: Any, exclude: Any = None, **values: Any) -> pd.DataFrame:
    """The best places for some users, or for a newcomer described by visits, friends or a position."""
    exclude, notes = _known_exclusions(guide, exclude)
    table = guide.recommend(exclude=exclude or None, **values)
    table.attrs["notes"] = [*table.attrs.get("notes", []), *notes]
    return table


def routes(owner: Any, tiles: str | None) -> list[Route]:
    def recommend_map(guide: Any, exclude: Any = None, explain: bool = True, **values: Any) -> Response:
        """A page that shows one person's places and recommendations."""
        return HTMLResponse(guide_page(guide, tiles=tiles, exclude=_known_exclusions(guide, exclude)[0], **values).html)

    as_page = {"response_model": None, "response_class": HTMLResponse}
    return [
        Route("/recommend", recommend, takes=owner.recommend),
        Route("/recommend/map", recommend_map, ("GET",), takes=owner.recommend, documented=as_page),
    ]
