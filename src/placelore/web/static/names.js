// Finding regions, districts, landmarks and streets by name.

const SUGGESTIONS = 3;

const nameKey = (text) =>
  fold(text)
    .replace(/[^\p{L}\p{M}\p{N}]+/gu, " ")
    .trim();

class Names {
  constructor(model, streets) {
    const spots = streets?.named() ?? [];
    const regions = model.ids.map((id, row) => ({
      name: model.label(row),
      id,
      row,
      cell: model.layerOf(row).name === GRID,
    }));
    // A region comes before the label of its name, and a cell of the grid after both.
    this.entries = [
      ...regions.filter(({ cell }) => !cell),
      ...spots.flatMap((spot) =>
        [spot.name, spot.english].filter(Boolean).map((name) => ({ name, spot })),
      ),
      ...regions.filter(({ cell }) => cell),
    ].map((entry) => ({ ...entry, key: nameKey(entry.name) }));
  }

  /** The `regions` and `spots` whose names hold the words, the `exact` ones, and else `suggestions` of other names. */
  find(text) {
    const wanted = nameKey(text),
      holding = (part) => this.entries.filter(({ key }) => ` ${key} `.includes(part));
    const partial = !wanted
      ? []
      : holding(IS_UNSPACED.test(wanted) ? wanted : ` ${wanted} `).sort(
          (a, b) => a.key.length - b.key.length,
        );
    // Cells are named after what lies in them, so they count only where no other region has the name.
    const cellsCount = !partial.some(({ cell }) => cell === false);
    const counts = ({ cell }) => cellsCount || !cell;
    const exact = this.entries.filter(
      (entry) => entry.id === text.trim() || (wanted && entry.key === wanted && counts(entry)),
    );
    const signed = this.entries.filter(({ spot }) => SIGNS[spot?.kind] && spot.what === wanted); // Such as "harbour".
    const found = [...exact, ...partial.filter(counts), ...signed],
      distinct = (field) =>
        [...new Set(found.map((entry) => entry[field]))].filter((one) => one !== undefined);
    const near =
      found.length || wanted.length < 3 ? [] : [...holding(` ${wanted}`), ...this.misspelt(wanted)];
    return {
      exact,
      regions: distinct("row"),
      spots: distinct("spot"),
      suggestions: [...new Set(near.map(({ name }) => name))].slice(0, SUGGESTIONS),
    };
  }

  /** The names with a run of words that is nearly the wanted one, the nearest and shortest first. */
  misspelt(wanted) {
    const most = wanted.length < 4 ? 0 : wanted.length < 8 ? 1 : 2,
      count = wanted.split(" ").length;
    const distance = remembered((run) =>
      Math.abs(run.length - wanted.length) > most ? Infinity : spelling.distance(wanted, run),
    );
    const nearest = ({ key }) =>
      Math.min(
        distance(key),
        ...key.split(" ").map((_, i, words) => distance(words.slice(i, i + count).join(" "))),
      );
    return this.entries
      .filter((entry) => nearest(entry) <= most)
      .sort((a, b) => nearest(a) - nearest(b) || a.key.length - b.key.length);
  }
}
