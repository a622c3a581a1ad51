"""`salamanca-abbr latin parallels` and `ParallelFinder`."""

import csv
import json
import shutil
import sqlite3
import unicodedata
from contextlib import closing
from pathlib import Path

import papermill
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from _labkit.errors import InputError, UserError
from salamanca_abbr.latin import Index, ParallelFinder, text_sentences
from salamanca_abbr.latin.cli import app
from salamanca_abbr.latin.parallels import read_weights
from salamanca_abbr.latin.phrase_corpus import PhraseCorpus
from salamanca_abbr.latin.phrase_scores import ParallelWeights

ROOT = Path(__file__).parents[1]
POEM = """Nox erat, et lunam nubes obscura tegebat,
cum subito stricto miles in urbe stetit
ense ferox. Trepidae clauserunt limina matres.
Agricola at gladium stringere nescit iners.
"""
PROSE = "DE GRATIA\n\nQuaeritur an gratia natu-\nram tollat.\nMatres pavidae portas claudunt.\n"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    (folder / "poem.txt").write_text(POEM)
    (folder / "prose.txt").write_text(PROSE)
    return folder


@pytest.fixture(scope="module")
def finder(texts):
    return ParallelFinder.load(texts)


def places(found):
    return [(parallel.citation, " ".join(parallel.words)) for parallel in found]


@pytest.mark.parametrize(
    ("phrase", "first"),
    [
        ("stringunt gladios", ("poem.txt:4", "stringere gladium")),
        ("ferocis enſis", ("poem.txt:3", "ferox ense")),
        ("NATVRA GRACIE", ("prose.txt:3", "naturam gratia")),
        ("ianuam claudit", ("prose.txt:5", "portas claudunt")),
        ("lunā nūbibusque obscūrīs", ("poem.txt:1", "lunam nubes obscura")),
        ("agricolis", ("poem.txt:4", "Agricola")),
    ],
)
def test_a_phrase_is_found_in_any_inflection_order_and_spelling(finder, phrase, first):
    assert places(finder.search(phrase))[0] == first


def test_the_gap_bounds_the_distance(finder):
    wanted = ("poem.txt:2", "ense stricto")
    assert wanted in places(finder.search("ense stricto", gap=4))
    assert wanted not in places(finder.search("ense stricto", gap=3))


def test_no_parallel_runs_from_one_file_into_the_next(finder):
    assert ("poem.txt:4", "iners GRATIA") not in places(finder.search("iners gratia"))


def test_a_long_phrase_is_compared_as_a_text(finder):
    [found] = finder.search(" ".join(POEM.splitlines()[:2]), top=1)
    assert found.citation == "poem.txt:1" and len(found.words) > 10


def test_a_text_in_the_corpus_is_not_its_own_parallel(finder, texts):
    [found] = finder.compare(texts / "prose.txt")
    assert (found.source_citation, found.citation) == ("prose.txt:5", "poem.txt:3")
    assert dict(zip(found.source_words, found.words, strict=True))["pavidae"] == "Trepidae"


WORDS = st.sampled_from([*POEM.split(), "\n", "\n\n", "12", "[---]", "λόγος", "tecum", "<b>"])


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(WORDS, max_size=90), st.lists(WORDS, max_size=16), st.integers(0, 3))
def test_the_words_stand_where_they_are_cited(finder, text, phrase, context):
    text, phrase = " ".join(["luna", *text]), " ".join(["ensem", *phrase])
    corpus = PhraseCorpus.build(text_sentences(text), finder.corpus.table)
    own, lines = ParallelFinder(corpus, finder.weights), text.split("\n")
    for found in own.search(phrase, context=context), own.compare(text_sentences(phrase)):
        assert [p.score for p in found] == sorted((p.score for p in found), reverse=True)
        for parallel in found:
            line = lines[int(parallel.citation.removeprefix("text:")) - 1]
            assert any(word in line for word in parallel.words)
            pairs = zip(parallel.words, parallel.source_words, strict=True)
            assert all(a in parallel.passage and b in parallel.source_passage for a, b in pairs)
        assert "<b>" not in found._repr_html_()


