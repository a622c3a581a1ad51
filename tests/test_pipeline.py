"""The shipped model, on lines written for these tests."""

import shutil
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from _labkit.errors import InputError
from salamanca_abbr import Pipeline
from salamanca_abbr.default.folder import shipped_folder
from salamanca_abbr.records import Edit, Line, undo_edits, whole_words


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline.load()


@pytest.mark.parametrize(
    ("printed", "expanded"),
    [
        ("Lex est cōmunis ciuitatis cōsensus", "Lex est communis ciuitatis consensus"),
        ("atq; ideo ꝓpter hoc nõ tenet̃", "atque ideo propter hoc non tenetur"),
        ("atqꝫ atqʒ at\ue8bf atq\uf1ac eſt", "atque atque atque atque eſt"),
        ("Paul⁹ ⁊ Petrꝰ de ꝯſilio eoꝝ", "Paulus et Petrus de conſilio eorum"),
        ("per gr̃am dñi nr̃i Ieſu Xp̃i", "per gratiam domini nostri Ieſu Christi"),
        ("coꝛpoꝛis pœnã & ﬁnẽ æternũ", "coꝛpoꝛis pœnam & ﬁnem æternum"),
        ("DE CŌTRACTIBVS ET VSVRIS", "DE CONTRACTIBVS ET VSVRIS"),
        (
            "porq̃ el ſeñor ꝺ̇ la tierra no tiene tiẽpo",
            "porque el ſeñor de la tierra no tiene tiempo",
        ),
        ("el año q̃ vino Nuñez a Eſpaña", "el año que vino Nuñez a Eſpaña"),
        ("dicit̃ in qͦ ſit pͥmus", "dicitur in quo ſit primus"),
        (
            "  vt  ait\tIacob; lib. 2. cap. 3. q. 4. §. 1 ",
            "  vt  ait\tIacob; lib. 2. cap. 3. q. 4. §. 1 ",
        ),
    ],
)
def test_signs_are_expanded_and_nothing_else_is_touched(pipeline, printed, expanded):
    assert pipeline.expand([printed]).lines == [expanded]


def test_a_broken_abbreviation_is_expanded_as_one_word(pipeline):
    assert pipeline.expand(["non licet quā", "do periculum imminet"]).lines[0] == "non licet quan"
    assert pipeline.expand(["melius est quā", "dominum offendere"]).lines[0] == "melius est quam"


def test_a_hyphen_joins_and_stays(pipeline):
    result = pipeline.expand(["ciuitatis cōsen- ", "  sũ habet"])
    assert result.lines == ["ciuitatis consen- ", "  sum habet"]
    assert result.text == "ciuitatis consensum habet" and result[0].join_probability == 1


def test_markers_give_the_join_and_leave_the_text(pipeline):
    result = pipeline.expand(["vide ⦃cap.⦄ (⦃nõ⦄) ⦃ĩ", "iuste,⦄ agit"])
    assert result.text == "vide cap. (non) iniuste, agit"


def test_greek_and_hebrew_pass_through(pipeline):
    lines = ["τῶν ἀνθρώ", "πων ᾱ λόγος;", "בְּרֵאשִׁית בָּרָא", "τῶν"]
    result = pipeline.expand([unicodedata.normalize("NFD", line) for line in lines] + lines)
    assert not any(reading.edits or reading.joins_next for reading in result)


def test_an_editors_expansion_and_join_stand(pipeline):
    settled = (Edit(0, 2, "q̃", "qui"),)
    lines = [Line("q̃ nõ habet cōsen", "la", False, settled), Line("sus")]
    first = pipeline.read([lines])[0][0]
    assert first.expanded_text.startswith("qui non") and not first.joins_next


def test_an_ambiguous_sign_has_alternatives(pipeline):
    (edit,) = pipeline.expand(["q̃"], "la")[0].edits
    offered = [edit.confidence, *(other.confidence for other in edit.alternatives)]
    assert len(offered) > 1 and offered == sorted(offered, reverse=True) and sum(offered) <= 1.001
    assert edit.confidence < pipeline.expand(["sed nõ est"], "la")[0].edits[0].confidence


