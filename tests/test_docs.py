"""What the README, the docs and --help show is run, or where that cannot be, checked."""

import json
import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import papermill
import pytest
import typer

import salamanca_abbr.cli
import salamanca_abbr.latin.cli
import tibetan_spans.cli
from _labkit.files import write_json
from salamanca_abbr import Pipeline
from salamanca_abbr.export import export_jsonl
from salamanca_abbr.formats.files import read_documents
from salamanca_abbr.review.decisions import FORMAT
from salamanca_abbr.review.page import ReviewCases
from tibetan_spans import Extractor

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "data/samples"
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/*.md"))]
PROGRAMS = {
    "salamanca-abbr": typer.main.get_command(salamanca_abbr.cli.app),
    "tibetan-spans": typer.main.get_command(tibetan_spans.cli.app),
}
# The real command hands over to this one only when it is called.
PROGRAMS["salamanca-abbr"].commands["latin"] = typer.main.get_command(salamanca_abbr.latin.cli.app)
# These need the Hub, a server, real data or an earlier training. Other tests run their like.
ELSEWHERE = re.compile(
    r"mpilhlt/|latincy/|FacebookAI/|postgresql://|data/raw|runs/[cg]pu|profile [cg]pu|my-model"
    r"|tibetan-spans (serve|deploy|rollback)|SPANS_URL"
)
# The files that the docs speak of, and the sample that stands for each.
FILES = {
    "editors_files/tei/del_salario.xml": ["work.xml", "next.xml", "book.xml"],
    "editors_files/page": ["pages"],
    "salamanca/works": ["works", "edited", "path/to/tei"],
    "salamanca/works/S01.xml": ["edited.xml"],
    "lines.jsonl": ["lines.jsonl"],
    "lines.txt": ["work.txt", "corpus/a.txt"],
    "latin/ud/la_sample-train.conllu": ["la_proiel-ud-train.conllu"],
    "latin/ud/la_sample-dev.conllu": ["la_proiel-ud-dev.conllu"],
    "latin/tokenizer/latin.subword.encoder": ["latin.subword.encoder"],
    "latin/wsd/latin.sense.data": ["examples.tsv"],
    "tibetan/text.txt": ["text.txt", "texts/a.txt"],
    "tibetan/persons.tsv": ["persons.tsv"],
    "tibetan/records.jsonl": ["records.jsonl", "train.jsonl", "test.jsonl", "texts.jsonl"],
}


@pytest.fixture(scope="module")
def users_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    for sample, names in FILES.items():
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            copy = shutil.copytree if (SAMPLES / sample).is_dir() else shutil.copy
            copy(SAMPLES / sample, folder / name)
    shutil.copytree(SAMPLES, folder / "data/samples")
    shutil.copy(ROOT / "settings.ini", folder)
    review = ReviewCases()
    for name, document in read_documents(folder / "work.xml"):
        review.add(name, Pipeline.load().read(document))
    word = next(case for case in review.cases if ":" in case.place)
    rejected = {"place": word.place, "printed": word.printed, "reading": None}
    decisions = {"format": FORMAT, "format_version": 1, "decisions": [rejected]}
    write_json(folder / "work.decisions.json", decisions)
    export_jsonl(folder / "edited.xml", folder / "gold.jsonl")
    Pipeline.load().process(folder / "gold.jsonl", folder / "out.jsonl")
    Extractor.load().process(folder / "test.jsonl", folder / "spans.jsonl")
    return folder


def commands(script):
    return filter(None, (shlex.split(x, True) for x in script.replace("\\\n", "").splitlines()))


def check_options(words):
    """Raises if the command or one of its options does not exist."""
    command, rest = PROGRAMS[words[0]], words[1:]
    while hasattr(command, "commands"):
        command, rest = command.commands[rest[0]], rest[1:]
    command.make_context(words[0], rest)


def notebook_call(words):
    notebook = ROOT / next(word for word in words if word.startswith("nbs/"))
    given = {words[i + 1]: words[i + 2] for i, word in enumerate(words) if word == "-p"}
    cells = json.loads(notebook.read_bytes())["cells"]
    known = "".join(next(c for c in cells if c["metadata"].get("tags"))["source"])
    assert not [name for name in given if not re.search(rf"\b{name} =", known)], words
    return notebook, given


def run(words):
    words = ["salamanca-abbr", *words] if words[0] == "infer" else words
    runnable = not ELSEWHERE.search(" ".join(words))
    if words[0] in PROGRAMS:
        check_options(words)
        if runnable:
            assert not PROGRAMS[words[0]].main(words[1:], standalone_mode=False)
    elif words[0] == "papermill":
        notebook, given = notebook_call(words)
        if runnable:
            papermill.execute_notebook(notebook, "out.ipynb", given, progress_bar=False)
    elif words[0] == "make":
        assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_works_from_top_to_bottom(page, users_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(users_files, tmp_path / "user"))
    matplotlib.use("agg")
    text, names = page.read_text("utf-8"), {}
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", text, re.S | re.M):
        if language == "sh":
            for words in commands(code):
                run(words)
        elif not ELSEWHERE.search(code):
            exec(code, names)
    for target, _, anchor in (x.partition("#") for x in re.findall(r"\]\((?!http)(.+?)\)", text)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], anchor


def leaves(name, command):
    if not hasattr(command, "commands"):
        yield pytest.param(name, command, id=name)
    for word, inner in getattr(command, "commands", {}).items():
        yield from leaves(f"{name} {word}", inner)


@pytest.mark.parametrize("name, command", [x for p in PROGRAMS.items() for x in leaves(*p)])
def test_help_explains_each_option_and_gives_an_example(name, command):
    assert name in command.help and all(option.help for option in command.params)
    for example in re.findall(r"\b(?:salamanca-abbr|tibetan-spans) .*", command.help):
        check_options(shlex.split(example, True))


def test_a_notebook_opens_with_its_title_alone():
    """nbdev takes the title and one line of summary from the first cell, and drops the rest."""
    notebooks = sorted(ROOT.glob("nbs/**/*.ipynb"))
    assert notebooks
    for notebook in notebooks:
        if ".ipynb_checkpoints" not in notebook.parts:
            first = "".join(json.loads(notebook.read_bytes())["cells"][0]["source"])
            assert re.fullmatch(r"# .+(\n\n> .+)?\n?", first), notebook
