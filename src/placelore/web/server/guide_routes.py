"""The endpoints of a guide that are not simply its queries. Each function takes the public ``placelore.Guide``."""

from typing import Any

from fastapi import Response
from fastapi.responses import HTMLResponse

from placelore.web.pages import guide_page
from placelore.web.server.routes import Route


def routes(owner: Any, tiles: str | None) -> list[Route]:
    def recommend_map(guide: Any, explain: bool = True, **values: Any) -> Response:
        """A page that shows one person's places and recommendations."""
        return HTMLResponse(guide_page(guide, tiles=tiles, **values).html)

    as_page = {"response_model": None, "response_class": HTMLResponse}
    return [Route("/recommend/map", recommend_map, ("GET",), takes=owner.recommend, documented=as_page)]
