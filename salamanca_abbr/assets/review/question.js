// The selected word or line end, and the readings that it can be given.

import { groups, isJoin, lines, whereIs } from "review/book.js";
import { decide, targets } from "review/deciding.js";
import { $, element, percent, withAction } from "review/dom.js";
import { inText, optionsOf, selectAllLike, selected, selectInText } from "review/moving.js";
import { state } from "review/state.js";
import { isJoined, readingOf, wordsAtEnd } from "review/words.js";

const MAX_RESULTS = 6; // words shown for the line ends of a group

export function options() {
  if (!inText()) return state.shown[state.at]?.options ?? [];
  return state.cursor ? optionsOf(state.cursor) : [];
}

// At a line end, it is the word there that is typed.
export function startTyping() {
  const [item] = selected();
  const word = item && isJoin(item.place) ? wordsAtEnd(item.first)[0] : item;
  if (!word) return;
  if (word !== item) selectInText(word);
  state.typing = true;
  $("typed").value = readingOf(targets()[0] ?? word) ?? word.printed;
}

const button = (key, text, note, action) =>
  withAction(element("button", "", key && element("kbd", "", key), text && element("span", "print", text),
    element("small", "", note)), action);

function choice(item, key, reading) {
  const chosen = targets();
  const odds = (one) => one.odds?.[optionsOf(one).indexOf(reading)] ?? 0;
  const mean = chosen.reduce((sum, one) => sum + odds(one), 0) / chosen.length;
  const kind = { true: "one word", false: "two words", null: "as printed" }[typeof reading === "string" ? "" : reading];
  const text = reading === true ? item.printed.replace(" ", "") : reading || item.printed;
  const node = button(key, text, [kind, mean && percent(mean)].filter(Boolean).join(" · "), () => decide(reading));
  const holds = (one) => (isJoin(one.place) ? isJoined(one.first) : readingOf(one)) === reading;
  node.setAttribute("aria-pressed", chosen.length > 0 && chosen.every(holds));
  return node;
}

function scope() {
  const [size, chosen] = [selected().length, targets().length];
  if (!size) return inText() ? "" : groups.length || state.query ? "No case matches." : "Nothing to review.";
  if (inText()) return [whereIs(state.cursor.first), lines[state.cursor.first].id].filter(Boolean).join(" · ");
  if (state.caseAt !== null) return `case ${state.caseAt + 1} of ${state.shown[state.at].items.length} alone`;
  if (chosen < size) return `${chosen} of ${size} cases; exceptions stay`;
  return size === 1 ? "one case" : `all ${size} cases`;
}

function resultButtons(ends) {
  const words = ends.slice(0, MAX_RESULTS).flatMap((end) => wordsAtEnd(end.first));
  const different = new Map(words.reverse().map((word) => [`${word.printed} ${readingOf(word)}`, word]));
  return [...different.values()].reverse().map((word) =>
    button("", readingOf(word) ?? word.printed, "change", () => {
      selectInText(word);
      startTyping();
    }));
}

export function drawQuestion() {
  const [item] = selected();
  const atEnd = item && isJoin(item.place);
  $("printed").textContent = atEnd ? item.printed.replace(" ", " | ") : item?.printed ?? "";
  $("scope").textContent = scope();
  const buttons = options().slice(0, 9).map((reading, index) => choice(item, index + 1, reading));
  if (item && !atEnd) {
    if (!options().includes(null)) buttons.push(choice(item, "R", null));
    buttons.push(button("E", "", "type another", startTyping));
  }
  if (item) buttons.push(button("A", "", "all like it", selectAllLike));
  $("options").replaceChildren(...buttons);
  $("result").hidden = !atEnd;
  $("result").replaceChildren(element("small", "", "Will be written:"), ...(atEnd ? resultButtons(selected()) : []));
  $("typing").hidden = !state.typing;
  if (state.typing) $("typed").focus();
  else $("typed").blur();
}
