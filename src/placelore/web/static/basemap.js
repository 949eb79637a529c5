// The Leaflet map, its street map, and canvases over it.

const WORLD = 256; // Pixels round the equator at zoom 0.
const EQUATOR_M = 40075017;

/** Positions with `x` and `y` too: their pixels at zoom 0. */
function projected({ lat, lon }) {
  const x = lon.map((degrees) => WORLD * (degrees / 360 + 0.5));
  const y = lat.map(
    (degrees) =>
      WORLD *
      (0.5 - Math.atanh(Math.sin((clamp(degrees, -85.05, 85.05) * Math.PI) / 180)) / (2 * Math.PI)),
  );
  return { lat, lon, x, y };
}

const narrow = () => innerWidth <= 860;

const linkMarkup = (href, text) =>
  make("a", { href, target: "_blank", rel: "noopener" }, text).outerHTML;
const osmCredit = () =>
  `© ${linkMarkup("https://www.openstreetmap.org/copyright", "OpenStreetMap")} contributors`;

/** The map, and its own streets if it has any. */
async function baseMap() {
  const { credits, tiles: tileAddress, osm } = await part("basemap");
  const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
  const map = L.map("map", {
    zoomControl: false,
    zoomSnap: 0,
    minZoom: 1,
    maxZoom: DEEPEST_ZOOM,
    zoomAnimation: !still,
    wheelPxPerZoomLevel: 40,
    trackResize: false,
  });
  map.setView([0, 0], 1);
  L.control.zoom({ position: "topright" }).addTo(map);
  L.control.scale({ imperial: false, position: "bottomright" }).addTo(map);
  map.attributionControl.setPrefix(linkMarkup("https://leafletjs.com", "Leaflet"));
  if (credits.own) map.attributionControl.addAttribution(make("span", null, credits.own).outerHTML);
  if (credits.osm) map.attributionControl.addAttribution(osmCredit());
  new Picture(map, new Tiles(map, tileAddress, osm), credits);

  // While the page is being printed the map has no size, and must keep its view.
  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width > 0) map.invalidateSize();
  }).observe(byId("map"));
  const streets = byId("part-streets") && new Streets(await part("streets"));
  if (streets) {
    canvasLayer(map, "ground", (pen, frame) => tiled() || streets.paintGround(pen, frame));
    canvasLayer(map, "ways", (pen, frame) => tiled() || streets.paintWays(pen, frame));
  }
  return { map, streets };
}

/**
 * What a canvas shows of the world: `size` pixels from a `corner`, at a zoom. Its `x` and `y` turn
 * pixels at zoom 0 into its own. Its `margin` is out of view, and its `covered` boxes are hidden.
 */
function mapFrame(map, { zoom, corner, size, margin = L.point(0, 0), covered = [] }) {
  const scale = 2 ** zoom;
  const parallelLength = EQUATOR_M * Math.cos((map.getCenter().lat * Math.PI) / 180);
  return {
    scale,
    margin,
    covered,
    metres: parallelLength / (WORLD * scale), // To a pixel.
    width: size.x,
    height: size.y,
    x: (x) => x * scale - corner.x,
    y: (y) => y * scale - corner.y,
    shows: (x, y) => x > 0 && x < size.x && y > 0 && y < size.y,
  };
}

/** The width of the strip on the left of an atlas's map, in which its legend and its plot lie. */
function cardsWidth(map) {
  const hasStrip = Boolean(byId("plot")) && !narrow();
  return hasStrip ? Math.min(280, 0.3 * map.getSize().x) : 0;
}

/** The boxes of the cards and buttons that lie over the map, on a canvas with this margin. */
function coveredBoxes(margin) {
  const view = byId("map").getBoundingClientRect();
  const onCanvas = (x, y) => margin.add([x - view.left, y - view.top]);
  return [...document.querySelectorAll("#legend, #plot, .tools, #map .leaflet-control")]
    .map((card) => card.getBoundingClientRect())
    .filter(({ top }) => top < view.bottom - 1)
    .map(({ left, top, right, bottom }) => L.bounds(onCanvas(left, top), onCanvas(right, bottom)));
}

const canvasLayers = [];

/**
 * Add a canvas that moves with the map, and give a function that paints it again. Its class says
 * what it lies over. A picture calls `paint` too, with a pen and a frame of its own.
 */
function canvasLayer(map, name, paint) {
  const canvas = make(`canvas.${name}`);
  const overlay = L.svgOverlay(canvas, map.getBounds()).addTo(map);
  function repaint() {
    const margin = map.getSize().multiplyBy(0.15).round();
    const corner = map.getPixelBounds().min.subtract(margin);
    const size = map.getSize().add(margin.multiplyBy(2));
    const covered = coveredBoxes(margin);
    overlay.setBounds(L.latLngBounds(map.unproject(corner), map.unproject(corner.add(size))));
    const frame = mapFrame(map, { zoom: map.getZoom(), corner, size, margin, covered });
    paint(cleared(canvas, size.x, size.y), frame);
  }
  map.on("moveend streets", repaint);
  canvasLayers.push({ canvas, paint, repaint });
  return repaint;
}

/** Places as fine dots, which show the streets where nothing else does. A crowd of them is no darker than one. */
function paintDots(pen, frame, { x, y }, strength) {
  if (tiled() || strength <= 0) return;
  const size = clamp(0.9 + 0.35 * (Math.log2(frame.scale) - 12), 0.9, 2.6);
  const stride = Math.ceil(x.length / 150000);
  const sheet = make("canvas");
  const ink = cleared(sheet, frame.width, frame.height, pen.getTransform().a);
  ink.fillStyle = INK;
  for (let i = 0; i < x.length; i += stride) {
    const left = frame.x(x[i]),
      top = frame.y(y[i]);
    if (frame.shows(left, top)) ink.fillRect(left - size / 2, top - size / 2, size, size);
  }
  pen.globalAlpha = strength;
  pen.drawImage(sheet, 0, 0, frame.width, frame.height);
  pen.globalAlpha = 1;
}

function paintDisc(pen, x, y, radius, colour, rim = "white") {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.fill();
  pen.strokeStyle = rim;
  pen.stroke();
}
