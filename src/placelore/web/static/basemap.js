// The Leaflet map, its street map or tiles, and canvases over it.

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

const tiled = () => byId("streets").checked;
const narrow = () => innerWidth <= 860;

/** The map, and its own streets if it has any. It asks for no tile until the switch is on. */
async function baseMap() {
  const { credits, tiles, osm } = await part("basemap");
  const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
  const map = L.map("map", {
    zoomControl: false,
    zoomSnap: 0,
    minZoom: 1,
    maxZoom: 19,
    zoomAnimation: !still,
    wheelPxPerZoomLevel: 40,
  });
  map.setView([0, 0], 1);
  L.control.zoom({ position: "topright" }).addTo(map);
  L.control.scale({ imperial: false, position: "bottomright" }).addTo(map);
  const link = (href, text) =>
    make("a", { href, target: "_blank", rel: "noopener" }, text).outerHTML;
  const copyright = `© ${link("https://www.openstreetmap.org/copyright", "OpenStreetMap")} contributors`;
  map.attributionControl.setPrefix(link("https://leafletjs.com", "Leaflet"));
  if (credits.own) map.attributionControl.addAttribution(make("span", null, credits.own).outerHTML);
  if (credits.osm) map.attributionControl.addAttribution(copyright);

  // OpenStreetMap's servers require a Referer, which a browser sends only from a page on the web: no file or notebook.
  byId("streets").parentElement.hidden = osm && !location.protocol.startsWith("http");
  const layer = L.tileLayer(tiles, {
    attribution: osm ? copyright : "",
    maxZoom: 19,
    referrerPolicy: "strict-origin-when-cross-origin",
  });
  layer.on("tileerror", () =>
    announce(
      "The street tiles did not load. They need a network, and a tile server that accepts this page.",
    ),
  );
  byId("streets").checked = false;
  byId("streets").onchange = () => {
    announce("");
    if (tiled()) layer.addTo(map);
    else layer.remove();
    map.fire("streets");
  };
  new ResizeObserver(() => map.invalidateSize()).observe(byId("map"));
  const streets = byId("part-streets") && new Streets(await part("streets"));
  if (streets) {
    canvasLayer(map, "ground", (pen, frame) => tiled() || streets.paintGround(pen, frame));
    canvasLayer(map, "ways", (pen, frame) => tiled() || streets.paintWays(pen, frame));
  }
  return { map, streets };
}

/** A canvas that moves with the map. Its class says what it lies over. Gives a function that paints it again. */
function canvasLayer(map, name, paint) {
  const canvas = make(`canvas.${name}`);
  const overlay = L.svgOverlay(canvas, map.getBounds()).addTo(map);
  function repaint() {
    const size = map.getSize(),
      margin = size.multiplyBy(0.15).round();
    const from = map.getPixelBounds().min.subtract(margin),
      extent = size.add(margin.multiplyBy(2));
    const scale = 2 ** map.getZoom();
    overlay.setBounds(L.latLngBounds(map.unproject(from), map.unproject(from.add(extent))));
    paint(cleared(canvas, extent.x, extent.y), {
      scale,
      margin,
      metres: (EQUATOR_M * Math.cos((map.getCenter().lat * Math.PI) / 180)) / (WORLD * scale), // To a pixel.
      width: extent.x,
      height: extent.y,
      x: (x) => x * scale - from.x,
      y: (y) => y * scale - from.y,
      shows: (x, y) => x > 0 && x < extent.x && y > 0 && y < extent.y,
    });
  }
  map.on("moveend streets", repaint);
  return repaint;
}

/** Places as fine dots, which show the streets where nothing else does. A crowd of them is no darker than one. */
function paintDots(pen, frame, { x, y }, strength) {
  if (tiled() || strength <= 0) return;
  const size = clamp(0.9 + 0.35 * (Math.log2(frame.scale) - 12), 0.9, 2.6);
  const stride = Math.ceil(x.length / 150000);
  const sheet = make("canvas"),
    ink = cleared(sheet, frame.width, frame.height);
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
