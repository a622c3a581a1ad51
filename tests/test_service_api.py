"""The API, called in this process."""

import asyncio
import json
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from unittest import mock

import httpx2
import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient
from opentelemetry import trace

from _labkit.errors import InputError
from tibetan_spans import Extractor
from tibetan_spans.pipeline import model_folder
from tibetan_spans.records import Extraction
from tibetan_spans.service import core, middleware
from tibetan_spans.service.app import create_app
from tibetan_spans.service.core import ServiceSettings
from tibetan_spans.service.reviews import LoggedPrediction, model_version, text_hash, utc_now
from tibetan_spans.service.store import open_store

from .service_process import posix_only

TEXT = (Path(__file__).parents[1] / "data/samples/tibetan/text.txt").read_text("utf-8")
LONG = "📖\r\n" + TEXT[:200] + "ལུང་པའི་ཕུ་ནས་ཆུ་བོ་དལ་གྱིས་འབབ། །" * 10_000 + TEXT[200:]
TITLE = {"label": "TITLE", "start": 68, "end": 98}
REVIEW = {"text": TEXT, "annotator": "A", "spans": [TITLE]}
JSON = {"Content-Type": "application/json"}
OUTLINER = "https://outliner.example.org"


@pytest.fixture
def database(tmp_path):
    return str(tmp_path / "annotations.sqlite")


@pytest.fixture
def start(database, monkeypatch):
    monkeypatch.setattr(core, "_SYNC_SECONDS", 0.02)
    with ExitStack() as stack:

        def start(peer="127.0.0.1", **settings):
            app = create_app(ServiceSettings(**{"database_url": database} | settings))
            client = TestClient(app, "http://localhost:8000", client=(peer, 50000))
            return stack.enter_context(client)

        yield start


@pytest.fixture
def client(start):
    return start()


def eventually(check):
    deadline = time.monotonic() + 30
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def predict(client, text=TEXT):
    return client.post("/predict", json={"text": text}).json()


def refusal(answer):
    return answer.status_code, answer.json()["detail"]


def test_predictions_are_the_librarys_in_offsets_of_the_whole_text(client):
    texts = [TEXT, LONG, "no Tibetan", " "]
    results = client.post("/predict", json={"texts": texts}).json()["results"]
    expected = [[asdict(span) for span in Extractor.load().predict(text)] for text in texts]
    assert [result["spans"] for result in results] == expected
    assert predict(client, LONG)["spans"] == expected[1] and expected[1][-1]["start"] > 300_000
    assert {result["model_version"] for result in results} == {model_version()}
    assert len({result["prediction_id"] for result in results}) == len(texts)


def test_an_answer_names_the_script_and_quotes_wylie_as_given(client):
    texts = ["@#/ /zla ba'i sgron ma bzhugs so//", "!, ,^-2:A-1R/-3-28$?-?R,,", "no Tibetan"]
    results = client.post("/predict", json={"texts": texts}).json()["results"]
    assert [result["script"] for result in results] == ["wylie", "legacy-font", "none"]
    assert [span["predicted_text"] for span in results[0]["spans"]] == ["zla ba'i sgron ma"]


def test_outliner_gets_quotations_that_follow_the_thresholds(client):
    def ask():
        return client.post("/ai/generate-title-author", json={"content": TEXT, "more": 1}).json()

    title, author = "གངས་རིའི་བསྟོད་པ་ཟླ་འོད་ཕྲེང་བ", "དགེ་བའི་སྤྲིན"
    assert list(ask().values()) == [title, None, author, None]
    client.put("/thresholds", json={"thresholds": {"AUTHOR": 1}})
    assert ask() == {
        "title": title,
        "suggested_title": None,
        "author": None,
        "suggested_author": author,
    }


@pytest.mark.parametrize(
    "bad", [{"AUTHOR": 1.5}, {"AUTHOR": -1}, {"AUTHOR": "0.5"}, {"AUTHOR": True}, {"EDITOR": 0.5}]
)
def test_a_bad_threshold_changes_none(client, bad):
    before = client.get("/thresholds").json()
    assert before["thresholds"] == before["defaults"] == Extractor.load().thresholds
    status, cause = refusal(client.put("/thresholds", json={"thresholds": {"TITLE": 0.1} | bad}))
    assert status == 422 and cause.startswith(f"thresholds.{next(iter(bad))}: ")
    assert client.get("/thresholds").json() == before


