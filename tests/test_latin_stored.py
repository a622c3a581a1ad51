"""A tagger, a probe and an index of release 0.3.0 answer as they did there.

That release made the folders and `answers.json` from the samples. The tagger's weights were rounded
first, so that they pack small. Each `encoder/` was a copy of the sample BERT, and is put back here.
"""

import json
import lzma
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from salamanca_abbr.latin import (
    Index,
    LatinBert,
    SenseProbe,
    TaggerRecipe,
    read_treebank,
    text_sentences,
    train_tagger,
)
from salamanca_abbr.latin.tagger import Tagger

STORED = Path(__file__).parent / "stored/latin-0.3.0"
SAMPLES = Path(__file__).parents[1] / "data/samples/latin"
TEST = SAMPLES / "ud/la_sample-test.conllu"
ANSWERS = json.loads((STORED / "answers.json").read_bytes())


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = shutil.copytree(STORED, tmp_path_factory.mktemp("stored") / "old")
    never_copied = shutil.ignore_patterns("README.md", "model.json", "training.json", "words.*")
    for name in ("tagger", "probe", "index"):
        shutil.copytree(SAMPLES / "small_bert", folder / name / "encoder", ignore=never_copied)
    packed = folder / "tagger/head.safetensors.xz"
    packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
    return folder


def tags(folder):
    return list(map(" ".join, Tagger.load(folder).tag(read_treebank(TEST).sentences)))


def test_a_tagger(old):
    assert tags(old / "tagger") == ANSWERS["tags"]


def test_a_tagger_whose_encoder_has_no_graph(old, tmp_path):
    """Release 0.2 saved the encoder through transformers."""
    without = shutil.ignore_patterns("encoder")
    copy = shutil.copytree(old / "tagger", tmp_path / "tagger", ignore=without)
    LatinBert.load(old / "tagger/encoder").torch_network.save(copy / "encoder")
    assert not list(copy.rglob("*.onnx")) and tags(copy) == ANSWERS["tags"]


def test_a_tagger_is_trained_further_on_its_own_model(old, tmp_path):
    tagger, bank = Tagger.load(old / "tagger"), read_treebank(TEST)
    for method in ("adapted", "tuned"):
        tagger = train_tagger(tagger, bank, None, TaggerRecipe(method, 1))
        tagger.save(tmp_path)
        assert Tagger.load(tmp_path).bert.width == 128
        assert tags(tmp_path) == list(map(" ".join, tagger.tag(bank.sentences)))


def test_a_probe(old):
    found = SenseProbe.load(old / "probe").find(text_sentences(ANSWERS["text"]))
    expected = [[*row[:2], pytest.approx(row[2], abs=1e-3)] for row in ANSWERS["senses"]]
    assert [[row.word, row.sense, row.probability] for row in found] == expected


def test_an_index(old):
    found = Index.load(old / "index").search(*ANSWERS["query"], 5)
    expected = [[*row[:2], pytest.approx(row[2], abs=1e-3)] for row in ANSWERS["neighbours"]]
    assert [[row.word, row.citation, row.cosine] for row in found] == expected


def test_they_still_open_without_torch_and_transformers(old):
    script = f"""
import sys; from salamanca_abbr.latin.cli import app
def latin(*words): app(words, standalone_mode=False)
latin("neighbours", "--index", "index", "dura lex", "lex")
latin("senses", "--probe", "probe", "-i", {str(TEST)!r})
assert "torch" not in sys.modules
latin("tag", "--tagger", "tagger", "-i", {str(TEST)!r})
assert "transformers" not in sys.modules
"""
    assert b"\tNOUN\t" in subprocess.check_output([sys.executable, "-c", script], cwd=old)
