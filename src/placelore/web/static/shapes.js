// A layer's polygons, or a street map's shapes: tracing them, and finding the one at a point.

const STRAY_SHARE = 0.02; // On each side.

/** A box in pixels at zoom 0, in degrees. */
function inDegrees(map, { min, max }) {
  return L.latLngBounds(map.unproject(min, 0), map.unproject(max, 0));
}

class Shapes {
  /** `first` is the page's number for the layer's first region. */
  constructor(packed, first) {
    this.first = first;
    this.rings = offsets(packed.rings);
    this.starts = offsets(packed.sizes);
    this.corners = projected(readPositions(packed.corners));
    this.spots = projected(readPositions(packed.spots));
    this.boxes = Array.from(packed.rings, (_, i) => this.measure(i));
    const size = (row) => this.box(row).width * this.box(row).height;
    // Where regions overlap, the smaller is drawn on top.
    this.rows = this.boxes.map((_, i) => first + i).sort((a, b) => size(b) - size(a));
  }

  /** The box round the shape with this number, in pixels at zoom 0. */
  measure(i) {
    const { x, y } = this.corners;
    let left = Infinity;
    let top = Infinity;
    let right = -Infinity;
    let bottom = -Infinity;
    for (let at = this.starts[this.rings[i]]; at < this.starts[this.rings[i + 1]]; at++) {
      left = Math.min(left, x[at]);
      right = Math.max(right, x[at]);
      top = Math.min(top, y[at]);
      bottom = Math.max(bottom, y[at]);
    }
    return { left, top, right, bottom, width: right - left, height: bottom - top };
  }

  box(row) {
    return this.boxes[row - this.first];
  }

  spot(row) {
    return { x: this.spots.x[row - this.first], y: this.spots.y[row - this.first] };
  }

  /** The corners of a box round some regions, in pixels at zoom 0. */
  extent(rows) {
    return L.bounds(
      rows.flatMap((row) => [
        [this.box(row).left, this.box(row).top],
        [this.box(row).right, this.box(row).bottom],
      ]),
    );
  }

  /** The same, less the few strays that lie far from all the rest. */
  core(rows) {
    const trimmed = Math.floor(rows.length * STRAY_SHARE);
    const sorted = (axis) => Float64Array.from(rows, (row) => this.spot(row)[axis]).sort();
    const across = sorted("x");
    const down = sorted("y");
    const topLeft = [across[trimmed], down[trimmed]];
    const bottomRight = [across.at(-1 - trimmed), down.at(-1 - trimmed)];
    const most = L.bounds(topLeft, bottomRight).pad(0.5);
    return this.extent(rows.filter((row) => most.contains(L.point(this.spot(row)))));
  }

  /** Call `visit(from, to)` with the range of corners of each of a shape's rings. */
  eachRing(row, visit) {
    const i = row - this.first;
    for (let ring = this.rings[i]; ring < this.rings[i + 1]; ring++) {
      visit(this.starts[ring], this.starts[ring + 1]);
    }
  }

  /** Whether a shape's box is in a frame. */
  meets(frame, row) {
    const { left, top, right, bottom } = this.box(row);
    return (
      frame.x(right) > 0 &&
      frame.x(left) < frame.width &&
      frame.y(bottom) > 0 &&
      frame.y(top) < frame.height
    );
  }

  /** Make a shape the pen's path. */
  trace(pen, frame, row, closed = true) {
    const { x, y } = this.corners;
    pen.beginPath();
    this.eachRing(row, (from, to) => {
      pen.moveTo(frame.x(x[from]), frame.y(y[from]));
      for (let at = from + 1; at < to; at++) pen.lineTo(frame.x(x[at]), frame.y(y[at]));
      if (closed) pen.closePath();
    });
  }

  /** The corners of a line, in a frame. */
  pixels(frame, row) {
    const { x, y } = this.corners;
    const line = [];
    this.eachRing(row, (from, to) => {
      for (let at = from; at < to; at++) line.push([frame.x(x[at]), frame.y(y[at])]);
    });
    return line;
  }

  /** A shape's rings, as Leaflet takes them. */
  latLngs(row) {
    const { lat, lon } = this.corners;
    const rings = [];
    this.eachRing(row, (from, to) =>
      rings.push(Array.from(lat.subarray(from, to), (y, i) => [y, lon[from + i]])),
    );
    return rings;
  }

  /** Whether a point is in a shape: a ray from it then crosses an odd number of edges. */
  holds(row, point) {
    const { left, top, right, bottom } = this.box(row);
    const { x, y } = this.corners;
    if (point.x < left || point.x > right || point.y < top || point.y > bottom) return false;
    let inside = false;
    this.eachRing(row, (from, to) => {
      for (let at = from; at < to; at++) {
        const before = at === from ? to - 1 : at - 1;
        const spansPoint = y[at] > point.y !== y[before] > point.y;
        if (!spansPoint) continue;
        const share = (point.y - y[at]) / (y[before] - y[at]);
        if (point.x < x[at] + share * (x[before] - x[at])) inside = !inside;
      }
    });
    return inside;
  }

  /** Whether a line comes within `reach` of a point. */
  passes(row, point, reach) {
    const corner = (at) => L.point(this.corners.x[at], this.corners.y[at]);
    let isNear = false;
    this.eachRing(row, (from, to) => {
      for (let at = from + 1; at < to && !isNear; at++) {
        isNear = L.LineUtil.pointToSegmentDistance(point, corner(at - 1), corner(at)) <= reach;
      }
    });
    return isNear;
  }

  /** The row of the topmost shape that holds a point, if any does. */
  at(point) {
    return this.rows.findLast((row) => this.holds(row, point));
  }
}
