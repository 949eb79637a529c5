import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import ndcg_score
from sklearn.neighbors import KNeighborsClassifier

import placelore
from placelore.experiments.atlas import neighbours, truth
from placelore.metrics import profiles


@pytest.fixture
def evaluate(town_dir, town):
    def run(**changes):
        inputs = {
            "regions": town_dir / "districts.geojson",
            "places": town.places[::3],
            "texts": town.posts[::4],
        }
        return placelore.evaluate_atlas(**inputs | {"methods": "default"} | changes, quiet=True)

    return run


def test_ndcg_by_hand_and_against_scikit_learn():
    ranked = profiles.ndcg(np.array([[0.9, 0.5, 0.1]]), np.array([[1, 3, 2]]))[0]
    assert ranked[:2] == pytest.approx([1 / 7, (1 + 7 / np.log2(3)) / (7 + 3 / np.log2(3))])
    random = np.random.default_rng(0)
    scores, levels = random.random((40, 9)), random.integers(1, 4, (40, 9))
    expected = [ndcg_score(2.0**levels - 1, scores, k=k) for k in range(1, 6)]
    np.testing.assert_allclose(profiles.ndcg(scores, levels).mean(axis=0), expected)


def test_derived_levels_by_hand():
    ratios = profiles.ratios(np.array([[30.0, 10, 20], [10, 30, 20]]))
    np.testing.assert_allclose(ratios, [[1.5, 0.5, 1], [0.5, 1.5, 1]])
    assert profiles.levels(ratios).tolist() == [[3, 1, 2], [1, 3, 2]]
    assert profiles.difference_levels(np.array([[2, 1, 0.5]]), np.ones((1, 3))).tolist() == [
        [3, 1, 2]
    ]


def test_labels_find_their_built_in_category():
    labels = pd.Series(
        ["Shop & Service", "Nightlife Spot", "College & University", "restaurant", "zzyzx", ""]
    )
    names = [*truth.lexicon.built_in().categories, None]
    expected = ["Shops & Services", "Nightlife", "College & Education", "Food", None, None]
    assert [names[column] for column in truth.built_in_category(labels)] == expected


def test_knn_against_scikit_learn():
    random = np.random.default_rng(0)
    labels = pd.Series(random.choice(["a", "b"], 300))
    vectors = random.normal(size=(300, 4)) + (labels == "a").to_numpy()[:, None]
    train, test = np.split(neighbours.sample(np.ones(300, bool), 300), [210])
    for column, k in enumerate(neighbours.KS[:3]):
        votes = (
            KNeighborsClassifier(k, metric="cosine")
            .fit(vectors[train], labels[train])
            .predict(vectors[test])
        )
        np.testing.assert_array_equal(
            neighbours.knn_hits(vectors, labels)[:, column], votes == labels[test]
        )


@pytest.mark.parametrize("known", [0, 100])
def test_a_place_without_a_vector_gets_the_commonest_label(known):
    train = neighbours.sample(np.ones(300, bool), 300)[:210]
    labels = pd.Series("common", range(300))
    labels[train[:40]] = "rare"
    vectors = np.zeros((300, 2))
    vectors[train[:known], 0] = 1
    assert neighbours.knn_hits(vectors, labels).all()


def test_the_report_holds_every_experiment(evaluate, town, tmp_path):
    places = town.places[::6].replace({"top_category": {"Food": "Food <b>$1$</b>"}})
    report = evaluate(
        places=places,
        label="top_category",
        popularity=town.visits,
        methods="default,counts",
        output=tmp_path,
    )
    wanted = {
        "summary",
        "profile-ndcg",
        "difference-ndcg",
        "place-category",
        "affinity",
        "popularity",
        "amount-of-text",
    }
    assert wanted <= {file.stem for file in tmp_path.glob("*.csv")}
    summary = report.summary.set_index(["measure", "method"])
    assert summary["value"]["profile NDCG", "default"] > 0.9
    assert ("profile NDCG", "counts") not in summary.index
    assert summary["value"].between(summary["low"], summary["high"]).all()
    assert set(report.tables["popularity"]["check_ins_of"]) == {"all hours", "day", "night"}
    page = (tmp_path / "report.html").read_text()
    assert page.count("data:image/svg+xml") >= 3
    assert "://" not in page
    assert "Food <b>" not in page


def test_a_full_run_has_seeds_and_reduced_inputs(evaluate, town):
    counts = town.visits.groupby("place_id").size().reset_index(name="checkins")
    report = evaluate(
        places=town.places[::6], label="top_category", popularity=counts, methods="tfidf", full=True
    )
    assert len(set(report.tables["profile-ndcg"]["setting"])) == 4
    assert report.summary["seed_sd"].notna().all()


def test_own_ratings_replace_derived_truth(evaluate):
    def score(levels):
        ratings = pd.DataFrame(
            {"id": "old-docks", "category": ["Nightlife", "Professional"], "level": levels}
        )
        return evaluate(ratings=ratings, texts=None).summary.set_index("measure")["value"][
            "profile NDCG"
        ]

    assert score([3, 1]) == 1 > score([1, 3])


def test_training_never_sees_the_label(evaluate, town):
    places = town.places[::6][["lat", "lon"]].assign(name="Shop")
    places["category"] = np.random.default_rng(0).choice(["Bar", "Park"], len(places))
    summary = evaluate(places=places, label="category", texts=None).summary.set_index("measure")
    assert summary["value"]["place k-NN"] < 0.65
