"""Making the review page of a scanned book, working in it, and applying its decisions."""

import os
import shutil
import time
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, sync_playwright

from _labkit.files import Row
from salamanca_abbr.formats.files import read_documents

from . import Bench, spread
from .salamanca import INFER, alto_book

REVIEW = """
from salamanca_abbr import Pipeline
from salamanca_abbr.review.page import write_review
write_review(input, output, Pipeline.load().read)
"""
APPLY = """
from salamanca_abbr import Pipeline
Pipeline.load(decisions=decisions).process(input, output)
"""
SCAN_SIZE = 2000, 3000
TEXT_KEYS = "PageDown", "ArrowDown", "ArrowRight", "r", "n", "Enter"
SELECT_LARGEST = """async () => {
  const [{ groups }, { selectGroup }] = await Promise.all(
    ["book", "moving"].map((name) => import(`review/${name}.js`)));
  selectGroup(groups.reduce((a, b, at) => (b.items.length > groups[a].items.length ? at : a), 0));
}"""
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
IDLE_SECONDS = 0.002  # of work in a tenth of a second


def in_browser(browser: Browser, path: Path, decisions: Path) -> Row:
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
    keys = {"key_ms": presses, "key_in_text_ms": in_text}
    return {
        "cases": cases,
        "opening_seconds": opening,
        "opening_cpu_seconds": worked,
        "largest_group_ms": largest,
        **{name: spread(times) for name, times in keys.items()},
    }


def add_scans(pages: Path) -> None:
    """Give each page a scan of noise."""
    Image.effect_noise(SCAN_SIZE, 20).save(noise := pages.with_name("noise.jpg"), quality=30)
    documents = (document for _, document in read_documents(pages))
    for image in {line.origin.image for one in documents for stream in one for line in stream}:
        if Path(image).is_relative_to(pages) and not Path(image).exists():
            Path(image).parent.mkdir(parents=True, exist_ok=True)
            os.link(noise, image)


def measure(bench: Bench) -> None:
    add_scans(book := alto_book(bench, pages := bench.pick(4, 422, 5000)))
    page, decisions, out = (bench.scratch / name for name in ("page.html", "saved.json", "out"))
    bench.both("review", pages, ("salamanca_abbr", "review"), REVIEW, input=book, output=page)
    bench.record("review", page_mb=page.stat().st_size / 1e6)
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        return print("The review page was not timed: that needs Chromium on PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        bench.record("review", browser=in_browser(browser, page, decisions))
    files = {"input": book, "output": out, "decisions": decisions}
    bench.both("infer with decisions", pages, INFER, APPLY, **files)
