"""Tables as statistical offices lay them out. The figures are made up."""

import io
import zipfile
from functools import cache

import geopandas
import h3
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely

import placelore
from placelore import InputError
from placelore.atlas.analysis.targets import AtlasLookup
from placelore.atlas.corpus import attributes, grid, ids, merge, trips
from placelore.atlas.corpus.corpus import CorpusSettings, empty_corpus
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.tables.regions import read_regions
from placelore.inputs.tables.targets import read_targets_and_ids

CODES = ["01001", "01002", "01003", "01004"]
NAMES = ["Alder", "Süd-Birch", "Cedar", "Dale"]
PEOPLE = [2001, 870, 3415, 12040]
SIDE = 0.02
MARKS = "X : .. ... [x] * c s np F / <5 (D) n.v.t. k.A. … - #DIV/0! suppressed () Ｘ confidentiel"
BLANK = pytest.approx(np.nan, nan_ok=True)


def zones(codes=CODES, names=NAMES):
    """Two rows of two squares, numbered from the south-west."""
    north, east = np.divmod(np.arange(4), 2)
    corners = (7 + SIDE * east, 45 + SIDE * north)
    shapes = shapely.box(*corners, corners[0] + SIDE, corners[1] + SIDE)
    return geopandas.GeoDataFrame({"id": codes, "name": names}, geometry=shapes, crs=4326)


@cache
def corpus_of(codes=tuple(CODES), names=tuple(NAMES)):
    regions = read_regions({"zones": zones(codes, names)}, ReadOptions())
    return merge.add_regions(empty_corpus(CorpusSettings()), regions)


