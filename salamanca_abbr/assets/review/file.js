// The decisions file: saving it, and taking one in without losing newer work.

import { data, lineAt, linePlace } from "review/book.js";
import { change } from "review/deciding.js";
import { apply, notify, state } from "review/state.js";
import { record } from "review/storage.js";
import { unreadWords } from "review/words.js";

const PLACE = new RegExp(`^(?:${data.placePattern})$`);
const UNKNOWN_CONFIDENCE = 0.5; // of a reading that the page has put together from the model's pieces
const asChanges = (decisions) => decisions.map((decision) => [decision.place, decision]);

export function fileText() {
  const shown = unreadWords().map(({ place, printed, proposed, odds }) =>
    ({ place, printed, reading: proposed, confidence: odds?.[0] || UNKNOWN_CONFIDENCE }));
  const rows = [...shown, ...state.decided.values()].map((row) => JSON.stringify(row));
  return `${JSON.stringify(data.header).slice(0, -1)},"decisions":[\n${rows.join(",\n")}\n]}\n`;
}

export function save() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([fileText()], { type: "application/json" }));
  link.download = `${data.title.replace(/\.\w+$/, "")}.decisions.json`;
  link.click();
  record([], true);
  const use = window === parent
    ? `salamanca-abbr infer --decisions ${link.download} --input … --output …`
    : `Pipeline.load(decisions="${link.download}")`;
  notify(`Saved ${state.decided.size.toLocaleString("en")}. Apply them with: ${use}`);
}

// Sorts a file's decisions by what the page holds. One that has no time counts as the older.
function compare(decisions) {
  const [newer, older, same] = [[], [], []];
  for (const decision of decisions.filter((row) => row.confidence == null)) {
    const held = state.decided.get(decision.place);
    if (held?.reading === decision.reading) same.push(decision);
    else (!held || (decision.time && decision.time >= (held.time ?? "")) ? newer : older).push(decision);
  }
  return { newer, older, same };
}

function report(text, older) {
  const elsewhere = [...state.decided.keys()].filter((place) => !lineAt.has(linePlace(place))).length;
  if (elsewhere) text += ` Decisions on lines that have changed or are not here: ${elsewhere}. They are kept.`;
  if (older.length) {
    notify(`${text} Decisions made here that stand against older ones in the file: ${older.length}.`,
      "Use the file's", () => change(older.map((row) => [row.place, row])));
  } else if (text) notify(text);
}

// The decisions of `review --decisions`, under those that the browser has kept since.
export function takeInGiven() {
  const standing = ({ place, time }) => !state.reopened.has(place) || time > state.reopened.get(place);
  const { newer, older, same } = compare(data.decisions.filter(standing));
  apply(asChanges(newer));
  for (const { place } of [...newer, ...same]) state.unsaved.delete(place);
  report(state.notice?.text ?? "", older);
}

function isDecision({ place, printed, reading }) {
  if (typeof place !== "string" || !PLACE.test(place) || typeof printed !== "string") return false;
  if (!place.includes(":")) return typeof reading === "boolean";
  return reading === null || typeof reading === "string";
}

function parse(text) {
  try {
    const saved = JSON.parse(text);
    const known = Object.entries(data.header).every(([key, value]) => saved[key] === value);
    return known && saved.decisions.every(isDecision) ? saved.decisions : null;
  } catch {
    return null;
  }
}

export async function load(file) {
  const decisions = parse(await file.text());
  if (!decisions) return notify(`${file.name} is not a decisions file of version ${data.header.format_version}.`);
  const { newer, older } = compare(decisions);
  change(asChanges(newer), { keepTimes: true });
  report(`New decisions loaded: ${newer.length}.`, older);
}
