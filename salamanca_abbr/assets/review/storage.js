// The browser logs each change at once, and every page replays the log when it opens.
//
// An entry is { page, sample, time, changes }, or has `saved` when the file was saved. Release 0.3.0
// wrote to the same log, without `sample` and `time`.

import { data, lineAt, linePlace } from "review/book.js";
import { apply, notify, state } from "review/state.js";

const NAME = "salamanca-abbr-review";
const SAME_BOOK = 0.5; // the share of a page's known lines that must be here; set by hand
const otherTabs = new BroadcastChannel(NAME);
let database = null;

const outcome = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

function cannotKeep() {
  state.stored = false;
  notify("This browser cannot keep your work when the page closes. Save your decisions.");
}

const isHere = (place) => lineAt.has(linePlace(place));

// All the work on this book counts, even on lines that have since changed. Of other pages' work,
// only what is on these very lines does.
function replay(entries) {
  const parsed = entries.map((entry) => ({ ...entry, changes: JSON.parse(entry.changes) }));
  const known = new Map();
  for (const { page, sample, changes } of parsed) {
    const count = known.get(page) ?? known.set(page, { all: 0, here: 0 }).get(page);
    for (const place of sample ?? changes.map(([changed]) => changed)) {
      count.all += 1;
      count.here += isHere(place);
    }
  }
  for (const { page, time, changes, saved } of parsed) {
    const { all, here } = known.get(page);
    const sameBook = page === data.id || (here > 0 && here >= SAME_BOOK * all);
    const own = sameBook ? changes : changes.filter(([place]) => isHere(place));
    if (own.length) apply(own, time);
    for (const [place] of own) state.unsaved.add(place);
    if (saved && sameBook) state.unsaved.clear();
  }
}

export async function restore(onChange) {
  otherTabs.onmessage = ({ data: entry }) => {
    replay([entry]);
    onChange();
  };
  try {
    const opening = indexedDB.open(NAME, 1);
    opening.onupgradeneeded = () =>
      opening.result.createObjectStore("log", { autoIncrement: true }).createIndex("page", "page");
    database = await outcome(opening);
    database.onabort = () => {
      cannotKeep();
      onChange();
    };
    replay(await outcome(database.transaction("log").objectStore("log").getAll()));
    state.stored = true;
  } catch {
    cannotKeep();
  }
}

// Applies `changes`, here and in other tabs, and logs them.
export function record(changes, saved = false) {
  const time = new Date().toISOString();
  const entry = { page: data.id, sample: data.sample, time, changes: JSON.stringify(changes), saved };
  replay([entry]);
  otherTabs.postMessage(entry);
  if (!state.stored) return;
  try {
    const transaction = database.transaction("log", "readwrite");
    transaction.objectStore("log").add(entry);
    transaction.commit();
  } catch {
    cannotKeep(); // the browser has closed the database
  }
}
