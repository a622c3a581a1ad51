"""Infilling, the index and pre-training, as their users meet them."""

import io
import json
import shutil
import tracemalloc
from dataclasses import replace

import huggingface_hub
import numpy as np
import papermill
import psutil
import pytest
import torch
from huggingface_hub.utils import filter_repo_objects
from typer.testing import CliRunner

from _labkit.errors import InputError
from _labkit.runs import repository, start_run
from _labkit.settings import parse_settings
from _labkit.training_record import read_training_record
from salamanca_abbr.latin import neighbours, pretraining
from salamanca_abbr.latin.cli import app
from salamanca_abbr.latin.corpus import WordList
from salamanca_abbr.latin.infilling import Gap, Infiller
from salamanca_abbr.latin.model import LatinBert
from salamanca_abbr.latin.neighbours import Index
from salamanca_abbr.latin.pretraining import PretrainingSettings, pretrain
from salamanca_abbr.latin.reading import read_sentences
from salamanca_abbr.latin.words import words

ROOT = repository()
SAMPLES = ROOT / "data/samples/latin"
CORPUS = SAMPLES / "corpus/latin_sample.jsonl"
QUERY = "Mutuum ex natura sua gratuitum est."


def latin(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def bert():
    return LatinBert.load()


@pytest.fixture(scope="module")
def infiller(bert):
    return Infiller(bert)


@pytest.fixture(scope="module")
def index(bert, tmp_path_factory):
    return Index.build(CORPUS, tmp_path_factory.mktemp("index"), bert)


def chain_rule(bert, left, word, right):
    """The probability of `word`, a subword at a time, with the model's whole output."""
    before, inside, after = (sum(bert.subwords(part), []) for part in (left, [word], right))
    tokenizer, probability = bert.tokenizer, 1.0
    for done, subword in enumerate(inside):
        masks = [tokenizer.mask_token_id] * (len(inside) - done)
        ids = [tokenizer.cls_token_id, *before, *inside[:done], *masks, *after]
        logits = bert.model(torch.tensor([[*ids, tokenizer.sep_token_id]])).logits
        probability *= logits[0, 1 + len(before) + done].softmax(0)[subword].item()
    return probability


def test_the_search_gives_the_probabilities_of_the_chain_rule(bert):
    listed = ["et", "portu", "portibus", "portentosa", "navigationibus", "navigabant"]
    assert len({len(ids) for ids in bert.subwords(listed)}) >= 3
    infiller, gap = Infiller(bert), Gap(["et"], ["portu", "."])
    infiller.word_list = WordList(listed)
    expected = np.array([chain_rule(bert, gap.left, word, gap.right) for word in listed])
    found = {guess.word: guess.probability for guess in infiller.rank(gap)}
    assert [found[word] for word in listed] == pytest.approx(expected / expected.sum(), rel=1e-3)


@pytest.mark.parametrize(
    ("text", "letters", "word"),
    [
        ("Haec ab Imp___re constituta sunt.", None, "imperatore"),
        ("Senatus ___ -que Romanus", "P?p[uo]l*", "populus"),
        ("Senatus p___pulusque Romanus", None, "populusque"),
        ("Hoc ___ est, ut audivimus.", "uer?m", "verum"),
        ("Hoc ___ est, ut audiuimus.", "ver?m", "uerum"),
        ("Xantopulus venit; sed Xantop___ tacuit.", None, "xantopulus"),
    ],
)
def test_known_letters(infiller, text, letters, word):
    assert word in [guess.word for guess in infiller.fill(text, 5, letters)]


def test_a_gap_in_a_long_text_is_read_in_its_window(infiller):
    filler, text = "Multa praeterea dicta sunt. " * 400, "Non solum cives, sed ___ peregrini."
    for before, after in ((filler, ""), ("", filler), (filler, filler)):
        assert "etiam" in [guess.word for guess in infiller.fill(f"{before}{text} {after}")]
    assert len(infiller.fill("___")) == 10


def test_infill_reads_a_file_with_several_gaps(tmp_path):
    text = "\ufeffNihil deest.\r\nNon solum ___, sed [___] peregrini.\r\nHic qq___ est.\r\n"
    (source := tmp_path / "work.txt").write_bytes(text.encode())
    latin("infill", "-i", source, "-o", tmp_path / "out.jsonl", "--top", 3)
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert [row["citation"] for row in rows] == ["work.txt:2", "work.txt:2", "work.txt:3"]
    assert [len(row["guesses"]) for row in rows] == [3, 3, 0]
    (more := tmp_path / "more.txt").write_text("Qqarus venit.")
    assert "1.0000  qqarus" in latin("infill", "Hic qq___ est.", "--words", more)
    with pytest.raises(InputError, match="the output is the input"):
        latin("infill", "Hic qq___ est.", "--words", more, "-o", more)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give either a passage"),
        ([""], "the passage has no gap"),
        (["nihil __ deest"], "the passage has no gap"),
        (["___ et ___", "--letters", "a*"], "letters are for a text with one gap"),
        (["hic qqq___ est"], r"no listed word fits qqq\*"),
    ],
)
def test_infill_refuses(arguments, message):
    with pytest.raises(InputError, match=message):
        latin("infill", *arguments)


