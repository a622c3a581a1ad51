"""The joint report runs the four studies, with any checkpoint, and ends in one page."""

import json
import shutil
from pathlib import Path

import nbformat
import papermill

from _labkit.reports import report_page

ROOT = Path(__file__).parents[1]


def test_one_command_repeats_the_four_studies_with_a_checkpoint(tmp_path):
    model = shutil.copytree(ROOT / "data/samples/latin/small_bert", tmp_path / "my-bert")
    output = tmp_path / "latin_comparison"
    parameters = {"profile": "smoke", "output_dir": str(output), "model": str(model)}
    source = ROOT / "nbs/runs/latin_comparison.ipynb"
    papermill.execute_notebook(
        source, tmp_path / "run.ipynb", parameters, cwd=ROOT, progress_bar=False
    )
    runs = {output: tmp_path / "run.ipynb"} | {n.parent: n for n in output.glob("*/run.ipynb")}
    assert len(runs) == 5
    for folder, notebook in runs.items():
        about = json.loads((folder / "metrics.json").read_bytes())
        page = report_page(nbformat.read(notebook, 4).cells, about)
        assert "my-bert" in page and "our word network (" not in page and "<table" in page
        assert str(ROOT) not in page and str(tmp_path) not in page and "<script" not in page
