// Find, in the print and in the readings, whatever the case, the strokes, ſ, u and v, or i and j.

import { groups, lines } from "review/book.js";
import { state, watchers } from "review/state.js";
import { isJoined, isOpen, layOut, readingOf } from "review/words.js";

const LINES_AT_ONCE = 100; // few enough that a key press does not wait for them
const FORMS = { v: "u", j: "i", æ: "ae", œ: "oe", ꝛ: "r", ꝺ: "d" };
const fold = (text) =>
  text.normalize("NFKD").toLowerCase().replace(/[\p{M}vjæœꝛꝺ]/gu, (char) => FORMS[char] ?? "");

// For each line, its printed and its expanded text. A broken word is whole where it starts.
const index = [];

function searchable(at) {
  if (index[at]) return index[at];
  const { text, pieces } = layOut(at);
  const both = ["", ""];
  let done = 0;
  for (const { from, to, printed, given, word } of pieces) {
    let forms = [printed, given];
    if (word) forms = word.first === at ? [word.printed, readingOf(word) ?? word.printed] : ["", ""];
    forms.forEach((form, kind) => (both[kind] += text.slice(done, from) + form));
    done = to;
  }
  const rest = isJoined(at) && pieces.at(-1)?.closes ? "" : text.slice(done);
  return (index[at] = both.map((form) => fold(form + rest).trim()));
}

watchers.push((touched) => {
  for (const at of touched) index[at] = index[at + 1] = undefined;
  for (const at of touched) if (at) index[at - 1] = undefined;
});

export function indexWhileIdle(from = 0) {
  const to = Math.min(from + LINES_AT_ONCE, lines.length);
  for (let at = from; at < to; at++) searchable(at);
  if (to < lines.length) setTimeout(indexWhileIdle, 0, to);
}

const wanted = () => fold(state.query).trim().replace(/\s+/g, " ");

export function matchingLines() {
  const sought = wanted();
  const hits = [];
  for (let at = 0; sought && at < lines.length; at++) {
    const runsOn = sought.includes(" ") && lines[at].end !== "last";
    const startsHere = (form, kind) => {
      const found = (runsOn ? `${form} ${searchable(at + 1)[kind]}` : form).indexOf(sought);
      return found >= 0 && found < form.length;
    };
    if (searchable(at).some(startsHere)) hits.push(at);
  }
  return hits;
}

export function isFound(word) {
  const forms = [word.printed, readingOf(word) ?? ""].map(fold);
  return wanted().split(" ").some((sought) => sought && forms.some((form) => form.includes(sought)));
}

const FILTERS = {
  all: () => true,
  words: (group) => !group.isJoin,
  joins: (group) => group.isJoin,
  open: (group) => group.items.some(isOpen),
  changed: (group) => group.items.some((item) => readingOf(item) !== item.proposed),
};
const groupTexts = new Map();

export function matchingGroups() {
  const sought = wanted();
  const typed = new Set();
  const matching = new Map(); // by reading, since most recur
  for (const { printed, reading } of sought ? state.decided.values() : []) {
    if (!matching.has(reading)) matching.set(reading, typeof reading === "string" && fold(reading).includes(sought));
    if (matching.get(reading)) typed.add(printed);
  }
  const matches = (group) => {
    const proposed = group.isJoin ? group.printed.replace(" ", "") : group.options[0] ?? "";
    if (!groupTexts.has(group)) groupTexts.set(group, fold(`${group.printed}\n${proposed}`));
    return typed.has(group.printed) || groupTexts.get(group).includes(sought);
  };
  return groups.filter((group) => FILTERS[state.filter](group) && (!sought || matches(group)));
}
