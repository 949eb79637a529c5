"""A recommender from outside the package."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import placelore
from placelore.guide import registry
from placelore.guide.methods.base import Recommender
from placelore.settings import number
from placelore.storage import saved


@saved("test.local.settings")
class LocalSettings:
    km: float = number(0.3, 0.01, 100)


@saved("test.local")
class Local(Recommender):
    """Popular places round the centre of the person's."""

    popularity: np.ndarray

    name, Settings, cites = "local", LocalSettings, ("near", "popular")

    @classmethod
    def fit(cls, data, settings, run):
        return cls(data, settings, np.log1p(data.visitors))

    def scores(self, person):
        points = self.data.places.points
        centre = points[person.places].sum(axis=0) / max(len(person.places), 1)
        return self.popularity - np.log1p(
            np.linalg.norm(points - centre, axis=1) * 6371 / self.settings.km
        )


@pytest.fixture(autouse=True)
def registered():
    registry.register(Local)
    yield
    del registry.METHODS["local"]


def test_it_is_fitted_saved_and_loaded(town, tmp_path):
    guide = placelore.fit(town.visits, town.places, method="local", km=0.5, quiet=True)
    guide.save(tmp_path / "local.guide")
    loaded = placelore.load(tmp_path / "local.guide")
    assert dict(loaded.info().to_numpy())["km"] == "0.5"
    found = loaded.recommend("u17", explain=True, diversity=0.2)
    assert_frame_equal(found, guide.recommend("u17", explain=True, diversity=0.2))
    assert len(found) == 10 and found["reason"].str.contains("people went").all()


def test_it_is_evaluated(town):
    report = placelore.evaluate_guide(town.visits, town.places, methods="popular,local", quiet=True)
    assert report.summary["method"].tolist() == ["local", "popular"]
    assert report.methods["local"] == "Popular places round the centre of the person's."
