// The panel of one region, and that of two compared.

/** A bar from the middle of its track, `reach` being from −1 to 1. */
function bar(category, reach, colour, figure, reasons) {
  const style = `${reach < 0 ? "right" : "left"}:50%;width:${50 * Math.min(Math.abs(reach), 1)}%;background:${colour}`;
  return make(
    "li",
    { "data-category": category },
    make("span", null, category),
    make("span.track", null, make("i", { style })),
    figure,
    make("span.quiet", null, reasons),
  );
}

function problemNotice(page, { problem, remedy }) {
  const retry = () => page.render();
  const action =
    remedy === "reload" ? ["Reload the page", () => location.reload()] : ["Try again", retry];
  return [
    make("p.notice", { role: "alert" }, problem),
    remedy && button("", { id: "remedy", onclick: action[1] }, action[0]),
  ];
}

function regionPanel(panel) {
  const { page, model, scene } = panel,
    { region, state, shading, during } = scene;
  const heading = panel.heading(region.label, { region: "", site: "" });
  if (region.problem) return [heading, problemNotice(page, region)];
  const when = scene.period ? ` (${state.period})` : "";
  const sizes = [
    `${rounded(region.area)} km²`,
    model.totals.places && counted(region.places, "place"),
    model.totals.texts && counted(region.texts, "text") + when,
  ];
  const facts = [heading, quiet(dotted(region.id !== SITE && region.id, ...sizes))];
  const home = region.row !== undefined && model.layerOf(region.row),
    own = home && during.layers[home.number];
  const type = own && own.types[own.type[region.row - home.first] - 1];
  const typeLine = type && [
    quiet(
      "Type of area: ",
      make("b", null, type.label),
      own.atypical[region.row - home.first] > 0 && make("span.tag", null, "a poor fit"),
    ),
    type.differs && quiet("This type: ", type.differs),
  ];
  const known = type ? "only its ground is known" : "nothing is known of it";
  if (!region.filled)
    return [
      facts,
      typeLine,
      make("p.notice", null, `It holds no places or texts${when}, so ${known}.`),
      attributeList(model, region),
      tripList(panel),
    ];

  const estimates = model.predictions.filter(
    (one) => !one.points && Number.isFinite(one.value[region.row]),
  );
  return [
    facts,
    typeLine,
    region.thin &&
      make("p.notice", null, "Thin: there is little to go on here, so take all of this as rough."),
    estimates.map((one) =>
      make(
        "p.estimate",
        null,
        make("b", null, `Predicted ${one.name}: `),
        estimate(one, region.row),
      ),
    ),
    make(
      "div.actions",
      null,
      button(
        "",
        {
          id: "compare",
          "aria-pressed": page.finder.comparing,
          onclick: () => page.finder.setComparing(!page.finder.comparing),
        },
        "Compare with…",
      ),
      shading.key !== "likeness" &&
        button("", { onclick: () => page.go({ colour: "" }) }, "Shade the regions like it"),
    ),
    profileList(model, region),
    attributeList(model, region),
    wordList(page, region),
    placeList(page, region),
    tripList(panel),
    twinList(panel),
  ];
}

function profileList({ ratios }, region) {
  const entries = region.profile
    .filter(({ score }) => !Number.isNaN(score))
    .sort((a, b) => b.score - a.score);
  const bars = entries.map(({ category, score, words, examples }, place) => {
    const reach = ratios ? Math.log2(score) / 3 : score;
    const reasons = place < 3 && reach > 0 ? dotted(words, examples) : "";
    return bar(
      category,
      reach,
      OPPOSED[reach > 0 ? 5 : 1],
      number(score, ratios ? times(score) : fixed(score)),
      reasons,
    );
  });
  return (
    bars.length > 0 && [
      listHeading(ratios ? "Profile, against the city" : "Profile", "profile", () => entries),
      make("ol.bars", { id: "profile" }, bars),
    ]
  );
}

function attributeList({ attributes }, { row }) {
  const known = attributes
    .map(({ name, values }) => ({ name, value: values[row] }))
    .filter(({ value }) => Number.isFinite(value));
  const item = ({ name, value }) =>
    make("li", { "data-category": name }, make("span", null, name), number(value, rounded(value)));
  return (
    known.length > 0 && [
      listHeading("Attributes", "attributes", () => known),
      make("ul.facts", { id: "attributes" }, known.map(item)),
    ]
  );
}

