"""A team's work through the API and the commands, on SQLite and on PostgreSQL."""

import csv
import io
import json
import sqlite3
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import timedelta
from importlib.resources import files
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command, config
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from _labkit.errors import UserError
from tibetan_spans import Extractor
from tibetan_spans.cli import app
from tibetan_spans.feedback.registry import ModelRegistry
from tibetan_spans.records import read_records
from tibetan_spans.service import core, worklist
from tibetan_spans.service.app import create_app
from tibetan_spans.service.reviews import text_hash
from tibetan_spans.service.store import open_store

TEXT = (Path(__file__).parents[1] / "data/samples/tibetan/text.txt").read_text("utf-8")
TITLE = {"label": "TITLE", "start": 67, "end": 97}
AUTHOR = {"label": "AUTHOR", "start": 407, "end": 420}
PRAISE = (
    "༄༅། །གངས་རིའི་བསྟོད་པ་དད་པའི་མེ་ཏོག་ཅེས་བྱ་བ་བཞུགས་སོ། །ན་མོ་གུ་རུ། "
    "དཀར་གསལ་གངས་ཀྱི་རི་བོ་མཐོ། །བསིལ་ལྡན་ཆུ་བོ་ཕྱོགས་བཞིར་འབབ། །"
    "ཅེས་པ་འདི་ནི་རི་ཁྲོད་པ་བློ་བཟང་ཟླ་བས་དབེན་གནས་སུ་བྲིས་པའོ།།\n"
)
VOLUME = PRAISE + PRAISE.replace("གངས", "ཤེལ")


class Team(TestClient):
    def load(self, *named):
        texts = [{"name": name, "text": text} for name, text in named]
        return self.post("/texts", json={"texts": texts}).json()["ids"]

    def save(self, annotator, *spans, text=TEXT, **more):
        body = {"text": text, "annotator": annotator, "spans": spans}
        return self.post("/reviews", json=body | more)

    def names(self, **filters):
        return [text["name"] for text in self.get("/texts", params=filters).json()["texts"]]

    def next(self, tab, **more):
        return self.post("/next", json={"tab": tab, "annotator": tab} | more).json()["id"]

    def rows(self, *columns):
        table = csv.DictReader(io.StringIO(self.get("/catalogue").content.decode("utf-8-sig")))
        return [tuple(row[column] for column in columns) for row in table]


@pytest.fixture
def start(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TIBETAN_SPANS_DATABASE_URL", address)
    with ExitStack() as stack:
        yield lambda: stack.enter_context(
            Team(
                create_app(core.ServiceSettings(database_url=address)),
                "http://localhost",
                client=("127.0.0.1", 1),
            )
        )


@pytest.fixture
def team(start):
    return start()


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False).output


def corrections():
    run("corrections --output out.jsonl")
    return [json.loads(line) for line in Path("out.jsonl").read_bytes().splitlines()]


def test_every_id_and_every_file_can_be_told_apart(team):
    named = [("W10", TEXT), ("W9", TEXT), ("a_%", PRAISE), ("a_%", PRAISE + "ཀ")]
    ids = team.load(*named)
    assert len(set(ids)) == 4 and team.load(*named) == ids
    assert team.names() == ["a_%", "a_% (2)", "W9", "W10"]
    assert team.names(search="_% (") == ["a_% (2)"] and team.names(search="w_") == []
    assert team.names(limit=2, around=ids[1]) == ["a_% (2)", "W9"]
    team.save("Pema", TITLE)
    team.delete(f"/texts/{ids[0]}")
    assert team.names(reviewer="pema") == ["W9"] and corrections()[0]["names"] == ["W9"]


def test_next_gives_the_least_certain_text_that_is_free(team, monkeypatch):
    sure, blank, done = team.load(("a", TEXT), ("b", "ཀ་ཁ་ག"), ("c", PRAISE))
    team.save("Pema", text=PRAISE)
    assert [team.next(tab) for tab in "ABC"] == [blank, sure, None]
    assert team.next("C", reviewer="pema") == done and not team.next("Pema", status="reviewed")
    assert team.put("/tabs", json={"tab": "B", "annotator": "B", "id": blank}).json() == {
        "annotators": ["A"]
    }
    assert team.next("D", search="b") is None and team.next("D", search="a") == sure
    monkeypatch.setattr(worklist, "_TAB_LIFE", timedelta(0))
    for tab in "ABD":
        team.put("/tabs", json={"tab": tab, "annotator": tab, "id": sure})
    assert [team.next("E", after=one) for one in (None, blank, sure)] == [blank, sure, blank]


def test_annotators_on_two_servers_never_meet_and_lose_nothing(start):
    def work(team, name):
        while id := team.next(name):
            text = team.get(f"/texts/{id}").json()["text"]
            assert team.save(name, text=text, replaces=0).status_code == 201

    first, second = start(), start()
    first.load(*((f"t{number}", f"ཀ་ཁ། {number}") for number in range(24)))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [first, second] * 2, "ABCD"))
        texts = second.get("/texts").json()["texts"]
        assert [len(text["annotators"]) for text in texts] == [1] * 24
        racing = pool.map(lambda t, s: t.save("A", s, replaces=0), (first, second), (TITLE, AUTHOR))
        assert sorted(answer.status_code for answer in racing) == [201, 409]
    progress = first.get("/progress").json()
    assert sum(one["reviewed"] for one in progress["annotators"]) == progress["total"] == 24


