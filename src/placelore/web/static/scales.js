// Scales, which turn values into colours. Each has `colour(value)` and `text(value)`, and for its
// legend either a `ramp` or `keys`. A missing value is NaN, and has no colour and no text.

const QUARTERS = [0, 0.25, 0.5, 0.75, 1];
const SHADES_IN_A_STEP = 6;
const MOST_TICK_DIGITS = 12;
const TINY_TICK = 0.001; // The zeros of a smaller number would run into the next mark.
const MOST_KEYS = 12;

const percent = (share) => `${Math.round(100 * share)}%`;

/** A ratio, such as "0.25×" or "12×". */
function times(ratio) {
  if (ratio >= 10) return `${Math.round(ratio)}×`;
  return `${ratio.toFixed(ratio < 0.995 ? 2 : 1)}×`;
}

/** An amount to three digits, or whole if it has more. */
function amount(value) {
  const text = Math.abs(value) < 100 ? rounded(value) : Math.round(value).toLocaleString("en");
  return text.replace("-", "−");
}

const ascending = (values) => Float64Array.from(values).filter(Number.isFinite).sort();
const quantile = (sorted, share) => sorted[Math.round(share * (sorted.length - 1))];

/** A function that writes marks in as few digits as will tell them apart. */
function shortTicks(stops) {
  const written = (digits) => (value) => {
    const isTiny = value !== 0 && Math.abs(value) < TINY_TICK;
    // A year or a rent is written whole, as 1950 is no longer than 1.95K.
    const isWhole = Math.abs(value) >= 1000 && Math.abs(value) < 10000;
    const style = isWhole
      ? { maximumSignificantDigits: Math.max(digits, 4), useGrouping: false }
      : { maximumSignificantDigits: digits, notation: isTiny ? "scientific" : "compact" };
    return value.toLocaleString("en", style).replace("-", "−");
  };
  const distinct = new Set(stops).size;
  let digits = 3;
  while (digits < MOST_TICK_DIGITS && new Set(stops.map(written(digits))).size < distinct) digits++;
  return written(digits);
}

/**
 * A scale on which the `stops` lie at even steps along some colours. Stops that would read the same
 * become one mark, so that no value has two colours. That mark takes the colour nearest the middle,
 * so a scale with nothing on one side of its middle loses that side.
 */
function graded(colours, stops, format, tick = format) {
  const middle = (stops.length - 1) / 2;
  const marks = [];
  stops.forEach((value, step) => {
    const mark = { value, step, text: tick(value) };
    if (mark.text !== marks.at(-1)?.text) marks.push(mark);
    else if (step <= middle) marks[marks.length - 1] = mark;
  });
  const shadeAt = ramp(colours, [0, stops.length - 1]);
  const text = (value) => (Number.isNaN(value) ? "" : format(value));
  if (marks.length === 1) {
    const fill = shadeAt(marks[0].step);
    const colour = (value) => (Number.isNaN(value) ? null : fill);
    return { colour, text, keys: [{ label: marks[0].text, fill }] };
  }

  const shades = [shadeAt(marks[0].step)];
  for (let i = 1; i < marks.length; i++) {
    const stride = (marks[i].step - marks[i - 1].step) / SHADES_IN_A_STEP;
    for (let j = 1; j <= SHADES_IN_A_STEP; j++) {
      shades.push(shadeAt(marks[i - 1].step + j * stride));
    }
  }
  const shade = ramp(
    shades,
    marks.map(({ value }) => value),
  );
  const colour = (value) => (Number.isNaN(value) ? null : shade(value));
  return { colour, text, ramp: { colours: shades, marks } };
}

/** The scale of something that has no values at all. */
function emptyScale() {
  return { colour: () => null, text: () => "", about: "It has no values here." };
}

/**
 * From the least value to the greatest, with `usual` in the middle. A few extremes cannot push the
 * half-way marks past `low` and `high`.
 */
