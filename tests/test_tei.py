"""TEI in and out: what is read, what is written, and the faults that other tools are known for."""

import re
import shutil
import subprocess
import unicodedata
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from _labkit.errors import InputError
from salamanca_abbr import Pipeline
from salamanca_abbr.export import large_tei_rows, tei_rows
from salamanca_abbr.formats.files import process_files
from salamanca_abbr.formats.reading_text import reading_text
from salamanca_abbr.formats.tei_books import PARAGRAPH_TAGS, SECTION_CHARACTERS, LargeTeiFile
from salamanca_abbr.formats.tei_writing import TeiFile, check_round_trip
from salamanca_abbr.formats.xml import parse_bytes
from salamanca_abbr.records import Edit, Line, Reading, body_end, has_hyphen
from salamanca_abbr.review.decisions import Decisions, EditorDecision
from salamanca_abbr.review.page import ReviewCases

from .stand_in import with_marks

DATA = Path(__file__).parents[1] / "data"
SCHEMA = DATA / "raw/salamanca/meta/saltei.rng"
CREDIT = ' resp="#auto #salamanca-abbr" cert="high"'
SIGNS = str.maketrans({"\u0303": "n", "ꝑ": "per", "ꝛ": "<&>"})


def read_stream(lines, signs):
    """A tilde is an n, and a word runs on after a hyphen or "cõ"."""
    readings, word = [Reading(line) for line in lines], []
    for reading in readings:
        text, said = reading.line.text, reading.line.joins_next
        guess = has_hyphen(text) or text.endswith("cõ")
        reading.joins_next = reading is not readings[-1] and (guess if said is None else said)
        reading.join_probability = float(reading.joins_next)
        for piece in re.finditer(r"[\w\u0303]+|[^\w\u0303]", text[: body_end(text)]):
            word.append((reading, piece))
            if reading.joins_next and piece.end() == body_end(text):
                continue
            spelled = [unicodedata.normalize("NFD", piece[0]) for _, piece in word]
            if any(part != part.translate(signs) for part in spelled):
                for (owner, found), part in zip(word, spelled, strict=True):
                    more = found is not piece
                    owner.edits += (
                        Edit(*found.span(), found[0], part.translate(signs), 1, (), more),
                    )
            word = []
    return readings


@with_marks
def read(document):
    """Like the real models, it weighs an editor's marks: with any, it also expands ꝓ."""
    marked = any(line.settled or line.joins_next for stream in document for line in stream)
    return [
        read_stream(lines, SIGNS | {ord("ꝓ"): "pro"} if marked else SIGNS) for lines in document
    ]


def opened(data, size=None):
    if size:
        return LargeTeiFile(parse_bytes(data, "a.xml", PARAGRAPH_TAGS), size=size)
    return TeiFile(parse_bytes(data, "a.xml"))


def run(data, reader=read, size=None):
    tei = opened(data, size)
    return b"".join(tei.chunks(reader(tei.streams))) if size else tei.write(reader(tei.streams))


def p5(body):
    return f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><text>{body}</text></TEI>'.encode()


def starred(text):
    return re.sub(CREDIT + r'( n="\w{4}"(?=>))?', "*", text)


def written(body):
    """The body after a run, with `[abbr|expan]` for our `choice` and `*` for our credit."""
    result = run(p5(body))
    assert run(result) == result
    text = re.sub("^<TEI.*?><text>|</text></TEI>$", "", starred(result.decode()))
    return re.sub(
        r"<choice><abbr>((?:(?!<abbr>).)*?)</abbr><expan\*>(.*?)</expan></choice>",
        r"[\1|\2]",
        text,
        flags=re.S,
    )


def as_text(data):
    streams = opened(data).streams
    return reading_text(read(streams))


