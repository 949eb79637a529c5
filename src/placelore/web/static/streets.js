// The offline street map, from street_data.py.
// Land and buildings lie under the shading. Water and ways lie over it.

const LAND = "#f5f3ee";
const WATER = "#9fcbe6";
const SHORE = "#5b9cc6";
const GROUND = {
  residential: "#efece6",
  commercial: "#f1ebe6",
  industrial: "#e9e7e6",
  civic: "#f0ece0",
  farm: "#eef0dd",
  railyard: "#e9e7e6",
  military: "#e9e7e6",
  vacant: "#e9e7e6",
  airfield: "#e6e6ea",
  square: "#ffffff",
  park: "#c5e3b5",
  wood: "#b4d7a6",
  building: "#dedad4",
  landmark: "#c4bbb0",
};
const BUILT = ["building", "landmark"];
const OPEN_GROUND = Object.keys(GROUND).filter((kind) => !BUILT.includes(kind));

// How each kind of way is drawn, with the last on top. It is so many `metres` wide, but never less
// than the `least` in pixels.
const WAYS = {
  stream: { colour: WATER, metres: 3, least: 1 },
  river: { colour: WATER, metres: 12, least: 1.5 },
  runway: { colour: "#b9bcc6", metres: 40, least: 1.5 },
  path: { colour: "#ffffffc0", metres: 1.5, least: 0.7 },
  service: { colour: "#ffffff", metres: 3.5, least: 0.8 },
  pedestrian: { colour: "#ffffff", casing: "#1c253022", metres: 7, least: 1 },
  minor: { colour: "#ffffff", casing: "#1c25302e", metres: 8, least: 0.9 },
  tertiary: { colour: "#ffffff", casing: "#1c25303a", metres: 10, least: 1.3 },
  primary: { colour: "#fffbe6", casing: "#6b5a2a66", metres: 13, least: 1.8 },
  motorway: { colour: "#ffe2a6", casing: "#8a642288", metres: 16, least: 2.2 },
  tram: { colour: "#8b939d", metres: 0.7, least: 0.5 },
  railway: { colour: "#5d6570", metres: 1.2, least: 0.7 },
};
const CASING_PIXELS = 1.4; // On both sides together.
const NARROWEST_CASED = 1.2;

// The metres to a pixel within which these have an outline.
const OUTLINED_BUILDINGS = 2;
const OUTLINED_LANDMARKS = 4;

class Streets {
  constructor(packed) {
    this.packed = packed;
    this.shapes = new Shapes(packed, 0);
    const { name, kind, english, rank } = packed.labels;
    const { lat, lon, x, y } = this.shapes.spots;
    this.labels = name.map((_, i) => ({
      name: name[i],
      kind: kind[i],
      english: english[i],
      rank: rank[i],
      lat: lat[i],
      lon: lon[i],
      x: x[i],
      y: y[i],
    }));
    this.extents = extractExtents(packed.boxes);
  }

  kindOf(row) {
    return this.packed.kinds[this.packed.kind[row]];
  }

  nameOf(row) {
    return this.packed.names[this.packed.name[row]];
  }

  /** Whether the map reaches into a frame. In an atlas of two cities, it may be of only one. */
  meets(frame) {
    const whole = L.bounds([0, 0], [frame.width, frame.height]);
    return this.extentsIn(frame).some((extent) => extent.overlaps(whole));
  }

  /** The pixels that each extract covers. */
  extentsIn(frame) {
    const pixel = ({ x, y }) => [frame.x(x), frame.y(y)];
    return this.extents.map(({ min, max }) => L.bounds(pixel(min), pixel(max)));
  }

  /** The shapes that matter in a frame, as a function from some kinds to their rows. */
  inView(frame) {
    const { kinds, resolution } = this.packed;
    const rowsOfKind = Object.fromEntries(kinds.map((kind) => [kind, []]));
    for (let row = 0; row < resolution.length; row++) {
      if (resolution[row] < frame.metres || !this.shapes.meets(frame, row)) continue;
      rowsOfKind[this.kindOf(row)].push(row);
    }
    return (...wanted) => wanted.flatMap((kind) => rowsOfKind[kind] ?? []);
  }

  /** Without a `colour`, each area has that of its kind. Without a `rim`, it has no outline. */
  paintAreas(pen, frame, rows, { colour, rim } = {}) {
    if (rim) pen.strokeStyle = rim;
    for (const row of rows) {
      this.shapes.trace(pen, frame, row);
      pen.fillStyle = colour ?? GROUND[this.kindOf(row)];
      pen.fill("evenodd");
      if (rim) pen.stroke();
    }
  }

