"""The offline base map, the names on it, and a person's pins, in a real browser."""

import io

import numpy as np
import pandas as pd
import shapely
from extracts import at

import placelore
from placelore import outputs

RECORD_NAMES = """() => {
    const fillText = CanvasRenderingContext2D.prototype.fillText;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
        const { a, b, c, d, e, f } = this.getTransform(), { width } = this.measureText(text);
        if (this.canvas.matches(".marks")) written.push([text, width, [a, c, b, d, e, f]]);
        return fillText.call(this, text, ...rest);
    };
}"""
COLOUR_IN_THE_MIDDLE = """canvas => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d");
    pen.drawImage(canvas, -canvas.width >> 1, -canvas.height >> 1);
    return [...pen.getImageData(0, 0, 1, 1).data];
}"""


def names_written(page, action):
    """Each line that the map writes, with its outline."""
    if not page.page.evaluate("'written' in window"):
        page.page.evaluate(RECORD_NAMES)
    page.page.evaluate("window.written = []")
    action()
    written = page.page.evaluate("written")
    return {
        (text, *matrix): shapely.affinity.affine_transform(
            shapely.box(-width / 2, -4, width / 2, 4), matrix
        )
        for text, width, matrix in written
    }


def test_names_come_with_the_zoom_and_do_not_collide(visit, port_atlas, tmp_path):
    port_atlas.map(tmp_path / "cells.html", layer="h3", credit="Our survey")
    page, seen = visit(tmp_path / "cells.html"), {}
    for zoom in (12.5, 15, 17):
        written = names_written(page, lambda zoom=zoom: page.centre_on(*at(5, 10), zoom))
        outlines = np.array(list(written.values()))
        assert shapely.STRtree(outlines).query(outlines, "intersects").shape[1] == len(outlines)
        seen[zoom] = {text for text, *_ in written}
    assert "OLDTOWN" in seen[12.5] and not [
        name for name in seen[12.5] if name.startswith(("Street", "Avenue"))
    ]
    assert {"Central Station", "railway station", "harbour", "Street 10"} <= seen[15]
    assert {"Avenue 4", "Market Square"} <= seen[17] - seen[15]

    pin = "{}/{}/Tori".format(*at(3.5, 9.5))
    page.go(pin=pin)
    written = names_written(page, lambda: page.centre_on(*at(5, 10), 17, pin=pin))
    assert {"Avenue 4", "Market Square"} - {text for text, *_ in written} == {"Market Square"}

    page.centre_on(*at(19, 5))
    assert page.page.eval_on_selector("canvas.ways", COLOUR_IN_THE_MIDDLE) == [159, 203, 230, 255]
    assert (
        0.2
        < float(
            page.page.eval_on_selector("canvas.shading", "one => getComputedStyle(one).opacity")
        )
        < 0.8
    )
    credits = page.text(".leaflet-control-attribution")
    assert "Our survey" in credits and "OpenStreetMap contributors" in credits
    assert page.page.is_hidden(
        "#streets"
    )  # A file sends no Referer, so OpenStreetMap would refuse it tiles.


def test_without_streets_the_regions_are_named(visit, town_map, town_guide, tmp_path):
    page = visit(town_map)
    written = names_written(page, lambda: page.go(layer="districts", colour="strongest"))
    assert "Old Docks" in {text for text, *_ in written}

    town_guide.map("u17").save(tmp_path / "u17.html")
    page = visit(tmp_path / "u17.html")
    written = names_written(
        page,
        lambda: (
            page.page.click(".leaflet-control-zoom-out"),
            page.page.wait_for_function("written.length"),
        ),
    )
    assert {text for text, *_ in written} & set(town_guide.model.regions.table["name"])


def test_no_id_passes_for_a_value(visit, town_dir, tmp_path):
    boxes = {"west": [6.97, 6.99, 7.01], "east": [6.99, 7.01, 7.03], "south": 44.98, "north": 45.02}
    zones = pd.DataFrame({"id": ["17", "z18", "19"], "name": ["", "", "10001"], **boxes})
    atlas = placelore.embed({"zones": zones}, town_dir / "places.csv", method="counts", quiet=True)
    atlas.map(tmp_path / "zones.html")
    page = visit(tmp_path / "zones.html")

    def written(**view):
        page.go(**view)  # The map may first move, and be painted in its earlier colours.
        lines = names_written(page, lambda: page.centre_on(45, 7, 13, **view))
        return {text for text, *_ in lines}

    assert written(region="zones/17") == set()
    assert written(colour="types") == {"17", "z18", "10001"}


def test_no_census_code_is_written_over_streets(visit, port_atlas, tmp_path):
    boxes = {"west": [10, 10.008], "east": [10.008, 10.016], "south": 0, "north": 0.02}
    areas = pd.DataFrame({"id": ["a", "b"], "name": ["DA 59153586", "Ward 7"], **boxes})
    with_areas = port_atlas.infer({"areas": areas}, quiet=True)
    with_areas.map(tmp_path / "areas.html", layer="areas", search=False)
    page = visit(tmp_path / "areas.html")
    written = {text for text, *_ in names_written(page, lambda: page.centre_on(*at(8, 10), 15))}
    assert "Ward 7" in written
    assert not any("59153586" in text for text in written)


def test_a_persons_map_has_streets_pins_that_can_each_be_picked_and_safe_csv(
    visit, port_atlas, tmp_path
):
    names = [
        "=cmd|' /C calc'!A0",
        "+1",
        "-a",
        "@x",
        "'=b",
        'say "hi", twice',
        "Töölö",
        *"abcdefghi",
    ]
    lat, lon = at(3.5, 9.5)
    ids = port_atlas.places["place_id"][:16].tolist()
    places = pd.DataFrame(
        {"place_id": ids, "name": names, "category": "Bar", "lat": lat, "lon": lon}
    )
    visits = pd.DataFrame(
        [(user, place) for user in "abcd" for place in ids] + [("me", ids[14]), ("me", ids[15])]
    )
    guide = placelore.fit(
        visits.set_axis(["user_id", "place_id"], axis=1),
        places,
        atlas=port_atlas,
        method="popular",
        quiet=True,
    )
    guide.save(tmp_path / "port.guide")
    placelore.load(tmp_path / "port.guide").map("me", 14).save(tmp_path / "me.html")
    page, picked = visit(tmp_path / "me.html"), set()
    assert page.page.locator("canvas.ways").count() and "OpenStreetMap" in page.text(
        ".leaflet-control-attribution"
    )
    for box in page.page.eval_on_selector_all(
        "#map .pin, #map .been", "all => all.map(one => one.getBoundingClientRect())"
    ):
        page.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        picked.add(page.settled().text("[aria-current=true] .name"))
    assert len(picked) == 16

    def cells(text):
        return pd.read_csv(io.StringIO(text), dtype=str)[["rank", "place_id", "name"]]

    assert cells(page.saved("recommended")).equals(cells(outputs.to_csv(guide.recommend("me", 14))))
