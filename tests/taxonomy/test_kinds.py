import subprocess
import sys

import numpy as np
import pytest

from placelore import taxonomy
from placelore.errors import InputError
from placelore.taxonomy import hierarchy


def one(category, **options):
    return taxonomy.match([category], **options)[category]


def found(query, categories, **options):
    own = [match.kind for match in taxonomy.match(categories).values()]
    return [categories[at] for at in taxonomy.varieties(taxonomy.read_query(query), own, **options)]


def test_every_kind_descends_from_its_group():
    every = taxonomy.all_kinds().values()
    assert {kind.name for kind in every if not kind.parent} == set(taxonomy.GROUPS)
    assert all(taxonomy.lineage(kind.name)[-1] == kind.group for kind in every)
    assert {kind.mundane for kind in every} == {"", taxonomy.HOME, *taxonomy.MUNDANE}
    assert {kind.group for kind in every if kind.home} == {"Residence"}


def test_the_data_is_small_and_in_forty_languages():
    assert sum(file.stat().st_size for file in hierarchy.DATA.parent.iterdir()) < 3e6
    assert len(hierarchy.languages()) >= 40


@pytest.mark.parametrize(
    ("category", "kind", "how"),
    [
        ("amenity=cafe", "Café", "id"),
        ("shop=zorbs", "Shop", "id"),
        ("4bf58dd8d48988d182941735", "Amusement Park", "id"),
        ("coffee_shop", "Café", "name"),
        ("books shop", "Bookstore", "name"),
        ("Retail > Food and Beverage Retail > Wine Store", "Wine Store", "name"),
        ("Dining and Drinking > Restaurant > Zorb", "Restaurant", "path"),
        ("Gas Station / Garage", "Gas Station", "noun"),
        ("Riverside Wine Bars", "Wine Bar", "noun"),
        ("Sushi Bars", "Sushi Restaurant", "name"),
        ("Springfield, IL", "District", "noun"),
        ("Tankstelle", "Gas Station", "name"),
    ],
)
def test_a_category_is_matched(category, kind, how):
    assert (one(category).kind, one(category).how) == (kind, how)


def test_a_path_is_read_from_its_end():
    assert one("Travel and Transportation > Lodging > Hotel").mundane == ""
    assert one("Travel and Transportation > Road").mundane == "roads"


@pytest.mark.parametrize(
    "groups",
    [
        {"Zahnarztpraxen": "Professional", "Einzelhandel mit Büchern": "Shops & Services"},
        {"Сезонное кафе": "Food", "Ночные клубы": "Nightlife", "Аптеки": "Shops & Services"},
        {"中華料理店": "Food", "男子服小売業": "Shops & Services", "鉄道業": "Travel & Transport"},
        {
            "요리 주점": "Nightlife",
            "골프 연습장": "Outdoors & Recreation",
            "치과의원": "Professional",
        },
    ],
)
def test_compounds_and_inflections_are_understood(groups):
    assert {name: match.group for name, match in taxonomy.match(groups).items()} == groups


def test_the_other_categories_tell_the_language():
    assert taxonomy.match(["Collège", "Boucherie", "Épicerie"])["Collège"].kind == "School"
    assert taxonomy.match(["College", "Butcher", "Supermarket"])["College"].kind == "University"
    assert one("Collège", language="fr").kind == "School"
    with pytest.raises(InputError, match="no names in 'xx'"):
        one("Collège", language="xx")


def test_what_names_no_kind_is_unknown():
    odd = ["", " ", "17", "A1", "TYPE_B", "north", "Other", "n/a", ">", "(", "\ud800", "a=b"]
    assert set(taxonomy.match(odd).values()) == {taxonomy.Match()}


HOMES = """
    Home (private); Casa (particular); Residência (particular); 自宅 (プライベート); Дом; Flat;
    Residence; Einfamilienhaus; Appartement; Home address; Friend's House; building=house;
    Жилые дома; 연립주택; Wohn- und Geschäftsgebäude; Gebäude für Handel mit Wohnen;
    店舗等併用住宅; Radhus; Community and Government > Residential Building > Home (private);
    Luxury Apartments; Жилой дом с нежилыми помещениями; Часть жилого дома;
    住宅で事務所を兼ねるもの; 주상복합; 長屋建; Budynki mieszkalne; Geschosswohnungsbau;
    Dwelling with rental unit
"""
NO_HOMES = """
    Home improvement store; Steak house; Дом культуры; Funeral Home; Home & Garden; Rådhus;
    Opera House; Krankenhaus; Ferienwohnung; 住宅展示場; Ремонт квартир; Нежилое здание; Farm;
    Apartment Agents; Home Depot; Residence Hall; Lessors of Residential Buildings and Dwellings;
    Nichtwohngebäude; Buildings other than dwellings; 非住宅; 住宅以外の建物; 아파트관리사무소;
    工業団地; 자전거주차장; Управление многоквартирными домами; Wohnungsbaugesellschaft
"""


