// An answer that is drawn over the map: as numbered pins, as discs of several sizes, or as dots,
// lines and areas that a measure colours.
//
// Its page has `map`, `pins`, `state`, `go(changes)`, `render()` and `fit(bounds, maxZoom)`.

// Sites take these in turn, so that each catchment can be told from its neighbours. The colours
// that a scale has come last. The grounds of a plan never overlap, so they all take the first.
const SITE_COLOURS = ["#007a5a", "#b0287c", "#0b5d9a", "#8a6d00", "#d96a00", "#4b36a8", "#6b4a2b"];
const VISITED = "#2f7fc1";
const CASING = "#ffffffd0";
const PIN_SIZE = 26;
const SAME_CITY_M = 80000;
const LEAST_VIEW_M = 800;
const CLOSEST_ZOOM_ON_ITEM = 17;
const FEW_DOTS = 200; // Up to so many in view are drawn large, and names keep clear of them.
const CROWDED_DOTS = 2000;
const CLEAR_STEP_PIXELS = 12; // No name is so low that it would fit between two such steps.
const FAINT = 0.35; // The strength of the other sites' ground, while one is chosen.

// How each role of `look.Figures` is drawn: the strength of its fill, and its line.
const FIGURE_STYLES = {
  own: { tint: 0, lineWidth: 2.5 },
  catchment: { tint: 0.1, lineWidth: 2 },
  gain: { tint: 0.5, lineWidth: 0 },
  route: { tint: 0, lineWidth: 3.5 },
  link: { tint: 0, lineWidth: 2.5, dashes: [2, 7] },
};

class Overlay extends Answer {
  constructor(facts, page) {
    super(facts);
    this.page = page;
    this.points = projected(facts);
    this.figures = facts.figures.map((one) => ({ ...one, shapes: new Shapes(one.shapes, 0) }));
    this.located = this.items.filter((item) => Number.isFinite(facts.lat[item]));
    this.isPinned = Boolean(facts.numbers || facts.sizes);
    this.hasCatchments = this.figures.some(({ role }) => role === "catchment");
    this.isPlan = this.figures.some(({ role }) => role === "gain");
    this.listed = this.isPinned ? 2 * LISTED : LISTED;

    // An item that has a shape of its own needs no dot.
    const own = this.figures.filter(({ role }) => role === "own");
    const shaped = new Set(own.flatMap(({ owners }) => [...owners]));
    const dotAt = (x, item) => (this.isPinned || shaped.has(item) ? NaN : x);
    this.dots = { x: this.points.x.map(dotAt), y: this.points.y };
    this.hasDots = this.dots.x.some(Number.isFinite);
    this.hasAreas = own.some(({ closed }) => closed);

    this.markers = new Map(this.isPinned ? this.located.map((item) => [item, this.pin(item)]) : []);
    this.ends = facts.marks.filter(({ role }) => role === "end").flatMap((ends) => this.flag(ends));
  }

  nameOf(item) {
    return this.names[item] || `Row ${item + 1}`;
  }

  pin(item) {
    const position = { lat: this.lat[item], lon: this.lon[item] };
    const remark = this.hasCatchments ? this.codes[item] : this.remarksOn(item)[0];
    const tip = make("span", null, make("b", null, this.nameOf(item)), remark);
    const style = this.sizes ? this.discStyle(item) : this.pinStyle(item);
    return this.page.pins.add(position, { tip, ...style }).on("click", () => this.choose(item));
  }

  pinStyle(item) {
    const colour = this.colourOf(item);
    return { className: "pin", text: this.numbers[item], size: PIN_SIZE, colour };
  }

  /** A disc grows with its item's size. It steps aside only a little, as there may be many. */
  discStyle(item) {
    this.largest ??= this.sizes.reduce((most, size) => Math.max(most, size), 1);
    const growth = this.largest > 1 ? 12 : 2;
    const size = Math.round(10 + growth * Math.sqrt(this.sizes[item] / this.largest));
    return { className: "been", size, reach: 110 };
  }

  /** Pin the ends of a tour, each by its first letter. */
  flag({ names, points }) {
    const { lat, lon } = readPositions(points);
    return names.map((name, i) => {
      const style = { className: "pin", text: name[0], size: 20, colour: INK };
      const tip = make("b", null, name);
      return this.page.pins.add({ lat: lat[i], lon: lon[i] }, { tip, ...style });
    });
  }

