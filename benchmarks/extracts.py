"""Time and memory of `embed` on a large extract, which is made of copies of a city.

    python benchmarks/extracts.py las-palmas.osm.pbf [LARGE.osm.pbf]

The large extract is 5 × 4 copies, unless one is given whose first copy lies where the city does.

The times are ratios to pyogrio's reading of the same file. Each command runs in its own process.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import osmium
from osmium.osm.mutable import Node, Relation, Way
from support.common import figure, run_python

from placelore.inputs.formats import osm, pbf

STEP_DEGREES = 0.2
IDS_A_COPY = 10**11
PYOGRIO = (
    "import pyogrio, sys; layers = ('points', 'lines', 'multipolygons');"
    "[pyogrio.read_arrow(sys.argv[1], layer=layer) for layer in layers]"
)


def tiled(source, target, columns, rows):
    """Lay copies of an extract side by side. The first stays where it is."""
    nodes = []
    ways = []
    relations = []
    for one in osmium.FileProcessor(source):
        tags = dict(one.tags)
        if one.is_node():
            nodes.append((one.id, one.lon, one.lat, tags))
        elif one.is_way():
            ways.append((one.id, [node.ref for node in one.nodes], tags))
        else:
            members = [(member.type, member.ref, member.role) for member in one.members]
            relations.append((one.id, members, tags))

    shifts = [copy * IDS_A_COPY for copy in range(columns * rows)]
    with osmium.SimpleWriter(osmium.io.File(str(target), "pbf,add_metadata=false")) as writer:
        for copy, shift in enumerate(shifts):
            east = copy % columns * STEP_DEGREES
            north = copy // columns * STEP_DEGREES
            for number, lon, lat, tags in nodes:
                location = (lon + east, lat + north)
                writer.add_node(Node(id=number + shift, location=location, tags=tags))
        for shift in shifts:
            for number, refs, tags in ways:
                moved = [ref + shift for ref in refs]
                writer.add_way(Way(id=number + shift, nodes=moved, tags=tags))
        for shift in shifts:
            for number, members, tags in relations:
                moved = [(kind, ref + shift, role) for kind, ref, role in members]
                writer.add_relation(Relation(id=number + shift, members=moved, tags=tags))


def node_count(path):
    nodes, _ = pbf.File(Path(path)).scan(pbf.NODE, lambda block: np.ones(len(block), bool))
    return len(nodes)


def main(source, large=None):
    box = ",".join(map(str, osm.Extract(Path(source)).extent))
    with tempfile.TemporaryDirectory() as folder:
        small = Path(folder) / "small.osm.pbf"
        tiled(source, small, 2, 2)  # The city has the same neighbours as in the large one.
        if large is None:
            large = Path(folder) / "large.osm.pbf"
            tiled(source, large, 5, 4)
        nodes = node_count(large)
        figure("MB of the extract", Path(large).stat().st_size / 1e6)
        figure("millions of nodes", nodes / 1e6)

        def embed(extract, *flags):
            output = Path(folder) / "city.atlas"
            command = ["-m", "placelore", "embed", "--places", extract, "-o", output, "--quiet"]
            return run_python(*command, *flags)

        embed(small, "--within", box)  # It compiles the kernels.
        reading, reading_gb = run_python("-c", PYOGRIO, large)
        figure("pyogrio: seconds", reading)
        figure("pyogrio: peak GB", reading_gb)

        seconds, gb = embed(large)
        figure("all: seconds", seconds)
        figure("all: times pyogrio's", seconds / reading, at_most=4)
        figure("all: peak GB", gb)

        seconds, gb = embed(large, "--within", box)
        figure("one city: seconds", seconds)
        figure("one city: times pyogrio's", seconds / reading, at_most=1.5)
        figure("one city: peak GB", gb, at_most=1)

        # An index needs an id and a position for each node, which is 16 bytes.
        _, small_gb = embed(small, "--within", box)
        added_bytes = (gb - small_gb) * 1e9 / (nodes - node_count(small))
        figure("one city: bytes more for each further node", added_bytes, at_most=16)


if __name__ == "__main__":
    main(*sys.argv[1:])
