// The map as it stands, painted once more on a single canvas, at the size of a picture.

const PICTURE_DENSITY = 3; // About 350 dots to an inch, across a page of A4.
const CALLOUT_HEIGHT = 24;

/** Paint the map in a frame, over some tiles. Gives the canvas, and the pins that are on it. */
function snapshot(map, frame, tiles) {
  const canvas = make("canvas");
  const pen = cleared(canvas, frame.width, frame.height, PICTURE_DENSITY);
  const pixel = (position) => {
    const { x, y } = map.project(position, 0);
    return L.point(frame.x(x), frame.y(y));
  };
  const layers = [];
  map.eachLayer((layer) => layers.push(layer));
  const ofClass = (kind) => layers.filter((layer) => layer instanceof kind);
  const callouts = ofClass(L.Tooltip)
    .filter((tooltip) => tooltip.options.permanent)
    .map((tooltip) => ({ ...pixel(tooltip.getLatLng()), text: tooltip.getElement().textContent }))
    .filter(({ x, y }) => frame.shows(x, y))
    .map((callout) => ({ ...callout, bounds: calloutBounds(pen, frame, callout) }));

  pen.fillStyle = getComputedStyle(map.getContainer()).backgroundColor;
  pen.fillRect(0, 0, frame.width, frame.height);
  paintTiles(pen, frame, tiles);
  paintCanvasLayers(pen, { ...frame, covered: callouts.map(({ bounds }) => bounds) });
  for (const path of ofClass(L.Path)) paintLeafletPath(pen, path, pixel);
  const pins = ofClass(L.Marker)
    .map((marker) => describePin(marker, pixel))
    .filter(({ x, y }) => frame.shows(x, y));
  for (const pin of pins.toSorted((a, b) => a.zIndex - b.zIndex)) paintPin(pen, pin.x, pin.y, pin);
  for (const callout of callouts) paintCallout(pen, callout);

  // The pins have stepped aside for each other at the picture's scale. This puts them back.
  for (const { repaint } of canvasLayers) repaint();
  return { canvas, pins };
}

/** Each layer is painted by itself, and then laid on the others as the page's styles lay it. */
function paintCanvasLayers(pen, frame) {
  const styled = canvasLayers.map(({ canvas, paint }) => {
    const { zIndex, opacity } = getComputedStyle(canvas);
    return { paint, zIndex: Number(zIndex), opacity: Number(opacity) };
  });
  const film = make("canvas");
  for (const { paint, opacity } of styled.sort((a, b) => a.zIndex - b.zIndex)) {
    paint(cleared(film, frame.width, frame.height, PICTURE_DENSITY), frame);
    pen.globalAlpha = opacity;
    pen.drawImage(film, 0, 0, frame.width, frame.height);
  }
  pen.globalAlpha = 1;
}

/** Paint one of Leaflet's own lines, polygons or dots, such as the outline of the open region. */
function paintLeafletPath(pen, layer, pixel) {
  const path = new Path2D();
  const trace = (positions) => {
    if (!L.LineUtil.isFlat(positions)) return positions.forEach(trace);
    const line = new Path2D();
    for (const { x, y } of positions.map(pixel)) line.lineTo(x, y);
    if (layer instanceof L.Polygon) line.closePath();
    path.addPath(line);
  };
  if (layer instanceof L.CircleMarker) {
    const { x, y } = pixel(layer.getLatLng());
    path.arc(x, y, layer.getRadius(), 0, 2 * Math.PI);
  } else {
    trace(layer.getLatLngs());
  }
  const { color, weight, opacity, dashArray, fill, fillColor, fillOpacity } = layer.options;
  pen.save();
  if (fill) {
    Object.assign(pen, { fillStyle: fillColor ?? color, globalAlpha: fillOpacity });
    pen.fill(path, "evenodd");
  }
  Object.assign(pen, { strokeStyle: color, lineWidth: weight, globalAlpha: opacity });
  pen.setLineDash(dashArray?.split(" ").map(Number) ?? []);
  pen.stroke(path);
  pen.restore();
}

/** A round marker as plain data: its place, its look on the page, and its text. */
function describePin(marker, pixel) {
  const element = marker.getElement();
  const style = getComputedStyle(element);
  const lineWidth = parseFloat(style.borderTopWidth);
  return {
    marker,
    ...pixel(marker.getLatLng()),
    zIndex: Number(style.zIndex),
    shape: "disc",
    size: parseFloat(style.width) - lineWidth,
    fill: style.backgroundColor,
    stroke: lineWidth > 0 && style.borderTopColor,
    lineWidth,
    text: element.textContent,
    textColour: style.color,
  };
}

/** Paint a symbol, and the number or letter in it if it has one. */
function paintPin(pen, x, y, pin) {
  paintSymbol(pen, x, y, pin);
  if (!pin.text) return;
  pen.save();
  pen.font = font(Math.max(10, pin.size / 2), 700);
  Object.assign(pen, { fillStyle: pin.textColour, textAlign: "center", textBaseline: "middle" });
  pen.fillText(pin.text, x, y + 0.5, pin.size - 3);
  pen.restore();
}

/** The box of a callout, which is the name that stands over a place that was looked for. */
function calloutBounds(pen, frame, { x, y, text }) {
  pen.font = calloutFont();
  const width = pen.measureText(text).width + 18;
  const middle = clamp(x, width / 2, frame.width - width / 2);
  return box(middle, y - CALLOUT_HEIGHT, width, CALLOUT_HEIGHT);
}

const calloutFont = () => font(12.5, 700);

function paintCallout(pen, { text, bounds }) {
  const size = bounds.getSize();
  const middle = bounds.getCenter();
  pen.fillStyle = INK;
  pen.beginPath();
  pen.roundRect(bounds.min.x, bounds.min.y, size.x, size.y, 6);
  pen.fill();
  Object.assign(pen, { fillStyle: "white", textAlign: "center", textBaseline: "middle" });
  pen.font = calloutFont();
  pen.fillText(text, middle.x, middle.y + 0.5);
}
