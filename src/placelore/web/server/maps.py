"""What the server draws on its maps besides the models: street tiles, and the user's tables."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from placelore.atlas.model import AtlasModel
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.runtime import printable
from placelore.web.answers.layers import Answer, Regions, answer_on, read_answers
from placelore.web.document import check_tiles
from placelore.web.pages import shown_layers, shown_rows


@dataclass(frozen=True, eq=False)
class Maps:
    """The choices for a server's maps. They hold for every version of its models.

    Attributes:
        tiles: The address of street tiles, or None for OpenStreetMap's.
        answers: The tables that the atlas's map shows. They are read once, when the server starts.
    """

    tiles: str | None = None
    answers: Sequence[Answer] = ()

    def __post_init__(self) -> None:
        check_tiles(self.tiles)

    def answers_for(self, model: AtlasModel) -> list[Answer]:
        """Return those of the tables that fit an atlas, which may have replaced the first."""
        regions = _regions_of(model)
        fitting = []
        for answer in self.answers:
            try:
                fitting.append(answer_on(answer.table, answer.given_title, regions))
            except InputError as error:
                print(printable(f"The map leaves out a table: {error}"), file=sys.stderr)
        return fitting


def read_for_map(show: Source, reading: ReadOptions, model: AtlasModel) -> list[Answer]:
    """Read some tables, or refuse one that this atlas's map could not show."""
    return read_answers(show, reading, _regions_of(model))


def _regions_of(model: AtlasModel) -> Regions:
    view = model.view()
    return Regions(view, shown_rows(shown_layers(view, None)))
