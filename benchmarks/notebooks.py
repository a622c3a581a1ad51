"""The quick run notebooks under papermill: on the samples, a tenth of the real data, and all.

The training notebooks give their own times in their reports.
"""

from itertools import islice
from pathlib import Path

from _labkit.files import read_jsonl, write_jsonl

from . import ROOT, Bench

NAMES = "salamanca_adapt", "salamanca_corpus", "tibetan_data"


def tenth(data: Path, folder: Path) -> Path:
    """A data folder with two of the Salamanca works, and every tenth Tibetan record."""
    (folder / "salamanca/works").mkdir(parents=True)
    for work in "salamanca/works/W0004.xml", "salamanca/works/W0033.xml":
        (folder / work).symlink_to(data / work)
    rows = (row for _, row in read_jsonl(data / "tibetan/records.jsonl.xz"))
    write_jsonl(folder / "tibetan/records.jsonl", islice(rows, 0, None, 10))
    return folder


def measure(bench: Bench) -> None:
    options = ["-k", "python3", "--log-level", "ERROR", "--no-progress-bar", "--cwd", ROOT]
    if bench.size != "small":
        if not all((bench.data / name).is_dir() for name in ("salamanca", "tibetan")):
            return print("The notebooks were not timed at this size: it needs the real data.")
        data = tenth(bench.data, bench.scratch / "data") if bench.size == "medium" else bench.data
        options += ["-p", "profile", "cpu", "-p", "data_dir", data]
    for name in NAMES:
        files = ROOT / f"nbs/runs/{name}.ipynb", bench.scratch / "out.ipynb"
        words = "papermill", *files, *options, "-p", "output_dir", bench.scratch / name
        bench.record(f"notebook {name}", command=bench.python("-m", *words, once=True))
