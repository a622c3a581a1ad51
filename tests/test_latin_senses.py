"""`salamanca-abbr latin senses` with the built-in senses, and the run that trains them."""

import csv
import json
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import papermill
import pytest
from typer.testing import CliRunner

from _labkit.errors import InputError
from _labkit.reports import report_page
from salamanca_abbr.cli import app
from salamanca_abbr.latin import LatinBert, SenseProbe, read_sense_examples, text_sentences
from salamanca_abbr.latin.reading import read_sentences
from salamanca_abbr.latin.senses import SENSES_FILE, headword_table
from salamanca_abbr.latin.word_model import shipped_folder

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "data/samples/latin"
EXAMPLES = SAMPLES / "wsd/latin.sense.data"
TEXT = "Milites in urbem\nvenerunt. Caesar in horto sedet."


def senses(*arguments):
    words = ["latin", "senses", *map(str, arguments)]
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return list(csv.DictReader(result.stdout.splitlines(), dialect="excel-tab"))


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


@pytest.fixture(scope="module")
def probe():
    return SenseProbe.load()


@pytest.fixture
def text(tmp_path):
    (tmp_path / "a.txt").write_text(TEXT)
    return tmp_path / "a.txt"


def test_it_needs_no_probe_and_no_extra(text):
    script = (
        "import sys; from salamanca_abbr.latin.cli import app\n"
        "app(['senses', '-i', 'a.txt'], standalone_mode=False)\n"
        f"app(['train-senses', '-i', {str(EXAMPLES)!r}, '-o', 'probe'], standalone_mode=False)\n"
        "assert not {'torch', 'sklearn', 'safetensors', 'tokenizers'} & set(sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=text.parent, text=True)
    assert columns(
        csv.DictReader(output.splitlines(), dialect="excel-tab"), "citation", "headword", "word"
    ) == [
        ("a.txt:1", "in1", "in"),
        ("a.txt:2", "venio", "venerunt"),
        ("a.txt:2", "in1", "in"),
        ("a.txt:2", "sedeo", "sedet"),
    ]


def test_the_shipped_file_has_each_headword_as_the_table_gives_it(probe):
    table = headword_table()
    assert len(table) == 201 and set(table) == set(probe.classifiers.senses)
    for name, row in table.items():
        headword = probe.headwords[name]
        assert headword.glosses == {"I": row["I"], "II": row["II"]} and row["I"] and row["II"]
        assert (headword.lemmas, headword.excluded) == (row["lemmas"].split(), row["not"])


@pytest.mark.parametrize(
    ("headword", "first", "second"),
    [
        ("in", "Caesar in horto sedet.", "Milites in urbem venerunt."),
        ("lego", "Puellae flores in agris legunt.", "Epistulam tuam libenter legi."),
        ("ante", "Ante portas urbis stabat.", "Paucis ante diebus venerat."),
    ],
)
def test_the_context_decides_the_sense(probe, headword, first, second):
    found = list(probe.find(text_sentences(f"{first} {second}"), headword))
    assert [finding.sense for finding in found] == ["I", "II"]
    assert [finding.gloss for finding in found] == [
        *probe.headwords[found[0].headword].glosses.values()
    ]


@pytest.mark.parametrize(
    ("headword", "text", "words"),
    [
        ("fero", "Onus tulit. Lex lata est. Agri lati sunt.", ["tulit", "lata"]),
        ("cum", "Cum rex venisset, cum amicis cenavit. Tecum ibo.", ["cum", "cum"]),
        ("labor", "Magnus labor est. Sidera caelo labuntur.", ["labuntur"]),
        ("uolo", "Aves volant. Dormire vult.", ["vult"]),
        ("si", "Si vales, gaudeo. Y si el rey no quiere, que lo diga a los suyos.", ["Si"]),
    ],
)
def test_words_are_found_by_lemma_and_homographs_are_not(probe, headword, text, words):
    assert [finding.word for finding in probe.find(text_sentences(text), [headword])] == words


def test_an_early_print_saved_on_windows_gives_the_same_senses(text):
    before = columns(senses("-i", text), "citation", "headword", "sense")
    printed = unicodedata.normalize("NFD", "Milites in vrbem\nuenêrunt. Cæſar in horto ſedet.")
    text.write_text(printed, "utf-8-sig", newline="\r\n")
    assert columns(senses("-i", text), "citation", "headword", "sense") == before


def test_the_name_of_the_output_gives_its_format(text):
    printed = senses("-i", text, "--headword", "Uenio, sedeo,", "--headword", "ratio")
    assert columns(printed, "word") == [("venerunt",), ("sedet",)]
    for name in ("a.csv", "a.jsonl"):
        senses("-i", text, "--headword", "venio,sedeo", "-o", text.with_name(name))
    as_csv = csv.DictReader(text.with_name("a.csv").read_text("utf-8-sig").splitlines())
    as_json = map(json.loads, text.with_name("a.jsonl").read_text("utf-8").splitlines())
    assert columns(as_csv, "gloss") == columns(as_json, "gloss") == columns(printed, "gloss")


def test_a_text_without_the_headword_gives_no_rows(text):
    assert senses("-i", text, "--headword", "ratio") == []


def test_an_unknown_headword_is_refused_before_anything_is_written(text):
    with pytest.raises(InputError, match=r"headword 'lex'; it has ab, "):
        senses("-i", text, "--headword", "lex", "-o", text.with_name("a.tsv"))
    assert list(text.parent.iterdir()) == [text]


@pytest.mark.parametrize("model", [None, SAMPLES / "small_bert"])
def test_a_probe_of_ones_own_answers_as_before_it_was_saved(model, tmp_path):
    trained = SenseProbe.train(LatinBert.load(model), read_sense_examples(EXAMPLES))
    trained.save(tmp_path)
    text = list(text_sentences("Scriba titulos librorum cum cura descripsit."))
    found = list(SenseProbe.load(tmp_path).find(text))
    assert found == list(trained.find(text))
    assert [(finding.word, finding.gloss) for finding in found] == [("librorum", ""), ("cum", "")]


def test_one_example_of_each_sense_gives_no_certainty(tmp_path):
    rows = "ius\tlaw\tleges et\tiura\tservat\nius\tbroth\tcoquus\tius\tgustat\n"
    (tmp_path / "a.tsv").write_text(rows)
    trained = SenseProbe.train(LatinBert.load(), read_sense_examples(tmp_path / "a.tsv"))
    found = list(trained.find(text_sentences("Iudex iure dixit. Ius calidum est.")))
    assert len(found) == 2 and all(finding.probability < 0.95 for finding in found)


def test_senses_that_do_not_belong_to_the_network_are_refused(tmp_path):
    folder = shutil.copytree(shipped_folder(), tmp_path / "model")
    with np.load(folder / SENSES_FILE) as file:
        arrays = dict(file)
    newer = np.frombuffer(b'{"format_version": 99}', np.uint8)
    for changed, message in (
        ({"network": -arrays["network"]}, "is for other weights"),
        ({"about": newer}, "newer format"),
        ({"about": newer[:5]}, "damaged"),
    ):
        np.savez(folder / SENSES_FILE, **arrays | changed)
        with pytest.raises(InputError, match=message):
            SenseProbe.load(folder)
    (folder / SENSES_FILE).unlink()
    with pytest.raises(InputError, match="run latin_senses"):
        SenseProbe.load(folder)


def test_the_run_writes_senses_that_the_command_opens(tmp_path):
    source, given = ROOT / "nbs/runs/latin_senses.ipynb", {"output_dir": str(tmp_path)}
    cells = papermill.execute_notebook(source, None, given, cwd=ROOT, progress_bar=False).cells
    about = json.loads((tmp_path / "metrics.json").read_bytes())
    assert about["metrics"]["built_in"]["found"]["by lemma"] > 50
    assert str(tmp_path) not in report_page(cells, about)
    (tmp_path / "a.txt").write_text("Consul cum legatis in urbem venit.")
    found = senses("-i", tmp_path / "a.txt", "--probe", tmp_path / "model")
    assert columns(found, "headword", "sense") == [("cum", "I")]


def test_worker_processes_find_the_same_senses(probe, monkeypatch):
    sentences = list(read_sentences(SAMPLES / "corpus/latin_sample.jsonl"))
    monkeypatch.setattr("salamanca_abbr.latin.senses.CHUNK_WORDS", 100)
    monkeypatch.setattr("_labkit.workers.ALONE_SECONDS", 1e9)
    alone = list(probe.find(sentences))
    monkeypatch.setattr("_labkit.workers.ALONE_SECONDS", 0)
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    monkeypatch.setattr(probe.analyser.model, "run", None)  # so only a worker's copy can read
    assert len(alone) > 20 and list(probe.find(sentences)) == alone
