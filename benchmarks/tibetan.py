"""Time and memory of finding spans: the library, `tibetan-spans predict` and `evaluate`.

    python benchmarks/tibetan.py

The texts are the corpus in data/raw, or else the samples. The command's times include start-up.
"""

import sys
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from _labkit.timing import hardware, measure_command
from tibetan_spans import Extractor
from tibetan_spans.records import Record, read_records, write_records

DATA = Path(__file__).parents[1] / "data"
REAL = DATA / "raw/tibetan/records.jsonl.xz"
SOURCE = REAL if REAL.exists() else DATA / "samples/tibetan/records.jsonl"
MEGABYTE = 333_334  # Tibetan characters
TEXTS, TEST_TEXTS = 2000, 500  # the usual sizes
COMMAND = ["-m", "tibetan_spans"]
FIRST_ANSWER = "from tibetan_spans import Extractor; Extractor.load().predict('ཀ་ཁ།')"
PROCESS = "import sys, tibetan_spans; tibetan_spans.Extractor.load().process(*sys.argv[1:])"


def milliseconds(extractor: Extractor, text: str) -> float:
    start = time.process_time()
    extractor.predict(text)
    return 1000 * (time.process_time() - start)


def lengthened(text: str, length: int) -> str:
    """`text` with its middle repeated until it has about `length` characters."""
    third = len(text) // 3
    return text[:third] + text[third:-third] * (length // third) + text[-third:]


def library(texts: list[str]) -> None:
    extractor, volume = Extractor.load(), "\n".join(texts * 20)[:1_000_000]
    cases = {
        f"{len(texts):,} texts of the corpus": texts,
        "One text of 10,000 syllables": [lengthened(text, 40_000) for text in texts[:200]],
        "One text of 10 MB": [lengthened(texts[0], 10 * MEGABYTE)] * 5,
        f"A volume of a million characters ({len(extractor.find_texts(volume))} texts)": [volume]
        * 5,
        "1 MB with no Tibetan": ["lorem ipsum, " * 77_000] * 20,
        "12 MB of alternating letters and digits": ["ཀ1" * 3_000_000] * 5,
    }
    print("| `Extractor.predict`, one core | Mean ms | p95 ms |\n|---|---:|---:|")
    for name, case in cases.items():
        times = [milliseconds(extractor, text) for text in case]
        print(f"| {name} | {np.mean(times):.1f} | {np.percentile(times, 95):.1f} |")


def cold(name: str, *arguments: str | Path, repeats: int = 1) -> None:
    cost = measure_command(sys.executable, *arguments, repeats=repeats)
    print(f"| {name} | {cost.seconds:.2f} | {cost.peak_mb:.0f} |", flush=True)


def from_files(records: list[Record], long: str, folder: Path) -> None:
    text, rows, output = folder / "text.txt", folder / "rows.jsonl", folder / "spans.jsonl"
    print("\n| From a cold start | Seconds | Peak MB |\n|---|---:|---:|")
    cold("Library: import, load, first answer", "-c", FIRST_ANSWER, repeats=3)
    for name, content in {
        "one text": records[0].text,
        "a volume of 1 MB": long,
        "of 10 MB": long * 10,
    }.items():
        text.write_text(content, "utf-8")
        cold(f"`predict`: {name}", *COMMAND, "predict", "--input", text, repeats=3)
    for count in (TEXTS, 10 * TEXTS):
        write_records(rows, numbered(records, count))
        cold(f"`Extractor.process`: {count:,} texts", "-c", PROCESS, rows, output)
        cold(f"`predict`: {count:,} texts", *COMMAND, "predict", "-i", rows, "-o", output)
    for count in (TEST_TEXTS // 10, TEST_TEXTS, 10 * TEST_TEXTS):
        write_records(rows, numbered(records, count))
        cold(f"`evaluate`: {count:,} texts", *COMMAND, "evaluate", "--gold", rows)


def numbered(records: list[Record], count: int) -> list[Record]:
    """`count` records from all over `records`, each under an id of its own."""
    spread = islice(cycle(records[:: 1 + len(records) // count]), count)
    return [replace(record, id=str(number)) for number, record in enumerate(spread)]


def main() -> None:
    records = read_records(SOURCE)
    texts = [record.text for record in numbered(records, TEXTS)]
    long = "".join(texts)[:MEGABYTE]
    print(f"{hardware()}; texts from {SOURCE.relative_to(DATA.parent)}\n")
    library(texts)
    with TemporaryDirectory() as folder:
        from_files(records, long, Path(folder))


if __name__ == "__main__":
    main()
