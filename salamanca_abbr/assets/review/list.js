// The list on the left: groups, pages, or the lines that were found. Only the rows in sight exist.

import { lines, pages } from "review/book.js";
import { $, count, element, withAction } from "review/dom.js";
import { statusNode } from "review/marks.js";
import { inText, selectGroup, selectLine, selectPage } from "review/moving.js";
import { state } from "review/state.js";
import { isOpen, readingOf } from "review/words.js";

const ROW = 32; // the height of .group

function groupCells({ printed, isJoin, items, isGathered }) {
  const reading = readingOf(items.find((item) => !state.decided.get(item.place)?.alone) ?? items[0]);
  let label = printed.replace(" ", reading ? " ‿ " : " | ");
  if (!isJoin) label = reading === null ? printed : `${printed} → ${reading}`;
  const size = `${isGathered ? "all " : ""}${items.length > 1 ? `×${items.length}` : ""}`;
  return [element("span", "print", label), element("small", "", size), statusNode(items)];
}

function pageCells({ file, label, lines: own }) {
  const open = own.flatMap((at) => lines[at].cases.filter((item) => item.first === at && isOpen(item)));
  const { number } = lines[own[0]];
  const name = label ? `page ${label}` : file + (number > 1 ? `, line ${number}` : "");
  return [element("span", "name", name), element("small", "", open.length ? `${open.length} undecided` : "")];
}

const hitCells = (at) =>
  [element("span", "print", lines[at].text), element("small", "", pages[lines[at].page].label || lines[at].number)];

function contents() {
  if (!inText()) return { rows: state.shown, current: state.at, cells: groupCells, select: selectGroup };
  if (!state.query.trim()) return { rows: pages, current: state.page, cells: pageCells, select: selectPage };
  const select = (index) => selectLine(state.hits[index]);
  return { rows: state.hits, current: state.hits.indexOf(state.cursor?.first), cells: hitCells, select };
}

export function drawRows() {
  const { rows, current, cells, select } = contents();
  const first = Math.max(0, Math.floor($("groups").scrollTop / ROW) - 5);
  const nodes = rows.slice(first, first + Math.ceil(innerHeight / ROW) + 10).map((row, offset) => {
    const node = element("div", "group", ...cells(row));
    node.style.top = `${(first + offset) * ROW}px`;
    node.setAttribute("role", "option");
    node.setAttribute("aria-selected", first + offset === current);
    return withAction(node, () => select(first + offset));
  });
  $("rows").replaceChildren(...nodes);
}

export function drawList() {
  const { rows, current } = contents();
  const list = $("groups");
  $("show").hidden = inText();
  $("found").hidden = !state.query.trim();
  $("found").textContent = `Lines found in the text: ${count(state.hits.length)}`;
  $("rows").style.height = `${rows.length * ROW}px`;
  const lowest = (current + 2) * ROW - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), Math.max(current - 1, 0) * ROW);
  drawRows();
}
