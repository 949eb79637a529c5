"""Which places a newcomer of some category would compete with."""

import numpy as np

from placelore import taxonomy
from placelore.atlas.view import View, per_view
from placelore.classification import PlaceSelector, Selection
from placelore.errors import InputError
from placelore.query import listed


def named(view: View, categories: list[str]) -> list[str]:
    """Part some names at their commas, except one that is a category as it stands."""
    return listed(categories, _selector(view).knows)


def of_category(view: View, category: str) -> Selection:
    """Return the places of a kind, cuisine or brand, or of several with commas between them."""
    names = named(view, [category]) or [category]
    found = np.zeros(len(view.corpus.places), bool)
    notes = []
    for name in names:
        selection = _called(view, name)
        public = selection.places & view.corpus.public
        if not public.any():
            raise InputError(
                f"{name!r} is a kind of private home, and an atlas does not say where those are."
            )
        found |= public
        notes.append(selection.note)
    return Selection(found, " ".join(notes))


def _called(view: View, name: str) -> Selection:
    """Return the places that a word means, with those without a category whose name says so."""
    selector = _selector(view)
    by_name = _by_own_name(view, name)
    if by_name.any() and not selector.knows(name):
        return Selection(by_name, f"“{name}” matches {by_name.sum():,} places by their names.")
    selection = selector.select(name)
    more = int((by_name & ~selection.places).sum())
    if not more:
        return selection
    note = f"{selection.note} {more:,} more have no category, and match by their names."
    return Selection(selection.places | by_name, note)


def _by_own_name(view: View, name: str) -> np.ndarray:
    """Return the places without a category whose names are of the kind, as "Elm Pharmacy" is."""
    places = view.corpus.places
    scores = view.scores
    wanted = taxonomy.read_query(name, whole=True)
    groups = {taxonomy.all_kinds()[kind].group for kind in wanted}

    # Reading a name takes long, so only those that were found to be of the group are read again.
    in_group = scores.kinds["category"].isin(groups).to_numpy(np.float32)
    is_possible = (scores.places @ in_group > 0) & (places["category"] == "").to_numpy()
    name_of_place, names = places["name"].where(is_possible, "").factorize()
    kinds = [taxonomy.match_name(own_name).kind for own_name in names.tolist()]
    return np.isin(name_of_place, taxonomy.varieties(wanted, kinds))


@per_view
def _selector(view: View) -> PlaceSelector:
    corpus = view.corpus
    labels, place_labels = corpus.place_categories
    return PlaceSelector(
        corpus.classification,
        labels.tolist(),
        lambda columns: place_labels[:, columns].sum(axis=1) > 0,
        corpus.places["name"],
        corpus.places["description"],
    )
