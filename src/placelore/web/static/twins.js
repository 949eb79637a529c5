// Likeness in the respects that the user weighs, as atlas/queries/twins.py has it. Tests hold the two together.

const MOST_WEIGHT = 5;

/** What regions can be compared by: each view of their character, and each attribute. Each gives a likeness from −1 to 1. */
function aspects(model, { views, character }) {
  const found = new Map(),
    starts = offsets(views.map(({ width }) => width));
  views.forEach(({ name }, i) =>
    found.set(name, (region) => {
      const own = region.character.subarray(starts[i], starts[i + 1]);
      return own.some(Boolean) && cosines(character, unit(own), starts[i]);
    }),
  );
  for (const { name, scaled } of model.attributes.filter((one) => one.scaled)) {
    found.set(
      name,
      ({ row }) =>
        Number.isFinite(scaled[row]) &&
        scaled.map((value) => 2 / (1 + Math.abs(value - scaled[row])) - 1),
    );
  }
  return found;
}

/** The weights that the address names, as [aspect, weight]. */
const weightsIn = (state, known) =>
  [...new URLSearchParams(state.by)]
    .map(([name, text]) => [name, Number(text)])
    .filter(([name, weight]) => known.has(name) && weight > 0 && weight < Infinity);

/** Each region's likeness to the open one, the `parts` that it is the sum of, and the aspects that the open one lacks. */
function twins(model, { state, during, region }) {
  const known = aspects(model, during),
    asked = weightsIn(state, known).map(([name, weight]) => ({
      name,
      weight,
      near: known.get(name)(region),
    }));
  const usable = asked.filter(({ near }) => near),
    total = usable.reduce((sum, { weight }) => sum + weight, 0);
  const parts = usable.map(({ name, weight, near }) => [
    name,
    near.map((one) => (one * weight) / total),
  ]);
  const scores = parts.length
    ? parts[0][1].map((_, row) => parts.reduce((sum, [, part]) => sum + part[row], 0))
    : cosines(during.character, region.character);
  const allowed = (row) =>
    during.filled[row] && row !== region.row && !(state.elsewhere && region.neighbours.has(row));
  return {
    likeness: scores.map((score, row) => (allowed(row) ? score : NaN)),
    parts,
    lacking: asked.filter(({ near }) => !near).map(({ name }) => name),
  };
}

function weightSliders(panel) {
  const { page, model, scene } = panel,
    known = aspects(model, scene.during),
    weights = new Map(weightsIn(scene.state, known));
  const slider = (name, i) => {
    const onchange = ({ target }) => {
      weights.set(name, Number(target.value));
      page.go({
        by: new URLSearchParams([...weights].filter(([, weight]) => weight)).toString(),
        colour: "",
      });
    };
    const value = weights.get(name) ?? 0;
    return make(
      "label.weight",
      null,
      name,
      make("input", {
        id: `weight-${i}`,
        type: "range",
        min: 0,
        max: MOST_WEIGHT,
        value,
        onchange,
      }),
      number(value, value || "–"),
    );
  };
  return (
    known.size > 1 &&
    make(
      "details",
      {
        id: "weights",
        open: weights.size > 0 || Boolean(panel.weighing),
        ontoggle: ({ target }) => (panel.weighing = target.open),
      },
      make("summary", null, "Weigh what matters"),
      quiet("With none raised, it is the atlas's own mix."),
      [...known.keys()].map(slider),
      scene.lacking.length > 0 &&
        make("p.notice", null, `Not known here, and left out: ${scene.lacking.join(", ")}.`),
    )
  );
}

function twinList(panel) {
  const {
    page,
    scene: { state, layer, likeness, parts, during },
  } = panel;
  const check = (id, text, title) =>
    make(
      "label.check",
      { title },
      make("input", {
        id,
        type: "checkbox",
        checked: Boolean(state[id]),
        onchange: ({ target }) => page.go({ [id]: target.checked ? "1" : "" }),
      }),
      text,
    );
  const all = ranked(layer.rows, (row) => likeness[row]),
    sound = all.filter((row) => !during.thin[row]);
  return panel.list("Regions like it", "similar", state.thin || !sound.length ? all : sound, {
    figure: (row) => number(likeness[row]),
    remark: (row) =>
      dotted(...parts.map(([name, part]) => `${name} ${fixed(part[row])}`)) || panel.telling(row),
    columns: (row) => Object.fromEntries(parts.map(([name, part]) => [`by_${name}`, part[row]])),
    controls: make(
      "div.controls",
      null,
      check("elsewhere", "Elsewhere only", "Leave out all that overlaps or touches it"),
      sound.length > 0 &&
        sound.length < all.length &&
        check("thin", "Thin ones too", "Regions with little to go on"),
      weightSliders(panel),
    ),
  });
}
