"""The built wheel, with only its own dependencies, away from the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ("salamanca_abbr", "tibetan_spans", "_labkit")


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True).stdout


def test_both_jobs_run_straight_after_install(tmp_path):
    source, uv = tmp_path / "source", Path(sys.executable).with_name("uv")
    for package in PACKAGES:
        shutil.copytree(ROOT / package, source / package)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    run(uv, "venv", "-p", sys.executable, "env", cwd=tmp_path)
    run(uv, "pip", "install", "-p", "env", "-c", ROOT / "constraints.txt", source, cwd=tmp_path)
    shutil.rmtree(source)
    assert "torch" not in run(uv, "pip", "list", "-p", "env", cwd=tmp_path)

    samples, tools = ROOT / "data/samples", tmp_path / "env/bin"
    lines, work = samples / "lines.txt", samples / "salamanca/works/S01.xml"
    assert "communis" in run(tools / "infer", "--input", lines, cwd=tmp_path)
    assert "communis" in run(tools / "salamanca-abbr", "review", "--input", lines, cwd=tmp_path)
    assert "Join F1" in run(tools / "salamanca-abbr", "evaluate", "--gold", work, cwd=tmp_path)
    text = samples / "tibetan/text.txt"
    assert "TITLE" in run(tools / "tibetan-spans", "predict", "--input", text, cwd=tmp_path)

    for package in PACKAGES[:2]:
        weights = (ROOT / package / "weights").iterdir()
        assert sum(path.stat().st_size for path in weights) <= 12e6
