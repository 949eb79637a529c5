// The panel of one region.

const EXPLAINED_CATEGORIES = 3; // So many of a profile's strongest categories give their reasons.
const LONGEST_BAR_DOUBLINGS = 3; // A bar is full at eight times the city's share, or an eighth.
const FIRST_TRIPS = 5;

function regionPanel(panel) {
  const { page, model, scene } = panel;
  const { region } = scene;
  const heading = panel.heading(region.label, { region: "", site: "" });
  if (region.problem) return [heading, problemNotice(page, region)];

  const when = scene.period ? ` (${scene.state.period})` : "";
  const facts = dotted(
    region.id !== SITE && region.id,
    `${rounded(region.area)} km²`,
    model.totals.places && counted(region.places, "place"),
    model.totals.texts && counted(region.texts, "text") + when,
  );
  const type = typeOfArea(model, scene);
  const top = [heading, quiet(facts), type && typeLines(type)];
  const answers = model.answers.map((answer) => answer.describe(region.row));
  if (!region.filled) {
    const known = type ? "only its ground is known" : "nothing is known of it";
    return [
      top,
      notice(`It holds no places or texts${when}, so ${known}.`),
      answers,
      attributeList(model, region),
      tripList(panel),
    ];
  }
  return [
    top,
    region.thin && notice("Thin: there is little to go on here, so take all of this as rough."),
    regionActions(page, scene),
    answers,
    profileList(model, region),
    attributeList(model, region),
    wordList(page, region),
    placeList(page, region),
    tripList(panel),
    twinList(panel),
  ];
}

/** Why a region cannot be shown, with a button if there is a `remedy`: "reload" or "retry". */
function problemNotice(page, { problem, remedy }) {
  const remedies = {
    reload: { label: "Reload the page", onclick: () => location.reload() },
    retry: { label: "Try again", onclick: () => page.render() },
  };
  const action = remedies[remedy];
  return [
    make("p.notice", { role: "alert" }, problem),
    action && button("", { id: "remedy", onclick: action.onclick }, action.label),
  ];
}

/** The open region's type within its own layer, and whether it is `atypical`; or null. */
function typeOfArea(model, { region, during }) {
  if (region.row === undefined) return null;
  const layer = model.layerOf(region.row);
  const { types, type, atypical } = during.layers[layer.number];
  const position = region.row - layer.first;
  const number = type[position]; // Types count from 1, and 0 is none.
  return number ? { ...types[number - 1], atypical: atypical[position] > 0 } : null;
}

function typeLines({ label, atypical, differs }) {
  return [
    quiet("Type of area: ", make("b", null, label), atypical && tag("a poor fit")),
    differs && quiet("This type: ", differs),
  ];
}

function regionActions(page, { shading }) {
  const { finder } = page;
  const compare = {
    id: "compare",
    "aria-pressed": finder.comparing,
    onclick: () => finder.setComparing(!finder.comparing),
  };
  const shade = { onclick: () => page.go({ colour: "" }) };
  return make(
    "div.actions",
    null,
    button("", compare, "Compare with…"),
    shading.key !== "likeness" && button("", shade, "Shade the regions like it"),
  );
}

/** A category's bar. It starts in the middle of its track, and its `reach` is from −1 to 1. */
function bar({ category, reach, colour, figure, reasons }) {
  const anchor = reach < 0 ? "right" : "left";
  const percent = 50 * Math.min(Math.abs(reach), 1);
  const style = `${anchor}:50%;width:${percent}%;background:${colour}`;
  return make(
    "li",
    { "data-category": category },
    make("span", null, category),
    make("span.track", null, make("i", { style })),
    figure,
    make("span.quiet", null, reasons),
  );
}

function profileList({ ratios }, region) {
  const entries = region.profile.filter(({ score }) => !Number.isNaN(score));
  if (!entries.length) return null;
  entries.sort((first, second) => second.score - first.score);
  const bars = entries.map(({ category, score, words, examples }, position) => {
    const reach = ratios ? Math.log2(score) / LONGEST_BAR_DOUBLINGS : score;
    const isExplained = position < EXPLAINED_CATEGORIES && reach > 0;
    return bar({
      category,
      reach,
      colour: reach > 0 ? OPPOSED.at(-2) : OPPOSED[1],
      figure: number(score, ratios ? times(score) : fixed(score)),
      reasons: isExplained && dotted(words, examples),
    });
  });
  return [
    listHeading(ratios ? "Profile, against the city" : "Profile", "profile", () => entries),
    make("ol.bars", { id: "profile" }, bars),
  ];
}

/** One of the user's own numbers. A large one is given to the unit, as it may be a count. */
function attributeFigure(value) {
  if (!Number.isFinite(value)) return "–";
  const isLarge = Math.abs(value) >= 1000;
  return number(value, isLarge ? Math.round(value).toLocaleString("en") : rounded(value));
}

/** A column's name, which may break after an underscore if it is too long for its line. */
function breakable(name) {
  return name.split(/(?<=_)/).map((piece) => [piece, make("wbr")]);
}

function attributeList({ attributes }, { row }) {
  const known = attributes
    .map(({ name, values }) => ({ name, value: values[row] }))
    .filter(({ value }) => Number.isFinite(value));
  if (!known.length) return null;
  const item = ({ name, value }) =>
    make(
      "li",
      { "data-category": name },
      make("span", null, breakable(name)),
      attributeFigure(value),
    );
  return [
    listHeading("Attributes", "attributes", () => known),
    make("ul.facts", { id: "attributes" }, known.map(item)),
  ];
}

function wordList(page, { telling }) {
  if (!telling.length) return null;
  const chip = (word) => {
    if (!page.model.searchable) return make("span", null, word);
    const onclick = () => page.go({ words: word, region: "", colour: "", picked: "" });
    return button("", { onclick }, word);
  };
  return [
    listHeading("Telling words", "telling", () => telling.map((word) => ({ word }))),
    chips("telling", telling.map(chip)),
  ];
}

function placeList({ finder }, { notable }) {
  if (!notable.length) return null;
  const chip = (place) => {
    const events = {
      onclick: () => finder.bringIntoView(place),
      onpointerenter: () => finder.point(place),
      onfocus: () => finder.point(place),
      onpointerleave: () => finder.point(),
      onblur: () => finder.point(),
    };
    return button("", events, place.name);
  };
  const records = () => notable.map(({ name, lat, lon }) => ({ name, lat, lon }));
  return [listHeading("Notable places", "notable", records), chips("notable", notable.map(chip))];
}

function tripList(panel) {
  const trips = panel.scene.region.trips ?? [];
  if (!trips.length) return null;
  const tripsTo = new Map(trips.map((trip) => [trip.row, trip]));
  return panel.list("Main trips", "trips", [...tripsTo.keys()], {
    figure(row) {
      const { count } = tripsTo.get(row);
      return number(count, rounded(count));
    },
    remark(row) {
      const { out, back } = tripsTo.get(row);
      return `${rounded(out)} to it, ${rounded(back)} from it`;
    },
    columns: (row) => ({ to: tripsTo.get(row).out, from: tripsTo.get(row).back }),
    first: FIRST_TRIPS,
  });
}
