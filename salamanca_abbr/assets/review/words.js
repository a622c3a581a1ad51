// The words of the text as `infer` will write them, given the decisions so far.
//
// A line is cut into pieces. The file's own marks come first, then decisions, then the model's
// cases, and what is left falls into plain words. Pieces on either side of a join make one word.

import { cases, checked, data, isJoin, lines, mayJoin, proposedJoin, rangesOf } from "review/book.js";
import { linesOf, state, watchers } from "review/state.js";

const PLAIN_WORD = /(?:[^\s\p{P}=¬\u00ad]|(?<=q\p{M}?);)+|[⁊&]/gu;
const SIGN = /[^a-zſ]/i;
const ONLY_HYPHENS = new RegExp(`^[${data.hyphens}]*$`);

export const readingOf = (item) =>
  state.decided.has(item.place) ? state.decided.get(item.place).reading : item.proposed;

const decidedOn = (at) => [...(state.decidedOn.get(at) ?? [])];

export function isJoined(at) {
  if (!mayJoin(at)) return proposedJoin(at);
  const spans = (place) => linesOf(place).at(-1) > at;
  return state.decided.get(lines[at].place)?.reading ??
    (proposedJoin(at) || decidedOn(at).some(spans));
}

export const isChanged = (at) => at >= 0 && isJoined(at) !== proposedJoin(at);

// A place counts decomposed characters without spaces. Here is where each of them starts.
function countedOffsets(text) {
  const offsets = [];
  let offset = 0;
  for (const char of text) {
    if (char !== " " && char !== data.uncounted) offsets.push(offset);
    offset += char.length;
  }
  return offsets;
}

// The line's decomposed text, and its pieces from left to right.
export function cut(at) {
  const text = lines[at].text.normalize("NFD");
  const offsets = countedOffsets(text);
  const pieces = [];
  const add = ([start, end], facts) => {
    if (end > offsets.length || pieces.some((old) => old.start < end && start < old.end)) return;
    const from = offsets[start] ?? text.length;
    const last = offsets[end - 1];
    const to = end > start ? last + (text.codePointAt(last) > 0xffff ? 2 : 1) : from;
    pieces.push({ at, start, end, from, to, printed: text.slice(from, to).normalize(), ...facts });
  };
  const rangeHere = (place) => rangesOf(place)[at - linesOf(place)[0]];
  for (const [start, end, given] of lines[at].given) add([start, end], { given });
  for (const place of decidedOn(at).reverse()) {
    const holds = state.decided.get(place).reading === null || linesOf(place).slice(0, -1).every(isJoined);
    if (holds) add(rangeHere(place), { decided: place });
  }
  for (const item of lines[at].cases) {
    add(rangeHere(item.place), { item, share: item.shares?.[at - item.first] ?? item.proposed });
  }
  let rest = text;
  for (const { from, to } of pieces) rest = rest.slice(0, from) + " ".repeat(to - from) + rest.slice(to);
  for (const found of rest.matchAll(PLAIN_WORD)) {
    const start = offsets.indexOf(found.index);
    add([start, start + [...found[0]].length], {});
  }
  pieces.sort((a, b) => a.start - b.start || a.end - b.end);
  if (pieces.length) {
    pieces[0].opens = pieces[0].from === 0;
    pieces.at(-1).closes = ONLY_HYPHENS.test(text.slice(pieces.at(-1).to));
  }
  return { text, pieces };
}

function runsOn(left, right) {
  if (!left || !right || "given" in left || "given" in right) return false;
  if (left.decided || right.decided) return left.decided === right.decided;
  if (left.item && left.item === right.item) return true;
  return left.closes && right.opens && (isChanged(left.at) || !(left.item || right.item));
}

function wordOf(pieces) {
  const [first, last] = [pieces[0].at, pieces.at(-1).at];
  const place = `${lines[first].place}:${pieces.map(({ start, end }) => `${start}-${end}`).join("+")}`;
  const printed = pieces.map((piece) => piece.printed).join("").normalize();
  const isPartOfRejected = pieces[0].decided && pieces[0].decided !== place;
  if (isPartOfRejected) return { place, printed, proposed: null, first, last, isPartOfRejected };
  if (cases.has(place)) return cases.get(place);
  const share = (piece) => (piece.printed.search(SIGN) >= 0 && piece.share) || piece.printed;
  const shares = pieces.map(share).join("").normalize();
  const [proposed, confidence] = data.spare[place] ?? [shares === printed ? null : shares];
  const odds = confidence && [confidence];
  return { place, printed, proposed, first, last, odds, isRemnant: pieces.some((piece) => piece.item) };
}

