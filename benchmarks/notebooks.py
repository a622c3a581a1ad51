"""Time and memory of the quick run notebooks under papermill, beside a notebook that does nothing.

    python benchmarks/notebooks.py

Each runs on the samples and, if data/raw has the real data, on a tenth of it and on all. The
training notebooks give their own times in their reports.
"""

import sys
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

from _labkit.files import read_jsonl, write_jsonl
from _labkit.timing import hardware, measure_command

ROOT = Path(__file__).parents[1]
RAW = ROOT / "data/raw"
NAMES = "salamanca_adapt", "salamanca_corpus", "tibetan_data"


def tenth(folder: Path) -> Path:
    """A data folder with two of the Salamanca works, and every tenth Tibetan record."""
    (folder / "salamanca/works").mkdir(parents=True)
    for work in "salamanca/works/W0004.xml", "salamanca/works/W0033.xml":
        (folder / work).symlink_to(RAW / work)
    rows = (row for _, row in read_jsonl(RAW / "tibetan/records.jsonl.xz"))
    write_jsonl(folder / "tibetan/records.jsonl", islice(rows, 0, None, 10))
    return folder


def cost_of(notebook: Path, data: Path | None = None) -> str:
    """Run `notebook` on `data`, or else on the samples."""
    with TemporaryDirectory() as scratch:
        command = sys.executable, "-m", "papermill", notebook, f"{scratch}/out.ipynb"
        quiet = "-k", "python3", "--log-level", "ERROR", "--no-progress-bar", "--cwd", ROOT
        given = ("-p", "profile", "cpu", "-p", "data_dir", data) if data else ()
        cost = measure_command(*command, *quiet, *given, "-p", "output_dir", scratch)
    return f"{cost.seconds:.1f} s, {cost.peak_mb:.0f} MB"


def main() -> None:
    """Print the table."""
    with TemporaryDirectory() as scratch:
        empty = nbformat.v4.new_notebook(metadata={"language_info": {"name": "python"}})
        nbformat.write(empty, path := Path(scratch, "empty.ipynb"))
        print(f"papermill on {hardware()}; a notebook that does nothing: {cost_of(path)}\n")
        real = (RAW / "salamanca").is_dir() and (RAW / "tibetan").is_dir()
        sizes = [None, tenth(Path(scratch)), RAW] if real else [None]
        print("| Notebook | Samples | A tenth of the real data | All |\n|---|--:|--:|--:|")
        for name in NAMES:
            costs = (cost_of(ROOT / f"nbs/runs/{name}.ipynb", data) for data in sizes)
            print(f"| `{name}` | {' | '.join(costs)} |", flush=True)


if __name__ == "__main__":
    main()
