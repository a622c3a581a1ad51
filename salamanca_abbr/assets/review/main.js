// Keys and clicks change the state, and then the whole page is drawn from it.

import { cases, data, lines } from "review/book.js";
import { drawCases, extendCases } from "review/cases.js";
import { accept, decide, decideTyped, reject, reopen, undo } from "review/deciding.js";
import { $, count, element, withAction } from "review/dom.js";
import { fileText, load, save, takeInGiven } from "review/file.js";
import { indexWhileIdle } from "review/find.js";
import { drawList, drawRows } from "review/list.js";
import {
  inText, move, moveSideways, moveToOpen, search, selectAllLike, selectGroup, selectHit, selectNextOpen, showView,
} from "review/moving.js";
import { drawQuestion, options, startTyping } from "review/question.js";
import { state, watchers } from "review/state.js";
import { restore } from "review/storage.js";
import { drawText } from "review/text.js";
import { isOpen } from "review/words.js";

const LONG_STEP = 15; // rows
const done = new Set(); // the cases that are not open

function drawBars() {
  const { notice, unsaved } = state;
  Object.assign($("progress"), { max: cases.size || 1, value: done.size });
  $("count").textContent = `${count(done.size)} of ${count(cases.size)} decided`;
  $("unsaved").textContent = unsaved.size ? `${count(unsaved.size)} not saved` : "";
  $("save").classList.toggle("due", unsaved.size > 0);
  $("undo").disabled = !state.undoable.length;
  document.title = `${unsaved.size ? "• " : ""}Review: ${$("title").textContent}`;
  const offer = notice?.action ? withAction(element("button", "", notice.label), notice.action) : "";
  $("notice").replaceChildren(...(notice ? [`${notice.text} `, offer] : []));
  document.body.dataset.view = state.view;
  $("to-cases").setAttribute("aria-pressed", !inText());
  $("to-text").setAttribute("aria-pressed", inText());
}

function draw() {
  drawBars();
  drawQuestion();
  drawList();
  if (inText()) drawText();
  else drawCases();
}

function act(action) {
  if (state.stored) state.notice = null;
  state.typing = false;
  action();
  draw();
}

const MOVES = {
  arrowdown: () => move(1),
  j: () => move(1),
  arrowup: () => move(-1),
  k: () => move(-1),
  pagedown: () => move(LONG_STEP),
  pageup: () => move(-LONG_STEP),
  home: () => move(-Infinity),
  end: () => move(Infinity),
  arrowright: () => moveSideways(1),
  arrowleft: () => moveSideways(-1),
  escape: () => selectGroup(state.at),
  n: moveToOpen,
  f: () => selectHit(1),
};
const COMMANDS = {
  enter: accept,
  r: reject,
  e: startTyping,
  a: selectAllLike,
  t: () => showView(inText() ? "cases" : "text"),
  delete: reopen,
  backspace: reopen,
  u: undo,
  s: save,
  "/": () => $("search").select(),
};

function leaveSearch() {
  $("search").blur();
  if (inText() || !state.shown.length) selectHit(1);
}

function actionOf({ target, ctrlKey, metaKey, altKey }, key) {
  if (altKey) return null;
  if (ctrlKey || metaKey) return { s: save, z: target.matches("input") ? null : undo }[key];
  if (target.matches("input, select")) {
    if (key === "escape") return () => target.blur();
    return target.id === "search" && ["enter", "arrowdown"].includes(key) ? leaveSearch : null;
  }
  if (target.matches("button") && key === "enter") return null; // a button reached with Tab
  return /^[1-9]$/.test(key) ? () => decide(options()[key - 1]) : MOVES[key] ?? COMMANDS[key];
}

// A key that is held down, like the second click of a double click, would decide what has not been seen.
function onKey(event) {
  const key = event.key.toLowerCase();
  const action = actionOf(event, key);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || key in MOVES) act(action);
}

function onClick(event) {
  const node = event.composedPath().find((one) => typeof one.action === "function");
  if (event.detail) event.target.closest("button")?.blur();
  if (node && event.detail < 2) act(node.action);
}

function listen() {
  document.onkeydown = onKey;
  document.onclick = onClick;
  withAction($("save"), save);
  withAction($("undo"), undo);
  withAction($("load"), () => $("file").click());
  withAction($("to-cases"), () => showView("cases"));
  withAction($("to-text"), () => showView("text"));
  withAction($("found"), () => selectHit(1));
  $("file").onchange = async () => {
    await load($("file").files[0]);
    $("file").value = "";
    draw();
  };
  $("typing").onsubmit = (event) => {
    event.preventDefault();
    act(() => decideTyped($("typed").value));
  };
  $("search").oninput = () => act(() => search($("search").value));
  $("show").onchange = () => {
    $("show").blur();
    act(() => search(state.query, $("show").value));
  };
  $("groups").onscroll = window.onresize = drawRows;
  $("cases").onscroll = extendCases;
  window.onbeforeunload = (event) => {
    if (state.unsaved.size && !state.stored) event.preventDefault();
  };
}

function recount(items) {
  for (const item of items) done[isOpen(item) ? "delete" : "add"](item);
}

const casesNear = (at) => [lines[at].cases, lines[at + 1]?.cases ?? [], cases.get(lines[at].place) ?? []].flat();

// In a notebook, the widget round this frame takes the decisions on to Python.
function tellNotebook() {
  if (window.frameElement?.dataset.linked) {
    window.frameElement.dispatchEvent(new CustomEvent("decisions", { detail: fileText() }));
  }
}

$("title").textContent = data.title;
await restore(draw);
takeInGiven();
watchers.push((touched) => recount([...touched].filter((at) => lines[at]).flatMap(casesNear)), tellNotebook);
recount(cases.values());
tellNotebook();
listen();
if (state.unsaved.size && !state.notice) {
  state.notice = { text: "This browser holds changes that are in no saved file. Press S to save them." };
}
selectNextOpen(0);
draw();
document.body.dataset.ready = "true";
setTimeout(indexWhileIdle);
