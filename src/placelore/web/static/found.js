// The panel of a search: the names that hold the words, and the regions that match them.

function foundPanel(panel) {
  const { found, layer, searcher, period, first } = panel.scene;
  const score = (row) => (found.filled[row] ? found.scores[row] : NaN);
  const remark = (row) => {
    const names = new Set(
      found.places
        .filter(({ place, name }) => name && searcher.liesIn(place, row))
        .map(({ name }) => name),
    );
    const count = found.counts?.[row];
    return dotted(
      found.counts && `${count || "no"} close match${count === 1 ? "" : "es"}`,
      [...names].slice(0, 3).join(", ") || panel.telling(row),
    );
  };
  const { regions, spots, suggestions } = found.named,
    named = regions.length + spots.length > 0,
    few = found.scores ? 3 : LISTED;
  const problem = panel.model.searchable ? found.problem : "Nothing on this map has this name.";
  const unknown =
    !named &&
    found.unknown?.length > 0 &&
    `Not known to this atlas, and left out: ${found.unknown.join(", ")}.`;
  const remarks = [
    !found.scores && !named && !suggestions.length && problem,
    unknown,
    ...(named ? [] : (found.notes ?? [])),
  ];
  const suggestion = (name) =>
    make(
      "li",
      null,
      button(
        "",
        { onclick: () => ((byId("words").value = name), panel.page.finder.ask(true)) },
        name,
      ),
    );
  const spot = (one, place) =>
    make(
      "li",
      null,
      button(
        ".row",
        { id: `spots-${place}`, onclick: () => panel.page.finder.visit(one) },
        make(
          "span.text",
          null,
          make("span.name", null, one.name),
          make("span.quiet", null, dotted(one.english, one.what)),
        ),
      ),
    );
  const spotRecords = () =>
    spots.map(({ name, english, what, lat, lon }) => ({ name, english, kind: what, lat, lon }));
  const spotList = spots.length > 0 && [
    listHeading("On the map", "spots", spotRecords),
    ...panel.paged("spots", spots, spot, few),
  ];
  const regionList =
    regions.length > 0 && panel.list("Regions of this name", "named", regions, { first: few });
  const areCells = regions.every((row) => panel.model.layerOf(row).name === GRID);
  return [
    panel.heading(`“${found.text.trim()}”`, { words: "" }),
    first && quiet(`Choose the region to compare with ${first.label}.`),
    remarks.map((text) => text && make("p.notice", null, text)),
    suggestions.length > 0 && [
      make("h3", null, found.scores ? "Names like it" : "Did you mean"),
      make("ul.chips", { id: "suggestions" }, suggestions.map(suggestion)),
    ],
    ...(areCells ? [spotList, regionList] : [regionList, spotList]),
    found.scores &&
      panel.list(
        `Best matches${period ? ", over all hours" : ""}`,
        "found",
        ranked(layer.rows, score),
        { figure: (row) => number(score(row)), remark },
      ),
  ];
}
