import json
import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from _labkit.errors import InputError
from salamanca_abbr.records import Edit, Line, Reading, undo_edits, without_markers
from salamanca_abbr.review.decisions import FORMAT, Decisions, EditorDecision, decided_works
from salamanca_abbr.review.page import ReviewCases

TEXTS = ["Lex est cōmunis", "ciuitatis cōsen", "sus q̃ omnes", "ligat q̃ viuunt", "in ea"]


def model(reading_of_q="que"):
    """Expands each word that has a stroke, a line at a time, and joins only where it is told."""

    def expand(word):
        letters = unicodedata.normalize("NFD", word).replace("q\u0303", reading_of_q)
        return re.sub("[\u0303\u0304]", "n", letters)

    def read(line):
        words = re.finditer(r"[^\s⦃⦄]+", line.text)
        edits = [Edit(*w.span(), w[0], expand(w[0]), 0.8) for w in words if not w[0].isascii()]
        edits = [edit for edit in edits if all(old.start != edit.start for old in line.settled)]
        return Reading(line, without_markers(line.text, edits), bool(line.joins_next), 0.3)

    return lambda documents: [[list(map(read, stream)) for stream in one] for one in documents]


def book(texts):
    return [[Line(text) for text in texts]]


def cases(texts):
    review = ReviewCases()
    review.add("Lex", model()([book(texts)])[0])
    return review.cases


def decide(printed, reading, texts=TEXTS, nth=0):
    case = [case for case in cases(texts) if case.printed == printed][nth]
    return EditorDecision(case.place, printed, reading)


def apply(decisions, document, read_many=None):
    ruled = Decisions(decisions)
    [[stream]] = ruled.wrap(read_many or model())([document])
    return stream, ruled.warn_unapplied()


def test_a_decision_changes_its_own_case_alone_and_outlives_the_model():
    stream, left = apply([decide("q̃", "qui", nth=1)], book(TEXTS), model("quam"))
    assert [r.expanded_text for r in stream[2:4]] == ["sus quam omnes", "ligat qui viuunt"]
    assert not left and stream[3].edits[0].confidence == 1


def test_a_rejected_word_stays_as_printed():
    stream, _ = apply([decide("cōmunis", None)], book(TEXTS))
    assert stream[0].edits == (Edit(8, 15, "cōmunis", "cōmunis", checked=True),)


def test_a_join_is_fixed_before_the_model_reads_and_the_lines_come_back_as_given():
    document, seen = book(TEXTS), []

    def spy(documents):
        seen.extend(line.joins_next for line in documents[0][0])
        return model()(documents)

    stream, _ = apply([decide("cōsen sus", True)], document, spy)
    assert seen == [None, True, None, None, None] and stream[1].joins_next
    assert all(r.line is line for r, line in zip(stream, document[0], strict=True))


@pytest.mark.parametrize(
    "resave",
    [
        lambda texts: [unicodedata.normalize("NFD", text) for text in texts],
        lambda texts: [f"  {text.replace(' ', '  ')} " for text in texts],
        lambda texts: [text.replace("q̃", "⦃q̃⦄") for text in texts],
        lambda texts: ["DE LEGE", "", "Lex eſt cōmunis", *texts[1:]],
    ],
)
def test_a_decision_survives_changes_that_leave_its_print_alone(resave):
    stream, left = apply([decide("q̃", "qui", nth=1)], book(resave(TEXTS)))
    assert not left and stream[-2].expanded_text.split() == ["ligat", "qui", "viuunt"]


@pytest.mark.parametrize("line", [2, 3, 4])
def test_a_decision_on_changed_lines_is_reported_and_not_applied(line, caplog):
    texts = [text + " et" * (index == line) for index, text in enumerate(TEXTS)]
    stream, left = apply([decision := decide("q̃", "qui", nth=1)], book(texts))
    assert "qui" not in stream[3].expanded_text and left == [decision]
    assert "1 of 1 decisions were not applied" in caplog.text


