// A result of `sites`: ranked pins, their catchments, and the competitors.

const COVERAGE = "The figure is what the site brings newly within reach.";
const MEASURES = {
  forecast: "The figure is the forecast of your measure of success.",
  custom: "The figure is the custom that a newcomer could expect.",
};

class Sites {
  constructor(page, { rows, catchments, category, rivals }) {
    Object.assign(this, {
      page,
      rows,
      category,
      rivals: projected(readPositions(rivals.points)),
      rivalNames: rivals.names,
    });
    this.catchments = catchments && new Shapes(catchments, 0);
    this.pins = new Pins(page.map);
    this.markers = rows.map((site, i) =>
      this.pins
        .add(site, {
          className: "pin",
          text: site.rank,
          size: 26,
          tip: make("b", null, this.name(i)),
        })
        .on("click", () => this.choose(i)),
    );
    const hasRivals = rivals.names.length > 0;
    this.legend = {
      title: "Sites",
      keys: [
        { label: "A site, by rank", shape: "disc", fill: SECOND },
        catchments && { label: "Its catchment", fill: "#c2500a22", stroke: SECOND },
        hasRivals && { label: `A competitor: ${category}`, shape: "diamond", fill: INK, size: 9 },
      ],
    };
  }

  name(i) {
    return this.rows[i].name || this.rows[i].id || `Site ${this.rows[i].rank}`;
  }

  /** The box round the sites in the best one's city, or round one. */
  bounds(i) {
    const spots = this.rows.map(({ lat, lon }) => L.latLng(lat, lon));
    const shown =
      i === undefined
        ? [...spots.keys()].filter((row) => spots[row].distanceTo(spots[0]) < 80000)
        : [i];
    return (
      this.catchments
        ? this.page.degrees(this.catchments.extent(shown))
        : L.latLngBounds(shown.map((row) => spots[row])).extend(spots[shown[0]].toBounds(800))
    ).pad(0.1);
  }

  async choose(i, reveal) {
    await this.page.go({ ranked: String(i + 1), region: "", other: "", words: "", picked: "" });
    if (reveal) this.page.fit(this.bounds(i).pad(0.3));
    byId(`sites-${i}`).focus();
  }

  /** The name of the competitor near a point, if there is one. */
  rivalAt(near) {
    const i = this.rivals.x.findIndex((x, at) => near(x, this.rivals.y[at]));
    return i >= 0 && (this.rivalNames[i] || this.category);
  }

  paint(labels, { state }) {
    const { pen, frame } = labels,
      chosen = state.ranked - 1,
      size = frame.metres < 8 ? 4 : 2.5;
    for (const row of this.catchments?.rows ?? []) {
      this.catchments.trace(pen, frame, row);
      Object.assign(pen, {
        fillStyle: row === chosen ? "#c2500a38" : "#c2500a18",
        strokeStyle: SECOND,
        lineWidth: row === chosen ? 3 : 1.4,
      });
      pen.fill("evenodd");
      pen.stroke();
    }
    Object.assign(pen, { fillStyle: INK, strokeStyle: "white", lineWidth: 0.7 });
    this.rivals.x.forEach((one, i) => {
      const x = frame.x(one),
        y = frame.y(this.rivals.y[i]);
      if (!frame.shows(x, y)) return;
      const diamond = new Path2D(
        `M${x - size} ${y}l${size} ${-size}l${size} ${size}l${-size} ${size}z`,
      );
      pen.fill(diamond);
      pen.stroke(diamond);
    });
    this.pins.paint(labels);
  }

  panel(panel) {
    const chosen = panel.scene.state.ranked - 1;
    const covers = this.rows[0].goal === "coverage";
    const measure = covers ? "added" : Object.keys(MEASURES).find((name) => name in this.rows[0]);
    const item = (site, i) => {
      const marker = this.markers[i],
        open = () => marker.openTooltip(),
        close = () => marker.closeTooltip();
      const events = {
        id: `sites-${i}`,
        "aria-current": i === chosen,
        onclick: () => this.choose(i, true),
        onpointerenter: open,
        onpointerleave: close,
      };
      const name = [
        make("span.name", null, this.name(i)),
        site.thin && make("span.tag", null, "thin"),
      ];
      return make(
        "li",
        { "data-id": site.id ?? "" },
        button(
          ".row",
          events,
          make("span.pin", null, site.rank),
          make("span.text", null, name, make("span.quiet", null, site.reason)),
          typeof site[measure] === "number" &&
            number(site[measure], rounded(site[measure], "compact")),
        ),
      );
    };
    return [
      listHeading(
        this.category ? `Sites: ${this.category}` : "Sites",
        "sites",
        () => this.rows,
        "h2",
      ),
      measure && quiet(covers ? COVERAGE : MEASURES[measure]),
      panel.paged("sites", this.rows, item, Math.max(2 * LISTED, chosen + 1)),
    ];
  }
}
