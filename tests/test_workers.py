"""Work that spreads over processes gives what one process gives."""

import math
import os
import zlib
from collections import deque
from contextlib import closing
from functools import partial
from itertools import chain, count, groupby, islice, starmap
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from _labkit import workers
from _labkit.errors import InputError
from _labkit.files import write_jsonl
from salamanca_abbr import Pipeline, long_books
from salamanca_abbr.records import Line, Reading
from tibetan_spans import Extractor
from tibetan_spans.formats.texts import InputText
from tibetan_spans.service import worklist
from tibetan_spans.service.store import open_store

LINES = (Path(__file__).parents[1] / "data/samples/lines.txt").read_text("utf-8").splitlines()


def test_short_work_stays_in_this_process():
    assert set(workers.parallel_map(lambda _: os.getpid(), range(20))) == {os.getpid()}


def test_long_work_leaves_in_order_and_little_is_taken_ahead(monkeypatch):
    monkeypatch.setattr(workers, "ALONE_SECONDS", 0)
    endless = count()
    results = workers.parallel_map(lambda number: (number, os.getpid()), endless, 2)
    numbers, processes = zip(*islice(results, 9), strict=True)
    results.close()
    assert numbers == tuple(range(9)) and os.getpid() not in processes
    assert next(endless) <= 12


def test_a_workers_error_reaches_the_caller(monkeypatch):
    def refuse_three(number):
        if number == 3:
            raise InputError("three")

    monkeypatch.setattr(workers, "ALONE_SECONDS", 0)
    with pytest.raises(InputError, match="three"):
        list(workers.parallel_map(refuse_three, range(6), 2))
    with pytest.raises(InputError, match="workers must be 1 or more"):
        list(workers.parallel_map(len, [], 0))


def test_books_and_their_parts_come_out_the_same_on_two_processes(monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "ALONE_SECONDS", 0)
    monkeypatch.setattr("salamanca_abbr.formats.files._BATCH_LINES", 1)
    in_parts = partial(long_books.read_in_parts, max_lines=len(LINES) - 2)
    monkeypatch.setattr("salamanca_abbr.pipeline.read_in_parts", in_parts)
    rows = [
        {"id": f"{book}.{number}", "doc_id": book, "source_sic": line}
        for book in range(6)
        for number, line in enumerate(LINES[book:])
    ]
    write_jsonl(tmp_path / "in.jsonl", rows)
    (tmp_path / "list.txt").write_text("nō nequaquam", "utf-8")
    pipeline = Pipeline.load(overrides=tmp_path / "list.txt")
    for number in (1, 2):
        pipeline.process(tmp_path / "in.jsonl", tmp_path / f"{number}.jsonl", workers=number)
    result = (tmp_path / "2.jsonl").read_text("utf-8")
    assert result == (tmp_path / "1.jsonl").read_text("utf-8") and "nequaquam" in result


def fickle(documents):
    """Each reading depends on all that is read with it, so a guess at a cut often misleads."""

    def reading(line, last):
        odds = zlib.crc32(repr((line, documents)).encode()) % 100 / 100
        return Reading(line, (), not last and odds < float(line.lang), odds)

    return [[[reading(x, x is stream[-1]) for x in stream] for stream in d] for d in documents]


def part_by_part(document, most):
    """The readings of a long document, with no part begun before the last has ended."""
    lines, done = [(number, line) for number, stream in enumerate(document) for line in stream], []
    while left := len(lines) - len(done):
        size = math.ceil(left / math.ceil(left / most))
        runs = groupby(lines[len(done) : len(done) + size + 4], lambda pair: pair[0])
        part = list(chain(*fickle([[[line for _, line in run] for _, run in runs]])[0]))[:size]
        while part and part[-1].joins_next:
            part.pop()
        most *= 1 if part else 2
        done += part
    return list(long_books.split_into_streams(done, document))


@settings(max_examples=150)
@given(
    st.lists(
        st.lists(st.lists(st.integers(0, 25), max_size=3), min_size=1, max_size=2), max_size=3
    ),
    st.sampled_from(["0.1", "0.5", "0.9"]),
    st.integers(1, 12),
    st.integers(0, 5),
)
def test_parts_sent_ahead_give_what_they_give_in_turn(shape, joining, most, ahead):
    def read_ahead(function, items, _):
        results = map(function, items)
        waiting = deque(islice(results, ahead + 1))
        while waiting:
            yield waiting.popleft()
            waiting += islice(results, 1)

    batches = [
        [[[Line(str(n), joining) for n in range(size)] for size in sizes] for sizes in batch]
        for batch in shape
    ]
    expected = [
        fickle(batch) if sum(chain(*sizes)) <= most else [part_by_part(d, most) for d in batch]
        for batch, sizes in zip(batches, shape, strict=True)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(long_books, "parallel_map", read_ahead)
        patch.setattr(long_books, "_PROBE_LINES", 3)
        found = [
            list(map(list, read)) for read in long_books.read_in_parts(fickle, batches, 2, most)
        ]
    assert found == expected


def test_many_tibetan_texts_come_out_as_one_by_one(monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "ALONE_SECONDS", 0)
    text = (Path(__file__).parents[1] / "data/samples/tibetan/text.txt").read_text("utf-8")
    texts = [" " * (500_000 + number) + text for number in range(5)]
    write_jsonl(tmp_path / "in.jsonl", ({"id": n, "text": t} for n, t in enumerate(texts)))
    extractor = Extractor.load()
    extractor.process(tmp_path / "in.jsonl", tmp_path / "all.jsonl")
    found = enumerate(map(extractor.extract, texts))
    each = [{"id": n, "script": "tibetan", "texts": f.texts, "spans": f.spans} for n, f in found]
    write_jsonl(tmp_path / "each.jsonl", each)
    assert each[4]["spans"]
    assert (tmp_path / "all.jsonl").read_bytes() == (tmp_path / "each.jsonl").read_bytes()
    assert extractor.predict_all(texts) == [row["spans"] for row in each]


def test_a_list_loaded_by_two_processes_is_the_same(monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "ALONE_SECONDS", 0)
    monkeypatch.setattr(worklist, "_LOAD_SIZE", 1)
    text = (Path(__file__).parents[1] / "data/samples/tibetan/text.txt").read_text("utf-8")
    # A file comes twice while it is still being cut, and another takes its name.
    named = [("a", text), ("a", text), ("empty", " "), ("a", f" {text}"), ("b", text * 2)]
    extractor, results = Extractor.load(), []
    suggester = worklist.Suggester(extractor, "v", extractor.thresholds)
    for number in (1, 2):
        with closing(open_store(str(tmp_path / f"{number}.sqlite"))) as store:
            work = worklist.WorkList(store)
            loaded = work.load_inputs(starmap(InputText, named), suggester, workers=number)
            results.append((loaded.added, sorted(loaded.notes), [*map(work.open, loaded.ids)]))
    assert results[0] == results[1]
    assert results[0][0] == len(results[0][2]) - 1
