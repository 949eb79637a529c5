"""The public functions and classes."""

from collections.abc import Sequence
from typing import Annotated

from placelore import query as q
from placelore import runtime
from placelore.api.atlas import Atlas, embed
from placelore.api.evaluation import evaluate_atlas
from placelore.api.guide import Guide, evaluate_guide, fit
from placelore.outputs import PathLike
from placelore.query import Form, Param
from placelore.settings import checked
from placelore.storage import Archive

__all__ = ["Atlas", "Guide", "embed", "evaluate_atlas", "evaluate_guide", "fit", "load", "serve"]


def load(path: PathLike) -> Atlas | Guide:
    """Open a saved atlas or guide."""
    archive = Archive(path)
    return Atlas.opened(archive) if archive.kind == "atlas" else Guide.opened(archive)


def serve(
    *models: Atlas | Guide | PathLike,
    host: Annotated[
        str, Param("The address to listen on. Any but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, Param("0 takes any free one.")] = 8000,
    token: str | None = None,
    allow_hosts: Annotated[
        str | Sequence[str],
        Param(
            "A name that clients use for this server.",
            Form.LIST,
            flags=("--allow-host",),
            metavar="NAME",
        ),
    ] = (),
    tiles: Annotated[
        str | None,
        Param("Street tiles, with {z}, {x} and {y}. Default: OpenStreetMap's.", metavar="URL"),
    ] = None,
    workers: Annotated[
        int | None, Param("Processes that answer. Default: one for each core, up to 4.")
    ] = None,
    quiet: q.Quiet = False,
) -> None:
    """Answer queries over HTTP until interrupted, for an atlas, a guide, or one of each.

    A model that is given by its path is loaded again whenever its file is replaced.

    Args:
        host: The address to listen on. Any but loopback needs a token.
        token: What clients must send, as ``Authorization: Bearer TOKEN``.
        allow_hosts: Names that clients use for this server, such as a proxy's. They need a token too.
        tiles: The address of the map's street tiles.
    """
    for module in ("fastapi", "uvicorn"):
        runtime.optional(module, "serve")
    from placelore.web.server.access import Access
    from placelore.web.server.app import create_app, run

    access = Access(host, token, [allow_hosts] if isinstance(allow_hosts, str) else allow_hosts)
    workers = (
        min(runtime.all_threads(), 4)
        if workers is None
        else checked("workers", workers, 1, 256, whole=True)
    )
    opened = [model if isinstance(model, Atlas | Guide) else load(model) for model in models]
    watched = {
        one.kind: one.path
        for one, given in zip(opened, models, strict=True)
        if one is not given and one.path
    }
    run(create_app(opened, access, tiles, workers, watched), access.host, port, quiet)
