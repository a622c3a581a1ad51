"""The review page in a real browser, through to `infer` applying what it saved."""

import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from salamanca_abbr import Pipeline
from salamanca_abbr.formats.reading_text import reading_text
from salamanca_abbr.pipeline import Result
from salamanca_abbr.records import Alternative, Edit, Line, Origin, Reading
from salamanca_abbr.review import notebook
from salamanca_abbr.review.decisions import Decisions, read_decisions
from salamanca_abbr.review.notebook import review_html
from salamanca_abbr.review.page import review_page, write_review

SAMPLES = Path(__file__).parents[1] / "data/samples"
LOCAL = "file:", "data:"


@pytest.fixture
def page(browser):
    context, faults = browser.new_context(), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("request", lambda asked: asked.url.startswith(LOCAL) or faults.append(asked.url))
    yield context.new_page()
    context.close()
    assert not faults


def visit(page, path):
    page.goto(path.as_uri())
    page.wait_for_selector("[data-ready]")


def show(page, tmp_path, stream, decided=(), name="Ley", read=None):
    html = review_page([(name, [stream])], decided, read, tmp_path)
    (path := tmp_path / "review.html").write_text(html, "utf-8")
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
    rows = read_decisions(save(page, tmp_path))
    return [(one.printed, one.reading) for one in rows if one.confidence is None]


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
    show(page, tmp_path, [que("es otra", 0.9)])
    expect(page.locator("#count")).to_have_text("0 of 1 decided")
    assert saved(page, tmp_path) == []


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
    press(page, "t")
    expect(page.locator("img[src], b, i")).to_have_count(0)


def test_an_empty_review_says_so(page, tmp_path):
    show(page, tmp_path, [Reading(Line("lex"))])
    press(page, "Enter", "r", "1", "e", "ArrowRight", "Delete", "u")
    expect(page.locator("#scope")).to_have_text("Nothing to review.")


