"""Who may walk where, by OpenStreetMap's rules of access.

The narrowest tag decides: ``foot``, then ``access``, and then what is usual for the kind of way.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from placelore.inputs.formats.osm_elements import Elements, Tags

_STREETS = """
    trunk trunk_link primary primary_link secondary secondary_link tertiary tertiary_link
    unclassified residential living_street road
    """
_PATHS = """
    pedestrian footway path steps corridor elevator platform service track cycleway bridleway
    """
# These are walked only if they have a pavement, or a tag that lets walkers in.
_FOR_VEHICLES = "motorway motorway_link busway bus_guideway"
_NOT_BUILT = "proposed planned construction abandoned razed no"
_PAVEMENTS = "yes both left right"
_PAVEMENT_KEYS = ("sidewalk", "sidewalk:both", "sidewalk:left", "sidewalk:right")

# The values of ``foot`` and ``access``. Any other, such as "unknown", says nothing.
_OPEN = "yes designated official public permissive"
_TOLERATED = "destination customers discouraged"
_CLOSED = """
    no private permit military emergency delivery agricultural forestry residents employees
    use_sidepath
    """

# These barriers have no opening, unless a tag says so.
_SOLID = "yes wall city_wall retaining_wall fence hedge ditch"
# And these are for vehicles. Walkers pass them even when they are locked.
_FOR_CARS = """
    bollard block planter log kerb chain lift_gate swing_gate cycle_barrier motorcycle_barrier
    height_restrictor cattle_grid bus_trap sump_buster jersey_barrier
    """
# The ``access`` of these is about vehicles, as they imply foot=yes.
_ALWAYS_PASSED = "bollard block kerb cycle_barrier height_restrictor bus_trap"

_WAY_KEYS = ("highway", "man_made", "railway", "public_transport", "place")
_GATE_KEYS = ("barrier", "entrance", "door")


class Walkways(NamedTuple):
    """What a walking network is built from.

    Attributes:
        lines: A row for each way, closed to walkers or not, with its ``shape``. ``open`` marks
            those that anyone may walk, and ``drive`` the drives that no tag opens or closes.
            ``street`` marks a public road, ``outline`` the edge of a surface, and ``frontage``
            a way that has doors along it.
        surfaces: The polygons that can be crossed, such as squares.
        gates: The (lon, lat) of the barriers that stop a walker.
    """

    lines: pd.DataFrame
    surfaces: np.ndarray
    gates: np.ndarray


class _Permission(NamedTuple):
    """What one key says of each element."""

    opens: np.ndarray
    tolerates: np.ndarray  # It holds wherever the key opens, too.
    closes: np.ndarray


def walkways(elements: Elements) -> Walkways:
    """Find the ways, the surfaces and the shut gates among an extract's elements."""
    nodes = elements.take(elements.is_node & elements.tags.has(*_GATE_KEYS))
    gates = nodes.take(_stops_walkers(nodes.tags)).points()

    ways = elements.take((elements.is_way | elements.is_area) & elements.tags.has(*_WAY_KEYS))
    ways = ways.take(ways.tags.has("highway") | _is_deck(ways.tags))
    tags = ways.tags
    is_open = _is_walkable(tags)
    is_drive = is_open & _among(tags, "service", "driveway") & ~_is_signed_open(tags)
    is_marked_area = _among(tags, "area", "yes") | ways.is_relation | _is_deck(tags)
    is_surface = ways.is_area & is_marked_area & ~_among(tags, "area", "no")

    # Nobody steps from a house into a tunnel, onto a viaduct or onto a dual carriageway.
    is_aloof = _is_set(tags, "tunnel") | _is_set(tags, "bridge")
    is_aloof |= _among(tags, "highway", "trunk trunk_link") & _among(tags, "oneway", "yes")

    shapes, rows = ways.lines()
    marks = {
        "open": is_open & ~is_drive,
        "drive": is_drive,
        "street": _among(tags, "highway", _STREETS),
        "outline": is_surface,
        "frontage": ~is_aloof,
    }
    lines = pd.DataFrame(marks).iloc[rows].assign(shape=shapes)
    # A surface that the extract cuts has no polygon, and is walked along its edge.
    surfaces = shapely.get_parts(ways.take(is_surface & is_open & ~is_drive).shapes())
    return Walkways(lines, surfaces[shapely.get_dimensions(surfaces) == 2], gates)


def _is_deck(tags: Tags) -> np.ndarray:
    """Say which are piers, platforms or squares. They need no ``highway`` tag to be walked."""
    is_platform = _among(tags, "highway", "platform") | _among(tags, "railway", "platform")
    is_platform |= _among(tags, "public_transport", "platform")
    return is_platform | _among(tags, "man_made", "pier") | _among(tags, "place", "square")


def _is_walkable(tags: Tags) -> np.ndarray:
    foot = _permission(tags, "foot")
    is_for_vehicles = _among(tags, "highway", _FOR_VEHICLES) | _among(tags, "motorroad", "yes")
    has_pavement = np.any([_among(tags, key, _PAVEMENTS) for key in _PAVEMENT_KEYS], axis=0)
    is_usual = _among(tags, "highway", _STREETS + _PATHS) | _is_deck(tags)
    is_usual = np.where(is_for_vehicles, has_pavement, is_usual)

    is_allowed = is_usual & ~foot.closes & ~_permission(tags, "access").closes
    return (foot.tolerates | is_allowed) & ~_among(tags, "highway", _NOT_BUILT)


def _is_signed_open(tags: Tags) -> np.ndarray:
    return _permission(tags, "foot").tolerates | _permission(tags, "access").opens


def _stops_walkers(tags: Tags) -> np.ndarray:
    """Say which barriers and doors cannot be passed. A gate with no other tag can."""
    foot = _permission(tags, "foot")
    access = _permission(tags, "access")
    is_locked = _among(tags, "locked", "yes") & ~_among(tags, "barrier", _FOR_CARS)
    is_private = access.closes & ~_among(tags, "barrier", _ALWAYS_PASSED)
    is_shut = _among(tags, "barrier", _SOLID) | _among(tags, "entrance", "emergency no")
    is_barred = foot.closes | is_locked | is_private | (is_shut & ~access.tolerates)
    return is_barred & ~foot.tolerates


def _permission(tags: Tags, key: str) -> _Permission:
    """Read a key of access. Of a list such as "private;customers", the most open value counts."""
    column = tags[key]
    lists = [{part.strip() for part in text.lower().split(";")} for text in column.cat.categories]
    codes = column.cat.codes.to_numpy()

    def holds_any(values: str) -> np.ndarray:
        return np.array([not listed.isdisjoint(values.split()) for listed in lists])[codes]

    tolerates = holds_any(_OPEN) | holds_any(_TOLERATED)
    return _Permission(holds_any(_OPEN), tolerates, holds_any(_CLOSED) & ~tolerates)


def _among(tags: Tags, key: str, values: str) -> np.ndarray:
    """Say where a key has one of some values, which have spaces between them."""
    return tags[key].isin(values.split()).to_numpy(copy=True)


def _is_set(tags: Tags, key: str) -> np.ndarray:
    return tags.has(key) & ~_among(tags, key, "no")
