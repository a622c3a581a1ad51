"""`predict`, `catalogue` and `evaluate`, on single texts and on a volume in each kind of file.

The texts are of collections that training never saw. The commands' and the library's times include
start-up; over HTTP the server is already running.
"""

import io
import re
import time
from dataclasses import replace
from functools import cache
from itertools import cycle, islice

import docx
import orjson
from pyewts import pyewts
from pyewts.ACIP import EWTStoACIPContent

from tibetan_spans import Extractor
from tibetan_spans.default.corpus import read_collections
from tibetan_spans.records import Record, read_records, write_records

from . import Bench, spread
from .client import over_http

PREDICT, CATALOGUE = ("tibetan_spans", "predict"), ("tibetan_spans", "catalogue")
PROCESS = "from tibetan_spans import Extractor\nExtractor.load().process(input, output)"
BUILD = "from tibetan_spans import build_catalogue\nbuild_catalogue(input, output{})"
EVALUATE = """
from tibetan_spans import Extractor
from tibetan_spans.evaluation.summary import evaluate
from tibetan_spans.records import read_records
evaluate(records := read_records(gold), Extractor.load().predict_all(r.text for r in records))
"""
BATCH = 100  # texts in a request


def unseen_records(bench: Bench, count: int) -> list[Record]:
    """`count` records of the test collections, each under an id of its own."""
    source = bench.source("tibetan_collections", "tibetan/records.jsonl")
    found = read_collections(source).parts["test"] if source.is_dir() else read_records(source)
    chosen = islice(cycle(found[:: max(1, len(found) // count)]), count)
    return [replace(record, id=str(number)) for number, record in enumerate(chosen)]


def saved_forms(text: str) -> dict[str, bytes]:
    """`text` in each kind of file."""
    syllable = cache(pyewts().toWylie)
    wylie = re.sub("[\u0f00-\u0f0a\u0f0c-\u0fff]+|་", lambda found: syllable(found[0]), text)
    lines = re.sub("[\0-\t\v-\x1f<&{}\\\\]", "", text).splitlines()
    document = docx.Document()
    for line in lines:
        document.add_paragraph(line)
    document.save(word := io.BytesIO())
    rtf = re.sub("[^\0-~]", lambda found: f"\\u{ord(found[0])}?", "\\par ".join(lines))
    return {
        "plain.txt": text.encode(),
        "wylie.txt": wylie.encode(),
        "acip.act": EWTStoACIPContent(wylie).encode(),
        "word.docx": word.getvalue(),
        "word.rtf": f"{{\\rtf1 {rtf}}}".encode(),
        "tei.xml": f"<TEI><text><p>{'<lb/>'.join(lines)}</p></text></TEI>".encode(),
    }


def texts(bench: Bench) -> None:
    records = unseen_records(bench, n := bench.pick(10, 2000, 20_000))
    write_records(rows := bench.scratch / "rows.jsonl", records)
    spans, table = bench.scratch / "spans.jsonl", bench.scratch / "catalogue.xlsx"
    # The number keeps the service from taking a repeated text for one that it has stored.
    numbered = [{"id": record.id, "text": f"{record.text} {record.id}"} for record in records]
    batches = [numbered[first : first + BATCH] for first in range(0, n, BATCH)]

    bench.both("predict texts", n, PREDICT, PROCESS, input=rows, output=spans)
    asked = [("/predict", {"texts": [row["text"] for row in batch]}) for batch in batches]
    bench.record("predict texts", http=over_http(bench, asked))
    extractor, times = Extractor.load(), []
    for record in records[:2000]:
        start = time.process_time()
        extractor.predict(record.text)
        times.append(1000 * (time.process_time() - start))
    bench.record("predict texts", loaded_cpu_ms=spread(times))

    bench.both("catalogue texts", n, CATALOGUE, BUILD.format(""), input=rows, output=table)
    asked = [("/files?name=rows.jsonl", b"\n".join(map(orjson.dumps, rows))) for rows in batches]
    bench.record("catalogue texts", http=over_http(bench, [*asked, ("/catalogue?format=xlsx",)]))
    persons = bench.source("tibetan_collections/persons.tsv", "tibetan/persons.tsv")
    files = {"input": rows, "output": table, "persons": persons}
    bench.both("catalogue with persons", n, CATALOGUE, BUILD.format(", persons"), **files)
    load = "load", "--input", rows, "--database", bench.scratch / "list.sqlite"
    bench.record("load", n=n, command=bench.python("-m", "tibetan_spans", *load, once=True))
    bench.both("evaluate spans", n, ("tibetan_spans", "evaluate"), EVALUATE, gold=rows)


def volumes(bench: Bench) -> None:
    whole = "\n".join(record.text for record in unseen_records(bench, 2000))
    spans, table = bench.scratch / "spans.jsonl", bench.scratch / "catalogue.csv"
    text = whole[: bench.pick(30_000, 300_000, 3_000_000)]
    (file := bench.scratch / "volume.txt").write_text(text, "utf-8")
    bench.both("predict a volume", len(text), PREDICT, PROCESS, input=file, output=spans)
    bench.record("predict a volume", http=over_http(bench, [("/predict", {"text": text})]))
    text = text[: len(text) // 3]  # as RTF, a longer one would be too large a request
    for name, data in saved_forms(text).items():
        (file := bench.scratch / name).write_bytes(data)
        job, asked = f"catalogue {name}", [(f"/files?name={name}", data), ("/catalogue",)]
        bench.both(job, len(text), CATALOGUE, BUILD.format(""), input=file, output=table)
        bench.record(job, http=over_http(bench, asked))


def measure(bench: Bench) -> None:
    texts(bench)
    volumes(bench)
