// All that changes while the page is open. Other modules keep only caches of what follows from it.

import { groups, isJoin, lineAt, linePlace, rangesOf } from "review/book.js";

export const state = {
  decided: new Map(), // by place; it keeps decisions whose line is not on this page, too
  reopened: new Map(), // when each place was reopened
  decidedOn: new Map(), // for the index of a line, the places of the decided words that touch it
  unsaved: new Set(), // places that have changed since the file was saved
  undoable: [],
  stored: false, // whether the browser keeps the work

  view: "cases", // or "text"
  query: "",
  filter: "all",
  shown: groups, // the list of the cases view
  at: 0, // the current group in that list
  caseAt: null, // its current case, or null for the whole group
  page: 0, // the page of the text view
  cursor: null, // the current item there
  hits: [], // the lines that match the query
  typing: false,
  notice: null, // { text, label, action }
};

export function notify(text, label, action) {
  state.notice = { text, label, action };
}

export function linesOf(place) {
  const first = lineAt.get(linePlace(place));
  if (first === undefined) return [];
  return isJoin(place) ? [first] : rangesOf(place).map((_, offset) => first + offset);
}

// Functions that are told the lines on which decisions have changed.
export const watchers = [];

// `changes` are pairs of a place and its decision, or null to reopen it.
export function apply(changes, time = "") {
  const touched = new Set();
  for (const [place, decision] of changes) {
    state.decided.delete(place); // the file lists decisions in the order in which they were made
    state.reopened.delete(place);
    if (decision) state.decided.set(place, decision);
    else state.reopened.set(place, time);
    for (const at of linesOf(place)) {
      touched.add(at);
      if (isJoin(place)) continue;
      if (!state.decidedOn.has(at)) state.decidedOn.set(at, new Set());
      state.decidedOn.get(at).delete(place);
      if (decision) state.decidedOn.get(at).add(place);
    }
  }
  for (const watcher of watchers) watcher(touched);
}
