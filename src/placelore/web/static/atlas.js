// The page of an atlas: its controls, and what each of them changes.

const NEAR_VIEW_METRES = 2000;
const EVERYWHERE = -1; // In the menu of cities.
// These give way to likeness while a region is open.
const YIELDING_COLOURINGS = ["types", "words", "none"];

class AtlasPage {
  constructor(model, map, streets, overlays) {
    Object.assign(this, {
      model,
      map,
      streets,
      renders: 0,
      state: readState(model.start),
    });
    this.pins = new Pins(map);
    this.overlays = new Overlays(overlays, this);
    this.painters = [
      canvasLayer(map, "shading", (pen, frame) => this.scene && paintShading(pen, frame, this)),
      canvasLayer(map, "marks", (pen, frame) => this.scene && paintMarks(pen, frame, this)),
    ];
    this.outlines = {
      hovered: outline(map, INK, 1.5),
      region: outline(map, INK, 2.5),
      other: outline(map, SECOND, 2.5),
    };
    this.finder = new Finder(this);
    this.panel = new Panel(this);
    this.plot = new Plot(this);
    this.sketch = new Sketch(this);
  }

  async open() {
    const { model } = this;
    const { places, texts } = model.totals;
    const cells = model.layers.find(({ name }) => name === GRID)?.size ?? 0;
    const regions = model.ids.length - cells;
    byId("summary").textContent = dotted(
      regions && counted(regions, "region"),
      cells && counted(cells, "cell"),
      places && counted(places, "place"),
      texts && counted(texts, "text"),
    );
    const layers = model.layers.map(({ name }) => [name, spaced(name)]);
    const periods = model.periods.map(({ name }) => [name, name]);
    const cities = model.hubs.map((row, city) => [city, `Round ${model.label(row)}`]);
    if (cities.length > 1) cities.push([EVERYWHERE, "Everywhere"]);
    offer("layer", layers);
    offer("period", [["", "All hours"], ...periods]);
    offer("city", cities);

    // The legends of answers need the room that the plot would take.
    const hasAnswers = model.answers.length + this.overlays.all.length > 0;
    const hasRoom = innerWidth >= 1100 && innerHeight >= 620 && !hasAnswers;
    byId("plot").open = narrow() || hasRoom;
    await this.forgetForeignView();
    await this.restore();
    this.listen();
  }

  /**
   * Empty an address whose viewpoint has none of the regions in or near it. It was another city's,
   * from before the file or the served atlas was replaced.
   */
  async forgetForeignView() {
    const { map, model } = this;
    if (!moveTo(map, readState(model.start).at)) return;
    const seen = map.getBounds().extend(map.getCenter().toBounds(2 * NEAR_VIEW_METRES));
    if (this.overlays.all.some((overlay) => overlay.bounds()?.intersects(seen))) return;
    for (const layer of model.layers) {
      const shapes = await model.shapes(layer);
      if (layer.rows.some((row) => seen.intersects(this.degrees(shapes.extent([row]))))) return;
    }
    writeState(BLANK, false);
  }

  /** Show the view that the address names. */
  async restore() {
    document.body.ariaBusy = true;
    this.finder.reset();
    this.state = readState(this.model.start);
    this.fade();
    this.overlays.update(this.state);
    const layer = this.model.layerNamed(this.state.layer);
    if (!moveTo(this.map, this.state.at)) await this.firstView(layer);
    await this.render();
  }

  /** Fit the map to the open region's city, or else to the answers, or else to the layer. */
  async firstView(layer) {
    const { model, state } = this;
    const bounds = this.overlays.bounds();
    const opened = model.rowOf.get(state.region);
    const answered = model.measureFor(state.colour)
      ? model.rowsWithValues(state.colour, layer)
      : [];
    if (opened !== undefined) await this.frame(layer, model.city[opened]);
    else if (bounds) this.fit(await this.withRegions(bounds, layer, answered));
    else await this.frame(answered.length ? { ...layer, rows: answered } : layer);
  }

  /** A box that is widened to hold those of a layer's `rows` that are in the same city. */
  async withRegions(bounds, layer, rows) {
    const { map, model } = this;
    const shapes = await model.shapes(layer);
    const middle = map.project(bounds.getCenter(), 0);
    const [nearest] = ranked(rows, (row) => -middle.distanceTo(L.point(shapes.spot(row))));
    const inCity = rows.filter((row) => model.city[row] === model.city[nearest]);
    return inCity.length ? bounds.extend(this.degrees(shapes.core(inCity))) : bounds;
  }

