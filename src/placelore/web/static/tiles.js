// Street tiles from the internet: the switch that shows them, and their copies for a picture.

const TILE_SIZE = 256;
const DEEPEST_ZOOM = 19;
const TILE_PATIENCE_MS = 10000;
const TILE_REFERRER = "strict-origin-when-cross-origin";

const tiled = () => byId("streets").checked;

/** No tile is asked for until the switch is on. */
class Tiles {
  constructor(map, address, isOsm) {
    Object.assign(this, { map, address, isOsm });
    this.shown = new Map(); // The column, row and zoom of each image that Leaflet has loaded.
    this.layer = L.tileLayer(address, {
      attribution: isOsm ? osmCredit() : "",
      maxZoom: DEEPEST_ZOOM,
      referrerPolicy: TILE_REFERRER,
    });
    this.layer.on("tileload", ({ tile, coords }) => this.shown.set(tile, coords));
    this.layer.on("tileunload", ({ tile }) => this.shown.delete(tile));
    this.layer.on("tileerror", () =>
      announce(
        "The street tiles did not load. They need a network, and a tile server that accepts this page.",
      ),
    );
    // OpenStreetMap's servers require a Referer, which a browser sends only from a page on the web.
    byId("streets").parentElement.hidden = isOsm && !location.protocol.startsWith("http");
    byId("streets").checked = false;
    byId("streets").onchange = ({ target }) => this.switchTo(target.checked);
  }

  switchTo(isOn) {
    announce("");
    byId("streets").checked = isOn;
    if (isOn) this.layer.addTo(this.map);
    else this.layer.remove();
    this.map.fire("streets");
  }

  /** Do something with the switch off, and give its result. */
  without(action) {
    this.switchTo(false);
    try {
      return action();
    } finally {
      this.switchTo(true);
    }
  }

  /**
   * The tiles on the screen, the coarsest first, each as { image, x, y, z }. A canvas that shows
   * them can be printed, but the browser does not let it be saved.
   */
  onScreen() {
    const tiles = Array.from(this.shown, ([image, { x, y, z }]) => ({ image, x, y, z }));
    return tiles.sort((a, b) => a.z - b.z);
  }

  /** Whether some of the tiles that the screen needs are still on their way, or failed. */
  get incomplete() {
    const waiting = this.layer.getContainer()?.querySelector("img:not(.leaflet-tile-loaded)");
    return tiled() && Boolean(waiting);
  }

  /** Fetch the tiles of a frame, with their server's leave to save them (CORS), or else fail. */
  copies(frame) {
    const z = clamp(Math.round(Math.log2(frame.scale)), 0, DEEPEST_ZOOM);
    const side = (TILE_SIZE * frame.scale) / 2 ** z;
    const left = -frame.x(0);
    const top = -frame.y(0);
    const copies = [];
    for (let y = Math.floor(top / side); y * side < top + frame.height; y++) {
      if (y < 0 || y >= 2 ** z) continue;
      for (let x = Math.floor(left / side); x * side < left + frame.width; x++) {
        copies.push(this.copy(x, y, z));
      }
    }
    return Promise.all(copies);
  }

  copy(x, y, z) {
    const count = 2 ** z;
    const column = L.Util.wrapNum(x, [0, count]);
    const { subdomains } = this.layer.options;
    const src = L.Util.template(this.address, {
      x: column,
      y,
      "-y": count - 1 - y,
      z,
      s: subdomains[(column + y) % subdomains.length],
      r: "@2x", // The sharper tiles of a server that has them.
    });
    return new Promise((resolve, reject) => {
      const image = make("img", { crossOrigin: "anonymous", referrerPolicy: TILE_REFERRER, src });
      image.onload = () => resolve({ image, x, y, z });
      image.onerror = reject;
      setTimeout(reject, TILE_PATIENCE_MS);
    });
  }
}

/** Paint tiles in grey, as the page shows them. */
function paintTiles(pen, frame, tiles) {
  if (tiles.length === 0) return;
  // An edge that fell between two pixels would show as a seam.
  const density = pen.getTransform().a;
  const snapped = (pixels) => Math.round(pixels * density) / density;
  for (const { image, x, y, z } of tiles) {
    const side = TILE_SIZE / 2 ** z;
    const left = snapped(frame.x(x * side));
    const top = snapped(frame.y(y * side));
    const right = snapped(frame.x((x + 1) * side));
    const bottom = snapped(frame.y((y + 1) * side));
    pen.drawImage(image, left, top, right - left, bottom - top);
  }
  // Safari has no filters on a canvas, so the colour is taken out by blending.
  pen.save();
  Object.assign(pen, { globalCompositeOperation: "saturation", fillStyle: "grey" });
  pen.fillRect(0, 0, frame.width, frame.height);
  pen.restore();
}
