// Drawing a line with its marks, and the strip of the scan that shows it.

import { data, isJoin, lines, pages } from "review/book.js";
import { element, percent, withAction } from "review/dom.js";
import { isFound } from "review/find.js";
import { selectInText } from "review/moving.js";
import { state } from "review/state.js";
import { endOf, isDecided, isJoined, isOpen, layOut, readingOf } from "review/words.js";

function standing(item) {
  if (!isDecided(item)) return item.odds ? "open" : "plain";
  return readingOf(item) === item.proposed ? "kept" : "changed";
}

export function statusNode(items) {
  const open = items.find(isOpen);
  if (open) return element("small", "status", open.odds ? (open.odds[0] ? percent(open.odds[0]) : "?") : "");
  if (!items.some(isDecided)) return element("small", "status", "–");
  const changed = items.some((item) => standing(item) === "changed");
  return element("span", `status ${changed ? "changed" : "kept"}`, changed ? "✎" : "✓");
}

function marked(node, item, at, current) {
  node.classList.add(standing(item));
  if (item.place === current?.place) node.classList.add("this");
  else if (state.query && !isJoin(item.place) && isFound(item)) node.classList.add("found");
  const selectsItsRow = state.view === "cases" && item.place === current?.place;
  return selectsItsRow ? node : withAction(node, () => selectInText(item, at));
}

function pieceNode({ at, printed, given, word }, current) {
  const above = word ? (word.first === at && readingOf(word)) || "" : given === printed ? "" : given;
  const kind = word ? (at < word.last ? "cut" : "") : "given";
  const node = element("span", `word ${kind}`, element("span", "above", above), element("span", "below", printed));
  if (word && word.first < at && readingOf(word)) node.classList.add("read-above");
  return word ? marked(node, word, at, current) : node;
}

// The nodes of line `at`, in which the `current` item stands out.
export function lineNodes(at, current) {
  const { text, pieces } = layOut(at);
  const between = (from, to) => text.slice(from, to).replaceAll(data.uncounted, "[…]").normalize();
  const nodes = pieces.flatMap((piece, index) =>
    [between(pieces[index - 1]?.to ?? 0, piece.from), pieceNode(piece, current)]);
  nodes.push(between(pieces.at(-1)?.to ?? 0));
  if (lines[at].end === "last") return nodes;
  const sign = element("span", isJoined(at) ? "end joined" : "end", isJoined(at) ? "‿" : "|");
  const end = endOf(at);
  return [...nodes, end ? marked(sign, end, at, current) : sign];
}

const STRIP_HEIGHT = 46; // pixels
const share = (part) => `${100 * part}%`;

// A line's box is its left, top, width and height as shares of the page.
export function placeOver(node, [left, top, width, height]) {
  Object.assign(node.style, { left: share(left), top: share(top), width: share(width), height: share(height) });
  return node;
}

export function stripNode(at) {
  const { box, page } = lines[at];
  const { image, aspect } = pages[page];
  if (!box || !image) return "";
  const [left, top, width, height] = box;
  const picture = Object.assign(element("img", ""), { loading: "lazy", decoding: "async", alt: "", src: image });
  const strip = element("div", "strip", placeOver(picture, [-left / width, -top / height, 1 / width, 1 / height]));
  const ratio = (aspect * width) / height;
  Object.assign(strip.style, { aspectRatio: ratio, width: `${STRIP_HEIGHT * ratio}px` });
  picture.onerror = () => strip.remove();
  return strip;
}
