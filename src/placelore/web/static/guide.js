// The page of one person's recommendations or tour, beside the places that they go to.

const CLOSEST_ZOOM_AT_FIRST = 16;
const BESIDE_OR_ON = [
  [0, 0],
  [0, 1],
  [0, -1],
];

class GuidePage {
  constructor(facts, answers, map, streets) {
    Object.assign(this, { facts, map, streets });
    this.backdrop = projected(readPositions(facts.backdrop));
    this.pins = new Pins(map);
    this.overlays = new Overlays(answers, this);
    this.painters = [
      canvasLayer(map, "shading", (pen, frame) => this.overlays.paintShading(pen, frame)),
      canvasLayer(map, "marks", (pen, frame) => this.paint(pen, frame)),
    ];
  }

  open() {
    const { map } = this;
    byId("summary").textContent = this.facts.summary;
    document.body.style.setProperty("--shading", 0.6);
    this.restore();
    addEventListener("popstate", () => this.restore());
    addEventListener("keydown", ({ key }) => {
      if (key === "Escape" && this.state.chosen) this.go({ chosen: "" });
    });
    map.on("moveend", () => {
      clearTimeout(this.moved);
      this.moved = setTimeout(() => this.note(), 150);
    });
    map.on("mousemove", (event) => this.pointAt(event));
    map.on("mouseout movestart", () => (byId("tip").hidden = true));
    map.on("click", (event) => {
      const found = this.pointAt(event);
      if (found?.item !== undefined) found.overlay.choose(found.item);
    });
  }

  /** Show the view that the address names. */
  restore() {
    this.state = readState({ layer: "" });
    if (!moveTo(this.map, this.state.at)) this.fit(this.firstView(), CLOSEST_ZOOM_AT_FIRST);
    this.render();
  }

  /** The answers, and the visits near any list. A trip abroad would shrink the town to a dot. */
  firstView() {
    const { all } = this.overlays;
    const visited = all.find(({ key }) => key === "visited");
    const bounds = this.overlays.bounds(all.filter((overlay) => overlay !== visited));
    const { lat, lon } = this.backdrop;
    if (!bounds) return visited?.bounds() ?? L.latLng(lat[0] ?? 0, lon[0] ?? 0).toBounds(1);
    if (!visited || all[0].key === "tour") return bounds;
    const around = bounds.pad(1);
    const positions = visited.located.map((item) => [visited.lat[item], visited.lon[item]]);
    for (const position of positions.filter((one) => around.contains(one))) bounds.extend(position);
    return bounds;
  }

  fit(bounds, maxZoom) {
    const paddingTopLeft = narrow() ? [30, 56] : [cardsWidth(this.map), 36];
    const options = { paddingTopLeft, paddingBottomRight: [56, 36], maxZoom, animate: false };
    this.map.fitBounds(bounds, options);
  }

  /** Put the map's viewpoint into the address. */
  note() {
    this.state.at = viewpoint(this.map);
    writeState(this.state, false);
  }

  go(changes) {
    this.note();
    this.state = { ...this.state, ...changes };
    writeState(this.state, true);
    this.render();
  }

  render() {
    const focused = document.activeElement.id;
    const others = { label: "Other places", shape: "disc", fill: "#5b6673", size: 4, aside: true };
    this.overlays.update(this.state);
    showLegends([...this.overlays.legends(), !this.streets && { keys: [others] }]);
    for (const repaint of this.painters) repaint();
    fill(byId("panel"), this.overlays.sections());
    byId(focused)?.focus({ preventScroll: true });
    document.body.ariaBusy = false;
  }

  /** Name what lies under the pointer, and return it. */
  pointAt({ latlng, containerPoint }) {
    const point = this.map.project(latlng, 0);
    const found = this.overlays.at(point, pointerReach(this.map)) ?? this.overlays.areaAt(point);
    byId("tip").hidden = true;
    if (found) tell(containerPoint, found);
    return found;
  }

  paint(pen, frame) {
    const labels = new Labels(pen, frame);
    const isMapped = this.streets?.meets(frame);
    if (!isMapped) paintDots(pen, frame, this.backdrop, 0.4);
    this.overlays.paint(labels);
    if (tiled()) return;
    if (isMapped) this.streets.paintNames(labels);
    else this.paintRegionNames(labels);
  }

  paintRegionNames(labels) {
    const { frame } = labels;
    const style = lettering(11.5, 600, INK);
    for (const region of this.facts.regions) {
      const { x, y } = this.map.project(region, 0);
      const lines = labels.wrapped(region.name, style, 110);
      if (lines) labels.block(lines, frame.x(x), frame.y(y), BESIDE_OR_ON, 10);
    }
  }
}

start(async () => {
  const [facts, { answers }, { map, streets }] = await Promise.all([
    part("guide"),
    part("answers"),
    baseMap(),
  ]);
  new GuidePage(facts, answers, map, streets).open();
});
