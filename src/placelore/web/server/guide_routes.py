"""The endpoints of a guide that are not simply its queries. Each function takes the public ``placelore.Guide``."""

from typing import Any

from placelore.web.pages import guide_page
from placelore.web.server.routes import Reply, Route


def routes(owner: Any, tiles: str | None) -> list[Route]:
    def recommend_map(guide: Any, explain: bool = True, **values: Any) -> Reply:
        """A page that shows one person's places and recommendations."""
        return Reply(guide_page(guide, tiles=tiles, **values).html.encode(), "text/html")

    as_page: dict[str, Any] = {
        "response_model": None,
        "responses": {200: {"content": {"text/html": {}}}},
    }
    return [
        Route("/recommend/map", recommend_map, ("GET",), takes=owner.recommend, documented=as_page)
    ]
