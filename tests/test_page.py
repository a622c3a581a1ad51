import re
from pathlib import Path
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from _labkit.errors import InputError
from salamanca_abbr import Pipeline
from salamanca_abbr.export import page_rows
from salamanca_abbr.formats import page as page_format
from salamanca_abbr.formats.files import process_files, read_documents
from salamanca_abbr.formats.xml import parse_bytes
from salamanca_abbr.review.decisions import book_places, line_places

from .stand_in import read_many

SAMPLES = Path(__file__).parents[1] / "data/samples/editors_files/page"
NAMESPACE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"


def line(text, more=""):
    return f"<TextLine{more}><TextEquiv><Unicode>{escape(text)}</Unicode></TextEquiv></TextLine>"


def region(kind, *lines, more=""):
    content = "".join(text if text.startswith("<Text") else line(text) for text in lines)
    return f'<TextRegion type="{kind}"{more}>{content}</TextRegion>'


def page(*content):
    return f'<PcGts xmlns="{NAMESPACE}"><Page>{"".join(content)}</Page></PcGts>'


def run(folder, data, **options):
    (folder / "in.xml").write_bytes(data if isinstance(data, bytes) else data.encode())
    process_files(read_many, folder / "in.xml", folder / "out", **options)
    return (folder / "out").read_bytes()


def streams(folder, *pages):
    for number, text in enumerate(pages):
        (folder / f"p{number}.xml").write_text(text, "utf-8")
    [(_, document)] = read_documents(folder)
    return [[line.text for line in stream] for stream in document]


def customs(data):
    return [element.get("custom") for element in etree.fromstring(data).iter("{*}TextLine")]


def test_expansions_are_transkribus_tags_beside_the_others(tmp_path):
    """Transkribus/TranskribusCore#28, dariok/page2tei#18, ocropus-archive/DUP-ocropy#257."""
    given = line("nō ꝑ cōſul", ' custom="readingOrder {index:0;}"')
    ours = "resp:salamanca-abbr; cert:0.90;}"
    out = re.sub(rb"checksum:\w{4}; ", b"", run(tmp_path, page(region("paragraph", given))))
    assert customs(out) == [
        "readingOrder {index:0;}"
        f" abbrev {{offset:0; length:2; expansion:non; {ours}"
        f" abbrev {{offset:3; length:1; expansion:per; {ours}"
        f" abbrev {{offset:5; length:5; expansion:conſul; {ours}"
    ]


def test_a_join_and_a_hyphen_are_two_facts(tmp_path):
    """deutschestextarchiv/dtabf#66."""
    out = run(tmp_path, page(region("paragraph", "Lex consen", "sus ciui-", "tatis, vt-")))
    first, second, third = customs(out)
    assert first.startswith("wordJoin {offset:4; length:6; word:consensus;")
    assert second.startswith("wordJoin {offset:4; length:4; word:ciuitatis;")
    assert third is None and b">Lex consen<" in out and b">sus ciui-<" in out


def test_the_joined_word_has_no_quotation_marks(tmp_path):
    first, _ = customs(run(tmp_path, page(region("paragraph", "«ciui-", "tas», ait"))))
    assert " word:ciuitas;" in first


def test_a_word_runs_past_an_entry_of_contents(tmp_path):
    regions = region("paragraph", "a"), region("TOC-entry", "b"), region("paragraph", "c")
    assert streams(tmp_path, page(*regions)) == [["a", "c"], ["b"]]


def test_text_and_notes_each_continue_across_pages(tmp_path):
    """altoxml/schema#41, PerseusDL/canonical-latinLit#90."""
    process_files(read_many, SAMPLES, tmp_path, reading_text=True)
    text = (tmp_path / "lex_0003.txt").read_text("utf-8")
    assert "Lex eſt communis" in text and "æqualiter obligat," in text and "vnde dicatur.\n" in text
    [(_, [_, main, note, *furniture])] = read_documents(SAMPLES)
    assert main[3].text.endswith("princeps po") and main[4].text.startswith("teſtatē ſuā")
    assert [line.text for line in note] == ["Lex ꝗd ſit, & vnde di-", "catur."]
    assert [[line.text for line in lines] for lines in furniture] == [["A ij"], ["teſtatē"], ["4"]]