def test_a_file_saved_otherwise_gives_the_same(tmp_path):
    text, found = POEM.replace("gladium", "glādium"), []
    for form, encoding, newline in ("NFC", "utf-8", "\n"), ("NFD", "utf-8-sig", "\r\n"):
        (tmp_path / "a.txt").write_text(
            unicodedata.normalize(form, text), encoding, newline=newline
        )
        found.append(run("parallels", "gladio stricto", "-i", tmp_path / "a.txt", "--top", 2))
    assert found[0].split() == unicodedata.normalize("NFC", found[1]).split()
    assert "a.txt:4" in found[0]


def test_tables(texts, tmp_path):
    (tmp_path / "=a.txt").write_text(PROSE)
    for name in "out.csv", "out.jsonl":
        source = tmp_path / "=a.txt"
        run("parallels", "--source", source, "-i", texts / "poem.txt", "-o", tmp_path / name)
    [cells] = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    row = json.loads((tmp_path / "out.jsonl").read_bytes())
    assert list(cells) == list(row) and cells["words"] == "; ".join(row["words"])
    assert (cells["source_citation"], row["source_citation"]) == ("'=a.txt:5", "=a.txt:5")


@pytest.mark.parametrize("only", [[], ["--parallels-only"]])
def test_an_index_answers_as_its_files_do(texts, tmp_path, only):
    run("index", "-i", texts, "-o", tmp_path, *only)
    from_files = run("parallels", "ense stricto", "-i", texts)
    assert run("parallels", "ense stricto", "--index", tmp_path) == from_files
    with pytest.raises(InputError, match="has no vectors" if only else "would be lost"):
        Index.load(tmp_path) if only else ParallelFinder.build(texts, tmp_path)
    with closing(sqlite3.connect(tmp_path / "sentences.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="upgrade"):
        ParallelFinder.load(tmp_path)
    (tmp_path / "sentences.sqlite").write_text("lost")
    with pytest.raises(InputError, match="is damaged"):
        ParallelFinder.load(tmp_path)


def test_an_index_of_release_0_3_0():
    finder = ParallelFinder.load(ROOT / "tests/stored/latin-0.3.0/index")
    [found] = places(finder.search("solvit tributa", top=1))
    assert found == ("la_sample-test.conllu:10", "solvunt tributum")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give either a phrase"),
        (["lex", "--source", "a.txt"], "give either a phrase"),
        (["--source", "a.txt", "--gap", "1"], "is for a phrase"),
        (["12 !"], "has no words"),
        (["lex", "--top", "1000000"], "from 1 to 100,000"),
        (["lex", "-o", "out.xls"], "must end in .csv"),
        (["--source", "a.jsonl", "-o", "a.jsonl"], "the output is the input"),
        (["--source", "signs.txt"], "it needs words"),
    ],
)
def test_refusals(texts, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    Path("a.jsonl").write_text('{"text": "Lex iubet."}')
    Path("signs.txt").write_text("1, 2, 3.")
    with pytest.raises(InputError, match=message):
        run("parallels", "-i", texts, *arguments)
    assert len(list(tmp_path.iterdir())) == 2


def test_a_bad_file_in_a_folder_loses_nothing(texts, tmp_path):
    folder = shutil.copytree(texts, tmp_path / "texts")
    (folder / "broken.xml").write_text("<TEI><text>")
    with pytest.raises(UserError):
        run("parallels", "ense stricto", "-i", folder, "-o", tmp_path / "out.csv")
    assert "poem.txt:2" in (tmp_path / "out.csv").read_text("utf-8")


def test_the_run_notebook_fits_weights_that_the_finder_reads(tmp_path):
    parameters = {"profile": "smoke", "output_dir": str(tmp_path)}
    notebook = ROOT / "nbs/runs/latin_parallels.ipynb"
    papermill.execute_notebook(notebook, None, parameters, cwd=ROOT, progress_bar=False)
    metrics = json.loads((tmp_path / "metrics.json").read_bytes())["metrics"]
    assert read_weights(tmp_path) == ParallelWeights(**metrics["weights"]) != ParallelWeights()
    assert metrics["protocol"]["all"]["mrr"] > metrics["protocol"]["lemmas and letters"]["mrr"]