def text_of(body):
    return as_text(p5(body)).split("\n\n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        # neighbours are never nested or doubled, and ſ stays ſ
        ("<p>nõ ſũt,ꝑ</p>", "<p>[nõ|non] [ſũt|ſunt],[ꝑ|per]</p>"),
        ("<p>a  \n b &amp; n&#xF5;</p>", "<p>a  \n b &amp; [n&#xF5;|non]</p>"),
        ("<p>ꝛ</p>", "<p>[ꝛ|&lt;&amp;&gt;]</p>"),
        ('<p>n<g ref="#charo0303"/></p>', '<p>[n<g ref="#charo0303"/>|non]</p>'),
        ("<p><hi>nõ</hi></p>", "<p><hi>[nõ|non]</hi></p>"),
        ("<p><hi>Q</hi><hi><hi>uã</hi></hi></p>", "<p>[<hi>Q</hi><hi><hi>uã</hi></hi>|Quan]</p>"),
        ("<p>ſũ<hi>t a</hi></p>", "<p>[ſũ|ſun]<hi>t a</hi></p>"),
        ("<p>ſũ<!-- a -->t</p>", "<p>[ſũ<!-- a -->t|ſunt]</p>"),
        ("<p>ſũ<del>x</del>t</p>", "<p>[ſũ|ſun]<del>x</del>t</p>"),
        # a typed hyphen stays, and markup that crosses a line survives
        ("<p><hi>le-\n<lb/>x</hi></p>", '<p><hi>le-\n<lb break="no"*/>x</hi></p>'),
        ("<p>fa-<lb/>cẽt</p>", '<p>[fa-<lb break="no"*/>cẽt|facent]</p>'),
        (
            '<p>fa-<lb xml:id="a"/>cẽt</p>',
            '<p>[fa-<lb xml:id="a" break="no"*/>cẽt|'
            'fa-<lb xml:id="a-copy1" sameAs="#a" break="no"/>cent]</p>',
        ),
        # indentation between pb and lb is no word boundary; no hyphen is invented
        (
            '<p>cõ\n  <pb xml:id="p"/>\n  <lb xml:id="a"/>tra</p>',
            '<p>[cõ\n  <pb xml:id="p" break="no"*/>\n  <lb xml:id="a" break="no"*/>tra|'
            'con<pb xml:id="p-copy1" sameAs="#p" break="no"/>'
            '<lb xml:id="a-copy1" sameAs="#a" break="no"/>tra]</p>',
        ),
        # the main text runs on past a note and a running head, and each note by itself
        (
            "<p>cõ<note>cõ<pb/><lb/>ſul</note><pb/><fw><lb/>nõ</fw><lb/>tra</p>",
            '<p>[cõ|con]<note>[cõ<pb break="no"*/><lb break="no"*/>ſul|conſul]</note>'
            '<pb break="no"*/><fw><lb/>nõ</fw><lb break="no"*/>tra</p>',
        ),
        (
            "<p>le-<figure><head>nõ</head></figure><lb/>x</p>",
            '<p>le-<figure><head>[nõ|non]</head></figure><lb break="no"*/>x</p>',
        ),
        # only a mark or a hyphen carries a word into the next block
        ("<head>cõ</head><p><lb/>tra</p>", "<head>[cõ|con]</head><p><lb/>tra</p>"),
        ("<item>cõ</item><item><lb/>a</item>", "<item>[cõ|con]</item><item><lb/>a</item>"),
        ("<head>le¬</head><p><lb/>x</p>", '<head>le¬</head><p><lb break="no"*/>x</p>'),
        ("<p>le-<lb/></p><pb/><p>x</p>", '<p>le-<lb break="no"*/></p><pb break="no"*/><p>x</p>'),
        # what an editor has said stands
        ('<p>le-<lb break="yes"/>x</p>', '<p>le-<lb break="yes"/>x</p>'),
        (
            "<p>le-<lb resp='#me' cert='low'/>x</p>",
            "<p>le-<lb resp='#me #salamanca-abbr' cert='low' break=\"no\"/>x</p>",
        ),
        ('<p>n<g ref="#charo0303">on</g> ꝓ</p>', '<p>n<g ref="#charo0303">on</g> [ꝓ|pro]</p>'),
        ("<p>ſ<am>ũ</am><ex>un</ex>t</p>", "<p>ſ<am>ũ</am><ex>un</ex>t</p>"),
        (
            "<p><abbr>cõc.</abbr></p>",
            '<p><choice resp="#salamanca-abbr"><abbr>cõc.</abbr><expan*>conc.</expan></choice></p>',
        ),
        (
            "<p><choice><orig>a nõ</orig><reg>a nõ</reg></choice></p>",
            "<p><choice><orig>a [nõ|non]</orig><reg>a nõ</reg></choice></p>",
        ),
    ],
)
def test_what_is_written(before, after):
    assert written(before) == after


