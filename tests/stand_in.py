"""Models simple enough to predict, for the tests of the file formats.

A macron is an n, ꝑ is per, and a word runs on after a hyphen or "sen". Like the real models they
weigh what a file has marked: in a document with any mark, they also read ꝓ as pro.
"""

import re
import unicodedata

from salamanca_abbr.formats.marks import for_models, keep_marks
from salamanca_abbr.records import Edit, LastLine, Reading, body_end, has_hyphen


def read_line(line, last, signs):
    edits = []
    for word in re.finditer(r"[\w\u0304]+", line.text):
        spelled = unicodedata.normalize("NFD", word[0])
        free = all(old.end <= word.start() or word.end() <= old.start for old in line.settled)
        if free and spelled != (expansion := spelled.translate(signs)):
            edits.append(Edit(*word.span(), word[0], expansion, 0.9))
    likely = line.text[: body_end(line.text)].endswith("sen") and not isinstance(line, LastLine)
    guess = has_hyphen(line.text) or likely
    joins = not last and (guess if line.joins_next is None else line.joins_next)
    return Reading(line, tuple(edits), joins, 0.95 if joins else 0.01)


def with_marks(model):
    """`model` as the pipeline calls it: earlier marks are hidden from it, and then put back."""

    def read(document):
        readings = model([list(map(for_models, stream)) for stream in document])
        for lines, stream in zip(document, readings, strict=True):
            keep_marks(lines, stream, listed=list(map(Reading, lines)))
        return readings

    return read


@with_marks
def read(document):
    marked = any(line.settled or line.joins_next for stream in document for line in stream)
    signs = str.maketrans({"\u0304": "n", "ꝑ": "per"} | ({"ꝓ": "pro"} if marked else {}))
    return [[read_line(line, line is lines[-1], signs) for line in lines] for lines in document]


def read_many(documents):
    return [read(document) for document in documents]
