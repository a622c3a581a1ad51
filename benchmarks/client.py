"""A server of the benchmarks' own on loopback, and a client that times it."""

import re
import runpy
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from tempfile import mkdtemp

import orjson

from _labkit.files import Row

from . import ROOT, Bench

serving = runpy.run_path(str(ROOT / "tests/service_process.py"))["serving"]


class Client(HTTPConnection):
    def __init__(self, url: str) -> None:
        super().__init__(url.removeprefix("http://"), timeout=600)

    def ask(self, path: str, body: object = None) -> tuple[float, bytes]:
        """The seconds that a request took, and its answer, which must be no refusal."""
        method, data = ("POST", body) if body else ("GET", None)
        data = data if data is None or isinstance(data, bytes) else orjson.dumps(data)
        start = time.perf_counter()
        self.request(method, path, data, {"Content-Type": "application/json"})
        answer = self.getresponse()
        content = answer.read()
        if answer.status >= 300:
            raise RuntimeError(f"{path}: {answer.status} {content.decode()}")
        return time.perf_counter() - start, content

    def metric(self, name: str) -> float:
        lines = self.ask("/metrics")[1].decode().splitlines()
        return next((float(x.split()[1]) for x in lines if x.startswith(f"{name} ")), float("nan"))


def peak_mb(process: int) -> float:
    """The most memory that a process has held so far, on Linux."""
    status = Path(f"/proc/{process}/status")
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(found[1]) * 1024 / 1e6 if found else float("nan")


@contextmanager
def ready_server(bench: Bench, **settings: str) -> Iterator[tuple[str, int]]:
    """The URL and process id of a server in a new folder, once its model is loaded."""
    with serving(Path(mkdtemp(dir=bench.scratch)), **settings) as (url, process):
        with closing(Client(url)) as client:
            client.request("GET", "/health")
            while (answer := client.getresponse()).status == 503:
                answer.read()
                time.sleep(0.01)
                client.request("GET", "/health")
        yield url, process


def over_http(bench: Bench, requests: Sequence[tuple]) -> Row:
    """The seconds of these requests, one after another, and the new server's peak memory."""
    with ready_server(bench) as (url, process), closing(Client(url)) as client:
        seconds = sum(client.ask(*request)[0] for request in requests)
        return {"seconds": seconds, "peak_mb": peak_mb(process)}
