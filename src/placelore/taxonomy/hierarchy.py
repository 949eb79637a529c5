"""The hierarchy of kinds, and their names.

The data is a zip of tables that ``scripts/build_kinds.py`` makes. Each is read when first needed.
"""

import io
import zipfile
from bisect import bisect_left
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

GROUPS = (
    "Arts & Entertainment",
    "College & Education",
    "Food",
    "Nightlife",
    "Outdoors & Recreation",
    "Professional",
    "Residence",
    "Shops & Services",
    "Travel & Transport",
)
# The reasons why nobody wants a kind of place recommended.
HOME = "private homes"
MUNDANE = ("clinics", "schools", "banks", "housing", "roads", "workplaces", "transit", "districts")
DATA = Path(__file__).parent / "data" / "kinds.zip"


@dataclass(frozen=True)
class Kind:
    """A kind of place.

    Attributes:
        name: Its plain English name, which no other kind has.
        parent: The name of the kind that it is a variety of. A group has none.
        group: One of ``GROUPS``.
        home: Whether it is somebody's home.
        sensitive: Whether a visit tells of someone's health, faith or the like.
        mundane: Why nobody wants it recommended: ``HOME``, one of ``MUNDANE``, or empty.
        incidental: Whether it says little of what its area is like, as a bus stop or a pitch.
    """

    name: str
    parent: str
    group: str
    home: bool
    sensitive: bool
    mundane: str
    incidental: bool


class Name(NamedTuple):
    """A phrase that stands for a kind. A loose one is only related to it, as "latte" to a café."""

    phrase: str
    kind: str
    loose: bool


@cache
def _archive() -> zipfile.ZipFile:
    # In memory, so that no file stays open, to be shared with a forked process.
    return zipfile.ZipFile(io.BytesIO(DATA.read_bytes()))


@cache
def lines(table: str) -> list[str]:
    """Return the rows of a table of the data, with tabs between their fields."""
    return _archive().read(table).decode().splitlines()


@cache
def all_kinds() -> dict[str, Kind]:
    """Return every kind, by name. A parent comes before its varieties."""
    kinds = {}
    for line in lines("kinds"):
        name, parent, group, home, sensitive, mundane, incidental = line.split("\t")
        kinds[name] = Kind(
            name, parent, group, bool(home), bool(sensitive), mundane, bool(incidental)
        )
    return kinds


def is_incidental(kind: str) -> bool:
    """Whether a name is that of a kind which says little of its area, as a bus stop does."""
    return kind in all_kinds() and all_kinds()[kind].incidental


@cache
def _kind_names() -> list[str]:
    return [line.partition("\t")[0] for line in lines("kinds")]


@cache
def lineage(kind: str) -> tuple[str, ...]:
    """Return a kind, its parent, and so on up to its group. It is empty for what is no kind."""
    if kind not in all_kinds():
        return ()
    return (kind, *lineage(all_kinds()[kind].parent))


@cache
def languages() -> list[str]:
    """Return the codes of the languages that kinds have names in."""
    tables = _archive().namelist()
    return [table.removeprefix("names/") for table in tables if table.startswith("names/")]


def names(language: str, loose: bool = True) -> list[Name]:
    """Return the names in a language, with or without the ``loose`` ones."""
    return [_name(line) for line in lines(f"names/{language}") if loose or "\t\t" in line]


def named(phrase: str, language: str) -> list[Name]:
    """Return the senses of a phrase that is spelt as its language's names are, broadest first."""
    return _look_up(f"names/{language}", phrase)


def identified(code: str) -> str:
    """Return the kind that a publisher's id or an OpenStreetMap tag stands for, or else nothing."""
    senses = _look_up("ids", code.strip().lower())
    return senses[0].kind if senses else ""


def cuisines(kinds: Collection[str]) -> set[str]:
    """Return the folded words by which a description says that a place is of these very kinds.

    They are the values of OpenStreetMap's key ``cuisine``, alone and as in "italian food".
    """
    values = set()
    for tags, kind, _ in _tags_with_cuisine():
        if kind in kinds:
            _, _, later_tags = tags.partition("cuisine=")
            cuisine = later_tags.split()[0].replace("_", " ")
            values |= {cuisine, f"{cuisine} food"}
    return values


@cache
def _tags_with_cuisine() -> list[Name]:
    return [_name(row) for row in lines("ids") if "cuisine=" in row]


@cache
def word_list(title: str) -> frozenset[str]:
    """Return one of the lists of words under "[lists]" in ``data/words.txt``."""
    return frozenset(lines(f"lists/{title}"))


def _look_up(table: str, phrase: str) -> list[Name]:
    # The rows are sorted, so nothing has to be parsed or indexed to find one.
    rows = lines(table)
    first = bisect_left(rows, phrase + "\t")
    end = bisect_left(rows, phrase + "\n", first)
    return [_name(row) for row in rows[first:end]]


def _name(row: str) -> Name:
    phrase, loose, number = row.split("\t")
    return Name(phrase, _kind_names()[int(number)], bool(loose))
