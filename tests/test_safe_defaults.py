"""Under default settings, no command leaks, loses a file, or passes over input without a word."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from _labkit import files
from _labkit.errors import InputError
from salamanca_abbr import Pipeline
from salamanca_abbr.latin import LatinBert
from salamanca_abbr.latin.neighbours import Index
from salamanca_abbr.latin.vectors import write_vectors
from tibetan_spans import Extractor

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "data/samples"
LINES, TIBETAN = SAMPLES / "lines.txt", SAMPLES / "tibetan/text.txt"
ABBR, SPANS = (sys.executable, "-m", "salamanca_abbr"), (sys.executable, "-m", "tibetan_spans")


def run(*command, **options):
    options = {"stdout": subprocess.PIPE} | options
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, **options)


def refused(ended, cause):
    return ended.returncode == 1 and ended.stderr.count("\n") == 1 and cause in ended.stderr


# Leaks

JOBS = f"""
import urllib.request, subprocess, sys
from _labkit import workers
from salamanca_abbr import Pipeline
from salamanca_abbr.latin import LatinBert
from tibetan_spans import Extractor

Pipeline.load().process({str(LINES)!r})
LatinBert.load().word_vectors([["lex", "est"]])
workers.ALONE_SECONDS = 0
assert list(workers.parallel_map(Extractor.load().predict, ["ཀ་ཁ།"] * 3, 2))
command = [sys.executable, "-m", "tibetan_spans", "serve", "--port", "0"]
with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
    try:
        address = server.stderr.readline().split()[2]
        body, kind = '{{"text": "ཀ་ཁ།"}}'.encode(), {{"Content-Type": "application/json"}}
        urllib.request.urlopen(urllib.request.Request(address + "/predict", body, kind))
    finally:
        server.terminate()
"""


def test_the_jobs_and_the_service_leave_no_trace_and_call_nobody(tmp_path):
    if not (strace := shutil.which("strace")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no strace here")
    home, calls = tmp_path / "home", tmp_path / "calls"
    home.mkdir()
    bare = {"HOME": str(home), "TMPDIR": str(home), "PYTHONPATH": str(ROOT), "LANG": "C.UTF-8"}
    traced = strace, "-f", "--seccomp-bpf", "-o", calls, "-e", "connect,sendto,sendmsg,sendmmsg"
    ended = run(*traced, sys.executable, "-c", JOBS, env=bare, cwd=tmp_path)
    assert ended.returncode == 0, ended.stderr
    assert not list(home.iterdir())
    addressed = [line for line in calls.read_text().splitlines() if "AF_INET" in line]
    assert addressed and all('"127.0.0.1"' in c and "htons(53)" not in c for c in addressed)


# Outputs


@pytest.mark.parametrize(
    ("weights", "command"),
    [
        ("tibetan_spans", (*SPANS, "predict", "-i", TIBETAN, "--model")),
        ("tibetan_spans", (*SPANS, "evaluate", "-i", SAMPLES / "tibetan/records.jsonl", "--model")),
        ("salamanca_abbr", (*ABBR, "infer", "-i", LINES, "--expander_model_dir")),
        ("salamanca_abbr", (*ABBR, "review", "-i", LINES, "--boundary_model_dir")),
        ("salamanca_abbr/latin", (*ABBR, "latin", "vectors", "-i", LINES, "--model")),
        ("salamanca_abbr/latin", (*ABBR, "latin", "infill", "lex ___", "--model")),
    ],
)
def test_no_output_replaces_a_file_of_the_model(weights, command, tmp_path):
    model = shutil.copytree(ROOT / weights / "weights", tmp_path / "model")
    before = (model / "model.json").read_bytes()
    assert refused(run(*command, model, "-o", model / "model.json"), "is in the input")
    assert (model / "model.json").read_bytes() == before


def test_no_output_replaces_an_input_under_another_name(tmp_path):
    (overrides := tmp_path / "list.txt").write_text("nō non", "utf-8")
    (tmp_path / "out").mkdir()
    os.link(overrides, tmp_path / "out/lines.txt")
    with pytest.raises(InputError, match="the output is the input"):
        Pipeline.load(overrides=overrides).process(LINES, tmp_path / "out")
    with overrides.open("a") as appended:
        assert refused(run(*ABBR, "infer", "-i", overrides, stdout=appended), "is the input")


def test_standard_output_by_name_is_appended_to(tmp_path):
    (target := tmp_path / "all.txt").write_text("earlier\n")
    with target.open("a") as file:
        run(*ABBR, "infer", "-i", LINES, "-o", "/dev/stdout", stdout=file)
        number = file.fileno()
        run(*ABBR, "infer", "-i", LINES, "-o", f"/dev/fd/{number}", pass_fds=[number])
    assert target.read_text("utf-8") == "earlier\n" + 2 * run(*ABBR, "infer", "-i", LINES).stdout


@pytest.fixture
def small_disk(monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python would cache a truncated module
    return limit_file_size


def limit_file_size():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("job", [("infer", "-i", LINES), ("latin", "infill", "lex ___ est")])
def test_a_full_disk_under_standard_output_is_an_error(job, unbuffered, small_disk, tmp_path):
    variables = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    with (tmp_path / "out").open("w") as file:
        ended = run(*ABBR, *job, stdout=file, preexec_fn=small_disk, env=variables)
    assert refused(ended, "error: standard output: ")


@pytest.mark.parametrize("job", [("infer",), ("latin", "index")])
def test_a_full_disk_names_the_output_and_leaves_no_part_of_it(job, small_disk, tmp_path):
    ended = run(*ABBR, *job, "-i", LINES, "-o", tmp_path / "out", preexec_fn=small_disk)
    assert refused(ended, f"error: {tmp_path / 'out'}: ")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


# Kills

ENDLESS = """
import itertools, os, sys, time
from _labkit import commands, files, workers

