"""Time and memory of `infer` and `export` on TEI, as command and library.

    python benchmarks/tei.py

The texts are stripped of their editors' expansions and joins. The smallest is a sample; the others
repeat a real work from data/raw, or else that sample. Every time includes start-up.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from lxml import etree

from _labkit.files import StrPath, write_jsonl
from _labkit.timing import hardware, measure_command
from salamanca_abbr.export import tei_rows
from salamanca_abbr.formats.tei_writing import remove_choices
from salamanca_abbr.formats.xml import parse_xml

DATA = Path(__file__).parents[1] / "data"
REAL = DATA / "raw/salamanca/works/W0014.xml"
SAMPLE = DATA / "samples/salamanca/works/S01.xml"
SOURCE = REAL if REAL.exists() else SAMPLE
SIZES = (SAMPLE, 0, 3), (SOURCE, 3, 2), (SOURCE, 30, 1)  # a work, megabytes, and repeats
FIELDS = ("id", "doc_id", "ancestor_id", "is_in_note", "lang", "source_sic")
LIBRARY = {
    "infer": "from salamanca_abbr import Pipeline; Pipeline.load().process(*sys.argv[1:])",
    "export": "from salamanca_abbr.export import export_jsonl; export_jsonl(*sys.argv[1:])",
}


def strip_edition(path: Path) -> bytes:
    """The work without its editors' expansions and joins."""
    tree = parse_xml(path).root.getroottree()
    remove_choices(tree.getroot(), tree.iterfind(".//{*}choice/{*}expan"))
    for element in tree.iter("{*}lb", "{*}pb", "{*}cb"):
        etree.strip_attributes(element, "break", "rendition", "resp", "cert")
    return etree.tostring(tree, encoding="utf-8")


def work_of(path: Path, megabytes: int) -> bytes:
    """The stripped work, its body repeated under new ids."""
    start, body, end = re.split(rb"</?body\b[^>]*>", strip_edition(path))
    times = max(1, round(megabytes * 1e6 / len(body)))
    bodies = (body.replace(b'xml:id="', b'xml:id="c%d-' % number) for number in range(times))
    return b"".join([start, b"<body>", *bodies, b"</body>", end])


def jobs(tei: Path, jsonl: Path, output: Path) -> Iterator[tuple[str, tuple[StrPath, ...]]]:
    """The name of each job, and Python's arguments for it."""
    for job, script in LIBRARY.items():
        yield f"`{job}`, command", ("-m", "salamanca_abbr", job, "-i", tei, "-o", output)
        yield f"`{job}`, library", ("-c", f"import sys; {script}", tei, output)
    yield "`infer`, as JSONL", ("-m", "salamanca_abbr", "infer", "-i", jsonl, "-o", output)


def main() -> None:
    """Print the table."""
    print(f"Default models, text of {SOURCE.stem}, on {hardware()}\n")
    print("| TEI, MB | Lines | Job | Seconds | Peak MB |\n|--:|--:|---|--:|--:|")
    with TemporaryDirectory() as scratch:
        tei, jsonl, output = (Path(scratch, name) for name in ("work.xml", "work.jsonl", "out"))
        for work, megabytes, repeats in SIZES:
            tei.write_bytes(work_of(work, megabytes))
            rows = [{key: row[key] for key in FIELDS} for row in tei_rows(parse_xml(tei))]
            write_jsonl(jsonl, rows)
            size = f"{tei.stat().st_size / 1e6:.2g} | {len(rows):,}"
            for name, arguments in jobs(tei, jsonl, output):
                cost = measure_command(sys.executable, *arguments, repeats=repeats)
                print(f"| {size} | {name} | {cost.seconds:.2f} | {cost.peak_mb:.0f} |", flush=True)


if __name__ == "__main__":
    main()
