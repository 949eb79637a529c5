// The page of one person's recommendations or tour, beside the places that they go to.

const MOST_LISTED_VISITS = 200;

const ROUTE_STROKES = [
  ["#ffffff", 7],
  ["#c2410c", 3.5],
]; // A casing, and the line on it.

/** A stop's walk and stay, as in "6 min walk · 10:20–11:05". */
function timing({ walk_min, stay_min, arrival, departure }) {
  const hour = (time) => time.slice(-5);
  const untimed = stay_min > 0 && `stay ${stay_min} min`;
  const timed = arrival && [...new Set([arrival, departure])].map(hour).join("–");
  return dotted(walk_min > 0 && `${walk_min} min walk`, timed || untimed);
}

/** Mark the ends of a tour that are positions, and so have no number. */
function markEnds(pins, { start, end }) {
  const isRound = start && String(start) === String(end);
  const ends = isRound
    ? [[start, "Start and end"]]
    : [
        [start, "Start"],
        [end, "End"],
      ];
  for (const [position, label] of ends.filter(([position]) => position)) {
    const [lat, lon] = position;
    pins.add({ lat, lon }, { className: "pin", text: label[0], size: 20, tip: label });
  }
}

function paintRoute(map, pen, frame, { legs }) {
  const route = new Path2D();
  for (const corner of legs.flat()) {
    const { x, y } = map.project(corner, 0);
    route.lineTo(frame.x(x), frame.y(y));
  }
  pen.save();
  pen.lineJoin = pen.lineCap = "round";
  for (const [strokeStyle, lineWidth] of ROUTE_STROKES)
    Object.assign(pen, { strokeStyle, lineWidth }).stroke(route);
  pen.restore();
}

start(async () => {
  const [{ recommended, visited, regions, backdrop, tour, notes }, { map, streets }] =
    await Promise.all([part("guide"), baseMap()]);
  const dots = projected(readPositions(backdrop));
  const located = (place) => place.lat !== null;
  const name = (place) => place.name || place.category?.replaceAll("|", ", ") || place.place_id;
  const kind = (place) => place.name && place.category?.replaceAll("|", ", ");
  const bounds = (places) => L.latLngBounds(places.map(({ lat, lon }) => [lat, lon]));

  // Frame the recommendations and the visits near them. A trip abroad would shrink the town to a dot.
  const best = recommended.filter(located),
    been = visited.filter(located);
  const near = best.length
    ? been.filter(({ lat, lon }) => bounds(best).pad(1).contains([lat, lon]))
    : been;
  const framed = tour ? tour.legs.flat().map(([lat, lon]) => ({ lat, lon })) : [...best, ...near];
  const padding = {
    paddingTopLeft: [30, narrow() ? 56 : 110],
    paddingBottomRight: [56, 36],
    maxZoom: 16,
    animate: false,
  };
  map.fitBounds(
    framed.length ? bounds(framed) : bounds([{ lat: dots.lat[0] ?? 0, lon: dots.lon[0] ?? 0 }]),
    padding,
  );

  const pins = new Pins(map),
    marks = new Map(),
    most = Math.max(1, been[0]?.count ?? 1);
  const mark = (place, remark, look) => {
    const marker = pins.add(place, {
      tip: make("span", null, make("b", null, name(place)), remark),
      ...look,
    });
    marks.set(
      place,
      marker.on("click", () => rows.get(place)?.focus()),
    );
  };
  const numeral = (place) => place.stop ?? place.rank;
  for (const place of best)
    mark(place, kind(place), { className: "pin", text: numeral(place), size: 26 });
  if (tour) markEnds(pins, tour);
  for (const place of been) {
    const size = Math.round(10 + (most > 1 ? 12 : 2) * Math.sqrt(place.count / most));
    mark(place, dotted(kind(place), counted(place.count, "visit")), {
      className: "been",
      size,
      reach: 60 + 16 * Math.sqrt(best.length),
    });
  }
  const numbered = tour ? "The tour's stops, in order" : "Recommended, by rank";
  const keys = [
    { label: numbered, shape: "disc", fill: SECOND },
    { label: "Visited: larger is more often", shape: "disc", fill: "#2f7fc1" },
    !streets && { label: "Other places", shape: "disc", fill: "#5b6673", size: 4 },
  ];
  showLegends([{ keys }]);
  canvasLayer(map, "marks", (pen, frame) => {
    const labels = new Labels(pen, frame);
    const mapped = streets?.meets(frame),
      style = lettering(11.5, 600, INK);
    if (!mapped) paintDots(pen, frame, dots, 0.4);
    if (tour) paintRoute(map, pen, frame, tour);
    pins.paint(labels);
    if (tiled()) return;
    if (mapped) return streets.paintNames(labels);
    for (const region of regions) {
      const { x, y } = map.project(region, 0),
        lines = labels.wrapped(region.name, style, 110);
      if (lines)
        labels.block(
          lines,
          frame.x(x),
          frame.y(y),
          [
            [0, 0],
            [0, 1],
            [0, -1],
          ],
          10,
        );
    }
  })();

  const rows = new Map();
  const item = (place, badge, remarks, figure) => {
    const marker = marks.get(place),
      open = () => marker?.openTooltip(),
      close = () => marker?.closeTooltip();
    const onclick = () => {
      if (!marker) return;
      map.setView([place.lat, place.lon], Math.max(map.getZoom(), 15), { animate: false });
      open();
    };
    const text = make(
      "span.text",
      null,
      make("span.name", null, name(place)),
      [...remarks, !marker && "no position"].map((one) => one && make("span.quiet", null, one)),
    );
    rows.set(
      place,
      button(
        ".row",
        { onclick, onpointerenter: open, onfocus: open, onpointerleave: close, onblur: close },
        badge,
        text,
        figure,
      ),
    );
    return make("li", { "data-id": place.place_id }, rows.get(place));
  };
  const size = tour
    ? dotted(counted(recommended.length, "stop"), `${tour.km.toFixed(1)} km on foot`)
    : counted(recommended.length, "recommendation");
  byId("summary").textContent = dotted(size, `${counted(visited.length, "place")} visited`);
  fill(
    byId("panel"),
    listHeading(tour ? "The tour" : "Where to go", "recommended", () => recommended, "h2"),
    notes.map((note) => make("p.notice", null, note)),
    !recommended.length && make("p.notice", null, "No place passes these filters."),
    make(
      "ol",
      { id: "recommended" },
      recommended.map((place) =>
        item(place, make("span.pin", null, numeral(place)), [
          kind(place),
          tour && timing(place),
          place.reason,
        ]),
      ),
    ),
    visited.length > 0 &&
      listHeading(
        visited.length > MOST_LISTED_VISITS ? `The ${MOST_LISTED_VISITS} most visited` : "Visited",
        "visited",
        () => visited,
      ),
    make(
      "ol",
      { id: "visited" },
      visited
        .slice(0, MOST_LISTED_VISITS)
        .map((place) =>
          item(
            place,
            make("span.swatch.visited"),
            [kind(place)],
            make("span.quiet", null, number(place.count, counted(place.count, "visit"))),
          ),
        ),
    ),
  );
  document.body.ariaBusy = false;
});
