// Markers that step aside for each other, so that each can be picked. A line leads from one that moved to its place.

const FURTHEST_STEP = 4000; // Along the spiral on which a pin looks for room.

class Pins {
  constructor(map) {
    Object.assign(this, { map, pins: [] });
  }

  /** The first added keeps its place best. One that would have to move more than `reach` pixels stays put. */
  add({ lat, lon }, { className, text, size, tip, reach = Infinity }) {
    const icon = L.divIcon({ className, html: make("span", null, text), iconSize: [size, size] });
    const marker = L.marker([lat, lon], {
      icon,
      keyboard: false,
      zIndexOffset: text ? 1000 : 0,
    }).addTo(this.map);
    marker.bindTooltip(tip, { direction: "top", offset: [0, -size / 2] });
    this.pins.push({ marker, home: L.latLng(lat, lon), radius: size / 2 + 1, reach });
    return marker;
  }

  /** Lay them out for the frame's scale, draw the lines, and keep names from being written under them. */
  paint(labels) {
    const { pen, frame } = labels;
    if (frame.scale !== this.scale) this.arrange(frame.scale);
    pen.lineWidth = 1;
    for (const { from, to, radius } of this.pins) {
      const [[x, y], [homeX, homeY]] = [to, from].map((point) => [
        frame.x(point.x / frame.scale),
        frame.y(point.y / frame.scale),
      ]);
      if (frame.shows(x, y)) labels.take([box(x, y, 2 * radius, 2 * radius)]);
      if (from.equals(to)) continue;
      pen.strokeStyle = "#1c2530a0";
      pen.stroke(new Path2D(`M${x} ${y}L${homeX} ${homeY}`));
      paintDisc(pen, homeX, homeY, 2, INK);
    }
  }

  arrange(scale) {
    const squares = new Map(),
      side = 32,
      square = ({ x, y }, i = 0, j = 0) =>
        (Math.floor(x / side) + i) * 2 ** 24 + Math.floor(y / side) + j;
    const free = (point, radius) =>
      [-1, 0, 1].every((i) =>
        [-1, 0, 1].every((j) =>
          (squares.get(square(point, i, j)) ?? []).every(
            (other) => other.to.distanceTo(point) >= radius + other.radius,
          ),
        ),
      );
    for (const pin of this.pins) {
      pin.to = pin.from = this.map.project(pin.home, Math.log2(scale));
      for (let step = 0; step < FURTHEST_STEP; step++) {
        const distance = 8 * Math.sqrt(step),
          point = pin.from.add([distance * Math.cos(2.4 * step), distance * Math.sin(2.4 * step)]);
        if (distance > pin.reach) break;
        if (!free(point, pin.radius)) continue;
        pin.to = point;
        squares.set(square(point), [...(squares.get(square(point)) ?? []), pin]);
        break;
      }
      pin.marker.setLatLng(this.map.unproject(pin.to, Math.log2(scale)));
    }
    this.scale = scale;
  }
}
