"""Regions: polygons, circles or rectangles, in layers."""

from collections.abc import Mapping, Sequence
from pathlib import Path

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
from placelore.inputs.reader import Table, items_of, label_of, open_layers, require_rows, stem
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


def read_regions(source: Source, options: ReadOptions) -> pd.DataFrame:
    """``id, layer, name, geometry``. Each file is a layer, named by its stem; a dict names its own layers."""
    named = _named(source)
    read = runtime.parallel(lambda layer: _layers(*layer, options, len(named) == 1), named)
    layers = [layer for some in read for layer in some]
    options.reports.extend(report for _, report, _ in layers)
    for frame, _, _ in layers:
        west, south, east, north = shapely.bounds(frame["geometry"].to_numpy()).T
        lat, lon = (
            np.concatenate([low, (low + high) / 2, high])
            for low, high in ((south, north), (west, east))
        )
        options.extents.add(f"the layer {frame['layer'].iloc[0]!r}", lat, lon)
    if options.region_id and not any(asked for _, _, asked in layers):
        raise InputError(
            f"--region-id: no regions file has a column {' or '.join(map(repr, options.region_id))}."
        )
    regions = pd.concat([frame for frame, _, _ in layers], ignore_index=True)
    for repeated in regions.loc[regions["id"].duplicated(), "id"].head(1):
        raise InputError(
            f"Two layers of regions give the id {repeated!r}. Rename one of the files."
        )
    return regions


def _named(source: Source) -> list[tuple[str, Item]]:
    if isinstance(source, Mapping) and source:
        named = [
            (str(name), item) for name, part in source.items() for item in items_of(part, "regions")
        ]
    else:
        items = items_of(source, "regions")
        frames = iter(["regions", *(f"regions-{n}" for n in range(2, len(items) + 1))])
        named = [(stem(item) if isinstance(item, Path) else next(frames), item) for item in items]
    seen: dict[str, Item] = {}
    for name, item in named:
        if name in seen:
            both = " and ".join(label_of(each, "regions") for each in (seen[name], item))
            raise InputError(f"{both} would both be the layer {name!r}. Rename one of them.")
        if not name or "/" in name:
            raise InputError(f"{name!r} cannot name a layer. Give a name with no slash in it.")
        seen[name] = item
    return named


def _layers(
    name: str, item: Item, options: ReadOptions, alone: bool
) -> list[tuple[pd.DataFrame, InputReport, bool]]:
    """Each layer of a file, with its report and whether it had a column that ``--region-id`` names."""
    sheets = open_layers(item, SCHEMA, options)
    layers = []
    for part, sheet in sheets:
        table = Table(item, sheet, SCHEMA, options, alone, part if len(sheets) > 1 else "")
        layer = name if len(sheets) == 1 else f"{name}.{part.replace('/', '-')}"
        asked = _asked_columns(sheet.header, options.region_id)
        if not asked and options.region_id and alone and len(sheets) == 1:
            wanted = " or ".join(map(repr, options.region_id))
            raise InputError(
                f"--region-id: {table.label} has no column {wanted}. It has {', '.join(sheet.header)}."
            )
        layers.append((_layer(layer, table, asked), table.report, bool(asked)))
    return layers


def _asked_columns(header: list[str], choices: Sequence[str]) -> list[int]:
    """The positions of the first of ``--region-id``'s choices that is there. ``A+B`` is a pair."""
    for choice in choices:
        for names in ([choice], choice.split("+")):
            found = [find(header, name) for name in names]
            if all(found):
                return [positions[0] for positions in found]
    return []


def _layer(layer: str, table: Table, asked: list[int]) -> pd.DataFrame:
    rows = table.whole()
    geometry = _shapes(rows)
    require_rows([table.report], table.label)
    ids, names = _ids_and_names(rows, asked)
    frame = rows.frame(id=f"{layer}/" + ids, layer=layer, name=names, geometry=geometry)
    parts = frame[frame["id"].duplicated(keep=False)].groupby("id")
    frame = frame.drop_duplicates("id").set_index("id")
    for region, group in parts:
        frame.at[region, "geometry"] = shapely.union_all(group["geometry"].to_numpy())
        frame.at[region, "name"] = min(filter(None, group["name"]), default="")
    if parts.ngroups:
        table.report.note(f"rows that share an id were joined, giving {len(frame):,} regions")
    return frame.reset_index()