  /** Take from the view whether it is hidden, the measure that is drawn, and the chosen item. */
  update(state) {
    const [chosenKey, chosenItem] = state.chosen.split("/");
    const wanted = new URLSearchParams(state.measures).get(this.key);
    const measure = this.measures.find(({ name }) => name === wanted) ?? this.measures[0];
    this.hidden = state.hidden.split(",").includes(this.key);
    this.chosen = chosenKey === this.key && !this.hidden ? this.items[chosenItem - 1] : undefined;
    this.page.pins.show([...this.markers.values(), ...this.ends], !this.hidden);
    if (this.order && measure === this.measure) return;
    this.measure = measure;
    this.scale = measure && !this.isPinned && scaleOf(measure, [...measure.values], "rows");
    this.order = this.inOrder();
  }

  /** Pins and classes keep the table's order. Amounts start with the highest. */
  inOrder() {
    if (!this.scale || this.scale.classes) return this.items;
    const { values } = this.measure;
    const blank = this.items.filter((item) => Number.isNaN(values[item]));
    return [...ranked(this.items, (item) => values[item]), ...blank];
  }

  colourOf(item) {
    if (this.isPlan) return SITE_COLOURS[0];
    if (this.hasCatchments) return SITE_COLOURS[item % SITE_COLOURS.length];
    if (this.sizes) return VISITED;
    if (!this.scale) return SECOND;
    return this.scale.colour(this.measure.values[item]) ?? NO_VALUE;
  }

  /** The box round some items and their figures: by default, all in the first one's city. */
  bounds(items = this.inFirstCity()) {
    if (!items.length) return null;
    const bounds = L.latLngBounds(items.map((item) => [this.lat[item], this.lon[item]]));
    bounds.extend(bounds.getCenter().toBounds(this.hasCatchments ? 0 : LEAST_VIEW_M));
    const wanted = new Set(items);
    const isWanted = (owner) => wanted.has(owner) || (owner >= this.size && items.length > 1);
    for (const { shapes, owners } of this.figures) {
      const rows = shapes.rows.filter((row) => isWanted(owners[row]));
      if (rows.length) bounds.extend(inDegrees(this.page.map, shapes.extent(rows)));
    }
    return bounds.pad(0.05);
  }

  /** The items in the city of the first one that lies near the atlas. */
  inFirstCity() {
    const position = (item) => L.latLng(this.lat[item], this.lon[item]);
    const near = this.located.filter((item) => !this.far?.[item]);
    const first = near.length > 0 && position(near[0]);
    return near.filter((item) => position(item).distanceTo(first) < SAME_CITY_M);
  }

  /** Open an item in the list. `reveal` also takes the map to it. */
  async choose(item, reveal) {
    const chosen = `${this.key}/${item + 1}`;
    await this.page.go({ chosen, region: "", other: "", site: "", words: "", picked: "" });
    if (reveal && Number.isFinite(this.lat[item])) {
      this.page.fit(this.bounds([item]).pad(0.2), CLOSEST_ZOOM_ON_ITEM);
    }
    const row = byId(`${this.key}-${item}`);
    row?.focus({ preventScroll: true });
    row?.parentElement.scrollIntoView({ block: "nearest" });
  }

  /** The `title` and `text` of the dot, line or mark near a point, with its `item` if it is one. */
  at(point, reach) {
    const item = nearestPoint(this.dots, point, reach) ?? this.lineAt(point, reach);
    return item === undefined ? this.markAt(point, reach) : this.told(item);
  }

  lineAt(point, reach) {
    const lines = this.figures.find(({ role, closed }) => role === "own" && !closed);
    const row = lines?.shapes.rows.findLast((one) => lines.shapes.passes(one, point, reach));
    return lines?.owners[row];
  }

  /** The same for the area that holds a point. Of several catchments, the nearest site's counts. */
  areaAt(point) {
    if (!this.scale && !this.hasCatchments) return null; // Bare outlines leave the regions open.
    const areas = this.figures.find(({ role, closed }) => closed && role !== "gain");
    const holding = areas?.shapes.rows.filter((row) => areas.shapes.holds(row, point)) ?? [];
    if (!holding.length) return null;
    const items = holding.map((row) => areas.owners[row]);
    if (!this.hasCatchments) return this.told(items.at(-1));
    const distance = (item) => point.distanceTo([this.points.x[item], this.points.y[item]]);
    return this.told(ranked(items, distance).at(-1) ?? items[0]);
  }