def test_an_older_request_never_replaces_a_newer_review(team):
    old = team.save("Tenzin", TITLE).json()["id"]
    new = team.save(" tenzin", TITLE, AUTHOR).json()
    assert new["annotator"] == "Tenzin"
    for stale in ({}, {"replaces": 0}, {"replaces": old}):
        answer = team.save("TENZIN", TITLE, **stale)
        assert answer.status_code == 409 and f'"replaces": {new["id"]}' in answer.json()["detail"]
    assert team.save("Tenzin", TITLE, AUTHOR, replaces=old).status_code == 200
    last = team.save("Tenzin", TITLE, replaces=new["id"]).json()["id"]
    assert [team.delete(f"/reviews/{n}").status_code for n in (old, last, last, 99)] == [
        409,
        204,
        204,
        404,
    ]
    assert team.save("Tenzin", TITLE).status_code == 409 and not corrections()
    assert team.save("Tenzin", TITLE, replaces=0).status_code == 201


def test_the_final_review_is_in_the_catalogue_and_the_training_records(team):
    def state():
        (row,) = team.rows("status", "reviewed_by", "author_ids", "needs_review")
        return *row, [record["annotator"] for record in corrections()]

    (id,) = team.load(("W123_001", TEXT))
    assert state()[:2] == ("unreviewed", "") and team.rows("title")[0][0] == TEXT[67:97]
    pema = team.save("Pema", TITLE, AUTHOR | {"person": "P1"}).json()
    assert pema["spans"] == [TITLE, AUTHOR | {"person": "P1"}]
    tenzin = team.save("Tenzin", TITLE).json()
    assert state() == ("differing", "Tenzin", "", "TRUE", ["Pema", "Tenzin"])
    for review in (tenzin, pema):
        team.put(f"/reviews/{review['id']}/final", json={"annotator": "tenzin"})
    assert state() == ("settled", "Pema", "P1", "FALSE", ["Pema"])
    assert team.rows("reviewed_at", "chosen_by") == [(pema["time"][:19] + "Z", "Tenzin")]
    (record,) = read_records("out.jsonl")
    assert record.id.startswith("W123_001@") and record.spans[1].person == "P1"

    team.delete(f"/reviews/{pema['id']}/final")
    assert state()[0] == "differing"
    team.delete(f"/reviews/{tenzin['id']}")
    assert state() == ("reviewed", "Pema", "P1", "FALSE", ["Pema"])

    team.delete(f"/texts/{id}")
    assert not team.rows("id") and not corrections() and "Pema" not in team.get("/dashboard").text
    assert team.save("Dawa", listed=True).status_code == 404
    team.load(("W123_001", TEXT))
    assert state() == ("reviewed", "Pema", "P1", "FALSE", ["Pema"])


def test_a_label_that_nobody_looked_for_comes_from_the_model(team):
    team.load(("a", TEXT))
    (before,) = team.rows("translators")
    team.save("outliner", TITLE, complete={"TITLE": True, "AUTHOR": True})
    assert before[0] and team.rows("translators", "authors") == [(*before, "")]


def test_a_volume_is_cut_on_loading_and_a_person_can_cut_it_anew(team):
    def recut(ids, *cuts, **more):
        return team.post("/cuts", json={"ids": ids, "cuts": cuts} | more)

    rtf = "".join(f"\\u{ord(sign)}?" for sign in VOLUME)
    ids = team.post("/files?name=v.rtf", content=f"{{\\rtf1 {rtf}}}").json()["ids"]
    cut, end = len(PRAISE), len(VOLUME)
    places = [("v.rtf", "1", "0", str(cut)), ("v.rtf", "2", str(cut), str(end))]
    assert team.rows("id", "number", "start", "end") == places
    team.save("Pema", text=PRAISE)
    assert recut(ids, cut + 5).status_code == 409
    for wrong in ([ids[::-1]], [ids, 0], [ids, end + 1], [ids, cut + 5, 5], [ids, cut - 1, cut]):
        assert recut(*wrong, set_aside=True).status_code == 422
    three = recut(ids, 20, cut + 5, set_aside=True).json()["ids"]
    assert "".join(team.get(f"/texts/{id}").json()["text"] for id in three) == VOLUME
    assert team.names()[-1] == "v.rtf, text 3" and not corrections()
    assert recut(ids).status_code == 404
    assert team.load(("v.rtf", VOLUME)) == three[:1] and len(team.names()) == 3
    assert recut(three, cut).json()["ids"] == ids
    assert team.rows("status") == [("reviewed",), ("unreviewed",)]
    team.delete(f"/texts/{ids[0]}")
    assert team.rows("id", "number", "start", "end") == places[1:]


