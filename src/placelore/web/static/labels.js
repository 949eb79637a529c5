// Writing names on the map, so that none covers another.

const LINE_HEIGHT = 1.15;
const MOST_LINES = 3;
const ON_THE_POINT = [0, 0];

// These are in pixels.
const BESIDE_POINT = { x: 11, y: 10 }; // From a point to a name that stands to one side of it.
const STEP_ALONG_LINE = 15; // Between the places that are tried for a street's name.
const MOST_BEND = 3; // A street is straight enough if it strays no more than this from its name.
const PIN_CAPTION = { top: 36, bottom: 7, padding: 9, widest: 250 }; // Measured from the pin.
const LETTER_BOX = { side: 13, spacing: 10 }; // A slanting name takes up a row of such squares.

/** The bounds of a rectangle round a point. */
function box(x, y, width, height) {
  return L.bounds([x - width / 2, y - height / 2], [x + width / 2, y + height / 2]);
}

/** A style of text. `more` may hold the `spacing` of its letters, and the colour of its `halo`. */
function lettering(size, weight, colour, more) {
  return { size, font: font(size, weight), colour, ...more };
}

class Labels {
  constructor(pen, frame) {
    this.pen = pen;
    this.frame = frame;
    this.taken = [...frame.covered]; // Nothing is written under the cards and buttons.
    this.pin = null;
    const { width, height, margin } = frame;
    this.view = box(width / 2, height / 2, width - 2 * margin.x, height - 2 * margin.y);
    pen.textAlign = "center";
    pen.textBaseline = "middle";
  }

  take(boxes) {
    this.taken.push(...boxes);
  }

  /** Keep clear of the view's pin and its caption. What is pinned is not named a second time. */
  reservePin({ lat, lon, name }) {
    const { x, y } = projected({ lat: [lat], lon: [lon] });
    this.pin = L.point(this.frame.x(x[0]), this.frame.y(y[0]));
    const width = this.width(name, lettering(13, 700, INK)) + 2 * PIN_CAPTION.padding;
    const height = PIN_CAPTION.top + PIN_CAPTION.bottom;
    const middle = this.pin.y - PIN_CAPTION.top + height / 2;
    this.take([box(this.pin.x, middle, Math.min(width, PIN_CAPTION.widest), height)]);
  }

  /** Whether the boxes are clear of all others, and either wholly in view or wholly out of it. */
  free(boxes) {
    const areIn = boxes.every((one) => this.view.contains(one));
    const areCut = !areIn && boxes.some((one) => this.view.intersects(one));
    return !areCut && !boxes.some((one) => this.taken.some((other) => other.intersects(one)));
  }

  useStyle(style) {
    this.pen.font = style.font;
    this.pen.letterSpacing = `${style.spacing ?? 0}px`;
  }

  width(text, style) {
    this.useStyle(style);
    return this.pen.measureText(text).width;
  }

  /**
   * The text in a few lines of this width, each as [text, style]; or null if it does not fit.
   * One long word may be `overflow` times as wide.
   */
  wrapped(text, style, width, overflow = 1) {
    const [firstWord, ...laterWords] = text.split(/\s+|(?<=\p{L}{3}-)/u);
    const lines = [firstWord];
    for (const word of laterWords) {
      const line = lines.pop();
      const longer = line.endsWith("-") ? line + word : `${line} ${word}`;
      if (this.width(longer, style) <= width) lines.push(longer);
      else lines.push(line, word);
    }
    if (lines.length > MOST_LINES) return null;
    if (lines.some((line) => this.width(line, style) > overflow * width)) return null;
    return lines.map((line) => [line, style]);
  }

