"""Invisible characters, hard hyphens and joins between files, with the shipped model."""

import json
import random
import re

import pytest

from salamanca_abbr import Pipeline
from salamanca_abbr.formats.files import read_documents
from salamanca_abbr.records import Line, undo_edits
from salamanca_abbr.review.decisions import FORMAT, Decisions, EditorDecision, decided_works
from salamanca_abbr.review.page import ReviewCases, review_page

PIPELINE = Pipeline.load()
INVISIBLE = "\u00ad\u200b\u200c\u200d\u2060\ufeff\u200e\u200f\u202a\u202c\u2066\u2069"
BOOK = [
    "Lex eſt etiã cōmunis ciuitatis cōſen",
    "ſus, atq; ideo ⦃nõ⦄ obligat quã-",
    "do ꝓpter gr̃am (q̃ datur) ceſ⸗",
    "ſat in Saxo-",
    "Gothano ducatu, cap. 12-",
    "15. Reſp. tamẽ",
]


def tei(lines):
    return "<TEI><text><p>" + "".join(f"<lb/>{x}\n" for x in lines) + "</p></text></TEI>"


def page(lines):
    line = "<TextLine><TextEquiv><Unicode>{}</Unicode></TextEquiv></TextLine>".format
    return f"<PcGts><Page><TextRegion>{''.join(map(line, lines))}</TextRegion></Page></PcGts>"


def alto(lines):
    strings = ("".join(f'<String CONTENT="{word}"/>' for word in x.split()) for x in lines)
    body = "".join(f"<TextLine>{x}</TextLine>" for x in strings)
    return f"<alto><Layout><TextBlock>{body}</TextBlock></Layout></alto>"


def jsonl(lines):
    rows = ({"id": i, "doc_id": "d", "source_sic": x} for i, x in enumerate(lines))
    return "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)


FORMATS = {"txt": "\n".join, "jsonl": jsonl, "tei.xml": tei, "page.xml": page, "alto.xml": alto}


def run(folder, name, content, pipeline=PIPELINE, reading_text=True):
    (folder / name).write_text(content, "utf-8")
    pipeline.process(folder / name, folder / "out", reading_text=reading_text)
    return (folder / "out").read_text("utf-8")


def soiled(lines, seed):
    """`lines` with invisible characters anywhere, but no soft hyphen at an end."""
    rng = random.Random(seed)

    def some(pool):
        return "".join(rng.choices(pool, k=rng.choice([0, 0, 0, 1, 2])))

    return ["".join(some(INVISIBLE) + c for c in line) + some(INVISIBLE[1:]) for line in lines]


def cleaned(text):
    return re.sub(f"[{INVISIBLE}]", "", text)


def cases(document):
    review = ReviewCases()
    review.add("Lex", PIPELINE.read(document))
    return review.cases


def book(lines):
    return [[Line(text) for text in lines]]


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    """A pipeline with overrides, and with decisions that were made on the clean book."""
    (path := tmp_path_factory.mktemp("list") / "list.txt").write_text("ca\u00adp. caput", "utf-8")
    pipeline, wanted = Pipeline.load(overrides=path), {"quãdo": "quamdo", "tamẽ": None}
    found = [case for case in cases(book(BOOK)) if case.printed in wanted]
    pipeline.decisions = Decisions(
        [EditorDecision(c.place, c.printed, wanted[c.printed]) for c in found]
    )
    return pipeline


@pytest.mark.parametrize("seed", range(40))
def test_invisible_characters_change_no_reading_and_are_not_lost(edited, seed):
    lines = soiled(BOOK, seed)
    for text, got, clean in zip(lines, edited.expand(lines), edited.expand(BOOK), strict=True):
        assert cleaned(got.expanded_text) == clean.expanded_text
        assert (got.joins_next, got.join_probability) == (clean.joins_next, clean.join_probability)
        assert [e.confidence for e in got.edits] == [e.confidence for e in clean.edits]
        assert all(text[edit.start : edit.end] == edit.printed for edit in got.edits)
        assert undo_edits(got.expanded_text, got.edits) == text
    assert cases(book(lines)) == cases(book(BOOK))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", FORMATS)
def test_invisible_characters_in_every_format(tmp_path, edited, kind, seed):
    name, content = f"in.{kind}", FORMATS[kind](soiled(BOOK, seed))
    expected = (
        "Lex eſt etiam communis ciuitatis conſenſus, atque ideo non obligat quamdo propter gratiam "
        "(quae datur) ceſſat in Saxo-Gothano ducatu, caput. 12-15. Reſp. tamẽ\n"
    )
    assert run(tmp_path, name, content, edited) == expected
    if kind != "txt":  # the others keep the print, so they can be read again
        result = run(tmp_path, name, content, edited, reading_text=False)
        assert run(tmp_path, name, result, edited) == expected


