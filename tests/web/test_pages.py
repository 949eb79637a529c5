"""What a page holds, and the command that writes it."""

import base64
import json
import re
import zlib

import numpy as np
import pandas as pd
import pytest

import placelore
from placelore.web import pages


def parts_of(html):
    """The JSON of each of a page's blocks. Every text of the page's data is in it."""
    blocks = re.findall(r'id="part-(\w+)">([^<]*)<', html)
    unpacked = {name: zlib.decompress(base64.b64decode(text)) for name, text in blocks}
    return {
        name: json.loads(data[4 : 4 + int.from_bytes(data[:4], "little")])
        for name, data in unpacked.items()
    }


def test_a_map_leaks_nobodys_text(town_dir):
    secrets = ["zanzibar", "quokka", "jo.doe", "mailhost", "5550123", "handlename"]
    texts = ["my zanzibar diary", "zanzibar again", *["the same quokka post"] * 5]
    texts += [f"marimba {n}x jo.doe@mailhost.org +1 212 5550123 @handlename" for n in "abcde"]
    places = pd.read_csv(town_dir / "places.csv").iloc[::4].copy()
    places.iloc[0, places.columns.get_loc("name")] = "Zither Bar jo.doe@mailhost.org +1 212 5550123"
    posts = pd.DataFrame(
        {"text": texts, "lat": places["lat"].iloc[0], "lon": places["lon"].iloc[0]}
    )
    html = placelore.embed(town_dir / "districts.geojson", places, posts, quiet=True).map().html
    held = (json.dumps(parts_of(html)) + re.sub(r'id="part-\w+">[^<]*', "", html)).lower()
    assert "marimba" in held and "zither bar" in held
    assert [secret for secret in secrets if secret in held] == []


def test_homes_have_no_position_on_a_map(town, town_map):
    places = parts_of(town_map.read_text("utf-8"))["places"]
    homes = town.places["category"].str.contains("Home|Apartment|Residen")
    assert (
        homes.any() and len(places["names"]) == places["points"]["lat"]["length"] <= (~homes).sum()
    )
    assert not set(places["names"]) & (
        set(town.places["name"][homes]) - set(town.places["name"][~homes])
    )


def test_a_guides_map_names_nobody_else(town_guide):
    assert set(re.findall(r'"u\d+"', json.dumps(parts_of(town_guide.map("u17").html)))) == {'"u17"'}


def test_the_page_has_leaflets_licence_and_is_always_the_same(atlas):
    html = atlas.map(layer="districts", periods=[]).html
    assert "BSD 2-Clause License" in html and html == atlas.map(layer="districts", periods=[]).html


def test_the_command(cli, town_dir, rents, tmp_path):
    rents.to_csv(tmp_path / "rent.csv", index=False)
    options = [
        "--layer",
        "blocks",
        "--periods",
        "night,late=22-4",
        "--types",
        "3",
        "--no-search",
        "--color",
        "nightlife",
    ]
    status, out, err = cli(
        "map",
        town_dir / "town.atlas",
        "-o",
        tmp_path / "m.html",
        "--predictions",
        tmp_path / "rent.csv",
        *options,
    )
    parts = parts_of((tmp_path / "m.html").read_text("utf-8"))
    assert (status, out) == (0, "") and "Wrote" in err and "search" not in parts
    assert parts["atlas"]["periods"] == [
        {"name": "night", "spelling": "night"},
        {"name": "late", "spelling": "22-4"},
    ]
    assert parts["atlas"]["start"] == {"layer": "blocks", "colour": "category:Nightlife"}
    assert (
        parts["answers"]["answers"][0]["title"] == "Predicted rent"
        and len(parts["period2"]["layers"][0]["types"]) == 3
    )


def test_the_command_for_a_guide(cli, town_guide, tmp_path):
    town_guide.save(tmp_path / "town.guide")
    command = ("map", tmp_path / "town.guide", "-o", tmp_path / "m.html")
    assert (
        "--user ID" in cli(*command)[2]
        and "--layer is for an atlas" in cli(*command, "--layer", "a")[2]
    )
    assert (
        cli(*command, "--user", "u3", "-k", "4")[0] == 0
        and (tmp_path / "m.html").stat().st_mode & 0o077 == 0
    )
    [recommended, _] = parts_of((tmp_path / "m.html").read_text("utf-8"))["answers"]["answers"]
    assert recommended["size"] == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o map.png", "End it with one of .html"),
        ("-o missing/map.html", "does not exist"),
        ("--layer block", "Did you mean 'blocks'"),
        ("--layer blocks --region old-docks", "which this map leaves out"),
        ("--words zzzz", "No word of"),
        ("--words jazz --no-search", "no index of words"),
        ("--colour Nightlif", "Did you mean 'Nightlife'"),
        ("--periods brunch", "not a period"),
        ("--types 12", "from 1 to 9"),
        ("--tiles https://example.org/tiles", "--tiles takes"),
        ("--tiles https://example.org;script-src/{z}/{x}/{y}", "--tiles takes"),
        ("--predictions other.csv", "none of this map's regions"),
        ("--user u3", "for a guide"),
    ],
)
def test_refusals(cli, town_dir, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.csv").write_text("id,actual,predicted,low,high\nelsewhere/1,1,1,0,2\n")
    status, _, err = cli("map", town_dir / "town.atlas", "-o", "map.html", *options.split())
    assert status == 2 and message in err and not (tmp_path / "map.html").exists()


def test_too_many_regions_are_refused(atlas, monkeypatch):
    monkeypatch.setattr(pages, "MAX_REGIONS", 20)
    with pytest.raises(placelore.InputError, match="can show 20 regions"):
        atlas.map()


def test_own_tiles_are_the_only_ones_allowed(town_guide):
    html = town_guide.map("u1", tiles="https://{s}.tiles.example.org/{z}/{x}/{y}{r}.png").html
    assert 'img-src data: https://*.tiles.example.org"' in html


def test_a_guide_without_positions_has_no_map():
    visits = pd.DataFrame({"user_id": np.arange(30) % 3, "place_id": np.arange(30) % 7})
    with pytest.raises(placelore.UnsupportedError, match="no coordinates"):
        placelore.fit(visits, method="popular", quiet=True).map("1")
