"""Who may walk where. Two grids of streets lie a unit apart, and each test joins them somehow."""

from itertools import pairwise

import numpy as np
import pytest
from extracts import at

from placelore.inputs.options import ReadOptions
from placelore.inputs.tables.streets import read_streets
from placelore.streets import walking
from placelore.streets.network import link_matrix, network
from placelore.streets.walkways import walkways

UNIT_M = 111.195
WEST = (4, 2)
EAST = (5, 2)
MIDDLE = (4.5, 2)
LINK = [WEST, MIDDLE, EAST]
DIAMOND = [WEST, (4.5, 2.5), EAST, (4.5, 1.5), WEST]


def tags_of(text):
    pairs = (tag.split("=") for tag in text.split())
    return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in pairs)


@pytest.fixture
def build(tmp_path):
    """Make the network of the grids and more ways, given as corners and tags."""

    def build(*more, nodes=None, multipolygon=None):
        street = "highway=residential"
        ways = [([(x, y) for y in range(5)], street) for x in range(10)]
        for columns in (range(5), range(5, 10)):
            ways += [([(x, y) for x in columns], street) for y in range(5)]
        ways += more
        corners = dict.fromkeys(corner for line, _ in ways for corner in line)
        numbers = {corner: number for number, corner in enumerate(corners, 1)}
        xml = ['<osm version="0.6">']
        for corner, number in numbers.items():
            lat, lon = at(*corner)
            tags = tags_of((nodes or {}).get(corner, ""))
            xml.append(f'<node id="{number}" lat="{lat:.7f}" lon="{lon:.7f}">{tags}</node>')
        for number, (line, tags) in enumerate(ways, 1):
            refs = "".join(f'<nd ref="{numbers[corner]}"/>' for corner in line)
            xml.append(f'<way id="{number}">{refs}{tags_of(tags)}</way>')
        if multipolygon:
            rings = range(len(ways) - len(more) + 1, len(ways) + 1)
            members = "".join(f'<member type="way" ref="{ring}" role=""/>' for ring in rings)
            tags = tags_of(f"type=multipolygon {multipolygon}")
            xml.append(f'<relation id="1">{members}{tags}</relation>')
        path = tmp_path / "grids.osm"
        path.write_text("\n".join([*xml, "</osm>"]))
        [extract] = read_streets(path, ReadOptions(), (9, -1, 11, 1), required=True)
        return network([walkways(extract.elements)])

    return build


def units(paths, start=WEST, end=EAST):
    origin = walking.entrances(paths, *at(*start))
    [metres] = walking.to_nearest(paths, origin, walking.snap(paths, *at(*end)))
    return pytest.approx(metres / UNIT_M, abs=0.01)


OPEN_WAYS = [
    "highway=footway",
    "highway=corridor",
    "highway=platform",
    "railway=platform",
    "man_made=pier",
    "highway=service access=private foot=yes",
    "highway=track access=no foot=permissive",
    "highway=service service=driveway foot=designated",
    "highway=service service=driveway",
    "highway=service access=private;customers",
    "highway=residential access=destination motor_vehicle=no",
    "highway=motorway foot=yes",
    "highway=trunk motorroad=yes sidewalk:left=yes",
]
CLOSED_WAYS = [
    "highway=footway access=private",
    "highway=path access=yes foot=no",
    "highway=primary foot=use_sidepath",
    "highway=track access=agricultural;forestry",
    "highway=service access=private foot=unknown",
    "highway=motorway access=yes",
    "highway=trunk motorroad=yes",
    "highway=busway",
    "highway=raceway",
    "highway=construction foot=yes",
    "man_made=pier access=private",
    "route=ferry foot=yes",
]


@pytest.mark.parametrize("tags", OPEN_WAYS + CLOSED_WAYS)
def test_the_narrowest_tag_opens_or_closes_a_way(build, tags):
    assert units(build((LINK, tags))) == (1 if tags in OPEN_WAYS else np.inf)


OPEN_GATES = [
    "barrier=gate",
    "barrier=gate access=private foot=yes",
    "barrier=lift_gate locked=yes",
    "barrier=bollard access=no",
    "barrier=fence access=yes",
    "highway=crossing foot=no",
]
SHUT_GATES = [
    "barrier=gate access=private locked=yes",
    "barrier=gate foot=no locked=yes",
    "barrier=gate locked=yes",
    "barrier=lift_gate access=private",
    "barrier=wall",
    "entrance=emergency",
]


@pytest.mark.parametrize("tags", OPEN_GATES + SHUT_GATES)
def test_a_shut_gate_stops_a_walk(build, tags):
    paths = build((LINK, "highway=footway"), nodes={MIDDLE: tags})
    assert units(paths) == (1 if tags in OPEN_GATES else np.inf)


def test_a_gate_on_a_junction_shuts_the_side_way_and_not_the_street(build):
    paths = build((LINK, "highway=footway"), nodes={EAST: "barrier=gate locked=yes"})
    assert units(paths, WEST, (5, 3)) == np.inf
    assert units(paths, (5, 1), (5, 3)) == 2


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("highway=pedestrian area=yes", 1),
        ("place=square", 1),
        ("public_transport=platform", 1),
        ("highway=pedestrian", np.sqrt(2)),
        ("highway=pedestrian area=yes access=private", np.inf),
    ],
)
def test_a_square_is_crossed_and_a_ring_is_walked_round(build, tags, expected):
    assert units(build((DIAMOND, tags))) == expected


@pytest.mark.parametrize("gate", [WEST, EAST])
def test_a_square_is_not_entered_through_a_locked_gate(build, gate):
    paths = build((DIAMOND, "highway=pedestrian area=yes"), nodes={gate: "barrier=gate locked=yes"})
    assert units(paths, (3, 2), (6, 2)) == np.inf
    assert units(paths, (gate[0], 1), (gate[0], 3)) == 2


def test_a_walk_across_a_square_goes_round_its_pond(build):
    pond = [(4.4, 2), (4.5, 2.2), (4.6, 2), (4.5, 1.7), (4.4, 2)]
    paths = build((DIAMOND, ""), (pond, ""), multipolygon="highway=pedestrian")
    assert units(paths) == 2 * np.hypot(0.5, 0.2)


def test_no_node_is_on_a_drive_to_a_house_or_in_a_tunnel(build):
    bare = build()
    drive = build(([WEST, MIDDLE], "highway=service service=driveway"))
    tunnel = build((LINK, "highway=footway tunnel=yes"))
    assert len(drive.lat) == len(tunnel.lat) == len(bare.lat)
    assert units(tunnel) == 1


def test_a_gated_estate_is_dropped_but_an_island_is_kept(build):
    def zigzag(x):
        corners = [(x + step % 2 / 10, step / 20) for step in range(60)]
        return [(list(pair), "highway=footway") for pair in pairwise(corners)]

    road = ([(0, 0), (-1500, 0)], "highway=primary")
    sizes = [len(build(road, *paths).lat) for paths in ([], zigzag(9.5), zigzag(20))]
    assert np.diff(sizes).tolist() == [0, 60]


def test_the_shortest_of_several_links_is_kept():
    starts, ends, metres = np.array([[0, 1, 1, 2], [1, 0, 1, 1], [5, 3, 1, 7]])
    assert link_matrix(starts, ends, metres, 3).toarray().tolist() == [
        [0, 3, 0],
        [0, 0, 7],
        [0] * 3,
    ]
