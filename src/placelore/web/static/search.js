// The search for regions, as atlas/queries/matching.py and search.py have it, on the index of
// search_index.py. Tests hold the two together.
//
// A document is a place or a cell of texts, and the places come first. A match has the `phrase` as
// it was read, its `strengths` in the documents, and its `direction` among the atlas's words.

const LEAST_BEST_PLACE = 0.5; // A place's match is set against the best place's, or at least this.
const TINY = 1e-12;

class Search {
  constructor(index) {
    this.index = index;
    this.vocabulary = new Vocabulary(index);
    this.commonest = largest(index.presence);
    // Only where the regions are pooled from their documents does the index hold those.
    if (!index.pooled) return;
    this.kindPlaces = readLists(index.kinds);
    this.groupRegions = readLists(index.groupRegions);
    this.kindNames = new KindNames(index.kindNames);
  }

  /**
   * Give every region's score, with the `places` that match, their `counts` in each region, and
   * `notes` on how the text was read. Or else give a `problem`, perhaps with `respellings`.
   */
  run(text) {
    const { index, vocabulary } = this;
    const count = new Set(vocabulary.tokens(text)).size;
    if (count > index.mostWords) {
      return { problem: `A query can have ${index.mostWords} words, not ${count}.` };
    }
    const clauses = vocabulary.clauses(text);
    const wanted = this.match(clauses.wanted);
    const unwanted = clauses.unwanted.map((clause) => this.match(clause));
    const matches = [wanted, ...unwanted];

    // A text may be a negation alone, but what it does ask for must not be wholly unknown.
    const subtracted = unwanted.filter(isUnderstood);
    if (!isUnderstood(wanted) && (wanted.phrase.unknown.length || !subtracted.length)) {
      return this.refusal(text, clauses.wanted, matches);
    }
    const penalties = subtracted.map((match) => scaledBy(this.scores(match), -1));
    return {
      scores: vectorSum([this.scores(wanted), ...penalties]),
      notes: readingNotes(matches, subtracted),
      namesKind: Boolean(wanted.topics) || wanted.phrase.kinds.length > 0,
      ...(index.pooled && this.closeMatches(wanted)),
    };
  }

  /** Say that nothing is understood, and offer the text with words like its first unknown one. */
  refusal(text, wantedText, matches) {
    const problem = `No word of “${wantedText || text.trim()}” is known to this atlas.`;
    const [unknown] = matches.flatMap(({ phrase }) => phrase.unknown);
    if (!unknown) return { problem: `${problem} Very common words and long numbers are ignored.` };
    const respelt = (word) => this.vocabulary.corrected(text.trim(), new Map([[unknown, word]]));
    return { problem, respellings: closeSpellings(unknown, this.index.words).map(respelt) };
  }

  match(text) {
    const phrase = this.vocabulary.read(text);
    if (!this.index.pooled) return { phrase, strengths: [], direction: this.direction(phrase) };
    const byKind = this.kindNames.match(text, this);
    if (byKind) return byKind;

    // The places of the kind that the phrase names match a little, whatever they are called.
    const match = this.byWords(phrase);
    const ofKind = new Float64Array(this.index.places);
    for (const kind of phrase.kinds) {
      this.kindPlaces(kind, (place, score) => {
        ofKind[place] += score;
      });
    }
    for (let place = 0; place < ofKind.length; place++) {
      const related = this.index.sameKind * ofKind[place];
      match.strengths[place] = Math.max(match.strengths[place], related);
    }
    return match;
  }

  /**
   * Match the documents that hold a phrase's words, and mark those that have `everyWord`.
   * A strength is a geometric mean over the terms, in which the rarer count for more.
   */
  byWords(phrase) {
    const { weakest, missing, matchPower } = this.index;
    const logSums = new Float64Array(weakest.length);
    const everyWord = new Uint8Array(weakest.length);
    everyWord.fill(phrase.isLiteral && phrase.terms.length > 0);
    let totalRarity = 0;
    for (const term of phrase.terms) {
      const held = this.termStrengths(term);
      const holderCount = held.filter(Boolean).length;
      const rarity = Math.log((held.length + 1) / Math.max(holderCount, 1));
      for (let i = 0; i < held.length; i++) {
        if (held[i]) logSums[i] += rarity * Math.log1p(held[i] / missing);
        else everyWord[i] = 0;
      }
      totalRarity += rarity;
    }
    const strength = (logSum) => (missing * Math.expm1(logSum / totalRarity)) ** matchPower;
    const strengths = logSums.map((logSum) => (logSum ? strength(logSum) : 0));
    return { phrase, strengths, everyWord, direction: this.direction(phrase) };
  }