  /**
   * Write lines at the first of the `sides` of a point that is free, and say whether one was.
   * The side [1, 0] is to its right, and [0, 1] below it. The `gap` is kept clear round them.
   */
  block(lines, x, y, sides = [ON_THE_POINT], gap = 2) {
    if (this.pin?.distanceTo([x, y]) < PIN_CAPTION.bottom) return false;
    const width = largest(lines.map(([text, style]) => this.width(text, style)));
    const height = sum(lines.map(([, style]) => LINE_HEIGHT * style.size));
    for (const [across, down] of sides) {
      const middleX = x + across * (width / 2 + BESIDE_POINT.x);
      const middleY = y + down * (height / 2 + BESIDE_POINT.y);
      const room = box(middleX, middleY, width + 2 * gap, height + 2 * gap);
      if (!this.free([room])) continue;
      this.take([room]);
      let top = middleY - height / 2;
      for (const [text, style] of lines) {
        const lineHeight = LINE_HEIGHT * style.size;
        this.write(text, style, middleX, top + lineHeight / 2);
        top += lineHeight;
      }
      return true;
    }
    return false;
  }

  /**
   * Write along a line of [x, y], as near to its middle as it is straight, free and `isAllowed`.
   * Gives the point where that is, or null.
   */
  along(text, style, corners, isAllowed) {
    const width = this.width(text, style);
    const line = new MeasuredLine(corners);
    if (line.length <= 0.8 * width) return null; // A name may overhang its street only a little.
    const span = Math.min(width, line.length);
    const leeway = (line.length - span) / 2;
    for (let step = 0; step * STEP_ALONG_LINE <= leeway; step++) {
      const distance = line.length / 2 + step * STEP_ALONG_LINE * (step % 2 ? 1 : -1);
      const middle = line.pointAt(distance);
      const from = line.pointAt(distance - span / 2);
      const to = line.pointAt(distance + span / 2);
      const isStraight = from.add(to).divideBy(2).distanceTo(middle) <= MOST_BEND;
      if (!isStraight || !this.frame.shows(middle.x, middle.y) || !isAllowed(middle)) continue;

      const angle = Math.atan((to.y - from.y) / (to.x - from.x));
      const boxes = slantingBoxes(middle, width, angle);
      if (!this.free(boxes)) continue;
      this.take(boxes);
      this.write(text, style, middle.x, middle.y, angle);
      return middle;
    }
    return null;
  }

  write(text, style, x, y, angle = 0) {
    const { pen } = this;
    this.useStyle(style);
    pen.save();
    pen.translate(x, y);
    pen.rotate(angle);
    pen.lineWidth = 3;
    pen.strokeStyle = style.halo ?? "#ffffffe0";
    pen.fillStyle = style.colour;
    pen.strokeText(text, 0, 0);
    pen.fillText(text, 0, 0);
    pen.restore();
  }
}

/** The row of squares that covers a name of this width, written at an angle. */
function slantingBoxes(middle, width, angle) {
  const { side, spacing } = LETTER_BOX;
  const count = Math.ceil(width / spacing);
  return Array.from({ length: count + 1 }, (_, i) => {
    const offset = (i / count - 0.5) * width;
    const x = middle.x + offset * Math.cos(angle);
    const y = middle.y + offset * Math.sin(angle);
    return box(x, y, side, side);
  });
}

/** A line of [x, y], on which a point can be found by its distance from the start. */
class MeasuredLine {
  constructor(corners) {
    this.corners = corners.map((corner) => L.point(corner));
    this.distances = [0];
    for (let i = 1; i < corners.length; i++) {
      const stretch = this.corners[i].distanceTo(this.corners[i - 1]);
      this.distances.push(this.distances[i - 1] + stretch);
    }
    this.length = this.distances.at(-1);
  }

  pointAt(distance) {
    const { corners, distances } = this;
    const lastPassed = distances.findLastIndex((reached) => reached <= distance);
    const i = clamp(lastPassed, 0, corners.length - 2);
    const share = (distance - distances[i]) / (distances[i + 1] - distances[i] || 1);
    const stretch = corners[i + 1].subtract(corners[i]);
    return corners[i].add(stretch.multiplyBy(share));
  }
}
