"""The run notebooks that stand alone, through papermill in the smoke profile."""

import json
import re
import shutil
from pathlib import Path

import papermill
import pytest

from _labkit.errors import UserError
from _labkit.files import write_json
from _labkit.reports import publish, report_page
from salamanca_abbr import Pipeline
from salamanca_abbr.review.decisions import FORMAT
from salamanca_abbr.review.page import ReviewCases

ROOT = Path(__file__).parents[1]
# These depend on each other or on a server, and have tests of their own.
CHAINED = re.compile("canine|byt5|comparison|latin_|tibetan_(encoder|t5|gemma|retrain)")
NAMES = [p.stem for p in sorted(ROOT.glob("nbs/runs/*.ipynb")) if not CHAINED.search(p.stem)]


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


def test_a_model_adapted_to_decisions_follows_them_in_another_text(tmp_path):
    reviewed, decisions = tmp_path / "lines.txt", tmp_path / "decisions.json"
    pairs = [
        "pan ⁊ vino",
        "los reyes ⁊ los condes",
        "dixo ⁊ mando",
        "casas ⁊ tierras",
        "oro ⁊ plata",
    ]
    reviewed.write_text("\n".join(f"{pair}, {n}." for n in range(4) for pair in pairs), "utf-8")
    review, shipped = ReviewCases(), Pipeline.load()
    review.add("lines", [shipped.expand(reviewed.read_text("utf-8"))])
    decided = [
        {"place": c.place, "printed": "⁊", "reading": "e"} for c in review.cases if c.printed == "⁊"
    ]
    write_json(decisions, {"format": FORMAT, "format_version": 1, "decisions": decided})

    parameters = {
        "reviewed": str(reviewed),
        "decisions": str(decisions),
        "output_dir": str(tmp_path),
    }
    source = ROOT / "nbs/runs/salamanca_adapt.ipynb"
    papermill.execute_notebook(
        source, tmp_path / "run.ipynb", parameters, cwd=ROOT, progress_bar=False
    )
    adapted, line = Pipeline.load(expander_model_dir=tmp_path / "model"), "el padre ⁊ la madre"
    assert shipped.expand(line).text == "el padre y la madre"
    assert adapted.expand(line).text == "el padre e la madre"


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("adapt", {"dataset_locale": "ours"}, "did you mean dataset_local"),
        ("adapt", {"reviewed": "lines.txt"}, "give both reviewed and decisions"),
        ("default", {"tree": 5}, "did you mean trees"),
    ],
)
def test_a_parameter_is_never_passed_over(name, parameters, message, tmp_path):
    source, parameters["output_dir"] = ROOT / f"nbs/runs/salamanca_{name}.ipynb", str(tmp_path)
    with pytest.raises(papermill.PapermillExecutionError, match=message):
        papermill.execute_notebook(source, None, parameters, cwd=ROOT, progress_bar=False)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("salamanca_tie", "", "no run notebook 'salamanca_tie'; there are salamanca_corpus"),
        ("salamanca_corpus", "model_name = google/byt5-base", "model_name is not JSON"),
        ("salamanca_corpus", "seed = 1\nseed = 2", "'seed' in section 'smoke' already exists"),
        ("salamanca_corpus", "seed = 1", "^salamanca_corpus: .*works: "),
    ],
)
def test_a_report_that_cannot_be_made_says_why(name, settings, message, tmp_path, monkeypatch):
    (tmp_path / "nbs/runs").mkdir(parents=True)
    (tmp_path / "salamanca/works").mkdir(parents=True)
    shutil.copy(ROOT / "nbs/runs/salamanca_corpus.ipynb", tmp_path / "nbs/runs")
    (tmp_path / "settings.ini").write_text(f'[smoke]\ndata_dir = "."\n{settings}')
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=message):
        publish([name], "smoke")
