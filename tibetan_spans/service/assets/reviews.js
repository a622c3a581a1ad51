// The reviews of one text, side by side: see where they differ, choose one, or withdraw one.

import { call, request } from "./api.js";
import { converters } from "./text.js";
import { $, element, when } from "./view.js";

const CONTEXT = 25; // characters on each side of a span
const key = span => `${span.start} ${span.end} ${span.label}`;

function spanRows(text, reviews) {
  const spans = new Map(reviews.flatMap(review => review.spans).map(span => [key(span), span]));
  const ordered = [...spans.values()].sort((one, other) => one.start - other.start || one.end - other.end);
  const { toUnits } = converters(text);
  return ordered.map(span => {
    const { start, end } = toUnits(span);
    const cells = reviews.map(({ spans, complete }) =>
      spans.some(own => key(own) === key(span)) ? "✓" : complete?.[span.label] === false ? "not looked for" : "✗");
    const before = text.slice(Math.max(0, start - CONTEXT), start).replace(/^.*?[་\s]/, "");
    const after = text.slice(end, end + CONTEXT).replace(/[^་\s]*$/, "");
    return element("tr", { className: `${span.label} ${cells.includes("✗") ? "differs" : ""}` },
      element("th", {}, span.label),
      element("td", { lang: "bo" }, before, element("b", {}, text.slice(start, end)), after),
      ...cells.map(cell => element("td", {}, cell)));
  });
}

function drawTable(entry, me, unsaved) {
  const button = (words, change) => element("button", {
    async onclick({ detail }) {
      if (detail > 1) return;
      $("reviews-fault").textContent = await change().then(() => "", error => error.message);
      drawTable(await call("GET", `texts/${entry.id}`), me);
    },
  }, words);
  const actions = ({ id, annotator, chosen_by }) => [
    chosen_by ? button("Undo the choice", () => request("DELETE", `reviews/${id}/final`))
      : button("Make final", async () => {
        if (!me) throw new Error("Enter your name at the top of the page first.");
        await request("PUT", `reviews/${id}/final`, { annotator: me });
      }),
    button("Withdraw", async () => confirm(`Withdraw the review by ${annotator}?`) && request("DELETE", `reviews/${id}`)),
  ];
  const heading = ({ annotator, time, chosen_by }) => element("th", {}, annotator ?? "Your unsaved work",
    element("small", {}, time ? when(time) : ""), element("small", { className: "final" }, chosen_by ? `Final, chosen by ${chosen_by}` : ""));
  const reviews = [...entry.reviews, ...(unsaved ? [unsaved] : [])];
  const row = cells => element("tr", {}, element("td", { colSpan: 2 }), ...cells);
  $("reviews").querySelector("table").replaceChildren(
    reviews.length ? row(reviews.map(heading)) : "This text has no review.", ...spanRows(entry.text, reviews),
    unsaved ? "" : row(reviews.map(review => element("td", {}, ...actions(review)))));
}

/** Show an entry's reviews until the dialog closes. With an `unsaved` one, gives "mine" or "stored". */
export function compare(entry, me, unsaved) {
  const dialog = $("reviews");
  dialog.querySelector("h2").textContent = unsaved ? `The review by ${me} has changed since you opened this text` : `Reviews of ${entry.name}`;
  for (const button of dialog.querySelectorAll("form [value]")) button.hidden = !unsaved;
  $("reviews-fault").textContent = dialog.returnValue = "";
  drawTable(entry, me, unsaved);
  dialog.showModal();
  return new Promise(resolve => dialog.onclose = () => resolve(dialog.returnValue));
}
