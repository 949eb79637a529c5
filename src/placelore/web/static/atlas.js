// The page of an atlas: its controls, and what each of them changes.

class AtlasPage {
  constructor(model, map) {
    Object.assign(this, { model, map, comparing: false, renders: 0, state: readState(model.start) });
    map.setView([0, 0], 1);
    this.repaint = canvasLayer(map, (pen, frame) => this.scene && paintScene(pen, frame, model, this.scene));
    this.outlines = { hovered: outline(map, INK, 1.5), region: outline(map, INK, 2.5), other: outline(map, SECOND, 2.5) };
    this.pin = L.circleMarker([0, 0], { radius: 6, color: "white", weight: 2, fillColor: SECOND, fillOpacity: 1, interactive: false, pane: "markerPane" });
    this.panel = new Panel(this);
    this.plot = new Plot(this);
    this.sketch = new Sketch(this);
  }

  async open() {
    const { model } = this, { places, texts } = model.totals;
    byId("summary").textContent = dotted(counted(model.ids.length, "region"), places && counted(places, "place"), texts && counted(texts, "text"));
    if (!model.searchable) byId("words").placeholder = byId("words").ariaLabel = "The name of a region";
    offer("layer", model.layers.map(({ name }) => [name, spaced(name)]));
    offer("period", [["", "All hours"], ...model.periods.map(({ name }) => [name, name])]);
    offer("city", [...model.hubs.map((row, city) => [city, `Round ${model.label(row)}`]), ...(model.hubs.length > 1 ? [[-1, "Everywhere"]] : [])]);
    byId("plot").open = innerWidth <= 860 || (innerWidth >= 1100 && innerHeight >= 620);
    await this.restore();
    this.listen();
  }

  /** Show the view that the address names. */
  async restore() {
    document.body.ariaBusy = true;
    this.state = readState(this.model.start);
    const layer = this.model.layers.find(({ name }) => name === this.state.layer) ?? this.model.layers[0];
    if (!moveTo(this.map, this.state.at)) await this.frame(layer, this.model.city[this.model.rowOf.get(this.state.region)]);
    await this.render();
  }

  /** Fit the map to a layer's regions in one city: by default its largest. */
  async frame(layer, city = layer.rows.reduce((first, row) => Math.min(first, this.model.city[row]), Infinity)) {
    const rows = layer.rows.filter((row) => this.model.city[row] === city);
    const { min, max } = (await this.model.shapes(layer)).extent(rows.length ? rows : layer.rows);
    const bounds = L.latLngBounds(this.map.unproject(min, 0), this.map.unproject(max, 0));
    const cards = innerWidth > 860 ? Math.min(280, 0.3 * this.map.getSize().x) : 10;
    this.map.fitBounds(bounds, { paddingTopLeft: [cards, 16], paddingBottomRight: [10, 20], animate: false });
    byId("city").value = city;
  }

  listen() {
    const { map, model } = this;
    addEventListener("popstate", () => this.restore());
    map.on("moveend", () => {
      clearTimeout(this.moved);
      this.moved = setTimeout(() => writeState(Object.assign(this.state, { at: viewpoint(map) }), false), 150);
    });
    map.on("click", ({ latlng, originalEvent }) => this.press(latlng, originalEvent.shiftKey));
    map.on("mousemove", (event) => this.pointAt(event));
    map.on("mouseout movestart", () => this.hover());
    byId("map").addEventListener("keydown", (event) => event.key === "Enter" && event.target === byId("map") && this.press(map.getCenter(), event.shiftKey));
    addEventListener("keydown", (event) => event.key === "Escape" && event.target !== byId("words") && this.back());

    byId("layer").onchange = async ({ target }) => {
      await this.go({ layer: target.value, picked: "" });
      const { layer, shapes } = this.scene;
      if (!this.inView(shapes.extent(layer.rows))) this.frame(layer);
    };
    byId("period").onchange = ({ target }) => this.go({ period: target.value, picked: "" });
    byId("colour").onchange = ({ target }) => this.go({ colour: target.value });
    byId("city").onchange = ({ target }) => {
      document.body.ariaBusy = true;
      const city = Number(target.value), layer = [this.scene.layer, ...model.layers].find(({ rows }) => rows.some((row) => model.city[row] === city)) ?? this.scene.layer;
      this.frame(layer, city).then(() => this.go({ layer: layer.name, picked: "" }));
    };
    const ask = () => {
      const words = byId("words").value, keeping = this.comparing ? {} : { region: "", other: "", colour: "", picked: "" };
      this.typing = clearTimeout(this.typing);
      this.go({ words, ...keeping }, !this.state.words || Boolean(this.state.region));
    };
    byId("words").oninput = () => {
      document.body.ariaBusy = true;
      clearTimeout(this.typing);
      this.typing = setTimeout(ask, 200);
    };
    byId("words").addEventListener("keydown", (event) => event.key === "Enter" && ask());
  }

  inView({ min, max }) {
    return this.map.getBounds().intersects(L.latLngBounds(this.map.unproject(min, 0), this.map.unproject(max, 0)));
  }

