"""Syllables, windows and tags keep the text's offsets, whatever the text."""

import random
import re
import unicodedata

from hypothesis import example, given, settings
from hypothesis import strategies as st

from tibetan_spans import syllables
from tibetan_spans.bio import decode_tags, encode_tags, possible_tags
from tibetan_spans.default.augmentation import add_file_noise, mark_spans, unmark_spans
from tibetan_spans.records import LABELS, Record, Span
from tibetan_spans.syllables import split_syllables
from tibetan_spans.windows import split_windows

WORDS = ["ཀ", "བསྒྲུབས", "པའི", "ཤོག", "ཤྲཱི", "ཧཱུྃ", "ས", "ི"]
SIGNS = [*"་་་་་༌།༔ཿ༵༄ \n7x(,)\ufeff😀", "། །", "\r\n", "[1b.1]", ",ཀྱི་ལ)", " " * 150]
texts = st.lists(st.sampled_from(WORDS + SIGNS), max_size=300).map("".join) | st.text()


@given(texts)
def test_syllables_are_in_order_and_inside_the_text(text):
    edges = [edge for syllable in split_syllables(text) for edge in syllable[:2]]
    assert edges == sorted(edges)
    assert all(0 <= s.start < s.end <= len(text) for s in split_syllables(text))


def read_plainly(text):
    """The rules of the splitter, applied to one run of letters at a time."""
    letter = syllables._LETTERS
    moon = "(?<=[༁-༇࿓࿔])[\u0f82\u0f83]"
    word = f"(?!{moon})[{letter}][{letter}༹༵༷]*(?:ཿ(?=[{letter}་༌།]))?"
    found, before = [], None
    for piece in re.finditer(f"({word})((?:{syllables._CORRECTION}|[^{letter}]|{moon})*)", text):
        start, letters, between = piece.start(), piece[1], piece[2][:200]
        headed = before.heads if found else bool(re.search("[༁-༇࿓࿔]", text[:start][-200:]))
        if found and not found[-1][2].endswith("ཿ"):
            together = found[-1][2] + letters
            spelt = syllables._WELL_FORMED.fullmatch(syllables._normalise(together[:40]))
            is_mark = unicodedata.category(letters[0]) == "Mn"
            if before.debris or (before.wraps and spelt) or (before.blank and is_mark):
                (start, *_, headed), letters = found.pop(), together
        found.append((start, piece.end(1), letters, between, headed))
        before = syllables._read_gap(between)
    return [
        (start, end, *syllables._read_piece(letters[:40], between)[:2], headed)
        for start, end, letters, between, headed in found
    ]


DEBRIS = ["1", "༡", "x" * 199, "ཀ1" * 25, "༵", "\n", "ཿ", ",", ")", "|", "་", "༧", " ", "༁ྃ"]


@settings(max_examples=500)
@given(texts | st.lists(st.sampled_from(WORDS + DEBRIS), max_size=30).map("".join))
def test_the_splitter_equals_a_plain_reading(text):
    assert list(syllables.iter_syllables(text, parted=False)) == read_plainly(text)


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*WORDS, *DEBRIS, "རྒྱལ", "མཚན", ",ཀྱི་ལ)"]), max_size=12).map("".join))
def test_parting_keeps_each_run_its_letters_and_its_ends(text):
    parts = split_syllables(text)
    for run in syllables.iter_syllables(text, parted=False):
        own = [part for part in parts if run.start <= part.start < run.end]
        assert (own[0].start, own[-1].end, own[-1].pause) == (run.start, run.end, run.pause)
        for part in own if len(own) > 1 else []:
            [alone] = split_syllables(text[part.start : part.end])
            assert alone.form == part.form


@given(texts, st.integers(1, 12))
@example("མཚན" + "x" * 199 + "རྒྱལམཚནརྒྱལམཚན", 1)
@example("བསྒྲུབསརྒྱལཀ\nལ།མཚན", 3)
def test_windows_are_the_two_ends_of_the_whole_split(text, size):
    whole = split_syllables(text)
    expected = [whole[:size], whole[-size:]] if len(whole) > 2 * size else [whole]
    assert [window.syllables for window in split_windows(text, size)] == list(
        filter(None, expected)
    )


@given(texts, st.integers(1, 6), st.data())
def test_a_window_holds_a_span_that_touches_only_its_syllables(text, size, data):
    for window in split_windows(text, size):
        start = data.draw(st.integers(max(0, window.start - 6), window.end - 1))
        end = data.draw(st.integers(start + 1, min(len(text), window.end + 6)))
        touched = {s for s in split_syllables(text) if s.start < end and start < s.end}
        if touched:
            assert window.holds(start, end) == (touched <= set(window.syllables))


def test_a_span_with_the_opening_sign_or_a_final_shad_is_tagged():
    text = "༄༅། །སྒྲོལ་མ། ཀརྨ།"
    spans = [Span("TITLE", 0, 13), Span("AUTHOR", 14, len(text))]
    assert encode_tags(*split_windows(text), spans).tags == ["B-TITLE", "I-TITLE", "B-AUTHOR"]


@given(texts, st.data())
def test_offsets_and_tags_round_trip(text, data):
    for window in split_windows(text, 20):
        cuts = sorted(data.draw(st.sets(st.integers(0, len(window.syllables)))))
        spans = []
        for first, stop in zip(cuts, cuts[1:], strict=False):
            start, end = window.offsets(first, stop)
            assert window.locate(start, end) == range(first, stop)
            if label := data.draw(st.sampled_from([None, *LABELS])):
                spans.append(Span(label, start, end))
        tagged = encode_tags(window, spans)
        assert decode_tags(window, tagged.tags) == spans
        assert not tagged.overlaps and not tagged.cut
        complete = {label: data.draw(st.booleans()) for label in LABELS}
        possible = possible_tags(window, spans, complete)
        assert all(tag in tags for tag, tags in zip(tagged.tags, possible, strict=True))


@given(st.integers(0, 10**6))
def test_the_habits_of_real_files_leave_a_spans_syllables_alone(seed):
    text = "༄༅། །སྒྲོལ་མའི་བསྟོད་པ་བཞུགས། །དགེ་བར་གྱུར་ཅིག །ངག་དབང་རྡོ་རྗེས་བྲིས།"
    name = text.index("ངག")
    record = Record("a", text, (Span("TITLE", 5, 22), Span("AUTHOR", name, name + 15)))
    filed = unmark_spans(add_file_noise(mark_spans(record), random.Random(seed)), record)

    def tagged(record):
        (window,) = split_windows(record.text)
        tags = encode_tags(window, record.spans).tags
        assert decode_tags(window, tags) == list(record.spans)
        return [(s.form, tag) for s, tag in zip(window.syllables, tags, strict=True)]

    assert tagged(filed) == tagged(record)