def test_tite_gets_its_own_join():
    result = run("<text><p>cõ<pb/>\n<lb/>tra le-<lb type='nb'/>x</p></text>".encode())
    assert starred(result.decode()) == (
        '<text><p><choice><abbr>cõ<pb/>\n<lb type="nb"*/>tra</abbr><expan*>contra</expan></choice>'
        " le-<lb type='nb'/>x</p></text>"
    )


def test_prefixes_and_headers():
    one = "<t:TEI><t:teiHeader>nõ</t:teiHeader><t:text><t:p>nõ</t:p></t:text></t:TEI>"
    root = etree.fromstring(run(f'<t:teiCorpus xmlns:t="t">{one}{one}</t:teiCorpus>'.encode()))
    assert [expan.getparent().getparent().tag for expan in root.iter("{t}expan")] == ["{t}p"] * 2


def test_a_reading_text_has_whole_words():
    body = """<head>De <choice><abbr>l.</abbr><expan>lege</expan></choice></head>
    <p>Lex <note>Iſi-<lb/>dorus</note>eſt cõ<pb/> <lb/>ſtans</p>"""
    assert text_of(body) == ["De lege", "Lex eſt conſtans", "Iſidorus\n"]


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ('ciui<g ref="char:EOLhyphen"/>tas nõ<g ref="char:EOLunhyphen"/>dum', "ciuitas nondum"),
        ("a <subst>\n<del>cũ</del>\n<add>nõ</add></subst> est", "a non est"),
        ("<addrLine>Salmanticae</addrLine><addrLine>apud</addrLine>", "Salmanticae apud"),
        ('ciui<g ref="char:EOLhyphen"/>\n <pb/>\n tas', "ciuitas"),
        ("Rex<space/>regit <space/> ius", "Rex regit ius"),
        ("<choice><abbr>S.R.</abbr><expan>Sacra<space/>Rota</expan></choice>", "Sacra Rota"),
        # tokens
        ("<w>tã</w><w>bene</w><num>2</num><name><w>Roma</w></name>", "tan bene 2 Roma"),
        ("<w>a</w><pc>,</pc><w>b</w><pc>(</pc><w>c</w><pc>)</pc><w>.</w>", "a, b (c)."),
        ("<w>a</w>\n <pc>,</pc>\n <pc join='right'>“</pc>\n <w>b</w>", "a, “b"),
        ("<w>a</w><pc>-</pc><w>b</w> <pc>-</pc> <w>c</w>", "a-b - c"),
        ("<w>a</w>\n<pc force='weak'>-</pc>\n<w>b</w>", "a-b"),
        ("<w>arma</w>\n<w join='left'>que</w><w join='right'>me</w><w>cum</w>", "armaque mecum"),
        ("<w><w>arma</w><w>que</w></w><w>\n <m>can</m>\n <m>o</m>\n</w>", "armaque cano"),
        ("<w part='I'>le</w>\n<lb/><w part='M'>gi</w> <w part='F'>bus</w>", "legibus"),
        ("<w>le\n<lb/>gi<pb/>bus</w><lb/><w>cõ</w><lb/><w>tra</w>", "legibus con tra"),
        ("<w>le</w><pc>-</pc><lb/><w>ge</w><w>a</w><lb rendition='#hyphen'/><w>b</w>", "lege ab"),
        ("<w>res publica</w>", "res publica"),
        # indented parts of a word
        ("tibi<expan>\n <am>\n  <g/>\n </am>\n <ex>que</ex>\n</expan>, ait", "tibique, ait"),
        ("<expan>\n <abbr>Imp</abbr>\n <ex>erator</ex>\n</expan> ait", "Imperator ait"),
        ("<expan>r<ex>es</ex> <ex>publica</ex></expan>", "res publica"),
        ("<choice><abbr>d.</abbr><expan>\n<hi>d</hi>\n<ex>ic</ex>\n</expan></choice>", "dic"),
        # gaps
        ("l<gap><desc>•</desc></gap>ge <gap/> 15<damage><gap/></damage>4", "l[…]ge […] 15[…]4"),
        ("l<gap/><supplied>e</supplied>ge", "lege"),
        ("le-<pb/><gap reason='duplicate'/><pb/>ge", "lege"),
    ],
)
def test_other_editions_markup_neither_joins_nor_parts_words(body, text):
    assert text_of(f"<p>{body}</p>") == [text + "\n"]


