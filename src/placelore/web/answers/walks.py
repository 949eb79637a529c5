"""The looks of the answers about who can walk where: ``access`` and ``sites``."""

import numpy as np
import pandas as pd
import shapely

from placelore.atlas.analysis.siting.ground import MOST_MAPPED
from placelore.atlas.analysis.siting.request import COVERAGE
from placelore.errors import InputError
from placelore.inputs.tables.shown import Shown
from placelore.spatial.shapes import circle
from placelore.text import capitalised
from placelore.web.answers import outings
from placelore.web.answers.look import Figures, Look, Marks, Measure, figure, worded

_NOBODY = "Nobody lives here"
_NO_WALK = "Nobody lives here, or most have no route"
_SHARES = (0, 0.25, 0.5, 0.75, 1)
_OF_THE_REACH = (0, 0.5, 1, 2, 3)  # The marks on a scale of minutes, as multiples of the limit.


def access(table: Shown) -> Look:
    """Shade the regions by their residents' walk, under the places that they walk to."""
    context = table.context
    kinds = [_either(kind) for kind in context.places]
    people = context.counted or "people or homes"
    beyond = table.numbers("beyond")
    demand = table.numbers("demand")

    # Several kinds have columns of their own, which are named after them.
    words = [name.removeprefix("minutes_") for name in table.cells if name.startswith("minutes_")]
    each = {word: _either(context.labels.get(word, word.replace("_", " "))) for word in words}
    if each:
        furthest = f"the furthest of: {', '.join(each.values())}"
        reached = "all of them"
    else:
        reached = furthest = f"the nearest {kinds[0]}" if kinds else "the nearest place"
    limit = f"{context.walk_min:g} minutes" if context.walk_min else "reach"

    measures = [
        _minutes(table, "minutes", furthest),
        Measure("beyond", f"{capitalised(people)} beyond {limit} of {reached}", beyond),
        _share(table, "share_within", f"Share within {limit} of {reached}"),
        Measure(
            "places_per_1000",
            f"Places within {limit}, for each 1,000 {people}",
            table.numbers("places_per_1000"),
            "Each place is shared by all who can reach it.",
            blank=_NOBODY,
            lowest_first=True,
        ),
    ]
    for word, kind in each.items():
        measures.append(_minutes(table, f"minutes_{word}", f"the nearest {kind}"))
        title = f"Share within {limit} of the nearest {kind}"
        measures.append(_share(table, f"share_{word}", title))

    counts = worded("{} of {}", beyond, np.where(demand > 0, demand, np.nan))
    beyond_what = f"{limit} of at least one kind" if each else limit
    return Look(
        "access",
        f"Access: {', '.join(kinds)}" if kinds else "",
        measures,
        [[count and f"{count} {people} are beyond {beyond_what}" for count in counts]],
        doubtful=table.flags("edge"),
        doubt="Edge: places beyond the map are not known",
        marks=[
            Marks("place", f"Existing {kind}", spots)
            for kind, spots in zip(kinds, context.places.values(), strict=True)
        ],
        notices=[] if context.query else [_lacking("its places, limit or totals", "access")],
    )


def _lacking(what: str, command: str) -> str:
    return (
        f"This table does not hold {what}. A .gpkg, .geojson or .parquet file does, as `{command}` "
        "wrote it."
    )


def _either(kind: str) -> str:
    return kind.replace("|", " or ")


def _minutes(table: Shown, column: str, destination: str) -> Measure:
    """Where the longest walk within reach is known, the scale diverges from it."""
    limit = table.context.walk_min
    about = "The median for those who live there."
    if limit:
        about += f" Up to {limit:g} is within reach."
    return Measure(
        column,
        f"Minutes’ walk to {destination}",
        table.numbers(column),
        about,
        " min",
        stops=[limit * multiple for multiple in _OF_THE_REACH] if limit else (),
        middle=limit or None,
        blank=_NO_WALK,
    )


def _share(table: Shown, column: str, title: str) -> Measure:
    values = table.numbers(column)
    return Measure(column, title, values, unit="%", stops=_SHARES, blank=_NOBODY, lowest_first=True)


def sites(table: Shown) -> Look:
    """Pin the sites by rank, with their catchments and the shops that they were set against."""
    if len(table) > MOST_MAPPED:
        raise InputError(
            f"A map can show {MOST_MAPPED:,} sites, not {len(table):,}. "
            "Ask `sites` for fewer with -k."
        )
    category = table.constant("category")
    is_coverage = table.constant("goal") == COVERAGE
    measures = _site_measures(table, is_coverage)
    figures = [_catchments(table)]
    gains = _from_context(table, "newly reached")
    if is_coverage and not shapely.is_missing(gains).all():
        figures.append(Figures("gain", "The ground that it newly reaches", gains))

    places = table.context.places
    others = f"Existing {category}" if is_coverage else f"A competitor: {category}"
    marks = [
        Marks("place", others, places.get("competitors", [])),
        Marks("own", "One of your own", places.get("own", [])),
    ]
    return Look(
        "sites",
        f"New sites: {category}" if category else "New sites",
        measures,
        [table.texts("reason").tolist()],
        about=f"Beside each: {_in_a_sentence(measures[0].title)}." if measures else "",
        key="A site, by rank",
        numbers=outings.numerals(table, "rank"),
        doubtful=table.flags("thin"),
        doubt="Thin",
        marks=marks,
        figures=figures,
        notices=[] if places else [_lacking("the competitors", "sites")],
    )


def _in_a_sentence(title: str) -> str:
    return title[0].lower() + title[1:]


def _site_measures(table: Shown, is_coverage: bool) -> list[Measure]:
    counted = capitalised(table.context.counted or "demand")
    success = table.context.subject.replace("_", " ") or "of your measure of success"
    titles = {
        "forecast": f"Forecast {success}",
        "custom": "Expected custom",
        "added": "Custom that it adds",
        "from_own": "Custom taken from your own",
        "suitability": "Suitability",
        "demand": f"{counted} within reach",
    }
    if is_coverage:
        titles = {
            "added": f"{counted} newly within reach",
            "custom": "The same, if it alone opens",
            "demand": f"{counted} within reach",
        }
    titles["competitors"] = "Such places within reach"
    return [Measure(name, titles[name], table.numbers(name)) for name in titles if table.has(name)]


def _catchments(table: Shown) -> Figures:
    """Return the catchments, or else circles that stand for them, and say which."""
    for shapes in (table.rows["shape"].to_numpy(), _from_context(table, "catchment")):
        if (shapely.get_dimensions(shapes) == 2).any():
            return Figures("catchment", "Its catchment", shapes)

    areas_km2 = table.numbers("catchment_km2")
    if (areas_km2 > 0).any():
        radii_m = 1000 * np.sqrt(areas_km2.clip(min=0) / np.pi)
        label = "A circle as large as its catchment"
    else:
        radii_m = table.numbers("reach_m")
        label = f"{figure(pd.Series(radii_m).median())} m from it, in a straight line"
    centres = zip(table.rows["lat"], table.rows["lon"], radii_m, strict=True)
    circles = [
        circle(lat, lon, radius) if radius > 0 and np.isfinite(lat) else None
        for lat, lon, radius in centres
    ]
    return Figures("catchment", label, np.array(circles, object))


def _from_context(table: Shown, what: str) -> np.ndarray:
    by_id = table.context.shapes.get(what, {})
    texts = np.array([by_id.get(site) for site in table.rows["id"]], object)
    return shapely.from_wkt(texts, on_invalid="ignore")
