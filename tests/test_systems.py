"""Whole jobs as on Windows: on the real system there, and in an imitation of it on Linux."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import unicodedata
from pathlib import Path
from types import SimpleNamespace
from urllib.request import urlopen

import pytest

from _labkit import commands, files
from _labkit.errors import InputError
from salamanca_abbr.formats.files import read_documents
from tibetan_spans import Extractor
from tibetan_spans.data.database import is_database_address
from tibetan_spans.feedback.registry import ModelRegistry
from tibetan_spans.pipeline import model_folder
from tibetan_spans.records import read_records, write_records
from tibetan_spans.service import app
from tibetan_spans.service.core import ServiceSettings
from tibetan_spans.service.reviews import model_version

from .service_process import serving
from .test_feedback import weak_model
from .test_folders import folder_of
from .test_folders import run as reading_texts

TESTS = Path(__file__).parent
SAMPLES = TESTS.parent / "data/samples"
RECORDS = SAMPLES / "tibetan/records.jsonl"
GREEK = "λόγος"


@pytest.fixture(autouse=True)
def as_on_windows(tmp_path, monkeypatch):
    """Each process that a test starts has the system's own encoding, and an awkward folder."""
    (folder := tmp_path / f"ann@uni 100% #{GREEK}").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PYTHONUTF8", "0")
    if sys.platform == "linux":
        monkeypatch.setenv("PYTHONPATH", f"{TESTS / 'like_windows'}:{TESTS.parent}")


def python(*words, status=0):
    done = subprocess.run([sys.executable, *words], capture_output=True)
    assert done.returncode == status, done.stderr
    return (done.stdout + done.stderr).decode()


def abbr(*words, status=0):
    return python("-m", "salamanca_abbr", *words, status=status)


def spans(*words):
    return python("-m", "tibetan_spans", *words)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux imitates")
@pytest.mark.parametrize(
    "code",
    [
        f"print('{GREEK}')",
        f"open('a', 'w').write('{GREEK}')",
        "open('a?', 'w')",
        "import os; os.symlink('a', 'b')",
        "import os; held = open('a', 'w'); os.remove('a')",
    ],
)
def test_the_imitation_refuses_what_windows_does(code):
    assert "Error" in python("-c", code, status=1)


def test_redirected_output_and_errors_are_utf8():
    code = f"from _labkit.commands import run_command; run_command(lambda: print('{GREEK}'))"
    assert python("-c", code) == f"{GREEK}\n"
    assert abbr("infer", "-i", f"{GREEK}.txt", status=1).startswith(f"error: {GREEK}.txt: ")


def test_a_book_is_expanded_twice_reviewed_and_learnt_from():
    shutil.copytree(SAMPLES / "editors_files/page", "pages")
    for _ in range(2):
        abbr("infer", "-i", "pages", "-o", "book.xml")
    assert b"<expan" in (book := Path("book.xml").read_bytes()) and b"\r" not in book
    assert "<html" in abbr("review", "-i", "pages")
    abbr("adapt", "-i", SAMPLES / "salamanca/works/S01.xml", "-o", "model")
    texts = [path for path in Path("model").iterdir() if path.suffix not in (".gz", ".npz")]
    assert texts and not [path for path in texts if b"\r\n" in path.read_bytes()]
    assert "communis" in abbr("infer", "--model", "model", "-i", SAMPLES / "lines.txt")


def test_a_latin_index_is_built_again_while_it_is_open():
    pytest.importorskip("tokenizers")
    code = """import sys; from salamanca_abbr.latin import Index
both = [Index.build(sys.argv[1], "index") for _ in range(2)]
assert "faiss" not in sys.modules and both[1].search("Lex est", "lex")"""
    python("-c", code, SAMPLES / "latin/corpus/latin_sample.jsonl")


def test_work_is_spread_and_measured():
    code = """import os, sys; from _labkit import timing, workers
workers.ALONE_SECONDS = 0
assert os.getpid() not in workers.parallel_map(lambda _: os.getpid(), range(4), 2)
timing._STOPWATCH = "import sys; sys.modules['resource'] = None" + timing._STOPWATCH
holds = "import time; held = b'x' * 100_000_000; time.sleep(1)"
assert timing.measure_command(sys.executable, "-c", holds).peak_mb > 100"""
    python("-c", code)


