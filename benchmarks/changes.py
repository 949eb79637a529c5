"""Whether ``changes`` finds a district in which closures and openings were planted.

Usage: python benchmarks/changes.py

Each trial makes two dates from one city's places. The later has a third more places everywhere,
and a twentieth of all are closed, a tenth redrawn and a twentieth renamed. In one district, three
tenths more of the premises close, and three tenths of the later ones are new. The rivals rank the
districts by the number, and by the share, of ids that only one date has.
"""

import numpy as np
import pandas as pd
from support.common import DATA, figure

import placelore
from placelore.atlas.changes import tables, turnover

CITIES = {
    "las-palmas": ("barrios.geojson", "las-palmas.osm.pbf"),
    "vancouver": ("regions.geojson", "vancouver.osm.pbf"),
    "moscow": ("regions.geojson", "places.csv"),
}
TRIALS = 20
FEWEST_PREMISES = 40  # Of a district that is planted.
NEWLY_MAPPED = 0.25  # Of the later places, which makes a third more.
CLOSED = 0.05
PLANTED = 0.3
REDRAWN = 0.1
RENAMED = 0.05
REDRAWN_DEGREES = 0.0001


def two_dates(places, is_planted, random):
    """Return the places of an earlier date and of a later one."""
    fate = random.random(len(places))
    is_new = random.random(len(places)) < NEWLY_MAPPED
    is_closed = ~is_new & (random.random(len(places)) < CLOSED)
    is_new |= is_planted & (fate < PLANTED)
    is_closed = ~is_new & (is_closed | (is_planted & (fate > 1 - PLANTED)))

    later = places.copy()
    edit = random.random(len(places))
    is_redrawn = edit < REDRAWN
    later.loc[is_redrawn, "place_id"] += "-redrawn"
    later.loc[is_redrawn, ["lat", "lon"]] += random.normal(
        0, REDRAWN_DEGREES, (is_redrawn.sum(), 2)
    )
    later.loc[edit > 1 - RENAMED, "name"] = "Another name"
    return places[~is_new], later[~is_closed]


def trial(corpus, is_premises, district, random):
    """Return whether each way of ranking puts a district first, and the false calls."""
    members = corpus.region_places
    is_planted = is_premises & (members[[district]].toarray()[0] > 0)
    before, after = two_dates(corpus.places, is_planted, random)
    compared = turnover.since(corpus.changed(places=before), corpus.changed(places=after))
    table = tables.by_region(compared, corpus, np.ones(len(corpus.regions), bool))

    planted_id = corpus.regions["id"].iloc[district]
    ids = corpus.places["place_id"]
    differing = members @ (ids.isin(before["place_id"]) != ids.isin(after["place_id"])).to_numpy()
    sizes = members.sum(axis=1)
    share = np.where(sizes >= FEWEST_PREMISES, differing / np.maximum(sizes, 1), 0)
    called = table["id"][table["changed"]]
    return {
        "planted district is first": table["id"].iloc[0] == planted_id,
        "  by the number of differing ids": differing.argmax() == district,
        "  by their share, among districts as large": share.argmax() == district,
        "planted district is called changed": planted_id in called.to_numpy(),
        "other districts called changed": (called != planted_id).sum(),
    }


for city, (regions, places) in CITIES.items():
    folder = DATA / "cities" / city
    corpus = placelore.embed(folder / regions, folder / places, quiet=True).model.corpus
    described = turnover.since(corpus, corpus).later
    premises = described["place_id"][~described["is_fixture"]]
    is_premises = corpus.places["place_id"].isin(premises).to_numpy()
    large = np.flatnonzero(corpus.region_places @ is_premises >= FEWEST_PREMISES)
    random = np.random.default_rng(0)
    results = [trial(corpus, is_premises, one, random) for one in random.choice(large, TRIALS)]
    for name, mean in pd.DataFrame(results).mean().items():
        figure(f"{city}, {len(corpus.regions)} districts: {name}", mean)
