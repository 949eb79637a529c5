"""What only training can know. Each test also shows that with ``samples=0`` it is not known."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import placelore
from placelore.demo.plan import CHARACTERS
from placelore.linalg import unit


def nearest_are_of_the_group(vectors, groups):
    """The share of the rows whose nearest other row is of their own group."""
    vectors, groups = unit(np.asarray(vectors)), np.asarray(groups)
    return np.mean(groups[(vectors @ vectors.T - 9 * np.eye(len(groups))).argmax(axis=1)] == groups)


@pytest.mark.parametrize("method", ["default", "tne"])
def test_words_of_one_character_lie_together(embed, method):
    topics = {
        phrase.split()[-1]: name
        for name, character in CHARACTERS.items()
        for phrase in character.topics
    }

    def score(**settings):
        words = embed(method=method, **settings).vectors("word")
        known = pd.Series(topics)[lambda topic: topic.index.isin(words.index)]
        return nearest_are_of_the_group(words.loc[known.index], known)

    assert score() >= 0.9 > 0.5 >= score(samples=0)


@pytest.fixture(scope="module")
def dialects(town):
    """The town with and without training, and twelve hamlets beside it that each say one word.

    The hamlets share no word, and no list has theirs: only the town's own posts show which belong
    together.
    """
    said = {
        "night": ["saxophone", "solo"],
        "study": ["seminar", "notes"],
        "work": ["deadline", "spreadsheet"],
        "park": ["ducks", "blossom"],
        "shop": ["bargain", "shoes"],
        "home": ["balcony", "cooking"],
    }
    table = pd.DataFrame(
        [(topic, word) for topic, words in said.items() for word in words],
        columns=["topic", "text"],
    )
    table = table.assign(lat=45.2, lon=6.9 + 0.03 * np.arange(len(table)))
    shapes = shapely.buffer(shapely.points(table["lon"], table["lat"]), 0.002)
    hamlets = geopandas.GeoDataFrame({"id": table["text"]}, geometry=shapes, crs=4326)
    posts = table.loc[table.index.repeat(5)].assign(user_id=[f"villager {n}" for n in range(60)])
    posts = pd.concat(
        [
            town.posts.assign(user_id=np.arange(len(town.posts)).astype(str)),
            posts.drop(columns="topic"),
        ]
    )
    places = pd.concat(
        [town.places, table[["lat", "lon"]].assign(place_id=table["text"], name=table["text"])]
    )
    layers = {"districts": geopandas.GeoDataFrame(town.districts, crs=4326), "hamlets": hamlets}
    # Without learnt word lists and local names, nothing but the vectors links the words.
    settings = {"learnt_words": 0, "local_names": 10**9, "quiet": True}
    return table, [
        placelore.embed(layers, places, posts, samples=samples, **settings) for samples in (None, 0)
    ]


@pytest.mark.parametrize("space", ["shared", "features"])
def test_regions_that_share_no_word_are_alike_by_what_their_words_mean(dialects, space):
    table, atlases = dialects
    trained, untrained = (
        nearest_are_of_the_group(
            one.vectors(space=space).loc["hamlets/" + table["text"]], table["topic"]
        )
        for one in atlases
    )
    assert trained >= 0.8 > 0.5 >= untrained


def test_similar_and_places_know_it_too(dialects):
    table, atlases = dialects
    topic = table["topic"].set_axis("hamlets/" + table["text"])

    def score(atlas):
        twins = [
            atlas.similar(name, 1, layer="hamlets", thin=True)["id"][0] for name in topic.index
        ]
        places = nearest_are_of_the_group(atlas.vectors("place").loc[table["text"]], topic)
        return np.mean(topic[twins].to_numpy() == topic.to_numpy()), places

    assert min(score(atlases[0])) >= 0.8 > 0.5 >= max(score(atlases[1]))
