// Markers that step aside for each other, so that each can be picked. A line leads from one that
// moved to its place.

const FURTHEST_STEP = 4000; // Along the spiral on which a pin looks for room.
const SPIRAL_PIXELS = 8;
const SPIRAL_TURN = 2.4; // The golden angle, in radians.
const SQUARE_PIXELS = 32; // No pin is wider, so it can touch only those of the squares next to it.

class Pins {
  constructor(map) {
    this.map = map;
    this.pins = [];
  }

  /**
   * Make a marker, which `show` puts on the map. The first that is added keeps its place best, and
   * one that would have to move more than `reach` pixels stays put.
   */
  add({ lat, lon }, { className, text, size, tip, colour, reach = Infinity }) {
    const icon = L.divIcon({ className, html: make("span", null, text), iconSize: [size, size] });
    const marker = L.marker([lat, lon], { icon, keyboard: false, zIndexOffset: text ? 1000 : 0 });
    marker.bindTooltip(tip, { direction: "top", offset: [0, -size / 2] });
    if (colour) marker.on("add", () => (marker.getElement().style.background = colour));
    this.pins.push({ marker, home: L.latLng(lat, lon), radius: size / 2 + 1, reach });
    return marker;
  }

  /** Put some markers on the map, or take them off it. */
  show(markers, isShown) {
    for (const marker of markers.filter((one) => this.map.hasLayer(one) !== isShown)) {
      if (isShown) marker.addTo(this.map);
      else marker.remove();
      this.scale = null;
    }
  }

  /** Lay them out for the frame's scale, draw the lines, and keep names from lying under them. */
  paint(labels) {
    const { pen, frame } = labels;
    const shown = this.pins.filter(({ marker }) => this.map.hasLayer(marker));
    const inFrame = ({ x, y }) => ({ x: frame.x(x / frame.scale), y: frame.y(y / frame.scale) });
    if (frame.scale !== this.scale) this.arrange(shown, Math.log2(frame.scale));
    this.scale = frame.scale;
    pen.lineWidth = 1;
    for (const { from, to, radius } of shown) {
      const { x, y } = inFrame(to);
      if (frame.shows(x, y)) labels.take([box(x, y, 2 * radius, 2 * radius)]);
      if (from.equals(to)) continue;
      const home = inFrame(from);
      pen.strokeStyle = "#1c2530a0";
      pen.stroke(new Path2D(`M${x} ${y}L${home.x} ${home.y}`));
      paintDisc(pen, home.x, home.y, 2, INK);
    }
  }

  /** Give each pin the pixel of its place as `from`, and the nearest free one as `to`. */
  arrange(pins, zoom) {
    const squares = new Map();
    const squareOf = ({ x, y }, across = 0, down = 0) =>
      (Math.floor(x / SQUARE_PIXELS) + across) * 2 ** 24 + Math.floor(y / SQUARE_PIXELS) + down;
    const isFree = (point, radius) => {
      const isClear = (other) => other.to.distanceTo(point) >= radius + other.radius;
      const isClearIn = (across, down) =>
        (squares.get(squareOf(point, across, down)) ?? []).every(isClear);
      return [-1, 0, 1].every((across) => [-1, 0, 1].every((down) => isClearIn(across, down)));
    };
    for (const pin of pins) {
      pin.from = this.map.project(pin.home, zoom);
      pin.to = pin.from;
      for (let step = 0; step < FURTHEST_STEP; step++) {
        const distance = SPIRAL_PIXELS * Math.sqrt(step);
        if (distance > pin.reach) break;
        const angle = SPIRAL_TURN * step;
        const point = pin.from.add([distance * Math.cos(angle), distance * Math.sin(angle)]);
        if (!isFree(point, pin.radius)) continue;
        pin.to = point;
        squares.set(squareOf(point), [...(squares.get(squareOf(point)) ?? []), pin]);
        break;
      }
      pin.marker.setLatLng(this.map.unproject(pin.to, zoom));
    }
  }
}
