"""The parameters that several of an atlas's queries take."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from placelore.atlas.corpus.ids import KINDS
from placelore.inputs.sources import Source
from placelore.query import Form, Param

Period = Annotated[
    str | None, Param("Only the texts of a period: day, night, weekend, 22-4, or a named one.")
]
Layer = Annotated[str | None, Param("Only the regions of this layer.")]
Kind = Annotated[str, Param("What to find.", choices=KINDS)]
Space = Annotated[
    str, Param("Which of a region's vectors.", choices=("features", "named", "shared"))
]
RadiusM = Annotated[
    float, Param("How far the surroundings reach, in metres.", low=1, high=100_000, served=20_000)
]
Categories = Annotated[
    Source | Mapping[str, Sequence[str] | str] | None,
    Param("Your own categories, each with its words.", Form.CATEGORIES, metavar="FILE"),
]
