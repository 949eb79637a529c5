"""Serving models over HTTP."""

from __future__ import annotations

from contextlib import ExitStack, closing

from placelore import runtime
from placelore.api.atlas import Atlas
from placelore.api.building import opened
from placelore.api.guide import Guide
from placelore.api.table import public
from placelore.api.types import Columns, Names, PathLike, Source
from placelore.atlas.queries import changes
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.query import as_ids
from placelore.storage import Archive

_MOST_DEFAULT_WORKERS = 4


@public
def serve(
    *models: Atlas | Guide | PathLike,
    since: Atlas | PathLike | None = None,
    show: Source | None = None,
    columns: Columns | None = None,
    crs: str | None = None,
    encoding: str | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    allow_hosts: Names = (),
    tiles: str | None = None,
    workers: int | None = None,
    quiet: bool = False,
) -> None:
    """Answer queries over HTTP, and show the map, until interrupted.

    A model that is given by its path is loaded again whenever its file is replaced. The server
    needs the extra `serve`.

    Args:
        *models: An atlas, a guide, or one of each.
        since: An earlier atlas, with which /changes compares the atlas. The atlas is then not
            loaded again when its file is replaced.
        show: Tables to draw on the atlas's map, as `map` draws them. They are read only once.
        columns: The columns of roles that are not recognised by name, each under its
            TABLE.ROLE, such as places.category.
        crs: The coordinate system of inputs that declare none, such as EPSG:2263 or GCJ-02.
        encoding: The encoding of the files that are not in Unicode, such as cp1250 or cp932.
        host: The address to listen on. Any but loopback needs a token.
        port: The port to listen on. 0 takes any free one.
        token: What clients must send as a bearer token. The command also reads it from
            PLACELORE_TOKEN, which is safer.
        allow_hosts: The names that clients use for this server, such as a proxy's. They need a
            token too.
        tiles: The address of street tiles, with {z}, {x} and {y}. Default: OpenStreetMap's.
        workers: How many processes answer. Default: one for each core, up to 4.
        quiet: Print no progress and no account.

    Examples:
        >>> import placelore
        >>> placelore.serve("town.atlas", "town.guide", port=8000)  # doctest: +SKIP
    """
    for module in ("fastapi", "uvicorn", "prometheus_client"):
        runtime.optional(module, "serve")
    from placelore.web.server.access import Access
    from placelore.web.server.app import create_app, run
    from placelore.web.server.maps import Maps, read_for_map

    access = Access(host, token, as_ids(allow_hosts))
    if workers is None:
        workers = min(runtime.all_threads(), _MOST_DEFAULT_WORKERS)
    served = []
    watched = {}
    answers = []
    # The workers map copies, and Windows cannot replace a file that stays open here.
    with ExitStack() as open_files:
        for model in models:
            if isinstance(model, Atlas | Guide):
                served.append(model)
                continue
            archive = open_files.enter_context(closing(Archive(model)))
            served.append(opened(archive))
            if since is not None and archive.kind == Atlas.kind:
                archive.read_all()
            else:
                watched[archive.kind] = archive.path
        if show is not None:
            reading = ReadOptions(columns or {}, crs=crs, encoding=encoding)
            answers = read_for_map(show, reading, _atlas_to_show_on(served).model)
    if since is not None:
        served = _compared(served, since)
    app = create_app(served, access, Maps(tiles, answers), workers, watched)
    run(app, access.host, port, quiet)


def _atlas_to_show_on(models: list[Atlas | Guide]) -> Atlas:
    for model in models:
        if isinstance(model, Atlas):
            return model
    raise InputError("--show draws on the map of the atlas that is served, and there is none.")


def _compared(models: list[Atlas | Guide], since: Atlas | PathLike) -> list[Atlas | Guide]:
    """Return the models, with an atlas whose changes are those since an earlier one."""
    if isinstance(since, Atlas):
        earlier = since
    else:
        archive = Archive(since)
        earlier = Atlas.opened(archive)
        archive.read_all()
    atlases = [model for model in models if isinstance(model, Atlas)]
    if not atlases:
        raise InputError("--since is compared with the atlas that is served, and there is none.")
    compared = [Atlas(changes.kept(atlas.model, earlier.model), atlas.path) for atlas in atlases]
    return [*compared, *(model for model in models if isinstance(model, Guide))]
