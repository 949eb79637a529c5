"""Rows that an atlas has counted are known again, however they are packed."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import placelore
from placelore.inputs import fingerprints, sources
from placelore.inputs.formats import sheets

QUICK = {"samples": 0, "dim": 4, "threads": 1, "quiet": True}
WORDS = [
    "jazz",
    "pizza",
    "sunny",
    "river",
    "music",
    "party",
    "lunch",
    "quiet",
    "dance",
    "books",
    "tennis",
    "garden",
]
RANDOM = np.random.default_rng(0)
ROWS = 400

BLOCKS = pd.DataFrame({"id": ["a", "b"], "west": [7, 7.01], "south": 45, "north": 45.01})
BLOCKS["east"] = BLOCKS["west"] + 0.01
PLACES = pd.DataFrame({"place_id": list("pqrs"), "lat": 45.005, "category": "Bar"})
PLACES["lon"] = [7.002, 7.007, 7.012, 7.017]
TIMES = pd.Timestamp("2025-03-01") + pd.to_timedelta(np.arange(ROWS) * 1801, "s")
USERS = [f"u{number}" for number in RANDOM.integers(0, 90, ROWS)]
TABLES = {
    "texts": pd.DataFrame(
        {
            "text": ["\n".join(RANDOM.choice(WORDS, 3, replace=False)) for _ in range(ROWS)],
            "lat": 45.005 + RANDOM.uniform(0, 1e-5, ROWS),
            "lon": RANDOM.choice(PLACES["lon"], ROWS),
            "user_id": USERS,
            "time": TIMES,
        }
    ),
    "trips": pd.DataFrame(
        {
            "origin": RANDOM.choice(["a", "b"], ROWS),
            "destination": RANDOM.choice(["a", "b"], ROWS),
            "time": TIMES,
        }
    ),
    "visits": pd.DataFrame({"user_id": USERS, "place_id": RANDOM.choice(list("pqrs"), ROWS)}),
    "edges": pd.DataFrame({"source": USERS, "target": RANDOM.choice(list("pqrs"), ROWS)}),
}


def build(**tables):
    return placelore.embed({"blocks": BLOCKS}, PLACES, **tables, **QUICK)


def counted(atlas, table):
    if table == "texts":
        return atlas.model.corpus.cells["texts"].sum()
    if table == "trips":
        return atlas.vectors(space="named")["trips out"].sum()
    return atlas.model.embedding.encoder.edges.places[:, -1].sum()


@pytest.mark.parametrize("table", TABLES)
def test_the_same_rows_count_once_in_any_order_and_format(table, tmp_path):
    rows = TABLES[table]
    shuffled = rows.sample(frac=1, random_state=1).iloc[:, ::-1]
    shuffled.to_parquet(tmp_path / "b.parquet", index=False)
    text = shuffled.to_csv(index=False).replace("\n", "\r\n")
    (tmp_path / "a.csv").write_bytes(text.encode())
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        archive.writestr("one.csv", text)
        archive.writestr("two.csv", text)

    atlas = build(**{table: [rows, *tmp_path.iterdir()]})
    assert counted(atlas, table) == ROWS
    assert counted(build(**{table: tmp_path / "c.zip"}), table) == ROWS
    atlas.save(tmp_path / "saved.atlas")
    atlas = placelore.load(tmp_path / "saved.atlas")
    for again in (shuffled, tmp_path / "a.csv", [rows[::2], rows[1::2]]):
        atlas = atlas.update(**{table: again}, quiet=True)
        assert counted(atlas, table) == ROWS
    assert fingerprints.SEEN in atlas.info()["value"].iloc[-1]


@pytest.mark.parametrize("table", TABLES)
def test_an_export_that_grows_adds_only_its_new_rows(table, monkeypatch):
    monkeypatch.setattr(sheets, "BATCH_ROWS", 70)
    rows = TABLES[table]
    atlas = build(**{table: rows[:130]}).update(**{table: rows[130:270]}, quiet=True)
    assert counted(atlas.update(**{table: rows}, quiet=True), table) == ROWS


def test_days_that_were_counted_are_known_among_others():
    rows = TABLES["texts"]
    day = rows["time"].dt.day
    atlas = build(texts=rows[day <= 5])
    window = rows[day >= 3].sample(frac=1, random_state=0)
    atlas = atlas.update(texts=window, quiet=True)
    assert counted(atlas, "texts") == ROWS
    assert "only whole days" in atlas.info()["value"].iloc[-1]


def test_equal_flows_of_another_date_are_new():
    flows = pd.DataFrame({"origin": list("aab"), "destination": list("aba"), "count": 9})
    atlas = build(trips=flows.assign(date="2025-03-01"))
    assert counted(atlas.update(trips=flows.assign(date="2025-03-02"), quiet=True), "trips") == 54


def test_no_fingerprint_is_of_one_person(tmp_path):
    rows = TABLES["texts"]
    lone = rows[:20].assign(user_id="me", time=pd.Timestamp("2024-01-01 12:30"))
    alone = build(texts=[rows, lone])
    assert set(alone.model.fingerprints["rows"]) == {0, ROWS, ROWS + 20}
    assert "too few people" in " ".join(alone.info()["value"])
    assert not any("digest" in report for report in alone.model.inputs)
    assert counted(alone.update(texts=[lone, rows], quiet=True), "texts") == ROWS + 20

    days = build(texts=rows).model.fingerprints.query("rows == 0")
    with_lone_day = build(texts=pd.concat([rows, lone])).model.fingerprints.query("rows == 0")
    assert set(with_lone_day["fingerprint"]) == set(days["fingerprint"])


def test_a_file_that_an_older_atlas_has_seen_stays_seen(tmp_path):
    atlas = placelore.load(Path(__file__).parents[1] / "fixtures" / "format-2" / "town.atlas")
    rows = pd.DataFrame({"lat": 45.0, "lon": 7.0, "text": ["jazz club", "jazz exam", "jazz sale"]})
    rows.to_csv(tmp_path / "posts.csv", index=False)
    report = next(one for one in atlas.model.inputs if one["table"] == "texts")
    report["digest"] = sources.digest(tmp_path / "posts.csv")
    later = atlas.update(texts=tmp_path / "posts.csv", quiet=True)
    assert counted(later, "texts") == counted(atlas, "texts")


def test_fingerprints_do_not_change_between_releases():
    row = {"text": "a\r\nb", "lat": 45.25, "time": TIMES[1], "utc": True, "user_id": ""}
    assert fingerprints.fingerprint([pd.DataFrame([row])]) == "c1ab30313ea68d39fe4d"