  go(changes, step = true) {
    this.state = { ...this.state, ...changes };
    if (!this.state.region) this.setComparing(false);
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
    fill(byId("colour"), shadingChoices(this.model, scene).map(([label, choices]) =>
      label && choices.length ? make("optgroup", { label }, choices.map(option)) : choices.map(option)));
    byId("colour").value = scene.shading.key;
    byId("layer").value = scene.layer.name;
    byId("period").value = scene.period ? scene.state.period : "";
    if (!this.typing) byId("words").value = scene.state.words;
    fill(byId("legend"), legend(scene));
    this.outlines.region(scene.region?.rings);
    this.outlines.other(scene.other?.rings);
    this.repaint();
    this.plot.show(scene);
    // While a second region is being chosen, it can be looked for by name.
    this.panel.show(this.comparing && scene.found && scene.state.words !== this.wordsBefore ? { ...scene, region: null } : scene);
    this.hover();
    this.point();
    document.body.ariaBusy = Boolean(this.typing);
  }

  press(latlng, comparing) {
    if (this.sketch.corners) return this.sketch.add(latlng);
    const row = this.scene.shapes.at(this.map.project(latlng, 0));
    if (row !== undefined) this.choose(row, comparing);
  }

  /** Open a region, or make it the second of a comparison. `reveal` brings it into view. */
  async choose(row, comparing, reveal) {
    const { model, map, state } = this, id = model.ids[row];
    const second = (comparing || this.comparing || this.scene.other) && this.scene.region?.filled && id !== state.region;
    const colour = ["types", "words"].includes(state.colour) ? "" : state.colour;
    this.setComparing(false);
    await this.go(second ? { other: id } : { region: id, other: "", site: "", colour, layer: model.layerOf(row).name });
    const spot = map.unproject((await model.shapes(model.layerOf(row))).spot(row), 0);
    if (reveal && !map.getBounds().contains(spot)) map.panTo(spot);
    if (reveal && innerWidth <= 860) byId("map").scrollIntoView();
  }

  setComparing(comparing) {
    if (comparing !== this.comparing) announce(comparing && "Choose the second region: on the map, in a list, or by its name.");
    this.comparing = comparing;
    this.wordsBefore = this.state.words;
    byId("compare")?.setAttribute("aria-pressed", comparing);
  }

  /** Escape undoes the latest of these. */
  back() {
    if (this.sketch.corners) return this.sketch.set(null);
    if (this.comparing) {
      this.setComparing(false);
      return this.render();
    }
    const name = ["other", "region", "picked", "words"].find((one) => this.state[one]);
    if (name) this.go({ [name]: "", ...(name === "region" && { site: "" }) });
  }

  pointAt({ latlng, containerPoint }) {
    if (this.sketch.corners) return;
    const { shapes, shading, found } = this.scene, point = this.map.project(latlng, 0), reach = 5 / 2 ** this.map.getZoom();
    const near = (x, y) => Math.abs(x - point.x) < reach && Math.abs(y - point.y) < reach;
    const row = shapes.at(point), points = shading.result?.points;
    const place = shading.key === "words" && found.places.slice(0, MOST_MARKS).find(({ name, x, y }) => name && near(x, y));
    const predicted = points ? points.x.findLastIndex((x, i) => near(x, points.y[i])) : -1;
    this.hover(row);
    if (place) this.tell(containerPoint, place.name);
    else if (predicted >= 0) this.tell(containerPoint, shading.result.ids[predicted], estimate(shading.result, predicted));
    else if (row !== undefined) this.tellOf(row, containerPoint);
  }

  /** Ring a region on the map and in the plot; none, without a row. */
  hover(row, named) {
    const { shapes, layer } = this.scene, shown = row >= layer.first && row < layer.first + layer.size;
    byId("tip").hidden = true;
    byId("map").classList.toggle("pointing", shown);
    if (row !== this.hovered) {
      this.outlines.hovered(shown && shapes.latLngs(row));
      this.plot.mark(row);
    }
    this.hovered = row;
    if (shown && named) this.tellOf(row, this.map.latLngToContainerPoint(this.map.unproject(shapes.spot(row), 0)));
  }

  tellOf(row, at) {
    const { shading, during } = this.scene;
    this.tell(at, this.model.label(row), during.filled[row] ? dotted(shading.text(row), during.thin[row] && "thin") : "no data");
  }

  tell({ x, y }, title, text) {
    const tip = byId("tip"), size = this.map.getSize();
    fill(tip, make("b", null, title), text);
    tip.hidden = false;
    tip.style.left = `${clamp(x + 14, 4, size.x - tip.offsetWidth - 4)}px`;
    tip.style.top = `${clamp(y - tip.offsetHeight - 8, 4, size.y - tip.offsetHeight - 4)}px`;
  }

  /** Mark a place on the map; none, without one. */
  point(place) {
    this.pin.unbindTooltip().remove();
    if (!place) return;
    this.pin.setLatLng([place.lat, place.lon]).addTo(this.map);
    this.pin.bindTooltip(make("b", null, place.name), { permanent: true, direction: "top", offset: [0, -4] });
  }
}

/** Fill a menu. One with no real choice is hidden. */
function offer(id, choices) {
  fill(byId(id), choices.map(([value, label]) => make("option", { value }, label)));
  byId(id).parentElement.hidden = choices.length < 2;
}

start(async () => {
  const [facts, places, map] = await Promise.all([part("atlas"), part("places"), baseMap()]);
  await new AtlasPage(new Model(facts, places), map).open();
});
