"""The annotation page in a real browser, against a real server."""

import csv
import io
import json
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tibetan_spans.service.reviews import text_hash
from tibetan_spans.syllables import split_syllables

from .postgres_server import free_port
from .service_process import missing, serving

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


def load(page, *texts, wait=".card"):
    choose(page, {f"{number}.txt": text.encode() for number, text in enumerate(texts, 1)})
    expect(page.locator("#loading")).to_contain_text(f"Loaded {len(texts)} text")
    page.wait_for_selector(wait)
    return texts[0]


def marks(page):
    return expect(page.locator("mark"))


def save(page):
    press(page, "s")
    expect(page.locator("#notice")).to_contain_text("Saved")
    expect(page.locator("main")).not_to_have_attribute("aria-busy", "true")


def intercept(page, address, answer):
    """Give `answer` the requests to `address`.

    The page is loaded anew, since one that is already open may send its next request past a route.
    """
    page.route(address, answer)
    page.reload()
    expect(page.locator("#tally")).to_have_text("0 of 0 texts")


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
    for _ in range(2):
        page.click("#show-dashboard")
        expect(page.frame_locator("iframe").locator("#pairs")).to_be_visible()
        page.get_by_role("button", name="Close").click()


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
    page.locator(".card.weak").click()
    press(page, "x")
    save(page)
    translators = {change for change in stored(page, text)["A"] if "TRANSLATOR" in change}
    assert translators == {("added", "TRANSLATOR", SUGGESTED[3])}
    page.reload()
    marks(page).to_have_text(SUGGESTED[:4])
    expect(page.locator("#weak")).to_contain_text("No unsure")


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

    intercept(page, "**/reviews", refuse)
    text = load(page, fresh(), fresh())
    expect(page.locator("#list button")).to_have_count(2)
    press(page, "x", "s")
    expect(page.locator("#notice")).to_contain_text("Not saved: database: connection refused")
    press(page, "j")
    marks(page).to_have_text(SUGGESTED)
    press(page, "k")
    marks(page).to_have_text(SUGGESTED[1:])
    page.unroute("**/reviews")
    save(page)
    assert ("deleted",) in stored(page, text)["A"]


def test_files_are_read_as_people_save_them_and_text_stays_text(page):
    markup = "<img src=x onerror=alert(1)>"
    rows = [json.dumps({"id": markup, "text": fresh(markup + TEXT)}), *[""] * 3, '{"id": 2}']
    files = {"rows.JSONL": "\r\n".join(rows).encode("utf-16"), "scan.pdf": b"%PDF"}
    choose(page, files | {"empty.txt": b""})
    for words in ("Loaded 1 text", "rows.JSONL, row 5", "scan.pdf: expected", "empty.txt: "):
        expect(page.locator("#loading")).to_contain_text(words)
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


def second_tab(page):
    other = page.context.new_page()
    other.add_init_script("if (self === top) sessionStorage.setItem('token', 'lotus')")
    other.goto(page.url)
    other.wait_for_selector(".card")
    return other


def click_twice(page, target):
    box = target.bounding_box()
    for pause in (350, 0):
        page.mouse.click(box["x"] + box["width"] - 9, box["y"] + 9)
        page.wait_for_timeout(pause)


def test_a_double_click_deletes_one_span_and_saves_one_text(page):
    texts = fresh(), fresh()
    load(page, *texts)
    click_twice(page, page.locator(".card.current [data-do=remove]"))
    marks(page).to_have_text(SUGGESTED[1:])
    click_twice(page, page.locator("#save"))
    expect(page.locator("h1")).to_have_text("2.txt")
    expect(page.locator("#people")).to_have_text("A 1")
    page.wait_for_timeout(300)
    assert not stored(page, texts[1])


