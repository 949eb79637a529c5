// Reading a search as a kind of place, in any language, as atlas/queries/matching.py does.
// The names are from kind_names.py. Tests hold the two together.

const DENSE_SCRIPT = /[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]/;
// The ring stays: a "rådhus" is a town hall, and a "radhus" a home.
const MARKS_BUT_RING = /[\u0300-\u0309\u030b-\u036f\u064b-\u0652]/g;

class KindNames {
  constructor(packed) {
    this.packed = packed;
    this.english = sensesByName(packed.english);
    this.foreign = sensesByName(packed.foreign);
    this.variants = new Map(packed.variants);
    this.categoryPlaces = readLists(packed.categoryPlaces);
  }

  /** Match the places of the kind that a text names; or null if its words are the better guide. */
  match(text, search) {
    const { categories, wellSaid, secondary, mostTopics } = this.packed;
    const words = plainWords(text);
    const inEnglish = this.english.get(this.asEnglish(words));
    const sense = inEnglish ?? this.foreign.get(words.join(DENSE_SCRIPT.test(text) ? "" : " "));
    if (!sense || text.includes('"')) return null;
    const phrase = search.vocabulary.read(text, true);
    if (phrase.kinds.length) return null;

    // Words that are often said are the city's own, and an English name that is said at all is.
    const byWords = search.byWords(phrase);
    const saidCount = sum(byWords.everyWord);
    if (saidCount >= (inEnglish ? 1 : wellSaid)) return null;
    // What only texts say, or only places of other kinds are called, is a name.
    const placesOfKind = this.placesOf(sense.categories);
    if (saidCount && !placesOfKind.some((place) => byWords.everyWord[place])) return null;

    // Texts match by the words of the commonest of the kind's categories.
    const names = sense.categories.map((row) => categories[row]);
    const topics = names
      .slice(0, mostTopics)
      .map((name) => search.byWords(search.vocabulary.read(name, true)));
    const strengths = new Float64Array(byWords.strengths.length);
    for (const topic of topics) {
      for (let cell = search.index.places; cell < strengths.length; cell++) {
        if (topic.everyWord[cell])
          strengths[cell] = Math.max(strengths[cell], topic.strengths[cell]);
      }
    }
    for (const place of placesOfKind) strengths[place] = 1;
    const directions = topics.map((topic) => topic.direction);
    return {
      phrase,
      strengths: strengths.map((strength, i) => strength + secondary * byWords.everyWord[i]),
      direction: unit(vectorSum([...directions, scaledBy(byWords.direction, secondary)])),
      topics: names.length <= mostTopics ? names : sense.kinds,
    };
  }

  /** Plain words as the English names are spelt: in the singular, and with "shop" for "store". */
  asEnglish(words) {
    return words
      .filter((word) => !this.packed.fillers.includes(word))
      .map((word) => this.variants.get(singular(word)) ?? singular(word))
      .join(" ");
  }

  placesOf(categoryRows) {
    const places = [];
    for (const row of categoryRows) this.categoryPlaces(row, (place) => places.push(place));
    return places;
  }
}

/** Each sense has its `names`, the `kinds` that they ask for, and the `categories` of those. */
function sensesByName(senses) {
  return new Map(senses.flatMap((sense) => sense.names.map((name) => [name, sense])));
}

/** A text's words without their case or accents, as taxonomy/spelling.py folds them. */
function plainWords(text) {
  const caseless = text.toLowerCase().replaceAll("ß", "ss").replaceAll("ς", "σ");
  const unaccented = caseless.normalize("NFKD").replace(MARKS_BUT_RING, "").normalize("NFC");
  return unaccented.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
}
