"""The export from files: JSONL and the Hub's layout."""

import json
import random
import unicodedata
from dataclasses import replace
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from _labkit.errors import InputError
from _labkit.files import read_jsonl, write_jsonl
from tibetan_spans.data.export import export_records
from tibetan_spans.data.sources import annotation_files, database_record
from tibetan_spans.data.split import assign_groups
from tibetan_spans.records import Record, Span, read_records

SAMPLES = Path(__file__).parents[1] / "data/samples/tibetan/records.jsonl"
TEXT = "ཟླ་འོད་ཕྲེང་བ། དགེ་སློང་བློ་བཟང་གིས་སྦྱར།"
TITLE = {"label": "TITLE", "start": 0, "end": 13}
ROW = {"id": "moon", "text": TEXT, "spans": [TITLE]}


def exported(folder, rows, **options):
    write_jsonl(folder / "in.jsonl", rows)
    result = export_records(folder / "in.jsonl", folder / "out.jsonl", **options)
    return read_records(folder / "out.jsonl"), result.rejects


def test_an_export_loses_nothing_and_exports_to_itself(tmp_path):
    export_records(SAMPLES, tmp_path / "a.jsonl", keep_groups=True)
    export_records(tmp_path / "a.jsonl", tmp_path / "new/b.jsonl", keep_groups=True)
    assert read_records(tmp_path / "a.jsonl") == read_records(SAMPLES)
    assert (tmp_path / "a.jsonl").read_bytes() == (tmp_path / "new/b.jsonl").read_bytes()


def test_a_file_as_windows_saves_it_reads_the_same(tmp_path):
    saved = b"\xef\xbb\xbf" + SAMPLES.read_bytes().replace(b"\n", b"\r\n\r\n")
    (tmp_path / "in.jsonl").write_bytes(saved.replace(b'"label": "TITLE"', b'"label": "title"'))
    export_records(tmp_path / "in.jsonl", tmp_path / "out.jsonl", keep_groups=True)
    assert read_records(tmp_path / "out.jsonl") == read_records(SAMPLES)


def test_without_complete_the_labels_of_the_whole_file_are_complete(tmp_path):
    author = {"id": 2, "text": TEXT, "spans": [{"label": "AUTHOR", "start": 24, "end": 31}]}
    own = ROW | {"id": 3, "complete": {"TRANSLATOR": True}}
    records, _ = exported(tmp_path, [ROW, author, own])
    flags = [list(record.complete.values()) for record in records]
    assert flags == [[True, True, False], [True, True, False], [False, False, True]]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"end": 500}, "out of range"),
        ({"start": -1}, "out of range"),
        ({"end": 0}, "empty"),
        ({"end": None}, "whole numbers"),
        ({"text": "བློ་བཟང"}, "reads 'ཟླ་འོད་ཕྲེང་བ'"),
    ],
)
def test_bad_offsets_are_rejected_with_their_reason(tmp_path, change, reason):
    records, _ = exported(tmp_path, [ROW, ROW | {"id": "bad", "spans": [TITLE | change]}])
    [(_, reject)] = read_jsonl(tmp_path / "out.rejects.jsonl")
    assert [record.id for record in records] == ["moon"]
    assert (reject["id"], reject["row"]) == ("bad", 2) and reason in reject["reason"]
    exported(tmp_path, [ROW])
    assert (tmp_path / "out.rejects.jsonl").read_bytes() == b""


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"id": 1, "text": "a", "spans": [{"label": "PLACE"}]}', "row 2: unknown label 'PLACE'"),
        (b'{"id": 1, "text": ', "row 2: broken JSON"),
        (b'{"id": 1, "text": "\xff"}', "row 2: the text is not UTF-8"),
        (b'{"id": 1, "text": "a"}', 'row 2: "spans" must be a list'),
        (b'{"id": 1, "spans": []}', 'row 2: "text" must be a string'),
        (b'{"id": 1, "text": "", "spans": [], "complete": true}', 'row 2: "complete" must'),
        (b'{"id": 1, "format_version": 2}', "row 2: has format version 2"),
        (b'{"annotations_json": "{"}', "row 2: .*broken JSON"),
        (b'{"annotations_json": "{}"}', 'row 2: "segments"'),
        (json.dumps(ROW).encode(), "'moon' is used twice"),
    ],
)
def test_bad_input_stops_the_export_and_keeps_the_old_output(tmp_path, line, cause):
    (tmp_path / "in.jsonl").write_bytes(json.dumps(ROW).encode() + b"\n" + line)
    (tmp_path / "out.jsonl").write_text("old")
    with pytest.raises(InputError, match=cause):
        export_records(tmp_path / "in.jsonl", tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"in.jsonl", "out.jsonl"}


def test_no_record_is_an_error_and_the_input_is_never_overwritten(tmp_path):
    with pytest.raises(InputError, match="nothing to export.*out of range"):
        exported(tmp_path, [ROW | {"text": "ཀ"}])
    assert not (tmp_path / "out.jsonl").exists()
    with pytest.raises(InputError, match="the output is the input"):
        export_records(tmp_path / "in.jsonl", tmp_path / "in.jsonl")
    with pytest.raises(InputError, match="must be a file"):
        export_records(tmp_path / "in.jsonl", tmp_path)


