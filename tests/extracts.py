"""A small port town as OpenStreetMap XML, cut at its box as an extract is.

One unit is 0.001°, or 111 m.
"""

from xml.sax.saxutils import quoteattr

SIDE = 20


def at(x, y):
    """(lat, lon)"""
    return y / 1000, 10 + x / 1000


def square(x, y, side):
    return [(x, y), (x + side, y), (x + side, y + side), (x, y + side), (x, y)]


def port_xml(district="Oldtown"):
    """The sea lies east of x = 16. A river along x = 8.5 has one bridge, at y = 10.

    Ways come before their nodes.
    """
    numbers, ways, tagged = {}, [], {}

    def tags_of(tags):
        return "".join(
            f"<tag k={quoteattr(k.replace('__', ':'))} v={quoteattr(v)}/>" for k, v in tags.items()
        )

    def way(corners, **tags):
        nodes = "".join(
            f'<nd ref="{numbers.setdefault(corner, len(numbers) + 1)}"/>' for corner in corners
        )
        ways.append(f'<way id="{len(ways) + 1}">{nodes}{tags_of(tags)}</way>')
        return f'<member type="way" ref="{len(ways)}" role="outer"/>'

    def node(corner, **tags):
        tagged[numbers.setdefault(corner, len(numbers) + 1)] = tags_of(tags)

    for i in range(1, 16):
        way(
            [(i, y) for y in range(1, 20)],
            highway="residential",
            name=f"Avenue {i}",
            **({"name__sv": "Fjärde allén", "name__etymology": "Four"} if i == 4 else {}),
        )
    for y in range(1, 20):
        for part in [range(1, 16)] if y == 10 else [range(1, 9), range(9, 16)]:
            way(
                [(x, y) for x in part],
                highway="primary" if y == 10 else "residential",
                name=f"Street {y}",
            )
    way([(8, 3), (9, 3)], highway="motorway")
    way([(8, 4), (9, 4)], highway="footway", access="private")
    way([(0.5, 0.5), (0.5, 19.5)], railway="rail")
    way([(16, -5), (16, 0.5), (16, 10), (16, 19.5), (16, 25)], natural="coastline")
    way(square(18, 9, 1), natural="coastline")
    way([(8.3, 0), (8.7, 0), (8.7, 20), (8.3, 20), (8.3, 0)], natural="water", name="Slow River")
    way(
        [(2, 23), (2, 19.6), (2, 17), (5, 17), (5, 19.6), (5, 23), (2, 23)],
        leisure="park",
        name="North Park",
    )
    way(square(10, 2, 4), landuse="industrial")
    way(
        square(3.1, 9.1, 0.8),
        place="square",
        name="Tori",
        name__en="Market Square",
        wikipedia="en:Tori",
    )
    way(
        square(1.1, 12.1, 0.8),
        building="train_station",
        name="Central Station",
        alt_name="Terminus; www.rail.example.org",
        official_name="Royal Victoria Railway Station",
        wikidata="Q1",
    )
    way(
        square(5.2, 5.2, 0.6),
        building="house",
        name="Villa Secret",
        alt_name="Secret Manor",
        tourism="attraction",
        wikidata="Q2",
    )
    way(square(6.2, 6.2, 0.6), building="apartments", name="Secret Court", tourism="attraction")
    way(square(7.2, 7.2, 0.1), building="yes", name="Secret Cottage")
    way([(5, 5.5), (5.2, 5.5)], highway="service", service="driveway", name="Secret Drive")
    node((4.5, 4.5), place="suburb", name=district)
    node((12.5, 15.5), place="suburb", name="Saint-Jean")
    node((15.5, 10.5), amenity="ferry_terminal", name="Ferry Quay")
    for i in range(180):
        kind = [{"amenity": "cafe"}, {"amenity": "bar"}, {"shop": "books"}, {"office": "it"}][
            i // 45
        ]
        node((1.3 + i // 13 + 0.01, 1.4 + 1.35 * (i % 13)), name=f"Business {i}", **kind)
    lake = (
        way([(11, 12), (13, 12), (13, 14)])
        + way([(11, 12), (11, 14), (13, 14)])
        + way(square(11.5, 12.5, 1))
    )
    relation = (
        f'<relation id="1">{lake}{tags_of({"type": "multipolygon", "natural": "water"})}</relation>'
    )
    nodes = [
        '<node id="{}" lat="{:.7f}" lon="{:.7f}">{}</node>'.format(
            number, *at(x, y), tagged.get(number, "")
        )
        for (x, y), number in numbers.items()
        if 0 <= y <= SIDE
    ]
    bounds = '<bounds minlat="0" minlon="10" maxlat="0.02" maxlon="10.02"/>'
    return "\n".join(['<osm version="0.6">', bounds, relation, *ways, *reversed(nodes), "</osm>"])
