import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from placelore.text.bags import bags
from placelore.text.contacts import scrub
from placelore.text.tokens import singular, tokens


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I'm at Joe's Café!", ["joes", "cafe"]),
        ("Cafe\u0301 CAFÉ ｃａｆｅ", ["cafe"] * 3),
        ("Töölö Straße l'église", ["toolo", "strasse", "eglise"]),
        ("#LiveJazz #nyc", ["livejazz", "live", "jazz", "nyc"]),
        ("東京駅でramen", ["東京", "京駅", "駅で", "ramen"]),
        ("Москва, कॉफ़ी", ["москва", "कॉफ़ी"]),
        ('line\nbreak\t"quoted"', ["line", "break", "quoted"]),
        ("125th street", ["125th", "street"]),
        ("🎉🎉", []),
        ("https://example.org/menu www.example.org Example.COM bit.ly/abc", []),
        ("jane.doe@example.org jyväskylä@esimerkki.fi @some_handle (@other)", []),
        ("call 06 12 34 56 78 or some.one @ example.com", ["call"]),
        ("mail name[at]host.com, jobs at brew dot com", ["mail"]),
        (
            "lunch (@ Joe's Pizza) at St. Mark's, 10-12",
            ["lunch", "joes", "pizza", "st", "marks", "10", "12"],
        ),
        ("call 212-555-0134 or +1 (212) 555 0134", ["call"]),
    ],
)
def test_tokens(text, words):
    assert tokens(text) == words


def test_scrub_removes_contact_details_and_nothing_else():
    assert scrub("Pizza 212 555 0134, ask bob@example.org or @bob today") == "Pizza , ask or today"
    assert scrub("St. Mark's  Bar & Grill 24/7") == "St. Mark's  Bar & Grill 24/7"


@pytest.mark.parametrize(
    "pair", ["bar bars", "gallery galleries", "church churches", "movie movies", "glass glasses"]
)
def test_both_forms_of_a_word_meet(pair):
    assert len({singular(word) for word in pair.split()}) == 1


PIECES = [*"abcÉéB #@.'東京1\n🎉", " at ", "[at]", " dot ", "com", "12 34 ", "the"]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), min_size=1, max_size=8)
)
def test_a_batch_holds_the_words_of_each_text(texts):
    bag = bags(pd.Series(texts, dtype="str"))
    for text, row in zip(texts, bag.rows, strict=True):
        assert set(bag.words[bag.matrix[[row]].indices]) == set(tokens(text))
