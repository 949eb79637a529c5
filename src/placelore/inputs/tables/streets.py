"""OpenStreetMap extracts, as the source of a street map."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from placelore.errors import InputError
from placelore.inputs import sources
from placelore.inputs.formats import osm
from placelore.inputs.reader import items_of, label_of, readable
from placelore.inputs.report import InputReport


class Extract(NamedTuple):
    """An extract, with the west, south, east and north to which it was cut, if it says."""

    path: Path
    extent: tuple[float, float, float, float] | None
    elements: Iterator[osm.Element]
    report: InputReport


def read_streets(source: sources.Source, keys: Sequence[str], required: bool) -> Iterator[Extract]:
    """Each extract of a source, with its objects that have one of these keys.

    Any other file is passed over, unless ``required`` is true, which makes it an error.
    """

    def elements(path: Path, report: InputReport) -> Iterator[osm.Element]:
        with readable(path):
            for element in osm.elements(path, keys):
                report.read += 1
                yield element

    for item in items_of(source, "streets"):
        if isinstance(item, Path) and osm.is_extract(item):
            report = InputReport("streets", item.name, notes=[osm.CREDIT])
            with readable(item):
                extent = osm.extent(item)
            yield Extract(item, extent, elements(item, report), report)
        elif required:
            raise InputError(
                f"{label_of(item, 'streets')} is not an OpenStreetMap extract. "
                "Give a .osm.pbf or .osm file."
            )
