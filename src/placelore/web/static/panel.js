// The details beside the map. All that the map shows can be reached from here by keyboard.

const LISTED = 10;

class Panel {
  constructor(page) {
    this.page = page;
    this.model = page.model;
    this.listed = {};
  }

  show(scene) {
    const panel = byId("panel"),
      { region, other, found, picked, shading, state } = scene;
    const subject = JSON.stringify([
      state.region,
      state.other,
      region ? "" : [state.words, shading.key, state.picked],
    ]);
    const focused = panel.contains(document.activeElement) && document.activeElement,
      fresh = subject !== this.subject;
    if (fresh) [this.listed, this.opened, panel.scrollTop] = [{}, undefined, 0];
    this.subject = subject;
    this.scene = scene;
    const general = () =>
      picked
        ? this.picked()
        : found
          ? foundPanel(this)
          : (this.page.sites?.panel(this) ?? this.overview());
    fill(panel, other ? comparisonPanel(this) : region ? regionPanel(this) : general());
    // A new subject is read from its top. Within one, the focus stays where it was.
    if (focused) ((!fresh && byId(focused.id)) || panel).focus({ preventScroll: fresh });
    if (focused && fresh) this.reveal();
    byId("spoken").textContent = panel.querySelector("h2").textContent;
  }

  /** On a phone, bring the panel's top to just under the map. */
  reveal() {
    if (narrow()) byId("panel").scrollIntoView();
  }

  heading(title, closing) {
    const close =
      closing &&
      button(".close", { "aria-label": "Close", onclick: () => this.page.go(closing) }, "×");
    return make("div.heading", null, make("h2", null, title), close);
  }

  /** The first few of some things, each made by `item`, and a button for more. */
  paged(id, things, item, first = LISTED) {
    const listed = this.listed[id] ?? first;
    const more = () => {
      this.listed[id] = listed + 5 * LISTED;
      this.show(this.scene);
      byId(`${id}-${listed}`).focus();
    };
    return [
      make("ol", { id }, things.slice(0, listed).map(item)),
      things.length > listed &&
        button(".more", { onclick: more }, `Show more of ${things.length.toLocaleString("en")}`),
    ];
  }

  /** Regions in order, each a button. `figure` and `remark` say something of a row, and `columns` more in its CSV. */
  list(
    title,
    id,
    rows,
    { figure, remark = (row) => this.telling(row), columns, first, controls } = {},
  ) {
    const { page, model, scene } = this;
    const item = (row, place) => {
      const events = {
        id: `${id}-${place}`,
        onclick: (event) => page.choose(row, event.shiftKey, true),
        onpointerenter: () => page.hover(row),
        onfocus: () => page.hover(row),
        onpointerleave: () => page.hover(),
        onblur: () => page.hover(),
      };
      const name = [
        make("span.name", null, model.label(row)),
        scene.during.thin[row] > 0 && make("span.tag", null, "thin"),
      ];
      const text = make("span.text", null, name, make("span.quiet", null, remark(row)));
      return make(
        "li",
        { "data-id": model.ids[row] },
        button(".row", events, figure && make("span.rank", null, place + 1), text, figure?.(row)),
      );
    };
    const record = (row, place) => ({
      ...(figure && { rank: place + 1 }),
      id: model.ids[row],
      name: model.label(row),
      ...(figure && { value: Number(figure(row).value) }),
      ...columns?.(row),
      thin: scene.during.thin[row] > 0,
      words: this.telling(row),
    });
    return [
      listHeading(title, id, () => rows.map(record)),
      controls,
      ...this.paged(id, rows, item, first),
    ];
  }

  telling(row) {
    return this.scene.during.telling[row].split(", ").slice(0, 5).join(", ");
  }

  overview() {
    const { shading, layer, types, atypical, during } = this.scene;
    const hint = quiet(
      `Choose a region to see what it is like, and where else is like it.${this.model.searchable ? " Or type some words." : ""}`,
    );
    if (shading.key === "none") return [this.heading(spaced(layer.name)), hint];
    if (!shading.classes) {
      const rows = ranked(layer.rows, shading.value);
      const figure = (row) => number(shading.value(row), shading.text(row));
      return [
        this.heading(shading.title),
        hint,
        rows.length > 0 && this.list("Highest first", "ranking", rows, { figure }),
      ];
    }
    const misfit = (row) => shading.key === "types" && atypical[row - layer.first] > 0;
    const remark = (row) => dotted(misfit(row) && "a poor fit", this.telling(row));
    const kinds = shading.classes.map((name, kind) => {
      const rows = layer.rows.filter((row) => shading.classOf(row) === kind),
        open = kind === this.opened;
      const toggle = () => {
        [this.opened, this.listed] = [open ? undefined : kind, {}];
        this.show(this.scene);
      };
      const words =
        shading.key === "types" &&
        make("span.quiet", null, types[kind].differs || types[kind].words);
      return (
        rows.length > 0 &&
        make(
          "li",
          null,
          button(
            ".row",
            { id: `kind-${kind}`, "aria-expanded": open, onclick: toggle },
            make("span.swatch.shade", { style: `background:${shading.swatches[kind]}` }),
            make("span.text", null, make("span.name", null, name), words),
            make("span.quiet", null, number(rows.length, counted(rows.length, "region"))),
          ),
          open &&
            make(
              "div.members",
              null,
              this.list(
                "The busiest first",
                "members",
                rows.sort((a, b) => this.model.places[b] - this.model.places[a]),
                { remark },
              ),
            ),
        )
      );
    });
    const title = shading.key === "types" ? "Types of area" : "Strongest categories";
    const records = () =>
      layer.rows.map((row) => ({
        id: this.model.ids[row],
        name: this.model.label(row),
        label: shading.text(row),
        atypical: misfit(row),
        thin: during.thin[row] > 0,
      }));
    return [
      this.heading(spaced(layer.name)),
      hint,
      listHeading(title, "kinds", records),
      make("ul", { id: "kinds" }, kinds),
    ];
  }

  picked() {
    const rows = [...this.scene.picked];
    return [
      this.heading(`${counted(rows.length, "region")} picked in the plot`, { picked: "" }),
      this.list("Regions", "picked", rows),
    ];
  }
}
