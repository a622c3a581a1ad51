"""Accuracy and speed of splitting Latin into sentences and words, and of finding other languages.

    python benchmarks/latin_words.py [--data-dir DIR] [--part dev]

None of the texts that are scored was counted for the word lists.
"""

import random
import re
import time
from collections import Counter
from pathlib import Path

import typer

from _labkit.files import read_jsonl
from _labkit.timing import hardware
from salamanca_abbr.latin.languages import foreign_words
from salamanca_abbr.latin.reading import FORM, read_conllu, text_sentences
from salamanca_abbr.latin.word_tables import salamanca_paragraphs
from salamanca_abbr.latin.words import sentences, words

CLOSING = " \"'»”)"
HELD_OUT = ("W0033", "W0061", "W0103")
# Model-labelled, for `sampled_points`: E ends a sentence, - does not, ? is unclear
# or in an index.
LABELS = (
    "EE---?E---?----E-?--?-E----?--?E?-?-----?-?-E?--E-"
    "--?E--?--E-----?--?---???E?E?--?---E--?-----?---EE"
    "---E?-??--E----??-----EEE----??-?-?----??------?--"
    "E-E---?-?--E---E------?-E---?-E--EEE--?EE---?--EE-"
)


def treebank(data: Path, name: str) -> list[list[list[str]]]:
    trees = read_conllu(data / f"latin_more/treebanks/la_{name}.conllu.xz")
    return [tree.rows for tree in trees]


def running_text(trees: list[list[list[str]]]) -> tuple[str, list[int], set[int]]:
    """The text, where each sentence ends, and where an enclitic begins."""
    text, ends, cuts = "", [], set()
    for rows in trees:
        for before, (_, form, lemma, upos, *_) in zip([[""] * 4, *rows], rows, strict=False):
            host = before[FORM].lower()
            is_conjunction = {lemma, form} <= {"que", "ue", "ve"} and host not in ("ne", "si")
            is_cum = (form, upos) == ("cum", "ADP") and re.fullmatch("[mts]e|[nuv]obis", host)
            joined = host.isalpha() and (is_conjunction or is_cum or (host, form) == ("non", "ne"))
            cuts |= {len(text)} if joined else set()
            text += form if joined or form in ".,;:?!" else f" {form}"
        ends.append(len(text))
    return text, ends, cuts


def precision_recall(found: set[int], gold: set[int]) -> str:
    right = len(found & gold)
    return f"{right}/{len(found)} found are right, {right}/{len(gold)} are found"


def sampled_points(data: Path) -> list[tuple[str, int]]:
    """200 points inside paragraphs of early print, each with the offset after it."""
    texts = salamanca_paragraphs(data, HELD_OUT)["la"]
    points = [(text, found.end()) for text in texts for found in re.finditer(r"\.(?=\s*\S)", text)]
    return random.Random(0).sample(points, 200)


def flagged(name: str, found: list[list[str]]) -> None:
    codes = [
        code
        for forms in found
        for form, code in zip(forms, foreign_words(forms), strict=True)
        if form.isalpha()
    ]
    print(f"{name}: {len(codes):,} words,", Counter(codes).most_common(4))


def forms_of(texts: list[str]) -> list[list[str]]:
    return [[word.text for word in sentence] for text in texts for sentence in sentences(text)]


def speed(name: str, texts: list[str]) -> None:
    start = time.process_time()
    found = [sentence.words for sentence in text_sentences("\n\n".join(texts))]
    middle, count = time.process_time(), sum(map(len, found))
    for forms in found:
        foreign_words(forms)
    split, told = (1e6 * t / count for t in (middle - start, time.process_time() - middle))
    print(f"{name}, {count:,} words: reading {split:.2f} µs a word, languages {told:.2f}")


def main(data_dir: Path = Path("data/raw"), part: str = "dev") -> None:
    print(hardware())
    early = salamanca_paragraphs(data_dir, HELD_OUT)
    speed("Latin print", early["la"])
    speed("Spanish print", early["es"])

    for name in "ittb", "llct", "proiel", "udante":
        trees = treebank(data_dir, f"{name}-{part}")
        flagged(name, [[row[FORM] for row in rows] for rows in trees])
        text, ends, cuts = running_text(trees)
        apart = (w.start for w in words(text) if w.text[1:].isalpha() and w.text[0] == "-")
        print("  enclitics:", precision_recall(set(apart), cuts))
        bare = [len(text[:end].rstrip(CLOSING)) for end in ends]
        gold = {end for end in bare if text[end - 1] in ".?!"}  # not those at a colon
        for case, cased in (("as it is", text), ("in small letters", text.lower())) if gold else ():
            found = {len(cased[: s[-1].end].rstrip(CLOSING)) for s in sentences(cased)}
            print(f"  sentence ends, {case}:", precision_recall(found, gold))

    labelled = zip(sampled_points(data_dir), LABELS, strict=True)
    outcomes = Counter(
        (label, any(s[-1].end == at for s in sentences(text))) for (text, at), label in labelled
    )
    print("Points of early print (label, ended):", sorted(outcomes.items()))

    rows = read_jsonl(data_dir / "editions/setaf.jsonl.xz")
    french = " ".join(row["target_corr"] for _, row in rows if row["split"] == "validation")
    latin, spanish = forms_of(early["la"]), forms_of(early["es"])
    for name, found in (
        ("Latin print", latin),
        ("Spanish print", spanish),
        ("French print", forms_of([french])),
    ):
        flagged(name, found)
    long = [[forms for forms in found if len(forms) > 25][:300] for found in (latin, spanish)]
    for name, (outer, inner) in ("Spanish in Latin", long), ("Latin in Spanish", long[::-1]):
        for size in 5, 10:
            right = sum(
                (code is None) == name.startswith("Latin")
                for around, quoted in zip(outer, inner, strict=True)
                for code in foreign_words([*around[:12], *quoted[8 : 8 + size], *around[12:]])[
                    12 : 12 + size
                ]
            )
            print(
                f"{size} words of {name}, with no sign around them: {right / size / 300:.1%} found"
            )


if __name__ == "__main__":
    typer.run(main)
