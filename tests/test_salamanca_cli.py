"""The command as users run it, with the shipped models."""

import json
import os
import signal
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest
from typer.testing import CliRunner

from _labkit.errors import InputError
from salamanca_abbr import Pipeline
from salamanca_abbr.cli import app
from salamanca_abbr.formats.files import read_documents

DATA = Path(__file__).parents[1] / "data"
LINES = DATA / "samples/lines.txt"
PAGES = DATA / "samples/editors_files/page"
MODULE = sys.executable, "-m", "salamanca_abbr"


def shell(*command):
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def call(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_demo_needs_no_xml_or_template_library():
    done = shell(sys.executable, "-X", "importtime", *MODULE[1:], "infer", "--input", LINES)
    assert done.stdout.startswith("Lex est communis ciuitatis consen¬\nsus qui ")
    assert "numpy" in done.stderr and "lxml" not in done.stderr and "jinja2" not in done.stderr


def test_a_script_for_svsal_poco_runs(tmp_path):
    infer, output = Path(sys.executable).with_name("infer"), tmp_path / "out.jsonl"
    flags = ["--batch_size", "32", "--context_lines", "2", "--lexicon_data", "data.jsonl"]
    done = shell(infer, "--input", LINES.with_suffix(".jsonl"), "--output", output, *flags)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    first = json.loads(output.read_bytes().splitlines()[0])
    assert first["expanded_text"] == "Lex est communis ciuitatis consen"
    assert first["predicted_nonbreaking_next_line"] == "lex-2"


def test_options_reach_the_pipeline(tmp_path):
    (overrides := tmp_path / "list.txt").write_text("cōmunis commvnis\n", "utf-8")
    text = call("infer", "-i", LINES, "--reading-text", "--lang", "LA", "--overrides", overrides)
    assert text.startswith("Lex est commvnis ciuitatis consensus qui ")


def test_a_file_as_users_save_it(tmp_path):
    saved = "\ufeff" + unicodedata.normalize("NFD", LINES.read_text("utf-8"))
    (path := tmp_path / "lines.txt").write_bytes(saved.replace("\n", "\r\n\r\n").encode())
    words = unicodedata.normalize("NFC", call("infer", "-i", path)).split()
    assert words == call("infer", "-i", LINES).split()


@pytest.mark.parametrize("name", ["empty.txt", "empty.jsonl"])
def test_an_empty_file_gives_an_empty_one(tmp_path, name):
    (tmp_path / name).touch()
    call("infer", "-i", tmp_path / name, "-o", tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == b""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-i", "{}/bad.jsonl"], "bad.jsonl, row 1: broken JSON"),
        (["-i", "{}/absent.txt"], "absent.txt: "),
        (["-i", "{}/bad.jsonl", "--byt5_model_dir", "{}"], "holds no weights"),
    ],
)
def test_bad_input_is_one_line(tmp_path, arguments, cause):
    (tmp_path / "bad.jsonl").write_text("{")
    arguments = [argument.format(tmp_path) for argument in arguments]
    done = shell(*MODULE, "infer", *arguments, "-o", tmp_path / "out")
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and cause in done.stderr
    assert os.listdir(tmp_path) == ["bad.jsonl"]


@pytest.mark.parametrize("command", ["infer", "review", "evaluate"])
def test_the_output_never_replaces_the_overrides(tmp_path, command):
    (own := tmp_path / "list.txt").write_text("a b\n")
    with pytest.raises(InputError, match="the output is the input"):
        call(command, "-i", PAGES / "lex_0003.xml", "--overrides", own, "-o", own)
    assert own.read_text() == "a b\n"


def test_an_output_name_with_a_slash_is_a_folder(tmp_path):
    call("infer", "-i", LINES, "-o", f"{tmp_path}/out/")
    assert os.listdir(tmp_path / "out") == ["lines.txt"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_file_whose_name_is_not_utf8_is_reviewed(tmp_path):
    (path := tmp_path / "caf\udce9.txt").write_bytes(LINES.read_bytes())
    assert "caf\ufffd.txt" in call("review", "-i", path)


def test_a_run_that_is_stopped_while_it_writes_leaves_nothing(tmp_path):
    script = (
        "import signal; from salamanca_abbr import cli; from salamanca_abbr.formats import lines\n"
        "lines.JsonlFile._in_order = lambda _: map(signal.raise_signal, [signal.SIGTERM])\n"
        "cli.infer_main()"
    )
    paths = "-i", LINES.with_suffix(".jsonl"), "-o", tmp_path / "out.jsonl"
    assert shell(sys.executable, "-c", script, *paths).returncode == 128 + signal.SIGTERM
    assert not os.listdir(tmp_path)


def test_export_infer_and_evaluate_fit_together(tmp_path):
    rows, said, scores = (tmp_path / name for name in ("rows.jsonl", "said.jsonl", "scores.json"))
    call("export", "-i", PAGES, "-o", rows)
    call("infer", "-i", rows, "-o", said)
    call("evaluate", "--gold", rows, "--predictions", said, "-o", scores)
    assert json.loads(scores.read_bytes())["all"]["exact"]["value"] == 1
    assert "1 abbreviations" in call("evaluate", "--gold", rows)
    with pytest.raises(InputError, match="scored as they are"):
        call("evaluate", "--gold", rows, "--predictions", said, "--threshold", 0.9)


def test_review_writes_a_page(tmp_path):
    call("review", "-i", PAGES, "-o", tmp_path / "review.html")
    assert "<html" in (tmp_path / "review.html").read_text("utf-8")


FOLDERS = [PAGES, PAGES.with_name("alto")]
FOLDERS += [p for kind in ("page", "alto") for p in DATA.glob(f"raw/editors_files/*-{kind}")]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_second_run_of_the_real_models_changes_nothing(folder, tmp_path):
    pipeline, first, second = Pipeline.load(), tmp_path / "first", tmp_path / "second"
    books = pipeline.read_many([document for _, document in read_documents(folder)])
    lines = [line for book in books for stream in book for line in stream]
    assert any(line.edits for line in lines) and any(line.joins_next for line in lines)
    pipeline.process(folder, first)
    pipeline.process(first, second)
    results = [path for path in first.rglob("*") if path.is_file()]
    assert results
    for path in results:
        assert (second / path.relative_to(first)).read_bytes() == path.read_bytes()
