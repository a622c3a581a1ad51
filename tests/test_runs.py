"""The run notebooks that stand alone, through papermill in the smoke profile."""

import json
from pathlib import Path

import papermill
import pytest

from _labkit.reports import report_page
from salamanca_abbr import Pipeline

ROOT = Path(__file__).parents[1]
# Those for Canine and ByT5 depend on each other, and have tests of their own.
NEURAL = ("canine", "byt5", "comparison")
NAMES = [
    p.stem for p in sorted(ROOT.glob("nbs/runs/*.ipynb")) if not any(n in p.stem for n in NEURAL)
]


@pytest.mark.parametrize("name", NAMES)
def test_a_run_notebook_ends_in_a_page_with_its_answer(name, tmp_path):
    parameters = {"profile": "smoke", "output_dir": str(tmp_path)}
    source, executed = ROOT / "nbs/runs" / f"{name}.ipynb", tmp_path / "run.ipynb"
    cells = papermill.execute_notebook(
        source, executed, parameters, cwd=ROOT, progress_bar=False
    ).cells
    about = json.loads((tmp_path / "metrics.json").read_bytes())
    page = report_page(cells, about)
    assert about["answer"] and about["metrics"] and "<table" in page
    assert str(ROOT) not in page and "<script" not in page
    if name in ("salamanca_default", "salamanca_adapt"):
        trained = Pipeline.load(tmp_path / "model", tmp_path / "model")
        assert trained.expand(["lex nõ obligat"], "la").text == "lex non obligat"
