"""Geofabrik's index of extracts, and the choice of the smallest that holds a city."""

import json
from dataclasses import dataclass
from urllib.parse import urljoin

import shapely
from shapely.errors import ShapelyError
from shapely.geometry import shape

from placelore.downloading.gazetteer import City
from placelore.errors import InputError

HOME = "https://download.geofabrik.de/"
INDEX = "index-v1.json"

# The outlines of two extracts follow one border only roughly, so holding this much is holding all.
_NEARLY_ALL = 0.95


@dataclass(frozen=True)
class Extract:
    """A file that Geofabrik offers.

    Attributes:
        id: Such as "canary-islands" or "us/texas".
        url: Where the file is.
        outline: The ground that it holds, in degrees. It has a margin round the true border.
        countries: If it is a country or a state, the codes of its countries in ISO 3166.
    """

    id: str
    url: str
    outline: shapely.Geometry
    countries: frozenset[str]

    def share_of(self, ground: shapely.Geometry) -> float:
        """Return how much of some ground it holds, from 0 to 1."""
        return self.outline.intersection(ground).area / ground.area


def read_index(content: bytes, mirror: str) -> list[Extract]:
    """Return the extracts of an index, the smallest first, with their addresses on a mirror."""
    extracts = []
    try:
        for feature in json.loads(content)["features"]:
            properties = feature["properties"]
            if "pbf" not in properties.get("urls", {}) or not feature.get("geometry"):
                continue
            # A mirror's copy of the index may still have Geofabrik's own addresses.
            path = properties["urls"]["pbf"].removeprefix(HOME)
            codes = [*properties.get("iso3166-1:alpha2", ()), *properties.get("iso3166-2", ())]
            extract = Extract(
                id=properties["id"],
                url=urljoin(mirror, path),
                outline=shapely.make_valid(shape(feature["geometry"])),
                countries=frozenset(code.partition("-")[0] for code in codes),
            )
            extracts.append(extract)
    except (ValueError, LookupError, TypeError, AttributeError, ShapelyError) as error:
        raise InputError(
            f"The server's {INDEX} is not Geofabrik's index of extracts ({error!r}). "
            "Check --mirror, and whether your network asks you to sign in."
        ) from error
    return sorted(extracts, key=lambda extract: extract.outline.area)


def smallest_holding(extracts: list[Extract], city: City, ground: shapely.Geometry) -> Extract:
    """Return the smallest extract that holds a city's centre and its ground.

    Args:
        extracts: The index, the smallest first.
        city: The city.
        ground: Where the city is thought to lie, in degrees.
    """
    centre = shapely.Point(city.lon, city.lat)
    candidates = [extract for extract in extracts if extract.outline.intersects(centre)]
    if not candidates:
        raise InputError(f"No extract in the server's index holds {city}.")

    # A city ends at the border of its country or state. Otherwise Aachen would need all Europe.
    territories = [extract for extract in candidates if city.country_code in extract.countries]
    if territories:
        ground = ground.intersection(territories[0].outline)
    shares = [extract.share_of(ground) for extract in candidates]
    enough = _NEARLY_ALL * max(shares)
    return next(one for one, share in zip(candidates, shares, strict=True) if share >= enough)
