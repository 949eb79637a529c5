"""What is planted in the town: its districts, their characters, and where and when it lies.

Positions are drawn in kilometres east and north of the centre, and written in degrees.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

CENTRE_LAT = 45.0
CENTRE_LON = 7.0

_KM_A_DEGREE = 111.2  # Of latitude.
_CENTRE = np.array([CENTRE_LON, CENTRE_LAT])
_DEGREES_A_KM = 1 / (_KM_A_DEGREE * np.array([np.cos(np.radians(CENTRE_LAT)), 1]))
_DECIMALS = 6
_FIRST_DAY = pd.Timestamp("2025-01-06")  # A Monday.
_MINUTES_A_DAY = 24 * 60


class Character(NamedTuple):
    """What sets a district apart. Its name is also the top category of its places."""

    categories: list[str]  # Of its places. One that is listed twice is twice as common.
    topics: list[str]  # What people post about at those places.
    posting_hour: int
    residents_a_km2: int
    arrival_hour: int  # Of the trips that end there.
    trip_pull: int = 1


class Everyday(NamedTuple):
    """A category of place that any district may have."""

    topics: list[str]
    top_category: str = "Food"


CHARACTERS = {
    "Nightlife": Character(
        categories=["Bar", "Jazz Club", "Cocktail Bar", "Pub", "Nightclub", "Bar"],
        topics=["live jazz", "cocktails", "dancing", "beer", "saxophone solo", "late party"],
        posting_hour=23,
        residents_a_km2=3000,
        arrival_hour=21,
        trip_pull=3,
    ),
    "College & Education": Character(
        categories=["University Building", "College Library", "Student Center", "Lecture Hall"],
        topics=["exam week", "lecture notes", "thesis", "campus", "seminar", "professor"],
        posting_hour=12,
        residents_a_km2=4500,
        arrival_hour=9,
    ),
    "Professional": Character(
        categories=["Office", "Coworking Space", "Law Firm", "Clinic", "Town Hall"],
        topics=["meeting", "office", "deadline", "conference", "spreadsheet", "client"],
        posting_hour=11,
        residents_a_km2=1500,
        arrival_hour=8,
        trip_pull=3,
    ),
    "Outdoors & Recreation": Character(
        categories=["Park", "Playground", "Garden", "Lake", "Tennis Court"],
        topics=["picnic", "sunset", "morning run", "ducks", "rowing", "blossom"],
        posting_hour=15,
        residents_a_km2=600,
        arrival_hour=14,
    ),
    "Shops & Services": Character(
        categories=["Clothing Store", "Shoe Store", "Bookstore", "Market", "Salon"],
        topics=["shopping", "sale", "new shoes", "bargain", "gift", "vintage"],
        posting_hour=15,
        residents_a_km2=3500,
        arrival_hour=13,
        trip_pull=3,
    ),
    "Residence": Character(
        categories=["Apartment Building", "Residential Building", "Housing Estate"],
        topics=["home", "neighbours", "balcony", "quiet evening", "apartment", "cooking"],
        posting_hour=20,
        residents_a_km2=11000,
        arrival_hour=18,
    ),
}
EVERYDAY = {
    "Cafe": Everyday(["coffee", "espresso"]),
    "Coffee Shop": Everyday(["coffee", "latte"]),
    "Bakery": Everyday(["bread", "croissant"]),
    "Pizzeria": Everyday(["pizza", "dinner"]),
    "Restaurant": Everyday(["dinner", "lunch"]),
    "Bus Stop": Everyday(["bus", "commute"], "Travel & Transport"),
    "Pharmacy": Everyday(["pharmacy", "errands"], "Shops & Services"),
    "Museum": Everyday(["exhibition", "paintings"], "Arts & Entertainment"),
}
EVERYDAY_POSTING_HOUR = 13

# Each district's character. They run from west to east, in three rows from the south. The two
# districts of a character do not touch.
DISTRICTS = {
    "Old Docks": "Nightlife",
    "Ledger Row": "Professional",
    "Willow Green": "Outdoors & Recreation",
    "Scholars Hill": "College & Education",
    "Elm Terraces": "Residence",
    "Market Cross": "Shops & Services",
    "Lantern Quarter": "Nightlife",
    "Exchange": "Professional",
    "College Fields": "College & Education",
    "Heron Lake": "Outdoors & Recreation",
    "Orchard Rise": "Residence",
    "The Arcades": "Shops & Services",
}


def slug(name: str) -> str:
    """Return the id of the district with this name."""
    return name.lower().replace(" ", "-")


def to_degrees(points: np.ndarray) -> np.ndarray:
    """Turn rows of (x, y) in kilometres into rows of (lon, lat)."""
    return (points * _DEGREES_A_KM + _CENTRE).round(_DECIMALS)


def to_km(points: np.ndarray) -> np.ndarray:
    """Turn rows of (lon, lat) into rows of (x, y) in kilometres."""
    return (points - _CENTRE) / _DEGREES_A_KM


def times(random: np.random.Generator, hours: np.ndarray, spread: float, days: int) -> pd.Series:
    """Draw a time, as text, round each of some hours of the day.

    Args:
        random: The source of the draws.
        hours: The usual hour of each.
        spread: The standard deviation, in hours.
        days: Each falls on one of this many days.
    """
    day_numbers = random.integers(0, days, len(hours))
    minutes_of_day = (random.normal(hours, spread) * 60).astype(int) % _MINUTES_A_DAY
    minutes = day_numbers * _MINUTES_A_DAY + minutes_of_day
    moments = pd.Series(_FIRST_DAY + pd.to_timedelta(minutes, "min"))
    return moments.dt.strftime("%Y-%m-%d %H:%M")
