"""What the benchmarks share. Each module has `measure(bench)`, which times its jobs at one size."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median, quantiles
from typing import TypeVar

from _labkit.files import Row, StrPath
from _labkit.timing import measure_command

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "data/samples"
SIZES = "small", "medium", "large"
T = TypeVar("T")


def spread(times: Sequence[float]) -> Row:
    return {"median": median(times), "p95": quantiles(times, n=20, method="inclusive")[-1]}


@dataclass
class Bench:
    """One size of one module's jobs: where they read and write, and what they cost."""

    size: str
    data: Path
    scratch: Path
    repeats: int
    jobs: dict[str, Row] = field(default_factory=dict)
    sources: set[str] = field(default_factory=set)

    def pick(self, *amounts: T) -> T:
        """Of a small, a medium and a large amount, the one for this size."""
        return amounts[SIZES.index(self.size)]

    def source(self, real: str, sample: str) -> Path:
        """A file of the real data, or else a sample. The results name it."""
        found = (self.data / real).exists()
        self.sources.add(real if found else f"samples/{sample}")
        return self.data / real if found else SAMPLES / sample

    def record(self, job: str, **figures: object) -> None:
        self.jobs.setdefault(job, {}).update(figures)
        print(f"{job}, {self.size}: {figures}", flush=True)

    def python(self, *arguments: StrPath, once: bool = False) -> Row:
        """The seconds and peak memory of Python in a fresh process."""
        repeats = self.repeats if self.size == "small" and not once else 1
        return asdict(measure_command(sys.executable, *arguments, repeats=repeats))

    def both(self, job: str, n: int, command: Sequence[str], code: str, **files: StrPath) -> None:
        """Time `command`, with `files` as its options, and `code`, with them as its variables."""
        options = (f"--{name}={path}" for name, path in files.items())
        variables = "".join(f"{name} = {str(path)!r}\n" for name, path in files.items())
        costs = self.python("-m", *command, *options), self.python("-c", variables + code)
        self.record(job, n=n, command=costs[0], library=costs[1])
