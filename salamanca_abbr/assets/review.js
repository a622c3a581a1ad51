"use strict";

// ---- The data: groups of cases, and the lines that they stand in.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const cases = [];
const groups = data.groups.map((group) => {
  group.isJoin = typeof group.options[0] === "boolean";
  group.cases = group.cases.map(([number, place, first, last, odds]) =>
    (cases[number] = { group, place, first, last, odds }));
  return group;
});

const decided = new Map(); // by place; it keeps decisions whose case is not on this page, too
const undoable = [];
let shown = groups;
let at = 0; // the current group, among those shown
let caseAt = null; // its current case, or null for the whole group
let unsaved = false;

const proposed = (item) => item.group.options[0];
const readingOf = (item) =>
  decided.has(item.place) ? decided.get(item.place).reading : proposed(item);

function stateOf(item) {
  if (!decided.has(item.place)) return "open";
  return readingOf(item) === proposed(item) ? "kept" : "changed";
}

// The cases that a key press acts on. A ruling on the group leaves its exceptions standing.
function targets() {
  const members = shown[at]?.cases ?? [];
  if (caseAt !== null) return [members[caseAt]];
  const ordinary = members.filter((item) => !decided.get(item.place)?.alone);
  return ordinary.length ? ordinary : members;
}

// ---- Keeping the work: the browser logs each change at once, and replays the log on opening.

let database = null;
const otherTabs = new BroadcastChannel(`salamanca-abbr-review ${data.id}`);
const notify = (text) => ($("notice").textContent = text);
const cannotKeep = () =>
  notify("This browser cannot keep your work when the page closes. Save your decisions.");
const outcome = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

// `changes` are pairs of a place and its decision, or null to reopen it.
function apply(changes) {
  for (const [place, decision] of changes) {
    decided.delete(place); // the file lists decisions in the order in which they were made
    if (decision) decided.set(place, decision);
  }
}
const asChanges = (decisions) => decisions.map((decision) => [decision.place, decision]);

async function restore() {
  apply(asChanges(data.decisions));
  try {
    const opening = indexedDB.open("salamanca-abbr-review", 1);
    opening.onupgradeneeded = () =>
      opening.result.createObjectStore("log", { autoIncrement: true }).createIndex("page", "page");
    database = await outcome(opening);
    const log = database.transaction("log").objectStore("log").index("page");
    for (const entry of await outcome(log.getAll(data.id))) apply(JSON.parse(entry.changes));
  } catch {
    cannotKeep();
  }
}

// Applies and logs `changes`, and returns their reverse.
function record(changes) {
  const reverse = changes.map(([place]) => [place, decided.get(place) ?? null]);
  const entry = { page: data.id, changes: JSON.stringify(changes) };
  apply(changes);
  otherTabs.postMessage(entry.changes);
  unsaved = true;
  if (database) {
    const transaction = database.transaction("log", "readwrite");
    transaction.onabort = () => {
      database = null;
      cannotKeep();
    };
    transaction.objectStore("log").add(entry);
    transaction.commit();
  }
  return reverse;
}

function change(changes) {
  undoable.push({ reverse: record(changes), group: shown[at], caseAt });
}

function save() {
  const rows = [...decided.values()].map((decision) => JSON.stringify(decision));
  const text = `${JSON.stringify(data.header).slice(0, -1)},"decisions":[\n${rows.join(",\n")}\n]}\n`;
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  link.download = `${(data.books[0]?.[0] ?? "review").replace(/\.\w+$/, "")}.decisions.json`;
  link.click();
  unsaved = false;
  notify(`Saved ${rows.length.toLocaleString("en")}. Apply them with: ` +
    `salamanca-abbr infer --decisions ${link.download} --input … --output …`);
  draw();
}

function isDecision({ place, printed, reading }) {
  if (typeof place !== "string" || typeof printed !== "string") return false;
  if (!place.includes(":")) return typeof reading === "boolean";
  return reading === null || typeof reading === "string";
}

async function load(file) {
  try {
    const saved = JSON.parse(await file.text());
    const known = Object.entries(data.header).every(([key, value]) => saved[key] === value);
    if (!known || !saved.decisions.every(isDecision)) throw new Error("another format");
    change(asChanges(saved.decisions));
    const places = new Set(cases.map((item) => item.place));
    const here = saved.decisions.filter((decision) => places.has(decision.place)).length;
    notify(`Loaded ${saved.decisions.length} decisions; ${here} are on cases of this page.`);
  } catch {
    notify(`${file.name} is not a decisions file of version ${data.header.format_version}.`);
  }
  draw();
}