def test_reading_order(tmp_path):
    order = """<ReadingOrder><OrderedGroup><RegionRefIndexed index="10" regionRef="c"/>
        <UnorderedGroupIndexed index="9"><RegionRef regionRef="a"/></UnorderedGroupIndexed>
        </OrderedGroup></ReadingOrder>"""
    lines = [line(text, f' custom="readingOrder {{index:{text}; }}"') for text in "21"]
    regions = [region("", "4"), region("", "3", more=' id="c"'), region("", *lines, more=' id="a"')]
    assert streams(tmp_path, page(order, *regions)) == [["1", "2", "3", "4"]]


def test_notes_and_headings_stand_alone_unless_a_word_runs_on(tmp_path):
    margin = ' custom="structure {type:MarginTextZone;}"'
    regions = [region("heading", "De lege"), region("paragraph", "Lex est")]
    regions += [region("", text, more=margin) for text in ("Ariſto-", "teles.", "l. 3.")]
    regions += [region("heading", "De ciui"), region("paragraph", "tate")]
    assert streams(tmp_path, page(*regions)) == [
        ["De lege"],
        ["Lex est"],
        ["Ariſto-", "teles."],
        ["l. 3."],
        ["De ciui", "tate"],
    ]


def test_a_line_is_its_first_reading_or_its_words(tmp_path):
    equiv = '<TextEquiv index="{}"><Unicode>{}</Unicode></TextEquiv>'.format
    words = f"<TextLine><Word>{equiv(0, 'a')}</Word><Word>{equiv(0, 'b')}</Word></TextLine>"
    two = f"<TextLine>{equiv(2, 'worse')}{equiv(1, 'best')}</TextLine>"
    assert streams(tmp_path, page(region("", words, "<TextLine/>", two))) == [["a b", "best"]]


def test_an_editors_tag_is_kept_and_is_evidence(tmp_path):
    tag = r"abbrev {offset:3; length:6;expansion:com\u006duni;}"
    given = page(region("", line("𝔄 cōmuni ꝓ", f' custom="{tag}"')))
    [custom] = customs(run(tmp_path, given))
    assert custom.startswith(tag + " abbrev {offset:10; length:1; expansion:pro;")
    assert run(tmp_path, given, reading_text=True).decode() == "𝔄 communi pro\n"


def test_a_continued_tag_is_read_once(tmp_path):
    tag = ' custom="abbrev {{offset:0; length:{}; expansion:consensus; continued:true;}}"'.format
    given = page(region("", line("cōsen", tag(5)), line("ſꝰ qui", tag(2))))
    assert run(tmp_path, given, reading_text=True) == b"consensus qui\n"
    first, second = page_rows(parse_bytes(given.encode(), "lex_7.xml"))
    assert (first["source_sic"], first["target_corr"]) == ("⦃cōsen", "consen")
    assert (second["source_sic"], second["target_corr"]) == ("ſꝰ⦄ qui", "ſus qui")
    assert first["nonbreaking_next_line"] == second["id"]


def test_a_correction_of_our_tag_survives(tmp_path):
    corrected = run(tmp_path, page(region("", "cōmuni"))).replace(b"conmuni", b"communi")
    assert run(tmp_path, corrected) == corrected
    assert run(tmp_path, corrected, reading_text=True) == b"communi\n"


def test_text_stays_text_in_a_tag(tmp_path):
    [custom, _] = customs(run(tmp_path, page(region("", "a};\"<'&\\sen", "sus"))))
    assert "word:a\\u007d\\u003b\"<'&\\u005csensus;" in custom


def test_a_result_that_breaks_the_promise_is_not_written(tmp_path, monkeypatch):
    def overwrite(xml, element, _):
        return [xml.set_attribute(element, "custom", "b {}")]

    monkeypatch.setattr(page_format, "_PAGE", page_format._PAGE._replace(add=overwrite))
    with pytest.raises(InputError, match="would not give back the input"):
        run(tmp_path, page(region("", line("nō", ' custom="a {}"'))))
    assert not (tmp_path / "out").exists()


