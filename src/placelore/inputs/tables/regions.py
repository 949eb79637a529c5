"""Regions: polygons, circles or rectangles, in layers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from placelore import runtime
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing import locations
from placelore.inputs.parsing.cells import Rows
from placelore.inputs.parsing.region_ids import check_id, choose_id, choose_name, flat_texts
from placelore.inputs.parsing.roles import POSITION, Schema, find, key
from placelore.inputs.reader import Table, items_of, label_of, open_layers, require_rows, title_of
from placelore.inputs.report import InputReport
from placelore.inputs.sources import Item, Source
from placelore.spatial import shapes
from placelore.text import TEXT

SCHEMA = Schema(
    "regions",
    {
        "id": "",
        "name": "name > region_name area_name",
        **POSITION,
        "radius_m": "radius_m radius_meters radius_metres > radius",
        "radius_km": "radius_km",
        "west": "west min_lon min_lng lon_min xmin minx",
        "south": "south min_lat lat_min ymin miny",
        "east": "east max_lon max_lng lon_max xmax maxx",
        "north": "north max_lat lat_max ymax maxy",
    },
    "geometry | lat lon radius_m | lat lon radius_km | west south east north",
)
_SIDES = ("west", "south", "east", "north")
_TOO_MANY_KM = 100  # No part of a city has such a radius, so a column that reaches it is in metres.
_LONGEST_EDGE_DEGREES = 90


class _Layer(NamedTuple):
    """One layer as it was read."""

    regions: pd.DataFrame
    report: InputReport
    has_asked_id: bool  # Whether it has a column that --region-id names.


def read_regions(source: Source, options: ReadOptions) -> pd.DataFrame:
    """Read regions as ``id, layer, name, geometry``.

    Each file is a layer that is named by its stem. A dict names its own layers.
    """
    named = _named(source)

    def read(name: str) -> list[_Layer]:
        return _layers(name, named[name], options, alone=len(named) == 1)

    layers = [layer for in_file in runtime.parallel(read, list(named)) for layer in in_file]
    options.reports.extend(layer.report for layer in layers)
    for layer in layers:
        _note_extent(layer.regions, options)
    if options.region_id and not any(layer.has_asked_id for layer in layers):
        wanted = " or ".join(map(repr, options.region_id))
        raise InputError(f"--region-id: no regions file has a column {wanted}.")

    regions = pd.concat([layer.regions for layer in layers], ignore_index=True)
    repeated = regions.loc[regions["id"].duplicated(), "id"]
    if len(repeated):
        raise InputError(
            f"Two layers of regions give the id {repeated.iloc[0]!r}. Rename one of the files."
        )
    return regions


def read_shapes(source: Source, options: ReadOptions) -> np.ndarray:
    """Read the polygons of a source, which need no ids."""
    polygons = []
    for item in items_of(source, "regions"):
        for part, sheet in open_layers(item, SCHEMA, options):
            table = Table(item, sheet, SCHEMA, options, True, part)
            rows = table.whole()
            polygons.append(_shapes(rows)[rows.kept])
            require_rows([table.report], table.label)
    return np.concatenate(polygons)


def _note_extent(regions: pd.DataFrame, options: ReadOptions) -> None:
    """Tell the run where a layer lies, by two corners and the middle of each region's box."""
    west, south, east, north = shapely.bounds(regions["geometry"].to_numpy()).T
    lat = np.concatenate([south, (south + north) / 2, north])
    lon = np.concatenate([west, (west + east) / 2, east])
    options.extents.add(f"the layer {regions['layer'].iloc[0]!r}", lat, lon)


def _named(source: Source) -> dict[str, Item]:
    """The files and frames of a source, by the name of their layer."""
    pairs: list[tuple[str, Item]] = []
    if isinstance(source, Mapping) and source:
        for name, part in source.items():
            pairs += [(str(name), item) for item in items_of(part, "regions")]
    else:
        frames = 0
        for item in items_of(source, "regions"):
            if title_of(item):
                pairs.append((title_of(item), item))
            else:
                frames += 1
                pairs.append(("regions" if frames == 1 else f"regions-{frames}", item))

    named: dict[str, Item] = {}
    for name, item in pairs:
        if name in named:
            both = f"{label_of(named[name], 'regions')} and {label_of(item, 'regions')}"
            raise InputError(f"{both} would both be the layer {name!r}. Rename one of them.")
        if not name or "/" in name:
            raise InputError(f"{name!r} cannot name a layer. Give a name with no slash in it.")
        named[name] = item
    return named


