"""The neural run notebooks in the smoke profile, and training as users' machines do it.

The Hub is a mock on this machine, which answers the requests that huggingface_hub's source makes.
"""

import base64
import hashlib
import io
import json
import math
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
from dataclasses import fields, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import papermill
import pytest
import torch
from safetensors.torch import load_file
from torch.optim.optimizer import register_optimizer_step_pre_hook
from transformers import CanineConfig, CanineModel, TrainingArguments

from _labkit.errors import UserError
from _labkit.files import write_jsonl
from _labkit.parameters import start_checked_run
from _labkit.runs import repository
from _labkit.settings import start_training
from _labkit.training import last_checkpoint
from _labkit.training_record import read_training_record
from salamanca_abbr import load_line_dataset, studies
from salamanca_abbr.default.folder import shipped_folder
from salamanca_abbr.export import export_rows
from salamanca_abbr.neural.byt5 import byt5_task
from salamanca_abbr.neural.canine import boundary_task, canine_expander_task
from salamanca_abbr.neural.loading import load_boundary, load_expander
from salamanca_abbr.neural.training import BoundaryTraining, ByT5Training, ExpanderTraining
from salamanca_abbr.pipeline import Pipeline

ROOT, TOKEN = repository(), "hf_made_up_for_the_mock"
KINDS = {"canine_boundary": BoundaryTraining, "byt5": ByT5Training}
KINDS |= {"canine_expander": ExpanderTraining}
FOLDERS = ("boundary_model_dir", "byt5_model_dir", "canine_expander_dir", "validation_model_dir")


class Hub(BaseHTTPRequestHandler):
    """`server.repos` maps a name to whether it is private and to its files."""

    def log_message(self, *_):
        pass

    def send(self, value, status=200, headers=()):
        body = value if isinstance(value, bytes) else json.dumps(value).encode()
        self.send_response(status)
        for header in (("Content-Length", str(len(body))), *headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def do_GET(self):
        path = unquote(urlsplit(self.path).path).removeprefix("/api")
        parts = path.removeprefix("/models").removeprefix("/datasets").strip("/").split("/")
        name, action = "/".join(parts[:2]), parts[2:3]
        if name not in self.server.repos:
            return self.send({"error": "not found"}, 404, [("X-Error-Code", "RepoNotFound")])
        private, files = self.server.repos[name]
        ids = {file: hashlib.sha1(data).hexdigest() for file, data in files.items()}
        commit = hashlib.sha1(repr(ids).encode()).hexdigest()
        if action == ["resolve"]:
            self.server.fetched.add(file := "/".join(parts[4:]))
            return self.send(files[file], 200, [("X-Repo-Commit", commit), ("ETag", ids[file])])
        if action == ["tree"]:
            tree = [{"type": "file", "path": f, "size": len(files[f]), "oid": ids[f]} for f in ids]
            return self.send(tree)
        siblings = [{"rfilename": file} for file in files]
        self.send({"id": name, "private": private, "sha": commit, "siblings": siblings})

    do_HEAD = do_GET

    def do_POST(self):
        body, parts = self.rfile.read(int(self.headers["Content-Length"])), self.path.split("/")
        repos, name = self.server.repos, "/".join(parts[3:5])
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            self.send({"error": "no token"}, 401)
        elif parts[2] == "jobs":
            self.server.jobs.append(json.loads(body))
            owner = {"id": "1", "name": "me", "type": "user"}
            self.send({"id": "job1", "owner": owner, "status": {"stage": "RUNNING"}})
        elif parts[2] == "repos":
            asked = json.loads(body)
            name = f"{asked['organization']}/{asked['name']}"
            status = 409 if name in repos else 200
            repos.setdefault(name, (asked.get("visibility") == "private", {}))
            self.send({"url": f"{self.server.url}/{name}"}, status)
        elif parts[5] == "preupload":
            mode = {"uploadMode": "regular", "shouldIgnore": False}
            self.send({"files": [file | mode for file in json.loads(body)["files"]]})
        else:
            files = [row["value"] for row in map(json.loads, body.splitlines()[1:])]
            repos[name][1].update({f["path"]: base64.b64decode(f["content"]) for f in files})
            self.send({"commitUrl": f"{self.server.url}/{name}/commit/1", "commitOid": "1"})


@pytest.fixture(scope="module", autouse=True)
def hub(tmp_path_factory):
    server, home = ThreadingHTTPServer(("127.0.0.1", 0), Hub), tmp_path_factory.mktemp("home")
    server.url = f"http://127.0.0.1:{server.server_port}"
    write_jsonl(home / "data.jsonl", export_rows(ROOT / "data/samples/salamanca/works"))
    server.repos = {"me/lines": (True, {"data.jsonl": (home / "data.jsonl").read_bytes()})}
    server.repos["me/public"], server.jobs, server.fetched = (False, {}), [], set()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    variables = {"HF_ENDPOINT": server.url, "HF_TOKEN": TOKEN, "HF_HOME": home, "TRACKIO_DIR": home}
    variables |= {"HF_HUB_DISABLE_XET": 1, "HF_HUB_DISABLE_TELEMETRY": 1, "OMP_NUM_THREADS": 1}
    variables |= {"CUDA_VISIBLE_DEVICES": ""}
    variables |= {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, str(value))
        server.home = home
        yield server
    torch.set_num_threads(threads)
    server.shutdown()


def run_notebook(name, folder, **parameters):
    folder.mkdir(exist_ok=True)
    source, parameters["output_dir"] = ROOT / f"nbs/runs/salamanca_{name}.ipynb", str(folder)
    papermill.execute_notebook(source, folder / "run.ipynb", parameters, progress_bar=False)
    return folder


def python(*arguments, cwd=None):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, cwd=cwd)


