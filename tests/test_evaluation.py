import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from _labkit.errors import InputError
from _labkit.files import read_jsonl, write_jsonl
from salamanca_abbr.corpus import load_works, works_from_rows
from salamanca_abbr.evaluation.baselines import fit_baselines, read_as_printed
from salamanca_abbr.evaluation.compare import score_reader, score_readings, score_rows
from salamanca_abbr.evaluation.report import evaluate_files, headline_figures
from salamanca_abbr.export import export_jsonl
from salamanca_abbr.formats.files import process_files

WORKS = Path(__file__).parents[1] / "data/samples/salamanca/works"
ROWS = [
    {"id": "1", "source_sic": "⦃nō⦄ eſt ⦃ſicũq;⦄ ci", "target_sic": "non eſt ſicumque ci"},
    {"id": "2", "source_sic": "uis ⦃quę⦄ ꝑ", "target_sic": "uis quae ꝑ"},
    {"id": "3", "source_sic": "lex", "target_sic": "lex"},
]
ROWS = [row | {"doc_id": "Lex", "lang": "la"} for row in ROWS]
ROWS[0]["nonbreaking_next_line"] = "2"


def scored(tmp_path, texts, joins=("2", "", ""), **changes):
    rows = [
        row | {"expanded_text": text, "predicted_nonbreaking_next_line": join} | changes
        for row, text, join in zip(ROWS, texts, joins, strict=True)
    ]
    write_jsonl(path := tmp_path / "out.jsonl", rows)
    return score_rows(path, works_from_rows(ROWS))


def test_figures_worked_out_by_hand(tmp_path):
    scores = scored(tmp_path, ["nom est sicunque ci", "uis quę par", "lex"], ("2", "3", ""))
    assert scores.count("abbreviations") == 2 and scores.count("other_words") == 3
    assert (scores.value("exact"), scores.value("exact_strict")) == (1 / 2, 0)
    assert (scores.value("span_cer"), scores.value("span_cer_strict")) == (1 / 11, 3 / 11)
    assert scores.value("full_line_cer") == 4 / len("non eſt ſicumque ciuis lex ")
    assert scores.value("changed_per_10k") == pytest.approx(1e4 / 3)
    assert [scores.value(f"join_{m}") for m in ("precision", "recall", "f1")] == [1 / 2, 1, 2 / 3]


def test_look_alike_marks_and_nfd_are_no_errors():
    row = {"id": "1", "doc_id": "a", "source_sic": "dōã ⦃nō⦄ ſolùm", "target_sic": "dōan non ſolùm"}
    [work] = works_from_rows([row])
    [[reading]] = readings = work.readings()
    reading.edits = (replace(reading.edits[0], expansion="do\u0305an"), reading.edits[1])
    scores = score_readings([work], [readings])
    assert scores.count("exact_strict") == 2 and scores.value("full_line_cer") == 0


@pytest.mark.parametrize("last", ["", "lex et", "lex lex lex"])
def test_lost_and_invented_words_count_as_harm(tmp_path, last):
    assert scored(tmp_path, ["non eſt ſicumque ci", "uis quę ꝑ", last]).count("changed") == 1


def test_a_join_to_the_wrong_line_is_false(tmp_path):
    scores = scored(tmp_path, [row["target_sic"] for row in ROWS], ("3", "", "1"))
    assert (scores.count("joins_said"), scores.count("joins_found")) == (2, 0)


def test_an_id_is_the_same_as_a_number_and_as_text(tmp_path):
    scores = scored(tmp_path, [row["target_sic"] for row in ROWS], (2, None, None))
    assert scores.value("join_f1") == 1


def test_one_passage_gives_no_interval(tmp_path):
    assert scored(tmp_path, ["nom eſt ſicumque ci", "uis", "lex"]).text("exact") == "50.00%"


def test_no_gold_file_is_written_over(tmp_path):
    (gold := tmp_path / "S01.XML").write_bytes((WORKS / "S01.xml").read_bytes())
    with pytest.raises(InputError, match="the output is the input"):
        evaluate_files(tmp_path, output=gold, read=read_as_printed)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"source_sic": "alia"}, "row 1: .* is not the gold line"),
        ({"expanded_text": None}, 'row 1: needs "expanded_text", of type str'),
        ({"join_probability": "n/a"}, 'row 1: "join_probability" must be'),
        ({"edits": [{"start": 0}]}, 'row 1: each of its "edits" needs'),
        ({"doc_id": "Other"}, "no row has the doc_id"),
        ({"id": "1", "source_sic": ROWS[0]["source_sic"]}, "row 2: the id 1 is repeated"),
    ],
)
def test_predictions_that_do_not_fit_the_gold_are_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        scored(tmp_path, ["a", "b", "c"], **changes)


def test_each_baseline_beats_the_one_before():
    *training, held_out = load_works(WORKS)
    scores = [score_reader(read, [held_out]) for read in fit_baselines(training).values()]
    copied, looked_up, ruled = (one.value("exact") for one in scores)
    assert 0 == copied < looked_up < ruled


def test_a_reader_and_its_written_rows_score_alike(tmp_path):
    export_jsonl(WORKS, gold := tmp_path / "gold.jsonl")
    works = load_works(gold)
    read = fit_baselines(works[:2])["Sign rules"]
    unmarked = str.maketrans("", "", "⦃⦄")
    rows = [
        row | {"source_sic": row["source_sic"].translate(unmarked)} for _, row in read_jsonl(gold)
    ]
    write_jsonl(printed := tmp_path / "in.jsonl", rows)
    process_files(
        lambda documents: list(map(read, documents)), printed, out := tmp_path / "out.jsonl"
    )
    assert headline_figures(score_rows(out, works)) == headline_figures(score_reader(read, works))


def test_a_scored_work_is_never_its_own_training_data(tmp_path):
    write_jsonl(gold := tmp_path / "gold.jsonl", ROWS)
    with pytest.raises(InputError, match="no work other than"):
        evaluate_files(gold, read=read_as_printed, training=gold)


def test_the_command_prints_a_summary_and_writes_every_figure(tmp_path):
    output = tmp_path / "scores.json"
    flags = ["--gold", WORKS / "S01.xml", "--training", WORKS, "--output", output]
    printed = subprocess.check_output([sys.executable, "-m", "salamanca_abbr", "evaluate", *flags])
    report = json.loads(output.read_bytes())
    exact = report["all"]["exact"]
    assert f"{exact['value']:.2%}" in printed.decode() and exact["value"] > 0.5
    assert report["all"]["seen"] + report["all"]["unseen"] == report["all"]["abbreviations"]
    assert (
        sum(form["n"] for form in report["by_abbreviation"].values())
        == report["all"]["abbreviations"]
    )
    assert list(report["baselines"]) == ["Copy", "Dictionary", "Sign rules"]
