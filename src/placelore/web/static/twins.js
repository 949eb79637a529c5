// Likeness in the respects that the user weighs, as atlas/queries/twins.py has it.
// Tests hold the two together.

const MOST_WEIGHT = 5;
const SCORE_STEPS = 1e6; // The library rounds a score to six decimals before it breaks ties.
const SIZE_WEIGHT = 1e-7; // It is below the last of those decimals, so it only breaks ties.

/**
 * What regions can be compared by: each view of their character, and each attribute.
 * Each is a function that gives every region's likeness to one, from −1 to 1, or else null if
 * that one lacks the aspect.
 */
function aspects(model, { views, character }) {
  const byName = new Map();
  const starts = offsets(views.map(({ width }) => width));
  for (const [i, { name }] of views.entries()) {
    byName.set(name, (region) => {
      const own = region.character.subarray(starts[i], starts[i + 1]);
      return own.some(Boolean) ? cosines(character, unit(own), starts[i]) : null;
    });
  }
  for (const { name, scaled } of model.attributes) {
    if (!scaled) continue;
    byName.set(name, (region) => {
      const own = scaled[region.row];
      if (!Number.isFinite(own)) return null;
      return scaled.map((value) => 2 / (1 + Math.abs(value - own)) - 1);
    });
  }
  return byName;
}

/** The weights that the address gives to known aspects, by their names. */
function weightsIn(state, known) {
  const weights = new Map();
  for (const [name, text] of new URLSearchParams(state.by)) {
    const weight = Number(text);
    if (known.has(name) && weight > 0 && weight < Infinity) weights.set(name, weight);
  }
  return weights;
}

/**
 * Each region's `likeness` to the open one, the `parts` that it is the sum of as [name, values],
 * and the weighed aspects that the open one is `lacking`.
 */
function twins(model, { state, during, region }) {
  const known = aspects(model, during);
  const asked = Array.from(weightsIn(state, known), ([name, weight]) => ({
    name,
    weight,
    likeness: known.get(name)(region),
  }));
  const usable = asked.filter(({ likeness }) => likeness);
  const totalWeight = sum(usable.map(({ weight }) => weight));
  const parts = usable.map(({ name, weight, likeness }) => [
    name,
    likeness.map((value) => (value * weight) / totalWeight),
  ]);
  const scores = parts.length
    ? vectorSum(parts.map(([, values]) => values))
    : cosines(during.character, region.character);

  const isAllowed = (row) => {
    if (!during.filled[row] || row === region.row) return false;
    return !(state.elsewhere && region.neighbours.has(row));
  };
  const asAnswered = (score) => Math.round(score * SCORE_STEPS) / SCORE_STEPS;
  return {
    likeness: scores.map((score, row) => (isAllowed(row) ? asAnswered(score) : NaN)),
    parts,
    lacking: asked.filter(({ likeness }) => !likeness).map(({ name }) => name),
  };
}

/** The layer's regions, the most alike first. Of equals, the nearest in size is first. */
function rankedTwins({ area }, { layer, region, likeness }) {
  const sizeGap = (row) => Math.abs(area[row] - region.area) / (area[row] + region.area);
  return ranked(layer.rows, (row) => likeness[row] - SIZE_WEIGHT * sizeGap(row));
}

function twinList(panel) {
  const { page, model, scene } = panel;
  const { state, likeness, parts, during } = scene;
  const all = rankedTwins(model, scene);
  const sound = all.filter((row) => !during.thin[row]);
  const isMixed = sound.length > 0 && sound.length < all.length;
  const controls = make(
    "div.controls",
    null,
    stateSwitch(page, "elsewhere", "Elsewhere only", "Leave out all that overlaps or touches it"),
    isMixed && stateSwitch(page, "thin", "Thin ones too", "Regions with little to go on"),
    weightSliders(panel),
  );
  const shares = (row) => parts.map(([name, values]) => `${name} ${fixed(values[row])}`);
  const columns = (row) => parts.map(([name, values]) => [`by_${name}`, values[row]]);
  return panel.list("Regions like it", "similar", isMixed && !state.thin ? sound : all, {
    figure: (row) => number(likeness[row]),
    remark: (row) => dotted(...shares(row)) || panel.telling(row),
    columns: (row) => Object.fromEntries(columns(row)),
    controls,
  });
}

/** A tick box for the part of the view that has this name. */
function stateSwitch(page, name, label, explanation) {
  const tickBox = make("input", {
    id: name,
    type: "checkbox",
    checked: Boolean(page.state[name]),
    onchange: ({ target }) => page.go({ [name]: target.checked ? "1" : "" }),
  });
  return make("label.check", { title: explanation }, tickBox, label);
}

function weightSliders(panel) {
  const { page, model, scene } = panel;
  const known = aspects(model, scene.during);
  if (known.size < 2) return null;
  const weights = weightsIn(scene.state, known);

  const slider = (name, position) => {
    const onchange = ({ target }) => {
      weights.set(name, Number(target.value));
      const raised = [...weights].filter(([, weight]) => weight > 0);
      page.go({ by: new URLSearchParams(raised).toString(), colour: "" });
    };
    const value = weights.get(name) ?? 0;
    const range = { id: `weight-${position}`, type: "range", min: 0, max: MOST_WEIGHT };
    const label = make("span", null, breakable(name));
    const input = make("input", { ...range, value, onchange });
    return make("label.weight", null, label, input, number(value, value || "–"));
  };
  const ontoggle = ({ target }) => {
    panel.weighing = target.open;
  };
  return make(
    "details",
    { id: "weights", open: weights.size > 0 || Boolean(panel.weighing), ontoggle },
    make("summary", null, "Weigh what matters"),
    quiet("With none raised, it is the atlas's own mix."),
    [...known.keys()].map(slider),
    scene.lacking.length > 0 &&
      notice(`Not known here, and left out: ${scene.lacking.join(", ")}.`),
  );
}