  told(item) {
    const title = this.nameOf(item);
    if (this.hasCatchments) return { item, title, text: `Site ${this.numbers[item]}` };
    const value = this.scale && (this.scale.text(this.measure.values[item]) || this.measure.blank);
    return { item, title, text: dotted(value, this.remarksOn(item)[0], this.tagOf(item)) };
  }

  /** Paint its own areas, which lie under the streets as the regions' shading does. */
  paintShading(pen, frame) {
    for (const { role, closed, shapes, owners } of this.figures) {
      if (role !== "own" || !closed || !this.scale) continue;
      for (const row of shapes.rows.filter((one) => shapes.meets(frame, one))) {
        shapes.trace(pen, frame, row);
        pen.fillStyle = this.colourOf(owners[row]);
        pen.fill("evenodd");
      }
    }
  }

  /** Paint all the rest but its pins, which the page lays out with those of other overlays. */
  paint(labels) {
    const { pen, frame } = labels;
    for (const figures of this.figures.toReversed()) this.paintFigures(pen, frame, figures);
    this.paintMarks(pen, frame);
    this.paintPoints(labels);
    for (const { role, shapes } of this.figures) {
      if (role === "route") keepClearOf(labels, shapes);
    }
  }

  paintPoints(labels) {
    const { pen, frame } = labels;
    const shown = pointsInView(frame, this.dots);
    const areFew = shown.length <= FEW_DOTS;
    const radius = areFew ? 5.5 : 4;
    const pixel = (item) => ({ x: frame.x(this.dots.x[item]), y: frame.y(this.dots.y[item]) });
    pen.lineWidth = radius / 5;
    for (const item of this.rarestLast(shown)) {
      const { x, y } = pixel(item);
      if (areFew) labels.take([box(x, y, radius, radius)]);
      if (shown.length <= CROWDED_DOTS) {
        paintDisc(pen, x, y, radius, this.colourOf(item), "#1c2530b0");
      } else {
        pen.fillStyle = this.colourOf(item); // Squares are far quicker to paint.
        pen.fillRect(x - 2, y - 2, 4, 4);
      }
    }
    if (!shown.includes(this.chosen)) return;
    const { x, y } = pixel(this.chosen);
    pen.lineWidth = 3;
    paintDisc(pen, x, y, 9, this.colourOf(this.chosen), INK);
  }

  /** Some items in an order in which a common class cannot bury the dots of a rare one. */
  rarestLast(items) {
    if (!this.scale?.classes) return items;
    const { values } = this.measure;
    const counts = new Map();
    for (const item of items) counts.set(values[item], (counts.get(values[item]) ?? 0) + 1);
    return ranked(items, (item) => counts.get(values[item]));
  }

  paintFigures(pen, frame, { role, closed, shapes, owners }) {
    const { tint, lineWidth, dashes = [] } = FIGURE_STYLES[role];
    const isShaded = role === "own" && closed && this.scale;
    const fadesOthers = this.hasCatchments && this.chosen !== undefined;
    const rows = shapes.rows.filter((row) => shapes.meets(frame, row));
    // The better sites are drawn over the worse, and the chosen one over all.
    const precedence = (row) => (owners[row] === this.chosen ? -1 : owners[row]);
    pen.save();
    pen.lineCap = "round";
    pen.setLineDash(dashes);
    for (const row of ranked(rows, precedence)) {
      const isChosen = owners[row] === this.chosen;
      const strength = fadesOthers && !isChosen ? FAINT : 1;
      const colour = this.colourOf(owners[row]);
      shapes.trace(pen, frame, row, closed);
      pen.globalAlpha = strength * tint;
      pen.fillStyle = colour;
      if (tint) pen.fill("evenodd");
      pen.globalAlpha = strength;
      const stroke = (strokeStyle, width) =>
        Object.assign(pen, { strokeStyle, lineWidth: width }).stroke();
      if (isShaded) {
        stroke(isChosen ? INK : "#1c253080", isChosen ? 3 : 0.8);
      } else if (lineWidth) {
        const width = isChosen ? lineWidth + 1.5 : lineWidth;
        stroke(role === "own" && this.scale ? INK : CASING, width + 2);
        stroke(colour, width);
      }
    }
    pen.restore();
  }

