"""`tibetan-spans export` from an Outliner database, beside only fetching the same rows.

It starts a PostgreSQL server of its own. The texts are random phrases of the plain corpus. One in
1,000 is a megabyte long, and one in 20 repeats the one before it. The medium size is that of the
annotators' database. The large one has short texts, since whole ones would take 6 GB.
"""

import lzma
import os
import random
import runpy
from collections.abc import Iterator
from itertools import islice

import psycopg

from . import ROOT, Bench

SERVER = runpy.run_path(str(ROOT / "tests/postgres_server.py"))
SEGMENTS_A_DOCUMENT = 12
FETCH = """
import sys
from tibetan_spans.data.database import query_rows
from tibetan_spans.data.sources import OUTLINER_QUERY
for row in query_rows(sys.argv[1], OUTLINER_QUERY): pass
"""
EXPORT = "from tibetan_spans.data.export import export_records\nexport_records(input, output)"


def texts(bench: Bench, count: int, short: bool) -> Iterator[str]:
    """Texts of a few thousand characters, with a long tail; or `short` ones, of 200."""
    source = bench.source("tibetan/plain.txt.xz", "tibetan/plain.txt")
    plain = lzma.decompress(source.read_bytes()) if source.suffix == ".xz" else source.read_bytes()
    phrases = [phrase for phrase in plain.decode().split() if len(phrase) > 20]
    phrase_size, rng, text = sum(map(len, phrases)) / len(phrases), random.Random(0), ""
    for number in range(count):
        size = 340_000 if number % 1000 == 500 else 100 + rng.lognormvariate(7.6, 1.2)
        if number % 20 != 19:
            text = " ".join(rng.choices(phrases, k=1 + int((200 if short else size) / phrase_size)))
        yield text


def fill(address: str, source: Iterator[str]) -> None:
    """Make Outliner's tables, with an annotated segment for each text."""
    number = 0
    with psycopg.connect(address) as database:
        database.execute(SERVER["OUTLINER_TABLES"])
        while batch := list(islice(source, SEGMENTS_A_DOCUMENT)):
            document, start = f"d{number}", 0
            insert = "INSERT INTO outliner_documents VALUES (%s, NULL, %s, 'approved')"
            database.execute(insert, [document, "".join(batch)])
            with database.cursor().copy("COPY outliner_segments FROM STDIN") as table:
                for text in batch:
                    end, number = start + len(text), number + 1
                    segment = [f"s{number}", document, number, "TEXT", start, end, None, True]
                    title, author = [text[:12], start, start + 12], [text[-8:], end - 8, end]
                    table.write_row(segment + title + author)
                    start = end
        database.execute("ANALYZE")


def measure(bench: Bench) -> None:
    if (binaries := SERVER["programs"]()) is None:
        return print("The export was not timed: it needs PostgreSQL, which .ci/run installs.")
    n, command = bench.pick(448, 44_777, 447_770), ("tibetan_spans", "export")
    first, second = bench.scratch / "first.jsonl", bench.scratch / "second.jsonl"
    with SERVER["running_server"](binaries) as address:
        fill(address, texts(bench, n, short=bench.size == "large"))
        os.environ["PGPASSWORD"] = SERVER["PASSWORD"]
        address = address.replace(f":{SERVER['PASSWORD']}", "")
        bench.both("export PostgreSQL", n, command, EXPORT, input=address, output=first)
        bench.record("export PostgreSQL", fetch=bench.python("-c", FETCH, address))
    bench.both("export records", n, command, EXPORT, input=first, output=second)
