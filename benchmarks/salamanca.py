"""`infer` on each format, beside a plain rewrite of the input; `export`, `adapt` and `evaluate`.

The pages are a book that no model has seen, repeated for the large size. JSONL, TEI and the jobs
that need an edition take the Salamanca works, which have more different lines.
"""

import re
import shutil
from collections.abc import Iterable, Iterator
from itertools import count, cycle, islice
from pathlib import Path
from xml.sax.saxutils import escape

from lxml import etree

from _labkit.files import Row, write_jsonl
from salamanca_abbr.export import export_rows
from salamanca_abbr.formats.files import read_documents
from salamanca_abbr.formats.tei_writing import remove_choices
from salamanca_abbr.formats.xml import parse_xml

from . import SAMPLES, Bench

INFER = "salamanca_abbr", "infer"
PROCESS = "from salamanca_abbr import Pipeline\nPipeline.load().process(input, output{})"
EXPORT = "from salamanca_abbr.export import export_jsonl\nexport_jsonl(input, output)"
ADAPT = """
from salamanca_abbr import adapt, load_models, save_models, shipped_folder
from salamanca_abbr.corpus import load_works
save_models(output, *adapt(*load_models(shipped_folder()), load_works(input)))
"""
EVALUATE = """
from salamanca_abbr import Pipeline
from salamanca_abbr.evaluation.report import evaluate_files
evaluate_files(gold, read=Pipeline.load().read)
"""
PLAIN_JSON = """
import json, sys
with open(sys.argv[1], encoding="utf-8") as rows, open(sys.argv[2], "w", encoding="utf-8") as out:
    for row in rows:
        out.write(json.dumps(json.loads(row), ensure_ascii=False) + "\\n")
"""
PLAIN_XML = """
import pathlib, sys
from lxml import etree
source, output = map(pathlib.Path, sys.argv[1:])
output.mkdir(exist_ok=True)
for path in source.iterdir() if source.is_dir() else [source]:
    etree.parse(path).write(output / path.name, encoding="utf-8")
"""
LINES_A_PAGE = 36
UNMARKED = str.maketrans("", "", "⦃⦄")
IDS = "id", "doc_id", "ancestor_id", "nonbreaking_next_line"
PRINTED = "id", "doc_id", "ancestor_id", "is_in_note", "lang"


def edited_rows(bench: Bench) -> Iterator[Row]:
    """Rows without end: the works, over and over under new names."""
    works = cycle(sorted(bench.source("salamanca/works", "salamanca/works").glob("*.xml")))
    for number, work in zip(count(), works):
        for row in export_rows(work):
            yield row | {key: row[key] and f"{row[key]}.{number}" for key in IDS}


def printed(row: Row) -> Row:
    return {key: row[key] for key in PRINTED} | {
        "source_sic": row["source_sic"].translate(UNMARKED)
    }