function opposed(values, [low, usual, high], format, ticksFor = () => format) {
  const sorted = ascending(values);
  if (!sorted.length) return emptyScale();
  const least = Math.min(sorted[0], usual);
  const most = Math.max(sorted.at(-1), usual);
  const lower = Math.max(low, (least + usual) / 2);
  const upper = Math.min(high, (usual + most) / 2);
  const stops = [least, lower, usual, upper, most];
  return graded(OPPOSED, stops, format, ticksFor(stops));
}

/** A quarter of the values lie between each two marks, unless too many are equal for that. */
function quartiles(values, noun, format = amount, ticksFor = shortTicks) {
  const sorted = ascending(values);
  if (!sorted.length) return emptyScale();
  const distinctStops = (among) => [...new Set(QUARTERS.map((share) => quantile(among, share)))];
  const hasTies = distinctStops(sorted).length < QUARTERS.length;
  const stops = distinctStops(hasTies ? [...new Set(sorted)] : sorted);
  const about = hasTies ? "" : `A quarter of the ${noun} lie between each two marks.`;
  return { ...graded(RISING, stops, format, ticksFor(stops)), about };
}

/** From zero or below, up to the best score. */
function upToBest(values) {
  const sorted = ascending(values);
  if (!sorted.length) return emptyScale();
  const low = Math.min(sorted[0], 0);
  const high = Math.max(sorted.at(-1), 0);
  // Values well below zero get the palest quarter, and leave the rest to those that matter.
  const goesWellBelow = high > 0 && low < -high / 3;
  const thirds = [low, 0, high / 3, (2 * high) / 3, high];
  return graded(RISING, goesWellBelow ? thirds : [low, (low + high) / 2, high], fixed);
}

/** A colour for each class, whose number is its value. `values` are those on the map. */
function classed(values, classes, swatches = classes.map((_, i) => kindColour(i))) {
  const used = new Set(values);
  const keys = classes
    .map((label, i) => ({ label, fill: swatches[i] }))
    .filter((_, i) => used.has(i));
  const areFew = keys.length <= MOST_KEYS;
  return {
    classes,
    swatches,
    colour: (value) => swatches[value] ?? null,
    text: (value) => classes[value] ?? "",
    keys: areFew ? keys : [],
    about: areFew ? "" : `The list names all ${keys.length} of them.`,
  };
}

/** How a measure's values are written. Python's `look.Measure` describes a measure. */
function formatOf({ unit, classes }) {
  if (classes.length) return (value) => classes[value];
  return { "%": percent, "×": times }[unit] ?? ((value) => amount(value) + unit);
}

/** The scale for one of an answer's measures, whose `values` on the map are those of `noun`. */
function scaleOf(measure, values, noun) {
  const { classes, colours, stops, middle, unit } = measure;
  if (classes.length) {
    return classed(values, classes, colours.length ? colours.map(kindColour) : undefined);
  }
  const format = formatOf(measure);
  const ticksFor = ["%", "×"].includes(unit) ? () => format : shortTicks;
  if (stops.length) {
    const isOpen = (stop) => stop === stops.at(-1) && values.some((value) => value > stop);
    const tick = (stop) => ticksFor(stops)(stop) + (isOpen(stop) ? "+" : "");
    return graded(middle === null ? RISING : OPPOSED, stops, format, tick);
  }
  if (middle === null) return quartiles(values, noun, format, ticksFor);
  if (unit === "×") return opposed(values, [middle / 2, middle, 2 * middle], format);

  const gaps = ascending(values.map((value) => Math.abs(value - middle))).filter((gap) => gap > 0);
  const gap = quantile(gaps, 0.75) ?? 0;
  return opposed(values, [middle - gap, middle, middle + gap], format, ticksFor);
}

/** A scale's part of a legend. `style` is added to its ramp and to each of its keys. */
function scaleLegend(scale, style) {
  return {
    ramp: scale.ramp && { ...scale.ramp, ...style },
    keys: (scale.keys ?? []).map((key) => ({ ...key, ...style })),
  };
}
