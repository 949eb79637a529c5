// The ways to colour the regions. Each has a title, and for a row its `colour` and a `text` that says what that means.

const times = (value) =>
  `${value < 10 ? value.toFixed(value < 0.995 ? 2 : 1) : Math.round(value)}×`;

/** What "Colour by" offers in this scene: groups of [key, label]. */
function shadingChoices(model, { during: { categories }, likeness, found }) {
  return [
    [
      "",
      [
        likeness && ["likeness", "Likeness"],
        found?.scores && ["words", "Your words"],
        ["types", "Type of area"],
        categories.length > 0 &&
          categories.length <= KINDS.length && ["strongest", "Strongest category"],
        ["none", "Nothing"],
      ],
    ],
    ["Category", categories.map((name) => [`category:${name}`, name])],
    [
      "Activity in a period",
      model.periods.map(({ name }) => [`period:${name}`, `Activity: ${name}`]),
    ],
    ["Attribute", model.attributes.map(({ name }) => [`attribute:${name}`, name])],
    [
      "Prediction",
      model.predictions.map(({ name }) => [`prediction:${name}`, `Predicted ${name}`]),
    ],
  ].map(([group, choices]) => [group, choices.filter(Boolean)]);
}

function shading(model, scene) {
  const keys = shadingChoices(model, scene).flatMap(([, choices]) => choices.map(([key]) => key));
  const key = keys.includes(scene.state.colour) ? scene.state.colour : keys[0];
  const [, kind, name] = key.match(/^(\w+):?(.*)$/s);
  return { key, ...SHADINGS[kind](model, scene, name) };
}

function graded(value, colours, stops, format, tick = format) {
  const shade = ramp(colours, stops),
    known = (row) => !Number.isNaN(value(row));
  return {
    value,
    format,
    shade,
    colours,
    marks: stops.map((stop) => ({ value: stop, text: tick(stop) })),
    colour: (row) => (known(row) ? shade(value(row)) : null),
    text: (row) => (known(row) ? format(value(row)) : ""),
  };
}

/** From the least value to the greatest, with `usual` in the middle. A few extremes cannot push the half-way marks past `low` and `high`. */
function opposed(value, rows, [low, usual, high], format) {
  const values = rows.map(value).filter(Number.isFinite);
  const least = -largest(
      values.map((one) => -one),
      -usual,
    ),
    most = largest(values, usual);
  return graded(
    value,
    OPPOSED,
    [least, Math.max(low, (least + usual) / 2), usual, Math.min(high, (usual + most) / 2), most],
    format,
  );
}

/** A quarter of the values between each two marks. */
function quartiles(value, values, noun) {
  const sorted = Float64Array.from(values).filter(Number.isFinite).sort();
  const stops = [0, 0.25, 0.5, 0.75, 1].map(
    (share) => sorted[Math.round(share * (sorted.length - 1))] ?? 0,
  );
  const about = sorted.length
    ? `A quarter of the ${noun} lie between each two marks.`
    : "There is none for this layer.";
  return {
    about,
    ...graded(
      value,
      RISING,
      stops,
      (one) => rounded(one),
      (stop) => rounded(stop, "compact"),
    ),
  };
}

function upToBest(value, rows) {
  const values = rows.map(value).filter((one) => !Number.isNaN(one));
  const high = largest(values, 0),
    low = -largest(
      values.map((one) => -one),
      0,
    );
  // Values well below zero get the palest quarter of the ramp, and leave the rest to those that matter.
  const stops =
    high > 0 && low < -high / 3
      ? [low, 0, high / 3, (2 * high) / 3, high]
      : [low, (low + high) / 2, high];
  return graded(value, RISING, stops, fixed);
}

function classed(classOf, names, swatches = KINDS) {
  return {
    classOf,
    classes: names,
    swatches,
    colour: (row) => swatches[classOf(row)] ?? null,
    text: (row) => names[classOf(row)] ?? "",
  };
}

