"""`salamanca-abbr latin tag` with the shipped analyser, and the run that trains one."""

import json
import random
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import conllu
import papermill
import pytest
from typer.testing import CliRunner

from _labkit.errors import InputError
from _labkit.reports import report_page
from salamanca_abbr.cli import app
from salamanca_abbr.latin import Analyser, word_model

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "data/samples"
MODERN = "Universae provinciae legibus Caesaris parebunt. Iudex poenam gratiae causa remisit."


def tag(*arguments):
    result = CliRunner().invoke(app, ["latin", "tag", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def columns(text, *names):
    return [[word[name] for name in names] for sentence in conllu.parse(text) for word in sentence]


@pytest.fixture(scope="module")
def analyser():
    return Analyser.load()


def test_it_needs_no_extra(tmp_path):
    (tmp_path / "a.txt").write_text("Milites urbem ceperunt.")
    script = (
        "import sys; from salamanca_abbr.latin.cli import app\n"
        "app(['tag', '-i', 'a.txt'], standalone_mode=False)\n"
        "assert not {'torch', 'sklearn', 'safetensors', 'tokenizers', 'pydantic'} & {*sys.modules}"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    lemmas, tags, features = zip(*columns(output, "lemma", "upos", "feats"), strict=True)
    assert lemmas == ("miles", "urbs", "capio", ".") and tags == ("NOUN", "NOUN", "VERB", "PUNCT")
    assert features[1] == {"Case": "Acc", "Gender": "Fem", "Number": "Sing"}


@pytest.mark.parametrize(
    "text",
    [
        "Vniuerſæ prouinciæ legibus Cæſaris parebunt. Iudex pœnam gratiæ cauſa remiſit.",
        "Uniuerse prouincie legibus Cesaris parebunt. Judex penam gracie causa remisit.",
        unicodedata.normalize("NFD", MODERN.replace("ae ", "ę ").replace("causa", "causâ")),
        MODERN.upper(),
    ],
)
def test_early_spelling_gives_the_same_lemmas(analyser, text):
    modern, early = (
        [analysis.lemma for sentence in analyser.analyse_text(one) for _, analysis in sentence]
        for one in (MODERN, text)
    )
    assert early == modern and modern[:4] == ["uniuersus", "prouincia", "lex", "Caesar"]


def test_the_sentence_decides_between_homographs(analyser):
    text = "Sanguis in venis fluit. Cur ad me non venis?"
    found = [dict(sentence)["venis"].lemma for sentence in analyser.analyse_text(text)]
    assert found == ["uena", "uenio"]


def test_a_numeral_is_its_own_lemma(analyser):
    [found] = analyser.analyse([["Post", "annos", "ii", "et", "dies", "xi", "rediit"]])
    assert [found[2].lemma, found[5].lemma] == ["II", "XI"]


def test_conllu_keeps_its_other_columns_and_rows(tmp_path):
    rows = ["1\tLex\tx\tX\tn\t_\t0\troot\t_\tNote=1", "2-3\tiusque" + "\t_" * 8]
    rows += ["2\tius\t_\t_\t_\t_\t1\tconj\t_\t_", "3\tque\t_\t_\t_\tCase=Nom\t2\tcc\t_\t_"]
    (path := tmp_path / "a.conllu").write_text("# mine\n" + "\n".join(rows) + "\n\n")
    output = tag("-i", path)
    others = "id", "form", "xpos", "head", "deprel", "misc"
    assert columns(output, *others) == columns(path.read_text(), *others)
    assert output.startswith("# mine\n") and "3\tque\tque\tCCONJ\t_\t_\t2" in output


def test_other_languages_are_marked_and_not_analysed(tmp_path):
    text = "Lex ita dicit. Ninguno sea osado de vender el pan a mayor precio."
    (path := tmp_path / "a.txt").write_text(text)
    words = columns(tag("-i", path), "upos", "feats", "misc")
    assert words[0][0] == "NOUN" and len(words) == 15
    assert all(
        upos == "X" and not feats and misc["Lang"] == "es" for upos, feats, misc in words[4:-1]
    )


@pytest.mark.parametrize("name", ["lines.txt", "salamanca/works/S01.xml", "editors_files"])
def test_every_format_gives_valid_conllu(name):
    words = columns(tag("-i", SAMPLES / name), "lemma", "upos")
    assert all(lemma and upos != "_" for lemma, upos in words)
    assert sum(upos == "VERB" for _, upos in words) > 2


def test_any_words_get_one_analysis_each(analyser):
    chance = random.Random(0)
    odd = [
        "",
        " ",
        "a b",
        "<s>",
        "___",
        "[---]",
        "λόγος",
        "1584",
        "x" * 500,
        "\u0301",
        "-",
        "ཀ",
        "q.",
    ]
    text = [chance.choices([*odd, "et", "lex"], k=size) for size in (0, 1, 7, 300, 1000)]
    found = analyser.analyse(text)
    assert list(map(len, found)) == list(map(len, text))
    assert all(all(analysis) for sentence in found for analysis in sentence)
    with pytest.raises(InputError, match="a list of words"):
        analyser.analyse(["lex iubet"])


def test_forgetting_words_changes_no_result(monkeypatch):
    analyser, text = Analyser.load(), [MODERN.split()[:4]]
    first = analyser.analyse(text)
    monkeypatch.setattr(word_model, "_MAX_KEPT", 0)
    analyser.analyse([["Alia", "verba", "leguntur"]])
    assert analyser.analyse(text) == first


@pytest.mark.parametrize("name", ["table.npz", "read.onnx", "analyser.json.xz"])
def test_a_damaged_file_is_reported(name, tmp_path):
    folder = shutil.copytree(word_model.shipped_folder(), tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes()[:1000])
    with pytest.raises(InputError, match="damaged"):
        Analyser.load(folder).analyse([["lex"]])


def test_the_run_trains_an_analyser_without_the_sources_left_out(tmp_path):
    def run(**parameters):
        notebook, output = ROOT / "nbs/runs/latin_analyser.ipynb", tmp_path / "run.ipynb"
        parameters["output_dir"] = str(tmp_path)
        return papermill.execute_notebook(
            notebook, output, parameters, cwd=ROOT, progress_bar=False
        )

    cells = run(leave_out="other").cells
    about = json.loads((tmp_path / "metrics.json").read_bytes())
    assert list(about["metrics"]["treebanks"]) == ["sample"] and "<table" in report_page(
        cells, about
    )
    (path := tmp_path / "a.txt").write_text("Regina patriam laudat.")
    lemmas = columns(tag("-i", path, "--tagger", tmp_path / "model"), "lemma")
    assert lemmas == [["regina"], ["patria"], ["laudo"], ["."]]

    run(model=str(word_model.shipped_folder()), unseen="")
    shipped = json.loads((tmp_path / "metrics.json").read_bytes())["metrics"]
    assert shipped["parameters"] == Analyser.load().model.manifest["parameters"]
    assert shipped["parameters"] > about["metrics"]["parameters"]
