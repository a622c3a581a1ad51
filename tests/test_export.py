"""Training rows from edited TEI: the Salamanca edition's rules, and other projects' markup."""

import json
import unicodedata
from pathlib import Path

import pytest

from _labkit.errors import InputError
from salamanca_abbr.export import export_jsonl, export_rows, tei_rows
from salamanca_abbr.formats.xml import parse_bytes

from .test_folders import folder_of

SAMPLES = Path(__file__).parents[1] / "data/samples"
READINGS = ("source_sic", "source_corr", "target_sic", "target_corr")
LB, JOIN = "<lb/>", '<lb break="no"/>'


def tei(body, header="", root="", text=""):
    return (
        f'<TEI xmlns="http://www.tei-c.org/ns/1.0" {root}><teiHeader>{header}</teiHeader>'
        f'<text xml:lang="la" {text}>{body}</text></TEI>'
    )


def rows_of(body, header=""):
    return tei_rows(parse_bytes(tei(body, header).encode(), "book.xml"))


def column(body, field, header=""):
    return [row[field] for row in rows_of(body, header)]


def choice(printed, other, first="abbr", second="expan"):
    return f"<choice><{first}>{printed}</{first}> <{second}>{other}</{second}></choice>"


def sic(printed, corrected):
    return choice(printed, corrected, "sic", "corr")


@pytest.mark.parametrize(
    ("inline", "source", "target"),
    [
        (choice("quæſtiõ", "quaestion"), "⦃quæſtiõ⦄", "quæſtion"),
        (choice("cœli ſunt", "coeli sunt"), "cœli ſunt", "cœli ſunt"),
        (choice("nõ", ""), "nõ", "nõ"),
        (choice("nõ", "non") + choice("q;", "que"), "⦃nõ⦄⦃q;⦄", "nonque"),
        ("<choice><expan>non</expan><abbr>nõ</abbr></choice>", "⦃nõ⦄", "non"),
        (choice(f"cõ{JOIN}trouerſia", f"contro{JOIN}uersia"), "⦃cõ|trouerſia⦄", "con|trouerſia"),
        (choice(f"<hi>C</hi>õ {JOIN} tẽ{JOIN}tũ", "Contentum"), "⦃Cõ|tẽ|tũ⦄", "Con|ten|tum"),
        (choice(f"fa-{JOIN}cẽt", f"fa-{JOIN}cent"), "⦃fa|cẽt⦄", "fa|cent"),
        (choice("cõ¬", "con-") + "<lb/>tra", "⦃cõ⦄|tra", "con|tra"),
        (choice(f"N.{LB}S.", f"Nuestro{LB}Señor"), "⦃N.|S.⦄", "Nuestro|Señor"),
        (choice("d<am>ñ</am>s", "d<ex>ominu</ex>s"), "⦃dñs⦄", "dominus"),
        ("a c<am>õ</am><ex>on</ex>tra, b", "a ⦃cõtra⦄, b", "a contra, b"),
        (f"c{choice('õ', 'on', 'am', 'ex')}{JOIN}tra", "⦃cõ|tra⦄", "con|tra"),
        ("<expan><abbr>Imp</abbr><ex>erator</ex></expan> a", "⦃Imp⦄ a", "Imperator a"),
        ("a <ex>con</ex>tra n<am>õ</am>", "a ⦃tra⦄ nõ", "a contra nõ"),
        (f'ra{JOIN}tion<g ref="#chare0303">em</g>.', "⦃ra|tionẽ⦄.", "ra|tionem."),
        ('<g ref="#char204a">et</g> <g ref="#char017f">f</g>i', "⦃⁊⦄ ſi", "et ſi"),
        (choice('a<g ref="#charu0303">u</g>t', "autem"), "⦃aũt⦄", "autem"),
        ("a € <del>b</del><gap/> <fw>c</fw>\n<foreign>d</foreign>", "a € b[…] d", "a € b[…] d"),
    ],
)
def test_pure_expansion(inline, source, target):
    rows = rows_of(f"<p><lb/>{inline}</p>")
    assert ["|".join(row[field] for row in rows) for field in READINGS] == [source] * 2 + [
        target
    ] * 2
    assert rows[0]["contains_abbr"] == str("⦃" in source).lower()


@pytest.mark.parametrize(
    ("inline", "readings"),
    [
        (sic("cſt", "eſt"), ["a cſt", "a eſt", "a cſt", "a eſt"]),
        (sic("", "eſt"), ["a", "a eſt", "a", "a eſt"]),
        (choice(sic("Dcũ", "Deũ"), "Deum"), ["a ⦃Dcũ⦄", "a ⦃Deũ⦄", "a Deum", "a Deum"]),
        (
            sic(choice("Dcũ", "Dcum"), choice("Deũ", "Deum")),
            ["a ⦃Dcũ⦄", "a ⦃Deũ⦄", "a Dcum", "a Deum"],
        ),
    ],
)
def test_four_readings(inline, readings):
    (row,) = rows_of(f"<p><lb/>a {inline}</p>")
    assert [row[field] for field in READINGS] == readings
    assert row["contains_sic"] == "true"


