"""The public functions are ordinary Python: an editor, `help` and a type checker can see them."""

import contextlib
import doctest
import inspect
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest

import placelore
from placelore import api
from placelore.api import hyperparameters
from placelore.api.table import ENDPOINTS, RULES
from placelore.atlas.methods.registry import METHODS
from placelore.guide import registry
from placelore.interface import interface_of, offered_methods

FUNCTIONS = [
    api.download,
    api.embed,
    api.fit,
    api.kinds,
    api.evaluate_atlas,
    api.evaluate_guide,
    api.serve,
]
OFFERED = [*FUNCTIONS, *offered_methods(api.Atlas).values(), *offered_methods(api.Guide).values()]


@pytest.mark.parametrize("function", OFFERED, ids=lambda function: function.__qualname__)
def test_a_function_is_short_to_read_and_describes_all_that_it_takes(function):
    assert len(str(inspect.signature(function))) < 1000
    parameters = interface_of(function).parameters.values()
    assert [one.name for one in parameters if not one.help.endswith(".")] == []
    assert [one.name for one in parameters if one.stars == "**"] in ([], ["settings"])
    assert ">>> import placelore" in function.__doc__


def test_the_tables_name_only_what_exists():
    names = {function.__qualname__ for function in OFFERED}
    assert ENDPOINTS.keys() <= names
    for function in OFFERED:
        for name in interface_of(function).parameters:
            names |= {name, f"{function.__qualname__}.{name}"}
    assert RULES.keys() - names == set()


def test_the_typed_settings_are_those_of_the_methods():
    atlas_settings = {name for method in METHODS.values() for name in method.groups}
    built_in = [one for one in registry.METHODS.values() if one.__module__.startswith("placelore")]
    guide_settings = {field.name for method in built_in for field in fields(method.Settings)}
    assert set(hyperparameters.AtlasSettings.__annotations__) == atlas_settings - {"dim"}
    assert set(hyperparameters.GuideSettings.__annotations__) == guide_settings - {"dim"}


@pytest.mark.parametrize("module", ["atlas", "guide", "building", "classifying", "evaluation"])
def test_the_examples_in_the_docstrings_run(module, demo, tmp_path):
    shutil.copytree(demo, tmp_path, dirs_exist_ok=True)
    with contextlib.chdir(tmp_path):
        result = doctest.testmod(getattr(api, module))
    assert result.attempted > 0
    assert result.failed == 0


def test_mypy_finds_each_mistake_in_a_users_script_and_nothing_else():
    script = Path(__file__).with_name("users_script.py")
    expected = set()
    for number, line in enumerate(script.read_text("utf-8").splitlines(), 1):
        expected |= {(str(number), code) for code in re.findall(r"# mistake: ([\w-]+)", line)}
    # The project's own settings let mypy use the cache that checking the source has left.
    command = [sys.executable, "-m", "mypy", str(script)]
    printed = subprocess.run(command, cwd=script.parents[1], capture_output=True, text=True).stdout
    assert set(re.findall(r"users_script.py:(\d+): error: .*\[([\w-]+)\]", printed)) == expected
    assert len(expected) >= 6


def test_a_misspelt_keyword_gets_the_right_suggestion(atlas):
    with pytest.raises(TypeError, match=r"Did you mean 'regions'"):
        placelore.embed(regoins="districts.geojson")
    with pytest.raises(placelore.InputError, match=r"Did you mean 'samples'"):
        placelore.embed(places="places.csv", sampels=0)
    with pytest.raises(placelore.InputError, match=r"Did you mean 'places'"):
        placelore.fit("visits.csv", plaecs="places.csv", method="popular")
    with pytest.raises(TypeError, match=r"Did you mean 'elsewhere'"):
        atlas.similar("old-docks", elswhere=True)
    with pytest.raises(TypeError, match=r"Did you mean 'timezone'"):
        atlas.annotate("shops.csv", time_zone="UTC")
    with pytest.raises(AttributeError, match=r"Did you mean 'embed'"):
        placelore.embedd()


def test_each_class_loads_only_its_own_kind(demo):
    assert isinstance(placelore.Atlas.load(demo / "town.atlas"), placelore.Atlas)
    assert isinstance(placelore.Guide.load(demo / "town.guide"), placelore.Guide)
    with pytest.raises(placelore.ModelFileError, match="needs an atlas"):
        placelore.Atlas.load(demo / "town.guide")
    with pytest.raises(placelore.ModelFileError, match="needs a guide"):
        placelore.Guide.load(demo / "town.atlas")


def test_the_version_is_that_of_the_package():
    assert placelore.__version__ == version("placelore")


def test_regions_and_places_come_with_their_shapes(atlas):
    regions = atlas.to_geodataframe("region")
    places = atlas.to_geodataframe("place")
    assert pd.DataFrame(regions.drop(columns="geometry")).equals(atlas.regions)
    assert places["place_id"].equals(atlas.places["place_id"])
    joined = places.sjoin(regions[regions["id"] == "districts/old-docks"])
    members = atlas.memberships().query("region_id == 'districts/old-docks'")
    assert set(joined["place_id"]) == set(members["place_id"])


def test_every_answer_has_its_list_of_notes(demo):
    atlas = placelore.Atlas.load(demo / "town.atlas")
    guide = placelore.Guide.load(demo / "town.guide")
    answers = [atlas.regions, atlas.places, atlas.memberships(), atlas.info(), atlas.vectors()]
    answers += [atlas.clusters(3), atlas.to_geodataframe(), atlas.search("jazz", geometry=True)]
    answers += [guide.places, guide.info(), guide.history("u17"), guide.vectors()]
    answers += [guide.recommend("u17"), guide.next("u17"), *guide.batches(all_users=True)]
    assert [answer.attrs["notes"] for answer in answers] == [[]] * len(answers)
