"""A folder of pages as one TEI file or one text; METS; hOCR."""

import os
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from _labkit.errors import InputError
from salamanca_abbr.formats import one_book
from salamanca_abbr.formats.files import process_files, read_documents

from .stand_in import read_many
from .test_alto import alto, block, strings
from .test_page import line, page, region

FIRST = page(
    region("header", "LIBER I."),
    region("heading", "De lege"),
    region("paragraph", line("Lex & <ius> cōsen", ' id="a"')),
    region("signature-mark", "A ij"),
    region("catch-word", "sus"),
).replace("<Page>", '<Page imageFilename="scan 1.jpg">')
SECOND = page(
    region("page-number", "2"),
    region("marginalia", "Ariſt. 5."),
    region("paragraph", "sus vniuerſæ."),
    region("caption", "Figura"),
    region("paragraph", "Alia ꝑ se."),
)
TEXT = "De lege\n\nLex & <ius> consensus vniuerſæ.\n\nAriſt. 5.\n\nFigura\n\nAlia per se.\n"


def make(folder, files, name="book.txt", **options):
    for file, content in files.items():
        (path := folder / "pages" / file).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    as_text = name.endswith(".txt")
    process_files(read_many, folder / "pages", folder / name, reading_text=as_text, **options)
    return (folder / name).read_text("utf-8")


def test_one_text_has_no_furniture_and_can_be_folded(tmp_path):
    assert make(tmp_path, {"p9.xml": FIRST, "p10.xml": SECOND}) == TEXT
    assert "consensus uniuersae.\n\nArist." in make(tmp_path, {}, fold=True)


def test_one_tei_leads_back_to_the_pages(tmp_path):
    files = {"p1.xml": FIRST, "p2.xml": SECOND, "p3.xml": page()}
    root = etree.fromstring(make(tmp_path, files, "book.xml").encode())
    assert [pb.get("facs") for pb in root.iter("{*}pb")] == ["pages/scan%201.jpg", None, None]
    assert [fw.get("type") for fw in root.iter("{*}fw")] == ["header", "sig", "catch", "pageNum"]
    assert root.xpath("string(//*[@xml:id='p1-a']/@corresp)") == "pages/p1.xml#a"
    assert root.find(".//{*}note").get("place") == "margin" and len(root.findall(".//{*}head")) == 1
    process_files(read_many, tmp_path / "book.xml", tmp_path / "again.txt", reading_text=True)
    assert (tmp_path / "again.txt").read_text("utf-8") == TEXT
    process_files(read_many, tmp_path / "book.xml", tmp_path / "again.xml")
    assert (tmp_path / "again.xml").read_bytes() == (tmp_path / "book.xml").read_bytes()


def test_a_book_that_lacks_a_letter_or_a_page_is_not_written(tmp_path, monkeypatch):
    with monkeypatch.context() as patched, pytest.raises(InputError, match="every letter"):
        patched.setattr(one_book, "_text", lambda text: one_book.escape(text[:-1]))
        make(tmp_path, {"p1.xml": FIRST}, "book.xml")
    with pytest.raises(InputError, match="1 of its files"):
        make(tmp_path, {"p2.xml": SECOND[:-9]}, "book.xml")
    with pytest.raises(InputError, match="p2.xml: a region has text but no TextLine"):
        make(
            tmp_path,
            {"p2.xml": SECOND.replace("TextLine", "X", 2).replace("<X>", "").replace("</X>", "")},
            "book.xml",
        )
    assert not (tmp_path / "book.xml").exists()


def test_a_page_is_taken_once_and_never_replaced(tmp_path):
    files = {"page/p1.xml": FIRST, "page/p2.xml": SECOND, "p1.txt": "Lex"}
    files["alto/p1.xml"] = alto(block(strings("Lex")))
    for _ in range(2):
        assert make(tmp_path, files, "pages/book.txt") == TEXT
    with pytest.raises(InputError, match="the output is the input"):
        make(tmp_path, {}, "pages/page/p1.xml")


