"""Draw the README's two pictures from the sample texts: python docs/pictures.py

It needs the extras `service` and `dev`, and Chromium.
"""

import io
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import Page, sync_playwright

DOCS = Path(__file__).resolve().parent
SAMPLES = DOCS.parent / "data/samples"
serving = runpy.run_path(str(DOCS.parent / "tests/service_process.py"))["serving"]


def save(page: Page, name: str) -> None:
    """A screenshot with a palette, which makes its file several times smaller."""
    page.evaluate("document.fonts.ready")
    picture = Image.open(io.BytesIO(page.screenshot(animations="disabled"))).convert("RGB")
    picture.quantize(256, Image.Quantize.FASTOCTREE).save(DOCS / name, optimize=True)


def review(page: Page, folder: Path) -> None:
    command = [sys.executable, "-m", "salamanca_abbr", "review", "-i", SAMPLES / "lines.txt"]
    subprocess.run([*command, "-o", folder / "review.html"], check=True)
    page.goto((folder / "review.html").as_uri())
    page.wait_for_selector("[data-ready]")
    page.keyboard.press("t")  # the running text
    save(page, "review.png")


def annotation(page: Page, folder: Path) -> None:
    with serving(folder) as (url, _):
        page.goto(url)
        page.fill("#annotator", "A")
        page.keyboard.press("Enter")
        page.set_input_files(
            "#files", [SAMPLES / "tibetan/text.txt", SAMPLES / "tibetan/library/volume.txt"]
        )
        page.wait_for_selector(".card")
        page.wait_for_load_state("networkidle")
        save(page, "annotation.png")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("google-chrome")
        browser = playwright.chromium.launch(executable_path=program)
        for draw in review, annotation:
            draw(browser.new_page(viewport={"width": 1200, "height": 680}), Path(scratch))