def test_a_block_may_begin_with_letters_that_are_not_printed():
    assert text_of("<p>cõ<pb/></p><p><ex>con</ex>tra</p>") == ["con", "contra\n"]


def test_the_deepest_nesting_is_read():
    body = '<w xml:lang="es"><w xml:lang="la">' * 126 + "nõ" + "</w>" * 252
    assert text_of(f"<p>{body}</p>") == ["non\n"]


def test_a_gap_between_blocks_leaves_them_apart():
    assert text_of("<div><gap/><p>a</p><p>b</p></div>") == ["[…]", "a", "b\n"]


@pytest.mark.parametrize(
    ("body", "texts"),
    [
        ("<div><p>le-</p><pb/></div><div><head>de iure</head></div>", ["le-", "de iure\n"]),
        ("<p>le-</p><lb/><head>TITVLVS</head>", ["le-", "TITVLVS\n"]),
        ("<div><p>le-</p></div><div><p>Alia</p></div>", ["le-", "Alia\n"]),
        ("<div><p>le-</p></div><div><p><lb/>ge</p></div>", ["lege\n"]),
        ("<head>LE-</head><head><lb/>GE</head>", ["LEGE\n"]),
        ("<p>le-</p><head><lb break='no'/>ge</head>", ["lege\n"]),
    ],
)
def test_a_dangling_hyphen_joins_nothing(body, texts):
    assert text_of(body) == texts
    assert (run(p5(body)) == p5(body)) == (len(texts) == 2 or "break" in body)


def test_decisions_keep_their_places_where_markup_respaces_a_line():
    """They were saved when the lines were read as they are typed, without their gaps."""
    body = """<p>a<space/>b nõ<lb/>l<gap/>x tã<lb/><gap/><lb/><w>c</w><w>d</w> iã<lb/>tibi<expan>
    <am><g/></am>\n<ex>que</ex>\n</expan> quã</p>"""
    typed, now = [list(map(Line, ["ab nõ", "lx tã", "cd iã", "tibi @ quã"]))], opened(p5(body))
    old, new = ReviewCases(), ReviewCases()
    old.add("a", read(typed))
    new.add("a", read(now.streams))
    assert [case.place for case in old.cases] == [case.place for case in new.cases]
    decisions = Decisions([EditorDecision(case.place, case.printed, "X") for case in old.cases])
    [readings] = decisions.wrap(lambda books: list(map(read, books)))([now.streams])
    assert reading_text(readings) == "a b X l[…]x X […] c d X tibique X\n"


def with_header(header, body="<p>a</p><p>nõ</p>"):
    return p5(body).replace(b"<text>", f"<teiHeader>{header}</teiHeader><text>".encode())


TITLE = "<fileDesc><titleStmt><title>a</title>\n</titleStmt><sourceDesc/></fileDesc>"
INCLUDE = '<include xmlns="http://www.w3.org/2001/XInclude" href="shared.xml"/>'


