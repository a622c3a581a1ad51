// What the page was made from: lines, pages, and the model's cases in groups. None of it changes.
//
// An item is a word or a line end: { place, printed, proposed, first, last }, where `first` and
// `last` are indices of lines. A case is an item that the page asks about.

export const data = JSON.parse(document.getElementById("data").textContent);

export const lines = data.lines.map(([place, text, end, page, number, id, box, given]) =>
  ({ place, text, end, page, number, id, box, given, cases: [] }));
export const lineAt = new Map(lines.map((line, index) => [line.place, index]));
export const pages = data.pages;
export const checked = new Set(data.checked); // places where the input records a decision

export const isJoin = (place) => !place.includes(":");
export const linePlace = (place) => place.split(":", 1)[0];
export const rangesOf = (place) =>
  place.split(":")[1].split("+").map((range) => range.split("-").map(Number));

export const cases = new Map(); // by place
export const groups = data.groups.map(({ printed, options, cases: rows }) => {
  const group = { printed, options, isJoin: typeof options[0] === "boolean" };
  group.items = rows.map(([first, ranges, odds, shares]) => {
    const place = lines[first].place + ranges;
    const last = first + (group.isJoin ? 1 : (shares?.length ?? 1) - 1);
    const item = { place, printed, proposed: options[0], first, last, odds, shares, group };
    for (let at = first; at <= last && !group.isJoin; at++) lines[at].cases.push(item);
    cases.set(place, item);
    return item;
  });
  return group;
});

// A line's `end` is "last" in its stream, "joined" or "open", or "joined!" or "open!" if it is fixed.
export const proposedJoin = (at) => lines[at].end.startsWith("joined");
export const mayJoin = (at) => lines[at].end === "joined" || lines[at].end === "open";

export function whereIs(at) {
  const { file, label } = pages[lines[at].page];
  return [file, label && `page ${label}`, `line ${lines[at].number}`].filter(Boolean).join(", ");
}
