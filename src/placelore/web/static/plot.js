// The layer's regions on the two main axes of their character, linked to the map.

const PLOT_MARGIN = 24;

class Plot {
  constructor(page) {
    this.page = page;
    this.canvas = byId("plot").querySelector("canvas");
    this.dots = make("canvas");
    new ResizeObserver(() => this.scene && this.show(this.scene)).observe(this.canvas);
    const spot = (event) => L.point(event.offsetX, event.offsetY);
    this.canvas.onpointerdown = (event) => {
      this.from = spot(event);
      this.canvas.setPointerCapture(event.pointerId);
    };
    this.canvas.onpointermove = (event) => {
      if (this.from) this.mark(undefined, L.bounds(this.from, spot(event)));
      else page.hover(this.nearest(spot(event)), true);
    };
    this.canvas.onpointerup = (event) => this.from && this.release(spot(event), event.shiftKey);
    this.canvas.onpointercancel = this.canvas.onpointerleave = () => {
      this.from = null;
      page.hover();
    };
  }

  release(to, comparing) {
    const { min, max } = L.bounds(this.from, to),
      row = this.nearest(to);
    this.from = null;
    if (min.distanceTo(max) > 6) {
      const [low, high] = [min, max].map((corner) => this.scale.untransform(corner));
      this.page.go({
        picked: [low.x, high.y, high.x, low.y].map((value) => value.toFixed(3)).join(),
        region: "",
        other: "",
      });
    } else if (row === undefined) this.page.go({ picked: "" });
    else this.page.choose(row, comparing, true);
  }

  spot(row) {
    const at = 2 * (row - this.scene.layer.first);
    return L.point(this.scene.plot[at], this.scene.plot[at + 1]);
  }

  nearest(point) {
    let best,
      reach = 14;
    for (const [row, spot] of this.spots ?? []) {
      if (spot.distanceTo(point) < reach) [best, reach] = [row, spot.distanceTo(point)];
    }
    return best;
  }

  show(scene) {
    this.scene = scene;
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (!width) return;
    const rows = scene.layer.rows.filter((row) => scene.during.filled[row]);
    const bounds = L.bounds([L.point(0, 0), ...rows.map((row) => this.spot(row))]),
      span = bounds.getSize(),
      middle = bounds.getCenter();
    const across = (width - 2 * PLOT_MARGIN) / (span.x || 1),
      down = (height - 2 * PLOT_MARGIN) / (span.y || 1);
    this.scale = new L.Transformation(
      across,
      width / 2 - across * middle.x,
      -down,
      height / 2 + down * middle.y,
    );
    this.spots = new Map(rows.map((row) => [row, this.scale.transform(this.spot(row))]));
    this.radius = clamp(40 / Math.sqrt(rows.length), 1, 5);

    const pen = cleared(this.dots, width, height);
    pen.fillStyle = "#f4f6f8";
    pen.fillRect(0, 0, width, height);
    this.nameAxes(pen, width, height);
    pen.lineWidth = 0.6;
    for (const thin of [1, 0]) {
      for (const [row, { x, y }] of this.spots) {
        if (scene.during.thin[row] !== thin) continue;
        pen.fillStyle = colourOf(scene, row) ?? GREY;
        if (this.radius < 1.2) pen.fillRect(x - 0.75, y - 0.75, 1.5, 1.5);
        else paintDisc(pen, x, y, this.radius * (thin ? 0.7 : 1), pen.fillStyle, "#1c253066");
      }
    }
    this.mark();
  }

  nameAxes(pen, width, height) {
    const {
      axes: [left, bottom, right, top],
      during,
    } = this.scene;
    const sides = [
      [left, 10, height / 2, -1],
      [right, width - 10, height / 2, 1],
      [top, width / 2, 10, 0],
      [bottom, width / 2, height - 9, 0],
    ];
    pen.font = font(10.5);
    pen.fillStyle = "#5b6673";
    pen.textAlign = "center";
    pen.textBaseline = "middle";
    for (const [category, x, y, turn] of sides.filter(([category]) => category >= 0)) {
      pen.save();
      pen.translate(x, y);
      pen.rotate((turn * Math.PI) / 2);
      pen.fillText(`more ${during.categories[category]}`, 0, 0, height - 10);
      pen.restore();
    }
  }

  /** Ring the open regions and the one pointed at, and draw the box that picks. */
  mark(hovered, dragged) {
    if (!this.spots || !this.canvas.clientWidth) return;
    const { clientWidth: width, clientHeight: height } = this.canvas,
      { region, other, box } = this.scene;
    const pen = cleared(this.canvas, width, height);
    pen.drawImage(this.dots, 0, 0, width, height);
    pen.lineWidth = 2;
    for (const [row, colour] of [
      [region?.row, INK],
      [other?.row, SECOND],
      [hovered, INK],
    ]) {
      const spot = this.spots.get(row);
      if (spot) paintDisc(pen, spot.x, spot.y, this.radius + 3, "transparent", colour);
    }
    const picking =
      dragged ??
      (box &&
        L.bounds(
          [box.slice(0, 2), box.slice(2)].map((corner) => this.scale.transform(L.point(corner))),
        ));
    pen.lineWidth = 1;
    pen.strokeStyle = INK;
    if (picking)
      pen.strokeRect(picking.min.x, picking.min.y, picking.getSize().x, picking.getSize().y);
  }
}
