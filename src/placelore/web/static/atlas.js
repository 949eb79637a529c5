// The page of an atlas: its controls, and what each of them changes.

const NEAR_VIEW_METRES = 2000;

class AtlasPage {
  constructor(model, map, streets, sites) {
    Object.assign(this, {
      model,
      map,
      streets,
      renders: 0,
      state: readState(model.start),
    });
    this.sites = sites && new Sites(this, sites);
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
    const { model } = this,
      { places, texts } = model.totals;
    const cells = model.layers.find(({ name }) => name === GRID)?.size ?? 0,
      regions = model.ids.length - cells;
    byId("summary").textContent = dotted(
      regions && counted(regions, "region"),
      cells && counted(cells, "cell"),
      places && counted(places, "place"),
      texts && counted(texts, "text"),
    );
    offer(
      "layer",
      model.layers.map(({ name }) => [name, spaced(name)]),
    );
    offer("period", [["", "All hours"], ...model.periods.map(({ name }) => [name, name])]);
    offer("city", [
      ...model.hubs.map((row, city) => [city, `Round ${model.label(row)}`]),
      ...(model.hubs.length > 1 ? [[-1, "Everywhere"]] : []),
    ]);
    byId("plot").open = narrow() || (innerWidth >= 1100 && innerHeight >= 620);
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
    const layer =
      this.model.layers.find(({ name }) => name === this.state.layer) ?? this.model.layers[0];
    const placed = moveTo(this.map, this.state.at);
    if (!placed && this.sites) this.fit(this.sites.bounds());
    else if (!placed)
      await this.frame(layer, this.model.city[this.model.rowOf.get(this.state.region)]);
    await this.render();
  }

