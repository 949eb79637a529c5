// Which word a misspelt one was meant to be, as text/spelling.py and errors.py have it.
// Tests hold the two together.

// Letters that spell one sound are made the same. Then the vowels and silent letters are dropped.
const SOUND_RULES = [
  [/ph/g, "f"],
  [/c(?=[eiy])/g, "s"],
  [/[cq]/g, "k"],
  [/[xz]/g, "s"],
  [/^[aeiouy]/, "a"],
  [/(?<=.)[aeiouyh]/gu, ""],
];
const PENALTY_AN_EDIT = 3;
const SLIP_COST = 0.5; // In edits. A slip swaps two letters, doubles one or fails to.

// The candidates are the words within so many plain edits.
const USUAL_SEARCH = 2;
const WIDEST_SEARCH = 3;

const CLOSE_SPELLINGS = 3; // So many words are offered for one that cannot be corrected.
const LEAST_IN_COMMON = 0.6; // The share of their letters that they have in common with it.
const MOST_SPELLINGS_COMPARED = 20000;

const undoubled = (word) => word.replace(/(.)\1+/gu, "$1");

/** A word's consonants, roughly as they are heard. */
function sound(word) {
  let heard = word;
  for (const [pattern, replacement] of SOUND_RULES) heard = heard.replace(pattern, replacement);
  return undoubled(heard);
}

/** How many letters must be added, dropped, changed, or swapped with the next. */
function editDistance(firstWord, secondWord) {
  const first = [...firstWord];
  const second = [...secondWord];
  let twoAbove;
  let above = Array.from({ length: second.length + 1 }, (_, j) => j);
  for (let i = 0; i < first.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < second.length; j++) {
      const isSwap = i > 0 && j > 0 && first[i] === second[j - 1] && first[i - 1] === second[j];
      const bySwapping = isSwap ? twoAbove[j - 1] + 1 : Infinity;
      const byChanging = above[j] + (first[i] === second[j] ? 0 : 1);
      row.push(Math.min(bySwapping, byChanging, above[j + 1] + 1, row[j] + 1));
    }
    twoAbove = above;
    above = row;
  }
  return above.at(-1);
}

/** The known word that was most likely meant, or null if none is within the `mostCost`. */
function likeliestSpelling(word, known, logPrior, mostCost) {
  const mostEdits = mostCost >= WIDEST_SEARCH ? WIDEST_SEARCH : USUAL_SEARCH;
  let best = null;
  let bestLikelihood = -Infinity;
  for (const candidate of known) {
    if (!isWithinEdits(word, candidate, mostEdits)) continue;
    const cost = correctionCost(word, candidate);
    const likelihood = logPrior(candidate) - PENALTY_AN_EDIT * cost;
    if (cost > mostCost || likelihood <= bestLikelihood) continue;
    best = candidate;
    bestLikelihood = likelihood;
  }
  return best;
}

/** Two quick checks spare nearly all words the count of their edits. */
function isWithinEdits(word, other, mostEdits) {
  if (Math.abs(lengthOf(word) - lengthOf(other)) > mostEdits) return false;
  const strangers = [...other].filter((letter) => !word.includes(letter));
  return strangers.length <= mostEdits && editDistance(word, other) <= mostEdits;
}

/** An edit costs 1, or 2 if it changes the sound. */
function correctionCost(word, meant) {
  const letters = [...word];
  for (let i = 1; i < letters.length; i++) {
    const swapped = letters.toSpliced(i - 1, 2, letters[i], letters[i - 1]);
    if (swapped.join("") === meant) return SLIP_COST;
  }
  const butForDoubling = editDistance(undoubled(word), undoubled(meant)) + SLIP_COST;
  const inWriting = Math.min(editDistance(word, meant), butForDoubling);
  return inWriting + editDistance(sound(word), sound(meant));
}

/** The few known words that have most in common with one, as Python's difflib picks them. */
function closeSpellings(word, known) {
  const largestGap = Math.max(4, Math.floor(word.length / 2));
  const ofLikeLength = known.filter((other) => Math.abs(other.length - word.length) <= largestGap);
  const startsAlike = (other) => other.slice(0, 2) === word.slice(0, 2);
  ofLikeLength.sort((first, second) => startsAlike(second) - startsAlike(first));

  const close = [];
  for (const other of ofLikeLength.slice(0, MOST_SPELLINGS_COMPARED)) {
    const share = (2 * lettersInCommon(other, word)) / (other.length + word.length);
    if (share >= LEAST_IN_COMMON) close.push({ other, share });
  }
  // Of equals, the last in the alphabet comes first.
  close.sort(
    (first, second) => second.share - first.share || (first.other < second.other ? 1 : -1),
  );
  return close.slice(0, CLOSE_SPELLINGS).map(({ other }) => other);
}

/** The letters of two words' longest common run, and then of those before it and after it. */
function lettersInCommon(first, second) {
  let longest = { inFirst: 0, inSecond: 0, length: 0 };
  for (let i = 0; i < first.length; i++) {
    for (let j = 0; j < second.length; j++) {
      let length = 0;
      while (i + length < first.length && first[i + length] === second[j + length]) length++;
      if (length > longest.length) longest = { inFirst: i, inSecond: j, length };
    }
  }
  const { inFirst, inSecond, length } = longest;
  if (!length) return 0;
  const before = lettersInCommon(first.slice(0, inFirst), second.slice(0, inSecond));
  const after = lettersInCommon(first.slice(inFirst + length), second.slice(inSecond + length));
  return before + length + after;
}
