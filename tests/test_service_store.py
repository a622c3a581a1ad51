"""The service's storage, on SQLite and on PostgreSQL."""

import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from importlib.resources import files

import pytest
import sqlalchemy as sa
from alembic import command, config
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st

from tibetan_spans.records import LABELS, Prediction, Span
from tibetan_spans.service.database import (
    METADATA,
    PREDICTIONS,
    REVIEWS,
    TEXTS,
    VERSION_TABLE,
    DatabaseError,
    ForeignDatabaseError,
)
from tibetan_spans.service.reviews import (
    LoggedPrediction,
    SpanReview,
    find_changes,
    text_hash,
    utc_now,
)
from tibetan_spans.service.store import open_store

from .postgres_server import PASSWORD
from .service_process import posix_only

TEXT = "ཟླ་འོད་ཕྲེང་བ། 📖\x00'); DROP TABLE spans_reviews; --\r\n"
SUGGESTED = (Prediction("TITLE", 0, 6, 0.8, TEXT[:6], True),)
REVIEW = SpanReview(TEXT, (Span("TITLE", 0, 13),), "O'Brien %s", SUGGESTED, "v1", "p1")


@pytest.fixture
def store(address):
    yield (store := open_store(address))
    store.close()


def test_migrations_arrive_at_the_tables(store):
    with store.transaction() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, METADATA) == []


def test_a_review_comes_back_whole_and_is_stored_once(store, address):
    saved, new = store.save_review(REVIEW)
    assert new and saved == replace(REVIEW, id=saved.id)
    assert store.save_review(replace(REVIEW, time=utc_now())) == (saved, False)
    assert list((other := open_store(address)).reviews()) == [saved]
    with other.transaction() as connection:
        (changes,) = connection.scalars(sa.select(REVIEWS.c.changes))
    other.close()
    assert [(change["kind"], change["label"]) for change in changes] == [("adjusted", "TITLE")]


def test_the_last_revision_counts_for_each_annotator_and_source(store):
    others = [replace(REVIEW, annotator="B"), replace(REVIEW, source="outliner:7")]
    for review in (REVIEW, *others, replace(REVIEW, spans=()), REVIEW):
        assert store.save_review(review)[1]
    assert [replace(review, id=None) for review in store.reviews()] == [*others, REVIEW]
    assert not list(store.reviews(text_hash("another")))


def test_saves_that_race_are_each_stored_once(store):
    reviews = [replace(REVIEW, annotator=name) for name in "AB" * 6]
    with ThreadPoolExecutor(6) as pool:
        assert sum(new for _, new in pool.map(store.save_review, reviews)) == 2
    assert sorted(review.annotator for review in store.reviews()) == ["A", "B"]


def test_the_log_is_found_by_hash_and_forgotten_in_time(store):
    old = utc_now() - timedelta(days=100)
    entries = [LoggedPrediction(text, "v1", SUGGESTED, time=old) for text in (TEXT, "gone", "new")]
    store.log_predictions([*entries, newest := LoggedPrediction("new", "v2", ())])
    store.log_predictions([newest])
    assert store.find_prediction(text_hash("new")) == newest
    assert store.find_prediction(text_hash("new"), entries[-1].id) == entries[-1]
    store.save_review(REVIEW)

    store.delete_expired(timedelta(days=90))
    assert store.find_prediction(text_hash(TEXT)) is None
    with store.transaction() as connection:
        kept = connection.scalars(sa.text("SELECT hash FROM spans_texts"))
        assert set(kept) == {text_hash(text) for text in (TEXT, "new")}


def test_a_log_from_before_expiry_dates_is_migrated_and_outlasts_a_short_retention(store):
    def kept(days):
        store.delete_expired(timedelta(days))
        return [age for age in ages if store.find_prediction(text_hash(str(age)))]

    ages = [10, 100, 400]
    with store.engine.begin() as connection:
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(files("tibetan_spans.service.migrations")))
        command.upgrade(settings, "1")
        for age in ages:
            key = text_hash(str(age))
            connection.execute(sa.insert(TEXTS), {"hash": key, "content": str(age).encode()})
            row = {"id": str(age), "text_hash": key, "model_version": "v1", "predictions": []}
            connection.execute(sa.insert(PREDICTIONS), row | {"time": utc_now() - timedelta(age)})
    assert [kept(0), kept(365), kept(1)] == [ages, [10, 100], [10]]