def test_the_commands_load_and_export_what_the_routes_do(team):
    Path("texts").mkdir()
    Path("texts/=volume.txt").write_bytes(VOLUME.encode("utf-16"))
    Path("texts/wylie.txt").write_text("@#/ /zla ba'i sgron ma bzhugs so/ /na mo gu ru/")
    assert "loaded 3 texts" in run("load --input texts")
    assert "3 already" in run("load --input texts")
    team.save(
        "Pema",
        {"label": "AUTHOR", "start": PRAISE.index("བློ"), "end": PRAISE.index("་དབེན")},
        text=PRAISE,
    )
    assert "texts: 3, unreviewed: 2" in run("catalogue --output all.csv")
    assert Path("all.csv").read_bytes() == team.get("/catalogue").content
    assert team.rows("id", "script")[::2] == [("'=volume.txt", "tibetan"), ("wylie.txt", "wylie")]
    book = zipfile.ZipFile(io.BytesIO(team.get("/catalogue?format=xlsx").content))
    assert b"<t>=volume.txt</t>" in book.read("xl/sharedStrings.xml")
    Path("persons.csv").write_text("id,name\nA1,blo bzang zla ba")
    run("catalogue --output all.jsonl --persons persons.csv")
    assert json.loads(Path("all.jsonl").read_bytes().splitlines()[0])["author_ids"] == ["A1"]
    with pytest.raises(UserError, match="the output is the input"):
        run("catalogue --output persons.csv --persons persons.csv")


def test_unreviewed_rows_follow_the_thresholds(start, monkeypatch):
    monkeypatch.setattr(core, "_SYNC_SECONDS", 0.02)
    (team := start()).load(("a", TEXT))
    assert "doubtful title" not in team.rows("reasons")[0][0]
    assert all(span.confidence < 1 for span in Extractor.load().predict(TEXT))
    team.put("/thresholds", json={"thresholds": {"TITLE": 1}})
    deadline = time.monotonic() + 30
    while "doubtful title" not in team.rows("reasons")[0][0]:
        assert time.monotonic() < deadline


def restore_old_database(address, folder):
    """Fill the database with what release 0.3.0 stored. PostgreSQL gets a copy of each row."""
    with closing(open_store(address)) as store:
        file = store.files.file if store.files else folder / "old.sqlite"
        with closing(sqlite3.connect(file)) as old:
            old.executescript(
                (Path(__file__).parent / "stored/service-0.3.0.sql").read_text("utf-8")
            )
        if store.files:
            return
        with sa.create_engine(f"sqlite:///{file}").begin() as old, store.engine.begin() as new:
            settings = config.Config(attributes={"connection": new})
            settings.set_main_option(
                "script_location", str(files("tibetan_spans.service.migrations"))
            )
            command.upgrade(settings, "1")
            for name in ("spans_texts", "spans_predictions", "spans_reviews", "spans_thresholds"):
                rows = old.execute(sa.select(sa.Table(name, sa.MetaData(), autoload_with=old)))
                table = sa.Table(name, sa.MetaData(), autoload_with=new)
                new.execute(sa.insert(table), [row._asdict() for row in rows])
            new.exec_driver_sql("SELECT setval('spans_reviews_id_seq', 7)")


def test_a_database_of_0_3_0_opens_whole(start, address, tmp_path):
    restore_old_database(address, tmp_path)
    team = start()
    assert team.names(status="differing") == ["twin.txt (2)"]
    assert team.rows("id", "status", "reviewed_by", "end") == [
        ("twin.txt", "unreviewed", "", str(len(TEXT) + 2)),
        ("twin.txt (2)", "differing", "Pema", str(len(TEXT) + 2)),
        ("W123_001", "reviewed", "tenzin", str(len(TEXT))),
        ("W123_010", "unreviewed", "", str(len(TEXT) + 2)),
    ]
    assert set(team.rows("title")) == {(TEXT[67:97],)}
    people = team.get("/progress").json()["annotators"]
    assert people == [{"name": "Pema", "reviewed": 1}, {"name": "Tenzin", "reviewed": 2}]
    opened = team.get(f"/texts/{text_hash(TEXT)}?annotator=TENZIN").json()
    assert opened["text"] == TEXT and len(opened["reviews"][0]["prediction"]["spans"]) == 5
    assert [len(record["spans"]) for record in corrections()] == [3, 5, 2, 5, 1]

    ModelRegistry("models").freeze(read_records("out.jsonl")[:1], None)
    state = json.loads(Path("models/shelf.json").read_bytes())  # as a retraining by 0.3.0 left it
    Path("models/shelf.json").write_text(
        json.dumps(state | {"used": [f"{text_hash(TEXT)[:12]}-3"]})
    )
    assert "5 corrections, 4 new" in run("corrections --output out.jsonl")
    assert team.save("Tenzin", replaces=opened["own_review"]).status_code == 201
    assert team.load(("W123_001", TEXT)) == [text_hash(TEXT)]
    with closing(open_store(address)) as store, store.transaction() as connection:
        assert connection.scalar(sa.text("SELECT count(*) FROM spans_reviews")) == 8
        assert [*store.thresholds().values()] == [{"AUTHOR": 0.25}]
