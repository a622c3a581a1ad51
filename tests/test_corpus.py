import json
import lzma
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from _labkit.errors import InputError
from salamanca_abbr.alignment import align_words, split_by_edit_distance
from salamanca_abbr.corpus import load_works, split_works, works_from_rows
from salamanca_abbr.records import undo_edits

WORKS = Path(__file__).parents[1] / "data/samples/salamanca/works"


def row(id, source, target, joins="", **fields):
    texts = {"source_sic": source, "target_sic": target, "nonbreaking_next_line": joins}
    return {"id": id, "doc_id": "Lex", "lang": ["la"], **texts, **fields}


def lines_of(*rows):
    [work] = works_from_rows(rows)
    return work.lines


def test_a_word_over_three_lines_has_an_edit_on_each():
    lines = lines_of(
        row("1", "in (⦃cō", "in (con", "2"),
        row("2", "ſcien", "ſcien", "3"),
        row("3", "tiā⦄),", "tiam),"),
    )
    edits = [(e.printed, e.expansion, e.continues) for line in lines for e in line.edits]
    assert edits == [("cō", "con", True), ("ſcien", "ſcien", True), ("tiā", "tiam", False)]


def test_letter_forms_are_no_abbreviation_and_unmarked_signs_are_unknown():
    [line] = lines_of(row("1", "⦃cauſæ⦄ q̃ dñs", "causae q̃ dñs"))
    assert line.edits == ()
    assert [line.text[start:end] for start, end in line.unknown] == ["q̃", "dñs"]


def test_a_spanish_enye_is_a_letter():
    assert lines_of(row("1", "señor", "señor", lang="es"))[0].unknown == ()


def test_target_corr_alone_gives_expansions_but_no_corrections():
    peer_row = {"id": "1", "doc_id": "Lex", "source_sic": "⦃V.⦄ g. ratoinem"}
    [line] = lines_of(peer_row | {"target_corr": "Verbi g. rationem"})
    assert line.expanded_text == "Verbi g. ratoinem"


def test_notes_are_streams_of_their_own_and_a_gold_join_crosses_blocks():
    [work] = works_from_rows(
        [
            row("1", "DE LE", "DE LE", "3", ancestor_id="head", facs_id="p1"),
            row("2", "Ariſt.", "Ariſt.", ancestor_id="note", is_in_note="true", facs_id="p1"),
            row("3", "GE", "GE", ancestor_id="p", facs_id="p2"),
        ]
    )
    assert [[line.id for line in stream] for stream in work.streams] == [["1", "3"], ["2"]]
    assert [line.page_break for line in work.lines] == [True, False, False]
    assert all(line.joins_next is None for stream in work.document() for line in stream)


def test_a_join_to_a_missing_line_is_not_taught_as_no_join():
    first, _ = lines_of(row("1", "ciui", "ciui", "lost"), row("2", "lex", "lex"))
    assert not first.joins_next and not first.join_known


def test_a_file_saved_otherwise_gives_the_same_works(tmp_path):
    rows = [row("1", "⦃cōsen", "consen", "2"), row("2", "sus⦄ q̃", "sus q̃")]
    text = "\r\n\r\n".join(json.dumps(one, ensure_ascii=False) for one in rows)
    path = tmp_path / "data.jsonl.xz"
    path.write_bytes(lzma.compress(unicodedata.normalize("NFD", text).encode("utf-8-sig")))
    assert load_works(path) == works_from_rows(rows)


def test_rows_without_gold_are_refused(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"id": "1", "doc_id": "a", "source_sic": "lex"}')
    with pytest.raises(InputError, match="row 1: gold rows need"):
        load_works(path)


def test_a_next_line_that_is_no_id_is_refused(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(json.dumps(row("1", "ciui", "ciui", ["2"])))
    with pytest.raises(InputError, match='row 1: "nonbreaking_next_line" must be'):
        load_works(path)


@pytest.mark.parametrize("yes", [True, 1, "true", "True", "TRUE", "1"])
def test_flags_as_other_programs_write_them(yes):
    [line] = lines_of(row("1", "lex", "lex", is_in_note=yes, hyphen=yes))
    assert line.in_note and line.hyphen


@pytest.mark.parametrize(("named", "id"), [("2", 2), (2, "2")])
def test_an_id_is_the_same_as_a_number_and_as_text(named, id):
    first, second = lines_of(row(1, "con", "con", named, lang=" LA"), row(id, "tra", "tra"))
    assert first.joins_next and first.lang == second.lang == "la"


def test_a_folder_of_tei_loads_and_splits_by_whole_work():
    works = load_works(WORKS)
    lines = [line for work in works for line in work.lines]
    assert any(line.edits for line in lines) and any(line.hyphen for line in lines)
    assert all(undo_edits(line.expanded_text, line.edits) == line.text for line in lines)
    split = split_works(works)
    assert all(split) and sorted(w.name for part in split for w in part) == [w.name for w in works]
    assert split_works(works, validation=0).test == split.test
    with pytest.raises(InputError, match="no work is left"):
        split_works(works[:1])


@given(st.lists(st.text("abõꝑ", min_size=1), min_size=1), st.text("abonper "))
def test_alignment_neither_loses_nor_invents_text(printed, other):
    assert "".join(split_by_edit_distance(printed, other)) == other
    parts = align_words(printed, other)
    assert len(parts) == len(printed) and "".join(parts).replace(" ", "") == other.replace(" ", "")
