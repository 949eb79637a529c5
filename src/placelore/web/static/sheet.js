// Laying out a picture: its title, the map, the scale bar, the legends and the credits.
//
// It is made of blocks. A block is { height, paint(pen, left, top) }, in CSS pixels.

const SHEET_MARGIN = 20;
const SHEET_LINE_HEIGHT = 1.3;
const COLUMN_GAP = 20;
const LEAST_COLUMN_WIDTH = 220;
const SYMBOL_COLUMN_WIDTH = 24;
const LONGEST_SCALE_BAR = 160;
const QUIET_INK = "#5b6673";
const SHEET_TEXT = {
  title: { size: 22, weight: 700, colour: INK },
  heading: { size: 14, weight: 700, colour: INK },
  plain: { size: 12.5, weight: 400, colour: INK },
  figure: { size: 12.5, weight: 700, colour: INK },
  quiet: { size: 12.5, weight: 400, colour: QUIET_INK },
  small: { size: 10.5, weight: 400, colour: QUIET_INK },
};

/**
 * Paint a whole picture, and give its canvas. `drawing` is the map's canvas, which fills `frame`.
 * `fading` is the opacity of what a legend calls faded.
 */
function paintSheet({ title, caption, findings, drawing, frame, legends, fading, credits }) {
  const { width } = frame;
  const heading = [
    textBlock(title, SHEET_TEXT.title, width),
    textBlock(caption, SHEET_TEXT.quiet, width),
    ...findings.map((sentence) => textBlock(sentence, SHEET_TEXT.plain, width)),
  ];
  const content = stacked(12, [
    stacked(2, heading),
    stacked(8, [mapBlock(drawing, frame), scaleBlock(frame)]),
    ...legends.map((legend) => legendBlock(legend, width, fading)),
    textBlock(credits, SHEET_TEXT.small, width),
  ]);
  const canvas = make("canvas");
  const size = L.point(width, Math.ceil(content.height)).add([2 * SHEET_MARGIN, 2 * SHEET_MARGIN]);
  const pen = cleared(canvas, size.x, size.y, PICTURE_DENSITY);
  pen.fillStyle = "white";
  pen.fillRect(0, 0, size.x, size.y);
  content.paint(pen, SHEET_MARGIN, SHEET_MARGIN);
  return canvas;
}

/** Blocks one under another, with a gap between those that are not empty. */
function stacked(gap, blocks) {
  const filled = blocks.filter((block) => block?.height > 0);
  const gaps = gap * Math.max(filled.length - 1, 0);
  return {
    height: filled.reduce((sum, block) => sum + block.height, gaps),
    paint(pen, left, top) {
      for (const block of filled) {
        block.paint(pen, left, Math.round(top));
        top += block.height + gap;
      }
    },
  };
}

/** Blocks side by side, in columns of one width. */
function sideBySide(columnWidth, blocks) {
  return {
    height: Math.max(0, ...blocks.map((block) => block.height)),
    paint(pen, left, top) {
      blocks.forEach((block, i) => block.paint(pen, left + i * (columnWidth + COLUMN_GAP), top));
    },
  };
}

function writeLine(pen, text, { size, weight, colour }, x, middle, textAlign = "left") {
  Object.assign(pen, { font: font(size, weight), fillStyle: colour, textAlign });
  pen.textBaseline = "middle";
  pen.fillText(text, x, middle);
}

function textBlock(text, style, width) {
  const lines = brokenLines(text || "", style, width);
  const lineHeight = SHEET_LINE_HEIGHT * style.size;
  return {
    height: lines.length * lineHeight,
    paint(pen, left, top) {
      lines.forEach((line, i) => writeLine(pen, line, style, left, top + (i + 0.5) * lineHeight));
    },
  };
}

const sheetRuler = make("canvas").getContext("2d");

function textWidth(text, { size, weight }) {
  sheetRuler.font = font(size, weight);
  return sheetRuler.measureText(text).width;
}

/** Break a text between its words. A word that is too long for a line is broken anywhere. */
function brokenLines(text, style, width) {
  const fits = (line) => textWidth(line.trimEnd(), style) <= width;
  const words = text.match(/\S+\s*/g) ?? [];
  const lines = [];
  for (const piece of words.flatMap((word) => (fits(word) ? [word] : [...word]))) {
    if (lines.length > 0 && fits(lines.at(-1) + piece)) lines[lines.length - 1] += piece;
    else lines.push(piece);
  }
  return lines;
}

function mapBlock(drawing, { width, height }) {
  return {
    height,
    paint(pen, left, top) {
      pen.drawImage(drawing, left, top, width, height);
      Object.assign(pen, { strokeStyle: "#9ca7b2", lineWidth: 0.7 });
      pen.strokeRect(left, top, width, height);
    },
  };
}

