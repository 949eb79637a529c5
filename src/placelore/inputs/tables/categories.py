"""The user's own categories, each with the words that stand for it."""

from placelore.inputs.formats.nested import items
from placelore.inputs.options import ReadOptions
from placelore.inputs.parsing.roles import Schema, key
from placelore.inputs.reader import open_tables
from placelore.inputs.sources import Source

SCHEMA = Schema(
    "categories",
    {"category": "category > name label", "words": "words word keywords keyword terms term"},
    "category words",
)


def read_categories(source: Source, options: ReadOptions) -> dict[str, list[str]]:
    """Each category's words and phrases. The rows of one category are pooled.

    Commas, ``;`` or ``|`` part the items of a cell. Spaces do only in a table that has none of
    those marks, just one row for each category, and no header such as ``keyword``, which says that
    a cell holds one.
    """
    cells: dict[str, list[str]] = {}
    plural = True
    for table in open_tables(source, SCHEMA, options):
        for rows in table:
            plural &= key(rows.header("words")) not in ("word", "keyword", "term")
            names = rows.required_ids("category")
            words = rows.words("words")
            rows.leave_out(words == "", "no words")
            for name, cell in zip(names[rows.kept], words[rows.kept], strict=True):
                cells.setdefault(name, []).append(cell)
    lists = {name: [item for cell in own for item in items(cell)] for name, own in cells.items()}
    if plural and all(len(words) == 1 for words in lists.values()):
        lists = {name: words[0].split() for name, words in lists.items()}
    return {name: list(dict.fromkeys(words)) for name, words in lists.items()}
