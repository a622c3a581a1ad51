"""Making the review page, working in it, and applying its decisions; and scoring a corpus."""

import copy
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from lxml import etree
from PIL import Image
from playwright.sync_api import Browser, sync_playwright

from _labkit.files import Row, StrPath, write_jsonl
from _labkit.timing import hardware, measure_command
from salamanca_abbr.export import export_rows
from salamanca_abbr.formats.files import read_documents

DATA = Path(__file__).parents[1] / "data"
SIZES = 2_000, 20_000, 200_000  # lines
LIBRARY = {
    "review": "from salamanca_abbr import Pipeline\n"
    "from salamanca_abbr.review.page import write_review\n"
    "write_review(*sys.argv[1:], Pipeline.load().read)",
    "infer": "from salamanca_abbr import Pipeline\n"
    "Pipeline.load(decisions=sys.argv[3]).process(*sys.argv[1:3])",
    "evaluate": "from salamanca_abbr.evaluation.report import evaluate_files\n"
    "evaluate_files(*sys.argv[1:])",
}
BOOK_PAGES, SAMPLE_REPEATS, SCAN_SIZE = 422, 15, (2000, 3000)
TEXT_KEYS = "PageDown", "ArrowDown", "ArrowRight", "r", "n", "Enter"
SELECT_LARGEST = """async () => {
  const [{ groups }, { selectGroup }] = await Promise.all(
    ["book", "moving"].map((name) => import(`review/${name}.js`)));
  selectGroup(groups.reduce((a, b, at) => (b.items.length > groups[a].items.length ? at : a), 0));
}"""
UNMARKED = str.maketrans("", "", "⦃⦄")
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
IDLE_SECONDS = 0.002  # of work in a tenth of a second


def gold_rows(size: int) -> list[Row]:
    """`size` rows of one book: blocks drawn at random from a real work, or else the samples."""
    real = DATA / "raw/salamanca/works/W0007.xml"
    paths = [real] if real.exists() else sorted(DATA.glob("samples/salamanca/works/*.xml"))
    blocks: dict[str, list[Row]] = {}
    for row in (row for path in paths for row in export_rows(path)):
        blocks.setdefault(row["ancestor_id"], []).append(row)
    rows: list[Row] = []
    chance = random.Random(0)
    while len(rows) < size:
        tag = f"-{len(rows)}"
        for row in chance.choice(list(blocks.values())):
            fields = ("id", "ancestor_id", "nonbreaking_next_line")
            ids = {field: row[field] and row[field] + tag for field in fields}
            rows.append(
                row | ids | {"doc_id": "book", "source_sic": row["source_sic"].translate(UNMARKED)}
            )
    return rows[:size]


def in_browser(browser: Browser, path: Path, decisions: Path) -> list[str]:
    """Open the page, decide 100 groups and then the largest, work in the text, and save."""
    with browser.new_context() as context:
        page = context.new_page()
        tools = context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy() -> float:
            """The processor time of the page's thread, which other programs do not lengthen."""
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return next(one["value"] for one in metrics if one["name"] == "TaskDuration")

        def press(key: str) -> float:
            before = busy()
            page.keyboard.press(key)
            page.evaluate(PAINTED)
            return 1000 * (busy() - before)

        start = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("[data-ready]")
        opening, worked, before = time.perf_counter() - start, busy(), 0.0
        while (now := busy()) - before > IDLE_SECONDS:  # the text is being indexed for Find
            before = now
            page.wait_for_timeout(100)
        presses = [press("Enter") for _ in range(100)]
        page.evaluate(SELECT_LARGEST)
        largest = press("Enter")
        page.keyboard.press("t")
        in_text = [press(key) for key in TEXT_KEYS * 10]
        with page.expect_download() as download:
            page.keyboard.press("s")
        download.value.save_as(decisions)
        cases = page.evaluate("progress.max")
    spreads = (statistics.quantiles(times, n=20) for times in (presses, in_text))
    return [
        f"{cases:,}",
        f"{opening:.2f}, {worked:.2f} s",
        *(f"{spread[9]:.0f}, {spread[18]:.0f} ms" for spread in spreads),
        f"{largest:.0f} ms",
    ]


