// Writing names on the map, so that none covers another.

const LINE_HEIGHT = 1.15;

class Labels {
  constructor(pen, frame) {
    Object.assign(this, { pen, frame, taken: [...frame.covered] });
    pen.textAlign = "center";
    pen.textBaseline = "middle";
  }

  take(boxes) {
    this.taken.push(...boxes);
  }

  /** Whether the boxes are clear of all others, and either wholly in view or wholly out of it. */
  free(boxes) {
    const { margin, width, height } = this.frame,
      view = box(width / 2, height / 2, width - 2 * margin.x, height - 2 * margin.y);
    const whole =
      boxes.every((one) => view.contains(one)) || !boxes.some((one) => view.intersects(one));
    return whole && !boxes.some((one) => this.taken.some((other) => other.intersects(one)));
  }

  width(text, style) {
    this.pen.font = style.font;
    this.pen.letterSpacing = `${style.spacing ?? 0}px`;
    return this.pen.measureText(text).width;
  }

  /** The text in up to three lines of this width, each as [text, style]; or null if it does not fit. */
  wrapped(text, style, width, overflow = 1) {
    const lines = [];
    for (const word of text.split(/\s+|(?<=\p{L}{3}-)/u)) {
      const longer = lines.length && lines.at(-1) + (lines.at(-1).endsWith("-") ? "" : " ") + word;
      if (longer && this.width(longer, style) <= width) lines[lines.length - 1] = longer;
      else lines.push(word);
    }
    return lines.length <= 3 && lines.every((line) => this.width(line, style) <= overflow * width)
      ? lines.map((line) => [line, style])
      : null;
  }

  /** Write lines at the first of the `sides` of a point that is free: [0, 0] is on it, [1, 0] to its right. */
  block(lines, x, y, sides = [[0, 0]], gap = 2) {
    const width = Math.max(...lines.map(([text, style]) => this.width(text, style)));
    const height = lines.reduce((sum, [, style]) => sum + LINE_HEIGHT * style.size, 0);
    for (const [across, down] of sides) {
      const middle = x + across * (width / 2 + 11),
        centre = y + down * (height / 2 + 10),
        room = box(middle, centre, width + 2 * gap, height + 2 * gap);
      if (!this.free([room])) continue;
      this.take([room]);
      let top = centre - height / 2;
      for (const [text, style] of lines) {
        this.write(text, style, middle, top + (LINE_HEIGHT * style.size) / 2);
        top += LINE_HEIGHT * style.size;
      }
      return true;
    }
    return false;
  }

  /** Write along a line of [x, y], where it is straight and free, as near its middle as can be. Gives that point. */
  along(text, style, line, allowed) {
    const width = this.width(text, style),
      reached = [0];
    for (let i = 1; i < line.length; i++)
      reached.push(
        reached[i - 1] + Math.hypot(line[i][0] - line[i - 1][0], line[i][1] - line[i - 1][1]),
      );
    const total = reached.at(-1),
      span = Math.min(width, total);
    const at = (distance) => {
      const i = clamp(
          reached.findLastIndex((one) => one <= distance),
          0,
          line.length - 2,
        ),
        share = (distance - reached[i]) / (reached[i + 1] - reached[i] || 1);
      return [0, 1].map((axis) => line[i][axis] + share * (line[i + 1][axis] - line[i][axis]));
    };
    for (let step = 0; total > 0.8 * width && 15 * step <= (total - span) / 2; step++) {
      const middle = total / 2 + 15 * step * (step % 2 ? 1 : -1),
        [x, y] = at(middle),
        [x0, y0] = at(middle - span / 2),
        [x1, y1] = at(middle + span / 2);
      if (
        !this.frame.shows(x, y) ||
        Math.hypot((x0 + x1) / 2 - x, (y0 + y1) / 2 - y) > 3 ||
        !allowed(x, y)
      )
        continue;
      const angle = Math.atan((y1 - y0) / (x1 - x0)),
        count = Math.ceil(width / 10);
      const boxes = Array.from({ length: count + 1 }, (_, i) => (i / count - 0.5) * width).map(
        (d) => box(x + d * Math.cos(angle), y + d * Math.sin(angle), 13, 13),
      );
      if (!this.free(boxes)) continue;
      this.take(boxes);
      this.write(text, style, x, y, angle);
      return [x, y];
    }
  }

  write(text, style, x, y, angle = 0) {
    const { pen } = this;
    this.width(text, style);
    pen.save();
    pen.translate(x, y);
    pen.rotate(angle);
    Object.assign(pen, {
      lineWidth: 3,
      strokeStyle: style.halo ?? "#ffffffe0",
      fillStyle: style.colour,
    });
    pen.strokeText(text, 0, 0);
    pen.fillText(text, 0, 0);
    pen.restore();
  }
}

const box = (x, y, width, height) =>
  L.bounds([x - width / 2, y - height / 2], [x + width / 2, y + height / 2]);
const lettering = (size, weight, colour, more) => ({
  size,
  font: font(size, weight),
  colour,
  ...more,
});
