// The layer's regions on the two main axes of their character, linked to the map.

// These are in pixels.
const PLOT_MARGIN = 24;
const DOT_REACH = 14; // The pointer is on a dot if it is this near.
const SHORTEST_DRAG = 6; // A shorter one is a click.
const SMALLEST_DISC = 1.2; // Dots of a lesser radius are many, and squares are quicker to paint.

class Plot {
  constructor(page) {
    this.page = page;
    this.canvas = byId("plot").querySelector("canvas");
    this.dots = make("canvas"); // The dots are painted once, and copied under each new ring.
    this.dragStart = null;
    const resized = new ResizeObserver(() => {
      if (this.scene) this.show(this.scene);
    });
    resized.observe(this.canvas);
    this.listen();
  }

  listen() {
    const { canvas, page } = this;
    const pixel = (event) => L.point(event.offsetX, event.offsetY);
    canvas.onpointerdown = (event) => {
      this.dragStart = pixel(event);
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (this.dragStart) this.mark(undefined, L.bounds(this.dragStart, pixel(event)));
      else page.hover(this.nearest(pixel(event)), true);
    };
    canvas.onpointerup = (event) => {
      if (this.dragStart) this.release(pixel(event), event.shiftKey);
    };
    const leave = () => {
      this.dragStart = null;
      page.hover();
    };
    canvas.onpointercancel = leave;
    canvas.onpointerleave = leave;
  }

  /** A drag picks the regions in its box. A click opens one region, or else picks none. */
  release(end, comparing) {
    const { min, max } = L.bounds(this.dragStart, end);
    this.dragStart = null;
    if (min.distanceTo(max) > SHORTEST_DRAG) {
      const topLeft = this.scale.untransform(min);
      const bottomRight = this.scale.untransform(max);
      const edges = [topLeft.x, bottomRight.y, bottomRight.x, topLeft.y];
      const picked = edges.map((edge) => edge.toFixed(3)).join();
      this.page.go({ picked, region: "", other: "" });
      return;
    }
    const row = this.nearest(end);
    if (row === undefined) this.page.go({ picked: "" });
    else this.page.choose(row, comparing, true);
  }

  /** Where a region lies on the two axes. */
  position(row) {
    const { layer, plot } = this.scene;
    const start = 2 * (row - layer.first);
    return L.point(plot[start], plot[start + 1]);
  }

  /** The row of the dot that is nearest to a pixel, if any is within reach. */
  nearest(pixel) {
    let nearestRow;
    let least = DOT_REACH;
    for (const [row, dotPixel] of this.pixels ?? []) {
      const distance = dotPixel.distanceTo(pixel);
      if (distance >= least) continue;
      nearestRow = row;
      least = distance;
    }
    return nearestRow;
  }

  show(scene) {
    this.scene = scene;
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (!width) return;
    const rows = scene.layer.rows.filter((row) => scene.during.filled[row]);
    this.scale = this.fitted(rows, width, height);
    this.pixels = new Map(rows.map((row) => [row, this.scale.transform(this.position(row))]));
    this.radius = clamp(40 / Math.sqrt(rows.length), 1, 5);

    const pen = cleared(this.dots, width, height);
    pen.fillStyle = "#f4f6f8";
    pen.fillRect(0, 0, width, height);
    this.nameSides(pen, width, height);
    // Thin regions lie under the others, and are smaller.
    const thinRows = rows.filter((row) => scene.during.thin[row]);
    const soundRows = rows.filter((row) => !scene.during.thin[row]);
    this.paintDots(pen, thinRows, 0.7 * this.radius);
    this.paintDots(pen, soundRows, this.radius);
    this.mark();
  }

  /** The change from positions to pixels that just fits some regions, and the origin, in. */
  fitted(rows, width, height) {
    const bounds = L.bounds([L.point(0, 0), ...rows.map((row) => this.position(row))]);
    const span = bounds.getSize();
    const middle = bounds.getCenter();
    const across = (width - 2 * PLOT_MARGIN) / (span.x || 1);
    const down = (height - 2 * PLOT_MARGIN) / (span.y || 1);
    const left = width / 2 - across * middle.x;
    const top = height / 2 + down * middle.y;
    return new L.Transformation(across, left, -down, top);
  }

  paintDots(pen, rows, radius) {
    pen.lineWidth = 0.6;
    for (const row of rows) {
      const { x, y } = this.pixels.get(row);
      const colour = colourOf(this.scene, row) ?? GREY;
      if (this.radius < SMALLEST_DISC) {
        pen.fillStyle = colour;
        pen.fillRect(x - 0.75, y - 0.75, 1.5, 1.5);
      } else {
        paintDisc(pen, x, y, radius, colour, "#1c253066");
      }
    }
  }

  /** Write at each side the category that grows towards it, if one does. */
  nameSides(pen, width, height) {
    const [left, bottom, right, top] = this.scene.axes;
    const sides = [
      { category: left, x: 10, y: height / 2, angle: -Math.PI / 2 },
      { category: right, x: width - 10, y: height / 2, angle: Math.PI / 2 },
      { category: top, x: width / 2, y: 10, angle: 0 },
      { category: bottom, x: width / 2, y: height - 9, angle: 0 },
    ];
    pen.font = font(10.5);
    pen.fillStyle = "#5b6673";
    pen.textAlign = "center";
    pen.textBaseline = "middle";
    for (const { category, x, y, angle } of sides) {
      if (category < 0) continue;
      pen.save();
      pen.translate(x, y);
      pen.rotate(angle);
      pen.fillText(`more ${this.scene.during.categories[category]}`, 0, 0, height - 10);
      pen.restore();
    }
  }

  /** Ring the open regions and the one pointed at, and draw the box that picks. */
  mark(hovered, dragged) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (!this.pixels || !width) return;
    const pen = cleared(this.canvas, width, height);
    pen.drawImage(this.dots, 0, 0, width, height);
    this.ring(pen, this.scene.region?.row, INK);
    this.ring(pen, this.scene.other?.row, SECOND);
    this.ring(pen, hovered, INK);

    const picking = dragged ?? this.pickedBox();
    if (!picking) return;
    const size = picking.getSize();
    pen.lineWidth = 1;
    pen.strokeStyle = INK;
    pen.strokeRect(picking.min.x, picking.min.y, size.x, size.y);
  }

  ring(pen, row, colour) {
    const pixel = this.pixels.get(row);
    if (!pixel) return;
    pen.lineWidth = 2;
    paintDisc(pen, pixel.x, pixel.y, this.radius + 3, "transparent", colour);
  }

  /** The pixels of the box that the view has picked, or null. */
  pickedBox() {
    if (!this.scene.box) return null;
    const [left, bottom, right, top] = this.scene.box;
    const corners = [L.point(left, bottom), L.point(right, top)];
    return L.bounds(corners.map((corner) => this.scale.transform(corner)));
  }
}