@posix_only
def test_only_the_owner_can_read_the_sqlite_files_even_if_others_once_could(tmp_path):
    def modes():
        return [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()]

    with closing(open_store(address := str(tmp_path / "a.sqlite"))) as store:
        store.save_review(REVIEW)
        assert modes() == [0o600] * 3
        for mode, expected in ((0o644, 0o600), (0o660, 0o660)):
            for path in tmp_path.iterdir():
                path.chmod(mode)
            open_store(address, create=False).close()
            assert modes() == [expected] * 3


@pytest.mark.parametrize("create", [False, True])
@pytest.mark.parametrize("sqlite", [False, True])
def test_another_programs_file_is_refused_and_left_as_it_is(tmp_path, create, sqlite):
    path = tmp_path / "library.sqlite"
    if sqlite:
        with closing(sqlite3.connect(path)) as other:
            other.execute("CREATE TABLE books (title)")
    else:
        path.write_text("a letter")
    before = path.read_bytes(), path.stat().st_mode
    with pytest.raises(ForeignDatabaseError, match="library.sqlite: is not a database that"):
        open_store(str(path), create)
    assert (path.read_bytes(), path.stat().st_mode) == before and [*tmp_path.iterdir()] == [path]


def test_only_a_server_makes_the_tables(store, address):
    if store.files:
        store.files.file.touch()
    with pytest.raises(ForeignDatabaseError), closing(open_store(address, create=False)) as reader:
        reader.thresholds()
    assert sa.inspect(store.engine).get_table_names() == []


@posix_only
@pytest.mark.parametrize("ending", ["", "-wal", "-shm"])
def test_no_save_goes_into_a_file_that_was_moved_and_none_before_is_lost(tmp_path, ending):
    with closing(open_store(address := str(tmp_path / "a.sqlite"))) as store:
        saved, _ = store.save_review(REVIEW)
        os.rename(address + ending, tmp_path / "moved")
        with pytest.raises(DatabaseError, match="deleted or moved"):
            store.save_review(replace(REVIEW, annotator="B"))
        copy = tmp_path / "copy.sqlite"  # what a kill would leave, without the write-ahead log
        copy.write_bytes((tmp_path / ("a.sqlite" if ending else "moved")).read_bytes())
    with closing(open_store(str(copy))) as store:
        assert list(store.reviews()) == [saved]


def test_a_lost_connection_is_not_taken_for_a_lost_file(store):
    store.save_review(REVIEW)
    store.engine.dispose()
    assert not store.save_review(REVIEW)[1]


def test_thresholds_belong_to_one_model(store):
    store.set_thresholds("v1", {"TITLE": 0.5})
    store.set_thresholds("v1", {"TITLE": 0.5629, "AUTHOR": 1})
    store.set_thresholds("v2", {"TITLE": 0})
    assert store.thresholds() == {"v1": {"TITLE": 0.5629, "AUTHOR": 1}, "v2": {"TITLE": 0}}


def test_a_wrong_password_is_one_line_without_it(postgres):
    with pytest.raises(DatabaseError, match="password authentication failed") as caught:
        open_store(postgres.replace(PASSWORD, "not-the-one")).thresholds()
    assert "not-the-one" not in str(caught.value) and "\n" not in str(caught.value)


spans = st.builds(
    lambda label, start, length: Span(label, start, start + length),
    *(st.sampled_from(LABELS), st.integers(0, 12), st.integers(1, 4)),
)


@given(st.lists(spans, unique=True), st.lists(spans, unique=True))
def test_every_span_is_in_exactly_one_change(shown, final):
    changes = find_changes([Prediction(s.label, s.start, s.end, 1, "", True) for s in shown], final)
    for side, expected in (("before", shown), ("after", final)):
        found = [span for change in changes if (span := getattr(change, side))]
        assert len(found) == len(expected) and set(found) == set(expected)
    assert {c.after for c in changes if c.kind == "accepted"} == set(shown) & set(final)
