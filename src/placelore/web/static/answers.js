// What all the answers on a page have in common, and those whose rows are the page's regions.
// Python's `answers/layers.py` packs them. An answer's rows are called items, to tell them from the
// rows of the regions.

const OWN_SYMBOL = { shape: "square", fill: "#0b6fd6", stroke: "white", lineWidth: 1.5, size: 11 };
// One for each kind of place that the page's answers have.
const PLACE_SYMBOLS = [
  { shape: "diamond", fill: INK, stroke: "white", size: 10 },
  { shape: "triangle", fill: "#007a5a", stroke: "white", size: 12 },
  { shape: "disc", fill: "white", stroke: INK, lineWidth: 1.5, size: 6 },
  { shape: "diamond", fill: "#0b6fd6", stroke: "white", size: 10 },
  { shape: "triangle", fill: "white", stroke: INK, size: 10 },
  { shape: "disc", fill: "#d53e00", stroke: "white", size: 8 },
];
const CROWDED_MARKS = 150; // With more in view, they are drawn smaller.
const CROWDED_SIZE = 0.6;
const MOST_NUMBERED = 30; // The best regions of a ranking may be too small to find otherwise.

/** The number of the nearest of some projected points, if any is within `reach` of a point. */
function nearestPoint({ x, y }, point, reach) {
  let nearest;
  for (let i = 0; i < x.length; i++) {
    const distance = Math.hypot(x[i] - point.x, y[i] - point.y);
    if (distance <= reach) {
      nearest = i;
      reach = distance;
    }
  }
  return nearest;
}

/** The numbers of the projected points that a frame shows. */
function pointsInView(frame, { x, y }) {
  return [...x.keys()].filter((i) => frame.shows(frame.x(x[i]), frame.y(y[i])));
}

class Answer {
  constructor(facts) {
    Object.assign(this, facts);
    this.items = Array.from({ length: facts.size }, (_, item) => item);
    this.marks = facts.marks
      .filter(({ role }) => role !== "end")
      .map((marks) => ({
        ...marks,
        points: projected(readPositions(marks.points)),
        symbol:
          marks.role === "own" ? OWN_SYMBOL : PLACE_SYMBOLS[marks.symbol % PLACE_SYMBOLS.length],
      }));
  }

  remarksOn(item) {
    return this.remarks.map((texts) => texts[item]);
  }

  /** The word that marks an item as doubtful, if it is. */
  tagOf(item) {
    return this.doubtful?.[item] > 0 && this.doubt.split(":")[0].toLowerCase();
  }

  legendTitle(measure) {
    const repeats = !this.titled || measure.title === this.title;
    return repeats ? measure.title : `${this.title}: ${measure.title}`;
  }

  /** The table as it was given. Its numbers become text here, so that they keep every digit. */
  records() {
    const cell = (value) => (Number.isNaN(value) ? "" : String(value));
    return this.items.map(
      (item) => new Map(this.columns.map(({ name, cells }) => [name, cell(cells[item])])),
    );
  }

  /** What stands above its list: its totals, and what the reader must know. */
  preface() {
    return [
      this.summary.map((sentence) => make("p.summary", null, sentence)),
      this.notices.map((text) => notice(text)),
    ].flat();
  }

  /** The same as plain sentences, for a picture. */
  findings() {
    return [...this.summary, ...this.notices];
  }

  foldedNotes() {
    if (!this.notes.length) return null;
    const notes = this.notes.map((note) => quiet(note));
    return make("details.notes", null, make("summary", null, "What this rests on"), notes);
  }

  /** An item's value in every measure that it has one in. */
  factsOf(item) {
    const known = this.measures.filter(({ values }) => !Number.isNaN(values[item]));
    const fact = (measure) => {
      const value = measure.values[item];
      const text = formatOf(measure)(value);
      const figure = measure.classes.length ? make("b", null, text) : number(value, text);
      return make("li", null, make("span", null, measure.title), figure);
    };
    return make("ul.facts", null, known.map(fact));
  }

  markKeys() {
    return this.marks.map(({ label, symbol }) => ({ ...symbol, label }));
  }