def test_thresholds_reach_other_and_later_servers_of_that_model_only(start, tmp_path):
    def author(client):
        return client.get("/thresholds").json()["thresholds"]["AUTHOR"]

    first, second = start(), start()
    first.put("/thresholds", json={"thresholds": {"AUTHOR": 0.25}})
    assert author(start()) == 0.25
    eventually(lambda: author(second) == 0.25)
    other = shutil.copytree(model_folder(), tmp_path / "other")
    (other / "notes.txt").write_text("another version")
    assert author(start(model=other)) == Extractor.load().thresholds["AUTHOR"]


@posix_only
def test_a_running_service_follows_its_link_to_any_model_that_loads(
    start, tmp_path, monkeypatch, caplog
):
    def point_at(folder):
        (tmp_path / "new").symlink_to(folder)
        (tmp_path / "new").replace(tmp_path / "current")

    def served():
        found = predict(client)
        return found["model_version"], found["spans"][0]["passed"]

    monkeypatch.setattr(core, "_LINK_CHECK_SECONDS", 0.02)
    other = shutil.copytree(model_folder(), tmp_path / "other")
    (other / "notes.txt").write_text("another version")
    point_at(model_folder())
    client = start(model=tmp_path / "current")
    client.put("/thresholds", json={"thresholds": {"TITLE": 1}})
    first, second = (model_version(), False), (model_version(other), True)

    point_at(other)
    eventually(lambda: {first: False, second: True}[served()])
    point_at(tmp_path / "nowhere")
    eventually(lambda: "not a model folder" in caplog.text)
    assert served() == second
    point_at(model_folder())
    eventually(lambda: {first: True, second: False}[served()])


def test_a_folder_that_is_no_model_stops_the_start(start, tmp_path):
    with pytest.raises(InputError, match="not a model folder"):
        start(model=tmp_path)


@pytest.mark.parametrize("link", ["prediction", "prediction_id", None])
def test_a_review_is_stored_once_with_its_difference(client, link):
    found = predict(client)
    title, second, author, translator, _ = found["spans"]
    spans = [title, second, {"label": "TRANSLATOR", "start": author["start"], "end": author["end"]}]
    spans += [translator, {"label": "TITLE", "start": 20, "end": 30}]
    review = REVIEW | {"spans": spans} | ({link: found.get(link, found)} if link else {})
    first, again = (client.post("/reviews", json=review) for _ in range(2))
    assert (first.status_code, again.status_code) == (201, 200) and first.json() == again.json()
    assert first.json()["prediction"] == found | {"script": None, "texts": []}
    kinds = [(change["kind"], change["label"]) for change in first.json()["changes"]]
    assert kinds[3:] == [("adjusted", "AUTHOR"), ("deleted", "TRANSLATOR"), ("added", "TITLE")]


def test_a_volume_is_cut_but_outliners_segment_is_not(client, monkeypatch):
    found = client.post("/predict", json={"text": TEXT * 2}).json()
    assert [own["start"] for own in found["texts"]] == [0, len(TEXT)]
    assert [span["text_index"] for span in found["spans"]] == [0] * 5 + [1] * 5
    review = REVIEW | {"text": TEXT * 2, "prediction_id": found["prediction_id"]}
    assert client.post("/reviews", json=review).json()["prediction"]["spans"] == found["spans"]
    monkeypatch.delattr(Extractor, "extract")
    assert client.post("/ai/generate-title-author", json={"content": TEXT * 2}).json()["title"]


