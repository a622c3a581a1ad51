// The open text: opening, saving, cutting, and going on to the next.
//
// An entry is what GET /texts/{id} gives, with a `sheet` for the annotator's work on it.

import { call, query, request, waitsForToken } from "./api.js";
import { keyName, listen } from "./editing.js";
import { listenForFiles, loading } from "./files.js";
import { drawList, fetchList, fetchProgress, filters, listenToList, neighbourInList } from "./list.js";
import { compare } from "./reviews.js";
import { Sheet } from "./sheet.js";
import { headingStart } from "./text.js";
import { $, draw, say, when } from "./view.js";

const POLL = 5000; // ms between two looks at the team's work
const UNREAD = 800; // ms after a save or a cut in which another is taken for a double click
const tab = crypto.getRandomValues(new Uint32Array(4)).join("-");
const drafts = new Map(); // the entries with unsaved work, by id
let me = localStorage.getItem("annotator") ?? "";
let open = null, alsoOpen = [], busy = false, visit = 0, readAt = 0, cutAt = 0;

const asker = () => ({ tab, annotator: me || "someone" });
const isMe = name => name.toLowerCase() === me.toLowerCase();

function noteEdit() {
  if (open?.sheet.unsaved) drafts.set(open.id, open);
  else drafts.delete(open?.id);
  drawList({ open, drafts, isMe });
  for (const id of ["cut-here", "give-before", "give-rest"]) $(id).disabled = !open?.sheet.cursor;
}

function drawAbout() {
  const { saved, prediction } = open?.sheet ?? {};
  const others = new Set(open?.reviews.map(review => review.annotator).filter(name => !isMe(name)));
  $("about").textContent = [
    alsoOpen.length && `Also open with ${alsoOpen.join(", ")}.`,
    saved && `You saved this on ${when(saved.time)}.`,
    others.size && `Reviewed by ${[...others].join(", ")}.`,
    prediction && `Model ${prediction.model_version}`,
  ].filter(Boolean).join(" ");
}

function drawAll() {
  $("name").textContent = open?.name ?? "";
  $("compare").hidden = !open?.reviews.length;
  $("compare").firstChild.data = { differing: "The reviews differ ", settled: "Settled: see the reviews " }[open?.status] ?? "See the reviews ";
  $("give-before").hidden = $("join-previous").hidden = !open?.previous;
  $("give-rest").hidden = $("join-next").hidden = !open?.next;
  history.replaceState(null, "", open ? `#${open.id}` : location.pathname);
  draw(open?.sheet);
  drawAbout();
  noteEdit();
}

/** Tell the server which text is open here, and learn what the team has done. */
async function sync(follow = false) {
  const held = call("PUT", "tabs", { ...asker(), id: open?.id ?? null });
  [{ annotators: alsoOpen }] = await Promise.all([held, fetchList(follow && open?.id), fetchProgress()]);
  drawAbout();
}

const syncQuietly = follow => sync(follow).catch(() => $("tally").textContent = "No answer from the server");
const fetchEntry = id => call("GET", `texts/${encodeURIComponent(id)}${query({ annotator: me })}`);

/** Open a text at once, and fill in what was saved, or else what the model suggests. */
async function show(id, news = "") {
  const turn = ++visit;
  say(news);
  try {
    const found = drafts.get(id) ?? await fetchEntry(id), entry = drafts.get(found.id) ?? found;
    if (turn !== visit) return;
    entry.sheet ??= new Sheet(entry.text);
    [open, alsoOpen, readAt] = [entry, [], 0];
    drawAll();
    syncQuietly(true);
    if (entry.sheet.ready) return;
    const saved = entry.reviews.find(review => review.id === entry.own_review);
    entry.sheet.fill(saved ? saved.prediction : await call("POST", "predict", { text: entry.text, cut: false }), saved);
    if (open === entry) drawAll();
  } catch (error) {
    if (turn === visit) say(`The text cannot be opened: ${error.message}`, true, error.status === 404 ? null : () => show(id));
  }
}

