"""What a stop is for, by its kind of place: how long it takes, and at what hours it is done.

These are rules of thumb. A place's own opening hours overrule the hours, and the log corrects the
length of a stay.
"""

from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from placelore import taxonomy
from placelore.guide.data.places import Places

_MIXES_KEPT = 4096


class Activity(NamedTuple):
    """Something that people do at a stop.

    Attributes:
        name: What an answer calls it. Activities of one name count as the same for variety.
        minutes: The usual length of a stay.
        opens: The hour at which it usually becomes possible.
        closes: The hour by which it is usually over. It is above 24 after midnight.
        draw: How much more it suits a tour than its visitors suggest, as a logarithm.
        monotony: What it costs to have it twice on one tour.
        kinds: The kinds of place where it is done, each with its varieties.
    """

    name: str
    minutes: int
    opens: float
    closes: float
    draw: float
    monotony: float
    kinds: str


# An unknown kind, and an office or a station that people go to see, are taken for a sight.
SIGHT = Activity(
    "sight",
    minutes=20,
    opens=7,
    closes=21.5,
    draw=0.3,
    monotony=0.3,
    kinds="Historic Site, Public Art, Plaza, Pedestrian Plaza, Scenic Lookout, Fountain, Bridge, "
    "Lighthouse, Windmill, Harbor or Marina, Waterfront, Pier, Tourist Attraction",
)
MEAL = Activity("meal", 60, 11, 23, 0, 3, "Food")
ERRAND = Activity(
    "errand",
    minutes=20,
    opens=9,
    closes=19,
    draw=-3,
    monotony=1.5,
    kinds="Shops & Services, Food Shop, Pharmacy, Hardware Store, Office Supply Store, Pet Store, "
    "Discount Store, Big Box Store, Vehicle Dealer, Automotive Retail, Telecom Retail Store, "
    "Lodging, Campground, Gym, Playground, Dog Park, "
    "Adult Entertainment Venue, Strip Club, Adult Store, Casino, Gambling Hall, "
    "Adult Gaming Center, Bingo Center, Gaming Venue, Betting Shop",
)
ACTIVITIES = (
    SIGHT,
    MEAL,
    ERRAND,
    Activity("meal", 40, 11, 23, -1.5, 3, "Fast Food Restaurant, Food Truck, Deli"),
    Activity(
        "break",
        minutes=30,
        opens=7.5,
        closes=19,
        draw=0,
        monotony=2,
        kinds="Café, Bakery, Bagel Shop, Dessert Shop, Donut Shop, Juice Bar, Snack Place, "
        "Food Stand",
    ),
    Activity("drink", 60, 16.5, 26, 0, 1, "Nightlife, Winery"),
    Activity("drink", 90, 22, 28, 0, 1, "Night Club"),
    Activity("museum", 90, 10, 17.5, 0.7, 1, "Museum, Aquarium, Planetarium, Castle, Palace"),
    Activity("museum", 35, 10, 18, 0.3, 1, "Art Gallery, Exhibit, Library, Place of Worship"),
    Activity("attraction", 120, 10, 18, 0.3, 1.5, "Zoo, Amusement Park, Water Park"),
    Activity("attraction", 45, 10, 22, -0.5, 0.7, "Arts & Entertainment"),
    # These are worth a visit only if something is on, which a guide does not know.
    Activity("show", 120, 18.5, 23.5, -1.5, 4, "Performing Arts Venue, Movie Theater, Comedy Club"),
    Activity(
        "venue",
        minutes=20,
        opens=9,
        closes=21,
        draw=-2,
        monotony=1,
        kinds="Stadium, Race Track, Sports and Recreation, Convention Center, Event Space, Event",
    ),
    Activity("park", 40, 7, 20, 0.2, 0.7, "Outdoors & Recreation"),
    Activity("shopping", 30, 10, 19.5, -0.7, 1, "Shop"),
    Activity("shopping", 40, 9, 18, 0, 1, "Market, Flea Market"),
)
EATING = ("meal", "break")
EVENING = ("drink", "show")
_BY_KIND = {kind: activity for activity in ACTIVITIES for kind in activity.kinds.split(", ")}


def activities_at(places: Places, rows: np.ndarray) -> list[Activity]:
    """Say what is done at each of these places."""
    kinds = [match.kind for match in places.matches]
    of_places = (tuple(kinds[code] for code in places.categories[row]) for row in rows.tolist())
    return [_main_activity(its_kinds) for its_kinds in of_places]


@lru_cache(maxsize=_MIXES_KEPT)
def _main_activity(kinds: tuple[str, ...]) -> Activity:
    """Of a place's activities, the longest counts. A kind gives way to one of its varieties."""
    broader = {other for kind in kinds for other in taxonomy.lineage(kind) if other != kind}
    activities = [_activity_of(kind) for kind in kinds if kind not in broader]
    return max(filter(None, activities), key=attrgetter("minutes"), default=SIGHT)


def _activity_of(kind: str) -> Activity | None:
    listed = (_BY_KIND[broader] for broader in taxonomy.lineage(kind) if broader in _BY_KIND)
    return next(listed, None)
