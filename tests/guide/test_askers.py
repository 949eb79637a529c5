"""What an app without state relies on: newcomers, today's visits, and a quiet day's update."""

import io

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from placelore.errors import InputError, UnknownIdError

TODAY = pd.DataFrame(
    {"place_id": ["p924", "p96"], "time": ["2025-07-02 09:00", "2025-07-02 12:00"]}
)


def assert_same_places(first, second):
    assert_frame_equal(first.drop(columns="user_id"), second.drop(columns="user_id"))


@pytest.mark.parametrize(
    "description",
    [
        {"visited": "p3,p88"},
        {"visited": []},
        {"recent": TODAY},
        {"friends": "u1,u2,u3"},
        {"near": (45, 7)},
        {"words": "jazz"},
        {"category": "Bar"},
        {"disliked": "p924"},
    ],
)
def test_an_unknown_user_whom_anything_describes_is_a_newcomer(guide, description):
    found = guide.recommend("fresh", **description)
    assert set(found["user_id"]) == {"fresh"}
    assert any("no user 'fresh'" in note for note in found.attrs["notes"])
    assert_same_places(found, guide.recommend(**description))


def test_a_newcomer_may_be_one_of_several_users(guide):
    found = guide.recommend(["fresh", "u1"], near=(45, 7))
    assert_same_places(found[:10], guide.recommend(near=(45, 7)))
    with pytest.raises(UnknownIdError, match="no user 'fresh'"):
        guide.recommend(["fresh", "u1"])


def test_an_unknown_friend_or_place_is_a_note(guide):
    friends = guide.users[:20]
    found = guide.recommend(friends=[*friends, "u1x"])
    assert found.equals(guide.recommend(friends=friends))
    assert found.attrs["notes"] == ["1 of the friends are not in this guide, such as 'u1x'."]
    assert guide.recommend(friends="u1x", visited="nope").equals(guide.recommend())


def test_a_query_with_nothing_gets_the_popular_places(any_guide):
    found = any_guide.recommend()
    places = any_guide.places[any_guide.model.data.places.recommendable]
    assert found["place_id"].isin(places.nlargest(15, "visitors")["place_id"]).all()
    assert len(found) == 10 and "popular" in found.attrs["notes"][0]


def test_todays_visits_count_as_the_latest_and_are_not_listed(guide):
    found = guide.recommend("u17", recent=TODAY)
    assert "p924" in set(guide.recommend("u17")["place_id"]) - set(found["place_id"])
    in_other_order = TODAY.assign(time=TODAY["time"].tolist()[::-1])
    for recent, latest in ((TODAY, "p96"), (in_other_order, "p924")):
        again = guide.recommend("fresh", recent=recent, revisits=True, among="p924,p96")
        plain = guide.recommend("fresh", visited="p924,p96", revisits=True, among="p924,p96")
        gains = again.set_index("place_id")["score"] - plain.set_index("place_id")["score"]
        assert gains.idxmax() == latest


def test_a_visit_that_the_guide_has_already_counts_once(guide, split):
    held = split[0].query("user_id == 'u17'").tail(5)
    assert guide.recommend("u17", recent=held, revisits=True).equals(
        guide.recommend("u17", revisits=True)
    )
    assert guide.next("u17", recent=held).equals(guide.next("u17"))


def test_a_column_that_may_tell_views_from_visits_is_not_passed_over_in_silence(guide):
    [note] = guide.recommend("u17", recent=TODAY.assign(event_type="view")).attrs["notes"]
    assert "not used: event_type" in note


def test_next_takes_a_new_id_and_nothing_at_all(guide):
    assert_same_places(guide.next("fresh", recent=TODAY), guide.next(recent=TODAY))
    assert "popular" in guide.next().attrs["notes"][0]


def test_recent_visits_obey_the_rules_of_claimed_ones(guide):
    data = guide.model.data
    for private in (data.places.homes & (data.visitors > 0), data.visitors == 1):
        place = data.places.ids[private.argmax()]
        found = guide.recommend(recent=TODAY[:1].assign(place_id=place), explain=True)
        assert found.equals(guide.recommend(visited=place, explain=True))


def test_the_command_answers_as_python_does(cli, guide, guide_file, tmp_path):
    TODAY.to_csv(tmp_path / "today.csv", index=False)
    TODAY[:0].to_csv(tmp_path / "quiet.csv", index=False)
    for flags, expected in (
        ([], guide.recommend()),
        (["fresh", "--recent", tmp_path / "quiet.csv"], guide.recommend()),
        (["fresh", "--recent", tmp_path / "today.csv"], guide.recommend(recent=TODAY)),
    ):
        status, printed, _ = cli("recommend", guide_file, *flags)
        found = pd.read_csv(io.StringIO(printed))
        assert status == 0 and found["place_id"].tolist() == expected["place_id"].tolist()


@pytest.mark.parametrize(
    ("table", "text"),
    [
        ("visits", "user_id,place_id,time\n"),
        ("visits", "user_id;place_id\r\n;\r\n\r\n"),
        ("visits", ""),
        ("places", "place_id,lat,lon\n"),
        ("friends", "user_id,friend_id\n"),
    ],
)
def test_an_update_with_no_rows_changes_nothing(guide, fit, tmp_path, table, text):
    (tmp_path / "none.csv").write_text(text)
    for source in (tmp_path / "none.csv", pd.DataFrame()):
        assert guide.update(**{table: source}, quiet=True).model is guide.model
    with pytest.raises(InputError):
        fit(tmp_path / "none.csv")


def test_an_empty_table_does_not_hold_up_the_rest_of_an_update(trained, tmp_path):
    guide = trained("popular")
    (tmp_path / "none.csv").write_text("")
    (tmp_path / "some.csv").write_text("user_id,place_id\nfresh,opened\n")
    after = guide.update(tmp_path, friends=pd.DataFrame(), forget="u1", quiet=True)
    assert set(after.users) ^ set(guide.users) == {"u1", "fresh"}
    assert "u1" not in guide.update(tmp_path / "none.csv", forget="u1", quiet=True).users
    with pytest.raises(InputError, match="no usable rows"):
        guide.update(pd.DataFrame({"user_id": ["u1"], "place_id": [""]}), quiet=True)


def test_the_account_names_the_columns_that_were_not_used(town, fit, capsys):
    visits = town.visits[:200].assign(event_type=["view", "visit"] * 100, weight=[1, 2, 3, 4] * 50)
    fit(visits, method="popular", quiet=False)
    assert "columns not used: event_type, weight" in capsys.readouterr().err
