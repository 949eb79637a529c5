// The page of one person's recommendations, beside the places that they go to.

const MOST_LISTED_VISITS = 200;

start(async () => {
  const [{ recommended, visited, backdrop }, map] = await Promise.all([part("guide"), baseMap()]);
  const dots = projected(readPositions(backdrop));
  const located = (place) => place.lat !== null;
  const name = (place) => place.name || place.category?.replaceAll("|", ", ") || place.place_id;
  const kind = (place) => place.name && place.category?.replaceAll("|", ", ");
  const bounds = (places) => L.latLngBounds(places.map(({ lat, lon }) => [lat, lon]));

  // Frame the recommendations and the visits near them. A trip abroad would shrink the town to a dot.
  const best = recommended.filter(located), been = visited.filter(located);
  const near = best.length ? been.filter(({ lat, lon }) => bounds(best).pad(1).contains([lat, lon])) : been;
  const framed = [...best, ...near];
  map.fitBounds(framed.length ? bounds(framed) : bounds([{ lat: dots.lat[0] ?? 0, lon: dots.lon[0] ?? 0 }]), { paddingTopLeft: [30, innerWidth > 860 ? 110 : 56], paddingBottomRight: [56, 36], maxZoom: 16 });
  canvasLayer(map, (pen, frame) => paintDots(pen, frame, dots, 0.4))();

  const marks = new Map(), most = Math.max(1, been[0]?.count ?? 1);
  const mark = (place, marker, remark) =>
    marks.set(place, marker.bindTooltip(make("span", null, make("b", null, name(place)), remark), { direction: "top", offset: [0, -8] }).addTo(map));
  for (const place of been) {
    const style = { radius: 4 + (most > 1 ? 7 : 1) * Math.sqrt(place.count / most), color: "white", weight: 1.2, fillColor: "#2f7fc1", fillOpacity: 0.8, pane: "shadowPane" };
    mark(place, L.circleMarker([place.lat, place.lon], style), dotted(kind(place), counted(place.count, "visit")));
  }
  for (const place of best) {
    const icon = L.divIcon({ className: "pin", html: make("span", null, place.rank), iconSize: [26, 26] });
    mark(place, L.marker([place.lat, place.lon], { icon, zIndexOffset: -50 * place.rank, riseOnHover: true, riseOffset: 1e5, keyboard: false }), kind(place));
  }

  const item = (place, badge, remarks, figure) => {
    const marker = marks.get(place), open = () => marker?.openTooltip(), close = () => marker?.closeTooltip();
    const onclick = () => {
      if (!marker) return;
      map.setView(marker.getLatLng(), Math.max(map.getZoom(), 15));
      byId("map").scrollIntoView({ block: "nearest" });
      open();
    };
    const text = make("span.text", null, make("span.name", null, name(place)), [...remarks, !marker && "no position"].map((one) => one && make("span.quiet", null, one)));
    return make("li", { "data-id": place.place_id }, button(".row", { onclick, onpointerenter: open, onfocus: open, onpointerleave: close, onblur: close }, badge, text, figure));
  };
  byId("summary").textContent = dotted(counted(recommended.length, "recommendation"), `${counted(visited.length, "place")} visited`);
  fill(byId("panel"),
    make("h2", null, "Where to go"),
    !recommended.length && make("p.notice", null, "No place passes these filters."),
    make("ol", { id: "recommended" }, recommended.map((place) => item(place, make("span.pin", null, place.rank), [kind(place), place.reason]))),
    visited.length > 0 && make("h3", null, visited.length > MOST_LISTED_VISITS ? `The ${MOST_LISTED_VISITS} most visited` : "Visited"),
    make("ol", { id: "visited" }, visited.slice(0, MOST_LISTED_VISITS).map((place) =>
      item(place, make("span.swatch.visited"), [kind(place)], make("span.quiet", null, number(place.count, counted(place.count, "visit")))))),
  );
  document.body.ariaBusy = false;
});
