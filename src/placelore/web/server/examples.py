"""The schema's examples: for each endpoint, a request that the served model has answered.

Nothing here knows what a model can do. Each suggestion is simply asked, and where none is answered,
the model's own refusal says why.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from copy import deepcopy
from typing import Any, NamedTuple

from pydantic import ValidationError

from placelore.errors import PlaceloreError
from placelore.web.server.routes import MAX_SECONDS, Reply, Route
from placelore.web.server.schemas import given_values, schema
from placelore.web.server.serving import Generation, Serving
from placelore.web.server.suggestions import SUGGESTING, Values
from placelore.web.server.worker import Question

# A model that cannot answer says so at once. One that is still at work after this long can answer.
TRIAL_SECONDS = 20.0
_OK = 200
_TOO_MANY_REQUESTS = 429
_STOPPED = 503
_RETRY_SECONDS = 1.0
_SILENT_SECONDS = 1.0
_NO_USER = "It needs a user's id, and the server never suggests one. Take it from your records."
_NO_PLACE = "It needs a place's id, and this guide has no place that an example may name."


class Example(NamedTuple):
    """A request that works, or else the reason why there is none."""

    values: Values | None = None
    reason: str = ""


class _ReplacedError(Exception):
    """A model was replaced while its examples were being tried."""


class Examples:
    """The examples for the models that are served now. They are found when first asked for.

    Args:
        serving: The models and their workers.
        routes: The routes that the schema lists, by their kind of model.
    """

    def __init__(self, serving: Serving, routes: Mapping[str, list[Route]]) -> None:
        self._serving = serving
        self._routes = routes
        self._lock = asyncio.Lock()
        self._digests: dict[str, str] = {}  # Of the file that each kind's examples are for.
        self._found: dict[tuple[str, str], Example] = {}  # By path and method.

    async def schema_text(self, bare_schema: dict[str, Any]) -> AsyncIterator[str]:
        """Yield an OpenAPI document with the examples in it, as JSON.

        Clients give up on a server that is silent for some seconds. So while the examples are being
        tried, this yields spaces, which JSON allows before a value.
        """
        # The trials go on if the client leaves, so that the next one need not begin them again.
        work = self._serving.spawn(self._added_to(bare_schema))
        await asyncio.wait([work], timeout=_SILENT_SECONDS)
        while not work.done():
            yield " "
            await asyncio.wait([work], timeout=_SILENT_SECONDS)
        yield json.dumps(work.result(), indent=2)

    async def _added_to(self, bare_schema: dict[str, Any]) -> dict[str, Any]:
        document = deepcopy(bare_schema)
        async with self._lock:
            await self._bring_up_to_date()
            for (path, method), example in self._found.items():
                _add(document["paths"][path][method.lower()], example)
        return document

    async def _bring_up_to_date(self) -> None:
        failed: set[str] = set()
        while True:
            generation = self._serving.current
            outdated = [
                kind
                for kind, snapshot in generation.snapshots.items()
                if self._digests.get(kind) != snapshot.digest and kind not in failed
            ]
            if not outdated:
                return
            kind = outdated[0]
            try:
                self._found |= await self._of_model(generation, kind)
            except _ReplacedError:
                continue
            except PlaceloreError as error:
                # The schema is still of use, and the next request for it tries again.
                self._digests.pop(kind, None)
                self._found |= self._without_examples(kind, str(error))
                failed.add(kind)
                continue
            self._digests[kind] = generation.snapshots[kind].digest

    def _without_examples(self, kind: str, reason: str) -> dict[tuple[str, str], Example]:
        endpoints = [route.endpoint for route in self._routes[kind]]
        return {
            (endpoint.path, method): Example(reason=reason)
            for endpoint in endpoints
            for method in endpoint.methods
        }

    async def _of_model(self, generation: Generation, kind: str) -> dict[tuple[str, str], Example]:
        reply = await self._ask(generation, Question(kind, SUGGESTING.path, {}), MAX_SECONDS)
        if reply.status != _OK:
            raise PlaceloreError(json.loads(reply.body)["detail"])
        suggested = json.loads(reply.body)
        found = {}
        for route in self._routes[kind]:
            path = route.endpoint.path
            example = await self._first_answered(generation, kind, route, suggested[path])
            for method in route.endpoint.methods:
                found[path, method] = example
            if "GET" in route.endpoint.methods and not _fits_a_query(example.values or {}):
                plain = list(filter(_fits_a_query, suggested[path]))
                found[path, "GET"] = await self._first_answered(generation, kind, route, plain)
        return found

    async def _first_answered(
        self, generation: Generation, kind: str, route: Route, suggested: list[Values]
    ) -> Example:
        """Try some requests in turn. One whose answer has no rows is only a last resort."""
        request_type = schema(route)
        answered = []
        reason = _NO_USER if route.endpoint.path == "/history" else _NO_PLACE
        for values in suggested:
            try:
                request = request_type.model_validate(values)
            except ValidationError:
                reason = "The model's ids or names are longer than a request may hold."
                continue
            question = Question(kind, route.endpoint.path, given_values(request))
            reply = await self._ask(generation, question, TRIAL_SECONDS)
            if reply.status not in (_OK, _STOPPED):
                reason = json.loads(reply.body)["detail"]
            elif reply.status == _STOPPED or route.gives_page or json.loads(reply.body)["results"]:
                return Example(values)
            else:
                answered.append(values)
        return Example(answered[0]) if answered else Example(reason=reason)

    async def _ask(self, generation: Generation, question: Question, seconds: float) -> Reply:
        """Ask the workers for slow work, so that no look-up waits for an example."""
        # The queue of a generation that has been retired would never answer.
        while generation is self._serving.current:
            reply = await generation.slow.ask(question, seconds)
            if reply.status != _TOO_MANY_REQUESTS:
                return reply
            await asyncio.sleep(_RETRY_SECONDS)
        raise _ReplacedError


def _fits_a_query(values: Values) -> bool:
    """Say whether a query string can hold these values. It cannot hold a table or a polygon."""
    for value in values.values():
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, dict) for item in items):
            return False
    return True


def _add(operation: dict[str, Any], example: Example) -> None:
    """Put an example where OpenAPI has it: in the body, or else in each of its parameters."""
    if example.values is None:
        operation["description"] = f"This has no example on the served model. {example.reason}"
        operation["x-no-example"] = example.reason
    elif "requestBody" in operation:
        operation["requestBody"]["content"]["application/json"]["example"] = example.values
    else:
        for parameter in operation["parameters"]:
            if parameter["name"] in example.values:
                parameter["example"] = example.values[parameter["name"]]
