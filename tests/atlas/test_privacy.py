"""No one text, author or home shows through an atlas."""

import base64
import re
import zlib
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import placelore
from placelore.atlas.corpus import periods, privacy
from placelore.kernels import counting
from placelore.spatial import grid
from placelore.spatial.sphere import haversine_km
from placelore.text.bags import bags, ones

CONTACTS = [
    "06 12 34 56 78",
    "+33 6 12 34 56 78",
    "janedoe @ hostname.com",
    "jane.doe[at]hostname.com",
    "janedoe (at) hostname (dot) fr",
    "janedoe at hostname dot co dot uk",
    "janedoe@hostname.org @janedoe https://hostname.org/jane",
]


def posts(texts, lat=45.0, lon=7.0, **columns):
    return pd.DataFrame({"lat": lat, "lon": lon, "text": texts, **columns})


def words_of(atlas):
    return set(atlas.model.corpus.words["word"])


@pytest.fixture(scope="module")
def few(embed, town):
    """Embeds a tenth of the town, with more texts and places."""

    def run(texts=None, places=None, **options):
        more = {
            "texts": pd.concat([town.posts[::10], texts]),
            "places": pd.concat([town.places[::10], places]),
        }
        return embed(**{"samples": 0, "dim": 8} | more | options)

    return run


@pytest.mark.parametrize("seed", range(3))
def test_a_lone_text_a_lone_author_and_a_home_leave_no_trace(town, saved_text, seed):
    random = np.random.default_rng(seed)
    texts, places = (
        town.posts.sample(1500, random_state=seed),
        town.places.sample(300, random_state=seed),
    )
    texts = texts.assign(user_id=[f"writer{n}" for n in random.integers(0, 200, len(texts))])
    far = (45 + random.uniform(0.06, 0.3), 7 + random.uniform(0.09, 0.3))
    desk, house, square = (
        places[["lat", "lon"]].to_numpy()[:3] + random.normal(0, 5e-4, (3, 2))
    ).tolist()
    planted = [
        posts(["saxophone thesis quokka"], *far, user_id="loner", time="2025-03-04 03:30"),
        posts(
            [f"wombat {word}" for word in ("jazz", "numbat", "beer", "numbat sale")],
            *desk,
            user_id="diarist",
        ),
        posts(
            [f"axolotl {word}" for word in ("jazz", "exam", "sale", "beer")],
            *square,
            user_id=list("abcd"),
        ),
        pd.DataFrame(
            {
                "place_id": "ours",
                "text": ["cosy dugong", "dugong jazz", "dugong!"],
                "user_id": list("abc"),
            }
        ),
    ]
    home = {
        "place_id": "ours",
        "name": "Zebediah's",
        "category": "Home (private)",
        "description": "Blue doorway",
    }
    places = pd.concat([places, pd.DataFrame([home | {"lat": house[0], "lon": house[1]}])])
    regions = {
        "districts": town.districts.assign(geometry=[one.wkt for one in town.districts["geometry"]])
    }
    inputs = (regions if seed == 1 else None, places, pd.concat([texts, *planted]))
    atlas = placelore.embed(
        *inputs, method="tne" if seed == 2 else "default", samples=2000, dim=8, quiet=True
    )
    corpus = atlas.model.corpus

    answers = [
        atlas.places,
        atlas.memberships(),
        atlas.profile(),
        atlas.clusters(),
        atlas.vectors("place")[[]],
    ]
    answers += [
        atlas.search(word, 999, kind=kind)
        for word in ("home", "jazz")
        for kind in ("region", "place", "word")
    ]
    answers += [
        atlas.similar(atlas.regions["id"][atlas.regions["places"].argmax()], 999, kind="place")
    ]
    shown = " ".join([saved_text(atlas), *(table.to_csv().lower() for table in answers)])
    secrets = [
        "quokka",
        "wombat",
        "numbat",
        "dugong",
        "zebediah",
        "doorway",
        "loner",
        "diarist",
        "writer1",
        ",ours,",
    ]
    assert [secret for secret in secrets if secret in shown] == []
    assert "home:" not in " ".join(table.to_csv() for table in answers)
    page = page_text(atlas)
    assert "axolotl" in page
    assert [secret for secret in secrets if secret in page] == []

    for table in (corpus.regions, corpus.cells, corpus.places):
        assert haversine_km(*far, table["lat"], table["lon"]).min() > 2
    homes = corpus.places.loc[~corpus.public, ["lat", "lon"]].to_numpy().T
    np.testing.assert_array_equal(grid.cell_centres(grid.cells_of(*homes, privacy.HOMES)), homes)
    assert corpus.slots["texts"].min() >= 3
    best = atlas.search("axolotl", 1)
    assert seed == 2 or haversine_km(*square, best["lat"], best["lon"])[0] < 1


def page_text(atlas):
    """A map's data, unpacked, in lower case."""
    blocks = re.findall(r">([A-Za-z0-9+/=]{40,})<", atlas.map().html)
    return (
        b" ".join(zlib.decompress(base64.b64decode(block)) for block in blocks)
        .decode(errors="ignore")
        .lower()
    )


