"""The speed of word vectors and of the Latin commands.

With a BERT's folder or Hub name as the argument, its vectors beside a plain transformers loop.
"""

import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

from _labkit.files import read_jsonl
from _labkit.timing import hardware, measure_command
from _labkit.workers import sized_groups
from salamanca_abbr.latin.model import LatinBert, Sentences
from salamanca_abbr.latin.network import Vectors
from salamanca_abbr.latin.reading import Sentence, text_sentences
from salamanca_abbr.latin.subword_encoder import SubwordEncoder

DATA = Path(__file__).parents[1] / "data"
SAMPLES = DATA / "samples/latin"
COMMAND = (sys.executable, "-m", "salamanca_abbr", "latin")


def drawn_sentences() -> Iterator[Sentence]:
    """The opening of each text of the Latin Library, in random order, or else the samples."""
    real = DATA / "raw/latin/corpus/latin_library.jsonl.xz"
    rows = read_jsonl(real if real.exists() else SAMPLES / "corpus/latin_sample.jsonl")
    texts, chance = [row["text"][:5000] for _, row in rows], random.Random(0)
    while True:
        chance.shuffle(texts)
        for text in texts:
            yield from text_sentences(text)


def plain_loop(bert: SubwordEncoder, sentences: Sentences, batch_size: int) -> list[Vectors]:
    """What one writes with transformers alone. It cuts what is longer than the window."""
    vectors = []
    options = {"padding": True, "truncation": True, "max_length": bert.window}
    for start in range(0, len(sentences), batch_size):
        batch = sentences[start : start + batch_size]
        inputs = bert.tokenizer(batch, is_split_into_words=True, return_tensors="pt", **options)
        with torch.inference_mode():
            ids, mask = (
                inputs[key].to(bert.model.device) for key in ("input_ids", "attention_mask")
            )
            states = bert.model.base_model(ids, attention_mask=mask)[0].cpu().numpy()
        for row, sentence in enumerate(batch):
            owners = np.array([-1 if word is None else word for word in inputs.word_ids(row)])
            shares = (owners == np.arange(len(sentence))[:, None]).astype(np.float32)
            vectors.append(shares @ states[row] / shares.sum(1, keepdims=True).clip(1))
    return vectors


def seconds(work: Callable[..., object], *arguments: object) -> float:
    """The wall time of one call."""
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def compare(model: str | None, sizes: tuple[int, ...]) -> None:
    """Print words a second, each size with a model that has not met the words before."""
    print("| Words | `word_vectors` | Plain loop | Plain loop, batches of 32 |\n|---|---|---|---|")
    for size in sizes:
        sentences = next(
            sized_groups((sentence.words for sentence in drawn_sentences()), len, size)
        )
        bert, words = LatinBert.load(model), sum(map(len, sentences))
        bert.word_vectors([["et"]])  # the first call sets things up
        ours = seconds(bert.word_vectors, sentences)
        loops = []
        if isinstance(bert, SubwordEncoder):
            plain_loop(bert, sentences[:2], 2)
            loops = [seconds(plain_loop, bert, sentences, batch_size) for batch_size in (1, 32)]
        cells = [f"{words / loop:,.0f}/s; ours is {loop / ours:.1f} times that" for loop in loops]
        print(f"| {words:,} | {words / ours:,.0f}/s | {' | '.join(cells)} |", flush=True)


def commands(folder: Path) -> None:
    """Print the cost of each command, start included."""
    text, tagger, probe = folder / "text.txt", folder / "tagger", folder / "probe"
    measure_command(
        *COMMAND, "train-tagger", "-i", SAMPLES / "ud/la_sample-train.conllu", "-o", tagger
    )
    measure_command(*COMMAND, "train-senses", "-i", SAMPLES / "wsd/latin.sense.data", "-o", probe)
    print("\n| Words | `vectors` to .npz | `tag` | `senses` |\n|---|---|---|---|")
    for size in (100, 100_000, 1_000_000):
        part = next(sized_groups(drawn_sentences(), lambda sentence: len(sentence.words), size))
        text.write_text("\n\n".join(sentence.text for sentence in part), "utf-8")
        costs = [
            measure_command(*COMMAND, "vectors", "-i", text, "-o", folder / "text.npz"),
            measure_command(*COMMAND, "tag", "--tagger", tagger, "-i", text),
            measure_command(*COMMAND, "senses", "--probe", probe, "-i", text),
        ]
        cells = [f"{cost.seconds:.1f} s, {cost.peak_mb:.0f} MB" for cost in costs]
        print(f"| {size:,} | {' | '.join(cells)} |", flush=True)


def main(model: str | None = None) -> None:
    """Print the tables."""
    print(f"Latin BERT: {LatinBert.load(model)} on {hardware()}\n")
    compare(model, (3_000,) if model else (2_000, 50_000))
    if not model:
        with tempfile.TemporaryDirectory() as folder:
            commands(Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