  /** Paint all that lies under the shading. */
  paintGround(pen, frame) {
    pen.fillStyle = LAND;
    for (const { min, max } of this.extentsIn(frame)) {
      pen.fillRect(min.x, min.y, max.x - min.x, max.y - min.y);
    }
    const rowsOf = this.inView(frame);
    const largestFirst = rowsOf(...OPEN_GROUND).sort((first, second) => first - second);
    this.paintAreas(pen, frame, largestFirst);
    pen.lineWidth = 0.7;
    const rim = frame.metres < OUTLINED_BUILDINGS && "#bfb8ae";
    this.paintAreas(pen, frame, rowsOf(...BUILT), { rim });
  }

  /** Paint all that lies over it. Parks, squares and landmarks get a tint, so that they show. */
  paintWays(pen, frame) {
    const rowsOf = this.inView(frame);
    pen.lineWidth = 0.8;
    this.paintAreas(pen, frame, rowsOf("park", "wood"), { colour: "#9fd48a50" });
    this.paintAreas(pen, frame, rowsOf("square"), { colour: "#ffffff60" });
    this.paintAreas(pen, frame, rowsOf("water"), { colour: WATER, rim: SHORE });
    this.paintAreas(pen, frame, rowsOf("pier"), { colour: LAND });

    // All the casings lie under all the ways, so that none crosses a junction.
    pen.lineCap = "butt";
    for (const [kind, way] of Object.entries(WAYS)) {
      const width = wayWidth(way, frame);
      if (!way.casing || width < NARROWEST_CASED) continue;
      this.paintLines(pen, frame, rowsOf(kind), way.casing, width + CASING_PIXELS);
    }
    pen.lineCap = "round";
    for (const [kind, way] of Object.entries(WAYS)) {
      this.paintLines(pen, frame, rowsOf(kind), way.colour, wayWidth(way, frame));
    }

    pen.lineWidth = 0.8;
    const rim = frame.metres < OUTLINED_LANDMARKS && "#3a2e2490";
    this.paintAreas(pen, frame, rowsOf("landmark"), { colour: "#4a3b2e14", rim });
  }

  paintLines(pen, frame, rows, colour, width) {
    pen.strokeStyle = colour;
    pen.lineWidth = width;
    for (const row of rows) {
      this.shapes.trace(pen, frame, row, false);
      pen.stroke();
    }
  }

  /**
   * Write the names, the best known first. `districts` is false where the regions' own names take
   * the place of theirs, and no label repeats one of `regionNames`.
   */
  paintNames(labels, districts = true, regionNames = new Set()) {
    const isWanted = ({ kind, name }) => (districts || !isWide(kind)) && !regionNames.has(name);
    paintSpotNames(labels, this.labels.filter(isWanted));
    paintStreetNames(labels, this);
  }

  /** All that can be looked for by name. Each says `what` it is, and has its `aliases`. */
  named() {
    const aliasesOf = Map.groupBy(this.packed.aliases, ([kind, name]) => `${kind}/${name}`);
    const spots = [
      ...this.labels.map((label) => ({ ...label, what: LABELLED[label.kind].what })),
      ...this.longestStretches().map((row) => this.lineSpot(row)),
    ];
    return spots.map((spot) => {
      const records = aliasesOf.get(`${spot.kind}/${spot.name}`) ?? [];
      return { ...spot, aliases: records.map(([, , alias]) => alias) };
    });
  }

  /** The row of the longest stretch of each street or river with a name, main roads first. */
  longestStretches() {
    const longest = new Map();
    for (let row = 0; row < this.packed.name.length; row++) {
      const name = this.nameOf(row);
      if (!name) continue;
      const isLongest = !longest.has(name) || this.reach(row) > this.reach(longest.get(name));
      if (isLongest) longest.set(name, row);
    }
    const { resolution } = this.packed;
    return [...longest.values()].sort((first, second) => resolution[second] - resolution[first]);
  }

  /** Roughly how long a line is, in pixels at zoom 0. */
  reach(row) {
    const { width, height } = this.shapes.box(row);
    return width + height;
  }

  /** A street or river as the point half-way along it. */
  lineSpot(row) {
    const [corners] = this.shapes.latLngs(row);
    const line = new MeasuredLine(corners);
    const { x: lat, y: lon } = line.pointAt(line.length / 2);
    const what = ["river", "stream"].includes(this.kindOf(row)) ? "water" : "street";
    return { name: this.nameOf(row), kind: "line", what, lat, lon };
  }
}

/** The bounds of each extract, in pixels at zoom 0. Each is packed as two opposite corners. */
function extractExtents(packedCorners) {
  const { x, y } = projected(readPositions(packedCorners));
  const extents = [];
  for (let i = 0; i < x.length; i += 2) extents.push(L.bounds([x[i], y[i]], [x[i + 1], y[i + 1]]));
  return extents;
}

/** A way's width in pixels. It shrinks more slowly than the map, so that it shows from afar. */
function wayWidth({ metres, least }, frame) {
  return Math.max(least, (0.8 * metres) / frame.metres ** 0.85);
}
