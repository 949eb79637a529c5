// The details beside the map. All that the map shows can be reached from here by keyboard.

const LISTED = 10;

class Panel {
  constructor(page) {
    this.page = page;
    this.model = page.model;
    this.listed = LISTED;
  }

  show(scene) {
    const panel = byId("panel"), { region, other, found, picked, shading, state } = scene;
    const subject = JSON.stringify([state.region, state.other, region ? "" : [state.words, shading.key, state.picked]]);
    const focused = panel.contains(document.activeElement) && document.activeElement;
    if (subject !== this.subject) [this.listed, this.opened, panel.scrollTop] = [LISTED, undefined, 0];
    this.subject = subject;
    this.scene = scene;
    const content = other ? this.comparison() : region ? this.region() : picked ? this.picked() : found ? this.found() : this.overview();
    fill(panel, content);
    if (focused) (byId(focused.id) ?? panel).focus({ preventScroll: true });
    byId("spoken").textContent = panel.querySelector("h2").textContent;
  }

  heading(title, closing) {
    const close = closing && button(".close", { "aria-label": "Close", onclick: () => this.page.go(closing) }, "×");
    return make("div.heading", null, make("h2", null, title), close);
  }

  /** Regions in order, each a button. `figure` and `remark` say something of a row. */
  list(id, rows, figure, remark = (row) => this.telling(row)) {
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
      const name = [make("span.name", null, model.label(row)), scene.during.thin[row] > 0 && make("span.tag", null, "thin")];
      const text = make("span.text", null, name, make("span.quiet", null, remark(row)));
      return make("li", { "data-id": model.ids[row] }, button(".row", events, figure && make("span.rank", null, place + 1), text, figure?.(row)));
    };
    const more = () => {
      const next = `${id}-${this.listed}`;
      this.listed += 5 * LISTED;
      this.show(this.scene);
      byId(next).focus({ preventScroll: true });
    };
    return [
      make("ol", { id }, rows.slice(0, this.listed).map(item)),
      rows.length > this.listed && button(".more", { onclick: more }, `Show more of ${rows.length.toLocaleString("en")}`),
    ];
  }

  telling(row) {
    return this.scene.during.telling[row].split(", ").slice(0, 5).join(", ");
  }

  overview() {
    const { shading, layer, types } = this.scene;
    const hint = quiet(`Choose a region to see what it is like, and where else is like it.${this.model.searchable ? " Or type some words." : ""}`);
    if (!shading.classes) {
      const rows = ranked(layer.rows, shading.value);
      const figure = (row) => number(shading.value(row), shading.text(row));
      return [this.heading(shading.title), hint, rows.length > 0 && make("h3", null, "Highest first"), this.list("ranking", rows, figure)];
    }
    const kinds = shading.classes.map((name, kind) => {
      const rows = layer.rows.filter((row) => shading.classOf(row) === kind), open = kind === this.opened;
      const toggle = () => {
        [this.opened, this.listed] = [open ? undefined : kind, LISTED];
        this.show(this.scene);
      };
      const words = shading.key === "types" && make("span.quiet", null, types[kind].words);
      return rows.length > 0 && make("li", null,
        button(".row", { id: `kind-${kind}`, "aria-expanded": open, onclick: toggle },
          make("span.swatch", { style: `background:${KINDS[kind]}` }),
          make("span.text", null, make("span.name", null, name), words),
          make("span.quiet", null, number(rows.length, counted(rows.length, "region"))),
        ),
        open && make("div.members", null, this.list("members", rows.sort((a, b) => this.model.places[b] - this.model.places[a]))),
      );
    });
    const title = shading.key === "types" ? "Types of area" : "Strongest categories";
    return [this.heading(spaced(layer.name)), hint, make("h3", null, title), make("ul", { id: "kinds" }, kinds)];
  }

  picked() {
    const rows = [...this.scene.picked];
    return [this.heading(`${counted(rows.length, "region")} picked in the plot`, { picked: "" }), this.list("picked", rows)];
  }

  found() {
    const { found, layer, searcher, period } = this.scene;
    const score = (row) => (found.filled[row] ? found.scores[row] : NaN);
    const remark = (row) => {
      const names = new Set(found.places.filter(({ place, name }) => name && searcher.liesIn(place, row)).map(({ name }) => name));
      const count = found.counts?.[row];
      return dotted(found.counts && `${count || "no"} close match${count === 1 ? "" : "es"}`, [...names].slice(0, 3).join(", ") || this.telling(row));
    };
    const problem = this.model.searchable ? found.problem : "No region has this name.";
    return [
      this.heading(`“${found.text.trim()}”`, { words: "" }),
      !found.scores && !found.named.length && make("p.notice", null, problem),
      found.unknown?.length > 0 && make("p.notice", null, `Not known to this atlas, and left out: ${found.unknown.join(", ")}.`),
      found.named.length > 0 && [make("h3", null, "Regions of this name"), ...this.list("named", found.named.slice(0, found.scores ? 3 : undefined))],
      found.scores && [
        make("h3", null, `Best matches${period ? ", over all hours" : ""}`),
        ...this.list("found", ranked(layer.rows, score), (row) => number(score(row)), remark),
      ],
    ];
  }

  /** A bar from the middle of its track, `reach` being from −1 to 1. */
  bar(category, reach, colour, figure, reasons) {
    const length = 50 * Math.min(Math.abs(reach), 1);
    const style = `${reach < 0 ? "right" : "left"}:50%;width:${length}%;background:${colour}`;
    return make("li", { "data-category": category },
      make("span", null, category), make("span.track", null, make("i", { style })), figure, make("span.quiet", null, reasons));
  }

  region() {
    const { page, model } = this, { region, state, likeness, layer, shading, during } = this.scene;
    const heading = this.heading(region.label, { region: "", site: "" });
    if (region.problem) return [heading, make("p.notice", null, region.problem)];
    const when = this.scene.period ? ` (${state.period})` : "";
    const sizes = [`${rounded(region.area)} km²`, model.totals.places && counted(region.places, "place"), model.totals.texts && counted(region.texts, "text") + when];
    const facts = [heading, quiet(dotted(region.id !== SITE && region.id, ...sizes))];
    if (!region.filled) return [facts, make("p.notice", null, `It holds no places or texts${when}, so nothing is known of it.`)];

    const home = region.row !== undefined && model.layerOf(region.row), own = home && during.layers[home.number];
    const kind = own && own.type[region.row - home.first] - 1;
    const estimates = model.predictions.filter((one) => !one.points && Number.isFinite(one.value[region.row]));
    const compare = () => page.setComparing(!page.comparing);
    const elsewhere = make("input", { id: "elsewhere", type: "checkbox", checked: Boolean(state.elsewhere), onchange: (event) => page.go({ elsewhere: event.target.checked ? "1" : "" }) });
    return [
      facts,
      own && quiet("Type of area: ", own.types[kind].label),
      region.thin && make("p.notice", null, "Thin: there is little to go on here, so take all of this as rough."),
      estimates.map((one) => make("p.estimate", null, make("b", null, `Predicted ${one.name}: `), estimate(one, region.row))),
      make("div.actions", null,
        button("", { id: "compare", "aria-pressed": page.comparing, onclick: compare }, "Compare with…"),
        shading.key !== "likeness" && button("", { onclick: () => page.go({ colour: "" }) }, "Shade the regions like it"),
      ),
      this.profile(region),
      region.telling.length > 0 && [make("h3", null, "Telling words"), make("ul.chips", { id: "telling" }, region.telling.map((word) => this.word(word)))],
      region.notable.length > 0 && [make("h3", null, "Notable places"), make("ul.chips", { id: "notable" }, region.notable.map((place) => this.place(place)))],
      make("div.heading", null, make("h3", null, "Regions like it"), make("label.check", { title: "Leave out all that overlaps or touches it" }, elsewhere, "Elsewhere only")),
      this.list("similar", ranked(layer.rows, (row) => likeness[row]), (row) => number(likeness[row])),
    ];
  }

  profile(region) {
    const { ratios } = this.model, entries = region.profile.filter(({ score }) => !Number.isNaN(score)).sort((a, b) => b.score - a.score);
    const bars = entries.map(({ category, score, words, examples }, place) => {
      const reach = ratios ? Math.log2(score) / 3 : score;
      const reasons = place < 3 && reach > 0 ? dotted(words, examples) : "";
      return this.bar(category, reach, reach > 0 ? "#d6604d" : "#67a9cf", number(score, ratios ? times(score) : fixed(score)), reasons);
    });
    return bars.length > 0 && [make("h3", null, ratios ? "Profile, against the city" : "Profile"), make("ol.bars", { id: "profile" }, bars)];
  }

  word(word) {
    const onclick = () => this.page.go({ words: word, region: "", colour: "", picked: "" });
    return make("li", null, this.model.searchable ? button("", { onclick }, word) : make("span", null, word));
  }

  place(place) {
    const point = () => this.page.point(place), leave = () => this.page.point();
    return make("li", null, button("", { onclick: point, onpointerenter: point, onfocus: point, onpointerleave: (event) => event.pointerType === "mouse" && leave(), onblur: leave }, place.name));
  }

  comparison() {
    const { region, other } = this.scene;
    const heading = this.heading("Comparison", { other: "" });
    const sides = make("ul.keys", null, [[region, "first"], [other, "second"]].map(([one, side]) =>
      make("li", null, make(`span.swatch.${side}`), make("span", null, make("b", null, one.label), one.thin && make("span.tag", null, "thin")))));
    if (!other.filled) return [heading, sides, make("p.notice", null, other.problem ?? `${other.label} holds no places or texts, so it has no profile to compare.`)];
    const rows = region.profile
      .map((first, i) => ({ first, second: other.profile[i], difference: first.score - other.profile[i].score }))
      .filter(({ difference }) => !Number.isNaN(difference))
      .sort((a, b) => Math.abs(b.difference) - Math.abs(a.difference));
    const format = this.model.ratios ? times : fixed, widest = Math.abs(rows[0]?.difference) || 1;
    const bars = rows.map(({ first, second, difference }) => {
      const more = difference >= 0 ? first : second, figure = number(difference, (difference > 0 ? "+" : "") + fixed(difference));
      const reasons = dotted(`${format(first.score)} against ${format(second.score)}`, more.words);
      return this.bar(first.category, difference / widest, difference >= 0 ? INK : SECOND, figure, reasons);
    });
    const likeness = region.character.reduce((sum, value, i) => sum + value * other.character[i], 0);
    return [
      heading,
      sides,
      make("p.estimate", null, "Likeness: ", number(likeness)),
      make("div.actions", null, button("", { id: "swap", onclick: () => this.page.go({ region: other.id, other: region.id }) }, "Swap")),
      make("h3", null, "The first minus the second"),
      make("ol.bars", { id: "differences" }, bars),
    ];
  }
}