@pytest.mark.parametrize(("answer", "left"), [("Replace it", 3), ("Drop my work", 4)])
def test_a_stale_tab_is_asked_before_it_replaces_a_review(page, answer, left):
    text = load(page, fresh())
    stale = second_tab(page)
    press(page, "x")
    save(page)
    press(stale, "x", "x", "s")
    expect(stale.locator("#reviews .differs")).to_have_count(1)
    assert ("accepted", "TITLE", TITLE) in stored(page, text)["A"]
    stale.get_by_role("button", name=answer).click()
    expect(stale.locator("mark.accepted")).to_have_count(left)
    assert (("accepted", "TITLE", TITLE) in stored(page, text)["A"]) == (left == 4)


def test_unsaved_work_goes_under_another_name_only_after_two_questions(page):
    text = load(page, fresh())
    save(page)
    before = stored(page, text)
    sign_in(page, "B")
    expect(page.locator("mark.suggested")).to_have_count(5)
    press(page, "x")
    sign_in(page, "a")  # the question is dismissed
    expect(page.locator("#annotator")).to_have_value("B")
    page.once("dialog", lambda dialog: dialog.accept())
    sign_in(page, "a")
    press(page, "s")
    expect(page.locator("#reviews")).to_contain_text("has changed")
    assert stored(page, text) == before


def test_a_load_that_stops_says_what_is_left_and_goes_on(page):
    rows = [json.dumps({"id": f"row {n}", "text": fresh("ཀ་ཁ།")}) for n in range(250)]
    files, last_part = {"rows.jsonl": "\n".join(rows).encode()}, re.compile("first_row=201")
    intercept(page, last_part, lambda route: route.abort())
    page.on("dialog", lambda dialog: dialog.accept())
    choose(page, files)
    expect(page.locator("#loading")).to_contain_text(re.compile("stopped.*\n50 of 250 not stored"))
    page.reload()
    expect(page.locator("#loading")).to_contain_text("50 of 250 not stored")
    expect(page.locator("#tally")).to_have_text("0 of 200 texts")
    choose(page, files)
    expect(page.locator("#resume")).to_be_visible()
    page.unroute(last_part)
    page.click("#resume")
    expect(page.locator("#loading")).to_contain_text("Loaded 50 texts; 200 already")
    expect(page.locator("#tally")).to_have_text("0 of 250 texts")
    page.get_by_role("button", name="50 later").click()
    expect(page.locator("#list button").last).to_have_text("row 249")


def test_search_links_and_long_names(page):
    names = [f"{'W1KG12345_' * 8}{end}.txt" for end in ("one", "two")]
    texts = {name: fresh() for name in names}
    choose(page, {name: text.encode() for name, text in texts.items()})
    expect(page.locator("#list button")).to_have_text(names)
    assert page.locator("#list button").last.evaluate("b => b.scrollWidth <= b.clientWidth")
    page.fill("#search", "three")
    expect(page.locator("#list")).to_have_text("No text matches.")
    page.fill("#search", "ONE")
    expect(page.locator("#list button")).to_have_text(names[:1])
    page.click("#save")
    expect(page.locator("#notice")).to_contain_text("No more matches")
    page.goto(f"/#{text_hash(texts[names[1]])}")
    expect(page.locator("h1")).to_have_text(names[1])


def test_the_token_can_be_given_after_esc(page):
    load(page, fresh())
    page.evaluate("sessionStorage.clear()")
    page.goto("/")
    expect(page.get_by_label("Token")).to_be_visible()
    press(page, "Escape")
    page.get_by_role("button", name="Enter the token").click()
    page.get_by_label("Token").fill("lotus")
    press(page, "Enter")
    expect(page.locator("#tally")).to_have_text("0 of 1 text")
    expect(page.locator("#unlock")).to_be_hidden()


