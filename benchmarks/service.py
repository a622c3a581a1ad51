"""The service as its clients meet it: start-up, sizes, load, memory, and Outliner's titles.

    python benchmarks/service.py [MODEL_FOLDER ...]
    python benchmarks/service.py --team [POSTGRESQL_URL]

The shipped model serves 16 clients, with the log on, in SQLite. Each request has a text that the
log has not seen. The clients share the machine with the server. Every further model folder is
timed on a typical text, while `/health` is asked beside it.

`--team` times the annotators' work on a list of 44,777 texts, in SQLite or in an empty PostgreSQL
database. The list is written directly: 500 texts with their real suggestions, each many times with
a number added. Eight invented annotators have reviewed half of it.
"""

import re
import runpy
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import orjson
import sqlalchemy as sa

from _labkit.timing import hardware, measure_command
from tibetan_spans import Extractor
from tibetan_spans.data.split import split_records
from tibetan_spans.records import Record, read_records
from tibetan_spans.service import database as tables
from tibetan_spans.service.reviews import SpanReview, model_version, text_hash
from tibetan_spans.service.store import entry_row, open_store, row_rank
from tibetan_spans.service.worklist import Suggester, entry_names

ROOT = Path(__file__).parents[1]
serving = runpy.run_path(str(ROOT / "tests/service_process.py"))["serving"]
REAL = ROOT / "data/raw/tibetan/records.jsonl.xz"
SOURCE = REAL if REAL.exists() else ROOT / "data/samples/tibetan/records.jsonl"
CLIENTS, REQUESTS, ROUNDS = 16, 20_000, 4
LISTED, DISTINCT, ANNOTATORS = 44_777, 500, 8
MEGABYTE = 333_334  # Tibetan characters


class Client(HTTPConnection):
    def __init__(self, url: str) -> None:
        super().__init__(url.removeprefix("http://"), timeout=600)

    def ask(self, path: str, body: object = None) -> tuple[float, int, bytes]:
        """The seconds that a request took, its status and its answer."""
        method, data = ("POST", body) if body else ("GET", None)
        data = data if data is None or isinstance(data, bytes) else orjson.dumps(data)
        start = time.perf_counter()
        self.request(method, path, data, {"Content-Type": "application/json"})
        answer = self.getresponse()
        content = answer.read()
        return time.perf_counter() - start, answer.status, content

    def metric(self, name: str) -> float:
        lines = self.ask("/metrics")[2].decode().splitlines()
        return next((float(x.split()[1]) for x in lines if x.startswith(f"{name} ")), float("nan"))


def peak_mb(process: int) -> float:
    """The most memory that a process has held so far, on Linux."""
    status = Path(f"/proc/{process}/status")
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(found[1]) * 1024 / 1e6 if found else float("nan")


def sizes(folder: Path, typical: str, long: str) -> None:
    batch = [f"{typical[:2000]}{typical[-2000:]} {number}" for number in range(1000)]
    bodies = {
        "A typical text": {"text": typical},
        "A text of 1 MB": {"text": long},
        "A text of 10 MB": {"text": long * 10},
        "12 MB of alternating letters and digits": {"text": "ཀ1" * 3_000_000},
        "A batch of 100 texts": {"texts": batch[:100]},
        "A batch of 1,000 texts": {"texts": batch},
    }
    print("| One request to a new server | Status | ms | Its peak MB |\n|---|" + "---:|" * 3)
    for name, body in bodies.items():
        with serving(folder) as (url, process), closing(Client(url)) as client:
            client.ask("/health")
            seconds, status, _ = client.ask("/predict", body)
            time.sleep(1.5)  # for the log to be written
            print(f"| {name} | {status} | {1000 * seconds:,.0f} | {peak_mb(process):.0f} |")
    print()


