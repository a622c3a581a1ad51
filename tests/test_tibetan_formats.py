"""Wylie, ACIP, Word, RTF and TEI in; tables out."""

import csv
import io
import zipfile
from pathlib import Path

import docx
import openpyxl
import pytest
from docx.oxml import parse_xml
from hypothesis import given
from hypothesis import strategies as st
from pyewts import pyewts
from pyewts.ACIP import EWTStoACIPContent

from _labkit.errors import InputError
from _labkit.tables import write_table
from tibetan_spans import Extractor, read_input
from tibetan_spans.formats.scripts import detect_script, to_unicode
from tibetan_spans.syllables import split_syllables

TEXT = (Path(__file__).parents[1] / "data/samples/tibetan/text.txt").read_text("utf-8")
WYLIE = pyewts().toWylie(TEXT)
ACIP = EWTStoACIPContent(WYLIE)
LEGACY = "!, ,^-2:A-1R/-3-28$?-?R,,\n"
ENGLISH = "This text was typed from a print in the library, and has not been proofread.\n"
WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def forms(text):
    return [syllable.form for syllable in split_syllables(text)]


def text_of(name, data, **options):
    ((_, text),) = read_input(name, data, **options)
    return text


@pytest.fixture(scope="module")
def extractor():
    return Extractor.load()


@pytest.mark.parametrize(
    "script, text",
    [
        ("wylie", WYLIE),
        ("wylie", ENGLISH + WYLIE.replace("_", " ").replace("'", "’").replace("\n", "\r\n")),
        ("wylie", WYLIE.replace("ri'i bstod", "ri'i [2a.1] bstod").replace("dge ba", "dGe-ba")),
        ("wylie", WYLIE.replace(" ", "\n")),
        ("acip", ACIP),
        ("acip", ENGLISH.upper() + "@001A " + ACIP.replace(" BSTOD", " @001B BSTOD")),
    ],
    ids=range(6),
)
def test_transliteration_gives_the_same_spans_in_its_own_offsets(extractor, script, text):
    assert detect_script(text) == script and forms(to_unicode(text).text) == forms(TEXT)
    spans, expected = extractor.predict(text), extractor.predict(TEXT)
    assert len(spans) == len(expected) > 3
    for span, same in zip(spans, expected, strict=True):
        assert span.predicted_text == text[span.start : span.end] == span.predicted_text.strip()
        assert forms(to_unicode(span.predicted_text, script).text) == forms(same.predicted_text)


@given(st.sampled_from(["wylie", "acip"]), st.text("kgysaiKAI'+.-/,_ \r\n[]@1*ཀ’\\u", max_size=60))
def test_offsets_keep_their_order_and_reach_both_ends(script, text):
    read = to_unicode(text, script)
    offsets = [read.given_offset(at) for at in range(len(read.text) + 1)]
    assert offsets == sorted(offsets) and (offsets[0], offsets[-1]) == (0, len(text))


@pytest.mark.parametrize(
    "text, script",
    [
        (LEGACY * 40 + ENGLISH * 3, "legacy-font"),
        ("བ\uf300་\uf350་ག\uf411་" * 20, "legacy-font"),
        (ENGLISH * 2000 + "ཀ་ཁ" + ENGLISH * 2000, "tibetan"),
        (TEXT + WYLIE, "tibetan"),
        ("ཀ་ཁ། " + WYLIE, "wylie"),
        (ENGLISH * 9, "none"),
        ("ff. de leg. l. si q. §. j. C. de pact.", "none"),
        ("id,a,b\nx1,y/2,z z\n", "none"),
    ],
    ids=range(8),
)
def test_a_script_is_named(text, script):
    assert detect_script(text) == script


def word_file(*extra):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "A running head"
    for line in TEXT.splitlines():
        paragraph = document.add_paragraph()
        paragraph.add_run(line[:7]).bold = True
        paragraph.add_run(line[7:])
    for markup in extra:
        document.add_paragraph()._p.append(parse_xml(markup))
    document.save(file := io.BytesIO())
    return file.getvalue()


