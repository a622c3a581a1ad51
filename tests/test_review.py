"""The review page in a real browser, through to `infer` applying what it saved."""

import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from salamanca_abbr import Pipeline
from salamanca_abbr.records import Alternative, Edit, Line, Reading
from salamanca_abbr.review.decisions import read_decisions
from salamanca_abbr.review.page import review_html, review_page, write_review

SAMPLES = Path(__file__).parents[1] / "data/samples"


@pytest.fixture
def page(browser):
    context, faults = browser.new_context(), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("request", lambda asked: asked.url.startswith("file:") or faults.append(asked.url))
    yield context.new_page()
    context.close()
    assert not faults


def visit(page, path):
    page.goto(path.as_uri())
    page.wait_for_selector("[data-ready]")


def show(page, tmp_path, stream, decided=(), name="Ley"):
    (path := tmp_path / "review.html").write_text(review_page([(name, [stream])], decided), "utf-8")
    visit(page, path)
    return path


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def save(page, tmp_path):
    with page.expect_download() as download:
        press(page, "s")
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    return path


def saved(page, tmp_path):
    return [(one.printed, one.reading) for one in read_decisions(save(page, tmp_path))]


def que(rest, confidence, **join):
    edit = Edit(0, 2, "q̃", "que", confidence, (Alternative("quam", 1 - confidence),))
    return Reading(Line(f"q̃ {rest}"), (edit,), **join)


@pytest.fixture
def stream():
    return [
        que("es ley ſin", 0.9, joins_next=True, join_probability=0.7),
        Reading(Line("razon nō"), (Edit(6, 8, "nō", "non", 0.95),)),
        que("manda", 0.6),
        que("veda", 0.8),
    ]


def test_groups_and_their_cases_come_least_certain_first(page, tmp_path, stream):
    show(page, tmp_path, stream)
    expect(page.locator(".group .print")).to_have_text(["q̃ → que", "ſin ‿ razon", "nō → non"])
    expect(page.locator(".case .status")).to_have_text(["60%", "80%", "90%"])
    expect(page.locator(".case .this .above")).to_have_text(["que"] * 3)


def test_an_exception_outlasts_a_ruling_on_its_group(page, tmp_path, stream):
    show(page, tmp_path, stream)
    press(page, "ArrowRight", "ArrowDown", "2", "ArrowLeft", "Enter", "r", "e")
    page.locator("#typed").fill("noster")
    press(page, "Enter")
    expect(page.locator("#count")).to_have_text("5 of 5 decided")
    words = [("q̃", "quam"), ("q̃", "que"), ("q̃", "que")]
    assert saved(page, tmp_path) == [*words, ("ſin razon", False), ("nō", "noster")]


def test_undo_reopen_and_search(page, tmp_path, stream):
    show(page, tmp_path, stream)
    press(page, "r", "Enter", "u")
    assert saved(page, tmp_path) == [("q̃", None)] * 3
    press(page, "Home", "Delete", "/", "n", "o", "Enter", "Enter")
    assert saved(page, tmp_path) == [("nō", "non")]


def test_work_survives_a_reload_a_new_model_and_a_second_tab(page, tmp_path, stream):
    path = show(page, tmp_path, stream)
    visit(other := page.context.new_page(), path)
    press(page, "2")
    expect(other.locator("#count")).to_have_text("3 of 5 decided")
    show(page, tmp_path, [Reading(reading.line) for reading in stream])
    assert saved(page, tmp_path) == [("q̃", "quam")] * 3
    show(page, tmp_path, stream[:2])
    expect(page.locator("#count")).to_have_text("0 of 3 decided")


def test_a_saved_file_carries_the_work_to_another_browser(browser, page, tmp_path, stream):
    path = show(page, tmp_path, stream)
    press(page, "Enter")
    decisions = save(page, tmp_path)
    with browser.new_context() as elsewhere:
        visit(other := elsewhere.new_page(), path)
        other.set_input_files("#file", path)
        expect(other.locator("#notice")).to_contain_text("not a decisions file")
        other.set_input_files("#file", decisions)
        expect(other.locator("#count")).to_have_text("3 of 5 decided")
    show(page, tmp_path, stream, read_decisions(decisions))
    expect(page.locator("#printed")).to_have_text("ſin | razon")


