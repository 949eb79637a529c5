"""One HTML file, made of a template, its styles and scripts, and its data."""

import hashlib
import re
from base64 import b64encode
from dataclasses import dataclass, field
from html import escape
from importlib import resources
from string import Template
from typing import Any

from placelore import outputs
from placelore.errors import InputError
from placelore.web.packing import pack

_OSM_TILES = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
_TILE_HOST = re.compile(r"(https?://)(\{s\}\.)?([A-Za-z0-9.-]+(?::\d+)?)/\S*")
_COMMON = ("unpack", "dom", "colours", "csv", "basemap", "shapes", "labels", "streets", "pins")
_SCRIPTS = {
    "atlas": (
        "tokens", "search", "names", "model", "shading", "regions", "plot", "panel", "details", "twins", "sites",
        "sketch", "state", "atlas",
    ),
    "guide": ("guide",),
}  # fmt: skip


@dataclass(frozen=True)
class Page:
    """A map page. A notebook shows it, and ``html`` is the whole file."""

    title: str
    html: str = field(repr=False)
    personal: bool = False

    def save(self, path: outputs.PathLike) -> None:
        """Write the page as one file, which needs no other. Only its owner can read a ``personal`` one."""
        with outputs.replacing(path, private=self.personal) as draft:
            draft.write_text(self.html, encoding="utf-8", newline="")

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="{escape(self.title)}" sandbox="allow-scripts allow-downloads" '
            f'style="width:100%;height:680px;border:1px solid #d9dde1" srcdoc="{escape(self.html)}"></iframe>'
        )


@dataclass(frozen=True)
class Frame:
    """What surrounds any map: its title, the user's credit, where its tiles come from, and OpenStreetMap's credit."""

    title: str
    credit: str = ""
    tiles: str | None = None
    from_osm: bool = False

    def __post_init__(self) -> None:
        if self.tiles is not None and not (
            _TILE_HOST.fullmatch(self.tiles)
            and {"z", "x", "y"} <= set(re.findall(r"\{-?(\w+)\}", self.tiles)) <= set("zxysr")
        ):
            raise InputError(f"--tiles takes an address such as {_OSM_TILES}, not {self.tiles!r}.")

    @property
    def tile_origin(self) -> str:
        return _TILE_HOST.sub(
            lambda url: url[1] + ("*." if url[2] else "") + url[3], self.tiles or _OSM_TILES
        )


def from_osm(inputs: list[dict[str, Any]]) -> bool:
    """Whether the reports of a model's inputs say that any came from OpenStreetMap."""
    return any("OpenStreetMap" in note for entry in inputs for note in entry["notes"])


def _static(name: str) -> str:
    return resources.files(__package__).joinpath("static", *name.split("/")).read_text("utf-8")


def document(
    kind: str, frame: Frame, parts: dict[str, dict[str, Any]], served: bool = False
) -> Page:
    """The page of an "atlas" or a "guide". Its policy lets no other script run, and nothing load but street tiles."""
    leaflet = _static("leaflet/leaflet.js").split("//# sourceMappingURL")[0]
    leaflet = f"/* Leaflet\n\n{_static('leaflet/LICENSE')}*/\n{leaflet}"
    own = "\n".join(_static(f"{name}.js") for name in (*_COMMON, *_SCRIPTS[kind]))
    scripts = [leaflet, f'(() => {{\n"use strict";\n{own}}})();']
    hashes = " ".join(
        f"'sha256-{b64encode(hashlib.sha256(one.encode()).digest()).decode()}'" for one in scripts
    )
    policy = (
        f"default-src 'none'; base-uri 'none'; form-action 'none'; script-src {hashes}; style-src 'unsafe-inline'; "
        f"img-src data: {frame.tile_origin}" + ("; connect-src 'self'" if served else "")
    )
    basemap = {
        "credits": {"own": frame.credit, "osm": frame.from_osm or "streets" in parts},
        "tiles": frame.tiles or _OSM_TILES,
        "osm": frame.tile_origin.endswith("tile.openstreetmap.org"),
    }
    data = [
        f'<script type="application/octet-stream" id="part-{name}">{b64encode(pack(part)).decode()}</script>'
        for name, part in {"basemap": basemap, **parts}.items()
    ]
    title = escape(frame.title)
    html = Template(_static("page.html")).substitute(
        title=title,
        policy=policy,
        styles=_static("leaflet/leaflet.css") + _static("page.css"),
        body=Template(_static(f"{kind}.html")).substitute(title=title),
        scripts="\n".join([*data, *(f"<script>{script}</script>" for script in scripts)]),
    )
    return Page(frame.title, html, personal=kind == "guide")
