// What is selected, and moving the selection.

import { isJoin, lines, pages } from "review/book.js";
import { isFound, matchingGroups, matchingLines } from "review/find.js";
import { notify, state } from "review/state.js";
import { endOf, isOpen, itemsLike, wordsOn } from "review/words.js";

const within = (index, length) => Math.max(0, Math.min(index, length - 1));
export const inText = () => state.view === "text";

// The items that are selected: a group, one of its cases, or the item at the cursor.
export function selected() {
  if (inText()) return state.cursor ? [state.cursor] : [];
  const items = state.shown[state.at]?.items ?? [];
  return state.caseAt === null ? items : [items[state.caseAt]];
}

export function selectGroup(at, caseAt = null) {
  state.view = "cases";
  state.at = within(at, state.shown.length);
  const size = state.shown[state.at]?.items.length;
  state.caseAt = caseAt === null || !size ? null : within(caseAt, size);
}

export function selectInText(item, line = item.first) {
  Object.assign(state, { view: "text", cursor: item, page: lines[line].page });
}

const itemsOn = (at) => [...wordsOn(at).filter((word) => word.first === at), endOf(at)].filter(Boolean);

export function selectLine(at) {
  const words = wordsOn(at);
  selectInText(words.find(isFound) ?? itemsOn(at)[0] ?? null, at);
}

export function selectPage(page) {
  if (pages.length) selectLine(pages[within(page, pages.length)].lines[0]);
}

export function showView(view) {
  const [item] = selected();
  if (view === "cases") state.view = view;
  else if (item) selectInText(item);
  else selectPage(state.page);
}

export function search(query, filter = state.filter) {
  Object.assign(state, { query, filter, at: 0, caseAt: null });
  state.shown = matchingGroups();
  state.hits = matchingLines();
}

export function selectHit(step) {
  const { hits, cursor } = state;
  const now = inText() && cursor ? hits.findIndex((at) => at === cursor.first) : -1;
  if (hits.length) selectLine(hits.at((now + step) % hits.length));
}

// Lists every place that is printed like the selected one, whether or not the model proposed it.
export function selectAllLike() {
  const [item] = selected();
  const items = item ? itemsLike(item) : [];
  if (!items.length) return;
  const options = [...new Set([item, ...items].flatMap((one) => optionsOf(one)))];
  const group = { printed: item.printed, options, isJoin: isJoin(item.place), items, isGathered: true };
  state.shown = [group, ...state.shown.filter((other) => !other.isGathered)];
  selectGroup(0);
}

export const optionsOf = ({ group, place, proposed }) =>
  group?.options ?? (isJoin(place) ? [proposed, !proposed] : [proposed]);

export function selectNextOpen(from) {
  const hasOpen = (group) => group.items.some(isOpen);
  const later = state.shown.findIndex((group, at) => at >= from && hasOpen(group));
  const next = later >= 0 ? later : state.shown.findIndex(hasOpen);
  if (next < 0 && state.unsaved.size && !state.notice) notify("Everything shown is decided. Press S to save.");
  selectGroup(next >= 0 ? next : state.at);
}

// The line after or before `at` as the pages show them, or undefined.
function neighbour(at, step) {
  const { page } = lines[at];
  const own = pages[page].lines;
  return own[own.indexOf(at) + step] ?? pages[page + step]?.lines.at(step > 0 ? 0 : -1);
}

// Moves the cursor to the nearest item in that direction that passes `test`.
export function stepInText(step, test = () => true) {
  const { cursor } = state;
  let at = cursor?.first ?? pages[state.page]?.lines[0];
  for (; at !== undefined; at = neighbour(at, step)) {
    const items = step > 0 ? itemsOn(at) : itemsOn(at).reverse();
    const item = items.slice(items.findIndex(({ place }) => place === cursor?.place) + 1).find(test);
    if (item) return selectInText(item);
  }
}

export function move(step) {
  const { at, caseAt, cursor, page } = state;
  if (!inText()) return caseAt === null ? selectGroup(at + step) : selectGroup(at, caseAt + step);
  if (Math.abs(step) > 1) return selectPage(page + (Number.isFinite(step) ? Math.sign(step) : step));
  stepInText(step, (item) => item.first !== cursor?.first && item.place === itemsOn(item.first)[0].place);
}

export function moveSideways(step) {
  if (inText()) stepInText(step);
  else selectGroup(state.at, step > 0 ? state.caseAt ?? 0 : null);
}

export function moveToOpen() {
  if (inText()) stepInText(1, (item) => item.odds && isOpen(item));
  else selectNextOpen(state.at + 1);
}
