"""Time and memory of `salamanca-abbr infer` on JSONL and on a folder of PAGE files.

    python benchmarks/salamanca.py [--large]

The lines are those of the real works in data/raw, or else of the samples, without their markers.
A longer file repeats whole works under new names. Every time includes start-up.
"""

import sys
from collections.abc import Iterable, Iterator
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated
from xml.sax.saxutils import escape

import typer

from _labkit.files import Row, read_jsonl, write_jsonl
from _labkit.timing import Cost, hardware, measure
from salamanca_abbr.records import CLOSE, OPEN

DATA = Path(__file__).parents[1] / "data"
REAL = DATA / "raw/salamanca/svsal_poco_export.jsonl.xz"
SOURCE = REAL if REAL.exists() else DATA / "samples/lines.jsonl"
LINES_A_PAGE = 40

PLAIN_JSON = """
import json, sys
with open(sys.argv[1], encoding="utf-8") as rows, open(sys.argv[2], "w", encoding="utf-8") as out:
    for row in rows:
        out.write(json.dumps(json.loads(row), ensure_ascii=False) + "\\n")
"""
PLAIN_XML = """
import pathlib, sys
from lxml import etree
pathlib.Path(sys.argv[2]).mkdir(exist_ok=True)
for path in pathlib.Path(sys.argv[1]).iterdir():
    etree.parse(path).write(pathlib.Path(sys.argv[2], path.name), encoding="utf-8")
"""
LIBRARY = """
import sys
from salamanca_abbr import Pipeline
Pipeline.load().process(*sys.argv[1:])
"""


def printed_rows() -> Iterator[Row]:
    """Rows without end: the works, over and over."""
    works = [row for _, row in read_jsonl(SOURCE)]
    for copy in count():
        for row in works:
            yield {
                "id": f"{row['id']}.{copy}",
                "doc_id": f"{row['doc_id']}.{copy}",
                **{key: row[key] for key in ("ancestor_id", "is_in_note", "lang") if key in row},
                "source_sic": row["source_sic"].replace(OPEN, "").replace(CLOSE, ""),
            }


def page(rows: Iterable[Row]) -> str:
    """A PAGE file as Transkribus exports it, with an outline and a baseline for each line."""
    points = " ".join(f"{x},{x % 7 + 400}" for x in range(100, 1700, 80))
    lines = "".join(
        f'<TextLine id="l{index}" custom="readingOrder {{index:{index};}}">\n'
        f'<Coords points="{points}"/><Baseline points="{points}"/>\n'
        f"<TextEquiv><Unicode>{escape(row['source_sic'])}</Unicode></TextEquiv></TextLine>\n"
        for index, row in enumerate(rows)
    )
    return (
        '<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2013-07-15"><Page>'
        f'<TextRegion id="r" type="paragraph">{lines}</TextRegion></Page></PcGts>'
    )


def write_book(folder: Path, pages: int) -> Path:
    """One book of consecutive pages."""
    folder.mkdir()
    rows = printed_rows()
    for number in range(pages):
        (folder / f"book_{number:04}.xml").write_text(page(islice(rows, LINES_A_PAGE)), "utf-8")
    return folder


def print_row(job: str, lines: int, cost: Cost, floor: Cost) -> None:
    """One row of the table; `floor` is the cost of only parsing and rewriting the input."""
    print(
        f"| {job} | {cost.seconds:.2f} | {lines / cost.seconds:,.0f} | {cost.peak_mb:.0f} "
        f"| {floor.seconds:.2f} | {cost.seconds / floor.seconds:.1f} |",
        flush=True,
    )


def compare(job: str, lines: int, source: Path, plain: str, repeats: int = 1) -> Cost:
    """Time the command on `source`, and give the cost of the script `plain`."""
    output = source.with_name(f"out-{source.name}")
    floor = measure(sys.executable, "-c", plain, source, output, repeats=3)
    command = sys.executable, "-m", "salamanca_abbr", "infer"
    cost = measure(*command, "--input", source, "--output", output, repeats=repeats)
    print_row(job, lines, cost, floor)
    return floor


def main(large: Annotated[bool, typer.Option(help="Also 1,000,000 lines.")] = False) -> None:
    """Print the table."""
    print(f"Default models, lines from {SOURCE.name}, on {hardware()}\n")
    print("| Job | Seconds | Lines/s | Peak MB | Plain parse and rewrite, s | Times that |")
    print("|---|--:|--:|--:|--:|--:|")
    with TemporaryDirectory() as scratch:
        source, output = Path(scratch, "lines.jsonl"), Path(scratch, "out.jsonl")
        for lines in (1, 100_000, 1_000_000) if large else (1, 100_000):
            write_jsonl(source, islice(printed_rows(), lines))
            job, repeats = ("One line", 5) if lines == 1 else (f"{lines:,} lines", 1)
            floor = compare(f"{job} of JSONL, command", lines, source, PLAIN_JSON, repeats)
            if lines <= 100_000:
                cost = measure(sys.executable, "-c", LIBRARY, source, output, repeats=repeats)
                print_row(f"{job} of JSONL, library", lines, cost, floor)
        for pages in (200, 2000):
            book = write_book(Path(scratch, f"{pages}-pages"), pages)
            compare(f"{pages:,} PAGE files, one book", pages * LINES_A_PAGE, book, PLAIN_XML)


if __name__ == "__main__":
    typer.run(main)
