"""The names, in every language, of the kinds of place that an atlas has.

With these ``static/kinds.js`` reads "apotheke" as the library does. The page gets only each kind's
own names and synonyms. The terms that are merely related to a kind would be twice as many again.
"""

from collections import defaultdict

from placelore.atlas.queries import kinds, lookups, matching
from placelore.atlas.view import View
from placelore.taxonomy import hierarchy, spelling
from placelore.web.packing import Part, sparse_rows


def kind_names(view: View) -> Part:
    """Pack the names, the atlas's categories that each asks for, and those categories' places."""
    categories = lookups.labels(view)
    own_kinds = {view.corpus.classification[category].kind for category in categories}
    wider_kinds = {kind for own in own_kinds for kind in hierarchy.lineage(own)}
    return {
        "english": _senses(view, kinds.english_names(wider_kinds)),
        "foreign": _senses(view, kinds.foreign_names(wider_kinds)),
        "categories": categories.tolist(),
        "categoryPlaces": sparse_rows(matching.label_places(view), with_values=False),
        "variants": list(spelling.VARIANTS.items()),
        "fillers": sorted(spelling.FILLERS),
        "wellSaid": matching.WELL_SAID,
        "secondary": matching.SECONDARY,
        "mostTopics": matching.MOST_TOPICS,
    }


def _senses(view: View, kinds_of_name: dict[str, list[str]]) -> list[Part]:
    """Gather the names that ask for the same kinds, with the atlas's categories of those kinds."""
    names_of_sense = defaultdict(list)
    for name, asked in sorted(kinds_of_name.items()):
        names_of_sense[tuple(asked)].append(name)
    senses = [
        {"names": names, "kinds": list(asked), "categories": kinds.label_rows(view, list(asked))}
        for asked, names in names_of_sense.items()
    ]
    return [sense for sense in senses if sense["categories"]]