def _layers(name: str, item: Item, options: ReadOptions, alone: bool) -> list[_Layer]:
    """Each layer of a file or frame. It is ``alone`` if the regions have no other."""
    sheets = open_layers(item, SCHEMA, options)
    several = len(sheets) > 1
    layers = []
    for part, sheet in sheets:
        table = Table(item, sheet, SCHEMA, options, alone, part if several else "")
        asked = _asked_columns(sheet.header, options.region_id)
        if options.region_id and not asked and alone and not several:
            wanted = " or ".join(map(repr, options.region_id))
            raise InputError(
                f"--region-id: {table.label} has no column {wanted}. "
                f"It has {', '.join(sheet.header)}."
            )
        layer = f"{name}.{part.replace('/', '-')}" if several else name
        layers.append(_Layer(_regions(layer, table, asked), table.report, bool(asked)))
    return layers


def _asked_columns(header: list[str], choices: Sequence[str]) -> list[int]:
    """The positions of the first of ``--region-id``'s choices that is there. ``A+B`` is a pair."""
    for choice in choices:
        for names in ([choice], choice.split("+")):
            found = [find(header, name) for name in names]
            if all(found):
                return [positions[0] for positions in found]
    return []


def _regions(layer: str, table: Table, asked: list[int]) -> pd.DataFrame:
    """The regions of one table. Rows that share an id are joined."""
    rows = table.whole()
    geometry = _shapes(rows)
    require_rows([table.report], table.label)
    ids, names = _ids_and_names(rows, asked)
    frame = rows.frame(id=f"{layer}/" + ids, layer=layer, name=names, geometry=geometry)

    in_parts = frame[frame["id"].duplicated(keep=False)].groupby("id")
    regions = frame.drop_duplicates("id").set_index("id")
    for region, parts in in_parts:
        regions.at[region, "geometry"] = shapely.union_all(parts["geometry"].to_numpy())
        regions.at[region, "name"] = min(filter(None, parts["name"]), default="")
    if in_parts.ngroups:
        table.report.note(f"rows that share an id were joined, giving {len(regions):,} regions")
    return regions.reset_index()


def _shapes(rows: Rows) -> np.ndarray:
    """Each row's polygon, mended. Points with a radius are circles."""
    raw = locations.geometries(rows) if rows.has("geometry") else np.full(len(rows), None, object)
    has_areas = (shapely.get_dimensions(raw) == 2).any()  # A point has 0 dimensions, and a line 1.
    if not has_areas:
        if rows.has("radius_m") or rows.has("radius_km"):
            raw = _circles(rows)
        elif all(rows.has(side) for side in _SIDES):
            raw = _rectangles(rows)
        elif not shapely.is_missing(raw).all():
            raise InputError(
                f"{rows.table.label} holds points or lines, but regions are areas. Give polygons, "
                "or add a radius_m column to draw a circle round each point. If these are places, "
                "pass them as --places."
            )
    raw = shapely.force_2d(raw)
    whole = shapes.mended(raw)
    rows.leave_out(shapely.is_missing(raw), "no geometry that can be read")
    rows.leave_out(shapely.is_missing(whole), "a point, a line or a shape with no area")
    # A shape that needed no mending comes back as the very same object.
    changed = sum(old is not new for old, new in zip(raw[rows.kept], whole[rows.kept], strict=True))
    if changed:
        rows.table.report.note(f"{changed:,} {'shape' if changed == 1 else 'shapes'} mended")
    return whole


