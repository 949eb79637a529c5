// Painting a scene on the map.

const MOST_MARKS = 3000;
const LEAST_HATCHED_PIXELS = 9;
const TRIP_BEND = 1 / 6; // How far a trip's arc is pulled aside, as a share of its length.

const CENSUS_CODE = /\d{6}/; // As in "DA 59153586". A postcode is shorter.
const MOST_NAMES_TRIED = 400;
const NAME_PIXELS = { least: 30, tight: 60, enough: 110, ample: 150 }; // Of a region's room.
// Once so many names are written, no more may spill over their regions, or over thin ones.
const MOST_SPILLING = 25;
const MOST_SPILLING_THIN = 14;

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
  const blank = shading.leavesOut(row) ? "white" : shading.blankColour;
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
  shading.answer?.paint(labels, scene);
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

/** The width of the border round a region that is so many pixels across. */
function borderWidth(pixels) {
  if (pixels < 40) return 0.6;
  return pixels < 150 ? 1 : 1.6;
}

/** Borders mostly run along streets, which would hide them. So they are drawn again on top. */
function paintBorders(pen, frame, { shapes }) {
  Object.assign(pen, { strokeStyle: "#1c253080", lineJoin: "round" });
  for (const row of shapes.rows) {
    const pixels = shapes.box(row).width * frame.scale;
    if (pixels < 12 || !shapes.meets(frame, row)) continue;
    pen.lineWidth = borderWidth(pixels);
    shapes.trace(pen, frame, row);
    pen.stroke();
  }
}

/** An arc to each of the open region's main partners, the wider for more trips. */
function paintTrips(pen, frame, { region, other }) {
  const trips = (!other && region?.trips) || [];
  const inFrame = ({ x, y }) => L.point(frame.x(x), frame.y(y));
  pen.lineCap = "round";
  for (const trip of trips) {
    const from = inFrame(trip.from);
    const to = inFrame(trip.to);
    const aside = L.point(to.y - from.y, from.x - to.x).multiplyBy(TRIP_BEND);
    const pull = from.add(to).divideBy(2).add(aside);
    const arc = new Path2D(`M${from.x} ${from.y}Q${pull.x} ${pull.y} ${to.x} ${to.y}`);
    const width = 1 + 4 * Math.sqrt(trip.count / trips[0].count);
    Object.assign(pen, { strokeStyle: "#ffffffb0", lineWidth: width + 2 }).stroke(arc);
    Object.assign(pen, { strokeStyle: TRIPS, lineWidth: width }).stroke(arc);
    pen.lineWidth = 1;
    paintDisc(pen, to.x, to.y, 2 + width / 2, TRIPS);
  }
}

/**
 * Name the regions that have room for it, and return the names written. The busiest cells of a grid
 * get theirs anyway. If the shading `isOpaque`, names on dark colours are white.
 */
function paintRegionNames(labels, model, scene, isOpaque) {
  const { frame } = labels;
  const { shapes, during } = scene;
  const isGrid = scene.layer.name === GRID;
  const isWorthNaming = (row) => {
    if (!during.filled[row] || readsAsValue(model, scene.shading, row)) return false;
    // Where streets show through, a census code would only crowd out their names.
    return isOpaque || !CENSUS_CODE.test(model.shortLabel(row));
  };
  const visible = shapes.rows.filter((row) => shapes.meets(frame, row) && isWorthNaming(row));
  const isOpen = (row) => row === scene.region?.row || row === scene.other?.row;
  const urgency = (row) => (isOpen(row) ? Number.MAX_VALUE : model.places[row]);
  const written = [];
  for (const row of ranked(visible, urgency).slice(0, MOST_NAMES_TRIED)) {
    const { width, height } = shapes.box(row);
    const room = Math.min(width, 2 * height) * frame.scale;
    const maySpill = isGrid || (written.length < MOST_SPILLING && Boolean(model.names[row]));
    const spills = room < NAME_PIXELS.enough && maySpill;
    if (room < NAME_PIXELS.least && !spills) continue;
    if (spills && during.thin[row] && written.length >= MOST_SPILLING_THIN) continue;

    const isOnDark = isOpaque && !spills && isDark(colourOf(scene, row) ?? "#ffffff");
    const style = nameStyle(!isGrid && room >= NAME_PIXELS.ample, isOnDark);
    const name = model.shortLabel(row);
    const lines = labels.wrapped(name, style, spills ? NAME_PIXELS.enough : 0.9 * room);
    const gap = room < NAME_PIXELS.tight ? 12 : 2; // A name that spills needs more air.
    const { x, y } = shapes.spot(row);
    if (lines && labels.block(lines, frame.x(x), frame.y(y), [[0, 0]], gap)) written.push(name);
  }
  return new Set(written);
}

/** A large name makes a region stand out from the landmarks in it. */
function nameStyle(isLarge, isOnDark) {
  const size = isLarge ? 15 : 11.5;
  const weight = isLarge ? 700 : 600;
  if (isOnDark) return lettering(size, weight, "white", { halo: "#1c253066" });
  return lettering(size, weight, INK, { halo: "#ffffffd0" });
}

/** On a scale of numbers, an id with digits, or a name without letters, would pass for a value. */
function readsAsValue(model, shading, row) {
  if (!shading.scale || shading.scale.classes) return false;
  const name = model.names[row];
  return name ? !/\p{L}/u.test(name) : /\d/.test(model.shortLabel(row));
}

/** A line round a region, edged with white to show on any colour. Gives a function to move it. */
function outline(map, colour, weight) {
  const style = { fill: false, interactive: false, pane: "shadowPane", smoothFactor: 0.3 };
  const lines = [
    L.polygon([], { ...style, color: "white", weight: weight + 2, opacity: 0.85 }),
    L.polygon([], { ...style, color: colour, weight }),
  ];
  return (rings) => {
    for (const line of lines) {
      if (rings) line.setLatLngs(rings).addTo(map);
      else line.remove();
    }
  };
}
