"""A result is read again: decisions and lists replace our marks, and never a person's."""

import re
import unicodedata
from dataclasses import replace
from functools import cache
from pathlib import Path

import orjson
import pytest

from salamanca_abbr import Pipeline
from salamanca_abbr.corpus import load_works
from salamanca_abbr.formats.files import read_documents
from salamanca_abbr.formats.marks import marked_reading
from salamanca_abbr.pipeline import Overrides
from salamanca_abbr.review.decisions import Decisions, line_places, word_place

from .test_alto import alto, block, strings
from .test_page import page, region

OLD_RESULTS = Path(__file__).parent / "results_0_3_0"  # what that release made of `FILES`
LINES = ["Lex nō eſt cōmunis in mũ-", "do, ſed ratio ꝓpter quā", "homo etiã dicitur"]
HOCR = "".join(f"<span class='ocr_line'>{text}</span>" for text in LINES)
ROWS = [{"id": at, "doc_id": "lex", "source_sic": text} for at, text in enumerate(LINES)]
TEI = "".join(f'\n<lb xml:id="l{at}"/>{text}' for at, text in enumerate(LINES))
FILES = {
    "tei.xml": f"<TEI><teiHeader/><text><p>{TEI}</p></text></TEI>".encode(),
    "tite.xml": f"<text><p>{TEI}</p></text>".encode(),
    "page.xml": page(region("paragraph", *LINES)).encode(),
    "alto_lines.xml": alto(block(*map(strings, LINES))),
    "alto_words.xml": alto(block(*(strings(*text.split()) for text in LINES))),
    "page.hocr": f"<html><div class='ocr_page'>{HOCR}</div></html>".encode(),
    "rows.jsonl": b"\n".join(map(orjson.dumps, ROWS)),
}
GUESSED = "Lex non eſt communis in mundo, ſed ratio propter quam homo etiam dicitur\n"
shipped = cache(Pipeline.load)


def word(printed, reading):
    [at] = [at for at, text in enumerate(LINES) if printed in text]
    start = LINES[at].index(printed)
    place = word_place(line_places(LINES)[at], [(LINES[at], start, start + len(printed))])
    return {"place": place, "printed": printed, "reading": reading}


def line_end(at, joins):
    return {"place": line_places(LINES)[at], "printed": "", "reading": joins}


class Rounds:
    def __init__(self, folder, name):
        self.folder, self.path, self.original = folder, folder / name, FILES[name]

    def infer(self, data, *decisions, rows="", **options):
        saved = {"format": "salamanca-abbr decisions", "format_version": 1, "decisions": decisions}
        (listed := self.folder / "list").write_text(rows, "utf-8")
        (decided := self.folder / "decided").write_bytes(orjson.dumps(saved))
        self.path.write_bytes(data)
        pipeline = replace(shipped(), overrides=Overrides.load(listed) if rows else None)
        pipeline.decisions = Decisions.load(decided) if decisions else None
        pipeline.process(self.path, self.folder / "out", lang="la", **options)
        return (self.folder / "out").read_bytes()

    def text(self, data):
        return self.infer(data, reading_text=True).decode()

    def marks(self, data):
        self.path.write_bytes(data)
        [(_, [stream])] = read_documents(self.path)
        return list(map(marked_reading, stream))


@pytest.fixture(params=FILES)
def rounds(request, tmp_path):
    return Rounds(tmp_path, request.param)


def test_decisions_apply_to_a_result_as_to_the_original_and_are_recorded(rounds):
    decisions = word("nō", "nomen"), word("ꝓpter", None), word("etiã", "etiam"), line_end(0, False)
    result = rounds.infer(rounds.original)
    assert rounds.text(result) == GUESSED and rounds.infer(result) == result
    decided = rounds.infer(result, *decisions)
    text = rounds.text(decided)
    assert text == rounds.text(rounds.infer(rounds.original, *decisions))
    assert re.fullmatch("Lex nomen eſt communis in m\\w+- do, ſed ratio ꝓpter quam .*\n", text)
    assert rounds.infer(decided) == rounds.infer(decided, *decisions) == decided
    marks = rounds.marks(decided)
    checked = [edit.expansion for reading in marks for edit in reading.edits if edit.checked]
    assert checked == ["nomen", "ꝓpter", "etiam"]
    assert [reading.join_checked for reading in marks] == [True, False, False]
    assert b"HypPart" not in decided


def test_a_later_decision_replaces_an_earlier_and_a_list_does_not(rounds):
    first = rounds.infer(rounds.original, word("nō", None), line_end(0, False))
    assert rounds.infer(first, rows="nō nomen") == first
    second = rounds.infer(first, word("nō", "non"), line_end(0, True))
    assert rounds.text(second) == GUESSED and rounds.infer(second) == second


