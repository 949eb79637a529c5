// The ways to colour the regions.
//
// A shading has a `title`, perhaps a sentence `about` it, and a `scale`. For a region's row it gives
// the `value`, its `colour` and a `text` that says what that means. `tagOf(row)` is a word if the
// value is doubtful, which `doubt` explains, and `blank` explains a region that has no value.

/** What "Colour by" offers in a scene: groups, each with a label and its choices of [key, label]. */
function shadingChoices(model, { during: { categories }, likeness, found }) {
  const hasStrongest = categories.length > 0 && categories.length <= KINDS.length;
  const general = [
    likeness && ["likeness", "Likeness"],
    found?.scores && ["words", "Your words"],
    ["types", "Type of area"],
    hasStrongest && ["strongest", "Strongest category"],
    ["none", "Nothing"],
  ];
  const ofAnswer = (answer) => ({
    label: answer.title,
    choices: answer.measures.map((measure) => [answer.colouringOf(measure), measure.title]),
  });
  const periods = model.periods.map(({ name }) => [`period:${name}`, `Activity: ${name}`]);
  const attributes = model.attributes.map(({ name }) => [`attribute:${name}`, name]);
  return [
    { label: "", choices: general.filter(Boolean) },
    ...model.answers.map(ofAnswer),
    { label: "Category", choices: categories.map((name) => [`category:${name}`, name]) },
    { label: "Activity in a period", choices: periods },
    { label: "Attribute", choices: attributes },
  ];
}

/** The shading that a scene's view names, or else the first that it offers. */
function shading(model, scene) {
  const keys = shadingChoices(model, scene).flatMap(({ choices }) => choices.map(([key]) => key));
  const key = keys.includes(scene.state.colour) ? scene.state.colour : keys[0];
  const usual = {
    key,
    blank: "No data",
    blankColour: "#d3d9df",
    doubt: "Thin: little to go on",
    tagOf: (row) => scene.during.thin[row] > 0 && "thin",
    leavesOut: () => false,
  };
  const drawn = model.measureFor(key);
  if (drawn) return { ...usual, ...drawn.answer.shading(drawn.measure, scene.layer) };
  const [, kind, name] = key.match(/^(\w+):?(.*)$/s);
  return { ...usual, ...SHADINGS[kind](model, scene, name) };
}

/** The part of a shading that follows from each row's value and from a scale. */
function shadedBy(value, scale, about) {
  return {
    value,
    scale,
    about: sentences(about, scale.about),
    colour: (row) => scale.colour(value(row)),
    text: (row) => scale.text(value(row)),
  };
}

