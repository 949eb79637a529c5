"""Each learnt part of a guide finds something that the other parts cannot."""

import numpy as np
import pandas as pd
import pytest

from placelore.guide.two_stage.settings import TwoStageSettings
from placelore.guide.two_stage.training import Examples, train_ranker
from placelore.storage import replace

CLUBS = 5
MEMBERS = 24
HAUNTS = 12


@pytest.fixture(scope="module")
def clubs():
    """Each club's members go to a few of its haunts, which lie together, and everyone to a hub.

    Each club also has a place that nobody has been to, and a friend who knows only the hub.
    """
    rng = np.random.default_rng(0)
    visits, places, friends = [], [("hub", 44.0, 7.0)], []
    for club in range(CLUBS):
        members = [f"{club}-member{number}" for number in range(MEMBERS)]
        haunts = [f"{club}-haunt{number}" for number in range(HAUNTS)]
        everyone = [*members, f"{club}-friend"]
        visits += [(one, place) for one in members for place in rng.choice(haunts, 5, False)]
        visits += [(one, "hub") for one in everyone]
        friends += [(one, other) for one in everyone for other in rng.choice(members, 5, False)]
        places += [
            (place, 45 + club / 5 + rng.random() / 1000, 7.0) for place in [*haunts, f"{club}-new"]
        ]
    return (
        pd.DataFrame(visits, columns=["user_id", "place_id"]),
        pd.DataFrame(places, columns=["place_id", "lat", "lon"]),
        pd.DataFrame(friends, columns=["user_id", "friend_id"]),
    )


def share_in_own_club(ask):
    """``ask`` gives a list for a club. By chance, a fifth of it would be that club's places."""
    lists = {club: ask(club)["place_id"] for club in range(CLUBS)}
    return np.mean([places.str.startswith(f"{club}-").mean() for club, places in lists.items()])


@pytest.mark.parametrize(
    "only",
    [
        pytest.param({"peers_weight": 0, "taste_weight": 0}, id="links"),
        pytest.param({"links": 1, "taste_weight": 0}, id="like users"),
        pytest.param({"links": 1, "peers_weight": 0}, id="factors"),
    ],
)
def test_each_source_alone_finds_a_newcomers_club(clubs, fit, only):
    guide = fit(clubs[0], epochs=0, dim=6, **only)
    assert share_in_own_club(lambda club: guide.recommend(visited=f"{club}-haunt0", k=8)) > 0.8


@pytest.mark.parametrize("method", ["default", "srank"])
def test_friends_common_places_lead_on_to_others_of_their_kind(clubs, fit, method):
    visits, _, friends = clubs
    guide = fit(visits, None, friends, method, dim=6, epochs=0 if method == "default" else 60)

    def beyond_common_places(club):
        circle = [f"{club}-member{number}" for number in range(5)]
        went = visits[visits["user_id"].isin(circle)]["place_id"].value_counts()
        return guide.recommend(friends=circle, exclude=went.index[went >= 3], k=4)

    assert share_in_own_club(beyond_common_places) > 0.8


def test_the_ranker_learns_what_no_weighted_sum_can():
    """The visited place is the one whose two features have the largest product."""
    table = np.random.default_rng(0).normal(size=(600, 8, 2)).astype(np.float32)
    best = table.prod(axis=2).argmax(axis=1)
    examples = Examples(
        users=np.arange(600),
        lengths=np.full(600, 8),
        table=table.reshape(-1, 2),
        visited=(np.arange(8) == best[:, None]).ravel(),
        stands_for=np.ones(600 * 8, np.float32),
    )
    ranker, _ = train_ranker([examples], {"a": 0, "b": 1}, {}, TwoStageSettings(), 0)
    assert (ranker(table.mT).argmax(axis=1) == best).mean() > 0.7


def test_a_guides_lists_owe_something_to_its_networks(guide):
    model = guide.model.recommender
    *hidden, output = model.ranker.layers
    linear = replace(model, ranker=replace(model.ranker, layers=(*hidden, 0 * output)))
    question = [model.data.person(7)], model.data.places.recommendable, 20, False
    assert model.best(*question)[0][0].tolist() != linear.best(*question)[0][0].tolist()


def test_the_ranker_of_next_visits_learns_that_these_people_never_go_back(fit):
    """Its starting weights expect the opposite."""
    rng = np.random.default_rng(0)
    times = pd.date_range("2026-01-05 12:00", periods=10)
    rows = [
        (user, place, time)
        for user in range(40)
        for place, time in zip(rng.permutation(18), times, strict=False)
    ]
    visits = pd.DataFrame(rows, columns=["user_id", "place_id", "time"])
    guide = fit(visits, lessons=100, next_lessons=300)
    for user in range(3):
        been = visits[visits["user_id"] == user]["place_id"].astype(str)
        assert not guide.next(user, k=4)["place_id"].isin(been).any()


@pytest.mark.parametrize("method", ["srank", "geo-srank"])
def test_the_social_prior_places_someone_whose_own_visits_say_nothing(clubs, fit, method):
    guide = fit(*clubs, method, epochs=60, user_pull=2)
    assert share_in_own_club(lambda club: guide.recommend(f"{club}-friend", k=5)) > 0.8


@pytest.mark.parametrize("method", ["geo-srank", "geomf", "irenmf", "rank-geofm"])
def test_geography_finds_the_new_place_among_a_persons_own(clubs, fit, method):
    settings = {"irenmf": {"neighbours": 8}, "rank-geofm": {"neighbours": 8, "geo_share": 1}}
    guide = fit(*clubs, method, **settings.get(method, {}))
    assert share_in_own_club(lambda c: guide.recommend(f"{c}-member0", 1, unvisited=True)) == 1


@pytest.mark.parametrize("method", ["wrmf", "geomf", "irenmf"])
def test_further_iterations_fit_the_visits_better(clubs, fit, method):
    def error(iterations):
        model = fit(*clubs, method, iterations=iterations, penalty=1.0).model.recommender
        data = model.data
        visited = data.visits.matrix(data.n_places).toarray()
        scores = np.array([model.scores(data.person(user)) for user in range(data.n_users)])
        return ((1 + model.settings.alpha * visited) * (scores - visited) ** 2).sum()

    assert error(8) < 0.97 * error(1)
