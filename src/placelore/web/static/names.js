// Finding regions, districts, landmarks and streets by any words of any of their names.
//
// An entry is one name of one thing: a region's `row`, or a `spot` of the street map.

const SUGGESTED_NAMES = 3;
const SHORTEST_HINT = 3; // Fewer letters get no suggestions.
const LETTERS_A_SLIP = 4; // A name may be misspelt once in so many letters, but at most twice.
const MOST_SLIPS = 2;

// Where several of a thing's names fit, it is found by the first of these.
const STANDING = { main: 0, english: 1, other: 2 };

/** A name as it is compared: folded, and with single spaces for its punctuation. */
function nameKey(text) {
  const spaced = fold(text).replace(/[^\p{L}\p{M}\p{N}]+/gu, " ");
  return spaced.trim();
}

function nameEntry(name, fields) {
  const key = nameKey(name);
  return { name, key, words: key.split(" "), standing: STANDING.main, isCell: false, ...fields };
}

class Names {
  constructor(model, streets) {
    const spots = streets?.named() ?? [];
    const regions = regionEntries(model, spots);
    // A region comes before the label of its name, and a cell of the grid after both.
    this.entries = [
      ...regions.filter(({ isCell }) => !isCell),
      ...spots.flatMap(spotEntries),
      ...regions.filter(({ isCell }) => isCell),
    ];
  }

  /**
   * Give the `regions` and `spots` that have a text in their names, or else `suggestions` of
   * other names. The `exact` entry has just that name, and the `sole` one is all that was found.
   */
  find(text) {
    const wanted = nameKey(text);
    const holding = wanted ? this.holding(wanted) : [];
    // Cells are named after what lies in them, so they count only if no other region has the name.
    const hasRegion = holding.some(({ spot, isCell }) => !spot && !isCell);
    const named = holding.filter(({ isCell }) => !(isCell && hasRegion));
    const byId = this.entries.filter(({ id }) => id === text.trim());
    const signed = this.entries.filter(({ spot }) => spot?.what === wanted && hasSign(spot));
    const found = distinctThings([...byId, ...named, ...signed]);

    const foundSpots = found.filter(({ spot }) => spot);
    return {
      exact: byId[0] ?? exactEntry(named, wanted),
      sole: soleThing(found),
      regions: found.filter(({ spot }) => !spot).map(({ row }) => row),
      spots: foundSpots.map(({ spot, name }) => ({ ...spot, foundAs: name })),
      suggestions: found.length ? [] : this.suggestions(wanted),
    };
  }

  /** The entries that hold all the words, the best first. Their order need not be the name's. */
  holding(wanted) {
    const words = wanted.split(" ");
    const run = IS_UNSPACED.test(wanted) ? wanted : ` ${wanted} `;
    const holdsRun = ({ key }) => ` ${key} `.includes(run);
    const holdsWords = (entry) => {
      const isInName = (word) => entry.words.includes(word);
      const isKnown = (word) => isInName(word) || entry.spareWords?.includes(word);
      return words.some(isInName) && words.every(isKnown);
    };
    const isExact = ({ key }) => key === wanted;
    // Regions come first, those with the shortest names. The spots are in order of fame already.
    const precedence = ({ spot, key }) => (spot ? Number.MAX_SAFE_INTEGER : key.length);
    const entries = this.entries.filter((entry) => holdsRun(entry) || holdsWords(entry));
    return entries.sort(
      (first, second) =>
        isExact(second) - isExact(first) ||
        first.standing - second.standing ||
        holdsRun(second) - holdsRun(first) ||
        precedence(first) - precedence(second),
    );
  }

  /** The names that go on from a text, and then those that it may be a misspelling of. */
  suggestions(wanted) {
    if (wanted.length < SHORTEST_HINT) return [];
    const continuing = this.entries.filter(({ key }) => ` ${key}`.includes(` ${wanted}`));
    continuing.sort((first, second) => first.standing - second.standing);
    const things = distinctThings([...continuing, ...this.misspelt(wanted)]);
    const hasOthers = things.some(({ isCell }) => !isCell);
    const names = things.filter(({ isCell }) => !(isCell && hasOthers)).map(({ name }) => name);
    return [...new Set(names)].slice(0, SUGGESTED_NAMES);
  }

  /** The entries with a run of words that is nearly the wanted one, the nearest first. */
  misspelt(wanted) {
    const mostSlips = Math.min(Math.floor(wanted.length / LETTERS_A_SLIP), MOST_SLIPS);
    const wordCount = wanted.split(" ").length;
    const slipsIn = remembered((run) =>
      isWithinEdits(wanted, run, mostSlips) ? editDistance(wanted, run) : Infinity,
    );
    const near = [];
    for (const entry of this.entries) {
      const runs = entry.words.map((_, i) => entry.words.slice(i, i + wordCount).join(" "));
      const slips = Math.min(slipsIn(entry.key), ...runs.map(slipsIn));
      if (slips <= mostSlips) near.push({ ...entry, slips });
    }
    return near.sort(
      (first, second) =>
        first.slips - second.slips ||
        first.standing - second.standing ||
        first.key.length - second.key.length,
    );
  }
}

/** A region that has the name of a district is found by that district's other names too. */
function regionEntries(model, spots) {
  const districts = spots.filter(({ kind }) => isWide(kind));
  const districtOfName = new Map(districts.map((spot) => [spot.name, spot]));
  return model.ids.flatMap((id, row) => {
    const title = model.label(row);
    const isCell = model.layerOf(row).name === GRID;
    const main = nameEntry(title, { row, title, id, isCell });
    const district = !isCell && districtOfName.get(title);
    return district ? [main, ...aliasEntries(district, { row, title })] : [main];
  });
}

/** Beside any name of a spot, its main name and what it is may be typed: "Kamppi metro". */
function spotEntries(spot) {
  const spareWords = nameKey(`${spot.name} ${spot.what}`).split(" ");
  const fields = { spot, title: spot.name, spareWords };
  return [nameEntry(spot.name, fields), ...aliasEntries(spot, fields)];
}

function aliasEntries({ english, aliases }, fields) {
  const others = aliases.filter((alias) => alias !== english);
  const entries = others.map((alias) => nameEntry(alias, { ...fields, standing: STANDING.other }));
  if (english) entries.push(nameEntry(english, { ...fields, standing: STANDING.english }));
  return entries;
}

/** All the spots of a kind that has a sign, such as harbours, are found by what they are. */
const hasSign = ({ kind }) => Boolean(LABELLED[kind]?.sign);

/** The entry of just this name. A cell's counts only if nothing else has the name. */
function exactEntry(entries, wanted) {
  const exact = entries.filter(({ key }) => key === wanted);
  return exact.find(({ isCell }) => !isCell) ?? exact[0];
}

/** The first entry of each region or spot. */
function distinctThings(entries) {
  const firstEntries = new Map();
  for (const entry of entries) {
    const thing = entry.spot ?? entry.row;
    if (!firstEntries.has(thing)) firstEntries.set(thing, entry);
  }
  return [...firstEntries.values()];
}

/** The one thing that was found, or null. A region's own label, or a spot's cell, is no second. */
function soleThing(found) {
  const others = found.filter(({ isCell }) => !isCell);
  const things = others.length ? others : found;
  const regionTitles = new Set(things.filter(({ spot }) => !spot).map(({ title }) => title));
  const distinct = things.filter(({ spot, title }) => !(spot && regionTitles.has(title)));
  return distinct.length === 1 ? distinct[0] : null;
}
