// The list of texts, its filters, and the team's progress. The server searches; a part is shown.

import { call, query } from "./api.js";
import { $, count, element, number } from "./view.js";

const SHOWN = 200, PAUSE = 80; // texts at a time; ms after a key before the search is sent
let page = null, desk = { drafts: new Map(), isMe: () => false }, asked = 0, place = { offset: 0 };

/** The filters that are set. */
export function filters() {
  const values = ["search", "status", "reviewer"].map(id => [id, $(id).value.trim()]);
  return Object.fromEntries(values.filter(([, value]) => value));
}

/** Leave an element alone if nothing has changed, so that no click or focus is lost to a poll. */
function fill(parent, children) {
  const same = children.length === parent.children.length && children.every((child, at) => child.isEqualNode(parent.children[at]));
  if (!same) parent.replaceChildren(...children);
}

function item({ id, name, status, annotators = [] }) {
  const mark = desk.drafts.has(id) ? "unsaved" : status === "differing" ? status
    : annotators.some(desk.isMe) ? "done" : annotators.length ? "others" : "";
  const title = annotators.length ? `Reviewed by ${annotators.join(", ")}; ${status}` : "";
  return element("button", { className: mark, title, value: id, ariaCurrent: id === desk.open?.id }, name);
}

/** Draw the list for `given`: the `open` entry, the `drafts`, and `isMe`. Drafts are always shown. */
export function drawList(given = desk) {
  desk = given;
  if (!page) return;
  const { texts, offset, total } = page, later = total - offset - texts.length;
  const more = (left, word, step) => left > 0 && element("button", { className: "more plain", name: step }, `${number(left)} ${word}…`);
  fill($("list"), [
    ...[...desk.drafts.values()].filter(draft => !texts.some(text => text.id === draft.id)).map(item),
    more(offset, "earlier", -SHOWN), ...texts.map(item), more(later, "later", SHOWN),
    !total && Object.keys(filters()).length && element("small", {}, "No text matches."),
  ].filter(Boolean));
}

/** Fetch the part of the list that is shown, or the part `around` a text that is not in it. */
export async function fetchList(around) {
  const turn = ++asked;
  if (around && !page?.texts.some(text => text.id === around)) place = { around };
  const found = await call("GET", `texts${query({ ...filters(), ...place, limit: SHOWN })}`);
  if (turn !== asked) return;
  around ||= place.around;
  [page, place] = [found, { offset: found.offset }];
  drawList();
  if (around) $("list").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
}

export async function fetchProgress() {
  const progress = await call("GET", "progress"), { total, statuses, annotators } = progress;
  const done = total - statuses.unreviewed, chosen = $("reviewer").value;
  Object.assign($("progress"), { max: total || 1, value: done });
  $("tally").textContent = `${number(done)} of ${count(total, "text")}`;
  $("people").textContent = [
    ...annotators.map(({ name, reviewed }) => `${name} ${number(reviewed)}`),
    statuses.differing && `${number(statuses.differing)} to settle`,
  ].filter(Boolean).join(" · ");
  const names = new Set(["", ...annotators.map(({ name }) => name), chosen]);
  fill($("reviewer"), [...names].map(name => new Option(name || "Anyone", name)));
  $("reviewer").value = chosen;
  return progress;
}

/** The id of the text after (1) or before (-1) the open one. */
export function neighbourInList(direction) {
  const texts = page?.texts ?? [], id = texts[texts.findIndex(text => text.id === desk.open?.id) + direction]?.id;
  if (id && [texts[0].id, texts.at(-1).id].includes(id)) place = { around: id };
  return id;
}

function turnTo(offset) {
  place = { offset: Math.max(0, offset) };
  return fetchList().then(() => $("list").scrollTop = 0);
}

/** `open` is called with the id of a text that is clicked. */
export function listenToList(open) {
  let timer;
  $("list").onclick = ({ target }) => {
    if (target.name) turnTo(page.offset + Number(target.name));
    else if (target.value) open(target.value);
  };
  $("filters").oninput = ({ target }) => {
    if (target.matches("select")) target.blur(); // so that the keys work on the text again
    clearTimeout(timer);
    timer = setTimeout(turnTo, PAUSE, 0);
  };
}
