"""`Extractor` and `tibetan-spans predict`, with the shipped model, on texts written for them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tibetan_spans
from _labkit.errors import InputError
from tibetan_spans import Extractor

WEIGHTS = Path(tibetan_spans.__file__).with_name("weights")
TITLE = "གངས་ཀྱི་ལྷ་མོའི་སྒྲུབ་ཐབས"
VERSE = "དཀར་གསལ་གངས་ཀྱི་རི་བོ་མཐོ། །བསིལ་ལྡན་ཆུ་བོ་ཕྱོགས་བཞིར་འབབ། །"
HEADING = f"༄༅། །རྒྱ་གར་སྐད་དུ། ཧི་མ་དེ་བཱི་སཱ་དྷ་ནཾ། བོད་སྐད་དུ། {TITLE}། ལྷ་མོ་ལ་ཕྱག་འཚལ་ལོ། །"
COLOPHON = (
    f"{TITLE}་སློབ་དཔོན་གངས་ཀྱི་འོད་ཟེར་གྱིས་མཛད་པ་རྫོགས་སོ།། །།"
    "རྒྱ་གར་གྱི་མཁན་པོ་ཧི་མ་པཱ་ལ་དང་། ལོ་ཙཱ་བ་དགེ་སློང་ཟླ་བ་སེང་གེས་བསྒྱུར་བའོ།།"
)
TEXT = HEADING + VERSE * 3 + COLOPHON
EXPECTED = [
    ("TITLE", TITLE),
    ("TITLE", TITLE),
    ("AUTHOR", "གངས་ཀྱི་འོད་ཟེར"),
    ("TRANSLATOR", "ཧི་མ་པཱ་ལ"),
    ("TRANSLATOR", "ཟླ་བ་སེང་གེས"),
]


@pytest.fixture(scope="module")
def extractor():
    return Extractor.load()


def found(extractor, text):
    return [(span.label, span.predicted_text) for span in extractor.predict(text)]


def command(*arguments):
    line = [sys.executable, "-m", "tibetan_spans", "predict", *arguments]
    return subprocess.run(line, capture_output=True, encoding="utf-8")


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize("verses", [3, 30, 20_000])
def test_a_text_of_any_length_gets_its_spans(extractor, verses):
    assert found(extractor, HEADING + VERSE * verses + COLOPHON) == EXPECTED


@pytest.mark.parametrize(
    "old, new", [("་", "༌"), ("།", "༔"), ("། །", "༎"), ("གངས་", "ག\r\n[2a.1]ངས་"), ("ཀྱི", "(ཀྱི,གྱི)")]
)
def test_a_files_habits_change_no_span(extractor, old, new):
    expected = [(label, text.replace(old, new)) for label, text in EXPECTED]
    assert found(extractor, "\ufeff" + TEXT.replace(old, new)) == expected


def test_a_requester_and_a_scribe_are_not_authors(extractor):
    text = (
        f"༄། །{TITLE}་བཞུགསོ། །{VERSE}ཞེས་པ་འདི་ནི་དད་ལྡན་ཚེ་རིང་ནོར་བུས་བསྐུལ་ངོར། "
        "བྱ་བྲལ་བ་ཆོས་སྐྱོང་རྒྱ་མཚོས་རི་ཁྲོད་དུ་སྦྱར་བའི་ཡི་གེ་པ་ནི་བསོད་ནམས་དར་རྒྱས་སོ།།"
    )
    assert found(extractor, text) == [("TITLE", TITLE), ("AUTHOR", "ཆོས་སྐྱོང་རྒྱ་མཚོས")]


def test_a_colophon_is_found_before_a_long_prayer(extractor):
    prayer = "བཀྲ་ཤིས་བདེ་ལེགས་ཕུན་སུམ་ཚོགས་པར་ཤོག །" * 2000
    assert found(extractor, HEADING + VERSE * 30 + COLOPHON + prayer) == EXPECTED


@pytest.mark.parametrize("between", ["", " ", "\n", "\r\n\r\n"])
def test_each_text_of_a_volume_gets_its_own_spans(extractor, between):
    text = HEADING + VERSE * 30 + COLOPHON + between
    volume = extractor.extract(text * 3)
    assert [(own.start, own.end) for own in volume.texts] == [
        (n * len(text), (n + 1) * len(text)) for n in range(3)
    ]
    spans = [(s.text_index, s.label, (text * 3)[s.start : s.end]) for s in volume.spans]
    assert spans == [(n, *span) for n in range(3) for span in EXPECTED]
    assert {span.text_index for span in extractor.predict_one(text * 3)} == {0}


def test_a_volume_in_wylie_is_cut_at_its_own_offsets(extractor):
    text = (
        "@#/ /gangs ri'i bstod pa zhes bya ba bzhugs so/ /na mo gu ru/ "
        + "dkar gsal gangs kyi ri bo mtho/ /bsil ldan chu bo phyogs bzhir 'bab/ /" * 4
        + "ces pa 'di ni dge slong blo bzang zla bas sbyar ba'o// //\n"
    )
    assert [own.start for own in extractor.find_texts(text * 2)] == [0, len(text)]


@pytest.mark.parametrize(
    "inside",
    [
        "དཀར་གསལ་གངས་ཀྱི་\n\n༄༅། །རི་བོ་མཐོ། །",
        "སྟོན་པ་སེང་གེའི་ཁྲི་ལ་བཞུགས་སོ། །",
        "ལེའུ་དང་པོའོ།། །།\nདེ་ནས་ལྷ་མོས་འདི་སྐད་ཅེས་གསོལ་ཏོ། །",
    ],
)
def test_a_new_leaf_or_chapter_is_no_new_text(extractor, inside):
    assert len(extractor.find_texts(HEADING + VERSE * 9 + inside + VERSE * 9 + COLOPHON)) == 1


@given(st.lists(st.sampled_from([HEADING, VERSE, COLOPHON, "\n", "༄", "x", "བཞུགས།"]), max_size=12))
def test_texts_cover_the_input_and_hold_their_spans(extractor, pieces):
    volume = extractor.extract(text := "".join(pieces))
    assert "".join(text[own.start : own.end] for own in volume.texts) == text
    for span in volume.spans:
        own = volume.texts[span.text_index]
        assert own.start <= span.start < span.end <= own.end


def test_a_folder_of_version_1_opens_with_its_own_windows(tmp_path):
    shutil.copy(WEIGHTS / "network.onnx", tmp_path)
    manifest = json.loads((WEIGHTS / "model.json").read_text())
    manifest |= {"format_version": 1, "recipe": {"width": 64, "pretrain_steps": 0, "steps": 9000}}
    (tmp_path / "model.json").write_text(json.dumps(manifest))
    older = Extractor.load(tmp_path)
    assert older.window_size == (200, 200) and found(older, TEXT * 2) == EXPECTED * 2


@pytest.mark.parametrize("text", ["", " \n", "Lorem ipsum. " * 999, "།། ༄༅ ༡༢", "ཀ", VERSE * 40])
def test_a_text_with_nothing_to_find_gets_no_span(extractor, text):
    assert extractor.predict(text) == []


@given(st.lists(st.tuples(st.integers(0, len(TEXT)), st.text(max_size=5)), max_size=10))
def test_spans_quote_the_text_and_never_overlap(extractor, insertions):
    text = TEXT
    for place, debris in insertions:
        text = text[:place] + debris + text[place:]
    spans = extractor.predict(text)
    edges = [edge for span in spans for edge in (span.start, span.end)]
    assert spans and edges == sorted(edges)
    for span in spans:
        assert text[span.start : span.end] == span.predicted_text
        assert 0 <= span.confidence <= 1
        assert span.passed == (span.confidence >= extractor.thresholds[span.label])


def test_jsonl_keeps_its_ids_and_order(tmp_path):
    source = tmp_path / "texts.JSONL"
    lines = (json.dumps({"id": name, "text": text}) for name, text in [(7, TEXT), ("a", "")])
    source.write_text("\r\n\r\n".join(lines), "utf-8-sig")
    first, second = rows(command("--input", source, "--threshold", "author=1").stdout)
    whole = {"start": 0, "end": 0, "confidence": 1.0}
    assert second == {"id": "a", "script": "none", "texts": [whole], "spans": []}
    assert first["id"] == 7
    assert [(s["label"], TEXT[s["start"] : s["end"]]) for s in first["spans"]] == EXPECTED
    assert [span["passed"] for span in first["spans"][1:3]] == [True, False]


def test_a_folder_gives_a_row_for_each_text_file(extractor, tmp_path):
    for name in ("volume/b.TXT", "a.txt", "._a.txt", ".ipynb_checkpoints/a.txt", "README.md"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(TEXT, "utf-8")
    for _ in range(2):  # the second run finds the first one's output in the folder
        extractor.process(tmp_path, tmp_path / "out.jsonl")
    written = rows((tmp_path / "out.jsonl").read_text("utf-8"))
    assert [row["id"] for row in written] == ["a.txt", "volume/b.TXT"]


GOOD = b'{"id": 1, "text": ""}\n'


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("a.jsonl", GOOD + b'{"id": 2', "row 2: broken JSON"),
        ("a.jsonl", GOOD + b'{"id": 2, "text": null}', 'row 2: "text" must be'),
        ("a.jsonl", GOOD + b'{"text": ""}', 'row 2: "id" must be'),
        ("a.txt", TEXT.encode("utf-32"), "not UTF-8"),
        ("a.docx", b"PK", "no Word file"),
        ("a.pdf", b"%PDF", "expected a .txt"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(extractor, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        extractor.process(tmp_path / name, tmp_path / "out.jsonl")
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_the_command_fails_in_one_line_and_prints_no_row(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(GOOD + b"{")
    result = command("--input", tmp_path / "a.jsonl")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)


def test_the_input_is_never_overwritten(extractor, tmp_path):
    (tmp_path / "a.txt").write_text(TEXT, "utf-8")
    with pytest.raises(InputError, match="the output is the input"):
        extractor.process(tmp_path, tmp_path / "a.txt")


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("network.onnx", "half a file", "damaged"),
        ("starts.json", '{"format_version": 1, "weights": [', "damaged"),
        ("model.json", '{"kind": "tibetan-syllable-tagger", "format_version": 1}', "threshold"),
        ("model.json", '{"kind": "tibetan-syllable-tagger", "format_version": 9}', "upgrade"),
    ],
)
def test_a_broken_model_folder_is_refused(tmp_path, name, content, cause):
    folder = shutil.copytree(WEIGHTS, tmp_path / "model")
    (folder / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        Extractor.load(folder)


@pytest.mark.parametrize("thresholds", [{"PLACE": 0.5}, {"TITLE": float("nan")}, {"TITLE": "high"}])
def test_a_bad_threshold_is_refused(thresholds):
    with pytest.raises(InputError):
        Extractor.load(thresholds=thresholds)


def test_the_weights_are_small_and_hold_no_pickle():
    assert sum(path.stat().st_size for path in WEIGHTS.iterdir()) < 12e6
    assert {path.suffix for path in WEIGHTS.iterdir()} == {".onnx", ".json", ".md"}
