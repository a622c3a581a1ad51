// Places in a text. The page counts UTF-16 units, as JavaScript does; the API counts code points.

/** Functions that turn the API's offsets into the page's, and back. */
export function converters(text) {
  const pairs = Array.from(text.matchAll(/[\ud800-\udbff]/g), found => found.index);
  const both = convert => span => ({ ...span, start: convert(span.start), end: convert(span.end) });
  return {
    toUnits: both(point => point + pairs.filter((unit, before) => unit - before < point).length),
    toPoints: both(unit => unit - pairs.filter(pair => pair < unit).length),
  };
}

// Tibetan letters, or a run of other letters and digits. A ཿ before a space is a stop.
const LETTER = "\u0f00\u0f35\u0f37\u0f39\u0f40-\u0f6c\u0f71-\u0f7e\u0f80-\u0f84\u0f86-\u0fbc";
const SYLLABLE = new RegExp(
  `[${LETTER}]+(?:\u0f7f(?=[${LETTER}་༌།]))?|(?:(?![\u0f00-\u0fff])[\\p{L}\\p{M}\\p{N}])+`, "gu");
const STOP = /[\u0f08\u0f0d-\u0f12\u0f14\s]/;
const REACH = 3000;

/** The syllables around an offset. One that `opens` a phrase follows a stop or a space. */
export function syllablesNear(text, offset) {
  const from = Math.max(0, offset - REACH);
  let previous = from;
  return Array.from(text.slice(from, offset + REACH).matchAll(SYLLABLE), found => {
    const start = from + found.index, end = start + found[0].length;
    const opens = previous === 0 || STOP.test(text.slice(previous, start));
    previous = end;
    return { start, end, opens };
  });
}

/** The nearest syllable whose `edge` lies after (1) or before (-1) an offset. */
export function neighbour(text, offset, edge, direction, wanted = () => true) {
  const beyond = syllablesNear(text, offset).filter(s => wanted(s) && (s[edge] - offset) * direction > 0);
  return beyond.at(direction > 0 ? 0 : -1);
}

/** The whole syllables that a stretch touches, or null. */
export function snap(text, start, end) {
  const first = neighbour(text, start, "end", 1), last = neighbour(text, end, "start", -1);
  return first && last && first.start < last.end ? { start: first.start, end: last.end } : null;
}

/** An offset, moved back over the head mark (༄༅། །, @#/ / or *, ,) that stands right before it. */
export function headingStart(text, offset) {
  return offset - (/[༁-༇@#*][༁-༇@#*།༎༔/,_\s]*$/.exec(text.slice(Math.max(0, offset - 30), offset))?.[0].length ?? 0);
}

const HEADING = 300, COLOPHON = 700, WINDOW = 1500, BLOCK = 2000;

/** Where to cut near an offset: at the next phrase, or else at the next syllable. */
function cutNear(text, offset) {
  const ahead = text.slice(offset, offset + 200);
  const found = /\s[།༎༔\s]*/.exec(ahead) ?? /[།༎༔]+|་/.exec(ahead) ?? /^[\udc00-\udfff]?/.exec(ahead);
  return offset + found.index + found[0].length;
}

/** The text as blocks. The first and last hold the spans near its ends; a short text is one. */
export function blocks(text, spans) {
  const opening = spans.filter(span => span.end < Math.min(WINDOW, text.length / 2));
  const closing = spans.filter(span => span.start > Math.max(text.length - WINDOW, text.length / 2));
  const head = Math.max(HEADING, ...opening.map(span => span.end));
  const tail = Math.min(text.length - COLOPHON, ...closing.map(span => span.start - 200));
  const cuts = [0];
  if (tail - head > 200) {
    for (let offset = head; offset < tail - 200; offset += BLOCK) cuts.push(cutNear(text, offset));
    cuts.push(cutNear(text, tail));
  } else if (text.length > HEADING + 300) {
    cuts.push(cutNear(text, Math.min(head, text.length - 250)));
  }
  return cuts.map((start, index) => ({ start, end: cuts[index + 1] ?? text.length }));
}
