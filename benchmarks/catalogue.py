"""Time and memory of reading Tibetan files, and of `tibetan-spans catalogue`.

    python benchmarks/catalogue.py [DATA]

The texts are the collections in DATA (default: data/raw), or else the samples. The command's times
include start-up.
"""

import io
import re
import sys
import time
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import docx
from pyewts import pyewts
from pyewts.ACIP import EWTStoACIPContent

from _labkit.files import read_jsonl, write_jsonl
from _labkit.tables import write_table
from _labkit.timing import hardware, measure_command
from tibetan_spans import AuthorityList, build_catalogue, read_input
from tibetan_spans.formats.scripts import to_unicode

DATA = Path(__file__).parents[1] / "data"
REAL = Path(sys.argv[1] if sys.argv[1:] else DATA / "raw") / "tibetan_collections"
SOURCE = REAL if REAL.exists() else DATA / "samples/tibetan"
VOLUME, TEXTS, ROWS = 1_000_000, 2000, 20_000  # characters, texts of a batch, rows of a table


def seconds(name: str, work) -> None:
    start = time.process_time()
    work()
    print(f"| {name} | {time.process_time() - start:.2f} |", flush=True)


def saved_forms(text: str) -> dict[str, bytes]:
    """`text` in each kind of file."""
    syllable = cache(pyewts().toWylie)
    wylie = re.sub("[\u0f00-\u0f0a\u0f0c-\u0fff]+|་", lambda found: syllable(found[0]), text)
    lines = re.sub("[\0-\t\v-\x1f<&{}\\\\]", "", text).splitlines()
    document = docx.Document()
    for line in lines:
        document.add_paragraph(line)
    document.save(word := io.BytesIO())
    rtf = re.sub("[^\0-~]", lambda found: f"\\u{ord(found[0])}?", "\\par ".join(lines))
    return {
        "plain.txt": text.encode(),
        "wylie.txt": wylie.encode(),
        "acip.act": EWTStoACIPContent(wylie).encode(),
        "word.docx": word.getvalue(),
        "word.rtf": f"{{\\rtf1 {rtf}}}".encode(),
        "tei.xml": f"<TEI><text><p>{'<lb/>'.join(lines)}</p></text></TEI>".encode(),
    }


def read(name: str, data: bytes) -> None:
    for _, text in read_input(name, data):
        to_unicode(text)


def cold(name: str, source: Path, output: Path, *options: str | Path) -> None:
    words = ["-m", "tibetan_spans", "catalogue", "-i", source, "-o", output, *options]
    cost = measure_command(sys.executable, *words, repeats=1)
    print(f"| {name} | {cost.seconds:.2f} | {cost.peak_mb:.0f} |", flush=True)


def main(folder: Path) -> None:
    texts = [row["text"] for _, row in read_jsonl(next(SOURCE.glob("records.jsonl*")))]
    batch = list(islice(cycle(texts), TEXTS))
    forms, persons = saved_forms("\n".join(batch)[:VOLUME]), SOURCE / "persons.tsv"
    (folder / "one.txt").write_text(texts[0], "utf-8")
    write_jsonl(folder / "batch.jsonl", ({"id": n, "text": text} for n, text in enumerate(batch)))

    print(f"{hardware()}; texts from {SOURCE.name}\n\n| Library | CPU seconds |\n|---|---:|")
    for name, data in forms.items():
        (folder / name).write_bytes(data)
        seconds(f"Read a volume: {name}", partial(read, name, data))
    seconds("Load the list of persons", partial(AuthorityList.load, persons))
    rows = []
    seconds("Catalogue a volume", lambda: rows.extend(build_catalogue(folder / "plain.txt")))
    for format in ("csv", "xlsx", "jsonl"):
        many = list(islice(cycle(rows), ROWS))
        seconds(f"Write {ROWS:,} rows: {format}", partial(write_table, io.BytesIO(), many, format))

    print("\n| `catalogue`, from a cold start | Seconds | Peak MB |\n|---|---:|---:|")
    cold("One text", folder / "one.txt", folder / "out.csv")
    cold(
        "One text, with persons, as XLSX",
        folder / "one.txt",
        folder / "out.xlsx",
        "--persons",
        persons,
    )
    for name in forms:
        cold(f"A volume: {name}", folder / name, folder / "out.csv")
    cold(f"{TEXTS:,} texts", folder / "batch.jsonl", folder / "out.csv")
    cold(
        f"{TEXTS:,} texts, with persons",
        folder / "batch.jsonl",
        folder / "out.csv",
        "--persons",
        persons,
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
