// The search of atlas/queries for regions, by words alone, on the index of search_index.py. Tests hold the two together.

class Search {
  constructor(index) {
    this.index = index;
    this.rowOf = new Map(index.words.map((word, row) => [word, row]));
    this.naming = new Set(index.naming);
    this.phrases = new Map(index.phrases);
    if (index.pooled) {
      this.holders = readLists(index.holders);
      this.kinds = readLists(index.kinds);
      this.groupRegions = readLists(index.groupRegions);
    }
  }

  /** The rows of a word in its singular, plural or other inflected forms. */
  same(word) {
    const base = singular(word),
      forms = [
        word,
        base,
        `${base}s`,
        `${base}es`,
        `${base.slice(0, -1)}ies`,
        `${base.slice(0, -1)}ie`,
      ];
    const rows = forms
      .filter((form) => this.rowOf.has(form) && singular(form) === base)
      .map((form) => this.rowOf.get(form));
    if (INFLECTED.test(word))
      this.index.words.forEach((other, row) => stem(other) === word && rows.push(row));
    return [...new Set(rows)];
  }

  /** Those, and the compounds that start or end with it: rows and their weights. */
  forms(word) {
    const found = new Map(),
      unspaced = IS_UNSPACED.test(word),
      dense = unspaced || /^[가-힣]/.test(word),
      length = lengthOf(word);
    if (length >= 5 || (dense && length + unspaced >= 2)) {
      this.index.words.forEach((other, row) => {
        const holds = other.startsWith(word) || other.endsWith(word);
        if (holds && lengthOf(other) >= length + (dense ? 1 : 3))
          found.set(row, this.index.partOfCompound);
      });
    }
    for (const row of this.same(word)) found.set(row, 1);
    return found;
  }

  halves(word) {
    for (let cut = word.length - 4; cut > 3; cut--) {
      const halves = [word.slice(0, cut), word.slice(cut)];
      if (halves.every((half) => this.rowOf.has(half)))
        return halves.map((half) => this.forms(half));
    }
    return [];
  }

  /** The word that this is a misspelling of, if it seems to be one. */
  meant(word) {
    const { words, presence, namingBonus, slipRatio, rare } = this.index,
      rows = this.same(word);
    if (!/^\p{L}{4,}$/u.test(word) || rows.some((row) => this.naming.has(row))) return undefined;
    const own = rows.reduce((sum, row) => sum + presence[row], 0),
      length = lengthOf(word);
    const limit = rows.length
      ? Math.floor((length - 2) / 4) + (own < rare && length > 4 ? 1 : 0.5)
      : length < 7
        ? 2
        : 3;
    let best,
      most = -Infinity;
    words.forEach((other, row) => {
      if (rows.length && !(this.naming.has(row) && presence[row] >= slipRatio * own)) return;
      const likelihood =
        Math.log1p(presence[row]) +
        namingBonus * this.naming.has(row) -
        spelling.cost(word, other, limit);
      if (likelihood > most) [best, most] = [other, likelihood];
    });
    return best;
  }

  /** The name for a kind of place that two words make, unless a place says them both. */
  joined(first, second) {
    const { words, places, pooled } = this.index,
      whole = singular(first + second);
    if (whole.length < 7 || this.phrases.has(`${singular(first)} ${singular(second)}`) || !pooled)
      return undefined;
    const costs = Array.from(this.naming, (row) => [
      words[row],
      spelling.cost(whole, words[row], 2),
    ]);
    const [name] = costs.reduce((best, one) => (one[1] < best[1] ? one : best), ["", Infinity]),
      said = [new Set(), new Set()];
    if (spelling.sound(name) !== spelling.sound(whole)) return undefined;
    [first, second].forEach((word, i) =>
      this.same(word).forEach((row) => this.holders(row, (at) => at < places && said[i].add(at))),
    );
    return [...said[0]].some((place) => said[1].has(place)) ? undefined : name;
  }

  /** A phrase as terms, each of rows and their weights, with the kinds of place that it names. */
  read(text) {
    const { index } = this,
      words = [...new Set(tokens(text, index))];
    const quoted = tokens(
      text
        .split('"')
        .filter((_, at) => at % 2)
        .join(" "),
      index,
    );
    const whole = words.length === 2 && !quoted.length && this.joined(...words);
    if (whole) return { ...this.read(whole), corrections: new Map([[text, whole]]) };
    const terms = [],
      corrections = new Map(),
      unknown = [];
    for (const word of words) {
      let forms = this.forms(word);
      const near = new Map();
      if (!forms.size)
        index.synonyms.words.forEach(
          (other, i) =>
            other === word && near.set(index.synonyms.near[i], index.synonyms.weights[i]),
        );
      const meant =
        !near.size &&
        !this.phrases.has(singular(word)) &&
        !quoted.includes(word) &&
        this.meant(word);
      if (meant) {
        corrections.set(word, meant);
        forms = new Map([...forms, ...this.forms(meant)]);
      }
      const found = forms.size ? [forms] : this.halves(word);
      if (found.length || near.size) terms.push(...(found.length ? found : [near]));
      else unknown.push(word);
    }
    const kinds =
      this.phrases.get(words.map((word) => singular(corrections.get(word) ?? word)).join(" ")) ??
      [];
    const corrected = text
      .replaceAll('"', "")
      .split(" ")
      .map((chunk) => corrections.get(tokens(chunk, index).join(" ")) ?? chunk)
      .join(" ");
    return {
      text: corrected,
      terms,
      corrections,
      unknown,
      matches: index.pooled ? this.matches(terms, kinds) : [],
    };
  }

