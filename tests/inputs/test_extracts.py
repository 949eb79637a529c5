"""The columns of an extract, against what was written into it one element at a time."""

import gzip

import numpy as np
import osmium
import pytest
import shapely
from osmium.osm.mutable import Node, Relation, Way

from placelore import runtime
from placelore.errors import InputError
from placelore.inputs.formats import osm
from placelore.spatial import rings
from placelore.spatial.shapes import area_km2

TAGS = [{}, {}, {"name": "Ünï 東"}, {"shop": "tea", "note": ""}, {"building": "yes", "a:b": "1"}]
BOX = (-0.3, -0.3, 0.2, 0.1)


def world(seed):
    """Ids are large or negative, and a tenth of the nodes and ways that are referred to lack."""
    random = np.random.default_rng(seed)

    def numbered(count):
        return (random.permutation(count) * 2**31 - 2**36).tolist()

    def some(ids, most):
        return [ids[row] for row in random.integers(len(ids), size=random.integers(most))]

    def tags():
        return TAGS[random.integers(len(TAGS))]

    node_ids = numbered(110)
    way_ids = numbered(44)
    nodes = {n: (tuple(random.integers(-(10**7), 10**7, 2) / 1e7), tags()) for n in node_ids[:100]}
    ways = {n: (some(node_ids, 7), tags()) for n in way_ids[:40]}
    relations = {n: (some(way_ids, 4), tags()) for n in numbered(15)}
    return nodes, ways, relations


def written(path, form, nodes, ways, relations, shuffled=False):
    elements = [Node(id=n, location=point, tags=tags) for n, (point, tags) in nodes.items()]
    elements += [Way(id=n, nodes=refs, tags=tags) for n, (refs, tags) in ways.items()]
    for number, (refs, tags) in relations.items():
        members = [("n", 5, "label"), *(("w", ref, "outer") for ref in refs), ("r", 6, "")]
        elements.append(Relation(id=number, members=members, tags=tags))
    if shuffled:  # Each change of type starts a block.
        np.random.default_rng(0).shuffle(elements)
    with osmium.SimpleWriter(osmium.io.File(str(path), form)) as writer:
        for element in elements:
            writer.add(element)
    return path


def expected(nodes, ways, relations, box=None):
    """The tags and the lines of each tagged element that has a node in the box."""

    def points(way):
        return [nodes[n][0] if n in nodes else None for n in ways.get(way, [[]])[0]]

    def runs(corners):
        found = [[]]
        for corner in corners:
            if corner:
                found[-1].append(corner)
            else:
                found.append([])
        return [run for run in found if len(run) > 1]

    every = {f"n{n}": (tags, [point]) for n, (point, tags) in nodes.items()}
    every |= {f"w{n}": (tags, points(n)) for n, (_, tags) in ways.items()}
    for number, (refs, tags) in relations.items():
        every[f"r{number}"] = (tags, [corner for way in refs for corner in [*points(way), None]])
    return {
        name: (tags, runs(corners))
        for name, (tags, corners) in every.items()
        if tags
        and (not box or any(shapely.intersects_xy(shapely.box(*box), *c) for c in corners if c))
    }


def found(elements):
    set_of_row, sets = elements.tags.distinct(".*")
    lines, rows = elements.lines()
    return {
        name: (sets[set_of_row[row]], [list(line.coords) for line in lines[rows == row]])
        for row, name in enumerate(elements.ids)
    }


@pytest.mark.parametrize(
    ("form", "shuffled"),
    [
        ("pbf", False),
        ("pbf", True),
        ("pbf,pbf_dense_nodes=false", False),
        ("pbf,pbf_compression=none,add_metadata=false", True),
        ("osm", True),
        ("osm.bz2", False),
    ],
)
def test_every_form_gives_what_was_written(tmp_path, form, shuffled):
    data = world(len(form))
    path = written(tmp_path / "extract", form, *data, shuffled)
    with runtime.job(threads=2):
        whole = osm.Extract(path).contents()
        part = osm.Extract(path).contents(BOX)
    assert found(whole.elements) == expected(*data)
    assert found(part.elements) == expected(*data, BOX)
    assert 0 < part.beyond == len(whole.elements) - len(part.elements)
    shops = whole.elements.tags["shop"] == "tea"
    assert shops.tolist() == whole.elements.tags.has("note").tolist() and shops.any()