@pytest.mark.parametrize("seed", range(5))
def test_every_text_is_in_one_slot_of_three_people(seed):
    random, size = np.random.default_rng(seed), 600
    spots = np.array([45, 7]) + random.normal(0, 1, (150, 2)) * random.choice(
        [0.001, 0.02, 0.3], (150, 1)
    )
    spot, hours = random.zipf(1.3, size) % 150, random.integers(-1, 168, size)
    regions, places = (
        (spots[spot, 0] > 45).astype(int),
        np.where(random.random(size) < 0.3, spot, -1),
    )
    who = privacy.People(random.integers(-1, 40, size).astype(np.int32))
    cells = privacy.in_space(
        grid.cells_of(*spots[spot].T, privacy.FINEST), regions, places, who.enough
    )
    kept, calendar = (
        cells.group >= 0,
        privacy.calendar([periods.hours("day"), periods.hours("fri 20-23")]),
    )
    table = pd.DataFrame(
        {
            "group": cells.group,
            "who": who.numbers,
            "region": regions,
            "place": places,
            "hour": hours,
        }
    )
    table = table.assign(reviews=cells.reviews, mixed=cells.mixed)[kept]
    enough = privacy.People(who.numbers[kept]).enough
    table["span"] = privacy.in_time(table["group"].to_numpy(), hours[kept], calendar, enough)
    assert kept.mean() > 0.8
    assert (
        table.groupby(["group", "span"])["who"].agg(lambda people: len(set(people) - {-1})).min()
        >= 3
    )
    assert table.groupby("group")["reviews"].nunique().max() == 1
    assert table[table["reviews"]].groupby("group")["place"].nunique().max() == 1
    assert table[~table["mixed"]].groupby("group")["region"].nunique().max() == 1
    timed = table[table["hour"] >= 0]
    assert (calendar[:, timed["hour"]] == timed["span"].to_numpy()).any(axis=0).all()


def test_a_narrow_period_singles_out_no_text(atlas):
    corpus = atlas.model.view("tue 3-4").corpus
    assert corpus.slots["texts"].min() >= 3
    whole = atlas.model.view("day").corpus.cell_texts + atlas.model.view("night").corpus.cell_texts
    np.testing.assert_allclose(whole, corpus.cells["texts"], rtol=1e-3)


def test_copies_and_one_author_are_one_person(few):
    long = "lovely little wallaby corner near station"
    texts = [
        posts(
            ["my quokka", "RT my quokka", "My quokka 2", "my quokka!! https://t.co/a @friend"] * 9
        ),
        posts(
            [
                long,
                f"{long} lol",
                f"wow {long}",
                f"so true, said everyone who came along that day: {long}",
            ]
        ),
        posts(["wombat jazz", "wombat exam", "wombat sale"], user_id="one"),
        posts(["numbat"] * 3, user_id=["ann", "bob", "cy"]),
        posts(["axolotl jazz", "axolotl exam", "axolotl sale"]),
    ]
    found = words_of(few(pd.concat(texts)))
    assert found & {"quokka", "wallaby", "wombat", "numbat", "axolotl"} == {"numbat", "axolotl"}


def test_contact_details_go_before_a_text_is_split(few, town, saved_text):
    texts = [
        f"{word} axolotl call {contact}"
        for contact in CONTACTS
        for word in ("jazz", "exam", "sale")
    ]
    places = town.places[1 : len(CONTACTS) + 1].assign(
        description=[f"Ask {contact}" for contact in CONTACTS]
    )
    atlas = few(posts(texts, user_id=range(len(texts))), places)
    assert words_of(atlas) - words_of(few(places=town.places[1 : len(CONTACTS) + 1])) == {
        "axolotl",
        "call",
        "ask",
    }
    assert [secret for secret in ("jane", "hostname", "34 56") if secret in saved_text(atlas)] == []


def test_a_place_has_its_reviews_only_from_three_people(few):
    texts = pd.DataFrame(
        {"place_id": ["p0"] * 3 + ["p10"] * 2, "text": "jazz exam", "user_id": list("abcab")}
    )
    corpus = few(texts).model.corpus
    assert corpus.places["place_id"][corpus.review_words.sum(axis=1) > 0].tolist() == ["p0"]


def test_a_home_counts_toward_the_mix(few, town):
    spots = town.places.query("category == 'Pub'")[["lat", "lon"]][:1]
    homes = pd.concat(
        [spots.assign(place_id=f"h{n}", name="Ours", category="building=house") for n in range(20)]
    )
    before, after = (
        one.profile().set_index(["category", "id"])["score"]["Residence"]
        for one in (few(), few(None, homes))
    )
    assert (after / before).max() > 3


def test_an_update_gains_nothing_of_one_or_two_people(few, town, saved_text):
    atlas = few()
    for lone in (
        posts(["saxophone thesis cocktails"]),
        posts(["jazz", "exam", "sale", "beer"], user_id=list("abab")),
    ):
        updated = atlas.update(texts=lone, quiet=True)
        assert updated.changes().empty
        assert (updated.model.corpus.slot_words != atlas.model.corpus.slot_words).nnz == 0
    texts = posts(["jazz exam", "jazz sale", "jazz beer", "saxophone thesis"], lat=[45, 45, 45, 46])
    before, after = atlas.model.corpus, atlas.update(texts=texts, quiet=True).model.corpus
    assert set(after.words["word"][after.words["texts"] > before.words["texts"]]) == {
        "jazz",
        "exam",
        "sale",
        "beer",
    }
    assert (after.word_pairs != before.word_pairs).nnz == 0