def test_cuts_are_added_moved_and_removed(page):
    def cut(button, words=None):
        if words:
            x, y = middle_of(page, words)
            drag(page, (x - 12, y), (x + 12, y))
        page.wait_for_timeout(900)  # the page ignores what may be a double click
        page.get_by_role("button", name=button).click()

    load(page, "ཀ་ཀ། ༄༅། །ཁྱུང་ཁ། ༄༅། །གླིང་ག།\n" + (text := fresh("ངོ་ང་།")), wait=".pane > div")
    page.evaluate("document.fonts.ready")
    page.click("summary")
    cut("Begin a new text", "ཁྱུང")
    expect(page.locator("#list button")).to_have_text(["1.txt, text 1", "1.txt, text 2"])
    expect(page.locator("#heading")).to_have_text(re.compile("^༄༅། །ཁྱུང"))
    cut("Begin this text", "གླིང")
    expect(page.locator("#heading")).to_have_text(re.compile("^༄༅། །གླིང"))
    cut("Join to the previous")
    expect(page.locator("#list button")).to_have_text(["1.txt"])
    expect(page.locator("#heading")).to_contain_text(text)


@contextmanager
def behind_nginx(folder, url):
    """nginx with the `location` that the guide gives, and the page's address behind it."""
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx") or missing("nginx")
    guide, port = (SAMPLES.parents[2] / "docs/service.md").read_text("utf-8"), free_port()
    location = re.search(r"location /spans/ \{.*?\}", guide, re.DOTALL)[0]
    location = location.replace("http://127.0.0.1:8000", url)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ access_log off; "
        + "".join(f"{kind}_temp_path {folder}/{kind}; " for kind in kinds)
        + f"server {{ listen 127.0.0.1:{port}; {location} }} }}"
    )
    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as proxy:
        try:
            while not (folder / "pid").exists() and proxy.poll() is None:
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}/spans"
        finally:
            proxy.terminate()


def test_two_annotators_finish_a_catalogue_on_postgresql_behind_a_prefix(
    browser, postgres, tmp_path
):
    def join(name):
        page = browser.new_context().new_page()
        page.on("response", lambda answer: answer.status == 404 and faults.append(answer.url))
        page.on("pageerror", faults.append)
        page.goto(front)
        page.get_by_label("Token").fill("lotus")
        press(page, "Enter")
        sign_in(page, name)
        return page

    faults = []
    with (
        serving(tmp_path, token="lotus", database_url=postgres) as (url, _),
        behind_nginx(tmp_path, url) as front,
    ):
        pema = join("Pema")
        expect(pema.locator("#tally")).to_have_text("0 of 0 texts")
        load(pema, fresh(), fresh())
        tenzin = join("Tenzin")
        expect(tenzin.locator("h1")).to_have_text("2.txt")
        marks(tenzin).to_have_text(SUGGESTED)
        save(pema)
        expect(pema.locator("#notice")).to_contain_text("is open here or elsewhere")
        expect(tenzin.locator("#people")).to_have_text("Pema 1")  # with no action of his own

        tenzin.get_by_role("button", name="1.txt").click()
        expect(tenzin.locator("#about")).to_contain_text("Also open with Pema")
        marks(tenzin).to_have_text(SUGGESTED)
        press(tenzin, "ArrowUp", "x")
        save(tenzin)
        pema.select_option("#status", "differing")
        expect(pema.locator("#list button")).to_have_text(["1.txt"])
        press(pema, "r")
        expect(pema.locator("#reviews .differs b")).to_have_text(SUGGESTED[4:])
        pema.get_by_role("button", name="Make final").first.click()
        expect(pema.locator("#reviews")).to_contain_text("Final, chosen by Pema")
        press(pema, "Escape")
        expect(pema.locator("#compare")).to_contain_text("Settled")

        with tenzin.expect_download() as download:
            tenzin.click("#csv")
        rows = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
        assert [(r["id"], r["status"], r["reviewed_by"], r["also_reviewed_by"]) for r in rows] == [
            ("1.txt", "settled", "Pema", "Tenzin"),
            ("2.txt", "unreviewed", "", ""),
        ]
        tenzin.click("#show-dashboard")
        expect(tenzin.frame_locator("iframe").locator("#pairs")).to_be_visible()
        for page in (pema, tenzin):
            page.context.close()
    assert not faults
