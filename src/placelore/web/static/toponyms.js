// Which of a street map's names are written at each scale, and how.
// A scale is in metres to a pixel.

// The scale up to which each kind of street is named.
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

const WATER_INK = "#1f6394";
const SIGN_INK = "#14406b";
const DISTRICT_INK = "#4a5461";
const STREET_INK = "#39424d";

// Each kind of label says `what` it is, and shows between the scales `from` and `to`. At a scale
// of 1 it needs the `leastRank`, and further out more. A `sign` is a path round the origin.
const LABELLED = {
  town: { what: "town", from: 9, to: 3000 },
  district: { what: "district", from: 0.9, to: 70 },
  airport: { what: "airport", to: 200, sign: "M0-4V4M-4 1L0-1.5L4 1M-1.5 4h3" },
  station: {
    what: "railway station",
    to: 40,
    leastRank: 2,
    sign: "M-3 2V-2.5Q-3-4.5 0-4.5T3-2.5V2zM-3-1h6M-1.5 2l-2 3M1.5 2l2 3",
  },
  metro: { what: "metro station", to: 5, sign: "M-3 3V-3L0 1L3-3V3" },
  port: { what: "harbour", to: 25, leastRank: 2.5, sign: "M0-4V4M-2-2h4M-4 1Q-3 4 0 4Q3 4 4 1" },
  square: { what: "square", to: 12, leastRank: 3.5 },
  water: { what: "water", to: 60, leastRank: 0, colour: WATER_INK, slant: "italic" },
  park: { what: "park", to: 30, leastRank: 3, colour: "#2c6424", slant: "italic" },
  landmark: { what: "landmark", to: 14, leastRank: 4.5 },
};
const RANK_A_DOUBLING = 1.2; // What a label needs more of its rank, each time the scale doubles.
const FAMOUS_RANK = 7;

// Within this scale, stations and harbours come first, and names get a line in English.
const CLOSE_UP = 8;

// These are in pixels.
const LABEL_SPACING = 70; // Between two landmarks.
const STREET_SPACING = 260; // Between two names of one street.
const NARROWEST_LETTER = 3.5;
const NAME_WIDTH = 110;
const WIDE_NAME_WIDTH = 130;
const SIGN_SIDE = 14;
const NARROW_MAP = 500; // On a narrower one, a town's name in large letters would hide its centre.

const SIDES = { below: [0, 1], above: [0, -1], right: [1, 0], left: [-1, 0] };

/** Whether a kind of label names an area, and not a spot. */
const isWide = (kind) => kind === "town" || kind === "district";

/** Write the names of some districts and landmarks, of which the best known come first. */
function paintSpotNames(labels, spots) {
  const { frame } = labels;
  const isUrgent = ({ kind }) => frame.metres < CLOSE_UP && ["station", "port"].includes(kind);
  const shown = spots.filter((spot) => showsIn(frame, spot));
  shown.sort((first, second) => isUrgent(second) - isUrgent(first));

  const written = [];
  for (const spot of shown) {
    const pixel = L.point(frame.x(spot.x), frame.y(spot.y));
    if (isWide(spot.kind)) {
      paintDistrictName(labels, spot, pixel);
      continue;
    }
    const room = roomRound(spot, frame);
    if (written.some((other) => other.distanceTo(pixel) < room)) continue;
    if (paintLandmarkName(labels, spot, pixel)) written.push(pixel);
  }
}

/** Whether a label lies in a frame, and matters at its scale. */
function showsIn(frame, { kind, rank, x, y }) {
  const { from = 0, to, leastRank = -Infinity } = LABELLED[kind];
  if (frame.metres < from || frame.metres > to) return false;
  if (rank < leastRank + RANK_A_DOUBLING * Math.log2(frame.metres)) return false;
  return frame.shows(frame.x(x), frame.y(y));
}

