// A query's words, by the rules of tokens.py, contacts.py, stems.py and spelling.py in text/.
// Tests hold the two together.

const UNSPACED =
  "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}ー\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
const SPACED = `(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}])`;
const WORD = new RegExp(`([${UNSPACED}]+)|(#?)(${SPACED}+(?:['&]${SPACED}+)*)`, "gu");
const IS_UNSPACED = new RegExp(`^[${UNSPACED}]`, "u");
const CONTACT =
  /(?:https?:\/\/|www\.)[!-~]+|\S*@\S+|[a-z0-9.-]+\.(?:com|org|net|edu|gov|info|io)(?![a-z])(?:\/[!-~]*)?/giu;
const HUMP = /\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{M}]+|\p{N}+/gu;
const ELISION = /^(?:[ldj]|qu|dell|all|nell)'(?=[\p{L}\p{M}\p{N}]{3})/u;
const ACCENT = /(?<=[\p{sc=Latin}\p{sc=Greek}])\p{M}+/gu;
const PLAIN = { "'": "", ø: "o", æ: "ae", œ: "oe", ł: "l", đ: "d", ı: "i", ß: "ss", ς: "σ" };

const lengthOf = (word) => [...word].length;

const ARABIC = "[ء-ي]",
  HANGUL = "[가-힣]";
const AFFIXES = [
  ["[\u064b-\u0652\u0640]", ""],
  ["[أإآ]", "ا"],
  ["ى", "ي"],
  ["ة", "ه"],
  [`^[وف]?(?:[بك]?ال|لل)(?=${ARABIC}{2})`, ""],
  [`(?<=${ARABIC}{3})(?:ات|تي|تنا|تها|تهم|تكم)$`, "ه"],
  [`(?<=${ARABIC}{3})(?:ها|هم|نا|كم|ون|ين|ي)$`, ""],
  [`^(?:و(?=${ARABIC}{3})|[بلف](?=${ARABIC}{4}))`, ""],
  [
    `(?<=${HANGUL}{2})(?:에서|에게|한테|으로|까지|부터|보다|처럼|입니다|이에요|예요|이다|[은는이가을를에의로와과도만들랑])+$`,
    "",
  ],
  [`(?<=^${HANGUL})(?:에서|으로|[은는을를에])$`, ""],
].map(([pattern, replacement]) => [new RegExp(pattern, "g"), replacement]);
const INFLECTED = new RegExp(`${ARABIC}|${HANGUL}`);

function stem(word) {
  const rule = INFLECTED.test(word) && AFFIXES.find(([pattern]) => word.search(pattern) >= 0);
  return rule ? stem(word.replace(...rule)) : word;
}

function fold(word) {
  return stem(
    word
      .toLowerCase()
      .normalize("NFD")
      .replace(ACCENT, "")
      .normalize("NFC")
      .replace(/['øæœłđıßς]/g, (letter) => PLAIN[letter]),
  );
}

function tokens(text, { stopWords, longestWord }) {
  const isWord = (word) => {
    const digits = word.match(/\p{Nd}/gu)?.length ?? 0;
    const phoneLike = digits > 3 || (digits === 3 && !/(st|nd|rd|th)$/.test(word));
    return (
      lengthOf(word) > 1 &&
      lengthOf(word) <= longestWord &&
      !phoneLike &&
      !stopWords.includes(fold(word))
    );
  };
  const found = text.normalize("NFKC").replace(CONTACT, " ").replaceAll("’", "'").matchAll(WORD);
  return [...found]
    .flatMap(([, unspaced, hashtag, word]) => {
      if (unspaced) {
        const characters = Array.from(
          new Intl.Segmenter().segment(unspaced),
          ({ segment }) => segment,
        );
        return characters.length > 1
          ? characters.slice(1).map((next, i) => characters[i] + next)
          : characters;
      }
      const humps = (hashtag && word.match(HUMP)) || [];
      return (humps.length > 1 ? [word, ...humps] : [word.toLowerCase().replace(ELISION, "")])
        .map((one) => one.toLowerCase())
        .filter(isWord);
    })
    .map(fold);
}

function singular(word) {
  if (word.length > 4 && /ies?$/.test(word)) return word.replace(/ies?$/, "y");
  if (/(ch|sh|ss|x)es$/.test(word)) return word.slice(0, -2);
  return word.length > 3 && word.endsWith("s") && !/(ss|us|news)$/.test(word)
    ? word.slice(0, -1)
    : word;
}

const spelling = {
  single: (word) => word.replace(/(.)\1+/gu, "$1"),

  sound(word) {
    const consonants = word
      .replaceAll("ph", "f")
      .replace(/c(?=[eiy])/g, "s")
      .replace(/[cq]/g, "k")
      .replace(/[xz]/g, "s");
    return this.single(consonants.replace(/^[aeiouy]/, "a").replace(/(?<=.)[aeiouyh]/gu, ""));
  },

  /** Letters added, dropped, changed, or swapped with the next. */
  distance([...one], [...other]) {
    let earlier,
      above = Array.from({ length: other.length + 1 }, (_, j) => j);
    one.forEach((letter, i) => {
      const row = [i + 1];
      other.forEach((against, j) => {
        const swap =
          i && j && letter === other[j - 1] && one[i - 1] === against
            ? earlier[j - 1] + 1
            : Infinity;
        row.push(Math.min(above[j] + (letter !== against), above[j + 1] + 1, row[j] + 1, swap));
      });
      [earlier, above] = [above, row];
    });
    return above.at(-1);
  },

  /** How unlikely it is that a word is a misspelling of another; Infinity if they are past the limit of edits. */
  cost(word, other, limit) {
    const letters = [...word];
    if (
      Math.abs(lengthOf(other) - letters.length) > 3 ||
      [...other].filter((letter) => !word.includes(letter)).length > 3
    )
      return Infinity;
    const edits = this.distance(word, other);
    if (edits > (limit >= 3 ? 3 : 2)) return Infinity;
    const swapped = letters.slice(1).some(
      (next, at) =>
        letters
          .with(at, next)
          .with(at + 1, letters[at])
          .join("") === other,
    );
    const written = Math.min(edits, this.distance(this.single(word), this.single(other)) + 0.5);
    const cost = swapped ? 0.5 : written + this.distance(this.sound(word), this.sound(other));
    return cost <= limit ? 3 * cost : Infinity;
  },
};