def alto_book(bench: Bench, pages: int) -> Path:
    """A folder with this many pages of a real book, or else with copies of the sample."""
    real = "editors_files/whole_books/daneau-1577.tar.xz"
    files = [source := bench.source(real, "editors_files/alto/lines.xml")]
    if source.suffix == ".xz":
        shutil.unpack_archive(source, bench.scratch / "unpacked", filter="data")
        found = (bench.scratch / "unpacked").rglob("*.xml")
        files = sorted(found, key=lambda path: [int(n) for n in re.findall(r"\d+", path.stem)])
        files = files[len(files) // 2 :] if pages < len(files) // 2 else files  # past the title
    (folder := bench.scratch / "alto").mkdir()
    for number, file in enumerate(islice(cycle(files), pages)):
        shutil.copyfile(file, folder / f"{number}.xml")
    return folder


def page(texts: Iterable[str]) -> str:
    """A PAGE file as Transkribus exports it, with an outline and a baseline for each line."""
    points = " ".join(f"{x},{x % 7 + 400}" for x in range(100, 1700, 80))
    lines = "".join(
        f'<TextLine id="l{index}" custom="readingOrder {{index:{index};}}">\n'
        f'<Coords points="{points}"/><Baseline points="{points}"/>\n'
        f"<TextEquiv><Unicode>{escape(text)}</Unicode></TextEquiv></TextLine>\n"
        for index, text in enumerate(texts)
    )
    return (
        '<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2013-07-15"><Page>'
        f'<TextRegion id="r" type="paragraph">{lines}</TextRegion></Page></PcGts>'
    )


def strip_edition(path: Path) -> bytes:
    """The work without its editors' expansions and joins."""
    tree = parse_xml(path).root.getroottree()
    remove_choices(tree.getroot(), tree.iterfind(".//{*}choice/{*}expan"))
    for element in tree.iter("{*}lb", "{*}pb", "{*}cb"):
        etree.strip_attributes(element, "break", "rendition", "resp", "cert")
    return etree.tostring(tree, encoding="utf-8")


def repeated(work: bytes, megabytes: int) -> bytes:
    """The work, its body repeated under new ids."""
    start, body, end = re.split(rb"</?body\b[^>]*>", work)
    times = max(1, round(megabytes * 1e6 / len(body)))
    bodies = (body.replace(b'xml:id="', b'xml:id="c%d-' % number) for number in range(times))
    return b"".join([start, b"<body>", *bodies, b"</body>", end])


def infer(bench: Bench, job: str, n: int, source: Path, plain: str, output: str) -> None:
    bench.both(job, n, INFER, PROCESS.format(""), input=source, output=bench.scratch / output)
    bench.record(job, rewrite=bench.python("-c", plain, source, bench.scratch / f"plain-{output}"))


def measure(bench: Bench) -> None:
    scratch, lines = bench.scratch, bench.pick(100, 100_000, 1_000_000)
    write_jsonl(jsonl := scratch / "lines.jsonl", map(printed, islice(edited_rows(bench), lines)))
    infer(bench, "infer JSONL", lines, jsonl, PLAIN_JSON, "out.jsonl")

    alto = alto_book(bench, pages := bench.pick(4, 422, 2000))
    infer(bench, "infer ALTO", pages, alto, PLAIN_XML, "out-alto")
    infer(bench, "infer ALTO to TEI", pages, alto, PLAIN_XML, "book.xml")
    options, code = (*INFER, "--reading-text"), PROCESS.format(", reading_text=True")
    bench.both("infer ALTO to text", pages, options, code, input=alto, output=scratch / "book.txt")
    (folder := scratch / "page").mkdir()
    for number, (_, streams) in enumerate(read_documents(alto)):
        texts = [line.text for stream in streams for line in stream]
        for first in range(0, len(texts), LINES_A_PAGE):
            name = f"book{number}_{first // LINES_A_PAGE}.xml"
            (folder / name).write_text(page(texts[first : first + LINES_A_PAGE]), "utf-8")
    infer(bench, "infer PAGE", len(list(folder.iterdir())), folder, PLAIN_XML, "out-page")

    work, megabytes = SAMPLES / "salamanca/works/S01.xml", bench.pick(0, 3, 30)
    if megabytes:
        work = bench.source("salamanca/works/W0014.xml", "salamanca/works/S01.xml")
    (tei := scratch / "work.xml").write_bytes(repeated(strip_edition(work), megabytes))
    infer(bench, "infer TEI", lines := len(list(export_rows(tei))), tei, PLAIN_XML, "out.xml")
    rows = scratch / "exported.jsonl"
    bench.both("export TEI", lines, ("salamanca_abbr", "export"), EXPORT, input=tei, output=rows)

    write_jsonl(rows, islice(edited_rows(bench), lines := bench.pick(300, 10_000, 100_000)))
    model = scratch / "model"
    bench.both("adapt", lines, ("salamanca_abbr", "adapt"), ADAPT, input=rows, output=model)
    bench.both("evaluate lines", lines, ("salamanca_abbr", "evaluate"), EVALUATE, gold=rows)
