"""The shipped abbreviation model on other transcription practices and languages, and `adapt`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from _labkit.errors import InputError
from _labkit.files import read_json, write_json, write_jsonl
from salamanca_abbr import Pipeline, adapt, load_models, shipped_folder
from salamanca_abbr.cli import app
from salamanca_abbr.corpus import works_from_rows
from salamanca_abbr.records import Line, undo_edits

VERSION_1 = Path(__file__).parent / "stored/abbreviations-1"  # written by release 0.3.0


@pytest.fixture(scope="module")
def models():
    return load_models(shipped_folder())


@pytest.fixture(scope="module")
def pipeline(models):
    return Pipeline(*models)


def call(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def gold_rows(pairs, lang):
    return [
        {"id": str(i), "doc_id": "ours", "lang": lang, "source_sic": printed, "target_sic": full}
        for i, (printed, full) in enumerate(pairs)
    ]


@pytest.mark.parametrize(
    ("printed", "full"),
    [
        ("deδi 7 9ceſſi terram 7 pratum 7 uineam ei9",
         "deδi et conceſſi terram et pratum et uineam eius"),
        ("in nomine pat'ni iuris et'nam pacem", "in nomine paterni iuris eternam pacem"),
        ("omnib\uf1ac qui n\u0305 ſunt ſꝫ fuerunt", "omnibus qui non ſunt ſed fuerunt"),
        ("mat\u0346 et pat\u0313 dixerunt", "mater et pater dixerunt"),
        ("ille aũ dixit uͦ pluſꝙͣ frater", "ille autem dixit vero pluſquam frater"),
        ("anno dni milleſimo", "anno domini milleſimo"),
        ("ut in l. ij. ſ̃. de pactis & ĩ. de iure",
         "ut in l. ij. ſupra. de pactis & infra. de iure"),
        ("teſtes ſunt Teobaldꝰ ⁊ Iacob; cum duob; fr̃ibꝫ",
         "teſtes ſunt Teobaldus et Iacob; cum duobus fratribus"),
        ("ciuitas hꝫ muros", "ciuitas habet muros"),
        ("cum mgr̄o ſuo in monr̃io manet", "cum magistro ſuo in monasterio manet"),
        ("la dame ⁊ le roy ſont uenus ꝑ mer cõme ung hõme",
         "la dame et le roy ſont uenus par mer comme ung homme"),
        ("Gott hat den Menſchen angenom̃en", "Gott hat den Menſchen angenommen"),
    ],
)  # fmt: skip
def test_any_transcription_practice_is_read(pipeline, printed, full):
    assert pipeline.expand(printed).text.replace("uero", "vero") == full


@pytest.mark.parametrize(
    "text",
    [
        "Os irmãos naõ tinhaõ pão nem opiniões.",
        "Gallia est omnis dīvīsa in partēs trēs, quārum ūnam incolunt Belgae, ā quibus rogō.",
        "ut ait Cicero⁸ et Seneca⁹ de legibus¹⁰ in libro 7 et capite 9 de 12 tabulis",
        "dixit ‘pater’ et 'ama' et tacuit",
        "the king's men don't know the scribes' names",
        "qu'il n'est l'homme d'un autre",
        "Die ſchoͤnen vnd guͦten Buͤcher ſind nicht hier",
        "ὁ δὲ λόγος δ et lex",
    ],
)
def test_marks_that_are_no_signs_stay(pipeline, text):
    assert pipeline.expand(text).lines == [text]


def test_a_stray_stroke_is_dropped_where_strokes_abbreviate(pipeline):
    lines = ["lex nõ obligat cũ ſit cõtra bonũ."] * 6 + ["et tũnc Põntificẽ uidit."]
    assert pipeline.expand(lines).lines[-1] == "et tunc Pontificem uidit."


def test_a_declared_language_holds_within_a_line(pipeline):
    line = Line("Hiſpani dicunt mão id eſt manũ", "la", foreign=((15, 18, "pt"),))
    assert pipeline.read([[line]])[0][0].expanded_text == "Hiſpani dicunt mão id eſt manum"


def test_added_letters_follow_the_spelling_of_the_book(pipeline):
    def last_line(text):
        return pipeline.expand([text] * 100 + ["per donum gr̃e et p̃dictam gr̃am"]).lines[-1]

    assert last_line("hec est iusticia et sentencia sancte ecclesie") == (
        "per donum gracie et predictam graciam"
    )
    assert last_line("haec est iustitia et sententia praedictae ecclesiae").endswith(
        "praedictam gratiam"
    )


def test_an_untaught_language_is_named_once_and_never_sure(models, caplog):
    pipeline = Pipeline(*models)
    for _ in range(2):
        result = pipeline.expand(
            "Der Herr hat den Menſchen angenom̃en und ſie haben es nicht gehört"
        )
    assert [edit.confidence < 0.95 for edit in result[0].edits] == [True]
    assert caplog.text.count("found German") == 1


def test_lang_takes_any_code(tmp_path):
    (path := tmp_path / "a.txt").write_text("irmã\n", "utf-8")
    assert call("infer", "--input", path, "--lang", "pt-BR") == "irmã\n"
    assert call("infer", "--input", path, "--lang", "xyz") == "irmã\n"
    path.write_text("ꝑ\n", "utf-8")
    said = [call("infer", "--input", path, "--lang", code) for code in ("LA", "frm")]
    assert said == ["per\n", "par\n"]


@settings(max_examples=60)
@given(
    st.lists(
        st.text("aeqbsδ7 9'3;.ꝑꝫꝰ⁊\u0303\u0313\u0365\u0346\ue8bf\ue000", max_size=14), max_size=3
    )
)
def test_edits_of_any_signs_can_be_undone(pipeline, lines):
    for line, reading in zip(lines, pipeline.expand(lines), strict=True):
        assert undo_edits(reading.expanded_text, reading.edits) == line


def test_adapt_learns_a_language_and_its_signs(tmp_path):
    words = ["kalo", "miru", "tesho", "wanu", "pelku", "zori", "huvo", "nekki", "soppa", "juhla"]
    pairs = [
        (f"{a}\ue000 yksi {b}\u0346 kaksi", f"{a}ssa yksi {b}lle kaksi")
        for a in words
        for b in words[:4]
    ]
    write_jsonl(edited := tmp_path / "edited.jsonl", gold_rows(pairs, "fi"))
    said = call("adapt", "--input", edited, "--output", tmp_path / "ours")
    assert "40 lines with 80 expansions" in said and "unknown language" in said
    (text := tmp_path / "next.txt").write_text(
        "kaksi kylmo\ue000 yksi kaksi sauko\u0346 yksi\n", "utf-8"
    )
    assert call("infer", "--input", text) == text.read_text("utf-8")
    said = call("infer", "--input", text, "--model", tmp_path / "ours")
    assert said == "kaksi kylmossa yksi kaksi saukolle yksi\n"


def test_adapt_learns_conventions_but_not_normalised_spelling(models):
    pair = (
        "atq; cũ q̃ uidit δominum ecclesie cap. 2",
        "adque quum quæ vidit dominum ecclesiae capitulo 2",
    )
    adapted = Pipeline(*adapt(*models, works_from_rows(gold_rows([pair] * 12, "la"))))
    assert adapted.expand("rex atq; δominum ecclesie cũ uidit q̃ cap. 9 ſunt").text == (
        "rex adque δominum ecclesie quum uidit quæ capitulo 9 ſunt"
    )


def test_adapt_replaces_no_input_and_needs_something_to_learn(tmp_path):
    write_jsonl(edited := tmp_path / "a.jsonl", gold_rows([("lex est", "lex est")], "la"))
    with pytest.raises(InputError, match="nothing to learn"):
        call("adapt", "--input", edited, "--output", tmp_path / "ours")
    with pytest.raises(InputError, match="needs a folder"):
        call("adapt", "--input", edited, "--output", edited)
    shutil.copytree(VERSION_1, old := tmp_path / "old")
    with pytest.raises(InputError, match="the output is in the input"):
        call("adapt", "--input", edited, "--output", old, "--model", old)
    (tmp_path / "signs.txt").write_text("my notes")
    with pytest.raises(InputError, match="give another folder"):
        call("adapt", "--input", edited, "--output", tmp_path)
    with pytest.raises(InputError, match="not a model folder"):
        call("infer", "--input", edited, "--model", tmp_path)


def test_a_folder_of_version_1_keeps_what_its_edition_taught(pipeline):
    old = Pipeline.load(model=VERSION_1)
    assert old.expand("el padre ⁊ la madre", "es").text == "el padre e la madre"
    taught = {
        "hoc ꝙ illud, cap. 4": "hoc quoad illud, capitulo. 4",
        "ad Blm̃ ſcripſit": "ad Bellarminum ſcripſit",
        "in Quirõdam uenit": "in Quiromdam uenit",
    }
    for printed, full in taught.items():
        assert old.expand(printed, "la").text == full != pipeline.expand(printed, "la").text
    before, after = (
        one.boundary.lexicon.look_up(["zorobandorus"], np.zeros(1, int)) for one in (pipeline, old)
    )
    assert before.edition == 0 and after.edition > 10
    assert len(old.boundary.lexicon.edition.line_breaks.keys) > len(
        pipeline.boundary.lexicon.edition.line_breaks.keys
    )


def test_trees_find_their_features_by_name(tmp_path):
    shutil.copytree(shipped_folder(), folder := tmp_path / "model")
    manifest = read_json(folder / "model.json")
    manifest["features"]["expander"][3] = "of_a_later_release"
    write_json(folder / "model.json", manifest)
    with pytest.raises(InputError, match="needs the feature of_a_later_release"):
        Pipeline.load(model=folder).expand("lex nõ eſt")


def test_evaluate_scores_one_split_and_the_sure_edits(tmp_path):
    pairs = [
        ("lex nõ eſt", "lex nos eſt"),
        ("lex nõ eſt ꝓpter p̃mium", "lex non eſt propter premium"),
    ]
    rows = [
        row | {"split": s} for row, s in zip(gold_rows(pairs, "la"), ("train", "test"), strict=True)
    ]
    write_jsonl(gold := tmp_path / "gold.jsonl", rows)
    call("evaluate", "--gold", gold, "--split", "test", "--output", tmp_path / "scores.json")
    scores = json.loads((tmp_path / "scores.json").read_bytes())["all"]
    assert (scores["lines"], scores["abbreviations"]) == (1, 3)
    assert scores["exact_medieval"]["value"] == scores["sure_precision"]["value"] == 1
    with pytest.raises(InputError, match="no gold row has"):
        call("evaluate", "--gold", gold, "--split", "dev")