def test_the_list_keeps_each_annotators_review(client):
    (key,) = client.post("/texts", json={"texts": [{"name": "a", "text": TEXT}]}).json()["ids"]
    for name, spans in (("Zoe\u0308 ", []), ("B", []), ("Zo\u00eb", [TITLE])):
        client.post("/reviews", json=REVIEW | {"annotator": name, "spans": spans})
    opened = client.get(f"/texts/{key}").json()
    saved = [(review["annotator"], review["spans"]) for review in opened["reviews"]]
    assert opened["text"] == TEXT and saved == [("B", []), ("Zo\u00eb", [TITLE])]
    assert client.delete(f"/texts/{key}").status_code == 204
    assert client.get("/texts").json()["texts"] == []
    assert client.get(f"/texts/{key}").status_code == 404


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/predict", b"", 400, "empty"),
        ("/predict", b'{"text": "a"', 400, "not JSON"),
        ("/predict", b'{"text": "\\ud800"}', 400, "surrogate"),
        ("/predict", '{"text": "a"}'.encode("utf-16"), 400, "UTF-8"),
        pytest.param("/predict", b"[" * 100_000, 400, "not JSON", id="nested"),
        ("/predict", [], 422, "the body: "),
        ("/predict", {"text": ""}, 422, "text: String should have at least 1"),
        ("/predict", {"text": 5}, 422, "text: Input should be a valid string"),
        ("/predict", {"texts": ["a", None]}, 422, "texts.1: "),
        ("/predict", {"texts": ["a"] * 1001}, 422, "at most 1000"),
        ("/predict", {"texts": ["a"], "text": "b"}, 422, "text: Extra"),
        ("/ai/generate-title-author", {"text": "a"}, 422, "content: Field required"),
        ("/reviews", REVIEW | {"annotator": " "}, 422, "annotator: must not be blank"),
        ("/reviews", REVIEW | {"annotator": "a\0"}, 422, "control characters"),
        ("/reviews", REVIEW | {"spans": [TITLE | {"end": 10**18}]}, 422, "out of range"),
        ("/reviews", REVIEW | {"spans": [TITLE | {"text": "ཀ"}]}, 422, "reads"),
        ("/reviews", REVIEW | {"spans": [TITLE, TITLE | {"start": 70}]}, 422, "overlaps"),
        ("/reviews", REVIEW | {"prediction_id": "unknown"}, 422, "no such prediction"),
    ],
)
def test_a_bad_body_is_refused_with_its_cause(client, path, body, status, cause):
    content = body if isinstance(body, bytes) else json.dumps(body)
    found = refusal(client.post(path, content=content, headers=JSON))
    assert found[0] == status and cause in found[1]


def test_json_must_be_declared_and_may_have_a_bom(client):
    body = json.dumps({"text": TEXT}).encode("utf-8-sig")
    assert client.post("/predict", content=body).status_code == 415
    assert client.post("/predict", content=body, headers=JSON).json()["spans"]


def test_a_foreign_page_or_host_can_neither_read_nor_write(start):
    client, foreign = start(allowed_origins=(OUTLINER,)), "https://other.example.org"
    for headers in ({"Origin": foreign}, {"Origin": "null"}, {"Host": "other.example.org:8000"}):
        for answer in (
            client.get("/texts", headers=headers),
            client.post("/reviews", json=REVIEW, headers=headers),
        ):
            assert answer.status_code == 403 and "access-control-allow-origin" not in answer.headers
    assert client.post("/reviews", json=REVIEW, headers={"Origin": OUTLINER}).status_code == 201
    assert start().get("/texts", headers={"Origin": OUTLINER}).status_code == 403
    assert start(peer="192.0.2.7").get("/texts").status_code == 403


def test_a_listed_page_passes_the_preflight_and_reads_refusals(start):
    client = start(allowed_origins=(OUTLINER,), token="lotus")
    asking = {"Origin": OUTLINER, "Access-Control-Request-Method": "POST"}
    asking["Access-Control-Request-Headers"] = "authorization, content-type"
    answers = client.options("/predict", headers=asking), client.get("/texts", headers=asking)
    assert [answer.status_code for answer in answers] == [200, 401]
    assert {answer.headers["access-control-allow-origin"] for answer in answers} == {OUTLINER}