def read(path):
    return json.loads(path.read_bytes())


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    on_the_hub = {"dataset_repo": "me/lines", "output_repo": "me/canine"}
    extras = {"canine_boundary": on_the_hub | {"use_lexicon": True, "best_model_pt": True}}
    return {name: run_notebook(name, folder / name, **extras.get(name, {})) for name in KINDS}


def test_the_published_files_are_written(trained, hub):
    folder = trained["canine_boundary"]
    assert load_boundary(folder).threshold == read(folder / "threshold.json")["threshold"]
    report = read(folder / "boundary_eval.json")
    assert report["n_test"] == sum(part["n"] for part in report["per_doc"].values()) > 0
    state = torch.load(folder / "best_model.pt", weights_only=True)
    assert state["classifier.weight"].shape == (1, 17) and "canine.pooler.dense.bias" in state
    for name in ("byt5", "canine_expander"):
        forms = read(trained[name] / "test_breakdown.json").values()
        assert (
            read(trained[name] / "test_metrics.json")["n_spans"] == sum(f["n"] for f in forms) > 0
        )
    assert list(hub.home.glob("historical-text-lab*.db")), "Trackio keeps its runs here"


def test_the_best_checkpoint_is_kept(trained):
    record = read_training_record(trained["byt5"])
    rates = {log["step"]: log["eval_span_cer"] for log in record["history"] if "eval_loss" in log}
    best = trained["byt5"] / f"checkpoints/checkpoint-{min(rates, key=rates.get)}"
    assert same_weights(best, trained["byt5"]) and len(set(rates.values())) == 2


def test_the_comparison(trained, tmp_path):
    folders = dict(zip(FOLDERS, map(str, [*trained.values(), shipped_folder()]), strict=True))
    report = read(run_notebook("comparison", tmp_path, **folders) / "metrics.json")
    assert report["answer"].startswith("Use ") and len(report["metrics"]["test"]) == 7
    assert report["metrics"]["speed_ups"]["Draft and verify"]["Lines unlike generate's"] == 0


def test_the_choice_is_made_on_a_collection_left_out(tmp_path):
    shutil.copytree(ROOT / "data/samples/salamanca", tmp_path / "salamanca")
    rows = list(export_rows(tmp_path / "salamanca/works/S01.xml"))[:60]
    rows = [row | {"split": "test" if at % 2 else "train"} for at, row in enumerate(rows)]
    for name in ("incunabula", "other"):
        write_jsonl(tmp_path / f"editions/{name}.jsonl", [row | {"doc_id": name} for row in rows])
    given = {"data_dir": str(tmp_path), "left_out": "incunabula"}
    split = start("byt5", tmp_path / "run", **given)[2]
    taught = {work.name for work in split.train + split.validation}
    assert "other" in taught and "incunabula" not in taught
    with pytest.raises(UserError, match="has no incunables to leave out"):
        start("byt5", tmp_path / "run", **given | {"left_out": "incunables"})
    options = given | {"max_steps": 1, "cap_eval": 1}
    folders = [*(fit(name, tmp_path / name, **options) for name in KINDS), shipped_folder()]
    given |= dict(zip(FOLDERS, map(str, folders), strict=True))
    report = read(run_notebook("comparison", tmp_path / "report", **given) / "metrics.json")
    assert "licence is CC BY-SA 4.0: on incunabula, a collection left out" in report["answer"]
    assert list(report["metrics"]["collections"]) == ["incunabula, left out", "other"]