  /** The strength, in each document, of the best word of a term. */
  termStrengths(term) {
    const { weakest, ratios } = this.index;
    const strongest = new Float64Array(weakest.length);
    for (const [row, weight] of term) {
      this.vocabulary.holders(row, (holder, ratioCode) => {
        const strength = weight * weakest[holder] * ratios[ratioCode];
        strongest[holder] = Math.max(strongest[holder], strength);
      });
    }
    return strongest;
  }

  /** The mean direction of a phrase's terms. Within a term, common words count for more. */
  direction({ terms }) {
    const { wordVectors, presence, pooled } = this.index;
    const ofWord = ([row, weight]) =>
      scaledBy(direction(wordVectors, row), weight * Math.sqrt(presence[row]));
    const ofTerm = (term) => {
      const mean = unit(vectorSum([...term].map(ofWord)));
      if (pooled) return mean;
      // Where the cosine is the whole score, a rare term counts for more than a common one.
      const uses = Math.max(this.vocabulary.presence(term.keys()), 1);
      return scaledBy(mean, Math.log1p(this.commonest / uses));
    };
    return unit(vectorSum(terms.map(ofTerm), wordVectors.width));
  }

  /** Each region's score for a match. Its amount is set against the best of its layer. */
  scores(match) {
    const { regionVectors, pooled, divisors, layers, meaning } = this.index;
    const likeness = cosines(regionVectors, match.direction);
    if (!pooled) return likeness;
    const amounts = this.regionSums(match.strengths).map((total, row) => total / divisors[row]);
    const bestOfLayer = [];
    for (const [row, layer] of layers.entries()) {
      bestOfLayer[layer] = Math.max(bestOfLayer[layer] ?? TINY, amounts[row]);
    }
    return amounts.map((amount, row) => {
      const share = amount / bestOfLayer[layers[row]];
      return (1 - meaning) * share + meaning * likeness[row];
    });
  }

  /** The `places` that match well, and the `counts` of the documents that do in each region. */
  closeMatches({ strengths }) {
    const ofPlaces = strengths.subarray(0, this.index.places);
    const leastForPlace = this.index.good * largest(ofPlaces, LEAST_BEST_PLACE);
    const places = [];
    for (let place = 0; place < ofPlaces.length; place++) {
      if (ofPlaces[place] >= leastForPlace) places.push({ place, match: ofPlaces[place] });
    }
    const least = this.index.good * largest(strengths);
    const isClose = strengths.map((strength) => strength > 0 && strength >= least);
    return { places, counts: this.regionSums(isClose).map(Math.round) };
  }

  /** Sum a value of each document by region. The documents of a group lie in the same regions. */
  regionSums(values) {
    const { group, groupRegions, divisors } = this.index;
    const ofGroups = new Float64Array(groupRegions.sizes.length);
    for (let i = 0; i < values.length; i++) ofGroups[group[i]] += values[i];
    const ofRegions = new Float64Array(divisors.length);
    for (let i = 0; i < ofGroups.length; i++) {
      if (!ofGroups[i]) continue;
      this.groupRegions(i, (row, share) => {
        ofRegions[row] += ofGroups[i] * share;
      });
    }
    return ofRegions;
  }

  /** Whether a place lies in a region. */
  liesIn(place, row) {
    const holders = [];
    this.groupRegions(this.index.group[place], (holder) => holders.push(holder));
    return holders.includes(row);
  }
}

const isUnderstood = ({ phrase, strengths }) => phrase.terms.length > 0 || strengths.some(Boolean);

/** Say what was corrected, what was taken for a kind of place, left out, and subtracted. */
function readingNotes(matches, subtracted) {
  const notes = [];
  for (const [word, meant] of matches.flatMap(({ phrase }) => [...phrase.corrections])) {
    notes.push(`Read “${word}” as “${meant}”.`);
  }
  const unknown = [];
  for (const { phrase, topics } of matches) {
    if (topics) notes.push(`Read “${phrase.text}” as asking for ${topics.join(", ")}.`);
    else unknown.push(...phrase.unknown);
  }
  if (unknown.length) notes.push(`Not known to this atlas, and left out: ${unknown.join(", ")}.`);
  const subtractedTexts = subtracted.map(({ phrase }) => phrase.text);
  if (subtracted.length) notes.push(`Subtracted: ${subtractedTexts.join(", ")}.`);
  return notes;
}