def test_streams_ids_pages_and_hyphens():
    body = """<p xml:id="p"><pb xml:id="f" facs="facs:1"/><lb xml:id="a"/>le<note xml:lang="es">ra
    <pb sameAs="#g"/><lb xml:id="m" break="no"/>zon</note>gi
      <pb xml:id="g" facs="facs:2" break="no" rendition="#hyphen"/> <lb xml:id="b" break="no"/>bus
    <lb xml:id="c"/></p>"""
    fields = ("id", "facs_id", "ancestor_id", "lang", "is_in_note", "source_sic", "hyphen")
    assert [[row[field] for field in fields] for row in rows_of(body)] == [
        ["a", "1", "p", ["la"], "false", "legi", "true"],
        ["book-line-2", "1", "book-block-2", ["es"], "true", "ra", "false"],
        ["m", "2", "book-block-2", ["es"], "true", "zon", "false"],
        ["b", "2", "p", ["la"], "false", "bus", "false"],
        ["c", "2", "p", ["la"], "false", "", "false"],
    ]
    assert column(body, "nonbreaking_next_line") == ["b", "m", "", "", ""]


def test_no_text_is_lost_between_blocks_or_branches():
    body = "<head><lb/>a</head><p>b</p><row><cell><lb/>c</cell><cell>d</cell></row>"
    assert column(body, "source_sic") == ["a", "b", "c", "d"]
    assert column('<p>a<lb xml:id="b"/></p><pb/><p>b</p>', "id") == ["book-line-1", "b"]
    word = choice('cõ<lb sameAs="#a" break="no"/>tra', 'con<lb xml:id="a" break="no"/>tra')
    assert [(row["id"], row["source_sic"]) for row in rows_of(word)][1:] == [("a", "tra⦄")]


def test_declared_characters():
    header = """<char xml:id="a"><mapping type="composed">q̃</mapping></char>
    <char xml:id="b"><mapping type="standardized">s</mapping></char>"""
    body = '<g ref="#a">q</g> <g ref="#b">ſ</g> <g ref="#b"/> <g ref="#unknown"/>'
    assert column(body, "source_sic", header) == ["q̃ ſ s @"]


def test_files_as_they_are_saved(tmp_path):
    path = SAMPLES / "salamanca/works/S01.xml"
    text = unicodedata.normalize("NFD", path.read_text("utf-8")).replace("\n", "\r\n")
    (tmp_path / "S01.xml").write_bytes(text.encode("utf-8-sig"))
    assert list(export_rows(tmp_path / "S01.xml")) == list(export_rows(path))


READY = '<revisionDesc status="h_revised"/>'


@pytest.mark.parametrize(
    ("header", "text", "why"),
    [
        ('<revisionDesc status="draft"/>', "", "its status is draft"),
        (READY, 'type="work_volume"', "it is a work_volume"),
        (f'<editorialDecl><p xml:id="W0001_AEW"/></editorialDecl>{READY}', "", "its .* as AEW"),
    ],
)
def test_only_salamanca_works_are_filtered(header, text, why, tmp_path):
    path = tmp_path / "a.xml"
    path.write_text(tei("<p>a</p>", header, 'xml:id="W0001"', text))
    with pytest.raises(InputError, match=f"a.xml: no rows, because {why}"):
        export_jsonl(path, tmp_path / "out.jsonl")
    assert not (tmp_path / "out.jsonl").exists()
    path.write_text(tei("<p>a</p>", header.replace("h_revised", "done"), 'xml:id="lex"', text))
    assert len(list(export_rows(path))) == 1


def test_a_folder_reports_each_file_and_writes_the_others(tmp_path, caplog):
    files = {"a.xml": "<TEI>", "b.XML": tei("<p>a</p>"), "c.xml": "<mets/>", "README.md": "a"}
    files["d.xml"] = """<PcGts><Page><TextRegion><TextLine custom="abbrev {offset:0; length:2;
    expansion:non;}"><TextEquiv><Unicode>nõ</Unicode></TextEquiv></TextLine></TextRegion></Page></PcGts>"""
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
    with pytest.raises(InputError, match="1 of its files could not be used"):
        export_jsonl(tmp_path, tmp_path / "out.jsonl")
    rows = map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines())
    assert [(row["source_sic"], row["target_sic"]) for row in rows] == [("a", "a"), ("⦃nõ⦄", "non")]
    assert "a.xml, line 1: malformed XML" in caplog.text
    assert "c.xml: no rows, because it is not TEI, PAGE or ALTO" in caplog.text


def test_books_in_subfolders_stay_apart_and_copies_stay_out(tmp_path, caplog):
    page = (SAMPLES / "editors_files/page/lex_0003.xml").read_text("utf-8")
    work, named = tei("<p>a</p>"), tei("<p>a</p>", root='xml:id="lex"')
    files = {"a/1.xml": page, "b/1.xml": page, "a/w.tei": work, "b/w.tei": work, "l.xml": named}
    files |= {".ipynb_checkpoints/w.xml": work, "old/l.xml": named, "caf\udce9.xml": work}
    folder_of(tmp_path, files)
    with pytest.raises(InputError, match="1 of its files"):
        export_jsonl(tmp_path, tmp_path / "out.jsonl")
    rows = [json.loads(row) for row in (tmp_path / "out.jsonl").read_bytes().splitlines()]
    assert {row["doc_id"] for row in rows} == {"a/#", "b/#", "a/w", "b/w", "lex", "caf\ufffd"}
    assert len({row["id"] for row in rows}) == len(rows)
    assert "l.xml: has the same ids as" in caplog.text