def test_any_boundary_model_pairs_with_any_expander(trained):
    default = Pipeline.load()
    _, split = start("byt5", trained["byt5"])[1:]
    document = split.test[0].document()[:3]
    for boundary in (default.boundary, load_boundary(trained["canine_boundary"])):
        for name in ("byt5", "canine_expander"):
            readings = Pipeline(boundary, load_expander(trained[name], default.expander)).read(
                document
            )
            assert [[reading.line for reading in stream] for stream in readings] == document


def test_checkpoints_and_results_are_pushed_privately(trained, hub):
    private, files = hub.repos["me/canine"]
    assert private and {"model.safetensors", "boundary_eval.json", "best_model.pt"} <= set(files)
    assert sum(name.endswith("optimizer.pt") for name in files) == 2
    notebook = (trained["canine_boundary"] / "run.ipynb").read_bytes()
    assert not any(TOKEN.encode() in data for data in (notebook, *files.values()))


def test_a_hub_name_fetches_only_what_is_needed(trained, hub):
    script = "from salamanca_abbr.neural.folders import *; print(boundary_folder('me/canine')[0])"
    folder = Path(python("-c", script).stdout.strip())
    assert load_boundary(folder).threshold == load_boundary(trained["canine_boundary"]).threshold
    assert [name for name in hub.fetched if not name.endswith((".json", ".jsonl"))] == [
        "model.safetensors"
    ]
    failure = python("-c", script.replace("me/canine", "me/absent")).stderr.splitlines()[-1]
    assert "me/absent: no such folder, and the Hub did not give it" in failure


def test_a_hub_data_set_in_parquet(hub, tmp_path):
    splits = load_line_dataset(hub.home / "data.jsonl")
    files = {}
    for name, split in splits.items():
        split.to_parquet(tmp_path / name)
        files[f"data/{name}-00000-of-00001.parquet"] = (tmp_path / name).read_bytes()
    hub.repos["me/parquet"] = (True, files)
    script = "import salamanca_abbr as s; print(s.load_line_dataset(repo='me/parquet').num_rows)"
    assert python("-c", script).stdout.strip() == str(splits.num_rows)
    hub.fetched -= set(files)


def test_a_job(hub, tmp_path):
    (tmp_path / "nbs/runs").mkdir(parents=True)
    for name in ("settings.ini", "nbs/runs/salamanca_byt5.ipynb"):
        shutil.copy(ROOT / name, tmp_path / name)
    subprocess.run("git init -q && git add .", shell=True, cwd=tmp_path, check=True)
    (tmp_path / ".env").write_text("WANDB_API_KEY=made-up")
    command = ["-m", "_labkit.jobs", "salamanca_byt5", "-p", "dataset_repo=me/lines"]
    command += ["-p", "tracker=wandb", "--output_repo"]
    dry = python(*command, "me/byt5", "--dry_run", cwd=tmp_path).stdout
    assert TOKEN not in dry and "made-up" not in dry and "me/byt5" not in hub.repos
    assert "is public" in python(*command, "me/public", cwd=tmp_path).stderr and not hub.jobs
    assert python(*command, "me/byt5", cwd=tmp_path).stdout.endswith("/jobs/me/job1\n")
    [job], (private, files) = hub.jobs, hub.repos["me/byt5"]
    assert job["command"][2].splitlines() == json.loads(dry)["script"]
    assert job["secrets"]["HF_TOKEN"] == TOKEN and "WANDB_API_KEY" in job["secrets"] and private
    sent = tarfile.open(fileobj=io.BytesIO(files["source.tar.gz"])).getnames()  # noqa: SIM115
    assert sorted(sent) == ["nbs/runs/salamanca_byt5.ipynb", "settings.ini"]


def start(name, folder, **parameters):
    given = {"profile": "smoke", "output_dir": folder, "tracker": "none"} | parameters
    run, settings = start_training(f"salamanca_{name}", KINDS[name], given)
    return run, settings, studies.read_split(run, settings)


def fit(name, folder, **parameters):
    run, settings, split = start(name, folder, **parameters)
    task = dict(zip(KINDS, (boundary_task, byt5_task, canine_expander_task), strict=True))[name]
    return studies.train_model(task, settings, split, run)


def same_weights(*folders):
    first, second = (load_file(folder / "model.safetensors") for folder in folders)
    return all(torch.allclose(first[name], second[name], atol=1e-6) for name in first)


