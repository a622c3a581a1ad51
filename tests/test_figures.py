"""Every measured figure of the README and the docs is the one in reports/*.json."""

import json
import runpy
from pathlib import Path

import pytest

FIGURES = runpy.run_path(str(Path(__file__).parents[1] / "docs/figures.py"))
refreshed, untied = FIGURES["refreshed"], FIGURES["untied"]
each_page = pytest.mark.parametrize("page", FIGURES["PAGES"], ids=lambda page: page.name)


@each_page
def test_a_page_agrees_with_the_reports(page):
    text = page.read_text("utf-8")
    assert text == refreshed(text), "run python docs/figures.py"


@each_page
def test_each_measured_figure_has_a_source(page):
    assert not untied(page.read_text("utf-8")), "see docs/development.md#figures"


@pytest.fixture
def reports(tmp_path):
    scores = {"a/b": {"f1": {"value": 0.8276, "low": 0.8}, "n": 10974}, "c": {"f1": 0.5, "n": 7}}
    metrics = scores | {"seconds": [30, 1260], "parameters": 1_712_000}
    (tmp_path / "r.json").write_text(json.dumps({"metrics": metrics}))
    return tmp_path


@pytest.mark.parametrize(
    "page, right",
    [
        ("In 3 works F1 is {}<!-- r/a/b/f1 -->.", {"0.00": "0.83"}),
        ("{} of W0034 ({})<!-- r/a/b/f1{{|/low}} -->", {"9.9%": "82.8%", "0.1": "0.8"}),
        (
            "{} minutes<!-- r/seconds/1 / 60 -->, {}<!-- r/parameters -->",
            {"1": "21", "9.0M": "1.7M"},
        ),
        (
            "| Top 10 | n |\n|--|--|\n| 15th, 300 lines | {} {} |\n| c | {} | {} |\n"
            "<!-- r/{{a/b|c}}/{{f1|n}} -->",
            {"0.000": "0.828", "1": "10,974", "1%": "50%", "2": "7"},
        ),
    ],
)
def test_figures_are_rewritten_as_they_were_rounded(page, right, reports):
    assert refreshed(page.format(*right), reports) == page.format(*right.values())
    assert not untied(page.format(*right))


@pytest.mark.parametrize(
    "page, cause",
    [
        ("0.5<!-- r/gone -->", "no 'gone' among"),
        ("0.5<!-- r/c -->", "is no number"),
        ("0.5\n\nNone here<!-- r/c/f1 -->", "1 paths for 0 figures"),
        ("| a | b |\n|--|--|\n| c | 1 |\n| d | 2 |\n<!-- r/c/n -->", "1 paths for 2 figures"),
    ],
)
def test_a_broken_tie_is_named(page, cause, reports):
    with pytest.raises(ValueError, match=cause):
        refreshed(page, reports)


def test_what_looks_measured():
    measured = ["0.83", "97%", "5,019", "1.7M", "3 ms", "21 minutes", "14 MB", "62 of 63"]
    assert untied(", and ".join(measured)) == measured
    assert untied("| a | Peak |\n|--|--|\n| 2 | 141 |") == ["141"]
    assert not untied("Python 3.11, 0.3.0, UTF-8, `0.9`, 3 works, [a](b-1.5.md), the 95% interval")
    assert untied("100 MB, 0.9 or 0.8\n\n<!-- not measured: 100 MB; 0.9; 5% -->") == [
        "0.8",
        "5% (declared, but not on the page)",
    ]
