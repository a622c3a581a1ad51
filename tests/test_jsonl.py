import json
import lzma
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from _labkit.errors import InputError
from salamanca_abbr.formats.files import process_files, read_documents
from salamanca_abbr.records import Edit, undo_edits

from .stand_in import read_many

JOIN = "predicted_nonbreaking_next_line"


def row(name, text, doc="d", **more):
    return {"id": name, "doc_id": doc, "source_sic": text, **more}


def dump(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def run(folder, data, **options):
    (folder / "in.jsonl").write_bytes(data)
    process_files(read_many, folder / "in.jsonl", folder / "out.jsonl", **options)
    return (folder / "out.jsonl").read_bytes()


def results(folder, rows):
    return [json.loads(line) for line in run(folder, dump(rows)).splitlines()]


def test_a_word_passes_over_notes_and_other_documents(tmp_path):
    rows = [
        row("z", "Lex est cōsen", is_in_note="false"),
        row("y", "Ariſto-", is_in_note="true"),
        row("x", "aſsen", doc="other"),
        row("w", "teles", is_in_note=True),
        row(0, "sus cōsen"),
        row("v", "sus", ancestor_id="p2"),
    ]
    out = results(tmp_path, rows)
    assert [result[JOIN] for result in out] == [0, "w", "", "", "", ""]
    assert out[0]["expanded_text"] == "Lex est consen"
    assert all(given.items() <= result.items() for given, result in zip(rows, out, strict=True))


def test_other_fields_keep_their_bytes(tmp_path):
    data = (
        b'{"id": 1, "n": 123456789012345678901234567890, "x": 1.10, "doc_id": 2, "source_sic": ""'
    )
    assert run(tmp_path, data + b"}").startswith(data + b',"expanded_text":""')


def test_gold_fields_are_no_evidence(tmp_path):
    gold = {"nonbreaking_next_line": "b", "target_corr": "other"}
    first, _ = results(tmp_path, [row("a", "ꝓ lex", **gold), row("b", "est")])
    assert (first["expanded_text"], first[JOIN]) == ("ꝓ lex", "")


def test_earlier_results_are_replaced_wherever_they_stand(tmp_path):
    [fresh] = results(tmp_path, [row("a", "nō", n=1)])
    stale = dict(sorted((fresh | {"expanded_text": "nō", "edits": []}).items()))
    assert results(tmp_path, [stale]) == [fresh]


@pytest.mark.parametrize("field", ["expanded_text", JOIN, "join_probability", "edits"])
@pytest.mark.parametrize("value", [b'"checked, {by} \\"MG\\""', b'[{"edits": 1E2}]', b"null"])
def test_an_own_field_with_the_name_of_a_result_is_kept(tmp_path, field, value):
    given = b'{"id": 1, "x": 1.10 , "%s" : %s, "doc_id": 2, "source_sic": "n\\u014d"'
    out = run(tmp_path, given % (field.encode(), value) + b"}")
    assert out.startswith(given % (b"input_" + field.encode(), value) + b',"expanded_text":"non"')
    assert run(tmp_path, out) == out


def test_corrections_and_notes_in_a_result_are_kept(tmp_path):
    [out] = results(tmp_path, [row("a", "nō", input_edits="mine")])
    noted = [out["edits"][0] | {"by": "MG"}]
    [again] = results(tmp_path, [out | {"expanded_text": "nomen", "edits": noted}])
    assert again.items() >= {"input_expanded_text": "nomen", "input_input_edits": noted}.items()
    assert again["expanded_text"] == "nomen" and again["edits"][0]["checked"]


def test_bom_crlf_and_blank_lines_change_nothing(tmp_path):
    clean = dump([row("a", "cōsen"), row("b", "sus")])
    saved = b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n \r\n")
    assert run(tmp_path, saved) == run(tmp_path, clean)
    assert run(tmp_path, b"") == run(tmp_path, b"\n\n") == b""


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [("ley ", "ley", True), ("é", "e\u0301", True), (7, "7", True), ("Ley.", "ley", False)],
)
def test_a_doc_id_typed_in_two_ways(tmp_path, caplog, first, second, same):
    out, _ = results(tmp_path, [row("a", "con-", first), row("b", "tra", second)])
    assert (out[JOIN] == "b", "two books" in caplog.text) == (same, not same)


def test_languages(tmp_path):
    named = [["LA"], "la", None, [], ["la", "es"]]
    (path := tmp_path / "rows").write_bytes(dump(row(i, "x", lang=n) for i, n in enumerate(named)))
    [(name, [stream])] = read_documents(path, "es")
    assert (name, [line.lang for line in stream]) == ("d", ["la", "la", "es", "es", "es"])


def test_packed_files(tmp_path):
    (tmp_path / "in.jsonl.xz").write_bytes(lzma.compress(data := dump([row("a", "nō")])))
    process_files(read_many, tmp_path / "in.jsonl.xz", tmp_path / "out.jsonl.xz")
    assert lzma.decompress((tmp_path / "out.jsonl.xz").read_bytes()) == run(tmp_path, data)


def test_reading_text(tmp_path):
    rows = [row("a", "Lex cōsen-"), row("x", "Alia", doc="e"), row("b", "sus est")]
    assert run(tmp_path, dump(rows), reading_text=True) == b"Lex consensus est\n\nAlia\n"


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (b'{"id": "b",', "broken JSON"),
        (b"[1]", "expected a JSON object"),
        (b'{"id": "b", "doc_id": "d"}', '"source_sic" is missing'),
        (b'{"id": "b", "source_sic": ""}', '"doc_id" is missing'),
        (dump([row("b", None)]), "must be a string"),
        (dump([row(["b"], "")]), "must be a string or a whole number"),
        (dump([row("", "")]), "is empty"),
        (dump([row("a", "", doc="other")]), "the id 'a' repeats row 1"),
        (b'{"id": "b", "doc_id": "d", "source_sic": "\xe6"}', "not UTF-8"),
    ],
)
def test_bad_rows(tmp_path, second, cause):
    with pytest.raises(InputError, match=f"in.jsonl, row 3: .*{cause}"):
        run(tmp_path, dump([row("a", "nō")]) + b"\n" + second)
    assert [path.name for path in tmp_path.iterdir()] == ["in.jsonl"]


def test_ids_with_the_same_hash_are_not_repeats(tmp_path):
    assert hash(-1) == hash(-2)
    assert len(results(tmp_path, [row(-1, "a"), row(-2, "b")])) == 2


def test_memory_does_not_follow_interleaved_documents(tmp_path):
    data = dump(row(i, "lex", doc=i % 200, more="x" * 1000) for i in range(20_000))
    (tmp_path / "in.jsonl").write_bytes(data)
    tracemalloc.start()
    process_files(read_many, tmp_path / "in.jsonl", tmp_path / "out.jsonl")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(data) / 2


texts = st.lists(st.sampled_from(["cōsen", "no\u0304", "ꝑ", "-", " ", '"}', "𝔄", "\u2028", "\n"]))


@given(st.lists(st.tuples(texts.map("".join), st.integers(0, 2)), max_size=8))
def test_edits_undo_and_a_second_run_changes_nothing(tmp_path_factory, lines):
    folder = tmp_path_factory.mktemp("jsonl")
    out = run(folder, dump(row(i, text, doc) for i, (text, doc) in enumerate(lines)))
    assert run(folder, out) == out
    for (text, _), result in zip(lines, map(json.loads, out.splitlines()), strict=True):
        assert undo_edits(result["expanded_text"], [Edit(**e) for e in result["edits"]]) == text
