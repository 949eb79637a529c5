"""Fetching files over HTTP into a cache, with resumption and a checksum."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path

import httpx
import platformdirs

from placelore import runtime
from placelore.errors import InputError

MAX_EXTRACT_BYTES = 8_000_000_000  # More than any country's extract that has no smaller parts.
_MAX_TEXT_BYTES = 100_000_000  # Geofabrik's index has 4 MB.
_TIMEOUT_S = 60
_MOST_FRUITLESS_TRIES = 3
_CHECKSUM_TRIES = 2  # The files are made anew each day, perhaps while one is being fetched.


class UnreachableError(InputError):
    """A server gave no answer, or stopped answering."""


@contextmanager
def connect() -> Iterator[httpx.Client]:
    """Open a client that follows redirects, and that asks for the bytes as they are stored."""
    headers = {"User-Agent": f"placelore/{version('placelore')}", "Accept-Encoding": "identity"}
    with httpx.Client(follow_redirects=True, timeout=_TIMEOUT_S, headers=headers) as client:
        yield client


def fetch_text(client: httpx.Client, url: str) -> bytes:
    """Return a small file. If its server cannot be reached, return the copy that came last."""
    kept = _cache_folder(url) / "copy"
    content = bytearray()
    try:
        with _response(client, url) as response:
            for piece in response.iter_bytes():
                content += piece
                _check_size(url, len(content), _MAX_TEXT_BYTES)
    except UnreachableError:
        if not kept.exists():
            raise
        runtime.say(f"{_shown(url)} cannot be reached, so the copy in the cache is used.")
        return kept.read_bytes()
    kept.write_bytes(content)
    return bytes(content)


def fetch_extract(client: httpx.Client, url: str) -> Path:
    """Return the cached copy of an extract, having fetched it if the server's differs.

    A copy is named after its checksum. So a part of yesterday's file is never continued with
    today's, and a copy with the right name is whole.
    """
    folder = _cache_folder(url)
    for _ in range(_CHECKSUM_TRIES):
        checksum = _published_checksum(client, url)
        whole = folder / f"{checksum}.osm.pbf"
        if whole.exists():
            runtime.say(f"The cache holds it already, as {whole}")
            return whole

        part = folder / f"{checksum}.part"
        _complete(client, url, part)
        with part.open("rb") as file:
            found = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
        if found.hexdigest() == checksum:
            part.replace(whole)
            for older in set(folder.iterdir()) - {whole}:
                older.unlink()
            runtime.say(f"Its checksum is right. The cache holds it as {whole}")
            return whole
        part.unlink()
    raise InputError(
        f"{_shown(url)} does not have the checksum that is published beside it, so it was thrown "
        "away. The server may be in the middle of its daily update. Try again later, or give "
        "another --mirror."
    )


def _cache_folder(url: str) -> Path:
    """Return a folder for one address. Its name takes nothing from the server's text as it is."""
    readable = re.sub(r"[^\w-]+", "-", url.rpartition("/")[2])[:60]
    digest = hashlib.sha256(url.encode()).hexdigest()[:12]
    folder = platformdirs.user_cache_path("placelore") / "downloads" / f"{readable}-{digest}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _published_checksum(client: httpx.Client, url: str) -> str:
    """Read the file beside an extract, which is in the format of md5sum."""
    found = re.match(rb"\s*([0-9a-fA-F]{32})\b", fetch_text(client, url + ".md5"))
    if not found:
        raise InputError(f"{_shown(url)}.md5 holds no checksum. Give another --mirror.")
    return found[1].decode().lower()


def _complete(client: httpx.Client, url: str, part: Path) -> None:
    """Fetch what a partial file lacks. Go on after a cut, for as long as that gets further."""
    part.touch()
    furthest = part.stat().st_size
    fruitless_tries = 0
    while True:
        try:
            _append(client, url, part)
            return
        except UnreachableError as error:
            size = part.stat().st_size
            if size <= furthest:
                fruitless_tries += 1
            furthest = max(furthest, size)
            if fruitless_tries == _MOST_FRUITLESS_TRIES:
                raise UnreachableError(
                    f"{error} The same command goes on from the {size / 1e6:,.1f} MB that came."
                ) from error


def _append(client: httpx.Client, url: str, part: Path) -> None:
    """Ask once for the rest of a file, and add what comes."""
    size = part.stat().st_size
    with _response(client, url, start=size) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # Nothing is left.
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:
            size = 0  # A server may ignore the range, and send all.
        total = None
        if "Content-Length" in response.headers:
            total = size + int(response.headers["Content-Length"])
            _check_size(url, total, MAX_EXTRACT_BYTES)

        label = f"Fetching {total / 1e6:,.1f} MB" if total else "Fetching"
        with part.open("ab") as file, runtime.progress(label, total) as advance:
            file.truncate(size)
            advance(size)
            for piece in response.iter_raw():
                size += len(piece)
                _check_size(url, size, MAX_EXTRACT_BYTES)
                file.write(piece)
                advance(len(piece))


@contextmanager
def _response(client: httpx.Client, url: str, start: int = 0) -> Iterator[httpx.Response]:
    """Stream a file from some byte on, and turn each failure into one of our own errors."""
    headers = {"Range": f"bytes={start}-"} if start else {}
    try:
        with client.stream("GET", url, headers=headers) as response:
            status = response.status_code
            refusal = f"{_shown(url)} answered {status}, {response.reason_phrase}."
            if response.is_server_error:
                raise UnreachableError(refusal)
            if response.is_client_error and status != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                raise InputError(refusal)
            yield response
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        reason = str(error).rstrip(".") or type(error).__name__
        raise UnreachableError(f"{_shown(url)} could not be fetched: {reason}.") from error


def _check_size(url: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{_shown(url)} is larger than the limit of {limit / 1e6:,.0f} MB. "
            "Get an extract in another way, and give it to `embed` with --within."
        )


def _shown(url: str) -> str:
    """Return an address without the user and password that a mirror's may hold."""
    return re.sub(r"//[^/]*@", "//", url, count=1)
