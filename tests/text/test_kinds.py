"""What categories say of places, as each source spells them."""

import pytest

from placelore.text.kinds import is_home, is_sensitive, matching, mundane_kind

KINDS = {
    "private homes": "Home (private); Residential Building (Apartment / Condo); building=house; Community > Residence; "
    "HOME; Apartments; Condominiums; apartment_building; Friend's House; Maison (privée)",
    "transit": "Subway; Train Stations; bus_stop; Airport Lounge; Taxis; railway=station; Public Transportation",
    "roads": "Road; Bridge; Parking Garage; fuel station",
    "workplaces": "Office; Corporate Office; coworking_space; Government Building; software office",
    "schools": "Elementary Schools; Colleges & Universities; College Cafeteria; Community > Education > Tutoring",
    "clinics": "Doctor's Office; Health & Medical; dentist; Pediatricians; physiotherapist; Dermatologists",
    "banks": "Bank; Banks & Credit Unions; bank_credit_union; ATMs",
    "districts": "Neighborhood; City; suburb",
    "": "Home Depot; Opera House; Furniture / Home Store; Steakhouse; Paper / Office Supplies Store; Street Art; "
    "Railway Museum; landmark_and_historical_building; Travel and Transportation > Lodging > Hostel; Food Court; "
    "Health Food Store; Massage Therapy; 21",
}


@pytest.mark.parametrize("kind", KINDS)
def test_mundane_kinds_and_homes_are_known(kind):
    names = KINDS[kind].split("; ")
    assert [
        name
        for name in names
        if mundane_kind(name) != kind or is_home(name) != (kind == "private homes")
    ] == []


def test_sensitive_kinds_are_known():
    names = "Medical Center; Drugstore / Pharmacy; place_of_worship; Churches; Gay Bars; Homeless Shelters; Law Firm"
    assert all(
        map(
            is_sensitive,
            [*names.split("; "), "Mount Sinai Hospital", "Health and Medicine > Other"],
        )
    )
    assert not any(
        map(is_sensitive, ["Tennis Court", "Health Food Store", "Lawn Bowls", "Sussex Arms", "Bar"])
    )


NAMES = [
    "Bar",
    "Wine Bar",
    "Barber",
    "Wine Shop",
    "Salad Bar",
    "Café",
    "Internet Cafe",
    "Bakeries",
    "Deli / Bodega",
]


@pytest.mark.parametrize(
    ("wanted", "found"),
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
def test_a_category_finds_its_varieties_however_it_is_spelt(wanted, found):
    assert [NAMES[code] for code in matching(wanted, NAMES)] == found