@pytest.mark.parametrize("size", [None, 1])
@pytest.mark.parametrize(
    ("header", "declared"),
    [
        (TITLE, ["auto", "salamanca-abbr"]),
        ("", ["auto", "salamanca-abbr"]),
        (TITLE + "<appInfo><application xml:id='auto'/></appInfo>", ["salamanca-abbr"]),
        (TITLE + INCLUDE, ["salamanca-abbr"]),
        (INCLUDE, []),
    ],
)
def test_the_header_declares_our_pointers(header, declared, size):
    result = run(data := with_header(header), size=size)
    found = etree.fromstring(result).findall("{*}teiHeader/{*}fileDesc/{*}titleStmt/{*}respStmt")
    assert [element.xpath("string(@xml:id)") for element in found] == declared
    assert run(result, size=size) == result
    undeclared = re.sub(b"<respStmt.*</respStmt>", b"", result)
    assert run(undeclared, size=size) == result  # as an earlier release left it
    assert without_additions(undeclared.decode()).encode() == data or not header


@pytest.mark.parametrize(
    ("prolog", "more", "element"),
    [
        (b"", "", b"orgName"),
        (b'<?xml-model href="tei_lite.rng"?>', "", b"name"),
        (b"", "<revisionDesc><change><name>b</name></change></revisionDesc>", b"name"),
    ],
)
def test_the_declaration_suits_the_schema(prolog, more, element):
    assert b"</resp><%s>" % element in run(prolog + with_header(TITLE + more))


def test_a_file_without_marks_gets_no_declaration():
    assert run(data := with_header(TITLE, "<p>non</p>")) == data


def test_a_mended_expansion_stands():
    mended = run(p5("<p>cõmunis</p>")).replace(b">conmunis<", b">communis<")
    assert run(mended) == mended
    assert as_text(mended) == "communis\n"


@pytest.mark.parametrize("size", [None, 1])
@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"<html><p>a</p></html>", "not TEI"), (p5("<p><lb/> </p><fw>1</fw><p/>"), "no lines")],
)
def test_nothing_to_read(data, cause, size):
    with pytest.raises(InputError, match=f"a.xml: {cause}"):
        opened(data, size)


@pytest.mark.parametrize(
    "harm",
    [
        (b" b", b"  b"),
        (b"<!--c-->", b""),
        (b"<?d?>", b""),
        (b'n="1"', b'n="2"'),
        (b"<lb", b'<lb a=""'),
        (b"<title>a</title>", b""),
        (b"</respStmt>", b"</respStmt> "),
    ],
)
def test_the_check_notices_harm(harm):
    data = b"<?d?>" + with_header(TITLE, '<p>nõ b-<!--c--><lb n="1"/>c</p>')
    check_round_trip(parse_bytes(data, "a.xml"), run(data))
    with pytest.raises(InputError, match="not written"):
        check_round_trip(parse_bytes(data, "a.xml"), run(data).replace(*harm))


LEAVES = ["cõ", "ſũt", "ꝑ", "ꝓ", "a", "e\u0303", " ", " ", "\r\n  ", "-", ".", "&amp;", "&#xF5;"]
LEAVES += ["<![CDATA[ nõ<]]>", "<!--c-->", "<?pi?>", "<pb/>", "<cb ID/>", "<lb/>", "<lb ID/>"]
LEAVES += ['<lb break="no"/>', '<lb sameAs="#x"/>', '<lb rendition="#hyphen"/>', "<gap/>", "&q;"]
LEAVES += ['<g ref="#chare0303"/>', '<g ref="#chare0303">en</g>', "<g>ã.ẽ</g>", "<ex>n</ex>"]
LEAVES += ["<am>ꝑ</am>", "<choice><abbr>nõ</abbr> <expan>non</expan></choice>"]
ROUND = [
    f"<{name}>{{}}</{name}>" for name in ("hi", "hi", "note", "fw", "p", "item", "ref", "abbr")
]
LEAVES += ["<space/>", '<g ref="char:EOLhyphen"/>', "<pc>,</pc>"]
ROUND += ["<w>{}</w>", '<w part="M">{}</w>', "<expan>{}</expan>", '<q xml:lang="pt">{}</q>']
ROUND += ["<choice><sic>{}</sic><corr>a</corr></choice>", "<subst><add>{}</add></subst>"]