  /** Its legend, less the marks that the keys in `explained` have already. */
  legend(explained) {
    const isNew = ({ label, shape }) =>
      !explained.some((key) => key.label === label && key.shape === shape);
    const figures = this.figures.map((one) => figureKey(one, this.colourOf(0)));
    const keys = [...figures, ...this.markKeys().filter(isNew)];
    const findings = this.findings();
    if (!this.scale) {
      const disc = { shape: "disc", fill: this.colourOf(0) };
      const line = { shape: "line", stroke: this.colourOf(0), lineWidth: 2.5 };
      const symbol = this.isPinned || this.hasDots ? disc : line;
      const own = { ...symbol, label: this.label || "A row of the table" };
      const list = this.numbers && this.pinList();
      return { title: this.sizes ? "" : this.title, keys: [own, ...keys], findings, list };
    }
    const { measure, scale } = this;
    const style = this.hasAreas ? { faded: true } : { shape: "disc", stroke: "#1c2530b0" };
    const hasBlank = measure.values.some(Number.isNaN);
    const blank = hasBlank && { ...style, label: measure.blank, fill: NO_VALUE, aside: true };
    const legend = scaleLegend(scale, style);
    return {
      title: this.legendTitle(measure),
      about: sentences(measure.about, scale.about),
      ramp: legend.ramp,
      keys: [...legend.keys, blank, ...keys],
      findings,
    };
  }

  /** What a picture says of its numbered pins, and of the ends of a tour. */
  pinList() {
    const rows = Array.from(this.markers, ([item, marker]) => {
      return { marker, label: this.nameOf(item), figure: this.figureOf(item).textContent };
    });
    const ends = this.ends.map((marker) => {
      return { marker, label: marker.getTooltip().getContent().textContent };
    });
    return { about: this.about, rows: [...rows, ...ends] };
  }

  /** Its part of the panel. */
  section() {
    const heading = listHeading(this.title, this.key, () => this.records(), "h2");
    const body = this.hidden ? [] : [this.preface(), this.about && quiet(this.about), this.list()];
    const notes = !this.hidden && this.foldedNotes();
    return make("section.answer", null, heading, this.controls(), ...body, notes);
  }

  controls() {
    const { page, key } = this;
    const toggle = ({ target }) => {
      const others = page.state.hidden.split(",").filter((one) => one && one !== key);
      page.go({ hidden: (target.checked ? others : [...others, key]).join() });
    };
    const draw = ({ target }) => {
      const measures = new URLSearchParams(page.state.measures);
      measures.set(key, target.value);
      page.go({ measures: measures.toString() });
    };
    const box = { id: `show-${key}`, type: "checkbox", checked: !this.hidden, onchange: toggle };
    const option = (measure) =>
      make("option", { value: measure.name, selected: measure === this.measure }, measure.title);
    const menu = { id: `measure-${key}`, "aria-label": `Colour by: ${this.title}`, onchange: draw };
    const hasChoice = this.scale && this.measures.length > 1 && !this.hidden;
    return make(
      "div.controls.drawn",
      null,
      make("label.check", null, make("input", box), "On the map"),
      hasChoice && make("select", menu, this.measures.map(option)),
    );
  }

  /** A chosen item that lies beyond the listed ones is put before them. */
  list() {
    const isBeyond = this.order.indexOf(this.chosen) >= this.listed;
    const others = () => this.order.filter((item) => item !== this.chosen);
    const items = isBeyond ? [this.chosen, ...others()] : this.order;
    const relist = (count) => {
      this.listed = count;
      return this.page.render();
    };
    return pagedList(this.key, items, (item) => this.entry(item), this.listed, relist);
  }

  entry(item) {
    const isChosen = item === this.chosen;
    const close = () => this.page.go({ chosen: "" });
    const openTip = () => this.markers.get(item)?.openTooltip();
    const closeTip = () => this.markers.get(item)?.closeTooltip();
    const properties = {
      id: `${this.key}-${item}`,
      "aria-current": isChosen,
      onclick: () => this.choose(item, true),
      onpointerenter: openTip,
      onfocus: openTip,
      onpointerleave: closeTip,
      onblur: closeTip,
    };
    const isLocated = Number.isFinite(this.lat[item]);
    const tags = [this.codes[item], this.tagOf(item), !isLocated && "no position"];
    const text = rowText(this.nameOf(item), tags, this.remarksOn(item));
    const closer = button(".close", { "aria-label": "Close", onclick: close }, "×");
    const hasFacts = isChosen && this.measures.length > 1;
    return make(
      "li",
      { "data-id": this.ids[item] },
      button(".row", properties, this.badge(item), text, this.figureOf(item)),
      hasFacts && make("div.heading.opened", null, this.factsOf(item), closer),
    );
  }

