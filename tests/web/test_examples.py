"""The schema's examples work on any model, and no message of the server names a flag."""

import ast
import re
from pathlib import Path

import pandas as pd
import pytest

import placelore
from placelore.web.server.wording import for_client

pytest.importorskip("httpx")
TestClient = pytest.importorskip("fastapi.testclient").TestClient

from placelore.web.server.app import create_app  # noqa: E402

FIXTURES = Path(__file__).parents[1] / "fixtures"
FLAG = re.compile(r"(?<![\w-])(--[a-z]|-k\b)|in Python")
NEEDS_WORDS = {"/search", "/profile", "/compare", "/infer", "/access", "/sites"}


@pytest.fixture
def client_of(no_workers):
    return lambda *models: TestClient(create_app(models), "http://localhost")


def examples_in(schema):
    """Each path and method with the parameters of its example, or None if it has none."""
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            if "x-no-example" in operation:
                assert operation["x-no-example"] in operation["description"]
                yield path, method, None
            elif method == "post":
                yield (
                    path,
                    method,
                    operation["requestBody"]["content"]["application/json"]["example"],
                )
            else:
                given = [one for one in operation.get("parameters", []) if "example" in one]
                yield path, method, {one["name"]: one["example"] for one in given}


def in_japanese(town):
    """Few regions, ids that need quoting, and categories and words that are not English."""
    places = town.places.sample(300, random_state=0)[["place_id", "lat", "lon"]]
    places = places.assign(name="青山", category=["書店", "薬局", "本屋"] * 100)
    circles = {"id": ["東 & 西?", "it's #2"], "lat": [44.995, 45.005], "lon": 7.0, "radius_m": 900}
    return placelore.embed({"区": pd.DataFrame(circles)}, places, quiet=True)


MODELS = {
    "trips alone": (
        lambda town: placelore.load(FIXTURES / "format-2" / "trips.atlas"),
        {"/changes", *NEEDS_WORDS},
    ),
    "japanese": (in_japanese, {"/changes"}),
    "format 1": (
        lambda town: placelore.load(FIXTURES / "format-1" / "town.guide"),
        {"/history", "/next"},
    ),
    "bare visits": (
        lambda town: placelore.fit(
            town.visits[["user_id", "place_id"]], method="popular", quiet=True
        ),
        {"/history", "/next", "/tour", "/recommend/map", "/recommend/regions"},
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_example_works_or_the_schema_says_why_there_is_none(name, client_of, town):
    make, unanswerable = MODELS[name]
    with client_of(make(town)) as client:
        schema = client.get("/openapi.json")
        assert not FLAG.search(schema.text + client.get("/info").text)
        lacking = set()
        for path, method, values in examples_in(schema.json()):
            if values is None:
                lacking.add(path)
                continue
            reply = (
                client.get(path, params=values)
                if method == "get"
                else client.post(path, json=values)
            )
            assert reply.status_code == 200, (path, reply.text)
    assert lacking == unanswerable


def test_a_schema_whose_examples_could_not_be_made_says_so_and_tries_again(client_of, monkeypatch):
    def fail(model):
        raise placelore.ModelFileError("The disk failed.")

    def reason(client):
        return client.get("/openapi.json").json()["paths"]["/tour"]["get"].get("x-no-example")

    with client_of(placelore.load(FIXTURES / "format-2" / "atlas-only.guide")) as client:
        with monkeypatch.context() as failing:
            failing.setattr("placelore.web.server.suggestions._for_guide", fail)
            assert reason(client) == "The disk failed."
        assert reason(client) is None


def test_examples_name_no_user_and_no_place_that_tells_of_one(client_of):
    """The three most visited places, and the only one that is left, may not be named."""
    categories = {"flat": "Home (private)", "ward": "Hospital", "chapel": "Church", "den": "Bar"}
    places = pd.DataFrame({"place_id": list(categories), "category": categories.values()})
    pairs = [(f"person{n}", place) for n in range(9) for place in ("flat", "ward", "chapel")]
    visits = pd.DataFrame([*pairs, ("person1", "den")], columns=["user_id", "place_id"])
    guide = placelore.fit(visits, places.assign(lat=45.0, lon=7.0), method="popular", quiet=True)
    with client_of(guide) as client:
        schema = client.get("/openapi.json")
    assert not re.search(r'person\d|"(flat|ward|chapel|den)"', schema.text)
    reason = schema.json()["paths"]["/recommend/similar"]["get"]["x-no-example"]
    assert "no place that an example may name" in reason


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Give an id or a position (--at LAT,LON).", "Give an id or a position (`at=LAT,LON`)."),
        (
            "Too few. Give -k 3 or more, or a --radius-m.",
            "Too few. Give `k=3` or more, or a `radius_m`.",
        ),
        ("--at needs --near (in Python: near=(lat, lon)).", "`at` needs `near`."),
        ("No places. Embed with --places. Try --at.", "No places. Try `at`."),
        ("No streets. `update --streets FILE` adds them.", "No streets."),
        ("No regions. Fit it: `placelore fit ... --atlas X.atlas`.", "No regions."),
        (
            "Row 2 is odd. Say which with --date-order dmy.",
            "Row 2 is odd. Write dates as 2026-03-06.",
        ),
        (
            "The guide's users lack 'a. --at b'. It's no --at.",
            "The guide's users lack 'a. --at b'. It's no `at`.",
        ),
        ("the points DataFrame lacks 'DataFrame'.", "the points table lacks 'DataFrame'."),
        ("Hell's Kitchen--West. “x --k” matches \"it's --all\".", None),
    ],
)
def test_flags_become_parameters_and_quoted_text_stays(message, expected):
    assert for_client(message, {"at", "k", "radius_m", "near"}) == (expected or message)


def test_no_message_of_the_library_keeps_a_flag():
    """Whichever of them a request can bring about, and at whichever endpoint."""
    package = Path(placelore.__file__).parent
    messages = []
    for folder in ("atlas", "guide", "inputs", "spatial", "web"):
        for file in (package / folder).rglob("*.py"):
            source = file.read_text("utf-8")
            if file.name == "wording.py" or not FLAG.search(source):
                continue
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Raise) and getattr(node.exc, "args", None):
                    messages.append(as_filled_in(node.exc.args[0]))
    with_flags = list(filter(FLAG.search, messages))
    assert len(with_flags) > 50
    assert list(filter(FLAG.search, map(for_client, with_flags))) == []


def as_filled_in(node):
    """The text of a string in the source, with a word in each of its gaps."""
    if isinstance(node, ast.JoinedStr):
        return "".join(map(as_filled_in, node.values))
    return str(node.value) if isinstance(node, ast.Constant) else "word"
