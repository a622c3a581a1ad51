"""`salamanca-abbr latin vectors`, `tag` and `senses`, from training to use."""

import csv
import shutil
import subprocess
import sys
from pathlib import Path

import conllu
import numpy as np
import pytest
from typer.testing import CliRunner

from _labkit.errors import UserError
from salamanca_abbr.cli import app
from salamanca_abbr.latin import LatinBert

SAMPLES = Path(__file__).parents[1] / "data/samples"
TRAIN, TEST = (SAMPLES / f"latin/ud/la_sample-{part}.conllu" for part in ("train", "test"))
EXAMPLES = SAMPLES / "latin/wsd/latin.sense.data"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagger")
    run("latin", "train-tagger", "-i", TRAIN, "-o", folder)
    return folder


def test_help_needs_no_torch_and_other_commands_no_latin():
    script = (
        "import sys; from salamanca_abbr.cli import app\n"
        "app(['--help'], standalone_mode=False); assert 'salamanca_abbr.latin' not in sys.modules\n"
        "try: app(['latin', 'tag', '--help'])\n"
        "finally: assert 'torch' not in sys.modules"
    )
    assert "--tagger" in subprocess.check_output([sys.executable, "-c", script], text=True)


def test_the_shipped_model_works_without_torch_and_transformers(tagger, tmp_path):
    script = f"""
import sys; from salamanca_abbr.latin.cli import app
def latin(*words): app(words, standalone_mode=False)
text = {str(TEST)!r}
latin("vectors", "-i", text, "-o", "text.npz", "--layers", "1")
latin("index", "-i", text, "-o", "index")
latin("neighbours", "--index", "index", "dura lex", "lex")
assert not {{"safetensors", "tokenizers"}} & set(sys.modules)
latin("train-senses", "-i", {str(EXAMPLES)!r}, "-o", "probe")
latin("senses", "--probe", "probe", "-i", text)
latin("infill", "dura l___x")
assert "torch" not in sys.modules
latin("tag", "--tagger", {str(tagger)!r}, "-i", text)
assert "transformers" not in sys.modules
"""
    assert b"\tNOUN\t" in subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)


def test_tagging_conllu_changes_the_tags_alone(tagger):
    given = [line.split("\t") for line in TEST.read_text("utf-8").splitlines()]
    output = run("latin", "tag", "--tagger", tagger, "-i", TEST)
    tagged = [line.split("\t") for line in output.splitlines()]
    assert [row[:3] + row[4:] for row in tagged] == [row[:3] + row[4:] for row in given]
    right = [a[3] == b[3] for a, b in zip(given, tagged, strict=True) if len(a) > 1]
    assert np.mean(right) > 0.7


@pytest.mark.parametrize("name", ["lines.txt", "lines.jsonl", "editors_files/tei-tite"])
def test_what_infer_writes_is_tagged_in_whole_words(tagger, tmp_path, name):
    expanded = tmp_path / Path(name).name
    run("infer", "-i", SAMPLES / name, "-o", expanded)
    sentences = conllu.parse(run("latin", "tag", "--tagger", tagger, "-i", expanded))
    for sentence in sentences:
        spaced = (word["form"] + ("" if word["misc"] else " ") for word in sentence)
        assert "".join(spaced).strip() == sentence.metadata["text"]
    forms = {word["form"] for sentence in sentences for word in sentence}
    assert "¬" not in forms and ("consensus" in forms or expanded.is_dir())


def test_a_tuned_tagger_replaces_another_whole_and_can_be_moved(tagger, tmp_path):
    first, moved = shutil.copytree(tagger, tmp_path / "first"), tmp_path / "moved"
    options = "--method", "paper", "--epochs", 1, "--layers", 1, "--dev", TEST
    run("latin", "train-tagger", "-i", TRAIN, "-o", first, *options)
    before = run("latin", "tag", "--tagger", first, "-i", TEST)
    shutil.move(first, moved)
    assert run("latin", "tag", "--tagger", moved, "-i", TEST) == before


def test_a_tagger_that_is_tuned_afterwards_holds_its_own_model(tagger, tmp_path):
    run("latin", "train-tagger", "-i", TRAIN, "-o", tmp_path, "--start", tagger, "--tune", 1)
    assert LatinBert.load(tmp_path / "encoder").fingerprint != LatinBert.load().fingerprint
    assert "\tVERB\t" in run("latin", "tag", "--tagger", tmp_path, "-i", TEST)


def test_senses_are_listed_with_their_citations(tmp_path):
    text, probe = tmp_path / "lex.txt", tmp_path / "probe"
    text.write_text('Rex venit.\n= "Scriba cum magna cura libellos scripsit."', "utf-8")
    run("latin", "train-senses", "-i", EXAMPLES, "-o", probe)
    table = run("latin", "senses", "--probe", probe, "-i", text, "--forms", "liber=libellos")
    cum, liber = csv.DictReader(table.splitlines(), dialect="excel-tab")
    assert (cum["citation"], cum["sense"], cum["left"]) == ("lex.txt:2", "I", ' = "Scriba')
    assert (liber["headword"], liber["word"]) == ("liber", "libellos")


def test_vectors_of_a_treebank_are_those_of_its_words(tmp_path):
    run("latin", "vectors", "-i", TEST, "-o", tmp_path / "test.npz")
    saved = np.load(tmp_path / "test.npz")
    forms = [word["form"] for tree in conllu.parse(TEST.read_text("utf-8")) for word in tree]
    assert list(saved["words"]) == forms and len(saved["vectors"]) == len(forms)


@pytest.mark.parametrize(
    ("command", "name", "content", "message"),
    [
        ("tag --tagger TAGGER", "a.conllu", "1\tLex\t_\n", "row 1: expected 10"),
        ("tag --tagger TAGGER", "a.txt", "\n", "holds no words"),
        ("senses --probe TAGGER", "a.txt", "Lex iubet.", "of kind latin-tagger"),
        ("train-tagger", "a.conllu", "1\tLex" + "\t_" * 8, "word 1 has no UPOS"),
        ("train-senses", "a.tsv", "ius,I,,ius,est", "row 1: expected headword"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(
    tagger, tmp_path, command, name, content, message
):
    (tmp_path / name).write_text(content)
    words = [tagger if word == "TAGGER" else word for word in command.split()]
    with pytest.raises(UserError, match=message):
        run("latin", *words, "-i", tmp_path / name, "-o", tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_no_input_is_written_over(tagger, tmp_path):
    copy = shutil.copy(TEST, tmp_path)
    with pytest.raises(UserError, match="the output is the input"):
        run("latin", "tag", "--tagger", tagger, "-i", tmp_path, "-o", copy)
    with pytest.raises(UserError, match="is in use"):
        run("latin", "train-tagger", "-i", copy, "-o", tmp_path)
