"""`tibetan-spans`, as a user runs it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from _labkit.files import read_jsonl, write_jsonl

SAMPLES = Path(__file__).parents[1] / "data/samples/tibetan"
RECORDS, TEXT = SAMPLES / "records.jsonl", SAMPLES / "text.txt"


@pytest.fixture
def run(tmp_path):
    def command(*arguments, status=0):
        words = [sys.executable, "-m", "tibetan_spans", *arguments]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == status, done.stderr
        return done

    return command


def test_predict_prints_spans_of_the_text_and_obeys_thresholds(run):
    done = run("predict", "--input", TEXT, "--threshold", "0", "--threshold", "author=1")
    spans, text = json.loads(done.stdout)["spans"], TEXT.read_text("utf-8")
    assert all(text[span["start"] : span["end"]] == span["predicted_text"] for span in spans)
    assert {span["label"] for span in spans} == {"TITLE", "AUTHOR", "TRANSLATOR"}
    assert all(s["passed"] == (s["label"] != "AUTHOR" or s["confidence"] == 1) for s in spans)


def test_saved_predictions_score_as_the_model_does(run):
    run("export", "--input", RECORDS, "--output", "records.jsonl")
    run("predict", "--input", "records.jsonl", "--output", "spans.jsonl")
    saved = run("evaluate", "--gold", "records.jsonl", "--predictions", "spans.jsonl").stdout
    assert saved == run("evaluate", "--gold", "records.jsonl").stdout and "micro" in saved


def test_evaluate_writes_figures_and_errors(run, tmp_path):
    rows = [row for _, row in read_jsonl(RECORDS)]
    rows[0]["spans"][0]["end"] -= 2
    write_jsonl(tmp_path / "spans.jsonl", rows[::-1])
    inputs = ["--gold", RECORDS, "--predictions", "spans.jsonl", "--training", RECORDS]
    done = run("evaluate", *inputs, "--output", "scores.json", "--errors", "errors.jsonl")
    figures = json.loads((tmp_path / "scores.json").read_bytes())
    assert figures["exact"]["micro"]["hits"] == figures["exact"]["micro"]["gold"] - 1
    assert figures["overlap"]["macro"]["f1"]["value"] == 1
    assert figures["people"]["unseen"]["gold"] == 0 and "sample-sutras" in done.stdout
    [(_, error)] = read_jsonl(tmp_path / "errors.jsonl")
    assert error["class"] == "wrong boundary" and error["gold"]["text"] in error["context"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["predict", "-i", "absent.txt"], "absent.txt"),
        (["predict", "-i", TEXT, "--model", "."], "not a model folder"),
        (["predict", "-i", TEXT, "--threshold", "PLACE=0.5"], "unknown label"),
        (["predict", "-i", TEXT, "--threshold", "80"], "threshold"),
        (["export", "-i", "absent.jsonl"], "absent.jsonl: "),
        (["export", "-i", "."], "no .parquet file"),
        (["export", "-i", RECORDS, "--query", "SELECT 1"], "needs a database"),
        (["evaluate", "-i", "postgresql://ann:secret@localhost/x"], "this command reads files"),
        (["evaluate", "-i", TEXT], "row 1: broken JSON"),
        (["evaluate", "-i", RECORDS, "--predictions", RECORDS, "--iou", "0"], "IoU"),
        (["evaluate", "-i", RECORDS, "--predictions", RECORDS, "--model", "."], "drop --model"),
    ],
)
def test_bad_input_gives_one_line_and_no_file(run, tmp_path, arguments, cause):
    [line] = run(*arguments, "--output", "out.jsonl", status=1).stderr.splitlines()
    assert cause in line and not list(tmp_path.iterdir())
