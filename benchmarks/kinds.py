"""How well categories and queries are understood, beside a simple rival.

    python benchmarks/kinds.py TAXONOMIES [--part tuning|report] [--places PLACES.csv]

TAXONOMIES is the folder of labelled.csv. Its rows are split in two by their English name, so one
category is in one part in all its languages. register_categories.csv, beside this file, has
model-labelled categories in the wording of official registers, and is split by the category.
Nothing may be chosen by the part that is reported.
Each publisher and language is matched as one file, and an unknown category counts as wrong.

The rival takes the 15 nearest of the same names in all languages, by tf-idf of character 3- and
4-grams. It knows nothing of a file's language, of head nouns or of the rules for homes.
"""

import argparse
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from placelore import taxonomy
from placelore.taxonomy import hierarchy, spelling

NEAREST = 15
QUERIES = Path(__file__).with_name("search_queries.csv")
REGISTERS = Path(__file__).with_name("register_categories.csv")


def part_of(name: str) -> str:
    """The part that the rows of this name are in."""
    return "report" if zlib.crc32(name.casefold().encode()) % 2 else "tuning"


def ours(rows: pd.DataFrame) -> pd.DataFrame:
    """What the matcher makes of each row."""
    by_row = {}
    for _, file in rows.groupby(["source", "language"]):
        matches = taxonomy.match(file["category"])
        by_row |= {row: matches[category] for row, category in file["category"].items()}
    return pd.DataFrame([by_row[row] for row in rows.index], rows.index)


def rival(rows: pd.DataFrame) -> pd.DataFrame:
    """What the nearest names make of each row."""
    names = [name for language in hierarchy.languages() for name in hierarchy.names(language)]
    vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), dtype=np.float32)
    vectors = vectoriser.fit_transform([name.phrase for name in names]).T.tocsr()
    matches = []
    for query in vectoriser.transform(rows["category"].map(spelling.fold)):
        scores = query @ vectors
        votes = Counter()
        sensitive_votes = 0.0
        for entry in np.argsort(-scores.data)[:NEAREST]:
            name = names[scores.indices[entry]]
            kind = taxonomy.all_kinds()[name.kind]
            votes[kind.group] += scores.data[entry]
            if kind.sensitive:
                sensitive_votes += scores.data[entry]
        group = max(votes, key=votes.get, default="")
        sensitive = bool(sensitive_votes > votes.total() / 2)
        matches.append(taxonomy.Match(group=group, home=group == "Residence", sensitive=sensitive))
    return pd.DataFrame(matches, rows.index)


def figures(rows: pd.DataFrame, matches: pd.DataFrame) -> dict[str, float]:
    """How far the matches of some rows agree with their labels."""
    matches = matches.loc[rows.index]
    return {
        "rows": len(rows),
        "group": (matches["group"] == rows["group"]).mean(),
        "unknown": (matches["group"] == "").mean(),
        "homes": rows["home"].sum(),
        "homes found": matches["home"][rows["home"]].mean(),
        "wrongly home": matches["home"][~rows["home"]].mean(),
        "sensitive found": matches["sensitive"][rows["sensitive"]].mean(),
        "wrongly sensitive": matches["sensitive"][~rows["sensitive"]].mean(),
    }


def compare(path: Path, split_by: str, part: str, detail: str) -> pd.DataFrame:
    """The figures of both methods on a part of a file, and ours for each value of ``detail``."""
    rows = pd.read_csv(path, keep_default_na=False)
    rows = rows[rows[split_by].map(part_of) == part]
    matches = ours(rows)
    table = {"placelore": figures(rows, matches), "rival": figures(rows, rival(rows))}
    for value, subset in rows.groupby(detail):
        table[f"placelore, {value}"] = figures(subset, matches)
    return pd.DataFrame(table).T


def query_precision(places: Path) -> pd.Series:
    """The share of the places found that are of a right category. Finding none scores nothing."""
    counts = pd.read_csv(places)["category"].value_counts()
    kinds = [match.kind for match in taxonomy.match(counts.index).values()]
    queries = pd.read_csv(QUERIES).query("group == 'language'")
    precisions = []
    for query, right_categories in zip(queries["query"], queries["categories"], strict=True):
        positions = taxonomy.varieties(taxonomy.read_query(query), kinds, widen=True)
        selected = counts.iloc[positions]
        right = selected[selected.index.isin(right_categories.split("|"))]
        precisions.append(right.sum() / max(selected.sum(), 1))
    return queries.assign(precision=precisions).groupby("split")["precision"].mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("taxonomies", type=Path)
    parser.add_argument("--part", choices=["tuning", "report"], default="tuning")
    parser.add_argument("--places", type=Path, help="New York's places.csv, to score the queries")
    arguments = parser.parse_args()

    published = compare(arguments.taxonomies / "labelled.csv", "english", arguments.part, "source")
    print(published.round(3).to_string(), end="\n\n")
    registers = compare(REGISTERS, "category", arguments.part, "language")
    print(registers.round(3).to_string())
    if arguments.places:
        print(query_precision(arguments.places).round(2).to_string())


if __name__ == "__main__":
    main()
