"""Every way of saving a table gives the same rows, or an error that names the cause."""

import gzip
import json
import zipfile

import geopandas as gpd
import openpyxl
import pandas as pd
import pytest

from placelore.errors import InputError
from placelore.inputs.formats import delimited, textfiles
from placelore.inputs.options import ReadOptions
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.texts import read_texts
from placelore.inputs.tables.visits import read_visits

CLEAN = (
    "place_id,lat,lon,name\n007,40.5,-73.25,Café d’Or €5\n"
    "NA,40.75,-73.5,'Round Midnight'\n#9,41.0,-74.0,12\" pizza\n"
)
ROWS = [
    ["007", 40.5, -73.25, "Café d’Or €5"],
    ["NA", 40.75, -73.5, "'Round Midnight'"],
    ["#9", 41.0, -74.0, '12" pizza'],
]
HEADER = ["place_id", "lat", "lon", "name"]
FRAME = pd.DataFrame(ROWS, columns=HEADER)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def rows(source, **given):
    return read_places(source, ReadOptions(**given))[HEADER].to_numpy().tolist()


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "commas in the header": EUROPEAN.replace("lat;lon", "lat, deg;lon, deg"),
    "padded title": "My places,,,\n\n" + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "other headers": CLEAN.replace("place_id,lat,lon,name", " Venue ID ,LATITUDE (°),lng,Name"),
    "blank rows": CLEAN.replace("\nNA", "\n\n,,,\n  \nNA") + "\n\n",
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "old Mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "spaces and quotes": CLEAN.replace(",Café d’Or €5", ', "Café d’Or €5"'),
    "trailing separator": CLEAN.replace("5\n", "5,\n"),
    "joined files": CLEAN.replace("\nNA", "\nplace_id,lat,lon,name\nNA"),
    "totals": CLEAN + "Total,122.25,-220.75,\n",
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "gzip": gzip.compress(CLEAN.encode()),
    "UTF-16 BE with a mark": ("\ufeff" + CLEAN).encode("utf-16-be"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
}


@pytest.mark.parametrize("form", SAVED)
def test_delimited_text(write, form):
    assert rows(write(SAVED[form])) == ROWS


@pytest.mark.parametrize(
    "name", ["p.parquet", "p.xlsx", "p.jsonl", "p.jsonl.gz", "p.json", "p.tsv.gz"]
)
def test_table_formats(tmp_path, name):
    path = tmp_path / name
    if "json" in name:
        FRAME.to_json(path, orient="records", lines="jsonl" in name)
    elif "tsv" in name:
        FRAME.to_csv(path, sep="\t")
    else:
        (FRAME.to_parquet if "parquet" in name else FRAME.to_excel)(path)
    assert rows(path) == ROWS


@pytest.mark.parametrize("name", ["p.geojson", "p.gpkg", "p.shp", "p.fgb", "p.parquet", "frame"])
def test_points_in_a_projected_crs(tmp_path, name):
    points = gpd.GeoDataFrame(
        FRAME[["place_id", "name"]], geometry=gpd.points_from_xy(FRAME.lon, FRAME.lat), crs=4326
    )
    points = source = points.to_crs(2263)
    if name != "frame":
        (points.to_parquet if "parquet" in name else points.to_file)(source := tmp_path / name)
    assert sorted([i, round(y, 7), round(x, 7), n] for i, y, x, n in rows(source)) == sorted(ROWS)


def test_prose_in_a_column_with_no_role_is_no_fault(write):
    assert (
        len(
            rows(
                write(
                    'lat,lon,note\n1,2,"Good.\nFood, wine, beer\nOne, two, three"\n3,4,"a\nb,c,d"\n'
                )
            )
        )
        == 2
    )


def test_a_named_index_is_a_column():
    assert rows(FRAME.set_index("place_id")) == ROWS


