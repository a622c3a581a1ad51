"""Corrections, Outliner's segments, the dashboard and the shelf, as commands and in Python."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from _labkit.errors import UserError
from tibetan_spans import Extractor
from tibetan_spans.cli import app
from tibetan_spans.data.split import split_records
from tibetan_spans.feedback.corrections import flag_test_duplicates, merge_corrections
from tibetan_spans.feedback.dashboard import count_decisions, render_dashboard
from tibetan_spans.feedback.outliner import import_segments, outliner_review
from tibetan_spans.pipeline import model_folder
from tibetan_spans.records import Prediction, Record, Span, read_records, write_records
from tibetan_spans.service.reviews import LoggedPrediction, SpanReview, model_version
from tibetan_spans.service.store import open_store

from .postgres_server import OUTLINER_TABLES, PASSWORD, programs, running_server

ROOT = Path(__file__).parents[1]
PARTS = split_records(read_records(ROOT / "data/samples/tibetan/records.jsonl"))
TEXT = (ROOT / "data/samples/tibetan/text.txt").read_text("utf-8").strip()
BODY = (ROOT / "data/samples/tibetan/plain.txt").read_text("utf-8")
LOGGED = LoggedPrediction(TEXT, "v1", tuple(Extractor.load().predict(TEXT)))
TITLE, _, AUTHOR, *_ = (Span(one.label, one.start, one.end) for one in LOGGED.predictions)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("TIBETAN_SPANS_DATABASE_URL", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def store():
    with closing(open_store()) as store:
        store.log_predictions([LOGGED])
        yield store


def command(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False).output


def test_each_annotators_last_review_is_a_training_record(store):
    odd = '=1+1 "<script>\u2028\x00\r\n' + TEXT
    for review in (
        SpanReview(TEXT, (AUTHOR,), "a"),
        SpanReview(TEXT, (TITLE, AUTHOR), "a"),
        SpanReview(TEXT, (), "b", complete={"AUTHOR": True}),
        SpanReview(odd, (), "a"),
    ):
        store.save_review(review)
    assert "3 corrections, 3 new" in command("corrections --output out.jsonl")
    last, other, third = read_records("out.jsonl")
    assert (last.spans, other.spans, third.text) == ((TITLE, AUTHOR), (), odd)
    assert other.complete == {"TITLE": False, "AUTHOR": True, "TRANSLATOR": False}
    assert last.group == other.group == third.group


@pytest.mark.parametrize("name", ["corrections", "dashboard"])
def test_a_missing_database_is_not_made(name):
    with pytest.raises(UserError, match="no such database"):
        command(name)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", ["corrections", "dashboard"])
@pytest.mark.parametrize("ending", ["", "-wal", "-shm"])
def test_no_output_replaces_the_database(store, name, ending):
    with pytest.raises(UserError, match="the output is the input"):
        command(f"{name} --output annotations.sqlite{ending}")


@pytest.mark.skipif(not programs(), reason="PostgreSQL is not installed")
def test_outliners_finished_segments_become_reviews_once(monkeypatch):
    import psycopg

    before = "ཡིག་ཆ་གཞན་ཞིག"
    content, base = f"{before}\n{TEXT}\n", len(before) + 1
    title, author = (base + TITLE.start, base + TITLE.end), (base + AUTHOR.start, base + AUTHOR.end)
    segments = [
        ("other", "done", 0, len(before), None, None, None, None),
        ("asked", "done", len(before), len(content), *title, author[0], author[1] + 4),
        ("broken", "done", 0, 99999, None, None, None, None),
        ("unfinished", "open", len(before), len(content), None, None, None, None),
    ]
    with running_server(programs()) as url:
        with psycopg.connect(url) as connection:
            connection.execute(OUTLINER_TABLES)
            connection.cursor().executemany(
                "INSERT INTO outliner_documents (id, status, content) VALUES (%s, %s, %s)",
                [("done", "approved", content), ("open", "active", content)],
            )
            connection.cursor().executemany(
                "INSERT INTO outliner_segments (id, document_id, span_start, span_end, "
                "title_span_start, title_span_end, author_span_start, author_span_end, "
                "is_annotated) VALUES (%s, %s, %s, %s, %s, %s, %s, %s, true)",
                segments,
            )
            connection.execute(
                "UPDATE outliner_segments SET title = %s, author = %s WHERE id = 'asked'",
                [content[slice(*title)], content[author[0] : author[1] + 4]],
            )
        monkeypatch.setenv("PGPASSWORD", PASSWORD)
        url = url.replace(f":{PASSWORD}", "")
        with closing(open_store(url)) as store:
            store.log_predictions([LOGGED])
            first, again = (command(f"import-outliner -i {url} --database {url}") for _ in "12")
            (review,) = store.reviews()
    assert first.startswith("3 segments: 1 new reviews") and "1 stored before" in again
    assert "1 not in the log" in first and "1 with wrong offsets" in first
    assert [(c.label, c.kind) for c in review.changes] == [
        ("TITLE", "accepted"),
        ("AUTHOR", "adjusted"),
    ]
    assert review.model_version == "v1" and not review.complete["TRANSLATOR"]


def test_an_overruled_import_is_replaced_even_after_the_log_has_expired(store):
    def imported(spans, **complete):
        import_segments(store, [Record("s", TEXT, spans, complete=complete)])
        (review,) = store.reviews()
        return review.spans, review.complete["AUTHOR"], review.model_version

    assert imported((TITLE, AUTHOR)) == ((TITLE, AUTHOR), True, "v1")
    with store.transaction() as connection:
        connection.exec_driver_sql("DELETE FROM spans_predictions")
    assert imported((AUTHOR,), TITLE=False) == ((AUTHOR,), True, "v1")
    assert imported((), TITLE=False, AUTHOR=False) == ((), False, "v1")


def test_importing_again_brings_no_withdrawn_review_back(store):
    import_segments(store, segments := [Record("s", TEXT, (TITLE,))])
    (review,) = store.reviews()
    store.withdraw_review(review.id)
    assert import_segments(store, segments)["stored before"] == 1 and not list(store.reviews())


@given(st.text(" \n\t\ufeff", max_size=5), st.integers(0, len(TEXT) - 1), st.integers(1, 30))
def test_a_trimmed_segments_span_quotes_the_same_text(lead, start, length):
    end = min(start + length, len(TEXT))
    span = Span("AUTHOR", len(lead) + start, len(lead) + end)
    review = outliner_review(Record("s", f"{lead}{TEXT}\n", (span,)), LOGGED)
    assert review.spans == (Span("AUTHOR", start, end),)


def test_the_dashboard_gives_each_share_by_label_and_version(store):
    longer = replace(TITLE, end=TITLE.end + 4)
    shown = (LOGGED.predictions[0],)
    for number, spans in enumerate([(TITLE,), (TITLE,), (longer,), (AUTHOR,)]):
        store.save_review(SpanReview(TEXT, spans, f"annotator-{number}", shown, "v1"))
    store.save_review(SpanReview(TEXT, (TITLE,), "annotator-4", shown, "v2"))
    store.save_review(SpanReview(TEXT, (TITLE,), "annotator-5"))
    command("dashboard")
    page = Path("dashboard.html").read_text("utf-8")
    rows = [re.sub("<.*?>", " ", row).split() for row in re.findall("<tr><td>.*", page)]
    assert rows == [
        ["Title", "v1", "4", "50.0%", "25.0%", "25.0%", "0.0%"],
        ["Title", "v2", "1", "100.0%", "0.0%", "0.0%", "0.0%"],
        ["Author", "v1", "1", "0.0%", "0.0%", "0.0%", "100.0%"],
    ]
    assert "6, of which 1" in page and not re.search("<script|http|[ཀ-ྼ]", page)


def test_the_dashboard_gives_each_persons_figures_and_their_agreement(store):
    shown = (LOGGED.predictions[0],)
    for text, name, spans in (
        (TEXT, "Tenzin", (TITLE, AUTHOR)),
        (TEXT, "<Pema>", (TITLE,)),
        (TEXT + " ", "tenzin", (TITLE,)),
        (TEXT + " ", "<Pema>", (TITLE,)),
        (TEXT + "  ", "TENZIN", ()),
    ):
        store.save_review(SpanReview(text, spans, name, shown, "v1"))
    page = render_dashboard(count_decisions(store.reviews()))
    assert [re.sub("<.*?>", " ", row).split() for row in re.findall("<tr><th scope.*", page)] == [
        ["&lt;Pema&gt;", "2", "0", "2", "100.0%", "0.0%", "0.0%", "0.0%"],
        ["Tenzin", "3", "0", "4", "50.0%", "0.0%", "25.0%", "25.0%"],
        ["&lt;Pema&gt;", "Tenzin", "2", "50.0%", "100.0%", "0.0%", "–"],
    ]


@settings(max_examples=20)
@given(st.lists(st.integers(0, 2000), min_size=1, max_size=20))
def test_every_decision_is_in_one_bar(days):
    shown, start = (Prediction("TITLE", 0, 1, 1, "ཀ", True),), datetime(2027, 1, 1, tzinfo=UTC)
    reviews = [SpanReview("ཀ", (), "a", shown, "v1", time=start + timedelta(day)) for day in days]
    bars = re.findall(r"(\d+) deleted, ", render_dashboard(count_decisions(reviews)))
    assert sum(map(int, bars)) == len(days) and len(bars) <= 31


def test_what_resembles_a_test_text_never_reaches_training():
    test = Record("test", BODY[:3000])
    texts = [
        test.text,
        "\ufeff" + test.text.replace("\n", "\r\n").replace("་", "༌"),
        "".join(sign for place, sign in enumerate(test.text) if place % 70),  # misread letters
        test.text + TEXT * 20,  # a volume that begins with it
        TEXT * 20 + test.text,
        test.text[-900:],
    ]
    corrections = [Record(f"c{number}", text) for number, text in enumerate(texts)]
    merged = merge_corrections({"train": [Record("other", TEXT[:300])]}, corrections, [test])
    assert [record.id for record in merged.kept_out] == [record.id for record in corrections]
    assert [record.id for record in merged.train] == ["other"]
    assert flag_test_duplicates([Record("kin", TEXT, group="g")], [replace(test, group="g")]) == [
        True
    ]


@pytest.fixture
def shelf():
    write_records("test.jsonl", PARTS["test"])
    write_records("other.jsonl", PARTS["validation"])
    assert "froze 6 test texts" in command("freeze --test test.jsonl")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("promote --model models/current", "was not promoted"),
        ("promote --model nowhere", "not a model folder"),
        ("promote --model models/current --models other", "freeze first"),
        ("freeze --test test.jsonl", "has a frozen test set"),
        ("freeze --test other.jsonl --models .", "would be written over"),
        ("freeze --test postgresql://ann:secret@localhost/x", "this command reads files"),
        ("rollback", "no model earlier"),
    ],
)
def test_a_refused_step_leaves_the_current_model(shelf, line, cause):
    with pytest.raises(UserError, match=cause):
        command(line)
    assert model_version("models/current") == model_version()


@pytest.mark.parametrize("name", ["test.jsonl", "shelf.json"])
def test_corrections_replace_no_file_of_the_models_folder(shelf, store, name):
    with pytest.raises(UserError, match="the output is the input"):
        command(f"corrections --output models/{name}")


KILLED = """
import os, sys
from tibetan_spans.cli import main

