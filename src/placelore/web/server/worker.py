"""A worker process: it maps the models, and answers one request at a time from its standard input.

Messages are pickles, each after its length. They pass only between the server and its own
children, over pipes.
"""

import importlib
import os
import pickle
import struct
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from placelore.errors import ModelFileError, PlaceloreError, UnknownIdError
from placelore.storage import Archive
from placelore.web.server import atlas_routes
from placelore.web.server.routes import Reply, Route, ServedModel, as_json, method_routes, refusal

LENGTH = struct.Struct("<Q")


@dataclass(frozen=True)
class Snapshot:
    """A copy of a model's file that only the server can change."""

    owner: type[ServedModel]  # The class Atlas or Guide.
    path: Path  # Of the original, for messages and titles.
    handle: int | str  # A descriptor that workers inherit. On Windows, a name that goes with it.
    digest: str


@dataclass(frozen=True)
class Setup:
    """The first message to a worker."""

    snapshots: dict[str, Snapshot]  # By kind.
    tiles: str | None
    # Those that define the models' parts, which a method from outside the package is among.
    modules: list[str]


@dataclass(frozen=True)
class Ready:
    """A worker's first answer."""

    info: Reply
    periods: list[str]  # Those that the atlas has learnt, and so answers at once.


def routes(owner: type[ServedModel], tiles: str | None, digest: str = "") -> dict[str, Route]:
    """Return every endpoint of a kind of model, by its path."""
    found = method_routes(owner, tiles)
    if owner.kind == "atlas":
        found += atlas_routes.routes(tiles, digest)
    return {route.endpoint.path: route for route in found}


def framed(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(data)) + data


def _opened(snapshot: Snapshot) -> ServedModel:
    descriptor = snapshot.handle
    if isinstance(descriptor, str):
        descriptor = os.open(descriptor, os.O_RDONLY | os.O_TEMPORARY)  # type: ignore[attr-defined]
    archive = Archive(snapshot.path, descriptor=descriptor)
    archive.read_all()
    return snapshot.owner.opened(archive)


def _status(error: PlaceloreError) -> int:
    if isinstance(error, UnknownIdError):
        return 404
    return 500 if isinstance(error, ModelFileError) else 422


def _answer(route: Route, model: ServedModel, values: dict[str, Any]) -> Reply:
    try:
        return route.answer(model, values)
    except PlaceloreError as error:
        return refusal(_status(error), str(error))
    except Exception as error:
        # The error's own words may hold a user's id, so only its place is logged.
        print(
            f"{route.endpoint.path} failed: {type(error).__name__}",
            *traceback.format_tb(error.__traceback__),
            file=sys.stderr,
        )
        return refusal(500, "The server failed on this request. Its log says where.")


def main() -> None:
    requests = sys.stdin.buffer
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must stay out of the replies.

    def receive() -> Any:
        length = requests.read(LENGTH.size)
        return pickle.loads(requests.read(*LENGTH.unpack(length))) if length else sys.exit()

    def send(message: object) -> None:
        replies.write(framed(message))
        replies.flush()

    setup: Setup = receive()
    try:
        for module in setup.modules:
            importlib.import_module(module)
        models = {kind: _opened(one) for kind, one in setup.snapshots.items()}
        facts = pd.concat([model.info().assign(model=kind) for kind, model in models.items()])
    except PlaceloreError as error:
        return send(error)
    known = {
        kind: routes(one.owner, setup.tiles, one.digest) for kind, one in setup.snapshots.items()
    }
    periods = list(models["atlas"].model.recipe.periods) if "atlas" in models else []
    send(Ready(as_json(facts), periods))
    while True:
        kind, path, values = receive()
        send(_answer(known[kind][path], models[kind], values))
