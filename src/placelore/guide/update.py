"""Changing a trained guide."""

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.guide.data.geography import Neighbours
from placelore.guide.data.places import Places, place_table
from placelore.guide.data.ragged import Rows
from placelore.guide.model import GuideModel
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.inputs.tables.places import read_places
from placelore.storage import replace


def with_places(model: GuideModel, source: Source, reading: ReadOptions) -> GuideModel:
    """The guide with these places after its own. Each has no visits, and borrows from the places round it."""
    old, new, regions = model.data.places, read_places(source, reading, need_coordinates=False), model.regions
    if len(clashes := new["place_id"][new["place_id"].isin(old.ids)]):
        raise InputError(f"The guide already has the place {clashes.iloc[0]!r}. Add new places only, or fit it again.")
    places = Places.of(
        pd.concat([old.table, place_table(pd.Index(new["place_id"]).sort_values(), new)], ignore_index=True)
    )
    neighbours = Neighbours.of(places.points, len(old.table))
    if regions is not None and old.vectors is not None:  # Those of the place next door: a guide keeps no shapes.
        places, members = replace(places, vectors=neighbours.extended(old.vectors)), regions.of_places
        found, lengths = members.gather(neighbours.closest)
        offsets = np.append(members.offsets, members.offsets[-1] + (lengths * neighbours.next_door).cumsum())
        regions = replace(
            regions, of_places=Rows(offsets, np.append(members.values, found[neighbours.next_door.repeat(lengths)]))
        )
    recommender = model.recommender.with_places(replace(model.data, places=places), neighbours)
    return GuideModel(recommender, regions, model.seed, model.inputs + reading.summary())