last = sys.argv.pop(1)
last = last.replace("/", os.sep)
sys.addaudithook(lambda event, args: event == "os.rename" and last in str(args[1]) and os._exit(9))
main()
"""


def weak_model():
    manifest = shutil.copytree(model_folder(), Path("weak")) / "model.json"
    spoilt = json.loads(manifest.read_bytes())
    spoilt["calibration"]["AUTHOR"] = -50
    manifest.write_text(json.dumps(spoilt))
    return "weak"


@pytest.mark.parametrize("before", ["models/", "current", "shelf.json"])
def test_freeze_and_promote_can_be_repeated_after_a_kill(before):
    write_records("test.jsonl", PARTS["test"])
    for line, model in (("freeze --test test.jsonl", weak_model()), ("promote", model_folder())):
        line += f" --model {model}"
        assert subprocess.run([sys.executable, "-c", KILLED, before, *line.split()]).returncode == 9
        command(line)
        assert model_version("models/current") == model_version(model)
        assert not Path("models/.partial").exists()
    assert model_version("weak") in command("rollback")


def test_a_changed_test_set_is_refused(shelf):
    write_records("models/test.jsonl", PARTS["test"][:3])
    with pytest.raises(UserError, match="has changed since it was frozen"):
        command("promote --model models/current")


def test_a_promoted_model_outlives_its_folder_and_can_return_after_a_rollback():
    weak_model()
    shutil.copytree(model_folder(), "strong")
    write_records("test.jsonl", PARTS["test"])
    command("freeze --test test.jsonl --model weak")
    for _ in range(2):
        assert f"promoted {model_version()}" in command("promote --model strong")
        assert f"back at {model_version('weak')}" in command("rollback")
    command("promote --model strong")
    shutil.rmtree("strong")
    assert Extractor.load(Path("models").rename("moved") / "current").predict(TEXT)
