"""The steps of ``download``: find the city, fetch an extract that holds it, and cut it out."""

from pathlib import Path

import shapely

from placelore import runtime
from placelore.downloading import cutting, fetching, geofabrik
from placelore.downloading.gazetteer import City, find_city
from placelore.errors import InputError
from placelore.inputs.formats import osm
from placelore.inputs.formats.pbf import Box
from placelore.spatial.ground import widened
from placelore.spatial.shapes import area_km2, circle

# Until its border is known, a city is taken for the disc that its people fill. Few cities are
# denser than the first of these figures, and few are sparser than the second.
_CORE_PEOPLE_PER_KM2 = 10_000
_SPRAWL_PEOPLE_PER_KM2 = 1_500


def download(name: str, output: Path, mirror: str | None) -> None:
    """Write the extract of a city and its surroundings."""
    mirror = (mirror or geofabrik.HOME).rstrip("/") + "/"
    if not mirror.lower().startswith(("http://", "https://")):
        raise InputError("--mirror takes an address that starts with https:// or http://.")
    city = find_city(name)
    runtime.say(f"{city}: {city.population:,} people, at {city.lat:.2f},{city.lon:.2f}")

    core = circle(city.lat, city.lon, city.radius_m(_CORE_PEOPLE_PER_KM2))
    with fetching.connect() as client:
        index = fetching.fetch_text(client, mirror + geofabrik.INDEX)
        chosen = geofabrik.smallest_holding(geofabrik.read_index(index, mirror), city, core)
        runtime.say(f"The smallest extract that holds it is {chosen.id}.")
        extract = osm.Extract(fetching.fetch_extract(client, chosen.url))

    box = _box_of(city, extract)
    with runtime.progress("Cutting out the city"):
        cutting.write_box(extract, box, output)
    runtime.say(f"Wrote {output} ({output.stat().st_size / 1e6:,.1f} MB). {osm.CREDIT}")


def _box_of(city: City, extract: osm.Extract) -> Box:
    """Return the box round a city and its surroundings, and say what it rests on."""
    border = cutting.border_of(city, extract)
    if border is None:
        radius_m = city.radius_m(_SPRAWL_PEOPLE_PER_KM2)
        ground = circle(city.lat, city.lon, radius_m)
        runtime.say(
            "The extract has no whole border of that name, so the city is taken to reach "
            f"{radius_m / 1000:.0f} km from its centre."
        )
    else:
        ground = border.shape
        runtime.say(
            f"Its border encloses {area_km2(ground)[0]:,.0f} km². "
            f"To keep an atlas to that, give `embed` --within {border.id}"
        )
    west, south, east, north = widened(shapely.bounds(ground)).tolist()
    return max(west, -180), south, min(east, 180), north
