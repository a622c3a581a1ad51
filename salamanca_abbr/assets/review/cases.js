// The cases of the current group, each in its lines. The list holds a window of them, which grows
// at whichever end it is scrolled to.

import { lines, whereIs } from "review/book.js";
import { $, element, reveal, withAction } from "review/dom.js";
import { lineNodes, statusNode, stripNode } from "review/marks.js";
import { selectGroup } from "review/moving.js";
import { state } from "review/state.js";

const MIN_ROW = 70; // pixels
const batch = () => Math.ceil(innerHeight / MIN_ROW);
const list = $("cases");

function caseRow(item, index) {
  const runsOn = (at) => at >= 0 && lines[at].end !== "last";
  const text = element("div", "print");
  const strips = element("div", "strips");
  for (let at = item.first - runsOn(item.first - 1); at <= item.last + runsOn(item.last); at++) {
    const own = at >= item.first && at <= item.last;
    text.append(element("span", own ? "" : "around", ...lineNodes(at, item), "\u200b"));
    if (own) strips.append(stripNode(at));
  }
  const about = element("span", "about", statusNode([item]), element("small", "", whereIs(item.first)));
  about.title = lines[item.first].id;
  const row = element("li", "case", element("div", "lines", strips, text), about);
  row.setAttribute("aria-selected", index === state.caseAt);
  const select = () => selectGroup(state.at, index === state.caseAt ? null : index);
  return Object.assign(withAction(row, select), { item, index });
}

function rows(from, to) {
  const start = Math.max(0, from);
  const items = state.shown[state.at]?.items.slice(start, to) ?? [];
  return items.map((item, offset) => caseRow(item, start + offset));
}

export function extendCases() {
  const [first, last] = [list.firstChild, list.lastChild];
  if (!first) return;
  if (list.scrollTop + list.clientHeight > list.scrollHeight - MIN_ROW) {
    list.append(...rows(last.index + 1, last.index + 1 + batch()));
  }
  if (first.index > 0 && list.scrollTop < MIN_ROW) {
    const top = list.scrollTop;
    list.prepend(...rows(first.index - batch(), first.index));
    list.scrollTop = top + first.offsetTop;
  }
}

export function drawCases() {
  const { caseAt } = state;
  const items = state.shown[state.at]?.items ?? [];
  // The row at the top stays where it is, if the selected one is not far from it.
  let top = [...list.children].find((row) => row.offsetTop + row.offsetHeight > list.scrollTop);
  if (!top || items[top.index] !== top.item || Math.abs((caseAt ?? 0) - top.index) >= batch()) top = null;
  const [start, hidden] = top ? [top.index, list.scrollTop - top.offsetTop] : [caseAt ?? 0, 0];
  list.replaceChildren(...rows(Math.min(start, caseAt ?? start, items.length - batch()) - 2, start + batch() + 1));
  const rowAt = (index) => [...list.children].find((row) => row.index === index);
  list.scrollTop = (rowAt(start)?.offsetTop ?? 0) + hidden;
  reveal(list, rowAt(caseAt), MIN_ROW);
}
