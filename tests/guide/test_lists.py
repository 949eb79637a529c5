"""Lists that an app can page through: near means near, and a list starts any longer one."""

import io

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from placelore.guide.methods.factors import Factors
from placelore.guide.two_stage.exposure import exposure_penalties, of_new_places
from placelore.spatial.sphere import haversine_km
from placelore.storage import replace

CENTRE = (45.0, 7.0)
KM_A_DEGREE = 111.2


def random_query(rng, guide):
    """A mix of people and options, each of which is in about a third of the mixes."""
    places = guide.places["place_id"].to_numpy()
    users = np.array(guide.users)

    def some(values, count):
        return rng.choice(values, count, replace=False).tolist()

    people = [
        {},
        {"user": some(users, 1)},
        {"user": [*some(users, 2), "stranger"], "category": "Food"},
        {"user": some(users, 1), "disliked": some(places, 3), "visited": some(places, 2)},
        {"visited": some(places, 2)},
        {"friends": some(users, 30)},
    ]
    options = [
        {"near": CENTRE},
        {"near": (45.01, 7.01), "within_km": 2},
        {"words": rng.choice(["live jazz", "dinner", "scarlet moon bar"])},
        {"category": rng.choice(["Food", "Bar"])},
        {"among": some(places, 400)},
        {"exclude": some(places, 50)},
        {"diversity": rng.choice([0.3, 1])},
        {"time": "2025-06-06 21:00"},
        {"revisits": True},
        {"everything": True},
    ]
    query = dict(people[rng.integers(len(people))])
    for option in options:
        if rng.random() < 0.3:
            query |= option
    return query


def assert_pages_agree(guide, query, rng, longest):
    whole = guide.recommend(k=longest, **query)
    assert not whole.duplicated(["user_id", "place_id"]).any()
    if "diversity" not in query:
        assert (whole.groupby("user_id")["score"].diff().dropna() <= 0).all()
    for offset, k in ((0, rng.integers(1, 12)), (rng.integers(longest - 20), 20)):
        page = guide.recommend(k=k, offset=offset, **query)
        expected = whole[whole["rank"].between(offset + 1, offset + k)].reset_index(drop=True)
        assert_frame_equal(page, expected, check_exact=True, obj=str((query, offset, k)))


def test_any_page_is_a_part_of_any_longer_list(any_guide):
    rng = np.random.default_rng(list(any_guide.method.encode()))
    for _ in range(16 if any_guide.method == "default" else 4):
        longest = rng.choice([40, 120, 420])
        assert_pages_agree(any_guide, random_query(rng, any_guide), rng, longest)


@pytest.mark.parametrize("query", [{}, {"revisits": True}, {"near": CENTRE, "within_km": 9}])
def test_pages_agree_where_the_shortlist_runs_out(guide, query):
    """With twelve candidates, nearly all of a list comes from ever deeper shortlists."""
    method = guide.model.recommender
    short = replace(method, settings=replace(method.settings, candidates=12, small_choice=10))
    guide = type(guide)(replace(guide.model, recommender=short))
    for person in ({"user": "u3"}, {"visited": ["p3", "p88", "p924"]}):
        whole = guide.recommend(k=9999, **person, **query)
        assert len(whole) > 1300 and whole["place_id"].is_unique
        for k in (12, 13, 61, 301):
            assert_frame_equal(guide.recommend(k=k, **person, **query), whole[:k], check_exact=True)


def test_pages_agree_where_people_have_rated_places_low(town, fit):
    rng = np.random.default_rng(0)
    visits = town.visits[::2]
    guide = fit(visits.assign(stars=rng.integers(1, 6, len(visits))), town.places, method="wrmf")
    for _ in range(4):
        assert_pages_agree(guide, random_query(rng, guide), rng, longest=420)
    together = guide.recommend(guide.users[:30], 80)
    assert_frame_equal(together[:80], guide.recommend(guide.users[0], 80), check_exact=True)


def test_reasons_do_not_depend_on_the_page(guide):
    query = {"user": "u17", "near": CENTRE, "category": "Bar", "explain": True}
    assert_pages_agree(guide, query, np.random.default_rng(0), longest=40)


@pytest.mark.parametrize("method", ["default", "wrmf", "popular"])
@pytest.mark.parametrize("query", [{}, {"words": "dinner", "near": CENTRE}])
def test_a_list_is_the_same_in_any_batch(trained, method, query):
    guide = trained(method)
    users = guide.users[: 60 if method == "default" or query else 300]
    together = guide.recommend(users, 4, offset=2, **query)
    alone = pd.concat(guide.recommend(user, 6, **query)[2:] for user in users[::20])
    found = together[together["user_id"].isin(users[::20])]
    assert found["place_id"].tolist() == alone["place_id"].tolist()


