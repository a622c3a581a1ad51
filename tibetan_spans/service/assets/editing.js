// What the keys, the buttons and the mouse do to the open sheet.

import { neighbour } from "./text.js";
import { $, draw, offsetAt, placeChooser } from "./view.js";

const DOUBLE_CLICK = 600; // ms

const ACTIONS = {
  next: sheet => sheet.step(1),
  previous: sheet => sheet.step(-1),
  accept: sheet => sheet.accept(),
  remove: sheet => sheet.remove(),
  undo: sheet => sheet.undo(),
  weak: sheet => sheet.toggleWeak(),
  add: sheet => sheet.place(sheet.current?.end ?? 0),
  between: sheet => {
    sheet.showMiddle = !sheet.showMiddle;
    if (sheet.inMiddle(sheet.cursor ?? sheet.current ?? {})) sheet.choose(null);
  },
  "start-back": sheet => sheet.moveEdge("start", -1),
  "start-on": sheet => sheet.moveEdge("start", 1),
  "end-back": sheet => sheet.moveEdge("end", -1),
  "end-on": sheet => sheet.moveEdge("end", 1),
  TITLE: sheet => sheet.label("TITLE"),
  AUTHOR: sheet => sheet.label("AUTHOR"),
  TRANSLATOR: sheet => sheet.label("TRANSLATOR"),
};
const KEYS = {
  1: ACTIONS.TITLE, 2: ACTIONS.AUTHOR, 3: ACTIONS.TRANSLATOR,
  u: ACTIONS.undo, "Ctrl+z": ACTIONS.undo, h: ACTIONS.weak, m: ACTIONS.between,
};
const SPAN_KEYS = {
  ...KEYS,
  ArrowDown: ACTIONS.next, ArrowUp: ACTIONS.previous, Enter: ACTIONS.accept, n: ACTIONS.add,
  x: ACTIONS.remove, Delete: ACTIONS.remove, Backspace: ACTIONS.remove,
  ArrowLeft: ACTIONS["end-back"], "Shift+ArrowLeft": ACTIONS["start-back"],
  ArrowRight: ACTIONS["end-on"], "Shift+ArrowRight": ACTIONS["start-on"],
};
const CURSOR_KEYS = {
  ...KEYS,
  ArrowLeft: sheet => sheet.moveCursor(-1), "Shift+ArrowLeft": sheet => sheet.stretchCursor(-1),
  ArrowRight: sheet => sheet.moveCursor(1), "Shift+ArrowRight": sheet => sheet.stretchCursor(1),
  ArrowUp: sheet => sheet.moveCursor(-1, true), ArrowDown: sheet => sheet.moveCursor(1, true),
  Home: sheet => sheet.place(0), End: sheet => sheet.place(sheet.text.length),
  Escape: sheet => sheet.choose(sheet.current),
};

/** The name of a key, or null if it is meant for a field, a dialog or a button. */
export function keyName(event) {
  if (event.altKey || event.target.closest("input, select, dialog")) return null;
  if (event.key === "Enter" && event.target.closest("button, summary")) return null;
  // A Tibetan keyboard types other signs, so there the key's place counts.
  const place = /^(?:Key|Digit)(.)$/.exec(event.code)?.[1];
  const key = place && !/^[a-z?]$/i.test(event.key) ? place : event.key;
  const prefix = event.ctrlKey || event.metaKey ? "Ctrl+" : event.shiftKey && key.length > 1 ? "Shift+" : "";
  return prefix + (key.length > 1 ? key : key.toLowerCase());
}

function offsetUnder({ clientX, clientY }) {
  const caret = document.caretPositionFromPoint?.(clientX, clientY);
  return caret ? offsetAt(caret.offsetNode, caret.offset) : null;
}

/** Let the user edit the sheet that `editable` gives, if any; `edited` hears of each change. */
export function listen(editable, edited) {
  function apply(action, follow = true) {
    const sheet = editable();
    if (!sheet) return;
    action(sheet);
    sheet.showMiddle ||= sheet.inMiddle(sheet.cursor ?? sheet.current ?? {});
    draw(sheet, follow);
    edited();
  }

  function drag(edge) {
    const stop = new AbortController(), { signal } = stop;
    let moved = false;
    document.body.classList.add("dragging");
    addEventListener("pointermove", event => apply(sheet => {
      const offset = offsetUnder(event);
      if (offset === null) return;
      const found = edge === "end" ? neighbour(sheet.text, offset, "start", -1) : neighbour(sheet.text, offset, "end", 1);
      if (!found || (!sheet.showMiddle && sheet.inMiddle({ ...sheet.current, [edge]: found[edge] }))) return;
      moved = sheet.change({ [edge]: found[edge] }, !moved) || moved;
    }, false), { signal });
    signal.onabort = () => document.body.classList.remove("dragging");
    for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => stop.abort(), { signal });
  }

  /** A selection becomes the cursor, and a click chooses a span. */
  function release(event) {
    const selection = getSelection(), range = selection.rangeCount ? selection.getRangeAt(0) : new Range();
    const start = offsetAt(range.startContainer, range.startOffset);
    const end = offsetAt(range.endContainer, range.endOffset) ?? start + range.toString().trimEnd().length;
    const clicked = event.target.closest("mark")?.span;
    apply(sheet => {
      const unseen = !sheet.showMiddle && sheet.inMiddle({ start, end });
      if (start !== null && start < end && !unseen) sheet.select(start, end);
      else sheet.choose(clicked?.label ? clicked : sheet.current);
      selection.removeAllRanges();
    }, false);
  }

  addEventListener("keydown", event => {
    const action = (editable()?.cursor ? CURSOR_KEYS : SPAN_KEYS)[keyName(event)];
    if (!action) return;
    event.preventDefault();
    if (!(event.repeat && action === ACTIONS.remove)) apply(action);
  });
  let decidedAt = -Infinity;
  addEventListener("click", event => {
    const button = event.target.closest("button"), card = event.target.closest(".card");
    if (event.detail) event.target.closest("button, summary")?.blur(); // so that Enter accepts
    // Accept and Delete bring the next span's buttons under the pointer, where a second click lands.
    if (card && event.timeStamp - decidedAt < DOUBLE_CLICK) return;
    if (["accept", "remove"].includes(button?.dataset.do)) decidedAt = event.timeStamp;
    if (button?.dataset.do) apply(ACTIONS[button.dataset.do], button.dataset.do !== "between");
    else if (card) apply(sheet => sheet.choose(card.span));
  });
  $("paper").addEventListener("pointerdown", event => {
    if (event.button || !event.target.closest(".pane > div")) return;
    const afterClick = lifted => setTimeout(release, 0, lifted); // drawing replaces what was clicked
    if (!event.target.edge) return addEventListener("pointerup", afterClick, { once: true });
    event.preventDefault();
    drag(event.target.edge);
  });
  addEventListener("copy", event => {
    const sheet = editable(), span = sheet?.cursor ?? sheet?.current;
    if (!span || !getSelection().isCollapsed || document.activeElement.closest("input, dialog")) return;
    event.clipboardData.setData("text/plain", sheet.text.slice(span.start, span.end));
    event.preventDefault();
  });
  for (const name of ["scroll", "resize"]) addEventListener(name, placeChooser, true);
}
