"""`tibetan-spans catalogue`, `build_catalogue`, and rows from given spans."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

from _labkit.errors import InputError
from tibetan_spans import AuthorityList, Extractor, build_catalogue, catalogue_rows
from tibetan_spans.records import Prediction, Span, TextRange

SAMPLES = Path(__file__).parents[1] / "data/samples/tibetan"
PERSONS = SAMPLES / "persons.tsv"
FIRST = "༄༅། །ཟླ་བའི་\n[1b]སྒྲོན་མ་བཞུགས། ཀུན་དགས་བྲིས། ཀུན་དགའི་གསུང་། བློ་གྲོས་ཀྱིས་བསྒྱུར།\n"
SECOND = "༄༅། །ཉི་མའི་འོད་བཞུགས། གངས་རིའི་སྒོམ་ཆེན་གྱིས་བྲིས།"
VOLUME = FIRST + SECOND


def guess(label, quoted, confidence=0.99, passed=True):
    start = VOLUME.index(quoted)
    return Prediction(label, start, start + len(quoted), confidence, quoted, passed)


SPANS = [
    guess("TITLE", "ཟླ་བའི་\n[1b]སྒྲོན་མ"),
    guess("AUTHOR", "ཀུན་དགས", 0.98),
    guess("AUTHOR", "ཀུན་དགའི"),
    guess("TRANSLATOR", "བློ་གྲོས", 0.97),
    guess("TITLE", "ཉི་མའི་འོད"),
    guess("AUTHOR", "གངས་རིའི་སྒོམ་ཆེན", 0.6, False),
]


def texts(confidence=0.99):
    return [TextRange(0, len(FIRST), 1.0), TextRange(len(FIRST), len(VOLUME), confidence)]


def command(*arguments):
    line = [sys.executable, "-m", "tibetan_spans", *arguments]
    return subprocess.run(line, capture_output=True, encoding="utf-8")


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def library(tmp_path):
    return shutil.copytree(SAMPLES / "library", tmp_path / "library")


def test_each_text_gets_its_own_title_and_bare_names():
    first, second = catalogue_rows("v", VOLUME, SPANS[::-1], texts())
    assert (first["title"], first["title_wylie"]) == ("ཟླ་བའི་སྒྲོན་མ", "zla ba'i sgron ma")
    assert (first["authors"], first["translators_wylie"]) == (["ཀུན་དགའ"], ["blo gros"])
    assert (first["confidence"], first["needs_review"]) == (0.97, False)
    assert (second["number"], second["start"], second["title"]) == (2, len(FIRST), "ཉི་མའི་འོད")
    assert second["authors"] == ["གངས་རིའི་སྒོམ་ཆེན"] and second["reasons"] == ["doubtful author"]


def test_a_name_is_listed_once_whatever_ocr_made_of_its_tshegs():
    text = "ཀུན།དགས་བྲིས། ཀུནདགའ།"
    (row,) = catalogue_rows("v", text, [Span("AUTHOR", 0, 7), Span("AUTHOR", 14, 20)])
    assert row["authors"] == ["ཀུན་དགའ"]


def test_a_doubtful_cut_sends_both_neighbours_to_a_person():
    rows = catalogue_rows("v", VOLUME, SPANS, texts(0.6))
    assert all("doubtful start or end" in row["reasons"] for row in rows)


def test_a_persons_spans_are_certain_and_an_unlikely_name_is_left_out():
    spans = [Span("TITLE", 5, 11), guess("AUTHOR", "ཀུན་དགས", 0.4, False)]
    (row,) = catalogue_rows(7, VOLUME, spans)
    assert (row["id"], row["title"], row["authors"], row["confidence"]) == (7, "ཟླ་བའི", [], 1)
    assert row["reasons"] == ["doubtful author", "no author or translator"]


def test_a_passage_that_was_not_read_is_named():
    (row,) = catalogue_rows("v", VOLUME * 9 + "zla ba'i sgron ma bzhugs so/ " * 15, SPANS[:2])
    assert row["reasons"] == ["a passage in another script was not read"]


def test_a_shared_name_gets_an_id_only_where_the_volume_settles_it():
    names = [("A", "ཀུན་དགའ"), ("B", "ཀུན་དགའ"), ("B", "གངས་རིའི་སྒོམ་ཆེན")]
    (alone,) = catalogue_rows("v", FIRST, SPANS[:3], persons=AuthorityList(names))
    assert (alone["author_ids"], alone["candidates"]) == ([None], ["A", "B"])
    assert alone["reasons"] == ["author not identified"]
    spans = [*SPANS[:-1], guess("AUTHOR", "གངས་རིའི་སྒོམ་ཆེན")]
    rows = catalogue_rows("v", VOLUME, spans, texts(), AuthorityList(names))
    assert [row["author_ids"] for row in rows] == [["B"], ["B"]]


def test_a_name_of_everyday_words_gets_no_id_although_one_person_has_it():
    words = ["ཚུལ་ཁྲིམས", "བློ་གྲོས", "རྡོ་རྗེ", "ཡེ་ཤེས"]
    names = [f"{a}་{b}" for a in words for b in words if a != b] + ["གངས་རིའི་སྒོམ་ཆེན"]
    everyday, rare = AuthorityList((name, name) for name in names).match([names[0], names[-1]])
    assert (everyday.id, everyday.candidates, rare.id) == (None, (names[0],), names[-1])


def test_a_name_that_did_not_pass_gets_a_candidate_and_no_id():
    _, row = catalogue_rows("v", VOLUME, SPANS, texts(), AuthorityList([("B", "གངས་རིའི་སྒོམ་ཆེན")]))
    assert (row["author_ids"], row["author_match"], row["candidates"]) == ([None], [1], ["B"])


def test_every_output_holds_the_same_catalogue(library, tmp_path):
    for name in ("a.csv", "a.xlsx", "a.jsonl"):
        rows = build_catalogue(library, tmp_path / name, PERSONS)
    assert [json.loads(line) for line in (tmp_path / "a.jsonl").read_bytes().splitlines()] == rows
    header, *cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active.values
    for table in (csv_rows(tmp_path / "a.csv"), [dict(zip(header, c, strict=True)) for c in cells]):
        assert list(table[0]) == list(rows[0])
        assert [r["title"] or "" for r in table] == [row["title"] for row in rows]

    acip, legacy = rows[:2]
    assert (acip["script"], acip["authors"], acip["author_ids"]) == ("acip", ["ཉི་མའི་གོ་ཆ"], ["S28"])
    assert (legacy["id"], legacy["reasons"]) == ("sambhota.txt", ["in a legacy font encoding"])


def test_the_command_names_a_bad_file_writes_the_rest_and_can_run_again(library):
    (library / "broken.docx").write_bytes(b"PK")
    (library / "~$broken.docx").write_bytes(b"lock")
    persons, output = shutil.copy(PERSONS, library), library / "catalogue.csv"
    for _ in range(2):
        done = command("catalogue", "-i", library, "-o", output, "--persons", persons)
        assert done.returncode == 1 and "1 of its files" in done.stderr
    assert "broken.docx: is damaged" in done.stderr and "sambhota.txt: in a legacy" in done.stderr
    assert len({row["id"] for row in csv_rows(output)}) == 5


def test_without_an_output_the_command_prints_csv():
    done = command("catalogue", "-i", SAMPLES / "text.txt")
    assert done.returncode == 0 and done.stdout.splitlines()[1].startswith("text.txt,1,0,")


@pytest.mark.parametrize(
    "output, cause", [("a.xls", "must end in"), ("persons.tsv", "the output is the input")]
)
def test_an_output_that_would_mislead_or_destroy_is_refused(tmp_path, output, cause):
    persons = shutil.copy(PERSONS, tmp_path)
    with pytest.raises(InputError, match=cause):
        build_catalogue(SAMPLES / "text.txt", tmp_path / output, persons)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [PERSONS.read_bytes()]


def test_predict_writes_a_table_where_the_name_asks_for_one(library, tmp_path):
    extractor = Extractor.load()
    extractor.process(library, tmp_path / "spans.csv")
    rows, wylie = csv_rows(tmp_path / "spans.csv"), (library / "wylie.txt").read_text()
    found = [wylie[int(r["start"]) : int(r["end"])] for r in rows if r["id"] == "wylie.txt"]
    assert found and found == [span.predicted_text for span in extractor.predict(wylie)]
    assert [row["script"] for row in rows if not row["label"]] == ["legacy-font"]
