// The atlas as the page knows it, and the scene: all that one view shows.

const GRID = "h3";
const SITE = "site"; // What the view calls the drawn polygon. Every region's id has a slash.

class Model {
  constructor(facts, places, streets, answers) {
    Object.assign(this, facts);
    this.facts = facts;
    this.answers = answers.map((answer) => new RegionAnswer(answer));
    this.rowOf = new Map(facts.ids.map((id, row) => [id, row]));
    let first = 0;
    for (const [number, layer] of this.layers.entries()) {
      const rows = Array.from({ length: layer.size }, (_, i) => first + i);
      Object.assign(layer, { number, first, rows });
      first += layer.size;
    }
    this.start.layer = this.layerFor(this.start.colour, this.layerNamed(this.start.layer)).name;
    this.dots = projected(readPositions(places.points));
    this.placeFacts = places;
    this.dotOf = offsets(places.drawn);
    this.shapes = remembered(
      async (layer) => new Shapes(await part(`layer${layer.number}`), layer.first),
    );
    this.searcher = remembered(async () => new Search(await part("search")));
    this.gazetteer = remembered(() => new Names(this, streets));
  }

  /** The layer with a name, or else the first. */
  layerNamed(name) {
    return this.layers.find((layer) => layer.name === name) ?? this.layers[0];
  }

  /** A point inside a region, in pixels at zoom 0. */
  async spotOf(row) {
    const shapes = await this.shapes(this.layerOf(row));
    return shapes.spot(row);
  }

  layerOf(row) {
    return this.layers.findLast((layer) => layer.first <= row);
  }

  shortLabel(row) {
    return this.names[row] || this.ids[row].slice(this.layerOf(row).name.length + 1);
  }

  label(row) {
    return this.names[row] || `${singular(spaced(this.layerOf(row).name))} ${this.shortLabel(row)}`;
  }

  /** A place's name and position, unless it is one that is not drawn. */
  place(number) {
    if (!this.placeFacts.drawn[number]) return null;
    const dot = this.dotOf[number];
    const { lat, lon, x, y } = this.dots;
    return {
      name: this.placeFacts.names[dot],
      notability: this.placeFacts.notability[dot],
      lat: lat[dot],
      lon: lon[dot],
      x: x[dot],
      y: y[dot],
    };
  }

  /** All that is known of a row of the page's tables, or of those that the server sent. */
  record(facts, during, at, texts) {
    const neighbours = new Set();
    readLists(facts.neighbours)(at, (row) => neighbours.add(row));
    const width = facts.notable.length / facts.ids.length;
    const notable = [...facts.notable.subarray(at * width, (at + 1) * width)];
    const profile = during.categories.map((category, i) => {
      const slot = at * during.categories.length + i;
      const { scores, words, examples } = during;
      return { category, score: scores[slot], words: words[slot], examples: examples[slot] };
    });
    return {
      area: facts.area[at],
      places: facts.places[at],
      texts: texts[at],
      thin: Boolean(during.thin[at]),
      filled: Boolean(during.filled[at]),
      telling: during.telling[at].split(", ").filter(Boolean),
      notable: notable.map((place) => this.place(place)).filter(Boolean),
      character: direction(during.character, at),
      neighbours,
      profile,
    };
  }

  /** A region's main partners, with the trips `out` to each and `back`, and their whole `count`. */
  async tripsOf(row) {
    const trips = [];
    if (!this.trips) return trips;
    const { partners, out, back } = this.trips;
    const width = partners.length / this.ids.length;
    for (let at = row * width; at < (row + 1) * width && partners[at] >= 0; at++) {
      trips.push({
        row: partners[at],
        from: await this.spotOf(row),
        to: await this.spotOf(partners[at]),
        out: out[at],
        back: back[at],
        count: out[at] + back[at],
      });
    }
    return trips;
  }

  /** The `answer` and its `measure` that a colouring's key names, or null. */
  measureFor(colour) {
    for (const answer of this.answers) {
      const measure = answer.measures.find((one) => answer.colouringOf(one) === colour);
      if (measure) return { answer, measure };
    }
    return null;
  }