def nest(inner):
    return st.builds(str.format, st.sampled_from(ROUND), st.lists(inner, max_size=5).map("".join))


def without_additions(text):
    text = re.sub(f'(?<={CREDIT}) n="\\w{{4}}"(?=/?>)', "", text)
    """The input again, by a way that shares nothing with the product's own check."""
    expan = f"<expan{CREDIT}>.*?</expan></choice>"
    text = re.sub(f'<choice resp="#salamanca-abbr">(.*?){expan}', r"\1", text, flags=re.S)
    pattern = f"<choice><abbr>((?:(?!</abbr>).)*)</abbr>{expan}"
    text = re.sub(f' (break="no"|type="nb"){CREDIT}', "", re.sub(pattern, r"\1", text, flags=re.S))
    return text.replace("]]><![CDATA[", "")


@settings(max_examples=600)
@given(
    st.lists(st.recursive(st.sampled_from(LEAVES), nest, max_leaves=8), max_size=14), st.booleans()
)
def test_the_promise_on_generated_documents(parts, tite):
    body = re.sub("ID", lambda found: f'xml:id="i{found.start()}"', "".join(parts))
    root = f"<text><p>a{body}</p></text>"
    text = '<!DOCTYPE a [<!ENTITY q "ã ꝑ">]>' + (root if tite else f"<TEI>{root}</TEI>")
    result = run(text.encode())
    assert without_additions(result.decode()) == text.replace("]]><![CDATA[", "")
    assert run(result) == result
    before, after = (
        [
            [(line.text, line.joins_next, line.settled, line.known_as) for line in stream]
            for stream in opened(data).streams
        ]
        for data in (text.encode(), result)
    )
    assert before == after
    ids = [row["id"] for row in tei_rows(parse_bytes(result, "a.xml"))]
    assert len(set(ids)) == len(ids) or "sameAs" in body


BETWEEN = ["", "", "\n", "a", "<lb/>", "<pb ID/>", '<pb break="no"/>', '<lb break="yes"/>', "<p/>"]
BETWEEN += ["<note>nõ</note>", '</div><div xml:lang="es">', "</div><div>", "<head>cõ-</head>"]
BETWEEN += ['<char xml:id="chare0303"><mapping type="composed">ꝑ</mapping></char>', "<!---copy1-->"]
BETWEEN += ["a<pb/><!--a:p -->a", "<list><item>le-</item></list>", "<l>cõ</l>"]


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(st.lists(st.sampled_from(LEAVES), max_size=4), st.sampled_from(BETWEEN)),
        max_size=6,
    ),
    st.sampled_from([1, 40]),
    st.sampled_from(["utf-8", "utf-16", "latin1"]),
)
def test_sections_give_what_the_whole_file_gives(paragraphs, size, encoding):
    body = "".join(f"<p>{''.join(inner)}</p>{after}" for inner, after in paragraphs)
    body = re.sub("ID", lambda found: f'xml:id="i{found.start()}"', body)
    prolog = f'<?xml version="1.0" encoding="{encoding}"?><!DOCTYPE a [<!ENTITY q "ã ꝑ">]>'
    text = f'{prolog}<TEI xml:lang="la"><teiHeader/><text><div>{body}</div><p>nõ</p></text></TEI>'
    text += "<!--end-->"
    data = text.encode(encoding, "xmlcharrefreplace")
    for given_file in (data, run(data)):
        assert opened(given_file, size).streams == opened(given_file).streams
        assert run(given_file, size=size) == run(given_file)
    whole = tei_rows(parse_bytes(data, "a.xml"))
    in_sections = large_tei_rows(parse_bytes(data, "a.xml", PARAGRAPH_TAGS), size=size)
    blank = {"ancestor_id": ""}  # a `div` without an id gets one in each section
    assert [row | blank for row in in_sections] == [row | blank for row in whole]


