"""The manual's page for an app runs from top to bottom, against a real server."""

import contextlib
import re
from functools import partial
from pathlib import Path

import placelore

PAGE = Path(__file__).parents[2] / "docs" / "apps.md"


def test_from_a_database_to_an_update_a_reload_and_a_deletion(serving, town, tmp_path, monkeypatch):
    town.write(tmp_path)
    monkeypatch.chdir(tmp_path)
    quickly = partial(placelore.fit, lessons=400, next_lessons=100, networks=1, dim=16, threads=1)
    monkeypatch.setattr(placelore, "fit", quickly)
    before, after = PAGE.read_text("utf-8").split("placelore serve app.guide")
    app = {}

    def run(text):
        for code in re.findall(r"^```python\n(.*?)^```$", text, re.DOTALL | re.MULTILINE):
            exec(code, app)

    run(before)
    path = tmp_path / "app.guide"
    first = placelore.load(path)
    with (
        contextlib.closing(app["db"]),
        serving([first], workers=1, watched={"guide": path}) as address,
    ):
        run(after.replace("127.0.0.1:8000", address.removeprefix("http://")))
        status, history = app["post"]("/history", user="ada")
        assert status == 200 and [row["place_id"] for row in history["results"]] == ["p88"]

        # After the update, the visit that comes with the request is known, and counts once.
        latest = placelore.load(path)
        assert app["ask"]("/recommend", "ada") == latest.recommend("ada")["place_id"].tolist()

        # The forgotten user is now like any other stranger.
        for query in ({"user": "u42", "near": [45, 7]}, {"friends": "u42"}, {}):
            status, answer = app["post"]("/recommend", **query)
            assert status == 200 and len(answer["results"]) == 10 and answer["notes"]
        app["nightly"]()  # A night without visits.

    both_pages = first.recommend("u17", near=(45, 7))["place_id"].tolist()
    assert app["first_page"] + app["second_page"] == both_pages
    assert app["first_page"][0] not in app["after_the_visit"]
    assert app["welcome"] == first.recommend()["place_id"].tolist()
    assert app["after_coffee"] == first.recommend(visited="p88")["place_id"].tolist()
    assert len(app["where_next"]) == 10
    assert set(first.users) ^ set(placelore.load(path).users) == {"u42", "ada"}