def test_positions_on_the_ways_stand_for_their_nodes(tmp_path):
    data = world(1)
    plain = written(tmp_path / "plain.pbf", "pbf", *data)
    target = osmium.io.File(str(tmp_path / "located.pbf"), "pbf,locations_on_ways=true")
    located = osmium.FileProcessor(plain).with_locations("sparse_mem_map")
    with osmium.SimpleWriter(target) as writer:
        for element in located:
            if not element.is_node() or element.tags or element.id < 0:
                writer.add(element)
    extract = osm.Extract(tmp_path / "located.pbf")
    assert found(extract.contents().elements) == expected(*data)


def test_a_packed_file_and_two_files_end_to_end(tmp_path):
    data = world(2)
    once = written(tmp_path / "once.pbf", "pbf", *data).read_bytes()
    (tmp_path / "twice.pbf.gz").write_bytes(gzip.compress(once + once))
    elements = osm.Extract(tmp_path / "twice.pbf.gz").contents().elements
    assert found(elements) == expected(*data) and len(elements) == len(expected(*data))


def test_damage_is_refused_or_harmless(tmp_path):
    packed = written(tmp_path / "a.pbf", "pbf", *world(3)).read_bytes()
    for broken in (packed[:-1], packed[:30], packed[:900] + b"\xff" * 9 + packed[909:]):
        (tmp_path / "broken.pbf").write_bytes(broken)
        with pytest.raises(InputError, match="damaged, cut short"):
            osm.Extract(tmp_path / "broken.pbf").contents()

    # Without zlib's checksum, the decoder itself meets the wrong bytes.
    raw = written(tmp_path / "b.pbf", "pbf,pbf_compression=none", *world(3)).read_bytes()
    random = np.random.default_rng(0)
    refused = 0
    for _ in range(60):
        broken = np.frombuffer(raw, np.uint8).copy()
        broken[random.integers(20, len(raw), 2)] = random.integers(256, size=2)
        (tmp_path / "broken.pbf").write_bytes(broken.tobytes())
        try:
            osm.Extract(tmp_path / "broken.pbf").contents().elements.shapes()
        except InputError:
            refused += 1
    assert refused > 20


def test_a_route_brings_in_none_of_its_ways(tmp_path):
    nodes = {number: ((number, 0), {}) for number in range(3)}
    ways = {1: ([0, 1], {}), 2: ([1, 2], {})}
    relations = {1: ([1, 2], {"type": "route"}), 2: ([1, 2], {"type": "waterway"})}
    path = written(tmp_path / "a.pbf", "pbf", nodes, ways, relations)
    route, river = osm.Extract(path).contents(BOX).elements.shapes()
    assert route is None and river.length == 2


def test_a_file_of_history_is_refused(tmp_path):
    with pytest.raises(InputError, match="history"):
        osm.Extract(written(tmp_path / "a.osh.pbf", "osh.pbf", *world(0)))


def test_footprints_agree_with_shapely(port_extract):
    elements = osm.Extract(port_extract).contents().elements
    closed = elements.take(elements.is_ring)
    measured = closed.footprints()
    centroids = shapely.get_coordinates(shapely.centroid(closed.polygons()))
    assert measured[["lon", "lat"]].to_numpy() == pytest.approx(centroids, abs=1e-10)
    assert measured["km2"].to_numpy() == pytest.approx(area_km2(closed.polygons()), rel=1e-6)


def ring(*sides):
    return shapely.box(*sides).exterior.coords


@pytest.mark.parametrize(
    ("lines", "area"),
    [
        ([ring(1, 1, 2, 2)], 99),
        ([ring(1, 1, 2, 2), ring(2, 1, 3, 2)], 98),  # Two holes share a side.
        ([ring(1, 1, 2, 2), ring(1, 1, 2, 2)], 99),  # A hole is listed twice.
        ([ring(1, 1, 9, 9), ring(2, 2, 3, 3), ring(3, 2, 4, 3)], 38),  # Two islands in a hole.
        ([ring(1, 2, 2, 3), ring(2, 1, 3, 2), ring(3, 2, 4, 3), ring(2, 3, 3, 4)], 96),
        ([[(2, 1), (1, 1), (2, 2)], [(2, 1), (3, 1), (2, 2)], *[[(2, 1), (2, 2)]] * 2], 99),
        ([[(20, 0), (21, 0)]], 100),  # A stray line.
    ],
)
def test_holes_stay_holes(lines, area):
    outer = [[(0, 0), (10, 0), (10, 10)], [(0, 0), (0, 10), (10, 10)]]
    [enclosed] = rings.enclosed(np.array([shapely.MultiLineString([*lines, *outer])]))
    assert enclosed.is_valid and enclosed.area == area
