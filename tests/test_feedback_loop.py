"""From suggestions to a promoted model and back, through the real service and the run notebook."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import Request, urlopen

import papermill
import pytest

from _labkit.files import write_json, write_jsonl
from _labkit.reports import report_page
from tibetan_spans.data.split import split_records
from tibetan_spans.pipeline import model_folder
from tibetan_spans.records import read_records, record_row, write_records
from tibetan_spans.service.reviews import model_version

from .service_process import serving

ROOT = Path(__file__).parents[1]
PARTS = split_records(read_records(ROOT / "data/samples/tibetan/records.jsonl"))
COMMAND = [sys.executable, "-m", "tibetan_spans"]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("TIBETAN_SPANS_DATABASE_URL", raising=False)
    monkeypatch.chdir(tmp_path)


def command(line, status=0):
    done = subprocess.run([*COMMAND, *line.split()], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def post(tmp_path):
    """Asks one service, which runs on `models/current` from the freezing to the end of the test."""
    write_records("frozen.jsonl", PARTS["test"])
    command(f"freeze --test frozen.jsonl --model {weak_model()}")
    with serving(tmp_path, "--model", "models/current") as (url, _):

        def post(path, **body):
            headers = {"Content-Type": "application/json"}
            with urlopen(Request(url + path, json.dumps(body).encode(), headers)) as answer:
                return json.load(answer)

        yield post


def await_version(post, version):
    deadline = time.monotonic() + 30
    while post("/predict", text="ཀ")["model_version"] != version:
        assert time.monotonic() < deadline
        time.sleep(0.2)


def retrain(name, **parameters):
    """The metrics of a smoke run of the notebook, which writes to the folder `name`."""
    output, source = Path(name).absolute(), ROOT / "nbs/runs/tibetan_retrain.ipynb"
    parameters |= {"profile": "smoke", "output_dir": str(output)}
    run = papermill.execute_notebook(source, "run.ipynb", parameters, cwd=ROOT, progress_bar=False)
    about = json.loads((output / "metrics.json").read_bytes())
    page = report_page(run.cells, about)
    assert "<table" in page and str(ROOT) not in page
    return about["metrics"] | {"answer": about["answer"]}


def weak_model():
    """The shipped model, spoilt to find only doubtful authors: a brief training beats it."""
    folder = shutil.copytree(model_folder(), Path("first"))
    manifest = json.loads((folder / "model.json").read_bytes())
    manifest["calibration"] |= {"TITLE": -50, "TRANSLATOR": -50}
    manifest["thresholds"]["AUTHOR"] = 1
    write_json(folder / "model.json", manifest)
    return folder


def annotate(post):
    """Review training texts, a test text and a reprint of one; ask about one text as Outliner."""
    frozen, outlined = PARTS["test"], PARTS["train"][-1]
    for record in (*PARTS["train"][:10], frozen[0]):
        shown = post("/predict", text=record.text)["prediction_id"]
        spans = record_row(record)["spans"]
        post("/reviews", text=record.text, annotator="a", spans=spans, prediction_id=shown)
    post("/reviews", text="[1b.1]" + frozen[1].text.replace("།", "༔"), annotator="b", spans=[])
    post("/ai/generate-title-author", content=outlined.text.strip())
    unasked = PARTS["train"][-2]
    write_jsonl("outliner.jsonl", map(record_row, (outlined, unasked)))


def test_a_better_model_is_promoted_a_worse_one_is_not_and_one_command_goes_back(tmp_path, post):
    first, frozen = model_version("first"), Path("models/test.jsonl").read_bytes()
    annotate(post)

    paths = {"database": "annotations.sqlite", "models_dir": "models", "outliner": "outliner.jsonl"}
    paths = {name: str(tmp_path / path) for name, path in paths.items()}
    good = retrain("good", steps=120, **paths)
    assert (good["corrections"], good["new"], good["promoted"]) == (13, 13, True)
    counts = {row["part"]: row["corrections"] for row in good["merged"]}
    assert counts == {"train": 11, "validation": 0, "kept_out": 2}
    learnt = [r for part in ("train", "validation") for r in read_records(f"good/{part}.jsonl")]
    assert not {r.text for r in learnt} & {r.text for r in PARTS["test"]}
    assert not any(record.text.startswith("[1b.1]") for record in learnt)
    assert first in Path("good/dashboard.html").read_text("utf-8")
    await_version(post, model_version("good/model"))

    idle = retrain("idle", **paths)
    assert (idle["new"], idle["due"]) == (0, False) and not Path("idle/model").exists()

    poor = retrain("poor", steps=2)
    assert not poor["promoted"] and "invented" in poor["answer"]
    assert "was not promoted" in command("promote --model poor/model", status=1)
    assert model_version("models/current") == model_version("good/model")

    assert first in command("rollback")
    await_version(post, first)
    assert Path("models/test.jsonl").read_bytes() == frozen