def rows(form, people=PEOPLE):
    """A line for each zone. Its cells may be the code, the name, and `n`, the people."""
    lines = [
        form.format(code=code, short=int(code), name=name, upper=name.upper(), n=n, m=n // 2)
        for code, name, n in zip(CODES, NAMES, people, strict=True)
    ]
    return "\n".join(lines) + "\n"


@pytest.fixture
def write(tmp_path):
    def write(text, encoding="utf-8", name="table.csv"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def read(source, corpus=None, **options):
    """The values by region, and the account."""
    options = ReadOptions(**options)
    _, values = attributes.read(corpus or corpus_of(), source, options)
    return values.sort_index(), describe(options.summary())


def targets(source, column):
    """The values in the order of the regions."""
    corpus = corpus_of()
    table = read_targets_and_ids(source, ReadOptions(), column, (), AtlasLookup(corpus)).table
    by_row = table["value"].set_axis(ids.region_rows(corpus.regions, table["id"]))
    return by_row.drop(-1, errors="ignore").sort_index().tolist()


# For each layout, the column that has the people, and the file.
LAYOUTS = {
    "Statistics Canada": (
        "Population, 2021",
        '"Geographic code","Geographic name","Population, 2021","Dwellings, 2021"\n'
        + rows('"{code}","{name}",{n},{m}')
        + '\nNote:\n"Made up."\n\n"Symbol legend:"\n"x","suppressed"\n"Source: a census."\n',
    ),
    "Destatis": (
        "Insgesamt",
        "Tabelle: 12411-01-01-4\nBevölkerung: Kreise, Stichtag, Geschlecht;;;;\n"
        ";;;Geschlecht;\n;;;Insgesamt;männlich\n;;;Anzahl;Anzahl\n"
        "31.12.2022;DG;Deutschland;84358845;41558845\n31.12.2022;01;  Land;2953270;-\n"
        + rows("31.12.2022;{code};    {name};{n};{m}")
        + '__________\n"Zu Dale:\nGebiet geändert."\n© Ein Amt, 2023\nStand: 03.01.2023 / 22:01\n',
    ),
    "Nomis": (
        "All persons",
        '\n"KS101EW - Usual residents"\n"Units      :","Persons"\n"Date       :","2011"\n\n'
        '"2011 output area","All persons","Males"\n\n'
        + rows('"{code} : {name} 001A",{n},{m}')
        + '\n"Column Total",18326,9162\n\n"Records have been swapped between areas."\n',
    ),
    "Nomis, by year": (
        "2021",
        '"Population"\n"Sex  :","Total"\n\n"area","2021"\n\n' + rows('"{name}",{n}'),
    ),
    "e-Stat": (
        "T009999001",
        "KEY_CODE,HYOSYO,CITYNAME,NAME,HTKSYORI,HTKSAKI,GASSAN,T009999001,T009999002\n"
        ",,,,,,,人口総数,世帯総数\n01,1,青葉市,,0,,,18326,9162\n"
        + rows("{code},2,青葉市,若葉{short}町,0,,,{n},{m}"),
    ),
    "IBGE": (
        "Total",
        '"Tabela 9514 - População"\n"Nível";"Cód.";"Município";"Ano x Sexo"\n'
        '"Nível";"Cód.";"Município";"2022"\n"Nível";"Cód.";"Município";"Total";"Homens"\n'
        + rows('"MU";"{code}";"{name} (PA)";"{n}";"{m}"')
        + '"Fonte: IBGE - Censo"\n\n"Legenda"\n"Símbolo";"Significado"\n"X";"Valor inibido"\n',
    ),
    "ABS": (
        "Total",
        'Australian Bureau of Statistics\n\n"SA2 by SEXP"\nFilters:\n'
        '"Default Summation","Person Records"\n\n"SEXP Sex","Male","Total",\n"SA2 (UR)",\n'
        + rows('"{name}",{m},{n},')
        + '"Total",9162,18326,\n\n"Dataset: Census, 2021"\n\n"INFO","Cells were adjusted."\n',
    ),
    "CBS": (
        "Aantal inwoners",
        '"Kerncijfers"\n"";"Aantal inwoners";"Oppervlakte"\n"Wijken en buurten";"aantal";"ha"\n'
        + rows('"{name}";"{n}";"."').replace('"."', '"7"', 1)
        + '"Bron: CBS"\n',
    ),
    "INSEE": (
        "PMUN",
        "REG;Région;DEP;Département;NBCOM;PMUN\n" + rows("84;Val;{code};Le {name};{m};{n}"),
    ),
    "INE": (
        "Total",
        "Municipios;Sexo;Periodo;Total\n"
        + rows("{code} {name};Total;2024;{n:,}").replace(",", "."),
    ),
    "ISTAT": ("P1", "CODREG;REGIONE;PROCOM;SEZ2011;P1\n" + rows("1;Nord;1;{short};{n}")),
    "Eurostat": ("2020", "unit,geo\\time\t2020 \t2021 \n" + rows("NR,{code}\t{n} ep\t: c")),
    "units": ("people", "Code,people,area\nUnit,persons,km2\n" + rows("{code},{n},1.5")),
    "one unit": ("people", "Code,people\n-,(number)\n" + rows("{short},{n}")),
    "an unusual unit": ("people", "Code,people\nUnit,souls\n" + rows("{code},{n}")),
    "headings among the rows": (
        "people",
        "Area,people\nNorth\n" + rows("{name},{n}").replace("Cedar", "South\nCedar") + "Draft\n",
    ),
    "merged years": (
        "2021 All",
        "Area,2020,,2021,\n,Men,All,Men,All\n" + rows("{upper},{m},{m},{m},{n}"),
    ),
    "bands of age": ("65+", ",Age,\nCode,0-64,65+\n" + rows("{code},{m},{n}")),
    "ages": ("1", "Ages\nCode,All ages,0,1,2\n" + rows("{code},{n},{m},{n},{m}")),
    "a title with a comma": ("people", "By ward, 2021\nWard,people\n" + rows("{name},{n}")),
    "names without accents": ("n", "id,n\n" + rows("{name},{n}").replace("ü", "u")),
    "a code in brackets": ("people", "Area,people\n" + rows("The {name} ({code}),{n}")),
    "notes from a spreadsheet": (
        "people",
        "Table 1,,\n,,\nCode,people,men\n" + rows("{code},{n},{m}") + ",,\nSource: ours,,\n",
    ),
    "a note with commas": ("people", "Code,people\n" + rows("{code},{n}") + "Source: ONS, 2021\n"),
    "thousands beside decimals": (
        "Hectares",
        "Code,Hectares,Age\n" + rows('{code},"{n:,}",31.5'),
    ),
    "a whole country": (
        "people",
        "Place,people\n"
        + "".join(f"Town {letter},{n}\n" for n, letter in enumerate("abcdefghijklmnopqrstuvwxyz"))
        + rows("{name},{n}"),
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_each_region_its_value_as_attribute_and_as_target(write, layout):
    column, text = LAYOUTS[layout]
    path = write(text)
    values, account = read(path)
    assert values[column].tolist() == PEOPLE
    assert " 4 used" in account
    assert targets(path, column) == PEOPLE


@pytest.mark.parametrize(
    ("layout", "names"),
    [
        ("e-Stat", ["T009999001", "T009999002"]),
        ("INSEE", ["NBCOM", "PMUN"]),
        ("INE", ["Total"]),
        ("ISTAT", ["P1"]),
        ("Destatis", ["Insgesamt", "männlich"]),
    ],
)
def test_an_offices_codes_are_no_attributes(write, layout, names):
    assert list(read(write(LAYOUTS[layout][1]))[0]) == names


def test_notes_and_labels_are_counted(write):
    assert "5 left out: notes below" in read(write(LAYOUTS["Statistics Canada"][1]))[1]
    assert "1 left out: a further row of the header" in read(write(LAYOUTS["e-Stat"][1]))[1]


def test_a_workbook_is_read_from_the_sheet_whose_ids_match(tmp_path):
    def cells(text):
        return pd.read_csv(io.StringIO(text), header=None, names=range(3), skip_blank_lines=False)

    sheets = {
        "Cover": cells("Made up.\n"),
        "Contents": cells("Table,Title,Year\n1,Counties,2021\n2,Wards,2021\n"),
        "Counties": cells("Code,people\nC1,5\nC2,6\n"),
        "Wards": cells("Wards\n\nCode,people,share\n" + rows("{short},{n},X") + "Source: ours\n"),
    }
    sheets["Wards"].iloc[3, 2] = "1.234"

    def saved():
        with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
            for name, sheet in sheets.items():
                typed = sheet.map(lambda cell: float(cell) if str(cell)[0].isdigit() else cell)
                typed.to_excel(book, sheet_name=name, header=False, index=False)
        return tmp_path / "t.xlsx"

    values, account = read(saved())
    assert values["people"].tolist() == PEOPLE == targets(tmp_path / "t.xlsx", "people")
    assert values["share"].tolist() == [1.234, BLANK, BLANK, BLANK]
    assert "sheet 'Wards'" in account
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.write(tmp_path / "t.xlsx", "t.xlsx")
    assert read(tmp_path / "t.zip")[0]["people"].tolist() == PEOPLE
    sheets["Last year"] = sheets["Wards"]
    with pytest.raises(InputError, match="sheets 'Wards', 'Last year' could each be meant"):
        read(saved())


def test_a_zip_is_read_from_the_file_whose_ids_match(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("1_MetaData.csv", "Cube Title,Product Id\nPeople,1\n")
        archive.writestr("counties.csv", "GEO,people\nC1,5\nC2,6\n")
        archive.writestr("meta_wards.csv", "VARIABLE,VALUE,LENGTH\n" + rows("GEO,{code},5"))
        archive.writestr("wards.csv", "GEO,people\n" + rows("{code},{n}"))
    assert read(tmp_path / "t.zip")[0]["people"].tolist() == PEOPLE


def test_a_name_may_have_a_title_or_a_footnote(write):
    text = "Town;people\nAlder, Stadt;1\nSüd-Birch 1);2\nCedar;3\nCedar, North;9\nDale;4\n"
    assert read(write(text))[0]["people"].tolist() == [1, 2, 3, 4]


def test_marks_are_blank_and_counted(write):
    marks = MARKS.split()
    header = ",".join(f"v{number}" for number in range(len(marks)))
    lines = [f"01001,{','.join(marks)}", *(f"{code}{',7' * len(marks)}" for code in CODES[1:])]
    values, account = read(write(f"id,{header}\n" + "\n".join(lines)))
    assert values.shape == (4, len(marks))
    assert values.iloc[0].isna().all() and (values.iloc[1:] == 7).all(axis=None)
    assert account.count("1 blank, as a mark for no value") == len(marks)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('id,population\n01001,"1,234"\n01002,"2,500"\n', [1234, 2500]),
        ("id;Einwohner\n01001;1.234\n01002;2.500\n", [1234, 2500]),
        ("id;v;w\n01001;1.234;0,5\n01002;2.500;1,5\n", [1234, 2500]),
        ("id;v;w\n01001;1,234;0,5\n01002;2,500;1,5\n", [1.234, 2.5]),
        ("id,v\n01001,1.234\n01002,250\n", [1.234, 250]),
        ("id,v\n01001,1 234\n01002,12*\n", [1234, 12]),
        ("id,v\n01001,2300¹\n01002,12 (p)\n01003,4 [note 1]\n01004,5 2)\n", [2300, 12, 4, 5]),
        ("id;Einwohner\n01001;(14)\n01002;250\n", [14, 250]),
        ("id;net change\n01001;(14)\n01002;250\n", [-14, 250]),
        ("id,v\n01001,△12\n01002,– 5\n01003,4\n", [-12, -5, 4]),
        ("Code,v,w\n01001,X,1\n01002,5,2\n", [BLANK, 5]),
        ("id,v\n01001,999999\n01002,88888888\n01003,40\n", [BLANK, BLANK, 40]),
        ("id,v\n01001,(14)\n01002,250\n", [-14, 250]),
        ('geo,v\n="01001",7\n="01002",8\n', [7, 8]),
        ("pk,id,KOD_OKRES,v\n1,01001,40,7\n2,01002,41,8\n", [7, 8]),
    ],
)
def test_the_table_says_what_a_thousands_mark_is(write, text, expected):
    assert read(write(text))[0].iloc[:, 0].tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id;v\n01001;1.234\n01002;2.500\n", "decimal mark or a thousands mark"),
        ("id;population;w\n01001;1.234;0.5\n01002;2.500;1.5\n", "decimal mark or a thousands"),
        ("id\tEinwohner\n01001\t1.200\n01002\t2.500\n", "decimal mark or a thousands mark"),
        ("id;v\n01001;(14)\n01002;250\n", "could be negative, or"),
        ("id,v\n01001,five\n01002,6\n01003,7\n", "row 2, column 'v': 'five' is not a number"),
        ("Ward,v\nAlder,about 5\nCedar,6\nDale,7\n", "row 2, column 'v': 'about 5' is not"),
        ("id,v,w\n01001,5,6\n01002,6\n", "row 3 has 2 cells"),
        ("Variable,01001,01002\npeople,5,6\nmen,2,3\n", "a column for each region"),
        ("id,v\n01001,3,415\n01002,3,416\n", "row 2 has 3 cells"),
        (
            "Code,Sex Code,Sex,Observation\n" + rows("{code},1,Female,{n}\n{code},2,Male,{m}"),
            "several rows for zones/01001, such as 2 and 3.*one 'Sex', or pivot",
        ),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        read(write(text))


@pytest.mark.parametrize("labels", ["", "1,2,3\n"])
@pytest.mark.parametrize("ward", ["", "Ward "])
def test_numbered_wards_are_told_from_other_small_numbers(write, labels, ward):
    corpus = corpus_of(("1", "2", "3", "4"))
    body = "".join(f"{ward}{number},{number}00,{number}0\n" for number in (3, 1, 4, 2))
    values, _ = read(write(f"Ward,people,homes\n{labels}{body}"), corpus)
    assert values["people"].tolist() == [100, 200, 300, 400]


def test_counts_that_differ_are_not_the_ids_of_a_long_table(write):
    body = "1,f,3\n1,m,17\n2,f,25\n2,m,31\n3,f,46\n3,m,52\n4,f,68\n4,m,79\n"
    with pytest.raises(InputError, match="several rows for zones/1"):
        read(write(f"Ward,Sex,homes\n{body}"), corpus_of(("1", "2", "3", "4")))


def test_small_counts_are_not_the_ids_of_a_table_that_has_more_regions(write):
    table = write("Schulen,Gebiet,people\n1,7,70\n2,8,80\n14,1,10\n22,2,20\n17,9,90\n")
    corpus = corpus_of(("1", "2", "3", "4"))
    with pytest.raises(InputError, match="'Schulen' and 'Gebiet' both fit"):
        read(table, corpus)
    assert read(table, corpus, columns={"attributes.id": "Gebiet"})[0]["people"].tolist() == [
        10,
        20,
    ]


def test_canadian_tracts_match_without_their_last_zeros(write):
    tracts = corpus_of(("5350001.00", "5350002.01", "5350002.10", "5350010.00"))
    values, _ = read(write("CTUID,v\n5350001,1\n5350002.01,2\n5350002.1,3\n5350010,4\n"), tracts)
    assert values["v"].tolist() == [1, 2, 3, 4]


def test_a_name_that_two_regions_have_is_refused(write):
    twins = corpus_of(names=("Alder", "Centre", "Centre", "Dale"))
    with pytest.raises(InputError, match="zones/01002 and zones/01003 are both called"):
        read(write("Ward,v\nAlder,1\nCentre,2\nDale,3\n"), twins)


# By position


def lattice(side_m, across, start=(4_084_000, 2_436_000)):
    """A grid in EPSG:3035 that starts just inside the zones, as the Zensus lays it out."""
    north, east = (np.divmod(np.arange(across**2), across)) * np.array(side_m)
    east += start[0]
    north += start[1]
    codes = [f"CRS3035RES{side_m}mN{y}E{x}" for x, y in zip(east, north, strict=True)]
    table = pd.DataFrame({"GITTER_ID": codes, "x": east + side_m // 2, "y": north + side_m // 2})
    return table.assign(Einwohner=np.arange(across**2) + 100)


def held_by_zones(table):
    to_degrees = pyproj.Transformer.from_crs(3035, 4326, always_xy=True)
    lon, lat = to_degrees.transform(table["x"], table["y"])
    return [
        table["Einwohner"][shapely.contains_xy(box, lon, lat)].sum() for box in zones().geometry
    ]


def test_a_grids_cells_count_toward_the_regions_that_hold_them():
    table = lattice(500, 20, start=(4_080_000, 2_432_000))
    expected = held_by_zones(table)
    total = pd.DataFrame({"GITTER_ID": ["Insgesamt"], "Einwohner": [119_800]})
    by_code, account = read(pd.concat([table.drop(columns=["x", "y"]), total]))
    by_columns, _ = read(table.drop(columns="GITTER_ID"), crs="EPSG:3035")
    assert by_code["Einwohner"].tolist() == expected == by_columns["Einwohner"].tolist()
    assert f"{table['Einwohner'].sum() - sum(expected):,} of 119,800 lie outside zones" in account


def test_a_coarse_grid_is_shared_out_among_small_cells_and_loses_nobody():
    table = lattice(1000, 3)
    corpus = grid.cover(corpus_of(), pd.DataFrame({"lat": [45.01], "lon": [7.01]}), 9)
    values, _ = read(table, corpus)
    people = values["Einwohner"].groupby(values.index.str.split("/").str[0])
    assert people.sum().tolist() == pytest.approx([table["Einwohner"].sum()] * 2)
    assert people.max()["h3"] < 20


@pytest.mark.parametrize("resolution", [8, 9, 10])
def test_values_by_h3_cell_keep_their_total_in_every_layer(resolution):
    cells = h3.geo_to_cells(zones().union_all(), 9)
    table = pd.DataFrame({"hex": cells, "population": 10.0, "income": 500.0})
    corpus = grid.cover(corpus_of(), pd.DataFrame({"lat": [45.01], "lon": [7.01]}), resolution)
    values, _ = read(table, corpus)
    people = values["population"].groupby(values.index.str.split("/").str[0])
    assert people.sum().tolist() == pytest.approx([10 * len(cells)] * 2, rel=1e-4)
    assert values["income"].dropna().to_numpy() == pytest.approx(500)


def test_numbered_points_are_not_taken_for_numbered_regions():
    points = pd.DataFrame({"id": [1, 2, 3, 4], "lat": [45.031, 45.032, 45.037, 45.004]})
    points = points.assign(lon=7.031, population=[1, 3, 4, 9], income=[10, 10, 20, 5], v=1)
    values, account = read(points, corpus_of(("1", "2", "3", "4")))
    assert values["population"].dropna().to_dict() == {"zones/2": 9, "zones/4": 8}
    assert values["income"]["zones/4"] == 15
    assert "not used until --counts (they add up) or --rates names them: v" in account


def test_points_that_repeat_their_regions_value_do_not_add_up():
    points = pd.DataFrame({"ward": ["Dale"] * 3, "lat": [45.031, 45.032, 45.037], "lon": 7.031})
    assert read(points.assign(population=50))[0]["population"].dropna().tolist() == [50]
    assert read(points.assign(population=[1, 2, 3]))[0]["population"].dropna().tolist() == [6]


def test_a_grid_that_cannot_be_added_up_is_refused():
    table = lattice(1000, 3)
    with pytest.raises(InputError, match="several rows for the cell"):
        read(pd.concat([table, table]))
    with pytest.raises(InputError, match=r"V1 come by position.*--counts"):
        read(table.rename(columns={"Einwohner": "V1"}))


# Trips

FLOWS = [[10, 2000, 0, 30], [5, 0, 7, 0], [0, 0, 0, 0], [0, 0, 0, 400]]
PAIRS = list(zip(*np.nonzero(FLOWS), strict=True))


def counted(source, **options):
    options = ReadOptions(**options)
    return trips.count(corpus_of(), [(source, None)], options), describe(options.summary())


def pairs(form):
    """A line for each pair that has a flow. Its ends are `a` and `b`."""
    table = zones().assign(short=list(map(int, CODES)))
    table["x"] = shapely.get_x(shapely.centroid(table.geometry.array))
    table["y"] = shapely.get_y(shapely.centroid(table.geometry.array))
    table["cell"] = [h3.latlng_to_cell(y, x, 9) for x, y in zip(table.x, table.y, strict=True)]
    ends = list(table.itertuples())
    return "".join(form.format(a=ends[a], b=ends[b], n=FLOWS[a][b]) + "\n" for a, b in PAIRS)


def matrix(labels, flows=FLOWS, form="{label},{flows}"):
    lines = [",".join(str(flow) for flow in row) for row in flows]
    return "".join(
        form.format(label=label, flows=line) + "\n"
        for label, line in zip(labels, lines, strict=True)
    )


WITH_TOTALS = pd.DataFrame(FLOWS).assign(total=np.sum(FLOWS, axis=1)).to_numpy()
TRIPS = {
    "notes and units": "Flows\n\norigin,destination,count\n,,persons\n"
    + pairs("{a.id},{b.id},{n}")
    + "\nSource: ours\n",
    "marks and thousands": "origin,destination,count\n"
    + pairs('{a.short},{b.short},"{n:,}"')
    + "1003,1001,<5\n1003,1002,-\n",
    "names": "from;to;trips\n" + pairs("{a.name};{b.name};{n}") + "Alder;Insgesamt;2040\n",
    "codes and names": "from,to,trips\n" + pairs("{a.id} : {a.name},{b.id} : {b.name},{n}"),
    "WKT": "origin,destination,count\n" + pairs("POINT ({a.x} {a.y}),POINT ({b.x} {b.y}),{n}"),
    "pairs": "start_point;end_point;count\n" + pairs("{a.y}, {a.x};{b.y}, {b.x};{n}"),
    "printed GeoJSON": "geolocation_unlock;geolocation_lock;count\n"
    + pairs(
        "{{'type': 'Point', 'coordinates': [{a.x}, {a.y}]}};"
        "{{'type': 'Point', 'coordinates': [{b.x}, {b.y}]}};{n}"
    ),
    "H3": "origin_h3,destination_h3,count\n" + pairs("{a.cell},{b.cell},{n}"),
    "a matrix": f"Origin,{','.join(CODES)}\n" + matrix(map(int, CODES)),
    "a matrix with totals": f"Commuters\n,{','.join(NAMES)},Total\n"
    + matrix([*NAMES, "Total"], [*WITH_TOTALS, WITH_TOTALS.sum(axis=0)]).replace(",0", ",-")
    + "Source: ours\n",
    "a matrix with names": ",,Workplace,,,\nCode,Name,1001,1002,1003,1004\n"
    + matrix(CODES, form="{label},Somewhere,{flows}").replace(",0", ","),
    "a matrix from R": "zone,X1001,X1002,X1003,X1004,population\n"
    + matrix(CODES, form="{label},{flows},500").replace(",0", ",NA"),
    "a matrix by destination": f"to\\from,{','.join(CODES)}\n" + matrix(CODES, np.transpose(FLOWS)),
}


@pytest.mark.parametrize("layout", TRIPS)
def test_a_layout_of_trips_gives_the_flows(write, layout):
    found, _ = counted(write(TRIPS[layout]))
    assert found.flows.toarray().tolist() == np.pad(FLOWS, (0, 1)).tolist()


def test_origins_in_merged_cells_are_refused(write):
    with pytest.raises(InputError, match="each origin is written once"):
        counted(write("origin,destination,count\nAlder,Alder,9\n,Dale,8\nDale,Dale,9\n,Alder,5\n"))


def test_a_matrix_takes_no_map(write):
    columns = {"trips.origin": "1", "trips.destination": "2"}
    with pytest.raises(InputError, match="is a matrix"):
        counted(write(TRIPS["a matrix"]), columns=columns)


@pytest.mark.parametrize(
    ("header", "cells", "columns", "days"),
    [
        ("date,hour", "2024-05-14,8", {}, [1]),
        ("date,hour", "2024-05-14,8", {"trips.time": "hour"}, [1]),
        ("fecha,periodo", "20240514,08", {"trips.date": "fecha", "trips.hour": "periodo"}, [1]),
        ("date,time", "14.05.2024,08-09", {}, [1]),
        ("hour", "8.5", {}, range(7)),
        ("hour,day_type", "8,Weekend", {}, [5, 6]),
        ("time", "08:30", {}, range(7)),
    ],
)
def test_an_hour_gives_trips_their_time_of_day(write, header, cells, columns, days):
    path = write(f"origin,destination,count,{header}\n01001,01002,70,{cells}\n")
    starts = counted(path, columns=columns)[0].starts.toarray()[0]
    assert np.flatnonzero(starts).tolist() == [24 * day + 8 for day in days]
    assert starts.sum() == pytest.approx(70)


def test_a_span_of_several_hours_is_no_hour(write):
    with pytest.raises(InputError, match="'7-10' is not one hour"):
        counted(write("origin,destination,count,hour\n01001,01002,70,7-10\n"))


def test_predict_takes_an_offices_table_in_its_own_encoding(write, atlas, town):
    lines = [f"{name.upper()};{900 + 7 * row}" for row, name in enumerate(town.blocks["name"])]
    lines[0] = lines[0].replace("900", "X")
    path = write("Čtvrť;Nájem\n;Kč\n" + "\n".join(lines) + "\nZdroj: úřad\n", "cp1250")
    table = atlas.predict(path, "Nájem", layer="blocks", encoding="cp1250", quiet=True)
    known = table.set_index("id")["actual"].dropna()
    assert known[f"blocks/{town.blocks['id'].iloc[1]}"] == 907
    assert len(known) == len(lines) - 1


def test_a_map_reads_results_in_their_own_encoding(write, atlas):
    header = "rank,id,name,lat,lon,predicted,actual,low,high\n"
    results = write(header + "1,Łąka,Księgarnia Źródło,45,7,3,3,2,4\n", "cp1250")
    asked = {"sites": results, "predictions": results, "periods": [], "search": False}
    with pytest.raises(InputError, match="--encoding"):
        atlas.map(layer="districts", **asked)
    assert atlas.map(layer="districts", encoding="cp1250", **asked).html


def test_embed_and_update_read_alike(write):
    table = write(LAYOUTS["Destatis"][1], "cp1252")
    flows = write(TRIPS["a matrix"], name="flows.csv")
    atlas = placelore.embed({"zones": zones()}, attributes=table, threads=1, quiet=True)
    people = lattice(1000, 3)
    named = atlas.update(attributes=people, trips=flows, quiet=True).vectors(space="named")
    assert named["Insgesamt"].tolist() == PEOPLE
    assert named["Einwohner"].sum() == pytest.approx(people["Einwohner"].sum())
    assert named["trips out"].tolist() == np.sum(FLOWS, axis=1).tolist()


def test_the_account_names_a_unit_of_thousands(write):
    lines = [
        f"{code},{people / 1000},{40 + people % 7}"
        for code, people in zip(CODES, PEOPLE, strict=True)
    ]
    table = write("\n".join(["code,population,age", ",1000 persons,years", *lines]))
    atlas = placelore.embed({"zones": zones()}, attributes=table, threads=1, quiet=True)
    assert atlas.info()["value"].str.contains("One says '1000 persons'").any()
