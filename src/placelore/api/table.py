"""The flags, limits and endpoints of the public functions.

The command line and the server are derived from the functions themselves. These tables hold the
rest. A parameter without a rule is a plain value, whose flag is its name with dashes.
"""

from placelore.atlas.analysis.siting.request import GOALS
from placelore.atlas.corpus.ids import KINDS
from placelore.atlas.queries.vectors import SPACES
from placelore.guide.tours.outing import MOST_HOURS, MOST_STOPS
from placelore.inputs.catalogue import check_roles
from placelore.interface import Endpoint, Form, Rule, offered_by

_TABLE = Rule(Form.TABLE, metavar="FILE")
_IDS = Rule(Form.LIST, metavar="ID,ID")
_NAMES = Rule(Form.LIST, metavar="A,B")
_USERS = Rule(Form.LIST, served=100, argument=True, metavar="[USER]...")
_OPTIONAL_ARGUMENT = Rule(Form.ID, argument=True, metavar="[ID]")
_PLACE_OR_POSITION = Rule(Form.SPOT, metavar="PLACE|LAT,LON")
_LOCAL = Rule(on_server=False)
_LIBRARY_ONLY = Rule(on_command_line=False, on_server=False)

RULES = {
    # Input tables.
    "regions": _TABLE,
    "places": _TABLE,
    "texts": _TABLE,
    "trips": _TABLE,
    "attributes": _TABLE,
    "edges": _TABLE,
    "visits": _TABLE,
    "streets": _TABLE,
    "friends": _TABLE,
    "candidates": _TABLE,
    "own": _TABLE,
    "success": _TABLE,
    "targets": _TABLE,
    "recent": _TABLE,
    "popularity": _TABLE,
    "ratings": _TABLE,
    "test": _TABLE,
    "show": Rule(Form.TABLE, metavar="FILE", on_server=False),
    "predictions": _TABLE,
    "sites": _TABLE,
    "points": Rule(Form.TABLE, argument=True, metavar="FILE"),
    "categories": Rule(Form.CATEGORIES, metavar="FILE"),
    "kinds": _TABLE,
    "lists": Rule(Form.PAIRS, metavar="NAME=FILE"),
    "atlas": Rule(metavar="ATLAS"),
    "download.city": Rule(Form.WORDS, argument=True, metavar="CITY"),
    "mirror": Rule(metavar="URL"),
    # How to read them.
    "columns": Rule(
        Form.PAIRS,
        check=check_roles,
        flags=("--map",),
        metavar="TABLE.ROLE=COLUMN",
        on_server=False,
    ),
    "region_id": Rule(Form.LIST, metavar="COLUMN", on_server=False),
    "timezone": _LOCAL,
    "date_order": Rule(metavar="dmy|mdy", on_server=False),
    "crs": _LOCAL,
    "encoding": _LOCAL,
    "counts": _NAMES,
    "rates": _NAMES,
    "within": Rule(Form.ID, metavar="NAME|FILE|WEST,SOUTH,EAST,NORTH", on_server=False),
    "rating_scale": Rule(metavar="LOW,HIGH"),
    # How to run.
    "seed": Rule(low=0, high=2**32 - 1),
    "fit.seed": Rule(low=0, high=2**53),
    "evaluate_guide.seed": Rule(low=0, high=2**53),
    "threads": Rule(low=1, high=1024, on_server=False),
    "quiet": Rule(flags=("--quiet", "-q"), on_server=False),
    "dask": Rule(metavar="local|ADDRESS", on_server=False),
    "settings": Rule(Form.PAIRS, flags=("--set",), metavar="NAME=VALUE"),
    "grid": Rule(metavar="h3:N"),
    "periods": Rule(Form.LIST),
    "remove": _IDS,
    "forget": Rule(Form.LIST, metavar="USER,USER"),
    # Where the result goes. A command has its own --output.
    "path": _LIBRARY_ONLY,
    "output": _LIBRARY_ONLY,
    "geometry": _LIBRARY_ONLY,
    # The queries of an atlas.
    "k": Rule(low=1, served=1000, flags=("-k",)),
    "Atlas.clusters.k": Rule(flags=("-k",)),
    "offset": Rule(low=0, served=10_000),
    "radius_m": Rule(low=1, high=100_000, served=20_000),
    "space": Rule(choices=SPACES),
    "Atlas.similar.id": _OPTIONAL_ARGUMENT,
    "Atlas.similar.kind": Rule(choices=KINDS),
    "by": Rule(Form.LIST, metavar="NAME[=WEIGHT]"),
    "city": Rule(Form.ID, metavar="NAME"),
    "at": Rule(Form.POSITION),
    "text": Rule(Form.WORDS, argument=True, metavar="TEXT"),
    "Atlas.search.kind": Rule(choices=KINDS),
    "Atlas.profile.id": Rule(Form.LIST, argument=True, metavar="[ID]..."),
    "first": Rule(Form.ID, argument=True, metavar="ID"),
    "second": _OPTIONAL_ARGUMENT,
    "since": Rule(metavar="EARLIER.atlas", on_server=False),
    "Atlas.changes.kind": Rule(choices=("region", "place"), on_server=False),
    "goal": Rule(choices=GOALS),
    "demand": Rule(metavar="ATTRIBUTE"),
    "walk_min": Rule(low=1, high=60, served=30),
    "covariates": Rule(Form.LIST, served=50, metavar="C,C"),
    # The queries of a guide.
    "user": _USERS,
    "Guide.next.user": Rule(Form.ID, argument=True, metavar="[USER]"),
    "Guide.tour.user": Rule(Form.ID, argument=True, metavar="[USER]"),
    "Guide.history.user": Rule(Form.ID),
    "Guide.similar.id": Rule(Form.ID, argument=True, metavar="PLACE"),
    "all_users": Rule(flags=("--all",), on_server=False),
    "visited": _IDS,
    "Guide.recommend.friends": _IDS,
    "Guide.batches.friends": _IDS,
    "Guide.recommend_regions.friends": _IDS,
    "Guide.tour.friends": _IDS,
    "Guide.map.friends": _IDS,
    "disliked": _IDS,
    "among": _IDS,
    "exclude": _IDS,
    "category": Rule(Form.LIST, served=100),
    "Atlas.sites.category": Rule(),
    "time": Rule(Form.ID, metavar="TIME"),
    "near": Rule(Form.POSITION),
    "diversity": Rule(low=0, high=1),
    "start": _PLACE_OR_POSITION,
    "end": _PLACE_OR_POSITION,
    "stops": Rule(low=1, high=MOST_STOPS),
    "hours": Rule(low=0.1, high=MOST_HOURS),
    # Maps.
    "Atlas.map.layer": Rule(Form.LIST),
    "Atlas.map.periods": Rule(),
    "Guide.map.user": Rule(Form.ID, metavar="ID"),
    "region": Rule(Form.ID, metavar="ID"),
    "colour": Rule(flags=("--colour", "--color")),
    "title": _LOCAL,
    "credit": _LOCAL,
    "tiles": Rule(metavar="URL", on_server=False),
    # Evaluation.
    "methods": Rule(metavar="M,M"),
    "split": Rule(metavar="random|time|date|next"),
    "landmarks": Rule(Form.LIST, flags=("--landmark",)),
    # The server.
    "models": Rule(Form.LIST, argument=True, metavar="MODEL..."),
    "allow_hosts": Rule(Form.LIST, flags=("--allow-host",), metavar="NAME"),
    "workers": Rule(low=1, high=256),
}