  /** Fit the map to a layer's regions in one city: by default its largest. */
  async frame(layer, wantedCity) {
    const { model } = this;
    const first = layer.rows.reduce((best, row) => Math.min(best, model.city[row]), Infinity);
    const city = wantedCity ?? first;
    const rows = layer.rows.filter((row) => model.city[row] === city);
    const shapes = await model.shapes(model.layers[layer.number]);
    this.fit(this.degrees(shapes.core(rows.length ? rows : layer.rows)));
    byId("city").value = city;
  }

  fit(bounds, maxZoom = 19) {
    this.map.fitBounds(bounds, {
      paddingTopLeft: [Math.max(10, cardsWidth(this.map)), 16],
      paddingBottomRight: [10, 20],
      maxZoom,
      animate: false,
    });
  }

  degrees(box) {
    return inDegrees(this.map, box);
  }

  /** Over streets the shading lets them show through, by as much as the slider says. */
  fade() {
    const under = Boolean(this.streets) || tiled();
    byId("opacity").value = this.state.opacity || byId("opacity").defaultValue;
    byId("opacity").parentElement.hidden = !under;
    document.body.style.setProperty("--shading", under ? byId("opacity").value : 0.8);
  }

  listen() {
    const { map, model } = this;
    addEventListener("popstate", () => this.restore());
    map.on("moveend", () => {
      clearTimeout(this.moved);
      this.moved = setTimeout(() => this.note({}), 150);
    });
    map.on("click", ({ latlng, originalEvent }) => this.press(latlng, originalEvent.shiftKey));
    map.on("mousemove", (event) => this.pointAt(event));
    map.on("mouseout movestart", () => this.hover());
    byId("map").addEventListener("keydown", ({ key, target, shiftKey }) => {
      if (key === "Enter" && target === byId("map")) this.press(map.getCenter(), shiftKey);
    });
    addEventListener("keydown", ({ key, target }) => {
      if (key === "Escape" && target !== byId("words")) this.back();
    });

    byId("layer").onchange = async ({ target }) => {
      await this.go({ layer: target.value, picked: "" });
      const { layer, shapes } = this.scene;
      if (!map.getBounds().intersects(this.degrees(shapes.extent(layer.rows)))) this.frame(layer);
    };
    byId("period").onchange = ({ target }) => this.go({ period: target.value, picked: "" });
    byId("colour").onchange = ({ target }) =>
      this.go({ colour: target.value, layer: model.layerFor(target.value, this.scene.layer).name });
    byId("opacity").oninput = ({ target }) => {
      this.state.opacity = target.value;
      this.fade();
    };
    byId("opacity").onchange = () => this.note({});
    map.on("streets", () => this.fade());
    byId("city").onchange = ({ target }) => this.goToCity(Number(target.value));
    this.finder.listen();
  }

  /** Go to a city, on another layer if the present one has no region there. */
  async goToCity(city) {
    const { model, scene } = this;
    document.body.ariaBusy = true;
    const isThere = ({ rows }) => rows.some((row) => model.city[row] === city);
    const layer = [scene.layer, ...model.layers].find(isThere) ?? scene.layer;
    await this.frame(layer, city);
    await this.go({ layer: layer.name, picked: "" });
  }

  /** Put into the address what needs no new scene, with the map's viewpoint. */
  note(changes) {
    Object.assign(this.state, { at: viewpoint(this.map) }, changes);
    writeState(this.state, false);
  }

  /** Change the view. That ends any choice of a second region, unless it is `stillComparing`. */
  go(changes, step = true, stillComparing = false) {
    clearTimeout(this.moved);
    this.note({});
    this.finder.stopWaiting();
    this.state = changedState(this.state, changes);
    if (!stillComparing) this.finder.setComparing(false);
    writeState(this.state, step);
    return this.render();
  }

  async render() {
    const turn = ++this.renders;
    document.body.ariaBusy = true;
    const scene = await this.model.scene(this.state);
    if (turn !== this.renders) return;
    this.scene = scene;
    offerShadings(shadingChoices(this.model, scene));
    byId("colour").value = scene.shading.key;
    byId("layer").value = scene.layer.name;
    byId("period").value = scene.period ? scene.state.period : "";
    this.overlays.update(scene.state);
    const overlaid = this.overlays.legends(scene.shading.answer?.markKeys());
    showLegends([shadingLegend(this.model, scene), ...overlaid]);
    this.outlines.region(scene.region?.rings);
    this.outlines.other(scene.other?.rings);
    for (const repaint of this.painters) repaint();
    this.plot.show(scene);
    this.panel.show(this.finder.forPanel(scene));
    this.hover();
    this.finder.show(scene);
    document.body.ariaBusy = Boolean(this.finder.typing);
  }

