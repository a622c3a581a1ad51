"""The annotation page in a real browser, against a real server."""

import json
from itertools import count
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tibetan_spans.service.reviews import text_hash
from tibetan_spans.syllables import split_syllables

from .service_process import serving

SAMPLES = Path(__file__).parents[1] / "data/samples/tibetan"
TEXT = (SAMPLES / "text.txt").read_text("utf-8")
TITLE, AUTHOR = "གངས་རིའི་བསྟོད་པ་ཟླ་འོད་ཕྲེང་བ", "དགེ་བའི་སྤྲིན"
SUGGESTED = [TITLE, TITLE, AUTHOR, "མེ་གྷ་མི་ཏྲ", "ཡོན་ཏན་ཟླ་འོད"]
TOKEN = {"Authorization": "Bearer lotus"}
NUMBERS = count()
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("service"), token="lotus") as (url, _):
        yield url


@pytest.fixture
def page(browser, url):
    context, faults = browser.new_context(base_url=url), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("request", lambda asked: asked.url.startswith(url) or faults.append(asked.url))
    page = context.new_page()
    for listed in page.request.get("/texts", headers=TOKEN).json()["texts"]:
        page.request.delete(f"/texts/{listed['id']}", headers=TOKEN)
    page.goto("/")
    page.get_by_label("Token").fill("lotus")
    press(page, "Enter")
    expect(page.locator("#tally")).to_have_text("0 of 0 texts")
    sign_in(page, "A")
    yield page
    context.close()
    assert not faults


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def sign_in(page, name):
    page.fill("#annotator", name)
    press(page, "Enter")


def fresh(text=TEXT):
    """A text that nobody has reviewed. Its first character is two units long in JavaScript."""
    return f"📖 {next(NUMBERS)}\r\n{text}"


