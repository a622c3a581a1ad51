// One page of the running text, with its scan beside it.

import { lines, pages } from "review/book.js";
import { $, element, reveal, withAction } from "review/dom.js";
import { lineNodes, placeOver } from "review/marks.js";
import { selectLine } from "review/moving.js";
import { state } from "review/state.js";

const MARGIN = 60; // pixels kept in sight below the current line
const NEAR_LINES = 12; // lines further below it are laid out only when they come into sight
const isCurrent = (at) => at >= state.cursor?.first && at <= state.cursor.last;

function drawScan({ image, lines: own }) {
  $("scan").hidden = !image;
  if (!image) return;
  if ($("picture").getAttribute("src") !== image) {
    $("missing").hidden = true;
    $("missing").textContent = `The browser cannot show ${decodeURIComponent(image)}. ` +
      "It must lie there, seen from this page, and be JPEG, PNG or WebP.";
    $("picture").src = image;
  }
  $("boxes").replaceChildren(...own.filter((at) => lines[at].box).map((at) =>
    withAction(placeOver(element("div", isCurrent(at) ? "box this" : "box"), lines[at].box), () => selectLine(at))));
  revealBox();
}

const revealBox = () => reveal($("scan"), $("boxes").querySelector(".this"), MARGIN);
$("picture").onload = revealBox;
$("picture").onerror = () => ($("missing").hidden = false);

export function drawText() {
  const page = pages[state.page];
  const inSight = Math.max(0, page.lines.indexOf(state.cursor?.first)) + NEAR_LINES;
  $("lines").replaceChildren(...page.lines.map((at, index) => {
    const text = element("span", "print", ...lineNodes(at, state.cursor));
    const row = element("li", "line", element("small", "", lines[at].number), text);
    row.classList.toggle("last", lines[at].end === "last");
    row.classList.toggle("far", index > inSight);
    return row;
  }));
  reveal($("lines"), $("lines").querySelector(".this")?.closest("li"), MARGIN);
  drawScan(page);
}