@pytest.mark.parametrize("company", [[], ["Bakery", "Bank"] * 2, ["Boucherie", "Épicerie"]])
def test_homes_do_not_depend_on_the_rest_of_the_file(company):
    homes = [name.strip() for name in HOMES.split(";")]
    others = [name.strip() for name in NO_HOMES.split(";")]
    matches = taxonomy.match(homes + others + company)
    assert [name for name, match in matches.items() if match.home] == homes
    assert list(filter(taxonomy.is_home, homes + others)) == homes
    assert {matches[name].mundane for name in homes} == {taxonomy.HOME}


def test_sensitive_kinds():
    sensitive = ["alcohol_and_drug_treatment_center", "Brothel", "Gay Bar", "Christian Bookshop"]
    matches = taxonomy.match([*sensitive, "Bar", "Veterinarian", "Tennis Court"])
    assert [name for name, match in matches.items() if match.sensitive] == sensitive
    assert matches[sensitive[0]].mundane == "clinics"


def test_a_place_without_a_category_is_known_by_its_name():
    assert taxonomy.match_name("Elm Street Dental Clinic").mundane == "clinics"
    assert taxonomy.match_name("Church of the Ascension").sensitive
    assert taxonomy.match_name("My house").home
    assert taxonomy.match_name("Zorb's") == taxonomy.Match()


@pytest.mark.parametrize(
    "name", ["Поликлиника №5", "Clinique du Parc", "田中クリニック", "서울치과"]
)
def test_a_sensitive_name_is_known_in_any_language(name):
    assert taxonomy.match_name(name).sensitive


@pytest.mark.parametrize("name", ["Tierarztpraxis Maier", "재활용센터", "Medici Pizza", "Kirchner"])
def test_a_name_that_only_looks_sensitive_is_not(name):
    assert not taxonomy.match_name(name).sensitive


def test_a_guess_names_a_narrow_kind_only_when_sure():
    matches = taxonomy.match(["COMMERCE DE BIDULES", "COMMERCE DE JEUX ET JOUETS", "BOUCHERIE"])
    assert [match.kind for match in matches.values()] == ["Shop", "Toy Store", "Butcher"]
    assert taxonomy.match(["Ели и сосны", "Кафе", "Аптека"])["Ели и сосны"].kind == ""


def test_a_match_stays_within_its_path():
    assert one("Health Care > Drip Bar").mundane == "clinics"
    assert one("Personnes âgées : hébergement", language="fr").kind == "Social Service"


def test_corrections_are_final():
    corrections = {"Casa": "restaurants", "K-17": "Home", "Bar": "unknown"}
    matches = taxonomy.match(["Casa", "K-17", "Bar"], corrections=corrections)
    assert [match.kind for match in matches.values()] == ["Restaurant", "Home", ""]
    assert [match.home for match in matches.values()] == [False, True, False]
    with pytest.raises(InputError, match=r"'Bakry', which is no kind.*Bakery"):
        taxonomy.match(["K-17"], corrections={"K-17": "Bakry"})


def test_a_correction_need_not_have_its_categorys_case_or_spacing():
    corrections = {"k\xa0 17": "Home", "drip_bar": "Bar", "A+": "Bank"}
    matches = taxonomy.match(["K 17", "health care > drip bar", "A-"], corrections=corrections)
    assert [match.kind for match in matches.values()] == ["Home", "Bar", ""]


def test_a_sentence_model_reads_what_is_left():
    def encoder(texts):
        return np.array([[text in ("qqq", "bakery"), text == "zzz"] for text in texts], float)

    matches = taxonomy.match(["qqq", "zzz", "Bank"], encoder=encoder)
    assert [match.kind for match in matches.values()] == ["Bakery", "", "Bank"]
    assert matches["qqq"].how == "meaning"


def test_a_query_finds_a_kind_with_its_varieties():
    meals = ["Pizza Place", "Ramen / Noodle House", "Diner", "Steakhouse"]
    cafes = ["cafe", "Coffee Shop"]
    art = ["statue", "memorial"]
    categories = [*meals, *cafes, *art, "Wine Bar", "Shoe Store", "Medical Center", "Supermarket"]
    assert found("restaurants", categories) == found("dinner", categories) == meals
    assert found("coffee shop", categories) == found("кафе", categories) == cafes
    assert found("Food", categories) == meals + cafes
    assert found("Nightlife", categories) == found("drinks", categories) == ["Wine Bar"]
    assert found("shopping", categories) == ["Shoe Store", "Supermarket"]
    assert found("public art", categories) == art
    assert found("Krankenhaus", categories) == []
    assert found("Krankenhaus", categories, widen=True) == ["Medical Center"]


def test_a_query_may_be_held_to_whole_names():
    assert taxonomy.read_query("cheap sushi") == ["Sushi Restaurant"]
    assert taxonomy.read_query("cheap sushi", whole=True) == []
    assert "River" not in taxonomy.read_query("buy a laptop")
    assert (
        taxonomy.read_query("the")
        == taxonomy.read_query("")
        == taxonomy.read_query("Mercadona")
        == []
    )


def test_english_names_and_queries_need_no_heavy_library():
    program = """
import sys
from placelore import taxonomy
assert not taxonomy.hierarchy.lines.cache_info().currsize
taxonomy.match(["Bakery", "amenity=bank"])
taxonomy.read_query("Bäckerei")
assert not {"scipy", "sklearn", "numba", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