def scanned_book(folder: Path) -> Path:
    """A book of ALTO pages, each with a scan of its own: those in the folder named as an argument,
    or else copies of the sample. A page whose scan is missing gets one of noise."""
    pages = folder / "pages"
    if sys.argv[1:]:
        shutil.copytree(sys.argv[1], pages, copy_function=shutil.copyfile)
    else:
        pages.mkdir()
        sample = etree.parse(DATA / "samples/editors_files/alto/lines.xml")
        block = sample.find(".//{*}TextBlock")
        block.extend(copy.deepcopy(line) for line in list(block) * SAMPLE_REPEATS)
        for number in range(BOOK_PAGES):
            sample.write(pages / f"{number}.xml", encoding="utf-8")
    Image.effect_noise(SCAN_SIZE, 20).save(noise := folder / "noise.jpg", quality=30)
    documents = (document for _, document in read_documents(pages))
    for image in {line.origin.image for one in documents for stream in one for line in stream}:
        if Path(image).is_relative_to(pages) and not Path(image).exists():
            Path(image).parent.mkdir(parents=True, exist_ok=True)
            os.link(noise, image)
    return pages


def both_ways(job: str, **options: StrPath) -> list[str]:
    """The cost of `job` as a command with `options`, and from the library with their values."""
    flags = (f"--{name}={value}" for name, value in options.items())
    costs = (
        measure_command(sys.executable, "-m", "salamanca_abbr", job, *flags),
        measure_command(sys.executable, "-c", f"import sys\n{LIBRARY[job]}", *options.values()),
    )
    return [f"{cost.seconds:.1f} s, {cost.peak_mb:.0f} MB" for cost in costs]


def table_row(browser: Browser, folder: Path, size: int) -> list[str]:
    """The figures for a book of `size` lines."""
    gold, out, page, decisions = (
        folder / name for name in ("gold.jsonl", "out.jsonl", "page.html", "decisions.json")
    )
    write_jsonl(gold, gold_rows(size))
    return [
        f"{size:,}",
        *both_ways("review", input=gold, output=page),
        f"{page.stat().st_size / 1e6:.1f} MB",
        *in_browser(browser, page, decisions),
        *both_ways("infer", input=gold, output=out, decisions=decisions),
        *both_ways("evaluate", gold=gold, predictions=out),
    ]


def scanned_row(browser: Browser, folder: Path) -> list[str]:
    """The figures for a book of pages with scans."""
    pages, page, decisions = scanned_book(folder), folder / "page.html", folder / "decisions.json"
    return [
        f"{len(list(pages.rglob('*.xml')))} pages",
        *both_ways("review", input=pages, output=page),
        f"{page.stat().st_size / 1e6:.1f} MB",
        *in_browser(browser, page, decisions),
        *both_ways("infer", input=pages, output=folder / "out", decisions=decisions),
        "",
        "",
    ]


def main() -> None:
    """Print the table."""
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        return print("The review benchmark was not run: it needs Chromium on PATH.")
    titles = [
        "Lines",
        "`review`",
        "Library",
        "Page",
        "Cases",
        "Opening, and its CPU",
        "Key, median and p95",
    ]
    titles += ["In the text", "Largest group", "`infer` with decisions", "Library"]
    titles += ["`evaluate`", "Library"]
    print(f"Review and evaluation on {hardware()}\n")
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        print(f"| {' | '.join(scanned_row(browser, Path(folder)))} |", flush=True)
        for size in SIZES:
            print(f"| {' | '.join(table_row(browser, Path(folder), size))} |", flush=True)


if __name__ == "__main__":
    main()