  badge(item) {
    const fill = this.colourOf(item);
    if (this.numbers) return make("span.pin", { style: `background:${fill}` }, this.numbers[item]);
    return symbolElement({ shape: "disc", fill, stroke: "#1c253060" });
  }

  figureOf(item) {
    const value = this.measure?.values[item];
    return Number.isFinite(value) && number(value, formatOf(this.measure)(value));
  }
}

/** Keep names from being written over some lines, where they could hide a turn or a bridge. */
function keepClearOf(labels, shapes) {
  const { frame } = labels;
  for (const row of shapes.rows.filter((one) => shapes.meets(frame, one))) {
    const corners = shapes.pixels(frame, row).map((corner) => L.point(corner));
    for (let i = 1; i < corners.length; i++) {
      const stride = corners[i].subtract(corners[i - 1]);
      const steps = Math.ceil(Math.hypot(stride.x, stride.y) / CLEAR_STEP_PIXELS);
      for (let step = 0; step < steps; step++) {
        const { x, y } = corners[i - 1].add(stride.multiplyBy(step / steps));
        if (frame.shows(x, y)) labels.take([box(x, y, 2, 2)]);
      }
    }
  }
}

/** The legend's key for some figures. An overlay's own shapes are explained by its scale. */
function figureKey({ role, label, closed }, colour) {
  const { tint, lineWidth } = FIGURE_STYLES[role];
  if (role === "own") return null;
  if (!closed) return { label, shape: "line", stroke: colour, lineWidth };
  const fill = mixed("#ffffff", colour, tint);
  return { label, fill, stroke: lineWidth ? colour : null, lineWidth, size: 11 };
}

/** The overlays of a page, which are shown, painted and pressed together. */
class Overlays {
  constructor(answers, page) {
    this.page = page;
    this.all = answers.map((facts) => new Overlay(facts, page));
    this.shown = [];
  }

  update(state) {
    for (const overlay of this.all) overlay.update(state);
    this.shown = this.all.filter(({ hidden }) => !hidden);
  }

  legends(explained = []) {
    return this.shown.map((overlay) => overlay.legend(explained));
  }

  sections() {
    return this.all.map((overlay) => overlay.section());
  }

  /** The box round those overlays that lie in the same city as the first, or null. */
  bounds(overlays = this.shown) {
    const [first, ...others] = present(overlays.map((overlay) => overlay.bounds()));
    const isNear = (other) => other.getCenter().distanceTo(first.getCenter()) < SAME_CITY_M;
    return others.filter(isNear).reduce((all, other) => all.extend(other), first ?? null);
  }

  paintShading(pen, frame) {
    for (const overlay of this.shown) overlay.paintShading(pen, frame);
  }

  paint(labels) {
    for (const overlay of this.shown) overlay.paint(labels);
    this.page.pins.paint(labels);
  }

  /** What lies near a point, as `Overlay.at` gives it, with its `overlay`. */
  at(point, reach) {
    return this.topmost((overlay) => overlay.at(point, reach));
  }

  areaAt(point) {
    return this.topmost((overlay) => overlay.areaAt(point));
  }

  topmost(find) {
    for (const overlay of this.shown.toReversed()) {
      const found = find(overlay);
      if (found) return { ...found, overlay };
    }
    return null;
  }
}

/** How near a pointer must come to a mark, in pixels at zoom 0. A finger needs more room. */
function pointerReach(map) {
  const pixels = matchMedia("(pointer: coarse)").matches ? 14 : 7;
  return pixels / 2 ** map.getZoom();
}

/** Write a title and a text beside a point of the map. */
function tell({ x, y }, { title, text }) {
  const tip = byId("tip");
  const { clientWidth, clientHeight } = byId("map");
  fill(tip, make("b", null, title), text);
  tip.hidden = false;
  tip.style.left = `${clamp(x + 14, 4, clientWidth - tip.offsetWidth - 4)}px`;
  tip.style.top = `${clamp(y - tip.offsetHeight - 8, 4, clientHeight - tip.offsetHeight - 4)}px`;
}