def test_a_token_guards_all_but_the_health_and_the_pages_files(start):
    client = start(peer="192.0.2.7", token="lotus")
    for path in ("/texts", "/catalogue", "/progress", "/thresholds", "/metrics", "/dashboard"):
        for given, status in ((b"", 401), (b"Bearer l\xf6tus", 401), (b"bearer lotus", 200)):
            assert client.get(path, headers={"Authorization": given}).status_code == status
    assert client.put("/thresholds", json={"thresholds": {"TITLE": 0}}).status_code == 401
    for path in ("/", "/health", "/docs", "/openapi.json", "/assets/annotate.js"):
        assert client.get(path).status_code == 200
    for own, status in (("lotus", 200), ("lily", 401)):
        headers = {"Authorization": "Bearer for-the-gateway", "X-Spans-Token": own}
        assert client.get("/texts", headers=headers).status_code == status
    gated = start(peer="192.0.2.7", behind_gateway=True)
    assert gated.get("/texts", headers={"Host": "spans.example.org"}).status_code == 200


@pytest.mark.parametrize("named", [False, True])
def test_where_the_disk_does_not_last_nothing_is_accepted(start, tmp_path, monkeypatch, named):
    monkeypatch.chdir(tmp_path)
    client = start(ephemeral=True, database_url="sqlite:///here.sqlite" if named else None)
    assert predict(client)["spans"] and client.get("/health").json()["database"] == "none"
    for answer in (
        client.post("/reviews", json=REVIEW),
        client.put("/thresholds", json={"thresholds": {"TITLE": 0}}),
    ):
        assert answer.status_code == 409 and "DATABASE_URL" in answer.json()["detail"]
    assert not list(tmp_path.iterdir())


def test_a_server_that_starts_without_its_database_waits_for_its_thresholds(start, tmp_path):
    (tmp_path / "away").mkdir()
    with closing(open_store(f"{tmp_path}/away/annotations.sqlite")) as store:
        store.set_thresholds(model_version(), {"TITLE": 1})
    client = start(database_url=f"{tmp_path}/later/annotations.sqlite")
    for answer in (client.post("/predict", json={"text": TEXT}), client.get("/health")):
        assert answer.status_code == 503 and "thresholds are not known" in answer.text
    refused = client.post("/reviews", json=REVIEW)
    assert refusal(refused) == (503, "database: unable to open database file")

    (tmp_path / "away").rename(tmp_path / "later")
    eventually(lambda: client.get("/health").json().get("database") == "up")
    assert not predict(client)["spans"][0]["passed"]


