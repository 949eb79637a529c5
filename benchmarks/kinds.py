"""How well categories and queries are understood, beside a simple rival.

    python benchmarks/kinds.py TAXONOMIES [--part tuning|report] [--places PLACES.csv]

TAXONOMIES is the folder of labelled.csv. Its rows are split in two by their English name, so one
category is in one part in all its languages. Nothing may be chosen by the part that is reported.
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


def part_of(english: str) -> str:
    return "report" if zlib.crc32(english.casefold().encode()) % 2 else "tuning"


def ours(rows: pd.DataFrame) -> list[taxonomy.Match]:
    found = {}
    for _, file in rows.groupby(["source", "language"]):
        matches = taxonomy.match(file["category"])
        found |= {row: matches[category] for row, category in file["category"].items()}
    return [found[row] for row in rows.index]


def rival(rows: pd.DataFrame) -> list[taxonomy.Match]:
    names = [name for language in hierarchy.languages() for name in hierarchy.names(language)]
    vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), dtype=np.float32)
    vectors = vectoriser.fit_transform([name.phrase for name in names]).T.tocsr()
    found = []
    for query in vectoriser.transform(rows["category"].map(spelling.fold)):
        scores = query @ vectors
        groups = Counter()
        sensitive = 0.0
        for at in np.argsort(-scores.data)[:NEAREST]:
            kind = taxonomy.all_kinds()[names[scores.indices[at]].kind]
            groups[kind.group] += scores.data[at]
            sensitive += scores.data[at] * kind.sensitive
        group = max(groups, key=groups.get, default="")
        mostly = bool(sensitive > groups.total() / 2)
        found.append(taxonomy.Match(group=group, home=group == "Residence", sensitive=mostly))
    return found


def figures(rows: pd.DataFrame, found: pd.DataFrame) -> dict[str, float]:
    found = found.loc[rows.index]
    return {
        "rows": len(rows),
        "group": (found["group"] == rows["group"]).mean(),
        "unknown": (found["group"] == "").mean(),
        "homes": rows["home"].sum(),
        "homes found": found["home"][rows["home"]].mean(),
        "wrongly home": found["home"][~rows["home"]].mean(),
        "sensitive found": found["sensitive"][rows["sensitive"]].mean(),
        "wrongly sensitive": found["sensitive"][~rows["sensitive"]].mean(),
    }


def query_precision(places: Path) -> pd.Series:
    """The share of the places found that are of a right category. Finding none scores nothing."""
    counts = pd.read_csv(places)["category"].value_counts()
    own = [found.kind for found in taxonomy.match(counts.index).values()]
    queries = pd.read_csv(QUERIES).query("group == 'language'")
    scores = []
    for query, right in zip(queries["query"], queries["categories"], strict=True):
        found = counts.iloc[taxonomy.varieties(taxonomy.read_query(query), own, widen=True)]
        scores.append(found[found.index.isin(right.split("|"))].sum() / max(found.sum(), 1))
    return queries.assign(precision=scores).groupby("split")["precision"].mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("taxonomies", type=Path)
    parser.add_argument("--part", choices=["tuning", "report"], default="tuning")
    parser.add_argument("--places", type=Path, help="New York's places.csv, to score the queries")
    arguments = parser.parse_args()

    rows = pd.read_csv(arguments.taxonomies / "labelled.csv", keep_default_na=False)
    rows = rows[rows["english"].map(part_of) == arguments.part]
    found = pd.DataFrame(ours(rows), rows.index)
    table = {
        "placelore": figures(rows, found),
        "rival": figures(rows, pd.DataFrame(rival(rows), rows.index)),
    }
    for source, own in rows.groupby("source"):
        table[f"placelore, {source}"] = figures(own, found)
    print(pd.DataFrame(table).T.round(3).to_string())
    if arguments.places:
        print(query_precision(arguments.places).round(2).to_string())


if __name__ == "__main__":
    main()
