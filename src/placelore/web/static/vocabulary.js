// Reading the text of a search, as atlas/queries/phrases.py does. Tests hold the two together.
// A term is a map from the rows of the atlas's words that count as one typed word to their weights.

// These lengths are in letters.
const SHORTEST_PART = 5; // Of a compound.
const SHORTEST_KOREAN_PART = 2;
const SHORTEST_REST = 3;
const SHORTEST_HALF = 4;
const SHORTEST_CORRECTED = 4;
const LONG_WORD = 7;
const LETTERS_PER_EDIT = 4;

// The highest cost of a correction, in edits.
const MOST_COST = 2;
const MOST_COST_IF_LONG = 3;

class Vocabulary {
  constructor(index) {
    this.index = index;
    this.rowOf = new Map(index.words.map((word, row) => [word, row]));
    this.naming = new Set(index.naming); // The rows of the words that name kinds of place.
    this.phrases = new Map(index.phrases);
    this.holders = index.pooled ? readLists(index.holders) : null;
  }

  tokens(text) {
    return tokens(text, this.index);
  }

  /** Part a text into the phrase that is `wanted` and those that are `unwanted`. */
  clauses(text) {
    const negation = new RegExp(this.index.negation, "gi");
    const either = new RegExp(this.index.either, "i");
    const unwanted = new Set();
    const takeOut = (whole, negatedClause, negatedWord) => {
      const negated = negatedClause ?? negatedWord;
      if (!negated) return whole;
      for (const alternative of negated.split(either)) unwanted.add(alternative.trim());
      return " ";
    };
    const wanted = text.trim().replace(/\s+/g, " ").replace(negation, takeOut);
    return {
      wanted: wanted.replace(/^[ ,;]+|[ ,;]+$/g, ""),
      unwanted: [...unwanted].slice(0, this.index.mostWords),
    };
  }

  /**
   * Read a phrase. The answer has its corrected `text`, its `terms`, the `kinds` of place that it
   * names, its `corrections` and its `unknown` words. It `isLiteral` if the atlas has every word.
   * A phrase that is read `asTyped` gets neither corrections nor synonyms.
   */
  read(text, asTyped = false) {
    const words = [...new Set(this.tokens(text))];
    const betweenQuotes = text.split('"').filter((_, position) => position % 2);
    const quoted = this.tokens(betweenQuotes.join(" "));
    if (!asTyped && words.length === 2 && !quoted.length) {
      const joined = this.joined(...words);
      if (joined) return { ...this.read(joined), corrections: new Map([[text, joined]]) };
    }

    const phrase = { terms: [], corrections: new Map(), unknown: [], isLiteral: true };
    for (const word of words) {
      let forms = this.forms(word);
      const synonyms = forms.size || asTyped ? new Map() : this.synonyms(word);
      const isUnderstood = synonyms.size > 0 || this.phrases.has(singular(word));
      const mayCorrect = !asTyped && !isUnderstood && !quoted.includes(word);
      const meant = mayCorrect && this.correction(word);
      if (meant) {
        phrase.corrections.set(word, meant);
        forms = new Map([...forms, ...this.forms(meant)]);
      }

      const literalTerms = forms.size ? [forms] : this.halves(word);
      phrase.terms.push(...literalTerms);
      if (literalTerms.length) continue;
      phrase.isLiteral = false;
      if (synonyms.size) phrase.terms.push(synonyms);
      else phrase.unknown.push(word);
    }
    const singulars = words.map((word) => singular(phrase.corrections.get(word) ?? word));
    phrase.kinds = this.phrases.get(singulars.join(" ")) ?? [];
    phrase.text = this.corrected(text.replaceAll('"', ""), phrase.corrections);
    return phrase;
  }

  /** A text with some of its words replaced. */
  corrected(text, corrections) {
    const correct = (chunk) => corrections.get(this.tokens(chunk).join(" ")) ?? chunk;
    return text.split(" ").map(correct).join(" ");
  }

  /** The term of a word: its inflections, and the compounds that start or end with it. */
  forms(word) {
    const term = new Map();
    for (const row of this.compounds(word)) term.set(row, this.index.partOfCompound);
    for (const row of this.inflections(word)) term.set(row, 1);
    return term;
  }

  /** The rows of a word in its singular, plural and other inflected forms. */
  inflections(word) {
    const base = singular(word);
    const root = base.slice(0, -1); // For "bakeries" and "cookie", whose singulars both end in y.
    const spellings = [word, base, `${base}s`, `${base}es`, `${root}ies`, `${root}ie`];
    const known = spellings.filter((form) => this.rowOf.has(form) && singular(form) === base);
    const rows = known.map((form) => this.rowOf.get(form));
    if (INFLECTED.test(word)) rows.push(...this.rowsWhere((other) => stem(other) === word));
    return [...new Set(rows)];
  }

