"""Time and memory of `salamanca-abbr infer` on TEI, beside the same lines as JSONL.

    python benchmarks/tei.py

The text is a real work from data/raw, or else a sample, stripped of its editors' expansions and
joins and repeated up to each size. Every time includes start-up.
"""

import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from _labkit.files import write_jsonl
from _labkit.timing import hardware, measure
from salamanca_abbr.evaluation.tei_trial import stripped
from salamanca_abbr.export import tei_rows
from salamanca_abbr.formats.xml import parse_xml

DATA = Path(__file__).parents[1] / "data"
REAL = DATA / "raw/salamanca/works/W0014.xml"
SOURCE = REAL if REAL.exists() else DATA / "samples/salamanca/works/S01.xml"
FIELDS = ("id", "doc_id", "ancestor_id", "is_in_note", "lang", "source_sic")


def work_of(megabytes: int) -> bytes:
    """The stripped work, its body repeated under new ids."""
    start, body, end = re.split(rb"</?body\b[^>]*>", stripped(parse_xml(SOURCE)))
    times = max(1, round(megabytes * 1e6 / len(body)))
    bodies = (body.replace(b'xml:id="', b'xml:id="c%d-' % number) for number in range(times))
    return b"".join([start, b"<body>", *bodies, b"</body>", end])


def main() -> None:
    """Print the table."""
    print(f"Default models, text of {SOURCE.stem}, on {hardware()}\n")
    print("| MB | Lines | TEI, s | Peak MB | JSONL, s | Peak MB | TEI over JSONL | Export, s |")
    print("|--:|--:|--:|--:|--:|--:|--:|--:|")
    with TemporaryDirectory() as scratch:
        tei, jsonl, output = (Path(scratch, name) for name in ("work.xml", "work.jsonl", "out"))
        for megabytes, repeats in ((3, 3), (30, 1)):
            tei.write_bytes(work_of(megabytes))
            rows = [{key: row[key] for key in FIELDS} for row in tei_rows(parse_xml(tei))]
            write_jsonl(jsonl, rows)
            as_tei, as_jsonl, export = (
                measure(
                    *(sys.executable, "-m", "salamanca_abbr", job),
                    *("--input", source, "--output", output),
                    repeats=repeats,
                )
                for job, source in (("infer", tei), ("infer", jsonl), ("export", tei))
            )
            print(
                f"| {tei.stat().st_size / 1e6:.1f} | {len(rows):,} "
                f"| {as_tei.seconds:.2f} | {as_tei.peak_mb:.0f} "
                f"| {as_jsonl.seconds:.2f} | {as_jsonl.peak_mb:.0f} "
                f"| {as_tei.seconds / as_jsonl.seconds:.2f} | {export.seconds:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
