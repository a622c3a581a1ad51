"""The XML base: nothing is fetched, nothing is dropped, and other bytes stay as they are."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from _labkit.errors import InputError
from salamanca_abbr.formats import xml as base
from salamanca_abbr.formats.xml import element_markup, escape, parse_bytes, parse_xml

DOCTYPE = """<!DOCTYPE p [<!-- it's <a> --><?pi "?><!ENTITY q "q&#x303;"><!ENTITY qq '&q;>&q;'>
<!ENTITY none ""><!ENTITY unused "<a/>"><!ATTLIST p n CDATA #IMPLIED>]>"""
PIECES = ["a", "ſ", "𝔞", " ", "\r\n", "\r", "\n", "&amp;", "&#xF5;", "&q;", "&qq;", "&none;", "] "]
PIECES += ["<![CDATA[<&\r\n]]]>", "<![CDATA[]]>", "<!-- <a> -->", "<?x <a>?>", "<b n='>/'>c</b>"]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_markup_lands_at_its_offset(pieces):
    xml = parse_bytes(f"{DOCTYPE}<p>{''.join(pieces)}</p><!-- end -->".encode(), "a.xml")
    for node, tail in [(xml.root, False), *((child, True) for child in xml.root)]:
        text = (node.tail if tail else node.text) or ""
        for offset in range(len(text) + 1):
            patch = xml.in_text(node, tail, offset, "<new/>")
            if patch is None:
                assert {"&q;", "&qq;"} & set(pieces)
                continue
            new = parse_bytes(xml.patched([patch]), "b.xml").root.find("new")
            previous = new.getprevious()
            before = new.getparent().text if previous is None else previous.tail
            assert (before or "", new.tail or "") == (text[:offset], text[offset:])


@pytest.mark.parametrize(
    ("start", "encoding"),
    [
        ("", "utf-8"),
        ("\ufeff", "utf-8"),
        ("\ufeff<?xml version='1.0' encoding='ISO-8859-1'?>", "utf-8"),
        ("<?xml version='1.0' encoding='ISO-8859-1'?>\r\n", "latin-1"),
        ("<?xml version='1.0' encoding='windows-1252'?>\r", "cp1252"),
        ("\ufeff<?xml version='1.0' encoding='UTF-16'?>", "utf-16-le"),
        ("\ufeff<?xml version='1.0' encoding='UTF-16'?>", "utf-16-be"),
        ("<?xml version='1.0' encoding='UTF-16'?>", "utf-16-be"),
        ("\ufeff<?xml version='1.0' encoding='UTF-32'?>", "utf-32-le"),
        ("\ufeff<?xml version='1.0' encoding='UTF-32'?>", "utf-32-be"),
        ("\ufeff", "utf-32-le"),
        ("<?xml version='1.0' encoding='UTF-32'?>", "utf-32-be"),
    ],
)
@pytest.mark.parametrize("hollow", [(), ("a",)])
def test_the_encoding_stays(start, encoding, hollow, tmp_path):
    (tmp_path / "a.xml").write_bytes(f"{start}<p>ñ<a/></p>\r\n".encode(encoding))
    xml = parse_xml(tmp_path / "a.xml", hollow)
    assert xml.root.text == "ñ"
    written = xml.patched([xml.append(xml.root[0], "ſ")])
    assert written == f"{start}<p>ñ<a>ſ</a></p>\r\n".encode(encoding, "xmlcharrefreplace")


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text("a<>&\"'\n\r\t]; "))
def test_text_stays_text(text):
    xml = parse_bytes(b"""<t:p xmlns:t="t" m=" n='x'" n='old'/>""", "a.xml")
    child = element_markup("a", {"n": text}, escape(text), xml.root.prefix)
    patches = [xml.append(xml.root, child), *(xml.set_attribute(xml.root, k, text) for k in "no")]
    root = parse_bytes(xml.patched(patches), "b.xml").root
    assert dict(root.attrib) == {"m": " n='x'", "n": text, "o": text}
    assert (root[0].tag, root[0].get("n"), root[0].text or "") == ("{t}a", text, text)


@pytest.fixture(params=[(), ("p", "a", "hi")], ids=["whole", "hollow"])
def hollow(request):
    return request.param