def job():
    workers.ALONE_SECONDS = 0
    with files.open_output(sys.argv[1]) as file:
        file.write(bytes(20_000_000))
        for process in workers.parallel_map(lambda _: time.sleep(0.1) or os.getpid(), range(99), 2):
            print(process)

commands.run_command(job)
"""


@pytest.fixture
def working(tmp_path):
    command = sys.executable, "-c", ENDLESS, tmp_path / "out"
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as job:
        worker = int(job.stdout.readline())
        yield job, worker
        job.kill()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_killed_run_leaves_no_worker_and_no_file(working, tmp_path):
    job, _ = working
    children = psutil.Process(job.pid).children()
    job.kill()
    for _ in range(300):
        if any(map(is_alive, children)):
            time.sleep(0.1)
    assert children and not any(map(is_alive, children)) and not list(tmp_path.iterdir())


def test_a_killed_worker_ends_the_run_with_one_line(working, tmp_path):
    job, worker = working
    os.kill(worker, signal.SIGKILL)
    said = job.communicate(timeout=60)[1]
    assert job.returncode == 1 and said.count("\n") == 1 and "worker process was killed" in said
    assert not list(tmp_path.iterdir())


def test_an_index_is_built_over_what_a_killed_run_left(tmp_path):
    script = f"""import os
from salamanca_abbr.latin.neighbours import Index
Index.build((os._exit(9) for _ in "x"), {str(tmp_path)!r})"""
    assert run(sys.executable, "-c", script).returncode == 9 and list(tmp_path.iterdir())
    assert len(Index.build(LINES, tmp_path)) and not list(tmp_path.glob(".*"))


# Inputs

FOLDER_JOBS = {
    "infer": lambda folder, out: Pipeline.load().process(folder, out),
    "predict": lambda folder, out: Extractor.load().process(folder, out),
    "vectors": lambda folder, out: write_vectors(LatinBert.load(), folder, out),
}


def written(out):
    paths = [out] if out.is_file() else sorted(out.rglob("*.txt"))
    return "".join(f"{path.relative_to(out)} {path.read_text('utf-8')}" for path in paths)


@pytest.mark.parametrize("job", FOLDER_JOBS)
def test_a_folder_gives_all_its_good_files_and_names_the_rest(job, tmp_path, monkeypatch, caplog):
    for name in ("in/locked", "elsewhere"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "elsewhere/linked.txt").write_text("linked")
    (tmp_path / "in/a.txt").write_bytes(b"se\xf1al")
    (tmp_path / "in/last.txt").write_text("last", "utf-16")
    for name, target in {"volume": "../elsewhere", "loop": ".", "unmounted": "nowhere"}.items():
        (tmp_path / "in" / name).symlink_to(target)

    def scandir(path, real=os.scandir):  # permissions do not stop root
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", str(path))
        return real(path)

    with monkeypatch.context() as patch, pytest.raises(InputError, match="3 of its files"):
        patch.setattr(os, "scandir", scandir)
        FOLDER_JOBS[job](tmp_path / "in", tmp_path / "out")
    assert all(name in caplog.text for name in ("a.txt", "locked", "unmounted"))
    assert "linked" in (result := written(tmp_path / "out")) and "last" in result
    assert "loop" not in result


def test_a_tibetan_folder_reads_jsonl_and_names_other_kinds(tmp_path, caplog):
    for name in ("a.txt", "scan.jpg", "README.md"):
        (tmp_path / name).write_text("ཀ", "utf-8")
    files.write_jsonl(tmp_path / "b.jsonl", [{"id": "b1", "text": "ཁ"}])
    extractor, out = Extractor.load(), tmp_path / "spans.jsonl"
    extractor.process(tmp_path, out)
    with pytest.raises(InputError, match="the output is the input"):
        extractor.process(tmp_path, tmp_path / "b.jsonl")
    (tmp_path / "c.docx").touch()
    with pytest.raises(InputError, match="1 of its files"):
        extractor.process(tmp_path, out)
    assert "c.docx" in caplog.text
    assert [json.loads(row)["id"] for row in out.read_text().splitlines()] == ["a.txt", "b1"]


@given(
    st.lists(st.text("aõཀ𐌰\u0a0a ", max_size=6), max_size=8),
    st.sampled_from(["utf-8", "utf-16-le", "utf-16-be"]),
    st.integers(1, 9),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_lines_are_the_same_in_each_encoding_and_block_size(
    tmp_path_factory, lines, codec, size, end
):
    path = tmp_path_factory.getbasetemp() / "lines.txt"
    path.write_bytes(("\ufeff" + end.join(lines)).encode(codec))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_BLOCK", size)
        assert files.read_text(path) == end.join(lines)
        found = list(files.read_lines(path))
    assert found == [(n, line.strip().encode()) for n, line in enumerate(lines, 1) if line.strip()]


@pytest.mark.parametrize("codec", ["utf-32", "utf-16-le", "latin-1"])
def test_another_encoding_is_refused_and_never_misread(codec, tmp_path):
    (tmp_path / "a.txt").write_text("una señal", codec)
    with pytest.raises(InputError, match="save the file as UTF-8"):
        files.read_text(tmp_path / "a.txt")