@pytest.mark.parametrize(
    "end", ["⹀\n", "\u00ad\n", "-\u200e \n", "-\f", "-\n\f", "-\f\n", "-\n\u200b", "-\u2028"]
)
def test_line_ends_that_join(tmp_path, end):
    text = f"dixit quã{end}do venit"
    assert run(tmp_path, "a.txt", text) == "dixit quando venit\n"
    assert run(tmp_path, "a.txt", text, reading_text=False) == f"dixit quan{end}do venit"
    assert PIPELINE.expand(text).text == "dixit quando venit"


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    ("printed", "read"),
    [
        ("in Anglo-/Saxonia", "in Anglo-Saxonia"),
        ("in Anglo¬/Saxonia", "in Anglo-Saxonia"),
        ("anno 1550-/1560 et 3-/vel", "anno 1550-1560 et 3- vel"),
        ("DE CONTRA-/CTIBVS ET VSV-/ris", "DE CONTRACTIBVS ET VSVris"),
        ("medico-/phyſicus", "medicophyſicus"),
        ("medico-/phyſicus atque Medico-phyſicã", "medico-phyſicus atque Medico-phyſicam"),
        ("con-/tra, con-tra, contra, contra", "contra, con-tra, contra, contra"),
        ("Chri-/Stus et Chriſtus", "ChriStus et Chriſtus"),
    ],
)
def test_hard_hyphens(tmp_path, kind, printed, read):
    lines = printed.split("/")
    assert run(tmp_path, f"in.{kind}", FORMATS[kind](lines)) == read + "\n"
    assert PIPELINE.expand(lines).text == read


def test_a_hard_hyphen_that_tei_only_encodes(tmp_path):
    lb = '<lb break="no" rendition="#hyphen"/>'
    given = tei([f"in Anglo{lb}Saxonia vi{lb}xit"])
    assert run(tmp_path, "a.xml", given) == "in Anglo-Saxonia vixit\n"


@pytest.mark.parametrize(
    ("first", "second", "word"),
    [
        ("medico", "physicus", "medico-physicus"),
        ("Mac", "Donald", "MacDonald"),
        ("An", "glo-Saxo", "Anglo-Saxo"),
    ],
)
def test_alto_spells_the_whole_word(tmp_path, first, second, word):
    given = alto([first, second]).replace(
        f'"{first}"/>', f'"{first}" SUBS_TYPE="HypPart1" SUBS_CONTENT="{word}"/><HYP CONTENT="-"/>'
    )
    assert run(tmp_path, "a.xml", given) == word + "\n"


def test_a_compound_on_another_page_counts(tmp_path):
    (tmp_path / "p1.xml").write_text(alto(["medico-", "physicus."]), "utf-8")
    (tmp_path / "p7.xml").write_text(alto(["ars medico-physica"]), "utf-8")
    PIPELINE.process(tmp_path, tmp_path / "out")
    assert 'SUBS_CONTENT="medico-physicus."' in (tmp_path / "out/p1.xml").read_text("utf-8")


def two_files(folder, kind, first, pipeline=PIPELINE):
    (source := folder / "in").mkdir(exist_ok=True)
    for number, lines in enumerate([first, ["tatis lex eſt"]], 1):
        (source / f"carta{number}.{kind}").write_text(FORMATS[kind](lines), "utf-8")
    pipeline.process(source, folder / "out", reading_text=True)
    return next((folder / "out").glob("carta2*")).read_text("utf-8")


@pytest.mark.parametrize(
    ("kind", "first", "moves"),
    [
        ("txt", ["bonum ciui"], False),
        ("txt", ["bonum ciui", "12"], False),
        ("txt", ["bonum ciui-"], True),
        ("txt", ["bonum ciui", "A ij tatis"], True),
        ("page.xml", ["bonum ciui"], True),
        ("alto.xml", ["bonum ciui"], True),
    ],
)
def test_a_word_leaves_a_text_file_only_on_printed_evidence(tmp_path, kind, first, moves):
    assert two_files(tmp_path, kind, first) == ("lex eſt\n" if moves else "tatis lex eſt\n")


def test_an_editor_can_join_two_text_files(tmp_path):
    two_files(tmp_path, "txt", ["bonum ciui"])
    [(_, document)] = read_documents(tmp_path / "in")
    [case] = cases(document)
    pipeline = Pipeline.load()
    pipeline.decisions = Decisions([EditorDecision(case.place, case.printed, True)])
    assert two_files(tmp_path, "txt", ["bonum ciui"], pipeline) == "lex eſt\n"


def test_decisions_that_release_0_3_0_saved(tmp_path):
    text = "l\u200bex nõ eſt-\fvalida cũ ſit\nin q̃ ſi\nue"
    decided = [
        EditorDecision("4194ead8560b0dca:4-7", "nõ", "nomen"),
        EditorDecision("4194ead8560b0dca:17-20", "cũ", "quum"),
        EditorDecision("43417b56929dd025:2-4", "q̃", "qua"),
        EditorDecision("43417b56929dd025", "ſi ue", False),
    ]
    saved = {"format": FORMAT, "format_version": 1, "decisions": list(map(vars, decided))}
    (path := tmp_path / "decisions.json").write_text(json.dumps(saved))
    out = run(tmp_path, "a.txt", text, Pipeline.load(decisions=path))
    assert out == "lex nomen eſtvalida quum ſit in qua ſi ue\n"
    [work] = decided_works(tmp_path / "a.txt", path)
    assert [e.expansion for line in work.lines for e in line.edits] == ["nomen", "quum", "qua"]
    [(_, document)] = read_documents(tmp_path / "a.txt")
    html = review_page([("a", PIPELINE.read(document))], decided)
    assert all(f'"place":"{case.place}"' in html for case in cases(document))
