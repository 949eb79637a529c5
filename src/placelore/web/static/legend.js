// The legend, which is drawn from plain data, so that the page and its picture show the same one.
//
// A legend is { title, about, ramp, keys }, and any part may be left out.
//   ramp: { colours, marks: [{ value, text }], faded }. The marks stand at even steps along it.
//   keys: [{ label, shape, fill, stroke, lineWidth, size, hatched, faded, aside }].
// A key's shape is one of SYMBOLS, and is a square unless it says otherwise. What is `faded` lets
// the base map through, as the shading does. A key that is `aside` is written more quietly.
//
// A picture has no panel beside it, so it shows two more parts of a legend.
//   findings: sentences that stand under the picture's title.
//   list: { about, rows: [{ marker, label, figure }] }, which names the numbered pins. A numbered
//     region has a `symbol` in place of a marker.

const SYMBOL_SIZE = 12;
const SYMBOL_BOX = 14; // A symbol, and room for its outline.

// Each adds its outline to a path, round the origin.
const SYMBOLS = {
  square: (path, radius) => path.roundRect(-radius, -radius, 2 * radius, 2 * radius, 3),
  disc: (path, radius) => path.arc(0, 0, radius, 0, 2 * Math.PI),
  diamond: (path, radius) => addPolygon(path, radius, 4),
  triangle: (path, radius) => addPolygon(path, radius, 3),
  line(path, radius) {
    path.moveTo(-radius, 0);
    path.lineTo(radius, 0);
  },
};

/** Add a regular polygon, with a corner at the top. */
function addPolygon(path, radius, corners) {
  for (let i = 0; i < corners; i++) {
    const angle = (2 * Math.PI * i) / corners;
    path.lineTo(radius * Math.sin(angle), -radius * Math.cos(angle));
  }
  path.closePath();
}

/** Paint a key's symbol round a point. A map's points can be painted with it too. */
function paintSymbol(pen, x, y, symbol) {
  const { shape = "square", fill, stroke, lineWidth = 1, size = SYMBOL_SIZE, hatched } = symbol;
  const path = new Path2D();
  SYMBOLS[shape](path, size / 2);
  pen.save();
  pen.translate(x, y);
  if (fill) {
    pen.fillStyle = fill;
    pen.fill(path);
  }
  if (stroke) {
    Object.assign(pen, { strokeStyle: stroke, lineWidth });
    pen.stroke(path);
  }
  if (hatched) {
    pen.clip(path);
    Object.assign(pen, { strokeStyle: "white", lineWidth: 1.4 });
    pen.stroke(new Path2D("M-12 6L6 -12M-9 9L9 -9M-6 12L12 -6"));
  }
  pen.restore();
}

/** A key's symbol as an element, for the legend or a list. */
function symbolElement(symbol) {
  const canvas = make(symbol.faded ? "canvas.symbol.shade" : "canvas.symbol");
  paintSymbol(cleared(canvas, SYMBOL_BOX, SYMBOL_BOX), SYMBOL_BOX / 2, SYMBOL_BOX / 2, symbol);
  return canvas;
}

let shownLegends = [];

/** Show a list of legends, one under another. Legends and keys that are false are left out. */
function showLegends(legends) {
  shownLegends = present(legends).map((legend) => ({
    ...legend,
    keys: present(legend.keys ?? []),
  }));
  fill(byId("legend"), shownLegends.map(legendElement));
  byId("legend").hidden = shownLegends.length === 0;
}

function legendElement({ title, about, ramp, keys }) {
  return make(
    "div.legend",
    null,
    title && make("h2", null, title),
    about && quiet(about),
    ramp && rampElements(ramp),
    make("ul.keys", null, keys.map(keyElement)),
  );
}

function rampElements({ colours, marks, faded }) {
  const style = `background:linear-gradient(to right,${colours})`;
  const ticks = marks.map(({ value, text }) => make("span", null, number(value, text)));
  return [make(faded ? "div.ramp.shade" : "div.ramp", { style }), make("div.ticks", null, ticks)];
}

function keyElement(key) {
  return make(key.aside ? "li.aside" : "li", null, symbolElement(key), key.label);
}
