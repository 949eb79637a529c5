"""Who may ask: the rules for addresses, Host headers, tokens and the size of a request."""

import ipaddress
import re
import secrets
from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress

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
_HOST = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9_.-]+))(?::\d*)?")
_HOST_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):\d*")
_TOKEN = re.compile(rf"[!-~]{{{SHORTEST_TOKEN},}}")  # Printable ASCII, without spaces.
_TOKEN_ADVICE = (
    "Set PLACELORE_TOKEN. This makes one: "
    'python -c "import secrets; print(secrets.token_urlsafe())"'
)
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


def _canonical(host: str) -> str:
    """Spell a name or an address in one way, without a port. Anything else becomes empty."""
    match = _HOST.fullmatch(host.lower())
    if match:
        name = match["ipv6"] or match["name"]
        name = name.removesuffix(".")
    else:
        name = host  # It may still be an IPv6 address without its brackets.
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name if match else ""
    if isinstance(address, ipaddress.IPv6Address) and address.ipv4_mapped:
        return str(address.ipv4_mapped)
    return str(address)


def is_loopback(host: str) -> bool:
    """Say whether only this machine can be meant. Nothing is looked up."""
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
                    f"so it needs a token. {_TOKEN_ADVICE}"
                )
        if _HOST_WITH_PORT.fullmatch(host):
            raise InputError(f"--host takes no port. Give that of {host!r} as --port.")
        if token is not None and not _TOKEN.fullmatch(token):
            raise InputError(
                f"A token needs {SHORTEST_TOKEN} or more ASCII characters, "
                f"and no space. {_TOKEN_ADVICE}"
            )
        self.host = _canonical(host)
        self.token = token
        self.names = set(map(_canonical, given))

    def knows(self, header: str, local_address: str) -> bool:
        """Say whether a Host header names this server.

        A page that points its own name at this machine (DNS rebinding) sends another. The
        ``local_address`` is the one at which the request arrived.
        """
        name = _canonical(header)
        if not name:
            return False
        return is_loopback(name) or name in self.names or name == _canonical(local_address)

    def admits(self, authorization: str) -> bool:
        """Say whether an Authorization header holds the token, if one is needed."""
        if self.token is None:
            return True
        offered = _offered_token(authorization)
        return offered is not None and secrets.compare_digest(offered, self.token.encode())


def _offered_token(authorization: str) -> bytes | None:
    """Programs send the token as a bearer's, and browsers as the password of any user."""
    scheme, _, credentials = authorization.partition(" ")
    # A header that cannot be decoded offers no token.
    with suppress(ValueError):
        if scheme.lower() == "bearer":
            return credentials.strip().encode()
        if scheme.lower() == "basic":
            _, _, password = b64decode(credentials).partition(b":")
            return password
    return None


class Gate:
    """Middleware that applies the rules before any of a request's body is read."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app = app
        self.access = access

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        local_address, _ = scope.get("server") or ("", None)
        if not self.access.knows(headers.get("host", ""), local_address):
            message = (
                "The Host header does not name this server. "
                "Whoever runs it can add that name to its allowed hosts."
            )
            return JSONResponse({"detail": message}, 421)

        needs_token = scope["path"] != "/health"
        if needs_token and not self.access.admits(headers.get("authorization", "")):
            message = (
                "This needs the server's token: "
                "send Authorization: Bearer TOKEN, or give it as a password."
            )
            refusal = JSONResponse({"detail": message}, 401)
            # Each scheme has its own header, as Chromium asks for no password if they share one.
            for scheme in ("Basic", "Bearer"):
                refusal.headers.append("WWW-Authenticate", f'{scheme} realm="placelore"')
            return refusal

        length = headers.get("content-length", "")
        if length.isdecimal() and float(length) > MAX_BODY_BYTES:
            return JSONResponse({"detail": _TOO_LARGE}, 413)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        received = 0

        async def receive_within_limit() -> Message:
            # A body that is sent in chunks declares no length, so it is counted as it comes.
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        responder = self._refusal(scope) or self.app
        await responder(scope, receive_within_limit, send_with_headers)