def choose(page, files):
    chosen = [
        {"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()
    ]
    page.set_input_files("#files", chosen)


def load(page, *texts):
    choose(page, {f"{number}.txt": text.encode() for number, text in enumerate(texts, 1)})
    page.wait_for_selector(".card")
    return texts[0]


def marks(page):
    return expect(page.locator("mark"))


def save(page):
    press(page, "s")
    expect(page.locator("#notice")).to_contain_text("Saved")


def stored(page, text):
    """Each annotator's changes, as kind, final label and final words."""
    reviews = page.request.get(f"/texts/{text_hash(text)}", headers=TOKEN).json()["reviews"]

    def final(span):
        return (span["label"], text[span["start"] : span["end"]]) if span else ()

    return {
        r["annotator"]: {(c["kind"], *final(c["after"])) for c in r["changes"]} for r in reviews
    }


def middle_of(page, words):
    """Where the first `words` are on the screen."""
    script = """words => {
      const walk = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
      while (!walk.nextNode().data.includes(words));
      const range = new Range(), start = walk.currentNode.data.indexOf(words);
      range.setStart(walk.currentNode, start), range.setEnd(walk.currentNode, start + words.length);
      const box = range.getClientRects()[0];
      return [box.x + box.width / 2, box.y + box.height / 2];
    }"""
    return page.evaluate(script, words)


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def test_a_review_by_keyboard_is_saved_and_comes_back(page):
    text = load(page, fresh(), fresh())
    marks(page).to_have_text(SUGGESTED)
    press(
        page, "Enter", "Shift+ArrowRight", "ArrowLeft", "ArrowDown", "3", "ArrowDown", "x", "u", "x"
    )
    press(page, "n", "Home", "ArrowRight", "ArrowDown", "Shift+ArrowRight", "1")
    final = ["ཧི་མ", TITLE, "རིའི་བསྟོད་པ་ཟླ་འོད་ཕྲེང", AUTHOR, SUGGESTED[4]]
    marks(page).to_have_text(final)
    save(page)
    expect(page.locator("h1")).to_have_text("2.txt")
    assert stored(page, text)["A"] == {
        ("added", "TITLE", final[0]),
        ("accepted", "TITLE", TITLE),
        ("adjusted", "TITLE", final[2]),
        ("adjusted", "TRANSLATOR", AUTHOR),
        ("deleted",),
        ("accepted", "TRANSLATOR", final[4]),
    }
    page.reload()
    page.get_by_role("button", name="1.txt").click()
    expect(page.locator("mark.accepted")).to_have_text(final)

    sign_in(page, "B")
    expect(page.locator("mark.suggested")).to_have_text(SUGGESTED)
    save(page)
    assert [len(changes) for changes in stored(page, text).values()] == [6, 4]
    page.click("#show-dashboard")
    expect(page.frame_locator("iframe").locator("h1")).to_contain_text("annotators")


def test_a_review_by_mouse_snaps_to_syllables(page):
    text = load(page, fresh())
    page.evaluate("document.fonts.ready")
    handle = page.locator(".handle").first.bounding_box()
    drag(page, (handle["x"], handle["y"] + handle["height"] / 2), middle_of(page, "བསྟོད"))
    drag(page, middle_of(page, "དཀོན"), middle_of(page, "གསུམ"))
    page.locator("#chooser .AUTHOR").click()
    page.locator("mark", has_text=AUTHOR).click()
    expect(page.locator("mark.current")).to_have_text(AUTHOR)
    page.locator(".card.current").get_by_label("End a syllable later").click()
    page.locator(".card.current").get_by_role("button", name="Translator").click()
    page.locator(".card").last.click()
    page.locator(".card.current").get_by_role("button", name="Delete").click()
    page.click("#save")
    expect(page.locator("#notice")).to_contain_text("No text is left")
    assert stored(page, text)["A"] >= {
        ("adjusted", "TITLE", "བསྟོད་པ་ཟླ་འོད་ཕྲེང་བ"),
        ("added", "AUTHOR", "དཀོན་མཆོག་གསུམ"),
        ("adjusted", "TRANSLATOR", f"{AUTHOR}་གྱིས"),
        ("deleted",),
    }


def test_unsure_suggestions_are_hidden_and_saved_only_if_accepted(page):
    def set_threshold(value):
        page.request.put("/thresholds", data={"thresholds": {"TRANSLATOR": value}}, headers=TOKEN)

    set_threshold(1)
    text = load(page, fresh())
    set_threshold(0.5)
    marks(page).to_have_text(SUGGESTED[:3])
    page.locator("body").dispatch_event("keydown", {"key": "ཧ", "code": "KeyH"})  # a Tibetan layout
    marks(page).to_have_text(SUGGESTED)
    press(page, "Enter")
    save(page)
    translators = {change for change in stored(page, text)["A"] if "TRANSLATOR" in change}
    assert translators == {("added", "TRANSLATOR", SUGGESTED[3])}


def test_a_text_of_a_megabyte_shows_its_ends_and_keeps_every_character(page):
    opening, *rest = TEXT.splitlines(keepends=True)
    text = load(page, fresh(opening + (rest[0] + "📖") * 5000 + "".join(rest)))
    assert len(text.encode()) > 1_000_000
    marks(page).to_have_text(SUGGESTED)
    for mark in page.locator("mark").all():
        expect(mark).to_be_in_viewport()
    press(page, "m")
    assert "".join(page.locator(".pane").all_text_contents()) == text
    press(page, "ArrowUp", "ArrowRight")
    save(page)
    assert ("adjusted", "TRANSLATOR", f"{SUGGESTED[4]}་ཀྱིས") in stored(page, text)["A"]


def test_work_stays_on_the_page_while_the_database_is_down(page):
    def refuse(route):
        route.fulfill(status=503, json={"detail": "database: connection refused"})

    page.route("**/{texts,reviews}", refuse)
    text = load(page, fresh(), fresh())
    expect(page.locator("#notice")).to_contain_text("only in this page")
    press(page, "x", "s")
    expect(page.locator("#notice")).to_contain_text("Not saved: database: connection refused")
    press(page, "j")
    marks(page).to_have_text(SUGGESTED)
    press(page, "k")
    marks(page).to_have_text(SUGGESTED[1:])
    page.unroute("**/{texts,reviews}")
    save(page)
    assert ("deleted",) in stored(page, text)["A"]


def test_files_are_read_as_people_save_them_and_text_stays_text(page):
    markup = "<img src=x onerror=alert(1)>"
    rows = [json.dumps({"id": markup, "text": fresh(markup + TEXT)}), "", '{"id": 2}']
    files = {"rows.JSONL": "\r\n".join(rows).encode("utf-8-sig"), "wide.txt": TEXT.encode("utf-16")}
    choose(page, files | {"empty.txt": b""})
    for words in ("Loaded 1 text", "rows.JSONL, row 3", "wide.txt: the text is not UTF-8", "empty"):
        expect(page.locator("#notice")).to_contain_text(words)
    for place in ("h1", "#list", "#heading"):
        expect(page.locator(place)).to_contain_text(markup)
    expect(page.locator("img")).to_have_count(0)

    page.once("dialog", lambda dialog: dialog.accept())
    page.click("#remove")
    expect(page.locator("#welcome")).to_be_visible()
    page.click("#paste")
    page.get_by_label("Name", exact=True).fill("pasted")
    page.get_by_label("Text", exact=True).fill(fresh())
    page.get_by_role("button", name="Add to the list").click()
    marks(page).to_have_text(SUGGESTED)

    script = "async text => (await import('./assets/text.js')).syllablesNear(text, 0)"
    found = [(one["start"], one["end"]) for one in page.evaluate(script, TEXT)]
    assert found == [(one.start, one.end) for one in split_syllables(TEXT)]