def test_a_list_replaces_a_guess(rounds):
    result, rows = rounds.infer(rounds.original), "nō nomen\nꝓpter\nmũdo modo"
    listed = rounds.infer(result, rows=rows)
    text = rounds.infer(listed, rows=rows, reading_text=True).decode()
    assert text.startswith("Lex nomen eſt communis in modo, ſed ratio ꝓpter quam")
    assert b"mundo" not in listed and b"propter" not in listed


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_mark_that_was_changed_by_hand_is_a_persons(rounds, form):
    mended = rounds.infer(rounds.original).replace(b"communis", "comūnis".encode())
    mended = mended.replace("comūnis".encode(), unicodedata.normalize(form, "comūnis").encode())
    for _ in range(2):
        mended = rounds.infer(mended, word("cōmunis", "x"), word("nō", "nomen"), rows="cōmunis y")
    text = unicodedata.normalize("NFC", rounds.text(mended))
    assert text == GUESSED.replace("non eſt communis", "nomen eſt comūnis")


@pytest.mark.parametrize("path", sorted(OLD_RESULTS.glob("*.xml")), ids=lambda path: path.name)
def test_a_result_of_release_0_3_0(tmp_path, path):
    rounds, old = Rounds(tmp_path, path.name), path.read_bytes().replace(b"communis", b"comunis")
    assert rounds.infer(old).endswith(old.split(b"<teiHeader/>")[-1])  # a header gains our name
    again = rounds.infer(old, word("etiã", "etenim"), rows="nō nomen\ncōmunis y")
    expected = GUESSED.replace("non eſt communis", "nomen eſt comunis").replace("etiam", "etenim")
    assert rounds.text(again) == expected


def test_jsonl_of_release_0_3_0_is_a_result(tmp_path):
    rounds = Rounds(tmp_path, "rows.jsonl")
    assert rounds.infer((OLD_RESULTS / "rows.jsonl").read_bytes()) == rounds.infer(rounds.original)


def test_a_join_that_was_undone_by_hand_stays_undone(tmp_path):
    rounds = Rounds(tmp_path, "tei.xml")
    parted = rounds.infer(rounds.original).replace(b'"l1" break="no"', b'"l1" break="yes"')
    again = rounds.infer(parted, line_end(0, True))
    assert b'"l1" break="yes"' in again and "- do, " in rounds.text(again)


@pytest.mark.parametrize("name", ["alto_lines.xml", "alto_words.xml", "page.xml"])
def test_checked_pages_are_training_data(tmp_path, name):
    rounds = Rounds(tmp_path, name)
    checked = rounds.infer(rounds.original, word("nō", "nomen"), word("ꝓpter", None))
    rounds.path.write_bytes(checked.replace(b"etiam", b"etenim"))
    [work] = load_works(rounds.path, trust_guesses=True)
    found = [[edit.expansion for edit in line.edits] for line in work.lines]
    assert found == [["nomen", "communis", "mun"], ["do", "quam"], ["etenim"]]
    assert [line.joins_next for line in work.lines] == [True, False, False]


@pytest.mark.parametrize("name", ["tei.xml", "alto_lines.xml", "alto_words.xml", "page.xml"])
def test_unchecked_guesses_are_no_training_data(tmp_path, name, caplog):
    rounds = Rounds(tmp_path, name)
    checked = rounds.infer(rounds.original, word("nō", "nomen"), word("ꝓpter", None))
    rounds.path.write_bytes(checked.replace(b"etiam", b"etenim"))
    [work] = load_works(rounds.path)
    assert [[edit.expansion for edit in line.edits] for line in work.lines] == [
        ["nomen"],
        [],
        ["etenim"],
    ]
    assert work.lines[0].joins_next and work.lines[0].unknown  # the hyphen is printed
    assert caplog.text.count("--trust-guesses") == 1


@pytest.mark.parametrize("name", ["tei.xml", "alto_lines.xml", "page.xml"])
def test_where_a_join_was_guessed_only_decided_line_ends_are_known(tmp_path, name):
    rounds = Rounds(tmp_path, name)
    no_hyphen = rounds.original.replace("mũ-".encode(), "mũ".encode())
    rounds.path.write_bytes(rounds.infer(no_hyphen))
    for trust in (False, True):
        [work] = load_works(rounds.path, trust)
        first, second, _ = work.lines
        assert first.joins_next == first.join_known == second.join_known == trust
    place = line_places([LINES[0][:-1], *LINES[1:]])[0]
    rounds.path.write_bytes(rounds.infer(no_hyphen, line_end(0, True) | {"place": place}))
    assert load_works(rounds.path)[0].lines[0].joins_next
