"""The Latin commands on early print, and the analyser beside its peers on one core."""

import os
import subprocess
import sys
from itertools import cycle

from _labkit.files import read_jsonl, write_json
from _labkit.workers import sized_groups
from salamanca_abbr.latin.reading import Sentence, text_sentences

from . import Bench

PHRASE, PASSAGE = "lex naturae", "Lex est ordinatio rationis in bonum commune"
JOBS = {
    "tag": ("tagged.conllu", "Analyser.load().tag_file(input, output)"),
    "senses": ("senses.tsv", "SenseProbe.load().find_in_file(input, output)"),
}
# Each makes a function of a list of sentences. Loading is not timed.
ANALYSERS = {
    "ours": "from salamanca_abbr.latin import Analyser; work = Analyser.load().analyse",
    "lamonpy": """
tag = __import__("lamonpy").Lamon().tag
work = lambda sentences: [tag(" ".join(words)) for words in sentences]""",
    "pycollatinus": """
import collections.abc; collections.Callable = collections.abc.Callable
tag = __import__("pycollatinus").Lemmatiseur().lemmatise_multiple
work = lambda sentences: [list(map(list, tag(" ".join(words)))) for words in sentences]""",
}
TIMED = """
import json, sys, time
sentences, start = json.load(open(sys.argv[1], encoding="utf-8")), time.process_time()
work(sentences)
print(sum(map(len, sentences)) / (time.process_time() - start))"""


def early_print(bench: Bench, words: int) -> list[Sentence]:
    """About this many words of the Latin works, which are repeated if they are too few."""
    source = bench.source("salamanca/svsal_poco_export.jsonl.xz", "latin/corpus/latin_sample.jsonl")
    lines = (
        row.get("text") or row["target_corr"] + " " * (not row["nonbreaking_next_line"])
        for _, row in read_jsonl(source)
        if row.get("lang", ["la"]) == ["la"]
    )
    text = "".join(next(sized_groups(cycle(lines), len, 8 * words)))
    return next(sized_groups(text_sentences(text), lambda sentence: len(sentence.words), words))


def beside_peers(bench: Bench, sentences: list[Sentence]) -> None:
    write_json(file := bench.scratch / "words.json", [s.cased for s in sentences])
    rates, one_thread = {}, os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    for name, code in ANALYSERS.items():
        if python := sys.executable if name == "ours" else os.environ.get("PEERS_PYTHON"):
            rate = subprocess.check_output([python, "-c", code + TIMED, file], env=one_thread)
            rates[name] = round(float(rate))
    bench.record("latin tag", words_a_cpu_second=rates)


def measure(bench: Bench) -> None:
    sentences = early_print(bench, bench.pick(100, 100_000, 1_000_000))
    n, text = sum(len(sentence.words) for sentence in sentences), bench.scratch / "text.txt"
    text.write_text("\n\n".join(sentence.text for sentence in sentences), "utf-8")

    def both(job: str, size: int, code: str, *arguments: str, **files: os.PathLike) -> None:
        command = "salamanca_abbr", "latin", job.split()[0], *arguments
        code = f"from salamanca_abbr.latin import {code.partition('.')[0]}\n{code}"
        bench.both(f"latin {job}", size, command, code, **files)

    def command(job: str, *arguments: str | os.PathLike) -> None:
        cost = bench.python("-m", "salamanca_abbr", "latin", job, *arguments)
        bench.record(f"latin {job}", n=n, command=cost)

    for job, (name, code) in JOBS.items():
        both(job, n, code, input=text, output=bench.scratch / name)
    if bench.size == "medium":
        beside_peers(bench, sentences)
    search = f"ParallelFinder.load(input).search({PHRASE!r})"
    both("parallels of a phrase", n, search, PHRASE, input=text)
    (part := bench.scratch / "part.txt").write_text(
        "\n\n".join(sentence.text for sentence in sentences[::100]), "utf-8"
    )
    compare = "ParallelFinder.load(input).compare(source)"
    both("parallels of a text", n, compare, input=text, source=part)
    command("vectors", "-i", text, "-o", bench.scratch / "vectors.npz")
    command("index", "-i", text, "-o", index := bench.scratch / "index")
    command("neighbours", "--index", index, PASSAGE, "in")
    gaps = [s.text.replace(" ", " [---] ", 1) for s in sentences if len(s.words) > 10]
    part.write_text("\n\n".join(gaps := gaps[: bench.pick(1, 20, 200)]), "utf-8")
    cost = bench.python("-m", "salamanca_abbr", "latin", "infill", "-i", part)
    bench.record("latin infill", n=len(gaps), command=cost)