def load(url: str, texts: list[str], rounds: int = ROUNDS) -> None:
    def work(numbers: range) -> list[tuple[float, int]]:
        with closing(Client(url)) as client:
            bodies = ({"text": f"{texts[n % len(texts)]} {n}"} for n in numbers)
            return [client.ask("/predict", body)[:2] for body in bodies]

    print(f"| Requests, {CLIENTS} clients | A second | Median ms | p95 ms | Errors ", end="")
    print("| Server CPU ms each | Server MB |\n|---|" + "---:|" * 6)
    with closing(Client(url)) as client, ThreadPoolExecutor(CLIENTS) as pool:
        for first in range(0, rounds * (size := REQUESTS // ROUNDS), size):
            shares = [range(first + n, first + size, CLIENTS) for n in range(CLIENTS)]
            cpu, start = client.metric("process_cpu_seconds_total"), time.perf_counter()
            answers = [answer for share in pool.map(work, shares) for answer in share]
            rate = size / (time.perf_counter() - start)
            client.close()  # it may have been idle for too long
            cpu = 1000 * (client.metric("process_cpu_seconds_total") - cpu) / size
            times = [1000 * seconds for seconds, _ in answers]
            errors = sum(status != 200 for _, status in answers)
            memory = client.metric("process_resident_memory_bytes") / 1e6
            print(
                f"| {first + 1:,} to {first + size:,} | {rate:.0f} | {median(times):.0f} "
                f"| {quantiles(times, n=20)[-1]:.0f} | {errors} | {cpu:.1f} | {memory:.0f} |"
            )
        print(f"\nPredictions that the log dropped: {client.metric('spans_log_dropped'):.0f}\n")


def titles(url: str, test: list[Record]) -> None:
    """A title is right if it is, letter for letter, one of those marked in its text."""
    marked = [(r, {r.text[s.start : s.end] for s in r.spans if s.label == "TITLE"}) for r in test]
    with closing(Client(url)) as client:
        right = [
            orjson.loads(client.ask("/ai/generate-title-author", {"content": r.text})[2])["title"]
            in (gold or [None])
            for r, gold in marked
            if gold or r.complete["TITLE"]
        ]
    print(f"Outliner's `title` is right for {sum(right)} of {len(right)} test texts ", end="")
    print(f"({sum(right) / len(right):.1%}).\n")


def one_model(name: str, folder: Path, typical: str, long: str, *options: str) -> None:
    start = time.perf_counter()
    with (
        serving(folder, *options) as (url, _),
        closing(Client(url)) as client,
        closing(Client(url)) as probe,
        ThreadPoolExecutor(1) as pool,
    ):
        while (status := client.ask("/predict", {"text": typical})[1]) == 503:
            time.sleep(0.1)
        if status != 200:
            sys.exit(f"{name}: /predict answered {status}")
        first = time.perf_counter() - start
        timed = pool.submit(lambda: [client.ask("/predict", {"text": t}) for t in (typical, long)])
        checks = [probe.ask("/health")[0]]
        while not timed.done():
            time.sleep(0.05)
            checks.append(probe.ask("/health")[0])
    figures = (*(seconds for seconds, _, _ in timed.result()), max(checks))
    print(f"| {name} | {first:.2f} | " + " | ".join(f"{1000 * x:,.0f}" for x in figures) + " |")


def fill_list(address: str, records: list[Record]) -> int:
    """Write the list, and return the bytes of its texts."""
    extractor, size = Extractor.load(), 0
    suggester = Suggester(extractor, model_version(), extractor.thresholds)
    with closing(open_store(address)) as store:
        for first, record in enumerate(records):
            shared = suggester.suggest(record.text) | {"start": 0, "end": len(record.text) + 6}
            shared |= {"start_confidence": 1, "end_confidence": 1}
            review = SpanReview(record.text, record.spans, f"a{first // 2 % ANNOTATORS}")
            reviews = [review] * (first % 2)
            row = entry_row(shared, record.text, shared["predictions"], reviews)
            shared |= row_rank(row) | {"row": row, "model_version": suggester.version}
            shared |= {k: getattr(review, k) for k in ("annotator", "spans", "complete", "time")}
            shared |= {"annotator_key": review.annotator, "source": "page", "revision": 1}
            rows = []
            for number in range(first, LISTED, len(records)):
                key, name = text_hash(text := f"{record.text} {number:05}"), f"W{number}_001"
                own = dict.fromkeys(("hash", "text_hash", "id", "file_id"), key)
                own |= {"content": text.encode(), "file_name": name, "changes": []}
                rows.append(shared | own | entry_names(name, 1, 1))
                size += len(rows[-1]["content"])
            with store.transaction() as connection:
                for table in (tables.TEXTS, tables.ENTRIES, tables.CATALOGUE):
                    connection.execute(sa.insert(table), rows)
                if reviews:
                    unnumbered = [{k: v for k, v in one.items() if k != "id"} for one in rows]
                    connection.execute(sa.insert(tables.REVIEWS), unnumbered)
    return size


def page_seconds(url: str) -> list[float]:
    """From asking for the page, with an empty cache, to a text's spans, the list and the count."""
    from playwright.sync_api import sync_playwright

    ready = "list.children.length > 100 && tally.textContent && !save.disabled && !save.hidden"
    seconds = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(5):
            page, start = browser.new_page(), time.perf_counter()
            page.goto(url)
            while not page.evaluate(ready):
                time.sleep(0.02)
            seconds.append(time.perf_counter() - start)
            page.close()
    return seconds


def team(folder: Path, records: list[Record], address: str) -> None:
    def report(name: str, seconds: list[float], cpu: float) -> None:
        figures = (median(seconds), max(seconds), cpu / len(seconds))
        print(f"| {name} | " + " | ".join(f"{1000 * x:,.0f}" for x in figures) + " |", flush=True)

    def timed(name: str, requests: list[tuple[str, object]]) -> None:
        before = client.metric("process_cpu_seconds_total")
        answers = [client.ask(*request) for request in requests]
        if failed := [answer for answer in answers if answer[1] >= 300]:
            sys.exit(f"{name}: {failed[0][2].decode()}")
        report(name, [a[0] for a in answers], client.metric("process_cpu_seconds_total") - before)

    def nexts(**filters: str) -> list[tuple[str, object]]:
        return [("/next", {"tab": f"tab {n}", "annotator": "a1"} | filters) for n in range(20)]

    chosen = records[:: max(1, len(records) // DISTINCT)][:DISTINCT]
    print(f"{LISTED:,} texts, {fill_list(address, chosen) / 1e6:.0f} MB\n")
    print("| | Median ms | Slowest ms | Server CPU ms each |\n|---|" + "---:|" * 3)
    with serving(folder, database_url=address) as (url, process), closing(Client(url)) as client:
        before = client.metric("process_cpu_seconds_total")
        seconds = page_seconds(url)
        report("The page opens", seconds, client.metric("process_cpu_seconds_total") - before)
        words = ["w", "W4", "777", "_001", "44776", "none"] * 3
        timed("A search", [(f"/texts?limit=200&search={word}", None) for word in words])
        timed("By person", [(f"/texts?limit=200&reviewer=a{n}", None) for n in range(ANNOTATORS)])
        timed("By status", [("/texts?limit=200&status=reviewed&offset=20000", None)] * 5)
        timed("Next", nexts())
        timed("Next, in a search with no match", nexts(search="none"))
        timed("Next, among one person's", nexts(reviewer="a2"))
        timed("Progress", [("/progress", None)] * 10)
        texts = [f"{record.text} {number:05}" for number, record in enumerate(chosen[:20])]
        timed("A save", [("/reviews", {"text": t, "annotator": "b", "spans": []}) for t in texts])
        for format in ("csv", "xlsx"):
            timed(f"The catalogue as {format.upper()}", [(f"/catalogue?format={format}", None)])
        timed("The dashboard", [("/dashboard", None)])
        lines = [orjson.dumps({"id": r.id, "text": r.text}) for r in chosen]
        parts = [b"\n".join(lines[first : first + 50]) for first in range(0, len(lines), 50)]
        timed("Loading 50 texts", [("/files?name=more.jsonl", part) for part in parts])
        print(f"\nThe server's peak: {peak_mb(process):.0f} MB\n")
        load(url, [record.text for record in records], rounds=1)
    if "://" not in address:
        command = [sys.executable, "-m", "tibetan_spans", "catalogue", "--database", address]
        print("The command, to XLSX:", measure_command(*command, "-o", folder / "all.xlsx"))


def main() -> None:
    records = read_records(SOURCE)
    texts = [record.text for record in records]
    typical = sorted(texts, key=len)[len(texts) // 2]
    long = (typical * (1 + MEGABYTE // len(typical)))[:MEGABYTE]
    print(f"{hardware()}; texts from {SOURCE.relative_to(ROOT)}\n")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if sys.argv[1:2] == ["--team"]:
            return team(folder, records, "".join(sys.argv[2:]) or str(folder / "list.sqlite"))
        print("| Model | Start to first answer, s | Typical text, ms | 1 MB text, ms ", end="")
        print("| Slowest `/health` meanwhile, ms |\n|---|" + "---:|" * 4)
        for name in ("Shipped, new database", "Shipped, restarted"):
            one_model(name, folder, typical, long)
        for name in sys.argv[1:]:
            one_model(name, folder, typical, long, "--model", str(Path(name).resolve()))
        print()
        sizes(folder, typical, long)
        with serving(folder) as (url, process):
            titles(url, split_records(records)["test"])
            load(url, texts)
            print(f"The server's peak under that load: {peak_mb(process):.0f} MB")


if __name__ == "__main__":
    main()
