"""Time and memory of `infer`, as command and library, on JSONL and on pages; and of `adapt`.

    python benchmarks/salamanca.py

The lines are those of the real works in data/raw, or else of the samples, without their markers.
A longer file repeats whole works under new names. The ALTO book is a real one if data/raw has it,
and else a sample page repeated. Every time includes start-up.
"""

import shutil
import sys
from collections.abc import Iterable, Iterator
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape

from _labkit.files import Row, read_jsonl, write_jsonl
from _labkit.timing import hardware, measure_command
from salamanca_abbr.formats.files import read_documents
from salamanca_abbr.records import CLOSE, OPEN

DATA = Path(__file__).parents[1] / "data"
REAL = DATA / "raw/salamanca/svsal_poco_export.jsonl.xz"
SOURCE = REAL if REAL.exists() else DATA / "samples/lines.jsonl"
ALTO_BOOK = DATA / "raw/editors_files/whole_books/daneau-1577.tar.xz"
ALTO_SAMPLE, ALTO_PAGES = DATA / "samples/editors_files/alto/lines.xml", 422
LINES, PAGES, LINES_A_PAGE = (1, 100_000, 1_000_000), (2, 200, 2000), 40
EDITED_LINES = (300, 30_000)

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


def alto_book(scratch: Path) -> Path:
    """A folder of ALTO pages."""
    folder = scratch / ALTO_BOOK.name.removesuffix(".tar.xz")
    if ALTO_BOOK.exists():
        shutil.unpack_archive(ALTO_BOOK, scratch, filter="data")
        return folder
    folder.mkdir()
    for number in range(ALTO_PAGES):
        shutil.copy(ALTO_SAMPLE, folder / f"{number}.xml")
    return folder


def compare(job: str, lines: int, source: Path, plain: str, suffix: str = "") -> None:
    """Print the cost of `source`, beside that of the script `plain`, which only rewrites it."""
    output, repeats = source.with_name(f"out-{source.name}"), 5 if lines < 1000 else 1
    floor = measure_command(
        sys.executable, "-c", plain, source, output, repeats=3 if lines < 10**6 else 1
    )
    output = output.with_name(output.name + suffix)
    ways = {
        "command": ("-m", "salamanca_abbr", "infer", "--input", source, "--output", output),
        "library": ("-c", LIBRARY, source, output),
    }
    for way, arguments in ways.items():
        cost = measure_command(sys.executable, *arguments, repeats=repeats)
        print(
            f"| {job}, {way} | {cost.seconds:.2f} | {lines / cost.seconds:,.0f} "
            f"| {cost.peak_mb:.0f} | {floor.seconds:.2f} | {cost.seconds / floor.seconds:.1f} |",
            flush=True,
        )


def time_adapt(scratch: Path) -> None:
    """Print the cost of adapting to the first lines of the works."""
    print("\n| `adapt` | Seconds | Peak MB |\n|---|--:|--:|")
    for lines in EDITED_LINES:
        rows = [row for _, row in islice(read_jsonl(SOURCE), lines)]
        write_jsonl(edited := scratch / "edited.jsonl", rows)
        command = "-m", "salamanca_abbr", "adapt", "--input", edited, "--output", scratch / "model"
        cost = measure_command(sys.executable, *command)
        print(f"| {len(rows):,} lines | {cost.seconds:.1f} | {cost.peak_mb:.0f} |", flush=True)


def main() -> None:
    """Print the table."""
    print(f"Default models, lines from {SOURCE.name}, on {hardware()}\n")
    print("| Job | Seconds | Lines/s | Peak MB | Plain parse and rewrite, s | Times that |")
    print("|---|--:|--:|--:|--:|--:|")
    with TemporaryDirectory() as scratch:
        for lines in LINES:
            write_jsonl(source := Path(scratch, "lines.jsonl"), islice(printed_rows(), lines))
            compare(f"JSONL of {lines:,} line{'s' * (lines > 1)}", lines, source, PLAIN_JSON)
        for pages in PAGES:
            book = write_book(Path(scratch, f"{pages}-pages"), pages)
            compare(f"{pages:,} PAGE files of one book", pages * LINES_A_PAGE, book, PLAIN_XML)
        book = alto_book(Path(scratch))
        lines = sum(len(stream) for _, streams in read_documents(book) for stream in streams)
        compare(f"{ALTO_PAGES} ALTO pages", lines, book, PLAIN_XML)
        compare(f"{ALTO_PAGES} ALTO pages to one TEI file", lines, book, PLAIN_XML, ".xml")
        if SOURCE == REAL:  # the sample lines have no gold
            time_adapt(Path(scratch))


if __name__ == "__main__":
    main()