def test_two_results_in_one_notebook_keep_apart(page, tmp_path, stream):
    outputs = review_html({"a": [stream]}) + review_html({"b": [[que(n, 0.9) for n in (1, 2)]]})
    (path := tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{outputs}', "utf-8")
    page.goto(path.as_uri())
    first, second = (page.frame_locator(f"iframe >> nth={n}") for n in (0, 1))
    second.locator(".group").first.click()
    press(page, "Enter")
    expect(second.locator("#count")).to_have_text("2 of 2 decided")
    expect(first.locator("#count")).to_have_text("0 of 5 decided")


def test_decisions_in_a_notebook_reach_the_result(page, tmp_path, stream, monkeypatch):
    widgets = []
    monkeypatch.setattr(notebook, "review_widget", lambda *given: widgets.append(given) or {})
    (result := Result(stream))._repr_mimebundle_()
    [(frame, on_change)] = widgets
    (path := tmp_path / "notebook.html").write_text('<meta charset="utf-8"><p></p>', "utf-8")
    page.goto(path.as_uri())
    page.evaluate(
        """async ([script, frame]) => {
          const { render } = (await import(`data:text/javascript,${encodeURIComponent(script)}`))
            .default;
          const model = { get: () => frame, set: (_, text) => (window.sent = text) };
          render({ model: { ...model, save_changes() {} }, el: document.querySelector("p") });
        }""",
        [(notebook.ASSETS / "widget.mjs").read_text("utf-8"), frame],
    )
    page.frame_locator("iframe").locator(".group").first.click()
    for key, word in ("2", "quam"), ("u", "que"):
        press(page, key)
        on_change(page.evaluate("sent"))
        assert result.text == f"{word} es ley ſinrazon non {word} manda {word} veda"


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


def test_a_long_group_can_be_scrolled_back_to_its_first_case(page, tmp_path):
    show(page, tmp_path, [que(n, 0.9) for n in range(60)])
    press(page, "ArrowRight", "End")
    first = page.locator(".case").get_by_text("Ley, line 1", exact=True)
    page.locator("#cases").hover()
    for _ in range(40):
        if not first.count():
            page.mouse.wheel(0, -3000)
            page.evaluate("new Promise((go) => requestAnimationFrame(() => setTimeout(go)))")
    expect(first).to_be_attached()


def test_a_ruling_on_a_group_never_overwrites_cases_decided_alone(page, tmp_path, stream):
    show(page, tmp_path, stream)
    press(page, "ArrowRight", "1", "2", "r", "Home", "Enter", "Home", "Delete", "1")
    expect(page.locator("#notice")).to_contain_text("decided alone")
    assert saved(page, tmp_path) == [("q̃", "que"), ("q̃", "quam"), ("q̃", None)]


def test_what_a_result_records_as_checked_is_not_asked_again(page, tmp_path, stream):
    stream[0].edits = (replace(stream[0].edits[0], checked=True),)
    show(page, tmp_path, stream)
    expect(page.locator("#count")).to_have_text("1 of 5 decided")
    press(page, "2")
    assert saved(page, tmp_path) == [("q̃", "quam")] * 2


def test_a_double_click_or_a_held_key_decides_one_group(page, tmp_path, stream):
    show(page, tmp_path, stream)
    page.locator("#options button").first.dblclick()
    expect(page.locator("#count")).to_have_text("3 of 5 decided")
    page.keyboard.down("Enter")
    page.keyboard.down("Enter")
    expect(page.locator("#count")).to_have_text("4 of 5 decided")


def test_work_outlasts_a_corrected_typo_and_says_that_it_is_unsaved(page, tmp_path):
    stream = [que(f"lex {n}", 0.9) for n in range(20)]
    show(page, tmp_path, stream)
    press(page, "2")
    show(page, tmp_path, [que("rex 0", 0.9), *stream[1:]])
    expect(page.locator("#count")).to_have_text("18 of 20 decided")
    expect(page.locator("#notice")).to_contain_text("have changed or are not here: 2")
    expect(page.locator("#unsaved")).to_have_text("20 not saved")
    assert len(saved(page, tmp_path)) == 20
    visit(page, tmp_path / "review.html")
    expect(page.locator("#unsaved")).to_be_empty()


def test_an_older_file_does_not_replace_newer_work(page, tmp_path, stream):
    show(page, tmp_path, stream)
    press(page, "1", "Enter")
    older = save(page, tmp_path).rename(tmp_path / "older.json")
    press(page, "Home", "2", "Home", "ArrowDown", "Delete")
    show(page, tmp_path, stream, read_decisions(older))
    assert saved(page, tmp_path) == [("q̃", "quam")] * 3
    page.set_input_files("#file", older)
    expect(page.locator("#notice")).to_contain_text("older ones in the file: 3")
    expect(page.locator(".group .print").first).to_have_text("q̃ → quam")
    page.get_by_text("Use the file's").click()
    assert saved(page, tmp_path) == [("ſin razon", True), *[("q̃", "que")] * 3]


def test_a_newer_file_replaces_older_work(browser, page, tmp_path, stream):
    path = show(page, tmp_path, stream)
    press(page, "1")
    with browser.new_context() as elsewhere:
        visit(other := elsewhere.new_page(), path)
        press(other, "2")
        page.set_input_files("#file", save(other, tmp_path))
    expect(page.locator(".group .print").first).to_have_text("q̃ → quam")


# What the page of release 0.3.0 logged for "q̃ es ley", when R was pressed.
OLD_ENTRY = {
    "page": "f3c9a60e18a24756",
    "changes": '[["c1bf5fe6c625ebe7:0-2",'
    '{"place":"c1bf5fe6c625ebe7:0-2","printed":"q̃","reading":null}]]',
}


def test_work_that_release_0_3_0_left_in_the_browser(page, tmp_path):
    show(page, tmp_path, [que("es ley", 0.9)])
    page.evaluate(
        """(entry) => new Promise((done) => {
          indexedDB.open("salamanca-abbr-review", 1).onsuccess = ({ target }) => {
            const writing = target.result.transaction("log", "readwrite");
            writing.objectStore("log").add(entry);
            writing.oncomplete = () => done();
          };
        })""",
        OLD_ENTRY,
    )
    visit(page, tmp_path / "review.html")
    assert saved(page, tmp_path) == [("q̃", None)]


def written(stream, decisions):
    ruled = Decisions.load(decisions)
    read = ruled.wrap(lambda _: [[[replace(r) for r in stream]]])
    [readings] = read([[[reading.line for reading in stream]]])
    assert not ruled.warn_unapplied()
    return readings[0]


def type_reading(page, text):
    press(page, "e")
    page.locator("#typed").fill(text)
    press(page, "Enter")


def test_any_word_and_line_end_can_be_decided_here_or_everywhere(page, tmp_path):
    stream = [Reading(Line(text)) for text in ["dns eſt, dns re", "gnat et dn-", "s eſt dnsque"]]
    stream[1].joins_next = True
    show(page, tmp_path, stream)
    press(page, "t", "a")
    expect(page.locator("#scope")).to_have_text("all 3 cases")
    type_reading(page, "dominus")
    press(page, "t", "ArrowRight")
    type_reading(page, "sit")
    page.locator(".line .end").first.click()
    press(page, "r")
    expect(page.locator("#result .print")).to_have_text(["regnat"])
    result = written(stream, save(page, tmp_path))
    assert reading_text([result]) == "dominus sit, dominus regnat et dominus eſt dnsque\n"
    assert result[0].join_checked and all(edit.checked for edit in result[0].edits)


@pytest.mark.parametrize(
    ("query", "line"), [("RAZON", 1), ("sinrazon", 1), ("non qui man", 2), ("ueda", 4), ("qui", 3)]
)
def test_find_searches_the_print_and_the_readings(page, tmp_path, stream, query, line):
    show(page, tmp_path, stream)
    press(page, "t")
    type_reading(page, "qui")
    page.locator("#search").fill(query)
    expect(page.locator("#found")).to_have_text("Lines found in the text: 1")
    press(page, "Enter")
    expect(page.locator("#scope")).to_have_text(f"Ley, line {line}")


def test_a_parted_word_is_written_as_it_is_shown(page, tmp_path):
    stream = [
        Reading(Line("el mũ"), (Edit(3, 5, "mũ", "mun", 0.9, continues=True),), True, 0.6),
        Reading(Line("do es"), (Edit(0, 2, "do", "do", 0.9),)),
    ]

    def read_parted(document):
        [(left, right)] = document
        assert left.joins_next is False
        return [[Reading(left, (Edit(3, 5, "mũ", "mum", 0.8),)), Reading(right)]]

    show(page, tmp_path, stream, read=read_parted)
    press(page, "End", "Enter", "r")
    expect(page.locator("#result .print")).to_have_text(["mum", "do"])
    expect(page.locator("#notice")).to_contain_text("mũdo is reopened")
    first, second = written(stream, save(page, tmp_path))
    assert (first.edits, second.edits) == ((Edit(3, 5, "mũ", "mum", 0.8),), ())
    type_reading(page, "muy")
    assert reading_text([written(stream, save(page, tmp_path))]) == "el muy do es\n"


# The letters that the page shows, with a space wherever it shows none joined.
SHOWN_TEXT = """() => [...document.querySelectorAll(".line .print")].map((line) =>
  [...line.childNodes].map((node) => {
    if (node.matches?.(".end")) return node.matches(".joined") ? "" : " ";
    if (!node.matches) return node.data;
    if (node.matches(".read-above")) return "";
    return node.firstChild.textContent || node.lastChild.textContent;
  }).join("")).join("")"""


@pytest.mark.parametrize("seed", range(2))
def test_whatever_keys_are_pressed_infer_writes_what_the_page_shows(page, tmp_path, seed, caplog):
    chance = random.Random(seed)
    words = ["mũ", "do", "quā", "q̃", "cōſen", "ſus,", "⦃nō⦄", "l.", "atq;", "𝔞ũ", "e\u200btiã", "&"]
    lines = [" ".join(chance.choices(words, k=chance.randint(1, 3))) for _ in range(14)]
    (source := tmp_path / "lex.txt").write_text("\n".join(lines), "utf-8")
    write_review(source, tmp_path / "review.html", Pipeline.load().read)
    visit(page, tmp_path / "review.html")
    press(page, "t", "Home")
    for number in range(60):
        key = chance.choice(["ArrowRight"] * 6 + ["ArrowLeft", "r", "r", "2", "e", "u", "Delete"])
        type_reading(page, f"X{number}") if key == "e" else press(page, key)
    shown = page.evaluate(SHOWN_TEXT)
    assert Pipeline.load(decisions=save(page, tmp_path)).expand(lines).text == shown


def test_a_case_shows_its_own_place_and_its_strip_of_the_scan(page, tmp_path):
    scan = Image.new("RGB", (400, 800), "white")
    scan.paste("red", (100, 200, 300, 240))
    scan.save(image := tmp_path / "scan #2.png")
    stream = [Reading(Line("lex", origin=Origin("a/1.xml", "1", "l1"))), que("es", 0.9)]
    stream[1].line.origin = Origin("a/2.xml", "ii", "l7", str(image), (200, 400), "50,100 150,120")
    show(page, tmp_path, stream)
    expect(page.locator(".case .about")).to_contain_text("2.xml, page ii, line 1")
    page.locator(".strip img").evaluate("(picture) => picture.decode()")
    page.locator(".strip").screenshot(path=tmp_path / "strip.png")
    strip = Image.open(tmp_path / "strip.png").convert("RGB")
    assert strip.crop((4, 4, strip.width - 4, strip.height - 4)).getcolors()[0][1:] == (
        (255, 0, 0),
    )
    press(page, "t")
    expect(page.locator("#scan .box.this")).to_be_visible()
    image.unlink()
    visit(page, tmp_path / "review.html")
    press(page, "t")
    expect(page.locator("#missing")).to_contain_text("scan #2.png")


@pytest.mark.parametrize("sign", ["ꝓ", "\ue8bf"])
def test_signs_are_drawn_in_the_pages_own_font(page, tmp_path, sign):
    show(page, tmp_path, [Reading(Line(sign))])
    page.evaluate("document.fonts.ready")
    tools = page.context.new_cdp_session(page)
    for domain in ("DOM", "CSS"):
        tools.send(f"{domain}.enable")
    root = tools.send("DOM.getDocument")["root"]["nodeId"]
    node = tools.send("DOM.querySelector", {"nodeId": root, "selector": "#printed"})
    [font] = tools.send("CSS.getPlatformFontsForNode", node)["fonts"]
    assert font["isCustomFont"]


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
    while page.evaluate("progress.value < progress.max"):
        press(page, "Enter")
    decisions = save(page, tmp_path)
    assert len(read_decisions(decisions)) == page.evaluate("progress.max")
    Pipeline.load().process(SAMPLES / name, reading_text=True)
    proposed = capsys.readouterr().out
    Pipeline.load(decisions=decisions).process(SAMPLES / name, reading_text=True)
    assert capsys.readouterr().out == proposed != "" and not caplog.text