def test_a_large_file_takes_the_way_of_sections(tmp_path, monkeypatch):
    data = p5(f"<p>nõ{' ' * SECTION_CHARACTERS}cõ<lb/>tra</p>" * 3)
    (tmp_path / "a.xml").write_bytes(data)
    monkeypatch.setattr("salamanca_abbr.formats.files.LARGE_FILE_BYTES", SECTION_CHARACTERS)
    in_sections = Mock(wraps=LargeTeiFile)
    monkeypatch.setattr("salamanca_abbr.formats.tei_books.LargeTeiFile", in_sections)
    process_files(lambda books: list(map(read, books)), tmp_path / "a.xml", tmp_path / "b.xml")
    in_sections.assert_called_once()
    assert (tmp_path / "b.xml").read_bytes() == run(data) != data


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline.load()


@pytest.mark.parametrize(
    "path", sorted(DATA.glob("samples/editors_files/tei*/*.xml")), ids=lambda path: path.name
)
def test_the_samples_with_the_shipped_models(path, pipeline):
    result = run(path.read_bytes(), pipeline.read)
    assert result.count(b'<expan resp="#auto #salamanca-abbr"') >= 6
    assert run(result, pipeline.read) == result


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<p>nõ l<gap/>ẽ ſed cõ<gap/>ra</p>", "non l[…]ẽ ſed cõ[…]ra"),
        ("<p>nõ l<gap/>-<lb/>ẽ ſed cõ-<lb/><gap/>ra</p>", "non l[…]ẽ ſed cõ[…]ra"),
        ("<p>nõ <q xml:lang='pt'>os irmãos são</q> ſũt</p>", "non os irmãos são ſunt"),
        ("<p><q xml:lang='pt'>São João</q> nõ erat tã bonus</p>", "São João non erat tam bonus"),
        ("<p><lb/><q xml:lang='es'>ẽ</q></p>", "en"),
        ("<p><lb/><q>ẽ</q></p>", "est"),
        ("<ab type='DropCapitalZone'>Q</ab><ab>Voniam lex</ab>", "QVoniam lex"),
    ],
)
def test_gaps_languages_and_drop_capitals_with_the_shipped_models(body, text, pipeline):
    streams = TeiFile(parse_bytes(p5(body), "a.xml"), "la").streams
    assert reading_text(pipeline.read(streams)) == text + "\n"


@pytest.mark.full
@pytest.mark.skipif(
    not SCHEMA.exists() or not shutil.which("jing"), reason="needs saltei.rng, jing"
)
def test_results_are_valid(tmp_path):
    result = tmp_path / "result.xml"
    result.write_bytes(run((DATA / "samples/editors_files/tei/del_salario.xml").read_bytes()))
    assert b"sameAs" in result.read_bytes()
    subprocess.run(
        ["jing", SCHEMA, result, *DATA.glob("samples/salamanca/works/*.xml")], check=True
    )


def overruled(document):
    """A person changes or rejects every word, and confirms every join."""
    readings = read(document)
    for reading in (reading for stream in readings for reading in stream):
        reading.join_checked = reading.joins_next and reading.line.joins_next is None
        reading.edits = tuple(
            replace(e, expansion=e.printed if "ꝑ" in e.printed else e.printed + "x", checked=True)
            for e in reading.edits
        )
    return readings


@given(st.lists(st.recursive(st.sampled_from(LEAVES), nest, max_leaves=8), max_size=10))
def test_decisions_on_a_result_leave_the_print_and_are_kept(parts):
    body = re.sub("ID", lambda found: f'xml:id="i{found.start()}"', "".join(parts))
    data = f'<!DOCTYPE a [<!ENTITY q "ã ꝑ">]><TEI><text><p>a{body}</p></text></TEI>'.encode()
    decided = run(run(data), overruled)
    assert b'<expan resp="#auto' not in decided and run(decided) == decided
    before, after = ([[x.text for x in s] for s in opened(d).streams] for d in (data, decided))
    assert before == after