/** Open the least certain text that is free, or say why there is none. False if no other text was opened. */
async function next(news = "", after = null) {
  const turn = visit, { id } = await call("POST", "next", { ...asker(), ...filters(), after });
  if (turn !== visit) return true;
  if (id) return show(id, news).then(() => true);
  const [{ statuses, total }] = await Promise.all([fetchProgress(), sync()]);
  if (turn !== visit) return true;
  const why = Object.keys(filters()).length ? "No more matches."
    : statuses.unreviewed ? "Every text that is left is open here or elsewhere." : "No text is left to review.";
  say(total ? `${news} ${why}`.trim() : news);
  return false;
}

/** `work`, which changes the open text, in a form that does nothing while other such work runs. */
const alone = work => async (...given) => {
  if (busy) return;
  const main = document.querySelector("main");
  main.ariaBusy = busy = true;
  await work(...given).finally(() => main.ariaBusy = busy = false);
};

async function saveAndGoOn() {
  const entry = open, sheet = entry?.sheet, turn = visit;
  if (!sheet?.ready || (!sheet.unsaved && performance.now() < readAt)) return;
  if (sheet.cursor) return say("Give the selected words a label first, or press Esc.", true);
  if (!me) {
    $("annotator").focus();
    return say("Enter your name at the top, then save.", true);
  }
  say("Saving…");
  try {
    const review = { ...sheet.review(), annotator: me, replaces: entry.own_review, listed: true };
    sheet.markSaved(await call("POST", "reviews", review));
  } catch (error) {
    if (!sheet.unsaved) sheet.remember();
    drafts.set(entry.id, entry);
    noteEdit();
    if (error.status === 409) return resolve(entry);
    return say(`Not saved: ${error.message}\nYour work on ${entry.name} is still here.`, true);
  }
  entry.own_review = sheet.saved.id;
  drafts.delete(entry.id);
  const news = `Saved ${entry.name}.`;
  say(news);
  if (turn === visit && !await next(news)) await show(entry.id, $("notice").textContent);
  readAt = performance.now() + UNREAD;
}

/** A save met a review that this tab has not seen: show both, and let the annotator choose. */
async function resolve(entry) {
  say("Not saved: your review of this text was changed elsewhere.", true);
  const stored = await fetchEntry(entry.id), answer = await compare(stored, me, entry.sheet.review());
  if (answer === "mine") {
    entry.own_review = stored.own_review;
    if (open === entry) await saveAndGoOn();
  } else if (answer === "stored") {
    drafts.delete(entry.id);
    await show(entry.id);
  }
}

async function showReviews() {
  if (!open) return;
  const entry = open;
  await compare(await fetchEntry(entry.id), me);
  if (!entry.sheet.unsaved) return show(entry.id);
  const { reviews, status } = await fetchEntry(entry.id);
  Object.assign(entry, { reviews, status });
  drawAll();
}

/** Join texts of the open volume and cut them at the cursor, if `atCursor`. Then open text `index`. */
async function recut(sides, atCursor, index) {
  const entry = open, { sheet } = entry, ids = sides.map(side => entry[side]);
  if (performance.now() < cutAt) return;
  if (ids.some(id => drafts.has(id)) && !confirm("Changing the cut drops your unsaved changes. Go on?")) return;
  const place = () => sheet.toPoints({ start: headingStart(sheet.text, sheet.cursor.start), end: 0 }).start;
  const body = { ids, cuts: atCursor ? [entry.start + place()] : [] };
  const made = await call("POST", "cuts", body).catch(error => {
    if (error.status !== 409) throw error;
    const question = `The texts must then be reviewed again: ${error.message}. They count again if the cut is restored. Go on?`;
    return confirm(question) && call("POST", "cuts", { ...body, set_aside: true });
  });
  if (!made) return;
  for (const id of ids) drafts.delete(id);
  await show(made.ids[index], "The cut is changed.");
  cutAt = performance.now() + UNREAD;
}

async function remove() {
  const { id, name } = open;
  if (!confirm(`Take ${name} off everyone's list? It and its reviews leave the catalogue and the training records.`)) return;
  await request("DELETE", `texts/${id}`);
  drafts.delete(id);
  open = null;
  drawAll();
  await start(`Removed ${name}.`);
}

