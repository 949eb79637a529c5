// Drawing a site, and asking the server what it is like. Only a served page can.

const siteCorners = (text) =>
  text
    .split(";")
    .map((corner) => corner.split(",").map(Number))
    .filter((corner) => corner.length === 2 && corner.every(Number.isFinite));

const PATIENCE_MS = 30000,
  DOUBLE_CLICK_MS = 600;
const askedSites = new Map();

/** What the server says of a site; or a `problem`, perhaps with a `remedy`: "retry" or "reload". */
async function describeSite(corners, period, model) {
  const ring = [...corners, ...corners.slice(0, 1)].map(([lat, lon]) => [
    L.Util.wrapNum(lon, [-180, 180], true),
    lat,
  ]);
  const body = JSON.stringify({ geometry: { type: "Polygon", coordinates: [ring] }, period });
  if (!askedSites.has(body)) askedSites.set(body, askServer(body, model));
  const answer = await askedSites.get(body);
  // A failure that can be remedied says nothing of the site, so the next look at it asks again.
  if (answer.remedy) askedSites.delete(body);
  return answer;
}

async function askServer(body, model) {
  const waiting = new AbortController(),
    timer = setTimeout(() => waiting.abort(), PATIENCE_MS);
  const address = `${location.origin}${location.pathname.replace(/\/$/, "")}/map/site`; // The page is at the server's root, wherever a proxy puts that.
  announce("Looking at your site…");
  try {
    const reply = await fetch(address, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body,
      signal: waiting.signal,
    });
    if ((reply.headers.get("X-Placelore-Model") ?? model) !== model)
      return {
        problem: "The server has a new atlas, so this page is out of date.",
        remedy: "reload",
      };
    if (reply.ok) return await unpack(await reply.blob());
    if (reply.status === 401)
      return { problem: "The server wants its token again.", remedy: "reload" };
    if (reply.status === 422) return { problem: (await reply.json()).detail };
    return { problem: "The server could not answer just now.", remedy: "retry" };
  } catch {
    return {
      problem: waiting.signal.aborted
        ? "The server is taking too long to answer."
        : "The server did not answer. Is it still running?",
      remedy: "retry",
    };
  } finally {
    clearTimeout(timer);
    announce("");
  }
}

class Sketch {
  constructor(page) {
    this.page = page;
    this.corners = null;
    this.marks = L.layerGroup().addTo(page.map);
    byId("draw").hidden = !page.model.drawable;
    byId("draw").onclick = () => (this.corners ? this.finish() : this.set([]));
    byId("undo").onclick = () => this.undo();
    addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
      if (
        target !== byId("words") &&
        (key === "Backspace" || (key === "z" && (ctrlKey || metaKey)))
      )
        this.undo();
    });
  }

  set(corners) {
    const { map } = this.page,
      style = { color: INK, weight: 2, interactive: false, pane: "shadowPane" };
    this.page.finder.setComparing(false);
    this.corners = corners;
    this.marks.clearLayers();
    if (corners)
      this.marks.addLayer(L.polygon(corners, { ...style, dashArray: "5 5", fillOpacity: 0.1 }));
    for (const corner of corners ?? [])
      this.marks.addLayer(
        L.circleMarker(corner, { ...style, radius: 4, fillColor: "white", fillOpacity: 1 }),
      );
    if (corners) map.doubleClickZoom.disable();
    else setTimeout(() => this.corners || map.doubleClickZoom.enable(), DOUBLE_CLICK_MS);
    byId("undo").hidden = !corners?.length;
    byId("map").classList.toggle("drawing", Boolean(corners));
    byId("draw").textContent = !corners ? "Draw a site" : corners.length < 3 ? "Cancel" : "Finish";
    byId("draw").setAttribute("aria-pressed", Boolean(corners));
    announce(corners && "Mark the site's corners on the map. A double click finishes.");
  }

  undo() {
    if (this.corners) this.set(this.corners.slice(0, -1));
  }

  /** Whether a press on the map is the sketch's. It adds a corner; the first or the last one again closes the shape. */
  press(corner) {
    const pixels = (one) => this.page.map.latLngToContainerPoint(one),
      at = (one) => one && pixels(one).distanceTo(pixels(corner)) < 9;
    // The second half of a double click that closed the shape would open the region under it.
    if (!this.corners)
      return (
        Boolean(at(this.closed?.corner)) && performance.now() - this.closed.time < DOUBLE_CLICK_MS
      );
    if (!at(this.corners[0]) && !at(this.corners.at(-1))) this.set([...this.corners, corner]);
    else if (this.corners.length >= 3) {
      this.closed = { corner, time: performance.now() };
      this.finish();
    }
    return true;
  }

  finish() {
    const site =
      this.corners.length >= 3 &&
      this.corners.map(({ lat, lng }) => `${lat.toFixed(5)},${lng.toFixed(5)}`).join(";");
    this.set(null);
    if (site) this.page.go({ site, region: SITE, other: "", colour: "", picked: "" });
  }
}
