"""What English categories say of places, as each publisher spells them."""

import numpy as np
import pandas as pd
import pytest

from placelore import taxonomy
from placelore.classification import Classification, PlaceSelector

MUNDANE = {
    "private homes": """Home (private); Residential Building (Apartment / Condo); building=house;
        Community > Residence; HOME; Apartments; Condominiums; apartment_building; Friend's House;
        Maison (privée)""",
    "transit": """Subway; Train Stations; bus_stop; Airport Lounge; Taxis; railway=station;
        Public Transportation""",
    "roads": "Road; Bridge; Parking Garage; fuel station",
    "workplaces": "Office; Corporate Office; coworking_space; Government Building; software office",
    "schools": """Elementary Schools; Colleges & Universities; College Cafeteria;
        Community > Education > Tutoring""",
    "clinics": """Doctor's Office; Health & Medical; dentist; Pediatricians; physiotherapist;
        Dermatologists""",
    "banks": "Bank; Banks & Credit Unions; bank_credit_union; ATMs",
    "districts": "Neighborhood; City; suburb",
    "": """Opera House; Furniture / Home Store; Steakhouse; Paper / Office Supplies Store;
        Street Art; Railway Museum; landmark_and_historical_building;
        Travel and Transportation > Lodging > Hostel; Food Court; Health Food Store;
        Massage Therapy; 21""",
}
SENSITIVE = """Medical Center; Drugstore / Pharmacy; place_of_worship; Churches; Gay Bars;
    Homeless Shelters; Women's Refuge; Law Firm; Mount Sinai Hospital; Laboratory;
    Health and Medicine > Other"""
HARMLESS = "Tennis Court; Health Food Store; Lawn Bowls; Sussex Arms; Bar; Home Depot"
CATEGORIES = """Bar; Wine Bar; Barber; Wine Shop; Salad Bar; Café; Internet Cafe; Bakeries;
    Deli / Bodega"""


def parted(names):
    return [name.strip() for name in names.split(";")]


@pytest.fixture(scope="module")
def matches():
    return taxonomy.match(parted(";".join([*MUNDANE.values(), SENSITIVE, HARMLESS])))


@pytest.mark.parametrize("reason", MUNDANE)
def test_mundane_kinds_and_homes_are_known(matches, reason):
    names = parted(MUNDANE[reason])
    found = {name: (matches[name].mundane, matches[name].home) for name in names}
    assert found == dict.fromkeys(names, (reason, reason == taxonomy.HOME))


def test_sensitive_kinds_are_known(matches):
    assert [name for name in parted(SENSITIVE) if not matches[name].sensitive] == []
    harmless = parted(HARMLESS)
    assert [name for name in harmless if matches[name].sensitive or matches[name].home] == []


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("BARS", ["Bar", "Wine Bar"]),
        ("wine", ["Wine Bar", "Wine Shop"]),
        ("win", []),
        ("cafe", ["Café"]),
        ("internet café", ["Internet Cafe"]),
        ("bakery", ["Bakeries"]),
        ("delis", ["Deli / Bodega"]),
    ],
)
def test_a_category_finds_its_varieties_however_it_is_spelt(word, expected):
    categories = parted(CATEGORIES)
    blanks = pd.Series([""] * len(categories))

    def places_in(positions):
        return np.isin(np.arange(len(categories)), positions)

    selector = PlaceSelector(Classification.of(categories), categories, places_in, blanks, blanks)
    found = np.array(categories)[selector.select(word).places] if selector.knows(word) else []
    assert list(found) == expected
