// What only a served page can do: drawing a site, and asking the server what it is like.

// The page is at the server's root, wherever a proxy puts that.
const SERVER = location.origin + location.pathname.replace(/\/$/, "");
const PATIENCE_MS = 30000;
const DOUBLE_CLICK_MS = 600;
const FEWEST_CORNERS = 3;
const UNAUTHORISED = 401;
const UNPROCESSABLE = 422;

// A press within `reach` pixels of a corner is a press on that corner.
const MOUSE = { reach: 9, hint: "Click the site's corners. A double click finishes." };
const FINGER = { reach: 16, hint: "Tap the corners, then Finish." };

const askedSites = new Map();

/** The corners of a site as the address holds them: "lat,lon;lat,lon;...". */
function siteCorners(text) {
  const corners = text.split(";").map((corner) => corner.split(",").map(Number));
  return corners.filter((corner) => corner.length === 2 && corner.every(Number.isFinite));
}

function siteText(corners) {
  return corners.map(({ lat, lng }) => `${lat.toFixed(5)},${lng.toFixed(5)}`).join(";");
}

/** What the server says of a site; or a `problem`, perhaps with a `remedy`: "retry" or "reload". */
async function describeSite(corners, period, digest) {
  const closed = [...corners, ...corners.slice(0, 1)];
  const ring = closed.map(([lat, lon]) => [L.Util.wrapNum(lon, [-180, 180], true), lat]);
  const body = JSON.stringify({ geometry: { type: "Polygon", coordinates: [ring] }, period });
  if (!askedSites.has(body)) askedSites.set(body, askServer(body, digest));
  const answer = await askedSites.get(body);
  // A failure that can be remedied says nothing of the site, so the next look at it asks again.
  if (answer.remedy) askedSites.delete(body);
  return answer;
}

async function askServer(body, digest) {
  const waiting = new AbortController();
  const timer = setTimeout(() => waiting.abort(), PATIENCE_MS);
  announce("Looking at your site…");
  try {
    const reply = await fetch(`${SERVER}/map/site`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body,
      signal: waiting.signal,
    });
    return await readReply(reply, digest);
  } catch {
    const problem = waiting.signal.aborted
      ? "The server is taking too long to answer."
      : "The server did not answer. Is it still running?";
    return { problem, remedy: "retry" };
  } finally {
    clearTimeout(timer);
    announce("");
  }
}

/** Read the server's reply about a site. `digest` is that of the atlas that the page shows. */
async function readReply(reply, digest) {
  const answeredBy = reply.headers.get("X-Placelore-Model") ?? digest;
  if (answeredBy !== digest) {
    return {
      problem: "The server has a new atlas, so this page is out of date.",
      remedy: "reload",
    };
  }
  if (reply.ok) return unpack(await reply.blob());
  if (reply.status === UNAUTHORISED) {
    return { problem: "The server wants its token again.", remedy: "reload" };
  }
  if (reply.status === UNPROCESSABLE) return { problem: (await reply.json()).detail };
  return { problem: "The server could not answer just now.", remedy: "retry" };
}

/** The site that is being drawn. Its `corners` are null while there is none. */
class Sketch {
  constructor(page) {
    this.page = page;
    this.corners = null;
    this.pointer = MOUSE;
    this.marks = L.layerGroup().addTo(page.map);
    byId("api").hidden = !page.model.served;
    if (page.model.served) byId("api").href = `${SERVER}/docs`;

    byId("draw").hidden = !page.model.drawable;
    // A laptop may have both a mouse and a touch screen, so the press itself says which is in use.
    byId("draw").onpointerdown = ({ pointerType }) => {
      this.pointer = pointerType === "mouse" ? MOUSE : FINGER;
    };
    byId("draw").onclick = () => (this.corners ? this.finish() : this.set([]));
    byId("undo").onclick = () => this.undo();
    addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
      const isUndo = key === "Backspace" || (key === "z" && (ctrlKey || metaKey));
      if (isUndo && target !== byId("words")) this.undo();
    });
  }

  set(corners) {
    this.page.finder.setComparing(false);
    this.corners = corners;
    this.marks.clearLayers();
    if (corners) {
      this.page.map.doubleClickZoom.disable();
      this.paint();
    } else {
      // The double click that closed the shape must not zoom.
      setTimeout(() => this.allowZooming(), DOUBLE_CLICK_MS);
    }
    byId("undo").hidden = !corners?.length;
    byId("map").classList.toggle("drawing", Boolean(corners));
    byId("draw").textContent = this.buttonText();
    byId("draw").setAttribute("aria-pressed", Boolean(corners));
    announce(corners && this.pointer.hint);
  }

  paint() {
    const style = { color: INK, weight: 2, interactive: false, pane: "shadowPane" };
    const cornerStyle = { ...style, radius: 4, fillColor: "white", fillOpacity: 1 };
    this.marks.addLayer(L.polygon(this.corners, { ...style, dashArray: "5 5", fillOpacity: 0.1 }));
    for (const corner of this.corners) this.marks.addLayer(L.circleMarker(corner, cornerStyle));
  }

  allowZooming() {
    if (!this.corners) this.page.map.doubleClickZoom.enable();
  }

  buttonText() {
    if (!this.corners) return "Draw a site";
    return this.corners.length < FEWEST_CORNERS ? "Cancel" : "Finish";
  }

  undo() {
    if (this.corners) this.set(this.corners.slice(0, -1));
  }

  /**
   * Take a press on the map, and say whether it was the sketch's. It adds a corner. A press on the
   * first or the last one closes the shape.
   */
  press(position) {
    if (!this.corners) {
      // The second half of a double click that closed the shape would open the region under it.
      const hasJustClosed = performance.now() - this.closed?.time < DOUBLE_CLICK_MS;
      return hasJustClosed && this.isOn(this.closed.position, position);
    }
    const ends = [...this.corners.slice(0, 1), ...this.corners.slice(-1)];
    if (!ends.some((corner) => this.isOn(corner, position))) {
      this.set([...this.corners, position]);
    } else if (this.corners.length >= FEWEST_CORNERS) {
      this.closed = { position, time: performance.now() };
      this.finish();
    }
    return true;
  }

  isOn(corner, position) {
    const { map } = this.page;
    const pixel = map.latLngToContainerPoint(corner);
    return pixel.distanceTo(map.latLngToContainerPoint(position)) < this.pointer.reach;
  }

  finish() {
    const { corners } = this;
    this.set(null);
    if (corners.length < FEWEST_CORNERS) return;
    this.page.go({ site: siteText(corners), region: SITE, other: "", colour: "", picked: "" });
  }
}
