// The Leaflet map, its street tiles, and a canvas over it.

const WORLD = 256; // Pixels round the equator at zoom 0.

/** Positions with `x` and `y` too: their pixels at zoom 0. */
function projected({ lat, lon }) {
  const x = lon.map((degrees) => WORLD * (degrees / 360 + 0.5));
  const y = lat.map((degrees) => WORLD * (0.5 - Math.atanh(Math.sin((clamp(degrees, -85.05, 85.05) * Math.PI) / 180)) / (2 * Math.PI)));
  return { lat, lon, x, y };
}

/** A map that asks for no tile until the switch is on. */
async function baseMap() {
  const { credit, tiles, osm } = await part("basemap");
  const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
  const map = L.map("map", { zoomControl: false, zoomSnap: 0, minZoom: 1, maxZoom: 19, zoomAnimation: !still, wheelPxPerZoomLevel: 40 });
  L.control.zoom({ position: "topright" }).addTo(map);
  L.control.scale({ imperial: false, position: "bottomright" }).addTo(map);
  const link = (href, text) => make("a", { href, target: "_blank", rel: "noopener" }, text).outerHTML;
  map.attributionControl.setPrefix(link("https://leafletjs.com", "Leaflet"));
  if (credit) map.attributionControl.addAttribution(make("span", null, credit).outerHTML);

  const attribution = osm ? `Streets © ${link("https://www.openstreetmap.org/copyright", "OpenStreetMap")} contributors` : "";
  const streets = L.tileLayer(tiles, { attribution, maxZoom: 19, referrerPolicy: "strict-origin-when-cross-origin" });
  streets.on("tileerror", () => announce("The street tiles did not load. They need a network, and a tile server that accepts this page."));
  byId("streets").checked = false;
  byId("streets").onchange = ({ target }) => {
    announce("");
    if (target.checked) streets.addTo(map);
    else streets.remove();
    map.fire("streets");
  };
  new ResizeObserver(() => map.invalidateSize()).observe(byId("map"));
  return map;
}

/** A canvas that moves with the map. Gives a function that paints it again. */
function canvasLayer(map, paint) {
  const canvas = make("canvas");
  const overlay = L.svgOverlay(canvas, map.getBounds()).addTo(map);
  function repaint() {
    const size = map.getSize(), margin = size.multiplyBy(0.15).round();
    const from = map.getPixelBounds().min.subtract(margin), extent = size.add(margin.multiplyBy(2));
    const scale = 2 ** map.getZoom();
    overlay.setBounds(L.latLngBounds(map.unproject(from), map.unproject(from.add(extent))));
    paint(cleared(canvas, extent.x, extent.y), {
      scale,
      width: extent.x,
      height: extent.y,
      x: (x) => x * scale - from.x,
      y: (y) => y * scale - from.y,
    });
  }
  map.on("moveend streets", repaint);
  return repaint;
}

/** Places as fine dots. Without tiles, they are what shows the streets. A crowd of them is no darker than one. */
function paintDots(pen, frame, { x, y }, strength) {
  if (byId("streets").checked || strength <= 0) return;
  const size = clamp(0.9 + 0.35 * (Math.log2(frame.scale) - 12), 0.9, 2.6);
  const stride = Math.ceil(x.length / 150000);
  const sheet = make("canvas"), ink = cleared(sheet, frame.width, frame.height);
  ink.fillStyle = INK;
  for (let i = 0; i < x.length; i += stride) {
    const left = frame.x(x[i]), top = frame.y(y[i]);
    if (left > 0 && left < frame.width && top > 0 && top < frame.height) ink.fillRect(left - size / 2, top - size / 2, size, size);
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
