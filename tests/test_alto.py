from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from _labkit.errors import InputError
from salamanca_abbr.formats import alto as alto_format
from salamanca_abbr.formats.files import process_files, read_documents

from .stand_in import read_many

HYP = '<HYP CONTENT="173"/>'
TAGS = '<Tags><OtherTag ID="m" LABEL="Margin"/><OtherTag ID="n" LABEL="Numbering"/></Tags>'


def strings(*contents):
    return "<SP/>".join(f"<String CONTENT={quoteattr(content)}/>" for content in contents)


def block(*lines, more=""):
    return f"<TextBlock{more}>{''.join(f'<TextLine>{x}</TextLine>' for x in lines)}</TextBlock>"


def alto(*content, head=TAGS):
    layout = f"<Layout><Page>{''.join(content)}</Page></Layout>"
    return f'<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">{head}{layout}</alto>'.encode()


def run(folder, data, **options):
    (folder / "in.xml").write_bytes(data)
    process_files(read_many, folder / "in.xml", folder / "out", **options)
    return (folder / "out").read_bytes()


def said(data):
    """The attributes and the alternatives of each `String`."""
    return [
        {
            **string.attrib,
            **{a.get("PURPOSE"): a.text for a in string.iter("{*}ALTERNATIVE") if a.text},
        }
        for string in etree.fromstring(data).iter("{*}String")
    ]


def streams(folder, data):
    (folder / "in.xml").write_bytes(data)
    [(_, document)] = read_documents(folder / "in.xml")
    return [[line.text for line in stream] for stream in document]


def test_words_carry_the_whole_word(tmp_path):
    """tesseract-ocr/tesseract#3101."""
    lex, first, second = said(run(tmp_path, alto(block(strings("ꝑ,", "cōsen"), strings("sus")))))
    assert lex == {"CONTENT": "ꝑ,", "expansion": "per,"}
    assert (first["SUBS_TYPE"], first["expansion"]) == ("HypPart1", "consen")
    assert second == {"CONTENT": "sus", "SUBS_TYPE": "HypPart2", "SUBS_CONTENT": "consensus"}
    assert first["SUBS_CONTENT"] == "consensus"


def test_hyp_is_read_and_kept(tmp_path):
    """UB-Mannheim/ocr-fileformat#6."""
    out = run(tmp_path, alto(block(strings("ciui") + HYP, strings("tatis"))))
    assert HYP.encode() in out
    assert [string["SUBS_CONTENT"] for string in said(out)] == ["ciuitatis"] * 2


def test_a_whole_line_is_never_split_or_substituted(tmp_path):
    out = run(tmp_path, alto(block(strings("Lex eſt cōsen"), strings("sus."))))
    assert said(out) == [
        {"CONTENT": "Lex eſt cōsen", "expansion": "Lex eſt consen", "joined": "consensus"},
        {"CONTENT": "sus."},
    ]


def test_a_word_runs_into_the_next_file(tmp_path):
    note = block(strings("Ariſto") + HYP, more=' TAGREFS="m"')
    rest = block(strings("teles"), more=' TAGREFS="m"')
    (tmp_path / "p1.xml").write_bytes(alto(block(strings("cōsen")), note))
    (tmp_path / "p2.xml").write_bytes(alto(rest, block(strings("sus"))))
    process_files(read_many, tmp_path, tmp_path / "out")
    second = said((tmp_path / "out/p2.xml").read_bytes())
    assert [string["SUBS_CONTENT"] for string in second] == ["Ariſtoteles", "consensus"]


def test_what_the_file_says_is_kept(tmp_path):
    given = alto(
        block(
            '<String CONTENT="cō"><ALTERNATIVE PURPOSE="expansion">cum</ALTERNATIVE></String>'
            '<String CONTENT="nō" SUBS_TYPE="Abbreviation" SUBS_CONTENT="nomen"/>'
            '<String CONTENT="ciui" SUBS_TYPE="HypPart1" SUBS_CONTENT="civitas"/>',
            '<String CONTENT="tas" SUBS_TYPE="HypPart2" SUBS_CONTENT="civitas"/>',
        )
    )
    assert run(tmp_path, given) == given
    assert run(tmp_path, given, reading_text=True) == b"cum nomen ciuitas\n"


