"""Make src/placelore/taxonomy/data/kinds.zip from three public taxonomies and the rules beside it.

    npm pack @openstreetmap/id-tagging-schema@6.19.2
    python scripts/build_kinds.py openstreetmap-id-tagging-schema-6.19.2.tgz TAXONOMIES

TAXONOMIES is a folder with foursquare.csv and overture.csv. CREDITS.txt, beside the result, says
which versions those are and what columns they have. The same inputs give the same tables.
"""

import argparse
import csv
import hashlib
import json
import re
import tarfile
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from placelore.taxonomy.hierarchy import DATA, GROUPS, HOME
from placelore.taxonomy.spelling import english, spelt

# The start of each input's SHA-256.
PINNED = {
    "presets": "c8d410007593",
    "foursquare.csv": "83699ea6ca27",
    "overture.csv": "04b16b0d62e3",
}
LANGUAGES = """ar bg ca cs cy da de el en es et eu fa fi fr gl he hi hr hu id is it ja kk ko lt lv
    mk ms nl no pl pt ro ru sk sl sr sv ta th tr uk vi zh"""
DIALECTS = {
    "en": ["en", "en-GB", "en-AU"],
    "no": ["no", "nb", "nn"],
    "pt": ["pt", "pt-BR"],
    "zh": ["zh-CN", "zh-TW", "zh-HK", "yue"],
}
# Presets of other keys are never places, even where they are called like one.
KEYS = """aerialway aeroway amenity attraction building club craft education healthcare highway
    historic landuse leisure man_made military natural office place power public_transport railway
    shop tourism waterway"""
# These are parts of places, whose names would only be mistaken for others.
NO_PLACES = re.compile(
    r"(amenity/vending_machine|leisure/(fitness_station|(pitch|track)/athletics)|natural/tree)/.*"
    r"|tourism/information/(?!office|visitor).*|public_transport/stop_.*|shop/vacant|place/plot"
    r"|leisure/(bleachers|firepit|outdoor_seating|picnic_table).*"
)
# The choices of these fields are translated too. Each is a loose name of the kind that fits.
FIELDS = {
    "cuisine": "{} restaurant",
    "sport": "{}",
    "healthcare/speciality": "{}",
    "building": "{}",
}

EDUCATION = "College & Education"

Json = dict[str, Any]
Sections = dict[str, list[tuple[str, list[str]]]]


@dataclass(eq=False)
class Node:
    """A kind while the hierarchy is being put together."""

    name: str
    parent: "Node | None" = None
    classic_group: str = ""
    placed: bool = False
    marks: dict[str, str] = field(default_factory=dict)

    def lineage(self) -> list["Node"]:
        """This kind, its parent, and so on."""
        nodes = [self]
        while nodes[-1].parent is not None:
            if nodes[-1].parent in nodes:
                raise SystemExit(f"{self.name} is a variety of itself.")
            nodes.append(nodes[-1].parent)
        return nodes

    def group(self) -> str:
        root = self.lineage()[-1].name
        return root if root in GROUPS else ""

    def inherited(self, mark: str) -> str:
        said = next((node.marks[mark] for node in self.lineage() if mark in node.marks), "no")
        return "" if said == "no" else said


class Wording(NamedTuple):
    """What a kind is called in a language. A loose wording is only a related term."""

    language: str
    text: str
    node: Node
    loose: bool = False


