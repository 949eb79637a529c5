"""Encodings that are not Unicode, and the offset coordinates of China's maps."""

import json
import zipfile

import geopandas
import numpy as np
import pytest
import shapely

from placelore.errors import InputError
from placelore.inputs.formats import textfiles
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.tables.places import read_places
from placelore.spatial import china

NAMES = {
    "cp949": ["햇살도서관", "푸른약국", "바다카페"],
    "cp932": ["東京駅前ラーメン", "青葉図書館", "さくら薬局"],
    "gbk": ["青山咖啡", "白云药店", "东风超市"],
    "cp1250": ["Piekarnia Łąka", "Księgarnia Świt", "Apteka Źródło"],
    "cp1251": ["Аптека", "Книжный магазин", "Булочная"],
    "cp1254": ["Işık Eczanesi", "Dağ Fırını", "Şen Kasap"],
}
WESTERN = [
    ["Boulangerie de l'Église", "Crêperie Isère", "Hôtel des Prés"],
    ["Bäckerei Müller", "Große Straße", "Café Löwe"],
    ["Panadería Muñoz", "Librería Jiménez", "Peluquería Ávila"],
    ["Padaria São João", "Farmácia Conceição", "Açougue Brasília"],
]


def table(names):
    lines = [f"p{number},{name},45.0{number},7.0{number}\n" for number, name in enumerate(names)]
    return "id,name,lat,lon\n" + "".join(lines)


def names_in(source, **options):
    return read_places(source, ReadOptions(**options))["name"].tolist()


@pytest.mark.parametrize("encoding", NAMES)
def test_another_encoding_must_be_named(write, encoding):
    path = write(table(NAMES[encoding]).encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        names_in(path)
    assert names_in(path, encoding=encoding) == NAMES[encoding]


def test_turkish_is_not_read_as_icelandic(write):
    turkish = table(["Çay Evi", "Büfe Şen", "Dağ Kahve"]).replace(",45", ",Cafe,45")
    with pytest.raises(InputError, match="--encoding cp1254"):
        names_in(write(turkish.replace("name", "name,category").encode("cp1254")))
    icelandic = ["Þórs Bakarí", "Hafnarfjörður"]
    assert names_in(write(table(icelandic).encode("cp1252"))) == icelandic


@pytest.mark.parametrize("names", WESTERN, ids=lambda names: names[0][:4].encode().hex())
def test_plain_windows_1252_needs_no_flag(write, names):
    assert names_in(write(table(names).encode("cp1252"))) == names


def test_the_flag_leaves_unicode_alone_however_late_it_shows(write, monkeypatch):
    monkeypatch.setattr(textfiles, "_SAMPLE_BYTES", 8)
    names = ["a", "b", "c", *NAMES["cp1254"]]
    for encoding in ("utf-8", "cp1254"):
        assert names_in(write(table(names).encode(encoding)), encoding="cp1254") == names
    with pytest.raises(InputError, match="not a known encoding"):
        ReadOptions(encoding="turkish")


@pytest.mark.parametrize("encoding", ["cp949", "cp1254"])
def test_map_files_are_not_garbled(tmp_path, write, encoding):
    names = NAMES[encoding]
    points = shapely.points([7.0, 7.1, 7.2], 45)
    frame = geopandas.GeoDataFrame({"id": list("abc"), "name": names}, geometry=points, crs=4326)
    frame.to_file(tmp_path / "a.shp", encoding=encoding)
    assert names_in(tmp_path / "a.shp") == names

    # Without its .cpg, a file with the code page "ANSI" would be read as Latin-1.
    (tmp_path / "a.cpg").unlink()
    dbf = bytearray((tmp_path / "a.dbf").read_bytes())
    dbf[29] = 0x57
    (tmp_path / "a.dbf").write_bytes(dbf)
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        for part in tmp_path.glob("a.*"):
            archive.write(part, f"folder/{part.name}")
    geojson = write(frame.to_json(ensure_ascii=False).encode(encoding), "c.geojson")
    for path in (tmp_path / "a.shp", tmp_path / "b.zip", geojson):
        with pytest.raises(InputError, match="--encoding"):
            names_in(path)
        assert names_in(path, encoding=encoding) == names


def test_names_that_were_garbled_before_are_told_of(write, options):
    read_places(write(table(["Café".encode().decode("cp1252")])), options)
    assert "garbled" in describe(options.summary())


# One spot as (lon, lat), by the usual forward formulas.
WGS84 = (116.404, 39.915)
OFFSET = {"GCJ-02": (116.410244, 39.916404), "BD-09": (116.416627, 39.922700)}


def position(source, **options):
    place = read_places(source, ReadOptions(**options)).iloc[0]
    return pytest.approx((place["lon"], place["lat"]), abs=2e-6)


@pytest.mark.parametrize("system", OFFSET)
def test_offset_coordinates_are_converted(write, system):
    path = write("lon,lat\n{},{}\n".format(*OFFSET[system]))
    assert position(path, crs=system.lower().replace("-", "")) == WGS84
    assert china.to_wgs84(np.array([7.0]), np.array([45.0]), system) == (7, 45)


def test_a_file_with_a_crs_of_its_own_is_not_moved():
    frame = geopandas.GeoDataFrame(geometry=[shapely.Point(WGS84)], crs=4326)
    assert position(frame, crs="GCJ-02") == WGS84


def test_amaps_answer_is_known(write, options):
    place = {
        "id": "B01",
        "name": "青山",
        "type": "餐饮服务;咖啡厅;咖啡厅",
        "tel": [],
        "recommend": "0",
    }
    place["location"] = "{},{}".format(*OFFSET["GCJ-02"])
    path = write(json.dumps({"status": "1", "count": "1", "pois": [place]}), "amap.json")
    assert position(path) == WGS84
    assert position(path, crs="GCJ-02") == WGS84
    assert position(path, columns={"places.geometry": "location"}) == WGS84
    assert read_places(path, options)["category"].tolist() == ["咖啡厅"]


@pytest.mark.parametrize(("system", "crs"), [("BD-09", None), ("GCJ-02", "GCJ-02")])
def test_baidus_answer_is_known(write, system, crs):
    lon, lat = OFFSET[system]
    place = {"name": "青山", "location": {"lat": lat, "lng": lon}, "uid": "8ee4"}
    path = write(json.dumps({"status": 0, "message": "ok", "results": [place]}), "baidu.json")
    assert position(path, crs=crs) == WGS84


def test_a_number_over_90_is_no_latitude(write):
    assert position(write('coordinates\n"{},{}"\n'.format(*WGS84))) == WGS84
