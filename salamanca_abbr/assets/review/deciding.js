// Making, reopening and undoing decisions.

import { checked, isJoin, lineAt, mayJoin, proposedJoin } from "review/book.js";
import { inText, move, moveToOpen, selected, selectNextOpen } from "review/moving.js";
import { notify, state } from "review/state.js";
import { record } from "review/storage.js";
import { cut, isJoined, isOpen, readingOf, superseded, wordsAtEnd } from "review/words.js";

const isAlone = () => inText() || state.caseAt !== null;
const isException = ({ place }) => state.decided.get(place)?.alone || checked.has(place);

// The items that a key acts on. A ruling on a group leaves its exceptions standing.
export const targets = () =>
  selected().filter((item) => !superseded.has(item) && (isAlone() || !isException(item)));

function stamped(changes) {
  const time = new Date().toISOString();
  return changes.map(([place, decision]) => [place, decision && { ...decision, time }]);
}

// Records `changes` as one step that can be undone.
export function change(changes, { keepTimes = false } = {}) {
  if (!changes.length) return;
  const { view, shown, at, caseAt, page, cursor } = state;
  const reverse = changes.map(([place]) => [place, state.decided.get(place) ?? null]);
  state.undoable.push({ reverse, selection: { view, shown, at, caseAt, page, cursor } });
  record(keepTimes ? changes : stamped(changes));
}

export function undo() {
  const last = state.undoable.pop();
  if (!last) return;
  record(stamped(last.reverse));
  Object.assign(state, last.selection);
}

// The decided words that stop being words when the line end at `place` is given `reading`.
function displaced(place, reading) {
  const at = lineAt.get(place);
  if (!isJoin(place) || !mayJoin(at) || (reading ?? proposedJoin(at)) === isJoined(at)) return [];
  const [left, right] = [cut(at).pieces.at(-1), cut(at + 1).pieces[0]];
  const meet = left?.decided === right?.decided || (left?.closes && right?.opens);
  return meet ? [left?.decided, right?.decided].filter(Boolean) : [];
}

function rule(changes) {
  const lost = [...new Set(changes.flatMap(([place, decision]) => displaced(place, decision?.reading)))];
  const names = lost.slice(0, 3).map((place) => state.decided.get(place).printed).join(", ");
  change([...lost.map((place) => [place, null]), ...changes]);
  if (lost.length) notify(`The words at this line end have changed, so ${names} is reopened.`, "Undo", undo);
}

const ruling = ({ place, printed }, reading) =>
  [place, { place, printed, reading, ...(isAlone() && { alone: true }) }];

function goOn() {
  if (inText()) moveToOpen();
  else if (state.caseAt !== null && state.caseAt + 1 < state.shown[state.at].items.length) move(1);
  else selectNextOpen(state.at);
}

function refuse() {
  if (selected().some((item) => !superseded.has(item))) {
    notify("Each of these was decided alone or in an earlier round, and stays so. Press → to change one.");
  } else if (selected().length) notify("This is no longer a word of the text. Click the word that has replaced it.");
}

export function decide(reading) {
  const items = targets();
  if (reading === undefined) return;
  if (!items.length) return refuse();
  const turned = items.filter((item) => isJoin(item.place) && isJoined(item.first) !== reading);
  rule(items.map((item) => ruling(item, reading)));
  const toCheck = turned.some((item) => wordsAtEnd(item.first).some((word) => word.proposed || word.odds));
  if (!toCheck && !inText()) goOn();
}

// Accepts what is shown for each undecided item. It never changes a decision.
export function accept() {
  const shown = (item) => (isJoin(item.place) ? isJoined(item.first) : readingOf(item));
  rule(targets().filter(isOpen).map((item) => ruling(item, shown(item))));
  goOn();
}

export function reject() {
  const [item] = selected();
  if (item) decide(isJoin(item.place) ? !item.proposed : null);
}

export function reopen() {
  if (!targets().length) return refuse();
  rule(targets().filter(({ place }) => state.decided.has(place)).map((item) => [item.place, null]));
}

export function decideTyped(text) {
  const typed = text.replace(/[\s\p{Cc}\p{Cs}\ufffe\uffff⦃⦄]+/gu, " ").trim().normalize();
  if (typed) decide(typed === selected()[0].printed ? null : typed);
}
