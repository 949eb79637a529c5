// What a search shows: the names that hold the words, and the regions that match them.

const FEW_NAMES = 3; // So many names are listed at first, above the regions that match.
const NAMED_MATCHES = 3; // So many of its matching places are named under a region.

function foundPanel(panel) {
  const { page, model, scene } = panel;
  const { found, first } = scene;
  const regions = namedRegions(scene);
  const listed = found.scores ? FEW_NAMES : undefined;
  const areCells = regions.every((row) => model.layerOf(row).name === GRID);
  const title = areCells ? "Grid cells of this name" : "Regions of this name";
  const regionList = regions.length > 0 && panel.list(title, "named", regions, { first: listed });
  const spots = spotList(panel, listed);
  return [
    panel.heading(`“${found.text.trim()}”`, { words: "" }),
    first && quiet(`Choose the region to compare with ${first.label}.`),
    !narrow() && searchRemarks(page, scene),
    areCells ? [spots, regionList] : [regionList, spots],
    found.scores && matchList(panel),
  ];
}

/** On a phone the panel is below the screen, so the gist of a search stands under its box. */
function searchHints(page, scene) {
  const { model, finder } = page;
  const regionChip = (row) => {
    const onclick = () => page.choose(row, false, true);
    return button("", { onclick }, model.label(row));
  };
  const spotChip = (spot) => button("", { onclick: () => finder.visit(spot) }, spot.name);

  const regions = namedRegions(scene).filter((row) => model.layerOf(row).name !== GRID);
  const regionNames = regions.map((row) => model.label(row));
  const spots = scene.found.named.spots.filter(({ name }) => !regionNames.includes(name));
  const names = [
    ...regions.slice(0, FEW_NAMES).map(regionChip),
    ...spots.slice(0, FEW_NAMES).map(spotChip),
  ];
  return [
    searchRemarks(page, scene),
    names.length > 0 && chips("names", names.slice(0, FEW_NAMES)),
  ];
}

/** The regions that have the name. None is offered for a comparison with itself. */
function namedRegions({ found, first }) {
  return found.named.regions.filter((row) => row !== first?.row);
}

const hasNames = ({ named }) => named.regions.length + named.spots.length > 0;

/** How the words were read, or why they could not be, and what else may have been meant. */
function searchRemarks({ model, finder }, { found }) {
  if (hasNames(found)) return [];
  const problem = model.searchable ? found.problem : "Nothing on this map has this name.";
  const remarks = problem ? [problem] : found.notes;
  const suggestions = [...found.named.suggestions, ...(found.respellings ?? [])];
  const chip = (text) => button("", { onclick: () => finder.enter(text) }, text);
  return [
    remarks.map((remark) => notice(remark)),
    suggestions.length > 0 && [
      make("h3", null, found.scores ? "Names like it" : "Did you mean"),
      chips("suggestions", suggestions.map(chip)),
    ],
  ];
}

/** The districts, landmarks and streets that have the name. */
function spotList(panel, listed) {
  const { spots } = panel.scene.found.named;
  if (!spots.length) return null;
  const item = (spot, position) => {
    const otherName = spot.foundAs === spot.name ? spot.english : spot.foundAs;
    const name = make("span.name", null, spot.name);
    const remark = make("span.quiet", null, dotted(otherName, spot.what));
    const events = { id: `spots-${position}`, onclick: () => panel.page.finder.visit(spot) };
    return make("li", null, button(".row", events, make("span.text", null, name, remark)));
  };
  const record = ({ name, english, what, lat, lon }) => ({ name, english, kind: what, lat, lon });
  return [
    listHeading("On the map", "spots", () => spots.map(record)),
    panel.paged("spots", spots, item, listed),
  ];
}

/** The layer's regions, by how well they match the words. */
function matchList(panel) {
  const { found, layer, searcher, period, first } = panel.scene;
  const score = (row) => (found.filled[row] && row !== first?.row ? found.scores[row] : NaN);
  const remark = (row) => {
    const inside = found.places.filter(({ place, name }) => name && searcher.liesIn(place, row));
    const names = [...new Set(inside.map(({ name }) => name))].slice(0, NAMED_MATCHES);
    const count = found.counts && closeMatchCount(found.counts[row]);
    return dotted(count, names.join(", ") || panel.telling(row));
  };
  // If a name was found, the way in which its words were read matters only to this list.
  const notes = hasNames(found) && found.notes.map((note) => quiet(note));
  const title = period ? "Best matches, over all hours" : "Best matches";
  return panel.list(title, "found", ranked(layer.rows, score), {
    figure: (row) => number(score(row)),
    remark,
    controls: notes,
  });
}

function closeMatchCount(count) {
  return count === 1 ? "1 close match" : `${count || "no"} close matches`;
}
