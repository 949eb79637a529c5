"""OpenStreetMap extracts, as the source of a street map."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from placelore.errors import InputError
from placelore.inputs import sources
from placelore.inputs.formats import osm
from placelore.inputs.formats.osm_elements import Elements
from placelore.inputs.formats.pbf import Box
from placelore.inputs.formats.sheets import BEYOND
from placelore.inputs.options import ReadOptions
from placelore.inputs.reader import items_of, label_of, readable
from placelore.inputs.report import InputReport


class Extract(NamedTuple):
    """The tagged elements of an extract that reach into a box, and the file's own box, if any."""

    path: Path
    extent: Box | None
    elements: Elements
    report: InputReport


def read_streets(
    source: sources.Source, options: ReadOptions, box: Box, required: bool
) -> Iterator[Extract]:
    """Each extract of a source, within a box.

    Any other file is passed over, unless ``required`` is true, which makes it an error.
    """
    for item in items_of(source, "streets"):
        if isinstance(item, Path) and osm.is_extract(item):
            with readable(item):
                extract = osm.open_extract(item, options.last_extract)
                _, elements, beyond = extract.contents(box)
            report = InputReport("streets", item.name, notes=[osm.CREDIT])
            report.read = len(elements) + beyond

            west, south, east, north = box
            own_west, own_south, own_east, own_north = elements.bounds().T
            is_far = (own_east < west) | (own_west > east)
            is_far |= (own_north < south) | (own_south > north)
            report.leave_out(BEYOND, beyond + is_far.sum())
            near = elements.take(~is_far) if is_far.any() else elements
            yield Extract(item, extract.extent, near, report)
        elif required:
            raise InputError(
                f"{label_of(item, 'streets')} is not an OpenStreetMap extract. "
                "Give a .osm.pbf or .osm file."
            )
    options.last_extract.clear()  # The streets are the last that is read of it.
