"""`tibetan-spans serve` as users run it: sockets, a kill, the guide's samples, schemathesis."""

import http.client
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import httpx2
import pytest

from tibetan_spans.service.middleware import MAX_BODY_BYTES
from tibetan_spans.service.reviews import text_hash
from tibetan_spans.service.store import open_store

from .postgres_server import PASSWORD, programs, running_server
from .service_process import SERVE, environment, missing, serving

ROOT = Path(__file__).parents[1]
TEXT = (ROOT / "data/samples/tibetan/text.txt").read_text("utf-8")
REVIEW = {"text": TEXT, "annotator": "A", "spans": [{"label": "TITLE", "start": 68, "end": 98}]}
GUIDE = (ROOT / "docs/service.md").read_text("utf-8").partition("## Integration")[2]
RUNNERS = {
    "sh": ["bash", "-e", "-c"],
    "python": [sys.executable, "-c"],
    "js": ["node", "--input-type=module", "-e"],
}


def connect(url):
    return httpx2.Client(base_url=url, timeout=60, trust_env=False)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("service"), token="lotus") as (url, _):
        yield url


def test_an_acknowledged_save_survives_a_kill(tmp_path):
    with serving(tmp_path) as (url, process), connect(url) as client:
        assert client.post("/reviews", json=REVIEW).status_code == 201
        os.kill(process, signal.SIGKILL)
    with serving(tmp_path) as (url, _), connect(url) as client:
        assert client.post("/reviews", json=REVIEW).status_code == 200
        client.post("/predict", json={"text": "last"})
    with closing(open_store(str(tmp_path / "annotations.sqlite"))) as store:
        assert [review.text for review in store.reviews()] == [TEXT]
        assert store.find_prediction(text_hash("last"))  # an orderly stop writes the log


def test_postgresql_holds_the_work_and_its_loss_stops_no_prediction(tmp_path):
    database = running_server(programs() or missing("PostgreSQL server"))
    with ExitStack() as stack:
        address = stack.enter_context(database)
        with (
            serving(tmp_path, "--ephemeral", database_url=address) as (url, _),
            connect(url) as client,
        ):
            assert client.put("/thresholds", json={"thresholds": {"TITLE": 1}}).is_success
            found = client.post("/predict", json={"text": TEXT}).json()
            shown = client.post("/reviews", json=REVIEW).json()["prediction"]
            assert shown == found | {"script": None, "texts": []}
            stack.close()
            assert client.post("/predict", json={"text": TEXT}).json()["spans"] == found["spans"]
            refused = client.post("/reviews", json=REVIEW | {"spans": []})
    assert refused.status_code == 503 and refused.json()["detail"].startswith("database: ")
    assert PASSWORD not in refused.text and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "line",
    [
        "serve --token secret",
        "serve --database URL",
        "corrections --database URL",
        "dashboard --database-url URL",
        "import-outliner --input URL",
        "export --output out.jsonl --input URL",
    ],
)
def test_no_command_runs_with_a_secret_in_the_process_list(tmp_path, line):
    address = f"postgresql://ann:secret@/spans?host={tmp_path}"
    command = [*SERVE[:3], *line.replace("URL", address).split()]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert ended.returncode and "secret" not in ended.stderr and not list(tmp_path.iterdir())
    assert ("PGPASSWORD" if "URL" in line else "No such option") in ended.stderr


def test_a_port_in_use_is_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [*SERVE, "--port", str(taken.getsockname()[1])]
        ended = subprocess.run(
            command, cwd=tmp_path, env=environment(), capture_output=True, text=True
        )
    assert ended.returncode == 1 and not list(tmp_path.iterdir())
    assert re.fullmatch(r"error: cannot listen on 127.0.0.1, port \d+: .*in use\n", ended.stderr)


def test_a_large_body_is_refused_before_it_is_read(url):
    headers = {"Authorization": "Bearer lotus", "Content-Type": "application/json"}
    with closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=20)) as bare:
        bare.request("POST", "/predict", headers=headers | {"Content-Length": MAX_BODY_BYTES + 1})
        assert bare.getresponse().status == 413
    with connect(url) as client:
        chunks = iter([b" " * (MAX_BODY_BYTES // 10)] * 11)
        assert client.post("/predict", content=chunks, headers=headers).status_code == 413


@pytest.mark.parametrize("language", RUNNERS)
def test_the_guides_samples_print_what_it_says(url, language, tmp_path):
    shutil.which(RUNNERS[language][0]) or missing(RUNNERS[language][0])
    samples = re.findall(rf"```{language}\n(.*?)```\s*```text\n(.*?)```", GUIDE, re.DOTALL)
    assert len(samples) == GUIDE.count(f"```{language}\n") > 0
    variables = os.environ | {"SPANS_URL": url, "SPANS_TOKEN": "lotus", "no_proxy": "127.0.0.1"}
    for code, shown in samples:
        run = [*RUNNERS[language], code]
        printed = subprocess.check_output(run, cwd=tmp_path, env=variables, text=True)
        pattern = ".*".join(map(re.escape, shown.strip().split("…")))
        assert re.fullmatch(pattern, printed.strip())


def test_the_guides_functions_for_outliners_server_reach_the_log(url, monkeypatch):
    for name, value in {"SPANS_URL": url, "SPANS_TOKEN": "lotus", "no_proxy": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    exec(re.search(r"```py\n(.*?)```", GUIDE, re.DOTALL)[1], made := {"os": os, "httpx": httpx2})
    text = f"{TEXT}split"
    assert made["generate_title_from_start"](text, None)["title"] == TEXT[67:97]
    assert made["generate_author_from_end"](text, None)["author"] == TEXT[407:420]
    with connect(url) as client:
        headers = {"Authorization": "Bearer lotus"}
        saved = client.post("/reviews", json=REVIEW | {"text": text}, headers=headers)
    assert saved.json()["prediction"]["spans"]


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(url, tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance,ignored_auth"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json"]
    command += ["--header", "Authorization: Bearer lotus", "--checks", checks, "--seed", "1"]
    command += ["--phases", "examples,coverage,fuzzing", "--max-examples", "15"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout[-4000:]