def rtf_file(text):
    body = "".join(f"\\u{ord(c)}\\'3f" if c > "~" else c for c in text).replace("\n", "\\par ")
    return (r"{\rtf1\ansi{\fonttbl{\f0 Himalaya;}}{\header A head}\uc1 " + body + "}").encode()


def test_each_format_gives_the_text_from_bytes_and_from_a_file(tmp_path):
    lines = "".join(f"\n    <l>{line}<note>A note</note></l>" for line in TEXT.splitlines())
    tei = f"<TEI><teiHeader>ཀ་ཁ</teiHeader><text>{lines}<!-- no text --></text></TEI>"
    files = {"a.docx": word_file(), "a.rtf": rtf_file(TEXT), "a.DOC": rtf_file(TEXT)}
    files |= {"a.xml": tei.encode("utf-16"), "a.txt": TEXT.encode("utf-8-sig")}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
        assert list(read_input(tmp_path / name)) == list(read_input(name, data))
        assert text_of(name, data).strip() == TEXT.strip()


def test_tracked_changes_are_accepted():
    inserted = f"<w:ins {WORD}><w:r><w:t>new</w:t></w:r></w:ins>"
    deleted = f"<w:del {WORD}><w:r><w:tab/><w:delText>old</w:delText></w:r></w:del>"
    assert text_of("a.docx", word_file(inserted, deleted)) == TEXT + "new\n\n"


def test_a_legacy_font_is_named_in_any_file():
    for name, data in {"a.txt": f"é{LEGACY}".encode("cp1252"), "a.rtf": rtf_file(LEGACY)}.items():
        assert detect_script(text_of(name, data)) == "legacy-font"


@pytest.mark.parametrize(
    "name, data, cause",
    [
        ("a.docx", word_file()[:-900], "damaged"),
        ("a.doc", b"\xd0\xcf\x11\xe0", "save it as .docx"),
        ("a.rtf", rtf_file(TEXT)[:-900], "damaged"),
        ("a.rtf", rb"{\rtf1\uc x}", "damaged"),
        ("a.xml", b"<alto/>", "expected TEI"),
        ("a.xml", b"<TEI><text>", "malformed XML"),
        ("a.xml", b'<!DOCTYPE TEI [<!ENTITY a SYSTEM "a.txt">]><TEI>&a;</TEI>', "external entity"),
        ("a.txt", TEXT.encode()[1:], "not UTF-8"),
        ("a.txt", WYLIE.encode("utf-16-le"), "not UTF-8"),
        ("a.jsonl.xz", b"", "expected a .txt"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_named_with_its_cause(name, data, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        text_of(name, data)


def test_the_limit_counts_what_a_file_unpacks_to():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", "<a>" + " " * 10**6 + "</a>")
    with pytest.raises(InputError, match="more than 0.5 MB"):
        text_of("a.docx", file.getvalue(), limit=500_000)


def test_text_stays_text_in_a_spreadsheet():
    cells = ["=1+1", "@A1", "007", "1-2", "'jam dpal", 'ཀ, "ཁ"\nག', "http://localhost/a"]
    rows = [{"id": cell, "n": 1, "more": ["a", "b"], "ok": True} for cell in cells]
    write_table(book := io.BytesIO(), rows, "xlsx")
    _, *written = openpyxl.load_workbook(book).active.rows
    assert [[cell.value for cell in row] for row in written] == [
        [c, 1, "a; b", True] for c in cells
    ]
    assert all(row[0].data_type == "s" and not row[0].hyperlink for row in written)

    write_table(file := io.BytesIO(), rows, "csv", ["id", "absent"])
    assert file.getvalue().startswith(b"\xef\xbb\xbfid,absent\r\n")
    _, *written = csv.reader(io.StringIO(file.getvalue().decode()))
    assert [row[0] for row in written] == [f"'{cell}" for cell in cells[:4]] + cells[4:]


def test_a_cell_that_excel_would_cut_is_refused():
    with pytest.raises(InputError, match="row 1 does not fit"):
        write_table(io.BytesIO(), [{"id": "a" * 40_000}], "xlsx")