def test_models_are_promoted_served_and_deployed_without_links():
    write_records("test.jsonl", read_records(RECORDS)[:6])
    spans("freeze", "--test", "test.jsonl", "--model", weak_model())
    assert f"promoted {model_version()}" in spans("promote", "--model", model_folder())
    plan = json.loads(spans("deploy", "spans", "--model", "models/current", "--dry-run"))
    assert plan["model_version"] == model_version() and "network.onnx" in plan["upload"]
    assert model_version("weak") in spans("rollback")
    database = f"--database={Path.cwd() / 'new.sqlite'}"
    with serving(Path.cwd(), "--model", "models/current", database) as (url, _):
        with urlopen(f"{url}/assets/annotate.js") as script:
            assert script.headers.get_content_type() == "text/javascript"
        with urlopen(f"{url}/health") as health:
            assert json.load(health)["model_version"] == model_version("weak")
    assert Path("new.sqlite").exists()


@pytest.mark.skipif(files.WINDOWS, reason="0.3.0 made no registry there")
def test_a_registry_of_0_3_0_opens_and_loses_its_link_at_the_next_change():
    with tarfile.open(TESTS / "stored/registry-0.3.0.tar.xz") as archive:  # less its networks
        archive.extractall(filter="data")
    before = (registry := ModelRegistry("models")).state()
    first, second = before["versions"]
    for version in first, second:
        shutil.copy(model_folder() / "network.onnx", Path("models", version))
    assert registry.current.is_symlink() and len(registry.test()) == 4
    assert Extractor.load(registry.current).folder.name == second
    assert registry.roll_back() == first == Extractor.load(registry.current).folder.name
    assert not registry.current.is_symlink() and Path("models", second, "model.json").exists()
    assert registry.state() == before | {"format_version": 2}


def test_a_registry_whose_link_was_copied_as_a_folder_rolls_back():
    (registry := ModelRegistry("models")).freeze(read_records(RECORDS)[:6], weak_model())
    assert registry.promote(model_folder()).better
    registry.current.unlink()
    shutil.copytree(model_folder(), registry.current)
    assert registry.roll_back() == model_version("weak") == model_version(registry.current)


def test_an_argument_is_not_taken_for_a_file_pattern(monkeypatch):
    seen = []
    monkeypatch.setattr(commands, "WINDOWS", True)
    monkeypatch.setattr("typer.Typer.__call__", lambda _, args: seen.extend(args))
    monkeypatch.setattr(sys, "argv", ["infill", "--letters", "*", "~/a", "~a"])
    commands.new_app()()  # given its arguments, Typer expands none
    assert seen == ["--letters", "*", os.path.expanduser("~/a"), "~a"]


def test_an_output_waits_for_a_brief_reader_and_names_a_lasting_one(monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    tries = iter([refuse, refuse, Path.replace])
    monkeypatch.setattr(files, "WINDOWS", True)
    monkeypatch.setattr(Path, "replace", lambda *paths: next(tries)(*paths))
    files.write_json("a.json", {})
    assert os.listdir() == ["a.json"]
    monkeypatch.setattr(Path, "open", refuse)
    with pytest.raises(InputError, match="a.json: .* open in another program"):
        files.check_outputs(["a.json"], [])


def test_files_are_told_apart_on_a_disk_without_inodes(monkeypatch):
    def stat(*arguments, real=os.stat, **options):
        return SimpleNamespace(st_mode=real(*arguments, **options).st_mode, st_dev=0, st_ino=0)

    folder_of(Path(), {"a": "", "b": ""})
    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", stat)
        files.check_outputs(["a"], ["b"])
        with pytest.raises(InputError, match="the output is the input"):
            files.check_outputs(["a"], [Path("a").absolute()])


def test_reading_texts_do_not_differ_only_in_capitals():
    given = {"A.txt": "nō", "a.jsonl": '{"id": 1, "doc_id": 1, "source_sic": "ꝑ"}'}
    assert set(reading_texts(Path(), given, reading_text=True)) == {"A.txt.txt", "a.jsonl.txt"}


def test_mets_finds_a_file_whose_accent_is_stored_apart():
    names = ["zé.txt", "aé.txt"]
    listed = "".join(f'<file ID="{n}"><FLocat href="{n}"/></file>' for n in names)
    pages = "".join(f'<div><fptr FILEID="{n}"/></div>' for n in names)
    mets = f"<mets><fileGrp>{listed}</fileGrp><structMap>{pages}</structMap></mets>"
    stored = {unicodedata.normalize("NFD", name): "Lex est" for name in names}
    assert len(list(read_documents(folder_of(Path(), stored | {"mets.xml": mets})))) == 1


def test_an_at_sign_marks_an_address_but_not_in_a_folder_that_exists():
    assert not is_database_address(str(Path.cwd() / "new.sqlite"))
    assert is_database_address("ann:secret@host/db") and is_database_address("host=a dbname=b")


def test_an_answer_does_not_wait_for_an_acknowledgement():
    with (
        app._listen(ServiceSettings(port=0)) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
