"""Each line names its own file, page and place on the scan."""

import pytest

from salamanca_abbr.formats.files import read_documents
from salamanca_abbr.records import Line

PAGE = """<PcGts><Page imageFilename="C:\\scans\\p.jpg" imageWidth="100" imageHeight="200">
<TextRegion><TextLine id="l7"><Coords points="10,20 90,22 90,30 10,28"/>
<TextEquiv><Unicode>lex</Unicode></TextEquiv></TextLine></TextRegion></Page></PcGts>"""
ALTO = """<alto><Description><sourceImageInformation><fileName>p.jpg</fileName>
</sourceImageInformation></Description><Layout><Page WIDTH="100" HEIGHT="200"><TextBlock>
<TextLine ID="l7" HPOS="10" VPOS="20" WIDTH="80" HEIGHT="10"><String CONTENT="lex"/></TextLine>
</TextBlock></Page></Layout></alto>"""
TEI = """<TEI><facsimile><surface xml:id="s" lrx="100" lry="200"><graphic url="p.jpg"/>
<zone xml:id="z" ulx="10" uly="20" lrx="90" lry="30"/></surface></facsimile>
<text><pb n="a" facs="#s"/><p><lb xml:id="l7" facs="#z"/>lex</p></text></TEI>"""


def only_line(path):
    [(_, [[line]])] = read_documents(path)
    return line


@pytest.mark.parametrize("content", [PAGE, ALTO, TEI], ids=["page", "alto", "tei"])
def test_a_line_knows_its_place_on_the_scan(tmp_path, content):
    (tmp_path / "p.jpg").touch()
    (tmp_path / "pages").mkdir()
    (path := tmp_path / "pages/a.xml").write_text(content)
    origin = only_line(path).origin
    assert origin[:5] == (str(path), "a", "l7", str(tmp_path / "p.jpg"), (100, 200))
    assert origin.box == (10, 20, 80, 10)


def test_text_and_jsonl_give_a_number_or_an_id(tmp_path):
    (tmp_path / "a.txt").write_text("\n\nlex")
    (tmp_path / "a.jsonl").write_text('{"id": "x", "doc_id": "d", "source_sic": "lex"}')
    text, row = only_line(tmp_path / "a.txt"), only_line(tmp_path / "a.jsonl")
    assert (text.origin.line, row.origin.line, text.origin.box) == (3, "x", None)
    assert text == row == Line("lex")
