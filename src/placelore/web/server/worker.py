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
from typing import Any, BinaryIO, NamedTuple

import pandas as pd

from placelore.errors import PlaceloreError
from placelore.storage import Archive
from placelore.web.server import atlas_routes
from placelore.web.server.maps import Maps
from placelore.web.server.routes import (
    Reply,
    Route,
    ServedModel,
    as_json,
    method_routes,
    refusal,
)
from placelore.web.server.suggestions import SUGGESTING, suggestions
from placelore.web.server.wording import without_flags

LENGTH = struct.Struct("<Q")  # This comes before each message.
_STDOUT = 1
_STDERR = 2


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
    maps: Maps
    # Those that define the models' parts, which a method from outside the package is among.
    modules: list[str]


@dataclass(frozen=True)
class Ready:
    """A worker's first answer."""

    info: Reply
    periods: list[str]  # Those that the atlas has learnt, and so answers at once.


class Question(NamedTuple):
    """Every later message to a worker. The answer to it is a ``Reply``."""

    kind: str  # Of the model that is asked.
    path: str  # Of the endpoint.
    values: dict[str, Any]


def routes(owner: type[ServedModel], maps: Maps, digest: str = "") -> dict[str, Route]:
    """Return every endpoint of a kind of model, by its path."""
    offered = method_routes(owner, maps.tiles)
    if owner.kind == "atlas":
        offered += atlas_routes.routes(maps, digest)
    return {route.endpoint.path: route for route in offered}


def answered_routes(setup: Setup) -> dict[str, dict[str, Route]]:
    """Return all that a worker can be asked, by the kind of model and then by path."""
    internal = {SUGGESTING.path: Route(suggestions)}
    return {
        kind: routes(snapshot.owner, setup.maps, snapshot.digest) | internal
        for kind, snapshot in setup.snapshots.items()
    }


def framed(message: object) -> bytes:
    """Return a message as it goes over a pipe."""
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(data)) + data


def main() -> None:
    """Open the models, and then answer questions until the server closes the pipe."""
    requests = sys.stdin.buffer
    # Whatever a library prints must stay out of the replies, so it goes to the server's log.
    replies = os.fdopen(os.dup(_STDOUT), "wb")
    os.dup2(_STDERR, _STDOUT)

    setup: Setup = _receive(requests)
    try:
        for module in setup.modules:
            importlib.import_module(module)
        models = {kind: _opened(snapshot) for kind, snapshot in setup.snapshots.items()}
        ready = _ready(models)
    except PlaceloreError as error:
        _send(replies, error)
        return
    routes_by_kind = answered_routes(setup)
    _send(replies, ready)

    while True:
        kind, path, values = _receive(requests)
        route = routes_by_kind[kind][path]
        _send(replies, _answer(route, models[kind], values))


def _receive(pipe: BinaryIO) -> Any:
    """Read the next message, or end the process if the server has gone."""
    header = pipe.read(LENGTH.size)
    if not header:
        sys.exit()
    [length] = LENGTH.unpack(header)
    return pickle.loads(pipe.read(length))


def _send(pipe: BinaryIO, message: object) -> None:
    pipe.write(framed(message))
    pipe.flush()


def _opened(snapshot: Snapshot) -> ServedModel:
    descriptor = snapshot.handle
    if isinstance(descriptor, str):
        descriptor = os.open(descriptor, os.O_RDONLY | os.O_TEMPORARY)  # type: ignore[attr-defined]
    archive = Archive(snapshot.path, descriptor=descriptor)
    archive.read_all()
    return snapshot.owner.opened(archive)


def _ready(models: dict[str, ServedModel]) -> Ready:
    tables = [model.info().assign(model=kind) for kind, model in models.items()]
    periods = []
    if "atlas" in models:
        periods = list(models["atlas"].model.recipe.periods)
    facts = pd.concat(tables)
    # The account of the inputs was written for the command line.
    facts["value"] = facts["value"].map(without_flags)
    return Ready(as_json(facts), periods)


def _answer(route: Route, model: ServedModel, values: dict[str, Any]) -> Reply:
    try:
        return route.answer(model, values)
    except Exception as error:
        # The error's own words may hold a user's id, so only its place is logged.
        headline = f"{route.endpoint.path} failed: {type(error).__name__}"
        frames = traceback.format_tb(error.__traceback__)
        print(headline, *frames, file=sys.stderr)
        return refusal(500, "The server failed on this request. Its log says where.")