def test_rounding_does_not_reorder_a_batch(trained):
    """The places' vectors differ only in their last bits, so each way of summing ranks its own."""
    guide = trained("wrmf")
    method = guide.model.recommender
    noise = np.random.default_rng(0).normal(1, 1e-7, method.places.shape)
    alike = replace(method, places=(method.places.mean(axis=0) * noise).astype(np.float32))
    people = [method.data.person(user) for user in range(260)]
    allowed = method.data.places.recommendable
    together = Factors.best(alike, people, allowed, 5, revisits=False)
    for person, (places, _) in zip(people[:20], together, strict=False):
        [(alone, _)] = alike.best([person], allowed, 5, revisits=False)
        assert places.tolist() == alone.tolist()


def test_the_command_and_regions_take_an_offset(cli, guide, guide_file, town, atlas, fit):
    _, printed, messages = cli("recommend", guide_file, "u17", "-k", 2, "--offset", 3)
    page = pd.read_csv(io.StringIO(printed))
    assert page["rank"].tolist() == [4, 5] and not messages
    assert page["place_id"].tolist() == guide.recommend("u17", 5)["place_id"].tolist()[3:]
    assert guide.recommend("u17", offset=10**6).empty

    with_atlas = fit(town.visits[::5], atlas=atlas, method="popular")
    regions = with_atlas.recommend_regions("u17", 5)[3:].reset_index(drop=True)
    assert_frame_equal(with_atlas.recommend_regions("u17", 2, offset=3), regions)


def test_all_within_a_kilometre_come_before_any_beyond(any_guide):
    bars = any_guide.recommend("u17", 999, category="Bar", near=CENTRE, revisits=True)
    rings = np.ceil(np.log2(bars["distance_km"].clip(lower=1)))
    assert rings.is_monotonic_increasing and rings.nunique() > 2
    alike = any_guide.similar(bars["place_id"][0], 99, near=(45.02, 7.02))
    assert np.ceil(np.log2(alike["distance_km"].clip(lower=1))).is_monotonic_increasing


@pytest.mark.parametrize("method", ["default", "popular"])
@pytest.mark.parametrize("radius", [None, 30])
def test_of_equal_places_the_nearer_comes_first(fit, method, radius):
    metres = np.array([900, 50, 600, 300])
    places = pd.DataFrame({"place_id": metres, "lat": 45 + metres / 1000 / KM_A_DEGREE, "lon": 7})
    visits = pd.DataFrame([(user, one) for user in "abc" for one in metres])
    guide = fit(visits.set_axis(["user_id", "place_id"], axis=1), places, method=method)
    found = guide.recommend(near=CENTRE, within_km=radius)
    assert found["place_id"].tolist() == ["50", "300", "600", "900"]


def test_distance_counts_within_a_radius_and_so_does_taste(guide):
    users = guide.users[:30]
    anywhere = guide.recommend(users)
    drawn = guide.recommend(users, near=CENTRE, within_km=50)
    usual_km = haversine_km(*CENTRE, anywhere["lat"], anywhere["lon"]).mean()
    assert drawn["distance_km"].mean() < 0.7 * usual_km
    assert drawn["place_id"].nunique() > 30


def test_a_match_in_a_further_ring_comes_before_places_that_do_not_match(guide):
    found = guide.recommend(near=(45.02, 6.97), words="jazz")
    assert found["category"].eq("Jazz Club").all() and found["distance_km"].max() > 1


def test_no_kind_is_in_most_lists_and_a_new_place_shares_its_kinds_penalty():
    """Twenty cinemas suit everyone, though no one of them is in many lists."""
    kinds = np.arange(400) // 5
    kinds[:20] = 0
    scores = np.random.default_rng(0).normal(size=(300, 400)) + (kinds == 0)
    lists = [(np.argsort(-row)[:50], -np.sort(-row)[:50]) for row in scores]
    penalties = exposure_penalties(lists, kinds, most=0.33, most_for_kind=0.5)

    def share_with_a_cinema(scores):
        return (kinds[np.argsort(-scores)[:, :10]] == 0).any(axis=1).mean()

    assert share_with_a_cinema(scores) > 0.85
    assert 0.45 < share_with_a_cinema(scores - penalties) < 0.53 and not penalties[20:].any()
    extended = of_new_places(penalties, np.append(kinds, [0, 7, 99, -1]))
    assert extended[-4:].tolist() == [penalties[:20].min(), 0, 0, 0]


def test_the_default_method_holds_a_common_kind_back(guide):
    def commonest_share(method):
        lists = type(guide)(replace(guide.model, recommender=method)).recommend(guide.users[:150])
        return lists.groupby("category")["user_id"].nunique().max() / 150

    method = guide.model.recommender
    unlimited = replace(method, settings=replace(method.settings, kind_exposure=1))
    assert commonest_share(method) < commonest_share(unlimited._with_exposure_penalties()) - 0.05
