"""Time each job as command, library and over HTTP, at three sizes, into reports/benchmarks.json."""

import datetime
import importlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import psutil
import typer

from _labkit.files import read_json, write_json
from _labkit.timing import hardware

from . import ROOT, SIZES, Bench

MODULES = "salamanca", "review", "tibetan", "service", "tibetan_export", "notebooks"


def main(
    modules: Annotated[list[str] | None, typer.Argument(help=", ".join(MODULES))] = None,
    size: Annotated[list[str] | None, typer.Option(help=", ".join(SIZES))] = None,
    repeats: Annotated[int, typer.Option(help="Of a small job. The fastest counts.")] = 3,
    data_dir: Path = ROOT / "data/raw",
    output: Path = ROOT / "reports/benchmarks.json",
) -> None:
    """Run on an idle machine. Figures that are not measured again stay in the file."""
    if unknown := {*(modules or ())} - {*MODULES} | {*(size or ())} - {*SIZES}:
        raise typer.BadParameter(", ".join(sorted(unknown)))
    report = read_json(output) if output.exists() else {"runs": {}, "metrics": {}}
    for name in modules or MODULES:
        for one in size or SIZES:
            about = {"date": datetime.date.today().isoformat(), "hardware": hardware()}
            about["busy_percent_before"] = psutil.cpu_percent(interval=1)
            with TemporaryDirectory() as scratch:
                bench = Bench(one, data_dir.resolve(), Path(scratch), repeats)
                importlib.import_module(f"benchmarks.{name}").measure(bench)
            report["runs"][f"{name}, {one}"] = about | {"sources": sorted(bench.sources)}
            for job, figures in bench.jobs.items():
                report["metrics"].setdefault(job, {})[one] = figures
            write_json(output, report)


if __name__ == "__main__":
    typer.run(main)