/** How far a landmark keeps from others. That is more from afar, and less for a famous one. */
function roomRound({ rank }, frame) {
  const room = LABEL_SPACING * clamp(frame.metres / 3, 1, 1.8);
  return rank >= FAMOUS_RANK ? 0.35 * room : room;
}

/** A town or district is written in capitals, with its English name if it is in another script. */
function paintDistrictName(labels, { kind, name, english }, { x, y }) {
  const isLatin = /\p{sc=Latin}/u.test(name);
  const hasRoom = labels.view.getSize().x >= NARROW_MAP;
  const size = kind === "town" && hasRoom ? 16 : 12;
  const style = lettering(size, 700, DISTRICT_INK, { spacing: isLatin ? 1.5 : 0 });
  const lines = labels.wrapped(name.toUpperCase(), style, WIDE_NAME_WIDTH, 2);
  if (!lines) return;
  if (!isLatin) lines.push(...glossLines(labels, english, 400, DISTRICT_INK));
  const sides = [ON_THE_POINT, SIDES.below, SIDES.above];
  if (labels.frame.metres < CLOSE_UP) sides.push(SIDES.right, SIDES.left);
  labels.block(lines, x, y, sides, 5);
}

/** Write a landmark's name, beside its sign if it has one, and say whether there was room. */
function paintLandmarkName(labels, { kind, name, english }, { x, y }) {
  const { what, sign, slant = "", colour = sign ? SIGN_INK : INK } = LABELLED[kind];
  const lines = labels.wrapped(name, lettering(11.5, `${slant} 600`, colour), NAME_WIDTH, 2);
  if (!lines) return false;
  if (labels.frame.metres < CLOSE_UP) {
    lines.push(...glossLines(labels, english || (sign && what), `${slant} 400`, colour));
  }
  const round = Object.values(SIDES);
  if (!sign) return labels.block(lines, x, y, [ON_THE_POINT, ...round]);

  const signBoxes = [box(x, y, SIGN_SIDE, SIGN_SIDE)];
  const sides = kind === "port" ? [SIDES.right, ...round] : round;
  if (!labels.free(signBoxes) || !labels.block(lines, x, y, sides)) return false;
  labels.take(signBoxes);
  paintSign(labels.pen, sign, x, y);
  return true;
}

/** The smaller lines under a name. There are none if there is no text, or if it does not fit. */
function glossLines(labels, text, weight, colour) {
  if (!text) return [];
  return labels.wrapped(text, lettering(10.5, weight, colour), WIDE_NAME_WIDTH) ?? [];
}

function paintSign(pen, path, x, y) {
  pen.save();
  pen.translate(x, y);
  pen.scale(1.15, 1.15);
  pen.fillStyle = SIGN_INK;
  pen.beginPath();
  pen.roundRect(-SIGN_SIDE / 2, -SIGN_SIDE / 2, SIGN_SIDE, SIGN_SIDE, 3);
  pen.fill();
  pen.strokeStyle = "white";
  pen.lineWidth = 1.2;
  pen.stroke(new Path2D(path));
  pen.restore();
}

/** Write the names of streets and rivers along them, the greater ones first. */
function paintStreetNames(labels, streets) {
  const { frame } = labels;
  const rowsOf = streets.inView(frame);
  const written = new Map(); // The points at which each name stands.
  for (const [kind, furthest] of Object.entries(NAMED_STREETS)) {
    if (frame.metres > furthest) continue;
    const size = furthest > NAMED_STREETS.tertiary ? 11 : 10.5;
    const style = lettering(size, 400, kind === "river" ? WATER_INK : STREET_INK);
    for (const row of rowsOf(kind)) {
      const name = streets.nameOf(row);
      if (!name || streets.reach(row) * frame.scale < NARROWEST_LETTER * name.length) continue;
      const others = written.get(name) ?? [];
      const isApart = (point) => others.every((other) => other.distanceTo(point) > STREET_SPACING);
      const point = labels.along(name, style, streets.shapes.pixels(frame, row), isApart);
      if (point) written.set(name, [...others, point]);
    }
  }
}