function wordList(page, { telling }) {
  const item = (word) => {
    const onclick = () => page.go({ words: word, region: "", colour: "", picked: "" });
    return make(
      "li",
      null,
      page.model.searchable ? button("", { onclick }, word) : make("span", null, word),
    );
  };
  return (
    telling.length > 0 && [
      listHeading("Telling words", "telling", () => telling.map((word) => ({ word }))),
      make("ul.chips", { id: "telling" }, telling.map(item)),
    ]
  );
}

function placeList(page, { notable }) {
  const item = (place) => {
    const point = () => page.finder.point(place),
      leave = () => page.finder.point();
    const events = {
      onclick: point,
      onpointerenter: point,
      onfocus: point,
      onpointerleave: (event) => event.pointerType === "mouse" && leave(),
      onblur: leave,
    };
    return make("li", null, button("", events, place.name));
  };
  const records = () => notable.map(({ name, lat, lon }) => ({ name, lat, lon }));
  return (
    notable.length > 0 && [
      listHeading("Notable places", "notable", records),
      make("ul.chips", { id: "notable" }, notable.map(item)),
    ]
  );
}

function tripList(panel) {
  const trips = new Map((panel.scene.region.trips ?? []).map((trip) => [trip.row, trip]));
  return (
    trips.size > 0 &&
    panel.list("Main trips", "trips", [...trips.keys()], {
      figure: (row) => number(trips.get(row).count, rounded(trips.get(row).count)),
      remark: (row) =>
        `${rounded(trips.get(row).out)} to it, ${rounded(trips.get(row).back)} from it`,
      columns: (row) => ({ to: trips.get(row).out, from: trips.get(row).back }),
      first: 5,
    })
  );
}

function comparisonPanel(panel) {
  const {
    page,
    model,
    scene: { region, other },
  } = panel;
  const heading = panel.heading("Comparison", { other: "" });
  const sides = make(
    "ul.keys",
    null,
    [
      [region, "first"],
      [other, "second"],
    ].map(([one, side]) =>
      make(
        "li",
        null,
        make(`span.swatch.${side}`),
        make("span", null, make("b", null, one.label), one.thin && make("span.tag", null, "thin")),
      ),
    ),
  );
  if (!other.filled)
    return [
      heading,
      sides,
      problemNotice(page, {
        problem: `${other.label} holds no places or texts, so it has no profile to compare.`,
        ...other,
      }),
    ];
  const rows = region.profile
    .map((first, i) => ({
      first,
      second: other.profile[i],
      difference: first.score - other.profile[i].score,
    }))
    .filter(({ difference }) => !Number.isNaN(difference))
    .sort((a, b) => Math.abs(b.difference) - Math.abs(a.difference));
  const format = model.ratios ? times : fixed,
    widest = Math.abs(rows[0]?.difference) || 1;
  const bars = rows.map(({ first, second, difference }) => {
    const more = difference >= 0 ? first : second,
      figure = number(difference, (difference > 0 ? "+" : "") + fixed(difference));
    const reasons = dotted(`${format(first.score)} against ${format(second.score)}`, more.words);
    return bar(
      first.category,
      difference / widest,
      difference >= 0 ? INK : SECOND,
      figure,
      reasons,
    );
  });
  const records = () =>
    rows.map(({ first, second, difference }) => ({
      category: first.category,
      first: first.score,
      second: second.score,
      difference,
    }));
  const likeness = region.character.reduce((sum, value, i) => sum + value * other.character[i], 0);
  return [
    heading,
    sides,
    make("p.estimate", null, "Likeness: ", number(likeness)),
    make(
      "div.actions",
      null,
      button(
        "",
        { id: "swap", onclick: () => page.go({ region: other.id, other: region.id }) },
        "Swap",
      ),
    ),
    rows.length > 0 && [
      listHeading("The first minus the second", "differences", records),
      make("ol.bars", { id: "differences" }, bars),
    ],
  ];
}
