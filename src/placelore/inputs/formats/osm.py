"""OpenStreetMap extracts as sheets of places, or of administrative areas."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from placelore.errors import InputError
from placelore.inputs.formats.mapfiles import gdal
from placelore.inputs.formats.sheets import Batch, Sheet
from placelore.inputs.publishers.osm_tags import describe

_CREDIT = "© OpenStreetMap contributors, ODbL"
# Most areas are these, and they would only fill the memory.
_PLAIN_BUILDING = " AND ".join(
    [
        "building IS NOT NULL AND building IN ('yes', 'house', 'detached', 'residential', 'garage', 'shed')",
        *(f"{key} IS NULL" for key in ("name", "amenity", "shop", "tourism", "leisure", "office", "craft", "historic")),
    ]
)


def _features(path: Path, layer: str, where: str | None = None) -> Iterator[tuple[str, dict[str, str], bytes]]:
    """Each feature's id (``n``, ``w`` or ``r`` and its number), tags and WKB. GDAL keeps some tags as columns."""
    with gdal(path) as pyogrio:  # Not through Arrow, which would take a file that was cut short for a whole one.
        meta, _, shapes, columns = pyogrio.raw.read(str(path.absolute()), layer=layer, where=where, TAGS_FORMAT="JSON")
    fields = meta["fields"].tolist()
    for shape, *cells in zip(shapes, *columns, strict=True):
        tags = {key: value for key, value in zip(fields, cells, strict=True) if value}
        tags.update(json.loads(tags.pop("other_tags", "{}"), strict=False))
        way = tags.get("osm_way_id")
        yield f"w{way}" if way else f"{'n' if layer == 'points' else 'r'}{tags['osm_id']}", tags, shape


def _sheet(header: list[str], rows: Sequence[Sequence[object]], left_out: Counter[str]) -> Sheet:
    types = [pa.large_binary() if name == "geometry" else pa.large_string() for name in header]

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        yield np.arange(len(rows)) + 1, [pa.array([row[i] for row in rows], types[i]) for i in wanted]

    return Sheet(header, batches, "feature", "EPSG:4326", note=_CREDIT, left_out=left_out)


def places(path: Path) -> Sheet:
    """The points and areas that are places."""
    rows, left_out = [], Counter[str]()
    for layer, where in (("points", None), ("multipolygons", f"NOT ({_PLAIN_BUILDING})")):
        for osm_id, tags, shape in _features(path, layer, where):
            if words := describe(tags):
                rows.append((osm_id, *words, shape))
            else:
                left_out["not a place (street furniture, trees and the like)"] += 1
    return _sheet(["place_id", "name", "category", "description", "geometry"], rows, left_out)


def regions(path: Path) -> Sheet:
    """The named administrative areas. An area's id is its name, with its number where two have one name."""
    found = [area for area in _features(path, "multipolygons", "boundary = 'administrative'") if "name" in area[1]]
    if not found:
        raise InputError(
            f"{path} holds no whole, named administrative area: their borders may run outside this extract. "
            "Use a larger extract, or leave out --regions to get a grid."
        )
    uses = Counter(tags["name"] for _, tags, _ in found)
    rows = [
        (tags["name"] if uses[tags["name"]] == 1 else f"{tags['name']} ({osm_id})", tags["name"], osm_id, shape)
        for osm_id, tags, shape in found
    ]
    return _sheet(["region_id", "name", "osm_id", "geometry"], rows, Counter())