class Tree:
    """The kinds so far, with their ids and their names in every language."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.by_key: dict[str, Node] = {}
        self.ids: dict[str, Node] = {}
        self.names: list[Wording] = []
        self.unknown: list[str] = []

    def find(self, *references: str) -> Node | None:
        """The kind of the first of these names or presets that is known."""
        keys = map(key_of, references)
        return next((self.by_key[key] for key in keys if key in self.by_key), None)

    def need(self, references: list[str]) -> list[Node]:
        """The kinds that a rule names. Those that do not exist are noted."""
        self.unknown += [name for name in references if self.find(name) is None]
        return [node for node in map(self.find, references) if node]

    def add(self, name: str, parent: Node | None, *references: str) -> Node:
        """The kind that is already known by one of these references or this name, or a new one."""
        node = self.find(*references, name)
        if node is None:
            node = Node(name)
            self.nodes.append(node)
        has_place = node.parent is not None or node.name in GROUPS
        if not has_place and parent is not None and node not in parent.lineage():
            node.parent = parent
        self.call(node, name)
        return node

    def call(self, node: Node, reference: str) -> None:
        """Give a kind another English name or a preset, unless another kind has it."""
        self.by_key.setdefault(key_of(reference), node)


def is_preset(reference: str) -> bool:
    return bool(re.fullmatch(r"[a-z_]+/\S*", reference))


def key_of(reference: str) -> str:
    return reference if is_preset(reference) else english(reference)


def read_sections(path: Path) -> Sections:
    """Lines of "title: one, two" under headings in brackets. An indented line continues one."""
    sections: Sections = defaultdict(list)
    heading = ""
    for line in re.sub(r"\n +", " ", path.read_text("utf-8")).splitlines():
        if line.startswith("["):
            heading = line.strip("[]")
        elif line and not line.startswith("#"):
            title, listed = line.split(": ", 1)
            sections[heading].append((title, listed.split(", ")))
    return sections


def read_rows(path: Path) -> list[dict[str, str]]:
    check(path, PINNED[path.name])
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_presets(path: Path) -> dict[str, Json]:
    """The package's compact JSON files, by the start of their names."""
    check(path, PINNED["presets"])
    with tarfile.open(path) as package:
        return {
            Path(member.name).name.removesuffix(".min.json"): json.load(package.extractfile(member))
            for member in package
            if member.name.endswith(".min.json")
        }


def check(path: Path, pinned: str) -> None:
    if not hashlib.sha256(path.read_bytes()).hexdigest().startswith(pinned):
        raise SystemExit(f"{path} is not the version that CREDITS.txt names.")


def add_foursquare(tree: Tree, rows: list[dict[str, str]]) -> None:
    for row in sorted(rows, key=lambda row: int(row["category_level"])):
        *above, name = row["category_label"].split(" > ")
        node = tree.add(name, tree.find(*above[-1:]))
        tree.ids[row["category_id"]] = node
    for row in rows:
        if row["classic_label"]:
            node = tree.ids[row["category_id"]]
            path = row["classic_label"].split(" > ")
            tree.call(node, path[-1])
            node.classic_group = node.classic_group or tree.find(path[0]).group()


def add_overture(tree: Tree, rows: list[dict[str, str]]) -> None:
    for row in sorted(rows, key=lambda row: row["hierarchy"].count(">")):
        if not row["redirect_to"]:
            above = row["hierarchy"].split(" > ")[:-1]
            node = tree.add(row["name"], tree.find(*reversed(above)), row["category"])
            tree.call(node, row["category"])
    for row in rows:
        node = tree.find(row["redirect_to"] or row["category"])
        for former in filter(None, [row["category"], row["old_category"]]):
            if node is not None:
                tree.call(node, former)