/** Unsaved work is never saved under another name without a question. */
function rename() {
  const name = $("annotator").value.trim().normalize("NFC"), same = isMe(name);
  if (!same && me && drafts.size && !confirm(`You have unsaved changes as ${me}. Keep them, to save as ${name || "someone else"}?`)) {
    return $("annotator").value = me;
  }
  localStorage.setItem("annotator", me = name);
  if (same) return;
  for (const entry of drafts.values()) [entry.own_review, entry.sheet.saved] = [0, null];
  if ((open?.reviews.length || open?.own_review) && !open.sheet.unsaved) return show(open.id);
  say();
  drawAll();
}

async function showDashboard() {
  const fresh = $("dashboard").querySelector("iframe").cloneNode();
  fresh.srcdoc = await (await request("GET", "dashboard")).text();
  $("dashboard").showModal();
  $("dashboard").querySelector("iframe").replaceWith(fresh); // Chromium leaves a reused frame blank
}

async function download(format) {
  say("Writing the catalogue…");
  const href = URL.createObjectURL(await (await request("GET", `catalogue?format=${format}`)).blob());
  Object.assign(document.createElement("a"), { href, download: `catalogue.${format}` }).click();
  setTimeout(URL.revokeObjectURL, 60_000, href);
  say(`Wrote catalogue.${format}.`);
}

async function start(news = "") {
  try {
    if (location.hash) await show(location.hash.slice(1));
    else if (!await next(news) && neighbourInList(1)) await show(neighbourInList(1), $("notice").textContent);
    if (!open) await sync();
  } catch (error) {
    say(`The list cannot be opened: ${error.message}`, true, waitsForToken() ? null : () => start());
  }
}

const save = alone(saveAndGoOn), skip = alone(() => next("", open?.id));
const turnTo = direction => neighbourInList(direction) && show(neighbourInList(direction));
const KEYS = {
  s: save, "Ctrl+s": save, g: skip, r: alone(showReviews),
  j: () => turnTo(1), k: () => turnTo(-1), "?": () => $("keys").showModal(),
};
const BUTTONS = {
  save, skip, compare: KEYS.r, remove: alone(remove), "show-keys": KEYS["?"], "show-dashboard": showDashboard,
  unlock: () => open ? sync().then(() => say()) : start(),
  csv: alone(() => download("csv")), xlsx: alone(() => download("xlsx")),
  "cut-here": alone(() => recut(["id"], true, 1)),
  "give-before": alone(() => recut(["previous", "id"], true, 1)),
  "give-rest": alone(() => recut(["id", "next"], true, 0)),
  "join-previous": alone(() => recut(["previous", "id"], false, 0)),
  "join-next": alone(() => recut(["id", "next"], false, 0)),
};

for (const [id, action] of Object.entries(BUTTONS)) $(id).onclick = () => action();
$("cuts").ontoggle = () => cutAt = performance.now() + UNREAD; // a button moves under the pointer
$("annotator").value = me;
$("annotator").onchange = rename;
$("annotator").onkeydown = event => {
  if (event.key === "Enter") event.target.blur();
};
listen(() => open?.sheet.ready && !busy ? open.sheet : null, noteEdit);
listenToList(show);
listenForFiles(first => first && !open?.sheet.unsaved ? show(first) : syncQuietly());
addEventListener("keydown", event => {
  const action = KEYS[keyName(event)];
  if (!action) return;
  event.preventDefault();
  if (!(event.repeat && action === save)) action(); // a held key must not save texts unread
});
addEventListener("hashchange", () => start());
addEventListener("beforeunload", event => {
  if (drafts.size || loading()) event.preventDefault();
});
addEventListener("pagehide", () => open && request("PUT", "tabs", { ...asker(), id: null }, { keepalive: true }));
addEventListener("unhandledrejection", event => {
  event.preventDefault();
  say(event.reason.message, true);
});
setInterval(() => busy || waitsForToken() || syncQuietly(), POLL);
noteEdit();
start();
