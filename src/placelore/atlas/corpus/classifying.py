"""Keeping a corpus's classification in step with its places and the user's corrections."""

from placelore.atlas.corpus import grid, homes, merge
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.places import with_places
from placelore.inputs.options import ReadOptions
from placelore.inputs.tables.kinds import read_corrections

_EXAMPLES = 3


def corrected(corpus: Corpus, options: ReadOptions) -> Corpus:
    """Return the corpus with the corrections of ``--kinds``, and hide what they make homes."""
    cells = corpus.places["category"].unique().tolist()
    classification = corpus.classification.updated(cells, read_corrections(options))
    if classification is corpus.classification:
        return corpus
    corpus = corpus.changed(classification=classification)

    places = corpus.places
    is_home = homes.kinds_of_home(places, classification) != ""
    no_longer = int((~is_home & ~corpus.public).sum())
    if no_longer:
        options.note(
            "kinds",
            f"{no_longer:,} places were stored as homes, without their names and positions. "
            "Run `embed` again to show them",
        )
    newly = is_home & corpus.public
    if not newly.any():
        return corpus
    options.note("kinds", f"{newly.sum():,} of the atlas's places are now hidden as homes")
    ids = homes.stored_ids(places, classification)[newly].reset_index(drop=True)
    table, positions = with_places(corpus, merge.scrubbed(places[newly]), ids)
    corpus = merge.locate_places(merge.set_places(corpus, table), positions)
    return corpus if corpus.grid is None else grid.lay(corpus, corpus.grid)


def report(corpus: Corpus, options: ReadOptions) -> None:
    """Say how many places are not understood, and which corrections apply to none."""
    corpus.classification.note_unused_corrections(options)
    count = int(corpus.not_understood.sum())
    if not count:
        return
    labels, place_labels = corpus.place_categories
    unknown = labels[corpus.not_understood @ place_labels > 0]
    note = f"{count:,} have a category that is not understood, such as "
    note += ", ".join(map(repr, unknown[:_EXAMPLES]))
    if corpus.is_mostly_unknown:
        note += ". That is most of them, so profiles are by your own categories"
    options.note("places", f"{note}. `placelore kinds` lists them, and --kinds corrects them")