def _circles(rows: Rows) -> np.ndarray:
    """A circle round each row's position."""
    lat, lon = locations.located(rows)
    role = _radius_role(rows)
    radius = rows.numbers(role)
    if role == "radius_km":
        radius = radius * 1000
    elif _has_no_unit(rows):
        _check_metres(rows, radius)
    problem = f"is not a radius from 1 m to {shapes.MAX_RADIUS_M // 1000:,} km. Is its unit right?"
    rows.refuse((radius < 1) | (radius > shapes.MAX_RADIUS_M), role, problem)
    rows.leave_out(np.isnan(radius), "no radius")
    circles = np.full(len(rows), None, object)
    for row in np.flatnonzero(rows.kept):
        circles[row] = shapes.circle(lat[row], lon[row], radius[row])
    return circles


def _radius_role(rows: Rows) -> str:
    """Metres come first, unless the user named kilometres, or only their header has its unit."""
    if not rows.has("radius_km"):
        return "radius_m"
    if not rows.has("radius_m") or rows.is_mapped("radius_km") or _has_no_unit(rows):
        return "radius_km"
    return "radius_m"


def _has_no_unit(rows: Rows) -> bool:
    """Whether the column that was taken for metres is just called ``radius``."""
    return not rows.is_mapped("radius_m") and key(rows.header("radius_m")) == "radius"


def _check_metres(rows: Rows, radius: np.ndarray) -> None:
    """Stop at radii without a unit, unless they are too large to be kilometres."""
    name = rows.header("radius_m")
    if not (radius >= _TOO_MANY_KM).any():
        rows.refuse(
            radius > 0,
            "radius_m",
            f"could be metres or kilometres. Say which with --map regions.radius_m={name} or "
            f"--map regions.radius_km={name}.",
        )
    rows.table.report.note(f"{name} read as metres")


def _rectangles(rows: Rows) -> np.ndarray:
    """The box that each row's four sides make."""
    west, south, east, north = (rows.numbers(side, degrees=True) for side in _SIDES)
    rows.refuse(south > north, "south", "is north of the north side. Are the two swapped?")
    # A box from 170 to -170 crosses the antimeridian. Its east side is then written as 190.
    over_antimeridian = (west <= 180) & (west - east > 180)
    swapped = (west > east) & ~over_antimeridian
    rows.refuse(swapped, "west", "is east of the east side. Are the two swapped?")
    east = np.where(over_antimeridian, east + 360, east)
    boxes = locations.in_degrees(rows, shapely.box(west, south, east, north))
    # An edge takes the short way round the globe, so a long one is cut into pieces.
    return shapely.segmentize(boxes, _LONGEST_EDGE_DEGREES)


def _ids_and_names(rows: Rows, asked: list[int]) -> tuple[pd.Series, pd.Series]:
    """Each row's id and name. ``asked`` has the columns that ``--region-id`` names, if any."""
    table = rows.table
    header = table.sheet.header
    of_shapes = {position for role, position in table.columns.items() if role not in ("id", "name")}
    texts = flat_texts(rows, but=of_shapes)

    chosen = asked
    if not chosen and rows.has("id"):
        chosen = [table.columns["id"]]
    if not chosen:
        best = choose_id(texts)
        if len(best) == 1:
            check_id(texts, best[0], table.label)
        chosen = [header.index(name) for name in best]
    source = " and ".join(header[position] for position in chosen)
    table.report.note(f"ids from {source or 'row numbers'}")
    ids = _ids(rows, chosen)

    if not rows.has("name"):
        name = choose_name(texts, ids[rows.kept])
        if name:
            table.columns["name"] = header.index(name)
    return ids, rows.words("name")


def _ids(rows: Rows, positions: list[int]) -> pd.Series:
    """The cells of some columns, joined by hyphens. A row that has none is ``row-N``."""
    is_map_file = rows.table.sheet.unit == "feature"
    numbers = rows.row_numbers if is_map_file else np.arange(1, len(rows) + 1)
    numbered = "row-" + pd.Series(numbers).astype(TEXT)
    if not positions:
        return numbered
    parts = []
    for position in positions:
        rows.table.columns["id"] = position  # Cells are read by role, so each takes it in turn.
        parts.append(rows.ids("id"))
    ids = parts[0]
    for part in parts[1:]:
        ids = ids + "-" + part
    blank = int(((ids == "") & rows.kept).sum())
    if blank:
        rows.table.report.note(f"{blank:,} without an id got row-N")
        ids = ids.mask(ids == "", numbered)
    return ids
