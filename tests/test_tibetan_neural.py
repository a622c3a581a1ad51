"""The large Tibetan models: their run notebooks in the smoke profile, and their folders in use."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import fields
from types import SimpleNamespace
from unittest.mock import patch

import httpx2
import huggingface_hub
import papermill
import pytest
import torch
from hypothesis import given, strategies
from safetensors.torch import load_file
from tokenizers import ByteLevelBPETokenizer, SentencePieceUnigramTokenizer
from transformers import (
    BertTokenizer,
    ByT5Tokenizer,
    PreTrainedTokenizerFast,
    RobertaConfig,
    RobertaForMaskedLM,
)

from _labkit.decoding import Decoded
from _labkit.errors import UserError
from _labkit.files import write_jsonl
from _labkit.generative_models import ADAPTER_FILE
from _labkit.runs import repository
from _labkit.settings import start_training
from _labkit.torch_runtime import device
from _labkit.training_record import read_training_record
from tibetan_spans import Extractor, selection, studies
from tibetan_spans.neural import training
from tibetan_spans.neural.answers import realign, write_answer
from tibetan_spans.neural.examples import FAMILIAR, UNSEEN, read_corpus
from tibetan_spans.neural.generators import GEMMA_ARCHITECTURE, T5_ARCHITECTURE, GeneratorReader
from tibetan_spans.neural.readers import window_text
from tibetan_spans.neural.settings import EncoderTraining, GemmaTraining, GeneratorTraining
from tibetan_spans.records import LABELS, Span, record_row
from tibetan_spans.selection import SelectionSettings, assess_model
from tibetan_spans.service.reviews import model_version
from tibetan_spans.windows import split_windows

ROOT = repository()
TEXT = ROOT / "data/samples/tibetan/text.txt"
KINDS = {"encoder": EncoderTraining, "t5": GeneratorTraining, "gemma": GemmaTraining}
BRIEF = {"max_steps": 2, "eval_steps": 1, "cap_eval": 1, "warmup": 0, "answer_tokens": 3}


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory):
    folder, threads = tmp_path_factory.mktemp("home"), torch.get_num_threads()
    variables = {"HF_HOME": folder, "TRACKIO_DIR": folder, "HF_HUB_OFFLINE": 1}
    variables |= {"OMP_NUM_THREADS": 1, "CUDA_VISIBLE_DEVICES": ""}
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, str(value))
        yield folder
    torch.set_num_threads(threads)


def run_notebook(name, folder, **parameters):
    folder.mkdir(exist_ok=True)
    source, parameters["output_dir"] = ROOT / f"nbs/runs/tibetan_{name}.ipynb", str(folder)
    papermill.execute_notebook(source, folder / "run.ipynb", parameters, progress_bar=False)
    return folder


def read(path):
    return json.loads(path.read_bytes())


def start(name, folder, **parameters):
    notebook = {"profile": "smoke", "output_dir": folder, "tracker": "none"} | parameters
    run, settings = start_training(f"tibetan_{name}", KINDS[name], notebook)
    return settings, read_corpus(run.data_dir, settings), folder


def fit(name, folder, **parameters):
    architecture = {"t5": T5_ARCHITECTURE, "gemma": GEMMA_ARCHITECTURE}[name]
    return training.train_generator(architecture, *start(name, folder, **BRIEF | parameters))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    trackers = {"encoder": "none", "t5": "trackio", "gemma": "none"}
    return {name: run_notebook(name, folder / name, tracker=trackers[name]) for name in KINDS}


@pytest.mark.parametrize("name", KINDS)
def test_a_notebook_trains_and_offers_every_setting(name, trained):
    record = read_training_record(trained[name])
    logs = [log for log in record["history"] if "eval_f1" in log]
    assert record["best_step"] == max(logs, key=lambda log: log["eval_f1"])["step"]
    assert logs[-1]["eval_loss"] < logs[0]["eval_loss"]
    assert "scaled down" in read(trained[name] / "metrics.json")["answer"]
    offered = papermill.inspect_notebook(ROOT / f"nbs/runs/tibetan_{name}.ipynb")
    hidden = {field.name for field in fields(KINDS[name])} - set(offered)
    assert hidden == {"eval_only", "eval_model_dir", "eval_strategy"}


def test_the_encoder_is_searched_exported_and_compared(trained):
    metrics = read(trained["encoder"] / "metrics.json")["metrics"]
    assert metrics["f1_before_export"] == metrics["f1_after_export"]
    assert metrics["f1_before_export"]["value"] > 0
    best = max(metrics["trials"], key=lambda trial: trial["validation F1"])
    assert (
        read_training_record(trained["encoder"])["recipe"]["learning_rate"] == best["learning_rate"]
    )
    assert len(metrics["trials"]) == len(metrics["validation_f1"]) == 2


def test_trackio_holds_the_model(trained, home):
    weights = (trained["t5"] / "model.safetensors").read_bytes()
    assert any(file.is_file() and file.read_bytes() == weights for file in home.rglob("*"))


def test_the_selection_report(trained, tmp_path):
    models = f"{trained['encoder']}, {trained['gemma']}"
    report = read(run_notebook("comparison", tmp_path, models=models) / "metrics.json")
    # On the samples both are nearly always right, so their timings decide between them.
    assert report["answer"].startswith(("Deploy Default (", "Deploy Encoder, scaled down ("))
    assert "say nothing" in report["answer"]
    assert len(report["metrics"]["models"]) == 3
    assert report["metrics"]["composite"]["Gemma 4"] == 0, "its recall is too low"
    assert "Its licence is" in report["answer"]
    assert "CC BY-NC" in report["metrics"]["models"]["Default"]["licence"]
    held, free = report["metrics"]["models"]["Gemma 4"]["decoding"].values()
    assert held["endless"] == held["unparsable"] == 0 < free["endless"] + free["unparsable"]


@pytest.mark.parametrize("seed", [42, 7])
def test_the_shipped_model_is_marked_on_a_split_that_it_was_not_trained_for(seed):
    settings = SelectionSettings(seed=seed, timed_texts=1)
    model = assess_model(None, read_corpus(ROOT / "data/samples", settings), settings)
    assert ("another split" in model.description) == (seed != 42)


def test_a_refused_training_leaves_the_folder_as_it_was(trained, tmp_path):
    folder = shutil.copytree(trained["gemma"], tmp_path / "gemma")
    with pytest.raises(UserError, match="holds a run with other"):
        training.train_encoder(*start("encoder", folder))
    assert model_version(folder) == model_version(trained["gemma"])


def test_a_training_of_all_weights_replaces_an_adapter(trained, tmp_path):
    folder = shutil.copytree(trained["gemma"], tmp_path / "gemma")
    model = fit("gemma", folder, lora_rank=0, pretrain_steps=0, no_resume=True)
    loaded, saved = model.reader().network.state_dict(), load_file(folder / "model.safetensors")
    assert not any("lora_" in key for key in loaded)
    assert all(torch.equal(loaded[key], saved[key]) for key in saved)
    assert torch.tensor(1e-40) * 2 > 0, "subnormal numbers are flushed only in the training"


def test_an_encoder_is_used_without_torch(trained):
    script = "import sys; sys.modules['torch'] = None; from tibetan_spans.cli import main; main()"
    command = [sys.executable, "-c", script, "predict", "--input", TEXT, "--model"]
    row = json.loads(subprocess.check_output([*command, trained["encoder"]]))
    expected = Extractor.load(trained["encoder"]).predict(TEXT.read_text("utf-8"))
    assert [span["end"] for span in row["spans"]] == [span.end for span in expected]


@pytest.mark.parametrize("name", KINDS)
def test_a_moved_folder_predicts_the_same_alone_and_in_batches(name, trained, tmp_path):
    moved = Extractor.load(shutil.copytree(trained[name], tmp_path / "moved"))
    records = start(name, tmp_path)[1].test
    batched = selection.predict_in_bulk(Extractor.load(trained[name]), records)
    assert [moved.predict(record.text) for record in records] == batched
    assert moved.predict("Latin letters <s> </s>") == []


def test_an_answer_reaches_the_user_and_an_endless_one_is_counted(trained, monkeypatch):
    extractor = Extractor.load(trained["gemma"])
    reader = extractor.model.reader
    ids = reader.answer_ids("Title: none | Author: ཡེ་ཤེས་སྡེས | Translator: none")
    for tokens, expected in ((ids, ["ཡེ༌ཤེས་\nསྡེས"]), (ids[:-1], [])):
        written = [Decoded(tokens, [0.0] * len(tokens))]
        monkeypatch.setattr(
            "tibetan_spans.neural.generators.decode_greedily", lambda *_, w=written: w
        )
        spans = extractor.predict("[1a] ལམ་རིམ། ཡེ༌ཤེས་\nསྡེས་མཛད།")
        assert [span.predicted_text for span in spans] == expected
    assert reader.counts == {"answers": 2, "exact": 1, "endless": 1}


@pytest.mark.parametrize(
    ("name", "file", "content", "message"),
    [
        ("gemma", "first_stage", None, "lacks its base; restore it"),
        ("gemma", "adapter_model.safetensors", "half", "damaged"),
        ("t5", "model.safetensors", None, "holds no weights"),
        ("t5", "tokenizer.json", "half", "damaged"),
        ("t5", "tokenizer.json", None, "damaged"),
        ("encoder", "network.onnx", "half", "damaged"),
    ],
)
def test_a_broken_folder_gives_one_line(name, file, content, message, trained, tmp_path):
    folder = shutil.copytree(trained[name], tmp_path / name)
    (folder / file).rename(tmp_path / "gone")
    if content:
        (folder / file).write_text(content)
    with pytest.raises(UserError, match=message) as error:
        Extractor.load(folder)
    assert "\n" not in str(error.value)


def test_a_gated_model_names_the_token(tmp_path, monkeypatch):
    def refuse(name, **_):
        response = httpx2.Response(401, request=httpx2.Request("GET", "http://127.0.0.1"))
        raise huggingface_hub.errors.GatedRepoError("401 Client Error", response=response)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", refuse)
    with pytest.raises(UserError, match="owner/gated: .* get access on its page and set HF_TOKEN"):
        fit("gemma", tmp_path, model_name="owner/gated")


def test_a_tokenizer_without_tibetan_is_refused_before_training(tmp_path):
    BertTokenizer({"[UNK]": 0, "[CLS]": 1, "[SEP]": 2}).save_pretrained(tmp_path / "english")
    with pytest.raises(UserError, match="cannot write Tibetan"):
        fit("t5", tmp_path / "run", model_name=str(tmp_path / "english"))
    assert not any((tmp_path / "run").iterdir())


def test_a_roberta_with_word_pieces_reads_no_more_than_its_positions(tmp_path):
    letters = [chr(code) for code in range(0xF00, 0xFD9)]
    pieces = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *letters, *(f"##{x}" for x in letters)]
    vocabulary, base = {piece: at for at, piece in enumerate(pieces)}, tmp_path / "base"
    BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(base)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    sizes |= {"num_hidden_layers": 1, "max_position_embeddings": 64, "vocab_size": len(pieces)}
    RobertaForMaskedLM(RobertaConfig(**sizes)).save_pretrained(base)
    options = {"max_steps": 1, "cap_eval": 1, "trials": 0, "compare_first_stage": False}
    model = training.train_encoder(
        *start("encoder", tmp_path / "run", model_name=str(base), **options)
    )
    assert model.manifest["max_tokens"] == 62
    Extractor.load(model.folder).predict(TEXT.read_text("utf-8"))


def test_qlora_from_a_pretrained_folder_trains_one_adapter_in_both_stages(trained, tmp_path):
    base = trained["gemma"] / "first_stage"
    options = {"four_bit": True, "gradient_checkpointing": True, "learning_rate": 1e-12}
    model = fit("gemma", tmp_path, model_name=str(base), **options)
    assert model.manifest["base"] == str(base) and "QLoRA" in model.manifest["account"]
    first, second = (load_file(f / ADAPTER_FILE) for f in (tmp_path / "first_stage", tmp_path))
    assert all("lora_" in key and first[key].any() for key in first)
    assert all(torch.allclose(first[key], second[key]) for key in first)
    layers = {type(layer).__name__ for layer in model.reader().network.modules()}
    assert "Linear4bit" in layers


@pytest.mark.parametrize("name", ["owner/gemma", None])
def test_an_adapter_names_its_base_as_the_hub_knows_it(name, tmp_path, monkeypatch):
    settings, corpus, _ = start("gemma", tmp_path / "run")
    for part in GEMMA_ARCHITECTURE.build(settings, corpus):
        part.save_pretrained(base := tmp_path / "cache")
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: base)
    model = fit("gemma", tmp_path / "run", model_name=name or str(base), max_steps=1)
    configs = list(model.folder.rglob("adapter_config.json"))
    assert len(configs) >= 4, "both stages and their checkpoints"
    for config in configs:
        card = huggingface_hub.ModelCard.load(config.with_name("README.md"))
        assert card.data.base_model == read(config)["base_model_name_or_path"] == name
        assert str(tmp_path) not in card.content + config.read_text()


def test_a_slow_model_is_timed_on_fewer_texts():
    settings = SelectionSettings(timing_seconds=0)
    assert (
        assess_model(None, read_corpus(ROOT / "data/samples", settings), settings).timed_texts == 1
    )


def test_a_timed_model_does_not_see_the_gpu_of_a_mac(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("mps"))
    monkeypatch.setattr(Extractor, "load", lambda _: SimpleNamespace(predict=device()))
    with patch.dict(os.environ):
        del os.environ["CUDA_VISIBLE_DEVICES"]
        assert device().type == "mps"
        exec(selection._SETUP.format(threads=1, folder=""), timed := {})
    assert timed["answer"].type == "cpu"


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path):
    options, stopped = {"max_steps": 4, "eval_steps": 2, "pretrain_steps": 0}, tmp_path / "stopped"
    fit("t5", tmp_path / "whole", **options)

    def stop(*_):
        if (stopped / "checkpoints/checkpoint-2").exists():
            raise KeyboardInterrupt

    hook = torch.nn.modules.module.register_module_forward_hook(stop)
    with hook, pytest.raises(KeyboardInterrupt):
        fit("t5", stopped, **options)
    saved = stopped / "checkpoints/checkpoint-2/optimizer.pt"
    written = saved.stat().st_mtime_ns
    with pytest.raises(UserError, match="other learning_rate"):
        fit("t5", stopped, learning_rate=0.5, **options)
    fit("t5", stopped, **options)
    last = "checkpoints/checkpoint-4/model.safetensors"
    whole, resumed = load_file(tmp_path / "whole" / last), load_file(stopped / last)
    assert all(torch.allclose(whole[key], resumed[key], atol=1e-6) for key in whole)
    assert saved.stat().st_mtime_ns == written


def test_both_stages_share_the_minutes(tmp_path, monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr("_labkit.training._minutes_now", lambda: next(ticks))
    monkeypatch.setattr("tibetan_spans.neural.stages.training_minutes", lambda _: 50)
    model = fit("t5", tmp_path / "run", max_steps=0, minutes=54, eval_minutes=60)
    times = [log["minutes"] for log in model.records["T5"]["history"]]
    assert model.records["T5"]["steps"] == 4 and min(times) > 50
    with pytest.raises(UserError, match="first stage took 50.0 minutes and left none"):
        fit("t5", tmp_path / "short", max_steps=0, minutes=50)


def test_collections_left_out_are_scored_apart_and_decide(tmp_path):
    shutil.copytree(ROOT / "data/samples/tibetan", tmp_path / "tibetan")
    settings = SelectionSettings(timed_texts=1)
    marked = [record for record in read_corpus(tmp_path, settings).train if record.spans]
    # With no spans marked, whatever a model finds in these is wrong.
    rows = [
        record_row(record) | {"id": split, "split": split, "spans": []}
        for record, split in zip(marked, ("train", "validation", "test"), strict=False)
    ]
    write_jsonl(tmp_path / "tibetan_collections/records.jsonl", rows)
    corpus = read_corpus(tmp_path, settings)
    model = assess_model(None, corpus, settings)
    assert corpus.train[-1].id == "train" and model.validation.precision.value == 0
    assert model.by_origin[UNSEEN].exact["micro"].precision.value == 0
    assert model.by_origin[FAMILIAR].exact["micro"].precision.value > 0.8
    trained = fit("t5", tmp_path / "run", data_dir=tmp_path, max_steps=1, pretrain_steps=0)
    assert any("eval_unseen_f1" in log for log in trained.records["T5"]["history"])


@pytest.mark.parametrize(
    "kind", [ByT5Tokenizer, ByteLevelBPETokenizer, SentencePieceUnigramTokenizer]
)
def test_the_constraint_allows_the_right_answers_with_any_tokenizer(kind):
    records = read_corpus(ROOT / "data/samples", SelectionSettings()).train
    pairs = [(window, record) for record in records for window in split_windows(record.text)]
    answers = [write_answer(window, record.spans) for window, record in pairs]
    tokenizer = kind()
    if kind is not ByT5Tokenizer:
        texts = [*answers, *(window_text(window) for window, _ in pairs)]
        tokenizer.train_from_iterator(texts, vocab_size=600, show_progress=False)
        tokenizer = PreTrainedTokenizerFast(tokenizer_object=tokenizer._tokenizer)
    reader, refused = GeneratorReader(None, tokenizer, None, 10**6, 2000), 0
    for (window, record), answer in zip(pairs, answers, strict=True):
        ids, allowed = reader.target(window, record)[0], reader.constraint(window)
        assert ids == reader.answer_ids(answer)
        refused += not all(token in allowed(ids[:at]) for at, token in enumerate(ids))
    assert refused <= len(pairs) // 20


@pytest.mark.parametrize("name", studies.TRAININGS)
def test_a_trial_takes_one_step(name):
    assert "M parameters, loss " in studies.try_training(name, "smoke")


def test_a_comparison_on_a_gpu_stops_at_its_check_without_one(tmp_path):
    shutil.copy(ROOT / "settings.ini", tmp_path)
    command = [sys.executable, "-m", "tibetan_spans.studies", "--profile", "gpu", "--data-dir", "."]
    ended = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert ended.returncode == 1 and "need a CUDA GPU" in ended.stderr.splitlines()[-1]
    assert "Traceback" not in ended.stderr and not (tmp_path / "reports").exists()


SYLLABLES = strategies.sampled_from(["ཀ", "ཤེས", "རབ", "བློ", "གྲོས", "ཛྙཱ", "པའི"])
GAPS = strategies.sampled_from(["་", "༌", "། ", "་\n", "།། །།"])
TEXTS = strategies.lists(strategies.tuples(SYLLABLES, GAPS), min_size=1, max_size=12)


@given(TEXTS, strategies.data())
def test_any_answer_gives_whole_syllables_that_do_not_overlap(parts, data):
    (window,) = split_windows("".join(map("".join, parts)))
    values = strategies.lists(strategies.lists(SYLLABLES, max_size=4).map("་".join), max_size=3)
    answer = " | ".join(f"{label}: {';'.join(data.draw(values))}" for label in LABELS)
    spans = realign(window, answer, [], Counter())
    assert all(one.end < other.start for one, other in zip(spans, spans[1:], strict=False))
    gold = [Span(*span[:3]) for span in spans]
    for span in gold:
        places = window.locate(span.start, span.end)
        assert window.offsets(places.start, places.stop) == (span.start, span.end)
    if len(gold) == 1:
        counts = Counter()
        realign(window, write_answer(window, gold), [], counts)
        assert counts == {"exact": 1}
