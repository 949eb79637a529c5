// Painting a scene on the map.

const MOST_MARKS = 3000;

const hatching = remembered(() => {
  const canvas = make("canvas", { width: 6, height: 6 }), pen = canvas.getContext("2d");
  pen.strokeStyle = "#ffffffb0";
  pen.lineWidth = 1.2;
  pen.stroke(new Path2D("M-3 3L3 -3M-3 9L9 -3M3 9L9 3"));
  return pen.createPattern(canvas, "repeat");
});

/** A region's colour on the map and in the plot, or null. */
function colourOf({ shading, picked, during, region }, row) {
  const colour = shading.key === "likeness" && row === region.row ? "#f6b26b" : shading.colour(row);
  if (!colour) return null;
  return picked && !picked.has(row) ? "#dfe3e7" : during.thin[row] ? paler(colour) : colour;
}

function paintScene(pen, frame, model, scene) {
  const { shapes, shading, during } = scene;
  const visible = shapes.rows.filter((row) => {
    const { left, top, right, bottom } = shapes.box(row);
    return frame.x(right) > 0 && frame.x(left) < frame.width && frame.y(bottom) > 0 && frame.y(top) < frame.height;
  });
  const opacity = byId("streets").checked ? 0.62 : 1;
  for (const row of visible) {
    const colour = colourOf(scene, row), pixels = shapes.box(row).width * frame.scale;
    shapes.trace(pen, frame, row);
    pen.globalAlpha = colour ? opacity : 0.7 * opacity;
    const faint = colour && during.thin[row] && pixels < 9; // Too small to be hatched.
    pen.fillStyle = faint ? paler(colour) : (colour ?? "#d3d9df");
    pen.fill("evenodd");
    pen.globalAlpha = 1;
    if (pixels < 9) continue;
    if (colour && during.thin[row]) {
      pen.fillStyle = hatching();
      pen.fill("evenodd");
    }
    pen.lineWidth = pixels < 30 ? 0.5 : 0.9;
    pen.strokeStyle = !colour ? "#bcc4cc" : shading.classes ? "#ffffff" : "#1c253040";
    pen.stroke();
  }
  paintDots(pen, frame, model.dots, clamp(0.12 * (Math.log2(frame.scale) - 11.5), 0, 0.28));
  pen.lineWidth = 0.8;
  if (shading.key === "words") {
    const marks = scene.found.places.slice(0, MOST_MARKS), radius = marks.length > 300 && frame.scale < 2 ** 13 ? 1.8 : 3;
    for (const { x, y } of marks.reverse()) paintDisc(pen, frame.x(x), frame.y(y), radius, SECOND);
  }
  if (shading.result?.points) {
    const { points, value } = shading.result, radius = value.length > 2000 && frame.scale < 2 ** 14 ? 2 : 4.5;
    value.forEach((one, i) => Number.isNaN(one) || paintDisc(pen, frame.x(points.x[i]), frame.y(points.y[i]), radius, shading.shade(one), "#1c253055"));
  }
  paintLabels(pen, frame, model, scene, visible);
}

/** Name the regions that have room for it. The names of grid cells are landmarks, so the busiest get theirs anyway. */
function paintLabels(pen, frame, model, scene, visible) {
  const taken = [], { shapes, during } = scene, grid = scene.layer.name === GRID;
  pen.font = font(11.5, 600);
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.lineWidth = 3;
  for (const row of ranked(visible, (one) => model.places[one]).slice(0, 400)) {
    const { width, height } = shapes.box(row), room = Math.min(width, 2 * height) * frame.scale;
    const spilling = grid && room < 110;
    if (room < (grid ? 20 : 30) || !during.filled[row] || (spilling && during.thin[row] && taken.length >= 14)) continue;
    const lines = wrapped(pen, model.shortLabel(row), spilling ? 110 : 0.9 * room), gap = spilling ? 16 : 2;
    if (!lines) continue;
    const x = frame.x(shapes.spot(row).x), y = frame.y(shapes.spot(row).y);
    const half = largest(lines.map((line) => pen.measureText(line).width)) / 2 + gap;
    const box = L.bounds([x - half, y - 7 * lines.length - gap], [x + half, y + 7 * lines.length + gap]);
    if (taken.some((other) => other.intersects(box))) continue;
    taken.push(box);
    const dark = !spilling && !byId("streets").checked && isDark(colourOf(scene, row) ?? "#ffffff");
    pen.strokeStyle = dark ? "#1c253066" : spilling ? "#ffffffe6" : "#ffffff99";
    pen.fillStyle = dark ? "white" : INK;
    lines.forEach((line, i) => {
      const top = y + 13 * (i - (lines.length - 1) / 2);
      pen.strokeText(line, x, top);
      pen.fillText(line, x, top);
    });
  }
}

/** The text in up to three lines of this width, or null if it does not fit. */
function wrapped(pen, text, width) {
  const lines = [], fits = (line) => pen.measureText(line).width <= width;
  for (const word of text.split(/\s+/)) {
    if (lines.length && fits(`${lines.at(-1)} ${word}`)) lines.push(`${lines.pop()} ${word}`);
    else lines.push(word);
  }
  return lines.length <= 3 && lines.every(fits) ? lines : null;
}

/** A line round a region, with a white edge so that it shows on any colour. Gives a function that moves it. */
function outline(map, colour, weight) {
  const style = { fill: false, interactive: false, pane: "shadowPane", smoothFactor: 0.3 };
  const lines = [L.polygon([], { ...style, color: "white", weight: weight + 2, opacity: 0.85 }), L.polygon([], { ...style, color: colour, weight })];
  return (rings) => lines.forEach((line) => (rings ? line.setLatLngs(rings).addTo(map) : line.remove()));
}