def test_a_list_overrides_the_model(tmp_path):
    path = tmp_path / "list.txt"
    path.write_text("⁊\te\r\n\r\nnõ\r\ncap. capitulo\r\n", "utf-8-sig", newline="")
    result = Pipeline.load(overrides=path).expand(["Cap. dos ⁊ nō tiẽpo"])
    assert result.lines == ["Capitulo. dos e nō tiempo"]
    path.write_text("nõ non\nnō nam\n", "utf-8")
    with pytest.raises(InputError, match="row 2: nō is listed twice"):
        Pipeline.load(overrides=path)


@pytest.mark.parametrize("row", ["nõ = non", "nõ -> non", 'nõ\t"non"', "nõ\tnon\tchecked"])
def test_a_list_in_another_layout_is_refused(tmp_path, row):
    (path := tmp_path / "list.txt").write_text(f"plusq̃\t\tplus quam\t# two words\n{row}", "utf-8")
    with pytest.raises(InputError, match="row 2: expected only the word and its expansion"):
        Pipeline.load(overrides=path)


@pytest.mark.parametrize("name", ["counts.npz", "boundary.onnx.gz", "model.json"])
def test_a_damaged_model_is_named(tmp_path, name):
    folder = shutil.copytree(shipped_folder(), tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes()[:40])
    with pytest.raises(InputError, match="model"):
        Pipeline.load(folder)


SCRAPS = [
    *"aeiqbmnpſæßQÑ ;.,-¬(3&⦃⦄ꝑꝓꝙꝰ⁹⁊ʒꝫđºλİ\t\ue8bf\uffff\u0303\u0304\u0301\u0366",
    "cō",
    "sus",
    "q̃",
    " nõ ",
]
lines = st.lists(
    st.lists(st.sampled_from(SCRAPS) | st.characters(), max_size=12).map("".join), max_size=5
)


@settings(max_examples=400)
@given(lines, st.sampled_from([None, True]))
def test_undoing_the_edits_gives_the_input(pipeline, texts, joins):
    (stream,) = pipeline.read([[Line(text, "", joins) for text in texts]])
    for text, reading in zip(texts, stream, strict=True):
        assert undo_edits(reading.expanded_text, reading.edits) == text
        assert all(text[edit.start : edit.end] == edit.printed for edit in reading.edits)
        assert not {"⦃", "⦄"} & set(reading.expanded_text)
    pieces = [piece for word in whole_words(stream) for piece in word]
    assert len(pieces) == sum(len(reading.edits) for reading in stream)


WORDS = ["cōſen", "ſũ", "quā", "do", "año", "atq́;", "pœnã,", "vtrùm", "q̃", "ȩ", "tiẽ", "po", "è"]
prose = st.lists(st.lists(st.sampled_from(WORDS), max_size=4).map(" ".join), max_size=4)


def outcome(readings):
    return [
        (
            unicodedata.normalize("NFC", r.expanded_text),
            r.join_probability,
            [e.confidence for e in r.edits],
        )
        for r in readings
    ]


@settings(max_examples=60)
@given(prose, prose)
def test_neither_nfd_nor_other_documents_change_a_result(pipeline, texts, others):
    decomposed = [Line(unicodedata.normalize("NFD", text)) for text in texts]
    _, (together,) = pipeline.read_many([[list(map(Line, others))], [decomposed]])
    assert outcome(together) == outcome(pipeline.expand(texts))


def test_a_portuguese_tilde_is_a_letter(pipeline):
    assert pipeline.expand(["São João q̃ põe a lã"], "pt").text == "São João que põe a lã"


def test_latin_and_spanish_read_one_sign_differently(pipeline):
    assert pipeline.expand(["omnia q̃ dicta sunt"]).text == "omnia quae dicta sunt"
    assert pipeline.expand(["todo lo q̃ se ha dicho"]).text == "todo lo que se ha dicho"


def test_a_cascade_without_a_neural_expander_is_refused():
    with pytest.raises(InputError, match="needs a neural expander"):
        Pipeline.load(cascade=0.9)