@pytest.mark.parametrize("one_list", [50_000, 10])
def test_the_index_ranks_as_plain_cosines_do(bert, tmp_path, monkeypatch, one_list):
    monkeypatch.setattr(neighbours, "_EXACT_UP_TO", one_list)
    index, sentences = Index.build(CORPUS, tmp_path, bert), list(read_sentences(CORPUS))
    assert (len(index.vectors.centres) > 1) == (one_list == 10)
    vectors = np.concatenate(bert.word_vectors([sentence.words for sentence in sentences]))
    query = bert.word_vectors([[word.text for word in words("lex in urbe valet")]])[0][1]
    cosines = vectors @ query / np.linalg.norm(vectors, axis=1) / np.linalg.norm(query)
    printed = [(word, s.citation) for s in sentences for word in s.printed]
    best, found = np.argsort(-cosines), index.search("Lex in urbe valet", "in", 1000)
    assert [line.cosine for line in found] == pytest.approx(cosines[best], abs=1e-3)
    assert (found[0].word, found[0].citation) == printed[best[0]]
    assert sorted((line.word, line.citation) for line in found) == sorted(printed)


def test_the_vectors_that_0_3_0_wrote_with_faiss_answer_and_are_written_alike(
    tmp_path, monkeypatch
):
    old = ROOT / "tests/stored/vectors-0.3.0.faiss"  # of these vectors, in 14 lists
    vectors = (np.sin(np.arange(2400.0) ** 2).reshape(200, 12) / 4).astype(np.float16)
    lists, query = neighbours.InvertedLists(old), np.eye(12, dtype=np.float32)[3]
    assert lists.search(query, 200, 14) == pytest.approx(dict(enumerate(vectors[:, 3])), abs=1e-3)
    monkeypatch.setattr(neighbours, "_CHUNK_VECTORS", 70)
    neighbours._write_lists(io.BytesIO(vectors.tobytes()), 200, lists.centres, tmp_path / "new")
    assert (tmp_path / "new").read_bytes() == old.read_bytes()


def test_neither_building_nor_an_exact_search_holds_the_vectors(tmp_path, monkeypatch):
    for name, value in {"_CHUNK_VECTORS": 500, "_EXACT_UP_TO": 0, "_SAMPLE_PER_LIST": 4}.items():
        monkeypatch.setattr(neighbours, name, value)
    vectors = (np.random.default_rng(0).normal(size=(20_000, 256)) / 16).astype(np.float16)
    waiting = io.BytesIO(vectors.tobytes())
    tracemalloc.start()
    centres = neighbours._learn_centres(waiting, *vectors.shape)
    neighbours._write_lists(waiting, len(vectors), centres, tmp_path / "lists")
    lists = neighbours.InvertedLists(tmp_path / "lists")
    found = lists.search(vectors[7].astype(np.float32), 1, len(centres))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert list(found) == [7] and peak < vectors.nbytes / 2


def test_the_vectors_of_0_3_0_answer_where_most_lists_are_empty():
    lists = neighbours.InvertedLists(ROOT / "tests/stored/vectors-0.3.0-sparse.faiss")
    found = lists.search(np.eye(4, dtype=np.float32)[1], 50, 1)  # four unit vectors, 50 times over
    assert found == pytest.approx(dict.fromkeys(range(1, 200, 4), 1), abs=1e-3)


def test_an_open_index_holds_no_file_and_notices_that_it_was_built_again(bert, tmp_path):
    first = Index.build(CORPUS, tmp_path, bert)
    assert first.search(QUERY, "ex")
    assert not [file for file in psutil.Process().open_files() if str(tmp_path) in file.path]
    Index.build(list(read_sentences(CORPUS))[::-1], tmp_path, bert)
    with pytest.raises(InputError, match="has changed since it was opened"):
        first.search(QUERY, "ex")


def test_the_commands_index_a_treebank_that_then_moves(tmp_path):
    source = shutil.copy(SAMPLES / "ud/la_sample-test.conllu", tmp_path)
    first = next(read_sentences(source)).words
    latin("index", "-i", source, "-o", tmp_path / "a #?%")
    (tmp_path / "la_sample-test.conllu").unlink()
    moved = (tmp_path / "a #?%").rename(tmp_path / "b #?%")
    lines = latin("neighbours", "--index", moved, " ".join(first), first[0], "--top", 3)
    assert lines.split()[:2] == ["1.000", first[0]] and len(lines.splitlines()) == 3


