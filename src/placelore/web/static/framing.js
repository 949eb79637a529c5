// Which ground a picture shows, and how large.

// In CSS pixels. One area for every screen gives lettering of one size on paper.
const PICTURE_MAP_AREA = 840 * 720;
const LEAST_PICTURE_WIDTH = 620;
// These are in the screen's pixels.
const ROOM_ROUND_INK = 8;
const ROOM_BESIDE_PIN = 32;
const LEAST_SHARE_KEPT = 0.4; // Of the view's width and of its height, however little is drawn.

/** The frame that holds the ground on the screen, at the size of a picture. */
function pictureFrame(map) {
  const marked = markedBoxes(map);
  // The strip of the cards is left out, but not a pin or an outlined region that lies there.
  const lefts = marked.map(({ min }) => min.x - ROOM_BESIDE_PIN);
  const left = Math.max(0, Math.min(cardsWidth(map) - 2 * ROOM_ROUND_INK, ...lefts));
  const open = L.bounds([Math.round(left), 0], map.getSize());
  const view = tiled() ? open : trimmedView(open, [inkedBox(open), ...marked]);

  const { x: width, y: height } = view.getSize();
  const enlargement = Math.max(
    Math.sqrt(PICTURE_MAP_AREA / (width * height)),
    LEAST_PICTURE_WIDTH / width,
  );
  const zoom = map.getZoom() + Math.log2(enlargement);
  const corner = map.project(map.containerPointToLatLng(view.min), zoom);
  return mapFrame(map, { zoom, corner, size: view.getSize().multiplyBy(enlargement).round() });
}

/** The boxes, in the map's pixels, of the pins and outlines whose middles are in view. */
function markedBoxes(map) {
  const view = map.getBounds();
  const boxes = [];
  map.eachLayer((layer) => {
    if (!(layer instanceof L.Marker || layer instanceof L.Path)) return;
    const bounds = layer.getBounds?.() ?? L.latLngBounds([layer.getLatLng()]);
    if (!bounds.isValid() || !view.contains(bounds.getCenter())) return;
    const northWest = map.latLngToContainerPoint(bounds.getNorthWest());
    const southEast = map.latLngToContainerPoint(bounds.getSouthEast());
    const room = L.point(ROOM_ROUND_INK, ROOM_ROUND_INK);
    boxes.push(L.bounds(northWest.subtract(room), southEast.add(room)));
  });
  return boxes;
}

/** The box round all that the map's canvases have drawn within a view, or null. */
function inkedBox(view) {
  const { x: width, y: height } = view.getSize();
  const pen = cleared(make("canvas"), width, height, 1);
  const origin = byId("map").getBoundingClientRect();
  pen.translate(-origin.x - view.min.x, -origin.y - view.min.y);
  for (const { canvas } of canvasLayers) {
    const place = canvas.getBoundingClientRect();
    pen.drawImage(canvas, place.x, place.y, place.width, place.height);
  }
  const pixels = new Uint32Array(pen.getImageData(0, 0, width, height).data.buffer);
  const ends = [];
  for (let y = 0; y < height; y++) {
    const row = pixels.subarray(y * width, (y + 1) * width);
    const first = row.findIndex(Boolean);
    if (first < 0) continue;
    ends.push(view.min.add([first, y]), view.min.add([row.findLastIndex(Boolean), y]));
  }
  return ends.length > 0 ? L.bounds(ends) : null;
}

/** A view without the empty ground at its edges, which is all that lies beyond some boxes. */
function trimmedView(view, boxes) {
  const corners = present(boxes).flatMap(({ min, max }) => [min, max]);
  if (corners.length === 0) return view;
  const drawn = L.bounds(corners);
  const kept = L.bounds(view.min.clone(), view.max.clone());
  for (const axis of ["x", "y"]) {
    const whole = view.getSize()[axis];
    const start = Math.max(view.min[axis], drawn.min[axis] - ROOM_ROUND_INK);
    const end = Math.min(view.max[axis], drawn.max[axis] + ROOM_ROUND_INK);
    const length = Math.max(end - start, LEAST_SHARE_KEPT * whole);
    kept.min[axis] = clamp((start + end - length) / 2, view.min[axis], view.max[axis] - length);
    kept.max[axis] = kept.min[axis] + length;
  }
  return kept;
}
