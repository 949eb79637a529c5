"""Who may ask: the rules for addresses, Host headers, tokens and the size of a request."""

import ipaddress
import re
import secrets
from base64 import b64decode
from collections.abc import Iterable

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from placelore.errors import InputError

MAX_BODY_BYTES = 4 * 2**20
SHORTEST_TOKEN = 16
_TOO_LARGE = (
    f"A request's body can have {MAX_BODY_BYTES:,} bytes. "
    "Send less at a time, or use the command line."
)
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::\d*)?")
_MAKE_ONE = (
    "Set PLACELORE_TOKEN. This makes one: "
    'python -c "import secrets; print(secrets.token_urlsafe())"'
)
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


def _canonical(host: str) -> str:
    """A name or an address in one spelling, without a port; empty if it is neither."""
    found = _HOST.fullmatch(host.lower())
    name = (found[1] or found[2]).removesuffix(".") if found else host
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name if found else ""
    return str(getattr(address, "ipv4_mapped", None) or address)


def is_loopback(host: str) -> bool:
    """Whether only this machine can be meant. Nothing is looked up."""
    name = _canonical(host)
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


class Access:
    """The address to listen on, the names that clients may use for it, and their token."""

    def __init__(
        self, host: str = "127.0.0.1", token: str | None = None, allow_hosts: Iterable[str] = ()
    ) -> None:
        given = [host, *allow_hosts]
        for name in given:
            if not _canonical(name):
                raise InputError(
                    f"{name!r} is not a host. "
                    "Give a bare name or address, such as maps.example.org."
                )
            if token is None and not is_loopback(name):
                raise InputError(
                    f"Serving as {name} lets other machines ask, "
                    "and recommendations reveal where people go, "
                    f"so it needs a token. {_MAKE_ONE}"
                )
        if re.fullmatch(r"(\[.*\]|[^:]*):\d*", host):
            raise InputError(f"--host takes no port. Give that of {host!r} as --port.")
        if token is not None and not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},}}", token):
            raise InputError(
                f"A token needs {SHORTEST_TOKEN} or more ASCII characters, "
                f"and no space. {_MAKE_ONE}"
            )
        self.host = _canonical(host)
        self.token = token
        self.names = set(map(_canonical, given))

    def knows(self, header: str, arrived_at: str) -> bool:
        """Whether a Host header names this server.

        A page that points its own name at this machine sends another.
        """
        name = _canonical(header)
        return bool(name) and (
            is_loopback(name) or name in self.names or name == _canonical(arrived_at)
        )

    def admits(self, authorization: str) -> bool:
        """Programs send the token as a bearer's, and browsers as the password of any user."""
        if self.token is None:
            return True
        scheme, _, value = authorization.partition(" ")
        try:
            offered = (
                b64decode(value).partition(b":")[2]
                if scheme.lower() == "basic"
                else value.strip().encode()
            )
        except ValueError:
            return False
        return scheme.lower() in ("basic", "bearer") and secrets.compare_digest(
            offered, self.token.encode()
        )


class Gate:
    """Middleware that applies the rules before any of a request's body is read."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app = app
        self.access = access

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if not self.access.knows(headers.get("host", ""), (scope.get("server") or [""])[0]):
            message = (
                "The Host header does not name this server. "
                "To serve under that name, use --allow-host NAME."
            )
            return JSONResponse({"detail": message}, 421)
        if scope["path"] != "/health" and not self.access.admits(headers.get("authorization", "")):
            message = (
                "This needs the server's token: "
                "send Authorization: Bearer TOKEN, or give it as a password."
            )
            refusal = JSONResponse({"detail": message}, 401)
            for scheme in (
                "Basic",
                "Bearer",
            ):  # A header each: Chromium asks for no password if they share one.
                refusal.headers.append("WWW-Authenticate", f'{scheme} realm="placelore"')
            return refusal
        length = headers.get("content-length", "")
        if length.isdecimal() and float(length) > MAX_BODY_BYTES:
            return JSONResponse({"detail": _TOO_LARGE}, 413)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        received = 0

        async def counted() -> Message:  # A body sent in chunks declares no length.
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(scope) or self.app)(scope, counted, marked)