def test_text_stays_text(page, tmp_path):
    markup = "</script><!--<img/src=x>&amp;/*DATA*/𝔞"
    edit = Edit(0, len(markup), markup, f"<b>{markup}", 0.5)
    show(page, tmp_path, [Reading(Line(f"{markup} <i>"), (edit,))], name=markup)
    expect(page.locator("#title")).to_have_text(markup)
    expect(page.locator(".case .print")).to_have_text(f"<b>{markup}{markup} <i>")
    expect(page.locator("img, b, i")).to_have_count(0)


def test_an_empty_review_says_so(page, tmp_path):
    show(page, tmp_path, [Reading(Line("lex"))])
    press(page, "Enter", "r", "1", "e", "ArrowRight", "Delete", "u")
    expect(page.locator("#scope")).to_have_text("Nothing to review.")


def test_two_results_in_one_notebook_keep_apart(page, tmp_path, stream):
    outputs = review_html({"a": [stream]}) + review_html({"b": [stream[1:]]})
    (path := tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{outputs}', "utf-8")
    page.goto(path.as_uri())
    first, second = (page.frame_locator(f"iframe >> nth={n}") for n in (0, 1))
    second.locator(".group").first.click()
    press(page, "Enter")
    expect(second.locator("#count")).to_have_text("2 of 3 decided")
    expect(first.locator("#count")).to_have_text("0 of 5 decided")


def test_ten_thousand_edits_put_few_rows_on_the_screen(page, tmp_path):
    rare = [
        Reading(Line(f"ꝑ{n}"), (Edit(0, 1 + len(str(n)), f"ꝑ{n}", f"per{n}"),)) for n in range(5000)
    ]
    show(page, tmp_path, rare + [que(n, 0.9) for n in range(5000)])
    press(page, "ArrowRight", "End")
    expect(page.locator('.case[aria-selected="true"]')).to_be_in_viewport()
    assert page.locator(".group, .case").count() < 150
    press(page, "ArrowLeft", "Enter", "End")
    expect(page.locator('.group[aria-selected="true"]')).to_contain_text("per4999")
    expect(page.locator("#count")).to_have_text("5,000 of 10,000 decided")


def command(*arguments):
    program = [sys.executable, "-m", "salamanca_abbr", *arguments]
    return subprocess.run(program, check=True, capture_output=True, encoding="utf-8")


def test_infer_applies_what_the_page_saved(page, tmp_path):
    (source := tmp_path / "lex.txt").write_text(
        "Lex est cōmunis ciuitatis cōsen\nsus qui nō", "utf-8"
    )
    command("review", "--input", source, "--output", tmp_path / "review.html")
    visit(page, tmp_path / "review.html")
    page.get_by_role("option", name="cōsensus →").click()
    press(page, "e")
    page.locator("#typed").fill("conſensus")
    press(page, "Enter")
    page.get_by_role("option", name="nō →").click()
    press(page, "r")
    flags = ["infer", "--input", source, "--decisions", save(page, tmp_path), "--reading-text"]
    done = command(*flags)
    assert (done.stdout, done.stderr) == ("Lex est communis ciuitatis conſensus qui nō\n", "")
    source.write_text("Alia lex nō", "utf-8")
    done = command(*flags)
    assert done.stdout == "Alia lex non\n" and "2 of 2 decisions were not applied" in done.stderr


@pytest.mark.parametrize(
    "name", ["lines.jsonl", "editors_files/page", "editors_files/alto", "editors_files/tei"]
)
def test_accepting_everything_changes_no_word_in_any_format(page, tmp_path, name, caplog, capsys):
    write_review(SAMPLES / name, tmp_path / "review.html", Pipeline.load().read)
    visit(page, tmp_path / "review.html")
    page.evaluate("groups.forEach(KEYS.enter)")
    decisions = save(page, tmp_path)
    assert len(read_decisions(decisions)) == page.evaluate("cases.length") > 0
    Pipeline.load().process(SAMPLES / name, reading_text=True)
    proposed = capsys.readouterr().out
    Pipeline.load(decisions=decisions).process(SAMPLES / name, reading_text=True)
    assert capsys.readouterr().out == proposed != "" and not caplog.text