def test_a_file_of_format_1_answers_under_the_rule():
    atlas = placelore.load(Path(__file__).parents[1] / "fixtures" / "format-1" / "town.atlas")
    corpus = atlas.model.corpus
    assert corpus.slots["texts"].min() >= 3
    assert (corpus.slot_words.sum(axis=0) == corpus.cell_words.sum(axis=0)).all()
    homes = atlas.places.query("category == 'Apartment Building'")
    assert len(homes) and (homes["name"] == "").all() and homes["lat"].isna().all()
    assert not atlas.search("apartment", 999, kind="place")["id"].isin(homes["place_id"]).any()


@pytest.mark.parametrize("seed", range(3))
def test_the_counting_kernels_agree_with_plain_loops(seed):
    random = np.random.default_rng(seed)
    texts = [
        " ".join(f"w{'abcdefghijkl'[n]}" for n in random.integers(0, 12, random.integers(1, 9)))
        for _ in range(40)
    ]
    read = bags(pd.Series(sorted(set(texts)), dtype="str"))
    sets, _ = read.numbered(np.arange(len(read.words)))
    plain = [set(sets[1][start:stop]) for start, stop in zip(sets[0], sets[0][1:], strict=False)]

    def near(one, other):
        return (
            3 * len(one & other) >= 2 * len(one | other)
            or len(one & other) == min(len(one), len(other)) >= 6
        )

    leaders = counting.leaders(sets, len(read.words))
    assert all(
        near(plain[row], plain[leader]) and leaders[leader] == leader
        for row, leader in enumerate(leaders)
    )
    assert all(
        3 * len(a & b) < 2 * len(a | b)
        for a, b in combinations([plain[n] for n in set(leaders)], 2)
    )

    people, copies = (
        random.integers(0, 5, len(plain)).astype(np.int32),
        random.integers(1, 4, len(plain)).astype(np.int32),
    )
    matrix, size = ones(sets, len(read.words)), len(read.words)
    by_word, seen = (
        matrix.tocsc(),
        counting.witnesses(np.arange(len(plain), dtype=np.int32), people, len(plain), 3),
    )
    data, columns, starts = counting.pair_counts(
        (by_word.indptr, by_word.indices), (matrix.indptr, matrix.indices), copies, seen, 9, 0, size
    )
    found = dict(
        zip(zip(np.repeat(range(size), np.diff(starts)), columns, strict=True), data, strict=True)
    )
    rows = {
        pair: [n for n, one in enumerate(plain) if set(pair) <= one]
        for pair in combinations(range(size), 2)
    }
    assert found == {
        pair: copies[own].sum() for pair, own in rows.items() if len(set(people[own])) >= 3
    }


@pytest.mark.parametrize("seed", range(2))
def test_all_that_is_stored_of_texts_and_visits_is_of_three_people(town, seed):
    random = np.random.default_rng(seed)
    places = town.places[::20]
    size = 500
    # Each person uses a word of their own in every text, so the stored counts say who is in them.
    people = [f"sign{one}{other}" for one in "abcde" for other in "abcdef"]
    who = random.choice(people, size)
    reviewed = places["place_id"].to_numpy()[random.zipf(1.3, size) % len(places)]
    rows = pd.DataFrame({"user_id": who, "place_id": reviewed})
    hours = pd.to_timedelta(random.integers(0, 168, size), "h")
    texts = rows.assign(text=who, time=pd.Timestamp("2025-01-06") + hours)
    places = places.assign(description=[" ".join(people), *[""] * (len(places) - 1)])
    options = {"grid": "h3:9", "samples": 2000, "dim": 8, "quiet": True}
    first = placelore.embed(places=places, texts=texts[:300], visits=rows, **options)
    before = first.model.corpus
    after = first.update(texts=texts[300:], quiet=True).model.corpus

    def fewest_people(counts):
        signs = counts[:, before.word_index.get_indexer(people)].toarray()
        present = (signs > 1e-6).sum(axis=1)
        return present[present > 0].min()

    def by_area(corpus):
        table = pd.DataFrame(corpus.cell_words.toarray(), corpus.cells["h3"])
        return table.groupby("h3").sum()

    gained = by_area(after).sub(by_area(before), fill_value=0)
    parts = [sparse.csr_array(gained.to_numpy()), after.review_words - before.review_words]
    for corpus in (before, after):
        parts += [corpus.slot_words, corpus.review_words, corpus.region_cells @ corpus.cell_words]
    assert min(map(fewest_people, parts)) >= 3

    visitors = rows.groupby("place_id")["user_id"].nunique()
    linked = before.places["place_id"][first.model.embedding.encoder.edges.places[:, -1] > 0]
    assert visitors.min() < 3 <= visitors[linked].min()
