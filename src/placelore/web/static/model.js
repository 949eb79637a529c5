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
      Object.assign(layer, {
        number,
        first,
        rows: Array.from({ length: layer.size }, (_, i) => first + i),
      });
      first += layer.size;
    }
    this.start.layer = this.layerFor(
      this.start.colour,
      this.layers.find(({ name }) => name === this.start.layer),
    ).name;
    this.dots = projected(readPositions(places.points));
    this.placeFacts = places;
    this.dotOf = offsets(places.drawn);
    this.shapes = remembered(
      async (layer) => new Shapes(await part(`layer${layer.number}`), layer.first),
    );
    this.searcher = remembered(async () => new Search(await part("search")));
    this.gazetteer = remembered(() => new Names(this, streets));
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
    const dot = this.dotOf[number],
      { lat, lon, x, y } = this.dots;
    return {
      name: this.placeFacts.names[dot],
      notability: this.placeFacts.notability[dot],
      lat: lat[dot],
      lon: lon[dot],
      x: x[dot],
      y: y[dot],
    };
  }

  /** All that is known of a row of the page's own tables, or of those that the server sent for a site. */
  record(facts, during, at, texts) {
    const count = during.categories.length,
      neighbours = new Set();
    readLists(facts.neighbours)(at, (row) => neighbours.add(row));
    const width = facts.notable.length / facts.ids.length;
    return {
      area: facts.area[at],
      places: facts.places[at],
      texts: texts[at],
      thin: Boolean(during.thin[at]),
      filled: Boolean(during.filled[at]),
      telling: during.telling[at].split(", ").filter(Boolean),
      notable: Array.from(facts.notable.subarray(at * width, (at + 1) * width), (place) =>
        this.place(place),
      ).filter(Boolean),
      character: direction(during.character, at),
      neighbours,
      profile: during.categories.map((category, i) => {
        const slot = at * count + i;
        return {
          category,
          score: during.scores[slot],
          words: during.words[slot],
          examples: during.examples[slot],
        };
      }),
    };
  }

  /** A region's main partners, with the trips `out` to each and `back`, and their `count` together. */
  async tripsOf(row) {
    const trips = [];
    if (!this.trips) return trips;
    const { partners, out, back } = this.trips,
      width = partners.length / this.ids.length;
    for (let at = row * width; at < (row + 1) * width && partners[at] >= 0; at++) {
      const [from, to] = await Promise.all(
        [row, partners[at]].map(async (one) => (await this.shapes(this.layerOf(one))).spot(one)),
      );
      trips.push({
        row: partners[at],
        from,
        to,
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

  async region(id, scene) {
    if (id === SITE && scene.state.site && this.drawable) {
      const corners = siteCorners(scene.state.site);
      const { facts, during, texts, problem, remedy } = await describeSite(
        corners,
        this.periods[scene.period - 1]?.spelling,
        this.served,
      );
      const site = { id, label: "Your site", rings: [corners] };
      return problem
        ? { ...site, problem, remedy }
        : { ...site, ...this.record(facts, during, 0, texts) };
    }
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

  async scene(state) {
    const layer = this.layers.find(({ name }) => name === state.layer) ?? this.layers[0];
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
    const box = state.picked.split(",").map(Number);
    if (box.length === 4 && box.every(Number.isFinite)) {
      const inBox = (x, y) => x >= box[0] && x <= box[2] && y >= box[1] && y <= box[3];
      scene.box = box;
      scene.picked = new Set(
        layer.rows.filter(
          (row, i) => during.filled[row] && inBox(scene.plot[2 * i], scene.plot[2 * i + 1]),
        ),
      );
    }
    scene.shading = shading(this, scene);
    return scene;
  }
}

const spaced = (name) =>
  name === GRID
    ? "Grid cells"
    : name.replaceAll("_", " ").replace(/^./, (letter) => letter.toUpperCase());