// `cut`, where each piece has the `word` that it is part of, unless the file has marked it.
export function layOut(at) {
  const line = cut(at);
  for (const piece of line.pieces.filter((one) => !("given" in one))) {
    const chain = [piece];
    for (let own = line.pieces; chain[0] === own[0] && chain[0].at > 0 && isJoined(chain[0].at - 1);) {
      own = cut(chain[0].at - 1).pieces;
      if (runsOn(own.at(-1), chain[0])) chain.unshift(own.at(-1));
    }
    for (let own = line.pieces; chain.at(-1) === own.at(-1) && isJoined(chain.at(-1).at);) {
      own = cut(chain.at(-1).at + 1).pieces;
      if (runsOn(chain.at(-1), own[0])) chain.push(own[0]);
    }
    piece.word = wordOf(chain);
  }
  return line;
}

export const wordsOn = (at) => layOut(at).pieces.flatMap((piece) => piece.word ?? []);

// The end of line `at` as an item, if it can be decided.
export function endOf(at) {
  if (!mayJoin(at)) return null;
  const { place } = lines[at];
  const printed = [cut(at).pieces.at(-1), cut(at + 1).pieces[0]].map((piece) => piece?.printed ?? "…");
  return cases.get(place) ??
    { place, printed: printed.join(" "), proposed: proposedJoin(at), first: at, last: at + 1 };
}

// The word that runs over the end of line `at`, or the two words that it parts.
export function wordsAtEnd(at) {
  const words = [layOut(at).pieces.at(-1)?.word, layOut(at + 1).pieces[0]?.word].filter(Boolean);
  return words[0]?.place === words[1]?.place ? words.slice(0, 1) : words;
}

// Every item of the text that is printed like `item`.
export function itemsLike(item) {
  const found = [];
  const [left] = item.printed.split(" ");
  lines.forEach(({ text }, at) => {
    if (isJoin(item.place)) {
      if (text.includes(left)) found.push(endOf(at));
    } else if (text.includes(left) || (isJoined(at) && mayBegin(text, left))) {
      found.push(...wordsOn(at).filter((word) => word.first === at));
    }
  });
  return found.filter((other) => other?.printed === item.printed);
}

const mayBegin = (text, word) => text.slice(text.lastIndexOf(" ") + 1).includes(word[0]);

// Cases that are no words any more, because a join has changed or another decision covers them.
export const superseded = new Set();

const isIrregular = (at) =>
  isChanged(at) || isChanged(at - 1) || decidedOn(at).some((place) => !cases.has(place));

watchers.push((touched) => {
  const doubtful = new Set();
  for (const at of touched) {
    for (const near of [at, at + 1]) {
      const own = lines[near]?.cases ?? [];
      const irregular = own.length && isIrregular(near);
      for (const item of own) if (irregular || superseded.has(item)) doubtful.add(item);
    }
  }
  for (const item of doubtful) {
    if (wordsOn(item.first).includes(item)) superseded.delete(item);
    else superseded.add(item);
  }
});

export const isDecided = ({ place }) => state.decided.has(place) || checked.has(place);
export const isOpen = (item) => !isDecided(item) && !superseded.has(item);

// Undecided words that the model has not read as they now stand. The file names their readings,
// so that `infer` writes what the page shows.
export function unreadWords() {
  const words = [...superseded].flatMap((item) => linesOf(item.place).flatMap(wordsOn))
    .filter((word) => word.isRemnant);
  const touched = new Set([...state.decided.keys()].flatMap(linesOf));
  for (const at of touched) if (lines[at] && isChanged(at)) words.push(...wordsAtEnd(at));
  const unread = words.filter((word) => isOpen(word) && !word.isPartOfRejected);
  return [...new Map(unread.map((word) => [word.place, word])).values()];
}
