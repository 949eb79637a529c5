"""Each thing that suitability learns from, in a town where nothing else tells the patches apart."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import gmean

import placelore
from placelore import runtime
from placelore.atlas.analysis.siting import site_model
from placelore.atlas.analysis.siting.suitability import Predictors, Suitability
from placelore.atlas.analysis.siting.surroundings import SCALES_KM, Mix
from placelore.spatial.sphere import in_km

SIGNS = ("label", "kind", "text")
PATCHES = 48
BARS = ("Bar", "Pub", "Nightclub")
OFFICES = ("Office", "Bank", "Factory")


def round_about(random, centres, count, **columns):
    """So many rows within about 100 m of each centre."""
    rows = centres.loc[centres.index.repeat(count), ["lat", "lon"]]
    return (rows + random.normal(0, 0.0005, rows.shape)).assign(**columns)


@pytest.fixture(scope="module")
def patches():
    """Patches 4 km apart. Each has or lacks each sign, and a third have none of the newcomers."""
    number = np.arange(PATCHES)
    table = pd.DataFrame({"lat": 45 + number // 8 * 0.036, "lon": 7 + number % 8 * 0.051})
    for bit, sign in enumerate(SIGNS):
        table[sign] = number // 2**bit % 2 == 0
    return table.assign(vacant=number < PATCHES / 3)


@pytest.fixture(scope="module")
def planted(patches):
    random = np.random.default_rng(1)
    # A hundred labels are everywhere, so that rarer ones can count only by their kind.
    filler = round_about(random, patches, 10)
    filler["category"] = [f"Type{number % 100}x Park" for number in range(len(filler))]
    labelled = round_about(random, patches, 8)
    labelled["category"] = np.where(patches["label"][labelled.index], "Zorb", "Quux")
    of_a_kind = round_about(random, patches, 8)
    words = np.where(
        patches["kind"][of_a_kind.index],
        random.choice(BARS, len(of_a_kind)),
        random.choice(OFFICES, len(of_a_kind)),
    )
    of_a_kind["category"] = [f"No{number}x {word}" for number, word in enumerate(words)]
    newcomers = [
        round_about(random, patches[patches[sign] & ~patches["vacant"]], 2, category=f"Fond{sign}")
        for sign in SIGNS
    ]
    places = pd.concat([filler, labelled, of_a_kind, *newcomers], ignore_index=True)

    texts = round_about(random, patches, 30)
    talk = np.where(patches["text"][texts.index], "beer at the pub", "meeting at the office")
    texts = texts.assign(text=talk, user_id=range(len(texts)))
    places["place_id"] = "p" + places.index.astype(str)
    return placelore.embed(places=places, texts=texts, grid="h3:7", samples=0, quiet=True)


def lift(planted, patches, sign):
    """How many times better the vacant patches with a sign suit the kind that stands by it."""
    vacant = patches[patches["vacant"]].rename_axis("id")[["lat", "lon"]].reset_index()
    table = planted.sites(f"Fond{sign}", PATCHES, candidates=vacant, quiet=True)
    has_sign = patches[sign][table["id"].astype(int)].to_numpy()
    return gmean(table["suitability"][has_sign]) / gmean(table["suitability"][~has_sign])


def without_broad_shares(monkeypatch):
    for name in ("_TRADE_PENALTY", "_GROUP_PENALTY"):
        monkeypatch.setattr(site_model, name, 1e9)


@pytest.mark.parametrize("sign", SIGNS)
def test_a_vacant_patch_suits_a_kind_if_it_has_the_sign_that_its_places_stand_by(
    planted, patches, sign, monkeypatch
):
    without_broad_shares(monkeypatch)
    assert lift(planted, patches, sign) > 1.2


def test_a_few_places_suffice_to_learn_that_a_kind_stands_among_shops_and_bars(
    planted, patches, monkeypatch
):
    with_them = lift(planted, patches, "kind")
    without_broad_shares(monkeypatch)
    assert with_them > 1.5 * lift(planted, patches, "kind")


def test_a_fit_to_noise_is_found_out_and_counts_for_little():
    """The kind's places are drawn at random, and a weak ridge has many shares to fit them with."""
    random = np.random.default_rng(0)
    count = 1500
    points = in_km(45 + random.uniform(0, 0.04, count), 7 + random.uniform(0, 0.06, count))
    is_case = np.arange(count) < 200
    labels = sparse.csr_array(np.eye(60)[random.integers(0, 60, count)])
    mix = Mix.of(points, ~is_case, labels, SCALES_KM[:1])
    selves = sparse.eye_array(count, format="csr")
    with runtime.job(1):
        model = Suitability(points, is_case, ~is_case, selves, [Predictors(mix, penalty=1.0)])
        rating = model.at(points, points[is_case], existing=True)
    assert np.log(rating.quotient).std() < 0.3