def test_two_processes_gather_the_metrics_of_one(trained, tmp_path):
    still = {"model_name": str(trained["byt5"]), "learning_rate": 1e-30, "max_steps": 2}
    still |= {"eval_steps": 2, "eval_batch_size": 4, "cap_eval": 25}  # uneven shares
    found = []
    for processes in (1, 2):
        record = read_training_record(
            fit("byt5", tmp_path / str(processes), processes=processes, **still)
        )
        [log] = [log for log in record["history"] if "eval_loss" in log]
        assert record["processes"] == processes
        found.append(
            {name: value for name, value in log.items() if "span" in name or "cer" in name}
        )
    assert found[0] == found[1] and found[0]["eval_n_spans"] >= 25


KILLED = """
import os, signal, sys
from _labkit.settings import start_training
from salamanca_abbr.neural import canine, training
from salamanca_abbr import studies

def task(*arguments):
    made = canine.canine_expander_task(*arguments)
    def check(*_):
        if os.path.exists(sys.argv[1] + "/checkpoints/checkpoint-10"):
            os.kill(os.getpid(), signal.SIGKILL)
    made.model.register_forward_hook(check)
    return made

given = {"profile": "smoke", "output_dir": sys.argv[1], "tracker": "none"}
run, chosen = start_training("salamanca_canine_expander", training.ExpanderTraining, given)
studies.train_model(task, chosen, studies.read_split(run, chosen), run)
"""


def test_a_killed_run_resumes_to_the_same_weights(trained, tmp_path):
    assert python("-c", KILLED, tmp_path).returncode == -signal.SIGKILL
    saved = Path(last_checkpoint(tmp_path), "optimizer.pt")
    written = saved.stat().st_mtime_ns
    with pytest.raises(UserError, match="other learning_rate"):
        fit("canine_expander", tmp_path, learning_rate=0.5)
    fit("canine_expander", tmp_path)
    last = "checkpoints/checkpoint-20"
    assert same_weights(tmp_path / last, trained["canine_expander"] / last)
    assert saved.stat().st_mtime_ns == written


def test_the_minutes_hold_across_a_stop_and_set_the_learning_rate(tmp_path, monkeypatch):
    """On this clock a step takes a minute, and nothing else takes any time."""
    now, rates = [1000.0], []

    def step(optimizer, *_):
        now[0] += 1
        rates.append(optimizer.param_groups[0]["lr"])
        if len(rates) == 7:
            raise KeyboardInterrupt

    monkeypatch.setattr("_labkit.training._minutes_now", lambda: now[0])
    options = {"max_steps": 0, "minutes": 10, "eval_minutes": 4, "warmup": 0.2, "cap_eval": 1}
    options |= {"learning_rate": 0.008, "patience": 0}
    with register_optimizer_step_pre_hook(step):
        with pytest.raises(KeyboardInterrupt):
            fit("canine_expander", tmp_path, **options)
        now[0] = 5.0  # the clock of another process
        record = read_training_record(fit("canine_expander", tmp_path, **options))
    assert [log["minutes"] for log in record["history"] if "eval_loss" in log] == [4, 8, 10]
    assert record["steps"] == 10 and rates[4:7] == rates[7:10], (
        "three steps were lost, and not paid"
    )
    assert [1000 * rate for rate in rates[:4] + rates[7:]] == pytest.approx(
        [0, 0, 4, 8, 7, 6, 5, 4, 3, 2]
    )


def test_two_processes_stop_at_the_same_step(tmp_path):
    options = {"max_steps": 0, "minutes": 0.01, "eval_minutes": 0.004, "cap_eval": 2}
    record = read_training_record(fit("canine_expander", tmp_path, processes=2, **options))
    assert record["processes"] == 2 and record["history"][-1]["minutes"] >= 0.01


def test_epochs_that_are_asked_for_replace_the_minutes_of_a_profile(tmp_path):
    given = {"profile": "cpu", "data_dir": ROOT / "data/samples"}
    assert start("byt5", tmp_path, **given)[1].is_timed
    assert not start("byt5", tmp_path, epochs=2, **given)[1].is_timed


@pytest.mark.parametrize("name", studies.TRAININGS)
def test_a_trial_takes_one_step(name):
    assert "M parameters, loss " in studies.try_training(name, "smoke")


