"""One HTML file, made of a template, its styles and scripts, and its data."""

import hashlib
import re
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass, field
from html import escape
from importlib import resources
from string import Template
from typing import Any

from placelore import outputs
from placelore.errors import InputError
from placelore.web.packing import Part, pack

_OSM_TILES = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
_TILE_ADDRESS = re.compile(
    r"(?P<scheme>https?://)(?P<subdomain>\{s\}\.)?(?P<host>[A-Za-z0-9.-]+(?::\d+)?)/\S*"
)
_PLACEHOLDER = re.compile(r"\{-?(\w+)\}")
_NEEDED_PLACEHOLDERS = {"z", "x", "y"}
_KNOWN_PLACEHOLDERS = {"z", "x", "y", "s", "r"}  # Leaflet fills these in.

# The scripts of static/, in the order in which a page runs them.
_COMMON_SCRIPTS = (
    "unpack",
    "vectors",
    "dom",
    "colours",
    "csv",
    "legend",
    "tiles",
    "basemap",
    "shapes",
    "labels",
    "streets",
    "toponyms",
    "pins",
    "framing",
    "snapshot",
    "sheet",
    "picture",
    "scales",
    "state",
    "lists",
    "answers",
    "overlay",
)
_SCRIPTS = {
    "atlas": (
        "tokens",
        "spelling",
        "vocabulary",
        "kinds",
        "search",
        "names",
        "model",
        "shading",
        "regions",
        "plot",
        "panel",
        "finding",
        "found",
        "details",
        "comparison",
        "twins",
        "sketch",
        "atlas",
    ),
    "guide": ("guide",),
}


@dataclass(frozen=True)
class Page:
    """A map page. A notebook shows it, and ``html`` is the whole file."""

    title: str
    html: str = field(repr=False)
    personal: bool = False

    def save(self, path: outputs.PathLike) -> None:
        """Write the page as one file, which needs no other.

        Only its owner can read the file of a ``personal`` page.
        """
        with outputs.replacing(path, private=self.personal) as draft:
            draft.write_text(self.html, encoding="utf-8", newline="")

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="{escape(self.title)}" '
            'sandbox="allow-scripts allow-downloads allow-modals" '  # Printing opens a modal box.
            'style="width:100%;height:680px;border:1px solid #d9dde1" '
            f'srcdoc="{escape(self.html)}"></iframe>'
        )


@dataclass(frozen=True)
class Frame:
    """What surrounds any map.

    Attributes:
        title: The title of the page.
        credit: The user's own line of credit.
        tiles: The address of street tiles, or None for OpenStreetMap's.
        from_osm: Whether the map's data must be credited to OpenStreetMap.
    """

    title: str
    credit: str = ""
    tiles: str | None = None
    from_osm: bool = False

    def __post_init__(self) -> None:
        check_tiles(self.tiles)

    @property
    def tile_origin(self) -> str:
        """The scheme and host of the tiles, as a content security policy spells them."""
        address = _TILE_ADDRESS.fullmatch(self.tiles or _OSM_TILES)
        assert address is not None
        any_subdomain = "*." if address["subdomain"] else ""
        return address["scheme"] + any_subdomain + address["host"]


def check_tiles(tiles: str | None) -> None:
    """Refuse an address of tiles that a page could not use."""
    if tiles is None:
        return
    placeholders = set(_PLACEHOLDER.findall(tiles))
    can_be_filled = _NEEDED_PLACEHOLDERS <= placeholders <= _KNOWN_PLACEHOLDERS
    if not (can_be_filled and _TILE_ADDRESS.fullmatch(tiles)):
        raise InputError(f"--tiles takes an address such as {_OSM_TILES}, not {tiles!r}.")


def from_osm(reports: list[dict[str, Any]]) -> bool:
    """Say whether the reports of a model's inputs name OpenStreetMap as the source of any."""
    notes = [note for report in reports for note in report["notes"]]
    return any("OpenStreetMap" in note for note in notes)


def document(kind: str, frame: Frame, parts: dict[str, Part], served: bool = False) -> Page:
    """Put a page together.

    Args:
        kind: Either "atlas" or "guide".
        frame: The title, the credits and the tiles.
        parts: The page's data, by the names that its scripts ask for.
        served: Whether the page may ask the server that it came from.
    """
    basemap = {
        "credits": {"own": frame.credit, "osm": frame.from_osm or "streets" in parts},
        "tiles": frame.tiles or _OSM_TILES,
        "osm": frame.tile_origin.endswith("tile.openstreetmap.org"),
    }
    elements = [_data_element("basemap", basemap)]
    elements += [_data_element(name, part) for name, part in parts.items()]
    scripts = [_leaflet_script(), _page_script(kind)]
    elements += [f"<script>{script}</script>" for script in scripts]

    title = escape(frame.title)
    body = Template(_static(f"{kind}.html")).substitute(title=title)
    html = Template(_static("page.html")).substitute(
        title=title,
        policy=_security_policy(scripts, frame.tile_origin, served),
        styles=_static("leaflet/leaflet.css") + _static("page.css"),
        body=body,
        scripts="\n".join(elements),
    )
    return Page(frame.title, html, personal=kind == "guide")


def api_document(path: str) -> str:
    """Return the page about the server's API, as it is served at this path."""
    script = _in_one_function(["dom", "api"])
    return Template(_static("api.html")).substitute(
        path=escape(path.removesuffix("/")),
        policy=_security_policy([script], tile_origin="", served=True),
        styles=_static("api.css"),
        script=script,
    )


def _static(name: str) -> str:
    file = resources.files(__package__).joinpath("static", *name.split("/"))
    return file.read_text("utf-8")


def _leaflet_script() -> str:
    """Return Leaflet under its licence, without the link to a source map that is not there."""
    code, _, _ = _static("leaflet/leaflet.js").partition("//# sourceMappingURL")
    licence = _static("leaflet/LICENSE")
    return f"/* Leaflet\n\n{licence}*/\n{code}"


def _page_script(kind: str) -> str:
    return _in_one_function(_COMMON_SCRIPTS + _SCRIPTS[kind])


def _in_one_function(names: Iterable[str]) -> str:
    """Join some of the scripts of static/, so that they share their names."""
    code = "\n".join(_static(f"{name}.js") for name in names)
    return f'(() => {{\n"use strict";\n{code}}})();'


def _data_element(name: str, part: Part) -> str:
    data = b64encode(pack(part)).decode()
    return f'<script type="application/octet-stream" id="part-{name}">{data}</script>'


def _security_policy(scripts: list[str], tile_origin: str, served: bool) -> str:
    """Return a policy that lets no other script run, and nothing load but street tiles."""
    hashes = " ".join(_script_hash(script) for script in scripts)
    directives = [
        "default-src 'none'",
        "base-uri 'none'",
        "form-action 'none'",
        f"script-src {hashes}",
        "style-src 'unsafe-inline'",
        f"img-src data: {tile_origin}",
    ]
    if served:
        directives.append("connect-src 'self'")
    return "; ".join(directives)


def _script_hash(script: str) -> str:
    digest = hashlib.sha256(script.encode()).digest()
    return f"'sha256-{b64encode(digest).decode()}'"
