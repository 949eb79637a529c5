// The offline street map, from street_data.py. Land and buildings lie under the shading; water and ways lie over it.

const LAND = "#f5f3ee",
  WATER = "#9fcbe6",
  SHORE = "#5b9cc6";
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
// Each kind of way: its colour, its casing, its width in metres, and its least width in pixels. The last is on top.
const WAYS = {
  stream: [WATER, "", 3, 1],
  river: [WATER, "", 12, 1.5],
  runway: ["#b9bcc6", "", 40, 1.5],
  path: ["#ffffffc0", "", 1.5, 0.7],
  service: ["#ffffff", "", 3.5, 0.8],
  pedestrian: ["#ffffff", "#1c253022", 7, 1],
  minor: ["#ffffff", "#1c25302e", 8, 0.9],
  tertiary: ["#ffffff", "#1c25303a", 10, 1.3],
  primary: ["#fffbe6", "#6b5a2a66", 13, 1.8],
  motorway: ["#ffe2a6", "#8a642288", 16, 2.2],
  tram: ["#8b939d", "", 0.7, 0.5],
  railway: ["#5d6570", "", 1.2, 0.7],
};
// The metres to a pixel up to which each kind of street is named.
const NAMED_STREETS = {
  motorway: 30,
  primary: 12,
  river: 30,
  tertiary: 6,
  pedestrian: 3,
  minor: 3,
  service: 0.8,
  path: 0.8,
};
// Each kind of label: the range of metres to a pixel in which it shows, and what to call it.
const LABELLED = {
  town: [9, 3000, "town"],
  district: [0.9, 70, "district"],
  airport: [0, 200, "airport"],
  station: [0, 40, "railway station"],
  metro: [0, 5, "metro station"],
  port: [0, 25, "harbour"],
  square: [0, 12, "square"],
  water: [0, 60, "water"],
  park: [0, 30, "park"],
  landmark: [0, 14, "landmark"],
};
const LEAST_RANK = { landmark: 4.5, square: 3.5, park: 3, station: 2, port: 2.5, water: 0 }; // At a metre to a pixel. Further out it takes more.
const CLOSE_UP = 8; // Metres to a pixel. Within it, stations and harbours come first, and names get a line in English.
const WIDE = ["town", "district"];
// In a square of 12 pixels round the origin.
const SIGNS = {
  station: "M-3 2V-2.5Q-3-4.5 0-4.5T3-2.5V2zM-3-1h6M-1.5 2l-2 3M1.5 2l2 3",
  metro: "M-3 3V-3L0 1L3-3V3",
  port: "M0-4V4M-2-2h4M-4 1Q-3 4 0 4Q3 4 4 1",
  airport: "M0-4V4M-4 1L0-1.5L4 1M-1.5 4h3",
};
const LABEL_SPACING = 70,
  STREET_SPACING = 260; // Pixels between two landmarks, and between two names of one street.

class Streets {
  constructor(packed) {
    Object.assign(this, packed);
    this.shapes = new Shapes(packed, 0);
    const spots = this.shapes.spots;
    this.labels = packed.labels.name.map((name, i) => ({
      name,
      kind: packed.labels.kind[i],
      english: packed.labels.english[i],
      rank: packed.labels.rank[i],
      lat: spots.lat[i],
      lon: spots.lon[i],
      x: spots.x[i],
      y: spots.y[i],
    }));
    this.boxes = projected(readPositions(packed.boxes));
  }

  /** Whether the map reaches into a frame. In an atlas of two cities, it may be of only one. */
  meets(frame) {
    const { x, y } = this.boxes;
    return x.some(
      (west, i) =>
        i % 2 === 0 &&
        frame.x(west) < frame.width &&
        frame.x(x[i + 1]) > 0 &&
        frame.y(y[i + 1]) < frame.height &&
        frame.y(y[i]) > 0,
    );
  }