def test_an_alternative_stands_between_shape_and_glyphs(tmp_path):
    given = alto(block('<String CONTENT="ꝑ"><Shape/><Glyph CONTENT="ꝑ"/></String>'))
    out = run(tmp_path, given)
    assert b'<Shape/><ALTERNATIVE PURPOSE="expansion">per</ALTERNATIVE><ALT' in out
    assert b'resp:salamanca-abbr; cert:0.90;}"/><Glyph' in out


def test_margins_and_numbers_are_not_main_text(tmp_path):
    number = f'<TextLine TAGREFS="n">{strings("5")}</TextLine></TextBlock>'
    given = alto(
        f"<TopMargin>{block(strings('De lege'))}</TopMargin>",
        block(strings("a")).replace("</TextBlock>", number),
        block(strings("note"), more=' TAGREFS="m"'),
        block(strings("b")),
    )
    assert streams(tmp_path, given) == [["De lege"], ["a", "b"], ["5"], ["note"]]


@pytest.mark.parametrize(
    ("link", "head"),
    [(' IDNEXT="b"', ""), ("", '<ReadingOrder><ElementRef REF="a b"/></ReadingOrder>')],
)
def test_reading_order(tmp_path, link, head):
    blocks = block(strings("2"), more=' ID="b"'), block(strings("1"), more=f' ID="a"{link}')
    assert streams(tmp_path, alto(*blocks, head=head)) == [["1", "2"]]


def test_a_result_that_breaks_the_promise_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(
        alto_format, "_insert_alternatives", lambda xml, string, _: xml.after(string, " ")
    )
    with pytest.raises(InputError, match="would not give back the input"):
        run(tmp_path, alto(block(strings("ꝑ"))))


texts = st.lists(st.sampled_from(["cōsen", "no\u0304", "ꝑ", "ꝓ", "-", " ", "<&'\"", "𝔄"]))
lines = st.builds(
    lambda contents, end: strings(*contents) + end,
    st.lists(texts.map("".join), max_size=3),
    st.sampled_from(["", HYP, "<!-- kept -->\r\n"]),
)
blocks = st.builds(
    lambda content, more: block(*content, more=more),
    st.lists(lines, max_size=4),
    st.sampled_from(["", ' TAGREFS="m"', ' TAGREFS="n"']),
)


@given(st.lists(blocks, max_size=4))
def test_the_promise_and_a_second_run(tmp_path_factory, content):
    folder = tmp_path_factory.mktemp("alto")
    data = alto(*content, block(strings("ꝑ")))
    out = run(folder, data)
    assert out != data and run(folder, out) == out
    root = etree.fromstring(out)
    etree.strip_elements(root, "{*}ALTERNATIVE", with_tail=False)
    etree.strip_attributes(root, "SUBS_TYPE", "SUBS_CONTENT")
    assert etree.tostring(root) == etree.tostring(etree.fromstring(data))


@pytest.mark.parametrize(("count", "kept"), [(1, 0), (4, 4)])
def test_a_body_that_is_labelled_as_a_running_head_is_kept(tmp_path, count, kept):
    lines = '<TextLine><String CONTENT="de legibus."/></TextLine>' * count
    (tmp_path / "1.xml").write_text(
        '<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">'
        '<Tags><OtherTag ID="r" LABEL="RunningTitleZone"/></Tags><Layout><Page><PrintSpace>'
        f'<TextBlock TAGREFS="r">{lines}</TextBlock></PrintSpace></Page></Layout></alto>'
    )
    process_files(read_many, tmp_path / "1.xml", tmp_path / "out.txt", reading_text=True)
    assert (tmp_path / "out.txt").read_text().count("legibus") == kept