// ---- Deciding and moving.

function select(groupIndex, caseIndex = null) {
  at = Math.max(0, Math.min(groupIndex, shown.length - 1));
  const size = shown[at]?.cases.length ?? 0;
  caseAt = caseIndex === null || !size ? null : Math.max(0, Math.min(caseIndex, size - 1));
  $("typing").hidden = true;
  const list = $("groups");
  const lowest = (at + 2) * ROW - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), Math.max(at - 1, 0) * ROW);
  draw();
}

const move = (step) => (caseAt === null ? select(at + step) : select(at, caseAt + step));
const isOpen = (item) => !decided.has(item.place);

function selectNextOpen(from) {
  const later = shown.findIndex((group, index) => index >= from && group.cases.some(isOpen));
  const next = later >= 0 ? later : shown.findIndex((group) => group.cases.some(isOpen));
  if (next < 0 && unsaved) notify("Everything shown is decided. Press S to save.");
  select(next >= 0 ? next : at);
}

function decide(reading) {
  const group = shown[at];
  if (!group || reading === undefined) return;
  const alone = caseAt !== null;
  const decision = { printed: group.printed, reading, ...(alone && { alone }) };
  change(targets().map(({ place }) => [place, { place, ...decision }]));
  if (database) notify("");
  if (alone && caseAt + 1 < group.cases.length) move(1);
  else selectNextOpen(at);
}

function reopen() {
  if (shown[at]) change(targets().map((item) => [item.place, null]));
  draw();
}

function undo() {
  const last = undoable.pop();
  if (!last) return;
  record(last.reverse);
  goTo(last.group, last.caseAt);
}

function goTo(group, caseIndex) {
  if (!shown.includes(group)) {
    $("search").value = "";
    $("show").value = "all";
    filter();
  }
  select(shown.indexOf(group), caseIndex);
}

function startTyping() {
  if (!shown[at] || shown[at].isJoin) return;
  $("typing").hidden = false;
  $("typed").value = readingOf(targets()[0]) ?? shown[at].printed;
  $("typed").focus();
}

function finishTyping(event) {
  event.preventDefault();
  const unwritable = /[\s\p{Cc}\p{Cs}\ufffe\uffff⦃⦄]+/gu;
  const typed = $("typed").value.replace(unwritable, " ").trim().normalize();
  if (!typed) return;
  $("typed").blur();
  decide(typed === shown[at].printed ? null : typed);
}

const FILTERS = {
  all: () => true,
  words: (group) => !group.isJoin,
  joins: (group) => group.isJoin,
  open: (group) => group.cases.some(isOpen),
  changed: (group) => group.cases.some((item) => stateOf(item) === "changed"),
};
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function filter() {
  const wanted = plain($("search").value.trim());
  const matches = (group) =>
    (group.searched ??= plain(`${group.printed} ${wording(group, group.options[0])}`)).includes(wanted);
  shown = groups.filter((group) => FILTERS[$("show").value](group) && (!wanted || matches(group)));
  $("rows").style.height = `${shown.length * ROW}px`;
  select(0);
}

// ---- Drawing. Only the rows in sight exist, however long the work is.

const ROW = 32; // the height of .group
const BATCH = 20;
let drawnGroup = null;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const percent = (odds) =>
  odds >= 0.995 ? ">99%" : odds < 0.005 ? "<1%" : `${Math.round(odds * 100)}%`;

function wording(group, reading) {
  if (group.isJoin) return reading ? group.printed.replace(" ", "") : group.printed;
  return reading ?? group.printed;
}

function status(members) {
  const open = members.find(isOpen);
  if (open) return element("small", "status", open.odds[0] ? percent(open.odds[0]) : "?");
  const changed = members.some((item) => stateOf(item) === "changed");
  return element("span", `status ${changed ? "changed" : "kept"}`, changed ? "✎" : "✓");
}