def add_presets(tree: Tree, files: dict[str, Json]) -> dict[str, Node]:
    """Add the presets that may be places, and return the kind of each."""
    wording = files["en"]["en"]["presets"]["presets"]
    nodes = {}
    for path, preset in sorted(files["presets"].items()):
        key, *values = path.split("/")
        if key not in KEYS.split() or not (values or tree.find(f"{key}/")):
            continue
        if NO_PLACES.fullmatch(path):
            continue
        reference = path if values else f"{key}/"
        # A preset may take its name from another, which it gives in braces.
        name = wording[preset.get("name", path).strip("{}")]["name"]
        above = ["/".join([key, *values[:size]]) for size in range(len(values) - 1, 0, -1)]
        guesses = [reference, name, re.sub(" (Grounds|Facility|Practitioner)$", "", name)]
        if key == "building" and len(values) == 1:
            guesses.append(values[0])
        if key == "shop" and len(values) == 1:
            guesses.append(f"{values[0]} shop")
        node = tree.add(name, tree.find(*above, f"{key}/"), *guesses)
        tree.call(node, reference)
        nodes[path] = node

        tags = [f"{key}={value}" for key, value in preset["tags"].items()]
        tree.ids.setdefault(" ".join(sorted(tags)).lower(), node)
        if len(values) <= 1:
            tree.ids.setdefault(f"{key}={''.join(values) or '*'}".lower(), node)
    return nodes


def add_translations(tree: Tree, files: dict[str, Json], nodes: dict[str, Node]) -> None:
    for language in LANGUAGES.split():
        for dialect in DIALECTS.get(language, [language]):
            wording = files[dialect][dialect]["presets"]
            for path, node in nodes.items():
                said = wording.get("presets", {}).get(path, {})
                proper = [said.get("name", ""), *said.get("aliases", "").splitlines()]
                proper += [part for name in proper for part in name.split(" / ")]
                loose = re.split("[,،、，]", said.get("terms", ""))
                tree.names += [Wording(language, name, node) for name in proper]
                tree.names += [Wording(language, name, node, loose=True) for name in loose]
            for title, pattern in FIELDS.items():
                options = wording.get("fields", {}).get(title, {}).get("options", {})
                for value, name in options.items():
                    node = tree.find(pattern.format(value))
                    if node and isinstance(name, str):
                        tree.names.append(Wording(language, name, node, loose=True))

    # Extracts often word a tag by its value, with or without its key.
    for path, node in nodes.items():
        key, *values = path.split("/")
        if len(values) == 1 and values != ["yes"]:
            needs_its_key = key not in ("amenity", "leisure", "tourism")
            tree.names.append(Wording("en", f"{values[0]} {key}", node))
            tree.names.append(Wording("en", values[0], node, loose=needs_its_key))


def arrange(tree: Tree, rules: Sections, sensitive_words: list[str]) -> None:
    for title, listed in rules["under"]:
        for parent in tree.need([title]):
            for node in tree.need(listed):
                if node.placed:
                    raise SystemExit(f"{node.name} is put under {node.parent.name} and {title}.")
                node.parent = parent
                node.placed = True
    for node in sorted(tree.nodes, key=lambda node: len(node.lineage())):
        # Schools and the like were placed on purpose, and take their varieties with them.
        movable = not node.placed and node.name not in GROUPS and node.group() != EDUCATION
        if movable and node.classic_group not in ("", node.group()):
            node.parent = tree.find(node.classic_group)

    for node in tree.nodes:
        if any(f" {english(word)} " in f" {english(node.name)} " for word in sensitive_words):
            node.marks["sensitive"] = "yes"
    for mark in ("home", "sensitive", "mundane", "incidental"):
        for value, listed in rules[mark]:
            for node in tree.need(listed):
                node.marks[mark] = value


def kind_row(node: Node) -> str:
    home = node.inherited("home")
    parent = node.parent.name if node.parent else ""
    mundane = HOME if home else node.inherited("mundane")
    marks = [home, node.inherited("sensitive"), mundane, node.inherited("incidental")]
    return "\t".join([node.name, parent, node.group(), *marks])