  /** What is wanted, and then each thing that is not. */
  clauses(text) {
    const unwanted = [];
    const wanted = text
      .trim()
      .replace(/\s+/g, " ")
      .replace(new RegExp(this.index.negation, "gi"), (whole, clause, word) => {
        if (!clause && !word) return whole;
        unwanted.push(
          ...(clause ?? word).split(new RegExp(this.index.either, "i")).map((one) => one.trim()),
        );
        return " ";
      });
    return [wanted, ...[...new Set(unwanted)].slice(0, this.index.mostWords)];
  }

  direction(terms) {
    const { wordVectors, presence, pooled } = this.index;
    const sum = (vectors) =>
      unit(
        vectors.reduce(
          (a, b) => a.map((value, i) => value + b[i]),
          new Float64Array(wordVectors.width),
        ),
      );
    const weighed = ([row, weight]) =>
      direction(wordVectors, row).map((value) => value * weight * Math.sqrt(presence[row]));
    // Where the cosine is the whole score, a rare term counts for more than a common one.
    const commonest = presence.reduce((most, one) => Math.max(most, one), 0);
    const used = (term) => [...term].reduce((total, [row]) => total + presence[row], 0);
    const ofTerm = (term) => {
      const rarity = pooled ? 1 : Math.log1p(commonest / Math.max(used(term), 1));
      return sum([...term].map(weighed)).map((value) => value * rarity);
    };
    return sum(terms.map(ofTerm));
  }

  /** How well each document matches the whole query. */
  matches(terms, kinds) {
    const { weakest, ratios, missing, sameKind, places } = this.index;
    const logs = new Float64Array(weakest.length);
    let total = 0;
    for (const term of terms) {
      const held = new Float64Array(logs.length);
      for (const [word, weight] of term) {
        this.holders(
          word,
          (at, ratio) => (held[at] = Math.max(held[at], weight * weakest[at] * ratios[ratio])),
        );
      }
      const rarity = Math.log((held.length + 1) / Math.max(held.filter(Boolean).length, 1));
      held.forEach((strength, at) => (logs[at] += rarity * Math.log1p(strength / missing)));
      total += rarity;
    }
    const matches = terms.length
      ? logs.map((log) => (missing * Math.expm1(log / total)) ** 1.5)
      : logs;
    const ofKind = new Float64Array(places);
    for (const kind of kinds) this.kinds(kind, (place, score) => (ofKind[place] += score));
    ofKind.forEach((score, place) => (matches[place] = Math.max(matches[place], sameKind * score)));
    return matches;
  }

  /** Each region's score for a phrase, against the best of its layer. */
  scores({ terms, matches }) {
    const { regionVectors, pooled, divisors, layers, meaning } = this.index,
      near = cosines(regionVectors, this.direction(terms));
    if (!pooled) return near;
    const amounts = this.byRegion(matches).map((sum, row) => sum / divisors[row]),
      best = [];
    amounts.forEach(
      (amount, row) => (best[layers[row]] = Math.max(best[layers[row]] ?? 1e-12, amount)),
    );
    return near.map(
      (cosine, row) => ((1 - meaning) * amounts[row]) / best[layers[row]] + meaning * cosine,
    );
  }

  /** Every region's score, with the places that match; or only a `problem`. */
  run(text) {
    const { index } = this,
      count = new Set(tokens(text, index)).size;
    if (count > index.mostWords)
      return { problem: `A query can have ${index.mostWords} words, not ${count}.` };
    const phrases = this.clauses(text).map((clause) => this.read(clause)),
      [wanted] = phrases;
    const known = (phrase) => phrase.terms.length > 0 || phrase.matches.some(Boolean),
      against = phrases.slice(1).filter(known);
    if (!known(wanted) && (wanted.unknown.length || !against.length)) {
      return {
        problem: `None of these words is known to this atlas.${count ? "" : " Very common words and long numbers are ignored."}`,
      };
    }
    const unknown = phrases.flatMap((phrase) => phrase.unknown),
      scores = this.scores(wanted);
    const notes = phrases.flatMap(({ corrections }) =>
      [...corrections].map(([word, meant]) => `Read “${word}” as “${meant}”.`),
    );
    if (against.length)
      notes.push(`Subtracted: ${against.map((phrase) => phrase.text).join(", ")}.`);
    for (const phrase of against)
      this.scores(phrase).forEach((score, row) => (scores[row] -= score));
    if (!index.pooled) return { scores, unknown, notes, places: [] };

    const { matches } = wanted,
      places = [];
    const enough = index.good * largest(matches),
      enoughForPlace = index.good * largest(matches.subarray(0, index.places), 0.5);
    for (let place = 0; place < index.places; place++)
      if (matches[place] >= enoughForPlace) places.push({ place, match: matches[place] });
    const counts = Array.from(
      this.byRegion(matches.map((match) => match > 0 && match >= enough)),
      Math.round,
    );
    return { scores, counts, unknown, notes, places };
  }

  byRegion(values) {
    const { group, groupRegions, divisors } = this.index;
    const groups = new Float64Array(groupRegions.sizes.length),
      regions = new Float64Array(divisors.length);
    values.forEach((value, at) => (groups[group[at]] += value));
    groups.forEach(
      (sum, at) => sum && this.groupRegions(at, (row, share) => (regions[row] += sum * share)),
    );
    return regions;
  }

  liesIn(place, row) {
    let inside = false;
    this.groupRegions(this.index.group[place], (region) => (inside ||= region === row));
    return inside;
  }
}