function groupRow(group, index) {
  const reading = readingOf(group.cases.find((item) => !decided.get(item.place)?.alone) ?? group.cases[0]);
  let label = group.printed.replace(" ", reading ? " ‿ " : " | ");
  if (!group.isJoin) label = reading === null ? group.printed : `${group.printed} → ${reading}`;
  const size = element("small", "", group.cases.length > 1 ? `×${group.cases.length}` : "");
  const row = element("div", "group", element("span", "print", label), size, status(group.cases));
  row.style.top = `${index * ROW}px`;
  row.setAttribute("role", "option");
  row.setAttribute("aria-selected", index === at);
  row.onclick = () => select(index);
  return row;
}

function drawGroups() {
  const first = Math.max(0, Math.floor($("groups").scrollTop / ROW) - 5);
  const inSight = shown.slice(first, first + Math.ceil(innerHeight / ROW) + 10);
  $("rows").replaceChildren(...inSight.map((group, offset) => groupRow(group, first + offset)));
}

function option(key, text, note, action) {
  const button = element("button", "",
    element("kbd", "", key), element("span", "print", text), element("small", "", note));
  button.onclick = action;
  return button;
}

function drawQuestion() {
  const group = shown[at];
  $("printed").textContent = group?.isJoin ? group.printed.replace(" ", " | ") : group?.printed ?? "";
  if (!group) {
    $("scope").textContent = groups.length ? "Nothing matches." : "Nothing to review.";
    return $("options").replaceChildren();
  }
  const chosen = targets();
  const size = group.cases.length;
  let scope = size === 1 ? "one case" : `all ${size} cases`;
  if (chosen.length < size) scope = `${chosen.length} of ${size} cases; exceptions stay`;
  $("scope").textContent = caseAt === null ? scope : `case ${caseAt + 1} of ${size} alone`;
  const choice = (key, reading, odds) => {
    const kind = group.isJoin ? (reading ? "one word" : "two words") : reading === null ? "as printed" : "";
    const note = [kind, odds ? percent(odds) : ""].filter(Boolean).join(" · ");
    const button = option(key, wording(group, reading), note, () => decide(reading));
    button.setAttribute("aria-pressed", chosen.every((item) => readingOf(item) === reading));
    return button;
  };
  const mean = (index) => chosen.reduce((sum, item) => sum + item.odds[index], 0) / chosen.length;
  const buttons = group.options.slice(0, 9).map((reading, index) => choice(index + 1, reading, mean(index)));
  if (!group.isJoin && !group.options.includes(null)) buttons.push(choice("R", null));
  if (!group.isJoin) buttons.push(option("E", "", "type another", startTyping));
  $("options").replaceChildren(...buttons);
}

function marked(node, item, current) {
  node.classList.add(stateOf(item));
  node.classList.toggle("this", item === current);
  if (item !== current) {
    node.onclick = (event) => {
      event.stopPropagation();
      goTo(item.group, item.group.cases.indexOf(item));
    };
  }
  return node;
}

function wordNode([printed, mark], line, current) {
  const word = (kind, above) =>
    element("span", `word ${kind}`, element("span", "above", above), element("span", "below", printed));
  if (typeof mark === "string") return word("given", mark);
  const item = cases[mark];
  const above = line === item.first ? readingOf(item) ?? "" : "";
  return marked(word(line < item.last ? "cut" : "", above), item, current);
}

function lineNode(line, current) {
  const [parts, end] = data.lines[line];
  const nodes = parts.map((part) => (typeof part === "string" ? part : wordNode(part, line, current)));
  if (end !== "last") {
    const joined = cases[end] ? readingOf(cases[end]) : end === "joined";
    const sign = element("span", joined ? "end joined" : "end", joined ? "‿" : "|");
    nodes.push(cases[end] ? marked(sign, cases[end], current) : sign, joined ? "" : "\u200b");
  }
  return element("span", line < current.first || line > current.last ? "around" : "", ...nodes);
}

function caseRow(item, index) {
  const runsOn = (line) => line >= 0 && data.lines[line][1] !== "last";
  const text = element("span", "print");
  const last = item.last + runsOn(item.last);
  for (let line = item.first - runsOn(item.first - 1); line <= last; line++) {
    text.append(lineNode(line, item));
  }
  const [book, start] = data.books.findLast(([, first]) => first <= item.first);
  const where = `${data.books.length > 1 ? `${book}, ` : ""}line ${item.first - start + 1}`;
  const row = element("li", "case", text, element("span", "about", status([item]), element("small", "", where)));
  row.setAttribute("aria-selected", index === caseAt);
  row.onclick = () => select(at, index === caseAt ? null : index);
  return row;
}

