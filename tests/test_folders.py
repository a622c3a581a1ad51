import pytest

from _labkit.errors import InputError
from salamanca_abbr.formats.files import process_files, read_documents

from .stand_in import read_many


def folder_of(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8", "surrogateescape")
    return root


def contents(root):
    paths = filter(lambda path: path.is_file(), root.rglob("*"))
    return {path.relative_to(root).as_posix(): path.read_text("utf-8") for path in paths}


def run(root, files, **options):
    process_files(read_many, folder_of(root / "in", files), root / "out", **options)
    return contents(root / "out")


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        ("p9", "p10", True),
        ("lex_9.jp2", "lex_10.jp2", True),
        ("lex_1540_0099.gt", "lex_1540_0100.gt", True),
        ("f12r", "f12v", True),
        ("f12v", "f13r", True),
        ("lex_1_1b29f_default", "lex_2_0bd0f_default", True),
        ("0007_p007", "0008_p008", True),
        ("p9", "p11", False),
        ("1_0bd0f_default", "1_1b29f_default", False),
        ("f12r", "f13r", False),
        ("lex_7", "ius_8", False),
        ("vol1_0007", "vol2_0007", False),
        ("vol1_0007", "vol2_0008", False),
        ("a/p1", "b/p2", False),
        ("first", "second", False),
    ],
)
def test_a_word_runs_only_into_the_next_page(tmp_path, first, second, joined):
    files = {f"{first}.txt": "Lex cōsen-", f"{second}.txt": "sus"}
    out = run(tmp_path, files, reading_text=True)
    assert out[f"{first}.txt"] == ("Lex consensus\n" if joined else "Lex consen-\n")


def test_furniture_without_a_label_takes_no_word(tmp_path):
    files = {"1.txt": "Lex eſt cōsen-\nA 2\nsus\n", "2.txt": "4 DE LEGE.\nsus qui\n"}
    assert run(tmp_path, files, reading_text=True) == {
        "1.txt": "Lex eſt consensus\n",
        "2.txt": "4 DE LEGE.\n\nqui\n",
    }


def test_a_word_in_capitals_is_no_running_head(tmp_path):
    out = run(tmp_path, {"1.txt": "DE CON-", "2.txt": "SENSV.\nLex"}, reading_text=True)
    assert out == {"1.txt": "DE CONSENSV.\n", "2.txt": "Lex\n"}


def test_long_files_are_books_by_themselves(tmp_path):
    folder_of(tmp_path, {"work1.txt": "Lex est\n" * 1001, "work2.txt": "Ius est\n"})
    assert [name for name, _ in read_documents(tmp_path)] == ["work1.txt", "work2.txt"]


def test_a_folder_without_a_transcription(tmp_path):
    with pytest.raises(InputError, match="holds no transcription"):
        run(tmp_path, {"mets.xml": "<mets/>"})


def test_files_of_other_kinds_are_skipped(tmp_path, caplog):
    others = {"README.txt": "nō", "a.md": "nō", "._a.txt": "\udcff", "doc.xml": "<doc/>"}
    assert run(tmp_path, {"page/a.TXT": "nō", **others}) == {"page/a.TXT": "non"}
    assert "doc.xml" in caplog.text


def test_a_bad_file_does_not_stop_the_others(tmp_path, caplog):
    files = {"1.txt": "cōsen", "2.txt": "\udcff", "3.txt": "sus", "4.xml": "<alto>", "5.jsonl": "{"}
    with pytest.raises(InputError, match="3 of its files"):
        run(tmp_path, files)
    assert contents(tmp_path / "out") == {"1.txt": "consen", "3.txt": "sus"}
    assert all(name in caplog.text for name in ("2.txt", "4.xml", "5.jsonl"))


def test_reading_texts_do_not_share_a_name(tmp_path):
    row = '{"id": 1, "doc_id": 1, "source_sic": "ꝑ"}'
    out = run(tmp_path, {"a.txt": "nō", "a.jsonl": row, "b.jsonl": row}, reading_text=True)
    assert out == {"a.txt.txt": "non\n", "a.jsonl.txt": "per\n", "b.txt": "per\n"}


def test_an_output_inside_the_input_is_not_read_again(tmp_path):
    folder_of(tmp_path, {"a.txt": "nō"})
    for _ in range(2):
        process_files(read_many, tmp_path, tmp_path / "out")
    texts = {name: text for name, text in contents(tmp_path).items() if name.endswith(".txt")}
    assert texts == {"a.txt": "nō", "out/a.txt": "non"}


@pytest.mark.parametrize(
    ("source", "output", "cause"),
    [
        ("in", "in", "the output is the input"),
        ("in", ".", "the output is the input"),
        ("in/a.txt", "in", "the output is the input"),
        ("in/a.txt", "in/in/../a.txt", "the output is the input"),
        ("in", "in/in", "holds files of the input"),
        ("in", "in/a.txt", "for a folder"),
        ("in/a.txt", "in/a.txt/b.txt", "cannot be written"),
        ("notes", "out", "holds no .xml"),
    ],
)
def test_outputs_that_are_refused(tmp_path, source, output, cause):
    files = {"in/a.txt": "nō", "in/in/a.txt": "ꝑ", "notes/README.md": ""}
    folder_of(tmp_path, files)
    with pytest.raises(InputError, match=cause):
        process_files(read_many, tmp_path / source, tmp_path / output)
    assert contents(tmp_path) == files


def test_read_documents_gives_what_the_models_get(tmp_path):
    folder_of(tmp_path / "in", {"a1.txt": "cōsen", "a2.txt": "sus", "b.txt": "nō"})
    seen = []
    process_files(
        lambda batch: seen.extend(batch) or read_many(batch), tmp_path / "in", tmp_path / "out"
    )
    assert list(read_documents(tmp_path / "in")) == [("a1.txt", seen[0]), ("b.txt", seen[1])]
