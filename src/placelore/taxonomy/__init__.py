"""Kinds of place: one hierarchy, and what a category or a query means in it, in any language."""

from placelore.taxonomy.hierarchy import (
    GROUPS,
    HOME,
    MUNDANE,
    Kind,
    all_kinds,
    cuisines,
    identified,
    is_incidental,
    lineage,
)
from placelore.taxonomy.matcher import UNKNOWN, Corrections, Match, is_vague, match, match_name
from placelore.taxonomy.naming import kind_named
from placelore.taxonomy.privacy import is_home
from placelore.taxonomy.queries import read_query, varieties

__all__ = [
    "GROUPS",
    "HOME",
    "MUNDANE",
    "UNKNOWN",
    "Corrections",
    "Kind",
    "Match",
    "all_kinds",
    "cuisines",
    "identified",
    "is_home",
    "is_incidental",
    "is_vague",
    "kind_named",
    "lineage",
    "match",
    "match_name",
    "read_query",
    "varieties",
]