@pytest.mark.parametrize(
    "document",
    [
        '<!DOCTYPE p [<!ENTITY e SYSTEM "{text}">]><p>&e;</p>',
        '<!DOCTYPE p SYSTEM "{dtd}"><p>&e;</p>',
        '<!DOCTYPE p SYSTEM "{dtd}"><p n="&e;"/>',
        '<!DOCTYPE p [<!ENTITY % all SYSTEM "{dtd}">%all;]><p>&e;</p>',
        '<!DOCTYPE p [<!ENTITY e "<hi>a</hi>">]><p>&e;</p>',
        "<p>&e;</p>",
    ],
)
def test_an_entity_is_neither_fetched_nor_dropped(document, tmp_path, hollow):
    (tmp_path / "e.txt").write_text("outside")
    (tmp_path / "e.dtd").write_text('<!ENTITY e "outside">')
    text = document.format(text=(tmp_path / "e.txt").as_uri(), dtd=(tmp_path / "e.dtd").as_uri())
    with pytest.raises(InputError, match="(?i)a.xml.*entity"):
        parse_bytes(text.encode(), "a.xml", hollow)


def test_a_dtd_and_an_include_are_left_unread(tmp_path, hollow):
    (tmp_path / "broken").write_text("<<<")
    uri = (tmp_path / "broken").as_uri()
    include = f'<include xmlns="http://www.w3.org/2001/XInclude" href="{uri}"/>'
    xml = parse_bytes(f'<!DOCTYPE p SYSTEM "{uri}"><b>{include}</b>'.encode(), "a.xml", hollow)
    assert xml.root[0].get("href") == uri


@pytest.mark.parametrize("declared", ["ISO-8859-1", "windows-1252", "latin1"])
def test_utf8_under_another_name_is_refused(declared, tmp_path):
    declaration = f'<?xml version="1.0" encoding="{declared}"?>'
    (tmp_path / "a.xml").write_text(f"{declaration}<p>cõtra</p>", "utf-8")
    with pytest.raises(InputError, match=f"a.xml: is UTF-8 but declares {declared}"):
        parse_xml(tmp_path / "a.xml")
    (tmp_path / "a.xml").write_text(f"{declaration}<p>c&#245;tra</p>", "utf-8")
    assert parse_xml(tmp_path / "a.xml").root.text == "cõtra"


def test_one_text_may_be_long(hollow):
    root = parse_bytes(b"<b>" + b"QUJD" * 2_750_000 + b"</b>", "a.xml", hollow).root
    assert len(root.text) == 11_000_000


def test_limits(tmp_path, monkeypatch, hollow):
    parse_bytes(b"<b>" * 256 + b"</b>" * 256, "a.xml", hollow)
    for depth in (257, 5000):
        with pytest.raises(InputError, match="line 1: elements are nested more than 256 deep"):
            parse_bytes(b"<b>" * depth + b"</b>" * depth, "a.xml", hollow)
    wide = f'<!DOCTYPE p [<!ENTITY e "{"a" * 10**5}">]><p>{"&e;" * 10**4}</p>'
    with pytest.raises(InputError, match="(?i)entity"):
        parse_bytes(wide.encode(), "a.xml", hollow)
    doubling = "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(30))
    with pytest.raises(InputError, match="(?i)entity"):
        parse_bytes(
            f'<!DOCTYPE p [<!ENTITY e0 "a">{doubling}]><p>&e30;</p>'.encode(), "a.xml", hollow
        )
    monkeypatch.setattr(base, "MAX_BYTES", 10**6)
    (tmp_path / "a.xml").write_bytes(b" " * (10**6 + 1))
    with pytest.raises(InputError, match="larger than 1 MB"):
        parse_xml(tmp_path / "a.xml")


@pytest.mark.parametrize("data", [b"", b"plain text", b"<p>\xf1</p>", b"<p><a:b/></p>", b"<p>"])
def test_malformed_files_name_file_and_line(data, hollow):
    with pytest.raises(InputError, match=r"^a.xml, line 1: malformed XML: [^\n]+$"):
        parse_bytes(data, "a.xml", hollow)
