"""The service as its clients meet it: start-up, 16 clients at once, and a team's list.

The log is on, in SQLite, and each request has a text that it has not seen. The clients share the
machine with the server. The list is written directly: up to 500 texts with their real suggestions,
each many times with a number added. Eight invented annotators have reviewed half of it.
"""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import sqlalchemy as sa

from tibetan_spans import Extractor
from tibetan_spans.records import Record
from tibetan_spans.service import database as tables
from tibetan_spans.service.reviews import SpanReview, model_version, text_hash
from tibetan_spans.service.store import entry_row, open_store, row_rank
from tibetan_spans.service.worklist import Suggester, entry_names

from . import Bench, spread
from .client import Client, peak_mb, ready_server
from .tibetan import unseen_records

CLIENTS, ANNOTATORS = 16, 8


def many_clients(bench: Bench, texts: list[str]) -> None:
    def work(first: int) -> list[float]:
        with closing(Client(url)) as client:
            bodies = ({"text": f"{texts[i % len(texts)]} {i}"} for i in range(first, n, CLIENTS))
            return [1000 * client.ask("/predict", body)[0] for body in bodies]

    n, start = bench.pick(200, 5000, 20_000), time.perf_counter()
    with ready_server(bench) as (url, process), ThreadPoolExecutor(CLIENTS) as pool:
        ready = time.perf_counter()
        times = [ms for share in pool.map(work, range(CLIENTS)) for ms in share]
        http = {"a_second": n / (time.perf_counter() - ready), "ms": spread(times)}
        with closing(Client(url)) as client:
            http |= {"peak_mb": peak_mb(process), "not_logged": client.metric("spans_log_dropped")}
    bench.record("serve", n=n, start_seconds=ready - start, http=http)


def fill_list(address: str, records: list[Record], listed: int) -> int:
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
            for number in range(first, listed, len(records)):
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


def team(bench: Bench, records: list[Record]) -> None:
    def nexts(**filters: str) -> list[tuple]:
        return [("/next", {"tab": f"tab {n}", "annotator": "a1"} | filters) for n in range(20)]

    address, listed = str(bench.scratch / "list.sqlite"), bench.pick(200, 5000, 44_777)
    bench.record("team", n=listed, text_mb=fill_list(address, records, listed) / 1e6)
    texts = [f"{record.text} {number:05}" for number, record in enumerate(records[:20])]
    words = ["w", "W4", "777", "_001", "44776", "none"] * 3
    requests = {
        "search": [(f"/texts?limit=200&search={word}",) for word in words],
        "by person": [(f"/texts?limit=200&reviewer=a{n}",) for n in range(ANNOTATORS)],
        "by status": [(f"/texts?limit=200&status=reviewed&offset={listed // 3}",)] * 5,
        "next": nexts(),
        "next, with no match": nexts(search="none"),
        "next, among one person's": nexts(reviewer="a2"),
        "progress": [("/progress",)] * 10,
        "save": [("/reviews", {"text": text, "annotator": "b", "spans": []}) for text in texts],
    }
    jobs = {
        "catalogue": ("/catalogue?format=xlsx", "all.xlsx"),
        "dashboard": ("/dashboard", "dashboard.html"),
        "corrections": (None, "corrections.jsonl"),
    }
    with ready_server(bench, database_url=address) as (url, process):
        times = {"page opens": page_seconds(url)} if shutil.which("chromium") else {}
        with closing(Client(url)) as client:
            times |= {name: [client.ask(*one)[0] for one in requests[name]] for name in requests}
            for job, (route, _) in jobs.items():
                if route:
                    bench.record(f"team {job}", http={"seconds": client.ask(route)[0]})
        ms = {name: spread([1000 * s for s in seconds]) for name, seconds in times.items()}
        bench.record("team", ms=ms, peak_mb=peak_mb(process))
    for job, (_, output) in jobs.items():
        command = "tibetan_spans", job, "--database", address, "--output", bench.scratch / output
        bench.record(f"team {job}", n=listed, command=bench.python("-m", *command))


def measure(bench: Bench) -> None:
    records = unseen_records(bench, bench.pick(100, 500, 500))
    many_clients(bench, [record.text for record in records])
    team(bench, records)