/** A bar of a round length, which is true at the middle of the map, and an arrow to the north. */
function scaleBlock({ metres: metresToPixel, width }) {
  const most = LONGEST_SCALE_BAR * metresToPixel;
  const power = 10 ** Math.floor(Math.log10(most));
  const metres = power * [5, 2, 1].find((digit) => digit * power <= most);
  const length = metres / metresToPixel;
  const text = metres < 1000 ? `${metres} m` : `${rounded(metres / 1000)} km`;
  return {
    height: 14,
    paint(pen, left, top) {
      const right = left + width;
      Object.assign(pen, { fillStyle: INK, strokeStyle: INK, lineWidth: 1 });
      pen.strokeRect(left, top + 4, length, 5);
      pen.fillRect(left, top + 4, length / 2, 5);
      pen.fill(new Path2D(`M${right - 5} ${top}l5 13l-5 -3.5l-5 3.5z`));
      writeLine(pen, text, SHEET_TEXT.plain, left + length + 7, top + 7);
      writeLine(pen, "N", SHEET_TEXT.plain, right - 14, top + 7.5, "right");
    },
  };
}

/** One of the legends that legend.js describes. Its ramp has the first column, and its keys the rest. */
function legendBlock({ title, about, ramp, keys }, width, fading) {
  const columnCount = Math.floor((width + COLUMN_GAP) / (LEAST_COLUMN_WIDTH + COLUMN_GAP));
  const columnWidth = (width + COLUMN_GAP) / columnCount - COLUMN_GAP;
  const columns = ramp ? [rampBlock(ramp, columnWidth - COLUMN_GAP, fading)] : [];
  const perColumn = Math.ceil(keys.length / (columnCount - columns.length));
  const figureWidth = Math.max(
    0,
    ...keys.map(({ figure }) => textWidth(figure ?? "", SHEET_TEXT.figure)),
  );
  for (let first = 0; first < keys.length; first += perColumn) {
    const own = keys.slice(first, first + perColumn);
    const blocks = own.map((key) => keyBlock(key, columnWidth, figureWidth, fading));
    columns.push(stacked(4, blocks));
  }
  const heading = [
    textBlock(title, SHEET_TEXT.heading, width),
    textBlock(about, SHEET_TEXT.quiet, width),
  ];
  return stacked(5, [stacked(0, heading), sideBySide(columnWidth, columns)]);
}

function rampBlock({ colours, marks, faded }, width, fading) {
  const barHeight = 12;
  return {
    height: barHeight + 18,
    paint(pen, left, top) {
      const gradient = pen.createLinearGradient(left, 0, left + width, 0);
      colours.forEach((colour, i) => gradient.addColorStop(i / (colours.length - 1 || 1), colour));
      pen.fillStyle = gradient;
      pen.fillRect(left, top + 2, width, barHeight);
      // A gradient loses its own transparency in a PDF, so white is laid over it.
      Object.assign(pen, { fillStyle: "white", globalAlpha: faded ? 1 - fading : 0 });
      pen.fillRect(left - 1, top + 1, width + 2, barHeight + 2);
      pen.globalAlpha = 1;
      marks.forEach(({ text }, i) => {
        const share = i / (marks.length - 1 || 1);
        const x = left + share * width;
        const alignment = { 0: "left", 1: "right" }[share] ?? "center";
        writeLine(pen, text, SHEET_TEXT.small, x, top + barHeight + 13, alignment);
        pen.fillRect(x - 0.35, top + barHeight + 2, 0.7, 3);
      });
    },
  };
}

/** A key's symbol, then its figure if it has one, which ends at `figureWidth`, then its label. */
function keyBlock(key, width, figureWidth, fading) {
  const figureEnd = SYMBOL_COLUMN_WIDTH + figureWidth;
  const indent = figureWidth > 0 ? figureEnd + 8 : figureEnd;
  const style = key.aside ? SHEET_TEXT.quiet : SHEET_TEXT.plain;
  const label = textBlock(key.label, style, width - indent);
  const lineHeight = SHEET_LINE_HEIGHT * style.size;
  return {
    height: Math.max(label.height, lineHeight),
    paint(pen, left, top) {
      const middle = top + lineHeight / 2;
      pen.globalAlpha = key.faded ? fading : 1;
      paintPin(pen, left + 8, middle - 0.5, key);
      pen.globalAlpha = 1;
      if (key.figure)
        writeLine(pen, key.figure, SHEET_TEXT.figure, left + figureEnd, middle, "right");
      label.paint(pen, left + indent, top);
    },
  };
}