  /** The rows of the longer words that start or end with this one. */
  compounds(word) {
    const { shortestPart, shortestRest } = compoundLengths(word);
    const length = lengthOf(word);
    if (length < shortestPart) return [];
    return this.rowsWhere((other) => {
      const hasItAtAnEnd = other.startsWith(word) || other.endsWith(word);
      return hasItAtAnEnd && lengthOf(other) >= length + shortestRest;
    });
  }

  rowsWhere(isWanted) {
    return this.index.words.filter(isWanted).map((word) => this.rowOf.get(word));
  }

  /** The terms of two known words that make up this one, or none. */
  halves(word) {
    for (let cut = word.length - SHORTEST_HALF; cut >= SHORTEST_HALF; cut--) {
      const halves = [word.slice(0, cut), word.slice(cut)];
      const areKnown = halves.every((half) => this.rowOf.has(half));
      if (areKnown) return halves.map((half) => this.forms(half));
    }
    return [];
  }

  /** The term of the atlas's words that pretrained vectors put near a word that it lacks. */
  synonyms(word) {
    const { words, near, weights } = this.index.synonyms;
    const term = new Map();
    for (let i = 0; i < words.length; i++) {
      if (words[i] === word) term.set(near[i], weights[i]);
    }
    return term;
  }

  /** How often the words in some rows are used. */
  presence(rows) {
    return sum(Array.from(rows, (row) => this.index.presence[row]));
  }

  /**
   * The word that this is a misspelling of, or null. One that the atlas knows is corrected only
   * to the name of a kind of place that is far commoner.
   */
  correction(word) {
    const { words, presence, namingBonus, slipRatio } = this.index;
    if (lengthOf(word) < SHORTEST_CORRECTED || /\P{L}/u.test(word)) return null;
    const rows = this.inflections(word);
    if (rows.some((row) => this.naming.has(row))) return null;

    const logPrior = (choice) => {
      const row = this.rowOf.get(choice);
      return Math.log1p(presence[row]) + (this.naming.has(row) ? namingBonus : 0);
    };
    if (!rows.length) {
      const mostCost = lengthOf(word) < LONG_WORD ? MOST_COST : MOST_COST_IF_LONG;
      return likeliestSpelling(word, words, logPrior, mostCost);
    }
    const ownPresence = this.presence(rows);
    const farCommoner = [...this.naming].filter((row) => presence[row] >= slipRatio * ownPresence);
    const choices = farCommoner.map((row) => words[row]);
    return likeliestSpelling(word, choices, logPrior, this.mostCostIfKnown(word, ownPresence));
  }

  /** The highest cost of correcting a word that the atlas has. It grows with the length. */
  mostCostIfKnown(word, presence) {
    const edits = Math.floor((lengthOf(word) - 2) / LETTERS_PER_EDIT);
    const isRare = presence < this.index.rare && lengthOf(word) > SHORTEST_CORRECTED;
    return edits + (isRare ? 1 : 0.5);
  }

  /** The kind of place that two words sound like, as "stake house" does "steakhouse"; or null. */
  joined(first, second) {
    const asOneWord = singular(first + second);
    if (asOneWord.length < LONG_WORD || !this.index.pooled) return null;
    if (this.phrases.has(`${singular(first)} ${singular(second)}`)) return null;
    const names = Array.from(this.naming, (row) => this.index.words[row]);
    const name = likeliestSpelling(asOneWord, names, () => 0, MOST_COST);
    if (!name || sound(name) !== sound(asOneWord)) return null;
    const sayingSecond = this.placesSaying(second);
    const isSaid = [...this.placesSaying(first)].some((place) => sayingSecond.has(place));
    return isSaid ? null : name;
  }

  placesSaying(word) {
    const places = new Set();
    for (const row of this.inflections(word)) {
      this.holders(row, (holder) => {
        if (holder < this.index.places) places.add(holder);
      });
    }
    return places;
  }
}

/** How long the two parts of a compound must be. In some scripts one character says much. */
function compoundLengths(word) {
  if (IS_UNSPACED.test(word)) return { shortestPart: 1, shortestRest: 1 };
  if (/^[가-힣]/.test(word)) return { shortestPart: SHORTEST_KOREAN_PART, shortestRest: 1 };
  return { shortestPart: SHORTEST_PART, shortestRest: SHORTEST_REST };
}
