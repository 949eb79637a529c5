// atlas/search.py for regions, on the index of search_index.py. Tests hold the two together.

const CLOSE = 0.2; // A match that is at least this share of the best one is counted and shown.

const largest = (values, floor = 0) => values.reduce((most, value) => Math.max(most, value), floor);

class Search {
  constructor(index) {
    this.index = index;
    this.rowOf = new Map(index.words.map((word, row) => [word, row]));
    if (index.pooled) {
      this.holders = readLists(index.holders);
      this.votes = readLists(index.votes);
      this.groupRegions = readLists(index.groupRegions);
      this.phrases = new Map(index.phrases);
    }
  }

  /** The word, its plural or singular, and the compounds that start or end with it: rows and their weights. */
  forms(word) {
    const found = new Map(), stem = singular(word), unspaced = IS_UNSPACED.test(word), length = lengthOf(word);
    if (length >= 5 || (unspaced && length === 1)) {
      this.index.words.forEach((other, row) => {
        const holds = other.startsWith(word) || other.endsWith(word);
        if (holds && lengthOf(other) >= length + (unspaced ? 1 : 3)) found.set(row, this.index.partOfCompound);
      });
    }
    for (const form of [word, stem, `${stem}s`, `${stem}es`, `${stem.slice(0, -1)}ies`, `${stem.slice(0, -1)}ie`]) {
      if (this.rowOf.has(form) && singular(form) === stem) found.set(this.rowOf.get(form), 1);
    }
    return found;
  }

  /** A word's forms; else those of the two known words that it is made of; else its pretrained neighbours. */
  terms(word) {
    const forms = this.forms(word);
    if (forms.size) return [forms];
    for (let cut = word.length - 4; cut > 3; cut--) {
      const halves = [word.slice(0, cut), word.slice(cut)];
      if (halves.every((half) => this.rowOf.has(half))) return halves.map((half) => this.forms(half));
    }
    const { words, near, weights } = this.index.synonyms;
    words.forEach((other, i) => other === word && forms.set(near[i], weights[i]));
    return forms.size ? [forms] : [];
  }

  direction(terms) {
    const { wordVectors, presence } = this.index;
    const sum = (vectors) => unit(vectors.reduce((a, b) => a.map((value, i) => value + b[i]), new Float64Array(wordVectors.width)));
    const weighed = ([row, weight]) => direction(wordVectors, row).map((value) => value * weight * Math.sqrt(presence[row]));
    return sum(terms.map((term) => sum([...term].map(weighed))));
  }

  /** How well each document matches the whole query. */
  matches(terms, kinds) {
    const { weakest, ratios, missing, sameKind, places } = this.index;
    const logs = new Float64Array(weakest.length);
    let total = 0;
    for (const term of terms) {
      const held = new Float64Array(logs.length);
      for (const [word, weight] of term) {
        this.holders(word, (at, ratio) => (held[at] = Math.max(held[at], weight * weakest[at] * ratios[ratio])));
      }
      const rarity = Math.log((held.length + 1) / Math.max(held.filter(Boolean).length, 1));
      held.forEach((strength, at) => (logs[at] += rarity * Math.log(strength + missing)));
      total += rarity;
    }
    const matches = terms.length ? logs.map((log) => Math.max(Math.exp(log / total) - missing - 1e-9, 0) ** 1.5) : logs;
    const ofKind = new Float64Array(places);
    for (const kind of kinds) this.votes(kind, (place, vote) => (ofKind[place] += vote));
    ofKind.forEach((vote, place) => vote > 0.5 && (matches[place] = Math.max(matches[place], sameKind * vote)));
    return matches;
  }

  /** Every region's score, with the places that match; or only a `problem`. */
  run(text) {
    const { index } = this, words = [...new Set(tokens(text, index))];
    if (words.length > index.mostWords) return { problem: `A query can have ${index.mostWords} words, not ${words.length}.` };
    const matched = words.map((word) => this.terms(word)), terms = matched.flat();
    const matches = index.pooled ? this.matches(terms, this.phrases.get(words.map(singular).join(" ")) ?? []) : [];
    if (!terms.length && !matches.some(Boolean)) {
      return { problem: `None of these words is known to this atlas.${words.length ? "" : " Very common words and long numbers are ignored."}` };
    }
    const meaning = cosines(index.regionVectors, this.direction(terms));
    const unknown = words.filter((_, i) => !matched[i].length);
    if (!index.pooled) return { scores: meaning, unknown, places: [] };

    const enough = CLOSE * largest(matches), enoughForPlace = CLOSE * largest(matches.subarray(0, index.places), 0.5);
    const good = matches.map((match) => match > 0 && match >= enough);
    const found = this.byRegion(matches).map((sum, region) => sum / index.damping[region]);
    const best = largest(found, 1e-12), counts = this.byRegion(good), places = [];
    for (let place = 0; place < index.places; place++) if (matches[place] >= enoughForPlace) places.push({ place, match: matches[place] });
    return {
      scores: meaning.map((cosine, row) => ((1 - index.meaning) * found[index.rows[row]]) / best + index.meaning * cosine),
      counts: Array.from(index.rows, (region) => Math.round(counts[region])),
      unknown,
      places,
    };
  }

  byRegion(values) {
    const { group, groupRegions, damping } = this.index;
    const groups = new Float64Array(groupRegions.sizes.length), regions = new Float64Array(damping.length);
    values.forEach((value, at) => (groups[group[at]] += value));
    groups.forEach((sum, at) => sum && this.groupRegions(at, (region, share) => (regions[region] += sum * share)));
    return regions;
  }

  liesIn(place, row) {
    let inside = false;
    this.groupRegions(this.index.group[place], (region) => (inside ||= region === this.index.rows[row]));
    return inside;
  }
}
