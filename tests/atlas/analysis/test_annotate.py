"""annotate."""


def test_annotate_keeps_every_row_and_cell(atlas, town, tmp_path):
    centre = town.districts["geometry"][0].centroid
    (tmp_path / "mine.csv").write_text(
        f"id,lat,lon,region\n007,{centre.y},{centre.x},x\nNA,,,y\nfar,46,7,z\n"
    )
    table = atlas.annotate(tmp_path / "mine.csv", layer="districts", quiet=True)
    assert table[["id", "region"]].to_numpy().tolist() == [["007", "x"], ["NA", "y"], ["far", "z"]]
    assert table["atlas_region"].fillna("").tolist() == ["districts/old-docks", "", ""]
    assert table["Nightlife"][0] > 2 > table["Professional"][0]
    assert table["Nightlife"][1:].isna().all()