def test_repeated_lines_are_told_apart_and_none_inherits_a_decision():
    texts = ["q̃"] * 6
    decision = decide("q̃", "qui", texts, nth=2)
    stream, _ = apply([decision], book(texts))
    assert [r.expanded_text for r in stream] == ["que", "que", "qui", "que", "que", "que"]
    assert apply([decision], book(texts[1:]))[1] == [decision]


def test_the_files_own_markup_is_never_overruled():
    document = book(TEXTS)
    document[0][0].settled = (Edit(8, 15, "cōmunis", "communis"),)
    document[0][1].joins_next = True
    against = [decide("cōmunis", "comunis"), decide("cōsen sus", False)]
    stream, left = apply(against, document)
    assert left == against and stream[0].edits == () and stream[1].joins_next
    assert not apply([decide("cōmunis", "communis"), decide("cōsen sus", True)], document)[1]


def test_an_expansion_across_a_rejected_join_is_reported():
    join = decide("cōsen sus", False)
    word = EditorDecision(f"{join.place}:9-15+0-3", "cōsensus", "consensus")
    assert apply([word], book(TEXTS))[0][1].joins_next
    stream, left = apply([word, join], book(TEXTS))
    assert left == [word] and not stream[1].joins_next


WORDS = st.sampled_from(["q̃", "cōmunis", "co\u0304", "⦃nō⦄", "lex", "𝔞ũ", "ꝑ", " ", "<b>"])


@given(st.lists(st.lists(WORDS, max_size=4).map(" ".join), max_size=6), st.randoms())
def test_every_case_can_be_decided_and_the_print_comes_back(texts, random):
    decisions = [
        EditorDecision(
            case.place,
            case.printed,
            random.choice([None, "X"] if ":" in case.place else [True, False]),
        )
        for case in cases(texts)
    ]
    stream, left = apply(decisions, book(texts))
    assert not left
    assert [undo_edits(r.expanded_text, r.edits) for r in stream] == texts
    expanded = "".join(reading.expanded_text for reading in stream)
    assert expanded.count("X") == sum(d.reading == "X" for d in decisions) and "⦃" not in expanded


def saved(tmp_path, *entries, **changes):
    content = {"format": FORMAT, "format_version": 1, "decisions": entries} | changes
    (path := tmp_path / "decisions.json").write_text(json.dumps(content), "utf-8-sig")
    return path


WORD = {"place": "0123456789abcdef:0-2", "printed": "q̃", "reading": "que"}


@pytest.mark.parametrize(
    ("entries", "changes", "message"),
    [
        ([], {"format": "other"}, "not a decisions file"),
        ([], {"format_version": 2}, "format version 2"),
        ([WORD, WORD | {"place": "line 3"}], {}, "decision 2 needs"),
        ([WORD | {"reading": "a\nb"}], {}, "one line of plain text"),
        ([WORD | {"reading": True}], {}, "one line of plain text"),
        ([WORD | {"place": "0123456789abcdef"}], {}, "true or false"),
        ([WORD, WORD | {"reading": None}], {}, "contradicts"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, entries, changes, message):
    with pytest.raises(InputError, match=message):
        Decisions.load(saved(tmp_path, *entries, **changes))


def test_training_knows_only_what_was_decided(tmp_path):
    (source := tmp_path / "lex.txt").write_text("\n".join(TEXTS), "utf-8")
    decisions = [decide("q̃", "qui", nth=1), decide("cōmunis", None), decide("cōsen sus", True)]
    [work] = decided_works(source, saved(tmp_path, *map(vars, decisions)))
    assert [e.expansion for line in work.lines for e in line.edits] == ["qui"]
    assert [line.join_known for line in work.lines] == [False, True, False, False, False]
    unknown = [[line.text[a:b] for a, b in line.unknown] for line in work.lines]
    assert unknown[0] == ["Lex", "est"] and unknown[2] == ["sus", "q̃", "omnes"]
    with pytest.raises(InputError, match="none of its decisions"):
        decided_works(source, saved(tmp_path, WORD))
