"""The package, with only its own dependencies, away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tibetan_spans.service.reviews import model_version

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "data/samples"
UV = Path(sys.executable).with_name("uv")
PACKAGES = ("salamanca_abbr", "tibetan_spans", "_labkit")


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of its own, with what a wheel is built from."""
    folder = tmp_path_factory.mktemp("source")
    for package in PACKAGES:
        shutil.copytree(ROOT / package, folder / package)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore", ".gitattributes"):
        shutil.copy(ROOT / name, folder)
    shutil.copytree(ROOT / ".nbdev", folder / ".nbdev", symlinks=True)
    for step in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source):
    run(UV, "build", "--wheel", "-p", sys.executable, cwd=source)
    return next(source.glob("dist/*.whl"))


def install(requirement, folder, pinned=True):
    run(UV, "venv", "-p", sys.executable, "env", cwd=folder)
    wheels = [f"--find-links={link}" for link in os.getenv("PIP_FIND_LINKS", "").split()]
    pins = ("-c", ROOT / "constraints.txt") if pinned else ()
    run(UV, "pip", "install", "-p", "env", *pins, *wheels, requirement, cwd=folder)
    return folder / ("env/Scripts" if os.name == "nt" else "env/bin")


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_both_jobs_run_straight_after_install(way, source, wheel, tmp_path, monkeypatch):
    (config := tmp_path / "gitconfig").write_text("[core]\nautocrlf = true\nsymlinks = false\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))  # as Git for Windows is set up
    monkeypatch.delenv("PYTHONPATH", raising=False)
    tools = install(wheel if way == "wheel" else f"git+{source.as_uri()}", tmp_path)
    assert "torch" not in run(UV, "pip", "list", "-p", "env", cwd=tmp_path)

    lines, work = SAMPLES / "lines.txt", SAMPLES / "salamanca/works/S01.xml"
    assert "communis" in run(tools / "infer", "--input", lines, cwd=tmp_path)
    assert "communis" in run(tools / "salamanca-abbr", "review", "--input", lines, cwd=tmp_path)
    assert "Join F1" in run(tools / "salamanca-abbr", "evaluate", "--gold", work, cwd=tmp_path)
    text = SAMPLES / "tibetan/text.txt"
    assert "TITLE" in run(tools / "tibetan-spans", "predict", "--input", text, cwd=tmp_path)
    code = "from tibetan_spans.service.reviews import model_version; print(model_version())"
    assert run(tools / "python", "-c", code, cwd=tmp_path).strip() == model_version()

    assert "VERB" in run(tools / "salamanca-abbr", "latin", "tag", "--input", lines, cwd=tmp_path)
    assert ":" in run(
        tools / "salamanca-abbr", "latin", "parallels", "et", "-i", lines, cwd=tmp_path
    )
    assert "\t" in run(tools / "salamanca-abbr", "latin", "vectors", "--input", lines, cwd=tmp_path)

    for extra, program, *words in (
        ("service", "tibetan-spans", "serve"),
        ("latin", "salamanca-abbr", "latin", "train-tagger", "-i", lines, "-o", "tagger"),
    ):
        refused = subprocess.run([tools / program, *words], capture_output=True, text=True)
        remedy = f'".[{extra}]"' if way == "wheel" else f"[{extra}] @ git+file:"
        assert refused.stderr.count("\n") == 1 and remedy in refused.stderr


def test_the_metadata_names_the_licence_of_everything_in_the_wheel(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        metadata = archive.read(next(n for n in names if n.endswith("/METADATA"))).decode()
        endings = "weights/README.md", "assets/README.md"
        cards = [archive.read(n).decode() for n in names if n.endswith(endings)]
    expression = re.search("License-Expression: (.*)", metadata)[1]
    stated = {re.search(r"Licence: (MIT|CC \S+ \d\.\d)", card)[1] for card in cards}
    code_and_fonts = {"MIT", "OFL-1.1"}
    assert set(expression.split(" AND ")) == {s.replace(" ", "-") for s in stated} | code_and_fonts


@pytest.mark.parametrize("package", [*PACKAGES[:2], "salamanca_abbr/latin"])
def test_a_shipped_model_has_at_most_20_mb(package):
    assert 0 < sum(path.stat().st_size for path in (ROOT / package).glob("weights/*")) <= 20e6


def notebook(name):
    return f"""import papermill
papermill.execute_notebook({str(ROOT / "nbs/runs" / name)!r} + ".ipynb", "out.ipynb")"""


def latin(*commands):
    return f"""from salamanca_abbr.latin.cli import app
for words in {commands}:
    app(words.split(), standalone_mode=False)"""


JOBS = {
    "service": """
import urllib.request as web, subprocess, sys
import huggingface_hub, tibetan_spans.feedback.deploy
command = [sys.executable, "-m", "tibetan_spans", "serve", "--port", "0"]
with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
    try:
        address = server.stderr.readline().split()[2]
        for page in ("/", "/texts", "/dashboard", "/openapi.json"):
            assert web.urlopen(address + page).read()
    finally:
        server.terminate()
""",
    "database": """
import psycopg, pyarrow as pa, pyarrow.parquet as pq
from tibetan_spans.data.export import export_records
notes = '{"segments": [{"segment_id": "s", "span_start": 0, "span_end": 1, "annotations": []}]}'
pq.write_table(pa.table({"doc_id": ["a"], "text": ["ཀ"], "annotations_json": [notes]}), "a.parquet")
assert not export_records("a.parquet", "a.jsonl").rejects
""",
    "latin-small": latin(
        "index -i data/samples/latin/corpus/latin_sample.jsonl -o index",
        "neighbours --index index lex lex",
        "vectors -i data/samples/lines.txt --model data/samples/latin/small_bert",
        "train-senses -i data/samples/latin/wsd/latin.sense.data -o probe",
        "senses -i data/samples/lines.txt --probe probe",
        "infill ___",
    ),
    "latin": latin(
        "train-tagger -i data/samples/latin/ud/la_sample-train.conllu -o tagger --tune 1",
        "tag -i data/samples/lines.txt --tagger tagger",
        "vectors -i data/samples/lines.txt --model data/samples/latin/small_bert --layers 2",
    ),
    "notebooks": notebook("salamanca_corpus"),
    "train,notebooks": notebook("salamanca_default") + "\n" + notebook("tibetan_default"),
    "neural,notebooks": "\n".join(
        map(notebook, ["salamanca_byt5", "tibetan_encoder", "tibetan_gemma"])
    ),
}


@pytest.mark.full
@pytest.mark.parametrize("versions", ["pinned", "newest"])
@pytest.mark.parametrize("extras", JOBS)
def test_an_extra_brings_all_that_its_job_needs(extras, versions, wheel, tmp_path, monkeypatch):
    tools = install(f"{wheel}[{extras}]", tmp_path, versions == "pinned")
    monkeypatch.setenv("PATH", str(tools), prepend=":")
    shutil.copytree(SAMPLES, tmp_path / "data/samples")
    shutil.copy(ROOT / "settings.ini", tmp_path)
    run(tools / "python", "-c", JOBS[extras], cwd=tmp_path)