def test_a_full_database_is_down_until_it_has_room_and_predictions_go_on(client, caplog):
    def limit(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {pages}")

    pages, store = 30, client.app.state.service.log_writer.store
    sa.event.listen(store.engine, "checkout", limit)
    refused = client.post("/reviews", json=REVIEW | {"text": LONG})
    assert refusal(refused) == (503, "database: database or disk is full")
    assert client.get("/health").json()["database"] == "down"
    eventually(lambda: "disk is full" in caplog.text)
    assert client.get("/health").json()["database"] == "down"
    found = predict(client, LONG)
    assert found["spans"] and refused.headers["Retry-After"] and TEXT[:20] not in caplog.text

    pages = 100_000
    eventually(lambda: client.get("/health").json()["database"] == "up")
    eventually(lambda: store.find_prediction(text_hash(LONG), found["prediction_id"]))


@posix_only
def test_with_its_files_deleted_a_server_accepts_no_save(client, tmp_path):
    assert client.post("/reviews", json=REVIEW).status_code == 201
    for path in tmp_path.iterdir():
        path.unlink()
    eventually(lambda: client.get("/health").json()["database"] == "down")
    status, cause = refusal(client.post("/reviews", json=REVIEW | {"annotator": "B"}))
    assert status == 503 and "deleted" in cause and not list(tmp_path.iterdir())


@pytest.mark.parametrize(("senders", "size"), [(200, 1), (600, 1), (4, middleware.MAX_BODY_BYTES)])
def test_slow_uploads_lock_no_save_out(client, senders, size):
    async def save_among_them():
        sent, done = asyncio.Semaphore(0), asyncio.Event()

        async def slow():
            yield b" " * size
            sent.release()
            await done.wait()

        transport = httpx2.ASGITransport(client.app)
        async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as own:
            uploads = []
            for _ in range(senders):
                uploads.append(asyncio.create_task(own.post("/predict", content=slow())))
                await sent.acquire()
            saved = await own.post("/reviews", json=REVIEW)
            done.set()
            return saved.status_code, [(await upload).status_code for upload in uploads]

    status, (oldest, *_) = asyncio.run(save_among_them())
    assert status == 201 and oldest == (415 if senders == 200 else 503)


def test_an_exporter_that_is_set_up_for_the_process_gets_nothing(start, monkeypatch):
    provider = mock.MagicMock()
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    assert predict(start())["spans"] and not provider.mock_calls


def test_the_log_keeps_its_retention(start, database):
    with closing(open_store(database)) as store:
        aged = [
            LoggedPrediction(str(days), "v", (), time=utc_now() - timedelta(days))
            for days in (89, 91)
        ]
        store.log_predictions(aged)
        start(retention_days=0)  # another server's entries keep their own retention
        eventually(lambda: not store.find_prediction(text_hash("91")))
        assert store.find_prediction(text_hash("89"))
    unlogged = start(retention_days=0)
    predict(unlogged)
    assert unlogged.post("/reviews", json=REVIEW).json()["prediction"] is None


def test_a_log_that_is_behind_sheds_load_and_loses_nothing(start, monkeypatch):
    monkeypatch.setattr(core, "_SYNC_SECONDS", 600)
    monkeypatch.setattr(core, "_MAX_QUEUED_CHARACTERS", 1)
    client = start()
    results = client.post("/predict", json={"texts": ["ཀ", TEXT]}).json()["results"]
    assert client.post("/predict", json={"text": TEXT}).status_code == 503
    assert client.post("/reviews", json=REVIEW).json()["prediction"]["spans"] == results[1]["spans"]
    assert predict(client)["spans"]


class SlowModel:
    """Loads, and then answers, only as far as it is let."""

    thresholds = {"TITLE": 0.5, "AUTHOR": 0.5, "TRANSLATOR": 0.5}

    def __init__(self):
        self.turns, self.asked = threading.Semaphore(0), threading.Semaphore(0)

    def extract(self, text):
        self.asked.release()
        assert self.turns.acquire(timeout=30)
        return Extraction([], [])


@pytest.mark.parametrize(
    ("module", "limit", "value"), [(core, "MAX_WAIT_SECONDS", 0), (middleware, "MAX_REQUESTS", 1)]
)
def test_a_slow_model_sheds_load_and_never_blocks_health(start, monkeypatch, module, limit, value):
    model = SlowModel()
    monkeypatch.setattr(Extractor, "load", lambda folder: model)
    monkeypatch.setattr(core, "_LOAD_WAIT_SECONDS", 0)
    monkeypatch.setattr(module, limit, value)
    client = start()
    assert refusal(client.get("/health")) == (503, "the model is not loaded yet")
    assert client.post("/predict", json={"text": TEXT}).status_code == 503
    model.turns.release()
    eventually(lambda: client.get("/health").status_code == 200)

    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(predict, client)
        assert all(model.asked.acquire(timeout=30) for _ in range(2))
        assert client.get("/health").status_code == 200
        shed = client.post("/predict", json={"text": TEXT})
        model.turns.release(2)
    assert shed.status_code == 503 and int(shed.headers["Retry-After"]) >= 1
    assert waiting.result()["spans"] == predict(client)["spans"] == []


def test_metrics_count_by_route_and_never_by_path(client):
    predict(client)
    client.post("/predict", json={})
    client.get("/no-such-page")
    lines = client.get("/metrics").text.splitlines()
    assert {
        'spans_requests_total{route="/predict",status="200"} 1.0',
        'spans_errors_total{route="/predict",status="422"} 1.0',
        'spans_errors_total{route="other",status="404"} 1.0',
        'spans_request_seconds_count{route="/predict"} 2.0',
        "spans_database_up 1.0",
    } <= set(lines)
    assert any(line.startswith("spans_uptime_seconds ") for line in lines)


def test_every_body_in_the_spec_has_an_example_and_the_requests_work(client):
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            for status, answer in operation["responses"].items():
                shown = [
                    m.get("example") or m["examples"] for m in answer.get("content", {}).values()
                ]
                assert shown or status == "204"
            if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
                for example in body["examples"].values():
                    answer = client.request(method, path.format(id=1), json=example["value"])
                    assert answer.is_success or (path, answer.status_code) == ("/cuts", 409)