  /** The shapes that matter in a frame, by kind. */
  inView(frame) {
    const found = Object.fromEntries(this.kinds.map((kind) => [kind, []]));
    this.resolution.forEach(
      (resolution, row) =>
        resolution >= frame.metres &&
        this.shapes.meets(frame, row) &&
        found[this.kinds[this.kind[row]]].push(row),
    );
    return (...kinds) => kinds.flatMap((kind) => found[kind] ?? []);
  }

  paintAreas(pen, frame, rows, colour, rim) {
    for (const row of rows) {
      this.shapes.trace(pen, frame, row);
      pen.fillStyle = colour ?? GROUND[this.kinds[this.kind[row]]];
      pen.fill("evenodd");
      pen.strokeStyle = rim;
      if (rim) pen.stroke();
    }
  }

  paintGround(pen, frame) {
    const { x, y } = this.boxes;
    pen.fillStyle = LAND;
    for (let i = 0; i < x.length; i += 2)
      pen.fillRect(
        frame.x(x[i]),
        frame.y(y[i]),
        (x[i + 1] - x[i]) * frame.scale,
        (y[i + 1] - y[i]) * frame.scale,
      );
    const rows = this.inView(frame),
      built = ["building", "landmark"];
    this.paintAreas(
      pen,
      frame,
      rows(...Object.keys(GROUND).filter((kind) => !built.includes(kind))).sort((a, b) => a - b),
    );
    pen.lineWidth = 0.7;
    this.paintAreas(pen, frame, rows(...built), null, frame.metres < 2 && "#bfb8ae");
  }

  paintWays(pen, frame) {
    const rows = this.inView(frame);
    pen.lineWidth = 0.8;
    this.paintAreas(pen, frame, rows("park", "wood"), "#9fd48a50");
    this.paintAreas(pen, frame, rows("square"), "#ffffff60");
    this.paintAreas(pen, frame, rows("water"), WATER, SHORE);
    this.paintAreas(pen, frame, rows("pier"), LAND);
    for (const casing of [true, false]) {
      for (const [kind, [colour, edge, metres, least]] of Object.entries(WAYS)) {
        const width = Math.max(least, (0.8 * metres) / frame.metres ** 0.85);
        if (casing && (!edge || width < 1.2)) continue;
        Object.assign(pen, {
          strokeStyle: casing ? edge : colour,
          lineWidth: width + (casing ? 1.4 : 0),
          lineCap: casing ? "butt" : "round",
        });
        for (const row of rows(kind)) {
          this.shapes.trace(pen, frame, row, false);
          pen.stroke();
        }
      }
    }
    pen.lineWidth = 0.8;
    this.paintAreas(pen, frame, rows("landmark"), "#4a3b2e14", frame.metres < 4 && "#3a2e2490");
  }

  /** The best known first. `districts` is false where the regions' own names take their place, and no label repeats one of `regionNames`. */
  paintNames(labels, districts = true, regionNames = new Set()) {
    const { frame } = labels,
      placed = [];
    const urgent = ({ kind }) => frame.metres < CLOSE_UP && ["station", "port"].includes(kind);
    for (const label of this.labels.toSorted((a, b) => urgent(b) - urgent(a))) {
      const [from, to] = LABELLED[label.kind],
        x = frame.x(label.x),
        y = frame.y(label.y),
        wide = WIDE.includes(label.kind);
      if (frame.metres < from || frame.metres > to || !frame.shows(x, y) || (wide && !districts))
        continue;
      if (regionNames.has(label.name)) continue;
      if (label.rank < LEAST_RANK[label.kind] + 1.2 * Math.log2(frame.metres)) continue;
      const room = LABEL_SPACING * clamp(frame.metres / 3, 1, 1.8) * (label.rank >= 7 ? 0.35 : 1);
      if (!wide && placed.some((other) => Math.hypot(other[0] - x, other[1] - y) < room)) continue;
      if (this.paintLabel(labels, label, x, y) && !wide) placed.push([x, y]);
    }
    const rows = this.inView(frame),
      written = new Map();
    for (const [kind, limit] of Object.entries(NAMED_STREETS)) {
      const style = lettering(
        limit > 10 ? 11 : 10.5,
        400,
        kind === "river" ? "#1f6394" : "#39424d",
      );
      for (const row of frame.metres <= limit ? rows(kind) : []) {
        const name = this.names[this.name[row]],
          { width, height } = this.shapes.box(row),
          others = written.get(name) ?? [];
        if (!name || (width + height) * frame.scale < 3.5 * name.length) continue;
        const apart = (x, y) =>
          others.every((other) => Math.hypot(other[0] - x, other[1] - y) > STREET_SPACING);
        const spot = labels.along(name, style, this.shapes.pixels(frame, row), apart);
        if (spot) written.set(name, [...others, spot]);
      }
    }
  }

