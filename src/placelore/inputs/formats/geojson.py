"""Help for GDAL with GeoJSON: it is slow on long rings, and it drops and renumbers features without a word."""

import json
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from placelore.errors import InputError
from placelore.inputs.formats.sheets import column
from placelore.inputs.formats.textfiles import opened

MAX_BYTES = 2 * 2**30
_ARRAYS_A_STEP = 1024
_KEY = re.compile(rb'"coordinates"\s*:\s*(?=\[)')
_NOT_MARKS = bytes(set(range(256)) - set(b"[],"))
_NO_BRACKETS = bytes.maketrans(b"[]", b"  ")
_POLYGON = rb"\[(?:\[p+\])+\]"  # Rings of points, as _outline writes them.
_POLYGONS = re.compile(rb"%b|\[(?:%b)+\]" % (_POLYGON, _POLYGON))
_NOT_NUMBERS = r'"coordinates"\s*:\s*\[[^"}]*(?:null|"[-\d"])'


def content(path: Path) -> bytes:
    """A file's bytes, unpacked."""
    with opened(path) as stream:
        if path.stat().st_size > MAX_BYTES or len(raw := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise InputError(f"{path} is over 2 GiB, the limit for GeoJSON. Save it as GeoParquet or a GeoPackage.")
    return raw


@dataclass
class Parted:
    """A document in which the nth polygon is a triangle that starts at x = n, and the real polygons as WKB."""

    document: bytes
    polygons: list[bytes]

    def restored(self, triangles: pa.ChunkedArray) -> pa.Array | None:
        """The real geometry column for the one read from the document. None unless each triangle is a feature's."""
        import shapely

        cells = triangles.cast(pa.binary()).to_numpy()
        present = np.not_equal(cells, np.array(None))
        shapes = shapely.from_wkb(cells[present], on_invalid="ignore")
        if shapely.bounds(shapes)[:, 0].tolist() != list(range(len(self.polygons))) or not shapely.area(shapes).all():
            return None
        cells[present] = np.array(self.polygons, object)
        return pa.array(cells, pa.large_binary())


def parted(raw: bytes) -> Parted | None:
    """The document and its polygons apart. None if any of its coordinates are not plain, flat rings."""
    rest, arrays, outlines, at = [], [], [], 0
    while key := _KEY.search(raw, at):
        start = key.end()
        end = len(raw)
        for mark in (b'"', b"}"):  # The next member, or the end of the object.
            end = found if (found := raw.find(mark, start, end)) >= 0 else end
        end = raw.rfind(b"]", start, end) + 1
        arrays.append(raw[start:end])
        outlines.append(_outline(arrays[-1]))
        if not _POLYGONS.fullmatch(outlines[-1]):
            return None
        triangle = b"[[[%d,0],[1e9,0],[1e9,1],[%d,0]]]" % (len(arrays) - 1, len(arrays) - 1)
        rest += [raw[at:start], b"[%b]" % triangle if outlines[-1].startswith(b"[[[") else triangle]
        at = end
    polygons: list[bytes] = []
    for first in range(0, len(arrays), _ARRAYS_A_STEP):
        step = slice(first, first + _ARRAYS_A_STEP)
        text = pa.array([array.translate(_NO_BRACKETS) for array in arrays[step]], pa.large_binary())
        try:
            numbers = pc.split_pattern(text, ",").values.cast(pa.large_string())
            values = pc.ascii_trim_whitespace(numbers).cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            return None
        if len(values) != 2 * sum(outline.count(b"p") for outline in outlines[step]) or not np.isfinite(values).all():
            return None
        polygons += _as_wkb(outlines[step], values.astype("<f8", copy=False).tobytes())
    return Parted(b"".join([*rest, raw[at:]]), polygons) if polygons else None


def _outline(array: bytes) -> bytes:
    """The brackets of an array, with ``p`` for each pair of numbers."""
    return array.translate(None, _NOT_MARKS).replace(b"[,]", b"p").replace(b",", b"")


def _as_wkb(outlines: list[bytes], points: bytes) -> Iterator[bytes]:
    at = 0
    for outline in outlines:
        parts = outline.strip(b"[]").split(b"]][[")
        pieces = [struct.pack("<BII", 1, 6, len(parts))] if outline.startswith(b"[[[") else []
        for part in parts:
            rings = part.split(b"][")
            pieces.append(struct.pack("<BII", 1, 3, len(rings)))
            for size in map(len, rings):
                pieces += [struct.pack("<I", size), points[at : at + 16 * size]]
                at += 16 * size
        yield b"".join(pieces)


def check_whole(path: Path, raw: bytes, shapes: pa.ChunkedArray) -> None:
    """Refuse a collection of which GDAL has passed over a feature, a geometry or a ring that it could not read."""
    filled = pc.greater(pc.binary_length(shapes.cast(pa.large_binary())), 9).fill_null(False).to_numpy()
    odd = pc.match_substring_regex(pa.scalar(raw, pa.large_binary()), _NOT_NUMBERS).as_py()
    if not odd and len(re.findall(rb'"geometry"\s*:\s*\{', raw)) == filled.sum():
        return
    whole = _document(raw)
    features = whole.get("features") if whole.get("type") == "FeatureCollection" else None
    for number, feature in enumerate(features if isinstance(features, list) else [], 1):
        if not isinstance(feature, dict) or feature.get("type") != "Feature":
            raise InputError(f'{path}, feature {number} is not GeoJSON: it must have "type": "Feature", spelt so.')
        geometry = feature.get("geometry")
        kinds = geometry.get("coordinates", set()) if isinstance(geometry, dict) else set()
        if kinds & {int, float, str} and (kinds - {int, float} or not filled[number - 1 : number].all()):
            raise InputError(
                f"{path}, feature {number}: its geometry is not GeoJSON. Coordinates must be numbers, without quotes, "
                "in as many brackets as its type needs. Mend it, or export the file again."
            )


def feature_ids(path: Path, raw: bytes, count: int) -> pa.Array:
    """The "id" members as they were written. GDAL renumbers those that repeat, are missing or are not all integers."""
    whole = _document(raw)
    ids = [feature.get("id") for feature in whole.get("features", [whole]) if isinstance(feature, dict)]
    if len(ids) != count:
        raise InputError(f"{path} is not a valid GeoJSON feature collection. Export it again.")
    return column(ids)


def _document(raw: bytes) -> dict[str, Any]:
    """The frame of a document. In place of coordinates it has the set of their Python types."""

    def frame(members: dict[str, Any]) -> dict[str, Any]:
        kept = {key: members[key] for key in members.keys() & {"type", "id", "features", "geometry"}}
        return {**kept, "coordinates": _kinds(members["coordinates"])} if "coordinates" in members else kept

    try:
        whole = json.loads(raw, strict=False, object_hook=frame)
    except ValueError:
        return {}
    return whole if isinstance(whole, dict) else {}


def _kinds(value: object) -> set[type]:
    return set().union(*map(_kinds, value)) if isinstance(value, list) else {type(value)}