// The list holds a window of the group's cases; scrolling near its end adds more.
let firstCase = 0;

function appendCases(count) {
  const from = firstCase + $("cases").children.length;
  const more = shown[at]?.cases.slice(from, from + count) ?? [];
  $("cases").append(...more.map((item, offset) => caseRow(item, from + offset)));
}

function drawCases() {
  const list = $("cases");
  const same = drawnGroup === shown[at];
  const top = same ? list.scrollTop : 0;
  firstCase = Math.max(0, (caseAt ?? 0) - BATCH);
  drawnGroup = shown[at];
  list.replaceChildren();
  appendCases((caseAt ?? 0) - firstCase + BATCH);
  const row = list.querySelector('[aria-selected="true"]');
  const lowest = row ? row.offsetTop + 2 * row.offsetHeight - list.clientHeight : 0;
  list.scrollTop = row ? Math.min(Math.max(top, lowest), row.offsetTop) : 0;
}

function draw() {
  const done = cases.reduce((sum, item) => sum + !isOpen(item), 0);
  Object.assign($("progress"), { max: cases.length || 1, value: done });
  $("count").textContent = `${done.toLocaleString("en")} of ${cases.length.toLocaleString("en")} decided`;
  $("save").classList.toggle("due", unsaved);
  $("undo").disabled = !undoable.length;
  drawGroups();
  drawQuestion();
  drawCases();
}

// ---- Keys and buttons.

const KEYS = {
  arrowdown: () => move(1),
  j: () => move(1),
  arrowup: () => move(-1),
  k: () => move(-1),
  pagedown: () => move(15),
  pageup: () => move(-15),
  home: () => move(-Infinity),
  end: () => move(Infinity),
  arrowright: () => select(at, caseAt ?? 0),
  arrowleft: () => select(at),
  escape: () => select(at),
  enter: () => shown[at] && decide(readingOf(targets()[0])),
  r: () => decide(shown[at]?.isJoin ? !shown[at].options[0] : null),
  e: startTyping,
  delete: reopen,
  backspace: reopen,
  n: () => selectNextOpen(at + 1),
  u: undo,
  s: save,
  "/": () => $("search").focus(),
};

function onKey(event) {
  const key = event.key.toLowerCase();
  const target = event.target;
  let action = /^[1-9]$/.test(key) ? () => decide(shown[at]?.options[key - 1]) : KEYS[key];
  if (event.ctrlKey || event.metaKey || event.altKey) {
    action = event.altKey ? null : { s: save, z: target.matches("input") ? null : undo }[key];
  } else if (target.matches("input, select")) {
    const leaves = key === "escape" || (target.id === "search" && ["enter", "arrowdown"].includes(key));
    action = leaves && (() => (target.blur(), select(at, caseAt)));
  } else if (target.matches("button") && key === "enter") {
    action = null; // a button reached with Tab
  }
  if (!action) return;
  event.preventDefault();
  action();
}

function listen() {
  document.onkeydown = onKey;
  document.onclick = (event) => event.detail && event.target.closest("button")?.blur();
  $("save").onclick = save;
  $("undo").onclick = undo;
  $("load").onclick = () => $("file").click();
  $("file").onchange = () => load($("file").files[0]).then(() => ($("file").value = ""));
  $("typing").onsubmit = finishTyping;
  $("search").oninput = filter;
  $("show").onchange = () => ($("show").blur(), filter());
  $("groups").onscroll = window.onresize = drawGroups;
  $("cases").onscroll = () => {
    const list = $("cases");
    if (list.scrollTop + 2 * list.clientHeight > list.scrollHeight) appendCases(BATCH);
  };
  otherTabs.onmessage = (message) => {
    apply(JSON.parse(message.data));
    draw();
  };
  window.onbeforeunload = (event) => {
    if (unsaved && !database) event.preventDefault();
  };
}

const others = data.books.length - 1;
$("title").textContent = (data.books[0]?.[0] ?? "Review") + (others > 0 ? ` and ${others} more` : "");
document.title = `Review: ${$("title").textContent}`;
restore().then(() => {
  listen();
  filter();
  selectNextOpen(0);
  document.body.dataset.ready = "true";
});