def test_a_page_that_changes_meanwhile_is_not_written(tmp_path):
    def meddle(documents):
        source.write_text(page(region("", "other")))
        return read_many(documents)

    (source := tmp_path / "in.xml").write_text(page(region("", "lex")))
    with pytest.raises(InputError, match="was changed"):
        process_files(meddle, source, tmp_path / "out.xml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (page(region("", " ")), "has no lines"),
        ("<svg/>", "not TEI, PAGE, ALTO or hOCR: its root is <svg>"),
        (page("\n<TextRegion>"), "line 2: malformed XML"),
    ],
)
def test_files_that_cannot_be_used(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"in.xml.*{cause}"):
        run(tmp_path, text)


def test_a_blank_page_in_a_folder_is_copied(tmp_path):
    (tmp_path / "p1.xml").write_text(page())
    process_files(read_many, tmp_path, tmp_path / "out")
    assert (tmp_path / "out/p1.xml").read_text() == page()


texts = st.lists(st.sampled_from(["cōsen", "no\u0304", "ꝑ", "ꝓ", "-", " ", "&'\"}", "𝔄"]))
attributes = st.sampled_from(
    ["", " custom='a {b:&#x63;;}' ", '\r\n custom="abbrev {offset:1; length:2; expansion:x;}"']
)
lines = st.lists(st.builds(line, texts.map("".join), attributes), max_size=4)
kinds = st.sampled_from(["paragraph", "heading", "marginalia", "catch-word"])
regions = st.builds(lambda kind, content: region(kind, *content), kinds, lines)
asides = st.sampled_from(["<!-- <TextLine> -->", "<?keep this?>", "\r\n\t"])


@given(st.lists(regions | asides, max_size=5), st.sampled_from(["utf-8", "ISO-8859-1", "utf-16"]))
def test_the_promise_and_a_second_run(tmp_path_factory, content, encoding):
    folder = tmp_path_factory.mktemp("page")
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + page(*content, region("", "ꝑ"))
    data = text.encode(encoding, "xmlcharrefreplace")
    out = run(folder, data)
    assert out != data and run(folder, out) == out
    ours = r" ?\w+ \{[^{}]*resp:salamanca-abbr;[^{}]*\}"
    assert re.sub(ours, "", out.decode(encoding)).replace(' custom=""', "") == data.decode(encoding)


def test_page_2010_is_read_but_not_written(tmp_path):
    old = page(region("paragraph", "lex nō obligat")).replace("2019-07-15", "2010-03-19")
    with pytest.raises(InputError, match="in.xml: PAGE 2010 has no custom attribute"):
        run(tmp_path, old)
    assert not (tmp_path / "out").exists()
    assert run(tmp_path, old, reading_text=True) == b"lex non obligat\n"


@pytest.mark.parametrize(
    ("kind", "letter", "rest", "text"),
    [
        ("drop-capital", "Q", "Voniam lex iubet", "QVoniam lex iubet"),
        ("drop-capital", "I", "N principio erat", "IN principio erat"),
        ("drop-capital", "D", "E NATVRA rerum", "DE NATVRA rerum"),
        ("drop-capital", "Q", "CAP. II.", "Q\n\nCAP. II."),
        ("drop-capital", "S", "ed contra est", "Sed contra est"),
        ("drop-capital", "O", "Domine Deus", "O\n\nDomine Deus"),
        ("heading", "V", "Bi lex iubet", "V\n\nBi lex iubet"),
    ],
)
def test_a_drop_capital_begins_the_next_word(kind, letter, rest, text, tmp_path):
    (tmp_path / "a.xml").write_text(page(region(kind, letter), region("paragraph", rest)))
    Pipeline.load().process(tmp_path / "a.xml", tmp_path / "a.txt", reading_text=True)
    assert (tmp_path / "a.txt").read_text() == text + "\n"


def test_a_drop_capital_moves_no_place_of_a_decision(tmp_path):
    blocks = region("paragraph", "a"), region("drop-capital", "Q"), region("paragraph", "Vi", "b")
    assert streams(tmp_path, page(*blocks)) == [["a"], ["Q", "Vi", "b"]]
    [(_, (first, second))] = read_documents(tmp_path)
    saved = line_places(["a", "Vi", "b", "Q"])
    assert list(book_places(first + second).values()) == [saved[at] for at in (0, 3, 1, 2)]
