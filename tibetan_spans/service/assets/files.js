// Loading. The server reads and cuts the files; here they are sent, long JSONL in parts.
//
// A part is { name, data, first_row, rows }. It leaves the queue only once the server has answered.

import { call, query } from "./api.js";
import { $, count, number } from "./view.js";

const LARGEST = 16_000_000; // bytes: the server's limit
const PART_ROWS = 100, PART_BYTES = 2_000_000; // about half a second of the server's work
let queue = [], tally = null, running = false, loaded;

export const loading = () => queue.length > 0;

async function parts(file) {
  const { name } = file;
  if (!/\.(jsonl|ndjson|json)$/i.test(name) || !file.size) return [{ name, data: file, rows: 1 }];
  let bytes = new Uint8Array(await file.arrayBuffer());
  const wide = { 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]];
  if (wide) file = new Blob([bytes = new TextEncoder().encode(new TextDecoder(wide).decode(bytes))]);
  const made = [];
  for (let start = 0, row = 1, end; start < bytes.length; start = end, row++) {
    end = bytes.indexOf(10, start) + 1 || bytes.length;
    const last = made.at(-1);
    if (!last || last.rows === PART_ROWS || end - last.start > PART_BYTES) made.push({ name, start, first_row: row, rows: 0 });
    made.at(-1).end = end;
    if (end - start > 2) made.at(-1).rows++;
  }
  return made.map(part => ({ ...part, data: file.slice(part.start, part.end) }));
}

function report(message, bad = false, again = false) {
  $("loading").hidden = !message;
  Object.assign($("loading-notice"), { textContent: message, className: bad ? "bad" : "" });
  $("resume").hidden = !again;
  $("dismiss").hidden = running;
}

/** What is still to be stored. It is remembered, so that a reload does not hide it. */
function rest() {
  const left = queue.reduce((sum, part) => sum + part.rows, 0), names = [...new Set(queue.map(part => part.name))];
  const files = names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
  const words = `${number(left)} of ${number(tally.rows)} not stored yet, from ${files}.`;
  localStorage.setItem("unstored", words);
  return words;
}

async function send({ name, data, first_row, rows }) {
  const where = first_row ? `${name}, ${count(rows, "row")} from row ${first_row}` : name;
  const refused = cause => ({ ids: [], added: 0, notes: [cause.startsWith(`${where}:`) ? cause : `${where}: ${cause}`] });
  if (data.size > LARGEST) return refused("larger than 16 MB; use the command tibetan-spans load");
  if (!await data.slice(0, 1).arrayBuffer().catch(() => null)) return refused("cannot be read; choose files, not a folder");
  return call("POST", `files${query({ name, first_row })}`, data).catch(error => {
    if (![413, 422].includes(error.status)) throw error;
    return refused(error.message);
  });
}

async function run() {
  if (running) return;
  running = true;
  try {
    for (; queue.length; queue.shift()) {
      report(`Loading: ${rest()}`);
      const { ids, added, notes } = await send(queue[0]);
      if (ids.length && !tally.texts) loaded(ids[0]);
      tally.texts += ids.length, tally.added += added, tally.notes.push(...notes);
    }
  } catch (error) {
    running = false;
    return report(`Loading stopped: ${error.message}.\n${rest()}`, true, true);
  }
  running = false;
  localStorage.removeItem("unstored");
  const repeated = tally.texts - tally.added;
  const news = `Loaded ${count(tally.added, "text")}${repeated ? `; ${number(repeated)} already on the list` : ""}.`;
  report([news, ...tally.notes].join("\n"), tally.notes.length > 0);
  loaded();
}

async function load(files) {
  const added = [];
  for (const file of files) added.push(...await parts(file));
  if (!loading()) tally = { rows: 0, texts: 0, added: 0, notes: [] };
  for (const part of added) queue.push(part), tally.rows += part.rows;
  run();
}

/** `onLoaded` is called with the first text's id once that is stored, and with nothing at the end. */
export function listenForFiles(onLoaded) {
  loaded = onLoaded;
  const left = localStorage.getItem("unstored");
  if (left) report(`Loading did not finish: ${left}\nLoad the same files again; nothing is added twice.`, true);
  $("resume").onclick = run;
  $("dismiss").onclick = () => {
    queue = [];
    localStorage.removeItem("unstored");
    report("");
  };
  $("load").onclick = () => $("files").click();
  $("files").onchange = ({ target }) => {
    load([...target.files]);
    target.value = "";
  };
  $("paste").onclick = () => $("pasting").showModal();
  $("pasting").onsubmit = ({ target, submitter }) => {
    const row = JSON.stringify({ id: target.called.value, text: target.text.value });
    if (submitter.value) load([new File([row], "pasted.jsonl")]);
    target.reset();
  };
  for (const name of ["dragover", "dragleave", "drop"]) addEventListener(name, event => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", name === "dragover");
    if (name === "drop") load([...event.dataTransfer.files]);
  });
}