const SHADINGS = {
  none: () => ({ title: "", colour: () => null, text: () => "" }),

  types: (_, { layer, type, types }) => ({
    title: "Type of area",
    ...classed(
      (row) => type[row - layer.first] - 1,
      types.map(({ label }) => label),
      types.map(({ colour }) => KINDS[colour]),
    ),
  }),

  strongest(_, { during: { categories, scores } }) {
    const strongest = (row) => {
      const own = scores.subarray(row * categories.length, (row + 1) * categories.length);
      return own.indexOf(
        largest(
          own.filter((score) => !Number.isNaN(score)),
          -Infinity,
        ),
      );
    };
    return { title: "Strongest category", ...classed(strongest, categories) };
  },

  category(model, { layer, during: { categories, scores } }, name) {
    const column = categories.indexOf(name),
      value = (row) => scores[row * categories.length + column];
    if (model.ratios)
      return {
        title: name,
        about: "Its share here, against its share of the city.",
        ...opposed(value, layer.rows, [0.5, 1, 2], times),
      };
    return {
      title: name,
      about: "The cosine of the region with the category's words, less that of the city.",
      ...upToBest(value, layer.rows),
    };
  },

  period(model, { layer }, name) {
    const all = model.texts[0],
      some = model.texts[model.periods.findIndex((period) => period.name === name) + 1];
    const share = (row) => (all[row] >= 1 ? some[row] / all[row] : NaN);
    const total = (counts) => layer.rows.reduce((sum, row) => sum + counts[row], 0);
    const usual = total(some) / (total(all) || 1),
      reach = Math.min(usual, 1 - usual) / 2;
    const percent = (value) => `${Math.round(100 * value)}%`;
    return {
      title: `Activity: ${name}`,
      about: `The share of a region's texts that are from this period. Over all of them it is ${percent(usual)}.`,
      ...opposed(share, layer.rows, [usual - reach, usual, usual + reach], percent),
    };
  },

  prediction(model, { layer }, name) {
    const result = model.predictions.find((one) => one.name === name);
    const value = (row) => (result.points ? NaN : result.value[row]);
    const shades = result.points
      ? quartiles(value, result.value, "points")
      : quartiles(value, layer.rows.map(value), "regions");
    return { title: `Predicted ${name}`, result, ...shades };
  },

  attribute(model, { layer }, name) {
    const { values } = model.attributes.find((one) => one.name === name),
      value = (row) => values[row];
    return { title: name, ...quartiles(value, layer.rows.map(value), "regions") };
  },

  likeness: (_, { layer, region, likeness, parts }) => ({
    title: `Like ${region.label}`,
    about: parts.length
      ? `By ${parts.map(([name]) => name).join(", ")}. 1 is the same.`
      : "1 is the same character, and 0 unrelated.",
    ...upToBest((row) => likeness[row], layer.rows),
  }),

  words: (_, { layer, found, period }) => ({
    title: `“${found.text.trim()}”`,
    about: `How well a region matches${period ? ", over all hours" : ""}.`,
    ...upToBest((row) => (found.filled[row] ? found.scores[row] : NaN), layer.rows),
  }),
};

/** A prediction's interval and known value, in words. */
function estimate({ value, low, high, actual }, at) {
  const range = Number.isNaN(low[at])
    ? ""
    : `80% interval ${rounded(low[at])} to ${rounded(high[at])}`;
  return dotted(
    rounded(value[at]),
    range,
    !Number.isNaN(actual[at]) && `actual ${rounded(actual[at])}`,
  );
}

/** The legend of a scene's shading, in the form that legend.js draws. */
function shadingLegend({ shading, layer, during, found, region, other }) {
  const used = shading.classes && new Set(layer.rows.map(shading.classOf));
  const classes = (shading.classes ?? []).map(
    (label, i) => used.has(i) && { label, fill: shading.swatches[i], faded: true },
  );
  const hasThin = layer.rows.some((row) => during.thin[row] && shading.colour(row));
  const hasBlank =
    shading.key !== "none" &&
    !shading.result?.points &&
    layer.rows.some((row) => !shading.colour(row) && row !== region?.row);
  const hasTrips = !other && region?.trips?.length > 0;
  const hasMatches = shading.key === "words" && found.places.length > 0;
  const blankLabel = shading.key === "likeness" ? "Left out, or no data" : "No data";
  const asides = [
    other && { label: region.label, stroke: INK, lineWidth: 2.5, size: 10 },
    other && { label: other.label, stroke: SECOND, lineWidth: 2.5, size: 10 },
    hasTrips && { label: "Its main trips", shape: "line", stroke: TRIPS, lineWidth: 4 },
    hasMatches && { label: "A place that matches", shape: "disc", fill: SECOND, size: 7 },
    hasThin && { label: "Thin: little to go on", fill: "#9ca7b2", hatched: true },
    hasBlank && { label: blankLabel, fill: "#dbe0e5", stroke: "#b9c1c9" },
  ];
  return {
    title: shading.title || "No shading",
    about: shading.about,
    ramp: shading.marks && { colours: shading.colours, marks: shading.marks, faded: true },
    keys: [...classes, ...present(asides).map((key) => ({ ...key, aside: true }))],
  };
}
