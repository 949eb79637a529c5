// The panel of two regions, compared.

function comparisonPanel(panel) {
  const { page, model, scene } = panel;
  const { region, other } = scene;
  const top = [
    panel.heading("Comparison", { other: "" }),
    make("ul.keys", null, sideKey(region, "first"), sideKey(other, "second")),
  ];
  if (other.problem) return [top, problemNotice(page, other)];
  if (!other.filled) {
    const problem = `${other.label} holds no places or texts, so it has no profile to compare.`;
    return [top, problemNotice(page, { problem }), attributeTable(model, region, other)];
  }
  const swap = { id: "swap", onclick: () => page.go({ region: other.id, other: region.id }) };
  return [
    top,
    make("p.estimate", null, "Likeness: ", number(dot(region.character, other.character))),
    make("div.actions", null, button("", swap, "Swap")),
    differenceList(model, region, other),
    attributeTable(model, region, other),
  ];
}

/** A region's name, beside the colour of its outline on the map. */
function sideKey({ label, thin }, side) {
  const name = make("span", null, make("b", null, label), thin && tag("thin"));
  return make("li", null, make(`span.swatch.${side}`), name);
}

/** The first profile less the second, with the largest difference first. */
function differenceList({ ratios }, region, other) {
  const pairs = region.profile
    .map((first, i) => {
      const second = other.profile[i];
      return { first, second, difference: first.score - second.score };
    })
    .filter(({ difference }) => !Number.isNaN(difference));
  if (!pairs.length) return null;
  pairs.sort((one, next) => Math.abs(next.difference) - Math.abs(one.difference));

  const format = ratios ? times : fixed;
  const widest = Math.abs(pairs[0].difference) || 1;
  const bars = pairs.map(({ first, second, difference }) => {
    const stronger = difference >= 0 ? first : second;
    const sign = difference > 0 ? "+" : "";
    return bar({
      category: first.category,
      reach: difference / widest,
      colour: stronger === first ? INK : SECOND,
      figure: number(difference, sign + fixed(difference)),
      reasons: dotted(`${format(first.score)} against ${format(second.score)}`, stronger.words),
    });
  });
  const record = ({ first, second, difference }) => ({
    category: first.category,
    first: first.score,
    second: second.score,
    difference,
  });
  return [
    listHeading("The first minus the second", "differences", () => pairs.map(record)),
    make("ol.bars", { id: "differences" }, bars),
  ];
}

/** The attributes that either region has, side by side. */
function attributeTable({ attributes }, region, other) {
  const valueIn = (values, { row }) => values[row] ?? NaN; // A drawn site has no row.
  const records = attributes
    .map(({ name, values }) => ({
      name,
      first: valueIn(values, region),
      second: valueIn(values, other),
    }))
    .filter(({ first, second }) => Number.isFinite(first) || Number.isFinite(second));
  if (!records.length) return null;

  const column = ({ label }, side) => make(`th.${side}`, { scope: "col" }, label);
  const head = make("tr", null, make("td"), column(region, "first"), column(other, "second"));
  const line = ({ name, first, second }) =>
    make(
      "tr",
      null,
      make("th", { scope: "row" }, breakable(name)),
      make("td", null, attributeFigure(first)),
      make("td", null, attributeFigure(second)),
    );
  return [
    listHeading("Attributes", "attributes", () => records),
    make(
      "table.sides",
      { id: "attributes" },
      make("thead", null, head),
      make("tbody", null, records.map(line)),
    ),
  ];
}
