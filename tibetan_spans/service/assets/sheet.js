// One text and an annotator's work on it. Nothing here touches the page.
//
// A span is "suggested" until it is accepted or changed, or "weak" if it is under its threshold.
// The cursor is a stretch that has no label yet.

import { blocks, converters, neighbour, snap } from "./text.js";

const overlap = (one, other) => one.start < other.end && other.start < one.end;
const same = (one, other) => ["label", "start", "end"].every(key => one[key] === other[key]);
const byStart = (one, other) => one.start - other.start;

export class Sheet {
  spans = [];
  current = null;
  cursor = null;
  showWeak = false;
  showMiddle = false;
  ready = false;
  history = [];

  constructor(text) {
    Object.assign(this, { text, blocks: blocks(text, []) }, converters(text));
  }

  /** Begin from the model's prediction, or from the review that was saved of it. */
  fill(prediction, saved) {
    const settled = span => span.passed || saved.dismissed.some(other => same(other, span));
    const offered = (prediction?.spans ?? []).filter(span => !(saved && settled(span)));
    this.spans = [
      ...(saved?.spans ?? []).map(span => ({ ...span, state: "accepted" })),
      ...offered.map(span => ({ ...span, state: span.passed ? "suggested" : "weak" })),
    ].map(this.toUnits);
    Object.assign(this, { prediction, saved, ready: true, blocks: blocks(this.text, this.spans) });
    this.current = this.kept[0] ?? null;
  }

  get kept() { return this.spans.filter(span => span.state !== "weak").sort(byStart); }
  get pending() { return this.spans.filter(span => span.state === "suggested"); }
  get unsaved() { return this.history.length > 0; }

  get weak() {
    const kept = this.kept;
    return this.spans.filter(span => span.state === "weak" && !kept.some(one => overlap(one, span)));
  }

  get shown() { return [...this.kept, ...(this.showWeak ? this.weak : [])].sort(byStart); }

  /** What /reviews takes. Each span quotes its text, so the server checks the offsets. */
  review() {
    const spans = this.kept.map(({ label, start, end, person }) =>
      this.toPoints({ label, start, end, person, text: this.text.slice(start, end) }));
    const dismissed = (this.prediction?.spans ?? [])
      .filter(span => !span.passed && !this.spans.some(other => same(other, this.toUnits(span))))
      .map(({ label, start, end }) => ({ label, start, end }));
    return { text: this.text, spans, dismissed, prediction: this.prediction, source: "page" };
  }

  markSaved(saved) {
    for (const span of this.pending) span.state = "accepted";
    Object.assign(this, { saved, history: [] });
  }

  remember() { this.history.push(structuredClone({ spans: this.spans, current: this.current })); }

  undo() {
    Object.assign(this, this.history.pop(), { cursor: null });
    this.showWeak ||= this.current?.state === "weak";
  }

  choose(span) { Object.assign(this, { current: span ?? null, cursor: null }); }

  step(direction) {
    const shown = this.shown, index = shown.indexOf(this.current);
    this.choose(shown.at(index < 0 ? Math.min(direction, 0) : (index + direction) % shown.length));
  }

  toggleWeak() {
    this.showWeak = !this.showWeak;
    if (this.showWeak) this.choose(this.weak[0] ?? this.current);
    else if (this.current?.state === "weak") this.choose(this.kept[0]);
  }

  /** Change the current span, unless it would then be empty or run into another. */
  change(values, remember = true) {
    const span = this.current, changed = { ...span, ...values };
    if (!span || !(changed.start < changed.end)) return false;
    if (this.kept.some(other => other !== span && overlap(other, changed))) return false;
    if (span.state === "accepted" && Object.keys(values).every(key => span[key] === values[key])) return false;
    if (remember) this.remember();
    Object.assign(span, values, { state: "accepted" });
    return true;
  }

  accept() {
    this.change({});
    const open = this.shown.filter(span => span.state !== "accepted");
    this.choose(open.find(span => span.start > this.current?.start) ?? open[0] ?? this.current);
  }

  remove() {
    const span = this.current;
    if (!span) return;
    this.remember();
    this.spans = this.spans.filter(other => other !== span);
    this.choose(this.shown.find(other => other.start > span.start) ?? this.shown.at(-1));
  }

  moveEdge(edge, direction) {
    const syllable = this.current && neighbour(this.text, this.current[edge], edge, direction);
    if (syllable) this.change({ [edge]: syllable[edge] });
  }

  /** Relabel the current span, or make one of the cursor, in place of any that it touches. */
  label(label) {
    if (!this.cursor) return this.change({ label });
    const span = { ...this.cursor, label, state: "accepted" };
    this.remember();
    this.spans = [...this.spans.filter(other => other.state === "weak" || !overlap(other, span)), span];
    this.choose(span);
  }

  select(start, end) { this.cursor = snap(this.text, start, end); }

  /** Put the cursor on a syllable: the first after an offset, or else the last before it. */
  place(offset) {
    const found = neighbour(this.text, offset, "end", 1) ?? neighbour(this.text, offset, "start", -1);
    if (found) this.select(found.start, found.end);
  }

  /** Move the cursor by a syllable or a phrase, over the middle if that is not shown. */
  moveCursor(direction, byPhrase) {
    const wanted = syllable => syllable.opens || !byPhrase;
    const from = offset => neighbour(this.text, offset, "start", direction, wanted);
    let found = from(this.cursor.start);
    if (found && !this.showMiddle && this.inMiddle(found)) {
      found = from(direction > 0 ? this.blocks.at(-1).start - 1 : this.blocks[0].end);
    }
    if (found) this.select(found.start, found.end);
  }

  stretchCursor(direction) {
    const found = neighbour(this.text, this.cursor.end, "end", direction);
    if (found?.end > this.cursor.start) this.cursor.end = found.end;
  }

  inMiddle(span) {
    return this.blocks.length > 2 && overlap(span, { start: this.blocks[0].end, end: this.blocks.at(-1).start });
  }
}