  /** A press names a mark, or else opens an overlay's item, or else a region. */
  press(latlng, comparing) {
    if (this.sketch.press(latlng)) return;
    const point = this.map.project(latlng, 0);
    const wantsRegion = comparing || this.finder.comparing;
    const found = !wantsRegion && this.foundAt(point);
    const row = this.scene.shapes.at(point);
    if (found?.item !== undefined) found.overlay.choose(found.item);
    else if (found) tell(this.map.latLngToContainerPoint(latlng), found);
    else if (row !== undefined) this.choose(row, comparing);
    else if (this.finder.comparing) this.go({}, false);
  }

  /** What lies over the regions at a point, with its `title` and `text`; or null. */
  foundAt(point) {
    const reach = pointerReach(this.map);
    return (
      this.overlays.at(point, reach) ??
      this.scene.shading.answer?.markAt(point, reach) ??
      this.matchAt(point, reach) ??
      this.overlays.areaAt(point)
    );
  }

  /** The same, among the places that match a search. Their dots are small, and often crowded. */
  matchAt(point, reach) {
    const { shading, found } = this.scene;
    if (shading.key !== "words") return null;
    const isNear = ({ name, x, y }) => name && point.distanceTo([x, y]) < 0.6 * reach;
    const place = found.places.slice(0, MOST_MARKS).find(isNear);
    return place && { title: place.name };
  }

  /** Open a region, or make it the second of a comparison. `reveal` brings it into view. */
  async choose(row, comparing, reveal) {
    if (this.finder.typing) await this.finder.ask(false); // What was typed is a step of its own.
    const { model, map, state, scene } = this;
    const id = model.ids[row];
    const wantsSecond = comparing || this.finder.comparing || scene.other;
    if (wantsSecond && scene.region?.filled && id !== state.region) {
      await this.go({ other: id });
    } else {
      const colour = YIELDING_COLOURINGS.includes(state.colour) ? "" : state.colour;
      const layer = model.layerOf(row).name;
      await this.go({ region: id, other: "", site: "", chosen: "", colour, layer });
    }
    const spot = map.unproject(await model.spotOf(row), 0);
    if (reveal && !map.getBounds().contains(spot)) map.panTo(spot);
    this.panel.reveal();
  }

  /** Escape undoes the latest of these. */
  back() {
    if (this.sketch.corners) return this.sketch.set(null);
    if (this.finder.comparing) return this.go({}, false);
    const name = ["other", "region", "picked", "words", "chosen"].find((one) => this.state[one]);
    if (name === "region") this.go({ region: "", site: "" });
    else if (name) this.go({ [name]: "" });
  }

  /** Name what lies under the pointer. */
  pointAt({ latlng, containerPoint }) {
    if (this.sketch.corners) return;
    const point = this.map.project(latlng, 0);
    const found = !this.finder.comparing && this.foundAt(point);
    const row = found ? undefined : this.scene.shapes.at(point);
    this.hover(row);
    if (found) tell(containerPoint, found);
    else if (row !== undefined) this.tellOf(row, containerPoint);
    if (found?.item !== undefined) byId("map").classList.add("pointing");
  }

  /** Ring a region on the map and in the plot; none, without a row. `named` also names it. */
  hover(row, named) {
    const { shapes, layer } = this.scene;
    const shown = isInLayer(layer, row);
    byId("tip").hidden = true;
    byId("map").classList.toggle("pointing", shown);
    if (row !== this.hovered) {
      this.outlines.hovered(shown && shapes.latLngs(row));
      this.plot.mark(row);
    }
    this.hovered = row;
    if (!shown || !named) return;
    const spot = this.map.unproject(shapes.spot(row), 0);
    this.tellOf(row, this.map.latLngToContainerPoint(spot));
  }

  tellOf(row, at) {
    const { shading } = this.scene;
    const title = this.model.label(row);
    if (shading.leavesOut(row)) tell(at, { title });
    else if (!shading.text(row)) tell(at, { title, text: shading.blank });
    else tell(at, { title, text: dotted(shading.text(row), shading.tagOf(row)) });
  }
}

const menuOption = ([value, label]) => make("option", { value }, label);

function offerShadings(groups) {
  const entries = groups.map(({ label, choices }) => {
    const options = choices.map(menuOption);
    return label && options.length ? make("optgroup", { label }, options) : options;
  });
  fill(byId("colour"), entries);
}

/** Fill a menu. One with no real choice is hidden. */
function offer(id, choices) {
  fill(byId(id), choices.map(menuOption));
  byId(id).parentElement.hidden = choices.length < 2;
}

start(async () => {
  const [facts, places, { answers }, { map, streets }] = await Promise.all([
    part("atlas"),
    part("places"),
    part("answers"),
    baseMap(),
  ]);
  const overRegions = answers.filter(({ regions }) => regions);
  const overlays = answers.filter(({ regions }) => !regions);
  const model = new Model(facts, places, streets, overRegions);
  await new AtlasPage(model, map, streets, overlays).open();
});
