// Painting a scene on the map.

const MOST_MARKS = 3000;
const LEAST_HATCHED_PIXELS = 9;

const hatching = remembered(() => {
  const canvas = make("canvas");
  const pen = cleared(canvas, 6, 6, PICTURE_DENSITY);
  pen.strokeStyle = "#ffffffb0";
  pen.lineWidth = 1.2;
  pen.stroke(new Path2D("M-3 3L3 -3M-3 9L9 -3M3 9L9 3"));
  const pattern = pen.createPattern(canvas, "repeat");
  pattern.setTransform(new DOMMatrix().scale(1 / PICTURE_DENSITY));
  return pattern;
});

/** A region's colour on the map and in the plot, or null. */
function colourOf({ shading, picked, region }, row) {
  const colour = shading.key === "likeness" && row === region.row ? "#f6b26b" : shading.colour(row);
  if (!colour) return null;
  if (picked && !picked.has(row)) return "#dfe3e7";
  return shading.tagOf(row) ? paler(colour) : colour;
}

function paintShading(pen, frame, { scene, streets, overlays }) {
  const { shapes, shading } = scene;
  const hasBaseMap = streets || tiled();
  for (const row of shapes.rows.filter((one) => shapes.meets(frame, one))) {
    if (!(hasBaseMap && shading.leavesOut(row))) paintRegion(pen, frame, scene, row);
  }
  overlays.paintShading(pen, frame);
}

function paintRegion(pen, frame, scene, row) {
  const { shapes, shading } = scene;
  const colour = colourOf(scene, row);
  const pixels = shapes.box(row).width * frame.scale;
  const isTiny = pixels < LEAST_HATCHED_PIXELS;
  const isDoubtful = colour && shading.tagOf(row);
  const blank = shading.leavesOut(row) ? "white" : "#d3d9df";
  shapes.trace(pen, frame, row);
  pen.globalAlpha = colour ? 1 : 0.7;
  pen.fillStyle = isDoubtful && isTiny ? paler(colour) : (colour ?? blank);
  pen.fill("evenodd");
  pen.globalAlpha = 1;
  if (isTiny) return;
  if (isDoubtful) {
    pen.fillStyle = hatching();
    pen.fill("evenodd");
  }
  const border = shading.scale?.classes ? "#ffffff" : "#1c253040";
  pen.lineWidth = pixels < 30 ? 0.5 : 0.9;
  pen.strokeStyle = colour ? border : "#bcc4cc";
  pen.stroke();
}

/** All that lies over the shading and the streets: places, trips, answers and names. */
function paintMarks(pen, frame, { model, scene, state, streets: anywhere, overlays }) {
  const { shading, layer } = scene;
  const streets = anywhere?.meets(frame) ? anywhere : null;
  const labels = new Labels(pen, frame);
  if (!streets) {
    paintDots(pen, frame, model.dots, clamp(0.12 * (Math.log2(frame.scale) - 11.5), 0, 0.28));
  }
  // Where the regions are not shaded, their borders would only be taken for an overlay's.
  const areBordersWanted = shading.key !== "none" || !overlays.shown.length;
  if (streets && layer.name !== GRID && areBordersWanted) paintBorders(pen, frame, scene);
  if (shading.key === "words") paintMatches(pen, frame, scene.found);
  paintTrips(pen, frame, scene);
  shading.answer?.paint(labels);
  overlays.paint(labels);
  const pinned = pinnedPlace(state.pin);
  if (pinned) labels.reservePin(pinned);

  // Regions with proper names stand in for districts. Numbered ones give way, and a grid is named
  // after the streets anyway.
  const named = layer.name === GRID ? [] : layer.rows.filter((row) => model.names[row]);
  const proper = named.filter((row) => !/\d/.test(model.names[row]));
  const goFirst = !streets || proper.length > layer.size / 2;
  const isOpaque = !anywhere && !tiled();
  const written = goFirst ? paintRegionNames(labels, model, scene, isOpaque) : new Set();
  if (!tiled()) streets?.paintNames(labels, !goFirst, written);
  if (!goFirst && named.length) paintRegionNames(labels, model, scene, false);
}

/** A dot for each place that matches a search, with the best on top. */
function paintMatches(pen, frame, { places }) {
  const marks = places.slice(0, MOST_MARKS).reverse();
  const radius = marks.length > 300 && frame.scale < 2 ** 13 ? 1.8 : 3;
  pen.lineWidth = 0.8;
  for (const { x, y } of marks) paintDisc(pen, frame.x(x), frame.y(y), radius, SECOND);
}