ENDPOINTS = {
    "Atlas.similar": Endpoint("/similar"),
    "Atlas.compare": Endpoint("/compare", shapes=""),
    "Atlas.profile": Endpoint("/profile", paged=True),
    "Atlas.search": Endpoint("/search"),
    "Atlas.clusters": Endpoint("/clusters", slow=True, paged=True),
    "Atlas.changes": Endpoint("/changes", paged=True),
    "Atlas.annotate": Endpoint("/annotate", ("POST",), slow=True),
    "Atlas.access": Endpoint("/access", slow=True, paged=True),
    "Atlas.sites": Endpoint("/sites", slow=True),
    "Atlas.predict": Endpoint("/predict", ("POST",), slow=True),
    "Guide.history": Endpoint("/history", paged=True),
    "Guide.recommend": Endpoint("/recommend"),
    "Guide.recommend_regions": Endpoint("/recommend/regions"),
    "Guide.next": Endpoint("/next"),
    "Guide.tour": Endpoint("/tour"),
    "Guide.similar": Endpoint("/recommend/similar"),
    "Guide.map": Endpoint("/recommend/map"),
}

# The methods whose command opens a model, asks it, and prints the answer. The commands that do
# more than that are written out in `cli`.
QUERY_COMMANDS = (
    "info",
    "similar",
    "compare",
    "profile",
    "search",
    "clusters",
    "changes",
    "annotate",
    "access",
    "sites",
    "predict",
    "next",
    "tour",
)

# On a function or a method, this applies the limits, and suggests a keyword for a misspelt one.
public = offered_by(RULES, ENDPOINTS)