def test_paths_are_taken_as_they_are(write):
    write("lat,lon\n1,1\n", "lat=5/p1.csv")
    assert rows(write(CLEAN, "lat=5/p[1].csv")) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n\n", "is empty"),
        ("lat,lon\n", "has no rows"),
        ("lat,lon\n0,0\n,1\n", r"no usable rows.*no coordinates \(1\); at \(0, 0\) \(1\)"),
        ("p1,40.5,-73.2\np2,40.6,-73.1\n", "no column for lat.*Add a header row"),
        ("lat,lat,lon\n1,3,2\n", "could each be lat, and differ in row 2. Rename"),
        ("lat,latitude,lon\n1,3,2\n", "could each be lat.* Choose with --map places.lat="),
        ("lat,lon,name\n1,2,a\n1,2\n1,2,c\n", "row 3 has 2 cells, but the header has 3"),
        ("lat,lon,name\n" + "1,2,a\n" * 1000 + "1,2,b,c\n", "row 1002 has 4 cells"),
        ('lat,lon,name\n1,2,"open\n3,4,b\n', "row 2: a quote is left open"),
        ('lat,lon,name\n1,2,"open\n3,4,"b"\n', "row 2: a quote is left open"),
        ('lat,lon,name\n1,2,"Joe "best" bar"\n', "row 2: a quote"),
        ('lat,lon,name\n1,2,"Joe\n3,4,b\n5,6,12"\n', "row 2, column 'name'.*whole rows"),
        ('note,lat,lon\n"Joe,1,2\nb,3,4\n12",5,6\n', "row 2, column 1.*whole rows"),
        ('lat,lon,note\n1,2,a,\n1.5,2.5,"Joe\n5.5,6.5,12"\n', "row 3, column 3.*whole rows"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (gzip.compress(CLEAN.encode())[:-8] + bytes(8), "CRC check failed"),
        (("lat,lon,name\n" + "1,2,東京駅 ラーメン\n" * 9).encode("cp932"), "--encoding cp932"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(write, content, message):
    with pytest.raises(InputError, match=message):
        rows(write(content))


@pytest.mark.parametrize(
    "name", ["p.parquet", "p.xlsx", "p.geojson", "p.gpkg", "p.zip", "p.osm.pbf", "p.jsonl", "p.png"]
)
def test_a_damaged_file_is_named(write, name):
    with pytest.raises(InputError, match=name):
        rows(write(b"PAR1 this is not what its name says", name))


def test_utf8_is_never_taken_for_another_encoding(write):
    assert (
        rows(write("place_id,lat,lon,name\n" + "a,1,2,Ãé¿½ 🎉🎉🎉 ¯\\_(ツ)_/¯\n" * 30))[0][3]
        == "Ãé¿½ 🎉🎉🎉 ¯\\_(ツ)_/¯"
    )


def test_blocks_join_up(write, options, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_LETTERS", 50)
    texts = (
        [f"plain {i}" for i in range(40)]
        + ['two\nlines, "quoted"']
        + ["😀", "https://example.org", "NA"] * 9
    )
    batches = list(
        read_texts(write(pd.DataFrame({"text": texts, "lat": 1, "lon": 2}).to_csv()), options)
    )
    assert len(batches) > 5
    assert pd.concat(batches)["text"].tolist() == texts


@pytest.mark.parametrize("rows", [259_999, 250_000])
def test_totals_of_more_than_one_batch(write, options, rows):
    visits = read_visits(
        write("user_id,place_id,count\n" + "u,p,2\n" * rows + f"Total,Total,{2 * rows}\n"), options
    )
    assert (visits["count"].sum(), options.reports[0].left_out) == (2 * rows, {"totals": 1})


def test_a_quote_that_swallows_texts_is_refused(write, options):
    with pytest.raises(InputError, match="whole rows"):
        list(read_texts(write('text,lat,lon\n"so good,40.1,-73.2\nmy 12",40.2,-73.3\n'), options))


def test_tsv_may_hold_bare_quotes(write, options):
    (batch,) = read_texts(
        write('text\tlat\tlon\n"Hi" she said\t1\t2\n"open\t1\t2\n', "t.tsv"), options
    )
    assert batch["text"].tolist() == ['"Hi" she said', '"open']


def test_headers(write):
    path = write("id,place_id,x,y,lat,lon,type,top_category,label\n1,p,5,6,40,-73,a,b,c\n")
    assert read_places(path, ReadOptions()).iloc[0].tolist() == ["p", 40, -73, "", "a", ""]
    mapped = ReadOptions({"places.category": "Label", "places.place_id": "id"})
    assert read_places(path, mapped, extra=["top_category"]).iloc[0].tolist() == [
        "1",
        40,
        -73,
        "",
        "c",
        "",
        "b",
    ]
    assert read_places(path, ReadOptions({"places.category": ""}))["category"].tolist() == [""]
    with pytest.raises(InputError, match=r"no column 'lable'\. Did you mean 'label'"):
        read_places(path, ReadOptions({"places.category": "lable"}))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    book.save(path)
    return path


def test_workbooks(tmp_path):
    path = tmp_path / "p.xlsx"
    table = [["A title"], [], HEADER, [7, 40.5, "-73,25", "a"], ["007", 41, -74, 12]]
    assert rows(workbook(path, notes=[["Read me"]], data=table)) == [
        ["7", 40.5, -73.25, "a"],
        ["007", 41, -74, "12"],
    ]
    with pytest.raises(InputError, match="sheets 'a', 'b' could each"):
        rows(workbook(path, a=table, b=table))
    with pytest.raises(InputError, match=r"row 2, column 'place_id'.*lost digits"):
        rows(workbook(path, a=[HEADER, [1234567890123456789, 1, 2, ""]]))


def test_limits(tmp_path, write, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="XFD1048576"):
        rows(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="nested too deeply"):
        rows(
            write(
                '{"lat": 1, "lon": 2, "name": ' + "[" * 100_000 + "]" * 100_000 + "}", "deep.jsonl"
            )
        )
    with pytest.raises(InputError, match="20,000 columns"):
        rows(
            write(
                json.dumps({"lat": 1, "lon": 2} | dict.fromkeys(map(str, range(20_000)))),
                "wide.jsonl",
            )
        )
    with zipfile.ZipFile(tmp_path / "big.zip", "w") as archive:
        archive.writestr("a.shp", bytes(2000))
    monkeypatch.setattr("placelore.inputs.reader.MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="limit for a zip"):
        rows(tmp_path / "big.zip")
    monkeypatch.setattr(textfiles, "MAX_ROW_BYTES", 100)
    with pytest.raises(InputError, match="a line longer"):
        rows(write("lat,lon,name\n1,2," + "x" * 200))
