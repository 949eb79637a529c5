"""OpenStreetMap extracts as sheets of places, or of administrative areas."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from placelore.errors import InputError
from placelore.inputs.mapfiles import gdal
from placelore.inputs.osm_tags import describe
from placelore.inputs.sheets import Batch, Sheet

_CREDIT = "© OpenStreetMap contributors, ODbL"


def _features(path: Path, layer: str, where: str | None = None) -> Iterator[tuple[str, dict[str, str], bytes]]:
    """Each feature's id (``n``, ``w`` or ``r`` and its number), tags and WKB. GDAL keeps some tags as columns."""
    with gdal(path) as pyogrio:
        options = {"layer": layer, "where": where, "use_pyarrow": True, "TAGS_FORMAT": "JSON"}
        with pyogrio.open_arrow(str(path.absolute()), **options) as (meta, batches):
            for batch in batches:
                for row in batch.to_pylist():
                    shape = row.pop(meta["geometry_name"] or "wkb_geometry")
                    tags = json.loads(row.pop("other_tags") or "{}", strict=False)
                    tags.update((key, value) for key, value in row.items() if value)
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
    for layer in ("points", "multipolygons"):
        for osm_id, tags, shape in _features(path, layer):
            if words := describe(tags):
                rows.append((osm_id, *words, shape))
            else:
                left_out["not a place (street furniture, plain buildings, trees)"] += 1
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
