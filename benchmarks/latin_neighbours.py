"""Time of the Latin commands for parallels and lacunae, and the recall of the index.

    python benchmarks/latin_neighbours.py [--tokens N] [--model FOLDER]

The corpus is drawn from the Latin Library in data/raw, or else made of the samples' words.
"""

import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import papermill
import typer

from _labkit.files import Row, read_json, read_jsonl, write_jsonl
from _labkit.timing import hardware, measure_command
from _labkit.workers import sized_groups
from salamanca_abbr.latin.reading import Sentence, text_sentences

ROOT = Path(__file__).parents[1]
LIBRARY = ROOT / "data/raw/latin/corpus/latin_library.jsonl.xz"


def made_up(path: Path, tokens: int) -> Path:
    """A corpus of the samples' words in random order."""
    rows = read_jsonl(ROOT / "data/samples/latin/corpus/latin_sample.jsonl")
    words, rng = [word for _, row in rows for word in row["text"].split()], random.Random(0)
    texts = (" ".join(rng.choices(words, k=1000)) for _ in range(tokens // 900 + 2))
    write_jsonl(path, ({"id": number, "text": text} for number, text in enumerate(texts)))
    return path


def drawn_sentences(source: Path, tokens: int) -> list[Sentence]:
    """About this many `tokens` of the texts of `source`, which are taken in random order."""
    texts = [row["text"] for _, row in read_jsonl(source)]
    random.Random(1).shuffle(texts)
    sentences = (sentence for text in texts for sentence in text_sentences(text, rejoin=False))
    return next(sized_groups(sentences, lambda sentence: len(sentence.words), tokens))


def measure_queries(source: Path, tokens: int, model: str | None, folder: Path) -> Row:
    """The speed and recall of an open index, as the run notebook measures them."""
    given = {"corpus": str(source), "tokens": tokens, "queries": 200, "seed": 1, "model": model}
    given["output_dir"] = str(folder)
    notebook = ROOT / "nbs/runs/latin_neighbours.ipynb"
    papermill.execute_notebook(notebook, None, given, progress_bar=False)
    return read_json(folder / "metrics.json")["metrics"]


def main(tokens: int = 1_000_000, model: str | None = None) -> None:
    """Print the tables."""
    latin = [sys.executable, "-m", "salamanca_abbr", "latin"]
    chosen = ["--model", model] if model else []
    with TemporaryDirectory() as scratch:
        corpus, folder = Path(scratch, "corpus.txt"), Path(scratch, "index")
        source = LIBRARY if LIBRARY.exists() else made_up(Path(scratch, "words.jsonl"), tokens)
        sentences = drawn_sentences(source, tokens)
        query = ["--index", str(folder), "Gallia est omnis divisa in partes tres", "in"]
        costs = {}
        for part in sentences[: len(sentences) // 10], sentences:
            corpus.write_text("\n\n".join(sentence.text for sentence in part), "utf-8")
            size = f"{sum(len(sentence.words) for sentence in part):,} words"
            costs["index", size] = measure_command(
                *latin, "index", "-i", corpus, "-o", folder, *chosen
            )
            costs["neighbours", size] = measure_command(*latin, "neighbours", *query)
        gaps = [s.text.replace(" ", " ___ ", 1) for s in sentences[::20] if len(s.words) > 10]
        for count in 1, 20, 200:
            corpus.write_text("\n\n".join(gaps[:count]), "utf-8")
            costs["infill", f"{count} gaps"] = measure_command(
                *latin, "infill", "-i", corpus, *chosen
            )
        found = measure_queries(source, tokens, model, Path(scratch, "run"))
        print(f"{found['tokens']:,} tokens of {source.name}; {found['model']}; {hardware()}\n")
    print("| Command, from a cold start | Input | Seconds | Peak MB |\n|---|---|---|---|")
    for (command, size), cost in costs.items():
        print(f"| `latin {command}` | {size} | {cost.seconds:.1f} | {cost.peak_mb:.0f} |")
    print("\n| Query on an open index | Median CPU ms | Of the exact top 25 |\n|---|---|---|")
    print(f"| Usual | {found['median_ms']} | {found['recall']}% |")
    print(f"| `--exact` | {found['exact_median_ms']} | |")


if __name__ == "__main__":
    typer.run(main)