const SHADINGS = {
  none() {
    return { title: "", colour: () => null, text: () => "", leavesOut: () => true };
  },

  types(_, { layer, type, types }) {
    const value = (row) => type[row - layer.first] - 1;
    const labels = types.map(({ label }) => label);
    const swatches = types.map(({ colour }) => KINDS[colour]);
    const scale = classed(layer.rows.map(value), labels, swatches);
    return { title: "Type of area", ...shadedBy(value, scale) };
  },

  strongest(_, { layer, during: { categories, scores } }) {
    const value = (row) => {
      const own = scores.subarray(row * categories.length, (row + 1) * categories.length);
      return own.indexOf(Math.max(...own.filter((score) => !Number.isNaN(score))));
    };
    const scale = classed(layer.rows.map(value), categories);
    return { title: "Strongest category", ...shadedBy(value, scale) };
  },

  category(model, { layer, during: { categories, scores } }, name) {
    const column = categories.indexOf(name);
    const value = (row) => scores[row * categories.length + column];
    const values = layer.rows.map(value);
    if (model.ratios) {
      const about = "Its share here, against its share of the city.";
      return { title: name, ...shadedBy(value, opposed(values, [0.5, 1, 2], times), about) };
    }
    const about = "The cosine of the region with the category's words, less that of the city.";
    return { title: name, ...shadedBy(value, upToBest(values), about) };
  },

  period(model, { layer }, name) {
    const all = model.texts[0];
    const some = model.texts[model.periods.findIndex((period) => period.name === name) + 1];
    const share = (row) => (all[row] >= 1 ? some[row] / all[row] : NaN);
    const total = (counts) => layer.rows.reduce((sum, row) => sum + counts[row], 0);
    const usual = total(some) / (total(all) || 1);
    const reach = Math.min(usual, 1 - usual) / 2;
    const scale = opposed(layer.rows.map(share), [usual - reach, usual, usual + reach], percent);
    const about = sentences(
      "The share of a region's texts that are from this period.",
      `Over all of them it is ${percent(usual)}.`,
    );
    return { title: `Activity: ${name}`, ...shadedBy(share, scale, about) };
  },

  attribute(model, { layer }, name) {
    const { values } = model.attributes.find((one) => one.name === name);
    const value = (row) => values[row];
    return { title: name, ...shadedBy(value, quartiles(layer.rows.map(value), "regions")) };
  },

  likeness(_, { layer, region, likeness, parts }) {
    const value = (row) => likeness[row];
    const about = parts.length
      ? `By ${parts.map(([name]) => name).join(", ")}. 1 is the same.`
      : "1 is the same character, and 0 unrelated.";
    return {
      title: `Like ${region.label}`,
      blank: "Left out, or no data",
      ...shadedBy(value, upToBest(layer.rows.map(value)), about),
    };
  },

  words(_, { layer, found, period }) {
    const value = (row) => (found.filled[row] ? found.scores[row] : NaN);
    const about = `How well a region matches${period ? ", over all hours" : ""}.`;
    const scale = upToBest(layer.rows.map(value));
    return { title: `“${found.text.trim()}”`, ...shadedBy(value, scale, about) };
  },
};

/** The legend of a scene's shading, and of what is drawn with it. It is null if that is nothing. */
function shadingLegend(model, { shading, layer, found, region, other }) {
  const uncoloured = layer.rows.filter((row) => !shading.colour(row) && row !== region?.row);
  const hasDoubt = layer.rows.some((row) => shading.tagOf(row) && shading.colour(row));
  const hasBlank = uncoloured.some((row) => !shading.leavesOut(row));
  const hasLeftOut = shading.answer && uncoloured.some(shading.leavesOut);
  const hasTrips = !other && region?.trips?.length > 0;
  const hasMatches = shading.key === "words" && found.places.length > 0;
  const asides = present([
    other && { label: region.label, stroke: INK, lineWidth: 2.5, size: 10 },
    other && { label: other.label, stroke: SECOND, lineWidth: 2.5, size: 10 },
    hasTrips && { label: "Its main trips", shape: "line", stroke: TRIPS, lineWidth: 4 },
    hasMatches && { label: "A place that matches", shape: "disc", fill: SECOND, size: 7 },
    hasDoubt && { label: shading.doubt, fill: "#9ca7b2", hatched: true },
    hasBlank && { label: shading.blank, fill: shading.blankColour, stroke: GREY, faded: true },
    hasLeftOut && { label: "Unshaded: not in the table", stroke: GREY },
  ]).map((key) => ({ ...key, aside: true }));
  if (!shading.scale) return asides.length > 0 ? { keys: asides } : null;

  const { ramp, keys } = scaleLegend(shading.scale, { faded: true });
  const marks = shading.answer?.markKeys() ?? [];
  return {
    title: shading.title,
    about: shading.about,
    ramp,
    keys: [...keys, ...marks, ...asides],
    findings: shading.answer?.findings(),
    list: shading.numberOf && numberedRegions(model, shading, layer),
  };
}

/** What a picture says of the regions that a ranking numbers. */
function numberedRegions(model, shading, layer) {
  const rows = [...shading.answer.regions].filter((row) => isInLayer(layer, row));
  const entry = (row) => ({
    symbol: { text: shading.numberOf(row), textColour: INK },
    label: model.label(row),
    figure: shading.text(row),
  });
  return { rows: rows.map(entry) };
}