  paintLabel(labels, { kind, name, english }, x, y) {
    const { pen } = labels,
      close = labels.frame.metres < CLOSE_UP,
      round = [
        [0, 1],
        [0, -1],
        [1, 0],
        [-1, 0],
      ];
    if (WIDE.includes(kind)) {
      const latin = /\p{sc=Latin}/u.test(name),
        style = lettering(kind === "town" ? 16 : 12, 700, "#4a5461", { spacing: latin ? 1.5 : 0 });
      const lines = labels.wrapped(name.toUpperCase(), style, 130, 2);
      lines?.push(
        ...((!latin &&
          english &&
          labels.wrapped(english, lettering(10.5, 400, style.colour), 130)) ||
          []),
      );
      return lines && labels.block(lines, x, y, [[0, 0], ...round.slice(0, close ? 4 : 2)], 5);
    }
    const colour = { water: "#1f6394", park: "#2c6424" }[kind] ?? (SIGNS[kind] ? "#14406b" : INK),
      slant = ["water", "park"].includes(kind) ? "italic " : "";
    const lines = labels.wrapped(name, lettering(11.5, `${slant}600`, colour), 110, 2),
      gloss = close && (english || (SIGNS[kind] && LABELLED[kind][2]));
    lines?.push(
      ...((gloss && labels.wrapped(gloss, lettering(10.5, `${slant}400`, colour), 130)) || []),
    );
    if (!SIGNS[kind]) return lines && labels.block(lines, x, y, [[0, 0], ...round]);
    const sign = [box(x, y, 14, 14)];
    if (
      !lines ||
      !labels.free(sign) ||
      !labels.block(lines, x, y, kind === "port" ? [[1, 0], ...round] : round)
    )
      return false;
    labels.take(sign);
    pen.save();
    pen.translate(x, y);
    pen.scale(1.15, 1.15);
    Object.assign(pen, { fillStyle: colour, strokeStyle: "white", lineWidth: 1.2 });
    pen.beginPath();
    pen.roundRect(-7, -7, 14, 14, 3);
    pen.fill();
    pen.stroke(new Path2D(SIGNS[kind]));
    pen.restore();
    return true;
  }

  /** All that can be looked for by name: the labels, and the longest stretch of each street. */
  named() {
    const longest = new Map(),
      size = (row) => this.shapes.box(row).width + this.shapes.box(row).height;
    this.name.forEach(
      (name, row) =>
        this.names[name] &&
        (!longest.has(name) || size(row) > size(longest.get(name))) &&
        longest.set(name, row),
    );
    return [
      ...this.labels.map((label) => ({ ...label, what: LABELLED[label.kind][2] })),
      ...Array.from(longest, ([name, row]) => {
        const [line] = this.shapes.latLngs(row),
          [lat, lon] = line[line.length >> 1];
        return {
          name: this.names[name],
          lat,
          lon,
          what: ["river", "stream"].includes(this.kinds[this.kind[row]]) ? "water" : "street",
        };
      }),
    ];
  }
}
