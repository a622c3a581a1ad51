"""The export from a real PostgreSQL server, which these tests start."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import papermill
import psycopg
import pytest

from _labkit.errors import InputError
from tibetan_spans.data.export import export_records
from tibetan_spans.records import Span, read_records

from .postgres_server import OUTLINER_TABLES, PASSWORD, programs, running_server

TEXT = "ཟླ་འོད་ཕྲེང་བ། དགེ་སློང་བློ་བཟང་གིས་སྦྱར། ཡོན་ཏན་གྱིས་བསྒྱུར།"
FRONT = "📖 p. 1\r\n"
TITLE, AUTHOR, TRANSLATOR = Span("TITLE", 0, 13), Span("AUTHOR", 24, 31), Span("TRANSLATOR", 42, 48)
BASE = len(FRONT)
SEGMENT = {"document_id": "a", "span_start": BASE, "span_end": BASE + len(TEXT), "text": None}
SEGMENT |= {"title": TEXT[:13], "title_span_start": BASE, "title_span_end": BASE + 13}
SEGMENT |= {"author": TEXT[24:31], "author_span_start": BASE + 24, "author_span_end": BASE + 31}
SEGMENT |= {"is_annotated": True}
UNMARKED = {"author_span_start": None, "author_span_end": None}
SEGMENTS = {
    "whole": {},
    "with text": {"text": TEXT},
    "anonymous": UNMARKED | {"author": None},
    "typed author": UNMARKED,
    "not annotated": {"is_annotated": False},
    "edited title": {"title": "ཉི་འོད"},
    "overruled": {"reviewer_author": TEXT[42:48]},
    "stale text": {"text": "ཀ"},
    "past the end": {"span_end": 10_000},
    "no offsets": {"span_start": None},
    "second document": {"document_id": "b", "span_end": BASE + len(TEXT) + 1},
    "no content": {"document_id": "c"},
    "unfinished": {"document_id": "d"},
}


@pytest.fixture(scope="module")
def url():
    if (binaries := programs()) is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("PostgreSQL's server is not installed; .ci/run installs it")
    documents = [("a", FRONT + TEXT, "approved"), ("b", FRONT + TEXT + "།", "approved")]
    documents += [("c", None, "approved"), ("d", FRONT + TEXT, "active")]
    with running_server(binaries) as address:
        with psycopg.connect(address) as database:
            database.execute(OUTLINER_TABLES)
            database.execute(
                "ALTER TABLE outliner_segments ADD reviewer_title text, ADD reviewer_author text"
            )
            insert = "INSERT INTO outliner_documents (id, content, status) VALUES (%s, %s, %s)"
            database.cursor().executemany(insert, documents)
            for index, (name, change) in enumerate(SEGMENTS.items()):
                row = SEGMENT | change | {"id": name, "segment_index": index}
                columns, values = ", ".join(row), ", ".join(["%s"] * len(row))
                insert = f"INSERT INTO outliner_segments ({columns}) VALUES ({values})"
                database.execute(insert, list(row.values()))
        yield address


def test_outliner_tables(url, tmp_path):
    result = export_records(url, tmp_path / "out.jsonl")
    records = {record.id: record for record in read_records(tmp_path / "out.jsonl")}
    assert {name: (r.spans, *r.complete.values()) for name, r in records.items()} == {
        "whole": ((TITLE, AUTHOR), True, True, False),
        "with text": ((TITLE, AUTHOR), True, True, False),
        "anonymous": ((TITLE,), True, True, False),
        "typed author": ((TITLE,), True, False, False),
        "not annotated": ((TITLE, AUTHOR), False, False, False),
        "edited title": ((AUTHOR,), False, True, False),
        "overruled": ((TITLE, Span("AUTHOR", 42, 48)), True, True, False),
        "second document": ((TITLE, AUTHOR), True, True, False),
    }
    assert (records["whole"].text, records["second document"].text) == (TEXT, TEXT + "།")
    assert {record.source for record in records.values()} == {"outliner"} and result.groups == 1
    reasons = {
        "stale text": "not the document's text",
        "past the end": "out of range",
        "no offsets": "no offsets",
        "no content": "the document has 0 characters",
    }
    assert [reject.id for reject in result.rejects] == list(reasons)
    assert all(reasons[reject.id] in reject.reason for reject in result.rejects)


@pytest.mark.parametrize(
    "translators",
    [
        "span_start + 42 AS translator_span_start, span_start + 48 AS translator_span_end",
        "json_build_array(json_build_object("
        "'label', 'translator', 'start', span_start + 42, 'end', span_start + 48)) AS spans",
    ],
)
def test_a_query_brings_translators(url, tmp_path, translators):
    query = f"""SELECT s.*, d.content, {translators} FROM outliner_segments s
        JOIN outliner_documents d ON d.id = document_id WHERE s.id LIKE 'w%';"""
    export_records(
        url.replace("postgresql:", "postgresql+psycopg2:"), tmp_path / "out.jsonl", query
    )
    records = read_records(tmp_path / "out.jsonl")
    assert [record.spans for record in records] == [(TITLE, AUTHOR, TRANSLATOR)] * 2
    assert all(all(record.complete.values()) for record in records)


def test_a_query_without_span_start_counts_from_the_text(url, tmp_path):
    columns = f"'{TEXT}' AS text, 0 AS title_span_start, 13 AS title_span_end, 'shelf' AS source"
    export_records(url, tmp_path / "out.jsonl", f"SELECT gen_random_uuid() AS id, {columns}")
    [record] = read_records(tmp_path / "out.jsonl")
    assert (record.spans, record.source) == ((TITLE,), "shelf")
    assert record.complete == {"TITLE": True, "AUTHOR": False, "TRANSLATOR": False}


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("DELETE FROM outliner_segments RETURNING *", "read-only"),
        ("COMMIT; DELETE FROM outliner_segments", "multiple commands"),
        ("SELECT * FROM segments", '"segments" does not exist'),
        ("SELECT id, text FROM outliner_segments", 'needs a column "spans"'),
        ("SELECT * FROM outliner_segments WHERE false", "nothing to export"),
        (
            "SELECT 1000 / (n - 3) AS id, '' AS text, NULL AS spans FROM generate_series(1, 5) n",
            "division by zero",
        ),
    ],
)
def test_a_bad_query_changes_and_writes_nothing(url, tmp_path, query, cause):
    with pytest.raises(InputError, match=cause):
        export_records(url, tmp_path / "out.jsonl", query)
    assert not list(tmp_path.iterdir())
    with psycopg.connect(url) as database:
        assert len(database.execute("SELECT id FROM outliner_segments").fetchall()) == len(SEGMENTS)


def run_export(folder, *arguments, **variables):
    command = [sys.executable, "-m", "tibetan_spans", "export", "-o", "out.jsonl", "-i", *arguments]
    environment = os.environ | variables
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_the_command_takes_a_query_file_and_the_password_from_the_environment(url, tmp_path):
    (tmp_path / "q.sql").write_text("SELECT * FROM outliner_segments WHERE id = 'with text';\n")
    address = url.replace(f":{PASSWORD}", "")
    done = run_export(tmp_path, address, "--query", "q.sql", PGPASSWORD=PASSWORD)
    assert done.returncode == 0, done.stderr
    assert read_records(tmp_path / "out.jsonl")[0].spans == (TITLE, AUTHOR)
    done = run_export(tmp_path, address, "--query", "q.sql", "-o", "q.sql", PGPASSWORD=PASSWORD)
    assert "the output is the input" in done.stderr


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda url: [url.replace(f":{PASSWORD}", "")], "password authentication failed"),
        (lambda url: [url.replace("postgresql", "postgress")], "no address"),
        (lambda url: [url.removeprefix("postgresql://")], "no address"),
        (lambda url: [url.replace("-Pond", "@Pond")], "percent-encode"),
        (lambda url: [url.replace("-Pond", "/Pond")], "percent-encode"),
        (lambda url: [url.replace("-Pond", "%Pond")], "percent-encode"),
        (lambda url: ["host=127.0.0.1", f"password={PASSWORD}"], "quotes"),
    ],
)
def test_a_bad_address_gives_one_line_without_the_password(url, tmp_path, mistake, cause):
    done = run_export(tmp_path, *mistake(url), PGPASSWORD="lotus-Pond-109")
    [line] = (done.stdout + done.stderr).splitlines()
    assert done.returncode == 1 and cause in line
    assert "lotus" not in line and "Pond" not in line
    assert not list(tmp_path.iterdir())


def test_a_server_that_is_down_gives_one_line_without_the_password(tmp_path):
    with socket.socket() as closed:  # bound and not listening, so nobody else can have the port
        closed.bind(("127.0.0.1", 0))
        address = f"postgresql://127.0.0.1:{closed.getsockname()[1]}/postgres"
        done = run_export(tmp_path, address, PGPASSWORD="lotus-Pond-109")
    [line] = (done.stdout + done.stderr).splitlines()
    assert done.returncode == 1 and "refused" in line and "Pond" not in line
    assert not list(tmp_path.iterdir())


def test_the_run_notebook_reads_a_database_and_keeps_no_password(url, tmp_path, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    root, executed = Path(__file__).parents[1], tmp_path / "run.ipynb"
    parameters = {"source": url.replace(f":{PASSWORD}", ""), "output_dir": str(tmp_path)}
    papermill.execute_notebook(root / "nbs/runs/tibetan_data.ipynb", executed, parameters, cwd=root)
    assert len(read_records(tmp_path / "train.jsonl")) == 8
    assert not any(PASSWORD in path.read_text("utf-8") for path in tmp_path.iterdir())


@pytest.mark.parametrize(("name", "parameter"), [("data", "source"), ("retrain", "outliner")])
def test_a_password_given_to_papermill_is_refused_and_erased(url, tmp_path, name, parameter):
    root, executed = Path(__file__).parents[1], tmp_path / "run.ipynb"
    command = [sys.executable, "-m", "papermill", root / f"nbs/runs/tibetan_{name}.ipynb"]
    command += [executed, "-p", parameter, url]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert done.returncode and "PGPASSWORD" in done.stderr and PASSWORD not in done.stderr
    deadline = time.monotonic() + 60
    while PASSWORD in executed.read_text("utf-8"):
        assert time.monotonic() < deadline
        time.sleep(0.05)
