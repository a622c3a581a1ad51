"""Time and memory of `tibetan-spans export` on an Outliner database of the annotators' size.

    python benchmarks/tibetan_export.py [--records N]

It starts a PostgreSQL server of its own. The texts are random phrases of the plain corpus in
data/raw, or else of the samples. One in 1,000 is a megabyte long, and one in 20 repeats the one
before it. The first row only fetches the same rows, which no export can beat. A hundredth of the
records is timed too, and ten times as many with short texts, since whole ones would take 6 GB.
"""

import lzma
import os
import random
import runpy
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import typer

from _labkit.timing import hardware, measure_command

ROOT = Path(__file__).parents[1]
SERVER = runpy.run_path(str(ROOT / "tests/postgres_server.py"))
SEGMENTS_A_DOCUMENT = 12
FETCH = """
import sys
from tibetan_spans.data.database import query_rows
from tibetan_spans.data.sources import OUTLINER_QUERY
for row in query_rows(sys.argv[1], OUTLINER_QUERY): pass
"""
EXPORT = "import sys, tibetan_spans.data.export as m; m.export_records(*sys.argv[1:])"


def texts(count: int, short: bool) -> Iterator[str]:
    """Texts of a few thousand characters, with a long tail; or `short` ones, of 200."""
    real, samples = ROOT / "data/raw/tibetan/plain.txt.xz", ROOT / "data/samples/tibetan/plain.txt"
    plain = lzma.decompress(real.read_bytes()) if real.exists() else samples.read_bytes()
    phrases = [phrase for phrase in plain.decode().split() if len(phrase) > 20]
    phrase_size, rng, text = sum(map(len, phrases)) / len(phrases), random.Random(0), ""
    for number in range(count):
        size = 340_000 if number % 1000 == 500 else 100 + rng.lognormvariate(7.6, 1.2)
        if number % 20 != 19:
            text = " ".join(rng.choices(phrases, k=1 + int((200 if short else size) / phrase_size)))
        yield text


def fill(address: str, count: int, short: bool) -> None:
    """Make Outliner's tables, with `count` annotated segments."""
    source, number = texts(count, short), 0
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


def time_exports(binaries: Path, count: int, short: bool) -> None:
    with SERVER["running_server"](binaries) as address, TemporaryDirectory() as folder:
        fill(address, count, short)
        first, second = Path(folder, "first.jsonl"), Path(folder, "second.jsonl")
        os.environ["PGPASSWORD"] = SERVER["PASSWORD"]
        address = address.replace(f":{SERVER['PASSWORD']}", "")
        export = ["-m", "tibetan_spans", "export", "--input"]
        tasks = {
            "Fetch the rows only": ["-c", FETCH, address],
            "Command, from PostgreSQL": [*export, address, "--output", first],
        }
        if not short:
            tasks["Library, from PostgreSQL"] = ["-c", EXPORT, address, second]
            tasks["Command, from JSONL"] = [*export, first, "--output", second]
        costs = {
            task: measure_command(sys.executable, *arguments) for task, arguments in tasks.items()
        }
        size = f"{count:,} | {first.stat().st_size / 1e6:,.0f}"
    for task, cost in costs.items():
        speed = f"{cost.seconds:.1f} | {count / cost.seconds:,.0f}"
        print(f"| {task} | {size} | {speed} | {cost.peak_mb:.0f} |", flush=True)


def main(records: int = 44_777) -> None:
    """Print the table."""
    if (binaries := SERVER["programs"]()) is None:
        sys.exit("PostgreSQL's server is not installed; .ci/run installs it")
    print(f"{hardware()}\n\n| Task | Records | MB | Seconds | Records a second | Peak MB |")
    print("|---|" + "---:|" * 5)
    for count in (1 + records // 100, records, 10 * records):
        time_exports(binaries, count, short=count > records)


if __name__ == "__main__":
    typer.run(main)