  /** The rows of a layer that have a value in an answer's or an attribute's colouring. */
  rowsWithValues(colour, layer) {
    const drawn = this.measureFor(colour);
    const attribute = this.attributes.find(({ name }) => colour === `attribute:${name}`);
    const value = (row) => drawn?.answer.valueAt(drawn.measure, row) ?? attribute?.values[row];
    return layer.rows.filter((row) => Number.isFinite(value(row)));
  }

  /** The layer for which a colouring has values: the given one, if it has any. */
  layerFor(colour, layer) {
    const hasValues = (one) => this.rowsWithValues(colour, one).length > 0;
    return [layer, ...this.layers].find(hasValues) ?? layer;
  }

  /** The site that the reader has drawn, as the server describes it, or with its `problem`. */
  async site({ state, period }) {
    const corners = siteCorners(state.site);
    const spelling = this.periods[period - 1]?.spelling;
    const reply = await describeSite(corners, spelling, this.served);
    const site = { id: SITE, label: "Your site", rings: [corners] };
    if (reply.problem) return { ...site, problem: reply.problem, remedy: reply.remedy };
    return { ...site, ...this.record(reply.facts, reply.during, 0, reply.texts) };
  }

  /** The region with an id, or null. */
  async region(id, scene) {
    if (id === SITE && scene.state.site && this.drawable) return this.site(scene);
    const row = this.rowOf.get(id);
    if (row === undefined) return null;
    const rings = (await this.shapes(this.layerOf(row))).latLngs(row);
    return {
      id,
      row,
      label: this.label(row),
      rings,
      trips: await this.tripsOf(row),
      ...this.record(this.facts, scene.during, row, this.texts[scene.period]),
    };
  }

  /** What some words find: names, scores and places. The latest answer is kept. */
  async search(text) {
    if (this.searched?.text !== text) {
      const found = this.searchable ? (await this.searcher()).run(text) : {};
      const named = this.gazetteer().find(text);
      const places = (found.places ?? []).flatMap(({ place, match }) => {
        const drawn = this.place(place);
        return drawn ? [{ ...drawn, place, weight: match ** 2 * drawn.notability }] : [];
      });
      const { filled } = await part("period0");
      this.searched = {
        ...found,
        text,
        filled,
        named,
        places: places.sort((a, b) => b.weight - a.weight),
      };
    }
    return this.searched;
  }

  /** All that a view shows. */
  async scene(state) {
    const layer = this.layerNamed(state.layer);
    const period = this.periods.findIndex(({ name }) => name === state.period) + 1;
    const during = await part(`period${period}`);
    const scene = {
      state,
      layer,
      period,
      during,
      shapes: await this.shapes(layer),
      ...during.layers[layer.number],
    };
    scene.region = await this.region(state.region, scene);
    scene.other = scene.region?.filled ? await this.region(state.other, scene) : null;
    scene.found = state.words.trim() ? await this.search(state.words) : null;
    scene.searcher = scene.found?.scores && (await this.searcher());
    if (scene.region?.filled) Object.assign(scene, twins(this, scene));
    Object.assign(scene, pickedInPlot(scene));
    scene.shading = shading(this, scene);
    return scene;
  }
}

/** The `box` that was dragged across the plot and the rows `picked` by it, if there is one. */
function pickedInPlot({ state, layer, during, plot }) {
  const sides = state.picked.split(",").map(Number);
  if (sides.length !== 4 || !sides.every(Number.isFinite)) return {};
  const [left, bottom, right, top] = sides;
  const isInBox = (x, y) => x >= left && x <= right && y >= bottom && y <= top;
  const isPicked = (row, i) => during.filled[row] && isInBox(plot[2 * i], plot[2 * i + 1]);
  return { box: sides, picked: new Set(layer.rows.filter(isPicked)) };
}

const isInLayer = (layer, row) => row >= layer.first && row < layer.first + layer.size;

/** A layer's name as the page writes it. */
function spaced(name) {
  if (name === GRID) return "Grid cells";
  return name.replaceAll("_", " ").replace(/^./, (letter) => letter.toUpperCase());
}