def name_tables(tree: Tree, numbers: dict[Node, int], ours: list[Wording]) -> Json:
    """The sorted rows of each language. A phrase of ours has no other meaning in its language."""
    settled = {("en", key): node for key, node in tree.by_key.items() if not is_preset(key)}
    settled |= {(language, spelt(text, language)): node for language, text, node, _ in ours}
    settled = {key: node for key, node in settled.items() if node in numbers}

    looseness = {(language, phrase, node): False for (language, phrase), node in settled.items()}
    for language, text, node, loose in tree.names:
        phrase = spelt(text, language)
        if phrase and node in numbers and "<" not in text and (language, phrase) not in settled:
            loose_so_far = looseness.get((language, phrase, node), True)
            looseness[language, phrase, node] = loose and loose_so_far

    proper = {(language, phrase) for (language, phrase, _), loose in looseness.items() if not loose}
    tables = defaultdict(list)
    for (language, phrase, node), loose in looseness.items():
        if loose and (language, phrase) in proper:
            continue
        mark = "~" if loose else ""
        tables[f"names/{language}"].append(f"{phrase}\t{mark}\t{numbers[node]:04}")
    return {title: sorted(rows) for title, rows in tables.items()}


def home_names(tree: Tree, ours: list[Wording]) -> Iterable[str]:
    """What a home is called in any language but English, whose names are looked up anyway."""
    area = tree.find("Residential Area")  # Other languages call a block of homes the same.
    for language, text, node, loose in tree.names + ours:
        is_home = node.inherited("home") or node is area
        if is_home and text and not loose and language != "en":
            yield spelt(text, language)


def spelt_with_stars(word: str) -> str:
    """A word of a list in its folded form. It keeps the stars that stand for more letters."""
    return "*".join(map(spelt, word.split("*")))


def build(presets: Path, taxonomies: Path) -> dict[str, list[str]]:
    """The rows of each table."""
    rules = read_sections(DATA.with_name("rules.txt"))
    words = read_sections(DATA.with_name("words.txt"))
    lists = dict(words.pop("lists"))
    files = read_presets(presets)

    tree = Tree()
    for name in [*GROUPS, "Brothel"]:
        tree.add(name, None)
    tree.ids["amenity=brothel"] = tree.find("Brothel")  # The editor has no preset for it.
    for name, others in rules["same"]:
        node = tree.add(name, None)
        for other in others:
            tree.call(node, other)
    add_foursquare(tree, read_rows(taxonomies / "foursquare.csv"))
    add_overture(tree, read_rows(taxonomies / "overture.csv"))
    add_translations(tree, files, add_presets(tree, files))
    arrange(tree, rules, lists["sensitive"])

    ours = [
        Wording(language, text, node)
        for language, entries in words.items()
        for name, texts in entries
        for node in tree.need([name])
        for text in texts
    ]
    tree.unknown += [name for name, _ in rules["same"] if not tree.find(name).group()]
    if tree.unknown:
        raise SystemExit(f"These are no kinds, or in no group: {', '.join(tree.unknown)}")

    # Broad kinds come first, so a phrase with several meanings has the broadest first.
    kept = [node for node in tree.nodes if node.group()]
    kept.sort(key=lambda node: (len(node.lineage()), node.name))
    numbers = {node: number for number, node in enumerate(kept)}
    ids = [f"{code}\t\t{numbers[node]}" for code, node in tree.ids.items() if node in numbers]
    tables = {"kinds": list(map(kind_row, kept)), "ids": sorted(ids)}
    tables["lists/home names"] = sorted(set(home_names(tree, ours)))
    for title, listed in lists.items():
        spell = english if title == "sensitive" else spelt_with_stars
        tables[f"lists/{title}"] = sorted(set(map(spell, listed)))
    return tables | name_tables(tree, numbers, ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", type=Path)
    parser.add_argument("taxonomies", type=Path)
    arguments = parser.parse_args()
    tables = build(arguments.presets, arguments.taxonomies)
    with zipfile.ZipFile(DATA, "w") as archive:
        for title, rows in sorted(tables.items()):
            archive.writestr(zipfile.ZipInfo(title), "\n".join(rows), zipfile.ZIP_DEFLATED)
    print(f"{len(tables['kinds']):,} kinds in {DATA.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