@pytest.mark.parametrize("name", ["infilling", "neighbours", "senses", "tagging"])
def test_a_latin_study_of_the_gpu_profile_stops_without_one(name, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert "needs_gpu" in papermill.inspect_notebook(ROOT / f"nbs/runs/latin_{name}.ipynb")
    given = {"profile": "gpu", "data_dir": tmp_path, "output_dir": tmp_path}
    with pytest.raises(UserError, match="need a CUDA GPU"):
        start_checked_run(f"latin_{name}", given, ["needs_gpu"])


@pytest.mark.parametrize("name", KINDS)
def test_the_gpu_profiles_options_from_a_pretrained_folder(name, trained, tmp_path):
    if name == "byt5":
        base = load_expander(trained[name], None).rewrite.model
        base.lm_head.weight = torch.nn.Parameter(base.shared.weight.detach() + 0.1)
    else:
        base = CanineModel(CanineConfig(**start(name, tmp_path)[1].config))
    base.save_pretrained(tmp_path / "base")
    options = {"bf16": True, "gradient_checkpointing": True, "gradient_accumulation_steps": 2}
    options |= {"max_steps": 2, "eval_steps": 1, "eval_strategy": "steps", "cap_eval": 3}
    options |= {"warmup": 0}
    folder = fit(name, tmp_path / "run", model_name=str(tmp_path / "base"), **options)
    before, after = (load_file(f / "model.safetensors") for f in (tmp_path / "base", folder))
    after = {key.removeprefix("canine."): value for key, value in after.items()}
    moved = [(after[key] - before[key]).abs().max() for key in before if "pooler" not in key]
    assert 0 < max(moved) < 0.05


def test_eval_only_scores_a_folder_and_leaves_it_alone(trained, tmp_path):
    run, settings, split = start("byt5", tmp_path, eval_model_dir=str(trained["byt5"]))
    settings = replace(settings, eval_only=True)
    studies.evaluate_expander(
        studies.train_model(byt5_task, settings, split, run), settings, split, run
    )
    assert read(tmp_path / "test_metrics.json") == read(trained["byt5"] / "test_metrics.json")
    assert not (tmp_path / "checkpoints").exists()


@pytest.mark.parametrize("name", KINDS)
def test_a_notebook_offers_every_setting(name):
    offered = papermill.inspect_notebook(ROOT / f"nbs/runs/salamanca_{name}.ipynb")
    assert {field.name for field in fields(KINDS[name])} - set(offered) <= {"train_batch_size"}


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"profile": "laptop"}, "unknown profile 'laptop'"),
        ({"profile": "gpu", "data_dir": ROOT / "data/samples"}, "need a CUDA GPU"),
        ({"epochs": -1}, "epochs must be greater than 0"),
        ({"dataset_local": "absent.jsonl"}, "absent.jsonl: no such file"),
        ({"model_name": "./absent"}, "not a folder"),
        ({"config": {"d_modell": 8}}, "did you mean d_model"),
    ],
)
def test_bad_settings_stop_before_training(tmp_path, monkeypatch, parameters, message):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with pytest.raises(UserError, match=message):
        fit("byt5", tmp_path, **parameters)
    assert not list(tmp_path.iterdir())


def test_a_gpu_whose_driver_is_too_old_stops_the_run(tmp_path, monkeypatch):
    def start_cuda():
        raise RuntimeError("The NVIDIA driver on your system is too old (found version 12040).")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "_lazy_init", start_cuda)
    with pytest.raises(UserError, match=r"does not start on it \(The NVIDIA driver"):
        start("byt5", tmp_path, needs_gpu=True)


def test_one_process_keeps_its_batch_on_a_machine_with_four_gpus(tmp_path, monkeypatch):
    monkeypatch.setattr(TrainingArguments, "n_gpu", property(lambda _: 4))
    options = {"max_steps": 1, "cap_eval": 1, "train_batch_size": 2}
    record = read_training_record(fit("canine_expander", tmp_path, **options))
    assert record["epochs"] == pytest.approx(1 / math.ceil(record["examples"] / 2))


def test_a_setting_that_a_notebook_would_not_use_stops_it(tmp_path):
    with pytest.raises(papermill.PapermillExecutionError, match="parameter 'train_batch_size'"):
        run_notebook("canine_boundary", tmp_path, train_batch_size=4)


def test_a_training_leaves_its_process_as_it_was(tmp_path, monkeypatch):
    import trackio  # once TRACKIO_DIR is set

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    before = dict(os.environ), trackio.init
    fit("canine_expander", tmp_path, tracker="trackio", bf16=True, max_steps=1, cap_eval=1)
    assert (dict(os.environ), trackio.init) == before