def _shapes(rows: Rows) -> np.ndarray:
    """Each row's polygon. Points with a radius are circles."""
    radius = next((role for role in ("radius_m", "radius_km") if rows.has(role)), None)
    if rows.has("radius_km") and (rows.is_mapped("radius_km") or _has_no_unit(rows)):
        radius = "radius_km"
    raw = locations.geometries(rows) if rows.has("geometry") else np.full(len(rows), None, object)
    if not (shapely.get_dimensions(raw) == 2).any():
        if radius:
            raw = _circles(rows, radius)
        elif all(map(rows.has, _SIDES)):
            raw = _rectangles(rows)
        elif not shapely.is_missing(raw).all():
            raise InputError(
                f"{rows.table.label} holds points or lines, but regions are areas. Give polygons, or add a radius_m "
                "column to draw a circle round each point. If these are places, pass them as --places."
            )
    raw = shapely.force_2d(raw)
    whole = shapes.mended(raw)
    rows.leave_out(shapely.is_missing(raw), "no geometry that can be read")
    rows.leave_out(shapely.is_missing(whole), "a point, a line or a shape with no area")
    if changed := sum(
        old is not new for old, new in zip(raw[rows.kept], whole[rows.kept], strict=True)
    ):
        rows.table.report.note(f"{changed:,} shape{'s' * (changed > 1)} mended")
    return whole


def _has_no_unit(rows: Rows) -> bool:
    """Whether the column of metres is just called ``radius``."""
    if not rows.has("radius_m") or rows.is_mapped("radius_m"):
        return False
    return key(rows.header("radius_m")) == "radius"


def _circles(rows: Rows, role: str) -> np.ndarray:
    lat, lon = locations.located(rows)
    radius = rows.numbers(role) * (1000 if role == "radius_km" else 1)
    if role == "radius_m" and _has_no_unit(rows):
        name = rows.header(role)
        if not (radius >= _TOO_MANY_KM).any():
            rows.refuse(
                radius > 0,
                role,
                f"could be metres or kilometres. Say which with --map regions.radius_m={name} or "
                f"--map regions.radius_km={name}.",
            )
        rows.table.report.note(f"{name} read as metres")
    problem = f"is not a radius from 1 m to {shapes.MAX_RADIUS_M // 1000:,} km. Is its unit right?"
    rows.refuse((radius < 1) | (radius > shapes.MAX_RADIUS_M), role, problem)
    rows.leave_out(np.isnan(radius), "no radius")
    circles = np.full(len(rows), None, object)
    for i in np.flatnonzero(rows.kept):
        circles[i] = shapes.circle(lat[i], lon[i], radius[i])
    return circles


def _rectangles(rows: Rows) -> np.ndarray:
    west, south, east, north = (rows.numbers(side, degrees=True) for side in _SIDES)
    rows.refuse(south > north, "south", "is north of the north side. Are the two swapped?")
    across = (west > east) & (west <= 180) & (west - east > 180)  # The antimeridian.
    rows.refuse((west > east) & ~across, "west", "is east of the east side. Are the two swapped?")
    boxes = locations.in_degrees(rows, shapely.box(west, south, east + 360 * across, north))
    return shapely.segmentize(boxes, 90)


def _ids_and_names(rows: Rows, asked: list[int]) -> tuple[pd.Series, pd.Series]:
    table, header = rows.table, rows.table.sheet.header
    placing = {position for role, position in table.columns.items() if role not in ("id", "name")}
    texts = flat_texts(rows, placing)
    chosen = asked
    if not chosen and rows.has("id"):
        chosen = [table.columns["id"]]
    if not chosen:
        best = choose_id(texts)
        if len(best) == 1:
            check_id(texts, best[0], table.label)
        chosen = [header.index(name) for name in best]
    table.report.note("ids from " + (" and ".join(header[i] for i in chosen) or "row numbers"))
    numbers = rows.row_numbers if table.sheet.unit == "feature" else np.arange(1, len(rows) + 1)
    ids = numbered = "row-" + pd.Series(numbers).astype(TEXT)
    for n, position in enumerate(chosen):
        table.columns["id"] = position
        ids = ids + "-" + rows.ids("id") if n else rows.ids("id")
    if blank := int(((ids == "") & rows.kept).sum()):
        table.report.note(f"{blank:,} without an id got row-N")
        ids = ids.mask(ids == "", numbered)
    if not rows.has("name") and (name := choose_name(texts, ids[rows.kept])):
        table.columns["name"] = header.index(name)
    return ids, rows.words("name")