  paintMarks(pen, frame) {
    for (const { points, symbol, role } of this.marks) {
      const shown = pointsInView(frame, points);
      const isCrowded = role !== "own" && shown.length > CROWDED_MARKS;
      const size = isCrowded ? CROWDED_SIZE * symbol.size : symbol.size;
      for (const i of shown) {
        paintSymbol(pen, frame.x(points.x[i]), frame.y(points.y[i]), { ...symbol, size });
      }
    }
  }

  /** The `title` and `text` of the mark near a point, if there is one. */
  markAt(point, reach) {
    for (const { points, names, label } of this.marks.toReversed()) {
      const i = nearestPoint(points, point, reach);
      if (i !== undefined) return names[i] ? { title: names[i], text: label } : { title: label };
    }
    return null;
  }
}

/** An answer that shades the regions. Each of its measures is one of the ways to colour them. */
class RegionAnswer extends Answer {
  constructor(facts) {
    super(facts);
    this.itemOf = new Map(Array.from(facts.regions, (row, item) => [row, item]));
    this.outlines = facts.borders && new Shapes(facts.borders, 0);
  }

  colouringOf(measure) {
    return `${this.key}:${measure.name}`;
  }

  valueAt(measure, row) {
    return measure.values[this.itemOf.get(row)] ?? NaN;
  }

  /** The shading of a layer by one measure. `shading.js` describes a shading. */
  shading(measure, layer) {
    const value = (row) => this.valueAt(measure, row);
    const scale = scaleOf(measure, layer.rows.map(value), "regions");
    return {
      ...shadedBy(value, scale, sentences(measure.about, this.ranksElsewhere(layer))),
      title: this.legendTitle(measure),
      answer: this,
      measure,
      blank: measure.blank,
      blankColour: NO_VALUE,
      doubt: this.doubt,
      tagOf: (row) => this.tagOf(this.itemOf.get(row)),
      remark: (row) => dotted(...this.remarksOn(this.itemOf.get(row))),
      leavesOut: (row) => !this.itemOf.has(row),
      numberOf: this.numbers && ((row) => this.numbers[this.itemOf.get(row)]),
    };
  }

  /** A sentence on the rows of a ranking that other layers have, if there are any. */
  ranksElsewhere(layer) {
    const count = this.regions.filter((row) => row >= 0 && !isInLayer(layer, row)).length;
    return this.numbers && count > 0 && `Other layers have ${count} of the ${this.size}.`;
  }

  /** What the panel of a region says of it, if the answer has that region. */
  describe(row) {
    const item = this.itemOf.get(row);
    if (item === undefined) return null;
    const remarks = dotted(...this.remarksOn(item), this.tagOf(item));
    const heading = make("h3", null, this.title);
    return make("div.estimate", null, heading, this.factsOf(item), remarks && quiet(remarks));
  }

  /** Paint what lies over the shading of a scene. */
  paint(labels, scene) {
    if (this.outlines) this.paintDistricts(labels);
    this.paintMarks(labels.pen, labels.frame);
    if (this.numbers) this.paintRanks(labels, scene);
  }

  paintDistricts(labels) {
    const { pen, frame } = labels;
    Object.assign(pen, { strokeStyle: INK, lineWidth: 2 });
    for (const district of this.outlines.rows) {
      this.outlines.trace(pen, frame, district);
      pen.stroke();
    }
    // A small district has the least room for its number, so it goes first.
    const style = lettering(narrow() ? 14 : 19, 800, INK, { halo: "white" });
    for (const district of this.outlines.rows.toReversed()) {
      const { x, y } = this.outlines.spot(district);
      const name = this.measures[0].classes[this.borders.classes[district]];
      labels.block([[name.split(".")[0], style]], frame.x(x), frame.y(y), [[0, 0]], 0);
    }
  }

  paintRanks(labels, { layer, shapes }) {
    const { frame } = labels;
    const style = lettering(14, 800, INK, { halo: "white" });
    for (const item of this.items.slice(0, MOST_NUMBERED)) {
      const row = this.regions[item];
      if (!isInLayer(layer, row)) continue;
      const { x, y } = shapes.spot(row);
      labels.block([[this.numbers[item], style]], frame.x(x), frame.y(y), [[0, 0]], 0);
    }
  }
}