  /** Fit the map to a layer's regions in one city: by default its largest. */
  async frame(
    layer,
    city = layer.rows.reduce((first, row) => Math.min(first, this.model.city[row]), Infinity),
  ) {
    const rows = layer.rows.filter((row) => this.model.city[row] === city);
    this.fit(this.degrees((await this.model.shapes(layer)).core(rows.length ? rows : layer.rows)));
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

  degrees({ min, max }) {
    return L.latLngBounds(this.map.unproject(min, 0), this.map.unproject(max, 0));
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
    byId("map").addEventListener(
      "keydown",
      (event) =>
        event.key === "Enter" &&
        event.target === byId("map") &&
        this.press(map.getCenter(), event.shiftKey),
    );
    addEventListener(
      "keydown",
      (event) => event.key === "Escape" && event.target !== byId("words") && this.back(),
    );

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
    byId("city").onchange = ({ target }) => {
      document.body.ariaBusy = true;
      const city = Number(target.value),
        layer =
          [this.scene.layer, ...model.layers].find(({ rows }) =>
            rows.some((row) => model.city[row] === city),
          ) ?? this.scene.layer;
      this.frame(layer, city).then(() => this.go({ layer: layer.name, picked: "" }));
    };
    this.finder.listen();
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
    const option = ([value, label]) => make("option", { value }, label);
    fill(
      byId("colour"),
      shadingChoices(this.model, scene).map(([label, choices]) =>
        label && choices.length
          ? make("optgroup", { label }, choices.map(option))
          : choices.map(option),
      ),
    );
    byId("colour").value = scene.shading.key;
    byId("layer").value = scene.layer.name;
    byId("period").value = scene.period ? scene.state.period : "";
    showLegends([shadingLegend(scene), this.sites?.legend]);
    this.outlines.region(scene.region?.rings);
    this.outlines.other(scene.other?.rings);
    for (const repaint of this.painters) repaint();
    this.plot.show(scene);
    this.panel.show(this.finder.forPanel(scene));
    this.hover();
    this.finder.show(scene);
    document.body.ariaBusy = Boolean(this.finder.typing);
  }

  press(latlng, comparing) {
    if (this.sketch.press(latlng)) return;
    const row = this.scene.shapes.at(this.map.project(latlng, 0));
    if (row !== undefined) this.choose(row, comparing);
    else if (this.finder.comparing) this.go({}, false);
  }

  /** Open a region, or make it the second of a comparison. `reveal` brings it into view. */
  async choose(row, comparing, reveal) {
    if (this.finder.typing) await this.finder.ask(false); // What was typed is a step of its own.
    const { model, map, state } = this,
      id = model.ids[row];
    const second =
      (comparing || this.finder.comparing || this.scene.other) &&
      this.scene.region?.filled &&
      id !== state.region;
    const colour = ["types", "words", "none"].includes(state.colour) ? "" : state.colour;
    await this.go(
      second
        ? { other: id }
        : { region: id, other: "", site: "", colour, layer: model.layerOf(row).name },
    );
    const spot = map.unproject((await model.shapes(model.layerOf(row))).spot(row), 0);
    if (reveal && !map.getBounds().contains(spot)) map.panTo(spot);
    this.panel.reveal();
  }

  /** Escape undoes the latest of these. */
  back() {
    if (this.sketch.corners) return this.sketch.set(null);
    if (this.finder.comparing) return this.go({}, false);
    const name = ["other", "region", "picked", "words", "ranked"].find((one) => this.state[one]);
    if (name) this.go({ [name]: "", ...(name === "region" && { site: "" }) });
  }

  pointAt({ latlng, containerPoint }) {
    if (this.sketch.corners) return;
    const { shapes, shading, found } = this.scene,
      point = this.map.project(latlng, 0),
      reach = 5 / 2 ** this.map.getZoom();
    const near = (x, y) => Math.abs(x - point.x) < reach && Math.abs(y - point.y) < reach;
    const row = shapes.at(point),
      points = shading.result?.points;
    const place =
      shading.key === "words" &&
      found.places.slice(0, MOST_MARKS).find(({ name, x, y }) => name && near(x, y));
    const predicted = points ? points.x.findLastIndex((x, i) => near(x, points.y[i])) : -1;
    this.hover(row);
    const rival = this.sites?.rivalAt(near);
    if (place) this.tell(containerPoint, place.name);
    else if (rival) this.tell(containerPoint, rival, "A competitor");
    else if (predicted >= 0)
      this.tell(containerPoint, shading.result.ids[predicted], estimate(shading.result, predicted));
    else if (row !== undefined) this.tellOf(row, containerPoint);
  }

  /** Ring a region on the map and in the plot; none, without a row. */
  hover(row, named) {
    const { shapes, layer } = this.scene,
      shown = row >= layer.first && row < layer.first + layer.size;
    byId("tip").hidden = true;
    byId("map").classList.toggle("pointing", shown);
    if (row !== this.hovered) {
      this.outlines.hovered(shown && shapes.latLngs(row));
      this.plot.mark(row);
    }
    this.hovered = row;
    if (shown && named)
      this.tellOf(row, this.map.latLngToContainerPoint(this.map.unproject(shapes.spot(row), 0)));
  }

  tellOf(row, at) {
    const { shading, during } = this.scene;
    this.tell(
      at,
      this.model.label(row),
      during.filled[row]
        ? dotted(shading.text(row), during.thin[row] && "thin")
        : shading.text(row) || "no data",
    );
  }

  tell({ x, y }, title, text) {
    const tip = byId("tip"),
      size = this.map.getSize();
    fill(tip, make("b", null, title), text);
    tip.hidden = false;
    tip.style.left = `${clamp(x + 14, 4, size.x - tip.offsetWidth - 4)}px`;
    tip.style.top = `${clamp(y - tip.offsetHeight - 8, 4, size.y - tip.offsetHeight - 4)}px`;
  }
}

/** Fill a menu. One with no real choice is hidden. */
function offer(id, choices) {
  fill(
    byId(id),
    choices.map(([value, label]) => make("option", { value }, label)),
  );
  byId(id).parentElement.hidden = choices.length < 2;
}

start(async () => {
  const [facts, places, { map, streets }, sites] = await Promise.all([
    part("atlas"),
    part("places"),
    baseMap(),
    byId("part-sites") && part("sites"),
  ]);
  await new AtlasPage(new Model(facts, places, streets), map, streets, sites).open();
});
