"""Both corpora as data sets, and the examples that a resumed training sees."""

import os
import shutil
import subprocess
import sys

import pytest
import torch
from transformers import BertTokenizer

from _labkit.errors import InputError
from _labkit.files import write_jsonl
from _labkit.hub import dataset_rows
from _labkit.masked_lm import Masking, masked_lm_task, new_masked_lm
from _labkit.runs import repository
from _labkit.settings import TrainingSettings
from _labkit.tasks import IN_ORDER, sampled_dataset
from _labkit.training import train
from salamanca_abbr import load_line_dataset
from salamanca_abbr.corpus import load_works, split_works, works_from_rows
from tibetan_spans import load_span_dataset

ROOT = repository()
WORKS, RECORDS = ROOT / "data/samples/salamanca/works", ROOT / "data/samples/tibetan"
CORPORA = pytest.mark.parametrize(
    ("load", "source"), [(load_line_dataset, WORKS), (load_span_dataset, RECORDS)]
)


@CORPORA
def test_parquet_gives_the_same_splits(load, source, tmp_path):
    splits = load(source)
    (tmp_path / "data").mkdir()
    for name, split in splits.items():
        split.to_parquet(tmp_path / f"data/{name}-00000-of-00001.parquet")
    again = load(tmp_path)
    assert all(again[name].to_list() == splits[name].to_list() != [] for name in splits)


@CORPORA
def test_a_bad_row_is_named_in_either_format(load, source, tmp_path):
    repeated = load(source)["train"].select([0, 1, 0])
    repeated.to_parquet(tmp_path / "rows.parquet")
    write_jsonl(tmp_path / "rows.jsonl", dataset_rows(repeated))
    for name in ("rows.parquet", "rows.jsonl"):
        with pytest.raises(InputError, match=f"{name}, row 3: the id"):
            load(tmp_path / name)


@CORPORA
def test_a_missing_path_is_never_taken_for_a_hub_name(load, source):
    with pytest.raises(InputError, match="absent/data: no such file"):
        load("absent/data")
    with pytest.raises(InputError, match="not both"):
        load(source, repo="me/lines")


def test_columns_of_mixed_types_give_the_same_works(tmp_path):
    rows = [
        {"id": 1, "lang": ["la"], "nonbreaking_next_line": "007", "is_in_note": "False"},
        {"id": "007", "lang": "la", "nonbreaking_next_line": 2, "is_in_note": False, "hyphen": 1},
        {"id": 2, "nonbreaking_next_line": "1.50", "hyphen": ""},
        {"id": "1.50", "nonbreaking_next_line": "", "target_sic": "non"},
    ]
    text = {"source_sic": "nõ", "target_corr": "non"}
    path = tmp_path / "data.jsonl"
    write_jsonl(path, [row | text | {"doc_id": work} for work in ("a", 2, "c") for row in rows])
    works = [works_from_rows(dataset_rows(split)) for split in load_line_dataset(path).values()]
    assert works == list(split_works(load_works(path)))


def test_local_data_leaves_no_cache_and_calls_nobody(tmp_path):
    if not (strace := shutil.which("strace")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no strace here")
    script = f"""import salamanca_abbr, tibetan_spans
salamanca_abbr.load_line_dataset({str(WORKS)!r})
tibetan_spans.load_span_dataset({str(RECORDS)!r})["train"].to_parquet("records.parquet")
tibetan_spans.load_span_dataset("records.parquet")"""
    home, calls = tmp_path / "home", tmp_path / "calls"
    home.mkdir()
    bare = {"HOME": str(home), "TMPDIR": str(home), "PYTHONPATH": str(ROOT), "LANG": "C.UTF-8"}
    traced = strace, "-f", "--seccomp-bpf", "-o", calls, "-e", "connect,sendto,sendmsg,sendmmsg"
    subprocess.run([*traced, sys.executable, "-c", script], env=bare, cwd=tmp_path, check=True)
    assert not list(home.iterdir()) and "AF_INET" not in calls.read_text()


@pytest.mark.parametrize("kind", ["stored", "sampled"])
def test_a_run_resumed_within_an_epoch_sees_the_same_examples(kind, tmp_path):
    names = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcdefgh"]
    tokenizer = BertTokenizer(vocab={name: number for number, name in enumerate(names)})
    masking = Masking(tokenizer, 0.3)
    sequences = [[2, *[5 + number % 8] * (3 + number % 5), 3] for number in range(20)]
    config = {"model_type": "bert", "hidden_size": 4, "num_attention_heads": 1}
    config |= {"num_hidden_layers": 1, "intermediate_size": 4}
    settings = TrainingSettings(max_steps=6, eval_steps=3, train_batch_size=4, tracker="none")

    def draw(rng, _):
        return [masking(rng.choice(sequences), rng.getrandbits(32))]

    def run(folder, seen, stop=None):
        def note(model, _, batch):
            if model.training:
                if len(seen) == stop:
                    raise KeyboardInterrupt
                seen.append(batch["input_ids"])

        def make_task():
            model = new_masked_lm(config, tokenizer)
            model.register_forward_pre_hook(note, with_kwargs=True)
            sampled = kind == "sampled"
            rows = sampled_dataset(draw, 40, 4, 0) if sampled else masking.dataset(sequences)
            held = masking.dataset(sequences[:4], fixed=True)
            task = masked_lm_task(model, masking, rows, held, {"kind": "test", "version": 1})
            task.arguments |= IN_ORDER if sampled else {}
            return task

        train(make_task, settings, folder, "digest")
        return seen

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "cut", [], stop=4)
    resumed, whole = run(tmp_path / "cut", []), run(tmp_path / "whole", [])
    assert [torch.equal(*pair) for pair in zip(resumed, whole[3:], strict=True)] == [True] * 3
    if kind == "stored":  # the sixth step is in the second epoch
        assert masking.epoch == 1
