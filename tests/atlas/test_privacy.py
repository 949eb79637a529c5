import pandas as pd
import pytest

SECRETS = ["quokka", "wombat", "numbat", "janedoe", "example.org", "secrethandle", "555 ", "0134"]


@pytest.mark.parametrize("method", ["default", "tne"])
def test_rare_words_and_contact_details_reach_neither_file_nor_map(embed, town, saved_text, method):
    contact = "janedoe@example.org @secrethandle +1 212 555 0134"
    texts = [
        *["my quokka"] * 50,
        *["wombat one", "wombat two"] * 9,
        *["Numbat!", "numbat", "NUMBAT https://t.co/a", "numbat @friend"],
        *[f"{word} axolotl {contact}" for word in ("first", "second", "third", "fourth")],
    ]
    posts = pd.concat([town.posts[::10], pd.DataFrame({"lat": 45.0, "lon": 7.0, "text": texts})])
    places = town.places.assign(description=[f"Ask {contact}"] + [""] * (len(town.places) - 1))
    held = saved_text(embed(places=places, texts=posts, method=method))
    assert "axolotl" in held
    assert [secret for secret in SECRETS if secret in held] == []


def test_a_lone_text_keeps_no_exact_position(embed, town):
    lone = pd.DataFrame({"lat": [45.00123], "lon": 7.00123, "text": "live jazz"})
    cells = embed(texts=pd.concat([town.posts, lone])).model.corpus.cells
    assert cells.query("texts < 3 and radius_km < 5").empty
    assert cells["texts"].sum() == len(town.posts) + 1
