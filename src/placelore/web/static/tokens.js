// A query's words, by the rules of tokens.py, contacts.py and stems.py in text/.
// Tests hold the two together.

// These scripts put no spaces between words.
const UNSPACED_SCRIPTS = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"];
const UNSPACED = `${UNSPACED_SCRIPTS.map((script) => `\\p{sc=${script}}`).join("")}ー`;
const SPACED = `(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}])`;
const WORD = new RegExp(`([${UNSPACED}]+)|(#?)(${SPACED}+(?:['&]${SPACED}+)*)`, "gu");
const IS_UNSPACED = new RegExp(`^[${UNSPACED}]`, "u");
const WEB_ADDRESS = /(?:https?:\/\/|www\.)[!-~]+/;
const MAIL_OR_HANDLE = /\S*@\S+/;
const BARE_DOMAIN = /[a-z0-9.-]+\.(?:com|org|net|edu|gov|info|io)(?![a-z])(?:\/[!-~]*)?/;
const CONTACTS = [WEB_ADDRESS, MAIL_OR_HANDLE, BARE_DOMAIN].map(({ source }) => source);
const CONTACT = new RegExp(CONTACTS.join("|"), "giu");
// The parts of a hashtag such as #LiveJazz.
const HUMP = /\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{M}]+|\p{N}+/gu;
// The article in "l'église".
const ELISION = /^(?:[ldj]|qu|dell|all|nell)'(?=[\p{L}\p{M}\p{N}]{3})/u;
const ACCENT = /(?<=[\p{sc=Latin}\p{sc=Greek}])\p{M}+/gu;
const PLAIN = { "'": "", ø: "o", æ: "ae", œ: "oe", ł: "l", đ: "d", ı: "i", ß: "ss", ς: "σ" };

// A word with more digits may be from a phone number. So may one with three, but for "125th".
const MOST_DIGITS = 3;

const lengthOf = (word) => [...word].length;

// Arabic and Korean join particles and endings to their words. These rules take them off in turn.
const ARABIC = "[ء-ي]";
const HANGUL = "[가-힣]";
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
  if (!INFLECTED.test(word)) return word;
  const rule = AFFIXES.find(([pattern]) => word.search(pattern) >= 0);
  return rule ? stem(word.replace(...rule)) : word;
}

/** A word without its case, accents or affixes. */
function fold(word) {
  const unaccented = word.toLowerCase().normalize("NFD").replace(ACCENT, "").normalize("NFC");
  return stem(unaccented.replace(/['øæœłđıßς]/g, (letter) => PLAIN[letter]));
}

/** The folded words of a text. The `rules` hold the `stopWords` and the `longestWord`. */
function tokens(text, rules) {
  const cleaned = text.normalize("NFKC").replace(CONTACT, " ").replaceAll("’", "'");
  const words = [];
  for (const [, unspaced, hashSign, word] of cleaned.matchAll(WORD)) {
    if (unspaced) words.push(...characterPairs(unspaced));
    else words.push(...wordsWithin(word, Boolean(hashSign)).filter((one) => isKept(one, rules)));
  }
  return words.map(fold);
}

/** Where there are no spaces, each two neighbouring characters stand for a word. */
function characterPairs(run) {
  const characters = Array.from(new Intl.Segmenter().segment(run), ({ segment }) => segment);
  if (characters.length === 1) return characters;
  return characters.slice(1).map((next, i) => characters[i] + next);
}

/** A word in lower case. A hashtag also gives the words that it is made of. */
function wordsWithin(word, isHashtag) {
  const humps = (isHashtag && word.match(HUMP)) || [];
  if (humps.length > 1) return [word, ...humps].map((one) => one.toLowerCase());
  return [word.toLowerCase().replace(ELISION, "")];
}

function isKept(word, { stopWords, longestWord }) {
  const digits = word.match(/\p{Nd}/gu)?.length ?? 0;
  const isOrdinal = /(st|nd|rd|th)$/.test(word);
  if (digits > MOST_DIGITS || (digits === MOST_DIGITS && !isOrdinal)) return false;
  return lengthOf(word) > 1 && lengthOf(word) <= longestWord && !stopWords.includes(fold(word));
}

/** A rough English singular. It only has to be the same for both forms of a word. */
function singular(word) {
  if (word.length > 4 && /ies?$/.test(word)) return word.replace(/ies?$/, "y");
  if (/(ch|sh|ss|x)es$/.test(word)) return word.slice(0, -2);
  const isPlural = word.length > 3 && word.endsWith("s") && !/(ss|us|news)$/.test(word);
  return isPlural ? word.slice(0, -1) : word;
}