def test_an_unlabelled_heading_stays_and_a_running_head_goes(tmp_path):
    tops = ["", "12 DE LEGE", "LIBER 13", "CAPVT II."]
    files = {f"p{n}.xml": page(region("", top, "lex eſt ratio.")) for n, top in enumerate(tops)}
    assert [word for word in make(tmp_path, files).split() if word.isupper()] == ["CAPVT", "II."]


def test_the_order_of_mets(tmp_path):
    names = ["old/b", "old/a", "new/b", "new/a"]
    listed = [f'<file ID="{n}"><FLocat href="{n}.xml"/></file>' for n in names]
    groups = "".join(f"<fileGrp>{''.join(listed[at : at + 2])}</fileGrp>" for at in (0, 2))
    pages = "".join(
        f'<div ORDER="{order}"><fptr FILEID="old/{n}"/><fptr FILEID="new/{n}"/></div>'
        for order, n in ((10, "a"), (9, "b"))
    )
    files = {"mets.xml": f"<mets>{groups}<structMap TYPE='PHYSICAL'>{pages}</structMap></mets>"}
    files |= {f"{name}.xml": page(region("", "raw ocr")) for name in names[:2]}
    assert make(tmp_path, files | {"new/b.xml": FIRST, "new/a.xml": SECOND}) == TEXT
    process_files(read_many, tmp_path / "pages/new", tmp_path / "new.txt", reading_text=True)
    assert (tmp_path / "new.txt").read_text("utf-8") == TEXT


def test_hocr_that_is_not_xml(tmp_path):
    lines = "<span class=ocr_line>Lex&nbsp;cō-</span><br><span class=ocr_line>tra</span>"
    files = {"a.html": f"<html><meta charset=utf-8><div class=ocr_page>{lines}</div></html>"}
    assert make(tmp_path, files | {"review.html": "<html>A page</html>"}) == "Lex contra\n"


def test_what_tesseract_writes(tmp_path):
    if not shutil.which("tesseract"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no tesseract on PATH")
    from PIL import Image, ImageDraw, ImageFont

    for name, text in {"a.png": "The common law is the consen", "b.png": "sus of all men"}.items():
        image = Image.new("L", (900, 200), 255)
        ImageDraw.Draw(image).text((40, 60), text, 0, ImageFont.load_default(48))
        image.save(tmp_path / name)
    (tmp_path / "list").write_text("a.png\nb.png\n")
    (tmp_path / "pages").mkdir()
    command = ["tesseract", "list", "pages/all", "hocr", "alto"]
    subprocess.run(command, cwd=tmp_path, check=True, env=os.environ | {"OMP_THREAD_LIMIT": "1"})
    [(_, [[first, second]])] = read_documents(tmp_path / "pages/all.hocr")
    assert second.origin.image == str(tmp_path / "b.png") and second.origin.page_size == (900, 200)
    assert 30 < first.origin.box[0] < 50
    assert make(tmp_path, {}) == "The common law is the consensus of all men\n"
    assert make(tmp_path, {}, "book.xml").count("<pb ") == 2


texts = st.lists(st.sampled_from(["cōsen", "ꝑ", "A", "-", " ", "<&'", "."]), max_size=4)
labels = ["paragraph", "heading", "drop-capital", "marginalia", "footnote", "header", "caption"]
regions = st.builds(
    lambda label, lines: region(label, *map(line, map("".join, lines))),
    st.sampled_from(labels),
    st.lists(texts, max_size=3),
)


@settings(max_examples=60)
@given(st.lists(st.lists(regions, max_size=5), min_size=1, max_size=3))
def test_any_pages_make_a_book_whose_headings_open_divisions(tmp_path_factory, content):
    files = {f"p{n}.xml": page(*regions) for n, regions in enumerate(content)}
    root = etree.fromstring(make(tmp_path_factory.mktemp("book"), files, "book.xml").encode())
    assert not root.xpath("//*[local-name() = 'p']/following-sibling::*[local-name() = 'head']")
