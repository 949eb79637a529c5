// The details beside the map. All that the map shows can be reached from here by keyboard.

const TELLING_WORDS = 5;

class Panel {
  constructor(page) {
    this.page = page;
    this.model = page.model;
    this.listed = {};
  }

  show(scene) {
    const panel = byId("panel");
    const { region, shading, state } = scene;
    const general = region ? "" : [state.words, shading.key, state.picked];
    const subject = JSON.stringify([state.region, state.other, general]);
    const isFresh = subject !== this.subject;
    const focused = panel.contains(document.activeElement) && document.activeElement;
    if (isFresh) {
      this.listed = {};
      this.opened = undefined;
      panel.scrollTop = 0;
    }
    this.subject = subject;
    this.scene = scene;
    fill(panel, this.contents());

    // A new subject is read from its top. Within one, the focus stays where it was.
    if (focused) {
      const same = !isFresh && byId(focused.id);
      (same || panel).focus({ preventScroll: isFresh || !same });
      if (isFresh) this.reveal();
    }
    byId("spoken").textContent = panel.querySelector("h2").textContent;
  }

  contents() {
    const { region, other, found, picked, shading } = this.scene;
    if (other) return comparisonPanel(this);
    if (region) return regionPanel(this);
    if (picked) return this.picked();
    if (found) return foundPanel(this);
    const sections = this.page.overlays.sections();
    if (shading.key === "none" && sections.length) return sections;
    return [...sections, make("section.answer", null, ...this.overview())];
  }

  /** On a phone, bring the panel's top to just under the map. */
  reveal() {
    if (narrow()) byId("panel").scrollIntoView();
  }

  /** A heading, with a button that makes the `closing` changes to the view if there are any. */
  heading(title, closing) {
    const properties = { "aria-label": "Close", onclick: () => this.page.go(closing) };
    const close = closing && button(".close", properties, "×");
    return make("div.heading", null, make("h2", null, title), close);
  }

  /** The first few of some things, each made by `item`, and a button for more. */
  paged(id, things, item, first = LISTED) {
    const relist = (count) => {
      this.listed[id] = count;
      this.show(this.scene);
    };
    return pagedList(id, things, item, this.listed[id] ?? first, relist);
  }

  /**
   * Regions in order, each a button. `figure`, `remark` and `tagOf` say something of a row, and
   * `columns` more in its CSV. With `records`, those are the CSV instead. A row's number is its
   * place in the list, unless `numberOf` gives the one that it has on the map.
   */
  list(title, id, rows, options = {}) {
    const { page, model, scene } = this;
    const { figure, columns, first, controls, numberOf } = options;
    const remark = options.remark ?? ((row) => this.telling(row));
    const tagOf = options.tagOf ?? ((row) => scene.during.thin[row] > 0 && "thin");
    const item = (row, place) => {
      const properties = {
        id: `${id}-${place}`,
        onclick: (event) => page.choose(row, event.shiftKey, true),
        onpointerenter: () => page.hover(row),
        onfocus: () => page.hover(row),
        onpointerleave: () => page.hover(),
        onblur: () => page.hover(),
      };
      const rank = figure && make("span.rank", null, numberOf?.(row) ?? place + 1);
      const text = rowText(model.label(row), [tagOf(row)], [remark(row)]);
      const entry = button(".row", properties, rank, text, figure?.(row));
      return make("li", { "data-id": model.ids[row] }, entry);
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
    const records = options.records ?? (() => rows.map(record));
    return [listHeading(title, id, records), controls, ...this.paged(id, rows, item, first)];
  }

  telling(row) {
    return this.scene.during.telling[row].split(", ").slice(0, TELLING_WORDS).join(", ");
  }

  /** The regions as the shading ranks them or sorts them into classes. */
  overview() {
    const { shading, layer } = this.scene;
    const { answer, scale } = shading;
    const lists = [];
    if (scale) lists.push(...(scale.classes ? this.classes() : this.ranking()));
    if (answer) return [this.heading(answer.title), answer.preface(), lists, answer.foldedNotes()];

    const hint = sentences(
      "Choose a region to see what it is like, and where else is like it.",
      this.model.searchable && "Or type some words.",
    );
    const isRanking = scale && !scale.classes;
    return [this.heading(isRanking ? shading.title : spaced(layer.name)), quiet(hint), lists];
  }

  ranking() {
    const { shading, layer } = this.scene;
    const { answer, measure, remark, tagOf, numberOf } = shading;
    const sign = measure?.lowest_first ? -1 : 1;
    const rows = ranked(layer.rows, (row) => sign * shading.value(row));
    if (!rows.length) return [];
    const figure = (row) => number(shading.value(row), shading.text(row));
    const records = answer && (() => answer.records());
    const controls = answer && measure.title !== answer.title && quiet(measure.title);
    const title = sign > 0 ? "Highest first" : "Lowest first";
    const options = { figure, remark, tagOf, numberOf, records, controls };
    return this.list(title, "ranking", rows, options);
  }

  classes() {
    const { shading, layer, during } = this.scene;
    const record = (row) => ({
      id: this.model.ids[row],
      name: this.model.label(row),
      label: shading.text(row),
      atypical: this.isMisfit(row),
      thin: during.thin[row] > 0,
    });
    const records = () => shading.answer?.records() ?? layer.rows.map(record);
    const titles = { types: "Types of area", strongest: "Strongest categories" };
    const title = titles[shading.key] ?? shading.measure.title;
    const entries = shading.scale.classes.map((_, kind) => this.classEntry(kind));
    return [
      listHeading(title === shading.answer?.title ? "With their regions" : title, "kinds", records),
      make("ul", { id: "kinds" }, entries),
    ];
  }

  isMisfit(row) {
    const { shading, layer, atypical } = this.scene;
    return shading.key === "types" && atypical[row - layer.first] > 0;
  }

  /** One class of the shading, which opens into a list of its regions. */
  classEntry(kind) {
    const { shading, layer, types } = this.scene;
    const rows = layer.rows.filter((row) => shading.value(row) === kind);
    if (!rows.length) return null;
    const isOpen = kind === this.opened;
    const toggle = () => {
      this.opened = isOpen ? undefined : kind;
      this.listed = {};
      this.show(this.scene);
    };
    const type = shading.key === "types" ? types[kind] : {};
    const detail = shading.measure?.details[kind] || type.differs || type.words;
    const entry = button(
      ".row",
      { id: `kind-${kind}`, "aria-expanded": isOpen, onclick: toggle },
      symbolElement({ fill: shading.scale.swatches[kind], faded: true }),
      rowText(shading.scale.classes[kind], [], [detail]),
      make("span.quiet", null, number(rows.length, counted(rows.length, "region"))),
    );
    if (!isOpen) return make("li", null, entry);

    const usualRemark = (row) => dotted(this.isMisfit(row) && "a poor fit", this.telling(row));
    const options = { remark: shading.remark ?? usualRemark, tagOf: shading.tagOf };
    const busiest = ranked(rows, (row) => this.model.places[row]);
    const members = this.list("The busiest first", "members", busiest, options);
    return make("li", null, entry, make("div.members", null, members));
  }

  picked() {
    const rows = [...this.scene.picked];
    return [
      this.heading(`${counted(rows.length, "region")} picked in the plot`, { picked: "" }),
      this.list("Regions", "picked", rows),
    ];
  }
}