@pytest.mark.parametrize("source", ["hub", "hub/data/train.parquet", "hub.jsonl"])
def test_the_hub_layout(tmp_path, source):
    note = {"label": "author", "span_start": 24, "span_end": 31, "text": "བློ་བཟང"}
    edited = {"label": "title", "span_start": 0, "span_end": 13, "text": "ཉི་འོད"}
    place = {"span_start": 3, "span_end": 3 + len(TEXT), "text": TEXT}
    segments = [
        {"segment_id": "front", "span_start": 0, "span_end": 3, "text": "ཀ།\n", "annotations": []},
        {"segment_id": "moon", **place, "annotations": [note]},
        {"segment_id": "edited", **place, "annotations": [note, edited]},
        {"segment_id": "shifted", **place, "span_start": 4, "annotations": [note]},
    ]
    row = {"doc_id": "d", "filename": "d.txt", "text": "ཀ།\n" + TEXT}
    rows = [row | {"annotations_json": json.dumps({"segments": segments})}]
    (tmp_path / "hub/data").mkdir(parents=True)
    pyarrow.parquet.write_table(
        pyarrow.Table.from_pylist(rows), tmp_path / "hub/data/train.parquet"
    )
    write_jsonl(tmp_path / "hub.jsonl", rows)
    result = export_records(tmp_path / source, tmp_path / "out.jsonl")
    front, moon, retitled = read_records(tmp_path / "out.jsonl")
    assert (moon.text, moon.spans) == (TEXT, (Span("AUTHOR", 24, 31),))
    assert moon.complete == {"TITLE": True, "AUTHOR": True, "TRANSLATOR": False}
    assert retitled.spans == moon.spans and retitled.complete == moon.complete | {"TITLE": False}
    assert not any(front.complete.values())
    assert [reject.id for reject in result.rejects] == ["shifted"]


def test_a_broken_parquet_file_is_named(tmp_path):
    (tmp_path / "a.parquet").write_text("not Parquet")
    with pytest.raises(InputError, match="a.parquet: cannot be read as Parquet"):
        export_records(tmp_path, tmp_path / "out.jsonl")


@given(st.text(), st.text(), st.text(min_size=1), st.text(), st.text())
def test_document_offsets_become_offsets_of_the_text(front, before, title, after, back):
    text, start = before + title + after, len(front + before)
    row = {"id": 1, "content": front + text + back}
    row |= {"span_start": len(front), "span_end": len(front + text)}
    row |= {"title_span_start": start, "title_span_end": start + len(title)}
    record = database_record(row)
    assert record.text == text
    assert record.spans == (Span("TITLE", len(before), len(before + title)),)


@pytest.mark.parametrize(
    ("change", "title"),
    [
        ({}, (0, 13)),
        ({"reviewer_title": TEXT[:13]}, (0, 13)),
        ({"reviewer_title": " ཟླ་འོད"}, (0, 6)),  # it stands twice: the marked place decides
        ({"title": "ཟླ་འོད"}, (0, 6)),
        ({"title": "ཉི་འོད", "reviewer_title": "དགེ་སློང"}, (15, 23)),
        ({"reviewer_title": "ཕྲེང་བ", "title_span_start": None, "title_span_end": None}, (7, 13)),
        ({"reviewer_title": "ཟླ་འོད", "title_span_start": None, "title_span_end": None}, None),
        ({"reviewer_title": "ཉི་འོད"}, None),
        ({"reviewer_title": "ཟླ་འ"}, None),
        ({"reviewer_title": ""}, None),
        ({"title": "ཉི་འོད"}, None),
        ({"title": None}, None),
    ],
)
def test_outliners_final_wording_decides_and_the_author_is_kept(change, title):
    row = {"id": 1, "text": TEXT + " ཟླ་འོད།", "reviewer_title": None, "reviewer_author": None}
    row |= {"title": TEXT[:13], "title_span_start": 0, "title_span_end": 13}
    row |= {"author": TEXT[24:31], "author_span_start": 24, "author_span_end": 31}
    record = database_record(row | change)
    assert record.spans == (*([Span("TITLE", *title)] if title else []), Span("AUTHOR", 24, 31))
    assert record.complete == {"TITLE": bool(title), "AUTHOR": True}


def scribble(seed, length=600):
    syllables = [a + b for a in "ཀགདནཔབམལསཚཞཡ" for b in "ིེོུ\u0f73"]
    return random.Random(seed).choices(syllables, k=length)


@pytest.mark.parametrize("length", [40, 600, 20_000])
def test_printings_of_a_text_share_a_group_and_other_texts_do_not(length):
    records = []
    for seed in range(20):
        syllables = scribble(seed, length)
        misread = ["ཧ" if n % 50 == 25 else syllable for n, syllable in enumerate(syllables)]
        printings = ["་".join(syllables), "༄༅། " + "༌".join(misread)]
        printings.append(unicodedata.normalize("NFD", printings[0]))
        records += [Record(f"{seed}.{n}", text) for n, text in enumerate(printings)]
    grouped = assign_groups(records)
    assert [record.group for record in grouped] == [r.id[:-1] + "0" for r in records]
    assert assign_groups(records[::-1]) == grouped[::-1]


def test_texts_without_tibetan_are_like_their_copies_only():
    records = [Record(str(n), text) for n, text in enumerate(["", "one", "two", "one"])]
    assert [record.group for record in assign_groups(records)] == ["0", "1", "2", "1"]


def test_groups_of_two_exports_merge_unless_they_are_kept(tmp_path):
    rows = [ROW | {"group": "a"}, ROW | {"id": "copy", "group": "b"}]
    rows.append({"id": "other", "text": "ཀ་ཁ", "spans": [], "group": "b"})
    merged, _ = exported(tmp_path, rows)
    kept, _ = exported(tmp_path, rows, keep_groups=True)
    assert [record.group for record in kept] == ["a", "b", "b"]
    assert merged == [replace(record, group="a") for record in kept]


def test_a_folder_stands_for_its_parquet_files_in_any_letter_case(tmp_path):
    for name in ("a.parquet", "B.PARQUET", "README.md"):
        (tmp_path / name).touch()
    assert {file.name for file in annotation_files(str(tmp_path))} == {"a.parquet", "B.PARQUET"}
