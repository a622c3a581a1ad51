// Draws a sheet. A text only ever enters the page as text nodes.

export const $ = id => document.getElementById(id);
export const number = value => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const when = time => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Show a message. With `again`, a button offers to call that. */
export function say(message = "", bad = false, again = null) {
  Object.assign($("again"), { hidden: !again, onclick: again });
  Object.assign($("notice"), { textContent: message, className: bad ? "bad" : "" });
}

const percent = span => `${Math.floor(span.confidence * 100)}%`;
const classes = (sheet, span) =>
  `${span.label} ${span.state} ${span === sheet.current && !sheet.cursor ? "current" : ""}`;

function mark(sheet, span, start, end) {
  const made = element("mark", { span }, sheet.text.slice(start, end));
  if (!span.label) return Object.assign(made, { className: "cursor current" });
  made.className = classes(sheet, span);
  if (start === span.start) made.dataset.tag = span.label + (span.state === "accepted" ? " ✓" : "");
  if (made.classList.contains("current")) {
    const handle = edge => element("i", { className: "handle", edge });
    if (start === span.start) made.prepend(handle("start"));
    if (end === span.end) made.append(handle("end"));
  }
  return made;
}

/** The stretches to mark, in order, as [span, start, end]. The cursor lies over the spans. */
function stretches({ shown, cursor }) {
  const whole = span => [span, span.start, span.end];
  if (!cursor) return shown.map(whole);
  return [
    ...shown.map(span => [span, span.start, Math.min(span.end, cursor.start)]),
    whole(cursor),
    ...shown.map(span => [span, Math.max(span.start, cursor.end), span.end]),
  ];
}

function drawBlock(sheet, node, marked) {
  const parts = [];
  let offset = node.block.start;
  for (const [span, from, to] of marked) {
    const start = Math.max(from, offset), end = Math.min(to, node.block.end);
    if (start >= end) continue;
    parts.push(sheet.text.slice(offset, start), mark(sheet, span, start, end));
    offset = end;
  }
  if (parts.length || node.childElementCount || !node.firstChild) {
    node.replaceChildren(...parts, sheet.text.slice(offset, node.block.end));
  }
}

function drawPane(sheet, pane, blocks) {
  const fresh = pane.firstChild?.block !== blocks[0];
  if (fresh) pane.replaceChildren(...blocks.map(block => element("div", { block })));
  pane.hidden = !blocks.length;
  const marked = stretches(sheet);
  for (const node of pane.children) drawBlock(sheet, node, marked);
  if (fresh) pane.scrollTop = pane === $("colophon") ? pane.scrollHeight : 0;
}

function drawText(sheet) {
  const [heading, ...middle] = sheet.blocks, colophon = middle.splice(-1);
  $("paper").classList.toggle("parted", colophon.length > 0);
  $("heading-name").textContent = colophon.length ? "Heading" : "Whole text";
  $("colophon-name").hidden = !colophon.length;
  $("between").hidden = !middle.length;
  const length = count((colophon[0]?.start ?? 0) - heading.end, "character");
  $("between").replaceChildren(`${sheet.showMiddle ? "Hide" : "Show"} the ${length} between`, element("kbd", {}, "M"));
  $("between").ariaExpanded = sheet.showMiddle;
  drawPane(sheet, $("heading"), [heading]);
  drawPane(sheet, $("middle"), sheet.showMiddle ? middle : []);
  drawPane(sheet, $("colophon"), colophon);
}

function card(sheet, span) {
  const made = $("card").content.firstElementChild.cloneNode(true), part = name => made.querySelector(name);
  const long = span.end - span.start > 200, quoted = sheet.text.slice(span.start, span.end);
  part(".label").textContent = span.label;
  part("p").textContent = long ? `${quoted.slice(0, 100)} … ${quoted.slice(-60)}` : quoted;
  part(".state").textContent = span.state === "accepted" ? `${span.person ?? ""} ✓ accepted`
    : `${span.state === "weak" ? "unsure" : "suggested"}, ${percent(span)}`;
  part(`.labels .${span.label}`).ariaPressed = true;
  part("[data-do=accept]").disabled = span.state === "accepted";
  return Object.assign(made, { span, className: `card ${classes(sheet, span)}` });
}

const SPAN_HINT = "↓ ↑|span|↵|accept|← →|end|⇧ ← →|start|1 2 3|label|X|delete";
const CURSOR_HINT = "← →|syllable|↓ ↑|phrase|⇧ ← →|stretch|Home End|jump|1 2 3|label|Esc|cancel";

function drawTools(sheet) {
  const weak = sheet.weak.length, pending = sheet.pending.length;
  $("cards").replaceChildren(...sheet.shown.map(span => card(sheet, span)));
  $("cards").dataset.empty = sheet.ready ? "No spans. Select words in the text to add one." : "Waiting for the model…";
  const words = weak ? `${sheet.showWeak ? "Hide" : "Show"} ${count(weak, "unsure suggestion")} ` : "No unsure suggestions ";
  $("weak").replaceChildren(words, element("kbd", {}, "H"));
  $("weak").disabled = !weak;
  $("undo").disabled = !sheet.unsaved;
  $("save").disabled = !sheet.ready;
  $("save").firstChild.textContent = pending ? `Accept ${pending}, save and next` : "Save and next";
  const hint = (sheet.cursor ? CURSOR_HINT : SPAN_HINT).split("|");
  $("hint").replaceChildren(...hint.map((part, index) => index % 2 ? ` ${part}\u2003` : element("kbd", {}, part)));
}

/** Put the labels under the cursor. */
export function placeChooser() {
  const chooser = $("chooser"), cursor = [...document.querySelectorAll("mark.cursor")].at(-1);
  chooser.hidden = !cursor;
  if (!cursor) return;
  const main = chooser.parentElement, frame = main.getBoundingClientRect();
  const line = [...cursor.getClientRects()].at(-1);
  const left = Math.min(line.left - frame.left, main.clientWidth - chooser.offsetWidth - 8);
  chooser.style.left = `${Math.max(0, left)}px`;
  chooser.style.top = `${line.bottom - frame.top + main.scrollTop + 6}px`;
}

/** Draw `sheet`, or the welcome if there is none. With `follow`, scroll to what is current. */
export function draw(sheet, follow = true) {
  $("welcome").hidden = Boolean(sheet);
  $("paper").hidden = $("save").hidden = document.querySelector("aside").hidden = !sheet;
  if (!sheet) return $("hint").replaceChildren();
  drawText(sheet);
  drawTools(sheet);
  for (const node of follow ? document.querySelectorAll(".current") : []) node.scrollIntoView({ block: "nearest" });
  placeChooser();
}

/** The offset in the text of a place in the page, or null. */
export function offsetAt(node, offset) {
  const holder = (node?.closest ? node : node?.parentElement)?.closest(".pane > div");
  if (!holder) return null;
  const range = new Range();
  range.setStart(holder, 0);
  range.setEnd(node, offset);
  return holder.block.start + range.toString().length;
}
