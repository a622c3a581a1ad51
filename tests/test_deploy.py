"""`tibetan-spans deploy` through the real Hub client, against a mock of both APIs on loopback."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from huggingface_hub import constants
from typer.testing import CliRunner

from _labkit.errors import UserError
from _labkit.folders import write_manifest
from tibetan_spans.cli import app
from tibetan_spans.feedback.deploy import CPU, DATABASE_VARIABLE, GPU, default_hardware
from tibetan_spans.feedback.deploy import TOKEN_VARIABLE as OWN
from tibetan_spans.neural.readers import GEMMA, T5
from tibetan_spans.pipeline import model_folder
from tibetan_spans.service.reviews import model_version

ROOT = Path(__file__).parents[1]
TOKEN, PASSWORD, LOGIN = "hf_mocked", "lotus-Pond-108", "registry-word-9"
SECRET = "our-own-token-of-24-signs"
URL = f"postgresql://spans:{PASSWORD}@db.invalid/spans"  # sent as text, never connected to
NEW = "deploy spans --image me/tibetan-spans:1 --repo me/model"
TIME = "2027-01-02T09:00:00.000Z"


class Hub(HTTPServer):
    """One repository and at most one endpoint."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.files, self.commits = [], {}, 0
        self.endpoint, self.sent, self.private, self.refuses = None, None, None, False

    def answer(self, method, path, body):
        match method, path.split("?")[0].strip("/").split("/"):
            case "GET", ["api", "whoami-v2"]:
                return 200, {"type": "user", "name": "me"}
            case "POST", ["api", "repos", "create"]:
                if self.private is None:
                    self.private = json.loads(body)["visibility"] == "private"
                return 200, {"url": f"{self.url}/me/model"}
            case "POST", ["api", "validate-yaml"]:
                return 200, {}
            case _, ["api", "models", "me", "model", *rest]:
                return 200, self.repository(rest[:1], body)
            case "GET", ["v2", "endpoint", _, "spans"] if self.endpoint:
                return 200, self.endpoint
            case ("POST", ["v2", "endpoint", _]) | ("PUT", ["v2", "endpoint", _, "spans"]):
                return self.store(json.loads(body))
        return 404, {"error": "not found"}

    def repository(self, action, body):
        if action == ["tree"]:
            return [{"type": "file", "path": path, "size": 1, "oid": "0"} for path in self.files]
        if action == ["preupload"]:
            plain = {"uploadMode": "regular", "shouldIgnore": False}
            return {"files": [file | plain for file in json.loads(body)["files"]]}
        if action == ["commit"]:
            for row in map(json.loads, body.splitlines()):
                if row["key"] == "file":
                    self.files[row["value"]["path"]] = base64.b64decode(row["value"]["content"])
                elif row["key"] == "deletedFile":
                    del self.files[row["value"]["path"]]
            self.commits += 1
            sha = f"{self.commits:040}"
            return {"commitOid": sha, "commitUrl": f"{self.url}/me/model/commit/{sha}"}
        return {"id": "me/model", "private": self.private}

    def store(self, sent):
        if self.refuses:
            return 400, {
                "error": f"no quota for {sent['model']['secrets']} {sent['model']['image']}"
            }
        self.sent, old = sent, self.endpoint or {}
        status = {"state": "pending", "createdAt": TIME, "updatedAt": TIME}
        merged = {key: old.get(key, {}) | sent.get(key, {}) for key in ("model", "compute")}
        self.endpoint = old | sent | merged | {"status": status, "healthRoute": "/health"}
        return 200, self.endpoint


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path))
        status, answer = self.server.answer(self.command, self.path, body)
        if "/v2/" in self.path and self.headers["Authorization"] != f"Bearer {TOKEN}":
            status, answer = 401, {"error": "bad token"}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST = do_PUT = respond

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in (DATABASE_VARIABLE, "REGISTRY_USERNAME", "REGISTRY_PASSWORD"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    monkeypatch.setenv(OWN, SECRET)
    with Hub() as hub:
        for name, value in {
            "ENDPOINT": hub.url,
            "INFERENCE_ENDPOINTS_ENDPOINT": f"{hub.url}/v2",
            "HF_TOKEN_PATH": str(tmp_path / "no-token"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_XET": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        yield hub
        hub.shutdown()


@pytest.fixture
def secrets(monkeypatch):
    monkeypatch.setenv(DATABASE_VARIABLE, URL)
    monkeypatch.setenv("REGISTRY_USERNAME", "me")
    monkeypatch.setenv("REGISTRY_PASSWORD", LOGIN)


def command(line):
    output = CliRunner().invoke(app, line.split(), catch_exceptions=False).output
    assert not any(secret in output for secret in (TOKEN, PASSWORD, LOGIN, SECRET))
    return output


def test_a_dry_run_shows_the_settings_and_asks_nothing(hub, secrets):
    plan = json.loads(command(f"{NEW} --dry-run"))
    assert plan["model_version"] == model_version() and "network.onnx" in plan["upload"]
    assert plan["settings"]["secrets"] == {DATABASE_VARIABLE: "***", OWN: "***"}
    assert plan["if_new"]["min_replica"] == 0
    assert hub.requests == []


def test_a_new_endpoint_is_authenticated_sleeps_and_is_pinned_to_a_private_upload(hub, secrets):
    assert command(f"{NEW} --region eu").startswith("created me/spans: pending")
    assert hub.private and hub.sent["model"].pop("env")
    container = {"url": "me/tibetan-spans:1", "port": 8000, "healthRoute": "/health"}
    assert hub.sent == {
        "name": "spans",
        "type": "authenticated",
        "compute": {
            "accelerator": "cpu",
            "instanceType": "intel-spr",
            "instanceSize": "x2",
            "geoRegion": "eu",
            "scaling": {"minReplica": 0, "maxReplica": 1, "scaleToZeroTimeout": 60},
        },
        "model": {
            "framework": "custom",
            "task": "custom",
            "repository": "me/model",
            "revision": f"{1:040}",
            "image": {"custom": container | {"credentials": {"username": "me", "password": LOGIN}}},
            "secrets": {DATABASE_VARIABLE: URL, OWN: SECRET},
        },
    }


def test_an_update_changes_only_what_is_named(hub, monkeypatch):
    command(NEW)
    monkeypatch.delenv(OWN)
    hub.files["notes.txt"] = b"kept"
    other = shutil.copytree(model_folder(), Path("other"))
    (other / "README.md").unlink()
    (other / ".env").write_text("HF_TOKEN=never sent")
    write_manifest(other / "checkpoints/checkpoint-1", T5, 1)
    said = command("deploy spans --model other")
    assert said.startswith("updated me/spans") and model_version() in said
    assert hub.sent == {"model": {"repository": "me/model", "revision": f"{2:040}"}}
    assert hub.files.keys() == {
        "notes.txt",
        "model/model.json",
        "model/network.onnx",
        "model/starts.json",
        "model/syllables.json",
    }

    assert "model: unchanged" in command("deploy our-group/spans --hardware nvidia-t4-x1")
    assert hub.requests[-1] == ("PUT", "/v2/endpoint/our-group/spans") and hub.commits == 2
    assert hub.sent["compute"] == {
        "accelerator": "gpu",
        "instanceType": "nvidia-t4",
        "instanceSize": "x1",
    }


def test_another_repository_does_not_swap_the_model_for_the_shipped_one(hub):
    command(NEW)
    hub.endpoint["model"]["repository"] = "me/retrained"
    with pytest.raises(UserError, match="name the model with --model"):
        command("deploy spans --repo me/model")
    assert hub.commits == 1
    assert model_version() in command(f"deploy spans --repo me/model --model {model_folder()}")


def test_the_container_serves_the_upload_and_refuses_reviews_without_a_database(hub, tmp_path):
    assert "refuses reviews" in command(NEW)
    for name, content in hub.files.items():
        (tmp_path / "repository" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "repository" / name).write_bytes(content)
    dockerfile = (ROOT / "Dockerfile").read_text()
    env = dict(re.findall(r"^ENV (\w+)=(.*)", dockerfile, re.M)) | hub.sent["model"]["env"]
    assert int(env["TIBETAN_SPANS_PORT"]) == hub.sent["model"]["image"]["custom"]["port"]
    env |= hub.sent["model"]["secrets"]
    env |= {"TIBETAN_SPANS_HOST": "127.0.0.1", "TIBETAN_SPANS_PORT": "0"}
    env["TIBETAN_SPANS_MODEL"] = f"{tmp_path}{env['TIBETAN_SPANS_MODEL']}"
    program, *arguments = json.loads(re.search("^CMD (.*)", dockerfile, re.M)[1])
    start = [Path(sys.executable).with_name(program), *arguments]
    with subprocess.Popen(start, env=os.environ | env, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            headers = {"Host": "gateway.invalid", "Content-Type": "application/json"}
            health = json.load(urlopen(Request(f"{address}/health", headers=headers)))
            review = json.dumps({"text": "ཀ", "annotator": "a", "spans": []}).encode()
            headers["Authorization"] = "Bearer hf_of_any_account"
            with pytest.raises(HTTPError, match="401"):
                urlopen(Request(f"{address}/thresholds", headers=headers))
            headers["X-Spans-Token"] = SECRET
            with pytest.raises(HTTPError) as refusal:
                urlopen(Request(f"{address}/reviews", review, headers))
            assert "nothing was stored" in json.load(refusal.value)["detail"]
        finally:
            server.terminate()
    assert health["model_version"] == model_version() and not list(tmp_path.glob("*.sqlite"))


def test_a_refusal_gives_the_servers_reason_and_no_secret(hub, secrets):
    hub.refuses = True
    with pytest.raises(UserError, match="HTTP 400: no quota") as refusal:
        command(NEW)
    assert not any(secret in str(refusal.value) for secret in (PASSWORD, LOGIN, SECRET))


def test_an_endpoint_that_trusts_the_gateway_is_updated_only_with_a_token(hub, monkeypatch):
    command(NEW)
    env = {"TIBETAN_SPANS_BEHIND_GATEWAY": "true", "FROM_THE_DASHBOARD": "1"}
    hub.endpoint["model"] |= {"env": env, "secrets": {DATABASE_VARIABLE: None}}
    with pytest.raises(UserError, match=f"set {DATABASE_VARIABLE} too"):
        command("deploy spans")
    monkeypatch.delenv(OWN)
    with pytest.raises(UserError, match=f"set {OWN}"):
        command("deploy spans")
    monkeypatch.setenv(OWN, SECRET)
    monkeypatch.setenv(DATABASE_VARIABLE, URL)
    command("deploy spans")
    assert hub.sent["model"]["env"] == env | {"TIBETAN_SPANS_BEHIND_GATEWAY": "false"}
    assert hub.sent["model"]["secrets"] == {DATABASE_VARIABLE: URL, OWN: SECRET}


@pytest.mark.parametrize(
    ("line", "env", "cause"),
    [
        ("deploy spans", {}, "needs --image and --repo"),
        ("deploy Spans!", {}, "small letters"),
        (f"{NEW} --model nowhere", {}, "not a model folder"),
        (f"{NEW} --hardware large", {}, "no instance"),
        (f"{NEW} --region moon", {}, "us or eu"),
        (f"{NEW} --image me:word@registry.invalid/spans", {}, "no login"),
        (NEW, {DATABASE_VARIABLE: "annotations.sqlite"}, "PostgreSQL server"),
        (NEW, {"REGISTRY_PASSWORD": LOGIN}, "needs both"),
        (NEW, {OWN: ""}, "any Hugging Face account"),
        (NEW, {OWN: "short"}, "at least 16"),
        (NEW, {"HF_TOKEN": ""}, "no Hugging Face token"),
        (NEW, {"HF_TOKEN": "hf_wrong"}, "HTTP 401"),
    ],
)
def test_a_mistake_is_named_before_anything_is_sent(hub, monkeypatch, line, env, cause):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(UserError, match=cause):
        command(line)
    assert {method for method, _ in hub.requests} <= {"GET"}


def test_nothing_goes_to_a_public_repository(hub):
    hub.private = False
    with pytest.raises(UserError, match="is public"):
        command(NEW)
    assert not hub.files and not hub.endpoint


@pytest.mark.parametrize(
    ("kind", "image", "cause"),
    [
        ("public", {"custom": {}}, "is public"),
        ("authenticated", {"vLLM": {}}, "another engine"),
        ("authenticated", {"custom": {"credentials": {}}}, "image is private"),
    ],
)
def test_an_endpoint_that_an_update_would_harm_is_left_alone(hub, kind, image, cause):
    command(NEW)
    hub.endpoint["type"], hub.endpoint["model"]["image"] = kind, image
    hub.requests.clear()
    with pytest.raises(UserError, match=cause):
        command(f"{NEW} --model {model_folder()}")
    assert {method for method, _ in hub.requests} == {"GET"}


def test_large_models_and_adapters_of_hub_models_get_a_gpu(hub):
    write_manifest("large", T5, 1)
    with open("large/model.safetensors", "wb") as weights:
        assert default_hardware(Path("large")) == CPU
        weights.truncate(600_000_000)
        assert default_hardware(Path("large")) == GPU
        weights.truncate(0)

    write_manifest("adapter", GEMMA, 1, base="owner/language-model")
    command(NEW)
    command("deploy spans --model adapter")
    assert hub.sent["compute"]["instanceType"] == "nvidia-l4"
    write_manifest("adapter", GEMMA, 1, base=str(Path("large").absolute()))
    with pytest.raises(UserError, match="cannot reach its base"):
        command("deploy spans --model adapter")
