// A query's words, by the rules of text/tokens.py. Tests hold the two together.

const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}ー\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
const SPACED = `(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}])`;
const WORD = new RegExp(`([${UNSPACED}]+)|(#?)(${SPACED}+(?:['&]${SPACED}+)*)`, "gu");
const IS_UNSPACED = new RegExp(`^[${UNSPACED}]`, "u");
const CONTACT = /(?:https?:\/\/|www\.)[!-~]+|\S*@\S+|[a-z0-9.-]+\.(?:com|org|net|edu|gov|info|io)(?![a-z])(?:\/[!-~]*)?/giu;
const HUMP = /\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{M}]+|\p{N}+/gu;
const ELISION = /^(?:[ldj]|qu|dell|all|nell)'(?=[\p{L}\p{M}\p{N}]{3})/u;
const ACCENT = /(?<=[\p{sc=Latin}\p{sc=Greek}])\p{M}+/gu;
const PLAIN = { "'": "", ø: "o", æ: "ae", œ: "oe", ł: "l", đ: "d", ı: "i", ß: "ss", ς: "σ" };

const lengthOf = (word) => [...word].length;

function fold(word) {
  return word.toLowerCase().normalize("NFD").replace(ACCENT, "").normalize("NFC").replace(/['øæœłđıßς]/g, (letter) => PLAIN[letter]);
}

function tokens(text, { stopWords, longestWord }) {
  const isWord = (word) => {
    const digits = word.match(/\p{Nd}/gu)?.length ?? 0;
    const phoneLike = digits > 3 || (digits === 3 && !/(st|nd|rd|th)$/.test(word));
    return lengthOf(word) > 1 && lengthOf(word) <= longestWord && !phoneLike && !stopWords.includes(fold(word));
  };
  const found = text.normalize("NFKC").replace(CONTACT, " ").replaceAll("’", "'").matchAll(WORD);
  return [...found].flatMap(([, unspaced, hashtag, word]) => {
    if (unspaced) {
      const characters = Array.from(new Intl.Segmenter().segment(unspaced), ({ segment }) => segment);
      return characters.length > 1 ? characters.slice(1).map((next, i) => characters[i] + next) : characters;
    }
    const humps = (hashtag && word.match(HUMP)) || [];
    return (humps.length > 1 ? [word, ...humps] : [word.toLowerCase().replace(ELISION, "")]).map((one) => one.toLowerCase()).filter(isWord);
  }).map(fold);
}

function singular(word) {
  if (word.length > 4 && /ies?$/.test(word)) return word.replace(/ies?$/, "y");
  if (/(ch|sh|ss|x)es$/.test(word)) return word.slice(0, -2);
  return word.length > 3 && word.endsWith("s") && !/(ss|us|news)$/.test(word) ? word.slice(0, -1) : word;
}