/** Borders mostly run along streets, which would hide them. So they are drawn again on top. */
function paintBorders(pen, frame, { shapes }) {
  Object.assign(pen, { strokeStyle: "#1c253080", lineJoin: "round" });
  for (const row of shapes.rows) {
    const pixels = shapes.box(row).width * frame.scale;
    if (pixels < 12 || !shapes.meets(frame, row)) continue;
    pen.lineWidth = pixels < 40 ? 0.6 : pixels < 150 ? 1 : 1.6;
    shapes.trace(pen, frame, row);
    pen.stroke();
  }
}

/** An arc to each of the open region's main partners, the wider for more trips. */
function paintTrips(pen, frame, { region, other }) {
  const trips = (!other && region?.trips) || [];
  for (const { from, to, count } of trips) {
    const [x0, y0, x1, y1] = [from, to].flatMap(({ x, y }) => [frame.x(x), frame.y(y)]),
      width = 1 + 4 * Math.sqrt(count / trips[0].count);
    const arc = new Path2D(
      `M${x0} ${y0}Q${(x0 + x1) / 2 + (y1 - y0) / 6} ${(y0 + y1) / 2 - (x1 - x0) / 6} ${x1} ${y1}`,
    );
    for (const [strokeStyle, lineWidth] of [
      ["#ffffffb0", width + 2],
      [TRIPS, width],
    ])
      Object.assign(pen, { strokeStyle, lineWidth, lineCap: "round" }).stroke(arc);
    pen.lineWidth = 1;
    paintDisc(pen, x1, y1, 2 + width / 2, TRIPS);
  }
}

/** Name the regions that have room for it. The busiest cells of a grid get their names anyway. Gives the names written. */
function paintRegionNames(labels, model, scene, opaque) {
  const { frame } = labels,
    { shapes, during } = scene,
    grid = scene.layer.name === GRID;
  const isWorthNaming = (row) => during.filled[row] && !readsAsValue(model, scene.shading, row);
  const visible = shapes.rows.filter((row) => shapes.meets(frame, row) && isWorthNaming(row));
  const names = new Set();
  let written = 0;
  const isOpen = (row) => row === scene.region?.row || row === scene.other?.row;
  const urgency = (row) => (isOpen(row) ? Number.MAX_VALUE : model.places[row]);
  for (const row of ranked(visible, urgency).slice(0, 400)) {
    const { width, height } = shapes.box(row),
      room = Math.min(width, 2 * height) * frame.scale;
    // A name that spills over its region needs more air. Only the first few do so, but on a grid.
    const spilling = room < 110 && (grid || (written < 25 && Boolean(model.names[row])));
    if ((room < 30 && !spilling) || (spilling && during.thin[row] && written >= 14)) continue;
    const dark = opaque && !spilling && isDark(colourOf(scene, row) ?? "#ffffff");
    // A region with room stands out from the landmarks in it.
    const size = grid || room < 150 ? 11.5 : 15,
      weight = size > 11.5 ? 700 : 600;
    const style = dark
      ? lettering(size, weight, "white", { halo: "#1c253066" })
      : lettering(size, weight, INK, { halo: "#ffffffd0" });
    const lines = labels.wrapped(model.shortLabel(row), style, spilling ? 110 : 0.9 * room),
      { x, y } = shapes.spot(row);
    if (lines && labels.block(lines, frame.x(x), frame.y(y), [[0, 0]], room < 60 ? 12 : 2)) {
      names.add(model.shortLabel(row));
      written++;
    }
  }
  return names;
}

/** On a scale of numbers, an id with digits, or a name without letters, would pass for a value. */
function readsAsValue(model, shading, row) {
  if (!shading.scale || shading.scale.classes) return false;
  const name = model.names[row];
  return name ? !/\p{L}/u.test(name) : /\d/.test(model.shortLabel(row));
}

/** A line round a region, with a white edge so that it shows on any colour. Gives a function that moves it. */
function outline(map, colour, weight) {
  const style = { fill: false, interactive: false, pane: "shadowPane", smoothFactor: 0.3 };
  const lines = [
    L.polygon([], { ...style, color: "white", weight: weight + 2, opacity: 0.85 }),
    L.polygon([], { ...style, color: colour, weight }),
  ];
  return (rings) =>
    lines.forEach((line) => (rings ? line.setLatLngs(rings).addTo(map) : line.remove()));
}
