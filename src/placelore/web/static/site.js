// Drawing a site, and asking the server what it is like. Only a served page can.

const siteCorners = (text) => text.split(";").map((corner) => corner.split(",").map(Number)).filter((corner) => corner.length === 2 && corner.every(Number.isFinite));

const askedSites = new Map();

async function describeSite(corners, period) {
  const ring = [...corners, ...corners.slice(0, 1)].map(([lat, lon]) => [L.Util.wrapNum(lon, [-180, 180], true), lat]);
  const body = JSON.stringify({ geometry: { type: "Polygon", coordinates: [ring] }, period });
  if (!askedSites.has(body)) {
    announce("Looking at your site…");
    try {
      const address = new URL("map/site", location.origin + location.pathname);
      const reply = await fetch(address, { method: "POST", headers: { "Content-Type": "application/json" }, body });
      if (!reply.ok) return { problem: (await reply.json()).detail };
      askedSites.set(body, await unpack(await reply.blob()));
    } catch {
      return { problem: "The server did not answer. Is it still running?" };
    } finally {
      announce("");
    }
  }
  return askedSites.get(body);
}

class Sketch {
  constructor(page) {
    this.page = page;
    this.corners = null;
    this.marks = L.layerGroup().addTo(page.map);
    byId("draw").hidden = !page.model.drawable;
    byId("draw").onclick = () => (this.corners ? this.finish() : this.set([]));
  }

  set(corners) {
    const { map } = this.page, style = { color: INK, weight: 2, interactive: false, pane: "shadowPane" };
    this.corners = corners;
    this.marks.clearLayers();
    if (corners) this.marks.addLayer(L.polygon(corners, { ...style, dashArray: "5 5", fillOpacity: 0.1 }));
    for (const corner of corners ?? []) this.marks.addLayer(L.circleMarker(corner, { ...style, radius: 4, fillColor: "white", fillOpacity: 1 }));
    map.doubleClickZoom[corners ? "disable" : "enable"]();
    byId("map").classList.toggle("drawing", Boolean(corners));
    byId("draw").textContent = !corners ? "Draw a site" : corners.length < 3 ? "Cancel" : "Finish";
    byId("draw").setAttribute("aria-pressed", Boolean(corners));
    announce(corners && "Mark the site's corners on the map, then finish.");
  }

  /** One more corner. The first or the last one again closes the shape. */
  add(corner) {
    const pixels = (one) => this.page.map.latLngToContainerPoint(one);
    const again = [this.corners[0], this.corners.at(-1)].some((one) => one && pixels(one).distanceTo(pixels(corner)) < 9);
    if (!again) this.set([...this.corners, corner]);
    else if (this.corners.length >= 3) this.finish();
  }

  finish() {
    const site = this.corners.length >= 3 && this.corners.map(({ lat, lng }) => `${lat.toFixed(5)},${lng.toFixed(5)}`).join(";");
    this.set(null);
    if (site) this.page.go({ site, region: SITE, other: "", colour: "", picked: "" });
  }
}