@pytest.mark.parametrize(
    ("sentence", "word", "occurrence", "message"),
    [
        ("", "in", None, "the sentence is empty"),
        (QUERY, " ", None, "the word is empty"),
        (QUERY, "natur", None, "'natur' is not a word of the sentence"),
        (QUERY, "ex natura", None, "give one word"),
        ("in urbe et in agris", "In", None, "occurs 2 times; give an occurrence from 1 to 2"),
        ("in urbe et in agris", "in", 3, "give an occurrence from 1 to 2"),
    ],
)
def test_a_query_is_refused(index, sentence, word, occurrence, message):
    with pytest.raises(InputError, match=message):
        index.search(sentence, word, occurrence=occurrence)


def test_an_index_of_another_model_is_refused(index):
    with pytest.raises(InputError, match="was built by another model"):
        Index.load(index.folder, LatinBert.load(layers=1))


@pytest.mark.parametrize("name", ["vectors.faiss", "sentences.sqlite"])
def test_a_damaged_index_is_refused(index, tmp_path, name):
    copy = shutil.copytree(index.folder, tmp_path / "copy")
    (copy / name).write_bytes((copy / name).read_bytes()[:2000])
    with pytest.raises(InputError, match="is damaged"):
        Index.load(copy, index.bert).search(QUERY, "ex")


@pytest.fixture(scope="module")
def smoke():
    return parse_settings(PretrainingSettings, start_run("latin_pretrain", "smoke").settings)


def test_a_stopped_pretraining_ends_with_the_same_weights(smoke, tmp_path, monkeypatch):
    whole = pretrain(smoke, SAMPLES, tmp_path / "whole")
    calls, hide = iter(range(10**6)), pretraining.Masking.__call__

    def stopping(*arguments, **options):
        if list(tmp_path.glob("cut/model/checkpoints/*/model.json")) and next(calls) == 40:
            raise KeyboardInterrupt
        return hide(*arguments, **options)

    monkeypatch.setattr(pretraining.Masking, "__call__", stopping)
    with pytest.raises(KeyboardInterrupt):
        pretrain(smoke, SAMPLES, tmp_path / "cut")
    assert "history" not in read_training_record(tmp_path / "cut/model")
    assert pretrain(smoke, SAMPLES, tmp_path / "cut")["steps"] == whole["steps"]
    first, second = (LatinBert.load(tmp_path / name / "model") for name in ("whole", "cut"))
    assert first.fingerprint == second.fingerprint
    rows = whole["corpus"]["sequences"]
    assert rows["clean"] < rows["noisy"] == whole["examples"] / 2
    with pytest.raises(InputError, match="holds a run with other"):
        pretrain(replace(smoke, noisy=""), SAMPLES, tmp_path / "cut")


def test_a_killed_job_resumes_from_a_download_of_its_repository(smoke, tmp_path, monkeypatch):
    settings = replace(smoke, output_repo="me/latin", max_steps=4, eval_steps=2, cap_eval=2)
    download, commits = tmp_path / "second job", []

    def upload_folder(repo_id, folder_path, allow_patterns, ignore_patterns):
        files = [p.relative_to(folder_path) for p in folder_path.rglob("*") if p.is_file()]
        commits.append(list(filter_repo_objects(map(str, files), allow_patterns=allow_patterns)))
        if len(commits) == 1:
            for name in commits[0]:
                (download / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(folder_path / name, download / name)
            raise KeyboardInterrupt

    monkeypatch.setattr(huggingface_hub, "upload_folder", upload_folder)
    with pytest.raises(KeyboardInterrupt):
        pretrain(settings, SAMPLES, tmp_path / "first job")
    shutil.rmtree(tmp_path / "first job")
    assert pretrain(settings, SAMPLES, download)["steps"] == 4
    assert not any("checkpoint-2" in name for name in commits[1]), "it started again"
    assert "model.safetensors" in commits[-1]


def test_pretraining_with_the_original_vocabulary_and_then_further(smoke, tmp_path):
    brief = replace(smoke, vocabulary_size=0, max_steps=2, eval_steps=2)
    pretrain(brief, SAMPLES, tmp_path / "first")
    pretrain(replace(brief, model_name=str(tmp_path / "first/model")), SAMPLES, tmp_path / "second")
    bert = LatinBert.load(tmp_path / "second/model")
    assert bert.tokenizer.tokenize("Arma virum") == ["arma_", "virum_"]
    assert (
        "usura" in Infiller(bert).word_list.spelling
        and len(WordList.load(bert.name).spelling) < 300
    )


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("pretrain", {}),
        pytest.param("pretrain", {"processes": 2}, marks=pytest.mark.full),
        ("infilling", {}),
        ("neighbours", {}),
    ],
)
def test_a_run_notebook(name, parameters, tmp_path):
    notebook, given = ROOT / f"nbs/runs/latin_{name}.ipynb", {"output_dir": str(tmp_path)}
    papermill.execute_notebook(notebook, tmp_path / "out.ipynb", given | parameters, cwd=ROOT)
    report = json.loads((tmp_path / "metrics.json").read_text())
    last = report["metrics"].get("rows", [report["metrics"]])[-1]
    assert "parameters" in last["model"] and last["model"] in report["answer"]
